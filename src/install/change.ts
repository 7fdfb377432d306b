/**
 * Brings packages on disk to a new lock. `add`, `install` and `remove` all end here.
 *
 * Each package is planned and staged as it arrives and its bytes are then let go, so memory does
 * not grow with the number of packages. Nothing is visible until `commit`, which first refuses if
 * any plan met a conflict.
 */
import { basename, dirname, join } from "node:path";
import { KitbagError } from "../core/errors.ts";
import { idOf, type KindName, type PackageId, splitId } from "../core/kinds.ts";
import { formatLock, type Locked } from "../core/lock.ts";
import { editManifest, type Manifest } from "../core/manifest.ts";
import { isWithin, parentOf } from "../core/paths.ts";
import { compareText, decodeText, encodeLike, listSome } from "../core/text.ts";
import { listingOf, type Tree, withFiles } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { removeIfEmpty } from "../host/files.ts";
import { breathe } from "../host/pacing.ts";
import { Conflicts } from "./conflicts.ts";
import { fingerprint, inspect } from "./inspect.ts";
import { backupFolder } from "./journal.ts";
import { type Content, describeEdits, type Found, identityOf, planTarget, type Step } from "./plan.ts";
import type { Project } from "./project.ts";
import { formatReceipt, type Written } from "./receipt.ts";
import { installedDigest, render } from "./render.ts";
import type { Survey } from "./survey.ts";
import type { Audience, Target } from "./targets.ts";
import { Transaction } from "./transaction.ts";

export interface ChangeOptions {
  readonly force?: boolean;
  readonly dryRun?: boolean;
  /** Fail rather than write the manifest or the lock. */
  readonly frozen?: boolean;
}

export interface PackageChange {
  readonly kind: KindName;
  readonly name: string;
  /** "restored" wrote folders for a package whose lock entry stayed as it was. */
  readonly action: "added" | "updated" | "restored" | "removed" | "unchanged";
  readonly before?: Locked;
  readonly after?: Locked;
  /** Where it is now, and where it no longer is. */
  readonly paths: readonly string[];
  readonly removedPaths: readonly string[];
}

export interface Outcome {
  readonly packages: readonly PackageChange[];
  readonly backups: readonly { readonly path: string; readonly backup: string }[];
}

/** A package's Tree: in hand already, or fetched only if some target turns out to need it. */
export type TreeSupply = Tree | (() => Promise<Tree>);

const layoutOf = (targets: readonly Target[]): string =>
  targets.map(({ real, clients }) => `${real} ${clients}`).join();

export class Change {
  private readonly lock: Map<PackageId, Locked>;
  private readonly receipt: Map<string, Written>;
  private readonly packages: PackageChange[] = [];
  private readonly backups: { path: string; backup: string }[] = [];
  private readonly conflicts = new Conflicts();
  /** Category folders that may now be empty. */
  private readonly emptied = new Set<string>();
  private backupFolder?: string;
  /** Dropped once the change is known to fail, so that the remaining plans only gather conflicts. */
  private transaction?: Transaction;

  constructor(
    private readonly ctx: Context,
    private readonly project: Project,
    private readonly survey: Survey,
    private readonly options: ChangeOptions,
  ) {
    this.lock = new Map(project.lock);
    this.receipt = new Map(project.receipt);
    this.transaction = options.dryRun ? undefined : new Transaction(project.scope, ctx.report);
  }

