/** Where things lie in the cache. Every part of it can be deleted at any time and fetched again. */

import { utimesSync } from "node:fs";
import { join } from "node:path";
import { KitbagError } from "../core/errors.ts";
import type { Context } from "../host/context.ts";
import { attempt, lstat } from "../host/files.ts";

/**
 * `trees` holds packages by digest, `files` their large files, and `scans` the digests that the scanner found clean.
 * `git` and `downloads` hold what has been fetched from sources, for `--offline` and later adds.
 * `registries` holds their last replies, and `stats` saves hashing the folders that have not changed. `code` holds
 * kitbag itself, compiled, where its own folder is read-only, and `evals` the finished runs of `kitbag eval`.
 */
export const CACHE_PARTS = [
  "trees",
  "files",
  "scans",
  "git",
  "downloads",
  "registries",
  "stats",
  "code",
  "evals",
] as const;
export type CachePart = (typeof CACHE_PARTS)[number];

export const cacheRoot = (ctx: Context): string => join(ctx.kitbagHome, "cache");
/** `projects` lists the projects on this machine, so that cleaning keeps the Trees that their merges need. */
export const cacheFolder = (ctx: Context, part: CachePart | "projects"): string =>
  join(cacheRoot(ctx), `${part}-v1`);

export const notCached = (what: string): KitbagError =>
  new KitbagError("NOT_CACHED", `${what} is not in the cache, and kitbag is offline`);

/** Notes that an entry was used just now. Pruning removes first what has not been used for longest. */
export function markUsed(path: string): void {
  const now = new Date();
  attempt(() => utimesSync(path, now, now));
}

const USUAL_LIMIT_MB = 1024;
const PRUNE_EVERY_MS = 3_600_000;

/** The size in bytes to which the cache prunes itself. */
export function cacheLimit({ env }: Context): number {
  const typed = env.KITBAG_CACHE_MB?.trim() || String(USUAL_LIMIT_MB);
  if (/^\d{1,9}$/.test(typed)) return Number(typed) * 2 ** 20;
  throw new KitbagError(
    "USAGE",
    `KITBAG_CACHE_MB is "${typed}", which is no number`,
    "set it to a number of megabytes, such as 500",
  );
}

/** Measuring the cache takes time, so this is true at most once an hour. The cache's own folder, which seldom changes, keeps the time. */
export function isPruningDue(ctx: Context): boolean {
  const since = lstat(cacheRoot(ctx))?.mtimeMs;
  if (since === undefined || Math.abs(Date.now() - since) < PRUNE_EVERY_MS) return false;
  markUsed(cacheRoot(ctx));
  return true;
}
