/**
 * Makes a set of changes all at once or not at all. No other module writes to a client's folders.
 *
 * An agent may load a skill at any moment, and kitbag may die at any moment, so everything is built
 * off to the side and renamed into place under a journal. A reader finds the old Tree, the new one
 * or briefly neither, never a mixture. The caller holds the scope's mutex and clears the staging.
 */
import {
  chmodSync,
  chownSync,
  closeSync,
  cpSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { isWithin, parentOf } from "../core/paths.ts";
import type { Tree } from "../core/tree.ts";
import type { Reporter } from "../host/context.ts";
import {
  attempt,
  IS_WINDOWS,
  ioError,
  lstat,
  missingFolders,
  readIfPresent,
  realPath,
} from "../host/files.ts";
import { ABSENT, fileFingerprint, fingerprint, folderFingerprint, inspect } from "./inspect.ts";
import { apply, close, newOf, oldOf, type Swap, undo, writeJournal } from "./journal.ts";
import type { Scope } from "./scope.ts";
import { Staging } from "./staging.ts";

const VERBATIM = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };

/** In each method `target` is a real path, and `before` its fingerprint when the change was planned. */
export class Transaction {
  private readonly swaps: Swap[] = [];
  private readonly staging: Staging;

  constructor(
    private readonly scope: Scope,
    private readonly report: Reporter,
  ) {
    this.staging = new Staging(scope);
  }

  /**
   * With `carried`, the user's own files are among these: what they made private stays so, and
   * the carried paths in the present folder come along as they are.
   */
  putTree(target: string, before: string, { files }: Tree, carried?: readonly string[]): void {
    const allowed = (path: string): number => {
      const mode = carried && lstat(target + sep + path)?.mode;
      return mode === undefined ? 0o777 : mode | 0o700 | ((mode & 0o044) >> 2);
    };
    this.stage(target, before, (slot) => {
      const root = newOf({ slot });
      const made = new Set<string>();
      const make = (folder: string): void => {
        if (made.has(folder)) return;
        if (folder !== "") make(parentOf(folder));
        mkdirSync(root + sep + folder, allowed(folder) & 0o777);
        made.add(folder);
      };
      for (const { path, bytes, executable } of files) {
        make(parentOf(path));
        writeFileSync(root + sep + path, bytes, {
          flag: "wx",
          mode: (executable ? 0o777 : 0o666) & allowed(path),
        });
      }
      for (const path of carried ?? []) {
        make(parentOf(path));
        cpSync(target + sep + path, root + sep + path, { ...VERBATIM, force: false, errorOnExist: true });
      }
      return carried?.length ? fingerprint(inspect(root)) : folderFingerprint(files);
    });
  }

  /** A link within the project is relative, so that it survives a move or a commit. */
  putLink(target: string, before: string, folder: string): void {
    const { root, global } = this.scope;
    const isRelative = !IS_WINDOWS && !global && isWithin(root, folder) && isWithin(root, target);
    const text = isRelative ? relative(dirname(target), folder) : folder;
    this.stage(target, before, (slot) => {
      symlinkSync(text, newOf({ slot }), "junction");
      return fingerprint({ type: "link", text, leadsTo: folder });
    });
  }

  /** Keeps the file's mode, and a link at `path` stays a link. `durable` flushes what only the user could write again. */
  putFile(path: string, old: Buffer | undefined, bytes: Buffer, durable = false): void {
    if (old?.equals(bytes)) return;
    this.stageFile(realPath(path), fileFingerprint(old), old, bytes, durable);
  }

  /** Puts a file in the place of whatever is at `target`, a link included. */
  putBytes(target: string, before: string, bytes: Buffer): void {
    this.stageFile(
      target,
      before,
      before.startsWith("file:") ? readIfPresent(target) : undefined,
      bytes,
      false,
    );
  }

  private stageFile(
    target: string,
    before: string,
    old: Buffer | undefined,
    bytes: Buffer,
    durable: boolean,
  ): void {
    const stats = old && lstat(target);
    const write = (file: string, content: Buffer, flush: boolean): void => {
      const fd = openSync(file, "wx", stats?.mode);
      try {
        writeFileSync(fd, content);
        if (flush) fsyncSync(fd);
      } finally {
        closeSync(fd);
      }
      if (!stats) return;
      // Only root can give a file away, and it is root that would otherwise take the user's file from them.
      attempt(() => chownSync(file, stats.uid, stats.gid));
      chmodSync(file, stats.mode);
    };
    this.stage(
      target,
      before,
      (slot) => {
        if (old) write(oldOf({ slot }), old, false);
        write(newOf({ slot }), bytes, durable && old !== undefined);
        return fileFingerprint(bytes);
      },
      true,
    );
  }

  /** Makes `target` a copy of whatever is at `original` now. */
  putCopy(target: string, original: string, before = ABSENT): void {
    const isFile = lstat(original)?.isFile();
    if (isFile && before.startsWith("file:")) this.putBytes(target, before, readFileSync(original));
    else {
      const copy = (slot: string): string => {
        cpSync(original, newOf({ slot }), VERBATIM);
        return fingerprint(inspect(newOf({ slot })));
      };
      this.stage(target, before, copy, isFile);
    }
  }

  remove(target: string, before: string): void {
    this.stage(target, before, () => ABSENT, before.startsWith("file:"));
  }

  /** Synchronous from the journal's writing to its removal, so that only a kill can come between. */
  commit(): void {
    if (this.swaps.length === 0) return;
    const parents = new Set(this.swaps.map(({ target }) => dirname(target)));
    const journal = { swaps: this.swaps, folders: [...new Set([...parents].flatMap(missingFolders))] };
    try {
      writeJournal(this.scope, journal);
    } catch (error) {
      throw ioError(error, `write ${this.scope.key(this.scope.journalFile)}`);
    }
    try {
      apply(this.scope, journal);
      close(this.scope, journal);
    } catch (error) {
      // If this fails too the journal stays, and the next command settles it.
      undo(this.scope, journal, this.report);
      rmSync(this.scope.journalFile);
      throw error;
    }
  }

  /** `build` fills the slot and gives the fingerprint that the target will have. */
  private stage(target: string, before: string, build: (slot: string) => string, isFile = false): void {
    try {
      const slot = join(this.staging.for(target, isFile), String(this.swaps.length));
      this.swaps.push({ target, slot, before, after: build(slot) });
    } catch (error) {
      throw ioError(error, `write ${this.scope.key(target)}`);
    }
  }
}
