/** `kitbag doctor`: finds out why a client might not see or use a package. Each check is a row in a table. */

import { accessSync, constants } from "node:fs";
import { dirname, join } from "node:path";
import { checkEntry, entryWarnings } from "../../check/check-entry.ts";
import { strawPotProblems } from "../../check/strawpot.ts";
import { isDetected } from "../../clients/client-folders.ts";
import { CLIENT_IDS, clientRow, STRAWPOT } from "../../clients/clients.ts";
import { type Diagnostic, note, warning } from "../../core/diagnostic.ts";
import { isError, messageOf } from "../../core/errors.ts";
import { variablesOf } from "../../core/mcp-server.ts";
import { count, listSome, oneLine } from "../../core/text.ts";
import { groupBy } from "../../core/values.ts";
import { LockedTrees } from "../../engine/fetch/locked-trees.ts";
import { describeEdits } from "../../engine/plan/compare.ts";
import { diagnosticsOfParts, partsTable } from "../../engine/plan/parts-table.ts";
import type { PartSupport } from "../../engine/plan/plan.ts";
import { binOf } from "../../engine/plan/render.ts";
import { wantedServers } from "../../engine/plan/wanted-servers.ts";
import { type ProjectView, viewOf, withProjectView, withSources } from "../../engine/project-view.ts";
import { knownYankStatus } from "../../engine/review/yank-status.ts";
import { aboutMember, openMembers } from "../../engine/workspace/members.ts";
import type { Context } from "../../host/context.ts";
import { attempt, exists, missingFolders, readIfPresent, realPath } from "../../host/files.ts";
import { runGit } from "../../host/git.ts";
import { isOnPath } from "../../host/programs.ts";
import { idOf, KINDS, labelOf } from "../../kinds/kinds.ts";
import { isPreset } from "../../kinds/preset.ts";
import type { Scope } from "../../project/scope.ts";
import { cacheRoot } from "../../store/cache-layout.ts";
import { deadLinks } from "./doctor-links.ts";
import { gapsFromRoot } from "./from-root.ts";
import { type Listed, listPackages } from "./list.ts";
import {
  fault,
  lockProblems,
  reappeared,
  repeated,
  runInstall,
  shadowed,
  sourceProblems,
  withheldCommands,
  yankProblem,
} from "./problems.ts";
import { checkEntries } from "./servers.ts";
import { findUnmanaged } from "./unmanaged.ts";

/** A diagnostic, or a line that says that a check passed. */
type CheckResult = Diagnostic | { readonly severity: "ok"; readonly message: string; readonly hint?: never };
type Checks<Input> = Record<string, (input: Input) => Promise<CheckResult[]> | CheckResult[]>;

export async function doctor(ctx: Context, scope: Scope) {
  const machine = await runChecks(MACHINE_CHECKS, { ctx, scope });
  let parts: PartSupport[] = [];
  const ofProject = await withProjectView(ctx, scope, "read", async (project) => {
    if (!project.bytes.manifest && !project.parent)
      return [rowOf("manifest", note("project/none", `there is no kitbag.toml in ${scope.root}`))];
    parts = await partsInProject(project);
    return runChecks(PROJECT_CHECKS, { ...project, parts, packages: listPackages(project) });
  }).catch((error: unknown) => {
    if (!isError(error)) throw error;
    return [rowOf("files", fault("project/unreadable", error.message, { hint: error.hint }))];
  });
  // Two checks may find that a client needs the same thing from the user.
  const checks = [...groupBy([...machine, ...ofProject], ({ message }) => message).values()].map(
    ([first]) => first,
  );
  return { checks, parts };
}

/** The table for all but the plain skills and servers, which have checks of their own. */
function partsInProject(project: ProjectView): Promise<PartSupport[]> {
  const { ctx, scope, lock, graph } = project;
  const packages = [...lock.values()].filter(
    (locked) =>
      graph.has(idOf(locked)) &&
      !isPreset(locked) &&
      (locked.kind === "role" || KINDS[locked.kind].sinceVersion2),
  );
  return withSources(ctx, scope, (sources) => {
    const trees = new LockedTrees(project, sources);
    return partsTable(project, graph, packages, (locked) => trees.current(locked));
  });
}

/** A result as `doctor --json` prints it. */
function rowOf(check: string, { severity, message, hint }: CheckResult) {
  return { check, status: severity, message, hint };
}

async function runChecks<Input>(checks: Checks<Input>, input: Input) {
  const rows = [];
  for (const [check, run] of Object.entries(checks))
    for (const result of await run(input)) rows.push(rowOf(check, result));
  return rows;
}

const ok = (message: string): CheckResult[] => [{ severity: "ok", message }];

/** Adds the line that says that a check passed, unless it found more than notes. */
const orOk = (found: Diagnostic[], message: string): CheckResult[] =>
  found.every(({ severity }) => severity === "note") ? [...ok(message), ...found] : found;

