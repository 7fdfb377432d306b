/** What each release stored still opens, and what was written against it still works. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Registry } from "../support/registry.ts";
import { namesOffered } from "../support/surface.ts";
import { freeze } from "./freeze.ts";
import { FROZEN, machine, releases, runStep } from "./replay.ts";

const SLOW = { timeout: 600_000 };
const rowsOf = (...path) =>
  readFileSync(join(FROZEN, ...path), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const lost = (then, now = []) => then.filter((one) => !now.includes(one));

if (import.meta.env.MODE === "freeze") test("this version is frozen", SLOW, freeze);

describe.each(releases())("of release %s", (release) => {
  const archive = join(FROZEN, release, "stored.tar.gz");

  test("every command, flag, error code, rule, route and MCP tool is still there", async () => {
    const now = await namesOffered(await Registry.start());
    for (const [owner, names] of rowsOf(release, "names.jsonl")) {
      expect(now, owner).toHaveProperty([owner]);
      expect(lost(names, now[owner]), owner).toEqual([]);
    }
  });

  // A quick run replays only the oldest release, which is the furthest from today's code.
  const options = { ...SLOW, tags: release === releases()[0] ? [] : ["long"] };
  test("its script gets the same exit codes, keys and stored values from its files", options, async () => {
    const registry = await machine(archive);
    for (const step of rowsOf(release, "script.jsonl")) {
      const { code, claims, said } = await runStep(registry, step);
      expect([code, lost(step.claims, claims.flat())], `${step.line}\n${said}`).toEqual([step.code, []]);
    }
  });

  test("its backup fills PostgreSQL and S3", async (context) => {
    const registry = await Registry.on("postgres", context);
    const { box } = await machine(archive);
    await registry.admin("restore", box.path("../backup"));
    await registry.admin("fsck");
    Object.assign(registry, await registry.serve(), { key: box.read("../key") });
    expect(await registry.search("style")).toContain("style");
  });
});
