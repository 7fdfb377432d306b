/** Faults that other tools have had in the clients' MCP files. */
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { Sandbox } from "../support/sandbox.ts";

const TRACKER =
  '[mcp.tracker]\nurl = "https://tracker.example.test/mcp"\nbearer-token-env = "TRACKER_TOKEN"\n';
const CLIENTS = 'clients = ["codex", "vscode"]\n';
const THEIRS = {
  ".codex/config.toml":
    '# my notes\n[mcp_servers.notes]\ncommand = "notes"\nmystery = true\nenv = { A = "1" }\nstartup_timeout_sec = 20\n',
  ".vscode/mcp.json":
    '{\n\t// mine\n\t"servers": {\n\t\t"notes": {\n\t\t\t"command": "notes",\n\t\t},\n\t},\n}\n',
};

test("other people's lines survive, and come back byte for byte", async () => {
  const box = new Sandbox({
    ...THEIRS,
    ".mcp.json": "{ broken, of a client that was not chosen",
    "kitbag.toml": CLIENTS + TRACKER,
  });
  await box.ok("install");
  for (const [file, text] of Object.entries(THEIRS)) {
    const lines = box.read(file).split("\n");
    expect(box.read(file)).toContain("tracker.example.test");
    expect(
      text.split("\n").reduce((from, line) => (from < 0 ? from : lines.indexOf(line, from)), 0),
    ).toBeGreaterThan(0);
  }
  box.write({ "kitbag.toml": CLIENTS });
  await box.ok("install");
  for (const [file, text] of Object.entries(THEIRS)) expect(box.read(file)).toBe(text);
});

test.each(Object.keys(THEIRS))("with %s cut off mid-entry, neither file is written", async (file) => {
  const box = new Sandbox({
    ...THEIRS,
    [file]: THEIRS[file].slice(0, THEIRS[file].indexOf("command") + 12),
    "kitbag.toml": CLIENTS + TRACKER,
  });
  expect(await box.refuses("install")).toContain(`${file}:`);
});

test("a variable is referred to in each client's own dialect, and never read", async () => {
  const [set, unset] = await Promise.all(
    [{ TRACKER_TOKEN: "made-up-value" }, {}].map(async (env) => {
      const box = new Sandbox({
        "kitbag.toml": `clients = ["claude-code", "codex", "opencode", "vscode"]\n${TRACKER}`,
      });
      Object.assign(box.env, env);
      const output = [await box.ok("install"), await box.ok("mcp list"), await box.ok("doctor")];
      expect(JSON.stringify([output, box.everything()])).not.toContain("made-up-value");
      return box;
    }),
  );
  expect(set.files(".")).toEqual(unset.files("."));
  const header = (file, table) => JSON.parse(set.read(file))[table].tracker.headers.Authorization;
  expect(header(".mcp.json", "mcpServers")).toBe(`Bearer \${TRACKER_TOKEN}`);
  expect(header(".vscode/mcp.json", "servers")).toBe(`Bearer \${env:TRACKER_TOKEN}`);
  expect(header("opencode.json", "mcp")).toBe("Bearer {env:TRACKER_TOKEN}");
  expect(parse(set.read(".codex/config.toml")).mcp_servers.tracker).toEqual({
    url: "https://tracker.example.test/mcp",
    bearer_token_env_var: "TRACKER_TOKEN",
  });
});
