/**
 * `kitbag import`: adopts what other tools, or the user's own hand, put in the clients' folders. The copies
 * stay as they are, edits and links included. One that cannot be traced is locked as its own source.
 */
import { join } from "node:path";
import { isError, KitbagError } from "../core/errors.ts";
import { idOf, KINDS, labelOf, type Named, type PackageId, reachesClients } from "../core/kinds.ts";
import type { Entry, Manifest, OwnServer } from "../core/manifest.ts";
import { diskKey, isFolderName } from "../core/paths.ts";
import { parseSource } from "../core/source-spec.ts";
import { type Tree, withFiles } from "../core/tree.ts";
import { groupBy } from "../core/values.ts";
import { type Context, withTask } from "../host/context.ts";
import { exists, realPath } from "../host/files.ts";
import type { Override } from "../install/change.ts";
import { ABSENT, fingerprint, inspect } from "../install/inspect.ts";
import { isVacant } from "../install/plan.ts";
import type { Scope } from "../install/scope.ts";
import { openFolder } from "../sources/folder.ts";
import { unlessLost } from "./copies.ts";
import { Dependencies } from "./dependencies.ts";
import { type Claim, claimsIn, skillsFolder } from "./import-claims.ts";
import { clawhubNote, type Present, presentIn } from "./import-folders.ts";
import { type Traced, Tracer } from "./import-trace.ts";
import { lockPackage } from "./lock-package.ts";
import { type Done, NOTHING_DONE, Revision, type RevisionOptions } from "./revision.ts";
import { type Chooser, firstClients, typedClients } from "./select.ts";
import { type Workspace, withChange } from "./workspace.ts";

export interface ImportOptions extends RevisionOptions {
  /** Where to look for the folders that no tool's file accounts for. */
  readonly sources: readonly string[];
  readonly clients: readonly string[];
  readonly choose?: Chooser;
}

export interface Imported extends Named {
  /** The file that named it; null for a folder that was copied by hand. */
  readonly from: string | null;
  /** "untraced" is its own source now, and "skipped" was not adopted. */
  readonly status: "traced" | "base-unknown" | "untraced" | "skipped";
  readonly source: string | null;
  readonly reason: string | null;
}

export interface ImportResult extends Done {
  readonly imported: readonly Imported[];
  /** A source that could not be reached, so that another run may trace more. */
  readonly failure?: KitbagError;
}

const BY_HAND = "no tool's file names it; `kitbag import <source>` looks for it there";

export function importAll(ctx: Context, scope: Scope, options: ImportOptions): Promise<ImportResult> {
  return withChange(ctx, scope, options.dryRun, (space, sources) =>
    withTask(ctx, "Importing", () =>
      new Import(space, new Revision(space, sources, options, []), options).run(),
    ),
  );
}

class Import {
  private readonly present: readonly Present[];
  private readonly tracer: Tracer;
  private readonly results = new Map<PackageId, Imported>();
  private readonly entries: Map<PackageId, Entry>;
  private readonly servers: Map<string, OwnServer>;
  private defaults: readonly string[] | undefined;
  private failure?: KitbagError;

  constructor(
    private readonly space: Workspace,
    private readonly revision: Revision,
    private readonly options: ImportOptions,
  ) {
    this.present = presentIn(space.scope);
    this.tracer = new Tracer(space.ctx, revision.sources);
    this.entries = new Map(space.manifest.entries);
    this.servers = new Map(space.manifest.servers);
    revision.adopts = true;
  }

  async run(): Promise<ImportResult> {
    const { ctx, scope, manifest } = this.space;
    const { revision, options } = this;
    const claims = await this.claims();
    if (claims.length === 0 && !this.space.bytes.manifest)
      throw new KitbagError(
        "NOTHING_TO_IMPORT",
        `found no other tool's lock and no skill folders in ${scope.global ? "your home folder" : scope.root}`,
      );
    const audiences = claims
      .map((claim) => clientsOf(this.copiesOf(claim)))
      .filter(({ length }) => length > 0);
    const [commonest] = [...groupBy(audiences, String).values()].sort((a, b) => b.length - a.length);
    const needsClients = claims.some(({ source, server }) => source ?? server);
    this.defaults =
      manifest.clients ??
      typedClients(options.clients, scope) ??
      commonest?.[0] ??
      (needsClients ? await firstClients(ctx, scope, options.choose) : undefined);
    for (const claim of claims) await this.adopt(claim);

    const proposed = (): Manifest => ({
      clients: this.defaults,
      entries: this.entries,
      servers: this.servers,
    });
    const dependencies = new Dependencies(revision, false);
    for (
      let failure = await dependencies.resolve(proposed());
      failure;
      failure = await dependencies.resolve(proposed())
    ) {
      const id = failure.roots.findLast((root) => revision.taken.has(root));
      const result = id && this.results.get(id);
      if (!id || !result) throw failure.error;
      this.results.set(id, {
        ...result,
        status: "skipped",
        source: null,
        reason: failure.error.message.replace(/\n.*/s, ""),
      });
      this.entries.delete(id);
      revision.withdraw(id);
    }
    const imported = [...this.results.values()];
    if (imported.every(({ status }) => status === "skipped"))
      return { ...NOTHING_DONE, imported, failure: this.failure };
    const revised = await revision.finish(
      proposed(),
      new Set(imported.filter(({ status }) => status !== "skipped").map(idOf)),
    );
    revised.commit();
    return { ...revised, imported, failure: this.failure };
  }

