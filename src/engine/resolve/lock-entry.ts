/** Locks one entry of the manifest from its source as it is now, and compares the manifest with the lock. */

import { isError, KitbagError } from "../../core/errors.ts";
import { isSameServer } from "../../core/mcp-server.ts";
import { isCommitId } from "../../core/source-spec.ts";
import { inRange } from "../../core/versions.ts";
import { exists } from "../../host/files.ts";
import { namedDependencies } from "../../kinds/dependencies.ts";
import { idOf, labelOf, type PackageId } from "../../kinds/kinds.ts";
import {
  describeOrigin,
  idInPlugin,
  isLocalFolder,
  type Locked,
  partsOfPlugin,
  satisfies,
} from "../../project/lock.ts";
import { type Entry, fileOf, specOf } from "../../project/manifest.ts";
import { isNamedBy } from "../../project/presets.ts";
import { readingOf } from "../../sources/source.ts";
import type { ChangeContext } from "../context.ts";
import { readPatch } from "../fetch/locked-trees.ts";
import { MIN_COPIES, watchSource } from "../file-times.ts";
import type { ProjectView } from "../project-view.ts";
import type { ResolvedPackage } from "../resolved-package.ts";
import { listSource, pickCandidate } from "./candidates.ts";
import { lockPackage } from "./lock-package.ts";

/** The lock's entry, if it still satisfies the manifest's. */
export function lockedFor(
  { lock, scope }: Pick<ProjectView, "lock" | "scope">,
  entry: Entry,
): Locked | undefined {
  const locked = lock.get(idOf(entry));
  const record = (location: string): string => scope.record(scope.locate(location));
  return locked && satisfies(locked, entry, record) && inRange(locked.version, entry.range)
    ? locked
    : undefined;
}

/** Each way in which the manifest and the lock disagree. */
export function disagreements(project: ProjectView, withPatches = true): string[] {
  const { manifest, lock, lockedServers, graph, scope } = project;
  const { faults = [], shared } = manifest.composition ?? {};
  const problems = faults.map((fault) => fault.inline);
  if (project.bytes.formerLock)
    problems.push("this member has a kitbag.lock of its own, beside the workspace's");
  for (const [id, entry] of shared?.entries ?? [])
    if (
      manifest.entries.get(id)?.isPersonal &&
      !lockedFor({ scope, lock: project.locks.shared.packages }, entry)
    )
      problems.push(
        `the team's ${labelOf(id)} is not locked as ${fileOf(entry)} has it, and cannot be while you override it`,
      );
  const compare = (id: PackageId, isLocked: boolean, agrees: boolean, from = ""): void => {
    if (!isLocked) problems.push(`${labelOf(id)} is in the manifest but not in the lock`);
    else if (!agrees) problems.push(`${labelOf(id)} has changed in the manifest since it was locked${from}`);
  };
  for (const [id, entry] of manifest.entries) {
    const locked = lock.get(id);
    compare(
      id,
      lock.has(id),
      Boolean(lockedFor(project, entry)),
      locked && ` from ${describeOrigin(locked)}`,
    );
  }
  for (const [id, { exclude = [] }] of manifest.entries) {
    const locked = lock.get(id);
    const isNamed = (part: PackageId): boolean => exclude.some((typed) => isNamedBy(part, typed));
    if (
      partsOfPlugin(lock, locked).map(idInPlugin).some(isNamed) ||
      !(Object.keys(locked?.excluded ?? {}) as PackageId[]).every(isNamed)
    )
      problems.push(`${labelOf(id)} excludes other parts in the manifest than in the lock`);
  }
  for (const [name, { server }] of manifest.servers)
    compare(`mcp:${name}`, lockedServers.has(name), isSameServer(lockedServers.get(name), server));
  const hasPatches = exists(scope.patches);
  for (const [id, locked] of lock) {
    if (!graph.has(id)) {
      problems.push(`${labelOf(id)} is in the lock but not in the manifest`);
      continue;
    }
    const { needs, patch } = locked;
    const found = (hasPatches || patch) && !locked.link ? readPatch(scope, locked)?.hash : undefined;
    if (withPatches && found !== patch) {
      const how = !found ? "is missing" : patch ? "has changed since it was locked" : "is not in the lock";
      problems.push(`${scope.key(scope.patchFile(locked))} ${how}`);
    }
    for (const need of namedDependencies(needs))
      if (!need.optional && !graph.has(idOf(need)))
        problems.push(`${labelOf(id)} needs ${labelOf(need)}, which is not in the lock`);
  }
  for (const name of lockedServers.keys())
    if (!manifest.servers.has(name)) problems.push(`mcp:${name} is in the lock but not in the manifest`);
  return problems;
}