const canWrite = (path: string): boolean =>
  attempt(() => accessSync(dirname(missingFolders(path)[0] ?? join(path, "-")), constants.W_OK));

const MACHINE_CHECKS: Checks<{ ctx: Context; scope: Scope }> = {
  node: () => ok(`Node ${process.versions.node} on ${process.platform}`),

  async git({ ctx }) {
    const version = await runGit(ctx, ["--version"]).then(
      ({ ok: ran, stdout, stderr }) => (ran ? stdout.trim() : `git does not run: ${oneLine(stderr)}`),
      (error: unknown) => (isError(error, "GIT_MISSING") ? "" : `git does not run: ${messageOf(error)}`),
    );
    const [, major, minor] = /^git version (\d+)\.(\d+)/.exec(version) ?? [];
    if (Number(major) * 100 + Number(minor) >= 231) return ok(version);
    const hint = "git sources need git 2.31 or newer";
    return [warning("git/unusable", version || "git is not on PATH", { hint })];
  },

  cache({ ctx }) {
    const path = cacheRoot(ctx);
    const hint = "set KITBAG_HOME to a folder that you can write";
    return canWrite(path) ? ok(path) : [fault("cache/read-only", `${path} cannot be written`, { hint })];
  },

  clients({ scope }) {
    const detected = CLIENT_IDS.filter((id) => isDetected(id, scope.places));
    if (detected.length === 0)
      return [
        note("client/none", "none has its folder in your home yet; a client makes that when it is first run"),
      ];
    return ok(`found ${detected.join(", ")}`);
  },
};

const PROJECT_CHECKS: Checks<
  ProjectView & { readonly packages: readonly Listed[]; readonly parts: readonly PartSupport[] }
