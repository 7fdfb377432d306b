import { idOf, type Named } from "../../kinds/kinds.ts";
import { ACCESS, type Access, type SearchResult } from "../../protocol/wire.ts";
import {
  asReader,
  authorize,
  type Caller,
  noSuchPackage,
  type PackageResource,
  readerTypeOf,
  seesPending,
} from "../identity/access.ts";
import type { ReaderType } from "../identity/visibility.ts";
import { grantsTo, hasPendingReview, maintainedBy, visibleTo } from "../identity/visibility.ts";
import { type DbReader, listOf, timeOf } from "../storage/db.ts";
import { precompiled, type QueryParameter } from "../storage/precompiled.ts";
import type { RowOf } from "../storage/tables.ts";

/** The columns that are small enough to cache for every release. */
export const RELEASE_COLUMNS = [
  "id",
  "package_id",
  "version",
  "digest",
  "blob",
  "size",
  "state",
  "reason",
  "recalled_by_admin",
  "needs",
  "created_at",
  "approval",
  "provenance",
  "upstream",
] as const;

/** `showsPending` says that the row was found for a caller who may see what waits for approval. */
export type PackageRow = RowOf<"packages"> & { readonly showsPending?: boolean };
export type ReleaseRow = Pick<RowOf<"releases">, (typeof RELEASE_COLUMNS)[number]>;

export async function findPackage(db: DbReader, caller: Caller, named: Named) {
  const row = await lookUpPackage(db, caller, named);
  if (!row) throw noSuchPackage(named);
  authorize(caller, "package.read", row);
  return row;
}

/** For reading what only a package's maintainers and admins may know. */
export async function findMaintained(db: DbReader, caller: Caller, named: Named): Promise<PackageRow> {
  const row = await findPackage(db, asReader(caller), named);
  authorize(caller, "package.maintain", row);
  return row;
}

/** Looks a package up whether or not the caller may read it. The result has what `authorize` needs to decide that. */
export async function lookUpPackage(
  db: DbReader,
  caller: Caller,
  { kind, name }: Named,
): Promise<(PackageRow & PackageResource) | undefined> {
  const { user, isReviewer } = caller;
  const asker = user ? (isReviewer ? "reviewer" : "member") : "guest";
  // Callers with the same input share one row, so the input has all that `showsPending` depends on.
  const input = { kind, name, userId: user?.id ?? null, reader: readerTypeOf(caller) };
  const row = await packageByName.firstTogether(db, input, asker);
  if (!row) return undefined;
  const found = Object.assign(row, {
    isMaintainer: Boolean(row.maintains),
    isGranted: Boolean(row.has_grant),
    isToReview: Boolean(row.has_review),
    showsPending: false,
  });
  found.showsPending = seesPending(caller, found);
  return found;
}

const packageByName = precompiled(
  (db, param: QueryParameter<Named & { userId: number | null }>, asker: "guest" | "member" | "reviewer") =>
    db
      .selectFrom("packages")
      .selectAll()
      .$if(asker !== "guest", (query) =>
        query.select((eb) => [
          eb.parens(maintainedBy(param("userId"))).as("maintains"),
          eb.exists(grantsTo(param("userId"))).as("has_grant"),
        ]),
      )
      .$if(asker === "reviewer", (query) =>
        query.select((eb) => eb.parens(hasPendingReview()).as("has_review")),
      )
      .where("name", "=", param("name"))
      .where(param("kind"), "=", (eb) => eb.ref("kind")),
);

/** Whether more people can read at the level `access` than at the level `other`. */
export const isWider = (access: Access, other: Access): boolean =>
  ACCESS.indexOf(access) < ACCESS.indexOf(other);

/** Who a reply is for, which decides whether a shared cache may keep it. */
export const audienceOf = (row: PackageRow, ...releases: Pick<ReleaseRow, "state">[]): Access =>
  row.released && releases.every(({ state }) => state !== "pending") ? row.access : "private";

/** Packages that do not exist, or that the caller may not read, are left out. */
export async function findPackages(
  db: DbReader,
  caller: Caller,
  wanted: readonly Named[],
): Promise<PackageRow[]> {
  const ids = new Set(wanted.map(idOf));
  const input = { names: wanted.map(({ name }) => name), userId: caller.user?.id ?? null };
  return (await packagesByName.all(db, input, readerTypeOf(caller))).filter((row) => ids.has(idOf(row)));
}

const packagesByName = precompiled(
  (db, param: QueryParameter<{ names: string[]; userId: number | null }>, reader: ReaderType) =>
    db
      .selectFrom("packages")
      .selectAll()
      .where("name", "in", listOf(db, param("names")))
      .where(visibleTo(reader, param("userId"))),
);

export const resultOf = (row: PackageRow): SearchResult => ({
  kind: row.kind,
  name: row.name,
  version: row.latest ?? "",
  description: row.description,
  access: row.access,
  updatedAt: timeOf(row.updated_at),
});

/** A query for the packages whose latest version depends on `row`, and that the caller may read. */
export const readableDependants = (db: DbReader, caller: Caller, row: PackageRow) =>
  db
    .selectFrom("dependants")
    .innerJoin("packages", "id", "package_id")
    .selectAll("packages")
    .where("needed", "=", idOf(row))
    .where((eb) => visibleTo(readerTypeOf(caller), eb.val(caller.user?.id ?? null)))
    .orderBy("name")
    .orderBy("kind");

export const dependantsOf = async (db: DbReader, caller: Caller, row: PackageRow): Promise<SearchResult[]> =>
  (await readableDependants(db, caller, row).limit(1000).execute()).map(resultOf);
