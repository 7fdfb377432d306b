/** The pages over plain HTTP: who gets in, what stays text, and what is too large. */

import { createServer, request } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { PAGES } from "../../src/registry/web/pages.ts";
import { browse } from "../support/browser.ts";
import { everywhere, needing } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";

const NOBODY = { key: null };
const ATTACK = `"'><img src=x onerror=alert(1)>`;

/** Every page's address, for one package and one shelf. */
async function addressesOn(registry, name) {
  const folder = await registry.folder(ATTACK);
  const ids = {
    folders: folder.id,
    files: (await registry.upload(`${ATTACK}.md`, `---\ndescription: ${ATTACK}\n---\n${ATTACK}`, folder)).id,
    exemplars: (
      await registry.call("POST /api/vos", { body: { title: ATTACK, config: ATTACK, folderId: folder.id } })
    ).json.vos.id,
  };
  const { code } = (await registry.call("POST /api/login/approvals", { body: { key: { name: ATTACK } } }))
    .json;
  const values = { kind: "skill", name, "path*": "SKILL.md" };
  // These need reviewers or single sign-on, which company-pages.test.ts and registry/sign-on.test.ts have.
  return PAGES.filter(({ path }) => !/^\/(setup$|reviews\/|login\/sso)/.test(path)).map((page) => ({
    ...page,
    at: `${page.path.replace(/\{(.+?)\}/g, (_all, part) => values[part] ?? ids[page.path.split("/")[2]])}?code=${code}`,
  }));
}

test.for(BACK_ENDS)(
  "on %s, each page lets in whom it should, and no form can be forged",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    await registry.user("sam");
    const [ann, sam] = [await registry.person(), await registry.person("sam")];
    await registry.publish("skills/secret", { access: "private" });
    const pages = await addressesOn(registry, "secret");
    const audited = async () =>
      await registry.sql("SELECT action, subject FROM audit WHERE action <> 'mcp.refused' ORDER BY id");
    const before = await audited();
    for (const { path, at, needs, actions = {} } of pages) {
      const isAnns = /\{/.test(path) && needs !== "admin";
      const statuses = [];
      // The maintainer comes first, so that a page which is kept for her could reach the others.
      for (const who of [ann, sam, NOBODY, {}]) {
        const { status, bytes } = await registry.call(`GET ${at}`, who);
        statuses.push(status);
        if (!isAnns && (who === sam || who === NOBODY)) expect(String(bytes), path).not.toContain("secret");
      }
      const person = path === "/login" ? 303 : needs === "admin" ? 403 : 200;
      const expected =
        needs === "anyone"
          ? [person, isAnns ? 404 : person, isAnns ? 404 : 200, 200]
          : [person, isAnns ? 404 : person, 303, 303];
      // No client has asked to be authorized, and nobody has shared a folder.
      const refusal = { "/oauth/authorize": 400, "/shelf/shared/{id}": 404 }[path];
      expect(statuses, path).toEqual(refusal ? [refusal, refusal, 303, 303] : expected);
      for (const action of Object.keys(actions)) {
        const fields = {
          do: action,
          name: "x",
          of: "sam",
          user: "sam",
          access: "public",
          filename: "x.md",
          title: "x",
        };
        const { cookie } = ann.headers;
        for (const headers of [
          { cookie },
          { cookie, origin: "http://elsewhere.test" },
          { origin: "null" },
          { ...ann.headers, "sec-fetch-site": "same-site" },
        ])
          expect(
            (await registry.submit(at, fields, { key: null, headers })).status,
            `${path} ${action}`,
          ).toBe(403);
        if (needs === "anyone") continue;
        expect((await registry.submit(at, fields)).status, `${path} ${action} by a key`).toBe(401);
        if (isAnns || needs === "admin")
          expect((await registry.submit(at, fields, sam)).status, `${path} ${action}`).toBeGreaterThanOrEqual(
            400,
          );
      }
    }
    expect(await audited()).toEqual(before);
  },
);

