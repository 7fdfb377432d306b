/** System tools and a package's own install command: what runs, and only with whose agreement. */
import { statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { everywhere, pack, withPrograms } from "./support/packages.ts";
import { Sandbox } from "./support/sandbox.ts";

function withTool(
  script = 'printf "#!/bin/sh\\n" > "$(dirname "$0")/kb-tool"; chmod +x "$(dirname "$0")/kb-tool"; echo fetched',
) {
  const tools = {
    "kb-tool": { description: "A tool", install: everywhere("kb-get tool") },
    sh: { install: everywhere("kb-get sh") },
  };
  const box = new Sandbox({
    ...pack("skills/a", { strawpot: { tools, env: { KB_KEY: { required: true } } } }),
    ...pack("skills/b", { strawpot: { tools } }),
  });
  withPrograms(box, { "kb-get": `echo "$1" >> ../ran; ${script}` });
  return box;
}

describe("a missing tool", () => {
  test("is installed once with --yes, and its command's output stays off stdout", async () => {
    const box = withTool();
    const { commands } = await box.json("add ./skills --all -a codex --yes");
    expect(commands).toEqual([
      {
        type: "tool",
        name: "kb-tool",
        packages: ["skill:a", "skill:b"],
        command: "kb-get tool",
        status: "done",
      },
    ]);
    await box.ok("install --yes");
    expect(box.read("../ran")).toBe("tool\n");
  });

  test.each([
    "install",
    "install --yes --frozen",
    "install --yes --dry-run",
    "install --yes --no-tools",
    "add ./skills --all",
  ])("is only printed by `%s`", async (command) => {
    const box = withTool();
    await box.add("./skills --all --no-tools");
    expect((await box.ok(command)).stderr).toMatch(
      /kb-tool \(A tool\), which is not on PATH.*\n +kb-get tool\n/,
    );
    expect(box.exists("../ran")).toBe(false);
  });

  test("whose command fails is reported, and leaves the packages installed", async () => {
    const box = withTool("exit 3");
    expect((await box.add("./skills --all")).stderr).toContain(
      "the command for kb-tool failed: it exited with 3",
    );
    expect(await box.states()).toEqual({ a: "ok", b: "ok" });
  });

  test("gets no command that is for another system, or that was edited into the installed copy", async () => {
    const box = new Sandbox();
    const tools = { "kb-tool": { install: { windows: "touch ran" } } };
    await box.add(box.repo(pack("skills/a", { strawpot: { tools } })).url);
    box.edit(".claude/skills/a/SKILL.md", (text) => text.replace("windows", "linux"));
    expect((await box.json("install --yes")).commands).toMatchObject([
      { command: null, status: "no-command" },
    ]);
    expect(box.exists("ran")).toBe(false);
  });

  test("and a required variable are named by doctor, which shows no value", async () => {
    const box = withTool();
    await box.add("./skills --all --no-tools");
    const { stdout } = await box.ok("doctor");
    expect(stdout).toContain("kb-tool is not on PATH (for a, b)");
    expect(stdout).toContain("KB_KEY is not set");
    box.env.KB_KEY = "made-up-value";
    expect((await box.ok("doctor")).stdout).not.toMatch(/KB_KEY|made-up-value/);
  });

  test("is what the help says --yes consents to", async () => {
    expect((await new Sandbox().ok("add --help")).stdout.replace(/\s+/g, " ")).toMatch(
      /--yes .*consents to the tool, install and MCP commands/,
    );
  });
});

describe("a package's install command", () => {
  const FOLDER = ".strawpot/agents/cli";
  const agent = (command, body) =>
    pack("agents/cli", { body, strawpot: { bin: everywhere("run"), install: everywhere(command) } });
  const MAKE = 'echo x >> "$HOME/ran"; test "$(pwd -P)" = "$INSTALL_DIR" && echo made > run';

  test("waits for agreement, runs once for each version, and makes no edits", async () => {
    const box = new Sandbox(agent(MAKE));
    expect((await box.ok("add ./agents")).stderr).toContain(MAKE);
    await box.ok("install --yes --frozen");
    expect((await box.ok("doctor")).stdout).toContain("lacks its program run");
    await box.ok("install --yes");
    await box.ok("install --yes");
    expect([box.read("~/ran"), await box.states()]).toEqual(["x\n", { cli: "ok" }]);
    expect(statSync(box.path(`${FOLDER}/run`)).mode & 0o100).toBeTruthy();
    box.write(agent(MAKE, "v2"));
    await box.ok("install --yes");
    await box.ok("remove cli");
    expect([box.read("~/ran"), box.exists(FOLDER)]).toEqual(["x\nx\n", false]);
  });

  test("that fails is offered again, and what the user then changes is still theirs", async () => {
    const box = new Sandbox(agent("echo half > run; false"));
    expect((await box.add("./agents")).stderr).toContain("the install command of agent:cli failed");
    expect([(await box.json("install")).commands[0].status, await box.states()]).toEqual([
      "not-run",
      { cli: "ok" },
    ]);
    box.append(`${FOLDER}/run`, "mine");
    expect(await box.refuses("remove cli")).toContain("LOCAL_EDITS");
  });
});

test("a committed copy with its made program is adopted by a clone, and a lost program is made again", async () => {
  const box = new Sandbox(
    pack("agents/cli", { strawpot: { bin: everywhere("run"), install: everywhere("echo x > run") } }),
  );
  await box.add("./agents");
  const clone = box.teammate(["kitbag.toml", "kitbag.lock", "agents", ".strawpot"]);
  for (const command of ["install --frozen", "verify"]) await clone.ok(command);
  box.delete(".strawpot/agents/cli/run");
  await box.ok("install --yes");
  expect(box.exists(".strawpot/agents/cli/run")).toBe(true);
});

test("an install command neither runs over a changed memory nor makes an edit its own", async () => {
  const install = everywhere("echo made >> data");
  const box = new Sandbox({
    ...pack("src/memories/m", { strawpot: { install } }),
    ...pack("src/agents/a", { strawpot: { install } }),
  });
  await box.add("./src --all --no-tools");
  box.write({ ".strawpot/memories/m/data": "mine", ".strawpot/agents/a/data": "mine" });
  await box.ok("install --yes");
  expect([box.read(".strawpot/memories/m/data"), await box.states()]).toEqual([
    "mine",
    { a: "edited", m: "edited" },
  ]);
});
