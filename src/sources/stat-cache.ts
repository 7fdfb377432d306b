/**
 * Remembers that a folder held some content, with the inode, size and change time of everything in it, so
 * that it need not be hashed again while those stay. No program can set a change time back.
 */
import { lstatSync, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { isFields, isStrings, tryJson } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { attempt, readIfPresent, writeTextWhole } from "../host/files.ts";
import { cacheFolder } from "./cache-layout.ts";

/** The stamp of all the paths, and then each path below the folder. */
type Note = readonly string[];

export class StatCache {
  private readonly file: string;
  private readonly known: Readonly<Record<string, unknown>>;
  private readonly notes = new Map<string, Note>();
  private isNew = false;

  constructor(ctx: Context, root: string) {
    this.file = join(cacheFolder(ctx, "stats"), root.replace(/\W+/g, "-").slice(-150));
    const stored = tryJson(readIfPresent(this.file)?.toString() ?? "");
    this.known = isFields(stored) ? stored : {};
  }

  /** Whether `folder` holds `content`. `check` finds out the slow way, and a yes from it is remembered. */
  async holds(folder: string, content: string, check: () => Promise<boolean> | boolean): Promise<boolean> {
    const old = this.known[`${content} ${folder}`];
    if (isStrings(old) && old.length > 1 && old[0] === stampOf(folder, old.slice(1))) {
      this.notes.set(`${content} ${folder}`, old);
      return true;
    }
    const paths = [""];
    const stamp = stampOf(folder, paths, true);
    if (!(await check())) return false;
    if (stamp !== undefined) this.notes.set(`${content} ${folder}`, [stamp, ...paths]);
    this.isNew ||= stamp !== undefined;
    return true;
  }

  /** Keeps the notes of this run alone. */
  save(): void {
    if (this.isNew) attempt(() => writeTextWhole(this.file, JSON.stringify(Object.fromEntries(this.notes))));
  }
}

/**
 * With `explore`, it adds what it finds to `paths`. Undefined where the stamp could miss a change: behind a
 * link, or within the same tick of the disk's clock, which on some disks is two seconds.
 */
function stampOf(folder: string, paths: string[], explore = false): string | undefined {
  let stamp: string | undefined = "";
  const now = Date.now();
  const isRead = attempt(() => {
    for (const path of paths) {
      const stats = lstatSync(folder + path);
      const { ino, size, ctimeMs, mtimeMs } = stats;
      const isFresh = now - Math.max(ctimeMs, mtimeMs) < (ctimeMs % 10 === 0 ? 2500 : 20);
      if (explore && (isFresh || stats.isSymbolicLink())) stamp = undefined;
      if (stamp === undefined) return;
      stamp += `${ino} ${size} ${Math.round(ctimeMs * 1000)} ${Math.round((mtimeMs - ctimeMs) * 1000)},`;
      if (explore && stats.isDirectory())
        for (const name of readdirSync(folder + path)) paths.push(path + sep + name);
    }
  });
  return isRead ? stamp : undefined;
}
