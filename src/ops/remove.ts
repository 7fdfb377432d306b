/** `kitbag remove`: takes packages out of the clients' folders, the manifest and the lock. */
import { dirname } from "node:path";
import { foldersOf } from "../core/client-folders.ts";
import { KitbagError } from "../core/errors.ts";
import { splitId } from "../core/kinds.ts";
import type { Context } from "../host/context.ts";
import { Change, type ChangeOptions, type Outcome } from "../install/change.ts";
import type { Scope } from "../install/scope.ts";
import { findInstalled, installedIds } from "./installed.ts";
import { LockedTrees } from "./locked-trees.ts";
import { type Chooser, type PackageFlags, refuseAllWithNames, typedClients } from "./select.ts";
import { withSources, withWorkspace } from "./workspace.ts";

export interface RemoveOptions extends ChangeOptions, PackageFlags {
  /** Only from these clients; the package stays for its others. */
  readonly clients: readonly string[];
  readonly choose?: Chooser;
}

export async function remove(ctx: Context, scope: Scope, options: RemoveOptions): Promise<Outcome> {
  refuseAllWithNames(options);
  const leaving = typedClients(options.clients, scope);
  const all = options.all || options.names.includes("*");
  const names = all || options.names.length > 0 ? options.names : await askNames(ctx, scope, options);
  return withSources(ctx, scope, (sources) =>
    withWorkspace(ctx, scope, options.dryRun ? "preview" : "write", async (space) => {
      const { manifest, lock } = space;
      const known = installedIds(space);
      const named = names.filter((name) => name !== "*").map((name) => findInstalled(space, known, name));
      if (known.length === 0) return { packages: [], backups: [] };
      const entries = new Map(manifest.entries);
      const change = new Change(ctx, space, space.survey, options);
      const trees = new LockedTrees(space, sources);
      for (const id of all ? known : new Set(named)) {
        const entry = entries.get(id);
        const clients = entry?.clients ?? manifest.clients ?? [];
        const staying = leaving ? clients.filter((client) => !leaving.includes(client)) : [];
        if (!entry || staying.length === 0) {
          entries.delete(id);
          await change.drop(id);
        } else if (staying.length < clients.length) {
          entries.set(id, {
            ...entry,
            clients: String(staying) === String(manifest.clients) ? undefined : staying,
          });
          const locked = lock.get(id);
          if (locked)
            await change.place(locked, { clients: staying, category: entry.category }, () =>
              trees.get(locked),
            );
        } else if (!all) {
          const message = `${entry.name} is installed for ${clients.join(", ")}, not for ${leaving?.join(", ")}`;
          throw new KitbagError("NOT_INSTALLED", message, "leave out `-a` to remove it from every client");
        }
      }
      const outcome = change.commit({ ...manifest, entries });
      for (const client of leaving ?? []) {
        const folders = foldersOf(client, scope.places);
        const shared = outcome.packages
          .flatMap(({ paths }) => paths)
          .find((path) => folders.includes(dirname(path)));
        if (shared)
          ctx.report.note(`${client} still reads ${scope.key(dirname(shared))}, which another client needs`);
      }
      return outcome;
    }),
  );
}

async function askNames(ctx: Context, scope: Scope, { choose, dryRun }: RemoveOptions): Promise<string[]> {
  if (!choose)
    throw new KitbagError("USAGE", "no package was named", "run `kitbag remove <name>`, or pass `--all`");
  const ids = await withWorkspace(ctx, scope, dryRun ? "preview" : "read", async (space) =>
    installedIds(space),
  );
  if (ids.length === 0) throw new KitbagError("NOT_INSTALLED", "there is nothing to remove");
  return choose(
    "Which packages should go?",
    ids.map((id) => ({ value: id, label: splitId(id).name })),
  );
}
