/** Every route of the API, as every kind of caller. A route without a row here fails the test. */

import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { ciHost, GITHUB_JOB } from "../support/issuers.ts";
import { needing } from "../support/packages.ts";
import { archiveOf, BACK_ENDS, Registry } from "../support/registry.ts";
import { skill } from "../support/sandbox.ts";

const CALLERS = [
  "anonymous",
  "stranger",
  "maintainer",
  "read-only key",
  "revoked key",
  "admin",
  "team's reader",
  "reviewer",
  "CI key",
];

/**
 * The status for each caller, where 200 stands for any success, by the package that is asked for. Three are named for
 * their access. Two more have the public version 9.9.9 pending: "waiting" has no other, and "next" has 1.0.0.
 * The team reads "private", "waiting" and "next". The CI job may publish "private" and "waiting".
 */
const READS = {
  public: "200 200 200 200 401 200 200 200 200",
  internal: "404 200 200 200 401 200 200 200 404",
  private: "404 404 200 200 401 200 200 404 404",
  waiting: "404 404 200 200 401 200 404 200 404",
  next: "200 200 200 200 401 200 200 200 200",
};
const NAMES = Object.keys(READS);
const SEES_PENDING = READS.waiting;
/** For a route that names a version, which is the pending one where there is one. */
const READS_VERSION = { ...READS, next: SEES_PENDING };
/** For a route that gives the latest version. */
const READS_LATEST = { ...READS, waiting: "404 404 404 404 401 404 404 404 404" };
const CHANGES_RELEASED = {
  public: "401 403 200 403 401 200 403 403 403",
  internal: "401 403 200 403 401 200 403 403 403",
  private: "401 404 200 403 401 200 403 404 403",
};
const CHANGES = { ...CHANGES_RELEASED, waiting: "401 404 200 403 401 200 404 403 403" };
const YANKS = { ...CHANGES_RELEASED, waiting: CHANGES.waiting.replaceAll("200", "400") };
/** What only maintainers may know, with any of their keys. */
const INSPECTS = Object.fromEntries(
  Object.entries(CHANGES).map(([name, row]) => [name, row.replace("200 403", "200 200")]),
);
const BY_FORM = Object.fromEntries(Object.keys(CHANGES).map((name) => [name, CHANGES.public]));
const BY_JOB_TOO = CHANGES.public.replace(/403$/, "200");
const PUBLISHES = { ...BY_FORM, private: BY_JOB_TOO, waiting: BY_JOB_TOO };
const [OPEN, ANYONE, SIGNED_IN, ADMIN] = [
  "200 200 200 200 200 200 200 200 200",
  "200 200 200 200 401 200 200 200 200",
  "401 200 200 200 401 200 200 200 403",
  "401 403 403 403 401 200 403 403 403",
];
/** The maintainer owns the shelf, and shares its folder with the team. */
const [SHELF, OWN, SHARED, BY_HAND] = [
  "401 200 200 403 401 200 200 200 403",
  "401 404 200 403 401 404 404 404 403",
  "401 404 200 403 401 404 200 404 403",
  "401 404 403 403 401 404 404 404 403",
];
const always = (status) => OPEN.replaceAll("200", status);

function form(name) {
  const data = new FormData();
  data.set("slug", name);
  data.append("files", new File([skill(name, "by form")], "SKILL.md"));
  return data;
}
const PACKAGE = "/api/packages/{kind}/{name}";
const MCP = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const WRONG = { name: "nobody", password: "not it", newPassword: "whatever" };

