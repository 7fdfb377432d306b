/** Every route of the API, as every kind of caller. A route without a row here fails the test. */
import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { archiveOf, BACK_ENDS, Registry } from "../support/registry.ts";
import { skill } from "../support/sandbox.ts";

const CALLERS = ["anonymous", "stranger", "maintainer", "read-only key", "revoked key", "admin"];
const LEVELS = ["public", "internal", "private"];

/** The status for each caller, where 200 stands for any success; by the package's access, for a route that has one. */
const READS = {
  public: "200 200 200 200 401 200",
  internal: "404 200 200 200 401 200",
  private: "404 404 200 200 401 200",
};
const CHANGES = {
  public: "401 403 200 403 401 200",
  internal: "401 403 200 403 401 200",
  private: "401 404 200 403 401 200",
};
const PUBLISHES = Object.fromEntries(LEVELS.map((level) => [level, "401 403 200 403 401 200"]));
const [OPEN, ANYONE, SIGNED_IN, ADMIN] = [
  "200 200 200 200 200 200",
  "200 200 200 200 401 200",
  "401 200 200 200 401 200",
  "401 403 403 403 401 200",
];
/** The maintainer owns the shelf. */
const [SHELF, OWN, BY_HAND] = [
  "401 200 200 403 401 200",
  "401 404 200 403 401 404",
  "401 404 403 403 401 404",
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
  [`GET ${PACKAGE}/{version}`]: [READS],
  [`GET ${PACKAGE}/{version}/archive`]: [READS],
  [`GET ${PACKAGE}/{version}/zip`]: [READS],
  [`GET ${PACKAGE}/{version}/files/{path}`]: [READS],
  [`GET ${PACKAGE}/dependants`]: [READS],
  [`GET ${PACKAGE}/downloads`]: [READS],
  [`PUT ${PACKAGE}`]: [PUBLISHES, { body: (name) => archiveOf({ "SKILL.md": skill(name, "v2") }) }],
  [`PATCH ${PACKAGE}`]: [
    CHANGES,
    { body: (name) => ({ access: name.startsWith("p-") ? name.slice(2) : "public" }) },
  ],
  [`PUT ${PACKAGE}/owners/{user}`]: [CHANGES],
  [`DELETE ${PACKAGE}/owners/{user}`]: [CHANGES, { before: `PUT ${PACKAGE}/owners/{user}` }],
  [`PUT ${PACKAGE}/{version}/yank`]: [CHANGES],
  [`DELETE ${PACKAGE}/{version}/yank`]: [CHANGES],
  "POST /api/resolve": [
    ANYONE,
    {
      lists: true,
      body: () => ({ packages: LEVELS.map((level) => ({ kind: "skill", name: `p-${level}` })) }),
    },
  ],
  "GET /api/search": [ANYONE, { lists: true }],
  "POST /api/search": [ANYONE, { lists: true, body: () => ({ q: "public internal private" }) }],
  "POST /api/setup": [always(404), { body: () => ({ token: "x", password: "long enough" }) }],
  "POST /api/login": [always(401), { body: () => WRONG }],
  "POST /api/login/approvals": [OPEN],
  "POST /api/login/claim": [always(404), { body: () => ({ token: "x" }) }],
  "POST /api/password": [always(401), { body: () => ({ ...WRONG, name: "ann" }) }],
  "POST /api/session": [always(401), { body: () => ({ ...WRONG, name: "sam" }) }],
  "DELETE /api/session": [ANYONE],
  "GET /api/folders": [SHELF],
  "POST /api/folders": [SHELF, { body: () => ({ name: "New" }) }],
  "GET /api/folders/{id}": [OWN],
  "PATCH /api/folders/{id}": [BY_HAND],
  "DELETE /api/folders/{id}": [BY_HAND],
  "POST /api/assets/uploads": [SHELF, { body: () => ({ filename: "a.txt", size: 1 }) }],
  "PUT /api/assets/uploads/{id}": [OWN, { body: () => "x" }],
  "POST /api/assets/uploads/{id}/complete": [OWN],
  "GET /api/assets": [SHELF],
  "GET /api/assets/{id}": [OWN],
  "PATCH /api/assets/{id}": [OWN],
  "DELETE /api/assets/{id}": [BY_HAND],
  "GET /api/assets/{id}/file": [OWN],
  "PUT /api/assets/{id}/file": [OWN, { body: () => "y" }],
  "GET /api/assets/{id}/revisions": [OWN],
  "GET /api/assets/{id}/revisions/{revision}": [OWN],
  "POST /api/assets/{id}/revisions/{revision}/restore": [OWN],
  "GET /api/vos": [SHELF],
  "POST /api/vos": [SHELF, { body: () => ({ title: "New" }) }],
  "GET /api/vos/{id}": [OWN],
  "PATCH /api/vos/{id}": [OWN],
  "DELETE /api/vos/{id}": [BY_HAND],
  "GET /api/vos/{id}/config": [OWN],
  "POST /mcp": [ANYONE, { body: () => ({ jsonrpc: "2.0", id: 1, method: "tools/list" }) }],
  "GET /mcp": [ANYONE.replaceAll("200", "405")],
  "DELETE /mcp": [ANYONE.replaceAll("200", "405")],
  "GET /api/whoami": [SIGNED_IN],
  "GET /api/keys": [SIGNED_IN],
  "POST /api/keys": ["401 200 200 403 401 200"],
  "DELETE /api/keys/{id}": ["401 404 200 403 401 200"],
  "GET /api/users": [ADMIN],
  "POST /api/users": [ADMIN, { body: () => ({ name: "new" }) }],
  "POST /api/users/{name}/link": [ADMIN],
  "PATCH /api/users/{name}": [ADMIN],
  "GET /api/audit": [ADMIN],
  "GET /packages/skill/{name}/.well-known/agent-skills/index.json": [READS],
  "GET /clawhub/api/v1/whoami": [SIGNED_IN],
  "GET /clawhub/api/v1/search": [ANYONE, { lists: true }],
  "GET /clawhub/api/v1/skills/{name}": [READS],
  "GET /clawhub/api/v1/skills/{name}/versions": [READS],
  "GET /clawhub/api/v1/skills/{name}/versions/{version}": [READS],
  "GET /clawhub/api/v1/skills/{name}/file": [READS, { query: "?path=SKILL.md" }],
  "GET /clawhub/api/v1/download": [READS, { query: "?slug={name}" }],
  "GET /clawhub/api/v1/resolve": [READS, { query: "?slug={name}&hash=0" }],
  "GET /strawhub/api/v1/whoami": [SIGNED_IN],
  "GET /strawhub/api/v1/search": [ANYONE, { lists: true }],
  "GET /strawhub/api/v1/{kinds}": [ANYONE, { lists: true }],
  "POST /strawhub/api/v1/{kinds}": [PUBLISHES, { body: form }],
  "GET /strawhub/api/v1/{kinds}/{name}": [READS],
  "GET /strawhub/api/v1/{kinds}/{name}/file": [READS],
  "GET /strawhub/api/v1/{kinds}/{name}/resolve": [READS],
  "GET /api/registry": [OPEN],
  "GET /healthz": [OPEN],
  "GET /metrics": [OPEN],
  "GET /openapi.json": [OPEN],
};

