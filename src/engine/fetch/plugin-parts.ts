/** Makes the files of a plugin's part from the plugin's own, the same for the same lock on every machine. */

import { checkEntry } from "../../check/check-entry.ts";
import { PLUGIN_FOLDERS } from "../../clients/hook-files.ts";
import { joinPath } from "../../core/paths.ts";
import type { Tree } from "../../core/tree.ts";
import { remember } from "../../core/values.ts";
import type { PackageId } from "../../kinds/kinds.ts";
import { entryFileIn, idOf } from "../../kinds/kinds.ts";
import type { Locked } from "../../project/lock.ts";
import { idInPlugin, partsOfPlugin } from "../../project/lock.ts";
import type { Scope } from "../../project/scope.ts";
import type { PluginContents, PluginPart } from "../../sources/plugins/plugin-contents.ts";
import { contentsOfPlugin } from "../../sources/plugins/plugin-contents.ts";
import { resolvedTree } from "../../sources/plugins/references.ts";
import type { Fetched } from "../../sources/source.ts";
import type { ProjectView } from "../project-view.ts";

const known = new WeakMap<Tree, Promise<PluginContents>>();

export function contentsOfLocked(tree: Tree, plugin: Locked): Promise<PluginContents> {
  const show = (path: string): string =>
    joinPath(plugin.hosted?.source ?? (plugin.path || plugin.name), path);
  return remember(known, tree, () => contentsOfPlugin(tree, plugin.package ?? plugin.name, show));
}

interface InPlugin {
  readonly contents: PluginContents;
  readonly tree: Tree;
  readonly plugin: Locked;
  /** By its id in the plugin, the name under which each part is installed. */
  readonly names: ReadonlyMap<PackageId, string>;
  readonly scope: Scope;
}

export function resolvedPart(part: PluginPart, { contents, tree, plugin, names, scope }: InPlugin): Fetched {
  const resolved = resolvedTree(part, {
    tree,
    parts: contents.parts,
    namespaces: [contents.plugin.name, plugin.package ?? plugin.name],
    root: plugin.root && `${PLUGIN_FOLDERS[scope.name]}/${plugin.name}`,
    nameOf: (other) => names.get(idOf(other)) ?? other.name,
    refersToPlugin: Boolean(plugin.whole ?? plugin.root) || contents.plugin.dialect !== "claude",
  });
  const entry = resolved === part.fetched.tree ? undefined : entryFileIn(resolved.files, part.kind);
  const summary = entry ? checkEntry(entry.bytes, part.name, part.kind) : part.fetched.summary;
  return { ...part.fetched, tree: resolved, canonical: resolved, summary };
}

/** `tree` is the plugin's, with its patch. The result is undefined if the plugin has no such part. */
export async function treeOfPart(
  part: Locked,
  plugin: Locked,
  tree: Tree,
  { lock, scope }: ProjectView,
): Promise<Tree | undefined> {
  const contents = await contentsOfLocked(tree, plugin);
  const names = new Map(partsOfPlugin(lock, plugin).map((other) => [idInPlugin(other), other.name]));
  const found = contents.parts.find((one) => idOf(one) === idInPlugin(part));
  return found && resolvedPart(found, { contents, tree, plugin, names, scope }).tree;
}
