/** What maintainers do to a package that is there: yank and recall, set its access, and add and remove each other. */
import { KitbagError } from "../core/errors.ts";
import { idOf, labelOf, type Named } from "../core/kinds.ts";
import { EVERYTHING } from "../core/needs.ts";
import type { Access, Dependency } from "../protocol/wire.ts";
import { preferred } from "../resolve/versions.ts";
import { AS_ADMIN, asReader, can, type SignedIn } from "./access.ts";
import { accountNamed } from "./accounts.ts";
import { record } from "./audit.ts";
import type { Database, Queries } from "./db.ts";
import { findPackage, type PackageRow, type ReleaseRow } from "./packages.ts";
import { reindex } from "./search-index.ts";

/** The package's row, which no other transaction can change until this one ends. */
export async function locked(db: Queries, { kind, name }: Named): Promise<PackageRow> {
  const [row] = await db.all<PackageRow>(
    "UPDATE packages SET revision = revision + 1 WHERE name = ? AND kind = ? RETURNING *",
    name,
    kind,
  );
  return row as PackageRow;
}

export const isMaintainer = async (
  db: Pick<Queries, "get">,
  caller: SignedIn,
  { id }: PackageRow,
): Promise<boolean> =>
  can(caller, "admin") ||
  (await db.get(
    "SELECT user_id FROM maintainers WHERE package_id = ? AND user_id = ?",
    id,
    caller.user.id,
  )) !== undefined;

/** Gives the package as it is afterwards. */
function maintain(
  database: Database,
  caller: SignedIn,
  named: Named,
  work: (db: Queries, row: PackageRow) => Promise<void>,
): Promise<PackageRow> {
  return database.write(async (db) => {
    await findPackage(db, asReader(caller), named);
    const row = await locked(db, named);
    if (!(await isMaintainer(db, caller, row)))
      throw new KitbagError(
        "FORBIDDEN",
        `${caller.user.name} is not a maintainer of ${labelOf(row)}`,
        caller.user.admin ? AS_ADMIN : "ask one of them; `kitbag owner list` names them",
      );
    await work(db, row);
    return (await db.get<PackageRow>("SELECT * FROM packages WHERE id = ?", row.id)) as PackageRow;
  });
}

/** Brings all that follows from the latest release up to date: the description, the dependants and the search index. */
export async function settleLatest(db: Queries, row: PackageRow): Promise<void> {
  const versions = await db.all<{ version: string }>(
    "SELECT version FROM releases WHERE package_id = ? AND state = 'ok'",
    row.id,
  );
  const latest = preferred(versions)[0]?.version ?? null;
  if (latest === row.latest) return;
  const [old, now] = await Promise.all(
    [row.latest, latest].map((version) =>
      db.get<{ description: string; needs: string; terms: string }>(
        "SELECT description, needs, terms FROM releases WHERE package_id = ? AND version = ?",
        row.id,
        version,
      ),
    ),
  );
  await db.run(
    "UPDATE packages SET latest = ?, description = ?, updated_at = ? WHERE id = ?",
    latest,
    now?.description ?? row.description,
    Date.now(),
    row.id,
  );
  await db.run("DELETE FROM dependants WHERE package_id = ?", row.id);
  const needs: Dependency[] = JSON.parse(now?.needs ?? "[]");
  for (const needed of new Set(needs.filter(({ name }) => name !== EVERYTHING).map(idOf)))
    await db.run("INSERT INTO dependants VALUES (?, ?)", needed, row.id);
  await reindex(db, [{ id: row.id, old: old?.terms, now: now?.terms }]);
}

/** A recall covers every version with those bytes. It is lifted only by going back to "ok", never by a plain yank. */
export const setState = (
  database: Database,
  caller: SignedIn,
  named: Named,
  version: string,
  state: ReleaseRow["state"],
  reason?: string,
): Promise<PackageRow> =>
  maintain(database, caller, named, async (db, row) => {
    const release = await db.get<ReleaseRow>(
      "SELECT id, state, digest FROM releases WHERE package_id = ? AND version = ?",
      row.id,
      version,
    );
    if (!release) throw new KitbagError("VERSION_NOT_FOUND", `${labelOf(row)} has no version ${version}`);
    if (state === "recalled" && !reason?.trim())
      throw new KitbagError(
        "REQUEST_INVALID",
        "a recall needs a reason",
        "say what is wrong with `--reason`; everybody who has it installed will read that",
      );
    if (state === "yanked" && release.state === "recalled")
      throw new KitbagError(
        "RECALLED",
        `${labelOf(row)} ${version} is recalled, which is more than yanked`,
        "lift the recall first, with `--undo`",
      );
    const isOfBytes = state === "recalled" || release.state === "recalled";
    await db.run(
      `UPDATE releases SET state = ?, reason = ? WHERE package_id = ? AND ${isOfBytes ? "digest" : "version"} = ?`,
      state,
      reason?.trim() || null,
      row.id,
      isOfBytes ? release.digest : version,
    );
    await record(
      db,
      caller,
      { ok: "unyank", yanked: "yank", recalled: "recall" }[state],
      `${idOf(row)}@${version}`,
      reason,
    );
    await settleLatest(db, row);
  });

export async function changeAccess(
  db: Queries,
  caller: SignedIn,
  row: PackageRow,
  access: Access,
): Promise<void> {
  if (access === row.access) return;
  await db.run("UPDATE packages SET access = ? WHERE id = ?", access, row.id);
  await record(db, caller, "access", idOf(row), access);
}

export const setAccess = (
  database: Database,
  caller: SignedIn,
  named: Named,
  access: Access,
): Promise<PackageRow> =>
  maintain(database, caller, named, (db, row) => changeAccess(db, caller, row, access));

export const setMaintainer = (
  database: Database,
  caller: SignedIn,
  named: Named,
  name: string,
  is: boolean,
): Promise<PackageRow> =>
  maintain(database, caller, named, async (db, row) => {
    const user = await accountNamed(db, name);
    const sql = is
      ? "INSERT INTO maintainers VALUES (?, ?) ON CONFLICT DO NOTHING"
      : "DELETE FROM maintainers WHERE package_id = ? AND user_id = ?";
    const changed = await db.run(sql, row.id, user.id);
    if (!changed && !is)
      throw new KitbagError(
        "NOT_FOUND",
        `${user.name} is not a maintainer of ${labelOf(row)}`,
        "`kitbag owner list` names them",
      );
    if (!(await db.get("SELECT user_id FROM maintainers WHERE package_id = ?", row.id)))
      throw new KitbagError(
        "STILL_NEEDED",
        `${user.name} is the last maintainer of ${labelOf(row)}`,
        "add another first",
      );
    if (changed) await record(db, caller, is ? "owner.add" : "owner.remove", idOf(row), user.name);
  });
