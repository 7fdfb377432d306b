/** StrawHub's routes for reading and publishing, for its CLI. Its paths have each kind in the plural. */
import * as z from "zod";
import { KitbagError } from "../core/errors.ts";
import { idOf, KINDS, type Named } from "../core/kinds.ts";
import { EVERYTHING } from "../core/needs.ts";
import { count } from "../core/text.ts";
import { makeTree, treeFile } from "../core/tree.ts";
import { type Dependency, Kind, type Result } from "../protocol/wire.ts";
import { countPublish, publish } from "../registry/publish.ts";
import { largestUpload, overLimit, pathInPackage } from "../registry/receive.ts";
import { search } from "../registry/search.ts";
import { inRange, preferred } from "../resolve/versions.ts";
import { multipartOf } from "./body.ts";
import { Paging } from "./package-routes.ts";
import { type Call, fileReply, json, type Route, releaseIn, route } from "./route.ts";

const API = "/strawhub/api/v1";
const STRAWHUB = {
  method: "GET",
  needs: "anyone",
  gives: z.looseObject({}).describe("In the other tool's shape"),
  failure: ({ message }: Error): [string, string] => [JSON.stringify({ error: message }), "application/json"],
} as const;
const Version = z.object({ version: z.string().optional() });
const limit = Paging.limit.catch(100);

function namedIn({ params: { kinds, name = "" } }: Call): Named & { kind: Kind } {
  const kind = Kind.options.find((one) => KINDS[one].table === kinds);
  if (!kind) throw new KitbagError("NOT_FOUND", `there are no ${kinds} here`);
  return { kind, name };
}

const itemOf = ({ kind, name, description, version, updatedAt }: Result): object => ({
  kind,
  slug: name,
  displayName: name,
  summary: description,
  version,
  stats: {},
  updatedAt: Date.parse(updatedAt),
});

/** It has pins, and no ranges. */
const spelled = (needs: readonly Dependency[], kind: Kind): string[] =>
  needs.flatMap((need) =>
    need.kind === kind ? need.name + (need.range?.startsWith("==") ? need.range : "") : [],
  );

export const STRAWHUB_ROUTES: readonly Route[] = [
  route({
    ...STRAWHUB,
    path: `${API}/whoami`,
    summary: "StrawHub: the key's account",
    needs: "key",
    handle: async ({ caller: { user } }) => ({
      handle: user.name,
      displayName: user.name,
      email: null,
      role: user.admin ? "admin" : "user",
      image: null,
    }),
  }),
  route({
    ...STRAWHUB,
    path: `${API}/search`,
    summary: "StrawHub: search",
    query: z.object({ q: z.string().default(""), kind: Kind.optional().catch(undefined), limit }),
    async handle({ registry, caller, query }) {
      const { results } = await search(registry.db, caller, { ...query, page: 1 });
      return { query: query.q, results: results.map(itemOf), count: results.length };
    },
  }),
  route({
    ...STRAWHUB,
    path: `${API}/{kinds}`,
    summary: "StrawHub: the packages of a kind",
    query: z.object({ limit }),
    handle: async (call) => ({
      items: (
        await search(call.registry.db, call.caller, {
          ...call.query,
          q: "",
          kind: namedIn(call).kind,
          page: 1,
        })
      ).results.map(itemOf),
    }),
  }),
  route({
    ...STRAWHUB,
    path: `${API}/{kinds}/{name}`,
    summary: "StrawHub: a package",
    query: Version,
    async handle(call) {
      const { catalogue } = call.registry;
      const [row, release] = await releaseIn(call, call.query.version, namedIn(call));
      const {
        version,
        files,
        description,
        publishedAt,
        dependencies: needs,
      } = await catalogue.inFull(row, release);
      const dependencies = { skills: spelled(needs, "skill"), roles: spelled(needs, "role") };
      return {
        slug: row.name,
        displayName: row.name,
        summary: description,
        owner: { handle: (await catalogue.describe(row)).value.maintainers[0] },
        stats: {},
        dependencies,
        latestVersion: { version, changelog: "", files, dependencies, createdAt: Date.parse(publishedAt) },
      };
    },
  }),
  route({
    ...STRAWHUB,
    path: `${API}/{kinds}/{name}/file`,
    summary: "StrawHub: one file",
    query: Version.extend({ path: z.string().optional() }),
    gives: "application/octet-stream",
    handle: async (call) =>
      fileReply(
        call,
        await releaseIn(call, call.query.version, namedIn(call)),
        call.query.path ?? KINDS[namedIn(call).kind].entry,
      ),
  }),
  route({
    ...STRAWHUB,
    path: `${API}/{kinds}/{name}/resolve`,
    summary: "StrawHub: all that a package needs, the leaves first",
    query: Version,
    async handle(call) {
      const [row, release] = await releaseIn(call, call.query.version, namedIn(call));
      const known = new Map(
        (await call.registry.catalogue.resolve(call.caller, [row], true)).map((one) => [idOf(one), one]),
      );
      const seen = new Set([idOf(row)]);
      const dependencies: object[] = [];
      const visit = (need: Dependency): void => {
        if (need.name === EVERYTHING || seen.has(idOf(need))) return;
        seen.add(idOf(need));
        const [chosen] = preferred(
          known
            .get(idOf(need))
            ?.versions.filter(
              ({ yanked, version }) => !yanked && inRange(version, need.range ?? undefined),
            ) ?? [],
        );
        if (!chosen && !need.optional)
          throw new KitbagError(
            "PACKAGE_NOT_FOUND",
            `${row.name} needs ${need.name}, of which there is no such version that you can read`,
          );
        chosen?.dependencies.forEach(visit);
        if (chosen) dependencies.push({ kind: need.kind, slug: need.name, version: chosen.version });
      };
      (JSON.parse(release.needs) as Dependency[]).forEach(visit);
      return { dependencies };
    },
  }),
  route({
    ...STRAWHUB,
    method: "POST",
    path: `${API}/{kinds}`,
    summary: "StrawHub: publish; dependencies are read from the entry file",
    needs: "publish",
    takes: "multipart/form-data",
    async handle(call) {
      const { registry, caller, incoming } = call;
      const { kind } = namedIn(call);
      const { limits } = registry.settings;
      await countPublish(registry, caller);
      const form = await multipartOf(incoming, largestUpload(limits));
      const parts = form.getAll("files").filter((part) => typeof part !== "string");
      if (parts.length > limits.files)
        throw overLimit(`the upload has ${count(parts.length, "file")}; the limit is ${limits.files}`);
      const files = await Promise.all(
        parts.map(async (part) => treeFile(pathInPackage(part.name), Buffer.from(await part.arrayBuffer()))),
      );
      const [name = "", version] = ["slug", "version"].map(
        (field) => String(form.get(field) ?? "") || undefined,
      );
      if (!name) throw new KitbagError("REQUEST_INVALID", "the form has no slug");
      const published = await publish(registry, caller, {
        kind,
        name,
        version,
        tree: makeTree(files, "the upload"),
      });
      return json({ ok: true, slug: name, version: published.version }, published.created ? 201 : 200);
    },
  }),
];
