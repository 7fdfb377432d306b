/** `kitbag info`: everything about one package, installed or still in its source. */

import { checkEntry, entryWarnings, type Summary } from "../../check/check-entry.ts";
import { withoutDefinition } from "../../check/runs/run-types.ts";
import { CLIENT_IDS } from "../../clients/clients.ts";
import type { Diagnostic } from "../../core/diagnostic.ts";
import { isError, KitbagError } from "../../core/errors.ts";
import { describeServer } from "../../core/mcp-server.ts";
import { parseSource } from "../../core/source-spec.ts";
import { THIS_SYSTEM } from "../../core/systems.ts";
import { estimateTokens } from "../../core/tokens.ts";
import { capabilitiesOf } from "../../engine/compare/notices.ts";
import { factsOf, type Version } from "../../engine/compare/review.ts";
import { NOT_NOW } from "../../engine/consent.ts";
import { LockedTrees } from "../../engine/fetch/locked-trees.ts";
import { partsOfChange, partsTable } from "../../engine/plan/parts-table.ts";
import type { PartSupport } from "../../engine/plan/plan.ts";
import { type ProjectView, withProjectView, withSources } from "../../engine/project-view.ts";
import { noPackages, openTyped } from "../../engine/resolve/candidates.ts";
import { lockPackage } from "../../engine/resolve/lock-package.ts";
import { lockParts } from "../../engine/resolve/plugin-parts.ts";
import { publishedRelease, warnOfRecalls } from "../../engine/review/yank-status.ts";
import type { Context } from "../../host/context.ts";
import { isOnPath } from "../../host/programs.ts";
import { entryFileIn, idOf, isLinkable, KINDS, labelOf, type Named } from "../../kinds/kinds.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import { NO_TRAITS } from "../../kinds/traits.ts";
import { Graph } from "../../project/graph.ts";
import type { Locked } from "../../project/lock.ts";
import { isRelease } from "../../project/lock.ts";
import { fileOf } from "../../project/manifest.ts";
import type { Scope } from "../../project/scope.ts";
import type { MirrorOrigin, Provenance, VersionApproval } from "../../protocol/wire.ts";
import { openFolder } from "../../sources/folder.ts";
import type { Candidate, Fetched, Source } from "../../sources/source.ts";
import type { Sources } from "../../sources/sources.ts";
import { selectPackages } from "../install/select.ts";
import { findInstalled, installedIds, scopeHolding } from "../installed.ts";
import { type Listed, listOne } from "./list.ts";

/** `state` is null for a package that is not installed. */
export type Info = Omit<Listed, "state"> &
  ReturnType<typeof contentsOf> & {
    readonly state: Listed["state"] | null;
    readonly parts: readonly PartSupport[];
    /** What a registry records about the version. */
    readonly provenance: Provenance | null;
    readonly approval: VersionApproval | null;
    readonly upstream: MirrorOrigin | null;
  };

export function info(ctx: Context, scope: Scope, typed: string, names: readonly string[]): Promise<Info> {
  return withSources(ctx, scope, async (sources) => {
    try {
      return await withProjectView(ctx, scopeHolding(ctx, scope, [typed]), "read", (project) =>
        installedInfo(project, sources, typed),
      );
    } catch (error) {
      if (!isError(error, "NOT_INSTALLED") || !isSource(typed)) throw error;
      return sourceInfo(sources, typed, names).catch((failure: unknown) => {
        throw isError(failure, "NO_REGISTRY") ? error : failure;
      });
    }
  });
}

function isSource(typed: string): boolean {
  try {
    return Boolean(parseSource(typed));
  } catch (error) {
    if (!/[/\\]/.test(typed)) return false;
    throw error;
  }
}

async function installedInfo(project: ProjectView, sources: Sources, typed: string): Promise<Info> {
  const { ctx, scope, manifest, lock } = project;
  const id = findInstalled(project, installedIds(project), typed);
  const locked = lock.get(id);
  const listed = { ...listOne(project, id), ...(await recordOf(sources, locked)) };
  if (!locked && !manifest.entries.has(id)) {
    const message = `${id} is described in ${fileOf(manifest.servers.get(listed.name))}, and is no package`;
    throw new KitbagError("USAGE", message, "`kitbag mcp list` shows it");
  }
  if (locked) await warnOfRecalls(ctx, scope, [locked]);
  const tree = locked && (await treeOf(project, sources, locked, listed));
  const entry = tree && entryFileIn(tree.files, listed.kind);
  const trees = new LockedTrees(project, sources);
  const parts = await partsTable(project, project.graph, locked ? [locked] : [], (one) => trees.current(one));
  if (!entry)
    return { ...listed, parts, ...contentsOf(ctx, listed, { tree, servers: locked?.servers ?? {} }) };
  const summary = checkEntry(entry.bytes, listed.name, listed.kind);
  const warnings = entryWarnings(summary, entry.path, listed.clients);
  return {
    ...listed,
    parts,
    ...contentsOf(ctx, listed, { tree }, summary, isPlugin(listed) ? [] : warnings),
  };
}

async function recordOf(
  sources: Sources,
  locked: Locked | undefined,
): Promise<Pick<Info, "provenance" | "approval" | "upstream">> {
  const release = locked && isRelease(locked) ? await publishedRelease(sources, locked) : undefined;
  return {
    provenance: release?.provenance ?? null,
    approval: release?.approval ?? null,
    upstream: release?.upstream ?? null,
  };
}

