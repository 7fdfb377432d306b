/** The part of a release's folder that a company stores: a monorepo on a preset, and a registry with teams and reviews. */
import { preset } from "../support/company.ts";
import { described, triggers } from "../support/evals.ts";
import { below, command, guard, plugin, rule, subagent } from "../support/extensions.ts";
import { pack } from "../support/packages.ts";
import { executable, skills } from "../support/sandbox.ts";
import { alpha } from "../support/upstream.ts";
import { admin, asJson, sh } from "./replay.ts";

/** What `fillCompany` leaves beside the project. */
export const COMPANY_FILES = ["company", "drafts", "tested", "client", "report.json", "rita-key"];

const BASELINE = `version = 2
[skills]
onboarding = { source = "./skills/onboarding", required = true }
[mcp.wiki]
url = "https://wiki.example.com/mcp"
[policy]
strict = true
`;

const ROOT_MANIFEST = `version = 2
clients = ["claude-code", "codex", "cursor", "gemini-cli", "github-copilot", "opencode"]
[workspace]
members = ["packages/*"]
`;

/** It stands in for Claude Code, and answers without choosing a skill. */
const CLIENT = `#!/bin/sh
cat >/dev/null
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Hi"}]}}'
echo '{"type":"result"}'
`;
const EVAL = 'PATH="$PWD/../client:$PATH" kitbag eval ../tested -a claude-code --runs 1';
const AS_REVIEWER = 'KITBAG_TOKEN="$(cat ../rita-key)"';

const inCompany = (...commands) => asJson(...commands.map((one) => `-C ../company ${one}`));

async function fillMonorepo(registry) {
  const { box } = registry;
  const repo = box.repo(
    {
      ...preset("baseline", BASELINE, "presets/baseline"),
      ...skills("presets/baseline/skills/onboarding", "skills/ledger", "skills/private"),
      ...rule("tone", "Be brief."),
      ...rule("types", "No any.", { paths: ["src/**/*.ts"] }),
      ...command("ship", "Ship $ARGUMENTS."),
      ...guard(),
      ...below("plugins/desk", {
        ...plugin("desk", skills("skills/triage")),
        "commands/close.md": "Close ticket $1.\n",
        "agents/clerk.md": subagent("clerk"),
      }),
    },
    "github/acme/kit.git",
  );
  box.write({
    "../company/kitbag.toml": ROOT_MANIFEST,
    "../company/packages/api/README.md": "The API.\n",
    "../drafts/alpha/SKILL.md": alpha(),
  });
  await sh(
    registry,
    "git -C ../company init -q -b main --template=",
    ...inCompany(
      "add acme/kit -s preset:baseline rule:tone rule:types command:ship hook:guard plugin:desk -y",
      "add ../drafts/alpha -y",
    ),
    "kitbag -C ../company/packages/api add acme/kit -s ledger -y",
    "cd ../company && git add -A && git commit -qm Equip",
    ...inCompany(
      "add acme/kit -s private --local -y",
      "mcp add notes https://notes.example.com/mcp --local -a claude-code",
    ),
  );
  // After this, only the cache has the version that a merge starts from.
  box.edit("../company/.claude/skills/alpha/SKILL.md", (text) => text.replace("One.", "Mine."));
  box.edit("../company/.agents/skills/alpha/SKILL.md", (text) => text.replace("One.", "Mine."));
  return repo;
}

async function fillTeams(registry) {
  const { box } = registry;
  await sh(registry, ...admin("user add rita"));
  box.write({
    "../client/claude": executable(CLIENT),
    "../tested/SKILL.md": described("tested"),
    "../tested/evals/triggers.json": triggers({ "Please bake some bread": false }),
    "../rita-key": (await box.json("admin token rita --data ../data")).key,
  });
  await sh(
    registry,
    ...admin("team add security rita --prefix sec-"),
    "kitbag publish acme/kit -s ledger rule:tone command:ship hook:guard plugin:desk preset:baseline -y",
    "kitbag access grant ledger team:security read",
    "kitbag publisher add ledger --github acme/kit --workflow publish.yml --ref refs/heads/main",
    "kitbag -C ../company report --project acme/company",
    `${EVAL} --report ../report.json && kitbag publish ../tested --eval ../report.json`,
  );
  const reviewing = await registry.serve(["--data ../data --review security"]);
  const there = { url: reviewing.url };
  for (const version of ["1.0.0", "1.1.0"])
    await registry.publish("skills/audited", { version, body: version }, there);
  await sh(
    registry,
    `${AS_REVIEWER} KITBAG_REGISTRY=${reviewing.url} kitbag review approve audited@1.0.0 --comment Fine`,
  );
  reviewing.child.kill();
  await reviewing.done;
}

export async function fillCompany(registry) {
  const repo = await fillMonorepo(registry);
  await fillTeams(registry);
  repo.commit({ ...rule("tone", "Be kind."), ...pack("skills/ledger", { body: "v2" }) });
}

/** These only read what was stored, so that their values must stay too. */
export const COMPANY_READINGS = [
  ...inCompany("list", "verify", "info plugin:desk", "info hook:guard", "why onboarding", "mcp list"),
  ...inCompany("outdated", "install --frozen", "report --dry-run --project acme/company"),
  ...asJson("-C ../company/packages/api list", "team list", "access list ledger", "publisher list ledger"),
  ...asJson("review list --all", "usage ledger", "mirror outdated", "info audited", "info tested"),
  ...admin("team list"),
  ...["skill/ledger", "skill/tested/1.0.0", "plugin/desk", "preset/baseline"].map(
    (path) => `GET /api/packages/${path}`,
  ),
];

export const COMPANY_CHANGES = [
  "git clone -q ../company ../company-clone && kitbag -C ../company-clone install --frozen",
  "kitbag -C ../company-clone verify --strict",
  // Only the stored answer lets the hook in here.
  "mkdir ../next && cd ../next && kitbag add acme/kit -s hook:guard -a claude-code && grep -q guard .claude/settings.json",
  "sed -i s/Three./Theirs./ ../drafts/alpha/SKILL.md",
  ...inCompany("diff", "update"),
  "cd ../company && grep -q Mine .claude/skills/alpha/SKILL.md && grep -q Theirs .claude/skills/alpha/SKILL.md",
  "cd ../company && grep -q kind AGENTS.md && grep -q v2 packages/api/.claude/skills/ledger/SKILL.md",
  ...inCompany("undo", "remove private", "mcp remove notes", "remove plugin:desk hook:guard rule:types"),
  ...inCompany("ci init github", "report --project acme/company"),
  'git clone -q "$KITBAG_REGISTRY/marketplace.git" ../marketplace && grep -q style ../marketplace/.claude-plugin/marketplace.json',
  `${EVAL} --json`,
  ...asJson(
    "publish ../tested --eval ../report.json",
    "mirror sync",
    "review reject audited@1.1.0 --comment No",
  ),
  ...asJson("access revoke ledger team:security", "access grant ledger team:security maintain"),
  ...asJson(
    "publisher add tested --gitlab acme/kit --environment production",
    "report --remove --project acme/company",
  ),
  ...admin("team add payments rita", "team remove payments", "user transfer rita ann"),
];
