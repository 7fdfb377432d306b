/**
 * Turns a Resolution into a Plan. First `observe/` reads the disk. Then the functions named `plan…`, which do no I/O,
 * decide about each output. Between those decisions this module fetches the Trees that turn out to be needed, and asks
 * for consent. Only `planIgnoring` and `planVendored` read the disk themselves.
 */

import { join } from "node:path";
import { tryDecode, undecodable } from "../../core/encoding.ts";
import { KitbagError } from "../../core/errors.ts";
import { parentOf } from "../../core/paths.ts";
import { compareText } from "../../core/text.ts";
import { makeTree, treeFile } from "../../core/tree.ts";
import { remember } from "../../core/values.ts";
import { readIfPresent } from "../../host/files.ts";
import { breathe } from "../../host/pacing.ts";
import { commonGitFolderOf, repositoryAround } from "../../host/repository.ts";
import { idOf, isOneFile, KINDS, labelOf, namedBy } from "../../kinds/kinds.ts";
import { isPreset } from "../../kinds/preset.ts";
import { Graph } from "../../project/graph.ts";
import type { Locked } from "../../project/lock.ts";
import { pluginOf } from "../../project/lock.ts";
import type { ConsentRecord } from "../../project/receipt.ts";
import type { Scope } from "../../project/scope.ts";
import { isVendored } from "../../sources/source-types.ts";
import { fingerprintOfServer, isAgreedUnasked, withheldConsent } from "../consent.ts";
import type { ChangeContext } from "../context.ts";
import type { Edits } from "../edits/edits.ts";
import type { ProjectView } from "../project-view.ts";
import type { Resolution } from "../request.ts";
import type { ResolvedPackage } from "../resolved-package.ts";
import { DeadLinks } from "../review/dead-links.ts";
import type { PackageReview } from "../review/package-review.ts";
import type { ObservedChange } from "./observe/observe-change.ts";
import { observeChange } from "./observe/observe-change.ts";
import { installedTree, treeAt } from "./observe/observe-package.ts";
import { type InsertChange, type PackageChange, type PendingSetup, type Plan, PlanBuilder } from "./plan.ts";
import type { ObservedInserts, RenderedPackage } from "./plan-inserts.ts";
import { planMove } from "./plan-move.ts";
import { type PendingWrite, planPackage } from "./plan-package.ts";
import { planRecords } from "./plan-records.ts";
import { planSpares } from "./plan-spares.ts";
import { generatedFile, installedDigest, sourceOfFile } from "./render.ts";

