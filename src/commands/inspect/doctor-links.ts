/** The check of `doctor` for links that lead nowhere from the installed copy of a skill. */

import { join } from "node:path";
import { isPage, leavesSkill } from "../../check/links.ts";
import { type MissingLink, missingLinks } from "../../check/missing-links.ts";
import { type Diagnostic, warning } from "../../core/diagnostic.ts";
import { isError } from "../../core/errors.ts";
import { joinPath, localPart } from "../../core/paths.ts";
import { LockedTrees } from "../../engine/fetch/locked-trees.ts";
import { type ProjectView, withSources } from "../../engine/project-view.ts";
import { type DeadLink, describeDeadLinks, traceLinks } from "../../engine/review/dead-links.ts";
import { exists, listFolder, readIfPresent, realPath } from "../../host/files.ts";
import { idOf, KINDS } from "../../kinds/kinds.ts";
import type { Locked } from "../../project/lock.ts";
import { propertiesOf } from "../../sources/source-types.ts";
import { surroundingsOf } from "../../sources/surroundings.ts";
import type { Listed } from "./list.ts";

const HINT =
  "an agent cannot follow such a link; add the skill that it leads into, or ask the author to put the file in the skill";

export function deadLinks(project: ProjectView, packages: readonly Listed[]): Promise<Diagnostic[]> {
  const { ctx, scope, lock } = project;
  return withSources({ ...ctx, offline: true }, scope, async (sources) => {
    const trees = new LockedTrees(project, sources);

    /** The source only makes the message more exact, so `doctor` does not fetch one that is not on this machine. */
    async function trace(locked: Locked, links: readonly MissingLink[]): Promise<DeadLink[]> {
      if (!links.some(leavesSkill) || !propertiesOf(locked).hasSurroundings) return traceLinks(links);
      try {
        return await traceLinks(links, surroundingsOf(ctx, await trees.open(locked), locked.path));
      } catch (error) {
        if (!isError(error)) throw error;
        return traceLinks(links);
      }
    }

    const problems: Diagnostic[] = [];
    for (const pkg of packages) {
      const { isAgentSkill, entry } = KINDS[pkg.kind];
      const locked = lock.get(idOf(pkg));
      const folders = pkg.paths.filter((path) => exists(path)).map((path) => realPath(path));
      if (!isAgentSkill || pkg.state === "disabled" || !locked || !folders[0]) continue;
      const missing = missingLinks(pagesIn(folders[0]), entry).filter(({ path }) =>
        folders.some((folder) => !exists(join(folder, path))),
      );
      const dead = await trace(locked, missing);
      if (dead.length > 0)
        problems.push(warning("links/dead", describeDeadLinks(pkg.name, dead), { hint: HINT }));
    }
    return problems;
  });
}

function pagesIn(root: string, folder = ""): { path: string; bytes: Buffer }[] {
  return listFolder(join(root, folder)).flatMap((entry) => {
    const path = joinPath(folder, entry.name);
    if (entry.isDirectory()) return localPart(path) ? [] : pagesIn(root, path);
    const bytes = entry.isFile() && isPage(path) && readIfPresent(join(root, path));
    return bytes ? { path, bytes } : [];
  });
}
