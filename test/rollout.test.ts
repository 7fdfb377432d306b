/** A company's whole rollout with real git: one preset, the generated CI jobs, and updates that reach every repository. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { cloneOf, preset, tracked } from "./support/company.ts";
import { guard, rule } from "./support/extensions.ts";
import { forge, runJob } from "./support/forge.ts";
import { everywhere, pack } from "./support/packages.ts";
import { CHECKOUT, Sandbox, skill, skills } from "./support/sandbox.ts";
import { need } from "./support/tools.ts";

const listing = (table, ...names) =>
  `[${table}]\n${names.map((name) => `${name} = { source = "./${table}/${name}" }\n`).join("")}`;
const SETTINGS = 'clients = ["claude-code", "codex"]\n[policy]\nstrict = true\n';

async function company() {
  const platform = new Sandbox();
  const base = platform.repo({
    ...preset("company", SETTINGS + listing("skills", "review", "legacy") + listing("hooks", "guard")),
    ...skills("skills/review", "skills/legacy"),
    ...guard(),
  });
  const host = await forge();
  /** A repository on the host that has taken the preset and the jobs. */
  async function adopt(name, { ci = "github", files = {}, prepare } = {}) {
    const box = tracked(files);
    await box.ok("add", base.url, "-s preset:company -y");
    await prepare?.(box);
    await box.ok("ci init", ci);
    box.commit();
    const url = `file://${platform.root}/${name}.git`;
    platform.git(platform.root, "clone -q --bare", [box.project, `${name}.git`]);
    const git = (...args) => platform.git(`${platform.root}/${name}.git`, ...args);
    const job = (which, ...flags) => runJob(cloneOf(url, ...flags), host, name, which);
    return { url, git, job, requests: () => host.requests.filter(({ project }) => project === name) };
  }
  return { platform, base, host, adopt };
}

test("twelve repositories and a monorepo follow a preset that gains a rule and drops a skill", {
  tags: ["long"],
  timeout: 240_000,
}, async () => {
  const { platform, base, adopt } = await company();
  const kit = platform.repo(skills("deploy"), "kit");
  const repositories = [];
  for (let number = 1; number <= 12; number++) {
    const files = {
      "kitbag.toml": `copies = "${number % 2 ? "ignored" : "committed"}"\n`,
      ...(number % 4 === 0 && { "AGENTS.md": "# Ours\n" }),
    };
    repositories.push(await adopt(`service-${number}`, { files, ci: number % 3 ? "github" : "gitlab" }));
  }
  const monorepo = await adopt("mono", {
    files: {
      "kitbag.toml": 'copies = "ignored"\n[workspace]\nmembers = ["packages/*"]\n',
      "packages/api/a.ts": "",
      "packages/web/b.ts": "",
    },
    prepare: (box) =>
      Promise.all(["api", "web"].map((name) => box.ok("add", kit.url, `-C packages/${name}`))),
  });
  base.commit({
    "kitbag.toml":
      SETTINGS + listing("skills", "review") + listing("hooks", "guard") + listing("rules", "style"),
    ...rule("style", "Be brief."),
  });
  kit.commit({ "deploy/SKILL.md": skill("deploy", "v2") });

  for (const { url, git, job, requests } of [...repositories, monorepo]) {
    expect(await job("update", "--depth 1")).toMatchObject({
      code: 0,
      text: expect.stringContaining("Opened https://"),
    });
    const [{ body, description }, ...others] = requests();
    expect(others).toEqual([]);
    expect(body ?? description).toMatch(/`legacy`: `removed[\s\S]*`rule:style`: `added[\s\S]*\+Be brief\./);
    git("update-ref refs/heads/main kitbag/update");
    const clone = cloneOf(url);
    const gate = await runJob(clone, { url: "http://127.0.0.1:9" }, "", "verify");
    expect(gate, gate.text).toMatchObject({ code: 0, text: expect.stringContaining("Verified") });
    expect([clone.status(), clone.names(".claude/skills")]).toEqual(["", ["review"]]);
    expect(clone.read("AGENTS.md")).toContain("Be brief.");
    if (url === monorepo.url)
      expect(clone.read("packages/web/.agents/skills/deploy/SKILL.md")).toContain("v2");
  }
});

