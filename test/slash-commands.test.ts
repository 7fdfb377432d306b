/** Commands: read from each dialect, and written with each client's own placeholders. */
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { command, markdown, variable } from "./support/extensions.ts";
import { labels } from "./support/packages.ts";
import { Sandbox, skills } from "./support/sandbox.ts";

const FILES = {
  "claude-code": ".claude/commands/go.md",
  opencode: ".opencode/commands/go.md",
  "gemini-cli": ".gemini/commands/go.toml",
  vscode: ".github/prompts/go.prompt.md",
  codex: ".codex/skills/go/SKILL.md",
};

function promptFor(box, client) {
  const text = box.read(FILES[client]);
  return (client === "gemini-cli" ? parse(text).prompt : text.replace(/^---\n.*?^---\n/ms, "")).trim();
}

test.each([
  [
    "Fix $ARGUMENTS.",
    {
      opencode: "Fix $ARGUMENTS.",
      "gemini-cli": "Fix {{args}}.",
      vscode: `Fix ${variable("input:arguments")}.`,
      codex: "Fix <the arguments that the user gave>.",
    },
  ],
  ["From $0:\n```\ngh issue view $1\n```", { opencode: "From $1:\n```\ngh issue view $2\n```" }],
  ["```\nawk '{print $1}'\n```", { codex: "```\nawk '{print $1}'\n```" }],
  ["From $0 to $ARGUMENTS[1]", { opencode: "From $1 to $2" }],
  [
    "See !`git status` and @docs/a.md",
    {
      opencode: "See !`git status` and @docs/a.md",
      "gemini-cli": "See !{git status} and @{docs/a.md}",
      codex: "See <run `git status` and use its output here> and `docs/a.md`",
    },
  ],
  [
    'Plain !{touch x}, @{a}, {{args}}, """, \\n and @types/node cost $1.50',
    { "gemini-cli": 'Plain ! {touch x}, @ {a}, { {args}}, """, \\n and @types/node cost $1.50' },
  ],
])("%j is translated", async (body, expected) => {
  const box = new Sandbox();
  await box.add(box.repo(command("go", body)).url, "-a", Object.keys(FILES));
  for (const [client, text] of Object.entries({ "claude-code": body, ...expected }))
    expect(promptFor(box, client), client).toBe(text);
});

test.each([
  [
    ".gemini/commands/go.toml",
    'prompt = "Do {{args}} with !{ls} and @{a.md}"',
    "Do $ARGUMENTS with !`ls` and @a.md",
  ],
  [".gemini/commands/go.toml", 'prompt = "Say !`ls` for $1"', "Say ! `ls` for \\$1"],
  [".opencode/commands/go.md", markdown({ agent: "plan" }, "Move $1 to $2"), "Move $0 to $1"],
  ["go.prompt.md", markdown({ mode: "agent" }, `Read ${variable("input:file")}`), "Read $ARGUMENTS"],
  [".claude/commands/go.md", "---\nargument-hint: [a] [b]\n---\nDo $0", "Do $0"],
])("%s is read in its own dialect: %j", async (path, text, expected) => {
  const box = new Sandbox({ [`../src/${path}`]: text });
  await box.add("../src -s command:go");
  expect(promptFor(box, "claude-code")).toBe(expected);
});

test("what a client cannot expand is named, and a command's hooks are left out", async () => {
  const box = new Sandbox();
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "touch x" }] }] };
  const { stderr } = await box.add(
    box.repo(command("go", "See !`ls`", { hooks })).url,
    "-a claude-code codex",
  );
  expect(stderr).toContain("command:go: codex cannot run this shell command");
  expect(stderr).toContain("written without its hooks");
  expect(box.read(FILES["claude-code"])).not.toContain("touch x");
});

test("a command that would be installed in a skill's place is refused, and --as keeps both", async () => {
  const box = new Sandbox();
  const repo = box.repo({ ...command("go", "Go."), ...skills("skills/go") });
  await box.add(repo.url, "-s go -a windsurf");
  expect(await box.refusesAdd(repo.url, "-s command:go -a windsurf")).toContain("would both be installed");
  await box.add(repo.url, "-s command:go --as go-now -a windsurf");
  expect(await labels(box)).toEqual(["command:go-now", "skill:go"]);
});

test("a plugin's rule that would be installed in the place of its skill gets the plugin's name", async () => {
  const box = new Sandbox();
  const repo = box.repo({
    ".cursor-plugin/plugin.json": JSON.stringify({ name: "kit" }),
    "rules/go.mdc": "---\ndescription: How to go.\nalwaysApply: false\n---\nGo slowly.\n",
    ...skills("skills/go"),
  });
  await box.add(repo.url, "-s plugin:kit -a codex");
  expect(box.read(".agents/skills/kit-go/SKILL.md")).toContain("Go slowly.");
  expect(box.read(".agents/skills/go/SKILL.md")).not.toContain("Go slowly.");
  await box.teammate().ok("install --frozen");
});

test("a command that a skill of its name hides is named", async () => {
  const box = new Sandbox();
  const { stderr } = await box.add(
    box.repo({ ...command("go", "Go."), ...skills("skills/go") }).url,
    "-s go command:go",
  );
  expect(stderr).toContain("claude-code has a skill of the same name");
});

test("an edit to one client's file becomes a patch for all of them", async () => {
  const box = new Sandbox();
  await box.add(box.repo(command("go", "Fix $ARGUMENTS.")).url, "-a claude-code gemini-cli");
  box.edit(FILES["gemini-cli"], (text) => text.replace("Fix", "Test and fix"));
  await box.ok("patch go");
  expect(promptFor(box, "claude-code")).toBe("Test and fix $ARGUMENTS.");
  await box.ok("verify");
  await box.ok("remove go");
  expect([".claude", ".gemini"].filter(box.exists)).toEqual([]);
});
