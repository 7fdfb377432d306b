/** An author's folder, seen in three ways: as it is on disk, as git would store it, and as it would be published. */

import { dirname, join } from "node:path";
import { leftOutByName } from "../../core/files/left-out.ts";
import { baseOf, slashRelative } from "../../core/paths.ts";
import type { Context } from "../../host/context.ts";
import { exists, lstat, readIfPresent, realPath } from "../../host/files.ts";
import { repositoryAround } from "../../host/repository.ts";
import { ignoreFiles } from "../../pack/ignore-files.ts";
import { folderSnapshot } from "../../sources/folder.ts";
import { filtered } from "../../sources/snapshot.ts";
import { PACKED_MARK } from "./write-folder.ts";

export type AuthorFolder = ReturnType<typeof openAuthorFolder>;

/**
 * `start` is the real path that the user named, and `hidden` has absolute paths to skip. The paths in the result are
 * relative to the top of the repository, because links may lead anywhere in it and its ignore files apply to all of it.
 */
export function openAuthorFolder(ctx: Context, start: string, hidden: readonly string[]) {
  const folder = lstat(start)?.isDirectory() ? start : dirname(start);
  const root = repositoryAround(folder) ?? folder;
  const chosen = slashRelative(root, start);
  const cwd = realPath(ctx.cwd);
  const show = (path: string): string => slashRelative(cwd, join(root, path)) || ".";
  const read = (path: string) =>
    lstat(join(root, path))?.isFile() ? readIfPresent(join(root, path)) : undefined;
  const ignoredBy = ignoreFiles(read, chosen);
  const skipped = new Set(hidden.map((path) => slashRelative(root, realPath(path))));
  const isAboveChosen = (path: string): boolean => `${chosen}/`.startsWith(`${path}/`);

  const onDisk = folderSnapshot(ctx, root, { shown: show(""), hidden: new Set() });
  const inGit = filtered(
    { ...onDisk, show },
    (path, isFolder) =>
      skipped.has(path) ||
      baseOf(path) === PACKED_MARK ||
      ignoredBy(path, isFolder) === ".gitignore" ||
      (isFolder && !isAboveChosen(path) && exists(join(root, path, PACKED_MARK))),
  );
  const published = filtered(inGit, (path, isFolder) =>
    Boolean(ignoredBy(path, isFolder) || (leftOutByName(baseOf(path)) && !isAboveChosen(path))),
  );
  return { root, chosen, ignoredBy, skipped, onDisk, inGit, published };
}