/** Each has its statuses, and perhaps a query and a body. A route that `lists` must show a package only to those who can read it. */
const ROWS = {
  [`GET ${PACKAGE}`]: [READS],
  [`GET ${PACKAGE}/{version}`]: [READS_VERSION],
  [`GET ${PACKAGE}/{version}/archive`]: [READS_VERSION],
  [`GET ${PACKAGE}/{version}/zip`]: [READS_VERSION],
  [`GET ${PACKAGE}/{version}/files/{path}`]: [READS_VERSION],
  [`GET ${PACKAGE}/dependants`]: [READS],
  [`GET ${PACKAGE}/downloads`]: [READS],
  [`PUT ${PACKAGE}`]: [PUBLISHES, { body: (name) => archiveOf({ "SKILL.md": skill(name, "v2") }) }],
  [`PATCH ${PACKAGE}`]: [
    CHANGES,
    { body: (name) => ({ access: ["p-internal", "p-private"].includes(name) ? name.slice(2) : "public" }) },
  ],
  [`PUT ${PACKAGE}/owners/{user}`]: [CHANGES],
  [`DELETE ${PACKAGE}/owners/{user}`]: [CHANGES, { before: `PUT ${PACKAGE}/owners/{user}` }],
  [`PUT ${PACKAGE}/{version}/yank`]: [YANKS],
  [`DELETE ${PACKAGE}/{version}/yank`]: [YANKS],
  [`GET ${PACKAGE}/access`]: [INSPECTS],
  [`GET ${PACKAGE}/usage`]: [INSPECTS],
  "GET /api/mirrors": [SIGNED_IN],
  "GET /api/recalls": [ANYONE],
  "PUT /api/reports": [SIGNED_IN, { body: () => ({ project: "shop", digests: [] }) }],
  "DELETE /api/reports": [
    "401 403 200 200 401 200 403 403 403",
    { query: "?project=shop&user=ann", before: "PUT /api/reports" },
  ],
  "GET /marketplace.git/info/refs": [ANYONE.replace(/200$/, "403"), { query: "?service=git-upload-pack" }],
  "POST /marketplace.git/git-upload-pack": [ANYONE.replace(/200$/, "403"), { body: () => "0000" }],
  "GET /private/marketplace.git/info/refs": [SIGNED_IN, { query: "?service=git-upload-pack" }],
  "POST /private/marketplace.git/git-upload-pack": [SIGNED_IN, { body: () => "0000" }],
  [`PUT ${PACKAGE}/teams/{team}`]: [CHANGES, { body: () => ({ level: "read" }) }],
  [`DELETE ${PACKAGE}/teams/{team}`]: [CHANGES, { before: `PUT ${PACKAGE}/teams/{team}` }],
  [`GET ${PACKAGE}/publishers`]: [INSPECTS],
  [`POST ${PACKAGE}/publishers`]: [CHANGES, { body: () => ({ ...GITHUB_JOB, repository: "other/one" }) }],
  [`DELETE ${PACKAGE}/publishers/{id}`]: [CHANGES, { before: `POST ${PACKAGE}/publishers` }],
  "POST /api/login/job": [always(401), { body: () => ({ token: "x" }) }],
  "GET /api/reviews": [SIGNED_IN],
  "POST /api/reviews/{id}": [
    "401 404 403 403 401 403 404 200 403",
    { body: () => ({ decision: "approve" }) },
  ],
  "GET /api/teams": [SIGNED_IN],
  "PUT /api/teams/{team}": [ADMIN],
  "PUT /api/teams/{team}/members/{user}": [ADMIN],
  "DELETE /api/teams/{team}/members/{user}": [ADMIN],
  "PUT /api/teams/{team}/prefixes/{prefix}": [ADMIN],
  "DELETE /api/teams/{team}/prefixes/{prefix}": [ADMIN],
  "PUT /api/folders/{id}/teams/{team}": [BY_HAND],
  "DELETE /api/folders/{id}/teams/{team}": [BY_HAND],
  "DELETE /api/teams/{team}": [ADMIN],
  "GET /api/users/{name}/keys": [ADMIN],
  "GET /api/users/{name}/packages": [ADMIN],
  "POST /api/users/{name}/transfer": [ADMIN, { body: () => ({ to: "sam" }) }],
  "POST /api/resolve": [
    ANYONE,
    {
      lists: READS,
      body: () => ({ packages: NAMES.map((level) => ({ kind: "skill", name: `p-${level}` })) }),
    },
  ],
  "GET /api/search": [ANYONE, { lists: READS_LATEST }],
  "POST /api/search": [ANYONE, { lists: READS_LATEST, body: () => ({ q: NAMES.join(" ") }) }],
  "POST /api/setup": [always(404), { body: () => ({ token: "x", password: "long enough" }) }],
  "POST /api/login": [always(401), { body: () => WRONG }],
  "POST /api/login/approvals": [OPEN],
  "POST /api/login/claim": [always(404), { body: () => ({ token: "x" }) }],
  "POST /api/password": [always(401), { body: () => ({ ...WRONG, name: "ann" }) }],
  "POST /api/session": [always(401), { body: () => ({ ...WRONG, name: "sam" }) }],
  "DELETE /api/session": [ANYONE],
  "GET /api/folders": [SHELF],
  "POST /api/folders": [SHELF, { body: () => ({ name: "New" }) }],
  "GET /api/folders/{id}": [SHARED],
  "PATCH /api/folders/{id}": [BY_HAND],
  "DELETE /api/folders/{id}": [BY_HAND],
  "POST /api/assets/uploads": [SHELF, { body: () => ({ filename: "a.txt", size: 1 }) }],
  "PUT /api/assets/uploads/{id}": [OWN, { body: () => "x" }],
  "POST /api/assets/uploads/{id}/complete": [OWN],
  "GET /api/assets": [SHELF],
  "GET /api/assets/{id}": [SHARED],
  "PATCH /api/assets/{id}": [OWN],
  "DELETE /api/assets/{id}": [BY_HAND],
  "GET /api/assets/{id}/file": [SHARED],
  "PUT /api/assets/{id}/file": [OWN, { body: () => "y" }],
  "GET /api/assets/{id}/revisions": [OWN],
  "GET /api/assets/{id}/revisions/{revision}": [OWN],
  "POST /api/assets/{id}/revisions/{revision}/restore": [OWN],
  "GET /api/vos": [SHELF],
  "POST /api/vos": [SHELF, { body: () => ({ title: "New" }) }],
  "GET /api/vos/{id}": [SHARED],
  "PATCH /api/vos/{id}": [OWN],
  "DELETE /api/vos/{id}": [BY_HAND],
  "GET /api/vos/{id}/config": [SHARED],
  "POST /mcp": [ANYONE, { body: () => ({ jsonrpc: "2.0", id: 1, method: "tools/list" }) }],
  "GET /mcp": [ANYONE.replaceAll("200", "405")],
  "DELETE /mcp": [ANYONE.replaceAll("200", "405")],
  "GET /api/whoami": [SIGNED_IN.replace(/403$/, "200")],
  "GET /api/keys": [SIGNED_IN],
  "POST /api/keys": [SHELF],
  "DELETE /api/keys/{id}": ["401 404 200 403 401 200 404 404 403"],
  "GET /api/users": [ADMIN],
  "POST /api/users": [ADMIN, { body: () => ({ name: "new" }) }],
  "POST /api/users/{name}/link": [ADMIN],
  "PATCH /api/users/{name}": [ADMIN],
  "GET /api/audit": [ADMIN],
  "GET /packages/skill/{name}/.well-known/agent-skills/index.json": [READS_LATEST],
  "GET /clawhub/api/v1/whoami": [SIGNED_IN],
  "GET /clawhub/api/v1/search": [ANYONE, { lists: READS_LATEST }],
  "GET /clawhub/api/v1/skills/{name}": [READS_LATEST],
  "GET /clawhub/api/v1/skills/{name}/versions": [READS],
  "GET /clawhub/api/v1/skills/{name}/versions/{version}": [READS_VERSION],
  "GET /clawhub/api/v1/skills/{name}/file": [READS_LATEST, { query: "?path=SKILL.md" }],
  "GET /clawhub/api/v1/download": [READS_LATEST, { query: "?slug={name}" }],
  "GET /clawhub/api/v1/resolve": [READS, { query: "?slug={name}&hash=0" }],
  "GET /strawhub/api/v1/whoami": [SIGNED_IN],
  "GET /strawhub/api/v1/search": [ANYONE, { lists: READS_LATEST }],
  "GET /strawhub/api/v1/{kinds}": [ANYONE, { lists: READS_LATEST }],
  "POST /strawhub/api/v1/{kinds}": [BY_FORM, { body: form }],
  "GET /strawhub/api/v1/{kinds}/{name}": [READS_LATEST],
  "GET /strawhub/api/v1/{kinds}/{name}/file": [READS_LATEST],
  "GET /strawhub/api/v1/{kinds}/{name}/resolve": [READS_LATEST],
  "GET /api/registry": [OPEN],
  "GET /healthz": [OPEN],
  "GET /metrics": [OPEN],
  "GET /openapi.json": [OPEN],
};

