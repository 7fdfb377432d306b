import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { isError, KitbagError } from "../../core/errors.ts";
import { isLoopback } from "../../core/registry-url.ts";
import type { Identity, NewKey } from "../../protocol/wire.ts";
import { type Login, readLogins, storeLogin } from "../../sources/logins.ts";
import { RegistryApi } from "../../sources/registry-api.ts";
import type { Runner } from "../command-row.ts";
import { addressOf, connect } from "../connect.ts";
import type { Flags } from "../flags.ts";
import { openSession, type Session } from "../session.ts";

const piped = (): string => readFileSync(0, "utf8").replace(/^\uFEFF|\r?\n$/g, "");

async function loginFrom(
  { ctx, confirm }: Session,
  url: string,
  { token, user, passwordStdin, scope }: Flags,
): Promise<Login> {
  const given =
    token === "-" ? piped() : (token ?? (user === undefined && !confirm ? ctx.env.KITBAG_TOKEN : undefined));
  if (given?.trim()) return { key: given.trim() };
  if (passwordStdin ? user === undefined : !confirm)
    throw new KitbagError(
      "USAGE",
      "there is no terminal to ask in",
      "pipe a key to `--token -`, or a password to `--user <name> --password-stdin`",
    );
  const ask = async (question: string, isSecret = false): Promise<string> =>
    (await import("../picker.ts")).ask(question, isSecret);
  const name = user ?? (await ask(`Your name at ${url} (or nothing, to paste a key)`));
  if (name === "") return { key: (await ask("API key", true)).trim() };
  const password = passwordStdin ? piped() : await ask("Password", true);
  const { key, id } = await new RegistryApi(ctx, url, "").json<NewKey>("POST", "/api/login", {
    name,
    password,
    key: {
      name: `login on ${hostname()}`.slice(0, 100),
      scopes: scope?.flatMap((one) => one.split(/[\s,]+/)),
    },
  });
  return { key, id };
}

/** A key that `login` made is of no use to anybody once it is forgotten. */
async function revoke({ ctx }: Session, url: string, login: Login | undefined): Promise<void> {
  if (!login?.id) return;
  await new RegistryApi(ctx, url, login.key)
    .json("DELETE", `/api/keys/${login.id}`)
    .catch((error: unknown) => {
      if (!isError(error)) throw error;
      if (error.code !== "SIGN_IN_REQUIRED")
        ctx.report.warn(`the key ${login.id} could not be revoked: ${error.message}`);
    });
}

export const runLogin: Runner = async ([typed], flags, out) => {
  const session = openSession(flags, out);
  const { ctx } = session;
  const url = addressOf(session, typed);
  // The variable's key is for a registry that the user named, and a cloned manifest may name any.
  const isNamed = typed !== undefined || url === ctx.registry;
  if (url.startsWith("http:") && !isLoopback(url.slice("http://".length)))
    out.warn(`${url} is not https, so others on the network can read your key`);
  const login = await loginFrom(
    { ...session, ctx: isNamed ? ctx : { ...ctx, env: { ...ctx.env, KITBAG_TOKEN: undefined } } },
    url,
    flags,
  );
  const { name, key } = await new RegistryApi(ctx, url, login.key).json<Identity>("GET", "/api/whoami");
  const earlier = readLogins(ctx).get(url);
  storeLogin(ctx, url, login);
  if (earlier?.key !== login.key) await revoke(session, url, earlier);
  out.result({ registry: url, name, scopes: key?.scopes }, (paint) => [
    paint.text(`Signed in to ${url} as ${name}`),
  ]);
};

export const runLogout: Runner = async ([typed], flags, out) => {
  const session = openSession(flags, out);
  const url = addressOf(session, typed);
  const login = readLogins(session.ctx).get(url);
  await revoke(session, url, login);
  if (login) storeLogin(session.ctx, url);
  out.result({ registry: url, wasSignedIn: login !== undefined }, () => [
    login ? `Signed out of ${url}` : `You were not signed in to ${url}`,
  ]);
};

export const runWhoami: Runner = async (_args, flags, out) => {
  const api = connect(openSession(flags, out));
  const { name, admin, key } = await api.json<Identity>("GET", "/api/whoami");
  if (!key) throw api.notOne();
  const ends = key.expiresAt ? `, until ${key.expiresAt.slice(0, 10)}` : "";
  out.result({ registry: api.url, name, admin, scopes: key.scopes, expiresAt: key.expiresAt }, (paint) => [
    paint.text(name),
  ]);
  out.note(`at ${api.url}, with the scopes ${key.scopes.join(", ")}${ends}`);
};
