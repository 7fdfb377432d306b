// The floor: a bare copy with no hashing, lock or safety. `copy.cjs <folder or git URL>`, or `list`.
const { copyFileSync, mkdirSync, readdirSync, readFileSync } = require("node:fs");

function copy(from, to) {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    (entry.isDirectory() ? copy : copyFileSync)(`${from}/${entry.name}`, `${to}/${entry.name}`);
  }
}

const source = process.argv[2];
if (source === "--version") console.log("1.0.0");
else if (source === "list") {
  const read = (name) => readFileSync(`.claude/skills/${name}/SKILL.md`, "utf8");
  console.log(
    readdirSync(".claude/skills")
      .map((name) => /^name:.*/m.exec(read(name))[0])
      .join("\n"),
  );
} else if (source.startsWith("file:")) {
  const clone = `${process.env.HOME}/clone`;
  require("node:child_process").execFileSync("git", ["clone", "-q", "--depth=1", source, clone]);
  copy(`${clone}/skills`, ".claude/skills");
} else copy(`${source}/skills`, ".claude/skills");
