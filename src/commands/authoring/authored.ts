/** Finds and reads the packages in an author's folder, including the broken ones. */

import { basename, dirname, join } from "node:path";
import type { Summary } from "../../check/check-entry.ts";
import type { PackageFiles } from "../../check/package-rules/package-rule.ts";
import type { Diagnostic } from "../../core/diagnostic.ts";
import { decodeText } from "../../core/encoding.ts";
import { FAULTS_OF_ONE_PACKAGE, isError, KitbagError } from "../../core/errors.ts";
import type { LeftOut } from "../../core/files/left-out.ts";
import {
  absolutePath,
  baseOf,
  folderName,
  isProfileName,
  isWithin,
  joinPath,
  parentOf,
} from "../../core/paths.ts";
import { listSome } from "../../core/text.ts";
import { makeTree, type Tree } from "../../core/tree.ts";
import { groupBy } from "../../core/values.ts";
import { usualCandidates } from "../../engine/resolve/candidates.ts";
import type { Context } from "../../host/context.ts";
import { exists, lstat, readIfPresent, realPath } from "../../host/files.ts";
import { idOf, isOneFile, KINDS, labelOf, WHAT_IS_A_PACKAGE } from "../../kinds/kinds.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import { type IgnoredBy, whyLeftOut } from "../../pack/choose-files.ts";
import { isLocalFolder, parseLock } from "../../project/lock.ts";
import { findScope } from "../../project/scope.ts";
import { readTree } from "../../sources/read-tree.ts";
import { filtered, type Resolved, resolvePath } from "../../sources/snapshot.ts";
import { snapshotSource } from "../../sources/snapshot-source.ts";
import type { Candidate, Fetched, Source } from "../../sources/source.ts";
import { asCommitted } from "../../sources/work-tree.ts";
import { type AuthorFolder, openAuthorFolder } from "./author-folder.ts";

export interface AuthoredPackage extends Candidate {
  /** The absolute path of the folder that its files are in. */
  readonly folder: string;
  /** That folder, relative to the current one. */
  readonly shown: string;
  /** The folder is the top of a git repository, so each clone may give it another name. */
  readonly isRepository: boolean;
  /** The file in a client's dialect that its entry file is made from, if it is not written as one. */
  readonly madeFrom?: string;
  /** Release 0.1.0 passed over it, and the folder has other packages. So it is not packed, and fails no check. */
  readonly isAside: boolean;
  /** Its files as they are on disk, or the reason why they cannot be read. `packedOnly` skips unpublished files. */
  read(packedOnly?: boolean): Promise<(PackageFiles & { diagnostics: readonly Diagnostic[] }) | KitbagError>;
  /** Its files as git stores them. Throws if the package is broken. */
  fetch(): Promise<Fetched>;
  /** The files that `pack` and `publish` take, and those that they leave out. */
  publishable(): Promise<{ summary: Summary; tree: Tree; leftOut: readonly LeftOut[] }>;
}

/** `typed` is a folder, or a file of one package. `hidden` has absolute paths to skip. */
export async function ownPackages(
  ctx: Context,
  typed: string,
  hidden: readonly string[] = [],
): Promise<AuthoredPackage[]> {
  const given = absolutePath(typed, ctx.cwd, ctx.home);
  const stats = lstat(realPath(given));
  const hint = "give the path of a package, or of a folder that holds some";
  if (!stats) throw new KitbagError("SOURCE_NOT_FOUND", `${typed} does not exist`, hint);
  const folder = openAuthorFolder(ctx, realPath(given), hidden);
  const { root, chosen, published } = folder;
  const source = snapshotSource(published, { type: "folder", source: typed }, asCommitted(ctx, root, false));
  const discovery = await source.discover(chosen);
  const candidates = discovery.candidates.filter(
    (candidate) =>
      !discovery.plugins.some(
        (plugin) => plugin.elsewhere && isPlugin(candidate) && folderName(plugin.name) === candidate.name,
      ),
  );
  if (!stats.isDirectory() && !candidates.some(({ path }) => path === chosen || path === parentOf(chosen)))
    throw new KitbagError(
      "NO_PACKAGES",
      `${typed} is not a package, nor a file of one`,
      isProfileName(typed)
        ? `if it is a profile, \`kitbag workflow explain ${typed}\` judges it`
        : WHAT_IS_A_PACKAGE,
    );
  if (candidates.length === 0)
    throw new KitbagError("NO_PACKAGES", `${published.show(chosen)} holds no packages`, WHAT_IS_A_PACKAGE);
  const usual = new Set(usualCandidates(discovery));
  return candidates.map((candidate) => {
    const pkg = authoredPackage(folder, source, candidate, candidates, given);
    const hasOwnEntry = KINDS[candidate.kind].sinceVersion2 && !pkg.madeFrom && !isPlugin(candidate);
    return { ...pkg, isAside: !usual.has(candidate) && !hasOwnEntry };
  });
}

