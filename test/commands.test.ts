import { chmodSync, chownSync, readlinkSync, renameSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CLIENT_IDS } from "../src/clients/clients.ts";
import { BIN, link, Sandbox, skill, skills, start } from "./support/sandbox.ts";
import { skip, works } from "./support/tools.ts";

const ALPHA = ".claude/skills/alpha/SKILL.md";

async function withAlpha(flags = [], files = {}) {
  const box = new Sandbox({ ...skills("src/alpha", "src/beta"), ...files });
  await box.add("./src -s alpha", ...flags);
  return box;
}

describe("scope", () => {
  test("every command finds the project from a subfolder, and -C stands in for one", async () => {
    const box = await withAlpha([], { "a/b/.keep": "" });
    box.cwd = box.path("a/b");
    await box.ok("add ../../src/beta");
    expect(box.read("kitbag.toml")).toContain('beta = { source = "./src/beta" }');
    await box.ok("remove alpha");
    await box.ok("install --frozen");
    box.cwd = box.home;
    expect(await box.states("-C ../project/a")).toEqual({ beta: "ok" });
    expect((await box.json("-C ../project list")).packages).toHaveLength(1);
    expect(box.names("a/b")).toEqual([".keep"]);
  });

  test("the first add in a git repository goes to its root, where clients look", async () => {
    const box = new Sandbox(skills("deep/src/alpha"));
    const repo = box.repo({}, "project");
    box.cwd = box.path("deep");
    await box.add("./src");
    expect(repo.git("status --porcelain").split("\n")).toEqual([
      "?? .claude/",
      "?? kitbag.lock",
      "?? kitbag.toml",
    ]);
  });

  test("-g keeps its own files in KITBAG_HOME and leaves the project alone", async () => {
    const box = new Sandbox(skills("~/src/alpha"));
    box.env.KITBAG_HOME = box.path("~/elsewhere");
    await box.add("../home/src -g");
    expect(box.read("~/elsewhere/kitbag.toml")).toContain('source = "~/src"');
    expect((await box.json("list -g")).packages[0].paths).toEqual([box.path("~/.claude/skills/alpha")]);
    expect([await box.states(), box.names(".")]).toEqual([{}, []]);
    box.env.CLAUDE_CONFIG_DIR = box.path("~/moved");
    await box.ok("install -g");
    expect([box.names("~/moved/skills"), box.names("~/.claude/skills")]).toEqual([["alpha"], ["alpha"]]);
    await box.ok("remove -g alpha");
    expect([box.names("~/moved/skills"), box.names("~/.claude/skills")]).toEqual([[], []]);
  });

  test("a project that moved is still whole", async () => {
    const box = await withAlpha();
    box.cwd = box.path("../moved");
    renameSync(box.project, box.cwd);
    await box.ok("remove alpha");
    expect(box.names("../moved/.claude/skills")).toEqual([]);
  });

  test("without a manifest, install refuses and the reading commands write nothing", async () => {
    const box = new Sandbox();
    await box.refuses("install");
    for (const command of ["list", "list -g", "clients", "doctor", "cache"]) await box.ok(command);
    expect([box.names("."), box.names("~")]).toEqual([[], []]);
  });
});

