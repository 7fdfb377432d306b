/** Packages from a repository, an archive, a site or another registry, in the form that `publish` sends. */

import type { License } from "../../check/policy/licenses.ts";
import { ownLicense } from "../../check/policy/licenses.ts";
import { KitbagError } from "../../core/errors.ts";
import { leftOutByName } from "../../core/files/left-out.ts";
import { absolutePath } from "../../core/paths.ts";
import { parseSource } from "../../core/source-spec.ts";
import { count, listSome, oneLine } from "../../core/text.ts";
import type { TreeFile } from "../../core/tree.ts";
import { makeTree } from "../../core/tree.ts";
import { once, remember } from "../../core/values.ts";
import { withSources } from "../../engine/project-view.ts";
import { openTyped } from "../../engine/resolve/candidates.ts";
import { publishedRelease } from "../../engine/review/yank-status.ts";
import type { Context } from "../../host/context.ts";
import { exists, lstat, realPath } from "../../host/files.ts";
import type { Named } from "../../kinds/kinds.ts";
import { hasEntryFile, KINDS, labelOf } from "../../kinds/kinds.ts";
import { whyLeftOut } from "../../pack/choose-files.ts";
import { ignoreFiles } from "../../pack/ignore-files.ts";
import type { Origin } from "../../project/lock.ts";
import { describeOrigin, isRelease } from "../../project/lock.ts";
import type { Scope } from "../../project/scope.ts";
import type { About, MirrorOrigin } from "../../protocol/wire.ts";
import { prefetchPackages } from "../../sources/snapshot-source.ts";
import type { Candidate, MinimumAge, Source } from "../../sources/source.ts";
import { propertiesOf } from "../../sources/source-types.ts";
import type { Sources } from "../../sources/sources.ts";
import { type AuthoredPackage, asPackageFault } from "../authoring/authored.ts";
import { selectPackages } from "../install/select.ts";

export interface OutsidePackage extends AuthoredPackage {
  /** Undefined for a source that nobody else could fetch, such as an archive on this disk. */
  upstream(): Promise<MirrorOrigin | undefined>;
  /** Also the files that the registry leaves out, so that it knows the digest which a lock has for the upstream. */
  allFiles(): Promise<readonly TreeFile[]>;
}

export const isOutside = (pkg: AuthoredPackage): pkg is OutsidePackage => "upstream" in pkg;

/**
 * Whether `publish` should fetch this as `add` would. A path that is mistyped must never be taken for a stranger's
 * repository, as `skills/pfd` could, nor a bare name for a package of the registry itself.
 */
export function isOutsideSource(ctx: Context, typed: string): boolean {
  const isHere = (path: string): boolean => exists(absolutePath(path, ctx.cwd, ctx.home));
  if (isHere(typed))
    return (
      /\.(zip|tgz|tar|tar\.gz)$/i.test(typed) &&
      !lstat(realPath(absolutePath(typed, ctx.cwd, ctx.home)))?.isDirectory()
    );
  if (!/[/:]/.test(typed) || isHere(typed.split(/[/\\]/, 1)[0] ?? "")) return false;
  const { local, location } = parseSource(typed);
  return !local && location !== "";
}

/** Opens sources under the stricter `min-age` of this machine's policies and the registry's. */
export function withMirrorSources<T>(
  ctx: Context,
  scope: Scope,
  about: About | undefined,
  work: (sources: Sources) => Promise<T>,
): Promise<T> {
  if (about && about.minAgeDays === undefined)
    throw new KitbagError(
      "NO_REGISTRY",
      `${about.url} is too old to record where a package came from`,
      "ask its operator to upgrade it",
    );
  const days = about?.minAgeDays ?? 0;
  const ofRegistry =
    days > 0
      ? {
          cutoff: Date.now() - days * 86_400_000,
          reason: `the registry's policy.min-age asks for ${count(days, "day")}`,
        }
      : undefined;
  return withSources(ctx, scope, (sources) => {
    const { rules } = sources;
    const minimumAge = async (): Promise<MinimumAge | undefined> =>
      [await rules.minimumAge(), ofRegistry]
        .filter((age) => age !== undefined)
        .sort((a, b) => a.cutoff - b.cutoff)[0];
    sources.rules = { ...rules, minimumAge };
    return work(sources);
  });
}

