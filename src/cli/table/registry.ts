/** The commands that use a registry. */
import { command, commandTaking, group, NEVER_ASK } from "../command-row.ts";

const registryCommand = commandTaking("registry");
const registry = () => import("../registry/registry.ts");
const company = () => import("../registry/company.ts");
const TEAM = ["<team>", "a team, as team:name"] as const;
const MIRRORS = ["[package...]", "by default, every mirror that you maintain"] as const;
const NEWEST_TAG = ["latest", "where a mirror follows a tag, go on to the highest one"] as const;
const REQUEST = ["<package@version>", "without a version, a request for wider access"] as const;
const PACKAGE = ["<package>", "a name, or kind:name"] as const;
const ADDRESS = [
  "[url]",
  "the registry; by default the one that is named or that you last signed in to",
] as const;

export const REGISTRY_COMMANDS = [
  registryCommand("search", "Search the registry by a few words, or by a whole task", {
    aliases: ["find"],
    argument: ["[words...]", "without any, it lists every package"],
    flags: ["kind", "limit", "page"],
    examples: [
      ["search pdf tables", "names, descriptions and bodies are searched"],
      ["search review --kind role", "only roles"],
    ],
    load: async () => (await registry()).runSearch,
  }),
  command("publish", "Check packages, and publish them to the registry", {
    argument: [
      "[source...]",
      "folders, or any source that `add` takes, which is then mirrored; this folder by default",
    ],
    flags: [
      "skill",
      ["all", "every package below the path, each after what it needs"],
      ["plugin", "publish a plugin as one package, and not its skills and subagents one by one"],
      "access",
      ["allow", "let the scanner's findings of this rule pass; it takes an admin's key"],
      ["force", "mirror it under a name that you maintain, whatever that package was before"],
      ["eval", "show this JSON report of `kitbag eval` on the version's page", "--eval <file>"],
      ["dryRun", "list the files, and store nothing"],
      "registry",
      NEVER_ASK,
    ],
    examples: [
      ["publish ./my-skill", "without a version in its frontmatter, it gets the next one"],
      ["publish roles/editor skills/style", "a role and its skill, in the right order"],
      ["publish --all", "on every push: what has not changed is left as it is"],
      ["publish acme/skills -s pdf", "a mirror, which remembers where it came from"],
    ],
    load: async () => (await import("../registry/publish.ts")).run,
  }),
  group("mirror", "Keep the packages that were published from other sources up to date", {
    examples: [
      ["mirror outdated", "what has moved upstream"],
      ["mirror sync", "publishes that, through the scanner and approval"],
    ],
    commands: [
      registryCommand("outdated", "Show the mirrors whose upstream has moved, vanished or been rewritten", {
        argument: MIRRORS,
        flags: [NEWEST_TAG, ["exitCode", "exit 1 if a mirror has moved, or its upstream is in trouble"]],
        load: async () => (await import("../registry/mirror.ts")).runOutdated,
      }),
      registryCommand("sync", "Publish what has moved upstream", {
        argument: MIRRORS,
        flags: [
          NEWEST_TAG,
          ["force", "take the named packages even where their upstream was rewritten"],
          ["allow", "let the scanner's findings of this rule pass; it takes an admin's key"],
          ["dryRun", "give the registry's verdict, and store nothing"],
        ],
        load: async () => (await import("../registry/mirror.ts")).runSync,
      }),
    ],
  }),
  registryCommand("report", "Tell the registry which packages this project uses", {
    flags: [
      "project",
      ["remove", "delete the project's report instead"],
      ["user", "with --remove, for an admin: the account that sent it"],
      ["dryRun", "print all that would be sent, and send nothing"],
    ],
    examples: [["report", "so that a recall can name this project"]],
    load: async () => (await import("../registry/usage.ts")).runReport,
  }),
  registryCommand("usage", "Show which projects hold a package that you maintain", {
    argument: ["<package>", "a name, or kind:name, perhaps with @version"],
    examples: [["usage pdf", "each project, its version and the age of its report"]],
    load: async () => (await import("../registry/usage.ts")).runUsage,
  }),
  command("yank", "Withdraw a published version", {
    argument: ["<package@version>", "a name, or kind:name, and its version"],
    rest: ["[version]", "the version, as a word of its own"],
    flags: ["recall", "reason", "undo", "registry", NEVER_ASK],
    examples: [
      ["yank pdf@1.2.0", "locks that have it still install"],
      ['yank pdf@1.2.0 --recall --reason "it leaks tokens"', "they fail, even from a cache"],
    ],
    load: async () => (await registry()).runYank,
  }),
  group("owner", "Show, add and remove a package's maintainers", {
    examples: [["owner add pdf sam", "sam can now publish and yank pdf"]],
    commands: [
      registryCommand("add", "Make a user a maintainer", {
        argument: PACKAGE,
        rest: ["<user>", "the user"],
        load: async () => (await registry()).runOwnerAdd,
      }),
      registryCommand("remove", "Remove a maintainer", {
        aliases: ["rm"],
        argument: PACKAGE,
        rest: ["<user>", "the user"],
        load: async () => (await registry()).runOwnerRemove,
      }),
      registryCommand("list", "Show the maintainers", {
        aliases: ["ls"],
        argument: PACKAGE,
        load: async () => (await registry()).runOwnerList,
      }),
    ],
  }),
  group("access", "Let teams read or maintain a package", {
    examples: [["access grant pdf team:payments read", "they can install it, even if it is private"]],
    commands: [
      registryCommand("grant", "Let a team read or maintain a package", {
        argument: PACKAGE,
        rest: TEAM,
        last: ["<level>", "read or maintain"],
        load: async () => (await company()).runAccessGrant,
      }),
      registryCommand("revoke", "Take that away", {
        argument: PACKAGE,
        rest: TEAM,
        last: ["[level]", "it may be given, and the team loses whichever level it has"],
        load: async () => (await company()).runAccessRevoke,
      }),
      registryCommand("list", "Show who can read and maintain a package", {
        aliases: ["ls"],
        argument: PACKAGE,
        load: async () => (await company()).runAccessList,
      }),
    ],
  }),
  group("team", "Show the registry's teams", {
    examples: [["team list", "with their members and prefixes"]],
    commands: [
      registryCommand("list", "Show every team", {
        aliases: ["ls"],
        flags: [["data", "read this data folder, in place of asking a registry"]],
        load: async () => (await company()).runTeamList,
      }),
    ],
  }),
  group("review", "Approve or reject what waits in a registry that has reviewers", {
    examples: [
      ["review list", "what waits, with a link to each diff"],
      ['review approve pdf@1.2.0 --comment "read the new script"', "it is served from now on"],
    ],
    commands: [
      registryCommand("list", "Show what waits for approval", {
        aliases: ["ls"],
        argument: ["[package]", "only this package's"],
        flags: [["all", "also what has been decided, with the comments"]],
        load: async () => (await company()).runReviewList,
      }),
      registryCommand("approve", "Release a version, or widen a package's access", {
        argument: REQUEST,
        flags: ["comment", "digest", ["access", "refuse unless it leaves the package at this level"]],
        load: async () => (await company()).runReviewApprove,
      }),
      registryCommand("reject", "Reject a request, or withdraw your own", {
        argument: REQUEST,
        flags: ["comment", ["reason", "the same as --comment"], "digest"],
        load: async () => (await company()).runReviewReject,
      }),
    ],
  }),
  group("publisher", "Let a CI job publish a package without a secret", {
    examples: [
      [
        "publisher add pdf --github acme/skills --workflow publish.yml --ref refs/heads/main",
        "`publish` there needs no key",
      ],
    ],
    commands: [
      registryCommand("add", "Trust a job", {
        argument: PACKAGE,
        flags: ["github", "gitlab", "workflow", "ref", "environment", "new"],
        load: async () => (await company()).runPublisherAdd,
      }),
      registryCommand("remove", "Stop trusting a job", {
        aliases: ["rm"],
        argument: PACKAGE,
        rest: ["<id>", "as `publisher list` shows it"],
        load: async () => (await company()).runPublisherRemove,
      }),
      registryCommand("list", "Show the jobs that a package trusts", {
        aliases: ["ls"],
        argument: PACKAGE,
        load: async () => (await company()).runPublisherList,
      }),
    ],
  }),
  registryCommand("login", "Sign in to a registry, and keep its key", {
    argument: ADDRESS,
    flags: ["browser", "token", "user", "passwordStdin", "scope", "git"],
    examples: [
      ["login https://kit.example.com", "asks how: in the browser, with a password or with a key"],
      ["login https://kit.example.com --browser", "prints a link, and waits until you approve there"],
      ["login https://kit.example.com --token - < key.txt", "without a terminal"],
    ],
    load: async () => (await registry()).runLogin,
  }),
  registryCommand("logout", "Forget a registry's key", {
    argument: ADDRESS,
    examples: [["logout", "a key that `login` made is revoked too"]],
    load: async () => (await registry()).runLogout,
  }),
  registryCommand("whoami", "Show who the registry takes you for", {
    examples: [["whoami", "the account, and the key's scopes"]],
    load: async () => (await registry()).runWhoami,
  }),
];
