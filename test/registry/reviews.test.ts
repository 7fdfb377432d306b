/** Approval before release, and the webhook. `permissions.test.ts` holds who sees a pending version. */
import { createHmac } from "node:crypto";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { needing, pack } from "../support/packages.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { executable, Sandbox } from "../support/sandbox.ts";
import { serve } from "../support/servers.ts";

const PATIENT = { timeout: 20_000 };

/** `ann` publishes. She, `rita` and `ravi` are the reviewers. */
async function withReview(backEnd, context, env) {
  const registry = await Registry.on(backEnd, context);
  const keys = {
    ann: await registry.user("ann"),
    rita: await registry.user("rita"),
    ravi: await registry.user("ravi"),
  };
  await registry.admin("team add security ann rita ravi");
  Object.assign(registry, { key: keys.ann }, await registry.serve(["--review security"], env));
  const waiting = async () => (await registry.call("GET /api/reviews")).json.reviews;
  const decide = ({ id }, decision, options) =>
    registry.call(`POST /api/reviews/${id}`, { key: keys.rita, ...options, body: { decision } });
  const read = async (name) => (await registry.call(`GET /api/packages/skill/${name}`)).json;
  return {
    registry,
    keys,
    waiting,
    decide,
    read,
    ann: registry.use(),
    rita: registry.use(new Sandbox(), keys.rita),
  };
}

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  test("a version is served only after somebody else approves it, and the approval stands on its page", async (context) => {
    const { registry, ann, rita } = await withReview(backEnd, context);
    const root = registry.use(new Sandbox(), await registry.user("root", "--admin"));
    ann.write(pack("skills/pdf"));
    for (let times = 0; times < 2; times++)
      expect((await ann.json("publish skills/pdf")).packages).toMatchObject([
        { status: "pending", version: "1.0.0" },
      ]);
    expect(await ann.refusesAdd("pdf")).toContain("pdf 1.0.0 waits for approval");
    const { reviews } = await rita.json("review list");
    expect(reviews).toMatchObject([{ name: "pdf", version: "1.0.0", requestedBy: "ann", state: "pending" }]);
    expect((await ann.run("review approve pdf@1.0.0")).stderr).toContain("you sent pdf 1.0.0 yourself");
    expect((await root.run("review approve pdf@1.0.0")).stderr).toContain(
      "only a member of the team security",
    );
    expect((await ann.run("yank pdf@1.0.0 --undo")).stderr).toContain("waits for approval");

    await rita.ok("review approve pdf@1.0.0 --comment", ["Looks <b>fine</b>"]);
    await ann.add("pdf");
    expect((await ann.json("info pdf")).approval).toMatchObject({ by: "rita", comment: "Looks <b>fine</b>" });
    expect(await registry.page("/packages/skill/pdf")).toMatch(/Approved.* by rita.*Looks &lt;b&gt;fine/);
    expect((await ann.json("publish skills/pdf")).packages[0].status).toBe("unchanged");

    ann.write({
      ...pack("skills/pdf", { body: "v2" }),
      "skills/pdf/run.sh": executable("#!/bin/sh\necho hi\n"),
    });
    await ann.ok("publish skills/pdf");
    await ann.ok("update");
    expect((await ann.json("info pdf")).version).toBe("1.0.0");
    const page = await registry.page(`/reviews/${reviews[0].id + 1}`, await registry.person("rita"));
    expect(page).toMatch(/From 1.0.0 to 1.0.1.*run\.sh.*Findings.*What it runs.*run\.sh.*Send the decision/s);
    expect(await registry.logged(/^review/)).toEqual([
      `review.request skill:pdf@1.0.0 ${reviews[0].digest}`,
      `review.approve skill:pdf@1.0.0 ${reviews[0].digest} Looks <b>fine</b>`,
      expect.stringMatching(/^review.request skill:pdf@1.0.1/),
    ]);
  });

  test("an approval is of one digest, also when a rejected number is used again", {
    tags: ["long"],
  }, async (context) => {
    const { registry, waiting, decide, ann, rita } = await withReview(backEnd, context);
    const send = (body) => registry.put("skills/pdf", { version: "1.0.0", body });
    await send("First text");
    const [first] = await waiting();
    const reviewer = await registry.person("rita");
    expect(await registry.page("/packages/skill/pdf", reviewer)).toContain("First text");
    expect(await registry.page(`/reviews/${first.id}`, reviewer)).toContain("First text");
    expect((await send("Swapped")).status).toBe(409);
    expect((await ann.json("review reject pdf@1.0.0")).state).toBe("withdrawn");
    expect(await registry.sql("SELECT name FROM users WHERE published_bytes > 0")).toEqual([]);
    expect((await registry.admin("fsck")).problems).toEqual([]);

    const { digest } = (await send("Swapped")).json;
    for (const path of ["/packages/skill/pdf", `/reviews/${first.id + 1}`])
      expect(await registry.page(path, reviewer)).toContain("Swapped");
    expect((await decide(first, "approve")).status).toBe(412);
    expect((await rita.run("review approve pdf@1.0.0")).stderr).toContain("sent before with other files");
    expect((await rita.run("review approve pdf@1.0.0 --digest", first.digest)).stderr).toContain(
      "DIGEST_MISMATCH",
    );
    expect((await rita.json("review approve pdf@1.0.0 --digest", digest.slice(7, 19))).digest).toBe(digest);
  });

  test("a rejection drops the access that was asked for, and is remembered for the same files", async (context) => {
    const { registry, read, rita } = await withReview(backEnd, context);
    await registry.publish("skills/pdf", { access: "public" });
    await rita.ok("review reject pdf@1.0.0 --comment Never");
    expect((await registry.publish("skills/pdf")).warnings).toContain(
      "the same files of pdf were rejected before by rita: Never",
    );
    await rita.ok("review approve pdf@1.0.0");
    expect((await read("pdf")).access).toBe("internal");
  });

  test("two reviewers who act at once leave one outcome", { tags: ["long"] }, async (context) => {
    const { registry, keys, waiting, decide, read } = await withReview(backEnd, context);
    const { url } = await registry.serve(["--review security"]);
    for (let at = 0; at < 8; at++) await registry.publish(`skills/p${at}`);
    for (const review of await waiting()) {
      const replies = await Promise.all([
        decide(review, "approve"),
        decide(review, "reject", { url, key: keys.ravi }),
      ]);
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 412]);
      const { versions, pending } = await read(review.name);
      expect([versions.length, pending]).toEqual([Number(replies[0].status === 200), undefined]);
    }
    expect(await registry.logged(/^review.(approve|reject)/)).toHaveLength(8);
  });

  test("wider access waits for approval, and narrower access is at once and cancels that", async (context) => {
    const { registry, waiting, decide, read, rita } = await withReview(backEnd, context);
    const setAccess = async (access) =>
      (await registry.call("PATCH /api/packages/skill/pdf", { body: { access } })).json.access;
    await registry.publish("skills/pdf", { access: "private" });
    await decide((await waiting())[0], "approve");
    expect([await setAccess("internal"), await setAccess("public"), await setAccess("public")]).toEqual([
      "private",
      "private",
      "private",
    ]);
    expect(await waiting()).toMatchObject([{ version: null, access: "public" }]);
    expect((await rita.run("review approve pdf --access internal")).stderr).toContain(
      "would leave the package public",
    );
    await rita.ok("review approve pdf");
    expect([(await read("pdf")).access, await setAccess("internal")]).toEqual(["public", "internal"]);

    expect(await registry.publish("skills/pdf", { body: "v2", access: "public" })).toMatchObject({
      access: "internal",
      pending: true,
    });
    await setAccess("private");
    await rita.ok("review approve pdf@1.0.1");
    expect((await read("pdf")).access).toBe("private");
    await registry.publish("skills/pdf", { body: "v3", access: "internal" });
    await rita.ok("review approve pdf@1.0.2");
    expect((await read("pdf")).access).toBe("internal");
  });

  test("dependencies are approved first, and a recall neither releases nor spares a pending twin", {
    tags: ["long"],
  }, async (context) => {
    const { registry, read, ann, rita } = await withReview(backEnd, context);
    ann.write({ ...pack("skills/base"), ...pack("skills/top", needing(["base"])) });
    expect((await ann.json("publish --all")).packages.map(({ status }) => status)).toEqual([
      "pending",
      "pending",
    ]);
    expect((await rita.run("review approve top@1.0.0")).stderr).toContain(
      "needs base in any version, which is not released",
    );
    await rita.ok("review approve base@1.0.0");
    expect(await registry.page("/packages/skill/top")).not.toContain("You cannot install");
    await rita.ok("review approve top@1.0.0");

    await registry.publish("skills/base", { body: "v2" });
    await registry.publish("skills/base");
    await ann.ok("yank base@1.0.0 --recall --reason bad");
    expect((await rita.run("review approve base@1.0.2")).stderr).toContain("RECALLED");
    await ann.ok("yank base@1.0.0 --undo");
    expect(await read("base")).toMatchObject({
      latest: "1.0.0",
      pending: [{ version: "1.0.2" }, { version: "1.0.1" }],
    });
  });

  test("a backup keeps teams, grants, publishers and what waits; without --review an admin decides that", async (context) => {
    const { registry, keys, ann } = await withReview(backEnd, context);
    await registry.publish("skills/pdf");
    await ann.ok("access grant pdf team:security read");
    await ann.ok("publisher add pdf --gitlab a/b --environment prod");
    await registry.admin("backup copy");
    const restored = await Registry.on(
      BACK_ENDS.find((other) => other !== backEnd),
      context,
    );
    await restored.admin("restore", registry.box.path("copy"));
    Object.assign(restored, { key: keys.ann }, await restored.serve());
    for (const path of [
      "teams",
      "reviews",
      "packages/skill/pdf",
      "packages/skill/pdf/access",
      "packages/skill/pdf/publishers",
    ])
      expect((await restored.call(`GET /api/${path}`)).json).toEqual(
        (await registry.call(`GET /api/${path}`)).json,
      );
    await restored.admin("team add another");
    await restored.use(new Sandbox(), await restored.user("root", "--admin")).ok("review approve pdf@1.0.0");
    expect(await restored.search("pdf")).toEqual(["pdf"]);
  });

  test("the webhook is signed, sent by one server, and tried again after a failure", {
    tags: ["long"],
  }, async (context) => {
    const received = [];
    const receiver = await serve(async (request, response) => {
      received.push({ headers: request.headers, body: await text(request) });
      response.writeHead(received.length === 1 ? 307 : 204, { location: "/elsewhere" }).end();
    });
    const env = {
      KITBAG_WEBHOOK_URL: `${receiver.url}/hook`,
      KITBAG_WEBHOOK_SECRET: `whsec_${btoa("the secret")}`,
    };
    const { registry, ann, rita } = await withReview(backEnd, context, env);
    await registry.serve(["--review security"], env);
    ann.write(pack("skills/dry"));
    await ann.ok("publish skills/dry --dry-run");
    await registry.publish("skills/pdf");
    await expect.poll(() => received.length, PATIENT).toBe(1);
    await registry.sql("UPDATE announcements SET due_at = 0");
    await expect.poll(() => received.length, PATIENT).toBe(2);
    await rita.ok("review approve pdf@1.0.0");
    await ann.ok("yank pdf@1.0.0 --recall --reason", ["<!channel> it leaks"]);
    await expect.poll(() => received.length, PATIENT).toBe(4);
    await expect.poll(() => registry.sql("SELECT id FROM announcements"), PATIENT).toEqual([]);

    for (const { headers, body } of received) {
      const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
      expect(headers["webhook-signature"]).toBe(
        `v1,${createHmac("sha256", "the secret").update(signed).digest("base64")}`,
      );
    }
    const events = received.map(({ body }) => JSON.parse(body));
    expect(events.map(({ type }) => type).sort()).toEqual([
      "review.approved",
      "review.requested",
      "review.requested",
      "version.recalled",
    ]);
    expect(events.find(({ type }) => type === "version.recalled")).toMatchObject({
      text: expect.stringMatching(/^ann recalled pdf 1.0.0. http\S+$/),
      data: { name: "pdf", version: "1.0.0", note: "<!channel> it leaks" },
    });
    expect([received[0].headers["webhook-id"], new Set(receiver.requests.map(({ url }) => url))]).toEqual([
      received[1].headers["webhook-id"],
      new Set(["/hook"]),
    ]);
  });
});
