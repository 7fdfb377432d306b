/** Kills, outages, several servers, and backups. */

import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import Libsql from "libsql";
import { describe, expect, test } from "vitest";
import { needing } from "../support/packages.ts";
import { archiveOf, BACK_ENDS, cableTo, Registry, sql } from "../support/registry.ts";
import { skill } from "../support/sandbox.ts";

const versionsIn = async (registry, url) =>
  (await registry.call("GET /api/packages/skill/a", { url })).json.versions;

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("two servers start at once and take 50 publishes of one name, while one is killed", {
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.on(backEnd, context);
    const servers = await Promise.all([registry.serve(), registry.serve()]);
    registry.key = await registry.user("ann");
    const acknowledged = [];
    await Promise.all(
      Array.from({ length: 50 }, async (_, at) => {
        const { status, json } = await registry
          .put("skills/a", { body: `number ${at}` }, servers[at % 2])
          .catch(() => ({}));
        if (at % 2 === 1) expect(status).toBe(201);
        if (status === 201) acknowledged.push({ ...json, at });
        if (acknowledged.filter((one) => one.at % 2 === 0).length === 3) servers[0].child.kill("SIGKILL");
      }),
    );
    servers[1].child.kill("SIGKILL");
    const { url } = await registry.serve();
    const versions = await versionsIn(registry, url);
    expect([
      (await servers[0].done).signal,
      new Set(acknowledged.map(({ version }) => version)).size,
    ]).toEqual(["SIGKILL", acknowledged.length]);
    expect(versions.map(({ version }) => version).reverse()).toEqual(versions.map((_, at) => `1.0.${at}`));
    for (const { version, at } of acknowledged)
      expect(
        String((await registry.call(`GET /api/packages/skill/a/${version}/files/SKILL.md`, { url })).bytes),
      ).toContain(`number ${at}\n`);
    await registry.admin("gc --older-than 0s");
    expect(await registry.admin("fsck")).toEqual({ ok: true, releases: versions.length, problems: [] });
  });

  test.for(BACK_ENDS)(
    "a backup taken while serving restores into %s",
    { tags: ["long"] },
    async (target, context) => {
      const [registry, other] = [await Registry.start(backEnd, context), await Registry.on(target, context)];
      await registry.publish("skills/b", { description: "Quokkas\u2028and 考拉." });
      await registry.publish("skills/a", needing(["b"]));
      await registry.call("PUT /api/packages/skill/a/1.0.0/yank", { body: { reason: "a\u2028b" } });
      const state = { isBackingUp: true };
      const busy = (async () => {
        for (let at = 0; state.isBackingUp; at++) await registry.publish("skills/busy", { body: String(at) });
      })();
      const { path } = await registry
        .admin("backup copy")
        .finally(() => Object.assign(state, { isBackingUp: false }));
      await busy;
      await other.admin("restore", [path]);
      expect((await other.box.run("admin restore --data data", [path])).stderr).toContain("not empty");
      Object.assign(other, await other.serve(), { key: registry.key });
      expect([await versionsIn(other), await other.search("quokka"), await other.search("考拉")]).toEqual([
        await versionsIn(registry),
        ["b"],
        ["b"],
      ]);
      await other.user("sam");
      await other.publish("skills/c");
      expect((await other.admin("fsck")).ok).toBe(true);
    },
  );

  test("a database of a newer kitbag is refused", async (context) => {
    const { box } = await Registry.on(backEnd, context);
    await box.ok("admin user add ann --data data");
    const newer = "INSERT INTO kitbag_schema VALUES (999)";
    if (backEnd === "sqlite") new Libsql(box.path("data/registry.db")).exec(newer);
    else await sql(box.env.KITBAG_DATABASE_URL, newer);
    expect(await box.run("serve --port 0 --data data")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("FORMAT_TOO_NEW"),
    });
  });
});

test.for(["KITBAG_DATABASE_URL", "KITBAG_S3_URL"])(
  "with %s down the server answers 503, and recovers by itself",
  async (variable, context) => {
    const registry = await Registry.on("postgres", context);
    registry.key = await registry.user("ann");
    const cable = await cableTo(registry.box.env[variable]);
    Object.assign(registry, await registry.serve([], { [variable]: cable.url }));
    await registry.publish("skills/a");
    const statuses = async () =>
      [
        await registry.call("GET /healthz"),
        await registry.call("GET /api/packages/skill/a/1.0.0/archive"),
        await registry.put("skills/b"),
      ].map(({ status }) => status);
    cable.pull();
    expect(await statuses()).toEqual([503, 503, 503]);
    cable.isIn = true;
    expect(await statuses()).toEqual([200, 200, 201]);
  },
);

