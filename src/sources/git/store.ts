/**
 * Fetches from one remote into the cache: commits with their trees first, and files only when they are asked for. Each
 * fetch tells the server what the cache has, so nothing comes twice. `stored.ts` describes the layout.
 */

import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KitbagError } from "../../core/errors.ts";
import { gitUrl, isCommitId, mayBeCommit } from "../../core/source-spec.ts";
import { loadHashing } from "../../core/tree.ts";
import type { Context } from "../../host/context.ts";
import {
  attempt,
  exists,
  ioError,
  listFolder,
  makeFolder,
  readIfPresent,
  removeAll,
  removeIfEmpty,
  rename,
  uniqueName,
} from "../../host/files.ts";
import type { GitResult } from "../../host/git.ts";
import { gitReason, runGit } from "../../host/git.ts";
import { onEarlyExit } from "../../host/lifetime.ts";
import { cacheFolder, markUsed, notCached } from "../../store/cache-layout.ts";
import type { GitRemote } from "./remote.ts";
import {
  BORROWING,
  borrowObjects,
  createBare,
  folderFor,
  isBorrowing,
  readCached,
  readPins,
  repositoriesIn,
  requireWorkingGit,
  SHARED_OBJECTS,
  type StoredCommit,
  unreadableCache,
  writePins,
} from "./stored.ts";

/** The depth of a fetch that checks for updates. */
const RECENT = 100;
/** The depth that git reads as "no limit". */
const EVERYTHING = 2 ** 31 - 1;
/** The server is told of the commits from this many of the latest fetches. */
const KNOWN_FETCHES = 8;

const WITHOUT_FILES = "--filter=blob:none";
/** Without this, git refuses the commits of a server that is itself a shallow clone. */
const AS_DEEP_AS_THE_SERVER = "--update-shallow";

const UNKNOWN_NAME = /couldn't find remote ref|not our ref|unadvertised object|no such remote ref/i;
const CANNOT_SHALLOW = /does not support (shallow|--depth)/i;
const REFUSES_FILTER = /filter '.*' not supported|filtering capability/i;
const IGNORES_FILTER = /filtering not recognized by server/;
/** The server left out something that the cache was said to have, and lacks. */
const LACKS_BASE =
  /unresolved delta|did not send all necessary|bad object|corrupt|unable to read|could not parse|inflate|shallow line|in shallow list/i;

type Pins = Map<string, string>;
const refOf = (index: number): string => `refs/kitbag/${index}`;
const refspecsOf = (names: readonly string[]): string[] =>
  names.map((name, index) => `+${name}:${refOf(index)}`);

export class GitStore {
  private readonly folder: string;
  /** Where this command started the store, it knows what files that holds: "all", or else those that it has fetched. */
  private knownFiles?: "all" | Set<string>;

  constructor(
    private readonly ctx: Context,
    private readonly remote: GitRemote,
  ) {
    this.folder = join(cacheFolder(ctx, "git"), folderFor(gitUrl(remote.location).replace(/\.git$/, "")));
  }

  /** The remote's refs; offline, the ones that were fetched before. */
  async refs(): Promise<ReadonlyMap<string, string>> {
    if (this.ctx.offline)
      return new Map(
        repositoriesIn(this.folder)
          .toReversed()
          .flatMap(({ pins }) => [...pins]),
      );
    // Git would otherwise read the configuration of the repository in the current folder.
    return this.remote.listRefs(join(this.folder, "no-repository"));
  }

  /** What `name` (HEAD, a branch, a tag or a commit) stood for when it was last fetched. */
  lastKnown(name: string): StoredCommit | undefined {
    const { gitDir, pins } = repositoriesIn(this.folder).find(({ pins }) => pins.has(name)) ?? {};
    const commit = pins?.get(name);
    return gitDir && commit ? { gitDir, commit } : undefined;
  }

  /** What `name` stands for now. */
  async current(name: string): Promise<StoredCommit> {
    if (repositoriesIn(this.folder).length > 0) {
      const commit = isCommitId(name) ? name : (await this.refs()).get(name);
      const found = commit && this.find(commit);
      if (found && !this.ctx.offline) this.repin(found, name);
      if (found) return found;
    }
    const found = (await this.fetch([name])).get(name);
    if (found) return found;
    const what =
      name === "HEAD" ? "no default branch; it may be empty" : `no branch, tag or commit "${name}"`;
    throw new KitbagError("REF_NOT_FOUND", `${this.remote.location} has ${what}`);
  }

