/** Publishing from CI with the job's identity token, against a stand-in host that signs real tokens. */
import { expect, test } from "vitest";
import { ciHost, GITHUB_JOB, OTHER_KEY } from "../support/issuers.ts";
import { pack } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { Sandbox } from "../support/sandbox.ts";

const TRUST =
  "--github https://github.com/Acme/skills.git --workflow .github/workflows/publish.yml --ref refs/heads/main";

async function withHost(backEnd, context, flags = []) {
  const host = await ciHost();
  const registry = await Registry.on(backEnd, context);
  registry.box.write({ "policy.toml": "[policy]\nprovenance = true\n" });
  registry.key = await registry.user("ann");
  Object.assign(registry, await registry.serve(flags, host.env));
  const job = (files, env = host.jobEnv) => {
    const box = new Sandbox(files);
    Object.assign(box.env, env, { KITBAG_REGISTRY: registry.url });
    return box;
  };
  const trade = (token, options) =>
    registry.call("POST /api/login/job", { ...options, key: null, body: { token } });
  return { host, registry, job, trade, ann: registry.use() };
}

test.for(BACK_ENDS)(
  "on %s, a trusted job publishes its own packages alone, and the version says where from",
  { tags: ["long"] },
  async (backEnd, context) => {
    const { host, registry, job, ann } = await withHost(backEnd, context);
    for (const name of ["pdf", "other"]) await registry.publish(`skills/${name}`);
    await ann.ok("publisher add pdf", TRUST);
    const runner = job({
      ...pack("skills/pdf", { body: "v2" }),
      ...pack("skills/other", { body: "v2" }),
      ...pack("skills/new"),
    });
    const { stdout } = await runner.run("publish --all --json");
    expect(Object.fromEntries(JSON.parse(stdout).packages.map(({ name, status }) => [name, status]))).toEqual(
      { pdf: "published", other: "refused", new: "refused" },
    );
    expect((await runner.run("publish skills/pdf --access public")).stderr).toContain(
      "cannot change who can read",
    );
    expect(JSON.stringify(runner.everything())).not.toMatch(/kitbag_[0-9a-f]{64}/);

    const runUrl = `${host.url}/Acme/skills/actions/runs/9001`;
    expect((await ann.json("info pdf")).provenance).toEqual({
      host: "github",
      repository: "Acme/skills",
      workflow: "publish.yml",
      ref: "refs/heads/main",
      commit: host.commit,
      run: "9001",
      runUrl,
    });
    expect((await ann.ok("info pdf")).stdout).toContain(`Acme/skills at ${host.commit}`);
    expect(await registry.page("/packages/skill/pdf")).toContain(`href="${runUrl}"`);

    const project = registry.use(
      new Sandbox({ "kitbag.toml": "version = 2\n[policy]\nprovenance = true\n" }),
    );
    await project.add("pdf");
    await project.ok("install --frozen --offline");
    await registry.use(project.teammate()).ok("install --frozen");
    for (const spec of ["other", "pdf@1.0.0"])
      expect(await project.refusesAdd(spec)).toContain(
        "not published by a trusted CI job (policy.provenance",
      );
    await ann.add("other");
    ann.edit(
      "kitbag.toml",
      (text) => `${text.replace("version = 1", "version = 2")}\n[policy]\nprovenance = true\n`,
    );
    expect((await ann.run("verify")).stdout).toContain("policy.provenance");
  },
);

test("a GitLab job publishes a first version, where the registry takes nothing else", async () => {
  const { host, registry, job, ann } = await withHost("sqlite", undefined, ["--policy policy.toml"]);
  expect((await registry.put("skills/pdf")).json.error.code).toBe("POLICY_DENIED");
  const trust = "publisher add pdf --gitlab acme/tools/skills --ref refs/tags/v* --environment Production";
  expect((await ann.run(trust)).stderr).toContain("--new");
  await ann.ok(trust, "--new");
  const publish = async (claims) =>
    job(pack("skills/pdf"), { KITBAG_ID_TOKEN: await host.gitlab(registry.url, claims) }).run(
      "publish skills/pdf --access private",
    );
  expect((await publish({})).stderr).toContain(
    "no package trusts .gitlab-ci.yml in acme/tools/skills at refs/tags/v1",
  );
  expect((await publish({ environment: "production" })).code).toBe(0);
  expect((await ann.json("info pdf")).provenance.runUrl).toBe(`${host.url}/acme/tools/skills/-/jobs/55`);
  expect((await job(pack("skills/pdf"), { GITLAB_CI: "true" }).run("publish skills/pdf")).stderr).toContain(
    "id_tokens",
  );
});

