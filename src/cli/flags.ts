/** Every flag, described once. A command lists the ones that it takes. */

import { KitbagError } from "../core/errors.ts";
import type { ConflictChoice } from "../engine/context.ts";

/** Each entry holds the syntax, the help text and, for a flag that may be repeated, `true`. */
export const FLAGS = {
  global: ["-g, --global", "use your personal packages, not the project's"],
  dir: ["-C, --dir <folder>", "run as if started in this folder"],
  json: ["--json", "print the result as JSON"],
  yes: [
    "-y, --yes",
    "never ask; it consents to the tool, install and MCP commands that packages bring, and not to overwriting anything",
  ],
  agent: ["-a, --agent <client...>", "clients to install for; '*' is all of them"],
  client: ["--client <client...>", "the same as --agent"],
  skill: [
    "-s, --skill <name...>",
    "packages to take: name, kind:name, plugin:name or path; '*' is all of them",
  ],
  all: ["--all", "take the source's packages, except those that must be named with -s, such as a preset"],
  list: ["-l, --list", "show what the source holds, and install nothing"],
  as: ["--as <name>", "install one package under another name"],
  category: ["--category <name>", "the category folder, for Hermes"],
  link: ["--link", "link to a local folder, so that edits there are live"],
  copy: ["--copy", "install real copies (the default)"],
  dryRun: ["--dry-run", "show what would change, and change nothing"],
  frozen: ["--frozen", "fail rather than change kitbag.toml or kitbag.lock"],
  offline: ["--offline", "use only the cache"],
  force: ["--force", "replace what is in the way; your files go to a backup"],
  tools: ["--no-tools", "print the commands that packages bring, and agree to none"],
  agree: [
    "--agree <fingerprint>",
    "agree to the one command with this fingerprint, also with --frozen; repeat it for more",
    true,
  ],
  propose: [
    "--propose",
    "for a job that opens a pull request: configure new commands for review, and run none",
  ],
  tree: ["--tree", "show what each package needs below it"],
  latest: ["--latest", "go past the ref to the newest tag, and past the pin of a package that you name"],
  local: ["--local", "show what you changed in the installed copies"],
  base: ["--base <git ref>", "show what the lock has changed since this branch left that one"],
  format: ["--format <name>", "text, or markdown for a pull-request comment"],
  exitCode: ["--exit-code", "exit 1 if there is something to update"],
  merge: ["--merge", "merge your edits into the locked version, where it has changed"],
  mine: ["--mine", "in a conflict, keep your side"],
  theirs: ["--theirs", "in a conflict, take their side; your files go to a backup"],
  byHand: ["--by-hand", "write each conflict to .kitbag/merges, for you to merge"],
  remove: ["--remove", "drop the patch; its edits stay in your copy"],
  url: ["--url <url>", "the address of a remote server"],
  transport: ["--transport <name>", "sse, for a remote server on the older transport"],
  header: ["--header <name=value>", "a fixed header; repeat it for more", true],
  envHeader: ["--env-header <name=VARIABLE>", "a header whose value is in this variable", true],
  bearerTokenEnv: ["--bearer-token-env <VARIABLE>", "the variable that holds the bearer token"],
  env: ["--env <NAME=value>", "a fixed variable for the command; repeat it for more", true],
  envVar: ["--env-var <VARIABLE>", "a variable to pass on to the command, such as a secret", true],
  cwd: ["--cwd <folder>", "the folder that the command starts in"],
  allow: [
    "--allow <rule>",
    "accept the scanner's present findings of this rule, and record that in kitbag.toml",
    true,
  ],
  strict: ["--strict", "exit 1 on a warning too"],
  fix: ["--fix", "mend what is mechanical, and keep every other byte"],
  max: ["--max <tokens>", "exit 1 if a client starts with more than this"],
  out: ["-o, --out <path>", "where to write it"],
  plugin: ["--plugin [format]", "write a plugin: claude-code (the default), codex or agent-plugins"],
  locked: ["--locked", "pack what the project has locked, with its patches"],
  name: ["--name <name>", "the name of the plugin or archive"],
  description: ["--description <text>", "what it does, and when to use it"],
  registry: ["--registry <url>", "the registry, or a mirror of the project's"],
  access: [
    "--access <level>",
    "who can read it: public, internal (any account; the default) or private (its maintainers)",
  ],
  recall: ["--recall", "it is harmful: stop serving it, and fail the installs that have it"],
  reason: ["--reason <text>", "why, for those who have it"],
  undo: ["--undo", "offer it again"],
  kind: ["--kind <kind>", "only packages of this kind"],
  limit: ["--limit <n>", "how many to show"],
  page: ["--page <n>", "which page"],
  token: ["--token <key>", "an API key, or - to read one from stdin"],
  user: ["--user <name>", "your name there"],
  browser: ["--browser", "approve the sign-in on the registry's site"],
  passwordStdin: ["--password-stdin", "read the password from stdin"],
  data: ["--data <folder>", "where the database and the blobs are; ~/.kitbag/registry by default"],
  host: ["--host <address>", "what to listen on; 127.0.0.1 by default"],
  port: ["--port <n>", "4870 by default; 0 picks a free one"],
  trustProxy: ["--trust-proxy", "take the caller's address from X-Forwarded-For"],
  examples: ["--examples", "publish the example packages"],
  policy: ["--policy <file>", "a [policy] that every publish must meet; KITBAG_POLICY by default"],
  maxFiles: ["--max-files <n>", "in one package; 100 by default"],
  maxFileMb: ["--max-file-mb <n>", "for one file; 10 by default"],
  maxMb: ["--max-mb <n>", "for one package; 50 by default"],
  quotaMb: ["--quota-mb <n>", "what one account may store; 10240 by default, and 0 is no limit"],
  publishLimit: ["--publish-limit <n>", "for one account in ten minutes; 3000 by default"],
  review: ["--review <team>", "this team approves each new version, and each widening of access"],
  public: ["--no-public", "allow no public packages, so that reading anything takes an account"],
  passwords: ["--no-passwords", "allow only single sign-on, keys and `admin login`"],
  maxKeyAge: ["--max-key-age <time>", "end every key at this age, as in 30d"],
  maxSessionAge: [
    "--max-session-age <time>",
    "end every browser's sign-in at this age; 30d by default, and at most",
  ],
  group: ["--group <name>", "the sign-on provider's group whose members join it; '' for none"],
  prefix: [
    "--prefix <prefix>",
    "a start of package names that the team owns, such as pay-; repeat it for more",
    true,
  ],
  comment: ["--comment <text>", "why, for its maintainers; an approval's stands on the package's page"],
  digest: ["--digest <digest>", "refuse unless its files have this digest, or one that starts so"],
  github: ["--github <owner/repo>", "the repository on GitHub"],
  gitlab: ["--gitlab <group/project>", "the project on GitLab"],
  workflow: [
    "--workflow <file>",
    "the workflow's file, such as publish.yml; on GitLab, .gitlab-ci.yml by default",
  ],
  ref: ["--ref <ref>", "only on this ref, such as refs/heads/main or 'refs/tags/v*'"],
  environment: ["--environment <name>", "only in this deployment environment"],
  new: ["--new", "take the name for a package that has no version yet"],
  project: ["--project <name>", "its name there; by default its repository's path, such as acme/shop"],
  git: [
    "--git",
    "let git, and so the clients' own plugin commands, use the key for the registry's marketplace",
  ],
  mirror: ["--mirror", "write only a scheduled job that runs `mirror sync`"],
  admin: ["--admin", "the user is an admin"],
  scope: ["--scope <scope...>", "read, publish, shelf or admin; the first three by default"],
  expires: ["--expires <time>", "after this long, as in 90d or 12h"],
  self: ["--self", "the MCP server of your registry"],
  parent: ["--parent <folder>", "the folder to make it in"],
  slug: ["--slug <slug>", "its short name; by default one is made from its name"],
  folder: ["--folder <folder>", "the folder to file it in, by name, slug or id"],
  to: ["--to <folder>", "the folder, by name, slug or id"],
  unfile: ["--unfile", "take it out of its folder"],
  asset: ["--asset <asset>", "replace this recipe: its id, its file name, or folder/name"],
  ifMatch: ["--if-match <etag>", "refuse if the recipe has changed since it had this etag or revision"],
  title: ["--title <text>", "by default the config's title, or else its file's name"],
  thumbnail: ["--thumbnail <file>", "a picture of it"],
  target: ["--target <client>", "codex, claude-code or opencode"],
  inject: ["--inject <file>", "one-off rules and names, as JSON"],
  package: [
    "--package <name or address>",
    "what the jobs give npm to install kitbag; a tarball in ./tools by default",
  ],
  partial: ["--partial", "the update failed for some packages: say so, and close nothing"],
  profile: ["--profile <file>", "also report drift from this profile"],
  methodology: ["--methodology <folder>", "your own edits of the stages' Markdown files"],
  eval: ["--eval", "run each changed skill's test cases on its old and its new version"],
  runs: ["--runs <n>", "how often to run each case; 3 by default"],
  model: ["--model <client=name>", "a client's model; with one client, the name alone will do", true],
  jobs: ["--jobs <n>", "how many runs go side by side; 4 by default"],
  maxRuns: ["--max-runs <n>", "start nothing if it would take more runs than this; 500 by default"],
  timeout: ["--timeout <time>", "for one run, as in 90s; 2m for a query and 5m for a task by default"],
  fresh: ["--fresh", "repeat the runs whose results are kept from before"],
  report: [
    "--report <file>",
    "also write a report: .json, .xml (JUnit), .md or .html; repeat it for more",
    true,
  ],
  verbose: ["--verbose", "print every warning, also where there are many of one kind"],
  olderThan: ["--older-than <time>", "spare younger ones, which may still be under way; 1d by default"],
} as const satisfies Record<string, FlagDefinition>;

