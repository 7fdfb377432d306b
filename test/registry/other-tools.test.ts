import { expect, test } from "vitest";
import { beside } from "../support/beside.ts";
import { needing, pack } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { skill } from "../support/sandbox.ts";

const FILES = { "references/é ü.md": "more", "assets/logo.png": "\0png" };

const expected = (name, fields) =>
  Object.fromEntries(
    Object.entries({ "SKILL.md": Object.values(pack(`skills/${name}`, fields))[0], ...FILES }).map(
      ([path, text]) => [path, `- ${text}`],
    ),
  );

test("`skills` installs a public skill from its page's URL", async (context) => {
  const registry = await Registry.start();
  await registry.publish("skills/demo", { access: "public", files: FILES });
  await beside(
    registry,
    context,
    "skills",
    "skills add http://127.0.0.1:4870/packages/skill/demo -a claude-code -y",
  );
  expect(registry.box.files(".claude/skills/demo")).toEqual(expected("demo"));
});

test("`clawhub` searches, installs and updates with a key", async (context) => {
  const registry = await Registry.start();
  await registry.publish("skills/demo", { files: FILES });
  await registry.publish("skills/demo", { files: FILES, body: "About quokkas." });
  const claw = "clawhub --workdir . --no-input";
  const stdout = await beside(
    registry,
    context,
    "clawhub",
    `${claw} install demo && exit 9; ${claw} login --token "$KEY"; ${claw} search quokka; ${claw} install demo --version 1.0.0; ${claw} update demo`,
  );
  expect(stdout).toContain("demo");
  expect(registry.box.files("skills/demo")).toMatchObject(expected("demo", { body: "About quokkas." }));
});

test("StrawHub's routes publish a form, and give details, files and dependencies with the leaves first", async () => {
  const registry = await Registry.start();
  const API = "/strawhub/api/v1";
  function send(version) {
    const body = new FormData();
    for (const pair of Object.entries({ slug: "leaf", version, changelog: "" })) body.set(...pair);
    for (const [path, text] of Object.entries({ "SKILL.md": skill("leaf", version), ...FILES }))
      body.append("files", new File([text], path));
    return registry.call(`POST ${API}/skills`, { body });
  }
  expect(
    [await send("0.3.0"), await send("0.4.0"), await send("soon")].map(({ status, json }) => [
      status,
      json.version ?? typeof json.error,
    ]),
  ).toEqual([
    [201, "0.3.0"],
    [201, "0.4.0"],
    [422, "string"],
  ]);
  await registry.publish("skills/mid", needing(["leaf==0.3.0"]));
  await registry.publish("roles/top", needing({ skills: ["mid"], roles: ["*"] }));
  const get = (path) => registry.call(`GET ${API}${path}`);
  expect((await get("/roles/top/resolve")).json.dependencies).toEqual([
    { kind: "skill", slug: "leaf", version: "0.3.0" },
    { kind: "skill", slug: "mid", version: "1.0.0" },
  ]);
  expect((await get("/skills/leaf?version=0.3.0")).json.latestVersion).toMatchObject({
    version: "0.3.0",
    files: [{ path: "SKILL.md" }, { path: "assets/logo.png", size: 4 }, { path: "references/é ü.md" }],
  });
  expect(String((await get("/skills/leaf/file?path=SKILL.md&version=0.3.0")).bytes)).toBe(
    skill("leaf", "0.3.0"),
  );
  expect([
    (await get("/search?q=leaf&kind=all")).json.results[0].slug,
    (await get("/roles")).json.items[0].slug,
  ]).toEqual(["leaf", "top"]);
});
