/** What was typed survives a server that is away, a lost reply, Back and other people's changes. */

import { describe, expect, test } from "vitest";
import { browse } from "../support/browser.ts";
import { BACK_ENDS, cableTo, Registry } from "../support/registry.ts";
import { gatewayTo } from "./gateway.ts";

const SLOW = { timeout: 300_000 };

async function openRecipe(context, javaScriptEnabled = true, registry = undefined) {
  registry ??= await Registry.start();
  const gateway = await gatewayTo(registry.url);
  const person = await registry.person();
  const allowed = /Failed to load resource|beforeunload/;
  const page = await browse(context, gateway.url, { person, javaScriptEnabled, allowed });
  const { id } = await registry.upload("A.md", "First");
  await page.goto(`/shelf/files/${id}`);
  return {
    registry,
    gateway,
    person,
    page,
    id,
    typed: () => page.field("Markdown").inputValue(),
    stored: () => registry.page(`/api/assets/${id}/file`),
    theirs: () => registry.call(`PUT /api/assets/${id}/file`, { body: "Theirs" }),
  };
}

test("text stays on screen while the server is away, and a lost reply saves it once", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { registry, gateway, page, id, typed, stored } = await openRecipe(context);
  await page.field("Markdown").fill("Mine");
  for (const mode of ["down", "502", "lost"]) {
    gateway.mode = mode;
    await page.push("Save");
    expect(await page.text("[role=alert]"), mode).toContain("The registry did not answer");
    expect(await typed(), mode).toBe("Mine");
  }
  gateway.mode = "up";
  await page.push("Save");
  expect(await page.text("#outcome")).toContain("Saved A.md as revision 2.");
  expect([await stored(), (await registry.call(`GET /api/assets/${id}`)).json.asset.revision]).toEqual([
    "Mine",
    2,
  ]);
});

test("without JavaScript, Back brings the text back after the server was away", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { gateway, page, typed, stored } = await openRecipe(context, false);
  await page.field("Markdown").fill("Mine");
  gateway.mode = "502";
  await page.push("Save");
  gateway.mode = "up";
  await page.goBack();
  await expect.poll(typed).toBe("Mine");
  await page.push("Save");
  expect(await stored()).toBe("Mine");
});

test(
  "without JavaScript, the text comes back in a form while the database is away",
  SLOW,
  async (context) => {
    const registry = await Registry.on("postgres", context);
    registry.key = await registry.user("ann");
    const cable = await cableTo(registry.box.env.KITBAG_DATABASE_URL);
    Object.assign(registry, await registry.serve([], { KITBAG_DATABASE_URL: cable.url }));
    const { page, stored } = await openRecipe(context, false, registry);
    await page.field("Markdown").fill("Mine");
    cable.pull();
    await page.push("Save");
    expect(await page.field("Your text").inputValue()).toBe("Mine");
    cable.isIn = true;
    await page.push("Send it again");
    expect(await stored()).toBe("Mine");
  },
);

test("an unsaved draft keeps its own revision through a rename, a reload and Back", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { page, typed, stored, theirs } = await openRecipe(context);
  await page.field("Markdown").fill("Mine");
  await page.unfold("Rename or move");
  await page.field("File name").fill("B.md");
  await page.push("Rename or move");
  expect([await page.text("h1"), await typed()]).toEqual(["B.md", "Mine"]);
  await page.follow("Browse");
  await theirs();
  await page.goBack();
  await page.reload();
  expect(await typed()).toBe("Mine");
  await page.push("Save");
  expect([await page.texts("#conflict .added code"), await stored()]).toEqual([["+Theirs"], "Theirs"]);

  await page.reload();
  await page.push("Discard them");
  expect(await typed()).toBe("Theirs");
});

test("text stays in the editor after its recipe was deleted or the session ended", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const { registry, person, page, id, typed } = await openRecipe(context);
  await page.field("Markdown").fill("Mine");
  await registry.call(`DELETE /api/assets/${id}`, person);
  await page.push("Save");
  expect(await page.text("[role=alert]")).toContain("That file is not on your shelf.");
  await registry.submit("/login", { do: "signOut" }, person);
  await page.push("Save");
  expect(await page.text("[role=alert]")).toContain("Sign in on a new tab");
  expect(await typed()).toBe("Mine");
});

