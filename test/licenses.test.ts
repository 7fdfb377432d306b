/** Where `policy.licenses` finds a package's licence, and which texts it takes for which licence. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recogniseLicense } from "../src/check/policy/license-texts.ts";
import { unpack } from "./support/corpus.ts";
import { pack } from "./support/packages.ts";
import { Registry } from "./support/registry.ts";
import { CHECKOUT, Sandbox, skills } from "./support/sandbox.ts";

/** These are the files that real projects ship, and not the templates that kitbag compares with. */
const shipped = (path) => readFileSync(join(CHECKOUT, "node_modules", path), "utf8");
const MIT = shipped("commander/LICENSE");
const APACHE = shipped("playwright-core/LICENSE");
const MPL = shipped("axe-core/LICENSE");
const policy = (...licenses) => `[policy]\nlicenses = ${JSON.stringify(licenses)}\n`;
const plugin = (license) => JSON.stringify({ name: "kit", license });

test.each([
  ["MIT", MIT, "MIT"],
  ["MIT with Windows line ends, as Markdown", `# MIT License\r\n${MIT.replaceAll("\n", "\r\n")}`, "MIT"],
  ["Apache", APACHE, "Apache-2.0"],
  ["Apache without its appendix", APACHE.split("APPENDIX")[0], "Apache-2.0"],
  ["ISC", shipped("semver/LICENSE"), "ISC"],
  ["BSD", shipped("diff/LICENSE"), "BSD-3-Clause"],
  ["MPL", MPL, "MPL-2.0"],
  ["MIT with a short condition", `${MIT}\nNo commercial use.`, undefined],
  [
    "MIT with a long condition",
    `${MIT}\nThe grant of rights above gives nobody the right to sell this work as a hosted service.`,
    undefined,
  ],
  ["half of MIT", MIT.slice(0, 600), undefined],
  ["a notice of its own", "Copyright 2025 Acme. All rights reserved.", undefined],
])("reads the text of %s", (_name, text, id) => {
  expect(recogniseLicense(text)).toBe(id);
});

test("the nearest statement of a licence counts", async () => {
  const box = new Sandbox({ "kitbag.toml": policy("MIT") });
  const { url } = box.repo({
    LICENSE: MIT,
    ...skills(
      "skills/root",
      "skills/own",
      "skills/custom",
      "skills/dual",
      "mpl/skills/manifest",
      "listed/skills/entry",
    ),
    ...pack("skills/declared", { license: "GPL-3.0-only" }),
    ...pack("skills/pointing", { license: "Complete terms in LICENSE.txt" }),
    "skills/pointing/LICENSE.txt": MIT,
    "skills/own/LICENSE.md": APACHE,
    "skills/custom/LICENSE": "For the customers of Acme.",
    "skills/dual/LICENSE-MIT": MIT,
    "skills/dual/LICENSE-APACHE": APACHE,
    "mpl/.claude-plugin/plugin.json": plugin("MPL-2.0"),
    ".claude-plugin/marketplace.json": JSON.stringify({
      plugins: [
        { name: "listed", source: "./listed", license: "BUSL-1.1" },
        { name: "kit", source: "./mpl" },
      ],
    }),
  });
  await box.add(url, "-s root -s pointing -s dual");
  for (const [name, said] of Object.entries({
    declared: 'has the licence "GPL-3.0-only", and',
    own: 'has the licence "Apache-2.0" in LICENSE.md',
    custom: "has a licence in LICENSE that kitbag does not recognise",
    manifest: 'has the licence "MPL-2.0" in mpl/.claude-plugin/plugin.json',
    entry: 'has the licence "BUSL-1.1" in .claude-plugin/marketplace.json',
  }))
    expect(await box.refusesAdd(url, "-s", name)).toContain(said);
});

test.each([
  ["the repository's LICENSE", (text) => ({ LICENSE: text === "MIT" ? MIT : MPL })],
  ["a plugin's manifest", (text) => ({ ".claude-plugin/plugin.json": plugin(text) })],
  ["the manifest in .plugin", (text) => ({ ".plugin/plugin.json": plugin(text) })],
])(
  "%s counts at the locked commit, for a teammate's frozen install and for verify",
  async (_name, stating) => {
    const box = new Sandbox();
    const repo = box.repo({ ...skills("skills/a"), ...stating("MIT") });
    await box.add(repo.url);
    const lock = box.read("kitbag.lock");
    box.append("kitbag.toml", policy("MIT"));
    repo.commit(stating("MPL-2.0"));

    const teammate = box.teammate();
    await teammate.ok("install --frozen");
    await teammate.ok("install --frozen --offline");
    await box.teammate(["kitbag.toml", "kitbag.lock", ".claude"]).ok("verify");
    expect(teammate.read("kitbag.lock")).toBe(lock);

    teammate.edit("kitbag.toml", (text) => text.replace('"MIT"', '"ISC"'));
    expect(await teammate.refuses("install --frozen")).toContain('a has the licence "MIT" in');
    expect(await teammate.run("verify")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('"MIT" in'),
    });
  },
);

test("a source that cannot be read is an error, and is not taken for one without a licence", async () => {
  const box = new Sandbox();
  const { url, dir } = box.repo({ ...skills("skills/a"), LICENSE: MPL });
  await box.add(url);
  box.append("kitbag.toml", policy("none"));
  box.delete(dir, "~/.kitbag/cache/git-v1");
  expect(await box.refuses("install --frozen")).toContain("the source of a is needed to find its licence");
});

test("a local folder has the licence of the repository that it is in", async () => {
  const box = new Sandbox({ "kitbag.toml": policy("MIT"), ...skills("../loose/b") });
  const { dir } = box.repo({ ...skills("skills/a"), LICENSE: MIT });
  await box.add([`${dir}/skills/a`]);
  await box.ok("verify");
  expect(await box.refusesAdd("../loose/b")).toContain("b names no licence");
});

test("a registry's policy reads the package's licence file", async () => {
  const registry = await Registry.on();
  registry.box.write({ "policy.toml": policy("MIT") });
  registry.key = await registry.user("ann");
  Object.assign(registry, await registry.serve(["--policy policy.toml"]));
  await registry.publish("skills/a", { files: { LICENSE: MIT } });
  const { json } = await registry.put("skills/b", { files: { LICENSE: MPL } });
  expect(JSON.stringify(json)).toContain('b has the licence \\"MPL-2.0\\" in LICENSE');
});

test("every skill of a real MIT repository passes a policy of MIT", async (context) => {
  const box = new Sandbox({ "kitbag.toml": policy("MIT") });
  await box.add([join(unpack(context), "coreyhaines31+marketingskills")], "--all");
  expect(box.names(".claude/skills")).toHaveLength(48);
});
