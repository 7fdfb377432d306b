/** The interface that folders, repositories, archives, sites and registries all have once they are opened. */

import type { Summary } from "../check/check-entry.ts";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { KitbagError } from "../core/errors.ts";
import type { Reading, SourceSpec } from "../core/source-spec.ts";
import type { Tree } from "../core/tree.ts";
import type { Fields } from "../core/values.ts";
import type { Named } from "../kinds/kinds.ts";
import type { PluginDialect } from "../kinds/plugins/parts.ts";
import type { Locked, Origin } from "../project/lock.ts";
import type { Snapshot } from "./snapshot.ts";

/** A package that a source offers. Finding it costs no more than reading its entry file. */
export interface Candidate extends Named {
  readonly description: string;
  /** The package's folder, or its file if it is a loose one such as `agents/reviewer.md`. */
  readonly path: string;
  /** Why it cannot be installed, where that is already known. */
  readonly broken?: KitbagError;
  /** A plugin's manifest or the user named it, which makes it the original among copies. */
  readonly declared?: boolean;
  /** The hash of its entry file, which tells a copy from another package with the same name. */
  readonly entryHash?: string;
  /** Its author marked it `metadata.internal: true`, so it is taken only by name. */
  readonly internal?: boolean;
  /** Release 0.1.0 did not find it, so it counts for `--all` only in a source that has nothing else. */
  readonly isOptIn?: boolean;
}

export interface PluginServer {
  readonly name: string;
  readonly file: string;
  /** Absent where the file does not parse. */
  readonly fields?: Fields;
  /** It follows the Agent Plugins standard, which refers to no environment variable. */
  readonly literal: boolean;
}

/** Another source that a marketplace or a repository points to. */
export interface Address {
  readonly source: string;
  readonly ref?: string;
  readonly commit?: string;
  /** Present for an archive: the hash that it must have, or an empty string if none is given. */
  readonly sha256?: string;
}

/** Opens such a source under the same policy as any other. `from` is the source that points to it. */
export interface OtherSources {
  openOther(address: Address, from: Origin): Promise<Source>;
}

/** A plugin as its manifests and its marketplace describe it. */
export interface Plugin {
  readonly name: string;
  readonly description: string;
  readonly version?: string;
  readonly path: string;
  readonly dialect: PluginDialect;
  /** Its entry in the marketplace that lists it. */
  readonly listing?: Fields;
  /** Each folder is a skill or holds skills. */
  readonly skills: readonly string[];

  /** The files that may each be a package, such as `agents/reviewer.md`. */
  readonly looseFiles: readonly Pick<Candidate, "kind" | "path">[];
  readonly servers: readonly PluginServer[];
  /** Each table of hooks, with the file that has it. */
  readonly hooks: readonly { readonly file: string; readonly value: unknown }[];
  /** The files whose text a Gemini extension gives its model in every conversation. */
  readonly context?: readonly string[];
  /** The parts that are no kind of package, such as "LSP servers". */
  readonly extras: readonly string[];
  /** The names of the other plugins that it needs. */
  readonly requires: readonly string[];
  /** The paths that its manifests give for its parts, as they are written. */
  readonly declared: readonly string[];
  readonly faults: readonly string[];
  /** A marketplace only points to it, and `path` is the marketplace's own. There is no `source` where kitbag cannot fetch it. */
  readonly elsewhere?: Partial<Address> & { readonly path: string };
  /** Why it cannot be installed, where that is already known. */
  readonly broken?: KitbagError;
}

export interface Discovery {
  readonly candidates: readonly Candidate[];
  readonly plugins: readonly Plugin[];
  /** Where the candidates are the stages of a profile, which go together: its path in the source. */
  readonly profile?: string;
  /** About listings in the source that could not be read. */
  readonly diagnostics?: readonly Diagnostic[];
}

