/** A real `kitbag serve`, on either back end, with accounts and a way to call it. */
import { randomUUID } from "node:crypto";
import { connect, createServer } from "node:net";
import Libsql from "libsql";
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { tarGzOf } from "../../src/pack/archive.ts";
import { pack } from "./packages.ts";
import { Sandbox } from "./sandbox.ts";
import { need } from "./tools.ts";

export const BACK_ENDS = ["sqlite", "postgres"];
const KINDS = {
  skills: "skill",
  roles: "role",
  agents: "agent",
  memories: "memory",
  integrations: "integration",
};

export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** The environment of a new, empty database and a new place in the bucket. */
async function storesFor(backEnd, context) {
  if (backEnd === "sqlite") return {};
  const { KITBAG_TEST_DATABASE_URL: database, KITBAG_TEST_S3_URL: bucket } = process.env;
  need(
    context,
    database && bucket,
    "PostgreSQL and an S3 store; run `scripts/with-services.sh npm run test:full`",
  );
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await sql(database, `CREATE DATABASE ${name}`);
  onTestFinished(() => sql(database, `DROP DATABASE ${name} WITH (FORCE)`));
  return {
    KITBAG_DATABASE_URL: database.replace(/[^/]*$/, name),
    KITBAG_S3_URL: `${bucket}/${name}`,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}

export const archiveOf = (files) =>
  tarGzOf(
    Object.entries(files).map(([path, value]) => ({
      path,
      bytes: Buffer.from(value.content ?? value),
      executable: Boolean(value.mode),
    })),
  );

export class Registry {
  /** Not yet serving. `box` is the operator's machine. */
  static async on(backEnd = "sqlite", context = undefined) {
    const registry = new Registry();
    registry.box = new Sandbox();
    Object.assign(registry.box.env, await storesFor(backEnd, context));
    return registry;
  }

  /** Serving, with the user `ann`, whose key is the usual one. */
  static async start(backEnd, context, ...flags) {
    const registry = await Registry.on(backEnd, context);
    registry.key = await registry.user("ann");
    return Object.assign(registry, await registry.serve(flags));
  }

  /** One more server on the same stores. */
  async serve(flags = [], env = {}) {
    const { child, done } = this.box.start(["serve --port 0 --data data", ...flags], { env });
    onTestFinished(() => child.kill("SIGKILL") && done);
    const printed = await Promise.race([
      new Promise((resolve) => child.stdout.once("data", resolve)),
      done.then(({ stderr }) => stderr),
    ]);
    expect(printed).toMatch(/^listening on http:\/\/127.0.0.1:\d+\n/);
    return { child, done, printed, url: printed.split(/\s/)[2] };
  }

  /** The actions in the audit log, the oldest first, each with its subject and its detail. */
  async logged(pattern = /./) {
    const { events } = await this.admin("audit --limit 1000");
    const lines = events
      .reverse()
      .map(({ action, subject, detail }) => `${action} ${subject} ${detail}`.trim());
    return lines.filter((line) => pattern.test(line));
  }

  admin = (...args) => this.box.json("admin", ...args, "--data data");
  token = async (name, ...flags) => (await this.admin("token", name, ...flags)).key;

  async user(name, ...flags) {
    await this.admin("user add", name, ...flags);
    return this.token(name, ...(flags.length > 0 ? ["--scope admin"] : []));
  }

  /** `line` is "METHOD /path". A null key is nobody's. */
  async call(line, { key = this.key, body, headers, url = this.url } = {}) {
    const [method, path] = line.split(" ");
    const response = await fetch(url + path, {
      method,
      headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
      body: body?.constructor === Object ? JSON.stringify(body) : body,
      duplex: "half",
      redirect: "manual",
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isJson = response.headers.get("content-type")?.includes("json") && bytes.length > 0;
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      json: isJson ? JSON.parse(bytes) : undefined,
    };
  }

  /** `folder` is as for `pack`, such as "skills/a". */
  put(folder, { files, access = "", ...fields } = {}, options = {}) {
    const [table, name] = folder.split("/");
    const [[path, text]] = Object.entries(pack(folder, fields));
    return this.call(`PUT /api/packages/${KINDS[table]}/${name}?access=${access}`, {
      ...options,
      body: archiveOf({ [path.split("/").at(-1)]: text, ...files }),
    });
  }

  async publish(...given) {
    const { status, json } = await this.put(...given);
    expect(status, JSON.stringify(json)).toBe(201);
    return json;
  }

  search = async (q, more = {}, options = {}) =>
    (await this.call("POST /api/search", { ...options, body: { q, ...more } })).json.results.map(
      ({ name }) => name,
    );

  /** Gives a user a password and signs them in. The result is what `call` takes to be that person. */
  async person(name = "ann", password = "correct horse") {
    const token = (await this.admin("user link", name)).link.split("=")[1];
    await this.call("POST /api/setup", { body: { token, password } });
    const { headers } = await this.call("POST /api/session", { body: { name, password } });
    return { key: null, headers: { cookie: headers.get("set-cookie").split(";")[0], origin: this.url } };
  }

  /** Sends a page's form, as the person in `options`. */
  async submit(path, fields, options) {
    const reply = await this.call(`POST ${path}`, { ...options, body: new URLSearchParams(fields) });
    return { ...reply, text: String(reply.bytes), to: reply.headers.get("location") };
  }

  page = async (path, options) => String((await this.call(`GET ${path}`, options)).bytes);

  async folder(name, parent, options = {}) {
    const { status, json } = await this.call("POST /api/folders", {
      ...options,
      body: { name, parentId: parent?.id },
    });
    expect(status, JSON.stringify(json)).toBe(201);
    return json.folder;
  }

  /** Declares, sends and completes. Gives the first reply that fails, or else the last. */
  async tryUpload(filename, content, folder, { fields, ...options } = {}) {
    const body = {
      filename,
      size: Buffer.byteLength(content),
      folderId: folder?.id,
      intent: "library",
      ...fields,
    };
    const declared = await this.call("POST /api/assets/uploads", { ...options, body });
    if (declared.status !== 201) return declared;
    const { id, url } = declared.json.upload;
    const sent = await this.call("PUT ", { ...options, url, body: content });
    return sent.status === 200 ? this.call(`POST /api/assets/uploads/${id}/complete`, options) : sent;
  }

  async upload(...given) {
    const { status, json } = await this.tryUpload(...given);
    expect(status, JSON.stringify(json)).toBe(201);
    return json.asset;
  }

  pull = async ({ id }, options) => (await this.call(`GET /api/folders/${id}`, options)).json;

  /** Runs SQL on the database behind the server's back. */
  async sql(text) {
    const { KITBAG_DATABASE_URL: url } = this.box.env;
    if (url) return sql(url, text);
    const db = new Libsql(this.box.path("data/registry.db"));
    db.exec("PRAGMA busy_timeout = 5000");
    const rows = text.startsWith("SELECT") ? db.prepare(text).all() : db.exec(text);
    db.close();
    return rows;
  }

  /** Gives a machine this registry and a key. */
  use(box = new Sandbox(), key = this.key) {
    Object.assign(box.env, { KITBAG_REGISTRY: this.url, KITBAG_TOKEN: key });
    return box;
  }
}

/** A cable to the service at `url`, which can be pulled. */
export async function cableTo(url) {
  const through = new URL(url);
  const [port, sockets] = [through.port, new Set()];
  const cable = { isIn: true };
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one);
      one
        .on("error", () => {})
        .on("close", () => other.destroy())
        .pipe(other);
    }
    if (!cable.isIn) near.destroy();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  cable.pull = () => {
    cable.isIn = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cable.pull();
    server.close();
  });
  through.port = server.address().port;
  return Object.assign(cable, { url: through.href });
}