test.for(BACK_ENDS)(
  "on %s, a wrong, expired or replayed token is refused and logged",
  { tags: ["long"] },
  async (backEnd, context) => {
    const { host, registry, trade, ann } = await withHost(backEnd, context);
    const token = (claims, key) => host.github(registry.url, claims, key);
    expect([(await trade(await token())).status, host.requests]).toEqual([401, []]);
    await registry.publish("skills/pdf");
    await ann.ok("publisher add pdf", TRUST);
    host.isDown = true;
    expect((await trade(await token())).status).toBe(503);
    host.isDown = false;

    const good = await token();
    const replies = await Promise.all([trade(good), trade(good), trade(good)]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
    const { expiresAt, packages } = replies.find(({ status }) => status === 200).json;
    expect([Math.round((Date.parse(expiresAt) - Date.now()) / 60_000), packages]).toEqual([
      30,
      ["skill:pdf"],
    ]);

    const unsigned = `${btoa('{"alg":"none"}').replaceAll("=", "")}.${(await token()).split(".")[1]}.`;
    for (const [bad, cause] of [
      ["nonsense", /not a JSON Web Token/],
      [unsigned, /"alg"/],
      [good, /used already/],
      [await token({}, OTHER_KEY), /signature/],
      [await token({ iss: "http://127.0.0.1:1" }), /issuer .* is not trusted/],
      [await token({ aud: "https://other.example.com" }), /audience/],
      [await token({ exp: Math.floor(Date.now() / 1000) - 120 }), /"exp"/],
      [await token({ jti: undefined }), /lacks the claim "jti"/],
      [await token({ ref: "refs/heads/main2" }), /no package trusts/],
      [
        await token({ workflow_ref: "Acme/skills/.github/workflows/test.yml@refs/heads/main" }),
        /no package trusts test.yml/,
      ],
      [
        await token({ workflow_ref: "else/where/.github/workflows/publish.yml@refs/heads/main" }),
        /is not in Acme\/skills/,
      ],
      [await token({ event_name: "pull_request_target" }), /outsider/],
      [await token({ event_name: "workflow_run" }), /outsider/],
      [await token({ repository_id: "78" }), /another repository/],
    ]) {
      expect((await trade(bad)).status, String(cause)).toBeOneOf([401, 403]);
      expect((await registry.logged(/^job.refused/)).at(-1)).toMatch(cause);
    }
  },
);

test("a job's key ends with the trust behind it, and a job is named exactly", async () => {
  const { host, registry, trade, ann } = await withHost();
  const sam = registry.use(new Sandbox(), await registry.user("sam"));
  await registry.publish("skills/pdf");
  await ann.ok("owner add pdf sam");
  await sam.ok("publisher add pdf", TRUST);
  const newKey = async () => (await trade(await host.github(registry.url))).json.key;
  const publishes = async (key, body) => (await registry.put("skills/pdf", { body }, { key })).status;
  const key = await newKey();
  expect(await publishes(key, "v2")).toBe(201);
  await ann.ok("owner remove pdf sam");
  expect([await publishes(key, "v3"), await newKey()]).toEqual([403, undefined]);
  const { publishers } = await ann.json("publisher add pdf", TRUST);
  expect(publishers).toMatchObject([{ ...GITHUB_JOB, addedBy: "ann" }]);
  const second = await newKey();
  await ann.ok("publisher remove pdf", String(publishers[0].id));
  expect(await publishes(second, "v3")).toBe(403);

  for (const [flags, says] of [
    ["--github a/b --workflow p.yml", "anybody who can push a branch"],
    ["--github a/b --workflow p.yml --ref main", "refs/heads/main"],
    ["--github b --workflow p.yml --ref refs/heads/main", "acme/skills"],
    ["--github a/b --ref refs/heads/main", "--workflow"],
  ])
    expect((await ann.run("publisher add pdf", flags)).stderr).toContain(says);
});
