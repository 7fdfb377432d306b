/** `kitbag budget`. */
import { expect, test } from "vitest";
import { groupBy } from "../src/core/values.ts";
import { pack } from "./support/packages.ts";
import { Sandbox, skill } from "./support/sandbox.ts";

const byClient = ({ clients }) => Object.fromEntries(clients.map((one) => [one.client, one]));
const fatesIn = ({ packages }) =>
  Object.fromEntries([...groupBy(packages, ({ fate }) => fate)].map(([fate, { length }]) => [fate, length]));

test("with 300 long descriptions, each client is cut off about where the real one is", async () => {
  const names = Array.from({ length: 300 }, (_, at) => `skill-${String(at).padStart(3, "0")}`);
  const box = new Sandbox(
    Object.fromEntries(
      names.map((name) => [
        `src/${name}/SKILL.md`,
        skill(name, "x", `${name} `.repeat(30).slice(0, 299).concat(".")),
      ]),
    ),
  );
  await box.add("./src --all -a claude-code codex copilot opencode hermes");
  const clients = byClient(await box.json("budget"));
  // The real clients kept 69 and 37 descriptions.
  expect(Math.abs(fatesIn(clients["claude-code"]).listed - 69)).toBeLessThan(5);
  expect(Math.abs(fatesIn(clients["github-copilot"]).listed - 37)).toBeLessThan(5);
  expect(fatesIn(clients.codex)["left-out"]).toBeGreaterThan(0);
  expect([clients.opencode, clients["hermes-agent"]].map(fatesIn)).toEqual([
    { listed: 300 },
    { truncated: 300 },
  ]);
  expect((await box.ok("budget")).stdout).toMatch(
    /claude-code .*█{20} +\d{3}% of 23,500 characters[\s\S]*past the cap, so listed by name alone/,
  );
});

test("counts what the client reads, names rivals, and fails past --max, also on a clone", async () => {
  const box = new Sandbox({
    "~/.claude/skills/own/SKILL.md": skill("own"),
    ".claude/skills/copied/SKILL.md": skill("copied", "x", "Deploy to the staging cluster."),
  });
  const repo = box.repo({
    ...pack("skills/pdf", {
      description: "Extract text and tables from PDF files, and fill in forms.",
      body: "word ".repeat(500),
    }),
    ...pack("skills/pdf-tools", {
      description: "Use when extracting tables or text from a PDF file, or filling forms.",
    }),
    ...pack("skills/manual", { "disable-model-invocation": true }),
    ...pack("skills/off"),
    ...pack("roles/dev"),
  });
  await box.add(repo.url, "--all");
  await box.ok("disable off");
  const { clients, alike } = await box.json("budget");
  const [{ packages, tokens }] = clients;
  expect(packages.map(({ name, origin, fate }) => `${name} ${origin} ${fate}`)).toEqual([
    "copied unmanaged listed",
    "manual kitbag hidden",
    "own personal listed",
    "pdf kitbag listed",
    "pdf-tools kitbag listed",
    "dev kitbag listed",
  ]);
  expect(packages[3].activationTokens).toBeGreaterThan(500);
  expect(alike.map((one) => one.packages)).toEqual([["pdf", "pdf-tools"]]);
  await box.ok("budget --max", String(tokens));
  expect(await box.refuses("budget --max", String(tokens - 1))).toContain("OVER_BUDGET");
  expect((await box.teammate().run("budget --max 10")).code).toBe(1);
  expect((await box.run("budget --max lots")).code).toBe(2);
});
