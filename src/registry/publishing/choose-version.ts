/** Decides which version an upload is: a new one, or one that has these files already. */

import { inc, rcompare } from "semver";
import { KitbagError } from "../../core/errors.ts";
import { plainVersion } from "../../core/versions.ts";
import { labelOf } from "../../kinds/kinds.ts";
import type { AcceptedPackage } from "../packages/admission.ts";
import { mirroredVersion, refuseTakeover } from "../packages/mirrors.ts";
import type { ReleaseRow } from "../packages/packages.ts";
import type { PublishRequest } from "./publish-request.ts";

/** The specification allows any text in `metadata.version`, so a value that is not a version is ignored. */
export function declaredVersion({ version }: AcceptedPackage, upload: PublishRequest): string | undefined {
  if (upload.upstream?.type === "registry") return plainVersion(upload.upstream.version);
  const [own, given] = [version, upload.version].map(plainVersion);
  if (upload.version !== undefined && (!given || (own && own !== given)))
    throw new KitbagError(
      "PACKAGE_INVALID",
      given
        ? `it was sent as ${given}, and its entry file says ${own}`
        : `"${upload.version}" is not a version`,
      "send the version that the file has, like 1.2.0",
    );
  return own ?? given;
}

/** A package that declares no version is compared only with its newest release, so going back to older bytes makes a new version. */
export function chooseVersion(
  upload: PublishRequest,
  own: string | undefined,
  newestFirst: readonly ReleaseRow[],
): { version: string; created: boolean } {
  const { digest } = upload.tree;
  if (upload.upstream && !upload.force) refuseTakeover(upload, upload.upstream, newestFirst);
  const declared = own && upload.upstream ? mirroredVersion(own, digest, upload.upstream, newestFirst) : own;
  const recalled = newestFirst.find((old) => old.digest === digest && old.state === "recalled");
  if (recalled)
    throw new KitbagError(
      "RECALLED",
      `these bytes were recalled as ${labelOf(upload)} ${recalled.version}: ${recalled.reason}`,
      "mend the package, and publish that",
    );
  const [highest] = newestFirst.map(({ version }) => version).sort(rcompare);
  const same = declared ? newestFirst.find(({ version }) => version === declared) : newestFirst[0];
  if (same?.digest === digest) return { version: same.version, created: false };
  if (same?.state === "pending" && declared)
    throw new KitbagError(
      "VERSION_EXISTS",
      `${labelOf(upload)}@${declared} already waits for approval with different contents`,
      `raise the version, or withdraw that one with \`kitbag review reject ${labelOf(upload)}@${declared}\``,
      { browser: { hint: "raise the version, or withdraw that one on the Reviews page" } },
    );
  if (same && declared)
    throw new KitbagError(
      "VERSION_EXISTS",
      `${labelOf(upload)}@${declared} is already published with different contents`,
    );
  return { version: declared ?? (highest && inc(highest, "patch")) ?? "1.0.0", created: true };
}
