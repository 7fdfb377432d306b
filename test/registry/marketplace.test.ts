/** The registry as a plugin marketplace, fetched by real git and by the real Claude Code, Codex and Copilot. */

import { statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFetch } from "../../src/registry/marketplace/git-protocol.ts";
import { beside } from "../support/beside.ts";
import { preset } from "../support/company.ts";
import { below, command, guard, plugin, rule } from "../support/extensions.ts";
import { needing, pack } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { BIN, executable, Sandbox, skill, start } from "../support/sandbox.ts";

const git = (box, ...args) =>
  start("git", args, { cwd: box.project, env: { ...box.env, GIT_TERMINAL_PROMPT: "0" } }).done;

/** Clones with git's own checks of every object. */
async function clone(
  registry,
  key,
  { url = registry.url, path = "/marketplace.git", flags = [], box = new Sandbox() } = {},
) {
  const header = key ? ["-c", `http.extraHeader=Authorization: Bearer ${key}`] : [];
  const { code, stderr } = await git(
    box,
    "-c",
    "transfer.fsckObjects=true",
    ...header,
    "clone",
    "-q",
    ...flags,
    url + path,
    ".",
  );
  expect(code, stderr).toBe(0);
  const { name, plugins } = JSON.parse(box.read(".claude-plugin/marketplace.json"));
  const entries = Object.fromEntries(plugins.map((entry) => [entry.name, entry]));
  return Object.assign(box, {
    name,
    entries,
    offered: Object.keys(entries),
    commit: box.git(box.project, "rev-parse HEAD"),
  });
}

const buildsOf = async (registry) =>
  Number(/^kitbag_marketplace_builds_total (\d+)/m.exec(await registry.page("/metrics"))[1]);

test.for(BACK_ENDS)(
  "on %s, each caller gets what they may read, and nothing pending, yanked or recalled",
  { tags: ["long"] },
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const [sam, tess] = [await registry.user("sam"), await registry.user("tess")];
    await registry.admin("team add readers tess");
    for (const access of ["public", "internal", "private"])
      await registry.publish(`skills/${access}`, { access });
    await registry.publish("roles/needs-private", needing({ skills: ["private"] }, { access: "public" }));
    await registry.publish("memories/notes", { access: "public" });
    const ann = registry.use();
    await ann.ok("access grant private team:readers read");
    for (const body of ["good", "yanked", "recalled"])
      await registry.publish("skills/moving", { body, access: "public" });
    await ann.ok("yank moving@1.0.1");
    await ann.ok("yank moving@1.0.2 --recall --reason bad");
    const { url } = await registry.serve(["--review readers"]);
    for (const name of ["moving", "new"])
      await registry.publish(`skills/${name}`, { body: "pending", access: "public" }, { url });

    const all = ["internal", "moving", "needs-private", "private", "public"];
    for (const [key, offered] of [
      [null, ["moving", "public"]],
      [sam, ["internal", "moving", "public"]],
      [tess, all],
      [registry.key, all],
    ]) {
      const copy = await clone(registry, key, { url });
      expect([copy.offered, copy.names("plugins")]).toEqual([offered, offered]);
      expect(copy.read("plugins/moving/skills/moving/SKILL.md")).toMatch(/good\n$/);
    }
    const want = `0032want ${(await clone(registry, tess)).commit}\n00000009done\n`;
    expect(
      (await registry.call("POST /marketplace.git/git-upload-pack", { key: sam, body: want })).status,
    ).toBe(409);
  },
);

test("the same content is one commit on every server, is built once, and a part's change moves its plugin's version", async (context) => {
  const files = {
    "run.sh": executable("#!/bin/sh\r\n"),
    "a.b/é.md": "same",
    "a/x.md": "same",
    "a-b": "",
    "big.txt": "ab ".repeat(90_000),
  };
  const fill = async (registry, order) => {
    for (const name of order) await registry.publish(`skills/${name}`, { files, access: "public" });
    await registry.publish("roles/editor", needing({ skills: ["style"] }, { access: "public" }));
    return registry;
  };
  const registry = await fill(await Registry.start(), ["style", "other"]);
  const first = await clone(registry, null, { flags: ["--depth", "1"] });
  expect(first.read("plugins/editor/skills/style/run.sh")).toBe("#!/bin/sh\r\n");
  expect([
    statSync(first.path("plugins/editor/skills/style/run.sh")).mode & 0o100,
    first.exists("plugins/editor/agents/editor.md"),
  ]).toEqual([0o100, true]);
  await Promise.all([clone(registry), clone(registry, registry.key)]);
  expect(await buildsOf(registry)).toBe(1);

  await registry.publish("skills/style", { body: "v2" });
  const second = await clone(registry);
  const moved = first.offered.filter((name) => first.entries[name].version !== second.entries[name].version);
  expect([moved, second.entries.editor.version]).toEqual([
    ["editor", "style"],
    expect.stringMatching(/^1\.0\.0-h\w{12}$/),
  ]);
  for (const flags of [["--depth", "1"], []])
    expect((await git(first, "fetch", "-q", ...flags)).code).toBe(0);
  expect(first.git(first.project, "rev-parse origin/main")).toBe(second.commit);

  expect(
    (await clone(await fill(await Registry.start("postgres", context), ["other", "style"]))).commit,
  ).toBe(first.commit);
});

