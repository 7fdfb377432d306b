/** `kitbag verify`: every way in which the disk, the lock and the manifest disagree. It writes nothing outside the cache. */
import { join } from "node:path";
import { foldersOf } from "../core/client-folders.ts";
import { isError } from "../core/errors.ts";
import { idOf, KINDS, labelOf, type PackageId } from "../core/kinds.ts";
import { describeOrigin, type Locked } from "../core/lock.ts";
import { localPart } from "../core/paths.ts";
import { oneLine } from "../core/text.ts";
import { groupBy, remember } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { exists, listFolder } from "../host/files.ts";
import type { Scope } from "../install/scope.ts";
import type { Sources } from "../sources/sources.ts";
import { StatCache } from "../sources/stat-cache.ts";
import { Gate } from "./gate.ts";
import { requireManifest } from "./installed.ts";
import { statesOf } from "./intact.ts";
import { disagreements } from "./lock-entry.ts";
import { LockedTrees } from "./locked-trees.ts";
import { anyVendored, hasInserts, type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface Problem {
  readonly severity: "error" | "warning";
  readonly type:
    | "lock"
    | "edited"
    | "missing"
    | "source"
    | "leftover"
    | "entry"
    | "shadowed"
    | "local"
    | "visible"
    | "policy"
    | "vendor"
    | "withdrawn";
  readonly package?: PackageId;
  /** Absolute. */
  readonly path?: string;
  readonly message: string;
}

export function verify(ctx: Context, scope: Scope): Promise<{ packages: number; problems: Problem[] }> {
  return withSources(ctx, scope, (sources) =>
    withWorkspace(ctx, scope, "read", async (space) => {
      requireManifest(space);
      const { lock, graph, survey } = space;
      const trees = new LockedTrees(space, sources);
      const wanted = [...lock.values()].filter((locked) => graph.has(idOf(locked)));
      const problems = disagreements(space).map(
        (message): Problem => ({ severity: "error", type: "lock", message }),
      );
      const stats = new StatCache(ctx, scope.root);
      for (const locked of wanted) {
        if (!graph.disabled.has(idOf(locked)))
          problems.push(...(await copyProblems(space, trees, locked, stats)));
      }
      problems.push(...(await sourceProblems(space, sources, stats)));
      stats.save();
      if (anyVendored(lock)) problems.push(...(await import("./vendor.ts")).vendorProblems(scope, wanted));
      const published = wanted.filter(({ type }) => type === "registry");
      for (const { recalled, keyRefused, ...one } of published.length > 0
        ? await (await import("./standing.ts")).standingOf(ctx, sources, published)
        : [])
        problems.push({ ...one, type: "withdrawn", severity: recalled || keyRefused ? "error" : "warning" });
      if (space.manifest.policy || ctx.env.KITBAG_POLICY)
        problems.push(...(await policyProblems(space, trees, wanted)));
      for (const id of survey.receiptIds()) {
        const places = survey
          .targetsOf(id)
          .flatMap(({ real, aliases = [] }) => (graph.has(id) ? [real, ...aliases] : []));
        const clients = graph.has(id) ? survey.targetsOf(id).flatMap((target) => target.clients) : [];
        for (const { key, target } of survey.records(id)) {
          if (
            places.includes(target.real) ||
            !exists(target.real) ||
            survey.isInOtherProfile(id, target, clients)
          )
            continue;
          problems.push({
            severity: "error",
            type: "leftover",
            package: id,
            path: target.paths[0],
            message: `${key} is installed and no longer wanted`,
          });
        }
      }
      return {
        packages: wanted.length,
        problems: [
          ...problems,
          ...(hasInserts(space) ? (await import("./servers.ts")).entryProblems(space) : []),
          ...shadowed(space),
          ...reappeared(space),
        ],
      };
    }),
  );
}

async function copyProblems(
  { survey, scope, cache }: Workspace,
  trees: LockedTrees,
  locked: Locked,
  stats: StatCache,
): Promise<Problem[]> {
  const base = { severity: "error", package: idOf(locked) } as const;
  let states = statesOf(survey, stats, locked);
  if (
    states.some(({ state, edits }) => state === "edited" && edits.length === 0) &&
    !KINDS[locked.kind].userData
  ) {
    // On a fresh clone, only the locked bytes can say which file differs.
    await trees.installed(locked).then(
      (tree) => cache.put(tree),
      (error: unknown) => {
        if (!isError(error)) throw error;
      },
    );
    states = survey.states(locked);
  }
  return states.flatMap(
    ({
      target: {
        paths: [folder],
        real,
      },
      state,
      edits,
    }): Problem[] => {
      if (state === "ok" || (state === "edited" && KINDS[locked.kind].userData)) return [];
      if (state === "missing") {
        const what =
          listFolder(real).length > 0 || (exists(real) && KINDS[locked.kind].singleFile)
            ? "is not the locked version"
            : "is missing";
        return [{ ...base, type: "missing", path: folder, message: `${scope.key(folder)} ${what}` }];
      }
      const all = edits.length > 0 ? edits : [{ path: "", change: "changed" }];
      const localOf = ({ path, change }: (typeof all)[number]): string | undefined =>
        change === "added" ? localPart(path) : undefined;
      return [...groupBy(all, (edit) => localOf(edit) ?? edit.path)].map(([path, [first]]): Problem => {
        const file = join(folder, path);
        return localOf(first) === undefined
          ? { ...base, type: "edited", path: file, message: `${scope.key(file)} is ${first.change}` }
          : {
              ...base,
              severity: "warning",
              type: "local",
              path: file,
              message: `${scope.key(file)} is added, and no patch can hold it; do not commit it`,
            };
      });
    },
  );
}

async function policyProblems(
  space: Workspace,
  trees: LockedTrees,
  packages: readonly Locked[],
): Promise<Problem[]> {
  const gate = new Gate(space);
  const policies = await gate.policies();
  const problems: Problem[] = [];
  const judge = async (id: PackageId | undefined, admit: () => unknown): Promise<void> => {
    try {
      await admit();
    } catch (error) {
      if (!isError(error)) throw error;
      problems.push({ severity: "error", type: "policy", package: id, message: oneLine(error.message) });
    }
  };
  for (const locked of packages)
    await judge(idOf(locked), () => gate.admit({ locked, supply: () => trees.current(locked) }));
  for (const [name, { server }] of space.manifest.servers)
    await judge(`mcp:${name}`, () => gate.admitServer(name, server));
  await judge(undefined, () =>
    policies?.admitTotal(space.manifest, space.lock, (locked) => trees.current(locked)),
  );
  return problems;
}

/** Local folders that have changed since they were locked. */
export async function sourceProblems(
  space: Workspace,
  sources: Sources,
  stats?: StatCache,
): Promise<Problem[]> {
  const trees = new LockedTrees(space, sources);
  const problems: Problem[] = [];
  for (const locked of space.lock.values()) {
    if ((locked.type !== "folder" && locked.type !== "profile") || locked.link || KINDS[locked.kind].userData)
      continue;
    const base = { type: "source", package: idOf(locked) } as const;
    const check = async (): Promise<boolean> => {
      const source = await trees.open(locked);
      // Not by what it compiles to, which a newer kitbag may change.
      if (source.inputs) return (await source.inputs()) === locked.inputs;
      return (
        (await source.fetch({ ...locked, name: locked.package ?? locked.name })).canonical.digest ===
        locked.digest
      );
    };
    try {
      const folder = KINDS[locked.kind].pluginPart ? undefined : space.survey.sourceFolder(locked);
      const content = `source ${locked.digest}`;
      if (folder && stats?.knows(folder, content)) continue;
      const confirm = folder ? stats?.watch(folder, content) : undefined;
      if (await check()) {
        confirm?.();
        continue;
      }
      const message = locked.inputs
        ? `the profile ${locked.source} has changed since ${labelOf(locked)} was compiled`
        : `${labelOf(locked)} has changed in ${describeOrigin(locked)} since it was locked`;
      problems.push({ ...base, severity: "error", message });
    } catch (error) {
      if (!isError(error)) throw error;
      // Every stage of a workflow has the same profile.
      if (error.code !== "PROFILE_INVALID")
        problems.push({ ...base, severity: "warning", message: `${labelOf(locked)}: ${error.message}` });
      else if (!problems.some(({ message }) => message === error.message))
        problems.push({ ...base, severity: "error", message: error.message });
    }
  }
  return problems;
}

/** Disabled packages that a checkout has put back where clients look. */
export const reappeared = ({ scope, graph, survey }: Workspace): Problem[] =>
  [...graph.disabled.keys()].flatMap((id) =>
    survey.visibleThoughDisabled(id).map(
      ({ paths: [path] }): Problem => ({
        severity: "warning",
        type: "visible",
        package: id,
        path,
        message: `${labelOf(id)} is disabled, but ${scope.key(path)} is back; \`kitbag disable ${labelOf(id)}\` hides it again`,
      }),
    ),
  );

/** Personal skills with the name of one of the project's. Claude Code loads the personal one, and Codex lists both. */
export function shadowed({ scope, lock, graph, survey }: Workspace): Problem[] {
  const personal = { ...scope.places, global: true };
  const listings = new Map<string, string[]>();
  return [...(scope.global ? [] : lock)].flatMap(([id, { kind, name }]) => {
    const clients = KINDS[kind].home === "skills" && !graph.disabled.has(id) ? graph.clientsOf(id) : [];
    const there = remember(listings, String(clients), () =>
      [...new Set(clients.flatMap((client) => foldersOf(client, personal)))].filter(
        (folder) => listFolder(folder).length > 0,
      ),
    );
    return there
      .map((folder) => join(folder, name))
      .filter((path) => exists(path) && !survey.targetsOf(id).some(({ paths }) => paths.includes(path)))
      .map(
        (path): Problem => ({
          severity: "warning",
          type: "shadowed",
          package: id,
          path,
          message: `your personal ${path} has the same name as this project's ${name}, and may shadow it`,
        }),
      );
  });
}
