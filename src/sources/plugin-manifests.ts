/** Reads which folders a source's Claude Code plugin and marketplace manifests name as holding skills. */
import { KitbagError } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import { joinPath, parentOf } from "../core/paths.ts";
import { decodeText } from "../core/text.ts";
import { textAt, tryJson, valueAt } from "../core/values.ts";
import { resolvePath, type Snapshot } from "./snapshot.ts";

/**
 * Each folder is a skill or holds skills. A manifest only adds to the search, so one that is
 * damaged, or names a place outside the source, is passed over.
 */
export async function declaredFolders(snapshot: Snapshot, root: string): Promise<Set<string>> {
  const folders = new Set<string>();
  if (!snapshot.list(root).has(".claude-plugin")) return folders;

  async function addPlugin(base: string, listing?: unknown): Promise<void> {
    const own = await readManifest(snapshot, base, "plugin.json");
    if (own === undefined && listing === undefined) return;
    for (const path of [valueAt(listing, "skills"), valueAt(own, "skills"), "skills"].flat()) {
      if (typeof path !== "string") continue;
      const node = await resolvePath(snapshot, joinPath(base, path));
      if (node.type === "folder") folders.add(node.path);
      else if (node.type === "file") folders.add(parentOf(node.path));
    }
  }

  await addPlugin(root);
  const marketplace = await readManifest(snapshot, root, "marketplace.json");
  for (const plugin of [valueAt(marketplace, "plugins")].flat()) {
    const source = textAt(plugin, "source");
    if (source)
      await addPlugin(joinPath(root, textAt(marketplace, "metadata", "pluginRoot"), source), plugin);
  }
  return folders;
}

async function readManifest(snapshot: Snapshot, base: string, file: string): Promise<unknown> {
  const node = await resolvePath(snapshot, joinPath(base, ".claude-plugin", file));
  if (node.type !== "file") return undefined;
  const { bytes } = await snapshot.read(node.path, (size) => {
    if (size > LIMITS.indexBytes)
      throw new KitbagError("LIMIT_EXCEEDED", `${snapshot.show(node.path)} is too large`);
  });
  return tryJson(decodeText(bytes));
}