/** Reads the installed copy if it is unchanged, and otherwise the locked files if they can be fetched. */
async function treeOf(project: ProjectView, sources: Sources, locked: Locked, { state, paths }: Listed) {
  const { ctx, scope } = project;
  const [folder] = paths;
  try {
    const isCopy = state === "ok" && folder !== undefined && isLinkable(locked.kind) && !locked.inputs;
    if (!isCopy) return await new LockedTrees(project, sources).installed(locked);
    const copy = openFolder(ctx, { folder, source: folder, shown: scope.key(folder), hidden: new Set() });
    return (await copy.fetch({ ...locked, path: "" })).tree;
  } catch (error) {
    if (!isError(error)) throw error;
    const message = `the files of ${labelOf(locked)} could not be read, so its scripts, commands, hosts and findings are not listed`;
    ctx.report.warn("info/unreadable", `${message}: ${error.message}`, { subject: idOf(locked) });
    return undefined;
  }
}

async function sourceInfo(sources: Sources, typed: string, names: readonly string[]): Promise<Info> {
  const { ctx, scope } = sources;
  const catalogue = await openTyped(ctx, scope, sources, typed, () => new Set());
  const selections = await selectPackages(ctx, catalogue, { names, all: false }, undefined).catch(
    (error: unknown) => {
      throw isError(error, "SELECTION_REQUIRED")
        ? new KitbagError(error.code, error.message, "choose one with `-s <name>`")
        : error;
    },
  );
  const usable = selections.find(({ candidate, companion }) => !candidate.broken && !companion);
  const candidate = (usable ?? selections[0])?.candidate;
  if (!candidate || candidate.broken) throw candidate?.broken ?? noPackages(catalogue);
  const { origin } = catalogue.source;
  const fetched = await catalogue.source.fetch(candidate, sources);
  const { canonical, summary, entryFile, diagnostics } = fetched;
  const version = { tree: canonical, servers: summary.traits.servers };
  const ofEntry = entryWarnings(summary, entryFile, CLIENT_IDS);
  return {
    kind: candidate.kind,
    name: candidate.name,
    version: summary.version ?? null,
    source: origin.source,
    path: candidate.path || ".",
    ref: origin.ref ?? null,
    commit: origin.commit ?? null,
    digest: canonical.digest,
    link: false,
    plugin: null,
    member: null,
    preset: null,
    personal: false,
    ...(await recordOf(sources, { kind: candidate.kind, name: candidate.name, path: "", ...origin })),
    parts: await partsIfAdded(sources, catalogue.source, candidate, fetched),
    state: null,
    direct: false,
    pinned: false,
    patch: null,
    dependencies: summary.traits.needs.map(idOf),
    clients: [],
    paths: [],
    edits: [],
    ...contentsOf(ctx, candidate, version, summary, [...ofEntry, ...diagnostics]),
  };
}

/** The table of parts that `add` would show, for the project's clients or else for the five that have a command line. */
async function partsIfAdded(
  sources: Sources,
  source: Source,
  { kind, name, path }: Candidate,
  fetched: Fetched,
): Promise<PartSupport[]> {
  if (!KINDS[kind].sinceVersion2 && kind !== "role") return [];
  return withProjectView(sources.ctx, sources.scope, "preview", async (project) => {
    const entry = { kind, name, source: source.origin.source };
    const clients = project.manifest.clients ?? [
      "claude-code",
      "codex",
      "gemini-cli",
      "github-copilot",
      "opencode",
    ];
    const manifest = { clients, entries: new Map([[idOf(entry), entry]]), servers: new Map() };
    const context = {
      project,
      sources,
      trees: new LockedTrees(project, sources),
      options: { consent: NOT_NOW },
    };
    const own = lockPackage(project, source, fetched, { entry, path });
    const all = isPlugin(entry) ? await lockParts(context, own, manifest, new Map()) : [own];
    const packages = new Map(all.map((resolved) => [idOf(resolved.locked), resolved]));
    const lock = new Map(all.map(({ locked }) => [idOf(locked), locked]));
    return partsOfChange(context, { packages }, new Graph(manifest, lock), [...lock.values()]);
  });
}

/** What a package holds, runs and needs from this machine. There is no `summary` if its entry file could not be read. */
function contentsOf(
  ctx: Context,
  named: Named,
  version: Version,
  summary?: Summary,
  warnings: readonly Diagnostic[] = [],
) {
  const facts = factsOf(named, version);
  const traits = summary?.traits ?? { ...NO_TRAITS, servers: version.servers ?? {} };
  const files = (summary && version.tree?.files) ?? [];
  return {
    /** The size of the entry file. */
    tokens: estimateTokens(facts.text),
    capabilities: capabilitiesOf(facts),
    /** Everything that the package runs, on any system. */
    runs: facts.runs.map(withoutDefinition),
    brings: facts.brings,
    findings: facts.findings,
    description: summary?.description ?? null,
    license: summary?.license ?? null,
    files: files.map(({ path, bytes, executable }) => ({ path, size: bytes.length, executable })),
    warnings: warnings.map(({ message }) => message),
    defaultAgent: traits.defaultAgent ?? null,
    bin: traits.bin[THIS_SYSTEM] ?? null,
    /** The package's own install command. */
    setup: traits.setup[THIS_SYSTEM] ?? null,
    tools: traits.tools.map(({ name, description = null, install }) => {
      return { name, description, command: install[THIS_SYSTEM] ?? null, found: isOnPath(ctx, name) };
    }),
    env: traits.env.map(({ name, required, description = null }) => {
      return { name, required, description, set: Boolean(ctx.env[name]) };
    }),
    params: traits.params.map(({ name, type = null, default: preset = null, description = null }) => {
      return { name, type, default: preset, description };
    }),
    mcp: Object.entries(traits.servers).map(([name, server]) => ({ name, target: describeServer(server) })),
  };
}
