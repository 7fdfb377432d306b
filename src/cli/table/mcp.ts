/** The commands for MCP servers. */
import { command, group, NEVER_ASK } from "../command-row.ts";

export const MCP_COMMAND = group("mcp", "Add, remove and list MCP servers for every client", {
  examples: [
    ["mcp add tracker https://tracker.example.com/mcp", "one description, written in each client's dialect"],
  ],
  commands: [
    command("add", "Describe a server in kitbag.toml, and write it for each client", {
      argument: ["[name]", "what the clients will call it"],
      rest: ["[url-or-command...]", "an address, or `--` and a command"],
      flags: [
        "self",
        ["registry", "with --self, which registry"],
        "url",
        "bearerTokenEnv",
        "header",
        "envHeader",
        "transport",
        "env",
        "envVar",
        "cwd",
        ["local", "for you alone in this project: it goes in kitbag.local.toml, and git sees no change"],
        "allow",
        "agent",
        "client",
        "dryRun",
        "force",
        NEVER_ASK,
      ],
      examples: [
        [
          "mcp add tracker https://tracker.example.com/mcp --bearer-token-env TRACKER_TOKEN",
          "a remote server; the token stays in the environment",
        ],
        ["mcp add db --env-var DB_URL -- npx -y db-server", "a local one"],
        ["mcp add --self -g", "let your agents search your registry and work from your private folders"],
      ],
      load: async () => (await import("../project/mcp-add.ts")).run,
    }),
    command("remove", "Take servers out of kitbag.toml and the clients' files", {
      aliases: ["rm"],
      argument: ["<name...>", "the servers", "installed"],
      flags: [["agent", "remove from these clients only"], "client", "dryRun", "force", NEVER_ASK],
      examples: [["mcp remove tracker", "the files get their earlier bytes back"]],
      load: async () => (await import("../project/remove.ts")).runMcpRemove,
    }),
    command("list", "Show the servers, where each comes from and its state", {
      aliases: ["ls"],
      flags: [["agent", "only the servers for these clients"], "client"],
      examples: [["mcp list", "this project's servers"]],
      load: async () => (await import("../project/list.ts")).runMcpList,
    }),
    command("serve", "Serve your registry's packages and your private folders over stdio", {
      flags: ["registry"],
      examples: [["mcp serve", "it uses your login, or KITBAG_TOKEN with KITBAG_REGISTRY"]],
      load: async () => (await import("../registry/mcp-serve.ts")).run,
    }),
  ],
});
