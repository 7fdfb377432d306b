/** Entry files of every kind, and programs on a PATH of a test's own. */
import { delimiter, join } from "node:path";
import { BIN, executable } from "./sandbox.ts";

const ENTRIES = {
  skills: "SKILL.md",
  roles: "ROLE.md",
  agents: "AGENT.md",
  memories: "MEMORY.md",
  integrations: "INTEGRATION.md",
};

/** A package at `…/<table>/<name>`. `strawpot` and `mcp` go below its metadata, and other keys at the top. */
export function pack(folder, { strawpot, mcp, body = "v1", ...fields } = {}) {
  const [table, name] = folder.split("/").slice(-2);
  const metadata = (strawpot || mcp) && { strawpot, kitbag: mcp && { mcp } };
  const lines = Object.entries({ name, description: `About ${name}.`, ...fields, metadata }).flatMap(
    ([key, value]) => (value === undefined ? [] : `${key}: ${JSON.stringify(value)}\n`),
  );
  return { [`${folder}/${ENTRIES[table]}`]: `---\n${lines.join("")}---\n${body}\n` };
}

export const needing = (dependencies, fields = {}) => ({ ...fields, strawpot: { dependencies } });

export const everywhere = (value) => ({ macos: value, linux: value, windows: value });

/** Gives the sandbox a folder at the front of its PATH, with these shell scripts in it. */
export function withPrograms(box, scripts = {}) {
  const bin = join(box.root, "programs");
  box.write({ [`${bin}/.keep`]: "" });
  for (const [name, script] of Object.entries(scripts))
    box.write({ [`${bin}/${name}`]: executable(`#!/bin/sh\n${script}\n`) });
  box.env.PATH = bin + delimiter + box.env.PATH;
  return bin;
}

export const labels = async (box, ...args) =>
  (await box.json("list", ...args)).packages.map(({ kind, name }) => `${kind}:${name}`).sort();

/** For shell lines as people type them: `kitbag` is on the PATH, and github.com is the folder `github`. */
export function withKitbag(box) {
  withPrograms(box, { kitbag: `exec "${process.execPath}" "${BIN}" "$@"` });
  box.gitConfig(`url.file://${box.root}/github/.insteadOf`, "https://github.com/");
}