test("fsck names a damaged blob, gc spares what is young or in use, and a damaged backup restores nothing", async () => {
  const registry = await Registry.start();
  const { box } = registry;
  await registry.publish("skills/a");
  await registry.admin("backup copy");
  const [blob] = readdirSync(box.path("data/blobs"), { recursive: true }).filter(
    (path) => path.length > 2 && !path.includes("ffffff"),
  );
  const stray = "0".repeat(64);
  box.write({ [`data/blobs/00/${stray}`]: "x" });
  expect([
    (await registry.admin("gc")).removed,
    (await registry.admin("gc --older-than 0s")).removed,
  ]).toEqual([[], [stray]]);
  writeFileSync(box.path(join("data/blobs", blob)), "damaged");
  expect(await box.run("admin fsck --data data")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/skill:a@1.0.0: its blob \w+ is damaged/),
  });
  expect((await registry.call("GET /api/packages/skill/a/1.0.0/archive")).json.error.code).toBe(
    "BLOB_DAMAGED",
  );
  rmSync(box.path(join("copy/blobs", blob)));
  expect((await box.run("admin restore copy --data new")).stderr).toContain("missing or damaged blob");
  expect((await box.json("admin user list --data new")).users).toEqual([]);
  expect((await box.run("admin backup more --data typo")).stderr).toContain("holds no registry");
});

test("a publish that is under way at a shutdown is finished; --url, --examples and the metrics work", async () => {
  const registry = await Registry.start(
    "sqlite",
    undefined,
    "--examples --url https://kit.example.com/base/",
  );
  expect(registry.printed).toContain("https://kit.example.com/base/setup?token=");
  expect(await registry.search("release", { kind: "role" }, { key: null })).toContain("release-manager");
  expect(String((await registry.call("GET /metrics")).bytes)).toContain(
    'kitbag_http_requests_total{method="POST",route="/api/search",status="200"} 1\n',
  );
  const sending = request(`${registry.url}/api/packages/skill/a`, {
    method: "PUT",
    headers: { authorization: `Bearer ${registry.key}`, expect: "100-continue" },
  });
  const answer = new Promise((resolve) =>
    sending.on("response", (response) => resolve(response.resume().statusCode)),
  );
  await new Promise((resolve) => sending.on("continue", resolve).flushHeaders());
  registry.child.kill();
  await new Promise((resolve) =>
    registry.child.stderr.on("data", (text) => text.includes("stopping") && resolve()),
  );
  sending.end(archiveOf({ "SKILL.md": skill("a") }));
  expect([await answer, (await registry.done).code]).toEqual([201, 0]);
});

test("gc leaves the blobs of another database alone, and a backup is of the database that was named", async (context) => {
  const registry = await Registry.start("postgres", context);
  await registry.publish("skills/a");
  const { box } = registry;
  const alone = (line) => box.start([line], { env: { KITBAG_DATABASE_URL: "" } }).done;
  await alone("admin user add z --data other");
  expect((await alone("admin gc --older-than 0s --data other")).stderr).toContain(
    "belongs to another database",
  );
  expect((await registry.admin("fsck")).ok).toBe(true);
  expect((await box.run("admin backup copy --data other")).stderr).toContain(
    "KITBAG_DATABASE_URL names another",
  );
});

test("a restart leaves an example's access as an admin set it", async () => {
  const registry = await Registry.start("sqlite", undefined, "--examples");
  const [key, path] = [await registry.user("root", "--admin"), "/api/packages/role/release-manager"];
  await registry.call(`PATCH ${path}`, { key, body: { access: "private" } });
  const { url } = await registry.serve(["--examples"]);
  expect((await registry.call(`GET ${path}`, { key, url })).json.access).toBe("private");
});

test("a backup has every table but those that are rebuilt or do not last", async () => {
  const registry = await Registry.start();
  await registry.admin("backup copy");
  const tables = await registry.sql("SELECT name FROM sqlite_schema WHERE type = 'table'");
  const leftOut =
    /^(search_|sqlite_|(announcements|approvals|attempts|identity|kitbag_schema|oauth_tokens|sessions|submissions|tickets|uploads)$)/;
  expect(registry.box.names("copy/tables")).toEqual(
    tables.flatMap(({ name }) => (leftOut.test(name) ? [] : `${name}.jsonl`)).sort(),
  );
});
