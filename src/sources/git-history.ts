/** Looks back through a repository's history for the commit that somebody's copy of a folder came from. */
import { createHash } from "node:crypto";
import type { Context } from "../host/context.ts";
import { runGit } from "../host/git.ts";
import { GitObjects } from "../host/git-objects.ts";
import type { StoredCommit } from "./git-store.ts";

/** Past this many versions of one folder, the search gives up. */
const MOST_VERSIONS = 2000;

/**
 * The `skills` CLI's hash of a folder: SHA-256 over each regular file's path and bytes, in the locale's order.
 * Its locale is not recorded; English gives the same order as most.
 */
export function skillsHash(files: readonly { path: string; bytes: Buffer }[]): string {
  const hash = createHash("sha256");
  const counted = files.filter(({ path }) => !/(^|\/)node_modules\//.test(path));
  for (const { path, bytes } of counted.sort((a, b) => a.path.localeCompare(b.path, "en")))
    hash.update(path).update(bytes);
  return hash.digest("hex");
}

/** The commits that changed a folder, newest first. */
export async function versionsOf(
  ctx: Context,
  { gitDir, commit }: StoredCommit,
  path: string,
): Promise<string[]> {
  const args = [
    "--literal-pathspecs",
    "rev-list",
    "--full-history",
    `--max-count=${MOST_VERSIONS}`,
    commit,
    "--",
    path || ".",
  ];
  return (await runGit(ctx, [`--git-dir=${gitDir}`, ...args])).stdout.split("\n").filter(Boolean);
}

/** The first of `commits` at which a folder has this git tree id or `skillsHash`. */
export async function findByHash(
  ctx: Context,
  gitDir: string,
  commits: readonly string[],
  path: string,
  hash: string,
): Promise<string | undefined> {
  const objects = new GitObjects(ctx, gitDir);
  const seen = new Set<string>();
  try {
    for (const commit of commits) {
      const id = (await objects.read(`${commit}:${path}`))?.id;
      if (id === hash) return commit;
      if (id === undefined || seen.has(id) || hash.length !== 64) continue;
      seen.add(id);
      const { stdout } = await runGit(ctx, [`--git-dir=${gitDir}`, "ls-tree", "-r", "-z", id]);
      const files = await Promise.all(
        Array.from(
          stdout.matchAll(/(?<=^|\0)100\d+ blob (\w+)\t([^\0]+)/g),
          async ([, blob = "", name = ""]) => ({
            path: name,
            bytes: (await objects.read(blob))?.bytes ?? Buffer.alloc(0),
          }),
        ),
      );
      // That tool hashes a checkout, whose line ends git may have converted.
      const converted = files.map(({ path: name, bytes }) => ({
        path: name,
        bytes:
          bytes.includes(0) || bytes.includes(13)
            ? bytes
            : Buffer.from(bytes.toString("latin1").replaceAll("\n", "\r\n"), "latin1"),
      }));
      if (skillsHash(files) === hash || skillsHash(converted) === hash) return commit;
    }
    return undefined;
  } finally {
    objects.close();
  }
}
