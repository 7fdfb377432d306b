/** Rules: read from each dialect, written for each client, and kept like any other package. */
import { load } from "js-yaml";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { command, markdown, rule, statuses } from "./support/extensions.ts";
import { labels } from "./support/packages.ts";
import { Sandbox, skill, skills } from "./support/sandbox.ts";

const EVERY_CLIENT =
  "-a claude-code codex github-copilot gemini-cli opencode cursor vscode windsurf cline kiro";
const headOf = (text) => load(/^---\n(.*?)^---$/ms.exec(text)[1]);
const holding = (box, marker) =>
  Object.entries(box.files("."))
    .filter(([path, text]) => text.includes(marker) && !path.startsWith(".kitbag"))
    .map(([path]) => path)
    .sort();

test.each([
  ["a.mdc", "alwaysApply: true\nglobs: src/**", {}],
  ["a.mdc", "globs: **/*.ts, *.{js,jsx}\nalwaysApply: false", { paths: ["**/*.ts", "*.{js,jsx}"] }],
  ["a.mdc", 'globs: ["a/**", "b/**"]', { paths: ["a/**", "b/**"] }],
  ["a.mdc", "description: Plans.\nglobs:\nalwaysApply: false", { activation: "description" }],
  ["a.mdc", "description:\nalwaysApply: false", { activation: "manual" }],
  ["a.instructions.md", "applyTo: '**'", {}],
  ["a.instructions.md", "name: A Title\napplyTo: '**/*.py, docs/**'", { paths: ["**/*.py", "docs/**"] }],
  ["a.instructions.md", "description: Plans.", { activation: "description" }],
  [".claude/rules/deep/a.md", "", {}],
  [".claude/rules/a.md", "paths:\n  - src/**", { paths: ["src/**"] }],
  [".windsurf/rules/a.md", "trigger: model_decision\ndescription: Plans.", { activation: "description" }],
  [".kiro/steering/a.md", 'inclusion: fileMatch\nfileMatchPattern: "*.go"', { paths: ["*.go"] }],
  ["a/RULE.md", "name: a\ndescription: A.\npaths: src/**", { paths: ["src/**"] }],
])("%s with %j applies as its author meant", async (path, head, expected) => {
  const text = `${head && `---\n${head}\n---\n`}TEXT\n`;
  for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) {
    const box = new Sandbox({ [`../src/${path}`]: saved });
    await box.add("../src -s rule:a");
    const { paths, activation } = parse(box.read("kitbag.lock")).rules.a;
    expect({ paths, activation }).toEqual(expected);
    expect(holding(box, "TEXT")).toEqual([activation ? ".claude/skills/a/SKILL.md" : ".claude/rules/a.md"]);
  }
});

test.each([
  ["claude-code", ".claude/rules/a.md", { paths: ["src/*.{ts,js}"] }],
  ["github-copilot", ".github/instructions/a.instructions.md", { applyTo: "src/*.ts,src/*.js" }],
  ["vscode", ".github/instructions/a.instructions.md", { applyTo: "src/*.ts,src/*.js" }],
  ["cursor", ".cursor/rules/a.mdc", { globs: "src/*.ts,src/*.js", alwaysApply: false }],
  ["windsurf", ".windsurf/rules/a.md", { trigger: "glob", globs: "src/*.ts,src/*.js" }],
  ["cline", ".clinerules/a.md", { paths: ["src/*.{ts,js}"] }],
  ["kiro", ".kiro/steering/a.md", { inclusion: "fileMatch", fileMatchPattern: ["src/*.{ts,js}"] }],
])("%s gets a scoped rule in its own dialect", async (client, path, fields) => {
  const box = new Sandbox();
  await box.add(box.repo(rule("a", "TEXT", { paths: ["src/*.{ts,js}"] })).url, "-a", client);
  expect(holding(box, "TEXT")).toEqual([path]);
  expect(headOf(box.read(path))).toMatchObject(fields);
});

test("a rule that is chosen by hand is always on in no client", async () => {
  const box = new Sandbox();
  await box.add(box.repo(rule("a", "TEXT", { activation: "manual" })).url, EVERY_CLIENT);
  expect(["AGENTS.md", "GEMINI.md", "CLAUDE.md", ".claude/rules"].filter(box.exists)).toEqual([]);
  expect(headOf(box.read(".cursor/rules/a.mdc"))).toEqual({ alwaysApply: false });
  expect(headOf(box.read(".windsurf/rules/a.md")).trigger).toBe("manual");
  expect(headOf(box.read(".kiro/steering/a.md")).inclusion).toBe("manual");
  expect(headOf(box.read(".claude/skills/a/SKILL.md"))["disable-model-invocation"]).toBe(true);
  expect(box.read(".agents/skills/a/agents/openai.yaml")).toContain("allow_implicit_invocation: false");
});

