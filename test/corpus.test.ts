/** Real packages from public repositories, installed from git. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { CORPUS, unpack } from "./support/corpus.ts";
import { link, Sandbox, snapshot } from "./support/sandbox.ts";

const ALLOW = "--allow scan/runs-download";

/** The corpus holds only text. The files that it lists but leaves out become filler of their size and mode. */
function omittedFiles(root, name) {
  const rows = gunzipSync(readFileSync(join(CORPUS, "files.tsv.gz")))
    .toString()
    .trim()
    .split("\n");
  return rows
    .map((row) => row.split("\t"))
    .filter(([repo, path]) => repo.replace("/", "+") === name && !existsSync(join(root, name, path)))
    .map(([, path, size, mode]) => [
      path,
      mode === "120000"
        ? link("SKILL.md")
        : { content: Buffer.alloc(Number(size), `\0\xff${path}`), mode: Number.parseInt(mode.slice(3), 8) },
    ]);
}

function repoOf(box, root, name) {
  execFileSync("cp", ["-R", join(root, name), join(box.root, name)]);
  return box.repo(Object.fromEntries(omittedFiles(root, name)), name);
}

// Real packages carry real install commands, so every command here passes --no-tools.
describe("the corpus", { timeout: 600_000 }, () => {
  test("has every skill installed byte for byte from git, and a teammate gets the same", async (context) => {
    const root = unpack(context);
    const totals = { skill: 0, subagent: 0 };
    for (const name of readdirSync(root)) {
      const folders = readdirSync(join(root, name), { recursive: true })
        .filter((path) => /(^|\/)SKILL\.md$/.test(path))
        .map(dirname);
      if (folders.length === 0) continue;
      const box = new Sandbox();
      const repo = repoOf(box, root, name);
      // One skill of this repository needs one of another.
      if (name === "strawpot+skills")
        await box.add(repoOf(box, root, "strawpot+denden").url, "--no-tools", ALLOW);
      await box.add(repo.url, "--all --no-tools", ALLOW);
      const packages = (await box.json("list")).packages.filter(({ source }) => source === repo.url);
      const skills = packages.filter(({ kind }) => kind === "skill");
      expect(skills.map(({ path }) => path).sort(), name).toEqual(folders.sort());
      for (const { path, paths } of skills) {
        const source = snapshot(join(repo.dir, path));
        for (const [file, value] of Object.entries(source))
          if (value === "-> SKILL.md") source[file] = source["SKILL.md"];
        expect(box.files(paths[0]), `${name}/${path}`).toEqual(source);
      }
      expect(packages.filter(({ state }) => state !== "ok")).toEqual([]);
      const teammate = box.teammate();
      await teammate.ok("install --frozen --no-tools");
      expect(teammate.files(".claude"), name).toEqual(box.files(".claude"));
      totals.skill += skills.length;
      totals.subagent += packages.length - skills.length;
    }
    expect(totals.skill).toBe(684);
    expect(totals.subagent).toBeGreaterThan(100);
  });

  test("has three packages that the scanner stops, each for a script that its install command downloads", async (context) => {
    const { packages } = JSON.parse((await new Sandbox().run("check --json", [unpack(context)])).stdout);
    const stopped = packages.flatMap(({ name, findings }) =>
      findings.flatMap(({ rule, severity }) =>
        rule.startsWith("scan/") && severity === "error" ? `${name} ${rule}` : [],
      ),
    );
    expect(packages.length).toBeGreaterThan(800);
    expect(stopped).toEqual(
      ["denden", "strawpot-claude-code", "strawpot-codex"].map((name) => `${name} scan/runs-download`),
    );
  });

  test("has every role, agent, memory and integration installed, or refused for a dependency that is nowhere", async (context) => {
    const root = unpack(context);
    const box = new Sandbox();
    const offered = [];
    for (const name of readdirSync(root).filter((one) => one.startsWith("strawpot+"))) {
      const { url } = repoOf(box, root, name);
      for (const one of (await box.json("add", url, "--list")).packages)
        offered.push({ ...one, url, id: `${one.kind}:${one.name}` });
    }
    const refused = {};
    /** Adds from another repository whatever a refusal names, as a user would. */
    async function add({ id, url }) {
      const { stdout } = await box.run(
        "add",
        url,
        "-s",
        id,
        "-a claude-code strawpot --no-tools --json",
        ALLOW,
      );
      const { error } = JSON.parse(stdout);
      if (!error) return true;
      expect(error.code, error.message).toBe("DEPENDENCY_MISSING");
      const missing = /-s (\S+)`/.exec(error.hint)[1].replace(/^(?!role:)/, "skill:");
      const found = offered.find((one) => one.id === missing);
      if (found && (await add(found))) return add({ id, url });
      refused[id] = missing;
      return false;
    }
    const others = offered.filter(({ kind }) => kind !== "skill");
    for (const one of others) await add(one);
    expect(others).toHaveLength(21);
    expect(Object.keys(refused).sort()).toEqual([
      "role:browser-qa-engineer",
      "role:gstack-ceo",
      "role:retro-facilitator",
      "role:strategic-reviewer",
    ]);
    expect(offered.filter(({ id }) => Object.values(refused).includes(id) && !refused[id])).toEqual([]);
    const states = { ...(await box.states()), ...(await box.states("-g")) };
    for (const { id, name } of others) expect(states[name], id).toBe(refused[id] ? undefined : "ok");
    expect(box.read(".claude/agents/ai-employee.md")).toContain("  - git-workflow\n");
  });
});
