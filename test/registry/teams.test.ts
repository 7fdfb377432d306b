/** Teams: what they may do with packages, their prefixes, shared folders, and what happens when somebody leaves. */
import { describe, expect, test } from "vitest";
import { needing, pack } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { Sandbox } from "../support/sandbox.ts";

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  async function withTeam(context) {
    const registry = await Registry.start(backEnd, context);
    const [sam, kim] = [await registry.user("sam"), await registry.user("kim")];
    await registry.admin("team add Pay sam --prefix pay-*");
    const machine = (key) => registry.use(new Sandbox(), key);
    return { registry, keys: { sam, kim }, ann: machine(), sam: machine(sam), kim: machine(kim) };
  }

  test("a team that reads can install and change nothing, and one that maintains can publish", {
    tags: ["long"],
  }, async (context) => {
    const { registry, keys, ann, sam, kim } = await withTeam(context);
    await registry.publish("skills/ledger", { access: "private" });
    expect(await sam.refusesAdd("ledger")).toContain("PACKAGE_NOT_FOUND");
    expect((await ann.json("access grant ledger team:pay read")).teams).toEqual([
      { team: "pay", level: "read" },
    ]);
    await sam.add("ledger");
    expect(await kim.refusesAdd("ledger")).toContain("PACKAGE_NOT_FOUND");
    for (const command of [
      "owner remove ledger ann",
      "access grant ledger team:pay maintain",
      "yank ledger@1.0.0",
    ])
      expect((await sam.run(command)).stderr).toContain("FORBIDDEN");
    expect((await sam.json("owner list ledger")).maintainers).toEqual(["ann"]);

    await ann.ok("access grant ledger team:pay maintain");
    await registry.publish("skills/ledger", { body: "v2" }, { key: keys.sam });
    expect((await ann.ok("access list ledger")).stdout).toMatch(
      /ledger is private.*\n +ann +maintain\n +team:pay +maintain/,
    );
    await ann.ok("access revoke ledger team:pay");
    expect(await registry.search("ledger", {}, { key: keys.sam })).toEqual([]);
    expect(await registry.logged(/^access/)).toEqual([
      "access.grant skill:ledger team:pay read",
      "access.grant skill:ledger team:pay maintain",
      "access.revoke skill:ledger team:pay maintain",
    ]);
    expect((await ann.run("access grant ledger pay read")).stderr).toContain("team:pay");
    expect((await ann.run("access grant ledger team:nobody read")).stderr).toContain(
      'no team named "nobody"',
    );
    expect((await kim.json("team list")).teams).toEqual([
      { name: "pay", group: null, members: ["sam"], prefixes: ["pay-"] },
    ]);
  });

  test("only a team starts packages under its prefix, and it keeps them when their author leaves", {
    tags: ["long"],
  }, async (context) => {
    const { registry, keys, sam } = await withTeam(context);
    await registry.admin("team add cards kim --prefix pay-card-");
    const statusOf = async (name, key, body) =>
      (await registry.put(`skills/${name}`, { body }, { key })).status;
    expect([await statusOf("pay-api", keys.kim), await statusOf("pay-card-x", keys.sam)]).toEqual([403, 403]);
    expect([
      await statusOf("pay-api", keys.sam),
      await statusOf("pay-card-x", keys.kim),
      await statusOf("payroll", keys.kim),
    ]).toEqual([201, 201, 201]);
    expect((await sam.json("owner list pay-api")).maintainers).toEqual(["team:pay"]);
    expect((await sam.run("access revoke pay-api team:pay")).stderr).toContain("STILL_NEEDED");
    const refusal = async (command) => (await registry.box.run("admin", command, "--data data")).stderr;
    expect(await refusal("team remove pay")).toContain("team:pay is the last maintainer of pay-api");
    expect(await refusal("team add cards --prefix pay-")).toContain("belongs to the team pay");
    expect(await refusal("team add new kim nobody")).toContain('no user named "nobody"');
    expect((await registry.admin("team list")).teams.map(({ name }) => name)).toEqual(["cards", "pay"]);
    expect(await refusal("team remove pay sam")).toContain("no enabled user maintains skill:pay-api");
    expect(await statusOf("pay-api", keys.sam, "v2")).toBe(403);
    expect((await registry.admin("fsck")).problems).toEqual([]);
  });

  test("disabling a user lists what they alone maintain, which can be transferred", {
    tags: ["long"],
  }, async (context) => {
    const { registry, keys, ann } = await withTeam(context);
    for (const name of ["alone", "with-kim", "with-team"]) await registry.publish(`skills/${name}`);
    await ann.ok("owner add with-kim kim");
    await ann.ok("owner add with-team team:pay");
    expect((await registry.admin("user disable ann")).unmaintained).toEqual(["skill:alone"]);
    await registry.admin("team add empty");
    expect((await registry.box.run("admin user transfer ann team:empty --data data")).code).toBe(1);
    expect(await registry.admin("user transfer ann team:pay")).toEqual({ packages: ["skill:alone"] });
    expect(
      (await registry.call("GET /api/packages/skill/alone", { key: keys.sam })).json.maintainers,
    ).toEqual(["team:pay"]);
  });

  test("a shared folder gives its team what is in and below it, with the recipes that it inherits, to read", {
    tags: ["long"],
  }, async (context) => {
    const { registry, keys, sam } = await withTeam(context);
    const top = await registry.folder("Top");
    const [child, sibling] = [await registry.folder("Child", top), await registry.folder("Sibling", top)];
    const below = await registry.folder("Below", child);
    const thumbnail = await registry.upload("t.png", "x", undefined, { fields: { intent: "thumbnail" } });
    const vos = (
      await registry.call("POST /api/vos", {
        body: { title: "V", folderId: child.id, thumbnailAssetId: thumbnail.id },
      })
    ).json.vos;
    const open = [
      await registry.upload("TOP.md", "Inherited", top),
      await registry.upload("b.txt", "b", below),
      thumbnail,
    ];
    const closed = [
      await registry.upload("top.txt", "a", top),
      await registry.upload("S.md", "s", sibling),
      await registry.upload("U.md", "u"),
    ];
    const paths = (folders, assets) => [
      ...folders.flatMap(({ id }) => [`folders/${id}`, `assets?folderId=${id}`]),
      ...assets.flatMap(({ id }) => [`assets/${id}`, `assets/${id}/file`]),
    ];
    const shared = [...paths([child, below], open), `vos/${vos.id}/config`];
    const statuses = async (list, key) => [
      ...new Set(
        await Promise.all(
          list.map(async (path) => (await registry.call(`GET /api/${path}`, { key })).status),
        ),
      ),
    ];

    const share = `/api/folders/${child.id}/teams/pay`;
    const owner = await registry.person();
    expect((await registry.call(`PUT ${share}`)).status).toBe(403);
    expect(await registry.page(`/shelf/folders/${child.id}`, owner)).toContain(
      "At present that is Top / TOP.md.",
    );
    expect((await registry.call(`PUT ${share}`, owner)).json).toMatchObject({
      teams: ["pay"],
      inheritedRecipes: [{ filename: "TOP.md" }],
    });
    expect(await registry.page(`/shelf/folders/${top.id}`, owner)).toContain("inherits them");
    expect([await statuses(shared, keys.sam), await statuses(shared, keys.kim)]).toEqual([[200], [404]]);
    expect(
      await statuses([...paths([top, sibling], closed), `assets/${open[0].id}/revisions`], keys.sam),
    ).toEqual([404]);
    expect((await sam.ok("folder list")).stdout).toMatch(/^Child .*shared by ann\n {2}Below/);
    expect((await registry.use().ok("folder list")).stdout).toMatch(
      /^Top .*team:pay reads its recipes\n.*shared with team:pay/,
    );
    expect((await sam.run("folder create Sub --parent child")).stderr).toContain("only to be read");
    await sam.ok("folder pull child -o pulled");
    expect(JSON.stringify(sam.files("pulled"))).toContain("Inherited");

    const member = await registry.person("sam");
    expect(await registry.page(`/shelf/shared/${child.id}`, member)).toContain("<p>Inherited</p>");
    for (const who of [member, { key: keys.sam }]) {
      for (const line of [
        `PATCH /api/folders/${child.id}`,
        `DELETE /api/folders/${below.id}`,
        `PUT /api/assets/${open[0].id}/file`,
        `DELETE ${share}`,
      ])
        expect((await registry.call(line, { ...who, body: { name: "x" } })).status, line).toBe(404);
      expect((await registry.tryUpload("NEW.md", "x", child, who)).status).toBe(404);
    }
    await registry.call(`DELETE /api/folders/${child.id}`, owner);
    expect(await statuses(shared, keys.sam)).toEqual([404]);
  });
});

