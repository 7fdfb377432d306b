/** An MCP client signs in through the browser: by hand, in Chromium, and as the real Codex. */

import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { beside } from "../support/beside.ts";
import { browse } from "../support/browser.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { CHECKOUT } from "../support/sandbox.ts";
import { serve } from "../support/servers.ts";

const VERIFIER = "v".repeat(43);
const MCP = { "content-type": "application/json", accept: "application/json, text/event-stream" };

async function withClient(backEnd, context) {
  const registry = await Registry.start(backEnd, context);
  const person = await registry.person();
  const register = (...redirect_uris) =>
    registry.call("POST /oauth/register", { body: { client_name: "<b>Agent</b>", redirect_uris } });
  const { client_id } = (await register("http://localhost/callback")).json;
  const usual = {
    client_id,
    redirect_uri: "http://127.0.0.1:5555/callback",
    resource: `${registry.url}/mcp`,
  };
  const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
  const authorizePath = (more) =>
    `/oauth/authorize?${new URLSearchParams({ ...usual, response_type: "code", code_challenge, code_challenge_method: "S256", state: "a b&c", ...more })}`;
  const token = async (fields) =>
    (
      await registry.call("POST /oauth/token", {
        key: null,
        body: new URLSearchParams({ ...usual, ...fields }),
      })
    ).json;
  const newCode = async (more) =>
    new URL((await registry.submit(authorizePath(more), { do: "allow" }, person)).to).searchParams.get(
      "code",
    );
  const trade = (code, more) =>
    token({ grant_type: "authorization_code", code, code_verifier: VERIFIER, ...more });
  const callTool = (key, name, input = {}, path = "/mcp") =>
    registry.call(`POST ${path}`, {
      key,
      headers: MCP,
      body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } },
    });
  return { registry, person, register, authorizePath, token, newCode, trade, callTool };
}

test.for(BACK_ENDS)(
  "on %s, a token works at /mcp alone, and each code and refresh token works once",
  async (backEnd, context) => {
    const { registry, token, newCode, trade, callTool } = await withClient(backEnd, context);
    await registry.publish("skills/quokka", { access: "private" });
    const search = (key, path) => callTool(key, "search_packages", { query: "quokka" }, path);
    expect((await search(null)).status).toBe(200);
    const challenge = (await search(null, "/mcp?login=true")).headers.get("www-authenticate");
    const metadata = await (await fetch(/resource_metadata="([^"]+)"/.exec(challenge)[1])).json();
    expect(metadata).toMatchObject({
      resource: `${registry.url}/mcp`,
      authorization_servers: [registry.url],
    });

    const code = await newCode({ scope: "read publish admin" });
    const first = await trade(code);
    expect([first.scope, (await trade(code)).error]).toEqual(["read", "invalid_grant"]);
    expect(String((await search(first.access_token)).bytes)).toContain("quokka 1.0.0");
    expect(String((await callTool(first.access_token, "list_folders")).bytes)).toContain('"isError":true');
    expect((await registry.call("GET /api/packages/skill/quokka", { key: first.access_token })).status).toBe(
      401,
    );
    expect((await search(first.refresh_token)).status).toBe(401);

    await registry.sql("UPDATE oauth_tokens SET expires_at = 1 WHERE kind = 'access'");
    expect((await search(first.access_token)).headers.get("www-authenticate")).toContain(
      'error="invalid_token"',
    );
    const refresh = ({ refresh_token }) => token({ grant_type: "refresh_token", refresh_token });
    const second = await refresh(first);
    expect((await search(second.access_token)).status).toBe(200);
    expect([
      (await refresh(first)).error,
      (await refresh(second)).error,
      (await search(second.access_token)).status,
    ]).toEqual(["invalid_grant", "invalid_grant", 401]);

    for (const end of [
      ({ refresh_token }) =>
        registry.call("POST /oauth/revoke", { body: new URLSearchParams({ token: refresh_token }) }),
      async () => registry.admin("revoke", (await registry.admin("keys ann")).keys.at(-1).id),
      () => registry.admin("user disable ann"),
    ]) {
      const tokens = await trade(await newCode());
      expect((await search(tokens.access_token)).status).toBe(200);
      await end(tokens);
      expect([(await search(tokens.access_token)).status, (await refresh(tokens)).error]).toEqual([
        401,
        "invalid_grant",
      ]);
    }
  },
);

