/** Gets the exact bytes that the lock names: from the cache, else from the source, and verified either way. */
import { isError, KitbagError } from "../core/errors.ts";
import { idOf, labelOf } from "../core/kinds.ts";
import { describeOrigin, type Locked } from "../core/lock.ts";
import { specOf } from "../core/manifest.ts";
import { parseSource } from "../core/source-spec.ts";
import type { Tree } from "../core/tree.ts";
import type { Source } from "../sources/source.ts";
import type { Sources } from "../sources/sources.ts";
import type { Workspace } from "./workspace.ts";

export class LockedTrees {
  constructor(
    private readonly space: Workspace,
    private readonly sources: Sources,
  ) {}

  /** Starts fetching, side by side, the sources that are sure to be needed. A failure surfaces in `get`. */
  prefetch(wanted: readonly Locked[]): void {
    const { cache, survey } = this.space;
    const started = new Set<string>();
    for (const locked of wanted) {
      if (locked.type === "folder" || started.has(locked.source)) continue;
      if (!survey.isAbsent(idOf(locked)) || cache.has(locked.digest ?? "")) continue;
      started.add(locked.source);
      this.open(locked).catch(() => {});
    }
  }

  async get(locked: Locked): Promise<Tree> {
    const cached = this.space.cache.get(locked.digest ?? "");
    if (cached) return cached;
    const { canonical } = await this.open(locked)
      .then((source) => source.fetch({ ...locked, name: locked.package ?? locked.name }))
      .catch((error: unknown) => {
        throw isError(error)
          ? new KitbagError(error.code, `${labelOf(locked)}: ${error.message}`, error.hint)
          : error;
      });
    if (canonical.digest !== locked.digest) {
      throw new KitbagError(
        "DIGEST_MISMATCH",
        `${labelOf(locked)} from ${describeOrigin(locked)} does not match the digest in the lock\n  locked ${locked.digest}\n  found  ${canonical.digest}`,
      );
    }
    this.space.cache.put(canonical);
    return canonical;
  }

  /** Its source, at the locked commit. */
  open(locked: Locked): Promise<Source> {
    const { manifest, lock, cache, graph } = this.space;
    // The manifest's spelling may carry credentials, which the lock never does.
    const entry = manifest.entries.get(graph.chainTo(idOf(locked))[0] ?? idOf(locked));
    const typed = entry && specOf(entry);
    const credentials = typed?.location === locked.source ? typed.credentials : undefined;
    const spec = { ...parseSource(locked.source), credentials };
    const otherCommits = (): string[] =>
      [...lock.values()].flatMap((other) =>
        other.source === locked.source &&
        other.commit &&
        graph.has(idOf(other)) &&
        !cache.has(other.digest ?? "")
          ? other.commit
          : [],
      );
    return this.sources.openLocked(spec, locked, otherCommits);
  }
}
