/** Unpacks what a release stored, and runs a script on it. */
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { withKitbag } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { CHECKOUT, start } from "../support/sandbox.ts";

export const FROZEN = join(CHECKOUT, "test/frozen");
export const releases = () => readdirSync(FROZEN).filter((name) => /^\d/.test(name));

/** A machine with a registry, on which github.com is a folder. */
export async function machine(archive) {
  const registry = await Registry.on();
  const { box } = registry;
  if (archive) execFileSync("tar", ["-xzf", archive, "--no-same-owner", "-C", box.root]);
  withKitbag(box);
  for (const key of ["user.name", "user.email"]) box.gitConfig(key, "test");
  Object.assign(registry, await registry.serve(["--data ../data"]));
  box.env.KITBAG_REGISTRY = registry.url;
  if (archive) {
    // The server has a new port.
    box.edit("~/.kitbag/credentials.json", (text) => text.replace(/http:\/\/127[.\d:]+/g, registry.url));
    registry.key = box.read("../key");
  }
  return registry;
}

/** The keys whose values come from what was stored, or are words that programs match. */
const KEPT =
  /\.(access|action|body|code|commit|digest|filename|id|kind|name|ok|recalled|slug|state|status|version|yanked)$/;

/** For each leaf, ever more exact claims: that it is there, its type, and its value. */
function claimsOf(value, withValues, path = "") {
  if (value === null || (typeof value === "object" && Object.keys(value).length === 0)) return [[path]];
  if (typeof value !== "object") {
    const exact = withValues && KEPT.test(path) ? [`${path} = ${JSON.stringify(value)}`] : [];
    return [[path, `${path}: ${typeof value}`, ...exact]];
  }
  return Object.entries(value).flatMap(([key, one]) =>
    claimsOf(one, withValues, path + (Array.isArray(value) ? "[]" : `.${key}`)).map((claims) => [
      path,
      ...claims,
    ]),
  );
}

/** A step is a shell line, or "METHOD /path". Gives its exit code or status, and the claims that hold of its JSON. */
export async function runStep(registry, { line, withValues }) {
  if (/^[A-Z]+ \//.test(line)) {
    const { status, json, bytes } = await registry.call(line);
    return {
      code: status,
      claims: claimsOf(json ?? { body: String(bytes) }, withValues),
      said: String(bytes),
    };
  }
  const { box } = registry;
  const { code, stdout, stderr } = await start("sh", ["-c", line], { cwd: box.project, env: box.env }).done;
  const claims = line.endsWith("--json") ? claimsOf(JSON.parse(stdout), withValues) : [];
  return { code, claims, said: stderr + stdout };
}

/** Runs steps that must succeed. */
export async function sh(registry, ...lines) {
  for (const line of lines) {
    const { code, said } = await runStep(registry, { line });
    expect(code, `${line}\n${said}`).toBe(0);
  }
}

export const asJson = (...commands) => commands.map((command) => `kitbag ${command} --json`);
export const admin = (...commands) => asJson(...commands.map((command) => `admin ${command} --data ../data`));
