/** Real skills from public repositories. They are other people's work, so they live outside this repository. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CHECKOUT, link, Sandbox, scratch, snapshot } from "./support/sandbox.ts";
import { skip } from "./support/tools.ts";

const CORPUS = process.env.KITBAG_CORPUS ?? join(CHECKOUT, "../shared/corpus");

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

test("every skill in the corpus installs byte for byte from git, and a teammate gets the same", {
  timeout: 600_000,
}, async (context) => {
  if (!existsSync(CORPUS)) skip(context, `needs the corpus of real skills in ${CORPUS}`);
  const root = scratch();
  execFileSync("tar", ["-xzf", join(CORPUS, "packages.tar.gz"), "-C", root]);
  let total = 0;
  for (const name of readdirSync(root)) {
    const folders = readdirSync(join(root, name), { recursive: true })
      .filter((path) => /(^|\/)SKILL\.md$/.test(path))
      .map(dirname);
    const box = new Sandbox();
    execFileSync("cp", ["-R", join(root, name), join(box.root, "repo")]);
    const repo = box.repo(Object.fromEntries(omittedFiles(root, name)));
    if (folders.length === 0) {
      expect(await box.refusesAdd(repo.url, "--all")).toContain("NO_PACKAGES");
      continue;
    }
    await box.add(repo.url, "--all --no-tools");
    const { packages } = await box.json("list");
    expect(packages.map(({ path }) => path).sort(), name).toEqual(folders.sort());
    for (const { path, paths, state } of packages) {
      const source = snapshot(join(repo.dir, path));
      for (const [file, value] of Object.entries(source))
        if (value === "-> SKILL.md") source[file] = source["SKILL.md"];
      expect([state, box.files(paths[0])], `${name}/${path}`).toEqual(["ok", source]);
    }
    const teammate = box.teammate();
    await teammate.ok("install --frozen");
    expect(teammate.files(".claude"), name).toEqual(box.files(".claude"));
    total += packages.length;
  }
  expect(total).toBe(684);
});
