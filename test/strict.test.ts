/** `verify --strict` is a gate that nothing gets past by hand, and `copies` keeps git's view of the copies right. */
import { describe, expect, test } from "vitest";
import { cloneOf, errorsOf, tracked } from "./support/company.ts";
import { command, guard, handler, json, plugin, rule } from "./support/extensions.ts";
import { pack } from "./support/packages.ts";
import { Registry } from "./support/registry.ts";
import { link, Sandbox, skill, skills } from "./support/sandbox.ts";

async function equipped(manifest = "") {
  const box = tracked({ "kitbag.toml": manifest });
  const kit = box.repo({
    ...skills("review", "extra"),
    ...pack("roles/tester"),
    ...rule("style", "Be brief."),
    ...command("go", "Go."),
    ...guard(),
  });
  await box.add(
    kit.url,
    "-s review role:* rule:* command:* hook:* -a claude-code codex cursor gemini-cli github-copilot opencode",
  );
  await box.add(
    box.repo(
      plugin("desk", {
        ".mcp.json": json({ db: { url: "https://db.example.test" } }),
        "commands/sit.md": "Sit.",
      }),
      "desk",
    ).url,
    "-s plugin:desk",
  );
  await box.ok("mcp add tracker https://tracker.example.test");
  box.commit();
  return { box, kit };
}

const SERVER = json({ mcpServers: { mine: { command: "x" } } });
const HOOKS = json({ hooks: { Stop: handler("./mine.sh") } });
const BY_HAND = {
  ".claude/skills/copied": { "/SKILL.md": skill("copied") },
  ".agents/skills/group/deep": { "/SKILL.md": skill("deep") },
  ".windsurf/skills/review": { "/SKILL.md": skill("review") },
  ".claude/skills/linked": { "": link("../../vendor/linked") },
  "packages/api/.claude/skills/nested": { "/SKILL.md": skill("nested") },
  ".claude/skills/whole": { "/.claude-plugin/plugin.json": "{}" },
  ".claude/rules/deep/mine.md": { "": "Mine." },
  ".cursor/rules/mine.mdc": { "": "Mine." },
  ".github/instructions/mine.instructions.md": { "": "Mine." },
  ".claude/commands/mine.md": { "": "Mine." },
  ".claude/agents/mine.md": { "": "Mine." },
  ".codex/agents/mine.toml": { "": "" },
  ".opencode/agent/mine.md": { "": "Mine." },
  ".opencode/opencode.json": { "": json({ plugin: ["mine"] }) },
  "packages/web/opencode.json": { "": json({ agent: { mine: { prompt: "Mine." } } }) },
  ".opencode/plugins/mine.js": { "": "" },
  ".github/hooks/mine.json": { "": HOOKS },
  ".claude/settings.local.json": { "": HOOKS },
  ".vscode/mcp.json": { "": json({ servers: { mine: { command: "x" } } }) },
  "packages/web/.mcp.json": { "": SERVER },
  ".github/mcp.json": { "": json({ mine: { command: "x" } }) },
};

test("all that kitbag wrote passes, and all that was put there by hand fails until it is listed", async () => {
  const { box } = await equipped();
  expect(await errorsOf(box, "--strict")).toEqual([]);
  box.write(skills("vendor/linked"));
  for (const [path, files] of Object.entries(BY_HAND))
    for (const [inner, content] of Object.entries(files)) box.write({ [path + inner]: content });
  const addTo = (path, change) => box.edit(path, (text) => json(change(JSON.parse(text))));
  addTo(".mcp.json", (file) => ({ mcpServers: { ...file.mcpServers, mine: { command: "x" } } }));
  addTo(".claude/settings.json", ({ hooks }) => ({
    hooks: { PreToolUse: [...hooks.PreToolUse, ...handler("./mine.sh")] },
    enabledPlugins: { "p@m": true },
  }));
  box.append(".codex/config.toml", '\n[mcp_servers.mine]\ncommand = "x"\n');
  const paths = [
    ...Object.keys(BY_HAND),
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.json",
    ".codex/config.toml",
  ];
  expect(await errorsOf(box)).toEqual([]);
  expect(await errorsOf(box, "--strict")).toEqual(paths.map((path) => `unmanaged ${path}`).sort());
  expect((await box.ok("doctor")).stdout).toMatch(
    /the skill .claude\/skills\/copied is not managed by kitbag\n.*kitbag import/,
  );

  const own = [
    "skill:*",
    "mcp:mine",
    "r*:mine",
    "hook:*",
    "plugin:*",
    ".claude/rules/deep",
    "**/mine.md",
    "./.codex/agents/",
  ];
  box.edit("kitbag.toml", (text) => `unmanaged = ${json(own)}\n${text}`);
  expect(await errorsOf(box, "--strict")).toEqual([]);
});

