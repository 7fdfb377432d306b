/** Publishes a Tree as a release. Its archive is stored first, and then one transaction releases it or asks for its approval. */

import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { KitbagError } from "../../core/errors.ts";
import { sha256 } from "../../core/tree.ts";
import { idOf, KINDS, labelOf } from "../../kinds/kinds.ts";
import { tarOf } from "../../pack/archive.ts";
import { describeOrigin } from "../../project/lock.ts";
import type { Published, ReleaseDependency, ReleaseFile } from "../../protocol/wire.ts";
import { asTrustingMaintainer } from "../ci/job-keys.ts";
import { authorize, may, type SignedIn } from "../identity/access.ts";
import { record } from "../identity/audit.ts";
import { chargeForArchive, checkQuota } from "../identity/quota.ts";
import { countAttempt } from "../identity/throttle.ts";
import { type AcceptedPackage, admit } from "../packages/admission.ts";
import { changeAccess, lockPackage, needsApproval, updateLatest } from "../packages/maintenance.ts";
import { refuseUnreviewedOrigin, upstreamOf } from "../packages/mirrors.ts";
import { checkNewName, createPackage } from "../packages/new-package.ts";
import type { ReleaseRow } from "../packages/packages.ts";
import { lookUpPackage } from "../packages/packages.ts";
import { listReleases } from "../packages/releases.ts";
import type { Registry } from "../registry.ts";
import { requestAccess, requestReview, withdrawWidening } from "../reviews/requests.ts";
import { termsOfPackage } from "../search/search-terms.ts";
import { type DbTransaction, storableLine } from "../storage/db.ts";
import { chooseVersion, declaredVersion } from "./choose-version.ts";
import { attachEvals } from "./eval-summaries.ts";
import type { PublishRequest } from "./publish-request.ts";
import { accessWarnings, mirrorWarnings, stateWarnings } from "./publish-warnings.ts";
import { requireDependencies } from "./required-dependencies.ts";

/** A package of up to this many bytes is checked in a few milliseconds, so it needs no worker thread. */
const MAX_INLINE_CHECK_BYTES = 64 << 10;
/** A longer description or licence is cut. */
const LONGEST_FIELD = 4096;

/** Thrown to roll back the transaction of a dry run. */
class DryRunResult {
  constructor(readonly result: Published) {}
}

/** Counts a publish against the rate limit. Call it before reading the upload. */
export const countPublish = ({ db, settings }: Registry, { user }: SignedIn): Promise<void> =>
  countAttempt(db, "publishes", { [`publish ${user.id}`]: settings.publishes });

