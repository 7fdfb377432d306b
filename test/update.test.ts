/** `outdated`, `update` and pins, against repositories with real history. */
import { describe, expect, test } from "vitest";
import { zip } from "./support/archives.ts";
import { labels, needing, pack, withPrograms } from "./support/packages.ts";
import { Sandbox, skill, skills } from "./support/sandbox.ts";
import { serveFiles } from "./support/servers.ts";
import { alpha, FILE, UPSTREAM, withAlpha } from "./support/upstream.ts";

const statuses = async (box) =>
  Object.fromEntries((await box.json("outdated")).packages.map(({ name, status }) => [name, status]));
const V2 = { [UPSTREAM]: alpha({ one: "New." }) };

test("only a skill whose own folder changed is outdated, and asking writes nothing", async () => {
  const { box, repo } = await withAlpha(skills("skills/beta"));
  repo.commit({ "README.md": "x" });
  expect((await box.ok("outdated --exit-code")).stdout).toContain("Up to date");
  const tip = repo.commit(V2);
  const before = box.everything();
  expect((await box.json("outdated")).packages).toMatchObject([
    {
      name: "alpha",
      status: "outdated",
      current: { commit: repo.first },
      wanted: { commit: tip },
      latest: { commit: tip },
    },
  ]);
  expect([
    (await box.run("outdated --exit-code")).code,
    (await box.ok("update --dry-run")).code,
    box.everything(),
  ]).toEqual([1, 0, before]);
  await box.ok("update");
  expect([box.read(FILE), (await box.json("info beta")).commit]).toEqual([V2[UPSTREAM], repo.first]);
});

test("a repository of many skills has its refs listed once, and is fetched once", async () => {
  const names = Array.from({ length: 12 }, (_, n) => `skills/s${n}`);
  const { box, repo } = await withAlpha(skills(...names));
  withPrograms(box, { git: `echo "$2" >> "$HOME/calls"; PATH="${process.env.PATH}" exec git "$@"` });
  const asked = () =>
    box
      .read("~/calls")
      .split("\n")
      .filter((word) => ["ls-remote", "fetch"].includes(word));
  await box.ok("outdated");
  expect(asked()).toEqual(["ls-remote"]);
  repo.commit(Object.fromEntries(names.map((name) => [`${name}/more.md`, "x"])));
  box.delete("~/calls");
  expect((await box.json("outdated")).packages).toHaveLength(12);
  expect(asked()).toEqual(["ls-remote", "fetch"]);
});

test("update stays at a tag, and --latest goes to the newest release", async () => {
  const box = new Sandbox();
  const repo = box.repo({ [UPSTREAM]: alpha() });
  for (const tag of ["v1.9.0", "v1.10.0", "v2.0.0-rc.1", "other-v9.0.0"]) {
    repo.commit({ [UPSTREAM]: alpha({ one: tag }) });
    repo.git("tag -a -m release", tag);
  }
  await box.add(`${repo.url}#v1.9.0`);
  expect((await box.ok("outdated --exit-code")).stdout).toMatch(/alpha +v1.9.0 +v1.9.0 +v1.10.0/);
  expect((await box.ok("update")).stderr).toContain("`--latest` goes on to v1.10.0");
  expect(box.read(FILE)).toContain("v1.9.0");
  await box.ok("update --latest");
  expect([box.read(FILE), box.read("kitbag.toml")]).toEqual([
    alpha({ one: "v1.10.0" }),
    expect.stringContaining('ref = "v1.10.0"'),
  ]);
  await box.teammate().ok("install --frozen");
});

test("a pin holds, even without the lock, until it is lifted", async () => {
  const { box, repo } = await withAlpha();
  const manifest = box.read("kitbag.toml");
  await box.ok("pin alpha");
  repo.commit(V2);
  await box.ok("update --latest");
  const lockless = box.teammate(["kitbag.toml"]);
  await lockless.ok("install");
  expect([await statuses(box), box.read(FILE), lockless.read("kitbag.lock")]).toEqual([
    { alpha: "pinned" },
    alpha(),
    box.read("kitbag.lock"),
  ]);
  await box.ok("unpin alpha");
  await box.ok("update");
  expect([box.read(FILE), box.read("kitbag.toml")]).toEqual([V2[UPSTREAM], manifest]);
});

