/** A release's bytes: its archive as it is stored, its files, and a zip of them for other tools. */
import { Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import { KitbagError } from "../core/errors.ts";
import { labelOf } from "../core/kinds.ts";
import { LIMITS } from "../core/limits.ts";
import { sha256, type Tree } from "../core/tree.ts";
import { unshared } from "../core/values.ts";
import { zipOf } from "../pack/archive.ts";
import { type Blobs, readBlob } from "./blobs.ts";
import type { PackageRow, ReleaseRow } from "./packages.ts";
import { receiveTree } from "./receive.ts";

const MB = 1 << 20;
/** A larger archive is streamed. */
const HELD_BYTES = MB;
export const ANY_SIZE = {
  files: LIMITS.packageFiles,
  fileBytes: LIMITS.packageBytes,
  bytes: LIMITS.packageBytes,
};

export const lostBlob = (blob: string): Error =>
  new KitbagError("BLOB_DAMAGED", `the registry's copy of this (${blob.slice(0, 12)}) is missing or damaged`);

export class Contents {
  private readonly held = new LRUCache<string, Buffer>({
    max: 5000,
    maxSize: 24 * MB,
    sizeCalculation: ({ length }) => length + 500,
  });
  private readonly trees = new LRUCache<string, Tree>({
    max: 500,
    maxSize: 16 * MB,
    sizeCalculation: ({ files }) => files.reduce((sum, { bytes }) => sum + bytes.length + 500, 1),
  });

  constructor(private readonly blobs: Blobs) {}

  async archive(row: PackageRow, release: ReleaseRow): Promise<Buffer | Readable> {
    refuseRecalled(row, release);
    const { blob, size } = release;
    const known = this.held.get(blob);
    if (known) return known;
    const found = size > HELD_BYTES ? await this.blobs.read(blob) : await readBlob(this.blobs, blob);
    if (!found || (Buffer.isBuffer(found) && sha256(found) !== blob)) throw lostBlob(blob);
    if (Buffer.isBuffer(found)) this.held.set(blob, unshared(found));
    return found;
  }

  async tree(row: PackageRow, release: ReleaseRow): Promise<Tree> {
    refuseRecalled(row, release);
    const known = this.trees.get(release.digest);
    if (known) return known;
    const archive = await this.archive(row, release);
    const tree = await receiveTree(
      Buffer.isBuffer(archive) ? Readable.from([archive]) : archive,
      ANY_SIZE,
    ).catch(() => undefined);
    if (tree?.digest !== release.digest) throw lostBlob(release.blob);
    this.trees.set(tree.digest, {
      ...tree,
      files: tree.files.map((file) => ({ ...file, bytes: unshared(file.bytes) })),
    });
    return tree;
  }

  async file(row: PackageRow, release: ReleaseRow, path: string): Promise<Buffer> {
    const file = (await this.tree(row, release)).files.find((one) => one.path === path);
    if (!file) throw new KitbagError("NOT_FOUND", `${labelOf(row)} ${release.version} has no file ${path}`);
    return file.bytes;
  }

  /** The same bytes every time. */
  async zip(row: PackageRow, release: ReleaseRow): Promise<Buffer> {
    refuseRecalled(row, release);
    const bytes =
      this.held.get(`zip ${release.digest}`) ??
      zipOf((await this.tree(row, release)).files, release.size > HELD_BYTES ? 0 : 6);
    this.held.set(`zip ${release.digest}`, unshared(bytes));
    return bytes;
  }
}

export function refuseRecalled(row: PackageRow, { state, version, reason }: ReleaseRow): void {
  if (state === "recalled")
    throw new KitbagError("RECALLED", `${labelOf(row)} ${version} was recalled: ${reason}`);
}
