import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { BIN, Sandbox, skill, skills } from "../support/sandbox.ts";

test("F31 a question with no terminal", async () => {
  const box = new Sandbox(skills("src/alpha", "src/beta"));
  const before = box.everything();
  for (const stdin of ["ignore", "pipe"]) {
    const { code, stderr } = await box.start(["add ./src -a claude-code"], { stdin }).done;
    expect(code).toBe(1);
    expect(stderr).toMatch(/-s .*--all/);
  }
  expect(box.everything()).toEqual(before);
  expect(await box.refuses("add ./src -s alpha")).toContain("`-a`");
});

test("F32 a selection is never widened or trimmed in silence", async () => {
  const box = new Sandbox({ ...skills("src/alpha", "src/beta"), "~/.codex/config.toml": "" });
  expect(await box.refusesAdd("./src -s alpha -s nope")).toMatch(/"nope"[\s\S]*alpha, beta/);
  await box.refusesAdd("./src");
  expect((await box.run("add ./src -y -a claude-code --skil alpha")).code).toBe(2);
  expect(box.names(".")).toEqual(["src"]);
  await box.add("./src --skill=alpha");
  expect(box.names(".claude/skills")).toEqual(["alpha"]);
  await box.add("./src --all");
  expect(box.names(".claude/skills")).toEqual(["alpha", "beta"]);
  expect(box.exists(".agents")).toBe(false);
});

test("F33 dry runs and piped output", async () => {
  const names = Array.from({ length: 300 }, (_, index) => `skill-${index}`);
  const box = new Sandbox(
    Object.fromEntries(names.map((name) => [`src/${name}/SKILL.md`, skill(name, "v1", "d".repeat(500))])),
  );
  const before = box.everything();
  for (const scope of [[], ["-g"]]) {
    const { stdout, stderr } = await box.add("./src --all --dry-run", scope);
    expect(stdout.match(/^\+ skill-\d+/gm)).toHaveLength(300);
    expect(stdout + stderr).not.toContain("\x1b");
  }
  expect(box.everything()).toEqual(before);
  expect(box.names("~")).toEqual([]);

  const pipeline = '"$0" "$1" add ./src --list --json | (sleep 1; cat)';
  const piped = spawnSync("sh", ["-c", pipeline, process.execPath, BIN], {
    cwd: box.project,
    env: box.env,
    encoding: "utf8",
  });
  expect(JSON.parse(piped.stdout).packages).toHaveLength(300);

  const { code, stdout } = await box.run("add ./absent --json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toEqual({
    error: { code: "SOURCE_NOT_FOUND", message: "./absent does not exist", hint: expect.any(String) },
  });
});
