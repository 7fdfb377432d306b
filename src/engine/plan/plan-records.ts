/** Plans the writing of the manifest, the lock and the receipt, each only where its meaning has changed. */

import { KitbagError } from "../../core/errors.ts";
import { isSameServer } from "../../core/mcp-server.ts";
import { readIfPresent } from "../../host/files.ts";
import { isBlank } from "../../host/flush.ts";
import type { PackageId } from "../../kinds/kinds.ts";
import type { Graph } from "../../project/graph.ts";
import { editLayers } from "../../project/layers.ts";
import type { LockFile } from "../../project/lock.ts";
import { formatLock, LOCK_FILE, type Lock } from "../../project/lock.ts";
import type { Manifest } from "../../project/manifest.ts";
import { splitLock } from "../../project/personal-lock.ts";
import { formatReceipt, type Receipt, type ReceiptRecord } from "../../project/receipt.ts";
import type { ChangeOptions } from "../context.ts";
import { hasMembers } from "../project-view.ts";
import type { Project } from "../read-project.ts";
import { formerLockOf } from "../read-project.ts";
import type { Resolution } from "../request.ts";
import { identityOf } from "./compare.ts";
import type { PlanBuilder } from "./plan.ts";
import type { ObservedInserts } from "./plan-inserts.ts";
import { lockedServersAfter } from "./wanted-servers.ts";

export interface RecordsChange {
  readonly resolution: Resolution;
  /** The packages as they are to be, and the lock without those that were removed. */
  readonly graph: Graph;
  readonly lock: Lock;
  /** The scanner's findings that the manifest is to record as accepted. */
  readonly allow: Manifest["allow"];
  readonly inserts?: ObservedInserts;
  readonly options: Pick<ChangeOptions, "frozen" | "local">;
}

/** The result is the team's lock as it is to be. In a workspace, the caller has to write it if it `isChanged`. */
export function planRecords(
  project: Project,
  plan: PlanBuilder,
  change: RecordsChange,
): { lock: LockFile; isChanged: boolean } {
  const { scope, bytes, receipt, locks, layers } = project;
  const { resolution, graph, lock, allow, inserts } = change;
  const { frozen, local } = change.options;
  const disabled = disabledAfter(project, change);
  const records = {
    manifest: { ...(resolution.keepsManifest ? project.manifest : resolution.manifest), allow },
    packages: lock,
    servers: lockedServersAfter(project.lockedServers, graph.manifest, inserts?.ids ?? []),
    targets: plan.records,
    inserts: plan.insertRecords,
    disabled,
    consents: new Map([...graph.consents].filter(([id]) => graph.has(id))),
    recalled: new Set([...(resolution.visibility ?? receipt).recalled].filter((id) => disabled.has(id))),
  };
  const manifestEdits = editLayers(layers, records.manifest, {
    isLocal: local,
    isPersonal: (id) => graph.isPersonal(id),
  });
  const { shared, personal } = splitLock(graph.manifest, records, locks);
  // A lock whose line ends git converted is left alone.
  const relocked = project.isMended || bytes.formerLock !== undefined || differs(locks.shared, shared);
  const changedFile = relocked ? LOCK_FILE : manifestEdits[0]?.layer.name;
  if (frozen && changedFile) {
    const message = `this would change ${changedFile}, which \`--frozen\` forbids`;
    throw new KitbagError("LOCK_OUTDATED", message, "run the command without `--frozen`");
  }
  if (local && (relocked || manifestEdits.some(({ layer }) => layer === layers.main))) {
    const message = `this would change ${relocked ? LOCK_FILE : layers.main.name} for the whole team, which \`--local\` forbids`;
    throw new KitbagError(
      "VERSION_CONFLICT",
      message,
      "run `kitbag install` first, or choose a version that fits what the team has locked",
    );
  }
  for (const { layer, bytes } of manifestEdits) plan.editOrRemove(layer.path, layer.bytes, bytes);
  const isPersonalOnly = local || (layers.personal.bytes && !layers.main.bytes);
  const isChanged = relocked || !(bytes.lock || frozen || isPersonalOnly);
  if (isChanged && !project.parent && !hasMembers(project))
    plan.edit(scope.lockFile, bytes.lock, Buffer.from(formatLock(shared)));
  plan.editOrRemove(formerLockOf(scope), bytes.formerLock, undefined);
  if (differs(locks.personal, personal)) {
    const isEmpty = personal.packages.size + personal.servers.size === 0;
    plan.editOrRemove(
      scope.personalLockFile,
      bytes.personalLock,
      isEmpty ? undefined : Buffer.from(formatLock(personal, "do not edit it")),
    );
  }
  if (
    (bytes.receipt && isBlank(bytes.receipt)) ||
    differ(receipt.targets, records.targets, isSameRecord) ||
    differ(receipt.inserts, records.inserts) ||
    differ(receipt.disabled, records.disabled) ||
    differ(receipt.consents, records.consents) ||
    receipt.recalled.size !== records.recalled.size
  ) {
    // Taking the mutex writes this at the root.
    if (project.parent && !bytes.receipt)
      plan.edit(scope.stateIgnoreFile, readIfPresent(scope.stateIgnoreFile), Buffer.from("*\n"));
    plan.edit(scope.receiptFile, bytes.receipt, Buffer.from(formatReceipt(records, scope)));
  }
  return { lock: shared, isChanged };
}

const differs = (a: LockFile, b: LockFile): boolean =>
  differ(a.packages, b.packages) || differ(a.servers, b.servers, isSameServer);

/** A package that is being disabled keeps the user's consent to its commands, for when it is enabled again. */
function disabledAfter(
  { receipt }: Project,
  { resolution, graph, inserts }: RecordsChange,
): Receipt["disabled"] {
  const agreed = [...(inserts?.after.values() ?? [])].filter(({ digest }) => inserts?.agreed.has(digest));
  const agreedFor = (id: PackageId): string[] =>
    agreed.flatMap(({ owners, digest }) => (owners.includes(id) ? digest : []));
  return new Map(
    [...(resolution.visibility ?? receipt).disabled]
      .filter(([id]) => graph.has(id) || inserts?.after.get(id)?.own)
      .map(([id, digests]) => [id, receipt.disabled.has(id) ? digests : agreedFor(id)]),
  );
}

function differ<K, V>(
  a: ReadonlyMap<K, V>,
  b: ReadonlyMap<K, V>,
  same: (a: V, b: V) => boolean = Object.is,
): boolean {
  const isOther = ([key, value]: [K, V]): boolean => {
    const other = a.get(key);
    return other === undefined || !same(other, value);
  };
  return a.size !== b.size || [...b].some(isOther);
}

const isSameRecord = (a: ReceiptRecord, b: ReceiptRecord): boolean =>
  a.package === b.package &&
  a.from === b.from &&
  a.variant === b.variant &&
  a.setup === b.setup &&
  a.baseUnknown === b.baseUnknown &&
  String(a.clients) === String(b.clients) &&
  identityOf(a.content) === identityOf(b.content);
