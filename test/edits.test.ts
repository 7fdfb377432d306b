/** The user's edits through updates, conflicts and patches. */
import { readlinkSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { pack } from "./support/packages.ts";
import { executable, link, Sandbox } from "./support/sandbox.ts";
import { alpha, FILE, TWIN, UPSTREAM, withAlpha } from "./support/upstream.ts";

const FOLDER = ".claude/skills/alpha";
const PATCH = "kitbag.patches/alpha.patch";
const COMMITTED = ["kitbag.toml", "kitbag.lock", "kitbag.patches"];
const BOTH = "-a claude-code codex";

test("as a team: one saves a patch, upstream moves on, and the other clone ends with the same bytes", async () => {
  const { box, repo, change } = await withAlpha({}, BOTH);
  box.write({ ".gitignore": ".claude\n.agents\n" });
  box.git(box.project, "init -q -b main");
  const commit = () => ["add -A", "commit -qm change"].map((line) => box.git(box.project, line));
  commit();
  const other = new Sandbox();
  other.git(other.project, "clone -q", [box.project], ".");
  const pull = async () => {
    commit();
    other.git(other.project, "pull -q");
    for (const command of ["install --frozen", "verify"]) await other.ok(command);
    for (const folder of [".claude", ".agents"]) expect(other.files(folder)).toEqual(box.files(folder));
  };
  change("One.", "Ours.");
  await box.ok("patch alpha");
  expect(box.read(PATCH)).toMatch(/# base sha256:\w+\n# result sha256:\w+\n[\s\S]*\n-One\.\n\+Ours\.\n/);
  await pull();
  repo.commit({
    [UPSTREAM]: alpha({ three: "Theirs." }),
    "skills/alpha/scripts/sync.sh": executable("#!/bin/sh\n"),
  });
  expect((await box.ok("update")).stdout).toContain("new scripts and executables: scripts/sync.sh");
  await pull();
  expect([other.read(TWIN), other.git(other.project, "status --porcelain")]).toEqual([
    alpha({ one: "Ours.", three: "Theirs." }),
    "",
  ]);
});

describe("an update", () => {
  test("merges lines, added and deleted files and modes, from every client's copy", async () => {
    const { box, repo, change } = await withAlpha(
      { "skills/alpha/drop.md": "x", "skills/alpha/run": "a\n" },
      BOTH,
    );
    change("One.", "First copy.");
    change("Two.", "Second copy.", TWIN);
    box.delete(`${FOLDER}/drop.md`);
    box.write({
      [`${FOLDER}/run`]: executable("a\n"),
      [`${FOLDER}/notes.md`]: "mine",
      [`${FOLDER}/.env`]: "KEY=1",
      [`${FOLDER}/near`]: link("notes.md"),
    });
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }), "skills/alpha/run": "b\n" });
    await box.ok("update");
    const shared = {
      "SKILL.md": `- ${alpha({ one: "First copy.", two: "Second copy.", three: "Theirs." })}`,
      run: "x b\n",
      "notes.md": "- mine",
    };
    expect(box.files(".agents/skills/alpha")).toEqual(shared);
    expect(box.files(FOLDER)).toEqual({ ...shared, ".env": "- KEY=1", near: "-> notes.md" });
    expect([await box.states(), readlinkSync(box.path(`${FOLDER}/near`))]).toEqual([
      { alpha: "edited" },
      "notes.md",
    ]);
    expect(await box.refuses("remove alpha")).toContain("LOCAL_EDITS");
  });

  test("merges a copy with other line ends, and a renamed one", async () => {
    const { box, repo } = await withAlpha({}, "--as mine");
    const ours = (parts) => alpha(parts).replace("alpha", "mine").replaceAll("\n", "\r\n");
    box.write({ ".claude/skills/mine/SKILL.md": ours({ one: "Mine." }) });
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    await box.ok("update");
    expect(box.read(".claude/skills/mine/SKILL.md")).toBe(ours({ one: "Mine.", three: "Theirs." }));
    await box.ok("patch mine");
    expect([box.read("kitbag.patches/mine.patch").match(/^[-+]\w.*/gm), await box.states()]).toEqual([
      ["-One.", "+Mine."],
      { mine: "ok" },
    ]);
  });

  test("merges into a subagent's file, which stays the user's", async () => {
    const box = new Sandbox();
    const role = (last) => pack("roles/dev", { body: `One.\n\nTwo.\n\n${last}` });
    const repo = box.repo(role("Three."));
    await box.add(repo.url);
    box.edit(".claude/agents/dev.md", (text) =>
      text.replace("One.", "Mine.").replace("name: dev\n", "name: dev\npermissionMode: plan\n"),
    );
    repo.commit(role("Theirs."));
    await box.ok("update");
    await box.ok("install");
    expect([box.read(".claude/agents/dev.md"), await box.states()]).toEqual([
      expect.stringMatching(/permissionMode: plan[\s\S]*Mine\.[\s\S]*Theirs\./),
      { dev: "edited" },
    ]);
    expect(await box.refuses("patch dev")).toContain("an edit that a role cannot express");
  });

  test("that a teammate made is merged by install --merge, and never without it", async () => {
    const { box, repo, change } = await withAlpha();
    const other = box.teammate();
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    await other.ok("update");
    repo.commit({ [UPSTREAM]: alpha({ three: "Later still." }) });
    change("One.", "Mine.");
    box.write({ "kitbag.lock": other.read("kitbag.lock") });
    expect(await box.refuses("install")).toContain("kitbag install --merge");
    await box.ok("install --frozen --merge");
    expect(box.read(FILE)).toBe(alpha({ one: "Mine.", three: "Theirs." }));
  });

  test("still has its base after `cache clean` from anywhere, and without a base calls an edit a conflict", async () => {
    const box = new Sandbox({ "src/alpha/SKILL.md": alpha() });
    await box.add("./src");
    box.write({ [FILE]: alpha({ one: "Mine." }), "src/alpha/SKILL.md": alpha({ three: "Theirs." }) });
    await box.ok("cache clean -C", [box.home]);
    await box.ok("update");
    box.write({ "src/alpha/SKILL.md": alpha({ three: "Again." }) });
    await box.ok("cache clean --all");
    expect(await box.refuses("update")).toMatch(/MERGE_CONFLICT[\s\S]*cannot be had/);
    await box.ok("update --mine");
    expect(box.read(FILE)).toBe(alpha({ one: "Mine.", three: "Theirs." }));
  });

  test("follows a file that upstream renamed, and keeps a private file private", async () => {
    const text = "a\nb\nc\nd\ne\nf\n";
    const { box, repo } = await withAlpha({ "skills/alpha/Ref.md": text, "skills/alpha/Old.md": "x\n" });
    box.write({
      [`${FOLDER}/Ref.md`]: `mine\n${text}`,
      [`${FOLDER}/Old.md`]: "mine\n",
      [`${FOLDER}/token.txt`]: { content: "t", mode: 0o600 },
    });
    repo.git("rm -q skills/alpha/Ref.md skills/alpha/Old.md");
    repo.commit({ "skills/alpha/guide.md": `${text}theirs\n`, "skills/alpha/old.md": "y\n" });
    expect(await box.refuses("update")).toMatch(/MERGE_CONFLICT[\s\S]*old.md: it collides with your Old.md/);
    await box.ok("update --mine");
    expect(box.names(FOLDER)).toEqual(["Old.md", "SKILL.md", "guide.md", "token.txt"]);
    expect(box.read(`${FOLDER}/guide.md`)).toBe(`mine\n${text}theirs\n`);
    expect(statSync(box.path(`${FOLDER}/token.txt`)).mode & 0o777).toBe(0o600);
  });

  test("leaves a changed memory alone", async () => {
    const box = new Sandbox();
    const repo = box.repo(pack("memories/notes"));
    await box.add(repo.url);
    box.append(".strawpot/memories/notes/MEMORY.md", "learned\n");
    const mine = box.read(".strawpot/memories/notes/MEMORY.md");
    repo.commit(pack("memories/notes", { body: "v2" }));
    for (const command of ["update --force", "verify"]) await box.ok(command);
    expect(box.read(".strawpot/memories/notes/MEMORY.md")).toBe(mine);
  });
});

