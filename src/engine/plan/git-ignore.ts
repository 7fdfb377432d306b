/**
 * Keeps git from seeing what must not be committed. With `copies = "ignored"`, a block in .gitignore lists the team's
 * copies. Personal additions are listed in git's own `info/exclude`, which is no file of the project.
 */

import { join } from "node:path";
import { fileKeyOf } from "../../clients/config/syntax.ts";
import { KitbagError } from "../../core/errors.ts";
import { isAtOrBelow, isWithin, slashRelative } from "../../core/paths.ts";
import { compareText, endLine, indented, lineEnd } from "../../core/text.ts";
import { readIfPresent, realPath } from "../../host/files.ts";
import { commonGitFolderOf, gitFolderOf, repositoryAround } from "../../host/repository.ts";
import { filesInGit } from "../../host/work-tree-files.ts";
import { idOf, KINDS, labelOf, namedBy, type PackageId } from "../../kinds/kinds.ts";
import { sharedPart } from "../../project/compose.ts";
import { Graph } from "../../project/graph.ts";
import type { LockFile } from "../../project/lock.ts";
import { declarationsOf } from "../../project/manifest.ts";
import { isVendored } from "../../sources/source-types.ts";
import type { ChangeContext } from "../context.ts";
import type { ProjectView } from "../project-view.ts";
import type { InsertChange, PackageChange, PlanBuilder } from "./plan.ts";
import { audienceOf, type Target } from "./targets.ts";

interface Change {
  readonly graph: Graph;
  readonly shared: LockFile;
  readonly packages: readonly PackageChange[];
  readonly inserts: readonly InsertChange[];
}

export async function planIgnoring(
  { project }: ChangeContext,
  plan: PlanBuilder,
  change: Change,
): Promise<void> {
  const { scope } = project;
  if (!scope.isShared) return;
  const copies = teamsCopies(project, new Graph(sharedPart(change.graph.manifest), change.shared.packages));
  const ignoreFile = gitignoreAfter(project, change.graph.manifest.copies === "ignored" ? copies : []);
  plan.editOrRemove(ignoreFile.path, ignoreFile.old, ignoreFile.bytes);
  const top = repositoryAround(scope.root);
  if (!top) return;
  const hasPersonal = change.graph.manifest.composition?.shared !== undefined;
  if (hasPersonal) await refuseTracked(project, change);
  const exclude = excludeAfter(project, top, personalPaths(project, plan, change.graph, copies));
  plan.editOrRemove(exclude.path, exclude.old, exclude.bytes);
  // Git has one such file for all worktrees.
  const hidden = new Set(exclude.bytes?.toString().split(/\r?\n/));
  const written = [...(change.graph.manifest.copies === "ignored" ? [] : change.packages), ...change.inserts]
    .filter((one) => one.action !== "unchanged" && !change.graph.isPersonal(idOf(one)))
    .flatMap((one) => ("paths" in one ? one.paths : one.files));
  for (const path of written.filter((one) => hidden.has(patternFor(slashRelative(top, one)))))
    project.ctx.report.warn(
      "personal/hides-shared",
      `git ignores ${scope.key(path)} because of a line in ${exclude.path}, as for a personal addition in another worktree; commit it with \`git add -f\``,
    );
}

/** Where the team's packages are installed, the same on every machine. A memory and an adopted original are the project's own. */
export function teamsCopies(
  { installed, scope }: ProjectView,
  graph: Graph,
): { id: PackageId; target: Target }[] {
  return [...graph.lock].flatMap(([id, locked]) =>
    graph.has(id) && !KINDS[locked.kind].userData
      ? installed.targets
          .of(locked, audienceOf(graph, id))
          .filter(({ real }) => isWithin(scope.root, real) && real !== installed.sourceFolder(locked))
          .map((target) => ({ id, target }))
      : [],
  );
}

interface FileAfter {
  readonly path: string;
  readonly old: Buffer | undefined;
  /** Undefined where there is to be no file. */
  readonly bytes: Buffer | undefined;
}

export function gitignoreAfter({ scope }: ProjectView, copies: readonly { target: Target }[]): FileAfter {
  const path = join(scope.root, ".gitignore");
  const old = readIfPresent(path);
  const paths = copies.map(({ target }) => scope.key(target.real));
  const bytes = withBlock(old, ".gitignore", "installed copies", paths);
  return { path, old, bytes: bytes?.length === 0 && old?.length ? undefined : bytes };
}

/** All of a repository's worktrees and projects share the file, so each has a block of its own. */
function excludeAfter({ scope }: ProjectView, top: string, paths: readonly string[]): FileAfter {
  const [own = "", common = ""] = [gitFolderOf(top), commonGitFolderOf(top)];
  const path = join(common, "info", "exclude");
  const old = scope.plannedEdits.get(realPath(path)) ?? readIfPresent(path);
  const worktree = own === common ? "" : ` of ${slashRelative(common, own)}`;
  const name = `personal additions in ./${slashRelative(top, scope.root)}${worktree}`;
  const inside = paths.filter((one) => isWithin(top, one) && !isWithin(scope.state, one));
  return {
    path,
    old,
    bytes: withBlock(
      old,
      path,
      name,
      inside.map((one) => slashRelative(top, one)),
    ),
  };
}

