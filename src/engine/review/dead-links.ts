/**
 * Warns of a skill's links that lead nowhere once it is installed. A skill is installed without the rest of its
 * repository, so `../../shared/notes.md` is lost, while `../other/SKILL.md` works if `other` is installed too.
 */

import { join } from "node:path";
import { checkEntry } from "../../check/check-entry.ts";
import { leavesSkill } from "../../check/links.ts";
import { type MissingLink, missingLinks } from "../../check/missing-links.ts";
import { PLUGIN_FOLDERS } from "../../clients/hook-files.ts";
import { KitbagError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { baseOf, joinPath, parentOf } from "../../core/paths.ts";
import { count, listSome } from "../../core/text.ts";
import type { Tree } from "../../core/tree.ts";
import { exists } from "../../host/files.ts";
import { idOf, KINDS } from "../../kinds/kinds.ts";
import type { Lock } from "../../project/lock.ts";
import { resolvePath } from "../../sources/snapshot.ts";
import { type Surroundings, surroundingsOf } from "../../sources/surroundings.ts";
import type { Target } from "../plan/targets.ts";
import type { ProjectView } from "../project-view.ts";
import type { ResolvedPackage } from "../resolved-package.ts";

const { entry: ENTRY } = KINDS.skill;
const INTO_SIBLING = /^\.\.\/([^./][^/]*)\/(SKILL\.md$|(references|scripts|assets)\/)/;

export interface DeadLink extends MissingLink {
  /** The name of the other skill that it leads into. */
  readonly sibling?: string;
}

/**
 * Keeps the links that are meant for a file of the skill or of its source. Other paths are mostly examples, or
 * are about the user's project. Without `around`, only the link's own text can tell.
 */
export async function traceLinks(links: readonly MissingLink[], around?: Surroundings): Promise<DeadLink[]> {
  const traced: DeadLink[] = [];
  for (const link of links) {
    const node =
      around && leavesSkill(link) && (await resolvePath(around.snapshot, joinPath(around.path, link.path)));
    const guess = INTO_SIBLING.exec(link.path)?.[1];
    const looksMeant = link.isLink ? link.file === ENTRY || guess : guess && baseOf(link.path) === ENTRY;
    if (node && "path" in node) traced.push({ ...link, sibling: await skillHolding(around, node.path) });
    else if (looksMeant) traced.push({ ...link, sibling: guess });
  }
  return traced;
}

/** The name of the skill that has the file at `path`, unless that is the skill whose links are being traced. */
async function skillHolding(
  { snapshot, path: own }: Surroundings,
  path: string,
): Promise<string | undefined> {
  for (let folder = path; folder !== ""; folder = parentOf(folder)) {
    const node = await resolvePath(snapshot, joinPath(folder, ENTRY));
    if (node.type !== "file") continue;
    if (folder === own) return undefined;
    const { bytes } = await snapshot.read(node.path, (size) => {
      if (size > LIMITS.packageBytes)
        throw new KitbagError("LIMIT_EXCEEDED", `${snapshot.show(node.path)} is too large`);
    });
    return checkEntry(bytes, baseOf(folder), "skill").name;
  }
  return undefined;
}

/** One message for all of a skill's dead links. */
export function describeDeadLinks(skill: string, links: readonly DeadLink[]): string {
  const lines = links.map((link) => {
    const { file, line, target, path, sibling } = link;
    const start = `${file}:${line}: ${target}`;
    if (!leavesSkill(link)) return `${start} is not among the skill's files`;
    if (sibling === undefined) return `${start} is outside the skill, and is not installed with it`;
    const isBeside = path.split("/")[1] === sibling;
    if (!isBeside) return `${start} is in the skill ${sibling}, whose installed folder is ../${sibling}`;
    return `${start} is in the skill ${sibling}, which is not installed beside it; add ${sibling} too`;
  });
  if (lines.length === 1) return `${skill} has a dead link: ${lines[0]}`;
  const unnamed = new Set(links.slice(3).flatMap(({ sibling }) => sibling ?? []));
  const others = unnamed.size > 0 ? `, some into the skills ${listSome([...unnamed])}` : "";
  return `${skill} has ${count(links.length, "dead link")}:\n  ${listSome(lines, 3, "\n  ")}${others}`;
}

/** Collects the links of each new or changed skill, and reports the dead ones once it is known what else will be installed. */
export class DeadLinks {
  private readonly bySkill = new Map<string, DeadLink[]>();

  constructor(private readonly project: ProjectView) {}

  async collect({ locked, read }: ResolvedPackage, tree: Tree, targets: readonly Target[]): Promise<void> {
    const { ctx, lock } = this.project;
    const source = read?.source;
    if (!KINDS[locked.kind].isAgentSkill || locked === lock.get(idOf(locked))) return;
    // kitbag wrote the links to a plugin's own folder, and they start at the project.
    const missing = missingLinks(tree.files, ENTRY).filter(
      ({ path }) => !(locked.plugin && path.includes(`${PLUGIN_FOLDERS.project}/`)),
    );
    if (missing.length === 0) return;
    // A linked skill stays in its own folder, so the files around that folder stay reachable.
    const folders =
      locked.link && source?.folder ? [join(source.folder, locked.path)] : targets.map(({ real }) => real);
    const dead = missing.filter(
      (link) => !leavesSkill(link) || folders.some((folder) => !exists(join(folder, link.path))),
    );
    const around =
      source && locked.plugin === undefined && dead.some(leavesSkill)
        ? surroundingsOf(ctx, source, locked.path)
        : undefined;
    this.bySkill.set(locked.name, await traceLinks(dead, around));
  }

  /** `lock` is the one that the command is about to write. */
  warn(lock: Lock): void {
    const reachesInstalled = ({ path }: DeadLink): boolean =>
      path.startsWith("../") && lock.has(`skill:${path.split("/")[1]}`);
    for (const [skill, links] of this.bySkill) {
      const dead = links.filter((link) => !reachesInstalled(link));
      if (dead.length > 0)
        this.project.ctx.report.warn("link/dead", describeDeadLinks(skill, dead), { subject: skill });
    }
  }
}
