/**
 * The way in to every source. It opens each at most once for a command, and applies the policy and the registry's
 * mirror, so that no caller has to. What differs between types of source is in `source-types.ts`.
 */

import { KitbagError } from "../core/errors.ts";
import {
  isGenerated,
  isOnThisMachine,
  isRefName,
  parseSource,
  type SourceSpec,
} from "../core/source-spec.ts";
import { remember } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { limiter } from "../host/pacing.ts";
import type { Origin } from "../project/lock.ts";
import { isRelease, type Locked } from "../project/lock.ts";
import type { Scope } from "../project/scope.ts";
import { detectLocal, probeUrl } from "./detect.ts";
import type { GitRepository, WantedCommit } from "./git/git.ts";
import type { RemoteRegistry } from "./registry/registry.ts";
import type { Address, LockedGroup, MinimumAge, OtherSources, Source, Upstream } from "./source.ts";
import { SOURCES, type SourceContext } from "./source-types.ts";

export interface SourceRules {
  usualRegistry(): string | undefined;
  /** Throws where a policy rules out this remote source. */
  checkAllowed(location: string): Promise<void>;
  minimumAge(): Promise<MinimumAge | undefined>;
}

export class Sources implements SourceContext, OtherSources {
  private readonly opened = new Map<string, Promise<Source>>();
  private readonly registries = new Map<string, Promise<RemoteRegistry>>();
  readonly members: Sources[] = [];

  /** `rules` are replaced when a preset brings others. */
  constructor(
    readonly ctx: Context,
    readonly scope: Scope,
    public rules: SourceRules,
    private readonly repositories = new Map<string, Promise<GitRepository>>(),
    private readonly limit = limiter(16),
    private readonly ofRoot?: Sources,
  ) {}

  /** The sources of a workspace's member. Each repository is still asked once, and so is a registry if the `rules` are the root's. */
  forMember(scope: Scope, rules: SourceRules, hasRootsRules: boolean): Sources {
    const member = new Sources(
      this.ctx,
      scope,
      rules,
      this.repositories,
      this.limit,
      hasRootsRules ? this : undefined,
    );
    this.members.push(member);
    return member;
  }

  minimumAge(): Promise<MinimumAge | undefined> {
    return this.rules.minimumAge();
  }

  /** The source as it is now. A relative path starts at `from`, or else at the manifest. */
  open(spec: SourceSpec, from?: string): Promise<Source> {
    // Questions to a registry are batched into one request, so they must not wait for each other.
    if (spec.type === "registry") return SOURCES.registry.open(this, spec);
    if (this.ofRoot && !spec.local && !isGenerated(spec.type)) return this.ofRoot.open(spec);
    const key = JSON.stringify([spec.type, spec.location, from, spec.readings.map(({ ref }) => ref)]);
    return this.checkPolicy(spec).then(() => this.openOnce(key, spec, from));
  }

  private openOnce(key: string, spec: SourceSpec, from: string | undefined): Promise<Source> {
    return remember(this.opened, key, () =>
      this.limit(async () => {
        const known = spec.local ? detectLocal(spec, this.scope.locate(spec.location, from)) : spec;
        if (known.type !== "url") return SOURCES[known.type].open(this, known, from);
        return probeUrl(spec.location, (type) => SOURCES[type].open(this, { ...spec, type }));
      }),
    );
  }

  /** The source of a locked package. `others` are further packages from it, which can come in the same fetch. */
  async openLocked(spec: SourceSpec, locked: Locked, others: () => Locked[] = () => []): Promise<Source> {
    const { reopen } = SOURCES[locked.type];
    if (!reopen) return this.open({ ...spec, type: locked.type, readings: [{}] });
    await this.checkPolicy({ ...spec, type: locked.type });
    return this.limit(() => reopen(this, spec, locked, others));
  }

  /** A repository at a commit that the lock does not name yet, such as a `pin` in the manifest. */
  async openCommit(spec: SourceSpec, wanted: WantedCommit): Promise<Source> {
    const repository = await this.repository(spec);
    return this.limit(() => repository.openCommit(wanted));
  }