/** Throws if the user's work stands in the way, or a policy forbids the whole. */
export async function planChange(
  context: ChangeContext,
  resolution: Resolution,
  review: PackageReview,
  edits: Edits | undefined,
): Promise<Plan> {
  const { project, options } = context;
  const { report } = project.ctx;
  const graph = new Graph(
    resolution.manifest,
    resolution.lock,
    (resolution.visibility ?? project.receipt).disabled,
    review.consentsAfter(resolution),
  );
  const allow = await review.reviewWhole(resolution, graph);
  const links = new DeadLinks(project);
  const observed = await observeChange(context, resolution, graph, { review, links, edits });
  const { touched, inserts } = observed;
  refuseSharedPlaces(project, observed.packages);
  const lock = new Map([...graph.lock].filter(([id]) => graph.has(id) || !touched.has(id)));

  const plan = new PlanBuilder(project.scope, options.force, project.receipt);
  const packages: PackageChange[] = [];
  const setups: PendingSetup[] = [];
  for (const pkg of observed.packages) {
    if ("move" in pkg) {
      packages.push(...planMove(pkg, plan));
      continue;
    }
    const { change, writes, awaitingSetup } = planPackage(pkg, plan);
    packages.push(change);
    if (!pkg.after) continue;
    const resolved = resolution.packages.get(idOf(pkg)) ?? { locked: pkg.after };
    // A dry run fetches too, so that it fails where the real run would.
    for (const write of writes) await fetchForWrite(context, resolved, write, plan);
    if (awaitingSetup) setups.push({ resolved, folders: awaitingSetup });
  }
  planSpares(observed.spares, plan);
  report.show(plan.diagnostics.splice(0));
  edits?.finish(plan);
  links.warn(lock);
  if ([...project.lock.values(), ...lock.values()].some(isVendored))
    (await import("../fetch/vendor.ts")).planVendored(project, plan, lock, touched);

  const insertChanges = inserts
    ? await askAndPlanInserts(context, { resolution, graph, review }, inserts, plan)
    : [];
  plan.conflicts.refuseAny(packages.some(({ action }) => action === "added"));
  report.show(plan.diagnostics);
  refuseNesting(plan);
  const shared = planRecords(project, plan, { resolution, graph, lock, allow, inserts, options });
  const { copies, composition } = graph.manifest;
  if (
    copies ||
    composition?.shared ||
    project.bytes.personalLock ||
    ignoreFilesOf(project.scope).some((path) => readIfPresent(path)?.includes("# kitbag"))
  )
    await (await import("./git-ignore.ts")).planIgnoring(context, plan, {
      graph,
      shared: shared.lock,
      packages,
      inserts: insertChanges,
    });
  const described = packages.flatMap(({ action, after }) =>
    after && (action === "added" || action === "updated" || action === "restored") && isDescribed(after)
      ? after
      : [],
  );
  const parts =
    described.length > 0
      ? await (await import("./parts-table.ts")).partsOfChange(context, resolution, graph, described)
      : [];
  return {
    parts,
    packages: packages.sort((a, b) => compareText(labelOf(a), labelOf(b))),
    inserts: insertChanges,
    setups,
    sharedLock: shared.isChanged ? shared.lock : undefined,
    steps: plan.steps,
    backups: plan.backups,
    plainCopies: plan.plainCopies,
    emptied: [...plan.emptied].sort((a, b) => b.length - a.length),
    dataFolders: insertChanges.flatMap((change) =>
      inserts?.after.get(idOf(change))?.hasData ? project.scope.dataFolder(change.name) : [],
    ),
    usesCache: touched.size > 0 && lock.size > 0,
  };
}

function ignoreFilesOf({ root, isShared }: Scope): string[] {
  const top = isShared ? repositoryAround(root) : undefined;
  const gitFolder = top && commonGitFolderOf(top);
  return [join(root, ".gitignore"), ...(gitFolder ? [join(gitFolder, "info/exclude")] : [])];
}

/** Puts what an output is to hold in the Store, and adds the step that writes it. */
async function fetchForWrite(
  context: ChangeContext,
  resolved: ResolvedPackage,
  { output: { target, wanted, override, seen }, irreplaceable }: PendingWrite,
  plan: PlanBuilder,
): Promise<void> {
  await breathe();
  const { store } = context.project;
  const { locked } = resolved;
  const { real: path, file, extras } = target;
  const { carried, digest: edited } = override ?? {};
  const editedFrom = edited || carried?.length ? installedDigest(locked) : undefined;
  const step = { path, before: seen, irreplaceable, editedFrom };
  if (edited)
    plan.steps.push(
      file ? { ...step, op: "file", digest: edited } : { ...step, op: "folder", digest: edited, carried },
    );
  else if ("link" in wanted) plan.steps.push({ ...step, op: "link", to: wanted.link });
  else if (file && "seal" in wanted) {
    const entry =
      sourceOfFile(store.held(await installedTree(context, resolved)), locked.kind) ?? Buffer.alloc(0);
    // Sources refuse such an entry file, but the cache or a patch may hold one from an earlier release.
    if (isOneFile(locked.kind) && tryDecode(entry) === undefined)
      throw undecodable(entry, `${KINDS[locked.kind].entry} of ${labelOf(locked)}`, "PACKAGE_INVALID");
    const generated = makeTree([treeFile("file", generatedFile(file, entry, wanted.seal))]);
    plan.steps.push({ ...step, op: "file", digest: store.hold(generated, { isPrivate: true }) });
  } else {
    const digest = await treeAt(context, resolved, target);
    plan.steps.push({ ...step, op: "folder", digest, extras, carried });
    if (!override && "files" in wanted) plan.plainCopies.push({ locked, target, files: wanted.files });
  }
}