export type FlagDefinition = readonly [syntax: string, help: string, repeats?: true];
export type FlagName = keyof typeof FLAGS;

/** The value that commander gives a flag with this syntax. */
export type ValueOf<Syntax> = Syntax extends `${string}...>`
  ? readonly string[]
  : Syntax extends `${string}>`
    ? string
    : Syntax extends `${string}]`
      ? string | true
      : boolean;

/** The parsed values of the named flags. A helper names the ones that it reads, as in `Flags<"agent" | "client">`. */
export type Flags<Names extends FlagName> = {
  readonly [Name in Names]:
    | ((typeof FLAGS)[Name] extends { 2: true } ? readonly string[] : ValueOf<(typeof FLAGS)[Name][0]>)
    | undefined;
};

/** A flag as it is typed, such as "--dry-run" for `dryRun`. */
export const longForm = (name: FlagName): string => /--\S+/.exec(FLAGS[name][0])?.[0] ?? name;

/** `--agent` and `--client` mean the same. */
export type ClientFlag = "agent" | "client";
export type ConflictFlag = "mine" | "theirs" | "byHand";

/** The flags that say how test cases are run. */
export const RUN_FLAG_NAMES = [
  "agent",
  "client",
  "runs",
  "model",
  "jobs",
  "maxRuns",
  "timeout",
  "fresh",
] as const;
export type RunFlag = (typeof RUN_FLAG_NAMES)[number];
export const RUN_FLAGS = RUN_FLAG_NAMES.map((name) =>
  name === "agent" ? ([name, "the clients to run the cases in"] as const) : name,
);