const pendingVersionOf = (name) => (["p-waiting", "p-next"].includes(name) ? "9.9.9" : undefined);
const PENDING_TEXT = /9\.9\.9|unapproved/;

/** A registry with reviewers, the five packages, and a key for each of CALLERS. */
async function withEverybody(backEnd, context) {
  const registry = await Registry.start(backEnd, context);
  const revoked = await registry.admin("token ann");
  await registry.admin("revoke", revoked.id);
  const keys = [
    null,
    await registry.user("sam"),
    registry.key,
    await registry.token("ann", "--scope read"),
    revoked.key,
    await registry.user("root", "--admin"),
    await registry.user("tess"),
    await registry.user("rita"),
  ];
  for (const command of [
    "user add extra",
    "team add readers tess",
    "team add security rita",
    "team add spare",
  ])
    await registry.admin(command);
  for (const access of ["public", "internal", "private"])
    await registry.publish(`skills/p-${access}`, { access });
  await registry.publish("skills/p-next", { access: "public" });

  const host = await ciHost();
  Object.assign(registry, await registry.serve(["--review security"], host.env));
  const pending = {
    version: "9.9.9",
    access: "public",
    description: "It is unapproved.",
    body: "Still unapproved",
  };
  for (const name of ["waiting", "next"])
    await registry.publish(`skills/p-${name}`, needing(["p-public"], pending));
  for (const name of ["private", "waiting", "next"])
    await registry.call(`PUT /api/packages/skill/p-${name}/teams/readers`, { body: { level: "read" } });
  for (const name of ["private", "waiting"])
    await registry.call(`POST /api/packages/skill/p-${name}/publishers`, { body: GITHUB_JOB });
  const token = await host.github(registry.url);
  keys.push((await registry.call("POST /api/login/job", { body: { token } })).json.key);
  return { registry, keys };
}

