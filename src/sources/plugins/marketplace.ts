/** Lists the plugins in a folder: its own, and those that a marketplace there lists. */

import type { Diagnostic } from "../../core/diagnostic.ts";
import { warning } from "../../core/diagnostic.ts";
import { KitbagError } from "../../core/errors.ts";
import {
  baseOf,
  diskKey,
  folderName,
  innerPath,
  isFolderName,
  joinPath,
  parentOf,
} from "../../core/paths.ts";
import { isCommitId } from "../../core/source-spec.ts";
import type { Fields } from "../../core/values.ts";
import { isFields, remember, textAt, valueAt } from "../../core/values.ts";
import { requiredPlugins } from "../../kinds/plugins/manifest.ts";
import { MARKETPLACES } from "../../kinds/plugins/parts.ts";
import type { Snapshot } from "../snapshot.ts";
import { notJson, readJson, resolveInside, resolvePath } from "../snapshot.ts";
import type { Candidate, Discovery, Plugin } from "../source.ts";
import { pluginIn } from "./plugins.ts";

/** A marketplace that cannot be read gives a warning, since its plugins cannot be installed then. */
type PluginListing = Required<Pick<Discovery, "plugins" | "diagnostics">>;

const known = new WeakMap<Snapshot, Map<string, Promise<PluginListing>>>();

/** Each folder is read once. */
export function readPlugins(snapshot: Snapshot, root: string): Promise<PluginListing> {
  const byRoot = remember(known, snapshot, () => new Map<string, Promise<PluginListing>>());
  return remember(byRoot, root, () => pluginsAt(snapshot, root));
}

/** The plugins at a path, as any marketplace above it describes them. The outermost marketplace comes first. */
export async function pluginsWithPath(snapshot: Snapshot, path: string): Promise<Plugin[]> {
  await resolveInside(snapshot, path);
  const above = path.split("/").map((_, depth, parts) => parts.slice(0, depth).join("/"));
  const listings = await Promise.all(
    [...new Set([...above, path])].map((folder) => readPlugins(snapshot, folder)),
  );
  return listings.flatMap(({ plugins }) => plugins.filter((plugin) => plugin.path === path));
}

async function pluginsAt(snapshot: Snapshot, root: string): Promise<PluginListing> {
  const listed = new Map<string, Plugin>();
  const diagnostics: Diagnostic[] = [];
  for (const file of MARKETPLACES.map((name) => joinPath(root, name))) {
    const marketplace = await readJson(snapshot, file);
    if (marketplace === "invalid")
      diagnostics.push(
        warning(
          "plugin/marketplace",
          `${notJson(snapshot, file)}, so the plugins that it lists are not on offer`,
        ),
      );
    const base = joinPath(root, textAt(marketplace, "metadata", "pluginRoot"));
    const listings = [valueAt(marketplace, "plugins")].flat().filter(isFields);
    const plugins = listings.map((listing) =>
      listed.has(diskKey(textAt(listing, "name") ?? ""))
        ? undefined
        : listedPlugin(snapshot, listing, { file, base, root }),
    );
    for (const plugin of await Promise.all(plugins)) if (plugin) listed.set(diskKey(plugin.name), plugin);
  }
  const plugins = [...listed.values()];
  const isListed = plugins.some(({ path, elsewhere, broken }) => path === root && !elsewhere && !broken);
  const own = isListed ? undefined : await pluginIn(snapshot, root);
  return { plugins: own ? [own, ...plugins] : plugins, diagnostics };
}

/** One entry of the marketplace in `root`. A relative path in it starts at `base`, or failing that at `root`. */
async function listedPlugin(
  snapshot: Snapshot,
  listing: Fields,
  { file, base, root }: Record<"file" | "base" | "root", string>,
): Promise<Plugin | undefined> {
  const { source } = listing;
  const type = textAt(source, "source");
  const address = textAt(source) ?? textAt(source, "url") ?? textAt(source, "repo");
  const name = textAt(listing, "name");
  const unread = name && {
    ...NO_PARTS,
    name,
    listing,
    requires: requiredPlugins(listing),
    description: textAt(listing, "description") ?? "",
    path: root,
  };
  const isAddress = /^(\w+:\/\/|git@)/.test(address ?? "");
  if (!isAddress && (typeof source === "string" || type === "local" || address?.startsWith("."))) {
    const path = joinPath(address, textAt(source, "path"));
    for (const place of [joinPath(base, path), joinPath(root, path)]) {
      const node = await resolvePath(snapshot, place);
      if (node.type === "folder") return pluginIn(snapshot, node.path, listing);
      const inner = innerPath(place);
      if (inner && isInSubmodule(snapshot, inner)) return unread ? { ...unread, path: inner } : undefined;
    }
    const message = `${snapshot.show(file)} lists the plugin ${name} at ${path}, which is no folder of this source`;
    return unread
      ? {
          ...unread,
          broken: new KitbagError("PACKAGE_INVALID", message, "tell whoever keeps that marketplace"),
        }
      : undefined;
  }
  const [sha, ref] = [textAt(source, "sha"), textAt(source, "ref")];
  const commit = sha && isCommitId(sha) ? sha : undefined;
  const elsewhere = {
    source: type === "npm" || type === "pip" ? undefined : address,
    path: textAt(source, "path") ?? "",
    ...(type === "archive"
      ? { sha256: textAt(source, "sha256") ?? "" }
      : { commit, ref: commit ? undefined : (sha ?? ref) }),
  };
  return unread ? { ...unread, elsewhere } : undefined;
}

const isInSubmodule = (snapshot: Snapshot, path: string): boolean =>
  path !== "" &&
  (snapshot.list(parentOf(path)).get(baseOf(path)) === "submodule" ||
    isInSubmodule(snapshot, parentOf(path)));

const NO_PARTS = {
  dialect: "claude",
  skills: [],
  looseFiles: [],
  servers: [],
  hooks: [],
  extras: [],
  declared: [],
  faults: [],
} as const;

export const pluginCandidate = ({ name, description, path, broken }: Plugin): Candidate => ({
  kind: "plugin",
  name: folderName(name),
  description,
  path,
  declared: true,
  isOptIn: true,
  broken: isFolderName(folderName(name))
    ? broken
    : new KitbagError("PACKAGE_INVALID", `${JSON.stringify(name)} cannot be a plugin's name`),
});