  async openOther({ source, ref, commit, sha256 }: Address, from: Origin): Promise<Source> {
    const refuse = (why: string): KitbagError =>
      new KitbagError("SOURCE_INVALID", `${from.source} ${why}`, "tell whoever keeps it");
    const spec = parseSource(source);
    // A remote source must not make kitbag read this machine's files.
    if (isOnThisMachine(source) && !isOnThisMachine(from.source))
      throw refuse(`names a place on this machine, ${source}`);
    if (spec.type === "registry" || isGenerated(spec.type))
      throw refuse(`names ${source}, which is no repository or archive`);
    if (ref !== undefined && !isRefName(ref))
      throw refuse(`has a ref for ${spec.location} that is not valid`);
    if (commit !== undefined) return this.openCommit(spec, { commit, ref, name: spec.location });
    if (sha256 === undefined)
      return this.open({
        ...spec,
        type: spec.local ? spec.type : "git",
        readings: [{ ref: ref ?? spec.readings[0].ref }],
      });
    const archive = await this.open({ ...spec, type: "archive" });
    if (sha256 === "" || archive.archiveHash === sha256.toLowerCase()) return archive;
    throw new KitbagError(
      "DIGEST_MISMATCH",
      `${spec.location} does not have the sha256 that ${from.source} gives for it\n  listed ${sha256}\n  found  ${archive.archiveHash}`,
      "tell whoever keeps that marketplace",
    );
  }

  /** Where to look for newer versions of packages that come from one source. A registry's are in its index instead. */
  async upstreamOf(spec: SourceSpec, group: LockedGroup): Promise<Upstream[]> {
    await this.checkPolicy(spec);
    const found = await SOURCES[group[0].type].upstream?.(this, spec, group);
    if (found) return found;
    const source = await this.openLocked(spec, group[0]);
    return group.map((locked) => ({ locked, source }));
  }

  get usualRegistry(): string | undefined {
    return this.rules.usualRegistry();
  }

  /** The usual registry, if this package came from it. Where there is none yet, any registry counts. */
  usualRegistryOf(origin: Locked): string | undefined {
    if (origin.type === "shelf") return this.usualRegistry;
    return isRelease(origin) && origin.source === (this.usualRegistry ?? origin.source)
      ? origin.source
      : undefined;
  }

  /** The registry that `--registry` names is a mirror of the usual one, and is contacted in its place. */
  registry(url: string): Promise<RemoteRegistry> {
    if (this.ofRoot) return this.ofRoot.registry(url);
    return remember(this.registries, url, async () => {
      const { RemoteRegistry } = await import("./registry/registry.ts");
      const address = this.ctx.registry && url === this.usualRegistry ? this.ctx.registry : url;
      return new RemoteRegistry(this.ctx, url, address, () => this.rules.checkAllowed(url));
    });
  }

  /** Whether any registry that this command has used is known to have recalled a version. */
  async knowsOfRecalls(): Promise<boolean> {
    const registries = await Promise.allSettled(
      [this, ...this.members].flatMap((one) => [...one.registries.values()]),
    );
    return registries.some((result) => result.status === "fulfilled" && result.value.index.hasRecalls());
  }

  /** A shelf folder's own and inherited recipes, as one text. */
  async recipesIn(folder: string): Promise<string> {
    return (await import("./registry/shelf.ts")).recipesIn(this, folder);
  }

  async repository(spec: SourceSpec): Promise<GitRepository> {
    await this.rules.checkAllowed(spec.location);
    return this.ownRepository(spec);
  }

  /** For the repository that the project itself lies in, which no policy rules out. */
  ownRepository(spec: SourceSpec): Promise<GitRepository> {
    return remember(
      this.repositories,
      spec.location,
      async () => new (await import("./git/git.ts")).GitRepository(this.ctx, spec),
    );
  }

  async close(): Promise<void> {
    for (const repository of this.repositories.values()) (await repository).close();
  }

  /** A registry is checked before each request instead, because what it said earlier can be read without contacting it. */
  private async checkPolicy({ local, type, location }: SourceSpec): Promise<void> {
    if (!local && type !== "registry") await this.rules.checkAllowed(location);
  }
}
