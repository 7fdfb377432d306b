/** Bytes by their SHA-256. A blob is written before any row names it, so a crash leaves at most one that nothing names. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { errnoOf, IS_WINDOWS, uniqueName } from "../host/files.ts";
import { shedding } from "../host/pacing.ts";
import { Unavailable } from "./db.ts";

export interface Stored {
  readonly name: string;
  readonly writtenAt: number;
}

/** The one name that is no hash. It holds the identity of the database. */
export const OWNER_MARK = "f".repeat(64);

export interface Received {
  readonly blob: string;
  readonly size: number;
}

export interface Blobs {
  /** It is durable when this returns, and counts as written now even if it was there. */
  put(hash: string, bytes: Buffer): Promise<void>;
  /** The same, for bytes that are too many to hold. Where `chunks` throws, nothing is stored. */
  receive(chunks: AsyncIterable<Buffer>): Promise<Received>;
  read(hash: string): Promise<Readable | undefined>;
  find(hash: string): Promise<Stored | undefined>;
  /** What a crash left half-written is listed too. */
  list(): AsyncIterable<Stored>;
  remove(name: string): Promise<void>;
  /** Throws unless it can be used. */
  check(): Promise<void>;
}

export async function readBlob(blobs: Blobs, hash: string): Promise<Buffer | undefined> {
  const stream = await blobs.read(hash);
  return stream && Buffer.concat(await stream.toArray().catch(unavailable));
}

export function unavailable(error: unknown): never {
  throw error instanceof Unavailable ? error : new Unavailable("blob store", error);
}

const unlessAbsent = (error: unknown): undefined =>
  errnoOf(error) === "ENOENT" ? undefined : unavailable(error);

async function flush(folder: string): Promise<void> {
  if (IS_WINDOWS) return;
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

/** Writes chunks to a new file and hashes them on the way. `use` gets the file, which is then removed. */
export async function spooled(
  path: string,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  use: (received: Received, file: FileHandle) => Promise<void>,
): Promise<Received> {
  const file = await open(path, "wx", 0o600).catch(unavailable);
  try {
    const hash = createHash("sha256");
    let size = 0;
    for await (const chunk of Symbol.asyncIterator in chunks ? shedding(chunks) : chunks) {
      size += chunk.length;
      hash.update(chunk);
      await file.writeFile(chunk).catch(unavailable);
    }
    const received = { blob: hash.digest("hex"), size };
    await use(received, file).catch(unavailable);
    return received;
  } finally {
    await file
      .close()
      .finally(() => rm(path, { force: true }))
      .catch(() => {});
  }
}

export function folderBlobs(root: string): Blobs {
  const pathOf = (name: string): string => join(root, name.slice(0, 2), name);
  const find = (name: string): Promise<Stored | undefined> =>
    stat(pathOf(name)).then(({ mtimeMs }) => ({ name, writtenAt: mtimeMs }), unlessAbsent);
  const makeFolderFor = async (path: string): Promise<void> => {
    if (await mkdir(dirname(path), { recursive: true })) await flush(root);
  };
  async function receive(chunks: AsyncIterable<Buffer> | Iterable<Buffer>, name?: string): Promise<Received> {
    // Named like a blob, so that `gc` finds one that a crash left.
    const partial = pathOf(`${"0".repeat(64)}.${uniqueName()}.partial`);
    await makeFolderFor(partial).catch(unavailable);
    return spooled(partial, chunks, async ({ blob }, file) => {
      await file.sync();
      const path = pathOf(name ?? blob);
      await makeFolderFor(path);
      await rename(partial, path);
      await flush(dirname(path));
    });
  }
  return {
    find,
    receive,
    put: async (name, bytes) => void (await receive([bytes], name)),
    read: (hash) => open(pathOf(hash)).then((fd) => createReadStream("", { fd }), unlessAbsent),
    async *list() {
      const names = (folder: string): Promise<string[] | undefined> =>
        readdir(folder).catch((error: unknown) => (errnoOf(error) === "ENOTDIR" ? [] : unlessAbsent(error)));
      for (const folder of (await names(root)) ?? [])
        for (const name of (await names(join(root, folder))) ?? []) {
          const found = /^[0-9a-f]{64}/.test(name) && (await find(name));
          if (found) yield found;
        }
    },
    remove: (name) => rm(pathOf(name), { force: true }).catch(unavailable),
    check: () => mkdir(root, { recursive: true, mode: 0o700 }).then(() => {}, unavailable),
  };
}
