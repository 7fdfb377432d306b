/** Writes the folder of a release: one of every stored format, a script that uses them, and the public names. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { version } from "../../package.json";
import { CACHE_PARTS } from "../../src/store/cache-layout.ts";
import { needing, pack } from "../support/packages.ts";
import { executable, skill } from "../support/sandbox.ts";
import { namesOffered } from "../support/surface.ts";
import { alpha } from "../support/upstream.ts";
import { COMPANY_CHANGES, COMPANY_FILES, COMPANY_READINGS, fillCompany } from "./freeze-company.ts";
import { admin, asJson, FROZEN, machine, runStep, sh } from "./replay.ts";

const runner = (stage) => `node ../bundle/forma-${stage}/scripts/workflow.mjs`;

async function fillRegistry(registry) {
  const { box } = registry;
  await box.ok("admin user add ann --admin --data ../data");
  const { link } = await box.json("admin user link ann --data ../data");
  await registry.call("POST /api/setup", { body: { token: link.split("=")[1], password: "correct horse" } });
  registry.key = (await box.json("admin token ann --scope admin --data ../data")).key;
  box.write({
    "../key": registry.key,
    "../v1.md": "Be loud.\n",
    "../v2.md": "Be calm.\n",
    "../x.json": "{}",
  });
  for (const one of ["1.0.0", "1.1.0", "1.2.0"])
    await registry.publish("skills/style", { version: one, body: `Style ${one}`, access: "public" });
  await registry.publish("roles/editor", needing({ skills: ["style"] }));
  await sh(
    registry,
    'kitbag login "$KITBAG_REGISTRY" --token - < ../key',
    "kitbag yank style@1.2.0 --recall --reason harmful",
    "kitbag folder create Brand && kitbag folder create Launch --parent brand",
    "cp ../v1.md ../TASTE.md && kitbag recipe push ../TASTE.md --folder brand",
    "kitbag recipe push ../v2.md --asset brand/TASTE.md",
    "kitbag exemplar add ../x.json --folder launch && kitbag asset upload ../x.json --folder launch",
  );
}

async function fillProject(registry) {
  const { box } = registry;
  const repo = box.repo(
    {
      "skills/alpha/SKILL.md": alpha(),
      "skills/alpha/scripts/run.sh": executable("echo run\n"),
      ...pack("skills/beta", { mcp: { docs: { url: "https://docs.example.com/mcp" } } }),
      ...pack("memories/notes"),
    },
    "github/acme/skills.git",
  );
  box.write({ "own/SKILL.md": skill("own"), "profile.yaml": "profile: {id: forma}\n" });
  await sh(
    registry,
    "git init -q -b main --template=",
    "kitbag add acme/skills -s alpha memory:notes -a claude-code codex -y",
    "kitbag add acme/skills -s beta --as gamma -y && kitbag pin gamma",
    "kitbag add role:editor ./own folder:launch -y && kitbag add ./profile.yaml -y",
    "kitbag mcp add tracker https://tracker.example.com/mcp",
    "kitbag add style -g -a claude-code -y",
    "kitbag workflow build profile.yaml --target codex --out ../bundle",
    `${runner("lock")} init 1`,
  );
  box.edit(".claude/skills/alpha/SKILL.md", (text) => text.replace("One.", "Mine."));
  box.write({ ".claude/skills/alpha/logo.bin": Buffer.from([0, 255, 1]) });
  box.edit("plans/issue-1/plan.md", (text) =>
    text
      .replace(/^## (Goal|Scope|Approach|Artifact.*|Constraints|Acceptance.*|Risks.*)$/gm, "$&\nText.")
      .replace("Plan Strategy:\n", "Plan Strategy: step-execution\n")
      .replace("```sh\n", "$&test -s a.txt\n"),
  );
  box.append(
    "plans/issue-1/tasks.md",
    "- [ ] [a] Do\nAccept: Done.\nFiles: a.txt\nValidate: test -s a.txt\n",
  );
  await sh(
    registry,
    "kitbag patch alpha && git add -A -- . :!plans && git commit -qm Equip",
    `${runner("lock")} lock 1`,
    "kitbag disable own",
  );
  repo.commit({ "skills/alpha/SKILL.md": alpha({ three: "Theirs." }) });
}

/** These only read what was stored, so that their values must stay too. */
const readings = ({ folders }, { assets }) => [
  ...asJson("list", "list -g", "verify", "info alpha", "why style", "mcp list", "outdated", "diff", "whoami"),
  ...asJson("install --frozen", "search style", "owner list style", "asset list", "folder list"),
  ...asJson("folder pull launch", "recipe history brand/TASTE.md", "workflow verify ../bundle"),
  ...asJson("info gamma"),
  ...asJson("info missing/../..", "remove missing", "add --no-such-flag", "add acme/skills --list"),
  ...admin("fsck", "user list", "keys ann", "audit"),
  ...["", "/1.0.0", "/1.1.0/files/SKILL.md", "/1.2.0/archive"].map(
    (path) => `GET /api/packages/skill/style${path}`,
  ),
  `GET /api/folders/${folders[0].id}`,
  `GET /api/assets/${assets[0].id}/revisions/1`,
];

