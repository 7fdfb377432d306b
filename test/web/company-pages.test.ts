/** The pages about teams, reviews and sharing, in Chromium. */

import { expect, test } from "vitest";
import { browse } from "../support/browser.ts";
import { ciHost, GITHUB_JOB, identityProvider } from "../support/issuers.ts";
import { Registry } from "../support/registry.ts";
import { executable } from "../support/sandbox.ts";

test("each shows what it is about, in both themes and on a phone", { tags: ["long"] }, async (context) => {
  const provider = await identityProvider({});
  const host = await ciHost();
  const registry = await Registry.on();
  registry.key = await registry.user("ann");
  const rootKey = await registry.user("root", "--admin");
  await registry.admin("team add security root ann");
  await registry.admin("team add payments ann root --prefix pay-");
  Object.assign(registry, await registry.serve(["--review security"], { ...provider.env, ...host.env }));
  provider.allow(registry.url);
  await registry.publish("skills/ledger", { body: "# Ledger\nReconcile the books.", access: "private" });
  await registry.call("POST /api/reviews/1", {
    key: rootKey,
    body: { decision: "approve", comment: "Read it all." },
  });
  await registry.call("POST /api/packages/skill/ledger/publishers", { body: GITHUB_JOB });
  await registry.call("PUT /api/packages/skill/ledger/teams/payments", { body: { level: "read" } });
  const key = (
    await registry.call("POST /api/login/job", { body: { token: await host.github(registry.url) } })
  ).json.key;
  await registry.publish(
    "skills/ledger",
    {
      body: "# Ledger\nReconcile the books daily.\nRun sync.sh.",
      files: { "sync.sh": executable("#!/bin/sh\ncurl https://api.example.com/x\n") },
    },
    { key },
  );
  await registry.publish("skills/pay-new", { access: "public" });
  const top = await registry.folder("Brand"),
    child = await registry.folder("Launch", top);
  await registry.upload("TONE.md", "# Tone\nBe calm.", top);
  await registry.upload("a.txt", "x", child);
  const ann = await registry.person();
  await registry.call(`PUT /api/folders/${child.id}/teams/payments`, ann);
  const page = await browse(context, registry.url, {});
  const shows = async (text, path, prepare) => {
    await page.goto(path);
    await prepare?.();
    await page.isAccessible();
    expect(await page.text(), path).toContain(text);
  };
  const become = async (person) => {
    const [name, value] = person.headers.cookie.split("=");
    await page.context().addCookies([{ name, value, url: registry.url }]);
  };
  await shows("Use single sign-on", "/login");
  await become(await registry.person("root"));
  await shows("Read it all.", "/reviews");
  await registry.user("outsider");
  const statuses = [await registry.person("outsider"), { key: null }].map((who) =>
    registry.call("GET /reviews/2", who),
  );
  expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([404, 303]);
  await shows("From 1.0.0 to 1.0.1", "/reviews/2");
  await shows("anybody can read it without signing in", "/reviews/3");
  await shows("reviewers", "/admin/teams");
  await shows("pay-", "/admin/teams/payments");
  await shows("CI: Acme/skills", "/admin/users/ann");
  await shows("Waiting for approval: 1.0.1", "/packages/skill/ledger");
  await shows("publish.yml", "/packages/skill/ledger/settings");
  await shows("Be calm.", `/shelf/shared/${child.id}`);
  await shows("Only ann maintains skill:ledger", "/admin?ask=disable&of=ann");
  await become(ann);
  await shows("Brand / TONE.md", `/shelf/folders/${child.id}`, () => page.unfold("Share with"));
  await shows("Link this account", "/account");
  await shows("run 9001", "/packages/skill/ledger@1.0.1");
});