describe("clients", () => {
  test("they are detected once, and a later -a belongs to its entry", async () => {
    const box = new Sandbox({
      ...skills("src/alpha", "src/beta", "src/gamma"),
      "~/.claude/settings.json": "{}",
    });
    await box.ok("add ./src/alpha");
    box.write({ "~/.roo/settings.json": "{}" });
    await box.ok("add ./src/beta");
    await box.ok("add -a cursor ./src/gamma");
    expect(box.read("kitbag.toml")).toMatch(
      /^clients = \["claude-code"\]\n[\s\S]*gamma = .*clients = \["cursor"\]/,
    );
    expect([box.names(".claude/skills"), box.names(".cursor/skills"), box.exists(".roo")]).toEqual([
      ["alpha", "beta"],
      ["gamma"],
      false,
    ]);
    const { clients } = await box.json("clients");
    expect(clients.filter(({ detected }) => detected).map(({ id }) => id)).toEqual(["claude-code", "roo"]);
  });

  test("changing them in the manifest moves the packages", async () => {
    const box = await withAlpha();
    box.edit("kitbag.toml", (text) => text.replace("claude-code", "codex"));
    await box.ok("install --frozen");
    expect([box.names(".claude/skills"), box.names(".agents/skills")]).toEqual([[], ["alpha"]]);
  });

  test("remove -a keeps the package for its other clients", async () => {
    const box = await withAlpha(["-a claude,codex"]);
    await box.ok("remove alpha -a codex");
    await box.ok("install");
    expect([box.names(".claude/skills"), box.names(".agents/skills")]).toEqual([["alpha"], []]);
    expect(await box.refuses("remove alpha -a codex")).toContain("not for codex");
  });

  test.each([[[]], [["-g"]]])("'*' reaches every client, and remove clears them all %j", async (scope) => {
    const box = await withAlpha(["-a *", scope]);
    const { clients } = await box.json("clients");
    expect(clients.map(({ id }) => id)).toEqual(CLIENT_IDS);
    const folders = clients
      .map((client) => client[scope.length ? "global" : "project"])
      .filter(({ length }) => length);
    expect(folders.filter((own) => !own.some((folder) => box.exists(`${folder}/alpha/SKILL.md`)))).toEqual(
      [],
    );
    await box.ok("remove --all", scope);
    expect(folders.flat().flatMap(box.names)).toEqual([]);
  });

  test("Hermes files by category: the flag's, else the author's", async () => {
    const box = new Sandbox(skills("src/skills/mlops/axolotl", "src/skills/flat", "src/skills/ops"));
    await box.add("./src -s axolotl -g -a hermes claude-code");
    await box.ok("add ./src -s flat -g --category ops");
    expect(Object.keys(box.files("~/.hermes/skills"))).toEqual([
      "mlops/axolotl/SKILL.md",
      "ops/flat/SKILL.md",
    ]);
    expect(box.names("~/.claude/skills")).toEqual(["axolotl", "flat"]);
    await box.refuses("add ./src -s ops -g --force");
    await box.ok("remove -g axolotl");
    expect(box.names("~/.hermes/skills")).toEqual(["ops"]);
  });

  test("StrawPot's copy alone gets a .version file", async () => {
    const box = new Sandbox({ "src/SKILL.md": skill("alpha", "v1", "Test.\nmetadata:\n  version: 1.2") });
    await box.add("./src -a strawpot claude-code");
    expect(box.read(".strawpot/skills/alpha/.version")).toBe("1.2.0\n");
    box.expectInstalled(".claude/skills/alpha", "src");
    expect(await box.teammate(["kitbag.toml", "kitbag.lock", ".strawpot", ".claude"]).states()).toEqual({
      alpha: "ok",
    });
  });

  test("a warning says which chosen client will also load a skill inside a skill", async () => {
    const box = new Sandbox(skills("src/alpha", "src/alpha/templates/inner"));
    expect((await box.add("./src")).stderr).toBe("");
    expect((await box.add("./src -a codex")).stderr).toContain(
      "templates/inner/SKILL.md, which codex will load",
    );
  });

  test("a warning names the chosen clients that will not load a skill", async () => {
    const box = new Sandbox({ "src/SKILL.md": `\uFEFF${skill("alpha")}` });
    expect((await box.add("./src")).stderr).toBe("");
    expect((await box.add("./src -a codex")).stderr).toMatch(/byte order mark; codex will not load it/);
  });
});

