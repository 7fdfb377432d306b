import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { executable, Sandbox, skill, skills } from "../support/sandbox.ts";

const committed = (box) => [box.read("kitbag.toml"), box.read("kitbag.lock")];

test("F23 one name from two sources", async () => {
  const box = new Sandbox({ ...skills("one/review"), "two/review/SKILL.md": skill("review", "v2") });
  await box.add("./one");
  expect(await box.refusesAdd("./two")).toMatch(/\.\/one[\s\S]*\.\/two[\s\S]*--as.*--force/);
  const before = box.everything();
  await box.add("./one");
  expect(box.everything()).toEqual(before);
});

test.each(["install", "install --frozen"])("F24 a restore gives what was locked: %s", async (command) => {
  const box = new Sandbox();
  const repo = box.repo(skills("alpha", "beta"));
  await box.add(repo.url, "-s alpha -a claude-code -a codex");
  repo.commit({ "alpha/SKILL.md": skill("alpha", "v2") });
  const other = box.teammate();
  await other.ok(command);
  for (const folder of [".claude", ".agents"])
    expect(other.read(`${folder}/skills/alpha/SKILL.md`)).toBe(skill("alpha"));
  expect(committed(other)).toEqual(committed(box));
  expect((await other.ok("outdated")).stdout).toContain("alpha");
  await other.ok("update -y");
  expect(other.read(".agents/skills/alpha/SKILL.md")).toBe(skill("alpha", "v2"));
  other.append("kitbag.toml", `beta = { source = "${repo.url}" }\n`);
  expect(await other.refuses("install --frozen")).toContain("beta is in the manifest but not in the lock");
});

test("F25 files that can be committed", async () => {
  const manifest = '# first\nclients = ["claude-code"] # second\n';
  const [one, two] = [1, 2].map(
    () => new Sandbox({ ...skills("src/alpha", "src/beta"), "kitbag.toml": manifest }),
  );
  for (const source of ["./src/alpha", one.path("src/beta")]) await one.add(source);
  for (const source of [two.path("src/beta"), "./src/alpha"]) await two.add(source);
  expect(committed(two)).toEqual(committed(one));
  expect(committed(one).join()).not.toMatch(/"\/|\d{4}-\d\d-\d\d/);
  for (const command of ["install", "update"]) await one.ok(command);
  expect(committed(one)).toEqual(committed(two));
  await one.ok("remove alpha");
  expect(one.read("kitbag.toml")).toBe(`${manifest}\n[skills]\nbeta = { source = "./src/beta" }\n`);
});

test.each([
  ["a", "SKILL.md", "edited"],
  ["b", "notes.md", "edited"],
  ["c", ".DS_Store", "ok"],
])("F26 a new version meets the user's edit (%s)", async (_part, file, state) => {
  const box = new Sandbox();
  const repo = box.repo(skills("alpha"));
  await box.add(repo.url);
  repo.commit({ "alpha/SKILL.md": skill("alpha", "v2") });
  box.append(`.claude/skills/alpha/${file}`, "mine\n");
  expect(await box.states()).toEqual({ alpha: state });
  if (state === "edited") expect(await box.refusesAdd(repo.url)).toContain(`.claude/skills/alpha/${file}`);
  if (file === "SKILL.md") expect(await box.refuses("update -y")).toContain(".claude/skills/alpha/SKILL.md");
  else {
    await box.ok("update -y");
    expect(box.read(".claude/skills/alpha/SKILL.md")).toBe(skill("alpha", "v2"));
    expect(box.exists(".claude/skills/alpha/notes.md")).toBe(file === "notes.md");
  }
});

test.each([[[]], [["-g"]]])("F27 could not check is not up to date %j", async (scope) => {
  const box = new Sandbox();
  const repo = box.repo(skills("alpha"));
  await box.add(repo.url, scope);
  renameSync(repo.dir, `${repo.dir}-moved`);
  for (const command of [`add ${repo.url}`, "outdated", "update", "diff"]) {
    const stderr = await box.refuses(command, scope);
    expect(stderr).toContain(repo.url);
    expect(stderr).toContain("does not appear to be a git repository");
    expect(JSON.stringify(await box.run(command, scope))).not.toMatch(/up to date|vanished|deleted/i);
  }
  expect(await box.states(scope)).toEqual({ alpha: "ok" });
});

test("F28 a lock left in a merge conflict", async () => {
  const box = new Sandbox(skills("src/alpha", "more/beta"));
  await box.add("./src");
  const lock = box.read("kitbag.lock");
  box.edit("kitbag.lock", (text) =>
    text.split("\n").toSpliced(2, 0, "<<<<<<< HEAD", "=======", ">>>>>>> topic").join("\n"),
  );
  for (const command of ["add ./more", "install --frozen", "update", "remove alpha", "list"]) {
    expect(await box.refuses(command)).toMatch(/kitbag\.lock:3: a merge conflict[\s\S]*`kitbag install`/);
  }
  expect([(await box.ok("install")).stderr, box.read("kitbag.lock")]).toEqual([
    expect.stringContaining("rebuilt"),
    lock,
  ]);
});

test("F29 remove takes the records too", async () => {
  const box = new Sandbox(skills("src/alpha", "src/beta", "src/gamma"));
  await box.add("./src --all -a claude-code codex");
  box.delete(".claude/skills/beta", ".agents/skills/beta");
  expect(await box.states()).toEqual({ alpha: "ok", beta: "missing", gamma: "ok" });
  for (const command of ["remove alpha", "remove beta", "install"]) await box.ok(command);
  for (const folder of [".claude/skills", ".agents/skills"]) expect(box.names(folder)).toEqual(["gamma"]);
  expect(committed(box).join()).not.toMatch(/alpha|beta/);
  await box.refuses("remove nope");
});

test("F30 remove takes only what kitbag wrote", async () => {
  const box = new Sandbox(skills("skills/alpha", "skills/draft", ".claude/skills/mine"));
  const own = [box.files("skills"), box.files(".claude")];
  await box.add(box.repo({ "alpha/SKILL.md": skill("alpha", "theirs") }).url);
  for (const name of ["mine", "draft"]) await box.refuses("remove -y", name);
  box.write({ ".claude/skills/alpha/notes.md": "notes" });
  expect(await box.refuses("remove alpha -y")).toContain("notes.md (added)");
  box.delete(".claude/skills/alpha/notes.md");
  await box.ok("remove alpha -y");
  expect([box.files("skills"), box.files(".claude")]).toEqual(own);
});

test("F37 git converts line ends", async () => {
  const [converting, plain] = [new Sandbox(), new Sandbox()];
  const repo = plain.repo({ ...skills("alpha"), "alpha/run.sh": executable("#!/bin/sh\necho hi\n") });
  converting.gitConfig("core.autocrlf", "true");
  for (const box of [converting, plain]) {
    await box.add(repo.url);
    box.expectInstalled(".claude/skills/alpha", `${repo.dir}/alpha`);
  }
  expect(converting.read("kitbag.lock")).toBe(plain.read("kitbag.lock"));

  const project = plain.repo({}, "project");
  const clone = new Sandbox();
  clone.gitConfig("core.autocrlf", "true");
  clone.git(clone.project, "clone -q", project.url, ".");
  expect(clone.read(".claude/skills/alpha/SKILL.md")).toContain("\r\n");
  expect(await clone.states()).toEqual({ alpha: "ok" });
  for (const command of ["install --frozen --offline", "install"]) await clone.ok(command);
  expect(clone.git(clone.project, "status --porcelain")).toBe("");
  expect(clone.read("kitbag.lock")).toContain("\r\n");
});