const seesPending = (at) => SEES_PENDING.split(" ")[at] === "200";

test.for(BACK_ENDS)(
  "on %s, every route gives each caller their due, in the shape that OpenAPI says",
  { tags: ["long"], timeout: 300_000 },
  async (backEnd, context) => {
    const { registry, keys } = await withEverybody(backEnd, context);
    const folder = await registry.folder("Mine");
    await registry.call(`PUT /api/folders/${folder.id}/teams/readers`, await registry.person());
    await registry.publish("skills/to-approve");
    const waiting = async () => (await registry.call("GET /api/reviews")).json.reviews;
    const ids = {
      keys: (await registry.admin("token ann")).id,
      reviews: (await waiting())[0].id,
      folders: folder.id,
      assets: (await registry.upload("A.md", "a", folder)).id,
      uploads: (await registry.call("POST /api/assets/uploads", { body: { filename: "b", size: 1 } })).json
        .upload.id,
      vos: (await registry.call("POST /api/vos", { body: { title: "V", folderId: folder.id } })).json.vos.id,
    };

    const { paths } = (await registry.call("GET /openapi.json")).json;
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, one]) => [`${method.toUpperCase()} ${path}`, one]),
    );
    expect(operations.map(([line]) => line).sort()).toEqual(Object.keys(ROWS).sort());
    const ajv = new Ajv({ strict: false });
    const values = {
      kind: "skill",
      kinds: "skills",
      path: "SKILL.md",
      user: "extra",
      team: "spare",
      prefix: "x-",
      revision: 1,
    };
    const call = (line, name, key) => {
      const { query = "", body } = ROWS[line][1] ?? {};
      const all = {
        ...values,
        version: pendingVersionOf(name) ?? "1.0.0",
        id: ids[/(\w+)\/\{id/.exec(line)?.[1]],
      };
      return registry.call(
        (line + query).replace(/\{(\w+)\}/g, (_all, part) => all[part] ?? name),
        { key, body: body?.(name), headers: line === "POST /mcp" ? MCP : {} },
      );
    };

    for (const [line, [expected, { before, lists } = {}]] of Object.entries(ROWS)) {
      const schema =
        Object.fromEntries(operations)[line].responses["2XX"].content["application/json"]?.schema;
      for (const [subject, statuses] of typeof expected === "string"
        ? [["", expected]]
        : Object.entries(expected)) {
        const name = subject ? `p-${subject}` : "extra";
        const found = [];
        for (const [at, key] of keys.entries()) {
          if (before) ids.publishers = (await call(before, name, registry.key)).json.publishers?.at(-1).id;
          const { status, bytes, json, headers } = await call(line, name, key);
          const about = `${line} of ${name} as ${CALLERS[at]}`;
          found.push(status === 201 ? 200 : status);
          if (status < 300 && schema)
            expect(ajv.validate(schema, json), `${about}: ${ajv.errorsText()}`).toBe(true);
          const isPending = PENDING_TEXT.test(bytes) || (subject === "next" && line.includes("{version}"));
          if (isPending || !["", "public", "next"].includes(subject))
            expect(headers.get("cache-control"), about).toMatch(/^(private|no-store)/);
          if (isPending) expect(headers.get("cache-control"), about).not.toContain("immutable");
          if (status < 300 && !seesPending(at) && CALLERS[at] !== "CI key")
            expect(String(bytes), about).not.toMatch(PENDING_TEXT);
          if (status === 404 && READS[subject]?.split(" ")[at] === "404")
            expect(String((await call(line, "absent", key)).bytes), about).toBe(
              String(bytes).replaceAll(name, "absent"),
            );
          if (lists && status === 200)
            expect(
              NAMES.map((one) => bytes.includes(`p-${one}`)),
              about,
            ).toEqual(NAMES.map((one) => lists[one].split(" ")[at] === "200"));
          // A version that was just sent would let the reviewer read its package.
          if (json?.version && status === 201)
            await registry.call(`POST /api/reviews/${(await waiting())[0].id}`, {
              body: { decision: "reject" },
            });
        }
        expect(found.join(" "), `${line} of ${name}`).toBe(statuses);
      }
    }
    expect(String((await registry.call("GET /metrics")).bytes)).not.toContain("p-private");
  },
);

