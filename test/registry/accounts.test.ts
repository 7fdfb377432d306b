/** The first admin, passwords, keys, maintainers and the audit log. */

import { describe, expect, test } from "vitest";
import { needing } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { Sandbox } from "../support/sandbox.ts";

const PASSWORD = "correct horse ünd staple";

function logIn(box, url, name, password) {
  const { child, done } = box.start(["login", url, "--user", name, "--password-stdin"], { stdin: "pipe" });
  child.stdin.end(`${password}\n`);
  return done;
}

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("the first start's link makes the admin once, who can sign in and out, and no secret is stored or logged", {
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.on(backEnd, context);
    Object.assign(registry, await registry.serve());
    const [path, token] = /\/setup\?token=(\S+)/.exec(registry.printed);
    const send = (fields) =>
      registry.submit(path, { do: "setUp", name: "Root", password: PASSWORD, ...fields });
    expect(String((await registry.call(`GET ${path}`)).bytes)).toContain("Set up the admin");
    expect(String((await send({ name: '"><b>' })).bytes)).toContain('value="&quot;&gt;&lt;b&gt;"');
    expect((await send({ password: "short" })).status).toBe(400);
    expect((await Promise.all([send(), send({ name: "other" })])).map(({ status }) => status).sort()).toEqual(
      [303, 404],
    );
    const [{ name }] = (await registry.admin("user list")).users;
    expect((await registry.serve()).printed).not.toContain("setup");

    const box = new Sandbox();
    expect((await logIn(box, registry.url, name, "wrong")).stderr).toContain(
      "the name or the password is wrong",
    );
    expect((await logIn(box, registry.url, name, PASSWORD)).code).toBe(0);
    expect(await box.json("whoami")).toMatchObject({
      name,
      admin: true,
      scopes: ["read", "publish", "shelf"],
    });
    const { key } = JSON.parse(box.read("~/.kitbag/credentials.json")).registries[registry.url];
    expect((await registry.call(`GET /api/whoami?token=${key}&access_token=${key}`)).status).toBe(401);
    await box.ok("logout");
    expect([
      (await registry.call("GET /api/whoami", { key })).status,
      (await box.run("whoami")).code,
    ]).toEqual([401, 1]);

    await registry.admin("backup copy");
    registry.child.kill();
    const { code, stderr } = await registry.done;
    expect([code, stderr.trim().split("\n").map(JSON.parse).at(-1).event]).toEqual([0, "stopping"]);
    const kept = stderr + JSON.stringify(registry.box.files("copy"));
    expect(kept).toContain("scrypt$");
    for (const secret of [token, key, "correct horse"]) expect(kept).not.toContain(secret);
  });

  test("failed sign-ins are limited across servers, for that name alone", {
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    const urls = [registry.url, (await registry.serve()).url];
    const { link } = await registry.admin("user link ann");
    await registry.call("POST /api/setup", { body: { token: link.split("=")[1], password: PASSWORD } });
    const attempt = (name, password, url) =>
      registry.call("POST /api/login", { url, body: { name, password } });
    const tries = await Promise.all(
      Array.from({ length: 14 }, (_, at) => attempt("sam", "guess", urls[at % 2])),
    );
    expect(tries.map(({ status }) => status).sort()).toEqual([...Array(10).fill(401), ...Array(4).fill(429)]);
    expect(
      (
        await registry.call("POST /api/password", {
          body: { name: "ann", password: PASSWORD, newPassword: "another one" },
        })
      ).status,
    ).toBe(200);
    expect([(await attempt("ann", PASSWORD)).status, (await attempt("ann", "another one")).status]).toEqual([
      401, 200,
    ]);
  });

  test("a key expires, dies with its account, and makes no stronger one; the log has every write", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const status = async (key) => (await registry.call("GET /api/whoami", { key })).status;
    expect(await status(await registry.token("ann", "--expires 0s"))).toBe(401);
    const key = await registry.token("ann", "--scope publish --expires 1d");
    expect((await registry.call("POST /api/keys", { key, body: { scopes: ["read"] } })).status).toBe(403);
    expect((await registry.call("POST /api/keys", { key, body: { expiresInDays: 99 } })).json.expiresAt).toBe(
      (await registry.call("GET /api/whoami", { key })).json.key.expiresAt,
    );
    expect((await registry.box.run("admin token ann --scope admin --data data")).stderr).toContain(
      "ann is no admin",
    );

    const sam = await registry.user("sam");
    const box = registry.use();
    await registry.publish("skills/base", { access: "public" });
    await registry.publish("skills/secret", { access: "private", ...needing(["base"]) });
    expect((await registry.put("skills/x", needing(["secret"]), { key: sam })).json.error.code).toBe(
      "DEPENDENCY_MISSING",
    );
    const dependants = async () =>
      (await registry.call("GET /api/packages/skill/base/dependants", { key: sam })).json.results.length;
    expect([
      await dependants(),
      (await box.json("owner add secret sam")).maintainers,
      await dependants(),
    ]).toEqual([0, ["ann", "sam"], 1]);
    await box.ok("owner remove secret sam");
    expect(await box.refuses("owner remove secret ann")).toContain("last maintainer");
    await box.ok("yank secret 1.0.0");
    await registry.admin("user disable sam");
    expect(await status(sam)).toBe(401);
    const { events } = await registry.admin("audit --limit 6");
    expect(events.map(({ actor, action }) => `${actor} ${action}`).reverse()).toEqual([
      "ann publish",
      "ann publish",
      "ann owner.add",
      "ann owner.remove",
      "ann yank",
      "(operator) user.change",
    ]);
  });
});
