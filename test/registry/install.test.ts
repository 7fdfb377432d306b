/** Installing from a registry, and what a yank or a recall does to that. */
import { statSync } from "node:fs";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { needing, pack } from "../support/packages.ts";
import { archiveOf, Registry } from "../support/registry.ts";
import { Sandbox, skill } from "../support/sandbox.ts";

const versions = async (box) =>
  Object.fromEntries((await box.json("list")).packages.map(({ name, version }) => [name, version]));

async function withVersions(table) {
  const registry = await Registry.start();
  for (const [folder, version, fields] of table) await registry.publish(folder, { version, ...fields });
  return { registry, box: registry.use() };
}

/** Stands before the registry and notes each request. `meddle` may answer in its place. */
async function inFrontOf({ url }, meddle = () => false) {
  const seen = [];
  const server = createServer((incoming, outgoing) => {
    const path = incoming.url.replace(/^http:\/\/[^/]+/, "");
    seen.push({ line: `${incoming.method} ${path}`, key: incoming.headers.authorization });
    if (meddle(incoming, outgoing)) return incoming.resume();
    incoming.pipe(
      request(url + path, { method: incoming.method, headers: incoming.headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { seen, close, url: `http://127.0.0.1:${server.address().port}` };
}

const GRAPH = [
  ["skills/git", "1.0.0"],
  ["skills/git", "1.4.0"],
  ["skills/git", "2.0.0"],
  ["skills/review", "1.0.0", needing(["git@^1"])],
  ["skills/review", "1.1.0", needing(["git@^2"])],
  ["skills/deploy", "1.0.0", needing(["git==1.0.0"])],
  ["roles/dev", "1.0.0", needing({ skills: ["review", "deploy"] })],
];

test("a role's dependencies are solved in one round trip, going back where they must, and a teammate gets the same", async () => {
  const { registry, box } = await withVersions(GRAPH);
  const front = await inFrontOf(registry);
  box.env.KITBAG_REGISTRY = front.url;
  await box.add("dev");
  expect(await versions(box)).toEqual({ dev: "1.0.0", review: "1.0.0", deploy: "1.0.0", git: "1.0.0" });
  expect(front.seen.map(({ line }) => line.replace(/packages.*\//, "")).sort()).toEqual([
    ...Array(4).fill("GET /api/archive"),
    "POST /api/resolve",
  ]);
  expect(box.read("kitbag.toml")).toContain(`registry = "${front.url}"\n\n[roles]\ndev = "^1.0.0"\n`);
  expect(await box.refusesAdd("git@2")).toMatch(/VERSION_CONFLICT[\s\S]*kitbag.toml asks for git 2/);

  // The registry itself serves as the mirror of what the manifest names.
  front.close();
  const other = registry.use(box.teammate());
  for (const command of ["install --frozen", "verify", "update"]) await other.ok(command);
  expect([other.files(".claude"), other.read("kitbag.lock")]).toEqual([
    box.files(".claude"),
    box.read("kitbag.lock"),
  ]);
  other.delete(".claude");
  await other.ok("install --offline --frozen");
  await other.ok("verify");
});

test("an entry stays where it is locked unless a new package needs it elsewhere in its range", {
  tags: ["long"],
}, async () => {
  const { box } = await withVersions(GRAPH);
  await box.add("git@^1");
  await box.add("review");
  expect(await versions(box)).toEqual({ git: "1.4.0", review: "1.0.0" });
  box.append("kitbag.toml", 'deploy = "1"\n');
  await box.refuses("install --frozen");
  await box.ok("install");
  expect(await versions(box)).toEqual({ git: "1.0.0", review: "1.0.0", deploy: "1.0.0" });
  expect((await box.ok("update")).stderr).toContain("held back");
  await box.ok("remove deploy");
  await box.ok("update");
  expect(await versions(box)).toEqual({ git: "1.4.0", review: "1.0.0" });
  await box.ok("outdated --exit-code");
  const other = box.teammate();
  other.env = box.env;
  await other.add("git@2");
  expect(await versions(other)).toEqual({ git: "2.0.0", review: "1.1.0" });
  await box.ok("update --latest");
  expect([await versions(box), box.read("kitbag.toml")]).toEqual([
    { git: "2.0.0", review: "1.1.0" },
    expect.stringContaining('git = "^2.0.0"'),
  ]);
});

test("outdated, diff, update, pin, patch and --as work as for any source", { tags: ["long"] }, async () => {
  const body = (last) => ({ body: `One.\n\nTwo.\n\n${last}` });
  const { registry, box } = await withVersions([
    ["skills/lib", undefined],
    ["skills/a", undefined, { ...needing(["lib"]), ...body("Three.") }],
  ]);
  await box.add("a --as b");
  box.edit(".claude/skills/b/SKILL.md", (text) => text.replace("One.", "Ours."));
  await box.ok("patch b");
  await registry.publish("skills/lib", { body: "v2" });
  await registry.publish("skills/a", { ...needing(["lib"]), ...body("https://new.example.com") });
  await registry.publish("skills/a", { version: "2.0.0" });
  const { packages } = await box.json("outdated");
  expect(
    packages.map(({ name, current, wanted, latest }) =>
      [name, current.version, wanted.version, latest.version].join(" "),
    ),
  ).toEqual(["b 1.0.0 1.0.1 2.0.0", "lib 1.0.0 1.0.1 1.0.1"]);
  expect((await box.ok("diff b")).stdout).toContain("new hosts: new.example.com");
  await box.ok("pin lib");
  await box.ok("update");
  expect([await versions(box), box.read(".claude/skills/b/SKILL.md")]).toEqual([
    { b: "1.0.1", lib: "1.0.0" },
    expect.stringMatching(/Ours[\s\S]*new.example/),
  ]);
  for (const command of ["unpin lib", "update lib"]) await box.ok(command);
  expect(await versions(box)).toEqual({ b: "1.0.1", lib: "1.0.1" });
  const other = registry.use(box.teammate(["kitbag.toml", "kitbag.lock", "kitbag.patches"]));
  for (const command of ["install --frozen", "verify"]) await other.ok(command);
  expect(await other.json("info a@2")).toMatchObject({ version: "2.0.0", state: null });
});

test("a package from git gets what its own source lacks from the registry, and a page's URL names another registry", {
  tags: ["long"],
}, async () => {
  const { box } = await withVersions(GRAPH);
  const second = await Registry.start();
  await second.publish("skills/extra", { access: "public" });
  await box.add(box.repo(pack("skills/own", needing(["git@^1"]))).url);
  await box.add(`${second.url}/packages/skill/extra`);
  expect(await versions(box)).toEqual({ own: null, git: "1.4.0", extra: "1.0.0" });
  expect(box.read("kitbag.toml")).toContain(`extra = { version = "^1.0.0", registry = "${second.url}" }`);
  box.delete(".claude", "~/.kitbag/cache");
  await box.ok("install --frozen");
});

test("a yank spares locks and stops new installs; a recall fails them, cached or offline, until they move on", async () => {
  const { registry, box } = await withVersions([
    ["skills/a", "1.0.0"],
    ["skills/a", "1.1.0"],
    ["skills/b", "1.0.0", needing(["a"])],
  ]);
  await box.add("b");
  await box.ok("yank a@1.1.0 --reason typo");
  expect((await registry.use(box.teammate()).ok("install --frozen")).stderr).toContain(
    "a 1.1.0 was yanked: typo",
  );
  await box.ok("verify");
  const fresh = registry.use();
  expect(await fresh.refusesAdd("a@1.1.0")).toContain("was yanked");
  await fresh.add("b");
  expect((await versions(fresh)).a).toBe("1.0.0");

  expect((await box.run("yank a@1.1.0 --recall")).code).toBe(2);
  await box.ok("yank a@1.1.0 --recall --reason", ["it leaks"]);
  expect((await registry.call("GET /api/packages/skill/a/1.1.0/archive")).status).toBe(410);
  expect((await registry.put("skills/a", { version: "1.1.0" })).status).toBe(410);
  const updating = registry.use(box.teammate(["kitbag.toml", "kitbag.lock", ".claude", ".kitbag"]));
  await updating.ok("update");
  expect((await updating.ok("undo --dry-run")).stderr).toContain("it leaks");
  expect([(await box.run("install")).code, box.names(".claude/skills")]).toEqual([1, ["b"]]);
  for (const one of [box, registry.use(box.teammate())])
    for (const command of ["install", "install --frozen --offline"])
      expect(await one.refuses(command)).toContain("a 1.1.0 was recalled: it leaks");
  expect(await box.run("verify")).toMatchObject({ code: 1, stdout: expect.stringContaining("it leaks") });
  await box.ok("cache clean");
  expect(await box.refuses("install --offline")).toContain("it leaks");
  for (const command of ["list", "info a", "doctor"])
    expect(JSON.stringify(await box.run(command)), command).toContain("it leaks");
  for (const command of ["update", "verify"]) await box.ok(command);
  expect(box.names(".claude/skills")).toEqual(["a", "b"]);
  // The first lifts the recall, and the second the earlier yank.
  for (const _fact of ["recall", "yank"]) await box.ok("yank a@1.1.0 --undo");
  await fresh.add("a@1.1.0");
});

test("a mirror cannot change the bytes, a busy registry is tried again, and one that is down stops no cached install", {
  tags: ["long"],
}, async () => {
  const { registry, box } = await withVersions([["skills/a", "1.0.0"]]);
  const answers = [
    [429, { "retry-after": "1" }],
    [503, {}],
  ];
  const busy = await inFrontOf(
    registry,
    ({ url }, outgoing) =>
      url.endsWith("archive") && answers.length > 0 && outgoing.writeHead(...answers.shift()).end(),
  );
  box.env.KITBAG_REGISTRY = busy.url;
  await box.add("a");
  expect(answers).toEqual([]);
  const lying = await inFrontOf(
    registry,
    ({ url }, outgoing) =>
      url.endsWith("archive") && outgoing.end(archiveOf({ "SKILL.md": skill("a", "other") })),
  );
  expect(await registry.use(box.teammate()).refuses("install --registry", lying.url)).toContain(
    "DIGEST_MISMATCH",
  );
  busy.close();
  box.delete(".claude");
  expect((await box.ok("install --frozen")).stderr).toContain("could not be asked about recalls");
  expect(await box.refuses("outdated")).toContain("unreachable");
});

test("everything goes through a proxy, and a refusal of something in front is called that", async () => {
  const registry = await Registry.start();
  const proxy = await inFrontOf(
    registry,
    ({ headers }, outgoing) => headers["content-length"] > 2000 && outgoing.writeHead(413).end("<html>"),
  );
  const box = registry.use(
    new Sandbox({
      ...pack("skills/a"),
      ...pack("skills/big"),
      "skills/big/x.txt": Array.from({ length: 3000 }, (_, at) => at * 7919).join(),
    }),
  );
  Object.assign(box.env, { KITBAG_REGISTRY: "http://kits.test", http_proxy: proxy.url });
  for (const command of ["publish skills/a", "add a -a codex", "outdated"]) await box.ok(command);
  expect(proxy.seen.map(({ line }) => line.split(" ")[0]).join(" ")).toBe("GET PUT POST GET POST");
  expect(await box.refuses("publish skills/big")).toMatch(
    /the upload of [\d.]+ KB was rejected by something in front/,
  );
  proxy.close();
  expect(await box.refuses("outdated")).toContain("through the proxy");
});

test("a key goes only to the registry that it was given for", async () => {
  const { registry, box } = await withVersions([["skills/a", "1.0.0", { access: "public" }]]);
  const elsewhere = await inFrontOf(registry);
  const redirecting = await inFrontOf(
    registry,
    ({ url }, outgoing) =>
      url.endsWith("archive") && outgoing.writeHead(302, { location: elsewhere.url + url }).end(),
  );
  await box.add("a --registry", redirecting.url);
  const clone = new Sandbox({
    "kitbag.toml": `registry = "${elsewhere.url}"\nclients = ["codex"]\n[skills]\na = "1"\n`,
  });
  await clone.ok("login", registry.url, "--token", registry.key);
  clone.env.KITBAG_TOKEN = registry.key;
  await clone.ok("install");
  for (const command of ["whoami", "login"]) expect((await clone.run(command)).code).not.toBe(0);
  expect([
    elsewhere.seen.length > 2,
    elsewhere.seen.filter(({ key }) => key),
    redirecting.seen.every(({ key }) => key),
  ]).toEqual([true, [], true]);
  expect(statSync(clone.path("~/.kitbag/credentials.json")).mode & 0o777).toBe(0o600);
});

test("without a registry, a name or a search says how to get one", async () => {
  const box = new Sandbox();
  for (const command of ["add pdf@^1 -a codex", "search pdf"])
    expect(await box.refuses(command)).toMatch(/NO_REGISTRY[\s\S]*kitbag serve/);
  box.write({ "kitbag.toml": '[skills]\npdf = "^1"\n' });
  expect(await box.refuses("install")).toMatch(/kitbag.toml:2: .*no registry is named/);
});

test("--latest leaves a recall behind, and takes each entry as far as the others let it", async () => {
  const { registry, box } = await withVersions([
    ...["1.0.0", "1.1.0", "2.0.0"].flatMap((version) =>
      ["base", "c"].map((name) => [`skills/${name}`, version]),
    ),
    ["skills/mid", "1.0.0", needing(["base@^1"])],
  ]);
  await box.add("base@1.0.0 c@1.0.0 mid");
  await registry.call("PUT /api/packages/skill/c/1.0.0/yank", { body: { recall: true, reason: "bad" } });
  await box.ok("update --latest");
  expect(box.read("kitbag.toml")).toMatch(/base = "\^1.1.0"\nc = "\^2.0.0"/);
  await box.ok("verify");
});

test("verify fails where the registry refuses the key, since a recall would pass unseen", async () => {
  const registry = await Registry.start();
  await registry.publish("skills/a");
  const box = registry.use();
  await box.add("a");
  box.env.KITBAG_TOKEN = registry.key.slice(0, -2);
  const { code, stdout } = await box.run("verify");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^error .*another key in KITBAG_TOKEN/)]);
});

test("past a prerelease, an older release is not the latest", async () => {
  const registry = await Registry.start();
  for (const version of ["1.0.0", "2.0.0-beta.1"]) await registry.publish("skills/a", { version });
  const box = registry.use();
  await box.add("a@2.0.0-beta.1");
  expect((await box.json("outdated")).packages).toEqual([]);
  await box.ok("update --latest");
  expect((await box.json("list")).packages[0].version).toBe("2.0.0-beta.1");
});

test("login does not send one registry's key to another", async () => {
  const [home, other] = [await Registry.start(), await Registry.start()];
  const { code, stderr } = await home.use().run("login", other.url);
  expect([code, stderr]).toEqual([2, expect.stringContaining("no terminal")]);
});
