/** Cuts the power on a real file system after, and in the middle of, every command that changes a project. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sandboxOnDisk } from "./support/disk.ts";
import { pack } from "./support/packages.ts";
import { CHECKOUT, Sandbox, scratch, skill, snapshot } from "./support/sandbox.ts";
import { alpha, FILE, UPSTREAM } from "./support/upstream.ts";

const MINE = "Written by the user.";
const ROLE = ".claude/agents/dev.md";
const TRACKER = { mcp: { tracker: { url: "https://t.example.test/mcp" } } };
const node = ["--require", join(CHECKOUT, "test/support/fault.cjs")];

async function withEdit(box, files = {}) {
  const repo = box.repo({ [UPSTREAM]: alpha(), ...files });
  box.write({ "kitbag.toml": "# The team's own comment.\n" });
  await box.add(repo.url, "--all");
  box.write({ [FILE]: alpha({ one: MINE }) });
  return repo;
}

/** Each prepares a project that holds `MINE` somewhere, and gives the command to run. */
const COMMANDS = {
  "a first add": async (box) => {
    box.write({ "AGENTS.md": `${MINE}\n` });
    const repo = box.repo({ ...pack("skills/alpha", TRACKER), ...pack("memories/notes") });
    return `add ${repo.url} --all -a claude-code codex`;
  },
  "a second add": async (box) => {
    await withEdit(box);
    return `add ${box.repo(pack("skills/beta", TRACKER), "other").url}`;
  },
  "an update that merges": async (box) => {
    const repo = await withEdit(box);
    box.write({ ".claude/skills/alpha/.env": "SECRET=1\n" });
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    return "update";
  },
  "an update that merges a role": async (box) => {
    const repo = box.repo(pack("roles/dev", { body: "One.\n\nTwo.\n\nThree." }));
    await box.add(repo.url);
    box.edit(ROLE, (text) => text.replace("One.", MINE));
    repo.commit(pack("roles/dev", { body: "One.\n\nTwo.\n\nTheirs." }));
    return "update";
  },
  "an update that takes theirs": async (box) => {
    (await withEdit(box)).commit({ [UPSTREAM]: alpha({ one: "Theirs." }) });
    return "update --theirs";
  },
  "an update that ends a merge by hand": async (box) => {
    (await withEdit(box)).commit({ [UPSTREAM]: alpha({ one: "Theirs." }) });
    await box.run("update --by-hand");
    const [folder] = box.names(".kitbag/merges");
    box.write({ [`.kitbag/merges/${folder}/SKILL.md`]: alpha({ one: `${MINE} Theirs.` }) });
    return "update";
  },
  "a patch": async (box) => (await withEdit(box)) && "patch alpha",
  "the removal of a patch": async (box) => {
    await withEdit(box);
    await box.ok("patch alpha");
    return "patch alpha --remove";
  },
  "a forced install": async (box) => (await withEdit(box)) && "install --force",
  "a forced remove": async (box) => (await withEdit(box)) && "remove alpha --force",
  "a disable": async (box) => (await withEdit(box)) && "disable alpha",
  "an enable": async (box) => {
    await withEdit(box);
    await box.ok("disable alpha");
    return "enable alpha";
  },
  "an undo": async (box) => {
    await box.ok(await COMMANDS["an update that merges"](box));
    return "undo";
  },
  "a pin": async (box) => (await withEdit(box)) && "pin alpha",
  "an unpin": async (box) => {
    await withEdit(box);
    await box.ok("pin alpha");
    return "unpin alpha";
  },
  "an mcp add": async (box) => {
    box.write({ ".mcp.json": `{ "note": "${MINE}" }\n` });
    return "mcp add tracker https://t.example.test/mcp -a claude-code codex";
  },
  "an mcp remove": async (box) => {
    await box.ok(await COMMANDS["an mcp add"](box));
    return "mcp remove tracker";
  },
  "an import": async (box) => {
    const repo = box.repo({ [UPSTREAM]: alpha() });
    box.write({ [FILE]: alpha({ one: MINE }) });
    return `import ${repo.url} -a claude-code codex -y`;
  },
  "an add of a profile, which is vendored": async (box) => {
    box.write({ "profile.yaml": `# ${MINE}\nprofile: {id: team}\n` });
    return "add ./profile.yaml -a claude-code";
  },
  "a check that mends": async (box) => {
    box.write({ "own/SKILL.md": `\uFEFF${skill("own", MINE)}` });
    return "check own --fix";
  },
  "a workflow build": async (box) => {
    box.write({ "profile.yaml": `# ${MINE}\nprofile: {id: team}\n` });
    return "workflow build profile.yaml --target codex --out bundle";
  },
  "a workflow init": async (box) => {
    box.write({ "AGENTS.md": `- ${MINE}\n` });
    return "workflow init";
  },
};

/** The project, without what only `undo` or a running command uses. */
const projectOf = (box) =>
  Object.fromEntries(
    Object.entries(snapshot(box.project))
      .filter(([path]) => !/^\.kitbag($|\/(undo|staging|mutex|\.gitignore))/.test(path))
      .map(([path, value]) => [path.replace(/backups\/[^/]+/, "backups"), value]),
  );
