/** Requests for approval: making them, closing them and listing them. The package is locked while one changes. */

import { sql } from "kysely";
import { KitbagError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import type { Named } from "../../kinds/kinds.ts";
import { idOf, labelOf } from "../../kinds/kinds.ts";
import type { Review } from "../../protocol/company.ts";
import type { Access } from "../../protocol/wire.ts";
import type { SignedIn } from "../identity/access.ts";
import { asReader, readerTypeOf } from "../identity/access.ts";
import { record } from "../identity/audit.ts";
import { maintainedBy } from "../identity/visibility.ts";
import type { PackageRow } from "../packages/packages.ts";
import type { DbReader, DbTransaction } from "../storage/db.ts";
import { hasRows, listOf, timeOf } from "../storage/db.ts";
import type { RowOf } from "../storage/tables.ts";
import { announce, describeRequest } from "./announcements.ts";

type ReviewRow = RowOf<"reviews">;
type Subject = Pick<ReviewRow, "version" | "digest" | "access">;

const auditSubjectOf = (row: Named, { version }: Pick<Subject, "version">): string =>
  version === null ? idOf(row) : `${idOf(row)}@${version}`;

export async function requestReview(tx: DbTransaction, caller: SignedIn, row: PackageRow, subject: Subject) {
  const { id } = await tx
    .insertInto("reviews")
    .values({
      ...subject,
      package_id: row.id,
      user_id: caller.user.id,
      state: "pending",
      created_at: Date.now(),
    })
    .returning("id")
    .executeTakeFirstOrThrow();
  const detail = [subject.digest, subject.access].filter(Boolean).join(" ");
  await record(tx, caller, "review.request", auditSubjectOf(row, subject), detail);
  await announce(tx, caller, { type: "review.requested", row, ...subject, reviewId: id });
}

const pendingOf = (db: DbReader, { id }: PackageRow) =>
  db.selectFrom("reviews").selectAll().where("package_id", "=", id).where("state", "=", "pending");

/** Asks for wider access. It takes the place of an earlier request for another level. */
export async function requestAccess(tx: DbTransaction, caller: SignedIn, row: PackageRow, access: Access) {
  if (await hasRows(pendingOf(tx, row).where("access", "=", access))) return;
  await withdrawWidening(tx, caller, row);
  await requestReview(tx, caller, row, { version: null, digest: null, access });
}

/** A maintainer has chosen another access level, so no approval that comes later may widen it. */
export async function withdrawWidening(tx: DbTransaction, caller: SignedIn, row: PackageRow): Promise<void> {
  for (const review of await pendingOf(tx, row).where("access", "is not", null).execute()) {
    if (review.version === null) {
      await closeReview(tx, caller, row, review, "withdrawn", "");
      continue;
    }
    // The version itself goes on waiting.
    const { id: reviewId, access } = review;
    await tx.updateTable("reviews").set("access", null).where("id", "=", reviewId).execute();
    await record(tx, caller, "review.withdraw", idOf(row), access ?? "");
    await announce(tx, caller, {
      type: "review.withdrawn",
      row,
      version: null,
      digest: null,
      access,
      reviewId,
    });
  }
}

const AUDIT_ACTIONS = { approved: "review.approve", rejected: "review.reject", withdrawn: "review.withdraw" };

export async function closeReview(
  tx: DbTransaction,
  caller: SignedIn,
  row: PackageRow,
  review: ReviewRow,
  state: keyof typeof AUDIT_ACTIONS,
  comment: string,
): Promise<void> {
  const { id, version, digest, access } = review;
  const outcome = { state, comment, decided_by: caller.user.name, decided_at: Date.now() };
  await tx.updateTable("reviews").set(outcome).where("id", "=", id).execute();
  const detail = [digest, access, oneLine(comment)].filter(Boolean).join(" ");
  await record(tx, caller, AUDIT_ACTIONS[state], auditSubjectOf(row, review), detail);
  await announce(tx, caller, {
    type: `review.${state}`,
    row,
    version,
    digest,
    access,
    reviewId: id,
    note: comment,
  });
}

interface ReviewFilter {
  readonly id?: number;
  readonly names?: readonly string[];
  /** "pending" by default. */
  readonly which?: "pending" | "decided" | "all";
  readonly limit?: number;
}

/** The newest first. Reviewers and admins see every request, and others those of the packages that they maintain. */
export async function listReviews(
  db: DbReader,
  caller: SignedIn,
  filter: ReviewFilter = {},
): Promise<Review[]> {
  const { id, names, which = "pending", limit = 5000 } = filter;
  const reader = readerTypeOf(caller);
  let query = db
    .selectFrom("reviews")
    .innerJoin("packages", "packages.id", "reviews.package_id")
    .innerJoin("users", "users.id", "reviews.user_id")
    .selectAll("reviews")
    .select(["kind", "packages.name", "packages.access as present_access", "users.name as requester"])
    .select((eb) => {
      const earlier = eb
        .selectFrom("reviews as earlier")
        .select("earlier.id")
        .whereRef("earlier.package_id", "=", "reviews.package_id")
        .whereRef("earlier.version", "=", "reviews.version")
        .whereRef("earlier.id", "<", "reviews.id")
        .whereRef("earlier.digest", "<>", "reviews.digest");
      return eb.exists(earlier).as("is_resent");
    })
    .orderBy("reviews.id", "desc")
    .limit(limit);
  if (reader !== "admin" && reader !== "reviewer") query = query.where(maintainedBy(sql.val(caller.user.id)));
  if (id !== undefined) query = query.where("reviews.id", "=", id);
  if (names) query = query.where("packages.name", "in", listOf(db, names));
  if (which !== "all") query = query.where("state", which === "pending" ? "=" : "<>", "pending");
  return (await query.execute()).map((row) => ({
    id: row.id,
    kind: row.kind,
    name: row.name,
    version: row.version,
    digest: row.digest,
    access: row.access ?? row.present_access,
    widensAccess: row.access !== null,
    isResent: Boolean(row.is_resent),
    state: row.state,
    requestedBy: row.requester,
    requestedAt: timeOf(row.created_at),
    decidedBy: row.decided_by,
    decidedAt: row.decided_at === null ? null : timeOf(row.decided_at),
    comment: row.comment,
  }));
}

/** `typedId` comes from an address. */
export async function findReview(db: DbReader, caller: SignedIn, typedId: string): Promise<Review> {
  const id = /^\d{1,15}$/.test(typedId) ? Number(typedId) : 0;
  const [review] = await listReviews(db, asReader(caller), { id, which: "all" });
  if (review) return review;
  throw new KitbagError(
    "NOT_FOUND",
    "there is no such review that you can see",
    "only a package's maintainers and the reviewers can see one",
  );
}

export const labelOfReview = (review: Review): string =>
  describeRequest({ ...review, access: review.widensAccess ? review.access : null });

/** A sentence that says who rejected the same files before, if anybody did. */
export async function earlierRejection(
  db: DbReader,
  named: Named,
  digest: string,
): Promise<string | undefined> {
  const rejected = await db
    .selectFrom("packages")
    .innerJoin("reviews", "package_id", "packages.id")
    .select(["decided_by", "comment"])
    .where((eb) => eb.and({ kind: named.kind, name: named.name, digest, state: "rejected" as const }))
    .orderBy("reviews.id", "desc")
    .executeTakeFirst();
  const comment = rejected?.comment ? `: ${oneLine(rejected.comment)}` : "";
  return (
    rejected && `the same files of ${labelOf(named)} were rejected before by ${rejected.decided_by}${comment}`
  );
}
