/**
 * Installs the build tools and builds, each only when stale, so that `npm start`, `npm test` and
 * an install from a git URL all work on a fresh clone. It prints to stderr alone, because stdout
 * belongs to the command that follows.
 */
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");

function run(command, args, options) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

function toolsAreInstalled() {
  const { packages } = JSON.parse(read("package-lock.json"));
  return Object.entries(packages).every(([folder, { version, optional }]) => {
    const file = join(folder, "package.json");
    if (!folder || optional) return true;
    return existsSync(join(root, file)) && JSON.parse(read(file)).version === version;
  });
}

function sourcesBelow(folder) {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return sourcesBelow(join(folder, entry.name));
    return entry.name.endsWith(".test.ts") ? [] : [join(folder, entry.name)];
  });
}

if (!toolsAreInstalled()) {
  // The flags undo what an outer `npm install --global --omit=dev` or `npm pack --dry-run` passes down.
  const ci = ["ci", "--include=dev", "--ignore-scripts", "--global=false", "--dry-run=false"];
  const npm = process.env.npm_execpath;
  if (npm?.endsWith("npm-cli.js")) run(process.execPath, [npm, ...ci, "--prefix", root]);
  else run("npm", [...ci, "--prefix", "."], { shell: process.platform === "win32" });
}

const hash = createHash("sha256");
for (const path of ["package.json", "package-lock.json", "scripts/build.js", ...sourcesBelow("src").sort()]) {
  hash.update(`${path}\0${read(path)}\0`);
}
const inputs = hash.digest("hex");
const stamp = join("dist", ".inputs");
if (!existsSync(join(root, stamp)) || read(stamp) !== inputs) {
  run(process.execPath, ["scripts/build.js"]);
  writeFileSync(join(root, stamp), inputs);
}
