/** Relates the disk to the lock and the receipt: whose each target is, and what it should hold. */

import { join } from "node:path";
import { CLIENT_IDS } from "../../clients/clients.ts";
import { fileKeyOf } from "../../clients/config/syntax.ts";
import { isWithin } from "../../core/paths.ts";
import { listingOf, type Tree, withFiles } from "../../core/tree.ts";
import { groupBy, remember } from "../../core/values.ts";
import { exists, realPath } from "../../host/files.ts";
import { idOf, KINDS, namedBy, type PackageId } from "../../kinds/kinds.ts";
import { sealKey } from "../../kinds/seal.ts";
import type { Graph } from "../../project/graph.ts";
import { isLocalFolder, type Locked } from "../../project/lock.ts";
import type { ClientFileRecord, EntryRecord, OutputContent, ReceiptRecord } from "../../project/receipt.ts";
import type { Project } from "../read-project.ts";
import { type DiskState, type Edit, editsOf, isVacant, recognise, withoutMade } from "./compare.ts";
import { inspect } from "./inspect.ts";
import { asInstalled, binOf, installedDigest, inVariant, variantKey } from "./render.ts";
import { audienceOf, type Target, Targets } from "./targets.ts";

export interface TargetState {
  readonly target: Target;
  /** "missing" also covers an untouched copy of another version than the locked one. */
  readonly state: "ok" | "edited" | "missing";
  readonly edits: readonly Edit[];
}

/** The receipt's record of one table in a client's file. */
export interface RecordedTable {
  readonly key: string;
  readonly path: string;
  readonly record: ClientFileRecord;
}

export type RecordedInsert = EntryRecord & { id: PackageId; path: string; syntax: string; name: string };

export class InstalledState {
  readonly targets: Targets;
  private readonly recorded: ReadonlyMap<PackageId, readonly (readonly [string, ReceiptRecord])[]>;
  private readonly sourceFolders = new WeakMap<Locked, string>();
  private readonly placed = new Map<PackageId, Target[]>();
  private readonly sourceRoots = new Map<string, string>();

  /** `cached` gives a Tree by its digest, where that needs no fetch. */
  constructor(
    private readonly project: Project,
    private readonly cached: (digest: string) => Tree | undefined,
  ) {
    this.targets = new Targets(project.scope);
    this.recorded = groupBy(project.receipt.targets, ([, written]) => written.package);
  }

  /** The packages that the receipt knows. */
  receiptIds(): Iterable<PackageId> {
    return this.recorded.keys();
  }

  /** The receipt's records of a package, each with its key and where it really is. */
  records(id: PackageId): { key: string; target: Target; written: ReceiptRecord }[] {
    return (this.recorded.get(id) ?? []).map(([key, written]) => {
      const path = this.project.scope.pathOf(key);
      return {
        key,
        written,
        target: { paths: [path], real: this.targets.realOf(path), clients: written.clients, extras: [] },
      };
    });
  }

  /** Whether the project has inserts, or `next` will. Most have none, and never load the code for them. */
  hasInserts(next = this.project.graph): boolean {
    const { graph, lockedServers, receipt } = this.project;
    const rendersAny = ({ manifest, lock }: Graph): boolean =>
      manifest.servers.size > 0 ||
      [...lock.values()].some(({ kind, servers }) => servers || KINDS[kind].insertsFrom);
    return lockedServers.size + receipt.inserts.size > 0 || rendersAny(graph) || rendersAny(next);
  }

  recordedTables(): RecordedTable[] {
    const { scope, receipt } = this.project;
    return [...receipt.inserts].map(([key, record]) => {
      const path = scope.pathOf(fileKeyOf(key, record.syntax));
      return { key, path, record };
    });
  }

  recordedInserts(): RecordedInsert[] {
    return this.recordedTables().flatMap(({ path, record: { syntax, entries } }) =>
      [...entries].map(([name, entry]) => ({
        ...entry,
        id: entry.package,
        path,
        syntax,
        name,
      })),
    );
  }

