/** The ways to get a working `kitbag`, each from a fresh copy of the files that git would commit. */
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, CHECKOUT, Sandbox, start } from "./support/sandbox.ts";
import { need, works } from "./support/tools.ts";

const EXAMPLES = ["commit-message", "release-notes", "review-diff"];

function freshClone(context, box) {
  need(context, works("git", "-C", CHECKOUT, "rev-parse"), "a git checkout");
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: CHECKOUT,
    encoding: "utf8",
  });
  for (const file of listed.split("\0").filter((path) => path && existsSync(join(CHECKOUT, path)))) {
    cpSync(join(CHECKOUT, file), join(box.root, "clone", file));
  }
  return box.repo({}, "clone");
}

/** npm keeps the user's own configuration, but nothing of the `npm test` that may be running this. */
async function npm(cwd, ...args) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_(registry|userconfig|cache)$)|INIT_CWD$|NODE_ENV$)/.test(name),
  );
  const PATH = process.env.PATH.split(delimiter)
    .filter((folder) => !folder.startsWith(CHECKOUT))
    .join(delimiter);
  const env = { ...Object.fromEntries(inherited), PATH, KITBAG_HOME: join(cwd, "../kitbag-home") };
  const result = await start("npm", args, { cwd, env }).done;
  expect(result.code, result.stderr).toBe(0);
  return result.stdout;
}

/** Covers the parts that load on demand: git and the archive readers. */
async function expectWorks(box, command, ...first) {
  const run = async (...args) => {
    const result = await start(command, [...first, ...args], { cwd: box.project, env: box.env }).done;
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  const { version } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  expect(await run("--version")).toBe(`${version}\n`);
  const repo = box.repo(
    Object.fromEntries(
      ["a", "b", "c"].map((name) => [
        `${name}/SKILL.md`,
        `---\nname: ${name}\ndescription: >\n  Folded.\n---\n`,
      ]),
    ),
  );
  await run("add", repo.url, "-s", "a", "-a", "claude-code");
  for (const [name, file] of [
    ["b", "kit.zip"],
    ["c", "kit.tar.gz"],
  ]) {
    repo.git("archive -o", [box.path(file)], "HEAD");
    await run("add", file, "-s", name);
  }
  for (const name of ["a", "b", "c"]) box.expectInstalled(`.claude/skills/${name}`, join(repo.dir, name));
}

describe("kitbag works", { timeout: 600_000 }, () => {
  test("from the README's first command on a fresh clone, and in the folder that npm was started in", {
    tags: ["long"],
  }, async (context) => {
    const box = new Sandbox();
    const { dir } = freshClone(context, box);
    const [, line] = /^npm (start -- .*?)\s*(#.*)?$/m.exec(readFileSync(join(dir, "README.md"), "utf8"));
    await npm(dir, ...line.split(" "));
    expect(box.names(join(dir, ".claude/skills"))).toEqual(EXAMPLES);
    expect(box.git(dir, "status --porcelain")).toBe("");

    const stdout = await npm(
      box.project,
      "start",
      "--silent",
      "--prefix",
      dir,
      "--",
      "add",
      "../clone/examples",
      "-s",
      "skill:*",
      "-a",
      "codex",
      "--json",
    );
    expect(JSON.parse(stdout).packages).toHaveLength(EXAMPLES.length);
    expect(box.names(".agents/skills")).toEqual(EXAMPLES);
  });

  test.for(["tarball", "git URL"])(
    "installed from a %s, with the checkout gone",
    { tags: ["long"] },
    async (way, context) => {
      const box = new Sandbox();
      const { dir, url } = freshClone(context, box);
      const pack = async () =>
        join(box.root, (await npm(dir, "pack", "--silent", "--pack-destination", box.root)).trim());
      const source = way === "tarball" ? [await pack()] : ["--install-links", `git+${url}`];
      await npm(box.project, "install", "--global", "--prefix", join(box.root, "prefix"), ...source);
      box.delete(dir);
      await expectWorks(box, join(box.root, "prefix/bin/kitbag"));
    },
  );

  test("on Node 24", async (context) => {
    const node = join(CHECKOUT, ".tools/peers/node_modules/node/bin/node");
    need(context, existsSync(node), "Node 24; run `node scripts/install-tools.js peers`");
    await expectWorks(new Sandbox(), node, BIN);
  });
});