  /** Those of these commits that the remote still has. Any that the cache lacks come in one fetch. */
  async commits(wanted: readonly string[]): Promise<ReadonlyMap<string, StoredCommit>> {
    const found = new Map(
      wanted.flatMap((commit) => {
        const stored = this.find(commit);
        return stored ? [[commit, stored] as const] : [];
      }),
    );
    const missing = wanted.filter((commit) => !found.has(commit));
    return missing.length === 0 ? found : new Map([...found, ...(await this.fetch(missing))]);
  }

  /** Brings these branches and tags in one fetch, with enough history to tell how most of them moved. */
  async prefetch(names: readonly string[]): Promise<void> {
    const refs = await this.refs();
    const missing = names.filter((name) => !this.find(refs.get(name) ?? ""));
    if (missing.length > 0) await this.fetch(missing, RECENT);
  }

  /** Whether the commit's history in the cache ends before its beginning. */
  isCutOff({ gitDir }: Pick<StoredCommit, "gitDir">): boolean {
    return exists(join(gitDir, "shallow"));
  }

  /** What `name` stands for now, with this many commits of its history. */
  async deepened(name: string, depth: number): Promise<StoredCommit> {
    return this.required(name, await this.fetch([name], depth));
  }

  /** Those of these files, by their ids, that the cache lacks. */
  async lacking({ gitDir }: StoredCommit, ids: readonly string[]): Promise<string[]> {
    const known = this.knownFiles;
    if (ids.length === 0 || known === "all" || !isBorrowing({ gitDir })) return [];
    if (known) return ids.filter((id) => !known.has(id));
    const args = [`--git-dir=${gitDir}`, "cat-file", "--batch-check=%(objectname)", "--buffer"];
    const { stdout } = await runGit(this.ctx, args, { input: `${ids.join("\n")}\n` });
    return Array.from(stdout.matchAll(/^(\w+) missing$/gm), ([, id = ""]) => id);
  }

  /** Fetches files by their ids. The result is false if the server does not give out single files. */
  fetchFiles(ids: readonly string[]): Promise<boolean> {
    return this.inScratch(async (scratch) => {
      createBare(scratch, ids[0]?.length === 64);
      const objects = join(this.folder, SHARED_OBJECTS);
      makeFolder(objects);
      const result = await this.remote.fetch(scratch, ids, [WITHOUT_FILES], objects);
      if (!result.ok && !UNKNOWN_NAME.test(result.stderr) && !LACKS_BASE.test(result.stderr))
        throw this.remote.failure(result);
      if (result.ok && this.knownFiles instanceof Set) for (const id of ids) this.knownFiles.add(id);
      return result.ok;
    });
  }

  /** The commit in a repository that has all of its files. */
  async withFiles(commit: string): Promise<StoredCommit> {
    const stored = this.find(commit);
    if (stored && !isBorrowing(stored)) return stored;
    return this.required(commit, await this.fetch([commit], 1, "with files"));
  }

  /** Removes a repository that cannot be read, and fetches the commit again. It gives undefined for one that is not the cache's. */
  async replaceDamaged({ gitDir, commit }: StoredCommit): Promise<StoredCommit | undefined> {
    if (dirname(gitDir) !== this.folder) return undefined;
    await requireWorkingGit(this.ctx, this.folder);
    // Another reader of the same objects may have replaced them already.
    if (exists(gitDir)) {
      const message = `a cached copy of ${this.remote.location} was damaged, and has been removed`;
      this.ctx.report.warn("cache/damaged", message);
      const sharing = repositoriesIn(this.folder)
        .filter(isBorrowing)
        .map((one) => one.gitDir);
      for (const path of isBorrowing({ gitDir }) ? [...sharing, join(this.folder, SHARED_OBJECTS)] : [gitDir])
        attempt(() => removeAll(path));
    }
    this.knownFiles = undefined;
    return this.required(commit, await this.commits([commit]));
  }

  /** What `name` stands for now, with all of its history and the files in that. */
  async withHistory(name: string): Promise<StoredCommit> {
    const { commit } = await this.current(name);
    const whole = repositoriesIn(this.folder).find(
      (one) => !isBorrowing(one) && !this.isCutOff(one) && [...one.pins.values()].includes(commit),
    );
    if (whole) return { gitDir: whole.gitDir, commit };
    if (this.ctx.offline) throw notCached(`the history of ${this.remote.location}`);
    return this.required(name, await this.fetch([name], EVERYTHING, "with files"));
  }

