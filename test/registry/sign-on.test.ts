/** Single sign-on through a real OpenID provider, and the operator's limits on passwords, keys and sessions. */
import { describe, expect, test } from "vitest";
import { browse } from "../support/browser.ts";
import { identityProvider, OTHER_KEY, plainBrowser } from "../support/issuers.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";

const PEOPLE = () => ({
  s1: { preferred_username: "Zoë Smith", groups: ["/Payments Team", "security", "kit-admins"] },
  s2: { email: "bob@example.com" },
});

async function withProvider({ backEnd, context, flags = [], env = {}, settings } = {}) {
  const provider = await identityProvider(PEOPLE(), settings);
  const registry = await Registry.on(backEnd, context);
  registry.key = await registry.user("ann");
  Object.assign(registry, await registry.serve(flags, { ...provider.env, ...env }));
  provider.allow(registry.url);
  const signIn = async (subject, path) => {
    const browser = plainBrowser(registry);
    const reply = await browser.signIn(subject, path);
    return {
      ...reply,
      person: browser.person(),
      who: (await registry.call("GET /api/whoami", browser.person())).json,
    };
  };
  return { provider, registry, signIn };
}

const teamsOf = async (registry, name) =>
  (await registry.admin("team list")).teams.flatMap((team) => (team.members.includes(name) ? team.name : []));

test.for(BACK_ENDS)(
  "on %s, Chromium signs in, gets its teams, and loses one at the next sign-in",
  { tags: ["long"] },
  async (backEnd, context) => {
    const { provider, registry } = await withProvider({
      backEnd,
      context,
      env: { KITBAG_OIDC_ADMIN_GROUP: "kit-admins" },
    });
    const page = await browse(context, registry.url, {
      allowed: new RegExp(`asked for ${provider.url}/|status of 404`),
    });
    await page.goto("/account");
    await page.isAccessible();
    await page.follow("Use single sign-on");
    await page.getByLabel("Subject").fill("s1");
    await page.leaving(() => page.getByRole("button").click());
    expect([page.url(), await page.text("h1")]).toEqual([`${registry.url}/account`, "zoe-smith admin"]);
    expect(await page.text("#teams")).toBe("Your teams: kit-admins, payments-team, security");
    await page.isAccessible();

    await registry.publish("skills/ledger", { access: "private" });
    await registry.use().ok("access grant ledger team:payments-team read");
    await registry.admin("team add by-hand zoe-smith");
    await registry.admin("team add security zoe-smith");
    const key = await registry.token("zoe-smith");
    const reads = async () => (await registry.call("GET /api/packages/skill/ledger", { key })).status;
    expect(await reads()).toBe(200);

    provider.people.s1 = { preferred_username: "renamed", groups: ["Développeurs"] };
    await page.push("Sign out");
    await page.goto("/login?next=/account");
    await page.follow("Use single sign-on");
    expect([await page.text("h1"), await page.text("#teams")]).toEqual([
      "zoe-smith",
      "Your teams: by-hand, developpeurs, security",
    ]);
    expect([await reads(), (await page.goto("/packages/skill/ledger")).status()]).toEqual([404, 404]);
    expect(await registry.logged(/^(team.leave|user.change|user.sign-on)/)).toEqual([
      `user.sign-on zoe-smith ${provider.url} s1`,
      'user.change zoe-smith {"admin":true}',
      expect.stringMatching(/^team.leave zoe-smith team:(payments-team|kit-admins)$/),
      expect.stringMatching(/^team.leave zoe-smith team:(payments-team|kit-admins)$/),
      'user.change zoe-smith {"admin":false}',
    ]);
  },
);

