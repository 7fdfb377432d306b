/** `kitbag admin`: the operator's commands. They use the stores directly, whether or not a server is running. */

import { join } from "node:path";
import { KitbagError } from "../../core/errors.ts";
import { absolutePath } from "../../core/paths.ts";
import { registryUrl } from "../../core/registry-url.ts";
import { count, listSome } from "../../core/text.ts";
import type { Context } from "../../host/context.ts";
import { ioError } from "../../host/files.ts";
import { idOf } from "../../kinds/kinds.ts";
import { SCOPES } from "../../protocol/wire.ts";
import { OPERATOR } from "../../registry/identity/access.ts";
import { accountNamed, addUser, allUsers, changeUser } from "../../registry/identity/accounts.ts";
import { events } from "../../registry/identity/audit.ts";
import { createKey, isActive, isScope, keysOf, revokeKey } from "../../registry/identity/keys.ts";
import { makeLink } from "../../registry/identity/sign-in.ts";
import { packagesOnlyOf } from "../../registry/packages/handover.ts";
import { type BackupSummary, backUp, restore } from "../../registry/storage/backup.ts";
import { deleteSpareFile } from "../../registry/storage/disk-space.ts";
import { StorageFull, Unavailable } from "../../registry/storage/errors.ts";
import {
  explainOpening,
  openStorage,
  type Storage,
  type StorageOptions,
} from "../../registry/storage/storage.ts";
import { collectGarbage, fsck } from "../../registry/storage/upkeep.ts";
import { duration, type FlagName, type Flags, wholeNumber } from "../flags.ts";
import type { Handler, HandlerFlags } from "../handler.ts";
import type { Printer } from "../printer.ts";
import { openSession } from "../session.ts";
import { type Cell, dim } from "../terminal.ts";

const DAY_MS = 86_400_000;

/** Rethrows a storage error with its cause, which the operator may see but an HTTP caller may not. */
export function throwWithCause(error: unknown): never {
  if (!(error instanceof Unavailable)) throw error;
  throw new KitbagError(
    error.code,
    `${error.message}: ${error.reason}`,
    error instanceof StorageFull
      ? "make room on that disk; `kitbag admin gc --older-than 10m` deletes unfinished uploads and unused blobs"
      : "check `--data`, KITBAG_DATABASE_URL, KITBAG_S3_URL and the AWS_ keys",
  );
}

const dataFolder = (ctx: Context, { data }: Flags<"data">): string =>
  absolutePath(data ?? join(ctx.kitbagHome, "registry"), ctx.cwd, ctx.home);

type OpenOptions = Omit<StorageOptions, "data" | "isExplicit">;

/** Opens the storage that `--data` and the environment name. */
export const openStorageFor = (ctx: Context, flags: Flags<"data">, options: OpenOptions): Promise<Storage> =>
  openStorage(ctx, { ...options, isExplicit: flags.data !== undefined, data: dataFolder(ctx, flags) });

interface AdminSession<Names extends FlagName> {
  readonly store: Storage;
  readonly argument: string;
  readonly rest: readonly string[];
  readonly flags: HandlerFlags<Names | "data">;
  readonly out: Printer;
  readonly ctx: Context;
}

/** Opens the store for `work`. If the disk is full, it deletes the spare file and tries once more. */
export const adminCommand =
  <Names extends FlagName = never>(
    work: (session: AdminSession<Names>) => Promise<void>,
    options: OpenOptions = { mustExist: true },
  ): Handler<Names | "data"> =>
  async ([argument = "", ...rest], flags, out) => {
    const { ctx } = openSession(flags, out);
    const attempt = async (): Promise<void> => {
      const store = await openStorageFor(ctx, flags, options);
      await work({ store, argument, rest, flags, out, ctx }).finally(() => store.db.close());
    };
    await attempt()
      .catch(async (error: unknown) => {
        const isDatabaseFull = error instanceof StorageFull && error.part === "database";
        const mayHaveSpare = isDatabaseFull && !ctx.env.KITBAG_DATABASE_URL;
        if (!mayHaveSpare || !(await deleteSpareFile(dataFolder(ctx, flags)))) throw error;
        out.warn(
          "storage/spare-deleted",
          "the disk is full, so its spare file was deleted to make room; the next `kitbag serve` writes it again",
        );
        await attempt();
      })
      .catch(throwWithCause);
  };

