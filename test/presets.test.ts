/** A preset brings packages, servers, clients, a registry, a policy and other presets to a project. */
import { describe, expect, test } from "vitest";
import { errorsOf, preset } from "./support/company.ts";
import { below, guard, plugin, rule } from "./support/extensions.ts";
import { labels, needing, pack } from "./support/packages.ts";
import { Registry } from "./support/registry.ts";
import { Sandbox, skill, skills } from "./support/sandbox.ts";
import { serve } from "./support/servers.ts";

const TAKE = "-s preset:company -y";

/** `company` has one skill from another repository, and a skill and a rule among its own files. */
async function withCompany(more = "", files = {}) {
  const box = new Sandbox();
  const kit = box.repo(skills("skills/review", "skills/legacy"), "kit");
  const manifest = (extra = more) =>
    `clients = ["claude-code"]\n[rules]\nstyle = { source = "./rules/style", required = true }\n[skills]\nreview = { source = "${kit.url}" }\nwelcome = { source = "./skills" }\n${extra}`;
  const base = box.repo(
    {
      ...preset("company", manifest()),
      ...skills("skills/welcome"),
      ...rule("style", "Be brief."),
      ...files,
    },
    "base",
  );
  await box.ok("add", base.url, TAKE);
  return {
    box,
    kit,
    base,
    revise: (extra, changes) => base.commit({ "kitbag.toml": manifest(extra), ...changes }),
  };
}

test("a preset installs what it brings and nothing of its own, and a teammate gets the same", async () => {
  const { box, base } = await withCompany('[mcp.tracker]\nurl = "https://tracker.example.test/mcp"\n');
  expect(box.read("kitbag.toml")).toBe(`version = 2\n\n[presets]\ncompany = { source = "${base.url}" }\n`);
  const installed = Object.keys(box.files(".")).filter((path) => !/^(\.kitbag|kitbag)/.test(path));
  expect(installed.sort()).toEqual([
    ".claude/rules/style.md",
    ".claude/skills/review/SKILL.md",
    ".claude/skills/welcome/SKILL.md",
    ".mcp.json",
  ]);
  expect((await box.ok("why welcome")).stdout).toContain("kitbag.toml -> preset:company -> welcome");
  expect((await box.json("why tracker")).chains).toMatchObject([[{ kind: "preset", name: "company" }]]);
  expect((await box.ok("list --tree")).stdout).toMatch(/^preset:company.*\n├── review/m);

  const other = box.teammate();
  await other.ok("install --frozen");
  expect(other.files(".claude")).toEqual(box.files(".claude"));
  expect(await errorsOf(other, "--strict")).toEqual([]);
  await box.ok("remove preset:company");
  expect(box.exists(".mcp.json") || box.exists(".claude/skills/review")).toBe(false);
  expect(box.read("kitbag.lock")).toMatch(/version = 1\n$/);
});

test("an update is shown, and then adds, changes and drops what the preset does", async () => {
  const { box, kit, revise } = await withCompany('[mcp.old]\nurl = "https://old.example.test"\n');
  revise(`legacy = { source = "${kit.url}" }\n`, { "skills/welcome/SKILL.md": skill("welcome", "v2") });
  box.append(".claude/skills/review/SKILL.md", "mine\n");
  expect((await box.json("outdated")).packages.map(({ name }) => name)).toEqual(["company"]);
  const changes = (await box.json("diff")).packages.map(({ name, change }) => `${name} ${change}`);
  expect(changes.sort()).toEqual(["company changed", "legacy added", "old removed", "welcome changed"]);
  const before = box.everything().project["kitbag.lock"];
  await box.ok("update -y");
  expect(box.read(".claude/skills/welcome/SKILL.md")).toContain("v2");
  expect(await box.states()).toMatchObject({ legacy: "ok", review: "edited" });
  expect(box.exists(".mcp.json")).toBe(false);
  await box.ok("undo");
  expect(box.everything().project["kitbag.lock"]).toBe(before);
  expect(box.exists(".claude/skills/legacy")).toBe(false);
});

