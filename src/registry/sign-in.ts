/** Passwords: the one-time links that set one, and signing in with it. */
import { KitbagError } from "../core/errors.ts";
import { sha256 } from "../core/tree.ts";
import type { KeyRequest, NewKey } from "../protocol/wire.ts";
import type { Account, Caller, SignedIn } from "./access.ts";
import { accountOf, addUser, hasAdmin, rowNamed, type UserRow } from "./accounts.ts";
import { record } from "./audit.ts";
import { alone, type Database, type Queries, type Reader } from "./db.ts";
import { createKey, secret } from "./keys.ts";
import { hashPassword, isPassword } from "./passwords.ts";
import { startSession } from "./sessions.ts";
import { countAttempt, forgive } from "./throttle.ts";

const LINK_MS = 7 * 86_400_000;
/** Failures in one window. The first alone must not let a stranger lock somebody out. */
const FAILURES = { nameAtAddress: 10, address: 100, name: 200 };

/** Gives the path of a link that sets a user's password, or with no user makes the first admin. */
export async function makeLink(db: Queries, caller: Caller, user?: Account): Promise<string> {
  const token = secret("setup");
  await db.run("DELETE FROM links WHERE user_id = ? OR expires_at < ?", user?.id ?? null, Date.now());
  await db.run("INSERT INTO links VALUES (?, ?, ?)", sha256(token), user?.id ?? null, Date.now() + LINK_MS);
  if (user) await record(db, caller, "user.link", user.name);
  return `/setup?token=${token}`;
}

/** Whose link it is; no user for the first admin's. */
export async function openLink(db: Reader, token: string): Promise<{ user?: Account }> {
  const link = await db.get<{ user_id: number | null }>(
    "SELECT user_id FROM links WHERE hash = ? AND expires_at > ?",
    sha256(token),
    Date.now(),
  );
  const row = link?.user_id
    ? await db.get<UserRow>("SELECT * FROM users WHERE id = ? AND disabled = 0", link.user_id)
    : undefined;
  if (link && (link.user_id ? row : !(await hasAdmin(db)))) return { user: row && accountOf(row) };
  throw new KitbagError(
    "NOT_FOUND",
    "this link has been used, has expired or is not whole",
    (await hasAdmin(db))
      ? "ask an admin of this registry for a new one"
      : "copy all of it from the terminal, or start `kitbag serve` again for a new one",
  );
}

export async function useLink(
  database: Database,
  address: string,
  token: string,
  name: string,
  password: string,
): Promise<Account> {
  await openLink(database, token);
  const hash = await hashPassword(password);
  return database.write(async (db) => {
    await alone(db);
    const user = (await openLink(db, token)).user ?? (await addUser(db, { scopes: [], address }, name, true));
    await db.run("DELETE FROM links WHERE hash = ?", sha256(token));
    await storePassword(db, { user, address }, hash);
    return user;
  });
}

async function storePassword(
  db: Queries,
  caller: Pick<SignedIn, "user" | "address">,
  hash: string,
): Promise<void> {
  await db.run("UPDATE users SET password = ? WHERE id = ?", hash, caller.user.id);
  await db.run("DELETE FROM sessions WHERE user_id = ?", caller.user.id);
  await record(db, caller, "user.password", caller.user.name);
}

/** Somebody who has just given their password, and so can do all that their account can. */
async function provenBy(
  database: Database,
  address: string,
  typed: string,
  password: string,
): Promise<SignedIn> {
  const name = typed.trim().toLowerCase();
  const limits = {
    [`sign-in ${name} ${address}`]: FAILURES.nameAtAddress,
    [`sign-in from ${address}`]: FAILURES.address,
    [`sign-in as ${name}`]: FAILURES.name,
  };
  await countAttempt(database, "failed sign-ins", limits);
  const row = await rowNamed(database, name);
  if (!(await isPassword(password, row?.password)) || !row || row.disabled)
    throw new KitbagError(
      "SIGN_IN_REQUIRED",
      "the name or the password is wrong",
      "try again, or ask an admin for a link that sets a new password",
    );
  await database.write((db) => forgive(db, limits));
  return { user: accountOf(row), scopes: ["admin"], address };
}

export async function signIn(
  database: Database,
  address: string,
  name: string,
  password: string,
  request: KeyRequest,
): Promise<NewKey> {
  const caller = await provenBy(database, address, name, password);
  return database.write((db) => createKey(db, caller, caller.user, request));
}

/** Gives the session's token. */
export async function signInPerson(
  database: Database,
  address: string,
  name: string,
  password: string,
): Promise<string> {
  const caller = await provenBy(database, address, name, password);
  return database.write((db) => startSession(db, caller));
}

/** It ends every session of the account. */
export async function changePassword(
  database: Database,
  address: string,
  name: string,
  old: string,
  password: string,
): Promise<void> {
  const caller = await provenBy(database, address, name, old);
  const hash = await hashPassword(password);
  await database.write((db) => storePassword(db, caller, hash));
}