test("a skill that moved is followed, and one that vanished is reported and kept", async () => {
  const { box, repo } = await withAlpha(skills("skills/beta"));
  repo.git("mv skills/alpha moved");
  repo.git("rm -rq skills/beta");
  repo.commit({ "moved/new.md": "x" });
  expect(await statuses(box)).toEqual({ alpha: "outdated", beta: "vanished" });
  const { stdout, stderr } = await box.ok("update");
  expect([stdout, stderr]).toEqual([
    expect.stringContaining("moved: skills/alpha -> moved"),
    expect.stringContaining("beta has vanished"),
  ]);
  const teammate = box.teammate();
  await teammate.ok("install --frozen");
  expect([teammate.names(".claude/skills"), teammate.names(".claude/skills/alpha")]).toEqual([
    ["alpha", "beta"],
    ["SKILL.md", "new.md"],
  ]);
});

describe("rewritten history is called that", () => {
  test("for a branch, and the lock leaves the lost commit even where the bytes are the same", async () => {
    const { box, repo } = await withAlpha();
    repo.git("commit -q --amend -m rewritten");
    expect((await box.json("outdated")).packages).toMatchObject([
      { status: "moved", rewritten: "force-pushed" },
    ]);
    expect((await box.ok("update")).stderr).toContain("was force-pushed");
    expect((await box.json("info alpha")).commit).toBe(repo.git("rev-parse HEAD"));
  });

  test("for a tag", async () => {
    const box = new Sandbox();
    const repo = box.repo({ [UPSTREAM]: alpha() });
    repo.git("tag v1");
    await box.add(`${repo.url}#v1`);
    repo.commit(V2);
    repo.git("tag -f v1");
    expect((await box.ok("outdated")).stderr).toMatch(/the tag v1 .* was moved from \w{7} to \w{7}/);
  });

  test("and a branch that has only gone far ahead is not", async () => {
    const { box, repo } = await withAlpha();
    for (let n = 0; n < 105; n++) repo.git("commit -q --allow-empty -m step");
    repo.commit(V2);
    expect((await box.json("outdated")).packages).toMatchObject([{ status: "outdated", rewritten: null }]);
  });
});

test("an unreachable source fails the command, and the others are still checked and updated", async () => {
  const { box, repo } = await withAlpha();
  await box.add(box.repo(skills("beta"), "gone").url);
  box.delete("../gone");
  repo.commit(V2);
  const { code, stdout } = await box.run("outdated --json");
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    {
      error: { code: "SOURCE_NOT_FOUND" },
      packages: [{ status: "outdated" }, { status: "unreachable", wanted: null }],
    },
  ]);
  expect([(await box.run("update")).code, box.read(FILE), await box.states()]).toEqual([
    1,
    V2[UPSTREAM],
    { alpha: "ok", beta: "ok" },
  ]);
});

test("folders and archives are checked too, and a broken new version stays out", async () => {
  const files = { "/a.zip": zip({ "SKILL.md": skill("zipped") }) };
  const box = new Sandbox(skills("src/local"));
  await box.add("./src", `${(await serveFiles(files)).url}/a.zip`);
  files["/a.zip"] = zip({ "SKILL.md": skill("zipped", "v2") });
  box.write({ "src/local/SKILL.md": skill("local", "v2") });
  expect(await statuses(box)).toEqual({ local: "outdated", zipped: "outdated" });
  await box.ok("update zipped");
  box.write({ "src/local/SKILL.md": "---\nname: local\n" });
  expect(await box.refuses("update")).toMatch(/local: broken: .*SKILL.md:1/);
  expect(box.read(".claude/skills/zipped/SKILL.md")).toContain("v2");
});

test("dependencies move within their ranges, come and go, and stay with a pinned dependant", async () => {
  const box = new Sandbox();
  const lib = (version) => pack("skills/lib", { version });
  const repo = box.repo({
    ...pack("roles/dev", needing({ skills: ["lib@^1", "old"] })),
    ...lib("1.0.0"),
    ...pack("skills/old"),
    ...pack("skills/fresh"),
  });
  const version = async () => (await box.json("info lib")).version;
  await box.add(repo.url, "-s dev");
  await box.ok("pin dev");
  repo.commit(lib("1.1.0"));
  expect(await statuses(box)).toEqual({ lib: "pinned" });
  await box.ok("unpin dev");
  await box.ok("update");
  repo.commit(lib("2.0.0"));
  expect([(await box.ok("update")).stderr, await version()]).toEqual([
    expect.stringContaining("held back, since role:dev needs ^1"),
    "1.1.0",
  ]);
  repo.commit(pack("roles/dev", needing({ skills: ["lib@^2", "fresh"] })));
  const { reviews } = await box.json("update");
  expect(reviews.map(({ name, change }) => `${name} ${change}`)).toEqual([
    "fresh added",
    "lib changed",
    "old removed",
    "dev changed",
  ]);
  expect([await version(), await labels(box)]).toEqual(["2.0.0", ["role:dev", "skill:fresh", "skill:lib"]]);
});