test("a skill inside a preset finds its dependency there, and both follow a local preset's edits", async () => {
  const box = new Sandbox({
    ...preset("company", '[skills]\ntop = { source = "./skills/top" }\n', "base"),
    ...pack("base/skills/top", needing(["helper"])),
    ...pack("base/skills/helper"),
  });
  await box.add("./base -s preset:company");
  box.write(pack("base/skills/helper", { body: "v2" }));
  expect(await errorsOf(box)).toEqual(["source null"]);
  await box.ok("install");
  expect(box.read(".claude/skills/helper/SKILL.md")).toContain("v2");
  expect(await errorsOf(box)).toEqual([]);
});

describe("a project", () => {
  test("excludes an entry by removing it, and gets it back by deleting the exclusion", async () => {
    const { box } = await withCompany();
    await box.ok("remove review welcome");
    expect(box.read("kitbag.toml")).toContain('exclude = ["skill:review", "skill:welcome"]');
    expect(await labels(box)).toEqual(["preset:company", "rule:style"]);
    box.edit("kitbag.toml", (text) => text.replace('"skill:review", "skill:welcome"', '"reveiw"'));
    expect((await box.ok("install")).stderr).toContain(
      'excludes "reveiw" from preset:company, which brings no such thing',
    );
    expect(box.names(".claude/skills")).toEqual(["review", "welcome"]);
  });

  test("overrides an entry, and has the preset's again when the override goes", async () => {
    const { box } = await withCompany();
    box.write({ "own/SKILL.md": skill("review", "ours") });
    await box.add("./own");
    await box.ok("update -y");
    expect(box.read(".claude/skills/review/SKILL.md")).toContain("ours");
    await box.ok("remove review");
    expect(box.read(".claude/skills/review/SKILL.md")).toBe(skill("review"));
    expect(await errorsOf(box)).toEqual([]);
  });

  test("pins a preset's entry by overriding it", async () => {
    const { box, kit } = await withCompany();
    await box.ok("pin review");
    expect(box.read("kitbag.toml")).toContain(`pin = "${kit.first}"`);
    expect(await box.run("pin welcome")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/among the files of preset:company/),
    });
  });

  test("cannot remove, hide, override or exclude what is required", async () => {
    const { box } = await withCompany();
    box.write(rule("style", "Ramble."));
    for (const command of [
      "remove rule:style",
      "disable rule:style",
      "add ./rules -y",
      "add ./rules -y --local",
    ])
      expect(await box.refuses(command)).toContain("preset:company requires rule:style");
    const manifest = box.read("kitbag.toml");
    for (const edited of [
      manifest.replace(" }", ', exclude = ["style"] }'),
      `${manifest}[rules]\nstyle = { source = "./rules/style" }\n`,
    ]) {
      box.write({ "kitbag.toml": edited });
      expect(await box.refuses("install")).toContain("preset:company requires rule:style");
      expect(await errorsOf(box)).toContain("lock null");
    }
  });

  test("cannot edit a policy or an entry out of its lock unseen", async () => {
    const { box } = await withCompany("[policy]\nhooks = false\n");
    box.write(guard());
    expect(await box.refusesAdd("./hooks")).toContain("policy.hooks in preset:company");
    box.edit("kitbag.lock", (text) => text.replace("brings.policy.hooks = false\n", ""));
    expect(await errorsOf(box)).toEqual(["preset null"]);
  });
});

test("a preset's new policy stops the update, and names all that it forbids", async () => {
  const { box, kit, revise } = await withCompany();
  box.write({ ...skills("one", "two") });
  await box.add("./one ./two");
  revise(`[policy]\nsources = ["${kit.url}"]\n`);
  expect((await box.ok("diff")).stderr).toContain("the update would stop");
  expect(await box.refuses("update -y")).toMatch(
    /forbids what is installed[\s\S]*one comes from[\s\S]*two comes from.*preset:company/,
  );
  await box.ok("remove one two");
  await box.ok("update -y");
});

test("a new version may allow a source and bring a package from it at once", async () => {
  const { box, kit, revise } = await withCompany();
  revise(`[policy]\nsources = ["${kit.url}"]\n`);
  await box.ok("update -y");
  const extra = box.repo(skills("extra"), "extra");
  revise(`extra = { source = "${extra.url}" }\n[policy]\nsources = ["${kit.url}", "${extra.url}"]\n`);
  await box.ok("update -y");
  expect(await box.states()).toMatchObject({ extra: "ok" });
});