test("a preset is one plugin, which says what it lacks, and a published plugin goes whole", {
  tags: ["long"],
}, async () => {
  const registry = await Registry.start(undefined, undefined, "--name acme");
  const box = registry.use(
    new Sandbox({
      ...pack("skills/base"),
      ...pack("skills/review", needing(["base"])),
      ...pack("skills/legacy"),
      ...command("ship", "Ship $ARGUMENTS."),
      ...rule("style", "Be brief."),
      ...guard(),
      ...preset("inner", '[skills]\nlegacy = "^1"\n[commands]\nship = "^1"\n', "presets/inner"),
    }),
  );
  await box.ok("publish --all");
  const manifest = `version = 2
[presets]
inner = { version = "^1", exclude = ["legacy"] }
[skills]
review = "^1"
own = { source = "./skills/own" }
pdf = { source = "acme/skills" }
[rules]
style = "^1"
[hooks]
guard = "^1"
[mcp.tracker]
url = "https://tracker.example.com/mcp"
`;
  box.write({
    ...below("company", { ...preset("company", manifest), ...pack("skills/own") }),
    ...below(
      "desk",
      plugin("review", { "skills/triage/SKILL.md": skill("triage"), "commands/ask.md": "Ask." }),
    ),
  });
  await box.ok("publish company -s preset:company");
  await box.ok("publish desk --plugin");

  const copy = await clone(registry, registry.key);
  expect([copy.name, copy.offered]).toEqual([
    "acme",
    ["base", "company", "guard", "inner", "legacy", "review", "review--plugin", "ship"],
  ]);
  expect(copy.names("plugins/company/skills")).toEqual(["base", "own", "review"]);
  expect([
    copy.exists("plugins/company/commands/ship.md"),
    copy.read("plugins/company/.mcp.json"),
    copy.read("plugins/company/hooks/hooks.json"),
  ]).toEqual([true, expect.stringContaining("tracker.example.com"), expect.stringContaining("PreToolUse")]);
  expect(copy.entries.company.description).toMatch(
    /lacks pdf, which comes from outside this registry.*lacks rule:style/,
  );
  expect(JSON.parse(copy.read("plugins/review--plugin/.claude-plugin/plugin.json"))).toMatchObject({
    name: "review--plugin",
    version: copy.entries["review--plugin"].version,
  });

  expect(await registry.page("/packages/plugin/review")).toContain(
    `claude plugin marketplace add ${registry.url}/private/marketplace.git\nclaude plugin install review--plugin@acme`,
  );
  expect(await registry.page("/packages/preset/company/install")).toContain("plugin lacks pdf");
  expect(await registry.page("/packages/rule/style/install")).toContain("a plugin holds no rule");

  await box.ok("yank base@1.0.0 --recall --reason bad");
  const after = await clone(registry, registry.key);
  expect([
    after.names("plugins/company/skills"),
    after.offered.includes("review"),
    after.offered.includes("review--plugin"),
  ]).toEqual([["own"], false, true]);
  expect(after.entries.company.description).toContain("lacks review, whose dependencies cannot be met");
});

test("a file that git would refuse leaves out its own package, and no other", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/fine", { files: { ".gitattributes": "* eol=crlf text\n", "a.txt": "a\n" } });
  const replies = [];
  for (const [at, path] of ["GIT~1/x", ".GIT/x", ".git./x"].entries())
    replies.push(await registry.put(`skills/odd${at}`, { files: { [path]: "x" } }));
  const copy = await clone(registry, registry.key);
  expect(Object.keys(copy.files("plugins")).filter((path) => path.endsWith("/x"))).toEqual([]);
  expect(copy.read("plugins/fine/skills/fine/a.txt")).toBe("a\n");
});

test("git gets its key from `login --git` or from a credential helper, and never needs it in a URL", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/internal");
  const home = new Sandbox();
  const listing = (path) => git(home, "ls-remote", registry.url + path);
  expect((await listing("/marketplace.git")).stderr).toContain("could not read Username");
  await registry.publish("skills/public", { access: "public" });
  const asKnown = (await clone(registry, registry.key)).commit;
  const isKnown = async (path = "/marketplace.git") => (await listing(path)).stdout.includes(asKnown);

  await home.ok("login", registry.url, "--git --token", await registry.token("ann"));
  await home.ok("login", registry.url, "--token", registry.key);
  expect([await isKnown(), await isKnown("/private/marketplace.git")]).toEqual([true, true]);
  expect([
    home.read("~/.gitconfig").match(/path = /g).length,
    home.read("~/.gitconfig").includes("kitbag_"),
  ]).toEqual([1, false]);
  expect([
    home.read("~/.kitbag/gitconfig").includes(registry.key),
    statSync(home.path("~/.kitbag/gitconfig")).mode & 0o77,
  ]).toEqual([true, 0]);
  expect(
    (await git(home, "config", "--get-urlmatch", "http.extraHeader", `${registry.url}/other.git`)).stdout,
  ).toBe("");
  await home.ok("logout");
  expect(await isKnown()).toBe(false);
  home.gitConfig("credential.helper", `!f() { echo username=x; echo password=${registry.key}; }; f`);
  expect([await isKnown(), await isKnown("/private/marketplace.git")]).toEqual([false, true]);
  const basic = { authorization: `Basic ${btoa(`x:${registry.key}`)}` };
  expect((await registry.call("GET /api/whoami", { key: null, headers: basic })).status).toBe(401);
});

