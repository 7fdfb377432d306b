/** Finds what lies around a package in its source. */

import { joinPath, slashRelative } from "../core/paths.ts";
import type { Context } from "../host/context.ts";
import { repositoryAround } from "../host/repository.ts";
import { folderSnapshot } from "./folder.ts";
import type { Snapshot } from "./snapshot.ts";
import type { Source } from "./source.ts";

export interface Surroundings {
  readonly snapshot: Snapshot;
  /** The package's path in the snapshot. */
  readonly path: string;
}

/** The files around a package, which for a local folder are its whole repository. A registry or a site has none. */
export function surroundingsOf(
  ctx: Context,
  { folder, snapshot }: Source,
  path: string,
): Surroundings | undefined {
  const root = folder === undefined ? undefined : repositoryAround(folder);
  if (folder === undefined || root === undefined || root === folder) return snapshot && { snapshot, path };
  return {
    snapshot: folderSnapshot(ctx, root, { shown: slashRelative(ctx.cwd, root), hidden: new Set() }),
    path: joinPath(slashRelative(root, folder), path),
  };
}
