/** `kitbag info`: everything about one package, installed or still in its source. */
import { checkEntry, type Summary, warningsFor } from "../check/check-entry.ts";
import { CLIENT_IDS } from "../core/clients.ts";
import { isError, KitbagError } from "../core/errors.ts";
import { KINDS } from "../core/kinds.ts";
import type { Locked } from "../core/lock.ts";
import { parseSource } from "../core/source-spec.ts";
import type { Tree } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import type { Scope } from "../install/scope.ts";
import { openFolder } from "../sources/folder.ts";
import type { Sources } from "../sources/sources.ts";
import { findInstalled, installedIds } from "./installed.ts";
import { type Listed, listOne } from "./list.ts";
import { LockedTrees } from "./locked-trees.ts";
import { noPackages, openTyped } from "./offers.ts";
import { selectPackages } from "./select.ts";
import { type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface Contents {
  readonly description: string | null;
  readonly license: string | null;
  readonly files: readonly { readonly path: string; readonly size: number; readonly executable: boolean }[];
  readonly warnings: readonly string[];
}

/** `state` is null for a package that is not installed. */
export type Info = Omit<Listed, "state"> & Contents & { readonly state: Listed["state"] | null };

export function info(ctx: Context, scope: Scope, typed: string, names: readonly string[]): Promise<Info> {
  return withSources(ctx, scope, async (sources) => {
    try {
      return await withWorkspace(ctx, scope, "read", (space) => installedInfo(space, sources, typed));
    } catch (error) {
      if (!isError(error, "NOT_INSTALLED") || !isSource(typed)) throw error;
      return sourceInfo(ctx, scope, sources, typed, names);
    }
  });
}

function isSource(typed: string): boolean {
  try {
    return Boolean(parseSource(typed));
  } catch (error) {
    if (isError(error, "NO_REGISTRY") || !/[/\\]/.test(typed)) return false;
    throw error;
  }
}

async function installedInfo(space: Workspace, sources: Sources, typed: string): Promise<Info> {
  const id = findInstalled(space, installedIds(space), typed);
  const listed = listOne(space, id);
  const locked = space.lock.get(id);
  const tree = locked && (await treeOf(space, sources, locked, listed));
  const entry = tree?.files.find(({ path }) => path === KINDS[listed.kind].entry);
  if (!tree || !entry) return { ...listed, description: null, license: null, files: [], warnings: [] };
  const summary = checkEntry(entry.bytes, listed.name);
  return { ...listed, ...contentsOf(tree, summary, warningsFor(summary, entry.path, listed.clients)) };
}

/** The installed copy where it is sound, else the locked bytes where they can be had. */
async function treeOf(
  space: Workspace,
  sources: Sources,
  locked: Locked,
  { state, paths }: Listed,
): Promise<Tree | undefined> {
  const [folder] = paths;
  try {
    if (state !== "ok" || folder === undefined) return await new LockedTrees(space, sources).get(locked);
    const copy = openFolder(space.ctx, {
      folder,
      source: folder,
      shown: space.scope.key(folder),
      hidden: new Set(),
    });
    return (await copy.fetch({ kind: locked.kind, path: "" })).tree;
  } catch (error) {
    if (!isError(error)) throw error;
    space.ctx.report.warn(error.message);
    return undefined;
  }
}

async function sourceInfo(
  ctx: Context,
  scope: Scope,
  sources: Sources,
  typed: string,
  names: readonly string[],
): Promise<Info> {
  const catalogue = await openTyped(ctx, scope, sources, typed, () => new Set());
  const selections = await selectPackages(ctx, catalogue, { names, all: false }, undefined).catch(
    (error: unknown) => {
      throw isError(error, "SELECTION_REQUIRED")
        ? new KitbagError(error.code, error.message, "choose one with `-s <name>`")
        : error;
    },
  );
  const offer = (selections.find((one) => !one.offer.broken) ?? selections[0])?.offer;
  if (!offer || offer.broken) throw offer?.broken ?? noPackages(catalogue);
  const { origin } = catalogue.source;
  const { canonical, summary, entryFile, warnings } = await catalogue.source.fetch(offer);
  return {
    kind: offer.kind,
    name: offer.name,
    version: summary.version ?? null,
    source: origin.source,
    path: offer.path || ".",
    ref: origin.ref ?? null,
    commit: origin.commit ?? null,
    digest: canonical.digest,
    link: false,
    state: null,
    clients: [],
    paths: [],
    edits: [],
    ...contentsOf(canonical, summary, [...warningsFor(summary, entryFile, CLIENT_IDS), ...warnings]),
  };
}

const contentsOf = ({ files }: Tree, summary: Summary, warnings: readonly string[]): Contents => ({
  description: summary.description,
  license: summary.license ?? null,
  files: files.map(({ path, bytes, executable }) => ({ path, size: bytes.length, executable })),
  warnings,
});
