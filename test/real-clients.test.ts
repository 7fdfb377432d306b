/** The real client programs, with a scratch home and no network but loopback, list what kitbag installed. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needClient, runOffline } from "./support/clients.ts";
import { Sandbox, skills } from "./support/sandbox.ts";

const CLIENTS = {
  "claude-code": {
    command: "claude -p hi --output-format stream-json --verbose",
    names: (out) => JSON.parse(out.split("\n")[0]).skills,
    override: "CLAUDE_CONFIG_DIR",
  },
  codex: {
    command: "codex debug prompt-input",
    names: (out) => [...out.matchAll(/\\n- ([\w-]+):/g)].map(([, name]) => name),
    override: "CODEX_HOME",
  },
  opencode: {
    command: "opencode debug skill",
    names: (out) => JSON.parse(out).map(({ name }) => name),
    override: "XDG_CONFIG_HOME",
  },
  "gemini-cli": {
    command: "gemini skills list",
    names: (out) => [...out.matchAll(/^([\w-]+) \[Enabled\]/gm)].map(([, name]) => name),
    override: "GEMINI_CLI_HOME",
  },
  "github-copilot": {
    command: "copilot skill list --json",
    names: (out) => JSON.parse(out).map(({ name }) => name),
    override: "COPILOT_HOME",
  },
};
const EVERY_CLIENT = Object.keys(CLIENTS);

describe.for(Object.entries(CLIENTS))("%s", ([id, { command, names, override }]) => {
  function setUp(context) {
    needClient(context, command.split(" ")[0]);
    const box = new Sandbox();
    box.git(box.project, "init -q");
    const repo = box.repo(skills("skills/kb-alpha", "skills/kb-beta"));
    const listed = async () => {
      const { stdout, stderr } = await runOffline(box, command.split(" "));
      expect(stdout, stderr).not.toBe("");
      return names(stdout)
        .filter((name) => name.startsWith("kb-"))
        .sort();
    };
    return { box, repo, listed };
  }

  test("chosen alone, it lists a project's skill and a personal one, and not one that was removed", async (context) => {
    const { box, repo, listed } = setUp(context);
    await box.add(repo.url, "--all -a", id);
    await box.add(repo.url, "-s kb-alpha --as kb-personal -g -a", id);
    await box.ok("remove kb-beta");
    expect(await listed()).toEqual(["kb-alpha", "kb-personal"]);
  });

  test("sharing two folders with the others, it lists each skill once, a linked one too", async (context) => {
    const { box, repo, listed } = setUp(context);
    box.write(skills("work/kb-linked"));
    await box.add(repo.url, "-s kb-alpha -a", EVERY_CLIENT);
    await box.add(repo.url, "-s kb-beta -g -a", EVERY_CLIENT);
    await box.ok("add ./work --link");
    expect(box.names("~")).toEqual([".agents", ".claude", ".kitbag"]);
    expect(await listed()).toEqual(["kb-alpha", "kb-beta", "kb-linked"]);
  });

  test(`under ${override}, it lists a personal skill`, async (context) => {
    const { box, repo, listed } = setUp(context);
    box.write({ "../moved/.keep": "" });
    box.env[override] = join(box.root, "moved");
    await box.add(repo.url, "-s kb-alpha -g -a", EVERY_CLIENT);
    expect(await listed()).toEqual(["kb-alpha"]);
  });
});

test.for(["claude-code", "codex", "opencode"])(
  "%s lists a compiled workflow's five skills",
  async (id, context) => {
    const { command, names } = CLIENTS[id];
    needClient(context, command.split(" ")[0]);
    const box = new Sandbox({
      "profile.yaml": 'profile: {id: a}\nskills: {seal: {description: "Say \\"a: b\\" --- # c"}}',
    });
    box.git(box.project, "init -q");
    await box.add("./profile.yaml -a", id);
    const listed = names((await runOffline(box, command.split(" "))).stdout).filter((name) =>
      name.startsWith("forma-"),
    );
    expect(listed.sort()).toEqual(
      ["execute", "ground", "lock", "plan", "showhand"].map((name) => `forma-${name}`),
    );
  },
);

test("Claude Code's validator accepts a workflow's plugin, and Claude Code loads it from its skills folder", async (context) => {
  needClient(context, "claude");
  const box = new Sandbox({ "profile.yaml": "profile: {id: crew}" });
  await box.ok("workflow build profile.yaml --target claude-code --plugin --out built");
  expect(await runOffline(box, "claude plugin validate built".split(" "))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Validation passed"),
  });
  await box.add("./profile.yaml --plugin -g");
  const { command, names } = CLIENTS["claude-code"];
  expect(names((await runOffline(box, command.split(" "))).stdout)).toEqual(
    expect.arrayContaining(["crew:plan", "crew:showhand"]),
  );
});