describe("the user's files", () => {
  test("an edit survives install and an unrelated add, and --force moves it to a backup", async () => {
    const box = await withAlpha();
    box.append(ALPHA, "mine\n");
    expect((await box.ok("install")).stderr).toContain(`${ALPHA} (changed)`);
    await box.add("./src/beta");
    expect(box.read(ALPHA)).toContain("mine");
    const [{ backup }] = (await box.json("install --force")).backups;
    expect([box.read(`${backup}/SKILL.md`), box.read(ALPHA)]).toEqual([
      `${skill("alpha")}mine\n`,
      skill("alpha"),
    ]);
  });

  test("one conflict stops the whole add, and --force says where the folder went", async () => {
    const box = new Sandbox({ ...skills("src/alpha", "src/beta"), ".agents/skills/beta/SKILL.md": "mine" });
    await box.refusesAdd("./src --all -a claude-code codex");
    await box.refusesAdd("./src --all -a claude-code codex --dry-run");
    const { stdout } = await box.add("./src --all -a claude-code codex --force");
    expect(box.read(`${/\.kitbag\/backups\/\S+/.exec(stdout)[0]}/SKILL.md`)).toBe("mine");
  });

  test("an entry deleted from the manifest goes at the next install, unless it was edited", async () => {
    const box = await withAlpha();
    box.edit("kitbag.toml", (text) => text.replace(/alpha =.*\n/, ""));
    await box.refuses("install --frozen");
    chmodSync(box.path(ALPHA), 0o755);
    box.write({ ".claude/skills/alpha/notes.md": "" });
    expect(await box.refuses("install")).toMatch(/notes\.md \(added\)/);
    box.delete(".claude/skills/alpha/notes.md");
    chmodSync(box.path(ALPHA), 0o644);
    await box.ok("install");
    expect([box.names(".claude/skills"), await box.states()]).toEqual([[], {}]);
  });

  test("a committed copy is adopted without a write or a fetch, renamed or not", async () => {
    const box = new Sandbox();
    const repo = box.repo(skills("alpha"));
    await box.add(repo.url);
    await box.add(repo.url, "--as other");
    const clone = box.teammate(["kitbag.toml", "kitbag.lock", ".claude"]);
    const { ino } = statSync(clone.path(ALPHA));
    await clone.ok("install --frozen --offline");
    expect(statSync(clone.path(ALPHA)).ino).toBe(ino);
    await clone.ok("remove --all");
    expect(clone.names(".claude/skills")).toEqual([]);
  });

  test("a committed copy that differs is named file by file, and one that only lacks files is restored", async () => {
    const box = await withAlpha([], { "src/alpha/dist/a.js": "built" });
    const clone = box.teammate(["kitbag.toml", "kitbag.lock", "src", ".claude"]);
    clone.delete(".claude/skills/alpha/dist");
    clone.append(ALPHA, "mine\n");
    expect(await clone.refuses("install --frozen")).toContain(`${ALPHA} (changed)`);
    clone.write({ [ALPHA]: skill("alpha") });
    await clone.ok("install --frozen");
    clone.expectInstalled(".claude/skills/alpha", "src/alpha");
  });

  test.each(["theirs", "v1"])(
    "an original stays the user's when its entry gets another source (%s)",
    async (body) => {
      const box = new Sandbox(skills(".claude/skills/alpha"));
      await box.add(". -s alpha");
      box.write({ "other/SKILL.md": skill("alpha", body) });
      box.edit("kitbag.toml", (text) => text.replace(/alpha = .*/, 'alpha = { source = "./other" }'));
      expect(await box.refuses("install")).toContain("NOT_OWNED");
      const [{ backup }] = (await box.json("add ./other --force")).backups;
      expect(box.read(`${backup}/SKILL.md`)).toBe(skill("alpha"));
    },
  );

  test("files that an ordinary user cannot read or delete block nothing else", async (context) => {
    const box = new Sandbox({
      ...skills("src/alpha", "src/beta", "src/gamma"),
      "src/alpha/ref/a": "",
      "src/gamma/secret": "",
    });
    // Root is made ordinary by dropping the capabilities that let it ignore permissions.
    const ordinary =
      process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"] : ["env"];
    if (!works(...ordinary, "true")) skip(context, "needs setpriv");
    const run = async (line) => {
      const [command, ...args] = [...ordinary, process.execPath, BIN, ...line.split(" ")];
      const { code, stderr } = await start(command, args, { cwd: box.project, env: box.env }).done;
      expect(code, stderr).toBe(0);
      return stderr;
    };
    for (const path of ["src/beta/SKILL.md", "src/gamma/secret"]) chmodSync(box.path(path), 0);
    expect((await run("add ./src --all -a claude-code")).match(/skipped .*permission denied/g)).toHaveLength(
      2,
    );
    chmodSync(box.path(".claude/skills/alpha/ref"), 0o555);
    if (process.getuid() === 0) {
      box.write({ ".claude/skills/alpha/__pycache__/a.pyc": "" });
      chownSync(box.path(".claude/skills/alpha/__pycache__"), 12345, 12345);
    }
    for (const line of ["remove alpha", "list", "add ./src -s alpha"]) await run(line);
    expect(box.names(".kitbag")).not.toContain("staging");
  });

  test("after a pull that changed the lock, the old copy is missing rather than edited", async () => {
    const box = new Sandbox();
    const repo = box.repo(skills("alpha"));
    await box.add(repo.url);
    const other = box.teammate();
    repo.commit({ "alpha/SKILL.md": skill("alpha", "v2") });
    await other.add(repo.url);
    box.write({ "kitbag.lock": other.read("kitbag.lock") });
    expect(await box.states()).toEqual({ alpha: "missing" });
    await box.ok("install --frozen");
    expect(box.read(ALPHA)).toBe(skill("alpha", "v2"));
  });

  test("a manifest that is a link, with a byte order mark, CR LF and its own mode, stays so", async () => {
    const content = '\uFEFF# mine\r\nclients = ["claude-code"]\r\n';
    const box = await withAlpha([], {
      "../real.toml": { content, mode: 0o600 },
      "kitbag.toml": link("../real.toml"),
    });
    expect(box.read("../real.toml")).toBe(
      `${content}\r\n[skills]\r\nalpha = { source = "./src", path = "alpha" }\r\n`,
    );
    expect(statSync(box.path("kitbag.toml")).mode & 0o777).toBe(0o600);
  });

  test.each([
    ["kitbag.lock", () => "", "LOCK_INVALID"],
    ["kitbag.lock", (text) => text.slice(0, -20), "LOCK_INVALID"],
    ["kitbag.lock", (text) => text.replace(/digest.*/, ""), "LOCK_INVALID"],
    ["kitbag.lock", (text) => text.replace('path = "alpha"', 'path = "../alpha"'), "LOCK_INVALID"],
    ["kitbag.lock", (text) => text.replace("version = 1", "version = 3"), "FORMAT_TOO_NEW"],
    ["kitbag.toml", (text) => `<<<<<<< HEAD\n${text}=======\n>>>>>>> topic\n`, "MANIFEST_INVALID"],
    ["kitbag.toml", (text) => `version = 3\n${text}`, "FORMAT_TOO_NEW"],
    [".kitbag/receipt.json", (text) => text.slice(0, -9), "STATE_INVALID"],
    [".kitbag/receipt.json", (text) => text.replace(".claude/skills", "../elsewhere"), "STATE_INVALID"],
    [".kitbag/receipt.json", (text) => text.replace('"version":1', '"version":2'), "FORMAT_TOO_NEW"],
  ])("a damaged or newer %s is an error and is left untouched (%#)", async (file, damage, code) => {
    const box = await withAlpha();
    box.edit(file, damage);
    for (const command of ["add ./src/beta", "install --force"])
      expect(await box.refuses(command)).toContain(`error[${code}]: ${file}`);
  });
});

