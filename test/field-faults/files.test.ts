import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { tarGz, zip } from "../support/archives.ts";
import { executable, link, Sandbox, skill, skills, writeFiles } from "../support/sandbox.ts";
import { serveFiles, siteFiles } from "../support/servers.ts";

/** One skill by every route, as a function from a sandbox to its source. */
const routes = (files) => ({
  folder: (box) => `${box.root}/original`,
  git: (box) => box.repo(files).url,
  zip: (box) => {
    box.write({ "alpha.zip": zip(files) });
    return "./alpha.zip";
  },
  "tar.gz URL": async () => `${(await serveFiles({ "/alpha.tar.gz": tarGz(files) })).url}/alpha.tar.gz`,
  site: async () => (await serveFiles(siteFiles({ alpha: zip(files) }))).url,
});

async function byEveryRoute(files, then = async (_box) => {}) {
  const digests = [];
  for (const route of Object.values(routes(files))) {
    const box = new Sandbox();
    writeFiles(`${box.root}/original`, files);
    await box.add(await route(box));
    box.expectInstalled(".claude/skills/alpha", "../original");
    digests.push((await box.json("list")).packages[0].digest);
    await then(box);
  }
  expect(new Set(digests).size).toBe(1);
}

test("F15 files with unlucky names", async () => {
  const box = new Sandbox();
  const names = [
    ".editorconfig",
    "README.md",
    "_partial.md",
    "metadata.json",
    "templates/metadata.json",
    "templates/.config/a.ini",
  ];
  const files = Object.fromEntries(names.map((name) => [name, name]));
  const repo = box.repo({ "SKILL.md": skill("scaffold"), "scripts/lib/__init__.py": "", ...files });
  await box.add(repo.url);
  box.expectInstalled(".claude/skills/scaffold", repo.dir);
  expect(Object.keys(box.files(".claude/skills/scaffold"))).toHaveLength(8);
  expect(await box.states()).toEqual({ scaffold: "ok" });
});

test("F16 binary assets", () =>
  byEveryRoute({
    "SKILL.md": skill("alpha"),
    "assets/all.bin": Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)),
    "assets/dot.png": Buffer.from("89504e470d0a1a0a0000000d4948445200000001000000010806000000", "hex"),
    "assets/menu.txt": Buffer.from("636166e9", "hex"),
    "assets/说明 é.txt": "one\r\ntwo\r\n",
  }));

test("F17 the executable bit", () =>
  byEveryRoute(
    {
      "SKILL.md": skill("alpha"),
      "scripts/run": executable("#!/bin/sh\necho ran\n"),
      "scripts/lib.sh": "#!/bin/sh\n",
    },
    async (box) => {
      box.delete(".claude");
      await box.ok("install --offline");
      box.expectInstalled(".claude/skills/alpha", "../original");
      expect(execFileSync(box.path(".claude/skills/alpha/scripts/run"), { encoding: "utf8" })).toBe("ran\n");
    },
  ));

test.each(["url", "dir"])(
  "F18 links to files that skills share, by the repository's %s",
  async (spelling) => {
    const box = new Sandbox();
    const repo = box.repo({
      ...skills("skills/alpha"),
      "shared/style.md": "style",
      "shared/img/a.txt": "a",
      "skills/alpha/style.md": link("../../shared/style.md"),
      "skills/alpha/img": link("../../shared/img"),
      "skills/alpha/old.md": link("gone.md"),
    });
    expect((await box.add(repo[spelling])).stderr).toMatch(/old\.md was left out/);
    box.delete("~/.kitbag");
    expect(box.files(".claude/skills/alpha")).toEqual({
      "SKILL.md": `- ${skill("alpha")}`,
      "style.md": "- style",
      "img/a.txt": "- a",
    });
  },
);

test("F19 Git LFS", async () => {
  const box = new Sandbox();
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 1000\n`;
  const repo = box.repo({
    ...skills("skills/alpha", "skills/beta"),
    ".gitattributes": "*.mp4 filter=lfs -text\n",
    "demo.mp4": pointer,
    "skills/beta/clip.mp4": pointer,
  });
  box.gitConfig("filter.lfs.smudge", "no-such-git-lfs smudge");
  box.gitConfig("filter.lfs.required", "true");
  expect((await box.add(repo.url, "-s alpha")).stderr).toBe("");
  expect((await box.add(repo.url, "-s beta")).stderr).toMatch(
    /clip\.mp4 is a Git LFS pointer, not the real file/,
  );
  expect(box.read(".claude/skills/beta/clip.mp4")).toBe(pointer);
});
