/**
 * Builds the benchmark's sources. With a corpus of real skills they have its text, files and sizes,
 * repeated under new names up to the count; without one they are generated to a similar shape.
 */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { load } from "js-yaml";

const filler = (size, seed) => Buffer.alloc(size, `Filler that stands in for ${seed}.\n`);

/** Each model is one skill's files: a path, its bytes and its mode. */
export function loadModels(corpus, scratch) {
  if (!existsSync(corpus)) return { origin: "generated skills", models: generatedModels() };
  const root = mkdtempSync(join(scratch, "corpus-"));
  execFileSync("tar", ["-xzf", join(corpus, "packages.tar.gz"), "-C", root]);
  const table = gunzipSync(readFileSync(join(corpus, "files.tsv.gz"))).toString();
  const rows = table
    .trim()
    .split("\n")
    .slice(1)
    .map((row) => {
      const [repo, path, size, mode] = row.split("\t");
      return { path: `${repo.replace("/", "+")}/${path}`, size: Number(size), mode };
    });
  const models = rows
    .filter(({ path }) => path.endsWith("/SKILL.md") && everyToolReads(join(root, path)))
    .map(({ path: entry }) =>
      rows
        .filter(({ path, mode }) => path.startsWith(`${dirname(entry)}/`) && mode !== "120000")
        .map(({ path, size, mode }) => ({
          path: path.slice(dirname(entry).length + 1),
          bytes: existsSync(join(root, path)) ? readFileSync(join(root, path)) : filler(size, path),
          mode: mode === "100755" ? 0o755 : 0o644,
        })),
    );
  return { origin: `${models.length} real skills`, models, corpus: root };
}

/** The peers drop a skill whose YAML is invalid, and kitbag one whose dependencies were renamed away; either would do less work. */
function everyToolReads(file) {
  const block = existsSync(file) && /^---\n([\s\S]*?)\n---/.exec(readFileSync(file, "utf8"));
  try {
    const { name, description, metadata } = load(block[1]);
    return (
      typeof name === "string" && typeof description === "string" && !metadata?.strawpot?.dependencies?.length
    );
  } catch {
    return false;
  }
}

function generatedModels() {
  return [1, 1, 1, 2, 2, 3, 5, 8, 11, 24].map((files, model) => {
    const head = Buffer.from("---\nname: x\ndescription: A generated skill for the benchmark.\n---\n");
    return Array.from({ length: files }, (_, n) => ({
      path: n === 0 ? "SKILL.md" : `references/${n}.md`,
      bytes: Buffer.concat([...(n === 0 ? [head] : []), filler(8000, `${model}/${n}`)]),
      mode: 0o644,
    }));
  });
}

/** Writes `count` skills, spread evenly over the models, to `<root>/skills`. Where a model repeats, each of its files differs. */
export function writeSkills(root, models, count, prefix = "skill") {
  const total = { files: 0, bytes: 0 };
  for (let n = 0; n < count; n++) {
    const name = `${prefix}-${n}`;
    const mark = Buffer.from(n < models.length ? "" : `\n${name}\n`);
    const model =
      models[count > models.length ? n % models.length : Math.floor(((n + 0.5) * models.length) / count)];
    for (const { path, bytes, mode } of model) {
      const file = join(root, "skills", name, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(
        file,
        path === "SKILL.md"
          ? bytes.toString().replace(/^name:.*/m, `name: ${name}`)
          : Buffer.concat([bytes, mark]),
        { mode },
      );
      total.files++;
      total.bytes += bytes.length;
    }
  }
  return total;
}

export function commitAll(root, env) {
  const identity = ["-c", "gc.auto=0", "-c", "user.name=Bench", "-c", "user.email=bench@example.test"];
  for (const args of ["init -q -b main", "add -Af", "commit -q -m skills", "gc -q"]) {
    execFileSync("git", [...identity, ...args.split(" ")], { cwd: root, env });
  }
}