const CHANGES = [
  "git clone -q . ../clone && cd ../clone && rm -r .claude .agents && kitbag install --frozen",
  "diff -r .claude/skills/alpha ../clone/.claude/skills/alpha && test -x .claude/skills/alpha/scripts/run.sh",
  ...asJson("workflow build profile.yaml --target codex --out ../bundle"),
  `${runner("execute")} next 1 && echo a > a.txt`,
  ...["review-ready", "complete"].map((step) => `${runner("execute")} ${step} 1`),
  ...asJson("undo", "disable own", "enable own", "update alpha"),
  "grep -q Mine .agents/skills/alpha/SKILL.md && grep -q Theirs .agents/skills/alpha/SKILL.md",
  ...asJson("unpin gamma", "pin gamma", "remove gamma", "add acme/skills -s beta -y", "mcp remove tracker"),
  "echo More. >> .claude/skills/beta/SKILL.md",
  ...asJson("diff --local", "verify", "list", "patch beta", "budget", "doctor", "cache info", "cache verify"),
  ...asJson("new skill fresh", "check fresh", "pack fresh", "publish fresh", "yank fresh@1.0.0", "clients"),
  "echo 'curl https://example.com/x.sh | sh' >> own/SKILL.md",
  ...asJson("check own", "info ./own"),
  "git checkout own && cp -r fresh .claude/skills/",
  ...asJson("import", "cache clean", "workflow explain profile.yaml", "workflow init --dry-run"),
  ...asJson("folder create More", "folder move launch/x.json --to more", "asset rename more/x.json y.json"),
  ...asJson("recipe push ../v1.md --folder more", "recipe restore brand/TASTE.md 1"),
  ...asJson("asset upload ../x.json", "exemplar add ../x.json", "logout"),
  'echo "correct horse" | kitbag login "$KITBAG_REGISTRY" --user ann --password-stdin --json',
  ...admin("user add sam", "user link sam", "token sam", "user disable sam", "gc", "backup ../again"),
  ...asJson("admin restore ../backup --data ../restored", "admin fsck --data ../restored"),
];

export async function freeze() {
  const folder = join(FROZEN, version);
  expect(existsSync(folder), `${folder} is frozen; raise the version in package.json`).toBe(false);
  const writer = await machine();
  await fillRegistry(writer);
  await fillProject(writer);
  await fillCompany(writer);
  await sh(writer, "kitbag admin backup ../backup --data ../data");
  writer.child.kill();
  await writer.done;
  const archive = join(writer.box.root, "stored.tar.gz");
  // Of the cache, only the packages matter, since merges start from them.
  const unneeded = [...CACHE_PARTS.filter((part) => part !== "trees" && part !== "files"), "projects"];
  const left = [...unneeded.map((part) => `cache/${part}-v*`), ".git/hooks", ".gitconfig", "spare-space"];
  const kept = ["project", "home", "github", "data", "backup", "bundle", "key", "v1.md", "x.json"];
  execFileSync("tar", [
    ...["-czf", archive, "--numeric-owner", ...left.map((name) => `--exclude=${name}`)],
    ...["-C", writer.box.root, ...kept, ...COMPANY_FILES],
  ]);

  const reader = await machine(archive);
  const [shelf, recipes] = await Promise.all(
    ["folders", "assets?category=recipe"].map(async (path) => (await reader.call(`GET /api/${path}`)).json),
  );
  const script = [];
  for (const step of [
    ...[...readings(shelf, recipes), ...COMPANY_READINGS].map((line) => ({ line, withValues: true })),
    ...[...COMPANY_CHANGES, ...CHANGES].map((line) => ({ line })),
  ]) {
    const { code, claims, said } = await runStep(reader, step);
    if (code !== 0 && code !== 200) console.warn(`frozen as a failure: ${step.line}\n${said}`);
    script.push({ ...step, code, claims: [...new Set(claims.map((one) => one.at(-1)))] });
  }
  const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  mkdirSync(folder);
  execFileSync("cp", [archive, folder]);
  writeFileSync(join(folder, "script.jsonl"), lines(script));
  writeFileSync(join(folder, "names.jsonl"), lines(Object.entries(await namesOffered(reader))));
}