test("with --no-public, a guest reads nothing and nobody makes a package public", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/old", { access: "public" });
  const { url } = await registry.serve(["--no-public --examples"]);
  expect(await registry.search("", {}, { url, key: null })).toEqual([]);
  const archive = (key) => registry.call("GET /api/packages/skill/old/1.0.0/archive", { url, key });
  expect([(await archive(null)).status, (await archive()).headers.get("cache-control")]).toEqual([
    404,
    expect.stringMatching(/^private/),
  ]);
  expect((await registry.call("POST /mcp", { url, key: null })).status).toBe(401);
  const box = registry.use(new Sandbox(pack("skills/new")));
  expect((await box.run("publish skills/new --access public --registry", url)).stderr).toContain(
    "allows no public packages",
  );
  expect(await registry.sql("SELECT name FROM packages WHERE access = 'public' OR name = 'new'")).toEqual([
    { name: "old" },
  ]);
});

test.for(BACK_ENDS)(
  "on %s, making a package private warns of a dependant that another team reads",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const ann = registry.use();
    await registry.admin("team add payments ann");
    await registry.publish("skills/base");
    await registry.publish("skills/ledger", needing(["base"], { access: "private" }));
    await ann.ok("access grant ledger team:payments read");
    const { json } = await registry.put("skills/base", { access: "private" });
    expect(json.warnings.join("\n")).toContain("ledger is private and needs base");
  },
);
