/**
 * The review step of the pipeline. A package may be installed if its registry has not recalled it, the policies and
 * the scanner let it through (`gate.ts`), and the user agrees to the commands of its hooks and to any
 * MCP server command that it changes.
 */

import { isError, type KitbagError } from "../../core/errors.ts";
import { breathe } from "../../host/pacing.ts";
import { idOf, labelOf, type PackageId, splitId } from "../../kinds/kinds.ts";
import { isServer } from "../../kinds/mcp.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import type { Graph } from "../../project/graph.ts";
import { isRelease, type Locked, partsOfPlugin, pluginOf } from "../../project/lock.ts";
import type { Manifest } from "../../project/manifest.ts";
import type { Exceptions } from "../../project/policy-file.ts";
import type { ConsentRecord, Consents } from "../../project/receipt.ts";
import type { ChangeContext } from "../context.ts";
import type { ProjectView } from "../project-view.ts";
import type { Resolution } from "../request.ts";
import type { ResolvedPackage } from "../resolved-package.ts";
import { Gate, REFUSALS, type ScanResult } from "./gate.ts";

interface Approval extends ScanResult {
  /** The digests of the changed MCP servers that the user agreed to. */
  readonly agreed: readonly string[];
  /** For a hook or a plugin, what the user said to its commands. */
  readonly consent?: ConsentRecord;
}

export class PackageReview {
  readonly gate: Gate;
  /** Keyed by lock entry, so that resolving a second time neither scans a package nor asks about it again. */
  private readonly verdicts = new Map<Locked, Approval | KitbagError>();

  /** By label, what the scanner made of the installed packages when a new policy had them checked again. */
  private readonly rechecked = new Map<string, ScanResult>();

  constructor(private readonly context: ChangeContext) {
    this.gate = new Gate(context.project, context.options.allow, context.trees);
  }

  /** The error for each of these packages that may not be installed. `graph` says which clients each is for. */
  async refusalsOf(
    packages: readonly ResolvedPackage[],
    graph = this.context.project.graph,
  ): Promise<Map<PackageId, KitbagError>> {
    if (this.context.options.looking) return new Map();
    const refusals = await this.recallsAmong(packages.map(({ locked }) => locked));
    // A plugin comes after its parts, so that nobody is asked about its commands if one of those is refused.
    for (const resolved of packages.toSorted(
      (a, b) => Number(isPlugin(a.locked)) - Number(isPlugin(b.locked)),
    )) {
      const id = idOf(resolved.locked);
      if (
        refusals.has(id) ||
        partsOfPlugin(graph.lock, resolved.locked).some((part) => refusals.has(idOf(part)))
      )
        continue;
      const verdict = this.verdicts.get(resolved.locked) ?? (await this.review(resolved, graph));
      this.verdicts.set(resolved.locked, verdict);
      if (isError(verdict)) refusals.set(id, verdict);
    }
    return refusals;
  }

  follow(manifest: Manifest): void {
    if (this.gate.follow(manifest)) this.verdicts.clear();
  }

  /** Why each package and server of `graph` may not stay, apart from those that have just been `reviewed`. */
  async refusalsOfInstalled(graph: Graph, reviewed: ReadonlyMap<PackageId, unknown>): Promise<KitbagError[]> {
    const refusals: KitbagError[] = [];
    const check = (label: string, checking: Promise<ScanResult>): Promise<unknown> =>
      checking.then(
        (result) => this.rechecked.set(label, result),
        (error: unknown) => (isError(error, ...REFUSALS) ? refusals.push(error) : Promise.reject(error)),
      );
    for (const [id, locked] of graph.lock)
      if (graph.has(id) && !reviewed.has(id))
        await check(labelOf(id), this.gate.checkPackage({ locked }, graph.clientsOf(id)));
    for (const [name, { server }] of graph.manifest.servers)
      await check(`mcp:${name}`, this.gate.checkServer(name, server));
    return refusals;
  }

  /** Throws if one of these packages may not be installed. */
  async check(...packages: ResolvedPackage[]): Promise<void> {
    for (const error of (await this.refusalsOf(packages)).values()) throw error;
  }

  async recallsAmong(packages: readonly Locked[]): Promise<Map<PackageId, KitbagError>> {
    const { project, sources } = this.context;
    const published = packages.filter(isRelease);
    if (published.length === 0) return new Map();
    const needsNoDownload = published.every(
      (locked) => project.store.has(locked.digest ?? "") || !project.installed.isAbsent(idOf(locked)),
    );
    return (await import("./yank-status.ts")).recallErrors(project.ctx, sources, published, needsNoDownload);
  }

