/** Writes a Tree as a folder of its own, in place of nothing but kitbag's own unedited output. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KitbagError } from "../core/errors.ts";
import { isLitter } from "../core/paths.ts";
import { digestOf, type Tree, treeFile } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { makeFolder, readIfPresent, removeAll, rename, uniqueName } from "../host/files.ts";
import { inspect } from "../install/inspect.ts";
import { isVacant } from "../install/plan.ts";
import { PACKED_MARK } from "./authored.ts";

export function writeFolder(
  ctx: Context,
  path: string,
  tree: Tree,
  { force, dryRun }: { force?: boolean; dryRun?: boolean },
): void {
  const found = inspect(path);
  const there =
    found.type === "folder"
      ? found.files.filter((file) => file.path !== PACKED_MARK && !isLitter(file.path))
      : [];
  const isOurs =
    isVacant(found) ||
    (found.type === "folder" &&
      readIfPresent(join(path, PACKED_MARK))?.toString().trim() === digestOf(there));
  if (!isOurs && !force)
    throw new KitbagError(
      "NOT_OWNED",
      `${path} holds other files than kitbag left there`,
      "delete it, give `--out` another folder, or pass `--force` to move it aside",
    );
  if (dryRun) return;
  const partial = `${path}.${uniqueName()}.partial`;
  makeFolder(partial);
  try {
    for (const file of [...tree.files, treeFile(PACKED_MARK, Buffer.from(`${tree.digest}\n`))]) {
      mkdirSync(dirname(join(partial, file.path)), { recursive: true });
      writeFileSync(join(partial, file.path), file.bytes, { mode: file.executable ? 0o777 : 0o666 });
    }
    if (isOurs) removeAll(path);
    else {
      const backup = `${path}.backup-${Date.now()}`;
      rename(path, backup);
      ctx.report.note(`what was there is now ${backup}`);
    }
    rename(partial, path);
  } finally {
    removeAll(partial);
  }
}
