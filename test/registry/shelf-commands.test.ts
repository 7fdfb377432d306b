/** The shelf from the command line, and a folder as a source. */
import { expect, test } from "vitest";
import { Registry } from "../support/registry.ts";
import { CHECKOUT, Sandbox } from "../support/sandbox.ts";

async function withShelf() {
  const registry = await Registry.start();
  const box = registry.use();
  box.write({
    "../taste.md": "Be calm.\r\n",
    "../bold.md": "Be bold.\n```\n## Recipes\n",
    "../logo.png": "\0png",
    "../spring.json": '\uFEFF{"fps": 24}',
  });
  await box.ok("folder create Brand");
  await box.ok("folder create Launch --parent brand --description", ['Say: "go" --- now']);
  await box.ok("recipe push ../taste.md --folder Brand");
  await box.ok("recipe push ../bold.md --name taste.md --folder launch");
  await box.ok("asset upload ../logo.png --folder launch");
  await box.ok("exemplar add ../spring.json --thumbnail ../logo.png --folder launch");
  return { registry, box };
}

test("a pull is one brief, the strongest recipe first, or with --out every file", async () => {
  const { box } = await withShelf();
  expect((await box.ok("folder list")).stdout).toMatch(
    /^Brand +brand +1 recipe\n {2}Launch +launch +1 recipe, 1 exemplar, 1 asset\n$/,
  );
  expect((await box.ok("folder pull LAUNCH")).stdout).toMatch(
    /1\. `TASTE.md`: this folder's own[\s\S]*````markdown\nBe bold[\s\S]*2\. `TASTE.md`: inherited, from `Brand`[\s\S]*launch overrides[\s\S]*Be calm.\n```[\s\S]*`spring`[\s\S]*`logo.png`/,
  );
  const { files, voses } = await box.json("folder pull launch --out out");
  const exemplar = `exemplars/${voses[0].id}`;
  expect(files).toEqual([
    "BRIEF.md",
    "assets/logo.png",
    `${exemplar}.json`,
    `${exemplar}/logo.png`,
    "recipes/brand/TASTE.md",
    "recipes/launch/TASTE.md",
  ]);
  expect(box.read("out/recipes/brand/TASTE.md")).toBe("Be calm.\r\n");
  await box.ok("folder pull brand --out out");
  box.write({ "out/mine.txt": "x" });
  expect(await box.refuses("folder pull brand --out out")).toContain("holds other files");
});

test("work is filed, renamed, replaced and restored by name; an ambiguous name lists the candidates", {
  tags: ["long"],
}, async () => {
  const { box } = await withShelf();
  expect(await box.refuses("recipe push ../taste.md --folder brand")).toContain("recipe push --asset ast_");
  expect(await box.refuses("recipe push ../bold.md --asset taste.md")).toMatch(
    /(ast_\w+ {2}\w+\/TASTE.md\s+){2}/,
  );
  expect((await box.json("recipe push ../bold.md --asset brand/taste.md")).asset.revision).toBe(2);
  expect(await box.refuses("recipe push ../taste.md --asset brand/taste.md --if-match 0")).toContain(
    "has changed",
  );
  expect((await box.json("recipe history brand/taste.md")).revisions).toHaveLength(2);
  expect((await box.json("recipe restore brand/taste.md 1")).asset.body).toBe("Be calm.\r\n");
  expect((await box.ok("asset rename brand/taste.md voice.md")).stdout).toBe("TASTE.md is now VOICE.md\n");
  expect(await box.json("folder move voice.md spring --unfile")).toMatchObject({
    assets: [{ folderId: null }],
    voses: [{ folderId: null }],
  });
  await box.ok("folder move spring launch/logo.png --to brand");
  expect((await box.json("folder pull brand")).folder.counts).toEqual({
    subfolders: 1,
    recipes: 0,
    assets: 1,
    voses: 1,
  });
  expect(await box.refuses("folder move launch --to brand")).toContain("moves only work");
  expect(await box.refuses("folder pull lanch")).toContain('did you mean "launch"');
  await box.ok("folder create Launch");
  expect(await box.refuses("folder pull Launch")).toMatch(
    /slug:launch {2}Brand \/ Launch.*\n.*slug:launch-2|slug:launch-2.*\n.*slug:launch {2}Brand/,
  );
  for (const typed of ["slug:launch", "brand/launch"])
    expect((await box.json("folder pull", typed)).folder.slug).toBe("launch");
  expect(await box.refuses("exemplar add ../taste.md")).toContain("../taste.md is not JSON");
});

