/** The Dependencies page says what an install really takes. */

import fc from "fast-check";
import { expect, test } from "vitest";
import { browse } from "../support/browser.ts";
import { needing } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";

const NOBODY = { key: null };
const SLOW = { timeout: 300_000 };

const publisher =
  (registry) =>
  (folder, version, needs = [], access = "public") =>
    registry.publish(folder, { version, access, body: version, ...needing(needs) });

/** The version of each package by its name, or the installer's explanation of why there is none. */
async function installed(registry, spelling) {
  const machine = registry.use();
  const { code, stderr } = await machine.run("add", [spelling], "-a claude-code");
  if (code !== 0) return stderr;
  return Object.fromEntries(
    (await machine.json("list")).packages.map(({ name, version }) => [name, version]),
  );
}

const drawnIn = (html) =>
  Object.fromEntries(
    Array.from(html.matchAll(/<text.*?>(.*?)<.*?"detail">\w+,? (.*?)</g), (all) => all.slice(1)),
  );

test.for(BACK_ENDS)(
  "on %s, the page gives the versions that an install takes, and shows a conflict",
  { ...SLOW, tags: ["long"] },
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const publish = publisher(registry);
    for (const version of ["1.5.0", "2.0.0"]) await publish("skills/base-lib", version);
    await publish("skills/mid-lib", "1.0.0", ["base-lib@^1"]);
    await publish("roles/lead", "1.0.0", ["base-lib", "mid-lib"]);
    const page = await browse(context, registry.url);
    await page.goto("/packages/role/lead/dependencies");
    expect(await page.texts("table:first-of-type tbody tr")).toEqual([
      "base-lib\tAny version\t1.5.0\trole:lead 1.0.0",
      "mid-lib\tAny version\t1.0.0\trole:lead 1.0.0",
      "base-lib\t^1\t1.5.0\tmid-lib 1.0.0",
    ]);
    expect(await installed(registry, "role:lead")).toMatchObject({ "base-lib": "1.5.0" });
    expect(await page.texts(".conflict")).toEqual([]);

    await publish("roles/lead", "2.0.0", ["base-lib@^2", "mid-lib"]);
    await page.goto("/packages/role/lead");
    expect(await page.text(".conflict")).toMatch(
      /cannot install this version.*names no version takes 1\.0\.0/s,
    );
    expect(await installed(registry, "role:lead")).toMatchObject({ lead: "1.0.0" });
    await page.follow("See why");
    const explanation = await page.text(".conflict pre");
    expect(explanation).toMatch(/needs base-lib \^2.*mid-lib 1\.0\.0 needs base-lib \^1/s);
    for (const line of explanation.split("\n"))
      expect(await installed(registry, "role:lead@2.0.0")).toContain(line);
    await page.isAccessible();
    await page.follow("Install");
    expect(await page.text(".conflict")).toContain("cannot install");

    // The first page is kept between visits, and must still follow a change to a dependency.
    await publish("skills/mid-lib", "1.1.0", ["base-lib@^2"]);
    await page.goto("/packages/role/lead");
    expect(await page.texts(".conflict")).toEqual([]);
  },
);

test("each visitor gets their own answer, which names nothing behind a package that they cannot read", async () => {
  const registry = await Registry.start();
  const publish = publisher(registry);
  await publish("skills/behind", "1.0.0");
  await publish("skills/hidden", "1.0.0", ["behind"], "private");
  await publish("skills/lib", "1.0.0");
  await publish("skills/lib", "2.0.0", ["hidden"]);
  await publish("skills/top", "1.0.0", ["lib"]);
  const drawn = async (who) => drawnIn(await registry.page("/packages/skill/top/dependencies", who));
  expect(await drawn({})).toEqual({ top: "1.0.0", lib: "2.0.0", hidden: "1.0.0", behind: "1.0.0" });
  expect(await drawn(NOBODY)).toEqual({ top: "1.0.0", lib: "1.0.0" });
  await registry.call("PUT /api/packages/skill/lib/1.0.0/yank", { body: {} });
  const html = await registry.page("/packages/skill/top/dependencies", NOBODY);
  expect([html.includes("lib needs hidden, which was not found"), html.includes("behind")]).toEqual([
    true,
    false,
  ]);
});

test("on random registries the page agrees with the installer", { ...SLOW, tags: ["long"] }, async () => {
  const registry = await Registry.start();
  const publish = publisher(registry);
  const [names, versions] = [
    ["d", "c", "b", "a"],
    ["1.0.0", "1.1.0", "2.0.0"],
  ];
  const release = fc.record({
    ranges: fc.array(fc.constantFrom(null, "", "", "@^1", "@^2", "==1.0.0"), { minLength: 3, maxLength: 3 }),
    isYanked: fc.constantFrom(false, false, false, false, true),
  });
  const seed = Number(process.env.KITBAG_TEST_SEED ?? 1);
  const worlds = fc.sample(fc.array(release, { minLength: 12, maxLength: 12 }), { numRuns: 10, seed });
  for (const [world, releases] of worlds.entries()) {
    const yanks = [];
    for (const [at, { ranges, isYanked }] of releases.entries()) {
      const [position, version] = [Math.floor(at / 3), versions[at % 3]];
      const name = names[position] + world;
      const needs = ranges
        .slice(0, position)
        .flatMap((range, other) => (range === null ? [] : names[other] + world + range));
      await publish(`skills/${name}`, version, needs);
      if (isYanked && position < 3) yanks.push(`PUT /api/packages/skill/${name}/${version}/yank`);
    }
    for (const yank of yanks) await registry.call(yank, { body: {} });
    for (const version of ["1.1.0", "2.0.0"]) {
      const html = await registry.page(`/packages/skill/a${world}@${version}/dependencies`);
      const taken = await installed(registry, `a${world}@${version}`);
      const isRefused = typeof taken === "string";
      expect(html.includes("You cannot install"), `a${world} ${version}: ${taken}`).toBe(isRefused);
      if (!isRefused) expect({ [`a${world}`]: version, ...drawnIn(html) }).toEqual(taken);
    }
  }
});
