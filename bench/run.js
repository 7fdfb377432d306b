/**
 * Times kitbag beside its peers as whole processes, interleaved, each run in a new project and home
 * with an empty environment, and checks that every run did the work.
 *
 *     npm run bench -- [--runs N] [--only PATTERN] [--against CHECKOUT]
 *
 * With `--against`, the only other tool is the kitbag that is built in that checkout.
 */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { commitAll, loadModels, writeSkills } from "./fixtures.js";
import { goOffline, median } from "./measuring.js";
import { partTables } from "./parts.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const peer = (path) => here(`../.tools/peers/node_modules/${path}`);
const NODE = peer("node/bin/node");
const { values: options } = parseArgs({
  options: {
    runs: { type: "string", default: "15" },
    only: { type: "string", default: "" },
    against: { type: "string" },
  },
});

goOffline();

/** `restore` is absent where a tool has no lock to restore from. */
const PEERS_AND_KITBAG = {
  kitbag: {
    script: here("../dist/kitbag.cjs"),
    isKitbag: true,
    // Real skills carry real install commands, which `-y` alone would run.
    add: (source) => [
      "add",
      source,
      "--all",
      "-a",
      "claude-code",
      "-y",
      "--no-tools",
      "--allow",
      "scan/runs-download",
    ],
    restore: ["install", "--frozen"],
    verify: ["verify"],
    committed: ["kitbag.toml", "kitbag.lock"],
  },
  skills: {
    script: peer("skills/bin/cli.mjs"),
    add: (source) => ["add", source, "-s", "*", "-a", "claude-code", "-y"],
    restore: ["experimental_install"],
    committed: ["skills-lock.json"],
  },
  openskills: { script: peer("openskills/dist/cli.js"), add: (source) => ["install", source, "-y"] },
  "gh skill": {
    program: here("../.tools/gh/bin/gh"),
    add: (source) => ["skill", "install", source, "--from-local", "--all", "--agent", "claude-code"],
    onlyFolders: true,
  },
  copy: { script: here("copy.cjs"), add: (source) => [source] },
};
const { kitbag } = PEERS_AND_KITBAG;
const TOOLS = options.against
  ? { kitbag, earlier: { ...kitbag, script: resolve(options.against, "dist/kitbag.cjs") } }
  : PEERS_AND_KITBAG;
const rival = options.against ? "earlier" : "skills";
const isChosen = (name) => new RegExp(options.only).test(name);

const scratch = mkdtempSync(join(tmpdir(), "kitbag-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const environment = (home) => ({
  PATH: process.env.PATH,
  HOME: home,
  DO_NOT_TRACK: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
});
const { origin, models, corpus } = loadModels(
  process.env.KITBAG_CORPUS ?? here("../../shared/corpus"),
  scratch,
);

const sources = new Map();
function source(count, asGit) {
  const folder = join(scratch, `${count}${asGit ? ".git" : ""}`);
  if (!sources.has(folder)) {
    sources.set(folder, writeSkills(folder, models, count));
    if (asGit) commitAll(folder, environment(scratch));
  }
  return { ...sources.get(folder), count, location: asGit ? pathToFileURL(folder).href : folder };
}

function installedFiles(project) {
  const root = [".claude/skills", ".agents/skills"].map((folder) => join(project, folder)).find(existsSync);
  return root
    ? readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile()).length
    : 0;
}

