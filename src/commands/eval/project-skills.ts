/** The skills that a project has, and the test cases that it keeps for them. */

import { join } from "node:path";
import type { Case } from "../../check/cases/case.ts";
import { CASES_FOLDER, filesAt, idOfCase } from "../../check/cases/case.ts";
import { readCases } from "../../check/cases/read-cases.ts";
import { checkEntry } from "../../check/check-entry.ts";
import { foldersOf } from "../../clients/client-folders.ts";
import { KitbagError } from "../../core/errors.ts";
import { isAtOrBelow, joinPath, slashRelative } from "../../core/paths.ts";
import { indented } from "../../core/text.ts";
import type { Tree, TreeFile } from "../../core/tree.ts";
import { treeFile } from "../../core/tree.ts";
import { groupBy, once, remember } from "../../core/values.ts";
import type { LockedTrees } from "../../engine/fetch/locked-trees.ts";
import type { ProjectView } from "../../engine/project-view.ts";
import { DRIVERS } from "../../evals/drivers/drivers.ts";
import type { SkillFiles } from "../../evals/scratch-project.ts";
import type { Subject } from "../../evals/suite.ts";
import { asListed, LISTED_FILES } from "../../evals/suite.ts";
import type { Context } from "../../host/context.ts";
import { exists, readIfPresent, realPath } from "../../host/files.ts";
import { entryFileIn, KINDS } from "../../kinds/kinds.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import type { Scope } from "../../project/scope.ts";
import { folderSnapshot } from "../../sources/folder.ts";
import { readTree } from "../../sources/read-tree.ts";
import { skillsBelow } from "../inspect/found-on-disk.ts";

/** The project's own cases for a skill lie in a folder of that skill's name, in here. */
const PROJECT_CASES = "kitbag.evals";

export interface ProjectSkill {
  /** What a client reads to list it. */
  readonly listed: SkillFiles;
  /** Where it is, for messages. */
  readonly shown: string;
  readonly hasCases: boolean;
  whole(): Promise<readonly TreeFile[]>;
}

const filesIn = async (ctx: Context, folder: string): Promise<readonly TreeFile[]> =>
  (await readTree(folderSnapshot(ctx, realPath(folder), { shown: folder, hidden: new Set() }), "")).tree
    .files;

export function skillInFolder(ctx: Context, name: string, folder: string): ProjectSkill {
  const files = LISTED_FILES.flatMap((path) => {
    const bytes = readIfPresent(join(folder, path));
    return bytes ? treeFile(path, bytes) : [];
  });
  const shown = slashRelative(ctx.cwd, folder);
  return {
    listed: { name, files },
    shown,
    hasCases: exists(join(folder, CASES_FOLDER)),
    whole: once(() => filesIn(ctx, folder)),
  };
}

export const skillOfTree = (name: string, { files }: Tree): ProjectSkill => ({
  listed: asListed({ name, files }),
  shown: name,
  hasCases: filesAt(files, CASES_FOLDER).length > 0,
  whole: async () => files,
});

/** By name: those in any client's folder, whoever put them there, and those that are locked but not installed yet. */
export async function projectSkills(
  project: ProjectView,
  trees: LockedTrees,
): Promise<Map<string, ProjectSkill>> {
  const { ctx, scope, manifest, lock, graph, receipt } = project;
  const clients = [...DRIVERS.keys(), ...(manifest.clients ?? [])];
  const folders = new Set(
    [scope, scope.top].flatMap(({ places }) => clients.flatMap((id) => foldersOf(id, places))),
  );
  const found = [...folders]
    .flatMap((folder) => skillsBelow(folder))
    .flatMap((one) => (isPlugin(one) ? skillsBelow(join(one.path, "skills")) : one));
  const skills = new Map<string, ProjectSkill>();
  for (const { name, path } of found) remember(skills, name, () => skillInFolder(ctx, name, path));
  for (const [id, locked] of lock) {
    const { name } = locked;
    if (!KINDS[locked.kind].isAgentSkill || skills.has(name) || !graph.has(id) || receipt.disabled.has(id))
      continue;
    skills.set(name, skillOfTree(name, await trees.current(locked)));
  }
  return skills;
}

/** A skill with the project's others around it. */
export async function subjectOf(
  name: string,
  skills: readonly SkillFiles[],
  around: ReadonlyMap<string, ProjectSkill>,
): Promise<Subject> {
  const needed = new Map(skills.map((skill) => [skill.name, skill]));
  for (const skill of needed.values()) {
    const entry = entryFileIn(skill.files, "skill")?.bytes ?? Buffer.alloc(0);
    for (const need of checkEntry(entry, skill.name, "skill").traits.needs) {
      const found = needed.has(need.name) ? undefined : around.get(need.name);
      if (found) needed.set(need.name, { name: need.name, files: await found.whole() });
    }
  }
  return {
    name,
    skills,
    neighbours: [...around.values()].map(({ listed }) => listed),
    dependencies: [...needed.values()],
  };
}

/** `placeOf` gives a file's path as the user would find it. */
export function casesIn(files: readonly TreeFile[], placeOf: (path: string) => string): Case[] {
  const { cases, faults } = readCases(files);
  const [first, ...others] = faults.map(({ file, line, message }) => `${placeOf(file)}:${line}: ${message}`);
  if (first) throw new KitbagError("CASE_INVALID", first + (others.length > 0 ? indented(others) : ""));
  return cases;
}

const projectFolders = (scope: Scope, name: string): string[] =>
  [...new Set([scope.root, scope.top.root])].map((root) => join(root, PROJECT_CASES, name)).filter(exists);

export const hasProjectCases = (scope: Scope, name: string): boolean =>
  projectFolders(scope, name).length > 0;

/** The folder is read as if it were the package's `evals/`, so a case can name the package's other files too. */
export async function projectCases(
  ctx: Context,
  scope: Scope,
  name: string,
  own: readonly TreeFile[],
): Promise<Case[]> {
  const cases: Case[] = [];
  for (const folder of projectFolders(scope, name)) {
    const kept = (await filesIn(ctx, folder)).map((file) => ({
      ...file,
      path: joinPath(CASES_FOLDER, file.path),
    }));
    const files = [...own.filter(({ path }) => !isAtOrBelow(path, CASES_FOLDER)), ...kept];
    const read = casesIn(files, (path) =>
      slashRelative(ctx.cwd, join(folder, path.slice(CASES_FOLDER.length))),
    );
    // A task is known by a short id, which the package may have used for another.
    cases.push(
      ...read.map((one) => (one.type === "outcome" ? { ...one, name: `${PROJECT_CASES}/${one.name}` } : one)),
    );
  }
  return cases;
}

/** Where two have the same query or name, the earlier one counts. */
export const distinctCases = (cases: readonly Case[]): Case[] =>
  [...groupBy(cases, idOfCase).values()].map(([first]) => first);