test("a folder installs as a skill, follows its ancestors' recipes, and reaches teammates who cannot read it", {
  tags: ["long"],
}, async () => {
  const { registry, box } = await withShelf();
  box.git(box.project, "init -q -b main");
  expect((await box.add("folder:Launch -a claude-code codex")).stderr).toMatch(
    /is private, and committing kitbag.vendor\/skills\/launch.*`-g`/,
  );
  expect(box.read("kitbag.toml")).toContain('launch = { source = "folder:launch" }');
  for (const copy of [".claude/skills/launch", ".agents/skills/launch"])
    box.expectInstalled(copy, "kitbag.vendor/skills/launch");
  expect(box.read(".claude/skills/launch/SKILL.md")).toMatch(/Be bold[\s\S]*Be calm[\s\S]*assets\/logo.png/);
  await box.ok("check --strict .claude/skills/launch");
  expect((await box.run("publish --all --dry-run")).stderr).not.toContain("kitbag.vendor");
  box.git(box.project, "add -A");
  box.git(box.project, "commit -qm add");
  expect((await box.json("outdated")).packages).toEqual([]);

  box.write({ "../taste.md": "Be quiet.\n" });
  await box.ok("recipe push ../taste.md --asset brand/TASTE.md");
  await box.ok("install --frozen");
  expect((await box.json("outdated")).packages).toMatchObject([{ name: "launch", status: "outdated" }]);
  expect((await box.ok("diff")).stdout).toMatch(/-Be calm.\n\+Be quiet./);
  await box.ok("update");
  await box.ok("cache clean --all");
  expect((await box.ok("diff --base main")).stdout).toMatch(/-Be calm.\n\+Be quiet./);

  const mate = box.teammate(["kitbag.toml", "kitbag.lock", "kitbag.vendor"]);
  mate.edit("kitbag.vendor/skills/launch/SKILL.md", (text) => text.replaceAll("\n", "\r\n"));
  await mate.ok("install --frozen --offline");
  mate.expectInstalled(".claude/skills/launch", box.path("kitbag.vendor/skills/launch"));
  expect((await mate.json("outdated --exit-code")).packages).toMatchObject([{ status: "held" }]);
  await registry.use(mate, await registry.user("sam")).ok("folder create Launch");
  const before = mate.everything();
  for (const command of ["update", "update --latest", "verify"]) await mate.ok(command);
  expect(mate.everything()).toEqual(before);

  box.append("kitbag.vendor/skills/launch/SKILL.md", "by hand");
  expect(await box.run("verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("does not match the lock"),
  });
  expect(await box.teammate(["kitbag.toml", "kitbag.lock"]).refuses("install --frozen")).toContain(
    "kitbag.vendor/skills/launch, which is missing",
  );
  expect((await box.json("remove launch")).backups).toHaveLength(1);
  expect(box.exists("kitbag.vendor")).toBe(false);
  expect((await box.add("folder:launch -g")).stderr).not.toContain("private");
});

test("the bundled skill installs by name, and passes the strict check", async () => {
  const box = new Sandbox();
  await box.add("kitbag:shelf");
  box.expectInstalled(".claude/skills/kitbag-shelf", `${CHECKOUT}/skills/kitbag-shelf`);
  for (const command of ["check --strict .claude/skills/kitbag-shelf", "verify", "outdated --exit-code"])
    await box.ok(command);
});

test("nothing is stored altered, and no refusal leaves something behind", async () => {
  const { box, registry } = await withShelf();
  box.write({
    "../big.json": '{"seed": 12345678901234567891}',
    "../old.md": Buffer.from("\x93Caf\xe9\x94", "latin1"),
  });
  const before = await box.json("asset list");
  expect(await box.refuses("exemplar add ../big.json")).toContain("12345678901234567891");
  expect(await box.refuses("exemplar add ../spring.json --thumbnail ../taste.md")).toContain("no picture");
  expect(await box.refuses("exemplar add ../spring.json --thumbnail ../logo.png --title", [" "])).toContain(
    "title",
  );
  expect(await box.json("asset list")).toEqual(before);
  box.write({ "mine.txt": "x" });
  expect(await box.refuses("folder pull brand --out . --force")).toContain("holds the current folder");
  const { asset } = await box.json("recipe push ../old.md --asset Brand/Launch/taste.md --if-match 1");
  expect(asset.body).toBe("“Café”");
  const { status } = await registry.call(`PATCH /api/assets/${asset.id}`, { body: { folder: null } });
  expect(status).toBe(400);
});
