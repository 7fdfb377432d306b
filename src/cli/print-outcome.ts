/** Reports what `add`, `install` or `remove` changed. */
import type { Locked } from "../core/lock.ts";
import { count } from "../core/text.ts";
import type { Outcome, PackageChange } from "../install/change.ts";
import type { Scope } from "../install/scope.ts";
import type { Skipped } from "../ops/add.ts";
import type { Output } from "./output.ts";
import { revisionOf } from "./print-package.ts";
import type { Cell, Painter, Style } from "./terminal.ts";

const MARKS: Readonly<Record<Exclude<PackageChange["action"], "unchanged">, readonly [string, Style]>> = {
  added: ["+", "green"],
  restored: ["+", "green"],
  updated: ["~", "yellow"],
  removed: ["-", "red"],
};

export const skippedJson = ({ name, path, error: { code, message } }: Skipped): object => ({
  name,
  path: path || ".",
  code,
  message,
});

export function printOutcome(
  out: Output,
  scope: Scope,
  outcome: Outcome & { skipped?: readonly Skipped[] },
  dryRun = false,
): void {
  const { packages, backups, skipped = [] } = outcome;
  const reported = (path: string): string => scope.reported(path);
  const json = (): object => ({
    dryRun,
    packages: packages.map(({ kind, name, action, before, after = before, paths, removedPaths }) => ({
      kind,
      name,
      action,
      version: after?.version ?? null,
      source: after?.source ?? null,
      commit: after?.commit ?? null,
      digest: after?.digest ?? null,
      paths: paths.map(reported),
      removedPaths: removedPaths.map(reported),
    })),
    skipped: skipped.map(skippedJson),
    backups: backups.map(({ path, backup }) => ({ path: reported(path), backup: reported(backup) })),
  });
  out.result(out.json && json(), (paint) => [
    ...paint
      .table(packages.flatMap((change) => rowsOf(change, scope)))
      .map((line) => line.replace("  ", " ")),
    ...backups.map(({ path, backup }) =>
      paint.text(
        `${dryRun ? "would move" : "moved"} your ${scope.key(path)} to the backup ${scope.key(backup)}`,
      ),
    ),
    summary(paint, packages, skipped.length, dryRun),
  ]);
}

function rowsOf({ action, name, before, after, paths, removedPaths }: PackageChange, scope: Scope): Cell[][] {
  if (action === "unchanged") return [];
  const row = (
    [text, style]: readonly [string, Style],
    revision: string,
    where: readonly string[],
  ): Cell[] => [
    { text, style },
    { text: name, style: "bold" },
    revision,
    { text: where.map((path) => scope.key(path)).join(", "), style: "dim" },
  ];
  return [
    ...(after ? [row(MARKS[action], revisionChange(before, after), paths)] : []),
    ...(!after || removedPaths.length > 0
      ? [row(MARKS.removed, after ? "" : revisionOf(before), removedPaths)]
      : []),
  ];
}

function revisionChange(before: Locked | undefined, after: Locked): string {
  if (!before || (before.digest === after.digest && before.commit === after.commit)) return revisionOf(after);
  const views: ((locked: Locked) => string | undefined)[] = [
    revisionOf,
    ({ commit }) => commit?.slice(0, 7),
    ({ digest }) => digest?.slice("sha256:".length, "sha256:".length + 7) ?? "link",
  ];
  const view = views.find((one) => one(before) && one(after) && one(before) !== one(after));
  return view ? `${view(before)} -> ${view(after)}` : revisionOf(after);
}

function summary(
  paint: Painter,
  packages: readonly PackageChange[],
  skipped: number,
  dryRun: boolean,
): string {
  const total = (action: string): number => packages.filter((change) => change.action === action).length;
  const parts = [...Object.keys(MARKS), "unchanged"]
    .filter(total)
    .map((action) => `${total(action)} ${action}`);
  if (skipped > 0) parts.push(`${skipped} skipped`);
  if (packages.length === 0) return "Nothing to do: there are no packages";
  if (total("unchanged") === packages.length && skipped === 0) {
    return `Up to date: ${count(packages.length, "package")} ${packages.length === 1 ? "matches" : "match"} the lock`;
  }
  return paint.text(`${parts.join(", ")}${dryRun ? " (dry run: nothing was written)" : ""}`);
}
