/** `kitbag budget`: what each client loads at the start of a conversation, kitbag's or not, against its own cap. */

import { dirname, join } from "node:path";
import { cardOf, costsIn } from "../../check/budget.ts";
import { rivalsAmong } from "../../check/rivals.ts";
import { foldersOf, isDetected, type Places } from "../../clients/client-folders.ts";
import { CLIENT_IDS, CODEX_SKILL_FILE, clientRow } from "../../clients/clients.ts";
import { listingFor } from "../../clients/listings.ts";
import { loadsFromAbove } from "../../clients/nested-starts.ts";
import { KitbagError } from "../../core/errors.ts";
import { compareText } from "../../core/text.ts";
import { remember } from "../../core/values.ts";
import { LockedTrees } from "../../engine/fetch/locked-trees.ts";
import { type ProjectView, viewOf, withProjectView, withSources } from "../../engine/project-view.ts";
import { lockedCards, type Placed } from "../../engine/review/costs.ts";
import type { Context } from "../../host/context.ts";
import { listFolder, readIfPresent, realPath } from "../../host/files.ts";
import { idOf, KINDS, labelOf } from "../../kinds/kinds.ts";
import { hasSeal } from "../../kinds/seal.ts";
import type { Scope } from "../../project/scope.ts";
import { foldersUpward } from "../../project/scope.ts";
import { typedClients } from "../install/select.ts";
import { reachesMember } from "./from-root.ts";

/** A package in a client's context, and who put it there. */
type Loaded = Placed & { readonly origin: "kitbag" | "unmanaged" | "personal" };

export type ClientBudget = ReturnType<typeof budgetOf>;

export function budget(ctx: Context, scope: Scope, typed: readonly string[]) {
  return withSources(ctx, scope, (sources) =>
    withProjectView(ctx, scope, "read", async (project) => {
      const { manifest, lock, graph } = project;
      const trees = new LockedTrees(project, sources);
      const managed = await lockedCards(scope, graph, lock, (locked) => trees.current(locked));
      const root = project.parent && (await viewOf(ctx, project.parent, project.store));
      if (root) {
        const atRoot = new LockedTrees(root, sources.forMember(root.scope, sources.rules, true));
        for (const [client, cards] of await lockedCards(root.scope, root.graph, root.lock, (locked) =>
          atRoot.current(locked),
        ))
          managed.set(client, [
            ...cards.filter(({ card }) => reachesMember(root, card, client)),
            ...(managed.get(client) ?? []),
          ]);
      }
      const recorded = [...new Set([...(manifest.clients ?? []), ...managed.keys()])];
      const ids =
        typedClients(typed, scope) ??
        (recorded.length > 0 ? recorded : CLIENT_IDS.filter((id) => isDetected(id, scope.places)));
      if (ids.length === 0)
        throw new KitbagError("CLIENT_REQUIRED", "no client was found, and kitbag.toml names none");
      const cache = new Map<string, Placed[]>();
      const loaded = ids
        .toSorted()
        .map((id) => [id, loadedBy(id, project, managed.get(id) ?? [], cache)] as const);
      return {
        clients: loaded.map(([client, packages]) => budgetOf(client, packages)),
        alike: similarSkills(loaded.flatMap(([, packages]) => packages)),
      };
    }),
  );
}

/** Everything that a client loads, sorted. `cache` holds the folders that have been read, which clients share. */
function loadedBy(
  client: string,
  { ctx, scope, lock, parent }: ProjectView,
  managed: readonly Placed[],
  cache: Map<string, Placed[]>,
): Loaded[] {
  const { categories } = clientRow(client);
  const onDisk = (places: Places): Placed[] =>
    foldersOf(client, places).flatMap((folder) =>
      remember(cache, `${folder} ${categories}`, () => skillsIn(folder, categories)),
    );
  const all = new Map<string, Loaded>();
  // A copy on disk, with its edits, is what the client reads, so it replaces the locked version.
  const above =
    parent && loadsFromAbove(client, "skill") ? foldersUpward(ctx, scope.root).slice(1).reverse() : [];
  for (const pkg of [
    ...managed,
    ...[...above, scope.places.project].flatMap((project) => onDisk({ ...scope.places, project })),
  ]) {
    const isLocked = [lock, parent?.lock].some((one) => one?.has(idOf(pkg.card)));
    all.set(idOf(pkg.card), { ...pkg, origin: isLocked ? "kitbag" : "unmanaged" });
  }
  for (const pkg of scope.projectRoot ? onDisk({ ...scope.places, global: true }) : [])
    if (!all.has(idOf(pkg.card))) all.set(idOf(pkg.card), { ...pkg, origin: "personal" });
  return [...all.values()].sort((a, b) => compareText(labelOf(a.card), labelOf(b.card)));
}

function budgetOf(client: string, loaded: readonly Loaded[]) {
  const packages = costsIn(client, loaded).map((cost, at) => ({
    ...cost,
    origin: loaded[at]?.origin ?? "kitbag",
  }));
  const sum = (key: "tokens" | "activationTokens" | "characters"): number =>
    packages.reduce((total, cost) => total + cost[key], 0);
  return {
    client,
    tokens: sum("tokens"),
    activationTokens: sum("activationTokens"),
    /** The length of the listing of skills, and the most that the client allows. */
    characters: sum("characters"),
    cap: listingFor(client).characters ?? null,
    packages,
  };
}

/** The pairs of skills whose descriptions are so alike that a model may confuse them. */
function similarSkills(packages: readonly Placed[]): { packages: string[]; similarity: number }[] {
  const skills = packages.filter(({ card }) => KINDS[card.kind].isAgentSkill);
  const descriptions = new Map(skills.map(({ card }) => [card.name, card.description]));
  const names = [...descriptions.keys()];
  return rivalsAmong([...descriptions.values()]).map(({ pair, similarity }) => ({
    packages: pair.map((at) => names[at] ?? ""),
    similarity,
  }));
}

function skillsIn(folder: string, hasCategories = false): Placed[] {
  return listFolder(folder).flatMap((entry): Placed[] => {
    if (entry.isFile()) return [];
    const path = join(folder, entry.name, KINDS.skill.entry);
    const bytes = readIfPresent(path);
    if (!bytes) return hasCategories ? skillsIn(dirname(path)) : [];
    // A command or a rule that kitbag wrote as a skill is counted under its own kind.
    if (hasSeal(bytes)) return [];
    const settings = readIfPresent(join(realPath(dirname(path)), CODEX_SKILL_FILE));
    return [{ card: cardOf({ kind: "skill", name: entry.name }, bytes, settings), path }];
  });
}
