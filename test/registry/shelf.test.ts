/** The shelf's routes, over real HTTP on both databases. */
import { createHash, randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { BACK_ENDS, Registry } from "../support/registry.ts";

const names = (items) => items.map(({ filename, title, slug }) => filename ?? title ?? slug);
const refusal = ({ status, json }) => `${status} ${json.error?.message}`;

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("a pull gives a folder's own contents and its ancestors' recipes, root first", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const brand = await registry.folder("Brand");
    const launch = await registry.folder("Launch Videos", brand);
    const teasers = await registry.folder("Teasers", launch);
    const short = await registry.folder("Short", teasers);
    const taste = "---\nname: taste\ndescription: The bar.\n---\nBe calm.\n";
    await registry.upload("TASTE.md", "Be bold.", launch);
    await registry.upload("TASTE.md", taste, brand);
    await registry.upload("ANYTHING.md", "---\n: broken\n", teasers);
    for (const folder of [brand, teasers, short]) await registry.upload(`${folder.slug}.png`, "png", folder);
    await registry.upload("BELOW.md", "x", short);
    const thumbnail = await registry.upload("thumb.png", "picture");
    for (const [title, folder] of [
      ["old", teasers],
      ["new", teasers],
      ["above", launch],
    ])
      await registry.call("POST /api/vos", {
        body: { title, config: [{ title }], folderId: folder.id, thumbnailAssetId: thumbnail.id },
      });

    const pull = await registry.pull(teasers);
    expect(pull.folder).toMatchObject({
      id: teasers.id,
      name: "Teasers",
      slug: "teasers",
      description: "",
      parentId: launch.id,
    });
    expect(pull.subfolders).toEqual([
      { ...short, counts: { subfolders: 0, recipes: 1, assets: 1, voses: 0 } },
    ]);
    expect(pull.recipes).toMatchObject([
      { filename: "ANYTHING.md", name: "ANYTHING", description: "", body: "---\n: broken\n" },
    ]);
    expect(pull.inheritedRecipes).toMatchObject([
      {
        name: "taste",
        description: "The bar.",
        body: taste,
        folderId: brand.id,
        folderName: "Brand",
        folderSlug: "brand",
      },
      { body: "Be bold.", folderId: launch.id, folderName: "Launch Videos", folderSlug: "launch-videos" },
    ]);
    expect([names(pull.voses), names(pull.assets)]).toEqual([["new", "old"], ["teasers.png"]]);
    const { config, thumbnail: picture } = pull.voses[0].contentUrls;
    const read = async (url) => String((await registry.call("GET ", { url })).bytes);
    expect(await Promise.all([config, picture, pull.assets[0].fileUrl].map(read))).toEqual([
      '[{"title":"new"}]',
      "picture",
      "png",
    ]);
    expect((await registry.call("GET /api/folders")).json.folders).toContainEqual({
      ...teasers,
      counts: { subfolders: 1, recipes: 1, assets: 1, voses: 2 },
    });
    expect((await registry.call("GET /api/assets?category=recipe")).json.assets).toHaveLength(4);

    const sam = { key: await registry.user("sam", "--admin") };
    for (const url of [config, picture, `${registry.url}/api/folders/${teasers.id}`])
      expect((await registry.call("GET ", { ...sam, url })).status).toBe(404);
    for (const body of [{ folderId: brand.id }, { thumbnailAssetId: thumbnail.id }])
      expect((await registry.call("POST /api/vos", { ...sam, body: { title: "x", ...body } })).status).toBe(
        404,
      );
    expect((await registry.tryUpload("a.md", "", brand, sam)).status).toBe(404);
    for (const list of ["folders", "assets", "vos"])
      expect(Object.values((await registry.call(`GET /api/${list}`, sam)).json)[0]).toEqual([]);
    expect(JSON.stringify((await registry.call("GET /api/audit", sam)).json)).not.toMatch(/Teasers|TASTE/);
    expect((await registry.folder("Brand", undefined, sam)).slug).toBe("brand");
    const slugs = [];
    for (const name of ["brand!", "Brand", "Café", "发布"])
      slugs.push((await registry.folder(name, short)).slug);
    expect(slugs).toEqual(["brand-2", "brand-3", "cafe", "fabu"]);
  });

  test("a key's recipe is named in capitals, keeps its earlier text, and is renamed in place", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const [folder, person] = [await registry.folder("A"), await registry.person()];
    const cut = await registry.upload("cut.md", "one", folder);
    const others = [
      await registry.upload("logo.png", "x", folder),
      await registry.upload("my Notes.md", "x", folder, person),
    ];
    expect(names([cut, ...others])).toEqual(["CUT.md", "logo.png", "my Notes.md"]);
    const path = `/api/assets/${cut.id}`;
    const put = (body, etag) =>
      registry.call(`PUT ${path}/file`, { body, headers: etag && { "if-match": etag } });
    const race = await Promise.all(["two", "three"].map((body) => put(body, cut.etag)));
    expect(race.map(({ status }) => status).sort()).toEqual([200, 412]);
    const wide = Buffer.from("\uFEFF---\r\nname: wide\r\n---\r\né", "utf16le");
    expect((await put(wide)).json.asset).toMatchObject({ revision: 3, name: "wide", fileUrl: cut.fileUrl });
    const { revisions } = (await registry.call(`GET ${path}/revisions`)).json;
    expect(revisions.map(({ revision }) => revision)).toEqual([3, 2, 1]);
    expect((await registry.call("GET ", { url: `${revisions[0].fileUrl}?original=true` })).bytes).toEqual(
      wide,
    );
    expect((await registry.call(`POST ${path}/revisions/1/restore`)).json.asset).toMatchObject({
      revision: 4,
      body: "one",
    });

    const patch = (body, who) => registry.call(`PATCH ${path}`, { ...who, body });
    expect((await patch({ filename: "design.md" })).json.asset).toMatchObject({
      filename: "DESIGN.md",
      fileUrl: cut.fileUrl,
      sha256: cut.sha256,
    });
    expect(refusal(await patch({ filename: "DESIGN.txt" }))).toMatch(/^400 .*stays .md/);
    expect(refusal(await patch({ filename: "my notes.md" }))).toMatch(
      /^409 MY NOTES.md collides with my Notes.md/,
    );
    expect((await patch({ filename: "design.md" }, person)).json.asset.filename).toBe("design.md");
    expect((await patch({ folderId: null })).json.asset.folderId).toBe(null);
    expect(names((await registry.pull(folder)).recipes)).toEqual(["my Notes.md"]);
    expect(names((await registry.call("GET /api/assets?category=recipe&folderId=null")).json.assets)).toEqual(
      ["design.md"],
    );
    const renamed = await registry.call(`PATCH /api/assets/${others[0].id}`, {
      body: { filename: "logo.md" },
    });
    expect(renamed.json.asset).toMatchObject({ category: "recipe", filename: "LOGO.md", body: "x" });
  });

  test("a key fills the shelf, only a person reshapes it, and deleting a folder destroys no work", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const person = await registry.person();
    const [a, b] = [await registry.folder("A"), await registry.folder("B")];
    const inner = await registry.folder("Inner", a);
    const recipe = await registry.upload("A.md", "a", a);
    const { vos } = (await registry.call("POST /api/vos", { body: { title: "V", config: null } })).json;
    for (const folderId of [b.id, null, a.id])
      expect((await registry.call(`PATCH /api/vos/${vos.id}`, { body: { folderId } })).json.vos).toEqual({
        ...vos,
        folderId,
      });
    const before = (await registry.call("GET /api/folders")).json;
    for (const [method, body] of [
      ["PATCH", { name: "X" }],
      ["PATCH", { position: 1 }],
      ["PATCH", { parentId: b.id }],
      ["DELETE"],
    ]) {
      const line = `${method} /api/folders/${a.id}`;
      expect(refusal(await registry.call(line, { body }))).toMatch(/^403 .*needs a signed-in person/);
      for (const from of [
        {},
        { origin: "https://other.test" },
        { origin: "null" },
        { origin: registry.url, "sec-fetch-site": "same-site" },
      ])
        expect(
          refusal(
            await registry.call(line, {
              key: null,
              body,
              headers: { cookie: person.headers.cookie, ...from },
            }),
          ),
        ).toMatch(/^403 .*own pages/);
    }
    expect((await registry.call("GET /api/folders")).json).toEqual(before);

    const renamed = await registry.call(`PATCH /api/folders/${b.id}`, {
      ...person,
      body: { name: "First", position: 0 },
    });
    expect(renamed.json.folder).toMatchObject({ name: "First", slug: "b", position: 0 });
    await registry.call(`DELETE /api/folders/${a.id}`, person);
    expect((await registry.call("GET /api/folders")).json.folders).toMatchObject([
      { id: b.id },
      { id: inner.id, parentId: null, position: 1 },
    ]);
    expect((await registry.call(`GET /api/assets/${recipe.id}`)).json.asset).toEqual({
      ...recipe,
      folderId: null,
    });
    expect((await registry.call("GET /api/vos?folderId=null")).json.voses).toHaveLength(1);
    await registry.call("DELETE /api/session", person);
    expect((await registry.call("GET /api/folders", person)).status).toBe(401);
  });

  test("bad input is refused with its cause, and changes nothing", async (context) => {
    const registry = await Registry.start(backEnd, context);
    const person = await registry.person();
    const chain = [];
    for (const name of "abcde") chain.push(await registry.folder(name, chain.at(-1)));
    const top = await registry.folder("top");
    await registry.folder("under", top);
    await registry.upload("CUT.md", "x", top);
    const state = () =>
      Promise.all(["folders", "assets"].map(async (list) => (await registry.call(`GET /api/${list}`)).json));
    const before = await state();
    const move = (folder, parent) =>
      registry.call(`PATCH /api/folders/${folder.id}`, {
        ...person,
        body: { name: "moved", parentId: parent.id },
      });
    const upload = (filename, content, fields) => registry.tryUpload(filename, content, top, { fields });
    for (const [reply, said] of [
      [
        await registry.call("POST /api/folders", { body: { name: "f", parentId: chain[4].id } }),
        /^422 .*level 6/,
      ],
      [await registry.call("POST /api/folders", { body: { name: " " } }), /^400 .*empty/],
      [await registry.call("POST /api/folders", { body: { name: "x", slug: "e" } }), /^409 .*slug/],
      [await move(top, chain[3]), /^422 .*level 6/],
      [await move(chain[0], chain[2]), /^422 .*below it/],
      [await move(top, top), /^422 .*itself/],
      [await upload("cut.md", "y"), /^409 .*collides/],
      [await upload("a.png", "four", { size: 5 }), /^400 .*5 bytes, and 4/],
      [await upload("a.md", "four", { size: 3 }), /^400 .*3 bytes, and more/],
      [await upload("a.md", "", { size: 2 ** 21 }), /^413 .*limit for a recipe/],
      [await upload("a.md", "\0"), /^400 .*not text/],
      [await upload("../a.md", ""), /^400 .*path/],
      [await upload("a\\b.png", ""), /^400 .*path/],
      [await upload("..", ""), /^400 .*no name/],
      [
        await registry.call("POST /api/vos", {
          body: `{"title":"x","config":${"[".repeat(9999)}${"]".repeat(9999)}}`,
        }),
        /^413 .*nested/,
      ],
    ])
      expect(refusal(reply)).toMatch(said);
    expect(await state()).toEqual(before);

    for (const [filename, contentType] of [
      ["a.html", "text/html"],
      ["é\"'.svg", undefined],
      ["a.png", "text/javascript"],
      ["e", "x/y\r\nz"],
    ]) {
      const { fileUrl: url } = await registry.upload(
        filename,
        filename === "e" ? "" : "<script>1</script>",
        top,
        { fields: { contentType } },
      );
      expect(Object.fromEntries((await registry.call("GET ", { url })).headers)).toMatchObject({
        "content-type": filename.endsWith("svg") ? "image/svg+xml" : "application/octet-stream",
        "content-security-policy": "sandbox; default-src 'none'",
        "content-disposition": expect.stringMatching(/^attachment; filename\*=UTF-8''[\w.%]+$/),
        "x-content-type-options": "nosniff",
      });
    }
  });

  test("an upload that is never completed stays invisible and is swept; gc and backups keep the rest", {
    tags: ["long"],
  }, async (context) => {
    const registry = await Registry.start(backEnd, context);
    const large = randomBytes(3 << 20);
    const kept = await registry.upload("film.mp4", large, await registry.folder("A"));
    await registry.call(`PUT /api/assets/${kept.id}/file`, { body: "shorter" });
    const ids = [];
    for (const body of [Buffer.from("abandoned"), large]) {
      const { upload } = (
        await registry.call("POST /api/assets/uploads", { body: { filename: "a.bin", size: body.length } })
      ).json;
      expect(refusal(await registry.call(`POST /api/assets/uploads/${upload.id}/complete`))).toMatch(
        /^400 .*not been sent/,
      );
      await registry.call("PUT ", { url: upload.url, body });
      ids.push(upload.id);
    }
    expect(names((await registry.call("GET /api/assets")).json.assets)).toEqual(["film.mp4"]);
    const unused = async () => (await registry.admin("gc --older-than 0s --dry-run")).removed;
    expect((await registry.admin("gc --dry-run")).removed).toEqual([]);
    expect(await unused()).toEqual([
      expect.stringContaining(createHash("sha256").update("abandoned").digest("hex")),
    ]);
    await registry.sql("UPDATE uploads SET expires_at = 1");
    expect((await registry.call(`POST /api/assets/uploads/${ids[0]}/complete`)).status).toBe(404);
    registry.child.kill();
    await registry.done;
    expect(await registry.sql("SELECT id FROM uploads")).toEqual([]);
    expect(await unused()).toEqual([]);
    expect((await registry.admin("fsck")).ok).toBe(true);

    await registry.admin("backup copy");
    const other = await Registry.on(
      BACK_ENDS.find((one) => one !== backEnd && process.env.KITBAG_TEST_S3_URL) ?? "sqlite",
      context,
    );
    await other.admin("restore", [registry.box.path("copy")]);
    const { bytes } = await registry.call(`GET /api/assets/${kept.id}/revisions/1`, await other.serve());
    expect(createHash("sha256").update(bytes).digest("hex")).toBe(kept.sha256);
  });
});