// `skills` leaves out a few file names, such as metadata.json.
const didInstall = (from, { project }) => installedFiles(project) >= from.files * 0.98;
const addRow = (name, count, asGit) => ({
  name,
  count,
  asGit,
  args: (tool, from) => !(asGit && tool.onlyFolders) && tool.add(from.location),
  did: didInstall,
});
const verifyRow = (name, asGit, again) => ({
  name,
  count: 200,
  asGit,
  again,
  installed: true,
  inStartUps: true,
  args: (tool) => tool.verify,
  did: (_from, { stdout }) => stdout.includes("Verified: 200"),
});
const BUILD = ["workflow", "build", "--target", "codex", "--out", "out"];
const workflowRow = (name, args, said, before) => ({
  name,
  before,
  count: 1,
  bare: true,
  inStartUps: true,
  args: (tool) => tool.isKitbag && args,
  did: (_from, { stdout }) => stdout.includes(said),
});
/** For how kitbag's own time and memory grow. */
const alone = (row) => ({
  ...row,
  args: (tool, from) => tool.isKitbag && row.args(tool, from),
});
const lockRows = (count) => {
  const locked = { count, asGit: true, installed: true, args: (tool) => tool.restore, did: didInstall };
  const size = count.toLocaleString("en");
  return [
    alone({ ...locked, name: `growth: repeat the install of a lock of ${size}` }),
    alone({ ...locked, name: `growth: restore a lock of ${size}`, prepare: asFreshClone }),
  ];
};
function asFreshClone(tool, project, home) {
  keepOnly(project, tool.committed);
  keepOnly(home, []);
}
const keepOnly = (folder, names) => {
  for (const name of readdirSync(folder))
    if (!names.includes(name)) rmSync(join(folder, name), { recursive: true });
};

const ROWS = [
  {
    name: "--version",
    bare: true,
    count: 1,
    args: () => ["--version"],
    did: (_from, { stdout }) => /\d+\.\d+/.test(stdout),
  },
  addRow("add 1 from a folder", 1),
  addRow("add 17 from a folder", 17),
  addRow("add 200 from a folder", 200),
  addRow("add 2,000 from a folder", 2000),
  addRow("add 17 from git, cold cache", 17, true),
  {
    name: "repeat the install of those 17",
    count: 17,
    asGit: true,
    installed: true,
    args: (tool) => tool.restore,
    did: didInstall,
  },
  {
    name: "restore those 17, cold cache",
    count: 17,
    asGit: true,
    installed: true,
    prepare: asFreshClone,
    args: (tool) => tool.restore,
    did: didInstall,
  },
  {
    name: "list 200",
    count: 200,
    installed: true,
    args: (tool) => tool.script && ["list"],
    did: (_from, { stdout }) => stdout.includes("skill-199"),
  },
  ...[true, false].map((asGit) => ({
    name: `install --frozen of 200 from ${asGit ? "git" : "a folder"}, nothing to do`,
    count: 200,
    asGit,
    installed: true,
    again: true,
    inStartUps: true,
    args: (tool) => tool.isKitbag && tool.restore,
    did: (_from, { stdout }) => stdout.includes("Up to date"),
  })),
  verifyRow("verify 200 from git, the first time", true, false),
  verifyRow("verify 200 from git, again", true, true),
  verifyRow("verify 200 from a folder, again", false, true),
  workflowRow("workflow build", BUILD, "Built 5 skills"),
  workflowRow("workflow verify", ["workflow", "verify", "out"], "Verified out", BUILD),
  ...[100, 1000].flatMap(lockRows),
  ...[2000, 20_000].map((count) => alone(addRow(`growth: add ${count.toLocaleString("en")}`, count))),
];

const HANG_MS = 120_000;