describe("local folders", () => {
  test("a changed one is refused by --frozen and relocked by install", async () => {
    const box = await withAlpha();
    box.append("src/alpha/SKILL.md", "more\n");
    expect(await box.refuses("install --frozen")).toContain("alpha has changed");
    await box.refusesAdd("./src -s alpha --frozen");
    expect(await box.run("doctor")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("alpha has changed"),
    });
    expect((await box.ok("install")).stdout).toMatch(/^~ alpha +\w{7} -> \w{7}/);
    box.expectInstalled(".claude/skills/alpha", "src/alpha");
    await box.ok("install --frozen");
  });

  test("one that is gone is restored from the cache with a warning, or else refused", async () => {
    const box = await withAlpha();
    box.delete("src", ".claude");
    expect(await box.teammate().refuses("install")).toContain("alpha: ./src does not exist");
    expect((await box.ok("install")).stderr).toContain("./src does not exist");
    expect(box.read(ALPHA)).toBe(skill("alpha"));
  });

  test("--link is live, never makes the lock stale, and goes without its source", async () => {
    const box = await withAlpha(["--link"]);
    expect(readlinkSync(box.path(".claude/skills/alpha"))).toBe("../../src/alpha");
    box.append("src/alpha/SKILL.md", "more\n");
    await box.ok("install --frozen");
    expect([box.read(ALPHA), await box.states()]).toEqual([`${skill("alpha")}more\n`, { alpha: "ok" }]);
    await box.add("./src -s alpha");
    expect(statSync(box.path(ALPHA)).ino).not.toBe(statSync(box.path("src/alpha/SKILL.md")).ino);
    await box.add("./src -s alpha --link");
    await box.ok("remove alpha");
    expect([box.names(".claude/skills"), box.names("src/alpha")]).toEqual([[], ["SKILL.md"]]);
  });

  test("--as keeps both of two namesakes, and --force switches", async () => {
    const box = await withAlpha([], { "two/alpha/SKILL.md": skill("alpha", "name: alpha") });
    await box.add("./two --as second");
    const other = box.teammate(["kitbag.toml", "kitbag.lock", "src", "two"]);
    await other.ok("install --frozen");
    expect(other.read(".claude/skills/second/SKILL.md")).toBe(skill("second", "name: alpha"));
    await box.add("./two --force");
    box.expectInstalled(".claude/skills/alpha", "two/alpha");
  });

  test("a manifest written by hand is locked as it stands", async () => {
    const box = new Sandbox(skills("src/alpha"));
    const repo = box.repo(skills("deep/beta", "deep/gamma"));
    const manifest = `clients = ["claude"]\n[skills]\nalpha = { source = './src/alpha/SKILL.md' }\nbeta.source = "${repo.url}#main"\n[skills.gamma]\nsource = "${repo.url}"\npath = "./deep/gamma/"\n`;
    box.write({ "kitbag.toml": manifest });
    await box.refuses("install --frozen");
    await box.ok("install");
    await box.ok("install --frozen --offline");
    expect([box.names(".claude/skills"), box.read("kitbag.toml")]).toEqual([
      ["alpha", "beta", "gamma"],
      manifest,
    ]);
  });
});