test("a request for another site, resource or client is refused and logged, and never redirected", async () => {
  const { registry, person, register, authorizePath, newCode, trade } = await withClient();
  for (const address of ["javascript:alert(1)", "http://example.com/cb", "https://a.example/#x", "nonsense"])
    expect((await register(address)).json.error, address).toBe("invalid_redirect_uri");
  const requests = [
    { redirect_uri: "https://example.com/callback" },
    { redirect_uri: "http://localhost.example.com/callback" },
    { redirect_uri: "http://localhost:1/other" },
    { resource: "https://example.com/mcp" },
    { code_challenge_method: "plain" },
    { client_id: "made-up" },
  ];
  for (const more of requests) {
    const { status, headers } = await registry.call(`GET ${authorizePath(more)}`, person);
    expect([status, headers.get("location")], JSON.stringify(more)).toEqual([400, null]);
  }
  const other = (await register("http://localhost/callback", "cursor://x/cb")).json.client_id;
  const trades = [
    { code_verifier: "w".repeat(43) },
    { client_id: other },
    { redirect_uri: "http://127.0.0.1:1/callback" },
    { resource: registry.url },
  ];
  for (const more of trades)
    expect((await trade(await newCode(), more)).error).toMatch(/^invalid_(grant|target)$/);
  expect(await registry.logged(/^mcp.refused/)).toHaveLength(requests.length + trades.length);
  expect((await registry.submit(authorizePath(), { do: "allow" }, {})).to).toBeNull();
});

test.for([true, false])(
  "in Chromium, with scripts %s, a person signs in and answers the client",
  { tags: ["long"] },
  async (javaScriptEnabled, context) => {
    const { registry, authorizePath, trade } = await withClient();
    const client = await serve((_request, response) => response.end("Done"));
    const page = await browse(context, registry.url, {
      javaScriptEnabled,
      allowed: new RegExp(`asked for ${client.url}/`),
    });
    const redirect_uri = `${client.url}/callback`;
    const answerTo = async (name) => {
      await page.getByRole("button", { name }).click();
      await page.waitForURL(`${redirect_uri}?*`);
      return Object.fromEntries(new URL(page.url()).searchParams);
    };
    await page.goto(authorizePath({ redirect_uri }));
    await page.field("Name").fill("ann");
    await page.field("Password").fill("correct horse");
    await page.push("Sign in");
    expect(await page.text()).toContain("<b>Agent</b>");
    if (javaScriptEnabled) await page.isAccessible();
    const { code, ...rest } = await answerTo("Allow");
    expect([rest, (await trade(code, { redirect_uri })).scope]).toEqual([
      { state: "a b&c", iss: registry.url },
      "read shelf",
    ]);
    await page.goto(authorizePath({ redirect_uri }));
    expect(await answerTo("Deny")).toEqual({ error: "access_denied", state: "a b&c", iss: registry.url });
  },
);

test("the real Codex signs in with no key, and then gets the tools that need an account", {
  timeout: 180_000,
}, async (context) => {
  const registry = await Registry.start();
  const { cookie } = (await registry.person()).headers;
  const support = `${CHECKOUT}/test/support`;
  const said = await beside(
    registry,
    context,
    "codex",
    `BROWSER=true timeout 60 codex mcp add kitbag --url 'http://127.0.0.1:4870/mcp?login=true' 2>&1 | node ${support}/allow-client.js ${cookie}; node ${support}/codex-tools.js`,
  );
  expect(said).toMatch(/Successfully logged in[\s\S]*^kitbag has .*pull_folder/m);
  expect((await registry.admin("keys ann")).keys.at(-1)).toMatchObject({
    name: "MCP: Codex",
    scopes: ["read", "shelf"],
    lastUsedAt: expect.any(String),
  });
});
