/** Large downloads and uploads: bounded memory, unchanged bytes, and time-outs for silence only. */
import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { tarOf, zipOf } from "../../src/pack/archive.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { CHECKOUT, skill } from "../support/sandbox.ts";
import { need } from "../support/tools.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const file = (path, bytes, executable = false) => ({ path, bytes: Buffer.from(bytes), executable });
const archiveOf = (files) => gzipSync(tarOf(files), { level: 1 });
const bigFiles = () => [
  file("SKILL.md", skill("big")),
  ...[0, 1, 2, 3, 4].map((at) => file(`a${at}.png`, randomBytes(9_500_000))),
];
const peakMb = ({ child }) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) >> 10;

/** Starts a request, and leaves it to the test to send its body or to read its reply. */
function begin({ url, key }, line, headers = {}) {
  const [method, path] = line.split(" ");
  const sending = request(url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${key}`, ...headers },
  });
  onTestFinished(() => sending.destroy());
  const reply = new Promise((resolve, reject) => sending.on("response", resolve).on("error", reject));
  reply.catch(() => {});
  return { sending, reply };
}

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("twenty slow readers of each kind of download take little memory", {
    tags: ["long"],
    timeout: 600_000,
  }, async (context) => {
    need(context, existsSync("/proc/self/status"), "Linux's /proc");
    const registry = await Registry.start(backEnd, context);
    const files = bigFiles();
    expect(
      (await registry.call("PUT /api/packages/skill/big?access=public", { body: archiveOf(files) })).status,
    ).toBe(201);
    const asset = await registry.upload("video.bin", files[1].bytes);
    const server = { ...(await registry.serve()), key: registry.key };
    const before = peakMb(server);
    const zip = zipOf(files, 0);
    const expected = {
      "/api/packages/skill/big/1.0.0/archive": undefined,
      "/api/packages/skill/big/1.0.0/zip": zip,
      "/clawhub/api/v1/download?slug=big": zip,
      "/api/packages/skill/big/1.0.0/files/a0.png": files[1].bytes,
      "/clawhub/api/v1/skills/big/file?path=a1.png": files[2].bytes,
      "/strawhub/api/v1/skills/big/file?path=a0.png": files[1].bytes,
      "/packages/skill/big/raw/a0.png": files[1].bytes,
      [`/api/assets/${asset.id}/file`]: files[1].bytes,
    };
    for (const [path, bytes] of Object.entries(expected)) {
      const readers = Array.from({ length: 20 }, () => begin(server, `GET ${path}`));
      for (const { sending } of readers) sending.end();
      const replies = await Promise.all(readers.map(({ reply }) => reply));
      expect(replies.map(({ statusCode }) => statusCode)).toEqual(Array(20).fill(200));
      const got = Buffer.concat(await replies[0].toArray());
      expect(String(got.length), path).toBe(replies[0].headers["content-length"]);
      if (bytes) expect(sha256(got), path).toBe(sha256(bytes));
      // Holding one 9.5 MB file for each reader would take 190 MB.
      expect(peakMb(server) - before, path).toBeLessThan(120);
      for (const { sending } of readers) sending.destroy();
    }
  });
});

test("twenty unfinished publishes take little memory, and hold up no other", {
  tags: ["long"],
  timeout: 600_000,
}, async (context) => {
  need(context, existsSync("/proc/self/status"), "Linux's /proc");
  const registry = await Registry.start();
  const archive = archiveOf(bigFiles().slice(0, 3));
  const before = peakMb(registry);
  const form = { "content-type": "multipart/form-data; boundary=x" };
  await Promise.all(
    Array.from({ length: 20 }, (_, at) => {
      const { sending } =
        at % 2
          ? begin(registry, "PUT /api/packages/skill/big")
          : begin(registry, "POST /strawhub/api/v1/skills", form);
      return new Promise((resolve) => sending.write(archive.subarray(0, -100), resolve));
    }),
  );
  // Holding them would take 380 MB.
  expect(peakMb(registry) - before).toBeLessThan(100);
  await registry.publish("skills/other", { files: { "a.png": randomBytes(500_000) } });
});

test.for([
  ["an uncompressed", 2_000_000, 0],
  ["a compressed", 2000, 6],
])("%s zip keeps the bytes and the hash that other tools have recorded", async ([, size, level]) => {
  const registry = await Registry.start();
  const files = [
    file("SKILL.md", skill("a")),
    file("10", "a name that JavaScript sorts first"),
    file("9", "and another"),
    file("0-first.txt", "x"),
    file("empty.txt", ""),
    file("references/考拉 é.md", "Text."),
    file(`references/${"long-".repeat(30)}.md`, "Text."),
    file("scripts/run.sh", "#!/bin/sh\n", true),
    file("z.png", randomBytes(size)),
    file("zz.txt", ""),
  ];
  expect((await registry.call("PUT /api/packages/skill/a", { body: archiveOf(files) })).status).toBe(201);
  const expected = sha256(zipOf(files, level));
  expect(sha256((await registry.call("GET /api/packages/skill/a/1.0.0/zip")).bytes)).toBe(expected);
  const index = await registry.call("GET /packages/skill/a/.well-known/agent-skills/index.json");
  expect(index.json.skills[0].digest).toBe(`sha256:${expected}`);
  for (const { path, bytes } of files) {
    const reply = await registry.call(`GET /api/packages/skill/a/1.0.0/files/${encodeURI(path)}`);
    expect([sha256(reply.bytes), reply.headers.get("content-type")], path).toEqual([
      sha256(bytes),
      bytes.includes(0) ? "application/octet-stream" : "text/plain; charset=utf-8",
    ]);
  }
});

test("damaged bytes are never served as a whole file or zip", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/a", { files: { "a.png": randomBytes(3_000_000) } });
  const paths = ["zip", "files/a.png"].map((tail) => `GET /api/packages/skill/a/1.0.0/${tail}`);
  expect((await registry.call(paths[0])).status).toBe(200);
  const blobs = registry.box.path("data/blobs");
  const blob = join(
    blobs,
    readdirSync(blobs, { recursive: true }).find((path) => path.length > 2 && !path.includes("ffffff")),
  );
  writeFileSync(blob, readFileSync(blob).fill(0, 1_000_000, 1_000_010));
  const { url } = await registry.serve();
  for (const path of paths) {
    // The first server checked the archive before the damage, so it notices only while it is sending.
    await expect(registry.call(path)).rejects.toThrow();
    expect((await registry.call(path, { url })).json.error.code).toBe("BLOB_DAMAGED");
  }
  rmSync(blob);
  for (const path of paths) expect((await registry.call(path)).json.error.code).toBe("BLOB_DAMAGED");
  registry.child.kill();
  const log = (await registry.done).stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(log.filter(({ event }) => event === "reply cut short")).toHaveLength(2);
});

test("an upload that keeps moving is never cut, and a silent one is told why", {
  tags: ["long"],
}, async () => {
  const registry = await Registry.on();
  registry.key = await registry.user("ann");
  const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "test/support/fast-clock.cjs"))}`;
  Object.assign(registry, await registry.serve([], { NODE_OPTIONS }));
  async function send(filename, bytes) {
    const { json } = await registry.call("POST /api/assets/uploads", { body: { filename, size: 40 } });
    const { sending, reply } = begin(registry, `PUT /api/assets/uploads/${json.upload.id}`, {
      "content-length": 40,
    });
    for (let sent = 0; sent < bytes; sent++) await sleep(200, sending.write("x"));
    const response = await reply;
    return [response.statusCode, JSON.parse(Buffer.concat(await response.toArray())).error?.message];
  }
  expect(await Promise.all([send("slow.bin", 40), send("silent.bin", 1)])).toEqual([
    [200, undefined],
    [408, "nothing more of the request's body arrived for 60 seconds"],
  ]);
});