test("a preset whose new version cannot be installed whole stays as it is, and other updates go on", async () => {
  const { box, kit, revise } = await withCompany();
  revise(`ghost = { source = "${kit.url}" }\n`, { "skills/welcome/SKILL.md": skill("welcome", "v2") });
  kit.commit({ "skills/review/SKILL.md": skill("review", "v2") });
  expect(await box.run("update -y")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/preset:company brings ghost, which cannot be installed/),
  });
  expect(
    ["review", "welcome"].map((name) => box.read(`.claude/skills/${name}/SKILL.md`).includes("v2")),
  ).toEqual([true, false]);
  expect(await errorsOf(box)).toEqual([]);
});

test("a preset agrees to no command for the user", async () => {
  const box = new Sandbox({
    ...preset(
      "company",
      '[hooks]\nguard = { source = "./hooks/guard" }\n[mcp.db]\ncommand = "db-server"\n',
      "base",
    ),
    ...Object.fromEntries(Object.entries(guard()).map(([path, text]) => [`base/${path}`, text])),
  });
  const { stderr } = await box.ok("add ./base -s preset:company -a claude-code");
  expect(stderr).toContain("preset:company brings the MCP server db");
  expect(box.exists(".mcp.json") || box.exists(".claude/settings.json")).toBe(false);
  await box.ok("install -y");
  expect(box.read(".mcp.json")).toContain("db-server");
});