export const clientsOf = ({ agent = [], client = [] }: Flags<ClientFlag>): string[] => [...agent, ...client];

export const contradiction = (first: string, second: string, hint = "drop one of the two"): KitbagError =>
  new KitbagError("USAGE", `\`--${first}\` and \`--${second}\` contradict each other`, hint);

export function conflictChoiceOf(flags: Partial<Flags<ConflictFlag>>): ConflictChoice | undefined {
  const given = { mine: flags.mine, theirs: flags.theirs, "by-hand": flags.byHand };
  const [first, second] = (["mine", "theirs", "by-hand"] as const).filter((choice) => given[choice]);
  if (first && second) throw contradiction(first, second);
  return first;
}

/** The flags that take one value. */
type TextFlag = { [Name in FlagName]: Flags<Name>[Name] extends string | undefined ? Name : never }[FlagName];
type TextOf<Name extends TextFlag> = Readonly<Record<NoInfer<Name>, string | undefined>>;

function invalidValue(name: TextFlag, typed: string | undefined, expected: string, example: string): Error {
  const message = `\`${longForm(name)}\` takes ${expected}, and got "${typed}"`;
  return new KitbagError("USAGE", message, `write it like \`${longForm(name)} ${example}\``);
}

export function wholeNumber<Name extends TextFlag>(
  flags: TextOf<Name>,
  name: Name,
  max?: number,
  min = 0,
): number | undefined {
  const digits = flags[name]?.replace(/(?<=\d)[,_](?=\d{3})/g, "");
  if (digits === undefined) return undefined;
  const value = Number(digits);
  if (/^\d{1,15}$/.test(digits) && value >= min && value <= (max ?? value)) return value;
  const expected = `a whole number${min ? ` from ${min}` : ""}${max ? ` up to ${max}` : ""}`;
  throw invalidValue(name, flags[name], expected, name === "port" ? "4870" : "20");
}

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Reads a length of time, such as "30d", as milliseconds. */
export function duration<Name extends TextFlag>(flags: TextOf<Name>, name: Name): number | undefined {
  const typed: string | undefined = flags[name];
  if (typed === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,5})([smhd])$/.exec(typed) ?? [];
  if (amount) return Number(amount) * (UNIT_MS[unit] ?? 0);
  throw invalidValue(name, typed, "a number and one of s, m, h or d", name === "timeout" ? "90s" : "30d");
}
