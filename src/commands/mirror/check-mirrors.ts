/** Compares mirrored packages with their upstreams. Only this machine fetches; the registry never does. */
import { isError, KitbagError } from "../../core/errors.ts";
import { isLoopback } from "../../core/registry-url.ts";
import type { SourceSpec } from "../../core/source-spec.ts";
import { isGenerated, isRefName, parseSource } from "../../core/source-spec.ts";
import { compareText } from "../../core/text.ts";
import { groupBy } from "../../core/values.ts";
import { candidatesIn } from "../../engine/resolve/candidates.ts";
import { idOf, labelOf } from "../../kinds/kinds.ts";
import type { Locked } from "../../project/lock.ts";
import type { Mirror } from "../../protocol/usage.ts";
import type { Source, Upstream } from "../../sources/source.ts";
import type { Sources } from "../../sources/sources.ts";
import { asPackageFault } from "../authoring/authored.ts";
import type { OutsidePackage } from "./outside-packages.ts";
import { outsidePackage } from "./outside-packages.ts";

export interface MirrorState {
  readonly mirror: Mirror;
  readonly status: "current" | "outdated" | "held" | "rejected" | "rewritten" | "vanished" | "unreachable";
  /** What upstream has now, where that could be sent. */
  readonly next?: OutsidePackage;
  /** A higher tag than the one that the mirror follows. */
  readonly latest?: string;
  readonly message?: string;
}

/** With `takesLatest`, a mirror that follows a tag is compared with the highest tag. */
export async function checkMirrors(
  sources: Sources,
  registry: string,
  mirrors: readonly Mirror[],
  takesLatest: boolean,
): Promise<MirrorState[]> {
  const groups = [...groupBy(mirrors, ({ upstream }) => `${upstream.type} ${upstream.source}`).values()];
  const checked = groups.map(async (group) => {
    const found = upstreamsOf(sources, registry, group);
    const states: MirrorState[] = [];
    for (const [at, mirror] of group.entries())
      try {
        states.push(await compare(sources, mirror, await (await found)[at]?.(), takesLatest));
      } catch (error) {
        if (!isError(error)) throw error;
        const isGone = isError(
          error,
          "SOURCE_NOT_FOUND",
          "PACKAGE_NOT_FOUND",
          "REF_NOT_FOUND",
          "VERSION_NOT_FOUND",
          "RECALLED",
        );
        states.push({ mirror, status: isGone ? "vanished" : "unreachable", message: error.inline });
      }
    return states;
  });
  return (await Promise.all(checked)).flat().sort((a, b) => compareText(a.mirror.name, b.mirror.name));
}

/** The mirror as if a project had locked it from its upstream, which is what the sources can answer questions about. */
const asLocked = ({ kind, name, digest, upstream }: Mirror): Locked =>
  ({
    kind,
    name,
    digest,
    type: upstream.type,
    source: upstream.source,
    ref: upstream.ref,
    path: upstream.path,
    commit: upstream.commit,
  }) as Locked;

/** The address comes from the registry, where any maintainer can have written it. So it must not lead to this machine's files. */
function specFor({ upstream: { type, source, ref } }: Mirror, registry: string): SourceSpec {
  const spec = parseSource(source);
  const isFile = /^(git\+)?file:/i.test(spec.location) && !isLoopback(new URL(registry).host);
  if (spec.local || isFile || isGenerated(spec.type) || (ref !== undefined && !isRefName(ref)))
    throw new KitbagError(
      "SOURCE_INVALID",
      `its upstream ${source} is no address that kitbag follows for a registry`,
    );
  return { ...spec, type };
}

/** One answer for each mirror of a group, which all have one source. */
async function upstreamsOf(
  sources: Sources,
  registry: string,
  group: readonly [Mirror, ...Mirror[]],
): Promise<(() => Promise<Upstream>)[]> {
  const [spec] = group.map((mirror) => specFor(mirror, registry)) as [SourceSpec];
  const locked = group.map(asLocked) as [Locked, ...Locked[]];
  if (group[0].upstream.type === "registry")
    return locked.map((one) => async () => ({
      locked: one,
      source: await sources.open({ ...spec, readings: [{ pick: idOf(one) }] }),
    }));
  return (await sources.upstreamOf(spec, locked)).map((upstream) => async () => upstream);
}

