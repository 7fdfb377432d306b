/** Talks to one git remote, and says in the user's terms why it would not answer. */
import type { Credentials } from "../core/credentials.ts";
import { KitbagError } from "../core/errors.ts";
import { gitUrl } from "../core/source-spec.ts";
import { type Context, withTask } from "../host/context.ts";
import { type GitOptions, type GitResult, gitReason, runGit } from "../host/git.ts";
import { limiter } from "../host/pacing.ts";

const SIGN_IN =
  /could not read (Username|Password)|Authentication failed|Permission denied \(|Host key verification failed|returned error: 40[13]|Access denied/i;
const NO_REPOSITORY =
  /not found$|does not appear to be a git repository|is this a git repository|does not exist/im;
const NOT_THERE = new RegExp(`${NO_REPOSITORY.source}|unable to access`, "im");
const DISK = /No space left|Read-only file system|Disk quota exceeded/;

/** Several fetches run at once, but only one may ask the person for a password. */
const oneAtTheTerminal = limiter(1);

export class GitRemote {
  private url: string;
  private prompts = false;
  private refs?: Promise<ReadonlyMap<string, string>>;

  constructor(
    private readonly ctx: Context,
    readonly location: string,
    private readonly credentials?: Credentials,
  ) {
    this.url = gitUrl(location);
  }

  /** The commit of HEAD and of each branch and tag, by its full and its short name. */
  listRefs(gitDir: string): Promise<ReadonlyMap<string, string>> {
    this.refs ??= this.run(gitDir, ["ls-remote"], ["HEAD", "refs/heads/*", "refs/tags/*"]).then((result) => {
      if (!result.ok) throw this.failure(result);
      const refs = new Map<string, string>();
      // Tags come last and win, as in git; the commit behind an annotated tag comes after the tag.
      for (const [, id = "", name = ""] of result.stdout.matchAll(/^(\w+)\t(.+?)(?:\^\{\})?$/gm)) {
        refs.set(name, id).set(name.replace(/^refs\/(heads|tags)\//, ""), id);
      }
      return refs;
    });
    return this.refs;
  }

  /** `limit` is a flag that holds back some of the history or the files. */
  fetch(gitDir: string, refspecs: readonly string[], limit?: string): Promise<GitResult> {
    const flags = ["--no-tags", "--no-recurse-submodules", "--progress", ...(limit ? [limit] : [])];
    return this.run(gitDir, ["fetch", ...flags], refspecs);
  }

  failure(result: GitResult): KitbagError {
    const reason = gitReason(result);
    const host = /^(?:\w+:\/\/)?(?:[^@/]*@)?([^/]*?)(?::\D|\/|$)/.exec(this.url)?.[1] || this.location;
    if (DISK.test(reason)) {
      return new KitbagError(
        "IO_FAILED",
        `cannot store ${this.location} in the cache: ${reason}`,
        "free some space, or set KITBAG_HOME to a folder that you can write",
      );
    }
    if (SIGN_IN.test(result.stderr)) {
      const hint = `check the name; for a private repository, make \`git ls-remote ${gitUrl(this.location)}\` work without a prompt, or use its ssh address`;
      return new KitbagError(
        "AUTH_FAILED",
        `sign-in to ${host} failed for ${this.location}: ${reason}`,
        hint,
      );
    }
    const code = NO_REPOSITORY.test(result.stderr) ? "SOURCE_NOT_FOUND" : "SOURCE_UNREACHABLE";
    return new KitbagError(code, `cannot fetch ${this.location}: ${reason}`);
  }

  private async run(gitDir: string, command: readonly string[], rest: readonly string[]): Promise<GitResult> {
    const call = (url: string): Promise<GitResult> => {
      const args = [`--git-dir=${gitDir}`, ...command, "--", url, ...rest];
      const options = this.options();
      if (this.prompts) {
        return oneAtTheTerminal(() =>
          this.ctx.report.paused(() => runGit(this.ctx, args, { ...options, prompts: true })),
        );
      }
      return withTask(this.ctx, `Fetching ${this.location}`, (task) =>
        runGit(this.ctx, args, { ...options, onProgress: (text) => task.update(progressOf(text)) }),
      );
    };
    let result = await call(this.url);
    // Some servers route only the address with ".git" to git.
    const mayNeedSuffix = /^https?:/.test(this.url) && !this.url.endsWith(".git");
    if (
      !result.ok &&
      mayNeedSuffix &&
      NOT_THERE.test(result.stderr) &&
      !/timed out|too slow/i.test(result.stderr)
    ) {
      const second = await call(`${this.url}.git`);
      if (second.ok || !NOT_THERE.test(second.stderr)) {
        this.url += ".git";
        result = second;
      }
    }
    if (!result.ok && SIGN_IN.test(result.stderr) && this.ctx.interactive && !this.prompts) {
      this.prompts = true;
      this.ctx.report.note(`${this.location} needs you to sign in`);
      result = await call(this.url);
    }
    return result;
  }

  private options(): GitOptions {
    const config: [string, string][] = [
      ["gc.auto", "0"],
      ["maintenance.auto", "false"],
      ["fetch.unpackLimit", "1"],
      ["fetch.writeCommitGraph", "false"],
      // The cache is checked when it is used again, so a crash cannot make it lie.
      ["core.fsync", "none"],
      ["core.hooksPath", "no-hooks"],
    ];
    if (!this.credentials || !/^https?:/.test(this.url)) return { config };
    // Typed credentials reach git through a helper of their own: out of the process list, and
    // out of reach of the user's helpers, which would store them.
    const helper = `!f() { test "$1" = get && printf 'username=%s\\npassword=%s\\n' "$KITBAG_GIT_USER" "$KITBAG_GIT_PASSWORD"; }; f`;
    config.push(["credential.helper", ""], [`credential.${new URL(this.url).origin}.helper`, helper]);
    return {
      config,
      env: { KITBAG_GIT_USER: this.credentials.username, KITBAG_GIT_PASSWORD: this.credentials.password },
    };
  }
}

const progressOf = (text: string): string =>
  (text.split(/[\r\n]/).findLast((line) => line.includes("%")) ?? "").replace(/^remote: |, done\.|\s+$/g, "");
