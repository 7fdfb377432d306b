/** `kitbag install`: makes the disk match the manifest, with the locked bytes wherever the lock answers it. */
import { isError, KitbagError } from "../core/errors.ts";
import { idOf, splitId } from "../core/kinds.ts";
import { describeOrigin, type Locked, satisfies } from "../core/lock.ts";
import { type Entry, specOf } from "../core/manifest.ts";
import { indented } from "../core/text.ts";
import { type Context, withTask } from "../host/context.ts";
import { Change, type ChangeOptions, type Outcome, type TreeSupply } from "../install/change.ts";
import type { Scope } from "../install/scope.ts";
import { readingOf } from "../sources/source.ts";
import type { Sources } from "../sources/sources.ts";
import { lockPackage } from "./lock-package.ts";
import { LockedTrees } from "./locked-trees.ts";
import { catalogueOf, pickOffer } from "./offers.ts";
import { type Chooser, firstClients, typedClients } from "./select.ts";
import { type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface InstallOptions extends ChangeOptions {
  /** For a manifest that records no clients. */
  readonly clients: readonly string[];
  readonly choose?: Chooser;
}

interface Resolved {
  readonly locked: Locked;
  readonly supply: TreeSupply;
}

export function install(ctx: Context, scope: Scope, options: InstallOptions): Promise<Outcome> {
  return withSources(ctx, scope, (sources) =>
    withWorkspace(ctx, scope, options.dryRun ? "preview" : "write", (space) =>
      installAll(space, sources, options),
    ),
  );
}

/** The lock's entry, where it answers the manifest's. */
function lockedFor({ lock, scope }: Workspace, entry: Entry): Locked | undefined {
  const locked = lock.get(idOf(entry));
  return locked && satisfies(locked, entry, (location) => scope.record(scope.locate(location)))
    ? locked
    : undefined;
}

/** Each way in which the manifest and the lock disagree. */
export function disagreements(space: Workspace): string[] {
  const { manifest, lock } = space;
  const wanted = [...manifest.entries].flatMap(([id, entry]) => {
    const locked = lock.get(id);
    if (!locked) return `${entry.name} is in the manifest but not in the lock`;
    if (lockedFor(space, entry)) return [];
    return `${entry.name} has changed in the manifest since it was locked from ${describeOrigin(locked)}`;
  });
  const stale = [...lock.keys()].filter((id) => !manifest.entries.has(id));
  return [...wanted, ...stale.map((id) => `${splitId(id).name} is in the lock but not in the manifest`)];
}

async function installAll(space: Workspace, sources: Sources, options: InstallOptions): Promise<Outcome> {
  const { ctx, scope, manifest, lock, survey } = space;
  if (!space.bytes.manifest) {
    const hint = scope.global ? "`kitbag add -g <source>` starts one" : undefined;
    throw new KitbagError("NO_PROJECT", `there is no kitbag.toml in ${scope.root}`, hint);
  }
  if (options.frozen) refuseOutdated(disagreements(space));
  const defaults = await defaultClients(space, options);
  const entries = [...manifest.entries.values()].map((entry) => ({ entry, locked: lockedFor(space, entry) }));
  const trees = new LockedTrees(space, sources);
  trees.prefetch(entries.flatMap(({ locked }) => locked ?? []));
  for (const { entry, locked } of entries) if (!locked) sources.open(specOf(entry)).catch(() => {});

  const change = new Change(ctx, space, survey, options);
  for (const id of new Set([...lock.keys(), ...survey.receiptIds()])) {
    if (!manifest.entries.has(id)) await change.drop(id);
  }
  const changedFolders: string[] = [];
  await withTask(ctx, "Installing", async (task) => {
    for (const [index, { entry, locked }] of entries.entries()) {
      task.update(`${index + 1}/${entries.length} ${entry.name}`);
      const clients = entry.clients ?? defaults ?? [];
      const pinned = locked && { locked, supply: () => trees.get(locked) };
      const resolved =
        pinned && locked.type !== "folder"
          ? pinned
          : await resolve(space, sources, entry, clients, pinned, options);
      if (options.frozen && resolved.locked !== locked) {
        changedFolders.push(`${entry.name} has changed in ${describeOrigin(entry)} since it was locked`);
      } else await change.place(resolved.locked, { clients, category: entry.category }, resolved.supply);
    }
  });
  refuseOutdated(changedFolders);
  return change.commit(options.frozen ? manifest : { ...manifest, clients: defaults });
}

/** Reads an entry's source as it is now. For a local folder that is gone, `pinned` still serves. */
async function resolve(
  space: Workspace,
  sources: Sources,
  entry: Entry,
  clients: readonly string[],
  pinned: Resolved | undefined,
  { dryRun }: InstallOptions,
): Promise<Resolved> {
  const spec = specOf(entry);
  try {
    const source = await sources.open(spec);
    const reading = readingOf(spec, source);
    const exact = pinned?.locked.path ?? (entry.path === undefined ? undefined : reading.path);
    const wanted = reading.pick ?? entry.package ?? entry.name;
    const path = exact ?? pickOffer(space.ctx, await catalogueOf(spec, source), wanted).path;
    const fetched = await source.fetch({ kind: entry.kind, path });
    const locked = lockPackage(space, source, fetched, {
      entry,
      path,
      clients,
      dryRun,
      quietIfLocked: true,
    });
    if (locked !== pinned?.locked && fetched.summary.name !== (entry.package ?? entry.name)) {
      const advice = `to rename it, give its entry \`package = "${fetched.summary.name}"\``;
      space.ctx.report.warn(
        `${entry.name} calls itself "${fetched.summary.name}" in ${fetched.entryFile}; ${advice}`,
      );
    }
    return { locked, supply: fetched.tree };
  } catch (error) {
    if (!isError(error)) throw error;
    const isGone = ["SOURCE_NOT_FOUND", "PACKAGE_NOT_FOUND"].includes(error.code);
    if (!pinned || !isGone || entry.link) {
      const hint = isGone
        ? `mend its entry in kitbag.toml, or run \`kitbag remove ${entry.name}\``
        : error.hint;
      throw new KitbagError(error.code, `${entry.name}: ${error.message}`, hint);
    }
    space.ctx.report.warn(`${error.message}, so ${entry.name} stays as it was locked`);
    return pinned;
  }
}

async function defaultClients(
  { ctx, scope, manifest }: Workspace,
  options: InstallOptions,
): Promise<readonly string[] | undefined> {
  const typed = typedClients(options.clients, scope);
  if (manifest.clients && typed && String(typed) !== String(manifest.clients)) {
    const message = `the manifest already names its clients: ${manifest.clients.join(", ")}`;
    throw new KitbagError(
      "USAGE",
      message,
      `change \`clients\` in ${scope.key(scope.manifestFile)}, then run \`kitbag install\``,
    );
  }
  const needsDefault = [...manifest.entries.values()].some((entry) => !entry.clients);
  return manifest.clients ?? typed ?? (needsDefault ? firstClients(ctx, scope, options.choose) : undefined);
}

function refuseOutdated(problems: readonly string[]): void {
  if (problems.length === 0) return;
  throw new KitbagError(
    "LOCK_OUTDATED",
    `kitbag.lock is out of date, and \`--frozen\` forbids changing it${indented(problems)}`,
  );
}