  /**
   * Puts a package in the folders of its audience, and takes it out of any others.
   * `locked` is the lock's own object where the entry does not change.
   */
  async place(locked: Locked, audience: Audience, supply: TreeSupply): Promise<void> {
    await breathe();
    const id = idOf(locked);
    const targets = this.survey.targets.of(locked, audience);
    const removedPaths = this.vacate(id, targets, audience.clients);
    let tree = typeof supply === "function" || locked.link ? undefined : render(supply, locked);
    const treeFor = async ({ extras }: Target): Promise<Tree> => {
      tree ??= render(typeof supply === "function" ? await supply() : supply, locked);
      return withFiles(tree, extras);
    };

    let wrote = false;
    for (const target of targets) {
      const found = inspect(target.real);
      if (this.survey.isOwnSource(locked, target, found)) continue;
      this.refuseInsideSource(locked, target);
      const wanted =
        (!tree && this.survey.expected(locked, target, found)) || listingOf(await treeFor(target));
      if (this.settle(id, target, wanted, found)) {
        wrote = true;
        if ("link" in wanted) this.transaction?.putLink(target.real, fingerprint(found), wanted.link);
        else {
          // A dry run fetches too, so that it fails where the real run would.
          const rendered = await treeFor(target);
          this.transaction?.putTree(target.real, fingerprint(found), rendered);
        }
      }
      this.receipt.set(this.keyOf(target), {
        package: id,
        clients: target.clients,
        from: installedDigest(locked),
        content: wanted,
      });
    }

    const before = this.project.lock.get(id);
    const paths = targets.flatMap((target) => target.paths);
    const known = this.survey.targetsOf(id);
    const moved = removedPaths.length > 0 || (known.length > 0 && layoutOf(known) !== layoutOf(targets));
    let action: PackageChange["action"] = wrote ? "restored" : "unchanged";
    if (before !== locked || moved) action = before ? "updated" : "added";
    this.lock.set(id, locked);
    this.packages.push({
      kind: locked.kind,
      name: locked.name,
      action,
      before,
      after: locked,
      paths,
      removedPaths,
    });
  }

  async drop(id: PackageId): Promise<void> {
    await breathe();
    const { kind = "skill", name } = splitId(id);
    const removedPaths = this.vacate(id, [], []);
    this.packages.push({ kind, name, action: "removed", before: this.lock.get(id), paths: [], removedPaths });
    this.lock.delete(id);
  }

  /** Applies everything, with `manifest` as the new manifest. */
  commit(manifest: Manifest): Outcome {
    this.conflicts.refuseAny(this.packages.some(({ action }) => action === "added"));
    this.refuseNesting();
    const { scope, bytes, lock } = this.project;
    const oldText = bytes.manifest ? decodeText(bytes.manifest) : "";
    const text = editManifest(oldText, this.project.manifest, manifest);
    // Compared by meaning, so that a lock whose line ends git converted is left alone.
    const relocked =
      lock.size !== this.lock.size || [...this.lock].some(([id, locked]) => lock.get(id) !== locked);
    if (this.options.frozen && (relocked || text !== oldText)) {
      const message = `this would change ${relocked ? "kitbag.lock" : "kitbag.toml"}, which \`--frozen\` forbids`;
      throw new KitbagError("LOCK_OUTDATED", message, "run the command without `--frozen`");
    }
    if (text !== oldText)
      this.transaction?.putFile(scope.manifestFile, bytes.manifest, encodeLike(bytes.manifest, text), true);
    if (relocked || !(bytes.lock || this.options.frozen)) {
      this.transaction?.putFile(scope.lockFile, bytes.lock, Buffer.from(formatLock(this.lock)));
    }
    if (this.receiptChanged()) {
      this.transaction?.putFile(
        scope.receiptFile,
        bytes.receipt,
        Buffer.from(formatReceipt(this.receipt, scope)),
      );
    }
    this.transaction?.commit();
    if (this.transaction) for (const folder of this.emptied) removeIfEmpty(folder);
    return { packages: this.packages.sort((a, b) => compareText(a.name, b.name)), backups: this.backups };
  }

