/** Checks that the registry has what a new version needs. */

import { KitbagError } from "../../core/errors.ts";
import { indented } from "../../core/text.ts";
import { inRange } from "../../core/versions.ts";
import { EVERYTHING } from "../../kinds/dependencies.ts";
import type { Named } from "../../kinds/kinds.ts";
import { idOf, labelOf } from "../../kinds/kinds.ts";
import type { ReleaseDependency } from "../../protocol/wire.ts";
import type { SignedIn } from "../identity/access.ts";
import { asReader } from "../identity/access.ts";
import type { PackageRow } from "../packages/packages.ts";
import { findPackages } from "../packages/packages.ts";
import type { Registry } from "../registry.ts";
import { listReviews } from "../reviews/requests.ts";

/**
 * Returns the required dependencies, or throws if the registry lacks a suitable version of any. One that waits for
 * approval counts, so that several packages can be sent together. It has to be approved first.
 */
export async function requireDependencies(
  { db, catalogue }: Registry,
  caller: SignedIn,
  named: Named,
  needs: readonly ReleaseDependency[],
): Promise<readonly PackageRow[]> {
  const required = needs.filter(({ name, optional }) => name !== EVERYTHING && !optional);
  const rows = required.length > 0 ? await findPackages(db, asReader(caller), required) : [];
  const found = new Map((await catalogue.describeAll(rows)).map(({ value }) => [idOf(value), value]));
  const waiting =
    rows.length > 0 && caller.settings.reviewTeam !== undefined
      ? (await listReviews(db, asReader(caller), { names: rows.map(({ name }) => name) })).filter(
          ({ version }) => version,
        )
      : [];
  const lines = required.flatMap((need) => {
    const pkg = found.get(idOf(need));
    if (pkg?.versions.some(({ version, yanked }) => !yanked && inRange(version, need.range ?? undefined)))
      return [];
    if (
      waiting.some(
        (review) => idOf(review) === idOf(need) && inRange(review.version ?? "", need.range ?? undefined),
      )
    )
      return [];
    return pkg
      ? `${labelOf(need)} ${need.range ?? "in any version"}, and ${pkg.latest ? `the latest is ${pkg.latest}` : pkg.versions.length > 0 ? "every version is yanked" : "none is released"}`
      : labelOf(need);
  });
  if (lines.length === 0) return rows;
  throw new KitbagError(
    "DEPENDENCY_MISSING",
    `${labelOf(named)} needs what the registry does not have${indented(lines)}`,
    "publish that first, as with `kitbag publish <source> -s <name>`; given several packages, `publish` goes in the right order",
    { browser: { hint: "publish that first, or mend whatever kept it out" } },
  );
}
