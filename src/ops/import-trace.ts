/** Finds the version in a source that somebody's copy of a package started from. */
import { isError, KitbagError } from "../core/errors.ts";
import { specOf } from "../core/manifest.ts";
import { isLitter } from "../core/paths.ts";
import { isRefName } from "../core/source-spec.ts";
import { sha256, type Tree, withLf } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { inRange, newestTag } from "../resolve/versions.ts";
import { findByHash, skillsHash, versionsOf } from "../sources/git-history.ts";
import type { Fetched, Offer, Source } from "../sources/source.ts";
import type { Sources } from "../sources/sources.ts";
import { type Claim, skillsFolder } from "./import-claims.ts";
import { namesakes, offersIn, offersNamed } from "./offers.ts";

/** Comparing a copy with a version reads all of it, so fewer are tried than by hash. */
const MOST_COMPARED = 100;

export interface Traced {
  readonly source: Source;
  readonly path: string;
  readonly fetched: Fetched;
  /** Without it, this is only the source's present version. */
  readonly isBase: boolean;
}

export class Tracer {
  constructor(
    private readonly ctx: Context,
    private readonly sources: Sources,
  ) {}

  /** The skills that a claim to a whole source comes to. */
  async offersOf(claim: Claim): Promise<Offer[]> {
    const { source, path } = await this.open(claim);
    const { offers } = await offersIn(source, path ?? "");
    return namesakes({ offers }).flatMap(([offer]) =>
      offer.kind === claim.kind && !offer.broken ? offer : [],
    );
  }

  /** `copies` are the package as the user has it. */
  async trace(claim: Claim, copies: readonly Tree[]): Promise<Traced> {
    const { kind, name = "", hash, commit } = claim;
    const { source, path: known, ref } = await this.open(claim);
    const fetchFrom = async (from: Source, path: string): Promise<Traced | undefined> => {
      try {
        return { source: from, path, fetched: await from.fetch({ kind, name, path }), isBase: true };
      } catch (error) {
        if (isError(error, "PACKAGE_NOT_FOUND", "PACKAGE_INVALID")) return undefined;
        throw error;
      }
    };
    const byName = async (): Promise<Traced | undefined> => {
      const { offers } = await offersIn(source, "");
      const ofKind = offers.filter((offer) => offer.kind === kind);
      const offer =
        offersNamed(ofKind, claim.package ?? name)[0] ??
        ofKind.find((one) => skillsFolder(one.name) === name) ??
        (ofKind.length === 1 && source.origin.type === "archive" ? ofKind[0] : undefined);
      return offer && fetchFrom(source, offer.path);
    };
    const isCopied = ({ fetched: { tree } }: Traced): boolean =>
      copies.some((copy) => isSameText(copy, tree, claim.omits));
    const now = (known === undefined ? undefined : await fetchFrom(source, known)) ?? (await byName());
    const isFixed = commit !== undefined || source.origin.type === "archive";
    if (
      now &&
      (isFixed || (hash ? skillsHash(now.fetched.tree.files) === hash : isCopied(now) || copies.length === 0))
    )
      return now;

    const path = known ?? now?.path;
    if (source.origin.type === "git" && path !== undefined) {
      const repository = await this.sources.repository(specOf({ kind, name, source: claim.source ?? "" }));
      const stored = await repository.store.withHistory(ref ?? "HEAD");
      const versions = await versionsOf(this.ctx, stored, path);
      const at = async (one: string): Promise<Traced | undefined> =>
        fetchFrom(await repository.sourceAt({ ...stored, commit: one }, ref), path);
      const hashed = hash ? await findByHash(this.ctx, stored.gitDir, versions, path, hash) : undefined;
      const found = hashed === undefined ? undefined : await at(hashed);
      if (found) return found;
      for (const one of copies.length > 0 ? versions.slice(0, MOST_COMPARED) : []) {
        const earlier = await at(one);
        if (earlier && isCopied(earlier)) return earlier;
      }
    }
    if (now) return { ...now, isBase: isCopied(now) };
    throw new KitbagError(
      "PACKAGE_NOT_FOUND",
      `${source.origin.source} has no ${claim.package ?? name}, now or in the version that was installed`,
    );
  }

  private async open({
    kind,
    name = "",
    source = "",
    ref: asked,
    path,
    commit,
  }: Claim): Promise<{ source: Source; path?: string; ref?: string }> {
    const plain = specOf({ kind, name, source });
    let ref = plain.local ? undefined : (asked ?? plain.readings[0].ref);
    if (ref !== undefined && !isRefName(ref)) {
      const names = [...(await (await this.sources.repository(plain)).store.refs()).keys()];
      const tags = names.filter(
        (tag) => names.includes(`refs/tags/${tag}`) && inRange(/\d[\w.+-]*$/.exec(tag)?.[0], ref),
      );
      if (!tags[0]) throw new KitbagError("REF_NOT_FOUND", `${plain.location} has no tag in ${ref}`);
      ref = newestTag(tags, tags[0]) ?? tags[0];
    }
    const spec = specOf({ kind, name, source, ref });
    const pinned =
      commit && ({ kind, name, type: "git", source: spec.location, path: "", ref, commit } as const);
    const opened = await (pinned ? this.sources.openLocked(spec, pinned, () => []) : this.sources.open(spec));
    return { source: opened, ref, path: path ?? spec.readings[0].path };
  }
}

/** Whether a copy is that version, apart from modes, line ends and what its installer leaves out. */
function isSameText(copy: Tree, version: Tree, omits: RegExp | undefined): boolean {
  const spell = ({ files }: Tree): string =>
    String(
      files.flatMap(({ path, bytes }) =>
        omits?.test(path) || isLitter(path) ? [] : `${path} ${sha256(withLf(bytes) ?? bytes)}`,
      ),
    );
  return spell(copy) === spell(version);
}
