/** Somebody who may read a package but not its dependencies cannot install it. These warnings point out such packages. */

import { compareText } from "../../core/text.ts";
import { labelOf, type Named } from "../../kinds/kinds.ts";
import type { Access } from "../../protocol/wire.ts";
import { asReader, type SignedIn } from "../identity/access.ts";
import type { DbReader } from "../storage/db.ts";
import { findPackages, isWider, type PackageRow, readableDependants } from "./packages.ts";
import { dependenciesOf, findRelease } from "./releases.ts";

type WithAccess = Named & { readonly access: Access };

const MAX_NAMED = 20;

const describeMismatch = (dependant: WithAccess, needed: WithAccess): string =>
  `${labelOf(dependant)} is ${dependant.access} and needs ${labelOf(needed)}, which is ${needed.access}${dependant.access === needed.access ? " to other people" : ""}, so not everybody who can read it can install it`;

/** Warns of each dependency that fewer people can read than can read `pkg`. */
export const narrowerDependencies = (pkg: WithAccess, dependencies: readonly WithAccess[]): string[] =>
  dependencies
    .filter(({ access }) => isWider(pkg.access, access))
    .map((dependency) => describeMismatch(pkg, dependency));

/** Warns about the dependencies of the package's latest version. */
export async function dependencyWarnings(db: DbReader, caller: SignedIn, row: PackageRow): Promise<string[]> {
  const latest = await findRelease(db, row, row.latest ?? "");
  const dependencies = await findPackages(db, asReader(caller), dependenciesOf(latest));
  dependencies.sort((a, b) => compareText(a.name, b.name) || compareText(a.kind, b.kind));
  return narrowerDependencies(row, dependencies);
}

/** Warns about the packages that depend on `row`. Those that the caller may not read are not mentioned. */
export async function dependantWarnings(db: DbReader, caller: SignedIn, row: PackageRow): Promise<string[]> {
  if (row.access === "public") return [];
  const ourMaintainers = db.selectFrom("maintainers").select("user_id").where("package_id", "=", row.id);
  const ourTeams = db.selectFrom("grants").select("team_id").where("package_id", "=", row.id);
  const dependants = await readableDependants(db, asReader(caller), row)
    .where((eb) => {
      if (row.access === "internal") return eb("access", "=", "public");
      const theirs = eb.selectFrom("maintainers").selectAll().whereRef("package_id", "=", "packages.id");
      const theirTeams = eb.selectFrom("grants").selectAll().whereRef("package_id", "=", "packages.id");
      return eb.or([
        eb("access", "<>", "private"),
        eb.exists(theirs.where("user_id", "not in", ourMaintainers)),
        eb.exists(theirTeams.where("team_id", "not in", ourTeams)),
      ]);
    })
    .execute();
  const more = dependants.length - MAX_NAMED;
  return [
    ...dependants.slice(0, MAX_NAMED).map((dependant) => describeMismatch(dependant, row)),
    ...(more > 0 ? [`the same goes for ${more} more that need ${labelOf(row)}`] : []),
  ];
}
