/** Quotas, a full disk, and the ways out of both. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { archiveOf, BACK_ENDS, Registry } from "../support/registry.ts";
import { skill } from "../support/sandbox.ts";
import { need, works } from "../support/tools.ts";

const KB = 1024;
const declare = (registry, size, options) =>
  registry.call("POST /api/assets/uploads", { ...options, body: { filename: "a.bin", size } });
const codeOf = ({ status, json }) => `${status} ${json.error?.code ?? ""}`.trim();
const withPicture = (size, more) => ({ files: { "a.png": randomBytes(size) }, ...more });

/** Declares and sends, and never completes. */
async function abandon(registry, size) {
  const declared = await declare(registry, size);
  if (declared.status !== 201) return declared;
  return registry.call("PUT ", { url: declared.json.upload.url, body: randomBytes(size) });
}

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("an account's packages, shelf and unfinished uploads share one quota", async (context) => {
    const registry = await Registry.start(backEnd, context, "--quota-mb 1");
    await registry.publish("skills/a", withPicture(300 * KB));
    const asset = await registry.upload("kept.bin", randomBytes(300 * KB));
    const racing = await Promise.all([1, 2, 3, 4].map(() => abandon(registry, 300 * KB)));
    expect(racing.map(codeOf).sort()).toEqual(["200", ...Array(3).fill("413 QUOTA_EXCEEDED")]);

    const replace = () => registry.call(`PUT /api/assets/${asset.id}/file`, { body: randomBytes(200 * KB) });
    expect(codeOf(await replace())).toBe("413 QUOTA_EXCEEDED");
    const box = registry.use();
    box.write({ "b/SKILL.md": skill("b"), "b/a.png": { content: randomBytes(200 * KB) } });
    expect((await box.run("publish b --yes")).stderr).toMatch(
      /ann over the quota of 1(\.0)? MB; the account has 30\d(\.\d)? KB in published packages, 300(\.0)? KB on its shelf and 300(\.0)? KB in unfinished uploads/,
    );
    expect(codeOf(await declare(registry, 900 * KB, { key: await registry.user("sam") }))).toBe("201");

    expect(await registry.admin("gc")).toMatchObject({ removed: [], uploads: 0 });
    // One blob only: what was refused was not stored.
    const freed = { removed: [expect.any(String)], uploads: 2 };
    expect(await registry.admin("gc --older-than 0s --dry-run")).toMatchObject(freed);
    expect(await registry.admin("gc --older-than 0s")).toMatchObject(freed);
    expect(codeOf(await replace())).toBe("200");
    expect((await registry.admin("fsck")).ok).toBe(true);
  });
});

test("sending an upload again, or publishing over a version, leaves nothing outside the quota", async () => {
  const registry = await Registry.start();
  const blobs = () =>
    readdirSync(registry.box.path("data/blobs"), { recursive: true }).filter((path) => path.length > 2);
  await registry.publish("skills/a", { version: "1.0.0" });
  const before = blobs().length;
  const { url } = (await declare(registry, KB)).json.upload;
  for (let times = 0; times < 3; times++) {
    expect(codeOf(await registry.call("PUT ", { url, body: randomBytes(KB) }))).toBe("200");
    expect(codeOf(await registry.put("skills/a", withPicture(KB, { version: "1.0.0" })))).toBe(
      "409 VERSION_EXISTS",
    );
  }
  expect(blobs()).toHaveLength(before + 1);
});

test.for(BACK_ENDS)("exemplars count against the quota on %s", async (backEnd, context) => {
  const registry = await Registry.start(backEnd, context, "--quota-mb 1");
  const save = () =>
    registry.call("POST /api/vos", { body: { title: "a", config: { x: "x".repeat(600 * KB) } } });
  expect([codeOf(await save()), codeOf(await save())]).toEqual(["201", "413 QUOTA_EXCEEDED"]);
});

test("publishes that are never finished count against the quota while they arrive", async () => {
  const registry = await Registry.start("sqlite", undefined, "--quota-mb 1");
  const archive = archiveOf({ "SKILL.md": skill("a"), "a.png": { content: randomBytes(700 * KB) } });
  const replies = [1, 2].map(() => {
    const headers = { authorization: `Bearer ${registry.key}` };
    const sending = request(`${registry.url}/api/packages/skill/a`, { method: "PUT", headers });
    onTestFinished(() => sending.destroy());
    sending.on("error", () => {}).write(archive.subarray(0, -100));
    return new Promise((resolve) => sending.on("response", resolve));
  });
  expect(Buffer.concat(await (await Promise.race(replies)).toArray()).toString()).toContain("QUOTA_EXCEEDED");
});

test("an account that is over a lowered quota can still tidy and delete", async () => {
  const registry = await Registry.start();
  const { id } = await registry.upload("a.bin", randomBytes(2048 * KB));
  Object.assign(registry, await registry.serve(["--quota-mb 1"]));
  const person = await registry.person();
  expect([
    codeOf(await declare(registry, 1)),
    codeOf(await registry.call(`PATCH /api/assets/${id}`, { body: { filename: "b.bin" } })),
    codeOf(await registry.call(`DELETE /api/assets/${id}`, person)),
    codeOf(await declare(registry, 1)),
  ]).toEqual(["413 QUOTA_EXCEEDED", "200", "200", "201"]);
});

async function onSmallDisk(context) {
  const registry = await Registry.on();
  const data = registry.box.path("data");
  mkdirSync(data);
  need(context, works("mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", data), "the right to mount a tmpfs");
  onTestFinished(() => execFileSync("umount", ["-l", data]));
  registry.key = await registry.user("ann");
  return Object.assign(registry, await registry.serve());
}

test("uploads stop before the disk is full, health says so, and disabling the account frees it", {
  tags: ["long"],
}, async (context) => {
  const registry = await onSmallDisk(context);
  const sam = { key: await registry.user("sam") };
  await registry.publish("skills/a");
  let last = "";
  do last = codeOf(await abandon(registry, 400 * KB));
  while (last === "200");
  expect([
    last,
    codeOf(await registry.put("skills/b", {}, sam)),
    codeOf(await registry.call("GET /healthz")),
    (await registry.call("GET /api/packages/skill/a/1.0.0/zip")).status,
  ]).toEqual(["507 STORAGE_FULL", "507 STORAGE_FULL", "503 STORAGE_FULL", 200]);
  await registry.admin("user disable ann");
  await expect.poll(async () => (await registry.call("GET /healthz")).status, { timeout: 60_000 }).toBe(200);
  await registry.publish("skills/b", {}, sam);
});

test.for(["user disable ann", "gc --older-than 0s"])(
  "`admin %s` works on a disk with no byte free",
  async (line, context) => {
    const registry = await onSmallDisk(context);
    await abandon(registry, 2048 * KB);
    expect(() => writeFileSync(registry.box.path("data/filler"), Buffer.alloc(12 << 20))).toThrow("ENOSPC");
    expect(codeOf(await registry.call("GET /healthz"))).toBe("503 STORAGE_FULL");
    await registry.admin(line);
    const changed =
      "SELECT (SELECT disabled FROM users) AS disabled, (SELECT count(*) FROM uploads WHERE expires_at > 0) AS uploads";
    expect(await registry.sql(changed)).toEqual([{ disabled: line.startsWith("user") ? 1 : 0, uploads: 0 }]);
  },
);
