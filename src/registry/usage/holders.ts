/** Which projects hold which versions. A project holds a version if its lock has the same files, from whatever source. */

import type { Expression, SqlBool } from "kysely";
import { expressionBuilder, sql } from "kysely";
import { rcompare } from "semver";
import { compareText } from "../../core/text.ts";
import { groupBy } from "../../core/values.ts";
import type { Named } from "../../kinds/kinds.ts";
import type { Holder, Recall } from "../../protocol/usage.ts";
import type { Caller, SignedIn } from "../identity/access.ts";
import { readerTypeOf } from "../identity/access.ts";
import { visibleTo } from "../identity/visibility.ts";
import { findMaintained } from "../packages/packages.ts";
import type { DbReader } from "../storage/db.ts";
import { timeOf } from "../storage/db.ts";
import type { Tables } from "../storage/tables.ts";

export interface Holding extends Holder {
  readonly packageId: number;
  readonly projectId: number;
}

/** For the packages that meet the condition, by project and then with the highest version first. */
export async function holdingsOf(db: DbReader, packages: Expression<SqlBool>): Promise<Holding[]> {
  const by = (column: "digest" | "upstream_digest") =>
    db
      .selectFrom("packages")
      .innerJoin("releases", "package_id", "packages.id")
      .innerJoin("holdings", "holdings.digest", `releases.${column}`)
      .innerJoin("projects", "projects.id", "project_id")
      .innerJoin("users", "users.id", "projects.user_id")
      .select(["package_id", "project_id", "version", "releases.digest", "state", "reported_at"])
      .select(["projects.name as project", "users.name as reporter"])
      .where(packages)
      .where("state", "<>", "pending");
  const rows = await by("digest").unionAll(by("upstream_digest")).execute();
  rows.sort(
    (a, b) =>
      compareText(a.project, b.project) ||
      compareText(a.reporter, b.reporter) ||
      rcompare(a.version, b.version),
  );
  // A digest cannot tell apart the versions that have the same files, so the highest stands for them all.
  return [...groupBy(rows, (row) => `${row.project_id} ${row.package_id} ${row.digest}`).values()].map(
    ([row]) => ({
      packageId: row.package_id,
      projectId: row.project_id,
      project: row.project,
      version: row.version,
      digest: row.digest,
      recalled: row.state === "recalled",
      reportedBy: row.reporter,
      reportedAt: timeOf(row.reported_at),
    }),
  );
}

/** Only a package's maintainers and admins may know who uses it. */
export async function holdersOf(db: DbReader, caller: SignedIn, named: Named): Promise<Holder[]> {
  const row = await findMaintained(db, caller, named);
  const holdings = await holdingsOf(db, expressionBuilder<Tables, "packages">()("packages.id", "=", row.id));
  return holdings.map(({ packageId, projectId, ...holder }) => holder);
}

/** The recalled versions of the packages that the caller may read. */
export async function listRecalls(db: DbReader, caller: Caller): Promise<Recall[]> {
  const rows = await db
    .selectFrom("releases")
    .innerJoin("packages", "packages.id", "package_id")
    .select(["kind", "name", "version", "reason", "digest", "upstream_digest"])
    .where("state", "=", sql.lit("recalled"))
    .where(visibleTo(readerTypeOf(caller), sql.val(caller.user?.id ?? null)))
    .orderBy("releases.id")
    .execute();
  return rows.map(({ digest, upstream_digest, reason, ...row }) => ({
    ...row,
    reason: reason ?? "",
    digests: upstream_digest ? [digest, upstream_digest] : [digest],
  }));
}
