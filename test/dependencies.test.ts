/** Where a dependency is found, what it inherits, and when it goes. */
import { describe, expect, test } from "vitest";
import { labels, needing, pack } from "./support/packages.ts";
import { Sandbox } from "./support/sandbox.ts";

const KIT = {
  ...pack("roles/dev", needing({ skills: ["review@^1", "test"], roles: ["qa"] })),
  ...pack("roles/qa", needing({ skills: ["test"] })),
  ...pack("skills/review", needing(["git==2.1.0"], { version: "1.2.0" })),
  ...pack("skills/git", { version: "2.1.0" }),
  ...pack("skills/test", { dependencies: ["numpy"] }),
  ...pack("skills/unrelated"),
};
const ALL = ["role:dev", "role:qa", "skill:git", "skill:review", "skill:test"];

async function equipped(...args) {
  const box = new Sandbox();
  const repo = box.repo(KIT);
  await box.add(repo.url, "-s dev", ...args);
  return { box, repo };
}

test("a role brings what it needs from its own commit, and a teammate gets those bytes", async () => {
  const { box, repo } = await equipped();
  expect(await labels(box)).toEqual(ALL);
  expect(box.read("kitbag.toml")).not.toContain("review");
  repo.commit(pack("skills/git", { version: "3.0.0" }));
  const teammate = box.teammate();
  await teammate.ok("install --frozen");
  expect(teammate.files(".claude")).toEqual(box.files(".claude"));
});

test.each(["../repo", "../repo/roles", "../repo/roles/dev", "../repo/roles/dev/ROLE.md"])(
  "the folder %s finds them too",
  async (source) => {
    const box = new Sandbox();
    box.repo(KIT);
    await box.add(source, "-s dev");
    expect(await labels(box)).toEqual(ALL);
    box.write(pack("../repo/skills/test", { body: "v2" }));
    expect(await box.refuses("install --frozen")).toContain("test has changed");
    await box.ok("install");
    expect(box.read(".claude/skills/test/SKILL.md")).toContain("v2");
  },
);

test("why and list --tree show the graph", async () => {
  const { box } = await equipped();
  expect((await box.ok("list --tree")).stdout.replace(/ [0-9a-f]{7}$/gm, "")).toBe(
    "role:dev\n├── review 1.2.0\n│   └── git 2.1.0\n├── test\n└── role:qa\n    └── test\n5 packages\n",
  );
  expect((await box.ok("why git")).stdout).toContain(
    "kitbag.toml -> role:dev -> review (^1) -> git (==2.1.0)",
  );
  const { direct, chains } = await box.json("why test");
  expect([direct, chains.map((chain) => chain.map(({ name }) => name))]).toEqual([
    false,
    [["dev"], ["dev", "qa"]],
  ]);
});

test("remove refuses to break a dependant, and drops what nothing else needs", async () => {
  const { box, repo } = await equipped();
  await box.add(repo.url, "-s review");
  expect(await box.refuses("remove git")).toMatch(/STILL_NEEDED[\s\S]*review needs git/);
  expect(await box.refuses("remove review")).toContain("role:dev needs review");
  await box.ok("remove dev");
  expect([await labels(box), box.names(".claude/skills")]).toEqual([
    ["skill:git", "skill:review"],
    ["git", "review"],
  ]);
  await box.ok("remove git review");
  expect(box.read("kitbag.lock")).not.toContain("[");
});

test("a dependency has the clients of all that need it", async () => {
  const { box, repo } = await equipped();
  await box.add(repo.url, "-s review -a codex");
  expect([box.names(".agents/skills"), box.names(".claude/skills")]).toEqual([
    ["git", "review"],
    ["git", "review", "test"],
  ]);
  expect(await box.refuses("remove review -a claude-code")).toContain("STILL_NEEDED");
  await box.ok("remove dev");
  expect([box.names(".agents/skills"), box.names(".claude/skills")]).toEqual([["git", "review"], []]);
});

