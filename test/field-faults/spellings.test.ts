import { expect, test } from "vitest";
import { executable, Sandbox, skill, skills } from "../support/sandbox.ts";
import { serveGit } from "../support/servers.ts";

const ALPHA = ".claude/skills/alpha/SKILL.md";

function mapHosts(box) {
  for (const host of ["git.example.test", "github.com", "gitlab.com"]) {
    box.gitConfig(`url.file://${box.root}/hosted/.insteadOf`, `https://${host}/`);
  }
}

test.each([
  "https://git.example.test/team/kit/-/tree/feature/new-tone/kits/alpha?ref_type=heads",
  "https://git.example.test/team/kit/-/tree/feature%2Fnew-tone/kits/alpha",
  "https://github.com/team/kit/tree/feature/new-tone/kits/alpha",
  "https://github.com/team/kit/blob/feature/new-tone/kits/alpha/SKILL.md#L2",
  "https://git.example.test/team/kit#feature/new-tone",
  "team/kit/kits/alpha#feature/new-tone",
  "team/kit#feature/new-tone@alpha",
])("F10 a branch with a slash: %s", async (source) => {
  const box = new Sandbox();
  const repo = box.repo(skills("kits/alpha"), "hosted/team/kit.git");
  repo.git("checkout -q -b feature/new-tone");
  repo.commit({ "kits/alpha/SKILL.md": skill("alpha", "v2") });
  repo.git("checkout -q main");
  mapHosts(box);
  await box.add(source);
  expect(box.read(ALPHA)).toBe(skill("alpha", "v2"));
  expect(box.read("kitbag.toml")).toMatch(/team\/kit", path = "kits\/alpha", ref = "feature\/new-tone" }/);
  await box.ok("install --frozen");
});

test.each(
  ["gitlab.com", "git.example.test"].flatMap((host) =>
    ["", "/", ".git", "/-/tree/main/skills/alpha"].map(
      (tail) => `https://${host}/org/platform/ai/kit${tail}`,
    ),
  ),
)("F11 a project in nested groups: %s", async (source) => {
  const box = new Sandbox();
  const repo = box.repo(skills("skills/alpha"), "hosted/org/platform/ai/kit.git");
  box.repo(skills("skills/wrong"), "hosted/org/platform.git");
  mapHosts(box);
  await box.add(source);
  box.expectInstalled(".claude/skills/alpha", `${repo.dir}/skills/alpha`);
});

test.each([
  [
    "ssh://git@git.example.test:2222/team/kit.git",
    /-p 2222 git@git\.example\.test git-upload-pack '\/team\/kit\.git'$/,
  ],
  ["git@git.example.test:team/kit.git", / git@git\.example\.test git-upload-pack 'team\/kit\.git'$/],
])("F12 an ssh source stays an ssh source: %s", async (address, call) => {
  const box = new Sandbox();
  const repo = box.repo(skills("alpha"));
  repo.git("tag -a v1.0.0 -m release");
  repo.commit({ "alpha/SKILL.md": skill("alpha", "v2") });
  box.write({
    "../ssh": executable(`#!/bin/sh\necho "$*" >> ${box.root}/calls\nexec git upload-pack ${repo.dir}\n`),
  });
  box.env.GIT_SSH_COMMAND = `${box.root}/ssh`;
  await box.add(`${address}#v1.0.0`);
  box.delete(".claude", "~/.kitbag");
  await box.ok("install --frozen");
  expect(box.read(ALPHA)).toBe(skill("alpha"));
  for (const file of ["kitbag.toml", "kitbag.lock"])
    expect(box.read(file)).toContain(`source = "${address}"`);
  expect(box.read("kitbag.lock")).toContain(repo.first);
  const calls = box.read("../calls").trim().split("\n");
  expect(calls.length).toBeGreaterThanOrEqual(2);
  for (const line of calls) expect(line).toMatch(call);
});

test.each([40, 10])("F13 a commit as the ref, in %i characters", async (length) => {
  const box = new Sandbox();
  const repo = box.repo(skills("alpha"));
  repo.commit({ "alpha/SKILL.md": skill("alpha", "v2") });
  expect(await box.refusesAdd(`${repo.url}#${"0123456789".repeat(4).slice(0, length)}`)).toContain(
    "REF_NOT_FOUND",
  );
  await box.add(`${repo.url}#${repo.first.slice(0, length)}`);
  expect(box.read(ALPHA)).toBe(skill("alpha"));
  expect(box.read("kitbag.lock")).toContain(`commit = "${repo.first}"`);
});

test.each(["kit.git", "kit"])("F14 a private repository and nobody to ask: %s", async (name) => {
  const box = new Sandbox();
  box.repo(skills("alpha"), "hosted/kit.git");
  const server = await serveGit(`${box.root}/hosted`, "me:made-up-password");
  expect(await box.refusesAdd(`${server.url}/${name}`)).toContain(
    `sign-in to 127.0.0.1:${server.port} failed`,
  );

  box.gitConfig("credential.helper", "!f() { echo username=me; echo password=made-up-password; }; f");
  const result = await box.add(`${server.url}/${name}`);
  expect(box.read(ALPHA)).toBe(skill("alpha"));
  expect(JSON.stringify([result, box.files("."), box.files("~/.kitbag")])).not.toContain("made-up-password");
});