test.for(BACK_ENDS)(
  "on %s, a pending version shows in no page, count, dependant or MCP tool of anybody else",
  { tags: ["long"] },
  async (backEnd, context) => {
    const { registry, keys } = await withEverybody(backEnd, context);
    const tabs = ["", "/install", "/files", "/raw/SKILL.md", "/review", "/dependencies"];
    const tool = (name, input) => [
      "POST /mcp",
      { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } },
    ];
    const showing = [
      ...["waiting", "next"].flatMap((name) => [
        ...tabs.map((tab) => [`GET /packages/skill/p-${name}@9.9.9${tab}`]),
        [`GET /api/packages/skill/p-${name}`],
        [`GET /clawhub/api/v1/skills/p-${name}/file?path=SKILL.md&version=9.9.9`],
        [`GET /strawhub/api/v1/skills/p-${name}/file?version=9.9.9`],
        tool("read_package", { name: `p-${name}`, version: "9.9.9" }),
      ]),
      ["GET /packages/skill/p-next"],
      ["GET /packages/skill/p-next/compare?to=9.9.9"],
      ["GET /packages/skill/p-next/compare.diff?from=9.9.9&to=1.0.0"],
      ["GET /api/reviews"],
    ];
    const neverShowing = [
      ["GET /"],
      ["GET /search"],
      ["GET /api/search?q=unapproved"],
      ["GET /api/packages/skill/p-public/dependants"],
      ["GET /packages/skill/p-public/dependencies"],
      ["GET /api/packages/skill/p-next/latest/files/SKILL.md"],
      ["GET /clawhub/api/v1/skills/p-next/versions"],
      tool("search_packages", { query: "waiting" }),
      ["POST /mcp", { jsonrpc: "2.0", id: 1, method: "resources/list" }],
    ];
    for (const [at, key] of keys.entries())
      for (const request of [...showing, ...neverShowing]) {
        const [line, body] = request;
        const { status, bytes } = await registry.call(line, { key, body, headers: MCP });
        // An error may repeat the version that was asked for.
        const shows =
          status === 200 && !bytes.includes('"isError":true') && /9\.9\.9|unapproved|p-waiting/.test(bytes);
        expect(shows, `${line} ${JSON.stringify(body)} as ${CALLERS[at]}`).toBe(
          seesPending(at) && showing.includes(request),
        );
      }
    await registry.call("GET /api/packages/skill/p-next/9.9.9/archive");
    await registry.call("GET /api/packages/skill/p-public/1.0.0/archive");
    const counted = async () =>
      (await registry.sql("SELECT name FROM packages WHERE downloads > 0")).map(({ name }) => name);
    await expect.poll(counted, { timeout: 20_000 }).toEqual(["p-public"]);
    expect(await registry.page("/search", { key: null })).toContain("2 packages");
  },
);
