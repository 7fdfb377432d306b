/**
 * Uses file times to tell that a copy or a local source is untouched. Reports rely on them, and so does an install for
 * the packages that stay as they are locked. A copy that gets another version is hashed.
 */

import { remember } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { TICK_MS } from "../host/stamps.ts";
import { idOf } from "../kinds/kinds.ts";
import type { Locked } from "../project/lock.ts";
import { isAllAtItsPath } from "../project/lock.ts";
import type { Scope } from "../project/scope.ts";
import { StatCache } from "../store/stat-cache.ts";
import type { Store } from "../store/store.ts";
import type { DiskState } from "./plan/compare.ts";
import { editsOf } from "./plan/compare.ts";
import { inspect } from "./plan/inspect.ts";
import type { InstalledState, TargetState } from "./plan/installed-state.ts";
import type { PlainCopy } from "./plan/plan.ts";
import { installedDigest } from "./plan/render.ts";
import type { Target } from "./plan/targets.ts";
import type { ProjectView } from "./project-view.ts";

/** With fewer copies than this, hashing them is quicker than recording their times. */
export const MIN_COPIES = 32;

const contentOf = (locked: Locked, { extras, file, variant }: Target): string =>
  `${installedDigest(locked)} ${extras.map(({ hash }) => hash)}${file || variant ? JSON.stringify(file ?? variant) : ""}`;

/** What `installed.states` gives, without reading the copies that `stats` knows. */
export function statesOf(installed: InstalledState, stats: StatCache, locked: Locked): TargetState[] {
  return installed.targetsOf(idOf(locked)).map((target) => {
    const content = contentOf(locked, target);
    if (stats.knows(target.real, content)) return { target, state: "ok", edits: [] };
    const confirm = stats.watch(target.real, content);
    const found = installed.stateAt(locked, target);
    if (found.state === "ok") confirm();
    return found;
  });
}

/** The members of a workspace share one Store, and so one record of times. */
const opened = new WeakMap<Store, StatCache>();

function statsOf({ ctx, scope, store }: ProjectView): StatCache {
  return remember(opened, store, () => new StatCache(ctx, scope.top.root));
}

export const saveFileTimes = ({ store }: ProjectView): void => opened.get(store)?.save();

/** A member is taken to have a few copies. */
const hasManyCopies = ({ lock, parent }: ProjectView): boolean =>
  Math.max(lock.size, 4 * (parent?.locks.shared.members?.size ?? 0)) >= MIN_COPIES;

/**
 * What is at a target of a package that stays as it is locked. If the times of its files say that it is untouched, the
 * answer comes from the receipt, and nothing is read.
 */
export function inspectUnchanged(project: ProjectView, locked: Locked, target: Target): DiskState {
  const { from, content, setup } = project.installed.writtenAt(idOf(locked), target) ?? {};
  if (
    !content ||
    !("files" in content) ||
    setup ||
    from !== installedDigest(locked) ||
    !hasManyCopies(project)
  )
    return inspect(target.real);
  const [stats, expected] = [statsOf(project), contentOf(locked, target)];
  const asWritten = { type: "folder", files: content.files, hasModes: true } as const;
  const isExpected = project.installed.expected(locked, target, asWritten) === content;
  if (isExpected && stats.knows(target.real, expected)) return asWritten;
  const confirm = stats.watch(target.real, expected);
  const found = inspect(target.real);
  if (isExpected && editsOf(found, content).length === 0) confirm();
  return found;
}

/**
 * Gives `true` if the times of its files say that a package's source folder still matches the lock. Otherwise it gives the
 * function to call if the folder turns out to match.
 */
export function watchSource(
  project: ProjectView,
  locked: Locked,
  stats = statsOf(project),
): true | (() => void) {
  const folder = isAllAtItsPath(locked) && !locked.link ? project.installed.sourceFolder(locked) : undefined;
  const content = `source ${locked.digest}`;
  return folder ? stats.knows(folder, content) || stats.watch(folder, content) : () => {};
}

/** A copy's times can be noted only if the disk's clock has moved on before anybody can edit it. The wait is at most one tick. */
export const earliestToShow = (written: readonly PlainCopy[], stagedAt: number): number =>
  written.length < MIN_COPIES ? 0 : stagedAt + TICK_MS + 1;

/** `shownAt` is when the copies became visible, and so the earliest time at which somebody could have edited them. */
export function noteFileTimes(
  ctx: Context,
  scope: Scope,
  written: readonly PlainCopy[],
  shownAt: number,
): void {
  if (written.length < MIN_COPIES) return;
  const stats = new StatCache(ctx, scope.top.root);
  for (const { locked, target, files } of written)
    stats.wrote(target.real, contentOf(locked, target), files, shownAt);
  stats.save();
}