  /** Where the manifest and the lock, as they were read, put a package. */
  targetsOf(id: PackageId): Target[] {
    const { manifest, lock, graph } = this.project;
    const named = lock.get(id) ?? manifest.entries.get(id);
    return remember(this.placed, id, () => (named ? this.targets.of(named, audienceOf(graph, id)) : []));
  }

  /**
   * The places in the receipt that are not among `targets`, as after `clients` was changed by hand. `isDisabled` chooses
   * between the copies that are disabled and those in a client's folder.
   */
  recordedBeside(id: PackageId, targets: readonly Target[], isDisabled: boolean): Target[] {
    const clients = targets.flatMap((target) => target.clients);
    return this.records(id)
      .map(({ target }) => target)
      .filter(
        (target) =>
          isWithin(this.project.scope.disabled, target.real) === isDisabled &&
          !targets.some(({ real }) => real === target.real) &&
          !this.isInOtherProfile(id, target, clients),
      );
  }

  /**
   * What has a package's name in the folders of clients that the manifest does not name. With no receipt to go by, as
   * in a fresh clone, these may be copies that a teammate committed before `clients` changed.
   */
  unrecordedBeside(locked: Locked, targets: readonly Target[]): { target: Target; isLockedCopy: boolean }[] {
    if (!this.project.scope.isShared || this.recorded.has(idOf(locked))) return [];
    const audience = audienceOf(this.project.graph, idOf(locked));
    const everywhere = CLIENT_IDS.flatMap((client) =>
      this.targets.of(locked, { ...audience, clients: [client] }),
    );
    return [...groupBy(everywhere, ({ real }) => real).values()].flatMap(([target]) => {
      const found = inspect(target.real);
      if (
        isVacant(found) ||
        targets.some(({ real }) => real === target.real) ||
        this.isOwnSource(locked, target, found)
      )
        return [];
      const owned = this.owned(idOf(locked), target, found);
      return { target, isLockedCopy: owned !== undefined && editsOf(found, owned).length === 0 };
    });
  }

  /** The copies of a disabled package that are in a client's folder all the same. */
  visibleThoughDisabled(id: PackageId): Target[] {
    const { lock, graph } = this.project;
    const locked = graph.disabled.has(id) ? lock.get(id) : undefined;
    if (!locked) return [];
    const targets = this.targets.of(locked, { ...audienceOf(graph, id), isDisabled: false });
    return [...targets, ...this.recordedBeside(id, targets, false)].filter(
      ({ real }) => !isVacant(inspect(real)),
    );
  }

  /** Whether kitbag has yet to install a package here, as on a fresh clone. Cheaper than `states`. */
  isAbsent(id: PackageId): boolean {
    if (this.recorded.has(id)) return false;
    const targets = this.targetsOf(id);
    return targets.length > 0 ? !targets.some(({ real }) => exists(real)) : !this.project.lock.has(id);
  }

  /** Whether a copy serves these clients under another home override than today's, as with two Claude profiles. */
  isInOtherProfile(id: PackageId, target: Target, clients: readonly string[]): boolean {
    const readsItNow = (client: string): boolean =>
      KINDS[namedBy(id).kind]
        .foldersOf(client, this.project.scope.places)
        .some((folder) => isWithin(realPath(folder), target.real));
    return (
      !this.project.scope.isShared &&
      !isWithin(this.project.scope.state, target.real) &&
      target.clients.some((client) => clients.includes(client) && !readsItNow(client))
    );
  }

  /** What is at a target, apart from what the package's install command put there. */
  ownPart(id: PackageId, target: Target, found: DiskState): DiskState {
    const { setup, content } = (found.type === "folder" && this.writtenAt(id, target)) || {};
    return setup && content ? withoutMade(found, setup.made, content) : found;
  }

  writtenAt(id: PackageId, { real }: Target): ReceiptRecord | undefined {
    return this.records(id).find(({ target }) => target.real === real)?.written;
  }