describe("output", () => {
  test("list and info give the documented JSON", async () => {
    const box = await withAlpha();
    box.write({ ".claude/skills/alpha/notes.md": "" });
    const [listed] = (await box.json("ls")).packages;
    expect(listed).toEqual({
      plugin: null,
      member: null,
      preset: null,
      personal: false,
      ...{
        kind: "skill",
        name: "alpha",
        version: null,
        source: "./src",
        path: "alpha",
        ref: null,
        direct: true,
        pinned: false,
        patch: null,
        dependencies: [],
        commit: null,
      },
      ...{
        digest: expect.stringMatching(/^sha256:\w{64}$/),
        link: false,
        state: "edited",
        clients: ["claude-code"],
      },
      paths: [".claude/skills/alpha"],
      edits: [{ path: ".claude/skills/alpha/notes.md", change: "added" }],
    });
    expect(await box.json("info alpha")).toMatchObject({
      ...listed,
      description: "Test skill.",
      files: [{ path: "SKILL.md" }],
    });
    expect(await box.json("info ./src -s beta")).toMatchObject({ name: "beta", state: null });
  });

  test("doctor names each problem with its remedy, and exits 1 on an error", async () => {
    const box = await withAlpha([], skills("~/.claude/skills/alpha"));
    expect((await box.ok("doctor")).stdout).toMatch(/warning +shadowing/);
    box.delete(".claude");
    expect(await box.run("doctor")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/missing: alpha\n.*kitbag install/),
    });
    box.write({ "kitbag.lock": "?" });
    expect(await box.run("doctor --json")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("kitbag.lock:1"),
    });
  });

  test("control characters in a package never reach the terminal", async () => {
    const nasty = '"a\\e[2Jb\\x9bc\\u202Ed\\re"';
    const box = new Sandbox({ "src/SKILL.md": skill(nasty, "v1", `${nasty}\nversion: ${nasty}`) });
    for (const command of [
      "add ./src --list",
      "add ./src -a codex",
      "list",
      "info ./src",
      "doctor",
      "remove --all --dry-run",
    ]) {
      for (const json of [[], ["--json"]]) {
        const { stdout, stderr } = await box.ok(command, json);
        expect(stdout + stderr, command).not.toMatch(/[^\P{Cc}\n]|\u202E/u);
      }
    }
  });

  test.each([
    ["instal", 2, /did you mean install/],
    ["add", 2, /no source/],
    ["add ./src --all --as x -a codex", 2, /one package/],
    ["add ./src -s alpha --as ../x -a codex", 2, /cannot be a folder/],
    ["add acme/kit --link", 2, /local folder/],
    ["add ./src --all -s alpha -a codex", 2, /contradicts/],
    ["remove alpha --all", 2, /contradicts/],
    ["install --all", 2, /needs a source/],
    ["remove", 2, /no package was named/],
    ["cache purge", 2, /info, dir, verify, clean/],
    ["add ./src -s alpah -a codex", 1, /did you mean "alpha"/],
    ["add ./src -s alpha -a cursr", 1, /did you mean "cursor"/],
    ["add ./src -s alpha -a eve -g", 1, /no folder for global/],
    ["add src", 1, /write \.\/src/],
  ])("`kitbag %s` exits %i", async (command, exit, message) => {
    const box = new Sandbox(skills("src/alpha", "src/beta"));
    const { code, stdout, stderr } = await box.run(command, "--json");
    expect([code, Object.keys(JSON.parse(stdout).error), box.names(".")]).toEqual([
      exit,
      ["code", "message", "hint"],
      ["src"],
    ]);
    expect(stderr).toMatch(message);
  });

  test("every command's help has examples", { tags: ["long"] }, async () => {
    const box = new Sandbox();
    const commands = [...(await box.ok("--help")).stdout.matchAll(/^ {2}([a-z]+)(?:, \w+)? {2,}[A-Z]/gm)].map(
      ([, name]) => name,
    );
    expect(commands).toContain("doctor");
    for (const name of commands.filter((one) => one !== "help")) {
      expect((await box.ok(name, "--help")).stdout).toMatch(new RegExp(`Examples:\\n.*\\n  kitbag ${name}`));
    }
  });
});
