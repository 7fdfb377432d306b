/** What a publisher is told about a publish that has succeeded, but may not have done all that they expect. */

import { labelOf } from "../../kinds/kinds.ts";
import { describeOrigin } from "../../project/lock.ts";
import type { Access, MirrorOrigin } from "../../protocol/wire.ts";
import type { SignedIn } from "../identity/access.ts";
import { reviewersOf } from "../identity/access.ts";
import { dependantWarnings, narrowerDependencies } from "../packages/access-warnings.ts";
import { awaitedAccess } from "../packages/maintenance.ts";
import type { PackageRow } from "../packages/packages.ts";
import { earlierRejection } from "../reviews/requests.ts";
import type { DbTransaction } from "../storage/db.ts";
import type { VersionState } from "../storage/tables.ts";
import type { PublishRequest } from "./publish-request.ts";

interface PublishOutcome {
  /** The package as it was before. */
  readonly row: PackageRow;
  readonly version: string;
  /** The version that the package's own files give. */
  readonly declared: string | undefined;
  readonly state: VersionState;
  /** False if the registry had this version already. */
  readonly created: boolean;
  readonly access: Access;
  /** A wider level that was asked for, and waits for approval. */
  readonly widerAccess: Access | null;
  /** Whether a version that existed now follows another upstream, or none. */
  readonly isRedirected: boolean;
}

export async function accessWarnings(
  tx: DbTransaction,
  caller: SignedIn,
  { kind, name, dryRun }: PublishRequest,
  { row, access, widerAccess }: PublishOutcome,
  dependencies: readonly PackageRow[],
): Promise<string[]> {
  const narrower = narrowerDependencies({ kind, name, access: widerAccess ?? access }, dependencies);
  if (access === row.access) return narrower;
  return [
    `${labelOf(row)} was ${row.access}, and ${dryRun ? "would be" : "is now"} ${access} in every version`,
    ...narrower,
    ...(await dependantWarnings(tx, caller, { ...row, access })),
  ];
}

/** `followed` is the upstream that the package had before. */
export function mirrorWarnings(
  upload: PublishRequest,
  { version, declared, created, isRedirected }: PublishOutcome,
  followed: MirrorOrigin | undefined,
): string[] {
  const { upstream, force } = upload;
  const label = labelOf(upload);
  const warnings: string[] = [];
  if (created && declared && version !== declared)
    warnings.push(
      `${label} is ${declared} upstream, although its files have changed, so here it is ${version}`,
    );
  if (followed && !upstream)
    warnings.push(
      created || isRedirected
        ? `${label} no longer mirrors ${followed.source}`
        : `${label} goes on mirroring ${followed.source}; \`--force\` ends that`,
    );
  if (isRedirected && upstream) warnings.push(`${label} now follows ${describeOrigin(upstream)}`);
  if (upstream?.source.includes("?"))
    warnings.push(
      `whoever can read ${label} sees its upstream's whole address; make sure that its query holds no secret`,
    );
  if (followed && upstream && !created && !force && followed.ref !== upstream.ref)
    warnings.push(`${label} goes on following ${describeOrigin(followed)}; \`--force\` changes that`);
  return warnings;
}

/** A client that knows nothing of approval prints these too. */
export async function stateWarnings(
  tx: DbTransaction,
  caller: SignedIn,
  upload: PublishRequest,
  { row, version, state, widerAccess }: PublishOutcome,
): Promise<string[]> {
  const label = `${labelOf(upload)} ${version}`;
  const warnings: string[] = [];
  if (state === "yanked") warnings.push(`${label} stays yanked`);
  if (state === "pending")
    warnings.push(`${label} is not served until ${reviewersOf(caller.settings)} approves it`);
  if (widerAccess) warnings.push(awaitedAccess(caller, row, widerAccess));
  const rejection = state === "pending" && (await earlierRejection(tx, upload, upload.tree.digest));
  if (rejection) warnings.push(rejection);
  return warnings;
}