const printTable = (out: Printer, value: object, titles: string[], rows: Cell[][]): void =>
  out.result(value, (paint) => paint.table([titles.map(dim), ...rows]));

export const runUserAdd = adminCommand<"admin">(async ({ store, argument, flags, out }) => {
  const { name, admin } = await store.db.write((tx) => addUser(tx, OPERATOR, argument, flags.admin ?? false));
  out.result({ name, admin }, () => [`Added ${admin ? "the admin " : ""}${name}`]);
  const data = flags.data === undefined ? "" : ` --data ${flags.data}`;
  out.note(
    "admin/next-steps",
    `\`kitbag admin token ${name}${data}\` makes a key, and \`kitbag admin user link ${name}${data}\` a link that sets a password`,
  );
}, {});

export const runUserLink = adminCommand<"url">(async ({ store, argument, flags, out }) => {
  const base = flags.url === undefined ? "" : registryUrl(flags.url);
  const link =
    base + (await store.db.write(async (tx) => makeLink(tx, OPERATOR, await accountNamed(tx, argument))));
  out.result({ link }, () => [link]);
  if (!base) out.note("admin/relative-link", "put the registry's address before it, or give `--url`");
  out.note(
    "admin/next-steps",
    `send this link to ${argument}, who opens it to set up how they sign in; it works once, within a week`,
  );
});

export const runUserList = adminCommand(async ({ store, out }) => {
  const users = await allUsers(store.db);
  const rows = users.map(({ name, admin, disabled, createdAt }) => [
    name,
    createdAt.slice(0, 10),
    admin ? "admin" : "",
    disabled ? "disabled" : "",
  ]);
  printTable(out, { users }, ["user", "added"], rows);
});

export const runUserDisable = adminCommand(async ({ store, argument, flags, out }) => {
  const user = await changeUser(store.db, OPERATOR, argument, { disabled: true });
  const unmaintained = (await packagesOnlyOf(store.db, await accountNamed(store.db, user.name))).map(idOf);
  out.result({ ...user, unmaintained }, () => [`${user.name} is disabled, and so are their keys`]);
  const data = flags.data === undefined ? "" : ` --data ${flags.data}`;
  if (unmaintained.length > 0)
    out.warn(
      "admin/unmaintained",
      `no enabled user maintains ${listSome(unmaintained, 20)} now; hand them on with \`kitbag admin user transfer ${user.name} <user or team:name>${data}\``,
    );
});

export const runUserEnable = adminCommand(async ({ store, argument, out }) => {
  const user = await changeUser(store.db, OPERATOR, argument, { disabled: false });
  out.result(user, () => [`${user.name} is enabled`]);
  const keys = await keysOf(store.db, OPERATOR, await accountNamed(store.db, user.name));
  const live = keys.filter(isActive);
  if (live.length > 0)
    out.note(
      "admin/keys-enabled",
      `${user.name} can use ${count(live.length, "API key")} again; \`kitbag admin keys ${user.name}\` lists them`,
    );
});

export const runToken = adminCommand<"scope" | "expires" | "name">(
  async ({ store, argument, flags, out }) => {
    const scopes = flags.scope?.flatMap((list) => list.split(/[\s,]+/));
    const unknown = scopes?.find((name) => !isScope(name));
    if (unknown !== undefined)
      throw new KitbagError("USAGE", `there is no scope "${unknown}"`, `use ${SCOPES.join(", ")}`);
    const lifetimeMs = duration(flags, "expires");
    const request = {
      name: flags.name ?? "admin token",
      scopes: scopes?.filter(isScope),
      expiresInDays: lifetimeMs === undefined ? undefined : Math.max(lifetimeMs, 1) / DAY_MS,
    };
    const made = await store.db.write(async (tx) =>
      createKey(tx, OPERATOR, await accountNamed(tx, argument), request),
    );
    out.result(made, () => [made.key]);
  },
);

