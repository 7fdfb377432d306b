/** Exemplars and their thumbnails, replacing a picture, the audit log, slugs, hints and the count of a search. */

import { describe, expect, test } from "vitest";
import { ERRORS, KitbagError } from "../../src/core/errors.ts";
import { forBrowser } from "../../src/registry/web/error-wording.ts";
import { browse } from "../support/browser.ts";
import { needing } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { Sandbox } from "../support/sandbox.ts";
import { picture } from "./form-cases.ts";

const SLOW = { timeout: 300_000 };
const widthOf = (page) =>
  expect.poll(() => page.locator("img.picture").evaluate((img) => img.naturalWidth), { timeout: 30_000 });

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("tidying an exemplar changes no order, and its thumbnail belongs to it", {
    ...SLOW,
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    const [folder, person] = [await registry.folder("Launch"), await registry.person()];
    const box = registry.use(
      new Sandbox({ "older.json": "1", "newer.json": "2", "shot.svg": picture("", 10).buffer }),
    );
    const { vos } = await box.json("exemplar add older.json --thumbnail shot.svg --folder launch");
    await box.ok("exemplar add newer.json --folder launch");
    const assets = async (query = "") =>
      (await registry.call(`GET /api/assets${query}`)).json.assets.map((one) => one.filename);
    expect(await assets("?folderId=null")).toEqual([]);
    expect((await box.ok("asset list")).stdout).toContain("thumbnail of older");
    expect(await registry.page("/shelf", person)).not.toContain("shot.svg");
    const refused = await registry.call(`DELETE /api/assets/${vos.thumbnailAssetId}`, person);
    expect([refused.status, refused.json.error.message]).toEqual([
      409,
      'shot.svg is the thumbnail of the exemplar "older"',
    ]);

    const page = await browse(context, registry.url, { person });
    await page.goto(`/shelf/exemplars/${vos.id}`);
    await page.unfold("Rename or move");
    await page.field("Title").fill("renamed");
    await page.push("Save");
    await page.unfold("Replace the thumbnail");
    await page.field(/^Picture/).setInputFiles(picture("better.svg", 70));
    await page.push("Use this picture");
    await widthOf(page).toBe(70);
    expect(await assets()).toEqual(["better.svg"]);
    expect((await registry.pull(folder)).voses).toMatchObject([
      { title: "newer" },
      { title: "renamed", updatedAt: vos.updatedAt },
    ]);
    expect((await box.ok("folder pull launch")).stdout).toMatch(/`newer`.*\n- `renamed`/);
    await registry.call(`PATCH /api/vos/${vos.id}`, { body: { config: 3 } });
    expect((await registry.pull(folder)).voses[0].title).toBe("renamed");

    const logo = await registry.upload("logo.png", "png");
    const other = (await registry.call("POST /api/vos", { body: { title: "x", thumbnailAssetId: logo.id } }))
      .json.vos;
    for (const { id } of [vos, other]) await registry.call(`DELETE /api/vos/${id}`, person);
    expect([await assets(), await assets("?folderId=null")]).toEqual([["logo.png"], ["logo.png"]]);
  });

  test("the audit log has failed sign-ins and filters, and a long name fits", {
    ...SLOW,
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    const long = "w".repeat(64);
    await registry.user(long, "--admin");
    const person = await registry.person(long);
    await registry.publish("skills/pdf-tools");
    await registry.call("POST /api/session", {
      key: null,
      body: { name: "ann", password: "not the password" },
    });
    await registry.submit("/admin", { do: "promote", of: "ann" }, person);
    const page = await browse(context, registry.url, { person });
    await page.goto("/admin/audit");
    await page.isAccessible();
    expect(await page.text("tbody tr:first-child")).toContain("made an admin");
    const actions = () => page.texts("tbody td:nth-child(3)");
    await page.field("By or about the user").fill("Ann");
    await page.push("Filter");
    expect(await actions()).toEqual(["user.change", "sign-in.failed", "publish", "key.create", "user.add"]);
    await page.field("Action").selectOption("sign-in.failed");
    await page.push("Filter");
    expect(await page.texts("tbody tr")).toEqual([
      expect.stringMatching(/sign-in.failed\s+ann\s+wrong password/),
    ]);
    for (const [text, found] of [
      ["PDF-t", ["publish"]],
      ["pdf%25tools", []],
      ["pdf_tools", []],
    ]) {
      await page.goto(`/admin/audit?text=${text}`);
      expect(await actions(), text).toEqual(found);
    }
  });

  test("a search is counted, and weak matches wait behind a link", {
    ...SLOW,
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    await registry.publish("skills/invoices", { description: "Reads invoice tables.", access: "public" });
    for (let at = 0; at < 22; at++)
      await registry.publish(`skills/other-${at}`, {
        description: "Draws charts.",
        body: "Has tables.",
        access: "public",
      });
    await registry.publish("skills/hidden", { description: "Draws charts.", access: "private" });
    const page = await browse(context, registry.url, { javaScriptEnabled: false });
    for (const [query, counted] of [
      ["", "23 packages"],
      ["?q=charts", "22 packages match"],
      ["?q=charts&page=2&kind=skill", "22 skills match"],
      ["?q=invoice+tables", "1 package matches"],
    ]) {
      await page.goto(`/search${query}`);
      expect(await page.text("#count")).toBe(counted);
    }
    expect(await page.texts(".name a")).toEqual(["invoices"]);
    await page.follow("Include 22 weaker matches");
    await page.follow("Next");
    expect([await page.text("#count"), await page.locator(".name a").count()]).toEqual([
      "23 packages match",
      3,
    ]);
  });
});

