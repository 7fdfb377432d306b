/** What a recall does to the installed copies, and what the lock says when another registry stands in. */

import { describe, expect, test } from "vitest";
import { needing } from "../support/packages.ts";
import { Registry } from "../support/registry.ts";
import { serve } from "../support/servers.ts";

const FILE = ".claude/skills/a/SKILL.md";
const text = (last) => `One.\n\nTwo.\n\n${last}`;

describe("a recalled version", () => {
  async function recalled() {
    const registry = await Registry.start();
    const mcp = { tracker: { url: "https://t.example.test/mcp" } };
    await registry.publish("skills/a", { version: "1.0.0", body: text("Harmful."), mcp });
    await registry.publish("skills/b", { version: "1.0.0" });
    const box = registry.use();
    await box.add("a b");
    box.edit(FILE, (old) => old.replace("One.", "Mine."));
    await box.ok("yank a@1.0.0 --recall --reason harmful");
    return { registry, box, mcp };
  }

  test.each(["install", "install --frozen", "update"])(
    "is hidden from the clients by `%s`",
    async (command) => {
      const { box } = await recalled();
      const lock = box.read("kitbag.lock");
      const { code, stderr } = await box.run(command);
      expect([code, box.names(".claude/skills"), box.exists(".mcp.json")]).toEqual([1, ["b"], false]);
      expect(stderr).toMatch(/a is recalled, so it is now hidden[\s\S]*RECALLED/);
      expect([await box.states(), box.read("kitbag.lock")]).toEqual([{ a: "recalled", b: "ok" }, lock]);
      expect((await box.ok("list")).stdout).toMatch(/^a +1.0.0 +recalled [\s\S]*1 recalled/);
      expect(await box.refuses("enable a")).toContain("RECALLED");
    },
  );

  test("is left alone by a dry run", async () => {
    const { box } = await recalled();
    expect(await box.refuses("install --dry-run")).toContain("RECALLED");
    expect((await box.states()).a).toBe("recalled");
  });

  test.each(["update", "add a@1.0.1 --force"])("comes back once `%s` moves on", async (command) => {
    const { registry, box, mcp } = await recalled();
    await box.run("install");
    await registry.publish("skills/a", { version: "1.0.1", body: text("Safe."), mcp });
    const { packages } = await box.json(command);
    expect(packages.find(({ name }) => name === "a").paths).toEqual([".claude/skills/a"]);
    expect(box.read(FILE)).toContain(command === "update" ? "Mine.\n\nTwo.\n\nSafe." : "Safe.");
    expect(box.read(".mcp.json")).toContain("tracker");
  });

  test("comes back once the recall is lifted, unless the user disabled it", async () => {
    const { box } = await recalled();
    await box.run("install");
    await box.ok("yank a@1.0.0 --undo");
    await box.ok("install");
    expect([box.read(FILE), (await box.states()).a]).toEqual([expect.stringContaining("Mine."), "edited"]);
    await box.ok("yank a@1.0.0 --recall --reason again");
    await box.run("install");
    await box.ok("disable a");
    await box.ok("yank a@1.0.0 --undo");
    await box.ok("install");
    expect((await box.states()).a).toBe("disabled");
  });

  test("is hidden in the same change as the other updates, and again after a checkout brings it back", async () => {
    const { registry, box } = await recalled();
    const [before, edited, servers] = [box.files(".claude"), box.read(FILE), box.read(".mcp.json")];
    await registry.publish("skills/b", { version: "1.1.0", body: "v2" });
    expect((await box.run("update")).code).toBe(1);
    expect([box.names(".claude/skills"), box.read(".claude/skills/b/SKILL.md")]).toEqual([
      ["b"],
      expect.stringContaining("v2"),
    ]);
    await box.ok("undo");
    expect(box.files(".claude")).toEqual(before);
    await box.run("install");
    box.write({ [FILE]: edited, ".mcp.json": servers });
    await box.run("install");
    expect([box.names(".claude/skills"), JSON.parse(box.read(".mcp.json")).mcpServers]).toEqual([["b"], {}]);
  });

  test("is hidden where it is only a dependency", async () => {
    const registry = await Registry.start();
    await registry.publish("skills/a", { version: "1.0.0" });
    await registry.publish("skills/top", needing(["a"]));
    const box = registry.use();
    await box.add("top");
    await box.ok("yank a@1.0.0 --recall --reason harmful");
    expect((await box.run("install")).code).toBe(1);
    expect(box.names(".claude/skills")).toEqual(["top"]);
  });
});