  /** One named claim for each package that kitbag does not have from a source already. */
  private async claims(): Promise<(Claim & Named)[]> {
    const { ctx, scope } = this.space;
    const originOf = (name: string): string | undefined =>
      this.present.flatMap((one) => (one.name === name ? clawhubNote(one.path) : [])).find(exists);
    const named: (Claim & Named)[] = [];
    for (const claim of claimsIn(scope, originOf)) {
      if (claim.name !== undefined) named.push({ ...claim, name: claim.name });
      else named.push(...(await this.membersOf(claim)));
    }
    for (const typed of this.options.sources) {
      const { local, location } = parseSource(typed);
      const source = local ? scope.record(scope.locate(location, ctx.cwd)) : typed;
      for (const claim of await this.membersOf({ from: "", kind: "skill", source }))
        if (this.copiesOf(claim).length > 0) named.push(claim);
    }
    const byHand = this.present.flatMap(({ kind, name, doubtful }) =>
      doubtful ? [] : { from: "", kind, name, reason: BY_HAND },
    );
    const all: (Claim & Named)[] = [...named, ...byHand];
    return [...groupBy(all, (claim) => diskKey(idOf(claim))).values()]
      .map((group) => group.find(({ source }) => source) ?? group[0])
      .filter((claim) => !this.isManaged(claim));
  }

  private async membersOf(claim: Claim): Promise<(Claim & Named)[]> {
    try {
      const offers = (await this.tracer.offersOf(claim)).filter(
        ({ name }) => claim.only?.includes(name) ?? true,
      );
      if (offers.length === 0) throw new KitbagError("NO_PACKAGES", "it holds no skills");
      return offers.map(({ name, path }) => {
        const names = [
          offers.length === 1 && claim.package,
          name,
          skillsFolder(name),
          path.split("/").at(-1),
        ];
        return {
          ...claim,
          path,
          package: name,
          name: names.find((one): one is string => this.present.some((copy) => copy.name === one)) ?? name,
        };
      });
    } catch (error) {
      this.note({ ...claim, name: claim.source ?? "" }, "skipped", this.reasonFor(error));
      return [];
    }
  }

  /** A package that was adopted as its own source is still open to being traced. */
  private isManaged(claim: Claim & Named): boolean {
    const { manifest, lock, survey } = this.space;
    if (KINDS[claim.kind].pluginPart && manifest.servers.has(claim.name)) return true;
    const locked = lock.get(idOf(claim));
    if (!locked) return manifest.entries.has(idOf(claim));
    return (
      !claim.source ||
      !this.copiesOf(claim).some(({ path }) => realPath(path) === survey.sourceFolder(locked) && !locked.link)
    );
  }

  private copiesOf({ kind, name }: Named): Present[] {
    const all = this.present.filter((one) => one.kind === kind && one.name === name);
    return all.every(({ doubtful }) => doubtful) ? all : all.filter(({ doubtful }) => !doubtful);
  }

  private async adopt(claim: Claim & Named): Promise<void> {
    const { ctx, scope } = this.space;
    if (!isFolderName(claim.name))
      return this.note(claim, "skipped", claim.reason ?? "its name cannot be a folder's on every system");
    if (KINDS[claim.kind].globalOnly && !scope.global)
      return this.note(claim, "skipped", "kitbag keeps integrations only in your home folder");
    if (claim.server) {
      this.servers.set(claim.name, { server: claim.server });
      return this.note(claim, "traced");
    }
    const copies = this.copiesOf(claim);
    const folders = [...new Set(copies.map(({ path }) => realPath(path)))];
    const open = (folder: string): Traced["source"] =>
      openFolder(ctx, {
        folder,
        source: scope.record(folder),
        shown: scope.key(folder),
        hidden: scope.hidden(),
      });
    const read = await Promise.all(
      folders.map((folder) =>
        unlessLost(
          open(folder)
            .fetch({ ...claim, path: "" })
            .then(({ tree }) => tree),
        ),
      ),
    );
    const trees = read.filter((tree) => tree !== undefined);
    let { reason } = claim;
    try {
      const traced = claim.source === undefined ? undefined : await this.tracer.trace(claim, trees);
      if (traced)
        return await this.take(
          claim,
          traced,
          copies,
          trees[0],
          traced.isBase || copies.length === 0 ? "traced" : "base-unknown",
        );
    } catch (error) {
      reason = this.reasonFor(error);
    }
    const [folder] = folders;
    if (folder === undefined || this.space.lock.has(idOf(claim)))
      return this.note(claim, "skipped", `${reason}${folder ? "" : ", and it is not installed"}`);
    try {
      const source = open(folder);
      const fetched = await source.fetch({ ...claim, path: "" });
      return await this.take(
        claim,
        { source, fetched, path: "", isBase: true },
        copies,
        undefined,
        "untraced",
        reason,
      );
    } catch (error) {
      return this.note(claim, "skipped", this.reasonFor(error));
    }
  }

