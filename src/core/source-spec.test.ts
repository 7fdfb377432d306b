import fc from "fast-check";
import { expect, test } from "vitest";
import { redact } from "./credentials.ts";
import { isError } from "./errors.ts";
import { parseSource, remoteKey } from "./source-spec.ts";

test.each([
  "D:\\kits\\alpha",
  "D:/kits/alpha",
  ".\\kits\\alpha",
  "..\\my kits\\alpha",
  "\\\\files\\share\\alpha",
])("F38 %s is a local folder", (typed) => {
  expect(parseSource(typed)).toMatchObject({ type: "folder", location: typed });
});

test.each([
  [".", "folder", ".", {}],
  ["~/kits", "folder", "~/kits", {}],
  ["./a#b@c", "folder", "./a#b@c", {}],
  [".agents/skills", "folder", ".agents/skills", {}],
  ["kit.zip", "archive", "kit.zip", {}],
  ["out/kit.tar.gz", "archive", "out/kit.tar.gz", {}],
  ["file:///tmp/my%20kit.tgz", "archive", "/tmp/my kit.tgz", {}],
  ["acme/kit", "git", "acme/kit", {}],
  [" acme/kit.git/ ", "git", "acme/kit", {}],
  ["acme/tutor.skill", "git", "acme/tutor.skill", {}],
  ["github:acme/kit", "git", "acme/kit", {}],
  ["github.com/acme/kit", "git", "acme/kit", {}],
  ["acme/next.js/a/b@pdf#v1", "git", "acme/next.js", { path: "a/b", pick: "pdf", ref: "v1" }],
  ["acme/kit/@scope/pdf", "git", "acme/kit", { path: "@scope/pdf" }],
  ["acme/kit#pdf@1.0.0", "git", "acme/kit", { ref: "pdf@1.0.0" }],
  ["https://github.com/acme/kit.git#main", "git", "acme/kit", { ref: "main" }],
  ["https://github.com/acme/kit?tab=readme-ov-file#usage", "git", "acme/kit", {}],
  ["https://github.com/acme/kit/tree/v2", "git", "acme/kit", { ref: "v2" }],
  ["gitlab:group/sub/kit", "git", "https://gitlab.com/group/sub/kit", {}],
  ["git+https://h.test/kit", "git", "https://h.test/kit", {}],
  ["git+ssh://git@h.test:22/kit.git#v1", "git", "ssh://git@h.test:22/kit.git", { ref: "v1" }],
  ["git@work:team/kit.git", "git", "git@work:team/kit.git", {}],
  [
    "https://h.test/o/p/_git/r?path=/a&version=GBdev",
    "git",
    "https://h.test/o/p/_git/r",
    { path: "a", ref: "dev" },
  ],
  [
    "https://github.com/acme/kit/archive/refs/tags/v1.zip",
    "archive",
    "https://github.com/acme/kit/archive/refs/tags/v1.zip",
    {},
  ],
  ["https://h.test/raw/pdf/SKILL.md", "archive", "https://h.test/raw/pdf/SKILL.md", {}],
  ["https://h.test/docs/.well-known/skills/index.json", "site", "https://h.test/docs", {}],
  ["http://localhost:81/kit@1.0.0/a.zip", "archive", "http://localhost:81/kit@1.0.0/a.zip", {}],
  ["http://host:81/kit.git#a@1.x", "git", "http://host:81/kit.git", { ref: "a@1.x" }],
  ["https://h.test/", "url", "https://h.test", {}],
  ["pdf", "registry", "", { pick: "pdf" }],
  ["role:reviewer@^1", "registry", "", { pick: "role:reviewer", range: "^1" }],
  [
    "https://h.test/packages/role/dev@1.2.0",
    "registry",
    "https://h.test",
    { pick: "role:dev", range: "1.2.0" },
  ],
])("%s is a %s source", (typed, type, location, reading) => {
  const spec = parseSource(typed);
  expect([spec.type, spec.location, spec.readings[0]]).toEqual([type, location, reading]);
});

test.each([
  ["", "SOURCE_INVALID"],
  ["--upload-pack=x", "SOURCE_INVALID"],
  ["ext::sh -c x", "SOURCE_INVALID"],
  ["ssh://-oProxyCommand=x/a", "SOURCE_INVALID"],
  ["ftp://h.test/kit.zip", "SOURCE_INVALID"],
  ["acme/kit#--upload-pack=x", "SOURCE_INVALID"],
  ["acme/kit#a:b", "SOURCE_INVALID"],
  ["acme/kit/../other", "UNSAFE_PATH"],
])("%j is refused with %s", (typed, code) => {
  expect(() => parseSource(typed)).toThrow(expect.objectContaining({ code }));
});

test.each([
  "https://me:s3cret@h.test/kit.git",
  "https://s3cret@github.com/acme/kit/tree/main/a",
  "https://h.test/kit.zip?v=2&private_token=s3cret",
  "https://h.test/kit.zip?X-Amz-Signature=s3cret",
])("the secret in %s is kept apart", (typed) => {
  const { credentials, ...rest } = parseSource(typed);
  expect(JSON.stringify(credentials)).toContain("s3cret");
  expect(JSON.stringify(rest) + redact(`failed: ${typed}`)).not.toContain("s3cret");
});

test.each([
  "me:s3cret@h.test/kit.git",
  "https://me:s3cret#x@h.test/kit.git",
  "https://me:s3cret/x@h.test/kit.git",
  "https://me:123/s3cret@h.test/kit.git",
  "ssh://git:s3cret/x@h.test/kit.git",
])("%s is refused without its secret", (typed) => {
  expect(() => parseSource(typed)).toThrow(/^(?!.*s3cret).*\*\*\*@/);
});

test("a password in an ssh address is dropped, and its user stays", () => {
  expect(parseSource("ssh://git:s3cret@h.test/kit.git").location).toBe("ssh://git@h.test/kit.git");
});

test("one remote has one key however it is reached", () => {
  const spellings = ["acme/kit", "git@github.com:acme/kit.git", "ssh://git@github.com/acme/kit"];
  expect(new Set(spellings.map(remoteKey))).toEqual(new Set(["github.com/acme/kit"]));
});

test("any text is refused with a code, or gives a location that reads back as itself", () => {
  const start = fc.constantFrom(
    "",
    "https://",
    "https://github.com/",
    "ssh://",
    "file:///",
    "git@h.test:",
    "a/",
  );
  const piece = fc.constantFrom(..."ab/.@#:%? \\", "h.test", "/tree/", "/-/", ".git", ".zip", "%2F", "..");
  fc.assert(
    fc.property(start, fc.string({ unit: piece }), (head, tail) => {
      let [location, type] = ["", ""];
      try {
        ({ location, type } = parseSource(head + tail));
      } catch (error) {
        return isError(error);
      }
      if (type !== "registry") expect(parseSource(location).location).toBe(location);
    }),
    { numRuns: 5000 },
  );
});
