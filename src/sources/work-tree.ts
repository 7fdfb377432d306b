/**
 * A local folder that is committed to git looks different in each clone: git may have converted
 * its line ends, and Windows has no executable bit. The lock must not, so it records the folder as
 * git stores it. Git is asked only when a file could be affected.
 */
import { isError } from "../core/errors.ts";
import { joinPath } from "../core/paths.ts";
import { makeTree, type Tree, treeFile, withLf } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { IS_WINDOWS } from "../host/files.ts";
import type { Fetched } from "./source.ts";

interface GitView {
  /** Files that git stores with LF, whatever they have here. */
  readonly storedAsLf: ReadonlySet<string>;
  /** Undefined where the disk's own executable bits can be trusted. */
  readonly executables?: ReadonlySet<string>;
}

export function workTreeView(
  ctx: Context,
  root: string,
): (tree: Tree, path: string) => Promise<Pick<Fetched, "tree" | "canonical">> {
  let asked: Promise<GitView> | undefined;
  return async (onDisk, path) => {
    // A Windows drive mounted in Linux shows every file as executable.
    const modesInDoubt = IS_WINDOWS || onDisk.files.every(({ executable }) => executable);
    if (!modesInDoubt && !onDisk.files.some(({ bytes }) => withLf(bytes)))
      return { tree: onDisk, canonical: onDisk };
    asked ??= askGit(ctx, root);
    const { storedAsLf, executables } = await asked;
    const files = onDisk.files.map((file) => ({
      ...file,
      executable: executables && modesInDoubt ? executables.has(joinPath(path, file.path)) : file.executable,
    }));
    const stored = files.map((file) => {
      const bytes = storedAsLf.has(joinPath(path, file.path)) ? withLf(file.bytes) : undefined;
      return bytes ? treeFile(file.path, bytes, file.executable) : file;
    });
    return { tree: makeTree(files), canonical: makeTree(stored) };
  };
}

async function askGit(ctx: Context, root: string): Promise<GitView> {
  const { runGit } = await import("../host/git.ts");
  const ask = async (...args: string[]): Promise<string> => {
    try {
      // A downloaded folder can bring a .git/config of its own, and a file monitor there is a command.
      const result = await runGit(ctx, args, { cwd: root, config: [["core.fsmonitor", "false"]] });
      return result.ok ? result.stdout : "";
    } catch (error) {
      if (isError(error, "GIT_MISSING")) return "";
      throw error;
    }
  };
  const [listing, settings] = await Promise.all([
    ask("ls-files", "-z", "--eol", "--stage", "--cached", "--others", "--exclude-standard"),
    ask("config", "--get-regexp", "^core\\.(autocrlf|filemode)$"),
  ]);
  const config = new Map(
    settings.split("\n").map((line) => line.toLowerCase().split(" ") as [string, string]),
  );
  const converts = /^(true|input|yes|on|1)$/.test(config.get("core.autocrlf") ?? "");
  const storedAsLf = new Set<string>();
  const executables = new Set<string>();
  for (const row of listing.split("\0")) {
    const [, mode, index, attributes = "", path] =
      /^(?:(\d+) \S+ \d\t)?i\/(\S*) +w\/\S* +attr\/([^\t]*)\t(.+)$/s.exec(row) ?? [];
    if (path === undefined) continue;
    if (mode === "100755") executables.add(path);
    const isText = attributes.startsWith("text") || (converts && !attributes.startsWith("-text"));
    if (isText && index !== "crlf" && index !== "mixed") storedAsLf.add(path);
  }
  return {
    storedAsLf,
    executables: IS_WINDOWS || config.get("core.filemode") === "false" ? executables : undefined,
  };
}
