/** What a new password, a reset and disabling an account each put an end to. */

import { describe, expect, test } from "vitest";
import { BACK_ENDS, Registry } from "../support/registry.ts";

const PASSWORD = "correct horse";
const linkFor = async (registry, name = "ann") =>
  (await registry.admin("user link", name)).link.split("=")[1];
const post = async (registry, path, body) =>
  (await registry.call(`POST /api/${path}`, { key: null, body })).status;

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("a new password ends the open link and the sessions", { tags: ["long"] }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    const [person, token] = [await registry.person(), await linkFor(registry)];
    expect(
      await post(registry, "password", { name: "ann", password: PASSWORD, newPassword: "battery staple" }),
    ).toBe(200);
    expect([
      await post(registry, "setup", { token, password: "somebody else's" }),
      (await registry.call("GET /api/whoami", person)).status,
      await post(registry, "session", { name: "ann", password: "battery staple" }),
    ]).toEqual([404, 401, 200]);
  });

  test("enabling a user brings back their keys, but no session, link or approval", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const [person, token] = [await registry.person(), await linkFor(registry)];
    const approval = (await registry.call("POST /api/login/approvals", { body: {} })).json;
    await registry.sql("UPDATE approvals SET state = 'approved', user_id = (SELECT id FROM users)");
    await registry.admin("user disable ann");
    expect((await registry.box.run("admin user enable ann --data data")).stderr).toContain(
      "ann can use 1 API key again",
    );
    expect([
      (await registry.call("GET /api/whoami", person)).status,
      await post(registry, "setup", { token, password: "somebody else's" }),
      await post(registry, "login/claim", { token: approval.token }),
      (await registry.call("GET /api/whoami")).status,
    ]).toEqual([401, 404, 404, 200]);
  });

  test("failed sign-ins are logged, and a reset lifts that user's lockout alone", {
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    await registry.admin("user add sam");
    for (const name of ["ann", "sam", "my secret password"])
      await post(registry, "login", { name, password: "wrong" });
    const { events } = await registry.admin("audit");
    expect(
      events.flatMap(({ action, subject, detail, address }) =>
        action === "sign-in.failed" ? `${subject}, ${detail}, ${address}` : [],
      ),
    ).toEqual([
      "(unknown user), no such user, 127.0.0.1",
      "sam, wrong password, 127.0.0.1",
      "ann, wrong password, 127.0.0.1",
    ]);
    // This stands for the many failures that use up all three limits.
    await registry.sql("UPDATE attempts SET count = 200");
    const signIn = (name) => post(registry, "session", { name, password: PASSWORD });
    expect(await signIn("ann")).toBe(429);
    await post(registry, "setup", { token: await linkFor(registry), password: PASSWORD });
    expect([await signIn("ann"), await signIn("sam")]).toEqual([200, 429]);
  });
});
