/** What a person chose in a browser, as a package: an archive, a folder's files, or an entry file alone. */
import { Readable } from "node:stream";
import { checkEntry } from "../check/check-entry.ts";
import { KitbagError } from "../core/errors.ts";
import { isWorkingFile } from "../core/file-types.ts";
import { ENTRY_FILES, KINDS } from "../core/kinds.ts";
import type { Tree } from "../core/tree.ts";
import { Kind, type Limits } from "../protocol/wire.ts";
import { receiveTree, receiveWith } from "./receive.ts";

export interface ChosenFile {
  /** With its path, for a folder's. */
  readonly name: string;
  readonly bytes: Buffer;
}

const isLeftOut = (path: string): boolean =>
  path.split("/").some((part) => part === ".git" || isWorkingFile(part));

export async function packageFrom(
  chosen: readonly ChosenFile[],
  limits: Limits,
): Promise<{ kind: Kind; name: string; tree: Tree }> {
  const tree = await treeFrom(chosen, limits);
  for (const kind of Kind.options) {
    const entry = tree.files.find(({ path }) => path === KINDS[kind].entry);
    if (entry) return { kind, tree, name: checkEntry(entry.bytes, "unnamed", kind).name };
  }
  throw new KitbagError(
    "PACKAGE_INVALID",
    `the upload has none of ${ENTRY_FILES.join(", ")} at its top`,
    "choose one package's folder or archive; `kitbag publish --all` sends a whole repository",
  );
}

async function treeFrom(chosen: readonly ChosenFile[], limits: Limits): Promise<Tree> {
  const [first] = chosen;
  if (!first) throw new KitbagError("REQUEST_INVALID", "no file was chosen", "choose an archive or a folder");
  const magic = chosen.length === 1 ? first.bytes.toString("hex", 0, 4) : "";
  if (magic.startsWith("1f8b")) return receiveTree(Readable.from([first.bytes]), limits);
  if (magic === "504b0304") {
    const { unpackZip } = await import("../sources/unpack-zip.ts");
    return receiveWith(limits, "zip", (receiver) =>
      unpackZip(first.bytes, {
        ...receiver,
        add: (path, member) => isLeftOut(path) || receiver.add(path, member),
      }),
    );
  }
  if (chosen.length === 1 && /^[^/]*\.(zip|gz|tgz|skill)$/i.test(first.name))
    throw new KitbagError(
      "ARCHIVE_INVALID",
      `${first.name} is not a .zip or .tar.gz`,
      "make the archive again",
    );
  return receiveWith(limits, "folder", async (receiver) => {
    for (const { name, bytes } of chosen.filter((one) => !isLeftOut(one.name))) {
      receiver.announce(name, bytes.length);
      // A browser does not say which files are executable.
      receiver.add(name, { type: "file", bytes, executable: bytes.toString("latin1", 0, 2) === "#!" });
    }
  });
}
