/** Random changes to a shelf, beside a model of it; and what a pull costs. */
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { pullFolder } from "../../src/registry/shelf/views.ts";
import { openStorage } from "../../src/registry/storage/storage.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";

class Model {
  /** The top is a folder without an id. */
  top = { id: null, children: [], recipes: [] };
  all = (from = this.top) => [from, ...from.children.flatMap((child) => this.all(child))];
  parentOf = (folder) => this.all().find(({ children }) => children.includes(folder));
  chainTo = (folder) => (folder === this.top ? [] : [...this.chainTo(this.parentOf(folder)), folder]);
  levels = (folder) => 1 + Math.max(0, ...folder.children.map(this.levels));

  takeOut(folder, ...instead) {
    const { children } = this.parentOf(folder);
    children.splice(children.indexOf(folder), 1, ...instead);
  }
}

/** Each gives its reply, whether the model allows it, and what then becomes of the model. */
const STEPS = {
  async create({ call, model, target, name }) {
    const reply = await call("POST /api/folders", { name, parentId: target.id });
    const slugs = [name, ...Array.from({ length: 99 }, (_, at) => `${name}-${at + 2}`)];
    const slug = slugs.find((one) => !model.all().some((folder) => folder.slug === one));
    return [
      reply,
      model.chainTo(target).length < 5,
      () => target.children.push({ id: reply.json.folder.id, name, slug, children: [], recipes: [] }),
    ];
  },
  async move({ call, model, folder, target, position }) {
    const above = model.chainTo(target);
    return [
      await call(`PATCH /api/folders/${folder.id}`, { parentId: target.id, position }),
      !above.includes(folder) && above.length + model.levels(folder) <= 5,
      () => [model.takeOut(folder), target.children.splice(position, 0, folder)],
    ];
  },
  rename: async ({ call, folder, name }) => [
    await call(`PATCH /api/folders/${folder.id}`, { name }),
    true,
    () => Object.assign(folder, { name }),
  ],
  delete: async ({ call, model, folder }) => [
    await call(`DELETE /api/folders/${folder.id}`),
    true,
    () => model.takeOut(folder, ...folder.children),
  ],
  push: async ({ registry, person, folder, name }) => [
    await registry.tryUpload(`${name}.md`, name, folder, person),
    !folder.recipes.includes(name),
    () => folder.recipes.push(name),
  ],
};

test.for(BACK_ENDS)(
  "on %s, random changes agree with the model",
  { tags: ["long"], timeout: 120_000 },
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const person = await registry.person();
    const call = (line, body) => registry.call(line, { ...person, body });
    const step = fc.record({
      type: fc.constantFrom(
        "create",
        "create",
        "create",
        "move",
        "move",
        "move",
        "rename",
        "delete",
        "push",
        "push",
      ),
      picks: fc.tuple(fc.nat(9999), fc.nat(9999)),
      name: fc.constantFrom(..."abc"),
      position: fc.nat(3),
    });
    const model = new Model();
    const seen = new Set();
    let pushed = 0;
    for (const { type, picks, ...given } of fc.sample(step, 250)) {
      const all = model.all();
      const [folder, target] = [all[1 + (picks[0] % (all.length - 1))], all[picks[1] % all.length]];
      if (!folder && type !== "create") continue;
      const [reply, isAllowed, apply] = await STEPS[type]({
        registry,
        person,
        call,
        model,
        folder,
        target,
        ...given,
      });
      expect(reply.status < 300, `${type}: ${reply.bytes}`).toBe(isAllowed);
      expect(reply.status).toBeLessThan(500);
      seen.add(`${type} ${isAllowed}`);
      if (isAllowed) apply();
      if (isAllowed && type === "push") pushed++;

      const byId = (folders) => Object.fromEntries(folders.map((one) => [one.id, one]));
      const expected = model.all().flatMap((parent) =>
        parent.children.map(({ id, name, slug, children, recipes }, position) => ({
          ...{ id, name, slug, position, description: "", parentId: parent.id },
          counts: { subfolders: children.length, recipes: recipes.length, assets: 0, voses: 0 },
        })),
      );
      expect(byId((await call("GET /api/folders")).json.folders)).toEqual(byId(expected));
      if (!model.all().includes(folder)) continue;
      const { inheritedRecipes, recipes } = await registry.pull(folder);
      expect([...inheritedRecipes, ...recipes].map(({ folderId, body }) => folderId + body)).toEqual(
        model.chainTo(folder).flatMap(({ id, recipes }) => recipes.toSorted().map((name) => id + name)),
      );
    }
    expect(seen.size).toBe(8);
    expect((await call("GET /api/assets")).json.assets).toHaveLength(pushed);
  },
);

test.for(BACK_ENDS)(
  "on %s, moves that race make no cycle, and a pull takes as many queries at any depth",
  async (backEnd, context) => {
    const registry = await Registry.start(backEnd, context);
    const person = await registry.person();
    for (let round = 0; round < 5; round++) {
      const pair = [await registry.folder("x"), await registry.folder("y")];
      const replies = await Promise.all(
        pair.map(({ id }, at) =>
          registry.call(`PATCH /api/folders/${id}`, { ...person, body: { parentId: pair[1 - at].id } }),
        ),
      );
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 422]);
    }

    const { db } = await openStorage(registry.box, { data: registry.box.path("data") });
    const chain = [];
    const costs = [];
    for (const name of "abcde") {
      chain.push(await registry.folder(name, chain.at(-1)));
      await registry.upload("A.md", name, chain.at(-1));
      const spies = [vi.spyOn(db.connection, "query"), vi.spyOn(db.connection, "first")];
      const pull = await pullFolder(db, { user: { id: 1 } }, "", chain.at(-1).id);
      expect(pull.inheritedRecipes).toHaveLength(chain.length - 1);
      costs.push(spies.flatMap((spy) => spy.mock.calls).length);
      vi.restoreAllMocks();
    }
    await db.close();
    expect(costs).toEqual(Array(5).fill(5));
  },
);
