/** Which locked packages each client is told about, and what they cost there. */

import { join } from "node:path";
import { type Card, cardOf, costsIn } from "../../check/budget.ts";
import { CODEX_SKILL_FILE } from "../../clients/clients.ts";
import type { Tree } from "../../core/tree.ts";
import { remember } from "../../core/values.ts";
import { idOf, KINDS } from "../../kinds/kinds.ts";
import type { Graph } from "../../project/graph.ts";
import type { Lock, Locked } from "../../project/lock.ts";
import { pluginOf } from "../../project/lock.ts";
import type { Scope } from "../../project/scope.ts";
import { audienceOf, Targets } from "../plan/targets.ts";

export interface Placed {
  readonly card: Card;
  /** The installed path of its entry file, which some clients put in their list. */
  readonly path: string;
}

export async function lockedCards(
  scope: Scope,
  graph: Graph,
  lock: Lock,
  treeOf: (locked: Locked) => Promise<Tree>,
): Promise<Map<string, Placed[]>> {
  const targets = new Targets(scope);
  const byClient = new Map<string, Placed[]>();
  for (const [id, locked] of lock) {
    const { entry, isListedBy, textAtStart } = KINDS[locked.kind];
    if (!graph.has(id) || graph.disabled.has(id)) continue;
    // A client that loads a plugin whole lists its parts too.
    const plugin = pluginOf(lock, locked);
    const clients = graph.clientsOf(plugin ? idOf(plugin) : id).filter((client) => isListedBy?.(client));
    if (clients.length === 0) continue;
    const { files } = await treeOf(locked);
    const bytesOf = (path: string): Buffer | undefined => files.find((file) => file.path === path)?.bytes;
    const bytes = bytesOf(entry);
    if (!bytes) continue;
    const card = cardOf(locked, bytes, bytesOf(CODEX_SKILL_FILE));
    const places = targets.of(locked, audienceOf(graph, id));
    for (const client of clients) {
      const folder = places.find((place) => place.clients.includes(client))?.paths[0] ?? "";
      remember(byClient, client, () => []).push({
        card: { ...card, atStart: textAtStart?.({ ...locked, entryFile: bytes }, client, scope.name) },
        path: join(folder, entry),
      });
    }
  }
  return byClient;
}

/** The client in which the packages cost most. Paths are counted from the project's root, so every machine agrees. */
export async function highestCost(
  ...given: Parameters<typeof lockedCards>
): Promise<{ client: string; tokens: number }> {
  const [scope] = given;
  let highest = { client: "", tokens: 0 };
  for (const [client, cards] of await lockedCards(...given)) {
    const portable = cards.map(({ card, path }) => ({ card, path: scope.key(path) }));
    const tokens = costsIn(client, portable).reduce((sum, cost) => sum + cost.tokens, 0);
    if (tokens > highest.tokens) highest = { client, tokens };
  }
  return highest;
}
