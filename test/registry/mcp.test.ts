/** The MCP server, through the SDK's client, the conformance suite and the real Claude Code and Codex. */
import { createHash } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { beside } from "../support/beside.ts";
import { needing } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { BIN, CHECKOUT, link, start } from "../support/sandbox.ts";

const FILES = { "references/é more.md": "The detail.", "assets/a.png": "\0png" };

async function connect(registry, way, key = registry.key, headers = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    way.endsWith("2026") ? { versionNegotiation: { mode: "auto" } } : {},
  );
  await client.connect(
    way.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(`${registry.url}/mcp`), {
          requestInit: { headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers } },
        })
      : new StdioClientTransport({
          command: process.execPath,
          args: [BIN, "mcp", "serve"],
          env: registry.use(undefined, key).env,
        }),
  );
  onTestFinished(() => client.close());
  const call = async (name, given = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: given });
    return (isError ? "error: " : "") + content.map((one) => one.text ?? `[${one.mimeType}]`).join("\n");
  };
  return { client, call };
}

test.for(["http 2026", "http 2025", "stdio 2026", "stdio 2025"])(
  "over %s, an agent reads packages bit by bit, and works from the shelf",
  async (way) => {
    const registry = await Registry.start();
    await registry.publish("skills/quokka", { body: "See references.", files: FILES });
    const { call } = await connect(registry, way);
    expect(await call("search_packages", { query: "quokka" })).toMatch(/^- quokka 1.0.0: [^\n]*$/);
    expect(await call("read_package", { name: "quokka" })).toMatch(
      /See references[\s\S]*references\/é more.md \(11 B\)/,
    );
    expect(await call("read_package_file", { name: "quokka", path: "references/é more.md" })).toBe(
      "The detail.",
    );
    expect(await call("read_package_file", { name: "quokka", path: "../../x" })).toMatch(/^error: NOT_FOUND/);

    await call("create_folder", { name: "Brand" });
    await call("create_folder", { name: "Launch", parent: "brand" });
    const [, asset, etag] = /^TASTE.md is (\w+).* etag ("\w+")/.exec(
      await call("push_recipe", { folder: "brand", filename: "taste.md", body: "One." }),
    );
    expect(await call("push_recipe", { asset, etag, body: "Two." })).toContain("revision 2");
    expect(await call("push_recipe", { asset, etag, body: "Three." })).toMatch(/^error: CHANGED_MEANWHILE/);
    await call("upload_asset", { filename: "a.png", content: "AAEC", encoding: "base64" });
    const [id] = /vos_\w+/.exec(
      await call("add_exemplar", { title: "Spring", config: { fps: 24 }, thumbnail: "a.png" }),
    );
    await call("file_work", { work: id, folder: "launch" });
    await call("rename_asset", { asset, filename: "voice.md" });
    expect(await call("list_folders")).toContain("- Brand / Launch (slug:launch): 0 recipes, 1 exemplar");
    expect(await call("pull_folder", { folder: "Launch" })).toMatch(
      /`VOICE.md`: inherited[\s\S]*Two\.[\s\S]*`Spring`/,
    );
    expect(await call("read_exemplar", { id })).toMatch(/"fps":24.*\n\[image\/png\]$/);
    await call("upload_asset", { filename: "long.txt", content: `${"a".repeat(60_000)}the end` });
    expect(await call("read_asset", { asset: "long.txt" })).toContain("with offset 60000");
    expect(await call("read_asset", { asset: "long.txt", offset: 60_000 })).toMatch(/^the end/);
  },
);

test("it has the permissions of HTTP, takes no cookie, and refuses a foreign Origin", {
  tags: ["long"],
}, async () => {
  const registry = await Registry.start();
  for (const access of ["public", "internal", "private"])
    await registry.publish(`skills/p-${access}`, { access });
  const folder = await registry.folder("Mine");
  const { headers } = await registry.person();
  for (const [key, readable, refusal] of [
    [null, ["p-public"], "SIGN_IN_REQUIRED"],
    [await registry.user("sam"), ["p-internal", "p-public"], "NOT_FOUND"],
    [await registry.token("ann", "--scope read"), ["p-internal", "p-private", "p-public"], "FORBIDDEN"],
  ]) {
    const { client, call } = await connect(registry, "http 2026", key, headers);
    expect((await call("search_packages", { query: "" })).match(/p-\w+(?= 1)/g)).toEqual(readable);
    expect((await new SkillsClient(client).list()).skills.map(({ frontmatter }) => frontmatter.name)).toEqual(
      [...readable, "kitbag-shelf"],
    );
    const read = await client.readResource({ uri: "skill://p-private/SKILL.md" }).then(Boolean, () => false);
    expect(read).toBe(readable.includes("p-private"));
    expect(await call("pull_folder", { folder: folder.id })).toContain(`error: ${refusal}`);
  }
  await expect(
    connect(registry, "http 2025", registry.key, { origin: "https://other.test" }),
  ).rejects.toThrow(/Origin/i);
  await expect(connect(registry, "http 2025", "kitbag_wrong")).rejects.toThrow();
});