/** The packages that `names` or `all` choose from a source, as `add` would choose them. */
export async function outsidePackages(
  sources: Sources,
  typed: string,
  names: readonly string[],
  all: boolean,
): Promise<OutsidePackage[]> {
  const { ctx, scope } = sources;
  const isBareArchive = exists(absolutePath(typed, ctx.cwd, ctx.home)) && !parseSource(typed).local;
  const listing = await openTyped(
    ctx,
    scope,
    sources,
    isBareArchive ? `./${typed}` : typed,
    () => new Set(),
    { names: all ? [] : names },
  );
  const selections = await selectPackages(ctx, listing, { names, all }, undefined);
  const [candidates = [], servers = []] = [true, false].map((isPackage) =>
    selections.flatMap(({ candidate }) => (hasEntryFile(candidate.kind) === isPackage ? candidate : [])),
  );
  if (servers.length > 0)
    ctx.report.warn(
      "publish/servers",
      `a registry holds ${listSome(servers.map(labelOf))} only inside their plugin; take that with \`-s plugin:<name>\``,
    );
  if (candidates.length === 0)
    throw new KitbagError(
      "NO_PACKAGES",
      `${listing.label} has only MCP servers, which a registry does not hold`,
    );
  await prefetchPackages(listing.source, candidates);
  return candidates.map((candidate) => outsidePackage(sources, listing.source, candidate));
}

const licenseFinders = new WeakMap<
  Sources,
  Promise<(source: Source, path: string) => Promise<License | undefined>>
>();

export function outsidePackage(sources: Sources, source: Source, candidate: Candidate): OutsidePackage {
  const { kind, path, broken } = candidate;
  const { origin } = source;
  const fetch = once(async () => {
    if (broken) throw broken;
    await refuseYoungRelease(sources, origin, candidate);
    return source.fetch(candidate, sources);
  });
  const publishable = once(async () => {
    const { canonical, summary } = await fetch();
    const ignoredBy = ignoreFiles((inner) => canonical.files.find((file) => file.path === inner)?.bytes, "");
    const reasons = canonical.files.map((file) => whyLeftOut(candidate, file.path, ignoredBy));
    const tree = makeTree(canonical.files.filter((_, at) => !reasons[at]));
    return { summary, tree, leftOut: reasons.filter((reason) => reason !== undefined) };
  });
  async function licenseOf(): Promise<string | undefined> {
    const { canonical, summary } = await fetch();
    const findAround = await remember(licenseFinders, sources, async () =>
      (await import("../../engine/review/licenses.ts")).sourceLicenseFinder(sources.ctx),
    );
    const own = ownLicense(canonical.files, summary.license);
    const found = own ?? (propertiesOf(origin).hasSurroundings ? await findAround(source, path) : undefined);
    return found && oneLine(found.expression).slice(0, 255);
  }
  return {
    ...candidate,
    folder: `${origin.source}#${path}`,
    shown: describeOrigin({ ...origin, path }),
    // Its folder's name is the upstream's business.
    isRepository: true,
    isAside: false,
    fetch,
    publishable,
    read: async () => {
      try {
        return {
          kind,
          entry: KINDS[kind].entry,
          files: (await publishable()).tree.files,
          diagnostics: (await fetch()).diagnostics,
        };
      } catch (error) {
        return asPackageFault(error);
      }
    },
    allFiles: async () => (await fetch()).canonical.files.filter((file) => !leftOutByName(file.path)),
    async upstream() {
      const type = FOLLOWED_TYPES.find((one) => one === origin.type);
      if (!type || parseSource(origin.source).local) return undefined;
      const version = isRelease(origin) ? origin.version : undefined;
      return {
        type,
        source: origin.source,
        ref: origin.ref,
        commit: origin.commit,
        version,
        path,
        license: await licenseOf(),
      };
    },
  };
}

const FOLLOWED_TYPES = ["git", "archive", "site", "registry"] as const;

/** A repository is opened at a commit that is old enough, but a registry at its best version. */
async function refuseYoungRelease(sources: Sources, origin: Origin, { kind, name }: Named): Promise<void> {
  const age = await sources.minimumAge();
  const release =
    age && isRelease(origin)
      ? await publishedRelease(sources, { kind, name, path: "", ...origin })
      : undefined;
  if (age && release && Date.parse(release.publishedAt) > age.cutoff)
    throw new KitbagError(
      "POLICY_DENIED",
      `${labelOf({ kind, name })} ${release.version} is from ${release.publishedAt.slice(0, 10)}, and ${age.reason}`,
      "wait, or ask for an older version",
    );
}