  /** The digests of the MCP servers that the user has agreed to while these packages were reviewed. */
  agreedServers({ packages }: Resolution): string[] {
    return [...packages.values()].flatMap(({ locked }) => this.approvalOf(locked)?.agreed ?? []);
  }

  /** The receipt's record of consents, with the answers that were given while these packages were reviewed. */
  consentsAfter({ packages }: Resolution): Consents {
    const consents = new Map(this.context.project.receipt.consents);
    for (const [id, { locked }] of packages) {
      const approval = this.approvalOf(locked);
      if (approval?.consent) consents.set(id, approval.consent);
      else if (approval) consents.delete(id);
    }
    return consents;
  }

  /**
   * Reviews what belongs to no single package: the manifest's own servers, and the cost of all packages together.
   * A removal always passes. Returns the new `[allow]` table of the manifest.
   */
  async reviewWhole(resolution: Resolution, graph: Graph): Promise<Exceptions> {
    const { project, trees } = this.context;
    const { manifest, packages, lock, about } = resolution;
    const results = new Map(this.rechecked);
    for (const { locked } of packages.values()) results.set(labelOf(locked), this.approvalOf(locked) ?? {});
    const isEnabled = (id: PackageId): boolean => project.graph.disabled.has(id) && !graph.disabled.has(id);
    const servers = [...manifest.servers].filter(
      ([name, { server }]) =>
        about === "all" || isEnabled(`mcp:${name}`) || project.manifest.servers.get(name)?.server !== server,
    );
    for (const [name, { server }] of servers)
      results.set(`mcp:${name}`, await this.gate.checkServer(name, server));
    if (about === "all" || packages.size + servers.length > 0) {
      const treeOf = (locked: Locked) => trees.of(packages.get(idOf(locked)) ?? { locked });
      const earlier = about === "all" ? undefined : project.lock;
      await (await this.gate.policies())?.checkTotal(manifest, lock, treeOf, earlier);
    }
    project.ctx.report.show([...results.values()].flatMap(({ warning }) => warning ?? []));
    return exceptionsAfter(project, { graph, manifest }, results);
  }

  private approvalOf(locked: Locked): Approval | undefined {
    const verdict = this.verdicts.get(locked);
    return isError(verdict) ? undefined : verdict;
  }

  private async review(resolved: ResolvedPackage, graph: Graph): Promise<Approval | KitbagError> {
    await breathe();
    try {
      const { locked } = resolved;
      const clients = graph.clientsOf(idOf(locked));
      const scanned = await this.gate.checkPackage(resolved, clients);
      const owner = pluginOf(graph.lock, locked) ?? locked;
      const parts = partsOfPlugin(graph.lock, owner);
      const hasCode = owner.whole || [owner, ...parts].some(({ hooks }) => hooks);
      if (!hasCode) return { ...scanned, agreed: await this.agreeToChangedServers(locked) };
      if (owner !== locked) return { ...scanned, agreed: [] };
      const { consentToCode } = await import("./code-consent.ts");
      return { ...scanned, agreed: [], consent: await consentToCode(this.context, resolved, parts, clients) };
    } catch (error) {
      if (isError(error, ...REFUSALS)) return error;
      throw error;
    }
  }

  private async agreeToChangedServers(locked: Locked): Promise<string[]> {
    const { project, options } = this.context;
    const old = project.lock.get(idOf(locked));
    if (options.frozen || old === locked || !old?.servers || !locked.servers) return [];
    const { agreeToChangedServers } = await import("./changed-servers.ts");
    return agreeToChangedServers(project, locked, options.consent, options.dryRun);
  }
}

type Declared = Pick<ProjectView, "graph" | "manifest">;

/** A package's exceptions are removed with the package. Those that the user wrote ahead of an install stay. */
function exceptionsAfter(before: Declared, after: Declared, results: Map<string, ScanResult>): Exceptions {
  const allow = new Map(before.manifest.allow);
  for (const [label, { accepted }] of results) if (accepted) allow.set(label, accepted);
  for (const [label, list] of allow) {
    const { kind = "skill", name } = splitId(label);
    const isIn = ({ graph, manifest }: Declared): boolean =>
      graph.has(idOf({ kind, name })) || (isServer({ kind }) && manifest.servers.has(name));
    const isAhead = !isIn(before) && before.manifest.allow?.get(label) === list;
    if (!isAhead && (list.length === 0 || !isIn(after))) allow.delete(label);
  }
  return allow;
}