test.for(BACK_ENDS)(
  "on %s, every route gives each caller their due, in the shape that OpenAPI says",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const [revoked, spare] = [await registry.admin("token ann"), await registry.admin("token ann")];
    await registry.admin("revoke", revoked.id);
    const keys = [
      null,
      await registry.user("sam"),
      registry.key,
      await registry.token("ann", "--scope read"),
      revoked.key,
      await registry.user("root", "--admin"),
    ];
    await registry.admin("user add extra");
    for (const access of LEVELS) await registry.publish(`skills/p-${access}`, { access });

    const ids = {
      keys: spare.id,
      folders: (await registry.folder("Mine")).id,
      assets: (await registry.upload("A.md", "a")).id,
      uploads: (await registry.call("POST /api/assets/uploads", { body: { filename: "b", size: 1 } })).json
        .upload.id,
      vos: (await registry.call("POST /api/vos", { body: { title: "V" } })).json.vos.id,
    };

    const { paths } = (await registry.call("GET /openapi.json")).json;
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, one]) => [`${method.toUpperCase()} ${path}`, one]),
    );
    expect(operations.map(([line]) => line).sort()).toEqual(Object.keys(ROWS).sort());

    const ajv = new Ajv({ strict: false });
    for (const [line, [expected, { query = "", body, before, lists } = {}]] of Object.entries(ROWS)) {
      const schema =
        Object.fromEntries(operations)[line].responses["2XX"].content["application/json"]?.schema;
      const values = {
        kind: "skill",
        kinds: "skills",
        version: "1.0.0",
        path: "SKILL.md",
        user: "extra",
        id: ids[/(\w+)\/\{id/.exec(line)?.[1]],
        revision: 1,
      };
      const call = (text, name, key) =>
        registry.call(
          text.replace(/\{(\w+)\}/g, (_all, part) => values[part] ?? name),
          { key, body: body?.(name), headers: line === "POST /mcp" ? MCP : {} },
        );
      for (const [level, statuses] of typeof expected === "string"
        ? [["", expected]]
        : Object.entries(expected)) {
        const name = level ? `p-${level}` : "extra";
        const found = [];
        for (const [at, key] of keys.entries()) {
          if (before) await call(before, name, registry.key);
          const { status, bytes, json, headers } = await call(line + query, name, key);
          const about = `${line} of ${name} as ${CALLERS[at]}`;
          found.push(status === 201 ? 200 : status);
          if (status < 300 && schema)
            expect(ajv.validate(schema, json), `${about}: ${ajv.errorsText()}`).toBe(true);
          if (level && level !== "public")
            expect(headers.get("cache-control"), about).toMatch(/^(private|no-store)/);
          if (status === 404 && level)
            expect(String((await call(line + query, "absent", key)).bytes), about).toBe(
              String(bytes).replaceAll(name, "absent"),
            );
          if (lists && status === 200)
            expect(
              LEVELS.map((one) => bytes.includes(`p-${one}`)),
              about,
            ).toEqual(LEVELS.map((one) => READS[one].split(" ")[at] === "200"));
        }
        expect(found.join(" "), `${line} of ${name}`).toBe(statuses);
      }
    }
    expect(String((await registry.call("GET /metrics")).bytes)).not.toContain("p-private");
  },
);
