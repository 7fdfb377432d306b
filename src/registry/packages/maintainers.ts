/** Who maintains a package, and which teams may read it. A package always keeps a maintainer who can sign in. */

import type { Expression } from "kysely";
import { KitbagError } from "../../core/errors.ts";
import type { Named } from "../../kinds/kinds.ts";
import { idOf, labelOf } from "../../kinds/kinds.ts";
import type { GrantLevel, PackageAccess } from "../../protocol/company.ts";
import type { Account, Caller, SignedIn } from "../identity/access.ts";
import { accountNamed } from "../identity/accounts.ts";
import { record } from "../identity/audit.ts";
import type { TeamRow } from "../identity/teams.ts";
import { isTeamLabel, teamLabel, teamNamed } from "../identity/teams.ts";
import type { Database, DbReader, DbTransaction } from "../storage/db.ts";
import { maintain } from "./maintenance.ts";
import type { PackageRow } from "./packages.ts";
import { findMaintained } from "./packages.ts";

/** `name` is a user's, or "team:" and a team's. */
export function setMaintainer(
  db: Database,
  caller: SignedIn,
  named: Named,
  name: string,
  isMaintainer: boolean,
): Promise<PackageRow> {
  if (isTeamLabel(name)) return setGrant(db, caller, named, name, isMaintainer ? "maintain" : null);
  return maintain(db, caller, named, async (tx, row) => {
    if (isMaintainer) return addMaintainer(tx, caller, row, name);
    const user = await accountNamed(tx, name);
    if (!(await removeMaintainer(tx, caller, row, user)))
      throw new KitbagError(
        "NOT_FOUND",
        `${user.name} is not a maintainer of ${labelOf(row)}`,
        "`kitbag owner list` names them",
        { browser: {} },
      );
    await requireMaintainer(tx, row, user.name);
  });
}

/** A null level takes the team's access away. */
export const setGrant = (
  db: Database,
  caller: SignedIn,
  named: Named,
  typedTeam: string,
  level: GrantLevel | null,
): Promise<PackageRow> =>
  maintain(db, caller, named, async (tx, row) => {
    const team = await teamNamed(tx, typedTeam);
    const earlier = await grant(tx, caller, row, team, level);
    if (!earlier && !level)
      throw new KitbagError(
        "NOT_FOUND",
        `the team ${team.name} has been granted nothing on ${labelOf(row)}`,
        "`kitbag access list` shows who has",
        { browser: {} },
      );
    if (earlier === "maintain" && level !== earlier) await requireMaintainer(tx, row, teamLabel(team.name));
  });

/** Returns the level that the team had before. The package must be locked. */
export async function grant(
  tx: DbTransaction,
  caller: Caller,
  row: PackageRow,
  team: TeamRow,
  level: GrantLevel | null,
): Promise<GrantLevel | undefined> {
  const key = { package_id: row.id, team_id: team.id };
  const earlier = await tx
    .deleteFrom("grants")
    .where((eb) => eb.and(key))
    .returning("level")
    .executeTakeFirst();
  if (level)
    await tx
      .insertInto("grants")
      .values({ ...key, level })
      .execute();
  const detail = `${teamLabel(team.name)} ${level ?? earlier?.level}`;
  if (level !== (earlier?.level ?? null))
    await record(tx, caller, level ? "access.grant" : "access.revoke", idOf(row), detail);
  return earlier?.level;
}

export async function addMaintainer(tx: DbTransaction, caller: Caller, row: PackageRow, name: string) {
  const user = await accountNamed(tx, name);
  if (user.disabled)
    throw new KitbagError(
      "REQUEST_INVALID",
      `${user.name} is disabled, and so cannot be made a maintainer of ${labelOf(row)}`,
      "choose another user, or ask an admin to enable this one",
    );
  const insert = tx.insertInto("maintainers").values({ package_id: row.id, user_id: user.id });
  const { numInsertedOrUpdatedRows } = await insert.onConflict((on) => on.doNothing()).executeTakeFirst();
  if (numInsertedOrUpdatedRows) await record(tx, caller, "owner.add", idOf(row), user.name);
}

/** Returns whether they were a maintainer. */
export async function removeMaintainer(tx: DbTransaction, caller: Caller, row: PackageRow, user: Account) {
  const link = tx.deleteFrom("maintainers").where("package_id", "=", row.id).where("user_id", "=", user.id);
  const wasMaintainer = (await link.executeTakeFirst()).numDeletedRows > 0;
  if (wasMaintainer) await record(tx, caller, "owner.remove", idOf(row), user.name);
  return wasMaintainer;
}

/** A query for the users who maintain a package, in person or through a team. */
export function maintainingUsers(db: DbReader, packageId: number | Expression<number>) {
  const inPerson = db.selectFrom("maintainers").select("user_id").where("package_id", "=", packageId);
  const inTeams = db
    .selectFrom("grants")
    .innerJoin("members", "members.team_id", "grants.team_id")
    .select("user_id")
    .where("level", "=", "maintain")
    .where("package_id", "=", packageId);
  return db
    .selectFrom("users")
    .select(["users.id", "disabled"])
    .where("users.id", "in", inPerson.union(inTeams));
}

/** Throws if nobody is left to maintain the package, now that `removed` does not. */
export async function requireMaintainer(db: DbReader, row: PackageRow, removed: string): Promise<void> {
  const left = await maintainingUsers(db, row.id).execute();
  if (left.some(({ disabled }) => !disabled)) return;
  throw new KitbagError(
    "STILL_NEEDED",
    left.length === 0
      ? `${removed} is the last maintainer of ${labelOf(row)}`
      : `without ${removed}, every maintainer of ${labelOf(row)} would be a disabled user`,
    "add another first",
  );
}

/** Which teams may read a package is known only to those who can change it. */
export async function listAccess(db: DbReader, caller: SignedIn, named: Named): Promise<PackageAccess> {
  return accessTo(db, await findMaintained(db, caller, named));
}

export async function accessTo(db: DbReader, { id, kind, name, access }: PackageRow): Promise<PackageAccess> {
  const users = db.selectFrom("maintainers").innerJoin("users", "id", "user_id").select("name");
  const teams = db.selectFrom("grants").innerJoin("teams", "id", "team_id").select(["name as team", "level"]);
  return {
    kind,
    name,
    access,
    users: (await users.where("package_id", "=", id).orderBy("name").execute()).map((user) => user.name),
    teams: await teams.where("package_id", "=", id).orderBy("name").execute(),
  };
}
