/** Lists the packages in a source, tells copies from different packages with one name, and finds the one that a user means. */

import { basename, join, win32 } from "node:path";
import { isError, KitbagError } from "../../core/errors.ts";
import {
  baseOf,
  diskKey,
  folderName,
  innerPath,
  isAtOrBelow,
  isWithin,
  joinPath,
  parentOf,
} from "../../core/paths.ts";
import { isFolderSpec, parseSource, type Reading, type SourceSpec } from "../../core/source-spec.ts";
import { compareText, didYouMean, indented, listSome } from "../../core/text.ts";
import { groupBy, remember } from "../../core/values.ts";
import type { Context } from "../../host/context.ts";
import { exists, lstat, realPath } from "../../host/files.ts";
import {
  AUTHORED_KINDS,
  ENTRY_FILES,
  hasEntryFile,
  idOf,
  isOneFile,
  KINDS,
  type KindName,
  labelOf,
  nounFor,
  precedenceOf,
  splitId,
  WHAT_IS_A_PACKAGE,
} from "../../kinds/kinds.ts";
import { isServer } from "../../kinds/mcp.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import type { Scope } from "../../project/scope.ts";
import type { Plugin } from "../../sources/source.ts";
import { type Candidate, type Discovery, readingOf, type Source } from "../../sources/source.ts";
import type { Sources } from "../../sources/sources.ts";

/** Its packages are sorted by name. Of several with one name, the likeliest original comes first. */
export interface SourceListing extends Discovery {
  /** The source as messages give it. */
  readonly label: string;
  readonly source: Source;
  readonly reading: Reading;
}

/** Opens a source as typed on the command line. `installed` are this project's own copies, which are left out. */
export async function openTyped(
  ctx: Context,
  scope: Scope,
  sources: Sources,
  typed: string,
  installed: () => ReadonlySet<string>,
  { profile, names = [] }: { profile?: string; names?: readonly string[] } = {},
): Promise<SourceListing> {
  try {
    const spec =
      profile === undefined
        ? withLooseFile(parseSource(typed), scope, ctx)
        : withProfile(parseSource(typed), profile);
    const listing = await listSource(spec, await sources.open(spec, ctx.cwd), names);
    ctx.report.show(listing.diagnostics ?? []);
    const { folder } = listing.source;
    if (folder === undefined || !isWithin(folder, scope.root)) return listing;
    const ours = installed();
    return { ...listing, candidates: listing.candidates.filter(({ path }) => !ours.has(join(folder, path))) };
  } catch (error) {
    const meantFolder =
      isError(error) &&
      error.code !== "VERSION_NOT_FOUND" &&
      /^[^./~\\][^:]*$/.test(typed) &&
      exists(join(ctx.cwd, typed));
    throw meantFolder
      ? new KitbagError(error.code, error.message, `for the local folder, write ./${typed}`)
      : error;
  }
}

/** A local file that is a package by itself, such as `./style.mdc`, is that path in the folder around it. */
function withLooseFile(spec: SourceSpec, scope: Scope, { cwd }: Context): SourceSpec {
  const path = isFolderSpec(spec) ? scope.locate(spec.location, cwd) : "";
  const isLoose = AUTHORED_KINDS.some((kind) =>
    KINDS[kind].looseFiles?.path.test(spec.location.replaceAll("\\", "/")),
  );
  if (!isLoose || ENTRY_FILES.includes(basename(path)) || !lstat(realPath(path))?.isFile()) return spec;
  return { ...spec, location: win32.dirname(spec.location), readings: [{ path: basename(path) }] };
}

/** `-s` names a profile where the source's address has no place for a path. */
function withProfile(spec: SourceSpec, path: string): SourceSpec {
  if (isFolderSpec(spec)) return parseSource(`${spec.location}/${path}`);
  const [first, ...others] = spec.readings.map((one) => ({
    ...one,
    path: joinPath(one.path, innerPath(path) ?? path),
  }));
  return { ...spec, readings: [first ?? {}, ...others] };
}

/** A manifest may ask one source for a thousand packages by name; it is searched once. */
const searches = new WeakMap<Source, Map<string, Promise<Discovery>>>();

export function candidatesIn(source: Source, path: string): Promise<Discovery> {
  const byPath = remember(searches, source, () => new Map<string, Promise<Discovery>>());
  return remember(byPath, path, async () => {
    const found = await source.discover(path);
    return { ...found, candidates: inRankOrder(found.candidates) };
  });
}

