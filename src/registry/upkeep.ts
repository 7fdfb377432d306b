/** `admin fsck` and `gc`. Both are safe beside a running server. */
import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { isError, KitbagError } from "../core/errors.ts";
import { sha256 } from "../core/tree.ts";
import { OPERATOR } from "./access.ts";
import { record } from "./audit.ts";
import { pagesOf } from "./backup.ts";
import { blobsInUse, claimBlobs } from "./blob-use.ts";
import { OWNER_MARK, readBlob } from "./blobs.ts";
import { ANY_SIZE } from "./contents.ts";
import type { ReleaseRow } from "./packages.ts";
import { receiveTree } from "./receive.ts";
import type { Store } from "./store.ts";

/** Each finds the packages that have its fault. */
const FAULTS: Readonly<Record<string, string>> = {
  "has no release": "NOT EXISTS (SELECT 1 FROM releases r WHERE r.package_id = p.id)",
  "has no maintainer": "NOT EXISTS (SELECT 1 FROM maintainers m WHERE m.package_id = p.id)",
  "names a latest version that it cannot offer":
    "latest IS NOT NULL AND NOT EXISTS (SELECT 1 FROM releases r WHERE r.package_id = p.id AND r.version = p.latest AND r.state = 'ok')",
  "is missing from the search index":
    "latest IS NOT NULL AND NOT EXISTS (SELECT 1 FROM search_index s WHERE s.rowid = p.id)",
};

export async function fsck({ db, blobs }: Store): Promise<{ releases: number; problems: string[] }> {
  const problems: string[] = [];
  if (db.dialect === "sqlite")
    for (const { integrity_check: verdict } of await db.all<{ integrity_check: string }>(
      "PRAGMA integrity_check",
    ))
      if (verdict !== "ok") problems.push(`the database: ${verdict}`);
  for (const [fault, condition] of Object.entries(FAULTS))
    for (const { kind, name } of await db.all<{ kind: string; name: string }>(
      `SELECT kind, name FROM packages p WHERE ${condition}`,
    ))
      problems.push(`${kind}:${name} ${fault}`);
  let releases = 0;
  const columns =
    "id, version, digest, blob, (SELECT kind || ':' || name FROM packages p WHERE p.id = package_id) AS label";
  for await (const page of pagesOf<ReleaseRow & { label: string }>(db, "releases", columns)) {
    for (const { label, version, digest, blob } of page) {
      releases++;
      const bytes = await readBlob(blobs, blob);
      const tree =
        bytes && sha256(bytes) === blob
          ? await receiveTree(Readable.from([bytes]), ANY_SIZE).catch((error: unknown) =>
              isError(error) ? undefined : Promise.reject(error),
            )
          : undefined;
      if (tree?.digest !== digest)
        problems.push(`${label}@${version}: its blob ${blob} is ${bytes ? "damaged" : "missing"}`);
    }
  }
  for await (const page of pagesOf<{ asset_id: string; revision: number; blob: string }>(db, "revisions"))
    for (const { asset_id, revision, blob } of page) {
      const [stream, hash] = [await blobs.read(blob), createHash("sha256")];
      for await (const chunk of stream ?? []) hash.update(chunk);
      if (!stream || hash.digest("hex") !== blob)
        problems.push(
          `the asset ${asset_id}, revision ${revision}: its blob ${blob} is ${stream ? "damaged" : "missing"}`,
        );
    }
  return { releases, problems };
}

/** Deletes the blobs that no row names. One younger than `graceMs` may be a publish that is still under way. */
export async function collectGarbage(
  { db, blobs }: Store,
  graceMs: number,
  { dryRun, force }: { dryRun?: boolean; force?: boolean },
): Promise<{ removed: string[] }> {
  const before = Date.now() - graceMs;
  const used = await blobsInUse(db);
  used.add(OWNER_MARK);
  if (!(await claimBlobs({ db, blobs }, force && !dryRun)) && !force)
    throw new KitbagError(
      "NOT_OWNED",
      "the blob store belongs to another database, to which its blobs may matter, so nothing was removed",
      "check `--data`, KITBAG_DATABASE_URL and KITBAG_S3_URL; if that database is gone for good, `--force` takes the store over",
    );
  const unused: string[] = [];
  for await (const { name, writtenAt } of blobs.list())
    if (!used.has(name) && writtenAt <= before) unused.push(name);
  const removed: string[] = [];
  for (const name of unused) {
    if (!(((await blobs.find(name))?.writtenAt ?? Number.POSITIVE_INFINITY) <= before)) continue;
    if (!dryRun) await blobs.remove(name);
    removed.push(name);
  }
  if (removed.length > 0 && !dryRun)
    await db.write((tx) => record(tx, OPERATOR, "gc", "blobs", String(removed.length)));
  return { removed };
}
