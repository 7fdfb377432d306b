/** What maintainers do to a published package: yank and recall its versions, and set its access level. */

import { KitbagError } from "../../core/errors.ts";
import { preferred } from "../../core/versions.ts";
import { idOf, labelOf, type Named } from "../../kinds/kinds.ts";
import type { Access, PublishableKind } from "../../protocol/wire.ts";
import type { Caller } from "../identity/access.ts";
import { asReader, authorize, may, noSuchPackage, reviewersOf, type SignedIn } from "../identity/access.ts";
import { record } from "../identity/audit.ts";
import { announce } from "../reviews/announcements.ts";
import { requestAccess, withdrawWidening } from "../reviews/requests.ts";
import { reindex } from "../search/search-index.ts";
import type { Database, DbTransaction } from "../storage/db.ts";
import { dependantWarnings, dependencyWarnings } from "./access-warnings.ts";
import { findPackage, isWider, lookUpPackage, type PackageRow } from "./packages.ts";
import { dependenciesOf, findRelease } from "./releases.ts";
import type { RequestedState } from "./version-states.ts";
import { TRANSITIONS } from "./version-states.ts";

/** Raises the package's revision and returns its row. No other transaction can change the package until this one ends. */
export async function lockPackage(
  tx: DbTransaction,
  caller: Caller,
  named: Named & { kind: PublishableKind },
) {
  const update = tx.updateTable("packages").set("revision", (eb) => eb("revision", "+", 1));
  await update.where("name", "=", named.name).where("kind", "=", named.kind).execute();
  const row = await lookUpPackage(tx, caller, named);
  if (!row) throw noSuchPackage(named);
  return row;
}

/** Runs `work` on the locked package if the caller may maintain it, and returns the updated row. */
export function maintain(
  db: Database,
  caller: SignedIn,
  named: Named,
  work: (tx: DbTransaction, row: PackageRow) => Promise<void>,
): Promise<PackageRow> {
  return db.write(async (tx) => {
    const row = await lockPackage(tx, caller, await findPackage(tx, asReader(caller), named));
    authorize(caller, "package.maintain", row);
    await work(tx, row);
    const changed = tx.selectFrom("packages").selectAll().where("id", "=", row.id);
    return { ...(await changed.executeTakeFirstOrThrow()), showsPending: row.showsPending };
  });
}

/** Works out the latest version again, and updates what follows from it: the description, the dependants and the search index. */
export async function updateLatest(tx: DbTransaction, row: PackageRow): Promise<void> {
  const releases = tx.selectFrom("releases").select("version").where("package_id", "=", row.id);
  const latest = preferred(await releases.where("state", "=", "ok").execute())[0]?.version ?? null;
  if (latest === row.latest) return;
  const old = await findRelease(tx, row, row.latest ?? "");
  const current = await findRelease(tx, row, latest ?? "");
  const description = current?.description ?? row.description;
  const change = { latest, description, released: 1, updated_at: Date.now() };
  await tx.updateTable("packages").set(change).where("id", "=", row.id).execute();
  await tx.deleteFrom("dependants").where("package_id", "=", row.id).execute();
  for (const needed of new Set(dependenciesOf(current).map(idOf)))
    await tx.insertInto("dependants").values({ needed, package_id: row.id }).execute();
  await reindex(tx, [{ id: row.id, oldTerms: old?.terms, terms: current?.terms }]);
}

/** Yanks or recalls a version. The state "ok" lifts its recall if it has one, and otherwise its yank. */
export const setState = (
  db: Database,
  caller: SignedIn,
  named: Named,
  version: string,
  state: RequestedState,
  reason?: string,
): Promise<PackageRow> =>
  maintain(db, caller, named, async (tx, row) => {
    const release = await findRelease(tx, row, version);
    if (!release) throw new KitbagError("VERSION_NOT_FOUND", `${labelOf(row)} has no version ${version}`);
    const resource = { ...named, version, isRecalledByAdmin: release.recalled_by_admin === 1 };
    const transition = TRANSITIONS[release.state][state];
    if (typeof transition === "function")
      throw transition(`${labelOf(row)} ${version}`, may(caller, "version.change", resource));
    if (transition.needsReason && !reason?.trim())
      throw new KitbagError(
        "REQUEST_INVALID",
        "a recall needs a reason",
        "say what is wrong with `--reason`; everybody who has it installed will read that",
        { browser: { hint: "say what is wrong; everybody who has it installed will read that" } },
      );
    authorize(caller, "version.change", resource);
    const { action, appliesBy } = transition;
    await tx
      .updateTable("releases")
      .set(transition.set(reason?.trim() || null, caller.user.admin))
      .where("package_id", "=", row.id)
      .where(appliesBy, "=", release[appliesBy])
      .where("state", "<>", "pending")
      .execute();
    if (state === "recalled")
      await announce(tx, caller, {
        type: "version.recalled",
        row,
        version,
        digest: release.digest,
        note: reason,
      });
    await record(tx, caller, action, `${idOf(row)}@${version}`, reason);
    await updateLatest(tx, row);
  });

/** Checks the access level that a maintainer asks for, and says whether a reviewer has to approve it first. */
export function needsApproval(caller: Caller, row: PackageRow, access: Access): boolean {
  authorize(caller, "package.setAccess", { ...row, access, isChange: access !== row.access });
  return caller.settings.reviewTeam !== undefined && isWider(access, row.access);
}

export const awaitedAccess = (caller: Caller, row: PackageRow, access: Access): string =>
  `${labelOf(row)} stays ${row.access} until ${reviewersOf(caller.settings)} approves making it ${access}`;

export async function changeAccess(
  tx: DbTransaction,
  caller: SignedIn,
  row: PackageRow,
  access: Access,
): Promise<void> {
  if (access === row.access) return;
  await tx.updateTable("packages").set({ access }).where("id", "=", row.id).execute();
  await record(tx, caller, "access", idOf(row), access);
}

/** The warnings name the packages that some of their readers can no longer install. */
export async function setAccess(
  db: Database,
  caller: SignedIn,
  named: Named,
  access: Access,
): Promise<PackageRow & { warnings: string[] }> {
  let warnings: string[] = [];
  const changed = await maintain(db, caller, named, async (tx, row) => {
    if (needsApproval(caller, row, access)) {
      warnings = [awaitedAccess(caller, row, access)];
      return requestAccess(tx, caller, row, access);
    }
    await withdrawWidening(tx, caller, row);
    await changeAccess(tx, caller, row, access);
    warnings = await dependantWarnings(tx, caller, { ...row, access });
    warnings.push(...(await dependencyWarnings(tx, caller, { ...row, access })));
  });
  return { ...changed, warnings };
}