export const inRankOrder = <T extends Candidate>(candidates: readonly T[]): T[] =>
  candidates.toSorted((a, b) => compareText(a.name, b.name) || rankOf(a) - rankOf(b));

/** If `names` are all that the caller will pick, the listing may lack the other packages. */
export async function listSource(
  spec: SourceSpec,
  source: Source,
  names: readonly string[] = [],
): Promise<SourceListing> {
  const reading = readingOf(spec, source);
  const { path = "" } = reading;
  const label = path ? `${spec.location}/${path}` : spec.location || source.origin.source;
  const picked =
    names.length > 0 || reading.pick ? [...names, ...(reading.pick ? [reading.pick] : [])] : undefined;
  const found = (picked && (await namedIn(source, path, picked))) ?? (await candidatesIn(source, path));
  return { label, source, reading, ...found };
}

/** Looks only for these packages. The result is undefined if it takes a search for all to know what a name means. */
async function namedIn(
  source: Source,
  path: string,
  typed: readonly string[],
): Promise<Discovery | undefined> {
  const wanted = typed.map(splitId);
  const isUsual = ({ kind, name }: (typeof wanted)[number]): boolean =>
    name !== "*" && (!kind || kind === "plugin" || !KINDS[kind].sinceVersion2);
  if (!source.snapshot?.prefetch || !wanted.every(isUsual)) return undefined;
  const found = await source.discover(
    path,
    wanted.map(({ name }) => name),
  );
  const candidates = inRankOrder(found.candidates);
  const isCertain = ({ kind, name }: (typeof wanted)[number]): boolean => {
    const [first] = candidatesNamed(candidates, name, kind);
    return first !== undefined && !first.broken && (kind === "plugin" || precedenceOf(first) === 0);
  };
  return wanted.every(isCertain) ? { ...found, candidates } : undefined;
}

/** Whether it is in a folder such as .claude/skills, where authors put a copy for each client or their own installs. */
export const inClientFolder = ({ path }: Candidate): boolean =>
  /(^|\/)\.[^/]+\/([^/]+\/)?skills?\//.test(path);