describe("presets that build on others", () => {
  const entry = (name, box, ...more) =>
    `${name} = { source = "file://${box.root}/${name}"${more.join("")} }\n`;
  function family(manifests) {
    const box = new Sandbox();
    const kit = box.repo(skills("a", "b"), "kit");
    kit.git("tag v1");
    for (const [name, text] of Object.entries(manifests(box, kit.url))) box.repo(preset(name, text), name);
    const take = (...names) =>
      box.write({
        "kitbag.toml": `clients = ["codex"]\n[presets]\n${names.map((name) => entry(name, box)).join("")}`,
      });
    return { box, take };
  }

  test("share a base, override it, and show the whole chain", async () => {
    const { box, take } = family((box, kit) => ({
      base: `[skills]\na = { source = "${kit}" }\nb = { source = "${kit}" }\n`,
      web: `[presets]\n${entry("base", box)}`,
      data: `[presets]\n${entry("base", box)}`,
    }));
    take("web", "data");
    await box.ok("install");
    expect((await box.ok("why a")).stdout).toMatch(/preset:data -> preset:base -> a/);
    await box.ok("remove a");
    expect(box.read("kitbag.toml").match(/exclude/g)).toHaveLength(2);
    await box.ok("install --frozen");
    expect(box.names(".agents/skills")).toEqual(["b"]);
  });

  test("must not go round in a circle", async () => {
    const { box, take } = family((box) => ({
      one: `[presets]\n${entry("two", box)}`,
      two: `[presets]\n${entry("one", box)}`,
    }));
    take("one");
    expect(await box.refuses("install")).toContain("one -> two -> one");
  });

  test("are named on both sides where they disagree, until the project decides", async () => {
    const { box, take } = family((_, kit) => ({
      one: `registry = "https://one.example.test"\n[skills]\na = { source = "${kit}" }\n`,
      two: `registry = "https://two.example.test"\n[skills]\na = { source = "${kit}", ref = "v1" }\n`,
    }));
    take("one", "two");
    expect(await box.refuses("install")).toMatch(
      /disagree about a\n {2}preset:one: .*kit\n {2}preset:two: .*kit#v1/,
    );
    box.edit("kitbag.toml", (text) => text.replace(" }", ', exclude = ["a"] }'));
    expect(await box.refuses("install")).toMatch(
      /about the registry\n.*one.example.test\n.*two.example.test/,
    );
    box.edit("kitbag.toml", (text) => `registry = "https://one.example.test"\n${text}`);
    await box.ok("install");
    expect(box.read("kitbag.lock")).toMatch(/\[skills.a\][^[]*ref = "v1"/);
  });
});

test.each([
  ['[skills]\nx = { source = "../x" }', /kitbag.toml:2: skills.x names \.\.\/x, which is outside/],
  ['[skills]\nx = { source = "./a/../../x" }', /outside the preset's own files/],
  ['[skills]\nx = { source = "/etc" }', /outside the preset's own files/],
  ['[skills]\nx = { source = "~/x" }', /outside the preset's own files/],
  ['[skills]\nx = { source = ".", path = "../x" }', /relative path inside the source/],
  ['[skills]\nx = { source = "./x", link = true }', /is a link/],
  ['[skills]\nx = { source = "https://me:secret@example.test/x.git" }', /a secret in its address/],
  ["[allow]\nx = []", /each project accepts the scanner's findings for itself/],
  ["[consent]\nagree = []", /each user agrees to commands for themselves/],
  [
    '[mcp.x]\nurl = "https://example.test"\nbearer-token-env = "KITBAG_TOKEN"',
    /would send each user's KITBAG_TOKEN/,
  ],
  ["[policy]\nsource = []", /kitbag.toml:2: policy.source/],
])("a preset cannot say %s", async (manifest, problem) => {
  const box = new Sandbox({ ...preset("company", manifest, "company"), ...skills("x") });
  expect(await box.refusesAdd("./company")).toMatch(problem);
  expect(await box.run("check company")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/preset\/invalid/),
  });
});

test("a preset is published, installed by its range with its registry's packages, and updated", {
  tags: ["long"],
}, async (context) => {
  const registry = await Registry.start("sqlite", context);
  await registry.publish("skills/review", { version: "1.0.0" });
  await registry.publish("skills/extra", { version: "1.0.0" });
  const signedIn = (box) =>
    Object.assign(box.env, { KITBAG_REGISTRY: registry.url, KITBAG_TOKEN: registry.key }) && box;
  const author = signedIn(new Sandbox());
  await author.ok("new preset company");
  await author.ok("check company");
  const manifest = (range) =>
    `clients = ["codex"]\nregistry = "${registry.url}"\n[skills]\nreview = "${range}"\nwelcome = { source = "./welcome" }\n`;
  author.write({ ...preset("company", manifest("^1"), "company"), ...skills("company/welcome") });
  author.cwd = author.path("company");
  expect((await author.json("publish .")).packages).toMatchObject([{ kind: "preset", name: "company" }]);

  const box = signedIn(new Sandbox());
  await box.ok("add preset:company");
  await box.ok("add extra");
  expect(box.read("kitbag.toml")).toMatch(/^version = 2\n[\s\S]*extra = "\^1.0.0"/);
  await registry.publish("skills/review", { version: "2.0.0" });
  await box.ok("update -y --latest");
  expect(box.read("kitbag.toml")).not.toContain("review");
  author.write({ "company/kitbag.toml": manifest("^2") });
  await author.ok("publish .");
  await box.ok("update -y");
  expect((await box.json("info review")).version).toBe("2.0.0");
  const other = signedIn(box.teammate());
  await other.ok("install --frozen");
  expect(other.names(".agents/skills")).toEqual(["extra", "review", "welcome"]);
  expect(await registry.page("/packages/preset/company", await registry.person())).toContain(
    "The company baseline.",
  );
});

test("a registry that only a preset names gets neither the user's key nor their password", async () => {
  const named = await serve((_, response) => response.writeHead(404).end());
  const box = new Sandbox(preset("company", `registry = "${named.url}"\n`, "base"));
  await box.add("./base");
  box.env.KITBAG_TOKEN = "kb_secret";
  for (const command of ["add review", "search review", "whoami"]) await box.run(command);
  expect(named.requests.length).toBeGreaterThan(0);
  expect(await box.refuses("login --token kb_secret")).toContain("only a preset names");
  expect(JSON.stringify(named.requests)).not.toContain("kb_secret");
});

test("a preset from another machine cannot name a repository on this one", async () => {
  const box = new Sandbox();
  const kit = box.repo(skills("a"), "kit");
  box.repo(preset("company", `[skills]\na = { source = "${kit.url}" }\n`), "host/base.git");
  const host = await (await import("./support/servers.ts")).serveGit(`${box.root}/host`);
  expect(await box.refusesAdd(`${host.url}/base.git`)).toContain("names a place on this machine");
});

test("`import` adds only what it finds, and leaves the other layers where they are", async () => {
  const { box, kit } = await withCompany();
  await box.ok("add", kit.url, "-s legacy --local");
  const [manifest, personal] = ["kitbag.toml", "kitbag.local.toml"].map(box.read);
  box.write(skills(".claude/skills/hand"));
  await box.ok("import -y");
  expect(box.read("kitbag.toml").replace(manifest, "")).toMatch(/^\n\[skills\]\nhand = .*\n$/);
  expect([box.read("kitbag.local.toml"), await errorsOf(box, "--strict")]).toEqual([personal, []]);
});

test("a project that has a required package already can take the preset, but cannot patch that package", async () => {
  const box = new Sandbox();
  const kit = box.repo(skills("skills/review"), "kit");
  await box.add(kit.url);
  box.write(preset("company", `[skills]\nreview = { source = "${kit.url}", required = true }\n`, "base"));
  await box.ok("add ./base");
  box.append(".claude/skills/review/SKILL.md", "mine\n");
  expect(await box.refuses("patch review")).toContain("a patch would change it");
});

test("a part of a preset's plugin can be removed, a preset disabled, and the clients outlive the preset that named them", async () => {
  const box = new Sandbox({
    ...preset(
      "company",
      '[plugins]\ndesk = { source = "./desk" }\n[presets]\ninner = { source = "./inner" }\n',
      "base",
    ),
    ...preset("inner", 'clients = ["codex"]\n', "base/inner"),
    ...below("base/desk", plugin("desk", skills("skills/one", "skills/two"))),
  });
  await box.ok("add ./base", TAKE);
  await box.ok("remove one preset:inner");
  expect(box.read("kitbag.toml")).toMatch(
    /clients = \["codex"\][\s\S]*exclude = \["preset:inner", "skill:one"\]/,
  );
  const other = box.teammate(["kitbag.toml", "base"]);
  expect((await other.ok("install")).stderr).toBe("");
  await other.ok("install --frozen");
  expect([box, other].map((one) => one.names(".agents/skills"))).toEqual([["two"], ["two"]]);
  await box.ok("disable preset:company");
  expect(box.names(".agents/skills")).toEqual([]);
});

test("a recall hides what is in the preset's own files, until an update", async (context) => {
  const registry = await Registry.start("sqlite", context);
  const [author, box] = [new Sandbox(), new Sandbox()];
  for (const { env } of [author, box])
    Object.assign(env, { KITBAG_REGISTRY: registry.url, KITBAG_TOKEN: registry.key });
  author.write({
    ...preset("company", '[skills]\nown = { source = "./own" }\n[mcp.t]\nurl = "https://t.example.test"\n'),
    ...skills("own"),
  });
  const [{ version }] = (await author.json("publish .")).packages;
  await box.add("preset:company");
  await author.ok(`yank preset:company@${version} --recall --reason bad`);
  expect((await box.run("install")).code).toBe(1);
  expect([".claude/skills/own", ".mcp.json"].map(box.exists)).toEqual([false, false]);
  author.write({ "own/more.md": "Mended." });
  await author.ok("publish .");
  await box.ok("update -y");
  expect([".claude/skills/own/more.md", ".mcp.json"].map(box.exists)).toEqual([true, true]);
});

test("`info` and the registry's pages show what a preset brings, and its servers among what it runs", async () => {
  const manifest =
    '[skills]\npdf = { source = "acme/skills" }\n\n[mcp.wiki]\ncommand = "npx"\nargs = ["<b>wiki"]\n';
  const registry = await Registry.start();
  const box = registry.use(new Sandbox(preset("company", manifest, "company")));
  expect(await box.json("info ./company")).toMatchObject({
    brings: [expect.stringMatching(/^skills.pdf = .*acme\/skills/), expect.stringContaining("mcp.wiki")],
    runs: [
      { type: "mcp", name: "wiki", command: expect.stringContaining("npx"), file: "kitbag.toml", line: 4 },
    ],
  });
  await box.ok("publish ./company");
  const overview = await registry.page("/packages/preset/company");
  expect(overview).toMatch(/It brings 1 MCP server[\s\S]*skills.pdf = [\s\S]*&lt;b&gt;wiki/);
  expect(await registry.page("/packages/preset/company/review")).toContain("&lt;b&gt;wiki");
});

test("with nothing chosen, `add` points to a source's preset and not to its skills", async () => {
  const box = new Sandbox();
  const { url } = box.repo({ ...preset("company", ""), ...skills("skills/a", "skills/b") });
  expect(await box.refusesAdd(url)).toMatch(/hint: take its preset.*`-s preset:company`/);
  const lone = box.repo({ ...preset("company", ""), ...skills("skills/a") }, "lone");
  expect((await box.add(lone.url)).stderr).toContain("also has a preset, which `-s preset:company` adds");
});