  /** Clears each place that a package had, other than `staying`. Gives the paths that were cleared. */
  private vacate(id: PackageId, staying: readonly Target[], clients: readonly string[]): string[] {
    const records = this.survey
      .records(id)
      .filter((record) => !this.survey.isInOtherProfile(record, clients));
    for (const { key } of records) this.receipt.delete(key);
    const before = this.project.lock.get(id);
    const seen = new Set(staying.map(({ real }) => real));
    const cleared: string[] = [];
    for (const target of [
      ...(before ? this.survey.targetsOf(id) : []),
      ...records.map((record) => record.target),
    ]) {
      if (seen.has(target.real)) continue;
      seen.add(target.real);
      const found = inspect(target.real);
      if (before && this.survey.isOwnSource(before, target, found)) continue;
      if (!this.settle(id, target, undefined, found)) continue;
      this.transaction?.remove(target.real, fingerprint(found));
      cleared.push(...target.paths);
      const parent = dirname(target.real);
      if (basename(parent) === this.project.manifest.entries.get(id)?.category) this.emptied.add(parent);
    }
    return cleared;
  }

  /** Plans one target and deals with anything of the user's there. True where it is to be replaced or removed. */
  private settle(id: PackageId, target: Target, wanted: Content | undefined, found: Found): boolean {
    const step = this.plan(id, target, wanted, found);
    if (!("edits" in step)) return step.op !== "keep";
    const key = this.keyOf(target);
    if (this.options.force) {
      this.backupFolder ??= backupFolder(this.project.scope);
      const backup = join(this.backupFolder, key.replace(/^~\/|:/g, ""));
      this.transaction?.putCopy(backup, target.real);
      this.backups.push({ path: target.paths[0], backup });
      return true;
    }
    if (step.op === "keep-edits") {
      const edits = describeEdits(key, step.edits);
      this.ctx.report.warn(
        `kept your edits: ${listSome(edits, 3)}; \`--force\` restores the locked copy, with a backup`,
      );
      return false;
    }
    if (step.op === "not-owned") this.conflicts.addNotOwned(key, step.edits);
    else this.conflicts.addEdited(key, step.edits);
    this.transaction = undefined;
    return false;
  }

  private plan(id: PackageId, target: Target, wanted: Content | undefined, found: Found): Step {
    const before = this.project.lock.get(id);
    // An original matches the lock that was made from it, but is still the user's once the source changes.
    if (before && this.survey.isOwnSource(before, target, found)) return { op: "not-owned", edits: [] };
    const owned = this.survey.owned(id, target, found);
    // It matters only for a folder that kitbag does not own, so the usual case is spared the look-up.
    const wasLockedHere =
      !owned && before !== undefined && this.survey.targetsOf(id).some(({ real }) => real === target.real);
    return planTarget(wanted, owned, found, wasLockedHere);
  }

  /** A link there would lead clients round in a circle, and a copy would become part of its own source. */
  private refuseInsideSource(locked: Locked, { real, paths }: Target): void {
    const folder = this.survey.sourceFolder(locked);
    if (folder === undefined || !real.startsWith(folder) || !isWithin(folder, real)) return;
    if (!locked.link && [...this.project.scope.hidden()].some((hidden) => isWithin(hidden, real))) return;
    const message = `${this.project.scope.key(paths[0])} lies inside ${locked.name}'s own folder`;
    throw new KitbagError("TARGET_INVALID", message, "install it with `-g`, or into another project");
  }

  /** A category with a package's name would put one package inside another. */
  private refuseNesting(): void {
    for (const key of this.receipt.keys()) {
      const outer = this.receipt.get(parentOf(key));
      if (outer)
        throw new KitbagError(
          "TARGET_INVALID",
          `${key} would lie inside the skill ${splitId(outer.package).name}`,
          "choose another `--category`",
        );
    }
  }

  private receiptChanged(): boolean {
    const { receipt } = this.project;
    const isKnown = ([key, { from, content, clients, package: id }]: [string, Written]): boolean => {
      const old = receipt.get(key);
      return (
        old?.package === id &&
        old.from === from &&
        String(old.clients) === String(clients) &&
        identityOf(old.content) === identityOf(content)
      );
    };
    return receipt.size !== this.receipt.size || ![...this.receipt].every(isKnown);
  }

  private keyOf({ paths }: Target): string {
    return this.project.scope.key(paths[0]);
  }
}