/** A locked package stays as it is, unless it comes from a local folder that still exists or from a preset that has changed. Those are read again. */
export async function lockEntry(
  context: ChangeContext,
  entry: Entry,
  locked: Locked | undefined,
): Promise<ResolvedPackage> {
  const { project, sources, trees } = context;
  if (locked && !isLocalFolder(locked) && !trees.newPresets.has(locked.inside ?? "")) return { locked };
  // The solver looks for a package's dependencies in the source that it was just read from.
  const confirm =
    locked && isLocalFolder(locked) && !locked.needs && project.lock.size >= MIN_COPIES
      ? watchSource(project, locked)
      : undefined;
  if (locked && confirm === true && project.store.has(locked.digest ?? "")) return { locked };
  const spec = specOf(entry);
  const label = labelOf(entry);
  try {
    const commit = entry.pin !== undefined && isCommitId(entry.pin) ? entry.pin : undefined;
    const inPreset =
      entry.inside === undefined ? undefined : await trees.openPreset(entry.inside, "as it is to be");
    const source =
      inPreset ??
      (await (commit
        ? sources.openCommit(spec, { commit, ref: spec.readings[0].ref, name: entry.name })
        : sources.open(spec)));
    const reading = readingOf(spec, source);
    const exact =
      (entry.folder === undefined ? locked?.path : undefined) ??
      (entry.path === undefined ? undefined : reading.path);
    const name = entry.package ?? entry.name;
    const path =
      exact ??
      pickCandidate(project.ctx, await listSource(spec, source), reading.pick ?? name, entry.kind).path;
    const fetched = await source.fetch({ kind: entry.kind, name, path, hosted: locked?.hosted }, sources);
    if (![undefined, commit, fetched.canonical.digest].includes(entry.pin))
      throw new KitbagError(
        "DIGEST_MISMATCH",
        `${spec.location} no longer holds the pinned bytes`,
        `\`kitbag unpin ${label}\`, or delete its \`pin\``,
      );
    const resolved = lockPackage(project, source, fetched, { entry, path, quietIfLocked: true });
    if (typeof confirm === "function" && fetched.tree.digest === locked?.digest && resolved.locked === locked)
      confirm();
    const ownName = fetched.summary.name;
    if (resolved.locked !== locked && ownName !== name) {
      const message = `${label} calls itself "${ownName}" in ${fetched.entryFile}; to rename it, give its entry \`package = "${ownName}"\``;
      project.ctx.report.warn("package/other-name", message, { subject: idOf(entry) });
    }
    return resolved;
  } catch (error) {
    if (!isError(error)) throw error;
    const isGone = ["SOURCE_NOT_FOUND", "PACKAGE_NOT_FOUND"].includes(error.code);
    if (!locked || !isGone || entry.link || entry.folder !== undefined) {
      const hint = isGone
        ? `mend its entry in ${fileOf(entry)}, or run \`kitbag remove ${label}\``
        : error.hint;
      throw new KitbagError(error.code, `${label}: ${error.message}`, hint);
    }
    project.ctx.report.warn("source/gone", `${error.message}, so ${label} stays as it was locked`);
    return { locked };
  }
}