describe.for([true, false])("with JavaScript %s", (hasScript) => {
  test("a rename on an old page keeps a newer move and description, even after a refusal", {
    ...SLOW,
    tags: ["long"],
  }, async (context) => {
    const { registry, person, page } = await openRecipe(context, hasScript);
    const [folder, parent] = [await registry.folder("Old"), await registry.folder("Parent")];
    await page.goto(`/shelf/folders/${folder.id}`);
    const theirs = { parentId: parent.id, description: "Line one\nLine two" };
    await registry.call(`PATCH /api/folders/${folder.id}`, { ...person, body: theirs });
    await page.unfold("Rename or move");
    await page.field(/^Name/).fill("x".repeat(121));
    await page.push("Save");
    expect(await page.text("[role=alert]")).toContain("The name is over the limit of 120.");
    await page.field(/^Name/).fill("New");
    await page.push("Save");
    expect(await page.text("#outcome")).toBe("Renamed Old to New.");
    expect((await registry.pull(folder)).folder).toMatchObject({ ...theirs, name: "New" });

    await page.unfold("Rename or move");
    await page.field(/^Name/).fill("Mine");
    await registry.call(`PATCH /api/folders/${folder.id}`, { ...person, body: { name: "Theirs" } });
    await page.push("Save");
    expect(await page.text("[role=alert]")).toContain('its name is now "Theirs"');
    await page.push("Save");
    expect(await page.text("#outcome")).toBe("Renamed Theirs to Mine.");
  });

  test("a late second click hits nothing on the page that answers the first", {
    ...SLOW,
    tags: ["long"],
  }, async (context) => {
    const { registry, person, page } = await openRecipe(context, hasScript);
    for (const name of ["one", "two"]) await registry.call("POST /api/keys", { ...person, body: { name } });
    await page.goto("/account");
    await page.push("Revoke two");
    expect(await page.text()).toContain("This cannot be undone.");
    await page.push("Revoke the key two");
    const underPointerAt = (ms) =>
      page.getByRole("button", { name: "Revoke one" }).evaluate((button, time) => {
        const shield = document.querySelector(".click-shield");
        // A copy starts the animation again, which can then be stopped at any moment.
        const copy = shield.cloneNode();
        shield.replaceWith(copy);
        const [animation] = copy.getAnimations();
        animation.pause();
        animation.currentTime = time;
        const { x, y } = button.getBoundingClientRect();
        return document.elementFromPoint(x + 5, y + 5).className;
      }, ms);
    expect([await underPointerAt(450), await underPointerAt(550)]).toEqual(["click-shield", "small"]);
  });
});

test.for(BACK_ENDS)(
  "on %s, a repeated form is answered truly, and its secrets are not stored",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    await registry.user("root", "--admin");
    const [root, ann] = [await registry.person("root"), await registry.person()];
    const noticeAt = async ({ to }, who) =>
      /id="outcome">(.*?)<div/.exec(await registry.page(to, who))[1].replace(/<.*?>/g, "");

    const newKey = { do: "newKey", name: "ci", scope: "read", once: "a".repeat(32) };
    const replies = await Promise.all([1, 2, 3].map(() => registry.submit("/account", newKey, ann)));
    const keys = new Set(replies.map(({ text }) => /kitbag_[0-9a-f]{64}/.exec(text)[0]));
    expect(keys.size).toBe(1);
    const stored = (await registry.sql("SELECT outcome FROM submissions")).flatMap(({ outcome }) =>
      outcome.split(" "),
    );
    expect(stored.map((part) => part + Buffer.from(part, "base64")).join()).not.toContain("kitbag_");

    const disable = { do: "disable", of: "ann", once: "b".repeat(32) };
    expect(await noticeAt(await registry.submit("/admin", disable, root), root)).toBe(
      "Disabled ann and their keys.",
    );
    const enabled = await registry.submit("/admin", { do: "enable", of: "ann" }, root);
    expect(await noticeAt(await registry.submit("/admin", disable, root), root)).toMatch(
      /^This form was already sent, so nothing was done again/,
    );
    expect(await registry.sql("SELECT name FROM users WHERE disabled = 1")).toEqual([]);
    expect(await noticeAt({ to: enabled.to.replace("/admin", "/") }, await registry.person())).toBe("");

    // A server that stops in the middle of a form leaves a claim without an answer.
    await registry.sql(`UPDATE submissions SET outcome = NULL, started_at = ${Date.now() - 60_000}`);
    expect((await registry.submit("/admin", disable, root)).text).toContain(
      "not known yet whether that worked",
    );
  },
);
