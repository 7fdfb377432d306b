/** Finds the installed package that a typed name means. */
import { KitbagError } from "../core/errors.ts";
import { type PackageId, splitId } from "../core/kinds.ts";
import { diskKey, folderName } from "../core/paths.ts";
import { compareText, didYouMean } from "../core/text.ts";
import type { Workspace } from "./workspace.ts";

/** Every package in the manifest or the lock, sorted. */
export const installedIds = ({ manifest, lock }: Workspace): PackageId[] =>
  [...new Set([...manifest.entries.keys(), ...lock.keys()])].sort(compareText);

export function findInstalled(space: Workspace, ids: readonly PackageId[], typed: string): PackageId {
  const { kind, name } = splitId(typed);
  const key = diskKey(folderName(name));
  const found = ids.find(
    (id) => diskKey(splitId(id).name) === key && (kind ?? splitId(id).kind) === splitId(id).kind,
  );
  if (found) return found;
  const where = space.scope.global ? "globally" : "in this project";
  const suggestion = didYouMean(
    name,
    ids.map((id) => splitId(id).name),
  );
  const hint = space.scope.global
    ? "`kitbag list -g` shows what kitbag installed; it leaves everything else alone"
    : "`kitbag list` shows what kitbag installed here; pass `-g` for your personal packages";
  throw new KitbagError("NOT_INSTALLED", `kitbag has not installed "${name}" ${where}${suggestion}`, hint);
}