function authoredPackage(
  folder: AuthorFolder,
  source: Source,
  candidate: Candidate,
  all: readonly Candidate[],
  given: string,
): Omit<AuthoredPackage, "isAside"> {
  const { root, inGit, published, onDisk } = folder;
  const { kind, broken } = candidate;
  const isLoose = inGit.list(parentOf(candidate.path)).get(baseOf(candidate.path)) === "file";
  const path = isLoose ? parentOf(candidate.path) : candidate.path;
  const { alsoMarkedBy, sinceVersion2 } = KINDS[kind];
  const isConverted = isLoose && (sinceVersion2 || candidate.path.endsWith(".toml"));
  const madeFrom = isConverted
    ? baseOf(candidate.path)
    : inGit.list(path).has(KINDS[kind].entry)
      ? undefined
      : alsoMarkedBy;
  const ignoredBy: IgnoredBy = (inner, isFolder) => folder.ignoredBy(joinPath(path, inner), isFolder);
  const reasonFor = (inner: string, isFolder = false) => whyLeftOut(candidate, inner, ignoredBy, isFolder);

  /** Does not look inside a folder that is left out, which may be huge. `open` has the folders on the way here. */
  async function leftOutOf(from: string, prefix: string, open: readonly string[]): Promise<LeftOut[]> {
    const found: LeftOut[] = [];
    for (const name of onDisk.list(from).keys()) {
      const [place, inner] = [joinPath(from, name), joinPath(prefix, name)];
      const [real, kept] = [await resolvePath(onDisk, place), await resolvePath(published, place)];
      const leftOut = reasonFor(inner, real.type === "folder");
      if (leftOut) found.push(leftOut);
      else if (isOneFile(kind) || folder.skipped.has(place)) continue;
      else if (kept.type === "folder" && !open.includes(kept.path))
        found.push(...(await leftOutOf(kept.path, inner, [...open, kept.path])));
      else if (kept.type !== "file") found.push({ path: inner, reason: whyUnread(place, real, kept) });
    }
    return found;
  }

  async function read(packedOnly = false): ReturnType<AuthoredPackage["read"]> {
    if (broken && broken.code !== "PACKAGE_INVALID") return broken;
    if (madeFrom || isPlugin(candidate)) {
      const { canonical, diagnostics } = await source.fetch(candidate);
      return { kind, diagnostics, entry: KINDS[kind].entry, files: canonical.files };
    }
    const names = [...inGit.list(path).keys()];
    const usual = KINDS[kind].entry;
    const inAnyCase = names.includes(usual)
      ? usual
      : names.find((name) => name.toLowerCase() === usual.toLowerCase());
    const entry = isLoose ? baseOf(candidate.path) : (inAnyCase ?? usual);
    // If a one-file package shares its folder, or is at the top of a repository, the other files are not its own.
    const isAlone =
      isLoose ||
      (isOneFile(kind) &&
        (path === "" || all.some((other) => other !== candidate && other.path === path && !isPlugin(other))));
    let snapshot = packedOnly ? published : inGit;
    if (isAlone) snapshot = filtered(snapshot, (file) => parentOf(file) === path && baseOf(file) !== entry);
    const { tree, diagnostics } = await readTree(snapshot, path, () => undefined);
    const byPacked = groupBy(tree.files, (file) => file.path === entry || !reasonFor(file.path));
    const [files = [], unpacked] = [byPacked.get(true), packedOnly ? [] : byPacked.get(false)];
    const name = basename(candidate.path === folder.chosen ? given : join(root, path));
    return { kind, entry, diagnostics, folder: name, files, unpacked };
  }

  return {
    ...candidate,
    madeFrom,
    folder: join(root, path),
    shown: published.show(path),
    isRepository: exists(join(root, path, ".git")),
    read: (packedOnly) => read(packedOnly).catch(asPackageFault),
    fetch: () => source.fetch(candidate),
    async publishable() {
      const { canonical, summary } = await source.fetch(candidate);
      const tree = makeTree(canonical.files.filter((file) => !reasonFor(file.path)));
      return { summary, tree, leftOut: isLoose || madeFrom ? [] : await leftOutOf(path, "", [path]) };
    },
  };
}

