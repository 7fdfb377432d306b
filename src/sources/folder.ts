/** A folder on this disk as a Source. */
import { type Dirent, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { KIND_NAMES, KINDS } from "../core/kinds.ts";
import { isGitFolder, isLitter, isWithin, joinPath, parentOf, slashRelative } from "../core/paths.ts";
import { remember } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { errnoOf, ioError, readWithMode, realPath } from "../host/files.ts";
import type { NodeType, Snapshot } from "./snapshot.ts";
import { snapshotSource } from "./snapshot-source.ts";
import type { Source } from "./source.ts";
import { workTreeView } from "./work-tree.ts";

export interface FolderOptions {
  readonly folder: string;
  /** The folder as the lock records it. */
  readonly source: string;
  /** The folder as messages give it. */
  readonly shown: string;
  /** Real paths that kitbag itself writes. A source that holds them would otherwise grow with each install. */
  readonly hidden: ReadonlySet<string>;
}

export function openFolder(ctx: Context, options: FolderOptions): Source {
  const root = realPath(options.folder);
  const source = snapshotSource(folderSnapshot(ctx, root, options), {
    type: "folder",
    source: options.source,
  });
  const asCommitted = workTreeView(ctx, root);
  return {
    ...source,
    folder: root,
    async fetch(offer) {
      const fetched = await source.fetch(offer);
      return { ...fetched, ...(await asCommitted(fetched.tree, offer.path)) };
    },
  };
}

function folderSnapshot(ctx: Context, root: string, { shown, hidden }: FolderOptions): Snapshot {
  const listed = new Map<string, Map<string, NodeType>>();
  const show = (path: string): string => joinPath(path ? shown.replace(/[\\/]+$/, "") : shown, path);

  const inPackage = (folder: string): boolean =>
    KIND_NAMES.some((kind) => listed.get(folder)?.has(KINDS[kind].entry)) ||
    (folder !== "" && inPackage(parentOf(folder)));

  function list(folder: string): Map<string, NodeType> {
    const absolute = join(root, folder);
    const names = new Map<string, NodeType>();
    try {
      for (const entry of readdirSync(absolute, { withFileTypes: true })) {
        const { name } = entry;
        const isOurs = name === ".kitbag" || hidden.has(absolute + sep + name);
        if (!isOurs && !isGitFolder(name) && !isLitter(name)) names.set(name, typeOf(entry));
      }
    } catch (error) {
      // One folder of another user's must not end a search; inside a package it is fatal, as files would go missing.
      if (errnoOf(error) !== "EACCES" || folder === "" || inPackage(parentOf(folder)))
        throw ioError(error, `read ${show(folder)}`);
      ctx.report.warn(`${show(folder)} was not searched: permission denied`);
    }
    return names;
  }

  return {
    name: basename(root),
    show,
    list: (folder) => remember(listed, folder, () => list(folder)),
    async read(path, admit) {
      try {
        return readWithMode(root + sep + path, (size) => {
          admit(size);
          return true;
        });
      } catch (error) {
        throw ioError(error, `read ${show(path)}`);
      }
    },
    async readLink(path) {
      const link = join(root, path);
      const target = readlinkSync(link);
      const isInside = isAbsolute(target) && isWithin(root, realPath(target));
      return isInside ? slashRelative(dirname(link), realPath(target)) : target.replaceAll(sep, "/");
    },
  };
}

function typeOf(entry: Dirent): NodeType {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "special";
}