describe("a conflict", () => {
  async function conflicted() {
    const { box, repo } = await withAlpha({ "skills/alpha/logo.png": "\0a", "skills/alpha/old.md": "x" });
    box.write({
      [FILE]: alpha({ one: "Mine.", three: "Only mine." }),
      [`${FOLDER}/logo.png`]: "\0mine",
      [`${FOLDER}/old.md`]: "mine",
    });
    repo.git("rm -q skills/alpha/old.md");
    repo.commit({
      [UPSTREAM]: alpha({ one: "Theirs.", two: "Only theirs." }),
      "skills/alpha/logo.png": "\0theirs",
    });
    return box;
  }
  const merged = (one) => `- ${alpha({ one, two: "Only theirs.", three: "Only mine." })}`;

  test("changes nothing, and names each place and the three ways on", async () => {
    const stderr = await (await conflicted()).refuses("update -y");
    for (const part of [
      `${FILE}:5: both changed`,
      "logo.png: both changed it, and it is not text",
      "old.md: you changed it, and they deleted it",
      "--mine",
      "--theirs",
      "--by-hand",
    ])
      expect(stderr).toContain(part);
  });

  test("can go my way", async () => {
    const box = await conflicted();
    await box.ok("update --mine");
    expect(box.files(FOLDER)).toEqual({
      "SKILL.md": merged("Mine."),
      "logo.png": "- \0mine",
      "old.md": "- mine",
    });
  });

  test("can go their way, with a backup", async () => {
    const box = await conflicted();
    const mine = box.files(FOLDER);
    const [{ backup }] = (await box.json("update --theirs")).backups;
    expect([box.files(FOLDER), box.files(backup)]).toEqual([
      { "SKILL.md": merged("Theirs."), "logo.png": "- \0theirs" },
      mine,
    ]);
  });

  test("can be merged by hand, where no client sees the markers", async () => {
    const box = await conflicted();
    const mine = box.files(".claude");
    expect((await box.run("update --by-hand")).code).toBe(1);
    const folder = `.kitbag/merges/${box.names(".kitbag/merges")[0]}`;
    expect([box.names(folder), box.files(".claude")]).toEqual([
      ["SKILL.md", "logo.png.mine", "logo.png.theirs", "old.md.mine"],
      mine,
    ]);
    box.write({ [`${folder}/logo.png`]: "\0both" });
    box.delete(...["logo.png.mine", "logo.png.theirs", "old.md.mine"].map((name) => `${folder}/${name}`));
    expect(await box.refuses("update")).toContain("SKILL.md is not merged yet");
    const marked = box.read(`${folder}/SKILL.md`);
    for (const unfinished of [marked.replace(/^[<>|]{7}.*\n/gm, ""), "---\nname: [\n", undefined]) {
      if (unfinished) box.write({ [`${folder}/SKILL.md`]: unfinished });
      else box.delete(`${folder}/SKILL.md`);
      expect(await box.refuses("update")).toContain("SKILL.md is not merged yet");
    }
    box.write({ [`${folder}/SKILL.md`]: marked.replace(/<<<<<<<[\s\S]*>>>>>>> theirs/, "Both.") });
    await box.ok("update");
    expect([box.files(FOLDER), box.exists(".kitbag/merges")]).toEqual([
      { "SKILL.md": merged("Both."), "logo.png": "- \0both" },
      false,
    ]);
  });

  test("between my file and their folder can be settled by hand for the folder", async () => {
    const { box, repo } = await withAlpha();
    box.write({ [`${FOLDER}/docs`]: "mine" });
    repo.commit({ "skills/alpha/docs/x.md": "theirs" });
    await box.run("update --by-hand");
    const folder = `.kitbag/merges/${box.names(".kitbag/merges")[0]}`;
    box.delete(`${folder}/docs.mine`, `${folder}/docs/x.md.theirs`);
    box.write({ [`${folder}/docs/x.md`]: "both" });
    await box.ok("update");
    expect(box.read(`${FOLDER}/docs/x.md`)).toBe("both");
  });

  test("is also two clients' copies that disagree, and a merge that would break the frontmatter", async () => {
    const { box, repo, change } = await withAlpha({}, BOTH);
    change("One.", "A.");
    change("One.", "B.", TWIN);
    expect(await box.refuses("patch alpha")).toContain(`${FILE}:5 and ${TWIN}`);
    box.write({ [TWIN]: alpha(), [FILE]: alpha().replace("name:", "license: MIT\nname:") });
    repo.commit({ [UPSTREAM]: alpha().replace("skill.\n", "skill.\nlicense: BSD\n") });
    expect(await box.refuses("update")).toContain("together break its frontmatter");
  });
});