export async function publish(
  registry: Registry,
  sender: SignedIn,
  upload: PublishRequest,
): Promise<Published> {
  const { db, settings } = registry;
  const caller = sender.job ? await asTrustingMaintainer(db, sender, upload) : sender;
  if (settings.policy?.provenance && !caller.job)
    throw new KitbagError(
      "POLICY_DENIED",
      `${labelOf(upload)} was not sent by a trusted CI job (the registry's policy.provenance)`,
      "name the job with `kitbag publisher add`, and publish from there",
    );
  const { kind, name, tree, upstream, dryRun } = upload;
  const allow = may(caller, "package.waiveFindings", upload) ? (upload.allow ?? []) : [];
  const summary =
    tree.files.reduce((sum, { bytes }) => sum + bytes.length, 0) <= MAX_INLINE_CHECK_BYTES
      ? admit(settings, upload, tree, allow, upstream?.license)
      : await registry.checker.run("admit", () => [settings, { kind, name }, tree, allow, upstream?.license]);
  const declared = declaredVersion(summary, upload);
  const needs = summary.traits.needs.map(
    (need): ReleaseDependency => ({
      kind: need.kind,
      name: need.name,
      range: need.range ?? null,
      optional: need.optional ?? false,
    }),
  );

  // These checks run again in the transaction. Refusing early avoids storing a blob that no release would use.
  const existing = await lookUpPackage(db, caller, upload);
  if (existing) authorize(caller, "package.publish", existing);
  else await checkNewName(db, caller, upload);
  const dependencies = await requireDependencies(registry, caller, upload, needs);
  const earlier = existing ? await listReleases(db, existing) : [];
  chooseVersion(upload, declared, earlier);
  const { blob, size } =
    earlier.find(({ digest }) => digest === tree.digest) ?? (await storeArchive(registry, caller, upload));
  const columns = { ...contentColumns(upload, summary), blob, size, needs: JSON.stringify(needs) };

  async function commit(tx: DbTransaction): Promise<Published> {
    // Where there are reviewers, being public is asked for like any wider access, and a rejection drops it.
    const isReviewed = caller.settings.reviewTeam !== undefined;
    await createPackage(
      tx,
      caller,
      upload,
      isReviewed && upload.access === "public" ? undefined : upload.access,
    );
    const row = await lockPackage(tx, caller, upload);
    authorize(caller, "package.publish", row);
    const releases = await listReleases(tx, row);
    const { version, created } = chooseVersion(upload, declared, releases);
    const widerAccess = upload.access && needsApproval(caller, row, upload.access) ? upload.access : null;
    const access = widerAccess ? row.access : (upload.access ?? row.access);
    if (upload.access && !widerAccess) await withdrawWidening(tx, caller, row);
    await changeAccess(tx, caller, row, access);
    const newState = isReviewed ? "pending" : "ok";
    const same = releases.find((release) => release.version === version);
    const state = same?.state ?? newState;
    if (created) {
      const provenance = caller.job ? JSON.stringify(caller.job.provenance) : null;
      const release = { ...columns, package_id: row.id, user_id: caller.user.id, version, provenance };
      await tx
        .insertInto("releases")
        .values({ ...release, state, created_at: Date.now() })
        .execute();
      const detail = [tree.digest, ...allow, caller.job?.provenance.runUrl, upstream?.source].filter(Boolean);
      await record(tx, caller, "publish", `${idOf(upload)}@${version}`, detail.join(" "));
      if (state === "ok") await updateLatest(tx, row);
      else await requestReview(tx, caller, row, { version, digest: tree.digest, access: widerAccess });
      if (!releases.some(({ digest }) => digest === tree.digest)) await chargeForArchive(tx, caller, size);
    } else if (widerAccess) await requestAccess(tx, caller, row, widerAccess);

    const isRedirected = same !== undefined && upload.force === true && same.upstream !== columns.upstream;
    if (isRedirected) await changeUpstream(tx, caller, upload, same);
    if (upload.evals) await attachEvals(tx, caller, row, version, upload.evals);

    const outcome = { row, version, declared, state, created, access, widerAccess, isRedirected };
    const warnings = [
      ...(upload.warnings ?? []),
      ...summary.warnings,
      ...(await accessWarnings(tx, caller, upload, outcome, dependencies)),
      ...mirrorWarnings(upload, outcome, upstreamOf(releases[0])),
      ...(await stateWarnings(tx, caller, upload, outcome)),
    ];
    const pending = state === "pending" || widerAccess !== null;
    const result = {
      kind,
      name,
      version,
      digest: tree.digest,
      access,
      created,
      accessChanged: access !== row.access,
      pending,
      evals: upload.evals?.length,
      warnings,
    };
    if (dryRun) throw new DryRunResult(result);
    return result;
  }
  return db
    .write(commit)
    .catch((error: unknown) => (error instanceof DryRunResult ? error.result : Promise.reject(error)));
}

/** Makes a version that exists follow the upload's upstream, or none. */
async function changeUpstream(
  tx: DbTransaction,
  caller: SignedIn,
  upload: PublishRequest,
  release: ReleaseRow,
): Promise<void> {
  const { upstream } = upload;
  if (upstream) refuseUnreviewedOrigin(caller, labelOf(upload), release, upstream);
  const changes = upstream ? upstreamColumns(upload) : { upstream: null };
  await tx.updateTable("releases").set(changes).where("id", "=", release.id).execute();
  const detail = upstream ? describeOrigin(upstream) : "nothing";
  await record(tx, caller, "mirror.follow", `${idOf(upload)}@${release.version}`, detail);
}

async function storeArchive({ db, blobs }: Registry, caller: SignedIn, { tree, dryRun }: PublishRequest) {
  const archive = await promisify(gzip)(tarOf(tree.files));
  const blob = sha256(archive);
  await checkQuota(db, caller, archive.length);
  if (!dryRun) await blobs.put(blob, archive);
  return { blob, size: archive.length };
}

/** The columns of a release that describe its files. */
function contentColumns(upload: PublishRequest, { description, ...own }: AcceptedPackage) {
  const { kind, name, tree, upstream } = upload;
  const license = own.license ?? upstream?.license;
  const entry = tree.files.find(({ path }) => path === KINDS[kind].entry);
  const files = tree.files.map(
    ({ path, bytes, hash, executable }): ReleaseFile => ({
      path,
      size: bytes.length,
      sha256: hash,
      executable,
    }),
  );
  return {
    digest: tree.digest,
    license: license ? storableLine(license, LONGEST_FIELD) : null,
    description: storableLine(description, LONGEST_FIELD),
    files: JSON.stringify(files),
    terms: termsOfPackage(name, description, entry?.bytes),
    ...upstreamColumns(upload),
  };
}

/** A lock that took the package straight from its upstream has the digest of all its files, also those that are not published. */
const upstreamColumns = ({ upstream, tree, receivedDigest = tree.digest }: PublishRequest) => ({
  upstream: upstream ? JSON.stringify(upstream) : null,
  upstream_digest: upstream && receivedDigest !== tree.digest ? receivedDigest : null,
});