test("groups may be in the token, under another claim, or one name; a similar name joins no other group's team", async () => {
  const { provider, registry, signIn } = await withProvider({
    env: { KITBAG_OIDC_GROUPS_CLAIM: "roles" },
    settings: { conformIdTokenClaims: false },
  });
  await registry.admin("team add reviewers --group 7f3a-guid");
  provider.people.s1.roles = "7f3a-guid";
  provider.people.s2.roles = ["Reviewers", "!"];
  expect([(await signIn("s1")).who.admin, (await signIn("s2")).who.name]).toEqual([false, "bob@example.com"]);
  expect([await teamsOf(registry, "zoe-smith"), await teamsOf(registry, "bob@example.com")]).toEqual([
    ["reviewers"],
    [],
  ]);
  expect((await registry.logged()).at(-1)).toContain("no team follows the groups Reviewers, !");
  provider.people.s1.roles = [{ name: "x" }];
  expect((await signIn("s1")).text).toContain("is not a list of names");
});

describe("an account belongs to its subject", () => {
  test("a name never takes over an account, and its owner can link it", async () => {
    const { provider, registry, signIn } = await withProvider();
    provider.people.s3 = provider.people.s4 = { preferred_username: "ann", email: "ann@example.com" };
    const refused = await signIn("s3");
    expect([refused.status, refused.who.name, refused.text]).toEqual([
      409,
      undefined,
      expect.stringContaining("link it on the Account page"),
    ]);

    const ann = await registry.person();
    const browser = plainBrowser(registry, ann.headers.cookie);
    expect((await browser.signIn("s3", "/login/sso?link=guess")).status).toBe(403);
    const [link] = /\/login\/sso\?link=[^"]*/.exec(await registry.page("/account", ann));
    expect((await browser.signIn("s3", link.replace("&amp;", "&"))).text).toContain(
      "This account signs in through",
    );
    expect([(await signIn("s3")).who.name, (await signIn("s4")).who.name]).toEqual(["ann", "ann-2"]);

    await registry.admin("user disable ann");
    expect((await signIn("s3")).text).toContain("ann is disabled");
    await registry.admin("user unlink ann-2");
    expect((await signIn("s4")).who.name).toBe("ann-3");
  });

  test("an invitation links it once, and the first link makes the admin", async () => {
    const { registry, signIn } = await withProvider({ flags: ["--no-passwords"] });
    const tokenIn = (text) => /token=(\w+)/.exec(text)[1];
    expect((await signIn("s1", `/login/sso?setup=${tokenIn(registry.printed)}`)).who).toMatchObject({
      name: "zoe-smith",
      admin: true,
    });
    const { link } = await registry.admin("user link ann");
    expect(await registry.page(link)).not.toContain('type="password"');
    const path = `/login/sso?setup=${tokenIn(link)}`;
    expect((await signIn("s1", path)).text).toContain("already signs in as zoe-smith");
    expect([(await signIn("s2", path)).who.name, (await signIn("s9", path)).status]).toEqual(["ann", 404]);
  });
});

test("a forged, expired or replayed answer, and a redirect elsewhere, are refused and logged", async () => {
  const { provider, registry, signIn } = await withProvider();
  const forgeries = [
    [{ claims: { iss: "http://127.0.0.1:1" } }, /"iss"/],
    [{ claims: { aud: "other" } }, /"aud"/],
    [{ claims: { nonce: "other" } }, /"nonce"/],
    [{ claims: { exp: 1000 } }, /"exp"/],
    [{ key: OTHER_KEY }, /signature/],
  ];
  for (const [forge, cause] of forgeries) {
    provider.forge = forge;
    const { status, who } = await signIn("s1");
    expect([status, who.name, (await registry.logged()).at(-1)]).toEqual([
      401,
      undefined,
      expect.stringMatching(cause),
    ]);
  }
  provider.forge = { claims: {} };
  const browser = plainBrowser(registry);
  const answer = await browser.answerFor("s1");
  expect([(await browser.open(answer)).status, (await browser.open(answer)).status]).toEqual([200, 401]);
  expect((await plainBrowser(registry).open(await plainBrowser(registry).answerFor("s1"))).text).toContain(
    "another browser",
  );
  expect(await registry.logged(/^sign-in.failed/)).toHaveLength(forgeries.length + 2);

  for (const next of ["https://example.com/", "//example.com", "/\\example.com"])
    expect((await signIn("s1", `/login/sso?next=${encodeURIComponent(next)}`)).url).toBe(`${registry.url}/`);
  expect(await registry.logged(/^redirect.refused/)).toHaveLength(3);
  registry.child.kill();
  expect((await registry.done).stderr).toMatch(/"cause":"the sign-in through .* was refused: .*signature/);
});

test("with the provider down, keys and sessions work, and the sign-in page says what is wrong", async () => {
  const { provider, registry, signIn } = await withProvider();
  const { person } = await signIn("s1");
  provider.isDown = true;
  const { url } = await registry.serve([], provider.env);
  expect(await registry.page("/login", { url, key: null })).toMatch(
    /provider at 127.0.0.1:\d+ is unreachable[\s\S]*type="password"/,
  );
  const statusOf = async (path, who) => (await registry.call(`GET ${path}`, { ...who, url })).status;
  expect([
    await statusOf("/api/whoami"),
    await statusOf("/account", person),
    await statusOf("/healthz"),
    await statusOf("/login/sso"),
  ]).toEqual([200, 200, 200, 503]);
});

test("without passwords no route takes one, and the operator still gets in", async () => {
  const registry = await Registry.start();
  await registry.person();
  const { url } = await registry.serve(["--no-passwords"]);
  const token = (await registry.admin("user link ann")).link.split("=")[1];
  const body = { name: "ann", password: "correct horse", newPassword: "battery staple", token };
  for (const path of ["login", "session", "password", "setup"])
    expect((await registry.call(`POST /api/${path}`, { url, body })).status, path).toBe(403);
  expect((await registry.submit("/login", { do: "signIn", ...body }, { url, key: null })).status).toBe(403);
  const { link } = await registry.admin("login ann");
  await registry.page(link, { url });
  const use = () => registry.submit(link, { do: "useLink" }, { url, key: null });
  const cookie = (await use()).headers.get("set-cookie").split(";")[0];
  expect((await registry.call("GET /api/whoami", { url, key: null, headers: { cookie } })).json.name).toBe(
    "ann",
  );
  expect((await use()).status).toBe(404);
});

test.for(BACK_ENDS)(
  "on %s, the caps end old keys and sessions, and no new key outlives them",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const person = await registry.person();
    const { url } = await registry.serve(["--max-key-age 2d --max-session-age 1d"]);
    const statuses = () =>
      Promise.all(
        [{}, person].map(async (who) => (await registry.call("GET /api/whoami", { ...who, url })).status),
      );
    const age = (table) => registry.sql(`UPDATE ${table} SET created_at = created_at - ${30 * 3_600_000}`);
    expect(await statuses()).toEqual([200, 200]);
    await age("keys");
    await age("sessions");
    expect(await statuses()).toEqual([200, 401]);
    const child = (await registry.call("POST /api/keys", { url, body: { expiresInDays: 90 } })).json;
    expect((Date.parse(child.expiresAt) - Date.now()) / 3_600_000).toBeCloseTo(18, 0);
    await age("keys");
    expect(await statuses()).toEqual([401, 401]);
  },
);

test.for([
  [{ KITBAG_OIDC_ISSUER: "https://id.example.com" }, "KITBAG_OIDC_CLIENT_ID is not"],
  [{ KITBAG_OIDC_CLIENT_SECRET: "x" }, "KITBAG_OIDC_ISSUER is not"],
  [{ KITBAG_OIDC_ISSUER: "http://id.example.com", KITBAG_OIDC_CLIENT_ID: "x" }, "must be an https address"],
  [{ KITBAG_WEBHOOK_URL: "https://chat.example.com/x" }, "KITBAG_WEBHOOK_SECRET"],
])("half a setting stops the start: %o", async ([env, says]) => {
  const { box } = await Registry.on();
  const { code, stderr } = await box.start(["serve --port 0 --data data"], { env }).done;
  expect([code, stderr, box.exists("data")]).toEqual([2, expect.stringContaining(says), false]);
});
