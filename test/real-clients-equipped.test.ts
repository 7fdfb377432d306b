/** The real client programs, offline, offer a role as a subagent, read a memory's pointer and reach MCP servers. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needClient, runOffline } from "./support/clients.ts";
import { needing, pack } from "./support/packages.ts";
import { CHECKOUT, Sandbox } from "./support/sandbox.ts";

const support = (file) => join(CHECKOUT, "test/support", file);
const MODEL = "http://127.0.0.1:4802";
const DESCRIPTION = `Finds "quokkas": \${not_a_variable} # all of them`;

/** Each command makes its client send the model all that it knows. */
const CLIENTS = {
  "claude-code": { command: "claude -p hi", env: { ANTHROPIC_BASE_URL: MODEL, ANTHROPIC_API_KEY: "x" } },
  codex: {
    command: `codex exec -c model_provider=m -c model_providers.m={name='m',base_url='${MODEL}/v1',wire_api='responses'} hi`,
    files: ({ project }) => ({
      "~/.codex/config.toml": `[projects."${project}"]\ntrust_level = "trusted"\n`,
    }),
  },
  opencode: {
    command: "opencode run -m anthropic/claude-sonnet-4-5 hi",
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        provider: { anthropic: { options: { baseURL: `${MODEL}/v1`, apiKey: "x" } } },
      }),
    },
  },
  "gemini-cli": {
    command: "gemini -m gemini-2.5-pro -p hi",
    env: { GEMINI_API_KEY: "x", GOOGLE_GEMINI_BASE_URL: MODEL },
    files: () => ({ "~/.gemini/settings.json": '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' }),
    // Without a terminal to acknowledge them in, it leaves a project's subagents out.
    personalRolesOnly: true,
  },
  "github-copilot": {
    command: "copilot --trust-folder -p hi",
    env: { COPILOT_OFFLINE: "true", COPILOT_PROVIDER_BASE_URL: `${MODEL}/v1`, COPILOT_MODEL: "gpt-4.1" },
  },
};

describe.for(Object.entries(CLIENTS))(
  "%s",
  { timeout: 180_000 },
  ([id, { command, env, files, personalRolesOnly }]) => {
    test.for(["project", "personal"])("is equipped from the %s scope", async (scope, context) => {
      needClient(context, command.split(" ")[0]);
      const box = new Sandbox();
      box.git(box.project, "init -q");
      box.write(files?.(box) ?? {});
      const log = join(box.root, "mcp.log");
      const local = {
        command: "node",
        args: ["serve.mjs", log],
        env: { KB_FIXED: 'a "b"' },
        "env-vars": ["KB_SECRET"],
      };
      const repo = box.repo({
        ...pack(
          "roles/kb-finder",
          needing({ skills: ["kb-tools"] }, { description: DESCRIPTION, body: `Use \${HOME}.` }),
        ),
        ...pack("skills/kb-tools", { mcp: { "kb-local": local } }),
        "skills/kb-tools/serve.mjs": `await import(${JSON.stringify(support("mcp-server.js"))});\n`,
        ...pack("memories/kb-notes", { description: "Where wombats sleep." }),
      });
      const flags = [...(scope === "personal" ? ["-g"] : []), "-a", ...Object.keys(CLIENTS)];
      await box.add(repo.url, "-s kb-finder kb-notes", flags);
      await box.ok(
        "mcp add kb-remote http://127.0.0.1:4801/mcp --bearer-token-env KB_SECRET --header X-Team=blue",
        flags,
      );

      const { stderr } = await runOffline(
        box,
        [process.execPath, support("with-servers.js"), box.root, ...command.split(" ")],
        {
          ...env,
          KB_SECRET: "made-up-value",
        },
      );
      const read = (file) => (existsSync(join(box.root, file)) ? box.read(`../${file}`) : stderr);
      expect(read("mcp.log"), id).toContain('stdio made-up-value a "b"\n');
      expect(read("mcp.log"), id).toContain("http Bearer made-up-value blue\n");
      expect(read("model.log").includes("Where wombats sleep."), "the pointer").toBe(true);
      if (!(personalRolesOnly && scope === "project"))
        expect(
          /kb-finder[\s\S]{0,200}quokkas.{1,8}\$\{not_a_variable\} # all of them/.test(read("model.log")),
          "the subagent",
        ).toBe(true);
    });
  },
);

test("Claude Code connects to the example's server", async (context) => {
  needClient(context, "claude");
  const box = new Sandbox();
  await box.add([join(CHECKOUT, "examples")], "-s release-manager");
  const { stdout } = await runOffline(box, "claude -p hi --output-format stream-json --verbose".split(" "));
  const { agents, tools } = JSON.parse(stdout.split("\n")[0]);
  expect(agents).toEqual(expect.arrayContaining(["release-manager", "reviewer"]));
  expect(tools).toContain("mcp__git-history__commits_since_last_tag");
});