test("the manifest decides before the dependant's source, and the ranges bind it", async () => {
  const box = new Sandbox(pack("ours/skills/git", { version: "2.1.0", body: "ours" }));
  await box.add("./ours");
  await box.add(box.repo(KIT).url, "-s dev");
  expect(box.read(".claude/skills/git/SKILL.md")).toContain("ours");
  box.write(pack("ours/skills/git", { version: "2.2.0" }));
  for (const command of ["install", "add ./ours"])
    expect(await box.refuses(command)).toMatch(
      /VERSION_CONFLICT[\s\S]*review 1.2.0 needs git ==2.1.0\n {2}git is at 2.2.0/,
    );
});

test("what is locked is preferred, until a range or a new add of its dependant moves it", async () => {
  const box = new Sandbox();
  const base = (version) => pack("skills/base", { version });
  const repo = box.repo({ ...base("1.0.0"), ...pack("skills/a", needing(["base"])) });
  const version = async () => (await box.json("info base")).version;
  await box.add(repo.url, "-s a");
  repo.commit({
    ...base("1.1.0"),
    ...pack("skills/b", needing(["base@^1"])),
    ...pack("skills/c", needing(["base >=1.1"])),
  });
  await box.add(repo.url, "-s b");
  expect(await version()).toBe("1.0.0");
  await box.add(repo.url, "-s c");
  expect(await version()).toBe("1.1.0");
  repo.commit(base("1.2.0"));
  await box.add(repo.url, "-s a");
  expect(await version()).toBe("1.2.0");
  repo.commit(base("2.0.0"));
  await box.add(repo.url, "-s a");
  expect(await version()).toBe("1.2.0");
});

test('"*" fetches nothing, and follows what is installed', async () => {
  const box = new Sandbox({
    ...pack("src/roles/all", needing({ skills: ["*"], roles: ["*"] })),
    ...pack("src/skills/a"),
    ...pack("src/roles/other"),
  });
  const file = () => box.read(".claude/agents/all.md");
  await box.add("./src -s all");
  expect(await labels(box)).toEqual(["role:all"]);
  await box.add("./src -s a other");
  expect(file()).toMatch(/skills:\n {2}- a\n[\s\S]*- other\n/);
  await box.ok("remove a");
  expect(file()).not.toContain("skills:");
  box.append(".claude/agents/all.md", "mine\n");
  expect((await box.add("./src -s a")).stderr).toContain("kept your edits");
  expect(file()).toContain("mine");
});

