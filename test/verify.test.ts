/** `verify`, `disable`, `enable`, `undo`, and a lock in a merge conflict. */
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { pack } from "./support/packages.ts";
import { executable, Sandbox, skill, skills, snapshot } from "./support/sandbox.ts";
import { alpha, FILE, TWIN, UPSTREAM, withAlpha } from "./support/upstream.ts";

const visible = (box) => snapshot(box.project, [".kitbag", ".git"]);

describe("verify", () => {
  test.each([
    ["a changed file", (box) => box.append(FILE, "x"), `${FILE} is changed`],
    ["a changed mode", (box) => box.write({ [FILE]: executable(alpha()) }), `${FILE} is changed`],
    [
      "an added file",
      (box) => box.write({ ".claude/skills/alpha/x": "" }),
      ".claude/skills/alpha/x is added",
    ],
    [
      "a deleted file",
      (box) => box.delete(".claude/skills/alpha/more.md"),
      ".claude/skills/alpha/more.md is deleted",
    ],
    ["a missing copy", (box) => box.delete(".claude/skills/alpha"), ".claude/skills/alpha is missing"],
    [
      "an unlocked entry",
      (box) => box.append("kitbag.toml", '\n[roles]\nr = { source = "./r" }\n'),
      "role:r is in the manifest but not in the lock",
    ],
    [
      "a client that has gone",
      (box) => box.edit("kitbag.toml", (text) => text.replace("claude-code", "codex")),
      "no longer wanted",
    ],
    ["a changed local source", (box) => box.append("src/local/SKILL.md", "x"), "local has changed in ./src"],
    [
      "a changed MCP entry",
      (box) => box.edit(".mcp.json", (text) => text.replace("a.test", "b.test")),
      "mcp:s is edited in .mcp.json",
    ],
  ])("fails on %s, and writes nothing", async (_name, spoil, message) => {
    const { box } = await withAlpha({ "skills/alpha/more.md": "x" });
    box.write(skills("src/local"));
    for (const command of ["add ./src", "mcp add s https://a.test", "verify"]) await box.ok(command);
    spoil(box);
    const before = box.everything();
    const { code, stdout } = await box.run("verify");
    expect([code, stdout, box.everything()]).toEqual([1, expect.stringContaining(message), before]);
  });

  test("sees an edit that keeps the file's size and modification time", async () => {
    const { box, change } = await withAlpha();
    await expect
      .poll(async () => (await box.ok("verify")) && box.names("~/.kitbag/cache/stats-v1"), {
        timeout: 30_000,
      })
      .toHaveLength(1);
    execFileSync("touch", ["-r", box.path(FILE), box.path("../time")]);
    change("One.", "Uno.");
    execFileSync("touch", ["-r", box.path("../time"), box.path(FILE)]);
    expect((await box.run("verify")).stdout).toContain(`${FILE} is changed`);
  });

  test("sees a change to a shipped .pyc, and not one that Python adds", async () => {
    const { box } = await withAlpha({ "skills/alpha/tool.pyc": "a" });
    box.write({ ".claude/skills/alpha/other.pyc": "b" });
    await box.ok("verify");
    box.write({ ".claude/skills/alpha/tool.pyc": "b" });
    expect((await box.run("verify")).stdout).toContain("tool.pyc is changed");
  });

  test("names the file on a clone that has no receipt and no cache", async () => {
    const { box, change } = await withAlpha();
    change("One.", "Mine.");
    const { code, stdout } = await box
      .teammate(["kitbag.toml", "kitbag.lock", ".claude"])
      .run("verify --json");
    expect([code, JSON.parse(stdout).problems]).toMatchObject([
      1,
      [{ type: "edited", package: "skill:alpha", path: FILE }],
    ]);
  });

  test("only warns of a personal namesake, and of a command that nobody has agreed to", async () => {
    const box = new Sandbox({
      ...pack("skills/a", { mcp: { s: { command: "serve" } } }),
      "~/.claude/skills/a/SKILL.md": skill("a"),
    });
    await box.ok("add ./skills -a claude");
    expect((await box.json("verify")).problems.map(({ severity, type }) => `${severity} ${type}`)).toEqual([
      "warning entry",
      "warning shadowed",
    ]);
  });
});