test("what people wrote stays text on every page", async () => {
  const registry = await Registry.start();
  await registry.user("root", "--admin");
  const people = [await registry.person(), await registry.person("root")];
  const strawpot = {
    tools: { gh: { description: ATTACK, install: everywhere(ATTACK) } },
    env: { A: { description: ATTACK } },
    params: { b: { description: ATTACK, default: ATTACK } },
  };
  for (const body of ["v1", ATTACK])
    await registry.publish("skills/odd", {
      description: ATTACK,
      license: ATTACK,
      "allowed-tools": ATTACK,
      strawpot,
      body,
      files: { "'&x onerror=1.md": body },
    });
  await registry.call("PUT /api/packages/skill/odd/1.0.0/yank", { body: { reason: ATTACK } });
  await registry.call("POST /api/keys", { body: { name: ATTACK } });
  const shown = [];
  for (const { path, at } of await addressesOn(registry, "odd")) {
    const { headers, bytes } = await registry.call(
      `GET ${at}&q=${encodeURIComponent(ATTACK)}`,
      people[Number(path.startsWith("/admin"))],
    );
    if (!headers.get("content-type")?.includes("html")) continue;
    expect(String(bytes), path).not.toMatch(/<img src=x/i);
    expect(headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self';(?!.*unsafe)/,
    );
    if (/&lt;(<mark>)?img/i.test(bytes)) shown.push(path);
  }
  expect(shown.length).toBeGreaterThan(15);
  for (const next of [
    "//elsewhere.test",
    "/\\elsewhere.test",
    "https://elsewhere.test",
    "/\t/elsewhere.test",
  ])
    expect(
      (await registry.call(`GET /login?next=${encodeURIComponent(next)}`, people[0])).headers.get("location"),
    ).toBe("/");
  await registry.publish("skills/page", {
    files: { "assets/a.html": "<script></script>", "assets/a.svg": "<svg/>" },
  });
  for (const name of ["a.html", "a.svg"]) {
    const { headers } = await registry.call(`GET /packages/skill/page/raw/assets/${name}`);
    expect(`${headers.get("content-security-policy")} ${headers.get("content-disposition")}`).toMatch(
      /^sandbox.* attachment/,
    );
  }
});

test("a large file or diff is cut, with a link to all of it", { tags: ["long"] }, async () => {
  const registry = await Registry.start();
  const lines = (word) => Array.from({ length: 600_000 }, (_, at) => `${word} row ${at}\n`).join("");
  for (const word of ["old", "new"])
    await registry.publish("skills/big", {
      body: word,
      files: { "references/a.md": lines(word), "b.json": `"${word.repeat(3e6)}"` },
    });
  for (const path of [
    "files/references/a.md",
    "files/references/a.md?line=500000",
    "files/b.json",
    "compare",
  ]) {
    const html = await registry.page(`/packages/skill/big/${path}`);
    expect(html.length, path).toBeLessThan(1.5e6);
    if (path.includes("line")) expect(html).toMatch(/id="L500000">.{0,80}new row 499999/);
    const [, whole] = /<a href="([^"]+)"( download="")?>(Download all of it|1\.0\.0)/.exec(html);
    expect((await registry.call(`GET ${whole.replaceAll("&amp;", "&")}`)).bytes.length, path).toBeGreaterThan(
      1e6,
    );
  }
});

test("a form that cannot be saved comes back with its text", async () => {
  const registry = await Registry.start();
  const ann = await registry.person();
  const { id, etag } = await registry.upload("A.md", "one\r\ntwo\r\n");
  const save = (body, who = ann) =>
    registry.submit(`/shelf/files/${id}`, { do: "save", etag, revision: 1, body }, who);
  const long = "word ".repeat(300_000);
  for (const [body, who, status, why] of [
    [long, ann, 413, "the limit for a recipe"],
    ["my\r\ntext", NOBODY, 401, "You were signed out"],
  ]) {
    const reply = await save(body, who);
    expect([reply.status, reply.text.includes(body), reply.text.includes(why)]).toEqual([status, true, true]);
  }
  await save("one\r\nthree\r\n");
  expect(await registry.page(`/api/assets/${id}/file`)).toBe("one\r\nthree\r\n");
  await registry.call(`DELETE /api/assets/${id}`, ann);
  expect(await save("my only copy")).toMatchObject({
    status: 404,
    text: expect.stringContaining("my only copy"),
  });
});

test("a package's page is small, and never behind a change", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/a", { access: "public" });
  const page = () => registry.page("/packages/skill/a", NOBODY);
  const html = await page();
  const assets = await Promise.all(
    Array.from(html.matchAll(/"(\/static\/[^"]+)"/g), ([, path]) => registry.page(path)),
  );
  expect(assets.length).toBeGreaterThan(2);
  expect([html, ...assets].reduce((sum, text) => sum + gzipSync(text).length, 0)).toBeLessThan(20_000);
  await registry.call("PUT /api/packages/skill/a/1.0.0/yank", { body: { recall: true, reason: "Bad" } });
  expect(await page()).toMatch(/recalled: Bad[\s\S]*not served/);
  for (const path of ["raw/SKILL.md", "compare", "compare.diff"])
    expect((await registry.call(`GET /packages/skill/a/${path}`)).status).toBe(410);
  await registry.call("PATCH /api/packages/skill/a", { body: { access: "internal" } });
  expect(await page()).toContain("Nothing is here");
});

test("each kind lands where its page says", { tags: ["long"] }, async () => {
  const registry = await Registry.start();
  for (const folder of ["skills/a", "roles/a", "agents/a", "memories/a", "integrations/a"]) {
    const { kind } = await registry.publish(folder);
    const html = await registry.page(`/packages/${kind}/a/install`);
    for (const client of ["claude-code", "codex", "cursor", "strawpot"]) {
      const row = new RegExp(`<tr><td>[^<]*${client}[,<].*?</tr>`).exec(html)?.[0] ?? "";
      const [project, user] = Array.from(row.matchAll(/<code>(.*?)<\/code>/g), ([, path]) => path);
      if (!row) expect(["agent", "integration"]).toContain(kind);
      for (const [path, flags] of [
        [project, []],
        [user, ["-g"]],
      ].filter(([one]) => one)) {
        const machine = registry.use();
        await machine.add(`${kind}:a -a ${client}`, flags);
        expect(machine.exists(path), `${kind} ${client} ${path}`).toBe(true);
      }
    }
  }
});