test("an entry typed into the manifest gets its dependencies, and a lock that lacks one is mended", async () => {
  const box = new Sandbox();
  box.write({ "kitbag.toml": `clients = ["codex"]\n[roles]\ndev = { source = "${box.repo(KIT).url}" }\n` });
  await box.ok("install");
  const lock = box.read("kitbag.lock");
  box.edit("kitbag.lock", (text) => text.replace(/\[skills\.git\][^[]*/, ""));
  expect(await box.refuses("install --frozen")).toContain("review needs git, which is not in the lock");
  await box.ok("install");
  expect([await labels(box), box.read("kitbag.lock")]).toEqual([ALL, lock]);
});

describe("nothing is installed where", () => {
  const chain = (length) =>
    Object.assign(
      {},
      ...Array.from({ length }, (_, n) =>
        pack(`skills/${n ? `s${n}` : "a"}`, n + 1 < length ? needing([`s${n + 1}`]) : {}),
      ),
    );

  test.each([
    [
      "one is missing",
      { ...pack("skills/a", needing(["b"])), ...pack("skills/b", needing(["gone"])) },
      /DEPENDENCY_MISSING.*b needs gone[\s\S]*a needs b[\s\S]*looked in kitbag.toml\n {2}looked in file:.* at \w{7}/,
    ],
    [
      "they form a cycle",
      { ...pack("skills/a", needing(["b"])), ...pack("skills/b", needing(["a"])) },
      /DEPENDENCY_CYCLE.*a -> b -> a/,
    ],
    [
      "a pin is not met",
      { ...pack("skills/a", needing(["b==1.0.0"])), ...pack("skills/b") },
      /VERSION_CONFLICT[\s\S]*b declares no version/,
    ],
    [
      "a range is none",
      { ...pack("skills/a", needing(["b@soon"])), ...pack("skills/b") },
      /"soon", which is not a version/,
    ],
    [
      "a skill needs a role",
      { ...pack("skills/a", needing({ roles: ["b"] })), ...pack("roles/b") },
      /skills can depend only on skills/,
    ],
    [
      "one is broken",
      { ...pack("skills/a", needing(["b"])), "skills/b/SKILL.md": "---\nname: b\n" },
      /a needs b, which cannot be installed: .*SKILL.md:1/,
    ],
    ["a name is a path", pack("skills/a", needing(["../b"])), /is not a name/],
    ["they go too deep", chain(67), /LIMIT_EXCEEDED.*64 levels/],
  ])("%s", async (_name, files, message) => {
    const box = new Sandbox();
    expect(await box.refusesAdd(box.repo(files).url, "-s a")).toMatch(message);
  });

  test("two sources each mean their own package by one name, until the manifest chooses", async () => {
    const kit = (name) => ({
      ...pack(`${name}/skills/${name}`, needing(["base"])),
      ...pack(`${name}/skills/base`, { body: name }),
    });
    const box = new Sandbox({ ...kit("one"), ...kit("two") });
    await box.add("./one -s one");
    expect(await box.refusesAdd("./two -s two")).toMatch(
      /NAME_CONFLICT[\s\S]*two needs the one from .\/two[\s\S]*one needs the one from .\/one/,
    );
    await box.add("./two -s base two");
    expect(box.read(".claude/skills/base/SKILL.md")).toContain("two");
  });
});

test("under --all, a package whose dependency is missing is skipped, unless the rest is only there for it", async () => {
  const box = new Sandbox({
    ...pack("src/roles/dev", needing({ skills: ["a", "gone"] })),
    ...pack("src/skills/a"),
  });
  expect(await box.refusesAdd("./src --all")).toContain("DEPENDENCY_MISSING");
  box.write({
    ...pack("src/skills/b"),
    ...pack("src/roles/lead", needing({ roles: ["dev"] })),
    ...pack("src/skills/bad", needing(["broken"])),
    "src/skills/broken/SKILL.md": "---\n",
  });
  const { skipped } = await box.json("add ./src --all -a claude-code");
  expect([skipped.map(({ name }) => name).sort(), await labels(box)]).toEqual([
    ["bad", "broken", "dev", "lead"],
    ["skill:a", "skill:b"],
  ]);
  expect(box.read("kitbag.toml")).not.toContain("dev");
});

test("adding a package again moves all that is below it, and its dependencies follow it to a new source", async () => {
  const box = new Sandbox({
    ...pack("kit/skills/a", needing(["b"])),
    ...pack("kit/skills/b", needing(["c"])),
    ...pack("kit/skills/c"),
  });
  await box.add("./kit -s a");
  const repo = box.repo(
    Object.fromEntries(Object.entries(box.files("kit")).map(([path, text]) => [path, text.slice(2)])),
  );
  await box.add(repo.url, "-s a --force");
  repo.commit(pack("skills/c", { body: "v2" }));
  await box.add(repo.url, "-s a");
  const teammate = box.teammate();
  await teammate.ok("install --frozen");
  expect(teammate.read(".claude/skills/c/SKILL.md")).toContain("v2");
});

test("a list that is indented with tabs is read, and one that is indented wrongly is named", async () => {
  const role = (name, lines) => ({
    [`src/${name}/ROLE.md`]: `---\nname: ${name}\ndescription: d\nmetadata:\n  strawpot:\n    dependencies:\n${lines}\n---\n`,
  });
  const box = new Sandbox({
    ...role("tabs", "\t\tskills:\n\t\t\t- a"),
    ...role("flat", "    skills: [a]"),
    ...pack("src/skills/a"),
  });
  expect((await box.add("./src -s tabs flat")).stderr).toContain("metadata.strawpot.skills is not read");
  expect(await labels(box)).toContain("skill:a");
});
