/** What the registry's benchmarks share: a scratch folder, servers that end with the run, and tables. */
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const NODE = here("../.tools/peers/node_modules/node/bin/node");
export const KITBAG = here("../dist/kitbag.cjs");
export const CORPUS = process.env.KITBAG_CORPUS ?? here("../../shared/corpus");

export const scratch = mkdtempSync(join(tmpdir(), "kitbag-bench-"));
const servers = [];
process.on("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
export const line = (...cells) => console.log(`| ${cells.join(" | ")} |`);
export const table = (...titles) =>
  [titles, titles.map((_, at) => (at === 0 ? "---" : "--:"))].map((row) => line(...row));
export const environment = (more) => ({ PATH: process.env.PATH, HOME: scratch, ...more });
export const kitbag = (env, ...args) =>
  execFileSync(NODE, [KITBAG, ...args], {
    cwd: scratch,
    env: environment(env),
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
const statusMb =
  (field) =>
  ({ pid }) =>
    Math.round(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024);
export const [peakMb, residentMb] = ["VmHWM", "VmRSS"].map(statusMb);

/** Both servers log every request, to nowhere. */
export async function start(port, args, env) {
  const server = spawn(NODE, args, { cwd: scratch, env: environment(env), stdio: "ignore" });
  servers.push(server);
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(url).catch(() => false))) {
    if (server.exitCode !== null) throw new Error(`${args[0]} did not start`);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return Object.assign(server, { url });
}

/** Each back end's name, and the environment for a new database of it. */
export async function databases() {
  const { KITBAG_TEST_DATABASE_URL: admin, KITBAG_TEST_S3_URL: bucket } = process.env;
  if (!admin) return [["SQLite", {}]];
  const client = new pg.Client(admin);
  await client.connect();
  for (const text of ["DROP DATABASE IF EXISTS bench", "CREATE DATABASE bench"]) await client.query(text);
  await client.end();
  return [
    ["SQLite", {}],
    [
      "PostgreSQL",
      {
        KITBAG_DATABASE_URL: admin.replace(/[^/]*$/, "bench"),
        KITBAG_S3_URL: `${bucket}/bench-${Date.now()}`,
        AWS_ACCESS_KEY_ID: "test",
        AWS_SECRET_ACCESS_KEY: "test",
      },
    ],
  ];
}