test("the graph has what is needed at any depth, and no package that the visitor cannot read", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/deep", { access: "public" });
  await registry.publish("skills/behind", { access: "public" });
  await registry.publish("skills/hidden", { ...needing(["behind"]), access: "private" });
  await registry.publish("skills/middle", { ...needing(["deep"]), access: "public" });
  await registry.publish("skills/top", { ...needing(["middle", "hidden", "deep"]), access: "public" });
  await registry.publish("skills/deep", { ...needing(["top"]), access: "public" });
  const drawn = async (who) =>
    Array.from(
      (await registry.page("/packages/skill/top/dependencies", who)).matchAll(
        /<text.*?>(.*?)<.*?"detail">(.*?)</g,
      ),
      (all) => all.slice(1).join(": "),
    );
  expect(await drawn(NOBODY)).toEqual([
    "top: skill 1.0.0",
    "middle: skill, undecided",
    "hidden: skill, not available",
    "deep: skill, undecided",
  ]);
  // The newer version of deep needs top, which would be a cycle.
  expect(await drawn({})).toEqual(expect.arrayContaining(["behind: skill 1.0.0", "deep: skill 1.0.0"]));
});

test.for(BACK_ENDS)(
  "on %s, an approval gives one key, to its own token, within the approver's rights",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const ann = await registry.person();
    const ask = async (key) => (await registry.call("POST /api/login/approvals", { body: { key } })).json;
    const claim = (token) => registry.call("POST /api/login/claim", { body: { token } });
    const approve = async ({ code }) =>
      (await registry.submit("/approve", { do: "approve", code }, ann)).status;
    const [plain, strong, late] = [
      await ask({ scopes: ["read"] }),
      await ask({ scopes: ["admin"] }),
      await ask({}),
    ];
    expect((await claim(plain.token)).json).toEqual({ key: null });
    expect([await approve(plain), await approve(plain), await approve(strong)]).toEqual([200, 404, 403]);
    expect((await claim(plain.code)).status).toBe(404);
    const claims = await Promise.all([claim(plain.token), claim(plain.token)]);
    expect(claims.flatMap(({ json }) => json.key ?? [])).toMatchObject([{ user: "ann", scopes: ["read"] }]);
    await registry.sql("UPDATE approvals SET expires_at = 0");
    expect([await approve(late), (await claim(late.token)).status]).toEqual([404, 404]);
  },
);

test("behind a proxy, the site works under a path", { tags: ["long"] }, async (context) => {
  const registry = await Registry.on();
  const strays = [];
  const proxy = createServer((incoming, outgoing) => {
    if (!incoming.url.startsWith("/kit/")) strays.push(incoming.url);
    const { method, headers } = incoming;
    incoming.pipe(
      request(registry.url + incoming.url.slice(4), { method, headers }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
      ),
    );
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${proxy.address().port}`;
  registry.key = await registry.user("ann");
  Object.assign(registry, await registry.serve(["--url", `${url}/kit`]));
  await registry.person();
  await registry.publish("skills/a", { body: '[b](b.md) `<a href="/x">`', files: { "b.md": "Bee" } });
  const page = await browse(context, url);
  await page.goto("/kit/shelf");
  await page.field("Name").fill("ann");
  await page.field("Password").fill("correct horse");
  await page.push("Sign in");
  await page.leaving(() =>
    page.setInputFiles("[data-upload] input", {
      name: "x.txt",
      mimeType: "text/plain",
      buffer: Buffer.from("x"),
    }),
  );
  await page.follow("x.txt");
  await page.follow("Browse");
  await page.follow("a");
  expect(await page.text(".prose")).toContain('<a href="/x">');
  await page.follow("b");
  expect([await page.text(".prose"), strays]).toEqual(["Bee", []]);
});

test("an address with a range shows the version that it would install; a registry says that it has no admin", async () => {
  const registry = await Registry.start();
  for (const version of ["1.0.0", "1.1.0", "2.0.0"])
    await registry.publish("skills/a", { version, access: "public", body: `Body ${version}` });
  expect(await registry.page("/packages/skill/a@^1")).toContain("Body 1.1.0");
  expect((await registry.call("GET /packages/skill/a@^3")).status).toBe(404);
  for (const path of ["/", "/login"]) expect(await registry.page(path)).toContain("has no admin yet");
  await registry.user("root", "--admin");
  for (const path of ["/", "/login"]) expect(await registry.page(path)).not.toContain("has no admin yet");
});
