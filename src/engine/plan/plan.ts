/**
 * A Plan is everything that a change will do to the disk, as data. A dry run reports the same Plan that a real run
 * applies. Packages are named in it by digest, so it stays small however much is installed.
 */

import { join } from "node:path";
import { type Diagnostic, note, warning } from "../../core/diagnostic.ts";
import { listSome } from "../../core/text.ts";
import type { FileRecord, TreeFile } from "../../core/tree.ts";
import type { Named, PackageId } from "../../kinds/kinds.ts";
import type { Support } from "../../kinds/output.ts";
import type { Locked, LockFile } from "../../project/lock.ts";
import type { ClientFileRecord, Receipt, ReceiptRecord } from "../../project/receipt.ts";
import type { Scope } from "../../project/scope.ts";
import type { ResolvedPackage } from "../resolved-package.ts";
import { describeEdits } from "./compare.ts";
import { Conflicts, type UsersWork } from "./conflicts.ts";
import { ABSENT, fileFingerprint } from "./inspect.ts";
import type { Target } from "./targets.ts";

/** `path` is a real path, and `before` its fingerprint when the change was planned. */
export type Step = { readonly path: string; readonly before: string } & (
  | { readonly op: "remove" }
  | { readonly op: "link"; readonly to: string }
  /** The Tree with this digest in the Store, and `extras` beside its files. */
  | ({
      readonly op: "folder";
      readonly extras?: readonly TreeFile[];
      readonly carried?: readonly string[];
    } & FromStore)
  /** The only file of the Tree with this digest. */
  | ({ readonly op: "file" } & FromStore)
  /** What is at `from` now or, with `isStaged`, what an earlier step puts there. */
  | ({ readonly op: "copy"; readonly from: string; readonly isStaged?: boolean } & Edited)
  /** New bytes for a record or for a client's own file, which keeps its mode. A link at `path` is followed. */
  | { readonly op: "edit"; readonly old: Buffer | undefined; readonly bytes: Buffer }
);

interface Edited {
  /** Where the content holds the user's edits, the digest of the version that they were made to. */
  readonly editedFrom?: string;
}

interface FromStore extends Edited {
  readonly digest: string;
  /** It cannot be fetched again, so it is flushed. */
  readonly irreplaceable?: boolean;
}

/** In a workspace, the member that something belongs to. It is absent for the root. */
export interface InMember {
  readonly member?: string;
}

export interface PackageChange extends Named, InMember {
  /** "restored" wrote outputs for a package whose lock entry stayed as it was. */
  readonly action: "added" | "updated" | "restored" | "removed" | "unchanged" | "disabled" | "enabled";
  readonly before?: Locked;
  readonly after?: Locked;
  /** Where it is now, and where it no longer is. */
  readonly paths: readonly string[];
  readonly removedPaths: readonly string[];
}

/** What happens to a package's inserts. */
export interface InsertChange extends Named, InMember {
  /** "withheld" is a package's command that the user has not agreed to. */
  readonly action: "added" | "updated" | "restored" | "removed" | "unchanged" | "withheld";
  readonly files: readonly string[];
  readonly removedFiles: readonly string[];
}

export interface Backup {
  readonly path: string;
  readonly backup: string;
}

/** One row of the table of parts against clients. */
export interface PartSupport extends InMember {
  readonly package: PackageId;
  readonly plugin?: string;
  /** For a package with several rows, what this one is about, such as a hook's event. */
  readonly part?: string;
  readonly clients: Readonly<Record<string, Omit<Support, "part">>>;
}

/** What a change does, as it is reported. */
export interface Outcome {
  /** How well each client can use the packages that have changed. */
  readonly parts?: readonly PartSupport[];
  readonly packages: readonly PackageChange[];
  readonly inserts: readonly InsertChange[];
  readonly backups: readonly Backup[];
}