describe("a disabled package", () => {
  test("is out of the clients' sight through installs and updates, and comes back with its edits", async () => {
    const { box, repo, change } = await withAlpha({}, "-a claude-code codex");
    change("One.", "Mine.");
    const records = () => ["kitbag.toml", "kitbag.lock"].map(box.read);
    const before = records();
    for (const command of ["disable alpha", "install --frozen", "verify"]) await box.ok(command);
    expect([records(), await box.states()]).toEqual([before, { alpha: "disabled" }]);
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    await box.ok("update");
    expect([box.names(".claude/skills"), box.names(".agents/skills")]).toEqual([[], []]);
    expect(await box.refuses("remove alpha")).toContain("LOCAL_EDITS");
    await box.ok("enable alpha");
    expect([FILE, TWIN].map(box.read)).toEqual(Array(2).fill(alpha({ one: "Mine.", three: "Theirs." })));
  });

  test("takes its subagent, pointer, server and link along, and needs no new consent", async () => {
    const box = new Sandbox({
      ...pack("src/roles/dev", { mcp: { s: { command: "serve" } } }),
      ...pack("src/memories/notes"),
      ...skills("work/live"),
      "CLAUDE.md": "# Mine\n",
    });
    await box.add("./src --all");
    for (const command of ["add ./work --link", "mcp add own https://a.test"]) await box.ok(command);
    const before = visible(box);
    for (const command of ["disable dev notes live own", "install --frozen", "verify"]) await box.ok(command);
    expect([
      box.read("CLAUDE.md"),
      box.exists(".mcp.json"),
      box.names(".claude/agents"),
      box.names(".claude/skills"),
    ]).toEqual(["# Mine\n", false, [], []]);
    for (const command of ["enable dev notes live own", "verify"]) await box.ok(command);
    expect({ ...visible(box), ".mcp.json": JSON.parse(box.read(".mcp.json")) }).toEqual({
      ...before,
      ".mcp.json": JSON.parse(before[".mcp.json"].slice(2)),
    });
  });

  test("that a checkout brings back is named, and can be hidden again", async () => {
    const { box } = await withAlpha();
    await box.ok("disable alpha");
    box.write({ [FILE]: alpha() });
    for (const command of ["verify", "doctor"])
      expect(JSON.stringify(await box.run(command))).toContain("alpha is disabled, but");
    await box.ok("disable alpha");
    expect(box.exists(FILE)).toBe(false);
    await box.ok("enable alpha");
    expect(box.read(FILE)).toBe(alpha());
  });

  test("does not come back over something else, and is forgotten once removed", async () => {
    const { box, repo } = await withAlpha();
    await box.ok("disable alpha");
    box.write({ [FILE]: "mine" });
    expect(await box.refuses("enable alpha")).toContain("NOT_OWNED");
    await box.ok("remove alpha");
    expect(box.read(FILE)).toBe("mine");
    box.delete(".claude");
    await box.add(repo.url);
    expect(await box.states()).toEqual({ alpha: "ok" });
  });
});

describe("undo", () => {
  test.each([
    "update",
    "update --force",
    "remove alpha --force",
    "patch alpha",
    "disable alpha",
    "pin alpha",
    "mcp add s https://a.test",
  ])("takes back `%s` without the source or the cache, and then redoes it", async (command) => {
    const { box, repo, change } = await withAlpha({}, "-a claude-code codex");
    change("One.", "Mine.");
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    const observe = async () => [visible(box), await box.states()];
    const before = await observe();
    await box.ok(command);
    const after = await observe();
    box.delete("../repo", "~/.kitbag");
    await box.ok("undo");
    expect(await observe()).toEqual(before);
    await box.ok("undo");
    expect(await observe()).toEqual(after);
    expect(after).not.toEqual(before);
  });

  test("takes back a first add, which an install with nothing to do has not displaced", async () => {
    const { box } = await withAlpha();
    for (const command of ["install", "undo"]) await box.ok(command);
    expect(visible(box)).toEqual({});
    expect(await new Sandbox().refuses("undo")).toContain("NOTHING_TO_UNDO");
  });

  test("stops at an edit made since, unless --force keeps a backup", async () => {
    const { box, change } = await withAlpha();
    change("One.", "Mine.");
    expect(await box.refuses("undo")).toContain(".claude/skills/alpha");
    const [{ backup }] = (await box.json("undo --force")).backups;
    expect(box.read(`${backup}/SKILL.md`)).toContain("Mine.");
  });

  test("follows no record that came with a clone", async () => {
    const { box } = await withAlpha();
    const clone = new Sandbox();
    clone.git(clone.project, "clone -q", [box.repo({}, "project").url], ".");
    expect([clone.exists(".kitbag/undo/done.json"), await clone.refuses("undo")]).toEqual([
      true,
      expect.stringContaining("NOTHING_TO_UNDO"),
    ]);
  });
});