test("a registry that never answers holds up no install that the cache can serve", {
  tags: ["long"],
}, async () => {
  const registry = await Registry.start();
  await registry.publish("skills/a", { version: "1.0.0" });
  const box = registry.use();
  await box.add("a");
  const stalled = await serve(() => {});
  box.env.KITBAG_REGISTRY = stalled.url;
  for (const expected of ["Up to date", "1 restored"]) {
    const { stdout, stderr } = await box.ok("install --frozen");
    expect(stdout).toContain(expected);
    expect(stderr).toMatch(/could not be asked about recalls: .*no answer within 2 seconds/);
    box.delete(".claude");
  }
  expect(stalled.requests).toHaveLength(2);
});

describe("with `--registry` in a project that names another", () => {
  async function twoRegistries() {
    const [usual, other] = [await Registry.start(), await Registry.start()];
    for (const one of [usual, other])
      await one.publish("skills/base", { version: "1.0.0", access: "public" });
    const box = usual.use();
    await box.add("base");
    for (const name of ["KITBAG_REGISTRY", "KITBAG_TOKEN"]) delete box.env[name];
    await other.publish("skills/pdf", { version: "1.0.0", body: "Other's.", access: "public" });
    return { usual, other, box };
  }
  const sourceOf = async (box, name) =>
    (await box.json("list")).packages.find((one) => one.name === name).source;

  test.each([
    ["other bytes", "Usual's."],
    ["no such package", undefined],
  ])("the lock names that registry where the usual one has %s", async (_name, body) => {
    const { usual, other, box } = await twoRegistries();
    if (body) await usual.publish("skills/pdf", { version: "1.0.0", body, access: "public" });
    expect((await box.add("pdf --registry", other.url)).stderr).toContain(`taken as from ${other.url}`);
    expect([await sourceOf(box, "base"), await sourceOf(box, "pdf")]).toEqual([usual.url, other.url]);
    const teammate = box.teammate();
    await teammate.ok("install --frozen");
    expect(teammate.read(".claude/skills/pdf/SKILL.md")).toContain("Other's.");
  });

  test("the lock keeps the usual address where both have the same bytes", async () => {
    const { usual, other, box } = await twoRegistries();
    await usual.publish("skills/pdf", { version: "1.0.0", body: "Other's.", access: "public" });
    expect((await box.add("pdf --registry", other.url)).stderr).toBe("");
    expect(await sourceOf(box, "pdf")).toBe(usual.url);
  });

  test("an update to a version that the usual one lacks is refused, and is not remembered as that one's", async () => {
    const { other, box } = await twoRegistries();
    await other.publish("skills/base", { version: "1.1.0", body: "v2" });
    const stderr = await box.refuses("update --registry", other.url);
    expect(stderr).toMatch(/offers base 1.1.0, but .* does not have the same bytes/);
    expect(await box.refusesAdd("base@1.1.0 --offline")).toContain("VERSION_NOT_FOUND");
    await box.ok(/`kitbag (add .*?)`/.exec(stderr)[1]);
    expect(await sourceOf(box, "base")).toBe(other.url);
  });

  test("a warning says so where the usual one cannot be asked", async () => {
    const { usual, other, box } = await twoRegistries();
    usual.child.kill();
    await usual.done;
    expect((await box.add("pdf --registry", other.url)).stderr).toContain("could not confirm");
  });
});