test.for(["github", "gitlab"])(
  "on %s, the job keeps one request, refreshes it, and closes it when nothing is left",
  { tags: ["long"] },
  async (ci) => {
    const { base, adopt } = await company();
    const { git, job, requests } = await adopt("app", { ci });
    const outcome = async () => (await job("update")).text;
    expect(await outcome()).toContain("There is nothing to update");
    base.commit({ "skills/review/SKILL.md": skill("review", "v2") });
    expect(await outcome()).toContain("Opened");
    const tip = git("rev-parse kitbag/update");
    expect([await outcome(), git("rev-parse kitbag/update")]).toEqual([
      expect.stringContaining("Nothing new"),
      tip,
    ]);
    base.commit({ "skills/review/SKILL.md": skill("review", "v3") });
    expect(await outcome()).toContain("Refreshed");
    expect(JSON.stringify(requests())).toContain("+v3");
    base.commit({ "skills/review/SKILL.md": skill("review") });
    expect(await outcome()).toContain("closed");
    expect(requests()).toMatchObject([{ state: "closed" }]);
  },
);

test("the job runs no package's command, the gate waits for a changed one, and a reviewer's commit stays", {
  tags: ["long"],
}, async () => {
  const { platform, base, adopt } = await company();
  const { url, git, job, requests } = await adopt("app", {
    files: { "kitbag.toml": 'copies = "ignored"\n' },
  });
  const sign = platform.path("ran");
  base.commit({
    ...guard("CHANGED"),
    ...pack("skills/review", { strawpot: { tools: { absent: { install: everywhere(`touch ${sign}`) } } } }),
  });
  expect((await job("update")).text).toContain("`--propose` runs nothing");
  expect(existsSync(sign)).toBe(false);

  const gate = await job("verify", "--branch kitbag/update");
  expect(gate).toMatchObject({
    code: 1,
    text: expect.stringContaining("the commands of hook:guard are not configured"),
  });
  const reviewer = cloneOf(url, "--branch kitbag/update");
  const [fingerprint] = gate.text.match(/(?<=--agree )\w+/);
  reviewer.edit(".github/workflows/kitbag.yml", (text) =>
    text.replace(/(KITBAG_AGREED: ")\w+/, `$1${fingerprint}`),
  );
  reviewer.git(reviewer.project, "commit -qam agree");
  reviewer.git(reviewer.project, "push -q");
  expect((await job("verify", "--branch kitbag/update")).code).toBe(0);

  base.commit({ "skills/legacy/SKILL.md": skill("legacy", "v2") });
  expect((await job("update")).text).toContain("Somebody else has pushed");
  expect([git("log -1 --format=%s kitbag/update"), requests().length]).toEqual(["agree", 1]);
});

test("where a source cannot be reached, the rest is proposed, the request says so and the job fails", async () => {
  const { platform, base, adopt } = await company();
  const gone = platform.repo(skills("lost"), "gone");
  const { job, requests } = await adopt("app", { prepare: (box) => box.ok("add", gone.url) });
  platform.delete(gone.dir);
  base.commit({ "skills/review/SKILL.md": skill("review", "v2") });
  expect((await job("update")).code).toBe(1);
  expect(requests()[0].body).toMatch(/^\*\*Some packages could not be updated[\s\S]*\+v2/);
});

test("`ci init` names the sources that a job could not fetch", async () => {
  const box = tracked({ ...skills("inside"), ...skills("../outside"), ...skills("../mine") });
  const { url } = box.repo(skills("cloned"));
  for (const source of ["./inside", "../outside", "../mine --local", url]) await box.add(source);
  const { stderr } = await box.ok("ci init github");
  expect(stderr.match(/(?<=cannot fetch )[^,]+/g).sort()).toEqual(["../outside", url]);
});

test("actionlint and shellcheck accept the GitHub jobs, and `ci init` keeps an edited one", async (context) => {
  const tools = join(CHECKOUT, ".tools/actionlint/bin");
  need(context, existsSync(join(tools, "actionlint")), "actionlint, which .ci/run installs");
  const box = tracked({
    "kitbag.toml": 'registry = "https://kit.example.test"\n',
    "apps/web/kitbag.toml": "",
    ...guard(),
  });
  await box.add("./hooks");
  await box.ok("ci init github");
  await box.ok("ci init github -C apps/web --package ./tools/kitbag.tgz");
  await box.ok("ci init github --mirror");
  expect(box.names(".github/workflows")).toHaveLength(7);
  const { status, stdout } = spawnSync("actionlint", {
    cwd: box.project,
    encoding: "utf8",
    env: { PATH: tools + delimiter + process.env.PATH },
  });
  expect([status, stdout]).toEqual([0, ""]);

  expect((await box.json("ci init github")).files).toMatchObject(Array(3).fill({ action: "unchanged" }));
  box.append(".github/workflows/kitbag.yml", "# ours\n");
  expect(await box.refuses("ci init github")).toContain("exists and differs");
  expect((await box.run("ci init github --package", ["x; rm -rf ~"])).code).toBe(2);
});