describe("a patch", () => {
  async function patched() {
    const stage = await withAlpha({ "skills/alpha/drop.md": "x\n" });
    stage.change("Two.", "Ours.");
    stage.box.delete(`${FOLDER}/drop.md`);
    stage.box.write({
      [`${FOLDER}/logo.png`]: Buffer.from([0, 255, 13, 10]),
      [`${FOLDER}/run.sh`]: executable("a\r\nb\r\n"),
      [`${FOLDER}/run.bat`]: "a\r\nb\r\n",
    });
    await stage.box.ok("patch alpha");
    return stage;
  }

  test("gives a teammate binaries, modes and deletions, whatever git did to its line ends, and leaves secrets out", async () => {
    const { box } = await patched();
    const other = box.teammate(COMMITTED);
    other.edit(PATCH, (text) => text.replaceAll("\n", "\r\n"));
    for (const command of ["install --frozen", "verify"]) await other.ok(command);
    expect(other.files(FOLDER)).toEqual(box.files(FOLDER));
    expect(["sh", "bat"].map((type) => other.read(`${FOLDER}/run.${type}`))).toEqual([
      "a\nb\n",
      "a\r\nb\r\n",
    ]);
    box.write({ [`${FOLDER}/.env`]: "KEY=made-up-value" });
    expect(JSON.stringify(await box.ok("verify"))).toContain(".env is added, and no patch can hold it");
    expect((await box.ok("patch alpha")).stderr).toContain("leaves out");
    expect([box.read(PATCH).includes("made-up-value"), box.exists(`${FOLDER}/.env`)]).toEqual([false, true]);
  });

  test("that no longer applies names its hunk and changes nothing, with or without its base", async () => {
    const { box, repo } = await patched();
    repo.commit({ [UPSTREAM]: alpha({ two: "Theirs." }) });
    const hunk = /alpha.patch:\d+: the hunk @@ -4,6 \+4,6 @@ of SKILL.md no longer applies/;
    expect(await box.refuses("update")).toMatch(hunk);
    expect(await box.teammate(["kitbag.toml", "kitbag.patches"]).refuses("install")).toMatch(hunk);
    const [{ backup }] = (await box.json("update --theirs")).backups;
    expect([box.read(backup), box.read(PATCH)]).toEqual([
      expect.stringContaining("+Ours."),
      expect.not.stringContaining("Ours."),
    ]);
  });

  test.each([
    [
      "a changed line",
      (text) => text.replace("+Ours.", "+Other."),
      /does not give the result that it records/,
    ],
    ["a changed context", (text) => text.replace(" One.", " Uno."), /the hunk .* no longer applies/],
    ["a lost line", (text) => text.replace("+Ours.\n", ""), /alpha.patch:\d+: the hunk .* has not the lines/],
    ["a path that leads out", (text) => text.replaceAll("/run.sh", "/../run.sh"), /leads outside/],
    ["nothing in it", () => "", /PATCH_INVALID/],
    ["a newer format", (text) => text.replace("version 1", "version 2"), /FORMAT_TOO_NEW/],
  ])("with %s is refused", async (_name, spoil, message) => {
    const { box } = await patched();
    box.edit(PATCH, spoil);
    expect(await box.refuses("install --frozen")).toMatch(message);
    expect((await box.run("verify")).stdout).toContain("alpha.patch has changed");
  });

  test("that was edited by hand is applied before it is added to, and keeps its comments", async () => {
    const { box, repo } = await patched();
    box.edit(
      PATCH,
      (text) =>
        `\n${text
          .replace("version 1", "version 1 ")
          .replace(/# result.*/, "# Legal needs this.")
          .replace("+Ours.", "+By hand.")}`,
    );
    expect(await box.refuses("patch alpha")).toContain("has changed since it was locked");
    await box.ok("install");
    repo.commit({ [UPSTREAM]: alpha({ three: "Theirs." }) });
    await box.ok("update");
    const other = box.teammate(COMMITTED);
    await other.ok("install --frozen");
    expect([other.read(FILE), other.read(PATCH)]).toEqual([
      alpha({ two: "By hand.", three: "Theirs." }),
      expect.stringContaining("\n# Legal needs this.\n"),
    ]);
  });

  test("that is missing is an error, and one that is dropped leaves its edits in place", async () => {
    const { box } = await patched();
    expect(await box.teammate().refuses("install")).toContain(`${PATCH}, which is missing`);
    const mine = box.files(FOLDER);
    await box.ok("patch --remove alpha");
    expect([box.exists("kitbag.patches"), box.files(FOLDER), await box.states()]).toEqual([
      false,
      mine,
      { alpha: "edited" },
    ]);
  });

  test("goes once upstream has taken it in, and outlives a removal", async () => {
    const { box, repo, change } = await withAlpha();
    change("Two.", "Ours.");
    for (const command of ["patch alpha", "remove alpha"]) await box.ok(command);
    await box.add(repo.url);
    expect(box.read(FILE)).toContain("Ours.");
    repo.commit({ [UPSTREAM]: alpha({ two: "Ours." }) });
    await box.ok("update");
    expect([
      box.exists("kitbag.patches"),
      box.read("kitbag.lock").includes("patch"),
      await box.states(),
    ]).toEqual([false, false, { alpha: "ok" }]);
  });

  test("of a role is made from one client's file, and reaches the others", async () => {
    const box = new Sandbox();
    await box.add(box.repo(pack("roles/dev", { body: "One." })).url, BOTH);
    box.edit(".claude/agents/dev.md", (text) =>
      text.replace("One.", "Ours.").replace("name: dev\n", "name: dev\nmodel: opus # my note\n"),
    );
    expect(box.read((await box.json("patch dev")).backups[0].backup)).toContain("# my note");
    const other = box.teammate(COMMITTED);
    for (const one of [other, box])
      for (const command of ["install --frozen", "verify"]) await one.ok(command);
    expect([other.read(".claude/agents/dev.md"), other.read(".codex/agents/dev.toml")]).toEqual([
      expect.stringContaining("model: opus"),
      expect.stringContaining("Ours."),
    ]);
  });
});
