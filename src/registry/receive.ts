/** Reads an upload as it arrives, and stops at the first entry that no package may hold. */
import { isError, KitbagError, messageOf } from "../core/errors.ts";
import { innerPath, isSystemLitter } from "../core/paths.ts";
import { composed, count, formatBytes } from "../core/text.ts";
import { makeTree, type Tree, type TreeFile, treeFile } from "../core/tree.ts";
import type { Limits } from "../protocol/wire.ts";
import type { Receiver } from "../sources/unpack.ts";
import { unpackTarStream } from "../sources/unpack-tar.ts";

/** Room for headers, folders and what compression adds to random bytes. */
export const largestUpload = ({ bytes, files }: Limits): number =>
  Math.ceil(bytes * 1.01) + 8192 * files + (1 << 16);

export const overLimit = (message: string): KitbagError =>
  new KitbagError("LIMIT_EXCEEDED", message, "leave the large files out, or make them smaller");

export async function* atMost(
  chunks: AsyncIterable<Buffer>,
  most: number,
  what: string,
): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > most) throw overLimit(`${what} is over the limit of ${formatBytes(most)}`);
    yield chunk;
  }
}

export function pathInPackage(typed: string): string {
  const path = innerPath(typed);
  if (path === undefined)
    throw new KitbagError(
      "UNSAFE_PATH",
      `the upload has the entry "${typed}", which leads outside it`,
      "pack it again with `kitbag pack`",
    );
  return composed(path);
}

export const receiveTree = (chunks: AsyncIterable<Buffer>, limits: Limits): Promise<Tree> =>
  receiveWith(limits, "tar.gz", (receiver) =>
    unpackTarStream(atMost(chunks, largestUpload(limits), "the upload"), largestUpload(limits), receiver),
  );

export async function receiveWith(
  limits: Limits,
  format: string,
  unpack: (receiver: Receiver) => Promise<void>,
): Promise<Tree> {
  const files: TreeFile[] = [];
  let [total, entries] = [0, 0];
  const notAFile = (path: string): KitbagError =>
    new KitbagError(
      "UNSAFE_PATH",
      `the upload's entry "${path}" is a link or a special file`,
      "replace it with a copy, as `kitbag publish` does",
    );
  let current = "";
  try {
    await unpack({
      announce(path, size) {
        current = pathInPackage(path);
        total += size;
        if (size > limits.fileBytes)
          throw overLimit(
            `${current} has ${count(size, "byte")}; the limit for a file is ${formatBytes(limits.fileBytes)}`,
          );
        if (total > limits.bytes)
          throw overLimit(`the upload unpacks to more than the limit of ${formatBytes(limits.bytes)}`);
        if (++entries > 8 * limits.files)
          throw overLimit(`the upload has more than the limit of ${count(limits.files, "file")}`);
      },
      add(typed, { type, bytes, executable }) {
        const path = pathInPackage(typed);
        if (type !== "file") throw notAFile(path);
        if (!isSystemLitter(path) && files.push(treeFile(path, bytes, executable)) > limits.files)
          throw overLimit(`the upload has more than the limit of ${count(limits.files, "file")}`);
      },
      get() {
        throw notAFile(current);
      },
    });
  } catch (error) {
    throw isError(error)
      ? error
      : new KitbagError(
          "ARCHIVE_INVALID",
          `the upload is not a sound ${format}: ${messageOf(error)}`,
          "send it again, or use `kitbag publish`",
        );
  }
  // `kitbag pack` puts everything in one folder.
  const wrapper = /^[^/]+\//.exec(files[0]?.path ?? "")?.[0] ?? "";
  const cut = files.every(({ path }) => path.startsWith(wrapper)) ? wrapper.length : 0;
  return makeTree(
    files.map((file) => ({ ...file, path: file.path.slice(cut) })),
    "the upload",
  );
}