function personalPaths(
  { scope, installed, layers }: ProjectView,
  plan: PlanBuilder,
  graph: Graph,
  copies: readonly { target: Target }[],
): string[] {
  const isGone = plan.steps.some(({ op, path }) => op === "remove" && path === scope.personalFile);
  if (isGone || !graph.manifest.composition?.shared) return [];
  const teams = new Set(copies.map(({ target }) => target.real));
  // A personal package may also give one of the team's another client, and so another copy.
  const outputs = [...plan.records].flatMap(([key, record]) => {
    const real = installed.targets.realOf(scope.pathOf(key));
    return graph.isPersonal(record.package) ||
      (!teams.has(real) && !KINDS[namedBy(record.package).kind].userData)
      ? real
      : [];
  });
  const clientFiles = [...plan.insertRecords].flatMap(([key, { syntax, entries }]) =>
    [...entries.values()].some(({ owners }) => owners.every((id) => graph.isPersonal(id)))
      ? scope.pathOf(fileKeyOf(key, syntax))
      : [],
  );
  const records = [...graph.lock].flatMap(([id, locked]) =>
    graph.isPersonal(id)
      ? [locked.patch ? scope.patchFile(locked) : [], isVendored(locked) ? scope.vendored(locked) : []].flat()
      : [],
  );
  return [layers.personal.path, ...outputs, ...clientFiles, ...records];
}

/** A personal package that takes the place of one of the team's would change its committed copies. */
async function refuseTracked(
  { ctx, scope, graph: before }: ProjectView,
  { graph, packages, inserts }: Change,
): Promise<void> {
  const ofTeam = declarationsOf(sharedPart(graph.manifest));
  const isTheTeams = (id: PackageId): boolean =>
    ofTeam.has(id) ||
    (before.has(id) && !before.isPersonal(id)) ||
    inserts.some((one) => idOf(one) === id && one.action === "updated");
  const changed = [
    ...packages.flatMap((one) =>
      one.action === "unchanged"
        ? []
        : [...one.paths, ...one.removedPaths].map((path) => ({ id: idOf(one), path })),
    ),
    ...inserts.flatMap((one) =>
      isTheTeams(idOf(one)) ? one.removedFiles.map((path) => ({ id: idOf(one), path })) : [],
    ),
  ].filter(({ id, path }) => graph.isPersonal(id) && isWithin(scope.root, path));
  const tracked =
    changed.length > 0
      ? await filesInGit(
          ctx,
          scope.root,
          ["--cached"],
          changed.map(({ path }) => `:(literal)${scope.key(path)}`),
        )
      : [];
  const lines = changed.flatMap(({ id, path }) =>
    tracked.some((file) => isAtOrBelow(file, scope.key(path))) ? `${labelOf(id)}: ${scope.key(path)}` : [],
  );
  if (lines.length > 0)
    throw new KitbagError(
      "NAME_CONFLICT",
      `a personal addition would change what git tracks${indented(lines)}`,
      "give it another name, with `--as <other-name>` for a package, and hide the team's with `kitbag disable`",
    );
}

const patternFor = (path: string): string => `/${path.replace(/[\\*?[]| $/g, "\\$&")}`;

/** The file with one block of its own for these paths, or with none if there are no paths. Every other byte stays. */
function withBlock(
  old: Buffer | undefined,
  file: string,
  name: string,
  paths: readonly string[],
): Buffer | undefined {
  // Git reads the file as bytes, so it is edited as bytes.
  const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
  const text = old?.toString("latin1") ?? "";
  const [start, end] = [asBytes(`# kitbag: ${name}`), asBytes(`# kitbag: end of ${name}`)];
  const rows = text.split(/(?<=\n)/).filter(Boolean);
  const indexOf = (mark: string): number =>
    rows.findIndex((row) => row.replace(/^\xEF\xBB\xBF/, "").trim() === mark);
  const [from, to] = [indexOf(start), indexOf(end)];
  if (from < 0 !== to < 0 || to < from)
    throw new KitbagError(
      "CONFIG_INVALID",
      `${file}:${Math.max(from, to) + 1}: kitbag's block has lost its first or its last line`,
      "delete what is left of the block, and run `kitbag install`",
    );
  const eol = lineEnd(text);
  const patterns = [...new Set(paths)].sort(compareText).map((path) => asBytes(patternFor(path)));
  const block = patterns.length > 0 ? [start, ...patterns, end].map((row) => row + eol) : [];
  if (from < 0 && block.length === 0) return old;
  const edited =
    from < 0 ? endLine(text, eol) + block.join("") : rows.toSpliced(from, to - from + 1, ...block).join("");
  return Buffer.from(edited, "latin1");
}
