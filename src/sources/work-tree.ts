/**
 * A local folder that is committed to git looks different in each clone: git may have converted its
 * line ends, Windows has no executable bit, and ignored files are in one clone alone. The lock must
 * not differ, so it records the folder as git stores it. Git is asked only when that could matter.
 */
import { isError } from "../core/errors.ts";
import { isEnvFile } from "../core/file-types.ts";
import { parentOf } from "../core/paths.ts";
import { listSome } from "../core/text.ts";
import { makeTree, type TreeFile, treeFile, withLf } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { IS_WINDOWS } from "../host/files.ts";
import type { Canonicalise } from "./snapshot-source.ts";

/** Paths are relative to the source's root. */
interface Stored {
  /** Files that git stores with LF, whatever they have here. */
  readonly asLf: ReadonlySet<string>;
  /** Undefined where the disk's own executable bits can be trusted. */
  readonly executables?: ReadonlySet<string>;
}

/** `shared` says that teammates read this folder from their own clones. */
export function asCommitted(ctx: Context, root: string, shared: boolean): Canonicalise {
  let stored: Promise<Stored> | undefined;
  let ignored: Promise<ReadonlySet<string>> | undefined;
  return async (fetched, entry, realPathOf) => {
    const onDisk = fetched.tree.files;
    // A Windows drive mounted in Linux shows every file as executable.
    const modesInDoubt = IS_WINDOWS || onDisk.every(({ executable }) => executable);
    if (modesInDoubt || onDisk.some(({ bytes }) => withLf(bytes))) stored ??= askStored(ctx, root);
    if (shared && onDisk.length > 1) ignored ??= askIgnored(ctx, root);
    if (!stored && !ignored) return fetched;
    const [view, ignoredPaths] = await Promise.all([stored, ignored]);

    const isIgnored = (path: string): boolean =>
      path !== "" && (ignoredPaths?.has(path) || isIgnored(parentOf(path)));
    // A package that git ignores altogether is in no clone, and is taken as it is.
    const isLocal = ({ path }: TreeFile): boolean =>
      isIgnored(realPathOf(path)) && !isIgnored(realPathOf(entry));
    // Git would not ignore the copy in a client's folder.
    const secrets = onDisk.filter((file) => isEnvFile(file.path) && isLocal(file));
    const files = onDisk
      .filter((file) => !secrets.includes(file))
      .map((file) => ({
        ...file,
        executable:
          modesInDoubt && view?.executables ? view.executables.has(realPathOf(file.path)) : file.executable,
      }));
    const committed = files
      .filter((file) => !isLocal(file))
      .map((file) => {
        const bytes = view?.asLf.has(realPathOf(file.path)) ? withLf(file.bytes) : undefined;
        return bytes ? treeFile(file.path, bytes, file.executable) : file;
      });
    const local = listSome(
      files.filter(isLocal).map(({ path }) => path),
      3,
    );
    const warning = `${fetched.summary.name}: git ignores ${local}, so it is installed here but is not locked, and teammates will not get it`;
    return {
      ...fetched,
      tree: makeTree(files),
      canonical: makeTree(committed),
      warnings: [
        ...fetched.warnings,
        ...(local ? [warning] : []),
        ...secrets.map(({ path }) => `${fetched.summary.name}: git ignores ${path}, so it is not copied`),
      ],
    };
  };
}

/** Git's answer, or nothing outside a repository or without git. */
async function ask(ctx: Context, root: string, args: string): Promise<string> {
  const { runGit } = await import("../host/git.ts");
  try {
    // A downloaded folder can bring a .git/config of its own, and a file monitor there is a command.
    const result = await runGit(ctx, ["-C", root, ...args.split(" ")], {
      config: [["core.fsmonitor", "false"]],
    });
    return result.ok ? result.stdout : "";
  } catch (error) {
    if (isError(error, "GIT_MISSING")) return "";
    throw error;
  }
}

async function askIgnored(ctx: Context, root: string): Promise<ReadonlySet<string>> {
  const listing = await ask(ctx, root, "ls-files -z --others --ignored --exclude-standard --directory");
  return new Set(listing.split("\0").map((path) => path.replace(/\/$/, "")));
}

async function askStored(ctx: Context, root: string): Promise<Stored> {
  const [listing, settings] = await Promise.all([
    ask(ctx, root, "ls-files -z --eol --stage --cached --others --exclude-standard"),
    ask(ctx, root, "config --get-regexp ^core\\.(autocrlf|filemode)$"),
  ]);
  const config = new Map(
    settings.split("\n").map((line) => line.toLowerCase().split(" ") as [string, string]),
  );
  const converts = /^(true|input|yes|on|1)$/.test(config.get("core.autocrlf") ?? "");
  const asLf = new Set<string>();
  const executables = new Set<string>();
  for (const row of listing.split("\0")) {
    const [, mode, index = "", onDisk, attributes = "", path] =
      /^(?:(\d+) \S+ \d\t)?i\/(\S*) +w\/(\S*) +attr\/([^\t]*)\t(.+)$/s.exec(row) ?? [];
    if (path === undefined) continue;
    if (mode === "100755") executables.add(path);
    const isDeclaredText = /^text(?!=auto)/.test(attributes);
    const isGuessed = attributes.startsWith("text=auto") || (converts && !attributes.startsWith("-text"));
    const isText = isDeclaredText || (isGuessed && onDisk !== "-text");
    if (isText && !["crlf", "mixed"].includes(index)) asLf.add(path);
  }
  return {
    asLf,
    executables: IS_WINDOWS || config.get("core.filemode") === "false" ? executables : undefined,
  };
}
