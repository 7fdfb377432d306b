/** An install with nothing to do answers from file times, and any change that matters gets past that answer. */
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { Sandbox, skill, skills } from "./support/sandbox.ts";

const NOTES = "~/.kitbag/cache/stats-v1";
const FROM_NOTE = "answered from the note\n";

/** The note's answer is replaced, so that a test can tell which way an install took. */
async function idleProject(env = {}) {
  const box = new Sandbox(skills(...Array.from({ length: 40 }, (_, at) => `kit/s${at + 10}`)));
  await box.add("./kit --all");
  Object.assign(box.env, env);
  const noteFile = () => box.names(NOTES).find((name) => name.endsWith(".idle"));
  let usual = {};
  // A file whose time is a round number counts as unsettled for longer.
  for (let tries = 0; tries < 40 && !noteFile(); tries++) {
    await setTimeout(100);
    usual = await box.ok("install --frozen");
  }
  expect(await box.ok("install --frozen")).toEqual(usual);
  box.edit(`${NOTES}/${noteFile()}`, (text) => JSON.stringify({ ...JSON.parse(text), stdout: FROM_NOTE }));
  expect((await box.ok("install --frozen")).stdout).toBe(FROM_NOTE);
  return { box, note: `${NOTES}/${noteFile()}` };
}

test.each([
  ["an edited copy", (box) => box.append(".claude/skills/s10/SKILL.md", "mine")],
  ["a new file in a copy", (box) => box.write({ ".claude/skills/s49/new.md": "mine" })],
  ["a deleted copy", (box) => box.delete(".claude/skills/s20")],
  ["a changed source", (box) => box.write({ "kit/s30/SKILL.md": skill("s30", "v2") })],
  ["a changed manifest", (box) => box.append("kitbag.toml", "\n[policy]\nmax-tokens = 1\n")],
  ["a deleted lock", (box) => box.delete("kitbag.lock")],
  ["a deleted receipt", (box) => box.delete(".kitbag")],
  ["a company's policy", (box) => (box.env.KITBAG_POLICY = box.path("missing.toml"))],
  ["a damaged note", (box, note) => box.edit(note, (text) => text.slice(0, -9))],
])("%s takes the usual way", async (_, change) => {
  const { box, note } = await idleProject();
  change(box, note);
  expect((await box.run("install --frozen")).stdout).not.toBe(FROM_NOTE);
});

test("other flags take the usual way", async () => {
  const { box } = await idleProject();
  expect((await box.json("install --frozen")).packages).toHaveLength(40);
  expect((await box.ok("install")).stdout).not.toBe(FROM_NOTE);
});

test("the note holds no secret from the environment", async () => {
  const names = "TOKEN UPDATE_TOKEN MIRROR_TOKEN ID_TOKEN OIDC_CLIENT_SECRET DATABASE_URL WEBHOOK_URL".split(
    " ",
  );
  const { box, note } = await idleProject(
    Object.fromEntries(names.map((name) => [`KITBAG_${name}`, "hunter2"])),
  );
  expect(box.read(note)).not.toContain("hunter2");
});