/** The part of a Plan that `apply` needs. */
export interface Writes {
  readonly steps: readonly Step[];
  /** Folders to remove afterwards if they are empty, inner ones first. */
  readonly emptied: readonly string[];
  /** Folders to make afterwards, for what packages write when they run. */
  readonly dataFolders?: readonly string[];
  /** The folders that will hold a package as it is and nothing else, whose file times are worth noting. */
  readonly plainCopies?: readonly PlainCopy[];
  /** The project uses Trees in the cache, so `kitbag cache clean` has to know about it. */
  readonly usesCache?: boolean;
}

export interface PlainCopy {
  readonly locked: Locked;
  readonly target: Target;
  readonly files: readonly FileRecord[];
}

/** A package that asks for system tools, or whose own install command has yet to run in these folders. */
export interface PendingSetup {
  readonly resolved: ResolvedPackage;
  readonly folders: readonly Target[];
}

export interface Plan extends Outcome, Writes {
  readonly setups: readonly PendingSetup[];
  /** In a workspace, this project's part of the one lock, if that changes. No step writes it yet. */
  readonly sharedLock?: LockFile;
}

/** Gathers a Plan. It does no I/O and only takes names from the scope, so planning can be tested without a project. */
export class PlanBuilder {
  readonly steps: Step[] = [];
  readonly conflicts = new Conflicts();
  readonly diagnostics: Diagnostic[] = [];
  readonly backups: Backup[] = [];
  readonly emptied = new Set<string>();
  readonly plainCopies: PlainCopy[] = [];
  /** The receipt's records as they are to be: of folders, files and links, and of inserts. */
  readonly records: Map<string, ReceiptRecord>;
  readonly insertRecords: Map<string, ClientFileRecord>;
  private readonly backupFolder: string;

  constructor(
    readonly paths: Pick<Scope, "key" | "newBackupFolder">,
    readonly force: boolean | undefined,
    receipt?: Receipt,
  ) {
    this.backupFolder = paths.newBackupFolder();
    this.records = new Map(receipt?.targets);
    this.insertRecords = new Map(receipt?.inserts);
  }

  remove(path: string, before: string): void {
    this.steps.push({ op: "remove", path, before });
  }

  edit(path: string, old: Buffer | undefined, bytes: Buffer): void {
    if (!old?.equals(bytes)) this.steps.push({ op: "edit", path, before: "", old, bytes });
  }

  /** Like `edit`, but without `bytes` the file goes. */
  editOrRemove(path: string, old: Buffer | undefined, bytes: Buffer | undefined): void {
    if (bytes) this.edit(path, old, bytes);
    else if (old) this.remove(path, fileFingerprint(old));
  }

  /** Only `--force` overwrites the user's work, after a backup. Otherwise the work is kept, or stops the change. */
  mayOverwrite(work: UsersWork): boolean {
    const { op, path, real, entry, edits = [] } = work;
    const key = this.paths.key(path);
    if (this.force) this.backUp(path, real);
    else if (op !== "keep-edits") this.conflicts.add(key, work);
    else {
      const kept =
        entry === undefined
          ? `kept your edits: ${listSome(describeEdits(key, edits), 3)}; \`--force\` restores the locked copy`
          : `kept your edits to "${entry}" in ${key}; \`--force\` restores the entry`;
      this.warn("edits/kept", key, `${kept}, with a backup`);
    }
    return Boolean(this.force);
  }

  /** Keeps a copy of what is at `real`, which the user knows as `path`. */
  backUp(path: string, real: string): void {
    if (this.backups.some((backup) => backup.path === path)) return;
    const backup = join(this.backupFolder, this.paths.key(path).replace(/^~\/|:|(\.\.\/)+/g, ""));
    this.steps.push({ op: "copy", path: backup, before: ABSENT, from: real });
    this.backups.push({ path, backup });
  }

  warn(code: Diagnostic["code"], subject: string, message: string): void {
    this.diagnostics.push(warning(code, message, { subject }));
  }

  note(code: Diagnostic["code"], subject: string, message: string): void {
    this.diagnostics.push(note(code, message, { subject }));
  }
}