export interface Fetched {
  readonly tree: Tree;
  /** The tree as the lock records it. It differs from `tree` only for a local folder that git stores differently. */
  readonly canonical: Tree;
  readonly summary: Summary;
  /** The entry file as messages name it. */
  readonly entryFile: string;
  /** About files that were left out or may not work. */
  readonly diagnostics: readonly Diagnostic[];
  readonly compiled?: Pick<Locked, "inputs" | "interface" | "hosted">;
  /** The target, where it lies in a workflow's bundle. */
  readonly builtFor?: string;
}

export interface Source {
  readonly origin: Origin;
  /** The folder on this disk, for a source that is one. */
  readonly folder?: string;
  /** All of the source's files, for a look at what lies around a package, such as its repository's licence. */
  readonly snapshot?: Snapshot;
  /** It has newer commits, which a policy's `min-age` holds back. */
  readonly isHeldBack?: boolean;
  /** The SHA-256 of the file that it was unpacked from, in hexadecimal. */
  readonly archiveHash?: string;
  /** The commits that led to this one, for a source that has any. */
  history?(): Promise<History>;
  /** The digest that a site's index gives for the package at `path`. An index in the older form gives none. */
  publishedDigest?(path: string): string | undefined;
  /** For a profile, the digest of its files. */
  inputs?(): Promise<string>;
  /**
   * Every package at or below `path`, copies and broken ones included. With `names`, the result need only have the
   * plugins, their servers, and the packages of the usual kinds that have one of those names or paths.
   */
  discover(path: string, names?: readonly string[]): Promise<Discovery>;
  /**
   * Throws where the package is broken, unsafe or over the limits. `name` tells apart the servers or the plugins at one
   * path. A plugin may lie in one of the `others`, and `hosted` then says at which commit it was locked.
   */
  fetch(
    candidate: Pick<Candidate, "kind" | "path" | "name"> & Pick<Locked, "hosted">,
    others?: OtherSources,
  ): Promise<Fetched>;
}

/** The earlier states of a source, in which `import` looks for the version that somebody's copy came from. */
export interface History {
  /** The commits that changed a folder, newest first. */
  commitsOf(path: string): Promise<string[]>;
  /** Every folder called `name` that has held a SKILL.md, the most recently changed first. */
  formerFolders(name: string): Promise<string[]>;
  /** The first of `commits` at which a folder has this git tree id, or this hash of the `skills` CLI. */
  findByHash(commits: readonly string[], path: string, hash: string): Promise<string | undefined>;
  at(commit: string): Promise<Source>;
}

/** The strictest `min-age` of the policies. */
export interface MinimumAge {
  /** A version from after this time is held back. */
  readonly cutoff: number;
  /** For a message, as in "policy.min-age in kitbag.toml asks for 7 days". */
  readonly reason: string;
}

/** Locked packages that all come from one source. */
export type LockedGroup = readonly [Locked, ...Locked[]];

/** Where a newer version of one locked package would be. */
export interface Upstream {
  readonly locked: Locked;
  /** What the manifest's entry leads to now. It is absent where that is known not to have changed. */
  readonly source?: Source;
  /** What `update --latest` would go on to, such as a higher tag. `label` names it in messages. */
  readonly latest?: { readonly source: Source; readonly label: string };
  /** The branch or tag that the entry names, where the source no longer has it. */
  readonly deletedRef?: string;
  /** The locked commit is no longer in the history of its ref. */
  readonly rewritten?: "force-pushed" | "tag-moved";
  /** Why newer commits are held back. */
  readonly tooYoung?: string;
}

/** Of the ways to read an address, the one with the ref that the source turned out to have. */
export const readingOf = ({ readings }: SourceSpec, { origin }: Source): Reading =>
  readings.find(({ ref }) => ref === origin.ref) ?? readings[0];

/** Whether a plugin has only manifests that release 0.1.0 did not read. */
export const isLaterDialect = ({ dialect }: Plugin): boolean =>
  !["claude", "codex", "standard"].includes(dialect);