test("every file of a skill is served with its digest, nested metadata as strings", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/leaf", { files: FILES });
  await registry.publish("skills/top", needing(["leaf"]));
  const { client } = await connect(registry, "http 2026");
  const { skills } = await new SkillsClient(client).list();
  expect(skills.map(({ resources }) => resources.length)).toEqual([3, 1, 1]);
  expect(JSON.parse(skills[1].frontmatter.metadata.strawpot)).toEqual({ dependencies: ["leaf"] });
  for (const { uri, digest, size } of skills.flatMap(({ resources }) => resources)) {
    const [{ text, blob }] = (await client.readResource({ uri })).contents;
    const bytes = blob ? Buffer.from(blob, "base64") : Buffer.from(text);
    expect([`sha256:${createHash("sha256").update(bytes).digest("hex")}`, bytes.length], uri).toEqual([
      digest,
      size,
    ]);
  }
});

const SCENARIOS = [
  "server-initialize",
  "server-stateless",
  "ping",
  "tools-list",
  "resources-list",
  "sep-2164-resource-not-found",
  "sep-2640-skills-directory",
  "sep-2640-skills-enumeration",
  "sep-2640-skills-manifest",
  "dns-rebinding-protection",
  "caching",
  "http-header-validation",
];

test("the conformance suite passes for what is offered", { timeout: 180_000 }, async (context) => {
  const registry = await Registry.start();
  await registry.publish("skills/leaf", { files: FILES, access: "public" });
  await registry.publish("skills/top", needing(["leaf"], { access: "public" }));
  const runs = SCENARIOS.map(
    (one) => `conformance server --url http://127.0.0.1:4870/mcp --scenario ${one} || true`,
  );
  const said = await beside(registry, context, "conformance", runs.join("; "));
  expect(said.match(/^Passed: [1-9]/gm)).toHaveLength(SCENARIOS.length);
  // Those checks need the suite's own diagnostic tools, or prompts, which are not offered.
  const failures = said.match(/(?<=^ {4}Error: ).*/gm);
  expect(
    failures.filter(
      (one) => !/^(Not testable: server does not list the diagnostic tool|prompts\/list)/.test(one),
    ),
  ).toEqual([]);
  expect(said.match(/FAILURE/g)).toHaveLength(failures.length);
});

test.for([
  ["a login", 'kitbag login $URL --token "$KEY"'],
  ["a key in a variable", 'export KITBAG_REGISTRY=$URL KITBAG_TOKEN="$KEY"'],
])(
  "with %s, Claude Code and Codex connect by the entry of `mcp add --self`",
  { timeout: 180_000 },
  async ([, signIn], context) => {
    const registry = await Registry.start();
    const { box } = registry;
    box.git(box.project, "init -q");
    box.write({ "~/bin/kitbag": link(BIN) });
    const said = await beside(
      registry,
      context,
      "codex",
      `URL=http://127.0.0.1:4870; PATH=$HOME/bin:$PATH; ${signIn}; kitbag mcp add --self -g -a claude-code codex; claude -p hi --output-format stream-json --verbose || true; node ${CHECKOUT}/test/support/codex-tools.js`,
    );
    expect(said).toContain("mcp__kitbag__pull_folder");
    expect(said).toMatch(/^kitbag has .*pull_folder/m);
    expect(JSON.stringify(box.files("~/.codex/")["config.toml"]) + box.read("~/.claude.json")).not.toContain(
      registry.key,
    );
  },
);

test("requests that are pending when stdin closes are answered, and a bad cursor is invalid params", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/quokka");
  const { child, done } = start(process.execPath, [BIN, "mcp", "serve"], {
    stdin: "pipe",
    env: registry.use().env,
  });
  const hello = {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "test", version: "1" },
  };
  const messages = [
    { id: 1, method: "initialize", params: hello },
    { method: "notifications/initialized" },
    ...["nonsense", "0", "99999999"].map((cursor, at) => ({
      id: 2 + at,
      method: "skills/list",
      params: { cursor },
    })),
    { id: 5, method: "tools/call", params: { name: "search_packages", arguments: { query: "quokka" } } },
  ];
  child.stdin.end(messages.map((message) => JSON.stringify({ jsonrpc: "2.0", ...message })).join("\n"));
  const { code, stdout } = await done;
  const replies = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.id - b.id);
  expect([
    code,
    ...replies.slice(1).map(({ error, result }) => error?.code ?? result.content[0].text),
  ]).toEqual([0, -32602, -32602, -32602, expect.stringContaining("quokka 1.0.0")]);
});