export const runKeys = adminCommand(async ({ store, argument, out }) => {
  const keys = await keysOf(store.db, OPERATOR, await accountNamed(store.db, argument));
  const rows = keys.map(({ id, name, scopes, lastUsedAt, expiresAt, revokedAt }) => [
    id,
    name,
    scopes.join(" "),
    lastUsedAt?.slice(0, 10) ?? "never",
    revokedAt ? "revoked" : (expiresAt?.slice(0, 10) ?? "never"),
  ]);
  printTable(out, { keys }, ["id", "name", "scopes", "last used", "expires"], rows);
});

export const runRevoke = adminCommand(async ({ store, argument, out }) => {
  const key = await revokeKey(store.db, OPERATOR, argument);
  out.result(key, () => [`Revoked ${key.id}`]);
});

export const runAudit = adminCommand<"limit">(async ({ store, flags, out }) => {
  const entries = await events(store.db, wholeNumber(flags, "limit") ?? 50);
  const rows = entries.map(({ at, actor, action, subject, detail }) => [
    at.slice(0, 19),
    actor,
    action,
    subject,
    detail,
  ]);
  printTable(out, { events: entries }, ["when", "who", "did", "to"], rows.reverse());
});

const describeCounts = ({ users, packages, releases }: BackupSummary): string =>
  `${count(users, "user")}, ${count(packages, "package")}, ${count(releases, "version")}`;

function warnOfLostBlobs(out: Printer, { damaged }: BackupSummary, result: string): void {
  for (const { blob, problem, usedBy } of damaged)
    out.warn(
      "backup/lost-blob",
      `the blob ${blob} is ${problem}, so ${result}${usedBy.length > 0 ? `; it holds ${listSome(usedBy, 20)}` : ""}`,
      { subject: blob },
    );
  if (damaged.length > 0)
    out.note(
      "backup/recover-blob",
      "if an earlier backup has such a blob, copy it from there into the registry's blob store",
    );
}

const describeLostBlobs = ({ damaged }: BackupSummary): string =>
  damaged.length > 0 ? `, without ${count(damaged.length, "blob")}` : "";

export const runBackup = adminCommand(async ({ store, argument, out, ctx }) => {
  const path = absolutePath(argument, ctx.cwd, ctx.home);
  const counts = await backUp(store, path).catch((error: unknown) => {
    // It is the backup's disk that is full, and not the registry's.
    throw ioError(
      error instanceof StorageFull && error.part === "blob store" ? error.cause : error,
      `write in ${argument}`,
    );
  });
  out.failed = counts.damaged.length > 0;
  out.result({ path, ...counts }, (paint) => [
    paint.text(`Backed up to ${argument}: ${describeCounts(counts)}${describeLostBlobs(counts)}`),
  ]);
  warnOfLostBlobs(out, counts, "the backup does not have it");
});

export const runRestore = adminCommand<"force">(
  async ({ store, argument, flags, out, ctx }) => {
    const counts = await restore(store, absolutePath(argument, ctx.cwd, ctx.home), flags.force).catch(
      (error: unknown) => explainOpening(store.db, error),
    );
    out.result(counts, () => [`Restored ${describeCounts(counts)}${describeLostBlobs(counts)}`]);
    warnOfLostBlobs(out, counts, "it was not restored");
  },
  { migrates: false },
);

export const runFsck = adminCommand(async ({ store, out }) => {
  const { releases, problems } = await fsck(store);
  out.failed = problems.length > 0;
  const advice = out.failed
    ? `${count(problems.length, "problem")}; a blob can be copied back from a backup`
    : "no problems";
  out.result({ ok: !out.failed, releases, problems }, (paint) => [
    ...problems.map((line) => paint.text(line, "red")),
    `Checked ${count(releases, "version")}: ${advice}`,
  ]);
});

export const runGc = adminCommand<"olderThan" | "force" | "dryRun">(async ({ store, flags, out }) => {
  const { removed, uploads } = await collectGarbage(store, duration(flags, "olderThan") ?? DAY_MS, flags);
  out.result({ dryRun: flags.dryRun ?? false, removed, uploads }, () => [
    `${flags.dryRun ? "Would remove" : "Removed"} ${count(removed.length, "blob")} that nothing names${uploads > 0 ? `, and ${count(uploads, "unfinished upload")}` : ""}`,
  ]);
});