/** Lower is likelier to be the original. */
function rankOf(candidate: Candidate): number {
  const depth = candidate.path === "" ? 0 : candidate.path.split("/").length;
  const rank = (candidate.broken ? 100_000 : 0) + (candidate.declared ? 0 : 1000) + depth * 4;
  if (!inClientFolder(candidate)) return rank;
  // Among copies at one depth, the one in the shared folder comes first, and then Claude Code's.
  if (/(^|\/)\.agents\/skills\//.test(candidate.path)) return rank + 10_001;
  return rank + (/(^|\/)\.claude\/skills\//.test(candidate.path) ? 10_002 : 10_003);
}

const isCopyOf = (candidate: Candidate, original: Candidate): boolean =>
  inClientFolder(candidate) ||
  (candidate.entryHash !== undefined && candidate.entryHash === original.entryHash);

/** Each package once, followed by any different packages that share its name. */
export function namesakes<T extends Candidate>({ candidates }: { candidates: readonly T[] }): [T, ...T[]][] {
  return [...groupBy(candidates, idOf).values()].map(([first, ...rest]) => [
    first,
    ...rest.filter((candidate) => !isCopyOf(candidate, first)),
  ]);
}

/** The packages that `typed` could mean: by their name, their path in the source, or failing those their folder. */
export function candidatesNamed(
  candidates: readonly Candidate[],
  typed: string,
  only?: KindName,
): Candidate[] {
  const { kind = only, name } = splitId(typed);
  const [folder, path, key] = [folderName(name), innerPath(name), diskKey(folderName(name))];
  const tests: ((candidate: Candidate) => boolean)[] = [
    (candidate) => candidate.name === folder,
    (candidate) => candidate.path === path,
    (candidate) => diskKey(candidate.name) === key,
    (candidate) =>
      diskKey(baseOf(candidate.path).replace(KINDS[candidate.kind].looseFiles?.ending ?? /$/, "")) === key &&
      hasEntryFile(candidate.kind) &&
      !isPlugin(candidate),
    (candidate) => diskKey(baseOf(candidate.path)) === key && isOneFile(candidate.kind),
  ];
  const all = candidates.filter((candidate) => kind === undefined || candidate.kind === kind);
  for (const [, equals] of [...groupBy(all, precedenceOf)].sort(([a], [b]) => a - b)) {
    const test = tests.find((one) => equals.some(one));
    if (test) return namesakes({ candidates: equals.filter(test) }).flat();
  }
  return [];
}

export function pickCandidate(
  ctx: Context,
  listing: SourceListing,
  typed: string,
  only?: KindName,
): Candidate {
  const { name } = splitId(typed);
  const [candidate, ...others] = candidatesNamed(listing.candidates, typed, only);
  if (!candidate) throw notFound(listing, typed, only);
  const ids = [...new Set([candidate, ...others].filter((one) => one.name === candidate.name).map(idOf))];
  if (ids.length > 1)
    throw new KitbagError(
      "PACKAGE_AMBIGUOUS",
      `in ${listing.label}, "${name}" could mean ${ids.join(" or ")}`,
      `put the kind before the name, as in \`-s ${ids[0]}\``,
    );
  const rivals = others.filter(
    (other) => !other.broken && (other.name !== candidate.name || rankOf(other) === rankOf(candidate)),
  );
  if (rivals.length > 0) {
    const paths = [candidate, ...rivals].map((one) => one.path);
    throw new KitbagError(
      "PACKAGE_AMBIGUOUS",
      `${listing.label} has several ${nounFor([candidate, ...rivals])}s that "${name}" could mean${indented(paths)}`,
    );
  }
  for (const other of others) ctx.report.warn("source/same-name", sameNameWarning(other, candidate));
  return candidate;
}

function notFound(
  { label, candidates, reading }: SourceListing,
  typed: string,
  only?: KindName,
): KitbagError {
  const { kind = only, name } = splitId(typed);
  const noun = kind ? KINDS[kind].noun : nounFor(candidates);
  const names = candidates.map((candidate) => candidate.name);
  const ofOtherKind = candidates[names.indexOf(name)];
  const tip = ofOtherKind ? `; did you mean "${idOf(ofOtherKind)}"?` : didYouMean(name, names);
  return new KitbagError(
    "PACKAGE_NOT_FOUND",
    `${label} has no ${noun} "${name}"${tip}\n  it has: ${listSome([...new Set(candidates.map(labelOf))], 30) || "none"}`,
    typed === reading.pick
      ? `"@" names a package; a tag or a branch goes after "#", as in #${typed}`
      : undefined,
  );
}

/** The warning for a package that is skipped because another has the same name. */
export const sameNameWarning = (candidate: Candidate, chosen: Candidate): string =>
  `${candidate.path} is also named "${candidate.name}", and ${chosen.path || "the root"} was taken; add it with \`-s ${hasEntryFile(candidate.kind) ? "" : `${candidate.kind}:`}${candidate.path || "."} --as <other-name>\``;

/** The candidates that `--all` and a lone package count: those of the kinds of 0.1.0 or, without any, the others. */
export function usualCandidates({ candidates, plugins }: Discovery): Candidate[] {
  const first = candidates.filter(({ isOptIn }) => !isOptIn);
  if (first.length > 0) return first;
  const here = plugins.filter(({ elsewhere, broken }) => !elsewhere && !broken);
  // A plugin brings its parts, and one in another source is taken only by name.
  return candidates.filter((candidate) =>
    isPlugin(candidate)
      ? here.some(({ name }) => folderName(name) === candidate.name)
      : !here.some((plugin) => isMember(candidate, plugin)),
  );
}

export function isMember({ kind, name, path }: Candidate, plugin: Plugin): boolean {
  if (plugin.elsewhere || plugin.broken || isPlugin({ kind })) return false;
  if (isServer({ kind }))
    return path === plugin.path && plugin.servers.some((server) => folderName(server.name) === name);
  if (kind === "hook") return plugin.hooks.some(({ file }) => parentOf(file) === path);
  return (
    plugin.looseFiles.some((file) => file.path === path) ||
    path === plugin.path ||
    plugin.skills.some((folder) => isAtOrBelow(path, folder))
  );
}

export function noPackages({ label, source: { folder }, plugins }: SourceListing): KitbagError {
  const listed = plugins.flatMap(({ name, elsewhere }) => (elsewhere ? name : []));
  if (listed.length > 0) {
    const message = `${label} holds no packages, and points to plugins in other sources: ${listSome(listed, 30)}`;
    return new KitbagError("NO_PACKAGES", message, `take one by name, as in \`-s plugin:${listed[0]}\``);
  }
  const isBareRepository =
    folder !== undefined && ["HEAD", "objects"].every((name) => exists(join(folder, name)));
  const hint = isBareRepository
    ? `to read it as a git repository, write file://${folder}`
    : WHAT_IS_A_PACKAGE;
  return new KitbagError("NO_PACKAGES", `no packages found in ${label}`, hint);
}