test("a picture is replaced at the same address, by one of its own kind", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const registry = await Registry.start();
  const { id } = await registry.upload("logo.svg", picture("", 10).buffer);
  const page = await browse(context, registry.url, { person: await registry.person() });
  await page.goto(`/shelf/files/${id}`);
  await page.unfold("Replace");
  await page.field("New contents").setInputFiles({ ...picture("photo.png", 1), mimeType: "image/png" });
  await page.push("Replace logo.svg");
  await page.wasRefused(400);
  expect(await page.text("[role=alert]")).toContain("not the same kind of file as logo.svg");
  await page.field("New contents").setInputFiles(picture("logo-2.svg", 60));
  await page.push("Replace logo.svg");
  await widthOf(page).toBe(60);
  await page.isAccessible();
  await page.push("Restore revision 1");
  await widthOf(page).toBe(10);
});

test("changing access or disabling a user warns of the packages that it affects", async () => {
  const registry = await Registry.start();
  await registry.user("root", "--admin");
  const [ann, root] = [await registry.person(), await registry.person("root")];
  await registry.publish("skills/base", { access: "public" });
  await registry.publish("skills/top", { ...needing(["base"]), access: "public" });
  const warningAfter = async (path, fields, who) =>
    /notice warn" role="status">(.*?)<\/p>/.exec(
      await registry.page((await registry.submit(path, fields, who)).to, who),
    )[1];
  const settings = "/packages/skill/base/settings";
  expect(await warningAfter(settings, { do: "access", access: "private" }, ann)).toContain("top");
  await registry.submit(
    settings,
    { do: "withdraw", version: "1.0.0", state: "recalled", reason: "Bad" },
    root,
  );
  expect(await registry.page(settings, ann)).toContain("Only an admin can undo this");
  expect(await warningAfter("/admin", { do: "disable", of: "ann" }, root)).toContain("skill:base, skill:top");
});

test("a folder's slug spells its name in Latin letters", async () => {
  const registry = await Registry.start();
  const slugs = [];
  for (const name of ["Бренд", "品牌", "Σχέδια", "デザイン", "디자인", "Straße", "Ann’s café", "🚀", "???"])
    slugs.push((await registry.folder(name)).slug);
  expect(slugs).toEqual([
    "brend",
    "pinpai",
    "schedia",
    "dezain",
    "dijain",
    "strasse",
    "anns-cafe",
    "rocket",
    "folder",
  ]);
});

test("a page gives no advice that is meant for a terminal or the API", async () => {
  const TERMINAL = /`kitbag |`--|<code>kitbag |folderId|parentId|openapi\.json describes|\b(ast|fld|vos)_0/;
  for (const code of Object.keys(ERRORS))
    expect(forBrowser(new KitbagError(code, "x")).hint, code).not.toMatch(TERMINAL);

  const registry = await Registry.start();
  const ann = await registry.person();
  await registry.publish("skills/a");
  await registry.upload("TAKEN.md", "x");
  const { id } = await registry.upload("A.md", "x");
  const outcome = async (path, fields) =>
    /role="alert">(.*?)<\/div>/s
      .exec((await registry.submit(path, fields, ann)).text)[1]
      .replace(/<.*?>/g, "");
  expect([
    await outcome(`/shelf/files/${id}`, { do: "change", filename: "a/b.md" }),
    await outcome(`/shelf/files/${id}`, { do: "change", filename: "TAKEN.md" }),
    await outcome(`/shelf/files/${id}`, { do: "change", folderId: "x".repeat(65) }),
    await outcome("/packages/skill/a/settings", { do: "addOwner", user: "nobody" }),
  ]).toEqual([
    expect.stringMatching(/has a path in it.Give a plain name, such as DESIGN.md.$/),
    expect.stringMatching(/unfiled work already.Choose another name.$/),
    expect.stringMatching(/^The folder is over the limit/),
    expect.stringMatching(/An admin invites one on the site.$/),
  ]);
  for (const kind of ["files", "folders", "exemplars"])
    expect(/<main.*<\/main>/s.exec(await registry.page(`/shelf/${kind}/ast_0`, ann))[0]).not.toMatch(
      TERMINAL,
    );
});
