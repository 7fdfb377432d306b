/** `kitbag cache`: measures, checks and empties the cache. Installed packages are copies, and never depend on it. */
import { join } from "node:path";
import type { Context } from "../host/context.ts";
import { listFolder, lstat, removeAll } from "../host/files.ts";
import { CACHE_PARTS, type CachePart, cacheFolder, cacheRoot } from "../sources/cache-layout.ts";
import { readStoredDownload } from "../sources/download.ts";
import { isSound } from "../sources/git-store.ts";
import { TreeCache } from "../sources/tree-cache.ts";

export interface CacheUsage {
  readonly path: string;
  readonly bytes: number;
  readonly parts: Readonly<Record<CachePart, { readonly entries: number; readonly bytes: number }>>;
}

const childrenOf = (folder: string): string[] => listFolder(folder).map(({ name }) => join(folder, name));

function sizeOf(path: string): number {
  const stats = lstat(path);
  return stats?.isDirectory()
    ? childrenOf(path).reduce((sum, child) => sum + sizeOf(child), 0)
    : (stats?.size ?? 0);
}

export function cacheUsage(ctx: Context): CacheUsage {
  const parts = CACHE_PARTS.map((part) => {
    const folder = cacheFolder(ctx, part);
    return [part, { entries: listFolder(folder).length, bytes: sizeOf(folder) }] as const;
  });
  const bytes = parts.reduce((sum, [, part]) => sum + part.bytes, 0);
  return { path: cacheRoot(ctx), bytes, parts: Object.fromEntries(parts) as CacheUsage["parts"] };
}

/** Gives what was there. */
export function cleanCache(ctx: Context): CacheUsage {
  const usage = cacheUsage(ctx);
  for (const part of CACHE_PARTS) removeAll(cacheFolder(ctx, part));
  return usage;
}

/** Checks every entry against its hash, and drops the damaged ones. */
export async function verifyCache(ctx: Context): Promise<{ checked: number; damaged: number }> {
  const trees = new TreeCache(ctx);
  const verdicts = trees.digests().map((digest) => trees.get(digest) !== undefined);
  const judge = (path: string, sound: boolean): void => {
    verdicts.push(sound);
    if (sound) return;
    ctx.report.warn(`${path} was damaged, and is dropped`);
    removeAll(path);
  };
  const isWhole = (path: string): boolean => !path.endsWith(".partial");
  for (const path of childrenOf(cacheFolder(ctx, "downloads")).filter(isWhole))
    judge(path, readStoredDownload(path) !== undefined);
  for (const path of childrenOf(cacheFolder(ctx, "git")).flatMap(childrenOf).filter(isWhole))
    judge(path, await isSound(ctx, path));
  return { checked: verdicts.length, damaged: verdicts.filter((sound) => !sound).length };
}