  /** Those of `commits` that are not in the history of `name`. Where the stored part cannot tell, the rest is fetched without its trees. */
  async lostFrom(name: string, commits: readonly string[]): Promise<string[]> {
    const lostIn = async (gitDir: string, tip: string): Promise<string[]> => {
      const history = await readCached(this.ctx, gitDir, "rev-list", tip);
      return commits.filter((commit) => !history.includes(commit));
    };
    let stored = await this.current(name);
    const lost = await lostIn(stored.gitDir, stored.commit).catch(async (error: unknown) => {
      stored = (await this.replaceDamaged(stored)) ?? (await Promise.reject(error));
      return lostIn(stored.gitDir, stored.commit);
    });
    if (lost.length === 0 || !this.isCutOff(stored)) return lost;
    return this.inScratch(async (scratch) => {
      createBare(scratch, stored.commit.length === 64);
      const fetch = (...flags: string[]) =>
        this.remote.fetch(scratch, [`+${name}:refs/tip`], [AS_DEEP_AS_THE_SERVER, ...flags]);
      let result = await fetch("--filter=tree:0");
      if (REFUSES_FILTER.test(result.stderr)) result = await fetch(WITHOUT_FILES);
      if (!result.ok) throw this.remote.failure(result);
      // A server that has only a part of the history cannot tell either.
      return this.isCutOff({ gitDir: scratch }) ? [] : lostIn(scratch, "refs/tip");
    });
  }

  private required(name: string, fetched: ReadonlyMap<string, StoredCommit>): StoredCommit {
    const stored = fetched.get(name);
    if (!stored) throw new KitbagError("REF_NOT_FOUND", `${this.remote.location} no longer has "${name}"`);
    return stored;
  }

  /** A repository with every file comes before one that may lack some. */
  private find(commit: string): StoredCommit | undefined {
    const having = repositoriesIn(this.folder).filter(({ pins }) => [...pins.values()].includes(commit));
    const { gitDir } = having.find((one) => !isBorrowing(one)) ?? having[0] ?? {};
    if (gitDir === undefined) return undefined;
    markUsed(this.folder);
    return { gitDir, commit };
  }

  /** Notes that a stored commit now goes by `name` too, for a later offline add. */
  private repin({ gitDir, commit }: StoredCommit, name: string): void {
    const pins = readPins(gitDir);
    if (pins.get(name) !== commit) attempt(() => writePins(gitDir, pins.set(name, commit)));
  }

  private async fetch(
    names: readonly string[],
    depth = 1,
    withFiles?: "with files",
  ): Promise<ReadonlyMap<string, StoredCommit>> {
    if (this.ctx.offline)
      throw notCached(this.remote.location + (names[0] === "HEAD" ? "" : ` at ${names[0]}`));
    const keep = (ending: string, fill: (scratch: string) => Promise<Pins | undefined>) =>
      this.inScratch(async (scratch) => {
        const pins = await fill(scratch);
        if (!pins) return undefined;
        const gitDir = join(this.folder, `${Date.now()}-${uniqueName()}${ending}`);
        writePins(scratch, pins);
        if (pins.size > 0) rename(scratch, gitDir);
        return new Map([...pins].map(([name, commit]) => [name, { gitDir, commit }]));
      });
    return (
      (withFiles ? undefined : await keep(BORROWING, (scratch) => this.fetchShared(scratch, names, depth))) ??
      (await keep(".git", (scratch) => this.fetchApart(scratch, names, depth))) ??
      new Map()
    );
  }

  private async inScratch<T>(work: (gitDir: string) => Promise<T>): Promise<T> {
    const partial = join(this.folder, `${uniqueName()}.partial`);
    const tidy = (): void => {
      attempt(() => removeAll(partial));
      // Another command that is fetching has a scratch repository here, and needs the folder for objects.
      if (listFolder(this.folder).some(({ name }) => name !== SHARED_OBJECTS)) return;
      for (const path of [`${SHARED_OBJECTS}/pack`, SHARED_OBJECTS, ""])
        removeIfEmpty(join(this.folder, path));
    };
    const forget = onEarlyExit(tidy);
    try {
      return await work(partial);
    } catch (error) {
      throw ioError(error, `write the cache in ${this.folder}`);
    } finally {
      forget();
      tidy();
    }
  }