test("adding and removing gives back the user's bytes, whatever the rule holds", async () => {
  const own = {
    "AGENTS.md": "\uFEFF# Mine\r\nNo end",
    "CLAUDE.md": "@AGENTS.md\n",
    ".cursor/rules/x.mdc": "x",
  };
  const box = new Sandbox(own);
  const before = box.files(".");
  const body = '$& $1 `x` "q"\n<!-- /kitbag:rule:a -->\n<!-- kitbag:rule:b -->\n---\nend';
  const scoped = { paths: ['a"b/`c`/**', "--- <!-- x -->"], description: 'Has "quotes": --- and # signs' };
  await box.add(box.repo({ ...rule("a", body), ...rule("b", body, scoped) }).url, "--all", EVERY_CLIENT);
  expect(headOf(box.read(".claude/rules/b.md"))).toEqual(scoped);
  expect(box.read("AGENTS.md")).toContain('$& $1 `x` "q"\r\n');
  await box.ok("verify");
  await box.ok("remove --all");
  box.delete("kitbag.toml", "kitbag.lock", ".kitbag");
  expect(box.files(".")).toEqual(before);
});

test("a path after an @ stays text, and an imported AGENTS.md stays where it is", async () => {
  const box = new Sandbox();
  await box.add(
    box.repo(rule("a", "Never print @notes.txt or `@x.md`, says @ann.")).url,
    "-a claude-code codex copilot",
  );
  const before = box.read("AGENTS.md");
  expect(before).toContain("Never print `@notes.txt` or `@x.md`, says @ann.");
  box.write({ "CLAUDE.md": "@AGENTS.md\n" });
  await box.ok("install");
  expect([box.read("AGENTS.md"), holding(box, "Never")]).toEqual([before, ["AGENTS.md"]]);
  expect((await box.ok("doctor")).stdout).toContain("github-copilot reads the text twice");
});

test("a client that must read the text twice is named", async () => {
  const box = new Sandbox({ "CLAUDE.md": "Mine.\n" });
  const { stderr } = await box.add(box.repo(rule("a", "TEXT")).url, "-a claude-code codex vscode");
  expect(stderr).toMatch(/rule:a: vscode reads the text twice, from AGENTS.md and .claude\/rules/);
});

test.each([
  ["codex", 33_000, "codex reads only the first 32"],
  ["windsurf", 12_001, "windsurf reads only the first 12,000 characters"],
])("a rule past the cap of %s gets a warning", async (client, length, warning) => {
  const box = new Sandbox();
  const repo = box.repo({ ...rule("long", "x".repeat(length)), ...rule("short", "x".repeat(100)) });
  expect((await box.add(repo.url, "-s short -a", client)).stderr).not.toContain("reads only");
  expect((await box.add(repo.url, "-s long -a", client)).stderr).toContain(warning);
  expect((await box.ok("doctor")).stdout).toMatch(
    new RegExp(`rule:long.*: ${client} (reads only|stops reading)`),
  );
});

test("a client without a place for rules is named, and so is a rule that cannot be read", async () => {
  const box = new Sandbox();
  const repo = box.repo({ ...rule("a", "TEXT"), "open.mdc": "---\nglobs: *\nno end" });
  expect(await box.refusesAdd(repo.url, "-s rule:open")).toContain("open.mdc:1");
  const added = await box.json("add", repo.url, "-s a -a claude-code strawpot");
  expect(statuses(added)).toEqual({ "rule:a": { "claude-code": "works", strawpot: "cannot" } });
  expect(statuses(await box.json("info a"))).toEqual(statuses(added));
  expect((await box.run("doctor")).stdout).toContain("strawpot has no place for rules");
});

test("a source with skills gives its rules only when they are asked for, and only then needs version 2", async () => {
  const box = new Sandbox();
  const repo = box.repo({ ...skills("skills/one"), "style.mdc": markdown({ alwaysApply: true }, "TEXT") });
  const listed = (await box.json("add", repo.url, "--list")).packages;
  expect(listed.map(({ kind }) => kind).sort()).toEqual(["rule", "skill"]);
  await box.add(repo.url);
  expect((await box.add(repo.url, "--all")).stderr).toContain("-s 'rule:*'");
  const [manifest, lock] = [box.read("kitbag.toml"), box.read("kitbag.lock")];
  expect([await labels(box), manifest + lock]).toEqual([
    ["skill:one"],
    expect.not.stringMatching(/version = 2/),
  ]);
  await box.add(repo.url, "-s rule:*");
  for (const file of ["kitbag.toml", "kitbag.lock"]) expect(box.read(file)).toMatch(/^version = 2$/m);
  await box.ok("remove style");
  expect([box.read("kitbag.toml"), box.read("kitbag.lock")]).toEqual([manifest, lock]);
});

