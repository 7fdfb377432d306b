import { expect, test } from "vitest";
import { Sandbox, skill, skills } from "../support/sandbox.ts";

const paths = async (box, source) =>
  Object.fromEntries(
    (await box.json("add", source, "--list")).packages.map(({ name, path }) => [name, path]),
  );

test("F07 a skill at the root hides nothing", async () => {
  const box = new Sandbox();
  const repo = box.repo({ "SKILL.md": skill("toolbox"), ...skills("skills/alpha", "skills/beta") });
  expect(await paths(box, repo.url)).toEqual({ alpha: "skills/alpha", beta: "skills/beta", toolbox: "." });
  await box.add(repo.url, "-s beta");
  expect(box.names(".claude/skills")).toEqual(["beta"]);
});

test("F08 skills that the author installed do not hide the one they wrote", async () => {
  const box = new Sandbox();
  const repo = box.repo(skills(".agents/skills/borrowed", "agent-kit/house-style"));
  expect(await paths(box, repo.url)).toHaveProperty("house-style", "agent-kit/house-style");
  await box.add(repo.url, "-s house-style");
  box.expectInstalled(".claude/skills/house-style", `${repo.dir}/agent-kit/house-style`);
});

test("F09 skills at mixed depths", async () => {
  const box = new Sandbox();
  const repo = box.repo(
    skills("skills/flat", "skills/data/tidy", "plugins/ops/skills/deploy", "node_modules/pkg/stray"),
  );
  expect(Object.keys(await paths(box, repo.url))).toEqual(["deploy", "flat", "tidy"]);
  await box.add(repo.url, "--all");
  expect(box.names(".claude/skills")).toEqual(["deploy", "flat", "tidy"]);
});