/** The user is asked about commands only once nothing else stands in the way. */
async function askAndPlanInserts(
  { project, options }: ChangeContext,
  { resolution, graph, review }: { resolution: Resolution; graph: Graph; review: PackageReview },
  found: ObservedInserts,
  plan: PlanBuilder,
): Promise<InsertChange[]> {
  const { adopt, awaitingConsent, planInserts, refuseContradictions, serversInPlace } = await import(
    "./plan-inserts.ts"
  );
  const observed = resolution.adoptsEntries ? adopt(found) : found;
  refuseContradictions(observed);
  const isBlocked =
    plan.conflicts.any ||
    (!plan.force && observed.inserts.some(({ op }) => op === "conflict" || op === "not-owned"));
  const agreed = review.agreedServers(resolution);
  const awaiting = awaitingConsent(observed);
  // The commands of a hook or a whole plugin were asked about with its files.
  const answerFor = ({ id }: RenderedPackage): ConsentRecord | undefined => {
    const locked = graph.lock.get(id);
    const owner = pluginOf(graph.lock, locked) ?? locked;
    const consent = owner && graph.consents.get(idOf(owner));
    return owner && consent?.digest === installedDigest(owner) ? consent : undefined;
  };
  const unasked = isBlocked ? [] : awaiting.filter((pkg) => !agreed.includes(pkg.digest) && !answerFor(pkg));
  const withheld = await withheldConsent(project.ctx, unasked, options.consent, graph.lock);
  for (const pkg of awaiting) if (answerFor(pkg)?.isWithheld) withheld.add(pkg.id);
  const standing = new Set(observed.agreed);
  for (const pkg of serversInPlace(observed))
    if (
      !awaiting.includes(pkg) &&
      (await isAgreedUnasked(project.ctx, options.consent, fingerprintOfServer(pkg, graph.lock)))
    )
      standing.add(pkg.digest);
  return planInserts({ ...observed, agreed: standing }, withheld, plan);
}

/** Skills and servers have their own warnings, so the table of parts lists them only with their plugin. */
const isDescribed = ({ kind, plugin }: Locked): boolean =>
  plugin !== undefined || kind === "role" || (KINDS[kind].sinceVersion2 === true && !isPreset({ kind }));

/** A command, a rule and a plugin may each be installed among the skills, where names of different kinds can meet. */
function refuseSharedPlaces({ scope, receipt }: ProjectView, packages: ObservedChange["packages"]): void {
  if (
    ![...packages, ...receipt.targets.values()].some(
      (one) =>
        KINDS["kind" in one ? one.kind : "package" in one ? namedBy(one.package).kind : one.locked.kind]
          .sinceVersion2,
    )
  )
    return;
  const folderOf = (key: string): string => key.replace(/\/SKILL\.md$/, "");
  const installing = packages.flatMap((pkg) => ("move" in pkg ? [] : pkg));
  const changing = new Set(installing.map(idOf));
  const owners = new Map(
    [...receipt.targets].flatMap(([key, record]) =>
      changing.has(record.package) ? [] : [[folderOf(key), record.package]],
    ),
  );
  for (const pkg of installing)
    for (const path of pkg.paths) {
      const place = folderOf(scope.key(path));
      const other = remember(owners, place, () => idOf(pkg));
      if (other !== idOf(pkg))
        throw new KitbagError(
          "NAME_CONFLICT",
          `${labelOf(other)} and ${labelOf(pkg)} would both be installed as ${place}`,
          "add one of them with `--as <other-name>`",
        );
    }
}

/** A category with a package's name would put one package inside another. */
function refuseNesting({ records }: PlanBuilder): void {
  for (const key of records.keys()) {
    const outer = records.get(parentOf(key));
    if (outer)
      throw new KitbagError(
        "TARGET_INVALID",
        `${key} would lie inside the skill ${labelOf(outer.package)}`,
        "choose another `--category`",
      );
  }
}
