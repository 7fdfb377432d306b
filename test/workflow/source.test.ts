/** A profile as a source. */
import { expect, test } from "vitest";
import { Registry } from "../support/registry.ts";
import { Sandbox } from "../support/sandbox.ts";

const profile = (rule, more = "") => `profile: {id: team}\nconstraints: {pour: [${rule}]}\n${more}`;
const statuses = async (box) =>
  Object.fromEntries((await box.json("outdated")).packages.map(({ name, status }) => [name, status]));

test("it installs as each client's own build, and a change shows in outdated, diff and verify until it is taken", async () => {
  const box = new Sandbox({ "p.yaml": profile("Old.") });
  await box.add("p.yaml -a claude-code codex");
  await box.add("./p.yaml -g -a opencode");
  for (const [target, folder] of [
    ["claude-code", ".claude"],
    ["codex", ".agents"],
    ["opencode", "~/.config/opencode"],
  ]) {
    await box.ok(`workflow build p.yaml --target ${target} --out ../${target}`);
    box.delete(`../${target}/.forma-manifest.json`);
    expect(box.files(`${folder}/skills`)).toEqual(box.files(`../${target}`));
  }
  box.write({ "p.yaml": profile("New.", "stages: {hone: {enabled: true}}") });
  await box.ok("install --frozen");
  expect(await box.run("verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("the profile ./p.yaml has changed"),
  });
  expect(await statuses(box)).toMatchObject({ "forma-execute": "outdated", "forma-plan": "moved" });
  expect((await box.ok("diff")).stdout).toMatch(/-- Old.\n\+- New./);
  box.append(".agents/skills/forma-execute/SKILL.md", "Mine.\n");
  expect((await box.ok("update")).stderr).toContain("also has forma-reconcile");
  await box.ok("patch forma-execute");
  await box.ok("verify");

  const mate = box.teammate(["kitbag.toml", "kitbag.lock", "kitbag.vendor", "kitbag.patches"]);
  await mate.ok("install --frozen");
  for (const folder of [".claude", ".agents"]) expect(mate.files(folder)).toEqual(box.files(folder));
  expect(mate.read(".claude/skills/forma-execute/SKILL.md")).toMatch(/New\.[\s\S]*Mine\./);
  box.edit("kitbag.toml", (text) => text.replace('"codex"', '"cursor"'));
  await box.ok("install");
  expect(box.names(".agents/skills/forma-plan")).toEqual(["SKILL.md"]);
});

test("one in git is compiled at its commit with includes from anywhere in the repository, and reads nothing outside it", async () => {
  const box = new Sandbox({ "../secret.md": "x" });
  const repo = box.repo({
    "flow/p.yaml": profile("Old.", "includes: [../base.yaml]"),
    "base.yaml": "profile: {id: base}",
    "bad.yaml": profile("A", "resources: {pour: {files: [{source: ../secret.md}]}}"),
    "shelf.yaml": profile("A", "shelf: launch"),
  });
  expect(await box.refusesAdd(repo.url, "-s bad.yaml")).toContain("does not exist");
  expect(await box.refusesAdd(repo.url, "-s shelf.yaml")).toContain("only a profile on this disk");
  await box.add(repo.url, "-s flow/p.yaml");
  expect(await statuses(box)).toEqual({});
  repo.commit({ "base.yaml": "profile: {id: base}\nconstraints: [New.]" });
  expect((await statuses(box))["forma-plan"]).toBe("outdated");
  for (const command of ["update", "verify"]) await box.ok(command);
  expect(box.read("kitbag.vendor/skills/forma-plan/SKILL.md")).toContain("- New.");
});

test("a plugin goes whole into Claude Code's skills folder, and is updated and removed as one", async () => {
  const box = new Sandbox({ "p.yaml": profile("Old.") });
  expect((await box.run("add ./p.yaml --plugin -a codex")).code).toBe(2);
  await box.add("./p.yaml --plugin");
  expect(box.names(".claude/skills/team")).toEqual([".claude-plugin", "skills"]);
  box.write({ "p.yaml": profile("New.") });
  for (const command of ["diff", "update", "verify", "doctor"]) await box.ok(command);
  expect((await box.ok("info team")).stderr).toBe("");
  expect(box.read(".claude/skills/team/skills/execute/SKILL.md")).toContain("- New.");
  await box.ok("remove team");
  expect([box.names(".claude/skills"), box.exists("kitbag.vendor")]).toEqual([[], false]);
});

test("a profile takes a folder's recipes, the deepest first, and what it builds can be published and installed back", async () => {
  const registry = await Registry.start();
  const brand = await registry.folder("Brand");
  await registry.upload("TASTE.md", "Be calm.", brand);
  const own = await registry.upload("TASTE.md", "Be bold.", await registry.folder("Launch", brand));
  const box = registry.use(
    new Sandbox({ "p.yaml": profile("A", "shelf: {folder: launch, stages: [pour]}") }),
  );
  await box.ok("workflow build p.yaml --target claude-code --out out");
  expect(box.read("out/forma-execute/references/shelf-recipes.md")).toMatch(
    /Be bold[\s\S]*launch overrides[\s\S]*Be calm/,
  );
  expect(box.names("out/forma-plan")).toEqual(["SKILL.md"]);
  await box.ok("publish out --all");
  const other = registry.use();
  await other.add("forma-execute");
  other.expectInstalled(".claude/skills/forma-execute", box.path("out/forma-execute"));

  expect((await box.add("./p.yaml")).stderr).toContain("your private folder launch");
  await registry.call(`PUT /api/assets/${own.id}/file`, { body: "Be quiet." });
  expect(await statuses(box)).toEqual({ "forma-execute": "outdated" });
  expect((await box.run("workflow verify out --profile p.yaml")).stdout).toContain(
    "the shelf's recipes changed",
  );
});

test("adding it again drops the stages that it has lost; a Windows editor's text is read, and a cut rule is pointed out", async () => {
  const box = new Sandbox({ "p.yaml": profile("A.") });
  await box.add("./p.yaml");
  const text =
    "profile: {id: team}\nstages: {flow: {enabled: false}}\nconstraints:\n- Caf\xe9 \x96 see #12\n";
  box.write({ "p.yaml": Buffer.from(text, "latin1") });
  expect((await box.add("./p.yaml")).stderr).toContain('p.yaml:4: YAML reads "#12" as a comment');
  expect(box.names(".claude/skills")).not.toContain("forma-showhand");
  expect(box.read(".claude/skills/forma-plan/SKILL.md")).toContain("Café – see");
  await box.ok("verify");
});

test("a stage of a profile on this disk cannot be pinned", async () => {
  const box = new Sandbox({ "profile.yaml": "profile: {id: forma}" });
  await box.add("./profile.yaml");
  expect(await box.refuses("pin forma-plan")).toContain("comes from this disk");
});
