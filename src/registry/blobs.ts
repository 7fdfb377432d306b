/** Bytes by their SHA-256. A blob is written before any row names it, so a crash leaves at most one that nothing names. */
import { createReadStream } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { errnoOf, IS_WINDOWS, uniqueName } from "../host/files.ts";
import { Unavailable } from "./db.ts";

export interface Stored {
  readonly name: string;
  readonly writtenAt: number;
}

export interface Blobs {
  /** It is durable when this returns, and counts as written now even if it was there. */
  put(hash: string, bytes: Buffer): Promise<void>;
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

export function folderBlobs(root: string): Blobs {
  const pathOf = (name: string): string => join(root, name.slice(0, 2), name);
  const find = (name: string): Promise<Stored | undefined> =>
    stat(pathOf(name)).then(({ mtimeMs }) => ({ name, writtenAt: mtimeMs }), unlessAbsent);
  return {
    find,
    async put(hash, bytes) {
      const path = pathOf(hash);
      const partial = `${path}.${uniqueName()}.partial`;
      try {
        if (await mkdir(dirname(path), { recursive: true })) await flush(root);
        const handle = await open(partial, "wx", 0o600);
        await handle
          .writeFile(bytes)
          .then(() => handle.sync())
          .finally(() => handle.close());
        await rename(partial, path);
        await flush(dirname(path));
      } catch (error) {
        await rm(partial, { force: true }).catch(() => {});
        unavailable(error);
      }
    },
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
