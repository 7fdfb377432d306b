/** Kills, failures and races, against the real binary. */
import { cpSync, readFileSync, rmSync, statSync, watch } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { zip } from "./support/archives.ts";
import { below, command, guard, plugin, rule } from "./support/extensions.ts";
import { needing, pack } from "./support/packages.ts";
import {
  BIN,
  CHECKOUT,
  executable,
  link,
  Sandbox,
  scratch,
  skill,
  skills,
  snapshot,
  start,
} from "./support/sandbox.ts";
import { serveFiles } from "./support/servers.ts";
import { IS_FULL_RUN, STRIDE, sample, skip, unshare, works } from "./support/tools.ts";
import { alpha, FILE, UPSTREAM } from "./support/upstream.ts";

const ROOTS = [".claude/skills", ".agents/skills", "a/.claude/skills", "b/.claude/skills"];
const node = ["--require", join(CHECKOUT, "test/support/fault.cjs")];

const version = (name, body, extra = 1) => ({
  [`src/${name}/SKILL.md`]: skill(name, body),
  ...Object.fromEntries(
    Array.from({ length: extra }, (_, n) => [`src/${name}/scripts/${n}.sh`, executable(`echo ${body}`)]),
  ),
});

const EQUIPMENT = {
  ...pack("src/roles/dev", needing({ skills: ["alpha"] })),
  ...pack("src/skills/alpha", { mcp: { tracker: { url: "https://t.example.test/mcp" } } }),
  ...pack("src/memories/notes"),
};
const OWN_FILES = { ".mcp.json": '{ "mcpServers": { "mine": {} } }\n', "AGENTS.md": "# Mine\n" };
const SINGLE_FILES = [
  "kitbag.toml",
  "kitbag.lock",
  "kitbag.patches/alpha.patch",
  ...Object.keys(OWN_FILES),
  ".codex/config.toml",
  ".claude/agents/dev.md",
  ".claude/settings.json",
  ".claude/commands/go.md",
  ".codex/hooks.json",
  ".agents/hooks/guard.cjs",
];

const extensions = (body) => ({
  ...below("src", { ...rule("style", body), ...command("go", body), ...guard(body) }),
  ...below("src/desk", plugin("desk", { "commands/ask.md": body })),
});
const ADD_EXTENSIONS = "add ./src -s style go guard plugin:desk -y -a claude-code codex";

/** Each scenario leaves a project ready for its command. */
const SCENARIOS = {
  "a first add": async (box) => {
    box.write({ ...version("alpha", "v1"), ...version("beta", "v1", 0) });
    return "add ./src --all -a claude-code codex";
  },
  "an install that adds, replaces and removes": async (box) => {
    box.write({ ...version("alpha", "v1"), ...version("beta", "v1", 0), ...version("gamma", "v1", 0) });
    await box.add("./src -s alpha beta -a claude-code codex");
    box.write(version("alpha", "v2"));
    box.edit("kitbag.toml", (text) => text.replaceAll("beta", "gamma"));
    return "install";
  },
  "an install in a workspace of two members": async (box) => {
    box.write({
      ...version("alpha", "v1", 0),
      "kitbag.toml": 'clients = ["claude-code"]\ncopies = "ignored"\n[workspace]\nmembers = ["a", "b"]\n',
    });
    for (const member of "ab")
      box.write({ [`${member}/kitbag.toml`]: '[skills]\nalpha = { source = "../src" }\n' });
    return "install";
  },
  "an add that replaces": async (box) => {
    box.write(version("alpha", "v1"));
    await box.add("./src -a claude-code codex");
    box.write({ ...version("alpha", "v2"), ...version("beta", "v1", 0) });
    return "add ./src --all";
  },
  "an add that edits the clients' own files": async (box) => {
    box.write({ ...EQUIPMENT, ...OWN_FILES });
    return "add ./src --all -a claude-code codex";
  },
  "a remove that restores and deletes the clients' own files": async (box) => {
    box.write({ ...EQUIPMENT, ...OWN_FILES });
    await box.add("./src --all -a claude-code codex");
    return "remove --all";
  },
  "an add of a rule, a command, a hook and a plugin": async (box) => {
    box.write({ ...extensions("v1"), ...OWN_FILES, ".claude/settings.json": '{ "hooks": { "Stop": [] } }' });
    return ADD_EXTENSIONS;
  },
  "an update of a rule, a command, a hook and a plugin": async (box) => {
    box.write(extensions("v1"));
    await box.ok(ADD_EXTENSIONS);
    box.write(extensions("v2"));
    return "update -y";
  },
  "an update that merges edits and carries a patch": async (box) => {
    const repo = box.repo({ [UPSTREAM]: alpha() });
    await box.add(repo.url, "-a claude-code codex");
    box.write({ [FILE]: alpha({ one: "Saved." }) });
    await box.ok("patch alpha");
    box.write({ [FILE]: alpha({ one: "Saved.", two: "Mine." }) });
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    return "update";
  },
  "an undo": async (box) => {
    await box.ok(await SCENARIOS["an add that replaces"](box));
    return "undo";
  },
  "a disable": async (box) => {
    box.write(version("alpha", "v1"));
    await box.add("./src -a claude-code codex");
    box.append(FILE, "mine");
    return "disable alpha";
  },
  "a forced remove": async (box) => {
    box.write({ ...version("alpha", "v1"), ...version("beta", "v1", 0) });
    await box.add("./src --all -a claude-code codex");
    box.write({ ".claude/skills/alpha/notes.md": "mine" });
    return "remove alpha --force";
  },
};

