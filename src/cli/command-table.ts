/** The commands as data: help and completion read this table, and a command's code loads only when it runs. */
import type { Flags } from "./flags.ts";
import type { Output } from "./output.ts";

export type Runner = (args: readonly string[], flags: Flags, out: Output) => Promise<void> | void;

export interface CommandRow {
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly summary: string;
  readonly argument?: readonly [spelling: string, meaning: string];
  /** The words after the argument. */
  readonly rest?: readonly [spelling: string, meaning: string];
  /** The only values that the argument takes. */
  readonly choices?: readonly string[];
  /** A pair gives the flag a meaning of this command's own. */
  readonly flags: readonly (keyof Flags | readonly [keyof Flags, string])[];
  readonly more?: string;
  readonly examples: readonly (readonly [args: string, purpose: string])[];
  /** A row has one of these two. */
  readonly load?: () => Promise<{ run: Runner }>;
  readonly commands?: readonly CommandRow[];
}

export const COMMON_FLAGS = ["global", "dir", "json"] as const;
const ADD_FLAGS = [
  "skill",
  "all",
  "list",
  "agent",
  "client",
  "as",
  "category",
  "link",
  "copy",
  "dryRun",
  "offline",
  "force",
  "tools",
  "yes",
] as const;

const mcp = (name: "runAdd" | "runRemove" | "runList") => async () => ({
  run: (await import("./commands/mcp.ts"))[name],
});