test("a policy makes it the default, in the manifest or for the company", async () => {
  const box = new Sandbox({
    "kitbag.toml": "",
    ...skills(".claude/skills/copied"),
    "../policy.toml": "[policy]\nstrict = true\n",
  });
  expect(await errorsOf(box)).toEqual([]);
  box.env.KITBAG_POLICY = box.path("../policy.toml");
  expect(await errorsOf(box)).toEqual(["unmanaged .claude/skills/copied"]);
  box.env.KITBAG_POLICY = "";
  box.write({ "kitbag.toml": "[policy]\nstrict = true\n" });
  expect(await errorsOf(box)).toHaveLength(1);
  await box.ok("import -y -a claude-code");
  expect(await errorsOf(box)).toEqual([]);
});

test("a recall that could not be checked fails", async (context) => {
  const registry = await Registry.start("sqlite", context);
  await registry.publish("skills/review", { access: "public" });
  const box = new Sandbox();
  await box.add("review --registry", registry.url);
  expect([await errorsOf(box, "--strict"), await errorsOf(box, "--strict --offline")]).toEqual([
    [],
    ["withdrawn null"],
  ]);
  registry.child.kill("SIGKILL");
  await registry.done;
  expect([await errorsOf(box), await errorsOf(box, "--strict")]).toEqual([[], ["withdrawn null"]]);
});

test.each(['copies = "committed"\n', ""])(
  "a committed copy that was deleted fails even after an install (%j)",
  async (manifest) => {
    const { box } = await equipped(manifest);
    box.delete(".claude/skills/review");
    box.commit();
    const other = cloneOf(`file://${box.project}`, "--depth 1");
    other.env = box.env;
    await other.ok("install --frozen");
    expect([await errorsOf(other), await errorsOf(other, "--strict")]).toEqual([
      [],
      ["missing .claude/skills/review"],
    ]);
  },
);

describe('`copies = "ignored"`', () => {
  test("lists exactly the installed copies, follows every change, and keeps the user's lines", async () => {
    const own = "node_modules\r\n# ours\r\n";
    const box = tracked({
      ".gitignore": own,
      "kitbag.toml": 'copies = "ignored"\n',
      ...skills(".claude/skills/ours"),
      ...skills("../kit/a", "../kit/b"),
    });
    await box.add("../kit --all");
    expect(box.read(".gitignore")).toBe(
      `${own}# kitbag: installed copies\r\n/.claude/skills/a\r\n/.claude/skills/b\r\n# kitbag: end of installed copies\r\n`,
    );
    expect(box.status()).not.toContain(".claude");
    await box.ok("disable a");
    await box.ok("remove b");
    expect(box.read(".gitignore")).toMatch(/copies\r\n\/.claude\/skills\/a\r\n#/);
    box.edit(".gitignore", (text) => text.replace("/.claude/skills/a\r\n", ""));
    expect(await errorsOf(box)).toEqual(["lock .gitignore"]);
    box.edit("kitbag.toml", (text) => text.replace("ignored", "committed"));
    await box.ok("install");
    expect(box.read(".gitignore")).toBe(own);
  });

  test("a block that has lost a line is named, and copies that git still tracks get a warning", async () => {
    const { box } = await equipped();
    box.edit("kitbag.toml", (text) => `copies = "ignored"\n${text}`);
    await box.ok("install");
    expect((await box.ok("verify --strict")).stdout).toContain("git rm -r --cached");
    box.edit(".gitignore", (text) => text.replace(/# kitbag: end.*\n/, "mine\n"));
    expect(await box.refuses("install")).toContain(".gitignore:1: kitbag's block has lost");
  });
});

test("a deleted entry in a client's file fails too, and so does a command that only came with the clone", {
  tags: ["long"],
}, async () => {
  const { box } = await equipped('copies = "committed"\n');
  await box.add(box.repo(pack("skills/tool", { mcp: { tool: { command: "tool-server" } } }), "tool").url);
  box.delete("AGENTS.md");
  box.edit(".mcp.json", (text) => text.replace("tracker", "x").replace(/"x": \{[^}]*\},/, ""));
  box.commit();
  const other = cloneOf(box.project);
  await other.ok("install --frozen");
  const deleted = ["missing .mcp.json", "missing AGENTS.md"];
  expect(await errorsOf(other, "--strict")).toEqual(["entry null", "entry null", ...deleted]);
  const fingerprints = (await other.run("verify --strict")).stdout.match(/(?<=--agree )\w{32}/g);
  await other.ok("install --frozen --agree", fingerprints.join());
  expect(await errorsOf(other, "--strict")).toEqual(deleted);
});