> = {
  lock: (project) => orOk(lockProblems(project), `agrees with ${project.scope.manifestFile}`),

  packages({ packages, scope }) {
    const hint = `\`kitbag patch\` saves that for the team; \`kitbag install${scope.flag} --force\` restores the locked copy, with a backup`;
    const edited = packages.filter(({ state, kind }) => state === "edited" && !KINDS[kind].userData);
    const problems = edited.map((pkg) => {
      const files = pkg.edits.flatMap((edit) => describeEdits(scope.key(edit.path), [{ ...edit, path: "" }]));
      const message = `${labelOf(pkg)} is edited${files.length > 0 ? `: ${listSome(files, 3)}` : ""}`;
      return warning("edited/package", message, { subject: idOf(pkg), hint });
    });
    const missing = packages.filter(({ state }) => state === "missing").map(labelOf);
    if (missing.length > 0)
      problems.push(fault("missing/package", `missing: ${listSome(missing)}`, { hint: runInstall(scope) }));
    return orOk(problems, `${count(packages.length, "package")} installed as locked`);
  },

  sources: (project) =>
    withSources(project.ctx, project.scope, (sources) =>
      sourceProblems(project, new LockedTrees(project, sources)),
    ),

  recalls: async ({ ctx, scope, lock }) =>
    (await knownYankStatus(ctx, scope, lock.values())).map(yankProblem),

  leftovers({ installed, manifest, lock, scope }) {
    const unwanted = [...installed.receiptIds()].filter((id) => !manifest.entries.has(id) && !lock.has(id));
    const message = `installed but no longer wanted: ${listSome(unwanted.map(labelOf))}`;
    return unwanted.length > 0 ? [warning("leftover/package", message, { hint: runInstall(scope) })] : [];
  },

  folders({ packages, scope }) {
    const folders = new Set(packages.flatMap(({ paths }) => paths.map((path) => dirname(path))));
    const hint = "check its owner and permissions";
    return [...folders]
      .filter((folder) => !canWrite(realPath(folder)))
      .map((folder) => fault("folder/read-only", `${scope.key(folder)} cannot be written`, { hint }));
  },

  loading: ({ packages, scope }) =>
    packages.flatMap(({ kind, name, paths: [folder], clients }) => {
      if (!KINDS[kind].isAgentSkill || folder === undefined) return [];
      const file = join(folder, KINDS[kind].entry);
      const bytes = readIfPresent(file);
      return bytes ? entryWarnings(checkEntry(bytes, name, kind), scope.key(file), clients) : [];
    }),

  links: (project) => deadLinks(project, project.packages),

  strawpot: ({ packages }) =>
    packages.flatMap(({ kind, name, clients, paths }) => {
      const files = clients.includes(STRAWPOT) ? paths.map((path) => join(path, KINDS[kind].entry)) : [];
      const bytes = files.map((file) => readIfPresent(file)).find(Boolean);
      const problems = bytes ? strawPotProblems(bytes, kind, checkEntry(bytes, name, kind).traits.needs) : [];
      return problems.map((problem) => warning("client/strawpot", `${labelOf({ kind, name })}: ${problem}`));
    }),

  shadowing: async (project) => [...shadowed(project), ...(await repeated(project))],
  parts: ({ parts }) => diagnosticsOfParts(parts),
  consent: withheldCommands,

  disabled: reappeared,
  async workspace(project) {
    if (project.parent) {
      const root = await viewOf(project.ctx, project.parent, project.store);
      const missing = listPackages(root)
        .filter(({ state }) => state === "missing")
        .map(labelOf);
      const absent =
        missing.length > 0
          ? [
              fault("missing/package", `missing at the root: ${listSome(missing)}`, {
                hint: runInstall(project.scope),
              }),
            ]
          : [];
      return orOk([...absent, ...gapsFromRoot(project, root)], `a member of ${root.scope.root}`);
    }
    const members = await openMembers(project);
    const problems = members.flatMap((member) => {
      const broken = listPackages(member).filter(({ state }) => state === "missing" || state === "edited");
      const message = broken.map((pkg) => `${labelOf(pkg)} is ${pkg.state}`).join(", ");
      const found = [
        ...lockProblems(member),
        ...(message
          ? [warning("workspace/member", message, { hint: "`kitbag doctor` in that folder says more" })]
          : []),
      ];
      return found.map((one) => aboutMember(one, member.scope.member));
    });
    return project.manifest.workspace
      ? orOk(problems, `${count(members.length, "member")} installed as locked`)
      : [];
  },
  // These are no fault unless a policy says so, and `verify` applies that.
  unmanaged: async (project) =>
    project.scope.isShared
      ? (
          await findUnmanaged([project, ...(await openMembers(project))]).catch((error: unknown) =>
            isError(error, "CONFIG_INVALID", "GIT_FAILED", "GIT_MISSING") ? [] : Promise.reject(error),
          )
        ).map((one) => ({ ...one, severity: "note" }))
      : [],

  trust({ packages, scope }) {
    const messages = (scope.projectRoot ? packages : []).flatMap(({ kind, clients }) =>
      clients.flatMap((id) => {
        const trust = KINDS[kind].isAgentSkill && clientRow(id).trust;
        if (trust) return `${id} ${trust}`;
        const limits = KINDS[kind].limitsIn?.([id], false) ?? [];
        return limits.flatMap(({ code, message }) => (code === "client/trust" ? message : []));
      }),
    );
    return [...new Set(messages)].map((message) => note("client/trust", message));
  },

  tools({ ctx, scope, lock, graph }) {
    const required = [
      ...[...lock].flatMap(([id, { tools = [] }]) => tools.map((name) => ({ name, by: labelOf(id) }))),
      ...wantedServers(graph).flatMap(({ name, server: { command = "/" } }) =>
        /[/\\$]/.test(command) ? [] : { name: command, by: `mcp:${name}` },
      ),
    ];
    const hint = `\`kitbag install${scope.flag}\` offers any command that a package gives for it`;
    return checkRequired(required, "tool", (name) => !isOnPath(ctx, name) && "is not on PATH", hint);
  },

  env({ ctx, lock, graph }) {
    const required = [
      ...[...lock].flatMap(([id, { env = [] }]) => env.map((name) => ({ name, by: labelOf(id) }))),
      ...wantedServers(graph).flatMap((wanted) =>
        variablesOf(wanted.server, true).map((name) => ({ name, by: `mcp:${wanted.name}` })),
      ),
    ];
    const hint = "set it where your client starts";
    return checkRequired(required, "variable", (name) => !ctx.env[name] && "is not set", hint);
  },

  programs: ({ lock, installed, scope }) =>
    [...lock].flatMap(([id, locked]) => {
      const bin = binOf(locked);
      if (!bin) return [];
      const folders = installed.targetsOf(id).filter(({ real, file }) => !file && exists(real));
      if (folders.every(({ real }) => exists(join(real, bin)))) return [];
      const hint = locked.setup
        ? `\`kitbag install${scope.flag}\` offers its install command`
        : "tell its author";
      return warning("program/missing", `${labelOf(id)} lacks its program ${bin}`, { subject: id, hint });
    }),

  entries(project) {
    try {
      const { diagnostics, count: total } = checkEntries(project);
      return total > 0 ? orOk(diagnostics, `${count(total, "entry")} in the clients' files`) : diagnostics;
    } catch (error) {
      if (!isError(error, "CONFIG_INVALID")) throw error;
      return [fault("entry/unreadable", error.message, { hint: error.hint })];
    }
  },
};

/** Gives one warning for each tool or variable that has a problem, with the packages that require it. */
function checkRequired(
  required: readonly { name: string; by: string }[],
  noun: string,
  problemWith: (name: string) => string | false,
  hint: string,
): CheckResult[] {
  const byName = groupBy(required, ({ name }) => name);
  const problems = [...byName].flatMap(([name, uses]) => {
    const problem = problemWith(name);
    const users = uses.map(({ by }) => by);
    return problem
      ? warning(`${noun}/missing`, `${name} ${problem} (for ${listSome(users, 3)})`, { hint })
      : [];
  });
  return byName.size > 0 ? orOk(problems, `${count(byName.size, noun)} found`) : [];
}
