/** The only way in which an installed package differs from its source's Tree: `--as` rewrites its name. */
import { withName } from "../core/frontmatter.ts";
import { KINDS } from "../core/kinds.ts";
import type { Locked } from "../core/lock.ts";
import { type Tree, treeFile, withFiles } from "../core/tree.ts";

export function render(tree: Tree, locked: Pick<Locked, "kind" | "name" | "package">): Tree {
  if (locked.package === undefined) return tree;
  const entries = tree.files.filter(({ path }) => path === KINDS[locked.kind].entry);
  return withFiles(
    tree,
    entries.map(({ path, bytes, executable }) => treeFile(path, withName(bytes, locked.name), executable)),
  );
}

/** The digest of the rendered Tree. */
export const installedDigest = (locked: Locked): string | undefined => locked.renamedDigest ?? locked.digest;