/** A peer's run that hangs is reported and made once more. */
function runOnce(row, name, from, measureMemory, mayRepeat = name !== "kitbag") {
  const tool = TOOLS[name];
  const folder = mkdtempSync(join(scratch, "run-"));
  const [project, home, peakFile] = ["project", "home", "peak"].map((part) => join(folder, part));
  for (const path of [project, home]) mkdirSync(path);
  const call = (args, preload = []) => {
    const env = { ...environment(home), ...(preload.length > 0 && { PEAK_FILE: peakFile }) };
    return spawnSync(tool.program ?? NODE, [...(tool.script ? [...preload, tool.script] : []), ...args], {
      cwd: project,
      env,
      stdio: ["ignore", "pipe", "pipe"],
      encoding: "utf8",
      maxBuffer: 1 << 28,
      timeout: HANG_MS,
      killSignal: "SIGKILL",
    });
  };
  if (row.installed) call(tool.add(from.location));
  if (row.before) call(row.before);
  if (row.again) call(row.args(tool, from));
  row.prepare?.(tool, project, home);
  // So that no run pays for writing out the files of the one before.
  spawnSync("sync");
  const started = performance.now();
  const { status, stdout, stderr, error } = call(
    row.args(tool, from),
    measureMemory ? ["--require", here("peak-memory.cjs")] : [],
  );
  const ms = performance.now() - started;
  if (error?.code === "ETIMEDOUT" && mayRepeat) {
    console.error(`${name} hung in "${row.name}", so that run is repeated`);
    return runOnce(row, name, from, measureMemory, false);
  }
  if (status !== 0 || !row.did(from, { project, stdout })) {
    throw new Error(`${name} did not do "${row.name}" (exit ${status}):\n${(stdout + stderr).slice(-2000)}`);
  }
  const measured = measureMemory && tool.script ? Number(readFileSync(peakFile, "utf8")) / 1024 : ms;
  if (row.count >= 1000) rmSync(folder, { recursive: true });
  return measured;
}

function startUp() {
  const started = performance.now();
  spawnSync(NODE, ["-e", "0"], { env: {} });
  return performance.now() - started;
}

const line = (cells) => console.log(`| ${cells.join(" | ")} |`);

const version = spawnSync(NODE, ["--version"], { encoding: "utf8" }).stdout.trim();
console.log(
  `Node ${version}, ${cpus().length} x ${cpus()[0]?.model}, ${origin}; medians of ${options.runs} runs in ms (a fifth as many from 1,000 skills)\n`,
);
const header = ["work", "files", "MB", ...Object.keys(TOOLS), `${rival} / kitbag`, "kitbag peak MB"];
const chosen = ROWS.filter(({ name }) => isChosen(name));
if (chosen.length > 0)
  for (const row of [header, header.map((_, column) => (column === 0 ? "---" : "--:"))]) line(row);
for (const row of chosen) {
  const from = source(row.count, row.asGit);
  const names = Object.keys(TOOLS).filter((name) => row.args(TOOLS[name], from));
  const [peak, otherPeak] = names.map((name) => runOnce(row, name, from, true));
  const startUps = [];
  const times = Object.fromEntries(names.map((name) => [name, []]));
  for (let run = 0; run < Math.ceil(Number(options.runs) / (row.count >= 1000 ? 5 : 1)); run++) {
    if (row.inStartUps) startUps.push(startUp());
    for (const index of names.keys()) {
      const name = names[(index + run) % names.length];
      times[name].push(runOnce(row, name, from, false));
    }
  }
  line([
    row.name,
    ...(row.bare ? ["", ""] : [from.files, (from.bytes / 2 ** 20).toFixed(1)]),
    ...Object.keys(TOOLS).map((name) => (times[name] ? median(times[name]).toFixed(0) : "-")),
    times[rival]
      ? (median(times[rival]) / median(times.kitbag)).toFixed(options.against ? 2 : 1)
      : row.inStartUps
        ? `${(median(times.kitbag) / median(startUps)).toFixed(1)} Node start-ups`
        : "",
    options.against ? `${peak.toFixed(0)} (earlier ${otherPeak.toFixed(0)})` : peak.toFixed(0),
  ]);
}

const text = () => corpus ?? source(200).location;
const setting = { node: NODE, here, peer, scratch, runs: Number(options.runs), median, startUp, text };
for (const { header: titles, rows } of partTables(setting)) {
  if (options.against || !isChosen(titles[0])) continue;
  console.log();
  for (const row of [titles, titles.map((_, column) => (column === 0 ? "---" : "--:")), ...rows()]) line(row);
}
