/** `kitbag install`: makes the disk match the manifest, with the locked bytes wherever the lock answers it. */
import { KitbagError } from "../core/errors.ts";
import { labelOf, reachesClients } from "../core/kinds.ts";
import { describeOrigin } from "../core/lock.ts";
import { specOf } from "../core/manifest.ts";
import { indented } from "../core/text.ts";
import { type Context, withTask } from "../host/context.ts";
import type { Scope } from "../install/scope.ts";
import type { Sources } from "../sources/sources.ts";
import { disagreements, lockEntry, lockedFor } from "./lock-entry.ts";
import { type Revised, Revision, type RevisionOptions } from "./revision.ts";
import { type Chooser, firstClients, typedClients } from "./select.ts";
import { anyWith, type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface InstallOptions extends RevisionOptions {
  /** For a manifest that records no clients. */
  readonly clients: readonly string[];
  readonly choose?: Chooser;
}

export function install(ctx: Context, scope: Scope, options: InstallOptions): Promise<Revised> {
  return withSources(ctx, scope, (sources) =>
    withWorkspace(ctx, scope, options.dryRun ? "preview" : "write", (space) =>
      installAll(space, sources, options),
    ),
  );
}

async function installAll(space: Workspace, sources: Sources, options: InstallOptions): Promise<Revised> {
  const { ctx, scope, lock, graph } = space;
  if (!space.bytes.manifest) {
    const hint = scope.global ? "`kitbag add -g <source>` starts one" : undefined;
    throw new KitbagError("NO_PROJECT", `there is no kitbag.toml in ${scope.root}`, hint);
  }
  if (options.frozen) refuseOutdated(disagreements(space));
  const manifest = { ...space.manifest, clients: await defaultClients(space, options) };
  const entries = [...manifest.entries.values()].map((entry) => ({ entry, locked: lockedFor(space, entry) }));
  const everyClient = [manifest, ...manifest.entries.values()].flatMap(({ clients }) => clients ?? []);
  const revision = new Revision(space, sources, options, everyClient);
  const dependencies = [...lock].flatMap(([id, locked]) =>
    graph.has(id) && !manifest.entries.has(id) ? locked : [],
  );
  revision.trees.prefetch([...entries.flatMap(({ locked }) => locked ?? []), ...dependencies]);
  for (const { entry, locked } of entries) if (!locked) sources.open(specOf(entry)).catch(() => {});

  await withTask(ctx, "Installing", async (task) => {
    for (const [index, { entry, locked }] of entries.entries()) {
      task.update(`${index + 1}/${entries.length} ${entry.name}`);
      const taken = await lockEntry(revision, entry, locked);
      const audience = { clients: entry.clients ?? manifest.clients ?? [], category: entry.category };
      await revision.take(taken, options.frozen && taken.locked !== locked ? undefined : audience);
    }
    if (!anyWith("needs", revision.lock)) return;
    const unresolved = await new (await import("./dependencies.ts")).Dependencies(revision, false).resolve(
      manifest,
    );
    if (unresolved) throw unresolved.error;
  });
  const changed = options.frozen ? [...revision.lock].filter(([id, locked]) => lock.get(id) !== locked) : [];
  refuseOutdated(
    changed.map(
      ([id, locked]) => `${labelOf(id)} has changed in ${describeOrigin(locked)} since it was locked`,
    ),
  );
  const revised = await withTask(ctx, "Installing", () => revision.finish(manifest, "all", options.frozen));
  revised.commit();
  return revised;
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
  const packages = [...manifest.entries.values()].filter(({ kind }) => reachesClients(kind));
  const needsDefault = [...packages, ...manifest.servers.values()].some(({ clients }) => !clients);
  return manifest.clients ?? typed ?? (needsDefault ? firstClients(ctx, scope, options.choose) : undefined);
}

function refuseOutdated(problems: readonly string[]): void {
  if (problems.length === 0) return;
  throw new KitbagError(
    "LOCK_OUTDATED",
    `kitbag.lock is out of date, and \`--frozen\` forbids changing it${indented(problems)}`,
  );
}
