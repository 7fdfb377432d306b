/** Approves or rejects a request. A request's digest never changes, so an approval is of exactly the files that were shown. */

import { KitbagError } from "../../core/errors.ts";
import { inRange } from "../../core/versions.ts";
import { labelOf } from "../../kinds/kinds.ts";
import type { Decision, Review } from "../../protocol/company.ts";
import type { Access } from "../../protocol/wire.ts";
import type { SignedIn } from "../identity/access.ts";
import { authorize } from "../identity/access.ts";
import { refundArchive } from "../identity/quota.ts";
import { changeAccess, lockPackage, updateLatest } from "../packages/maintenance.ts";
import { isWider, type PackageRow, type ReleaseRow } from "../packages/packages.ts";
import { dependenciesOf, findRelease, listReleases } from "../packages/releases.ts";
import { approved } from "../packages/version-states.ts";
import type { Database, DbReader, DbTransaction } from "../storage/db.ts";
import { timeOf } from "../storage/db.ts";
import type { RowOf } from "../storage/tables.ts";
import { closeReview, findReview, labelOfReview } from "./requests.ts";

/** Of two decisions at once, the second is told of the first. */
export const decide = (
  db: Database,
  caller: SignedIn,
  typedId: string,
  { decision, comment }: Decision,
): Promise<Review> =>
  db.write(async (tx) => {
    const found = await findReview(tx, caller, typedId);
    const row = await lockPackage(tx, caller, found);
    const review = await tx
      .selectFrom("reviews")
      .selectAll()
      .where("id", "=", found.id)
      .executeTakeFirstOrThrow();
    const label = labelOfReview(found);
    authorize(caller, `review.${decision}`, {
      label,
      requesterId: review.user_id,
      isMaintainer: row.isMaintainer,
    });
    if (review.state !== "pending")
      throw new KitbagError(
        "CHANGED_MEANWHILE",
        `${label} was already ${review.state} by ${review.decided_by}`,
        "nothing was changed",
      );
    const note = comment.replace(/\r\n?/g, "\n").trim();
    const release = review.version === null ? undefined : await findRelease(tx, row, review.version);
    if (decision === "approve") {
      if (release) await releaseVersion(tx, caller, row, release, note);
      if (review.access) await widenAccess(tx, caller, row, review.access);
      await closeReview(tx, caller, row, review, "approved", note);
    } else {
      if (release) await deleteVersion(tx, row, release);
      const isOwn = review.user_id === caller.user.id || (row.isMaintainer && !caller.isReviewer);
      await closeReview(tx, caller, row, review, isOwn ? "withdrawn" : "rejected", note);
    }
    // The caller's place among the reviewers has not changed, so the request is still theirs to see.
    return findReview(tx, caller, typedId);
  });

async function releaseVersion(
  tx: DbTransaction,
  { user }: SignedIn,
  row: PackageRow,
  release: ReleaseRow,
  comment: string,
): Promise<void> {
  const recalled = (await listReleases(tx, row)).find(
    ({ digest, state }) => digest === release.digest && state === "recalled",
  );
  if (recalled)
    throw new KitbagError(
      "RECALLED",
      `the same files have been recalled as ${labelOf(row)} ${recalled.version}: ${recalled.reason}`,
      "reject this version",
    );
  await requireReleasedDependencies(tx, row, release);
  const change = approved({ by: user.name, at: timeOf(Date.now()), comment });
  await tx.updateTable("releases").set(change).where("id", "=", release.id).execute();
  await updateLatest(tx, row);
}

async function requireReleasedDependencies(
  db: DbReader,
  row: PackageRow,
  release: ReleaseRow,
): Promise<void> {
  for (const need of dependenciesOf(release).filter(({ optional }) => !optional)) {
    const offered = await db
      .selectFrom("packages")
      .innerJoin("releases", "package_id", "packages.id")
      .select("version")
      .where((eb) => eb.and({ kind: need.kind, name: need.name, state: "ok" as const }))
      .execute();
    if (!offered.some(({ version }) => inRange(version, need.range ?? undefined)))
      throw new KitbagError(
        "DEPENDENCY_MISSING",
        `${labelOf(row)} ${release.version} needs ${labelOf(need)} ${need.range ?? "in any version"}, which is not released`,
        "approve that first, or reject this one",
      );
  }
}

async function widenAccess(
  tx: DbTransaction,
  caller: SignedIn,
  row: PackageRow,
  access: Access,
): Promise<void> {
  authorize(caller, "package.setAccess", { ...row, access, isChange: true });
  // Another request may have widened it further meanwhile.
  if (isWider(access, row.access)) await changeAccess(tx, caller, row, access);
}

/** Nobody could install it, so its number is free again. `admin gc` removes its archive. */
async function deleteVersion(tx: DbTransaction, row: PackageRow, release: RowOf<"releases">): Promise<void> {
  await tx.deleteFrom("releases").where("id", "=", release.id).execute();
  if (!(await listReleases(tx, row)).some(({ digest }) => digest === release.digest))
    await refundArchive(tx, release.user_id, release.size);
}
