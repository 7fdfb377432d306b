/** The one interface behind which folders, repositories, archives and sites all look alike. */
import type { Summary } from "../check/check-entry.ts";
import type { KitbagError } from "../core/errors.ts";
import type { Named } from "../core/kinds.ts";
import type { Origin } from "../core/lock.ts";
import type { Reading, SourceSpec } from "../core/source-spec.ts";
import type { Tree } from "../core/tree.ts";

/** A package that a source offers. Finding it costs no more than reading its entry file. */
export interface Offer extends Named {
  readonly description: string;
  readonly path: string;
  /** Why it cannot be installed, where that is already known. */
  readonly broken?: KitbagError;
  /** Named by a plugin manifest, which makes it the original among copies. */
  readonly declared?: boolean;
  /** Of its entry file, to tell a copy from a namesake. */
  readonly entryHash?: string;
}

export interface Fetched {
  readonly tree: Tree;
  /** The tree as the lock records it. It differs from `tree` only for a local folder that git stores differently. */
  readonly canonical: Tree;
  readonly summary: Summary;
  /** The entry file as messages name it. */
  readonly entryFile: string;
  /** About files that were left out or may not work. */
  readonly warnings: readonly string[];
}

export interface Source {
  readonly origin: Origin;
  /** The folder on this disk, for a source that is one. */
  readonly folder?: string;
  /** Every package at or below `path`, copies and broken ones included. */
  discover(path: string): Promise<Offer[]>;
  /** Throws where the package is broken, unsafe or past the limits. */
  fetch(offer: Pick<Offer, "kind" | "path">): Promise<Fetched>;
}

/** What the spelling asked for, now that the source has settled which ref it names. */
export const readingOf = ({ readings }: SourceSpec, { origin }: Source): Reading =>
  readings.find(({ ref }) => ref === origin.ref) ?? readings[0];