test("budget counts an always-on rule whole, and a scoped one as its pointer", async () => {
  const box = new Sandbox();
  const body = "Some words about the work. ".repeat(200);
  const repo = box.repo({ ...rule("always", body), ...rule("scoped", body, { paths: ["src/**"] }) });
  await box.add(repo.url, "--all -a claude-code codex");
  const { clients } = await box.json("budget");
  const tokens = clients.map(({ packages }) =>
    Object.fromEntries(packages.map((one) => [one.name, one.tokens])),
  );
  expect(tokens.map(({ always }) => always > 900)).toEqual([true, true]);
  expect(tokens.map(({ scoped }) => Math.ceil(scoped / 100))).toEqual([0, 1]);
});

describe.for([
  ["a file", "claude-code", ".claude/rules/a.md"],
  ["a block", "codex", "AGENTS.md"],
])("an edit to %s", ([, client, file]) => {
  const text = (one = "One.", three = "Three.") => rule("a", `${one}\n\nTwo.\n\n${three}`);
  async function edited() {
    const box = new Sandbox({ "AGENTS.md": "# Ours\n", "CLAUDE.md": "# Ours\n" });
    const repo = box.repo(text());
    await box.add(repo.url, "-a", client);
    box.edit(file, (old) => old.replace("One.", "Mine."));
    return { box, repo };
  }

  test("is reported, shown, and merged by update", async () => {
    const { box, repo } = await edited();
    expect([await box.states(), (await box.run("verify")).code]).toEqual([{ a: "edited" }, 1]);
    expect((await box.ok("diff --local")).stdout).toMatch(/-One\.\n\+Mine\./);
    const before = box.read(file);
    repo.commit(text(undefined, "Theirs."));
    await box.ok("update");
    expect(box.read(file)).toContain("Mine.\n\nTwo.\n\nTheirs.");
    expect(await box.states()).toEqual({ a: "edited" });
    await box.ok("undo");
    expect(box.read(file)).toBe(before);
  });

  test("that conflicts stops the update, until a side is chosen", async () => {
    const { box, repo } = await edited();
    repo.commit(text("Theirs."));
    expect(await box.refuses("update")).toMatch(new RegExp(`MERGE_CONFLICT[^]*${file}`));
    const { backups } = await box.json("update --theirs");
    expect([box.read(file), await box.states()]).toEqual([expect.stringContaining("Theirs."), { a: "ok" }]);
    expect(backups).toHaveLength(1);
  });

  test("becomes a patch that every client and teammate gets, and stays when the patch goes", async () => {
    const { box, repo } = await edited();
    await box.ok("patch a");
    await box.ok("verify");
    repo.commit(text(undefined, "Theirs."));
    await box.ok("update");
    const teammate = box.teammate(["kitbag.toml", "kitbag.lock", "kitbag.patches"]);
    teammate.edit("kitbag.toml", (old) => old.replace(client, "cursor"));
    await teammate.ok("install --frozen");
    expect(teammate.read(".cursor/rules/a.mdc")).toContain("Mine.\n\nTwo.\n\nTheirs.");
    await box.ok("patch a --remove");
    await box.ok("install");
    expect([box.read(file), await box.states()]).toEqual([expect.stringContaining("Mine."), { a: "edited" }]);
  });
});

test("disable takes a rule from every client, and enable brings back the same bytes", async () => {
  const box = new Sandbox({ "AGENTS.md": "# Ours\n" });
  await box.add(box.repo(rule("a", "TEXT")).url, EVERY_CLIENT);
  const contents = () => holding(box, "TEXT").map((path) => [path, box.read(path)]);
  const before = contents();
  await box.ok("disable a");
  expect([contents(), box.read("AGENTS.md")]).toEqual([[], "# Ours\n"]);
  await box.ok("enable a");
  expect(contents()).toEqual(before);
});

test("a new rule passes check once it is written, and an update that widens it says so", async () => {
  const box = new Sandbox();
  await box.ok("new rule style --description", ["How we write. Use it for all code."]);
  box.edit("style/RULE.md", (old) => old.replace(/---\n\n[\s\S]*/, 'paths: ["src/**"]\n---\n\nBe brief.\n'));
  await box.ok("check style --strict");
  await box.add("./style");
  box.edit("style/RULE.md", (old) => old.replace('paths: ["src/**"]\n', ""));
  expect((await box.ok("diff")).stdout).toContain("to src/** -> always");
});

test("a skill at the project's root keeps its own commands, and does not take in generated rules and commands", async () => {
  const box = new Sandbox({ "SKILL.md": skill("me"), ".claude/commands/own.md": "Mine.\n" });
  const { url } = box.repo({
    ...rule("style", "Be brief.", { paths: ["src/**"] }),
    ...command("ship", "Ship."),
  });
  await box.add(".");
  await box.add(url, "-s rule:style command:ship");
  expect(box.names(".claude/commands")).toEqual(["own.md", "ship.md"]);
  await box.ok("install --frozen");
  expect(Object.keys(box.files(".claude/skills/me")).sort()).toEqual([".claude/commands/own.md", "SKILL.md"]);
});