/** For a `catch`: gives back an error that is about one package alone, and throws any other. */
export function asPackageFault(error: unknown): KitbagError {
  if (isError(error, ...FAULTS_OF_ONE_PACKAGE)) return error;
  throw error;
}

/** The packages in several paths. A package that two of the paths lead to is listed once. */
export async function packagesInAll(
  paths: readonly string[],
  find: (path: string) => Promise<AuthoredPackage[]>,
): Promise<AuthoredPackage[]> {
  const packages = new Map<string, AuthoredPackage>();
  for (const path of paths)
    for (const pkg of await find(path)) packages.set(`${idOf(pkg)} ${pkg.folder} ${pkg.madeFrom}`, pkg);
  return [...packages.values()];
}

/** Why a path is not published although no rule excludes it. It resolves to `real` on disk, and to `kept` among published files. */
function whyUnread(place: string, real: Resolved, kept: Resolved): string {
  if (kept.type === "folder") return "a link to a folder that holds it";
  if (!("path" in real)) return "a link to nothing";
  if (real.path !== place) return `a link to ${baseOf(real.path)}, which is left out`;
  return real.type === "folder" ? "made by `kitbag pack`" : "not a regular file";
}

/** The packages to pack or publish. The copies that kitbag installed are others' work, and count only if `typed` is inside one. */
export async function writtenHere(
  ctx: Context,
  typed: string,
  { hidden, plugin }: { hidden?: readonly string[]; plugin?: boolean } = {},
): Promise<AuthoredPackage[]> {
  const all = await ownPackages(ctx, typed, hidden);
  const found = all.filter((pkg) => (plugin ? isPlugin(pkg) : !pkg.isAside));
  if (found.length === 0)
    throw new KitbagError(
      "NO_PACKAGES",
      `${typed} holds no ${plugin ? "plugin" : "packages of its own"}`,
      plugin ? "`kitbag new plugin <name>` starts one" : WHAT_IS_A_PACKAGE,
    );
  const aside = all.filter((pkg) => !found.includes(pkg) && !isPlugin(pkg) && pkg.isAside);
  if (aside.length > 0 && !plugin && !found.some(isPlugin)) {
    const way = all.some(isPlugin)
      ? "`kitbag publish --plugin` sends a whole plugin"
      : "give the path of one to take it";
    ctx.report.note(
      "pack/passed-over",
      `passed over ${listSome(aside.map(labelOf), 3)}, which are in a client's own dialect; ${way}`,
    );
  }
  const start = realPath(absolutePath(typed, ctx.cwd, ctx.home));
  const scope = findScope({ ...ctx, cwd: lstat(start)?.isDirectory() ? start : dirname(start) }, false);
  const isInstallPlace = (path: string): boolean =>
    [...scope.hidden()].some((folder) => isWithin(folder, path));
  const bytes = found.some(({ folder }) => isInstallPlace(folder)) && readIfPresent(scope.lockFile);
  if (!bytes || isInstallPlace(start)) return found;
  const lockName = scope.key(scope.lockFile);
  const { packages } = parseLock(decodeText(bytes, lockName, "LOCK_INVALID"), lockName);
  const own = found.filter((pkg) => {
    const locked = packages.get(idOf(pkg));
    const source =
      locked && isLocalFolder(locked) && realPath(join(scope.locate(locked.source), locked.path));
    return !locked || source === pkg.folder || !isInstallPlace(pkg.folder);
  });
  if (own.length > 0) return own;
  throw new KitbagError(
    "NO_PACKAGES",
    `${typed} holds only packages that kitbag installed`,
    "give the folder of your own package; to pass on an installed one, give its folder",
  );
}
