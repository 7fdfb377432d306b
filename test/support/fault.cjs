/**
 * Preloaded into the real binary. It counts each call that changes the disk outside the caches, and
 * at call FAULT_AT does what FAULT says: "kill" the process, throw that error code, or "write" the
 * file FAULT_FILE as a user might. KILL_AT adds a kill at a later call. FAULT_LOG lists the calls.
 */
const fs = require("node:fs");

const { FAULT, FAULT_AT, FAULT_FILE, FAULT_LOG, KILL_AT } = process.env;
const real = { ...fs };
const cacheFiles = new Set();
let calls = 0;
let inside = false;

const isCache = (path) => path.startsWith(process.env.HOME) || path.includes(".compiled");

function step(name, args) {
  calls++;
  if (FAULT_LOG)
    real.appendFileSync(FAULT_LOG, `${name} ${args[0]} ${name === "renameSync" ? args[1] : ""}\n`);
  if (calls === Number(KILL_AT)) process.kill(process.pid, "SIGKILL");
  if (calls !== Number(FAULT_AT)) return;
  if (FAULT === "kill") process.kill(process.pid, "SIGKILL");
  else if (FAULT === "write") real.appendFileSync(FAULT_FILE, "# mine\n");
  else
    throw Object.assign(new Error(`${FAULT}: injected`), { code: FAULT, errno: -1, path: String(args[0]) });
}

const CHANGES = "append chmod cp fsync mkdir open rename rm rmdir symlink unlink write".split(" ");
for (const name of CHANGES.map((verb) =>
  /^(append|write)$/.test(verb) ? `${verb}FileSync` : `${verb}Sync`,
)) {
  fs[name] = (...args) => {
    if (inside) return real[name](...args);
    inside = true;
    try {
      const inCache = isCache(String(args[0])) || cacheFiles.has(args[0]);
      const onlyReads = name === "openSync" && (args[1] ?? "r") === "r";
      if (!inCache && !onlyReads) step(name, args);
      const result = real[name](...args);
      if (name === "openSync") cacheFiles[inCache ? "add" : "delete"](result);
      return result;
    } finally {
      inside = false;
    }
  };
}
require("node:module").syncBuiltinESMExports();
