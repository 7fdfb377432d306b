/**
 * Finds where the packages are in a Snapshot.
 *
 * The whole source is searched, because authors follow no one layout. An entry file inside another
 * package's folder belongs to that package, unless a plugin manifest names it or the outer
 * package is the root of the source.
 */
import { KitbagError } from "../core/errors.ts";
import { KIND_NAMES, KINDS, type KindName } from "../core/kinds.ts";
import { LIMITS } from "../core/limits.ts";
import { baseOf, joinPath, parentOf } from "../core/paths.ts";
import { compareText } from "../core/text.ts";
import { declaredFolders } from "./plugin-manifests.ts";
import { leadsOutside } from "./read-tree.ts";
import { resolvePath, type Snapshot } from "./snapshot.ts";

export interface Spot {
  readonly kind: KindName;
  readonly path: string;
  readonly declared: boolean;
  /** The entry file's name where its case is wrong, as in `skill.md`. */
  readonly miscased?: string;
  readonly broken?: KitbagError;
}

/** Other people's code, in which a skill is not this source's to offer. */
const FOREIGN = new Set(["node_modules", ".venv", "site-packages", "__pycache__"]);

export async function findSpots(snapshot: Snapshot, path: string): Promise<Spot[]> {
  const start = await startingFolder(snapshot, path);
  const declared = await declaredFolders(snapshot, start);
  const spots: Spot[] = [];
  const visited = new Set<string>();
  const links: string[] = [];

  function visit(folder: string, depth: number): void {
    if (visited.has(folder) || depth > LIMITS.folderDepth) return;
    visited.add(folder);
    const names = snapshot.list(folder);
    const base = { path: folder, declared: declared.has(folder) || declared.has(parentOf(folder)) };
    const kind = kindAt(snapshot, folder);
    if (kind) spots.push({ ...base, kind });
    if (kind && folder !== "") return;
    for (const [name, type] of names) {
      const meant = KIND_NAMES.find((one) => KINDS[one].entry.toLowerCase() === name.toLowerCase());
      if (meant && !kind && type === "file") spots.push({ ...base, kind: meant, miscased: name });
      if (FOREIGN.has(name)) continue;
      if (type === "folder") visit(joinPath(folder, name), depth + 1);
      else if (type === "link" && !kind) links.push(joinPath(folder, name));
    }
  }

  visit(start, 0);
  for (const folder of declared) visit(folder, 0);
  // Only a link that stands where a skill would is followed; what others lead to is found in its own place.
  for (const link of links) {
    if (parentOf(link) !== start && baseOf(parentOf(link)) !== "skills") continue;
    const node = await resolvePath(snapshot, link);
    if (node.type === "folder" && (kindAt(snapshot, node.path) || baseOf(link) === "skills"))
      visit(node.path, 0);
    else if (node.type === "outside" && !baseOf(link).includes(".")) {
      spots.push({ kind: "skill", path: link, declared: false, broken: leadsOutside(snapshot, link) });
    }
  }
  return spots.sort((a, b) => compareText(a.path, b.path));
}

function kindAt(snapshot: Snapshot, folder: string): KindName | undefined {
  const names = snapshot.list(folder);
  return KIND_NAMES.find((kind) => ["file", "link"].includes(names.get(KINDS[kind].entry) ?? ""));
}

/** The real folder at `path`. A file, as in a blob URL, stands for the package around it. */
async function startingFolder(snapshot: Snapshot, path: string): Promise<string> {
  const node = await resolvePath(snapshot, path);
  if (node.type === "outside") throw leadsOutside(snapshot, path);
  if (node.type === "folder") return node.path;
  if (node.type !== "file") {
    const why = node.type === "submodule" ? "is a git submodule; add its own repository" : "does not exist";
    throw new KitbagError("PACKAGE_NOT_FOUND", `${snapshot.show(path)} ${why}`);
  }
  let folder = parentOf(node.path);
  while (folder !== "" && !kindAt(snapshot, folder)) folder = parentOf(folder);
  return kindAt(snapshot, folder) ? folder : parentOf(node.path);
}
