import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { Sandbox, skill, skills } from "../support/sandbox.ts";

const listed = async (box) =>
  Object.fromEntries(
    (await box.json("add ./src --list")).packages.map(({ name, description }) => [name, description]),
  );

test("F01 a colon in an unquoted description", async () => {
  const description = "Checks invoices. Use when: totals look wrong";
  const box = new Sandbox({ "src/invoice-check/SKILL.md": skill("invoice-check", "v1", description) });
  expect(await listed(box)).toEqual({ "invoice-check": description });
  expect((await box.add("./src")).stderr).toMatch(/invoice-check\/SKILL\.md:3: .*quotes/);
  box.expectInstalled(".claude/skills/invoice-check", "src/invoice-check");
});

test("F02 files saved on Windows", async () => {
  const crlf = (text) => text.replaceAll("\n", "\r\n");
  const box = new Sandbox({
    "src/bom/SKILL.md": `\uFEFF${skill("bom")}`,
    "src/crlf/SKILL.md": crlf(skill("crlf")),
    "src/both/SKILL.md": `\uFEFF${crlf(skill("both"))}`,
  });
  expect(await listed(box)).toEqual({ bom: "Test skill.", both: "Test skill.", crlf: "Test skill." });
  await box.add("./src --all");
  for (const name of ["bom", "crlf", "both"]) box.expectInstalled(`.claude/skills/${name}`, `src/${name}`);
  expect(await box.states()).toEqual({ bom: "ok", both: "ok", crlf: "ok" });
});

test("F03 descriptions over several lines", async () => {
  const box = new Sandbox({
    "src/meals/SKILL.md": skill("meals", "v1", ">-\n  Plans meals\n  for a week."),
    "src/trips/SKILL.md": skill("trips", "v1", "|\n  Plans trips.\n  Use when: dates are known."),
  });
  expect(await listed(box)).toEqual({
    meals: "Plans meals for a week.",
    trips: "Plans trips.\nUse when: dates are known.",
  });
  const { stdout, stderr } = await box.ok("add ./src --list");
  expect(stdout).toContain("Plans trips. Use when: dates are known.");
  expect(stderr).toBe("");
});

test("F04 a name that looks like a number", async () => {
  const box = new Sandbox(skills("src/2048", "src/007", "src/alpha"));
  await box.add("./src --all");
  const names = ["007", "2048", "alpha"];
  expect(box.names(".claude/skills")).toEqual(names);
  expect((await box.json("list")).packages.map(({ name }) => name)).toEqual(names);
  for (const file of ["kitbag.toml", "kitbag.lock"])
    expect(Object.keys(parse(box.read(file)).skills).sort()).toEqual(names);
  await box.ok("remove 007");
  expect(box.names(".claude/skills")).toEqual(["2048", "alpha"]);
});

test("F05 names outside ASCII", async () => {
  const box = new Sandbox(skills("src/翻译", "src/校对", "src/résumé"));
  await box.add("./src --all");
  for (const name of ["翻译", "校对", "résumé"]) box.expectInstalled(`.claude/skills/${name}`, `src/${name}`);
  await box.ok("remove 翻译");
  expect(box.names(".claude/skills")).toEqual(["résumé", "校对"]);
});

test("F06 a description at the length limit", async () => {
  const box = new Sandbox({
    "src/long/SKILL.md": skill("long", "v1", "a".repeat(1025)),
    "src/wide/SKILL.md": skill("wide", "v1", "é".repeat(1024)),
  });
  const { stderr } = await box.add("./src --all");
  expect(stderr).toMatch(/long\/SKILL\.md:3: .*1025.*1024/);
  expect(stderr).not.toContain("wide");
  for (const name of ["long", "wide"]) box.expectInstalled(`.claude/skills/${name}`, `src/${name}`);
});
