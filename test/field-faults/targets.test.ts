import { mkdirSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { link, Sandbox, skill, skills } from "../support/sandbox.ts";

test.each([
  ["a", "~", "../dotfiles/ai/skills", "~/dotfiles/ai/skills", ["-g"]],
  ["b", ".", "../.agents/skills", ".agents/skills", []],
  ["b, dangling", ".", "../.agents/skills", undefined, []],
])("F20 the client's folder is a link (%s)", async (_part, base, text, real, scope) => {
  const box = new Sandbox({ ...skills("src/alpha"), [`${base}/.claude/skills`]: link(text) });
  if (real) mkdirSync(box.path(real), { recursive: true });
  await box.add("./src -a claude-code -a codex", scope);
  const copies = [`${base}/.claude/skills/alpha`, `${base}/.agents/skills/alpha`];
  for (const copy of copies) box.expectInstalled(copy, "src/alpha");
  expect(await box.states(scope)).toEqual({ alpha: "ok" });
  await box.ok("remove alpha", scope);
  expect(copies.filter(box.exists)).toEqual([]);
  expect(readlinkSync(box.path(`${base}/.claude/skills`))).toBe(text);
});

test.each([
  ["a", ".claude/skills/alpha", {}],
  ["b", "my-skills/alpha", { ".claude/skills/alpha": link("../../my-skills/alpha") }],
])("F21 a hand-made skill is not replaced (%s)", async (_part, mine, more) => {
  const box = new Sandbox({
    ...skills("src/alpha"),
    [`${mine}/SKILL.md`]: skill("alpha", "mine"),
    [`${mine}/notes.md`]: "notes",
    ...more,
  });
  expect(await box.refusesAdd("./src")).toMatch(/\.claude\/skills\/alpha[\s\S]*--as[\s\S]*--force/);
});

test("F22 the source is the destination", async () => {
  const box = new Sandbox({ ...skills(".agents/skills/alpha"), ".agents/skills/alpha/notes.md": "notes" });
  const original = box.files(".agents");
  await box.add("./.agents/skills -s alpha -a codex -a claude-code");
  box.expectInstalled(".claude/skills/alpha", ".agents/skills/alpha");
  const clone = box.teammate(["kitbag.toml", "kitbag.lock", ".agents", ".claude"]);
  await clone.ok("install --frozen");
  for (const one of [box, clone]) {
    await one.ok("remove alpha --force");
    expect(one.names(".claude/skills")).toEqual([]);
    expect(one.files(".agents")).toEqual(original);
  }
});