  /** The real folder of a package whose source is local. */
  sourceFolder(locked: Locked): string | undefined {
    if (!isLocalFolder(locked)) return undefined;
    const root = remember(this.sourceRoots, locked.source, () => this.project.scope.locate(locked.source));
    const folder = this.sourceFolders.get(locked) ?? realPath(join(root, locked.path));
    this.sourceFolders.set(locked, folder);
    return folder;
  }

  /** Whether the target is the user's original, or their own link to it. kitbag never touches either. */
  isOwnSource(locked: Locked, target: Target, found: DiskState): boolean {
    if (found.type === "absent") return false;
    const folder = this.sourceFolder(locked);
    if (folder === target.real) return true;
    if (found.type !== "link" || found.leadsTo !== folder) return false;
    const id = idOf(locked);
    return !locked.link && !this.project.lock.get(id)?.link && !this.writtenAt(id, target);
  }

  /** What `target` holds when it is `locked`, where the receipt, the disk or the cache can tell. */
  expected(locked: Locked, target: Target, found: DiskState): OutputContent | undefined {
    const digest = installedDigest(locked);
    if (digest === undefined) return { link: this.sourceFolder(locked) ?? "" };
    if (target.file) return { seal: sealKey(target.file.recipe, digest) };
    const { from, content, clients, variant } = this.writtenAt(idOf(locked), target) ?? {};
    const hasExtras =
      content !== undefined &&
      "digest" in content &&
      target.extras.every((extra) => content.files.some(({ hash }) => hash === extra.hash)) &&
      // Codex may have left this folder to others, and taken its file along.
      (!locked.interface || String(clients) === String(target.clients));
    if (from === digest && hasExtras && variant === variantKey(target)) return content;
    if (isVacant(found)) return undefined;
    const recognised = target.variant ? undefined : recognise(found, digest, target.extras, binOf(locked));
    const tree = recognised ? undefined : this.cached(locked.patchedDigest ?? locked.digest ?? "");
    return (
      recognised ??
      (tree && listingOf(withFiles(inVariant(asInstalled(tree, locked), target), target.extras)))
    );
  }

  /** What kitbag may replace at `target`. A copy that came with a clone or a pull is its own if it matches the lock. */
  owned(id: PackageId, target: Target, found: DiskState): OutputContent | undefined {
    const locked = this.project.lock.get(id);
    const written = this.writtenAt(id, target)?.content;
    if (found.type === "file" && found.seal && (locked || written)) return { seal: found.seal };
    if (found.type === "link" && this.targetsOf(id).some(({ aliases }) => aliases?.includes(target.real)))
      return { link: found.leadsTo };
    if (!locked || isVacant(found) || (written && editsOf(found, written).length === 0)) return written;
    // `target` may be laid out for a new version, with that version's number in a file beside the package's own.
    const asLocked = this.targetsOf(id).find(({ real }) => real === target.real) ?? target;
    const expected = this.expected(locked, asLocked, found);
    return expected && editsOf(found, expected).length === 0 ? expected : written;
  }

  states(locked: Locked): TargetState[] {
    return this.targetsOf(idOf(locked)).map((target) => this.stateAt(locked, target));
  }

  stateAt(locked: Locked, target: Target): TargetState {
    const found = this.ownPart(idOf(locked), target, inspect(target.real));
    const isDangling = found.type === "link" && isVacant(inspect(found.leadsTo));
    if (isVacant(found) || isDangling) return { target, state: "missing", edits: [] };
    if (this.isOwnSource(locked, target, found)) return { target, state: "ok", edits: [] };
    const expected = this.expected(locked, target, found);
    const edits = expected && editsOf(found, expected);
    if (edits?.length === 0) return { target, state: "ok", edits };
    const written = this.owned(idOf(locked), target, found);
    const sinceWritten = written && editsOf(found, written);
    return {
      target,
      state: sinceWritten?.length === 0 ? "missing" : "edited",
      edits: sinceWritten ?? edits ?? [],
    };
  }
}