test("a malformed or oversized git request gets a 4xx", async () => {
  const registry = await Registry.start();
  const send = async (body, headers) =>
    (await registry.call("POST /marketplace.git/git-upload-pack", { body, headers })).status;
  const gzip = { "content-encoding": "gzip" };
  for (const body of [
    "",
    "nonsense",
    "ffffwant",
    "0002",
    "0009done\n",
    "000fwant xyzzy\n0000",
    "0014command=ls-refs\n0001",
  ])
    expect(await send(body), body).toBe(400);
  expect([
    await send(Buffer.alloc(1 << 20, "0")),
    await send("x", gzip),
    await send(gzipSync(Buffer.alloc(50 << 20, "0")), gzip),
  ]).toEqual([413, 400, 400]);
  const statusOf = async (query) => (await registry.call(`GET /marketplace.git/info/refs${query}`)).status;
  expect([await statusOf(""), await statusOf("?service=git-receive-pack"), await buildsOf(registry)]).toEqual(
    [400, 403, 0],
  );
  expect((await clone(registry, registry.key)).offered).toEqual([]);
});

test("no bytes make the parser of a fetch fail with anything but a refusal", () => {
  const piece = fc.oneof(
    fc.constantFrom("0000", "0009done\n", `0032want ${"a".repeat(40)}\n`, "000cdeepen 1", "0004"),
    fc.string(),
  );
  const outcomes = new Set();
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      try {
        outcomes.add(parseFetch(Buffer.from(pieces.join(""))).isDone);
      } catch (error) {
        outcomes.add(error.code);
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(outcomes).toEqual(new Set([true, false, "REQUEST_INVALID"]));
});

const CLIENTS = {
  claude: {
    install: "install",
    update: "claude plugin marketplace update kitbag; claude plugin update editor@kitbag",
    folder: ".claude/plugins/cache",
  },
  codex: { install: "add", update: "codex plugin marketplace upgrade", folder: ".codex/plugins/cache" },
  copilot: {
    install: "install",
    update: "copilot plugin marketplace update kitbag; copilot plugin update editor@kitbag",
    folder: ".copilot/installed-plugins",
  },
};

const WAYS = {
  "no key": ["public", "", "/marketplace.git"],
  "`login --git`": ["internal", 'kitbag login $URL --git --token "$KEY"', "/marketplace.git"],
  "a credential helper": [
    "internal",
    `git config --global credential.helper "!f() { echo username=x; echo password=$KEY; }; f"`,
    "/private/marketplace.git",
  ],
};

test.for(Object.keys(CLIENTS).flatMap((client) => Object.keys(WAYS).map((way) => [client, way])))(
  "the real %s, with %s, installs a role with its skill, gets a new version, and is offered no recalled package",
  { timeout: 180_000 },
  async ([client, way], context) => {
    const [{ install, update, folder }, [access, signIn, path]] = [CLIENTS[client], WAYS[way]];
    const registry = await Registry.start();
    for (const name of ["style", "doomed"])
      await registry.publish(`skills/${name}`, { access, body: "FIRST_TEXT" });
    await registry.publish("roles/editor", needing({ skills: ["style"] }, { access }));
    await registry.publish("roles/style", { access });
    registry.box.write(below("next", pack("skills/style", { body: "SECOND_TEXT" })));
    const said = await beside(
      registry,
      context,
      client,
      `URL=http://127.0.0.1:4870; kitbag() { KITBAG_REGISTRY=$URL KITBAG_TOKEN=$KEY node ${BIN} "$@"; }
      ${signIn}
      ${client} plugin marketplace add $URL${path}
      ${client} plugin ${install} editor@kitbag
      ${client} plugin ${install} style--role@kitbag
      echo "before: $(find ~/${folder}/kitbag/editor -name editor.md | wc -l) $(grep -rh _TEXT ~/${folder}/kitbag/editor)"
      kitbag publish next/skills/style; kitbag yank doomed@1.0.0 --recall --reason bad
      ${update}
      echo "after: $(grep -rh SECOND_TEXT ~/${folder}/kitbag/editor)"
      ${client} plugin ${install} doomed@kitbag || echo "doomed is refused"`,
    );
    expect(said).toMatch(/^before: 1 FIRST_TEXT$[\s\S]*^after: SECOND_TEXT$[\s\S]*^doomed is refused$/m);
  },
);