async function compare(
  sources: Sources,
  mirror: Mirror,
  found: Upstream | undefined,
  takesLatest: boolean,
): Promise<MirrorState> {
  const { rewritten, deletedRef, tooYoung } = found ?? {};
  const isTag =
    found?.latest !== undefined && found.latest.source.origin.commit !== found.latest.source.origin.ref;
  const state = { mirror, latest: isTag && !takesLatest ? found?.latest?.label : undefined };
  const source = (takesLatest && found?.latest?.source) || found?.source;
  const { source: address, commit } = mirror.upstream;
  if (deletedRef && !source)
    return { ...state, status: "vanished", message: `${address} no longer has ${deletedRef}` };
  const next = source && (await packageIn(sources, source, mirror));
  if (rewritten) {
    const what = rewritten === "tag-moved" ? "its tag was moved" : "its history was rewritten";
    return {
      ...state,
      next,
      status: "rewritten",
      message: `${address} no longer leads to ${commit?.slice(0, 7)}, since ${what}`,
    };
  }
  const digest = next && (await digestOrFault(next));
  if (!next || digest === mirror.digest)
    return { ...state, status: tooYoung ? "held" : "current", message: tooYoung };
  if (digest instanceof KitbagError && digest.code === "POLICY_DENIED")
    return { ...state, status: "held", message: digest.message };
  if (typeof digest === "string" && mirror.rejected.includes(digest))
    return { ...state, status: "rejected", message: "a reviewer has rejected what upstream has now" };
  if (commit && !(await wasThere(sources, mirror)))
    return {
      ...state,
      next,
      status: "rewritten",
      message: `${address} at ${commit.slice(0, 7)} does not have the files that were mirrored`,
    };
  return { ...state, next, status: "outdated", message: tooYoung };
}

/** A package that has broken upstream has still moved. Sending it then says what is wrong. */
const digestOrFault = (pkg: OutsidePackage): Promise<string | KitbagError> =>
  pkg.publishable().then(({ tree }) => tree.digest, asPackageFault);

const sourceAsMirrored = (sources: Sources, mirror: Mirror): Promise<Source> =>
  sources.openLocked(
    { ...parseSource(mirror.upstream.source), type: mirror.upstream.type },
    asLocked(mirror),
  );

/** Whether another package of this name lay at `path` already. The mirrored one has then not moved there. */
async function wasNamesake(sources: Sources, mirror: Mirror, path: string): Promise<boolean> {
  if (path === mirror.upstream.path || !mirror.upstream.commit) return false;
  try {
    const { candidates } = await candidatesIn(await sourceAsMirrored(sources, mirror), path);
    return candidates.some((one) => one.path === path && idOf(one) === idOf(mirror));
  } catch (error) {
    if (isError(error, "SOURCE_NOT_FOUND", "PACKAGE_NOT_FOUND", "REF_NOT_FOUND")) return false;
    throw error;
  }
}

/** Looks at its old path, and then by its name in case it has moved. */
async function packageIn(sources: Sources, source: Source, mirror: Mirror): Promise<OutsidePackage> {
  for (const path of new Set([mirror.upstream.path, ""])) {
    const { candidates = [] } = await candidatesIn(source, path).catch((error: unknown) =>
      isError(error, "SOURCE_NOT_FOUND", "PACKAGE_NOT_FOUND") ? { candidates: [] } : Promise.reject(error),
    );
    const candidate = candidates.find((one) => idOf(one) === idOf(mirror));
    if (candidate && !(await wasNamesake(sources, mirror, candidate.path)))
      return outsidePackage(sources, source, candidate);
  }
  throw new KitbagError("PACKAGE_NOT_FOUND", `${mirror.upstream.source} no longer has ${labelOf(mirror)}`);
}

/**
 * Whether the recorded commit really has the mirrored files. Without this, somebody could name a private repository as
 * their package's upstream, and have a job that can read it publish its contents to them.
 */
async function wasThere(sources: Sources, mirror: Mirror): Promise<boolean> {
  const { kind, name, upstream } = mirror;
  const source = await sourceAsMirrored(sources, mirror);
  const earlier = outsidePackage(sources, source, { kind, name, path: upstream.path, description: "" });
  return (await digestOrFault(earlier)) === mirror.digest;
}