  /** Fetches into the shared objects. The result is undefined if this server, or these names, need `fetchApart`. */
  private async fetchShared(
    gitDir: string,
    names: readonly string[],
    depth: number,
  ): Promise<Pins | undefined> {
    const objects = join(this.folder, SHARED_OBJECTS);
    const earlier = repositoriesIn(this.folder).filter(isBorrowing).slice(0, KNOWN_FETCHES);
    const known = new Set(earlier.flatMap(({ pins }) => [...pins.values()]));
    const isNew = !exists(objects);
    makeFolder(gitDir);
    makeFolder(objects);
    let isSha256 = [...known, ...names].some((name) => name.length === 64 && isCommitId(name));
    const fetch = (): Promise<GitResult> => {
      createBare(gitDir, isSha256);
      return this.remote.fetch(gitDir, refspecsOf(names), [`--depth=${depth}`, WITHOUT_FILES], objects);
    };
    // Git tells the server of the commits that its refs name, and of where their history is cut off.
    if (known.size > 0) {
      const cutOff = earlier.flatMap(
        (one) => readIfPresent(join(one.gitDir, "shallow"))?.toString().match(/\w+/g) ?? [],
      );
      writeFileSync(join(gitDir, "packed-refs"), [...known].map((id) => `${id} refs/known/${id}\n`).join(""));
      if (cutOff.length > 0) writeFileSync(join(gitDir, "shallow"), `${[...new Set(cutOff)].join("\n")}\n`);
    }
    const fetching = fetch();
    // Loading this while git works costs no time.
    loadHashing();
    let result = await fetching;
    if (!result.ok && /mismatched algorithms/.test(result.stderr) && known.size === 0) {
      isSha256 = true;
      result = await fetch();
    }
    if (!result.ok) {
      const { stderr } = result;
      if (UNKNOWN_NAME.test(stderr)) return names.every(mayBeCommit) ? undefined : new Map();
      if (
        [CANNOT_SHALLOW, REFUSES_FILTER, LACKS_BASE, /mismatched algorithms/].some((cause) =>
          cause.test(stderr),
        )
      )
        return undefined;
      throw this.remote.failure(result);
    }
    if (isNew || this.knownFiles === "all")
      this.knownFiles = IGNORES_FILTER.test(result.stderr) ? "all" : isNew ? new Set() : undefined;
    // Git has noted the remote in the configuration, and would fetch each missing file from it by itself.
    createBare(gitDir, isSha256);
    borrowObjects(gitDir);
    return this.pinsIn(
      gitDir,
      names,
      names.map((_, index) => refOf(index)),
    );
  }

  /** Fetches with every file, into a repository of its own. */
  private async fetchApart(gitDir: string, names: readonly string[], depth: number): Promise<Pins> {
    const fetch = (...flags: string[]): Promise<GitResult> =>
      this.remote.fetch(gitDir, refspecsOf(names), flags);
    createBare(
      gitDir,
      names.some((name) => name.length === 64 && isCommitId(name)),
    );
    let result = await fetch(`--depth=${depth}`);
    if (!result.ok && /mismatched algorithms/.test(result.stderr)) {
      createBare(gitDir, true);
      result = await fetch(`--depth=${depth}`);
    }
    if (!result.ok && CANNOT_SHALLOW.test(result.stderr)) result = await fetch();
    if (result.ok)
      return this.pinsIn(
        gitDir,
        names,
        names.map((_, index) => refOf(index)),
      );
    if (!UNKNOWN_NAME.test(result.stderr)) throw this.remote.failure(result);
    if (!names.every(mayBeCommit)) return new Map();
    // A short id, or a server that gives out only what its refs name, needs the history.
    const everyRef = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
    result = await this.remote.fetch(gitDir, everyRef, [AS_DEEP_AS_THE_SERVER]);
    if (!result.ok) throw this.remote.failure(result);
    return this.pinsIn(gitDir, names, names);
  }

  /** The commit for each name, where `revisions` has what git knows each by. */
  private async pinsIn(
    gitDir: string,
    names: readonly string[],
    revisions: readonly string[],
  ): Promise<Pins> {
    const pins: Pins = new Map();
    for (const [index, name] of names.entries()) {
      // Reading the ref saves a process. Any other name may be a tag, which has to be peeled.
      const isCommit = revisions[index] === refOf(index) && (name === "HEAD" || isCommitId(name));
      const ref = isCommit ? readIfPresent(join(gitDir, refOf(index))) : undefined;
      const commit = ref?.toString().trim() || (await commitOf(this.ctx, gitDir, revisions[index] ?? name));
      if (commit) pins.set(name, commit);
    }
    return pins;
  }
}

async function commitOf(ctx: Context, gitDir: string, revision: string): Promise<string | undefined> {
  const args = [`--git-dir=${gitDir}`, "rev-parse", "--quiet", "--verify", `${revision}^{commit}`];
  const result = await runGit(ctx, args);
  if (result.ok) return result.stdout.trim();
  // With --quiet, git is silent where there is no such commit, and says "fatal" only where it failed.
  if (/^fatal: /m.test(result.stderr)) throw unreadableCache(gitDir, gitReason(result));
  return undefined;
}
