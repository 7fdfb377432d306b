/** Makes a Source of any Snapshot. */
import { checkEntry, fatalFault, type Summary } from "../check/check-entry.ts";
import { isError, KitbagError } from "../core/errors.ts";
import { KINDS } from "../core/kinds.ts";
import { LIMITS } from "../core/limits.ts";
import type { Origin } from "../core/lock.ts";
import { baseOf, folderName, joinPath } from "../core/paths.ts";
import { formatBytes } from "../core/text.ts";
import { type TreeFile, treeFile } from "../core/tree.ts";
import { breathe, keepHeapSmallFor } from "../host/pacing.ts";
import { findSpots, type Spot } from "./discover.ts";
import { leadsOutside, readTree } from "./read-tree.ts";
import { resolvePath, type Snapshot } from "./snapshot.ts";
import type { Fetched, Offer, Source } from "./source.ts";

/** Entry files up to this much in all are kept from discovery, so that they are not read twice. */
const KEPT_BYTES = 16 * 1024 * 1024;
const BATCH = 64;

/** Says how the lock should see a package. `realPathOf` gives each of its files' paths in the snapshot. */
export type Canonicalise = (
  fetched: Fetched,
  entry: string,
  realPathOf: (path: string) => string,
) => Promise<Fetched>;

export function snapshotSource(snapshot: Snapshot, origin: Origin, canonicalise?: Canonicalise): Source {
  const kept = new Map<string, TreeFile>();
  const summaries = new Map<string, { hash: string; summary: Summary }>();
  let keptBytes = 0;
  const folderOf = (path: string): string => baseOf(path) || snapshot.name;

  async function readEntry(path: string): Promise<TreeFile> {
    const node = await resolvePath(snapshot, path);
    if (node.type === "outside") throw leadsOutside(snapshot, path);
    if (node.type !== "file")
      throw new KitbagError("PACKAGE_INVALID", `${snapshot.show(path)} links to no file`);
    const { bytes, executable } = await snapshot.read(node.path, (size) => {
      if (size <= LIMITS.packageBytes) return;
      const message = `${snapshot.show(path)} is larger than the limit of ${formatBytes(LIMITS.packageBytes)}`;
      throw new KitbagError("LIMIT_EXCEEDED", message);
    });
    const file = treeFile(node.path, bytes, executable);
    keptBytes += bytes.length;
    if (keptBytes <= KEPT_BYTES) kept.set(node.path, file);
    return file;
  }

  async function offerAt({ kind, path, declared, miscased, broken }: Spot): Promise<Offer | undefined> {
    const unread = { kind, path, declared, name: folderName(folderOf(path)), description: "" };
    if (broken) return { ...unread, broken };
    const entry = joinPath(path, miscased ?? KINDS[kind].entry);
    try {
      const { bytes, hash } = await readEntry(entry);
      const summary = checkEntry(bytes, folderOf(path));
      const offer = { ...unread, name: summary.name, description: summary.description, entryHash: hash };
      if (!miscased) {
        summaries.set(path, { hash, summary });
        return { ...offer, broken: fatalFault(summary, snapshot.show(entry)) };
      }
      // Without a name, this is a page about skills and no attempt at one.
      if (summary.findings.some(({ rule }) => ["frontmatter/absent", "name/missing"].includes(rule.id)))
        return undefined;
      const message = `${snapshot.show(entry)}:1: clients load only a file named exactly ${KINDS[kind].entry}`;
      return { ...offer, broken: new KitbagError("PACKAGE_INVALID", message, "rename the file") };
    } catch (error) {
      if (isError(error, "UNSAFE_PATH", "PACKAGE_INVALID", "LIMIT_EXCEEDED"))
        return { ...unread, broken: error };
      throw error;
    }
  }

  return {
    origin,

    async discover(path) {
      const spots = await findSpots(snapshot, path);
      await keepHeapSmallFor(spots.length);
      const offers: Offer[] = [];
      for (let from = 0; from < spots.length; from += BATCH) {
        await breathe();
        const batch = await Promise.all(spots.slice(from, from + BATCH).map(offerAt));
        offers.push(...batch.filter((offer) => offer !== undefined));
      }
      return offers;
    },

    async fetch({ kind, path }) {
      const { entry } = KINDS[kind];
      const entryFile = snapshot.show(joinPath(path, entry));
      const missing = (): KitbagError => new KitbagError("PACKAGE_NOT_FOUND", `${entryFile} does not exist`);
      const node = await resolvePath(snapshot, path);
      if (node.type === "outside") throw leadsOutside(snapshot, path);
      if (node.type !== "folder" || !snapshot.list(node.path).has(entry)) throw missing();
      const { tree, warnings, realPaths } = await readTree(snapshot, node.path, (from) => {
        const file = kept.get(from);
        kept.delete(from);
        return file;
      });
      const file = tree.files.find((one) => one.path === entry);
      if (!file) throw missing();
      const known = summaries.get(path);
      const summary = known?.hash === file.hash ? known.summary : checkEntry(file.bytes, folderOf(path));
      const fault = fatalFault(summary, entryFile);
      if (fault) throw fault;
      const fetched = { tree, canonical: tree, summary, entryFile, warnings };
      return canonicalise?.(fetched, entry, (inner) => realPaths.get(inner) ?? inner) ?? fetched;
    },
  };
}