/** A backup's folder is named for the time and the process. */
const stateOf = (box) =>
  Object.fromEntries(
    Object.entries(snapshot(box.project)).map(([path, value]) => [
      path.replace(/backups\/[^/]+/, "backups"),
      value.replace(/backups\/[^/"]+/g, "backups"),
    ]),
  );
const packagesOf = (box) =>
  Object.fromEntries(
    [...ROOTS.flatMap((root) => box.names(root).map((name) => `${root}/${name}`)), ".agents/hooks/guard"]
      .filter(box.exists)
      .map((path) => [path, box.files(path)]),
  );
const withoutState = (state) =>
  Object.fromEntries(
    Object.entries(state).filter(([path]) => !/^\.kitbag($|\/(\.gitignore|mutex))/.test(path)),
  );

async function rehearse(prepare) {
  const box = new Sandbox();
  const command = await prepare(box);
  const saved = join(box.root, "saved");
  cpSync(box.project, saved, { recursive: true });
  const reset = () => {
    rmSync(box.project, { recursive: true });
    cpSync(saved, box.project, { recursive: true });
  };
  const observe = () => ({ state: stateOf(box), packages: packagesOf(box) });
  const faulty = (FAULT, at, env = {}, line = command) =>
    box.start([line], { node, env: { FAULT, FAULT_AT: at, ...env } }).done;
  const before = observe();
  const log = join(box.root, "calls");
  expect((await faulty("none", 0, { FAULT_LOG: log })).code).toBe(0);
  const calls = readFileSync(log, "utf8").trim().split("\n");
  const after = observe();
  expect(after.packages).not.toEqual(before.packages);
  reset();

  return {
    box,
    command,
    calls,
    before,
    after,
    reset,
    faulty,
    stepOf: (pattern) => calls.findIndex((call) => pattern.test(call)) + 1,
    /** What a client or a text editor would find at this instant. */
    expectNothingPartial(label) {
      for (const [path, files] of Object.entries(packagesOf(box))) {
        expect([before.packages[path], after.packages[path]], `${label}: ${path}`).toContainEqual(files);
      }
      const now = stateOf(box);
      for (const file of SINGLE_FILES) {
        expect([before.state[file], after.state[file]], `${label}: ${file}`).toContain(now[file]);
      }
    },
    /** Any next command leaves all of the change or none of it. */
    async settle(label) {
      await box.ok("list");
      const now = stateOf(box);
      expect(Object.keys(now).join(), label).not.toMatch(/staging|journal/);
      const finished = JSON.stringify(packagesOf(box)) === JSON.stringify(after.packages);
      expect(withoutState(now), label).toEqual(withoutState((finished ? after : before).state));
      return finished;
    },
  };
}

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

describe("a change to a project and the user's scope", { timeout: 600_000 }, () => {
  /** `steps` go from just before the first part of the journal appears until just after the second is closed. */
  async function rehearseBoth() {
    const box = new Sandbox({ ...pack("src/skills/a"), ...pack("src/integrations/chat") });
    // The faults leave out whatever is in HOME.
    Object.assign(box.env, {
      KITBAG_HOME: join(box.root, "user/kit"),
      STRAWPOT_HOME: join(box.root, "user/pot"),
    });
    const RECORDS = ["kitbag.toml", "kitbag.lock", ".kitbag/receipt.json"];
    const paths = [".agents/skills/a", "../user/pot/integrations/chat"].concat(
      RECORDS.flatMap((file) => [file, `../user/kit/${file}`]),
    );
    const faulty = (FAULT, at, line = "add ./src --all -a codex", env = {}) =>
      box.start([line], { node, env: { FAULT, FAULT_AT: at, ...env } }).done;
    const reset = () => {
      for (const path of [".agents", ".kitbag", "kitbag.toml", "kitbag.lock", "../user"])
        rmSync(box.path(path), { recursive: true, force: true });
    };
    const log = join(box.root, "calls");
    expect((await faulty("none", 0, undefined, { FAULT_LOG: log })).code).toBe(0);
    const calls = readFileSync(log, "utf8").trim().split("\n");
    const isJournal = (call) => call.includes("journal.json");
    const steps = [...calls.entries()]
      .slice(calls.findIndex(isJournal), calls.findLastIndex(isJournal) + 2)
      .map(([index, call]) => [index + 1, call]);
    /** Whether the change was made. It fails the test if only a part of it was. */
    const isMade = (label) => {
      const found = paths.filter(box.exists);
      expect([[], paths], label).toContainEqual(found);
      return found.length > 0;
    };
    const midSwap = steps.find(([, call]) => /\.new \S+integrations\/chat/.test(call))[0];
    return { box, steps, midSwap, faulty, reset, isMade };
  }

  test.each([
    ["list", "list -g"],
    ["list -g", "list"],
  ])("is made in both or in neither after a kill at every step, if `%s` comes next", async (next, later) => {
    const { box, steps, faulty, reset, isMade } = await rehearseBoth();
    const outcomes = new Set();
    for (const [step, call] of sample(steps)) {
      reset();
      expect((await faulty("kill", step)).signal, call).toBe("SIGKILL");
      await box.ok(next);
      const made = isMade(call);
      await box.ok(later);
      expect(isMade(call), call).toBe(made);
      expect([...box.names(".kitbag"), ...box.names("../user/kit/.kitbag")].join()).not.toMatch(
        /staging|journal/,
      );
      outcomes.add(made);
    }
    expect([...outcomes].sort()).toEqual([false, true]);
  });

  test("is made in both or in neither after an error at every step", async () => {
    const { box, steps, faulty, reset, isMade } = await rehearseBoth();
    for (const [step, call] of sample(steps)) {
      reset();
      await faulty("EIO", step);
      const made = isMade(call);
      await box.ok("list -g");
      expect(isMade(call), call).toBe(made);
    }
  });

  test("is undone in both if the user's half is in the way, even if that recovery is killed too", async () => {
    const { box, midSwap, faulty, reset, isMade } = await rehearseBoth();
    for (let step = 1, killed = true; killed; step += STRIDE) {
      reset();
      await faulty("kill", midSwap);
      box.write({ "../user/kit/kitbag.toml": "# mine\n" });
      killed = (await faulty("kill", step, "list -g")).signal === "SIGKILL";
      await box.ok("list");
      expect(box.read("../user/kit/kitbag.toml")).toBe("# mine\n");
      box.delete("../user/kit/kitbag.toml");
      expect(isMade(`step ${step}`)).toBe(false);
    }
  });

  test("is recovered by commands that start in both scopes at once, and each half can be undone", async () => {
    const { box, midSwap, faulty, reset, isMade } = await rehearseBoth();
    reset();
    await faulty("kill", midSwap);
    await Promise.all(["list", "list -g", "list"].map((line) => box.ok(line)));
    expect(isMade()).toBe(true);
    for (const line of ["undo", "undo -g"]) await box.ok(line);
    expect(isMade()).toBe(false);
  });
});

describe("a kill", { timeout: 600_000 }, () => {
  test.each(Object.keys(SCENARIOS))("at every step of %s", async (name) => {
    const stage = await rehearse(SCENARIOS[name]);
    const outcomes = new Set();
    for (const [index, call] of sample(stage.calls.entries())) {
      stage.reset();
      expect((await stage.faulty("kill", index + 1)).signal, call).toBe("SIGKILL");
      stage.expectNothingPartial(call);
      outcomes.add(await stage.settle(call));
    }
    expect([...outcomes].sort()).toEqual([false, true]);
  });

  test("at every step of the recovery from a kill", async () => {
    const stage = await rehearse(SCENARIOS["an add that replaces"]);
    const midSwap = stage.stepOf(/^renameSync \S+\.new \S+\.agents\/skills\/alpha/);
    for (let step = 1, killed = true; killed; step += STRIDE) {
      stage.reset();
      await stage.faulty("kill", midSwap);
      killed = (await stage.faulty("kill", step, {}, "list")).signal === "SIGKILL";
      stage.expectNothingPartial(`step ${step}`);
      expect(await stage.settle(`step ${step}`)).toBe(true);
    }
  });

  test("and then the client's whole folder deleted", async () => {
    const { box, calls, stepOf, faulty, reset, after } = await rehearse(SCENARIOS["an add that replaces"]);
    for (
      let step = stepOf(/journal\.json/) + 1;
      step <= stepOf(/^renameSync \S+journal\.json /);
      step += STRIDE
    ) {
      reset();
      await faulty("kill", step);
      box.delete(".claude");
      await box.ok("add ./src --all");
      expect(packagesOf(box), calls[step - 1]).toEqual(after.packages);
    }
  });

  test("while a folder that cannot be renamed is being deleted", async () => {
    const { box, stepOf, faulty, reset, after } = await rehearse(SCENARIOS["an add that replaces"]);
    const step = stepOf(/^renameSync \S+\.claude\/skills\/alpha \S+\.old/);
    // The fallback copies the folder aside, deletes its entry file, and is killed before the rest.
    const log = join(box.root, "fallback");
    await faulty("EXDEV", step, { FAULT_LOG: log });
    const calls = readFileSync(log, "utf8").split("\n");
    const deletion = calls.findIndex((call) => /^rmSync \S+alpha\/SKILL\.md/.test(call)) + 1;
    reset();
    expect((await faulty("EXDEV", step, { KILL_AT: deletion + 1 })).signal).toBe("SIGKILL");
    expect(box.names(".claude/skills/alpha")).toEqual(["scripts"]);
    await box.ok("list");
    expect(packagesOf(box)).toEqual(after.packages);
  });

  test("at random times, 200 in a full run", async () => {
    const names = Array.from({ length: 10 }, (_, n) => `skill-${n}`);
    const stage = await rehearse(async (box) => {
      for (const name of names.slice(0, 7)) box.write(version(name, "v1", 3));
      await box.add("./src --all -a claude-code codex");
      for (const name of names) box.write(version(name, "v2", 3));
      return "add ./src --all";
    });
    /** The clock starts when the command reports in by taking the mutex, since nothing is written before. */
    async function runFor(delay) {
      stage.reset();
      const { child, done } = stage.box.start([stage.command]);
      let began: number;
      const watcher = watch(stage.box.path(".kitbag")).on("error", () => {});
      watcher.once("change", () => {
        began = performance.now();
        if (delay !== undefined) setTimeout(() => child.kill("SIGKILL"), delay);
      });
      const { signal } = await done;
      watcher.close();
      return { killed: signal === "SIGKILL", took: performance.now() - began };
    }
    const random = seeded(Number(process.env.KITBAG_TEST_SEED ?? 1));
    const outcomes = new Set();
    let span = (await runFor(undefined)).took;
    for (let kills = 0; kills < (IS_FULL_RUN ? 200 : 12); ) {
      const { killed, took } = await runFor(random() * span);
      // The span follows the machine's load, so that kills keep landing in every phase.
      span = killed ? span * 1.02 : took;
      if (!killed) continue;
      kills++;
      stage.expectNothingPartial(`kill ${kills}`);
      outcomes.add(await stage.settle(`kill ${kills}`));
    }
    // A dozen kills may all land in one phase.
    if (IS_FULL_RUN) expect(outcomes.size).toBe(2);
  });
});

describe("a file that changed meanwhile is never overwritten", () => {
  const FILES = [".claude/skills/alpha/SKILL.md", ".agents/skills/alpha/SKILL.md", "kitbag.toml"];

  test.each([...FILES.map((file) => [[file]]), [FILES]])("after a kill: %j", async (files) => {
    const { box, calls, stepOf, faulty, reset } = await rehearse(SCENARIOS["an add that replaces"]);
    for (let step = stepOf(/journal\.json/) + 1; step <= calls.length; step += STRIDE) {
      reset();
      await faulty("kill", step);
      const edited = files.filter(box.exists);
      for (const file of edited) box.append(file, "# mine\n");
      const texts = edited.map(box.read);
      const { packages } = await box.json("list");
      expect(edited.map(box.read), calls[step - 1]).toEqual(texts);
      expect(packages.map(({ state }) => state)).not.toContain("missing");
      expect(box.exists(".kitbag/journal.json")).toBe(false);
    }
  });

  test("after a kill: a client's configuration", async () => {
    const { box, calls, stepOf, faulty, reset } = await rehearse(
      SCENARIOS["an add that edits the clients' own files"],
    );
    for (let step = stepOf(/journal\.json/) + 1; step <= calls.length; step += STRIDE) {
      reset();
      await faulty("kill", step);
      box.edit(".mcp.json", (text) => text.replace('"mine"', '"later": {}, "mine"'));
      const text = box.read(".mcp.json");
      await box.ok("list");
      expect(box.read(".mcp.json"), calls[step - 1]).toBe(text);
      await box.ok("add ./src --all -a claude-code codex");
      expect(Object.keys(JSON.parse(box.read(".mcp.json")).mcpServers)).toEqual(["later", "mine", "tracker"]);
    }
  });

  test.each([...FILES, ...Object.keys(OWN_FILES)])("between planning and swapping: %s", async (file) => {
    const scenario = FILES.includes(file)
      ? "an add that replaces"
      : "an add that edits the clients' own files";
    const { box, before, stepOf, faulty } = await rehearse(SCENARIOS[scenario]);
    const { code, stderr } = await faulty("write", stepOf(/journal\.json/), { FAULT_FILE: box.path(file) });
    expect([code, stderr]).toEqual([1, expect.stringContaining("CHANGED_MEANWHILE")]);
    expect(stateOf(box)).toEqual({ ...before.state, [file]: `${before.state[file]}# mine\n` });
  });
});

describe("a disk that fails", { timeout: 600_000 }, () => {
  test.each(["a first add", "an add that replaces", "an add that edits the clients' own files"])(
    "at every step of %s leaves all or nothing",
    async (name) => {
      const stage = await rehearse(SCENARIOS[name]);
      for (const [index, call] of sample(stage.calls.entries())) {
        stage.reset();
        // The probe for a second file system is a rename that is meant to fail.
        if (call.includes("probe")) continue;
        const { code, stderr } = await stage.faulty("ENOSPC", index + 1);
        // Once the journal is gone the change is made, and a failure to tidy up is none of the user's.
        if (index >= stage.stepOf(/^renameSync \S+journal\.json /))
          expect([code, await stage.settle(call)], call).toEqual([0, true]);
        else {
          expect([code, stderr], call).toEqual([1, expect.stringContaining("the disk is full")]);
          expect(stateOf(stage.box), call).toEqual(stage.before.state);
        }
      }
    },
  );

  test("without /proc, a silent holder of the mutex is waited for while it is suspended, and not once its id is another's", {
    tags: ["long"],
  }, async (context) => {
    const box = new Sandbox({ ...skills("one/one") });
    const bundled = buildSync({
      entryPoints: [join(CHECKOUT, "src/host/mutex.ts")],
      bundle: true,
      platform: "node",
      write: false,
    });
    box.write({ "mutex.cjs": bundled.outputFiles[0].text });
    const { stdout } = await withMounts(
      context,
      box,
      `mount -t tmpfs tmpfs /proc; mkdir .kitbag; : > kitbag.toml
      "${process.execPath}" -e 'require("./mutex.cjs").acquire(process.cwd() + "/.kitbag").then(() => setTimeout(() => process.kill(process.pid, "SIGSTOP"), 50))' & holder=$!
      trap 'kill -9 $holder $other 2>/dev/null || true' EXIT
      until [ -d .kitbag/mutex ]; do sleep 0.1; done; sleep 1; touch -d '-40 seconds' .kitbag/mutex/*
      timeout 3 "${process.execPath}" "${BIN}" add ./one -a codex 2>&1 || echo "still waiting"
      kill -9 $holder; sleep 600 & other=$!
      name=$(ls .kitbag/mutex); mv ".kitbag/mutex/$name" ".kitbag/mutex/$other.\${name#*.}"
      kitbag add ./one -a codex`,
    );
    expect(stdout).toMatch(/still waiting[\s\S]*1 added/);
  });

  /** Runs a script with mounts of its own. `kitbag` is the binary, and `state` sums up the current folder. */
  async function withMounts(context, box, script) {
    if (!works("unshare", ...unshare("--mount"), "mount", "-t", "tmpfs", "tmpfs", box.home))
      skip(context, "needs a mount namespace");
    const prelude = `set -e; kitbag() { "${process.execPath}" "${BIN}" "$@"; }; state() { (find . | sort; find . -type f | sort | xargs cat) | cksum; }`;
    const result = await start("unshare", [...unshare("--mount"), "sh", "-c", `${prelude}\n${script}`], {
      cwd: box.project,
      env: box.env,
    }).done;
    expect(result.code, result.stderr).toBe(0);
    return result;
  }

  test.for([
    ["full", "true", "the disk is full"],
    ["read-only", "mount -o remount,ro ../disk", "read-only"],
  ])("a real %s disk", async ([_name, spoil, cause], context) => {
    const box = new Sandbox({
      ...skills("small", "big"),
      "big/data.bin": Buffer.alloc(2 << 20),
      "../disk/.keep": "",
    });
    const { stdout, stderr } = await withMounts(
      context,
      box,
      `mount -t tmpfs -o size=1m tmpfs ../disk; cd ../disk; kitbag add ../project/small -a claude-code >&2; ${spoil}
       state; kitbag add ../project/big || echo "exit $?"; state`,
    );
    const [before, exit, after] = stdout.trim().split("\n");
    expect([exit, after]).toEqual(["exit 1", before]);
    expect(stderr).toContain(cause);
  });

  test.for([
    ["a bind mount", "mount --bind ../elsewhere .claude"],
    ["a mount point of its own", "mkdir .claude/skills; mount -t tmpfs tmpfs .claude/skills"],
  ])("a skills folder on %s", async ([_name, mount], context) => {
    const box = new Sandbox({ ...skills("src/alpha"), ".claude/.keep": "", "../elsewhere/.keep": "" });
    const { stdout } = await withMounts(
      context,
      box,
      `${mount}; kitbag add ./src -a claude-code >&2; find .claude -type f | sort; find . -name '*staging*'`,
    );
    expect(stdout).toBe(".claude/.keep\n.claude/skills/alpha/SKILL.md\n");
  });

  test("a skill that came with a container image can be replaced", async (context) => {
    const box = new Sandbox({ ...skills("src/alpha"), "../layers/.keep": "", "../merged/.keep": "" });
    await box.add("./src");
    const { stdout } = await withMounts(
      context,
      box,
      `cd ..; mount -t tmpfs tmpfs layers; mkdir layers/upper layers/work
       mount -t overlay -o lowerdir=project,upperdir=layers/upper,workdir=layers/work overlay merged || { echo unsupported; exit; }
       cd merged; echo v2 >> src/alpha/SKILL.md; kitbag install >&2; cat .claude/skills/alpha/SKILL.md`,
    );
    if (stdout === "unsupported\n") skip(context, "needs overlayfs");
    expect(stdout).toBe(skill("alpha", "v1\nv2"));
  });
});

test("a target on another file system is staged there, outside the folder that the client reads", {
  tags: ["long"],
}, async (context) => {
  const box = new Sandbox(skills("src/alpha"));
  if (
    statSync("/dev/shm", { throwIfNoEntry: false })?.dev === statSync(box.root).dev ||
    !works("test", "-w", "/dev/shm")
  ) {
    skip(context, "needs a second file system");
  }
  const elsewhere = scratch("/dev/shm");
  box.write({
    [`${elsewhere}/skills/mine/SKILL.md`]: skill("mine"),
    ".claude/skills": link(`${elsewhere}/skills`),
  });
  let stagedThere = false;
  for (let step = 1; !box.exists("kitbag.lock"); step++) {
    await box.start(["add ./src -a claude-code"], { node, env: { FAULT: "kill", FAULT_AT: step } }).done;
    stagedThere ||= box.names(elsewhere).length > 1;
    expect([["mine"], ["alpha", "mine"]]).toContainEqual(box.names(".claude/skills"));
    await box.ok("list");
    expect(box.names(elsewhere)).toEqual(["skills"]);
  }
  expect(stagedThere).toBe(true);
  box.expectInstalled(".claude/skills/alpha", "src/alpha");
});

test("a journal that arrives in a clone is not carried out", async () => {
  const box = new Sandbox();
  const swap = { target: "../planted", slot: ".kitbag/staging/0", before: "absent", after: "link:x" };
  const journal = JSON.stringify({ version: 1, folders: [], swaps: [swap] });
  const repo = box.repo({ ".kitbag/journal.json": journal, ".kitbag/staging/0.new": link("x") });
  box.git(box.project, "clone -q", repo.url, ".");
  expect((await box.ok("list")).stderr).toContain("dropped");
  expect(box.exists("../planted")).toBe(false);
});

describe("commands at once", () => {
  const names = (prefix) => Array.from({ length: 8 }, (_, n) => `${prefix}-${n}`);
  const recorded = (box, file) => Object.keys(parse(box.read(file)).skills).sort();

  test.each([1, 2, 3])("8 on one project lose no entry (round %i)", async () => {
    const box = new Sandbox();
    const repo = box.repo(skills(...names("old"), ...names("new")));
    await Promise.all(names("old").map((name) => box.add(repo.url, "-s", name)));
    const [going, staying, coming] = [
      names("old").slice(0, 3),
      names("old").slice(3),
      names("new").slice(0, 4),
    ];
    await Promise.all([
      ...going.map((name) => box.ok("remove", name)),
      ...coming.map((name) => box.add(repo.url, "-s", name)),
      box.ok("install"),
      box.ok("list"),
    ]);
    const expected = [...coming, ...staying];
    expect([recorded(box, "kitbag.toml"), recorded(box, "kitbag.lock"), box.names(".claude/skills")]).toEqual(
      [expected, expected, expected],
    );
    expect(new Set(Object.values(await box.states()))).toEqual(new Set(["ok"]));
    expect(box.names(".kitbag")).toEqual([".gitignore", "receipt.json", "undo"]);
  });

  test("8 on one configuration file lose no entry, and give it back as it was", async () => {
    const box = new Sandbox(OWN_FILES);
    await Promise.all(
      names("server").map((name) => box.ok("mcp add", name, "https://t.example.test -a claude-code codex")),
    );
    expect(Object.keys(JSON.parse(box.read(".mcp.json")).mcpServers).sort()).toEqual([
      "mine",
      ...names("server"),
    ]);
    expect(Object.keys(parse(box.read(".codex/config.toml")).mcp_servers).sort()).toEqual(names("server"));
    await Promise.all(names("server").map((name) => box.ok("mcp remove", name)));
    expect([box.read(".mcp.json"), box.exists(".codex")]).toEqual([OWN_FILES[".mcp.json"], false]);
  });

  test.each(["SIGKILL", "SIGINT"])("they wait for the holder, and go on when it gets %s", async (signal) => {
    const files = { "/slow.zip": zip({ "SKILL.md": skill("slow") }) };
    const box = new Sandbox(skills(...names("src/skill")));
    await box.add(`${(await serveFiles(files)).url}/slow.zip`);
    box.delete(".claude", "~/.kitbag");
    const holder = box.start(["install"]);
    await new Promise((asked) => (files["/slow.zip"] = asked));
    const waiters = names("skill").map((name) => box.start(["add ./src -s", name]));
    await Promise.all(waiters.map(({ child }) => new Promise((told) => child.stderr.once("data", told))));
    expect(box.exists(".claude")).toBe(false);
    holder.child.kill(signal);
    for (const { done } of waiters)
      expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining("waiting") });
    expect(recorded(box, "kitbag.lock")).toEqual([...names("skill"), "slow"]);
  });
});
