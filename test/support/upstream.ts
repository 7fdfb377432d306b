/** A skill of several paragraphs, and a project that has it from a repository with history. */
import { Sandbox, skill } from "./sandbox.ts";

export const FILE = ".claude/skills/alpha/SKILL.md";
export const TWIN = ".agents/skills/alpha/SKILL.md";
export const UPSTREAM = "skills/alpha/SKILL.md";

export const alpha = ({ one = "One.", two = "Two.", three = "Three." } = {}) =>
  skill("alpha", `${one}\n\n${two}\n\n${three}`);

export async function withAlpha(files = {}, ...flags) {
  const box = new Sandbox();
  const repo = box.repo({ [UPSTREAM]: alpha(), ...files });
  await box.add(repo.url, "--all", ...flags);
  return { box, repo, change: (from, to, file = FILE) => box.edit(file, (text) => text.replace(from, to)) };
}
