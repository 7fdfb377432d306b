/** What a registry has that is newer than the lock. It downloads nothing. */
import { KitbagError } from "../core/errors.ts";
import { idOf } from "../core/kinds.ts";
import type { Locked } from "../core/lock.ts";
import { inRange } from "../resolve/versions.ts";
import { withdrawn } from "../sources/registry.ts";
import { inRegistry, versionsOf } from "./releases.ts";
import type { Revision, Taken } from "./revision.ts";
import type { Check } from "./upstream.ts";

export async function checkRegistry(
  revision: Revision,
  group: readonly [Locked, ...Locked[]],
): Promise<Check[]> {
  const { manifest, graph, lock } = revision.space;
  const registry = await revision.sources.registry(group[0].source);
  return Promise.all(
    group.map(async (locked): Promise<Check> => {
      const id = idOf(locked);
      const found = await registry.index.find(inRegistry(locked));
      // What cannot be read may be there all the same, so it has not vanished.
      const error = found ? undefined : registry.lacks(idOf(inRegistry(locked)));
      if (!found) return { locked, status: "unreachable", message: error?.message, error };
      const all = await versionsOf(revision, locked.source, locked, found, true);
      const own = all.filter((one) => inRange(one.locked.version, manifest.entries.get(id)?.range));
      const ranges = graph
        .dependantsOf(id)
        .flatMap(({ from }) => lock.get(from)?.needs?.filter((need) => idOf(need) === id) ?? []);
      const suiting = own.find((one) => ranges.every(({ range }) => inRange(one.locked.version, range)));
      const newer = (one: Taken | undefined): Taken | undefined => (one?.locked === locked ? undefined : one);
      // Where only a dependant's range rules a version out, that is said later.
      const wanted = newer(suiting) ?? newer(own[0]);
      const release = found.versions.find(({ version }) => version === locked.version);
      const message = release?.yanked ? withdrawn(locked, release) : undefined;
      const base = { locked, wanted, message, latest: newer(all[0]) };
      if (wanted || !message) return { ...base, status: wanted ? "outdated" : "current" };
      return release?.recalled
        ? { ...base, status: "broken", error: new KitbagError("RECALLED", message) }
        : { ...base, status: "vanished" };
    }),
  );
}