const holdsMine = (files) => Object.keys(files).filter((path) => files[path].includes(MINE));
const isInstalledCopy = (path) => /^\.(claude|agents|codex)\/(skills|agents)\//.test(path);

describe("a power cut after", { timeout: 600_000 }, () => {
  test.for(Object.keys(COMMANDS))("%s", async (name, context) => {
    const { box, disk } = sandboxOnDisk(context);
    const command = await COMMANDS[name](box);
    disk.sync();
    const before = projectOf(box);
    await box.ok(command);
    const after = projectOf(box);
    expect(after).not.toEqual(before);
    disk.cutPower();

    const survived = projectOf(box);
    expect(holdsMine(after).length).toBeGreaterThan(0);
    expect(holdsMine(survived)).toEqual(holdsMine(after));
    const damaged = Object.keys(after).filter((path) => survived[path] !== after[path]);
    expect(damaged.filter((path) => !isInstalledCopy(path))).toEqual([]);
    if (damaged.length === 0) return;
    // What can be fetched again comes back without `--force`, and so without touching any edit.
    await box.ok("install");
    expect(projectOf(box)).toEqual(after);
  });

  test("a plain install, which flushes nothing and is mended by another", async (context) => {
    const { box, disk } = sandboxOnDisk(context);
    const author = new Sandbox();
    await author.add(author.repo({ [UPSTREAM]: alpha(), ...pack("roles/dev") }).url, "--all");
    box.write({ "kitbag.toml": author.read("kitbag.toml"), "kitbag.lock": author.read("kitbag.lock") });
    disk.sync();
    const log = join(scratch(), "calls");
    expect((await box.start(["install --frozen"], { node, env: { FAULT_LOG: log } }).done).code).toBe(0);
    expect(readFileSync(log, "utf8")).toContain("renameSync");
    expect(readFileSync(log, "utf8")).not.toContain("fsyncSync");
    disk.cutPower();
    expect([box.read(FILE), box.read(ROLE), box.read(".kitbag/receipt.json")]).toEqual(["", "", ""]);
    expect(await box.states()).toEqual({ alpha: "missing", dev: "missing" });
    expect((await box.run("undo")).stderr).toContain("lost in a power cut");
    await box.ok("install --frozen");
    expect(box.files(".claude")).toEqual(author.files(".claude"));
    expect((await box.ok("verify")).stderr).toBe("");
  });

  test("an update, which can still be undone", async (context) => {
    const { box, disk } = sandboxOnDisk(context);
    const command = await COMMANDS["an update that merges"](box);
    disk.sync();
    const before = projectOf(box);
    await box.ok(command);
    disk.cutPower();
    await box.ok("undo");
    expect(projectOf(box)).toEqual(before);
  });

  test("an update and before the file system's own commit, which keeps what was reported as done", async (context) => {
    const { box, disk } = sandboxOnDisk(context);
    const command = await COMMANDS["an update that merges"](box);
    disk.sync();
    await box.ok(command);
    const after = projectOf(box);
    disk.cutPower({ afterCommit: false });
    await box.ok("list");
    expect(projectOf(box)).toEqual(after);
  });

  test("the start of a merge by hand, whose files must not read as merged", async (context) => {
    const { box, disk } = sandboxOnDisk(context);
    (await withEdit(box)).commit({ [UPSTREAM]: alpha({ one: "Theirs." }) });
    disk.sync();
    await box.run("update --by-hand");
    const merges = box.files(".kitbag/merges");
    disk.cutPower();
    expect(holdsMine(merges)).toHaveLength(1);
    expect(box.files(".kitbag/merges")).toEqual(merges);
  });
});

describe("a power cut at every step of", { timeout: 900_000 }, () => {
  const names = ["a first add", "an update that merges", "a patch", "a disable", "a forced install"];
  test.for(names)("%s", { tags: ["long"] }, async (name, context) => {
    const { box, disk } = sandboxOnDisk(context);
    const command = await COMMANDS[name](box);
    // With the source in the cache, the steps are only those that change the project.
    await box.ok(command, "--dry-run");
    disk.save();
    const before = projectOf(box);
    const log = join(scratch(), "calls");
    await box.start([command], { node, env: { FAULT_LOG: log } }).done;
    const after = projectOf(box);
    const calls = readFileSync(log, "utf8").trim().split("\n");
    const outcomes = new Set();
    for (const [index, call] of calls.entries()) {
      // Between renames, nothing that a later command reads has changed.
      if (!call.startsWith("renameSync") && index < calls.length - 1) continue;
      disk.restore();
      const env = { FAULT: "kill", FAULT_AT: index + 1 };
      expect((await box.start([command], { node, env }).done).signal, call).toBe("SIGKILL");
      disk.cutPower();
      await box.ok("list");
      expect(holdsMine(projectOf(box)), call).not.toEqual([]);
      const isDone =
        projectOf(box)["kitbag.lock"] === after["kitbag.lock"] &&
        holdsMine(projectOf(box)).join() === holdsMine(after).join();
      outcomes.add(isDone);
      await box.ok(isDone ? "install" : command);
      const withoutBackups = (files) => Object.entries(files).filter(([path]) => !path.includes("backups"));
      expect(withoutBackups(projectOf(box)), call).toEqual(withoutBackups(after));
    }
    expect(after).not.toEqual(before);
    expect(outcomes.size).toBe(2);
  });
});