describe("a lock in a merge conflict", () => {
  async function merging(style, ours, theirs, ignored = ".claude\n") {
    const { box, repo } = await withAlpha();
    const git = (...lines) => lines.map((line) => box.git(box.project, line));
    box.write({ ".gitignore": ignored, ".gitattributes": "kitbag.toml merge=union\n" });
    git(
      "init -q -b main",
      `config merge.conflictStyle ${style}`,
      "add -A",
      "commit -qm first",
      "checkout -qb topic",
    );
    await theirs(box, repo);
    git("add -A", "commit -qm theirs", "checkout -q main");
    await box.ok("install");
    await ours(box, repo);
    git("add -A", "commit -qm ours");
    expect(() => git("merge topic")).toThrow();
    repo.commit(
      Object.fromEntries(
        ["alpha", "beta", "gamma"].map((name) => [`skills/${name}/SKILL.md`, skill(name, "later")]),
      ),
    );
    return box;
  }
  const adding = (name) => (box, repo) =>
    repo.commit(skills(`skills/${name}`)) && box.add(repo.url, "-s", name);
  const updating = (one) => (box, repo) => repo.commit({ [UPSTREAM]: alpha({ one }) }) && box.ok("update");

  test.each(["merge", "diff3", "zdiff3"])(
    "in the %s style is rebuilt from both sides, at their commits",
    async (style) => {
      const box = await merging(style, adding("beta"), adding("gamma"));
      expect(await box.refuses("install --frozen")).toContain("merge conflict");
      expect((await box.ok("install")).stderr).toContain("rebuilt kitbag.lock");
      await box.ok("verify");
      expect([box.names(".claude/skills"), JSON.stringify(box.files(".claude")).includes("later")]).toEqual([
        ["alpha", "beta", "gamma"],
        false,
      ]);
    },
  );

  const patching = (from, to) => (box) => {
    box.edit(FILE, (text) => text.replace(from, to));
    return box.ok("patch alpha");
  };

  test.each([".claude\n", ""])(
    "between an update and a patch loses neither, with %j ignored",
    async (ignored) => {
      const box = await merging("merge", updating("Updated."), patching("Three.", "Patched."), ignored);
      expect(await box.refuses("install")).toContain("LOCK_CONFLICT");
      await box.ok("install --mine");
      await box.ok("verify");
      expect(box.read(FILE)).toBe(alpha({ one: "Updated.", three: "Patched." }));
    },
  );

  test("between two patches merges them, and asks only where their lines meet", async () => {
    const apart = await merging("merge", patching("One.", "Ours."), patching("Three.", "Theirs."));
    const meeting = await merging("diff3", patching("One.", "Ours."), patching("One.", "Theirs."));
    expect(await meeting.refuses("install")).toContain("the two sides of kitbag.patches/alpha.patch");
    await apart.ok("install");
    await meeting.ok("install --theirs");
    for (const box of [apart, meeting]) await box.ok("verify");
    expect([apart.read(FILE), meeting.read(FILE)]).toEqual([
      alpha({ one: "Ours.", three: "Theirs." }),
      alpha({ one: "Theirs." }),
    ]);
  });

  test("whose sides disagree is explained, and left to the user's choice", async () => {
    const box = await merging("merge", updating("Ours."), updating("Theirs."));
    expect(await box.refuses("install")).toMatch(
      /LOCK_CONFLICT[\s\S]*alpha: yours is .* at \w{7}\n {2}alpha: theirs is .* at \w{7}/,
    );
    await box.ok("install --theirs");
    expect(box.read(FILE)).toBe(alpha({ one: "Theirs." }));
  });
});