  private async take(
    claim: Claim & Named,
    traced: Traced,
    copies: readonly Present[],
    mine: Tree | undefined,
    status: Imported["status"],
    reason?: string,
  ): Promise<void> {
    const { space, revision } = this;
    const { source, path, fetched } = traced;
    const { kind, name } = claim;
    const found = clientsOf(copies);
    const isUsual = found.length === 0 || !reachesClients(kind) || this.reachesSame(claim, found);
    const entry: Entry = {
      kind,
      name,
      source: source.origin.source,
      ref: source.origin.ref,
      path: path || (source.origin.type === "folder" && name !== fetched.summary.name ? "" : undefined),
      category: copies.find(({ category }) => category)?.category,
      clients: isUsual ? undefined : found,
    };
    const taken = lockPackage(space, source, fetched, { entry, path, dryRun: this.options.dryRun });
    const targets = space.survey.targets.of(taken.locked, {
      clients: entry.clients ?? this.defaults ?? [],
      category: entry.category,
    });
    const record = { baseUnknown: status === "base-unknown" || undefined } as const;
    // What the other tool never copied is no deletion of the user's.
    const omitted = fetched.tree.files.filter((file) => claim.omits?.test(file.path));
    const copied =
      mine &&
      withFiles(
        mine,
        omitted.filter((file) => !mine.files.some((one) => one.path === file.path)),
      );
    const overrides = new Map<string, Override>();
    for (const { real, subagent } of targets) {
      const there = inspect(real);
      if (subagent || (there.type !== "folder" && !isVacant(there))) continue;
      overrides.set(real, {
        seen: fingerprint(there),
        content: isVacant(there) ? (copied ?? "package") : undefined,
        record,
      });
      for (const file of isVacant(there) ? [] : omitted)
        if (!exists(join(real, file.path)))
          revision.change.draft.transaction?.putBytes(join(real, file.path), ABSENT, file.bytes);
    }
    for (const copy of copies.filter(
      (one) =>
        !targets.some(({ real }) => real === realPath(one.path)) && realPath(one.path) !== source.folder,
    ))
      space.ctx.report.note(
        `${space.scope.key(copy.path)} is left as it is, since its client reads another copy of ${labelOf(claim)}; you can delete it`,
      );
    if (copies.length === 0)
      space.ctx.report.note(
        `${labelOf(claim)} is not on disk, and is installed because ${claim.from} names it`,
      );
    await revision.take({ ...taken, overrides, isPresent: copies.length > 0 });
    this.entries.set(idOf(entry), entry);
    this.note(claim, status, reason, entry.source);
  }

  /** Whether the manifest's own clients put a package in the same places as these would. */
  private reachesSame(named: Named, clients: readonly string[]): boolean {
    const placesFor = (some: readonly string[]): string =>
      String(
        this.space.survey.targets
          .of(named, { clients: some })
          .flatMap(({ paths }) => paths)
          .sort(),
      );
    return this.options.clients.length > 0 || placesFor(clients) === placesFor(this.defaults ?? []);
  }

  private reasonFor(error: unknown): string {
    if (!isError(error)) throw error;
    if (
      isError(error, "SOURCE_UNREACHABLE", "SOURCE_NOT_FOUND", "AUTH_FAILED", "RATE_LIMITED", "GIT_MISSING")
    )
      this.failure ??= error;
    return error.message.replace(/\s*\n\s*/g, "; ");
  }

  private note(claim: Claim & Named, status: Imported["status"], reason?: string, source?: string): void {
    const { kind, name, from } = claim;
    this.results.set(idOf(claim), {
      kind,
      name,
      status,
      from: from || null,
      source: source ?? null,
      reason: reason ?? null,
    });
  }
}

const clientsOf = (copies: readonly Present[]): string[] =>
  [...new Set(copies.flatMap(({ kind, clients }) => (reachesClients(kind) ? clients : [])))].sort();
