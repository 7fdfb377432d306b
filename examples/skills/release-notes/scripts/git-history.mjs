// An MCP server over stdio with one tool and no dependencies.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";

const git = (...args) => execFileSync("git", args, { encoding: "utf8", stdio: "pipe" }).trim();

function commits() {
  const [tag] = git("tag", "--merged", "HEAD", "--sort=-creatordate").split("\n");
  return (
    git("log", "--no-merges", "--format=%h %s", tag ? `refs/tags/${tag}..HEAD` : "HEAD") || "No commits."
  );
}

const METHODS = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "git-history", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [
      {
        name: "commits_since_last_tag",
        description: "Lists the commits since the last tag, newest first.",
        inputSchema: { type: "object", properties: {} },
      },
    ],
  }),
  "tools/call"() {
    try {
      return { content: [{ type: "text", text: commits() }] };
    } catch (error) {
      return { content: [{ type: "text", text: error.message }], isError: true };
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = line.trim() ? JSON.parse(line) : {};
  if (id === undefined) continue;
  const reply = Object.hasOwn(METHODS, method)
    ? { result: METHODS[method]() }
    : { error: { code: -32601, message: `unknown method ${method}` } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