export const COMMANDS: readonly CommandRow[] = [
  {
    name: "add",
    summary: "Install packages from a source with what they need, and lock them",
    argument: ["[source...]", "where the packages are"],
    flags: [...ADD_FLAGS, ["frozen", "fail unless the packages are already locked as they are"]],
    more: `Sources:
  ./folder                          a folder on this machine
  owner/repo[/path][@skill][#ref]   a GitHub repository
  <git URL>[#ref]                   https, ssh, git@host:path or file://
  <tree or blob URL>                a folder's page on GitHub or GitLab
  <.zip or .tar.gz>                 an archive, as a file or a URL
  https://example.com               a site with a well-known skills index`,
    examples: [
      ["add acme/skills", "choose skills and clients from a list"],
      ["add acme/skills -s pdf -a claude-code codex", "one skill for two clients"],
      ["add acme/kit -s role:reviewer", "a role, with its skills, MCP servers and tools"],
      ["add acme/marketplace -s plugin:deploy", "a plugin's skills, subagents and MCP servers"],
      ["add acme/skills#v2 --all -g", "all of a tag, for every project"],
      ["add ./my-skill --link", "try a skill while you write it"],
    ],
    load: () => import("./commands/add.ts"),
  },
  {
    name: "install",
    aliases: ["i"],
    summary: "Install what kitbag.toml names, exactly as locked",
    argument: ["[source...]", "with a source, the same as `kitbag add`"],
    flags: ["frozen", ...ADD_FLAGS],
    examples: [
      ["install", "after a clone or a pull"],
      ["install --frozen", "in CI: fail if the lock is out of date"],
      ["install --force", "restore edited packages, with a backup"],
    ],
    load: () => import("./commands/install.ts"),
  },
  {
    name: "remove",
    aliases: ["rm", "uninstall"],
    summary: "Remove packages, and the dependencies that nothing else needs",
    argument: ["[name...]", "installed packages"],
    flags: [
      ["skill", "the same as naming them"],
      ["all", "remove every package"],
      ["agent", "remove from these clients only"],
      "client",
      "dryRun",
      "offline",
      "force",
      ["yes", "never ask"],
    ],
    examples: [
      ["remove pdf", "from every client"],
      ["remove pdf -a codex", "keep it for its other clients"],
    ],
    load: () => import("./commands/remove.ts"),
  },
  {
    name: "list",
    aliases: ["ls"],
    summary: "Show the installed packages and their state",
    flags: ["tree", ["agent", "only the packages for these clients"], "client"],
    examples: [
      ["list", "this project's packages"],
      ["list --tree", "with the dependencies below each"],
      ["list -g --json", "your personal ones, for a script"],
    ],
    load: () => import("./commands/list.ts"),
  },
  {
    name: "info",
    summary: "Show one package in full, installed or not",
    argument: ["<name-or-source>", "an installed package, or a source"],
    flags: [["skill", "which package of the source"], "offline"],
    examples: [
      ["info pdf", "source, files and edits of an installed skill"],
      ["info acme/skills@pdf", "look before you install"],
    ],
    load: () => import("./commands/info.ts"),
  },
  {
    name: "why",
    summary: "Show what needs a package",
    argument: ["<name>", "an installed package or MCP server"],
    flags: [],
    examples: [["why git-workflow", "each chain from kitbag.toml down to it"]],
    load: () => import("./commands/why.ts"),
  },
  {
    name: "mcp",
    summary: "Add, remove and list MCP servers for every client",
    flags: [],
    examples: [
      [
        "mcp add tracker https://tracker.example.com/mcp",
        "one description, written in each client's dialect",
      ],
    ],
    commands: [
      {
        name: "add",
        summary: "Describe a server in kitbag.toml, and write it for each client",
        argument: ["<name>", "what the clients will call it"],
        rest: ["[url-or-command...]", "an address, or `--` and a command"],
        flags: [
          "url",
          "bearerTokenEnv",
          "header",
          "envHeader",
          "transport",
          "env",
          "envVar",
          "cwd",
          "agent",
          "client",
          "dryRun",
          "force",
          ["yes", "never ask"],
        ],
        examples: [
          [
            "mcp add tracker https://tracker.example.com/mcp --bearer-token-env TRACKER_TOKEN",
            "a remote server; the token stays in the environment",
          ],
          ["mcp add db --env-var DB_URL -- npx -y db-server", "a local one"],
        ],
        load: mcp("runAdd"),
      },
      {
        name: "remove",
        aliases: ["rm"],
        summary: "Take servers out of kitbag.toml and the clients' files",
        argument: ["<name...>", "the servers"],
        flags: [
          ["agent", "remove from these clients only"],
          "client",
          "dryRun",
          "force",
          ["yes", "never ask"],
        ],
        examples: [["mcp remove tracker", "the files get their earlier bytes back"]],
        load: mcp("runRemove"),
      },
      {
        name: "list",
        aliases: ["ls"],
        summary: "Show the servers, where each comes from and its state",
        flags: [["agent", "only the servers for these clients"], "client"],
        examples: [["mcp list", "this project's servers"]],
        load: mcp("runList"),
      },
    ],
  },
  {
    name: "clients",
    summary: "Show the clients and the folders that they read",
    flags: [["all", "show the less common clients too"]],
    examples: [["clients --all", "every id that -a accepts"]],
    load: () => import("./commands/clients.ts"),
  },
  {
    name: "doctor",
    summary: "Find missing tools and variables, and why a client might not see a package",
    flags: [],
    examples: [["doctor", "exits 1 if it finds an error"]],
    load: () => import("./commands/doctor.ts"),
  },
  {
    name: "cache",
    summary: "Show, verify or empty the download cache",
    argument: ["[action]", "what to do; info by default"],
    choices: ["info", "dir", "verify", "clean"],
    flags: [["yes", "never ask"]],
    examples: [
      ["cache verify", "hash every entry, and drop the damaged ones"],
      ["cache clean", "installed packages are not affected"],
    ],
    load: () => import("./commands/cache.ts"),
  },
  {
    name: "completion",
    aliases: ["completions"],
    summary: "Print a shell's completion script",
    argument: ["<shell>", "the shell"],
    choices: ["bash", "zsh", "fish"],
    flags: [],
    more: `Set-up:
  bash   add to ~/.bashrc:  eval "$(kitbag completion bash)"
  zsh    add to ~/.zshrc, after compinit:  eval "$(kitbag completion zsh)"
  fish   kitbag completion fish > ~/.config/fish/completions/kitbag.fish`,
    examples: [["completion zsh", "completes commands, flags, clients and installed names"]],
    load: () => import("./commands/completion.ts"),
  },
];

/** The command that the first such word names. */
export const commandIn = (words: readonly string[], rows = COMMANDS): CommandRow | undefined =>
  words.flatMap((word) => rows.filter(({ name, aliases }) => name === word || aliases?.includes(word)))[0];
