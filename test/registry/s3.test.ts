/** How the server treats an S3 store that is slow, busy, strict or elsewhere. Every address here is on loopback. */

import { createHash, randomBytes } from "node:crypto";
import { readFileSync, utimesSync } from "node:fs";
import { request } from "node:http";
import { expect, test } from "vitest";
import { Registry } from "../support/registry.ts";
import { listenOnLoopback, refuse, s3StandIn } from "../support/s3-stand-in.ts";

const KEYS = { AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test" };
const ARCHIVE = "GET /api/packages/skill/a/1.0.0/archive";

async function registryOn(store, env = KEYS) {
  const registry = await Registry.on();
  registry.key = await registry.user("ann");
  registry.box.write({ "tmp/other": "" });
  Object.assign(registry.box.env, {
    KITBAG_S3_URL: `${store.url}/kit`,
    TMPDIR: registry.box.path("tmp"),
    AWS_EC2_METADATA_DISABLED: "true",
    ...env,
  });
  return Object.assign(registry, await registry.serve());
}

test("after 500 and SlowDown, uploads, downloads and a backup are tried again", {
  tags: ["long"],
}, async () => {
  const store = await s3StandIn();
  const seen = new Map();
  store.intercept = ({ method, url }, response) => {
    const times = seen.set(method + url, (seen.get(method + url) ?? 0) + 1).get(method + url) % 3;
    return times > 0 && refuse(response, ...(times === 1 ? [500, "InternalError"] : [503, "SlowDown"]));
  };
  const registry = await registryOn(store);
  await registry.publish("skills/a");
  const bytes = randomBytes(3_000_000);
  const { id } = await registry.upload("a.bin", bytes);
  expect((await registry.call(`GET /api/assets/${id}/file`)).bytes.equals(bytes)).toBe(true);
  expect(await registry.admin("backup copy")).toMatchObject({ blobs: 2, damaged: [] });
});

test("a refusal is not tried again, and is never taken for a missing or damaged blob", async () => {
  const store = await s3StandIn();
  const registry = await registryOn(store);
  await registry.publish("skills/a");
  store.requests.length = 0;
  store.intercept = (_request, response) => refuse(response, 403, "AccessDenied");
  const reply = await registry.call("GET /api/packages/skill/a/1.0.0/files/SKILL.md");
  expect([reply.status, reply.json.error.code, store.requests.length]).toEqual([503, "UNAVAILABLE", 1]);
  expect((await registry.box.run("admin backup copy --data data")).stderr).toMatch(/UNAVAILABLE.*403/);
  expect(registry.box.exists("copy/backup.json")).toBe(false);
});

test("a reply that stalls or breaks is resumed, and one that stays silent gives 503", {
  tags: ["long"],
}, async () => {
  const store = await s3StandIn();
  const registry = await registryOn(store);
  await registry.publish("skills/a");
  const bytes = randomBytes(3_000_000);
  const { id } = await registry.upload("a.bin", bytes);
  const ranges = [];
  store.intercept = ({ method, key, headers }, response) => {
    const { length } = store.objects.get(key) ?? [];
    if (method !== "GET") return false;
    if (length !== bytes.length)
      return response.writeHead(200, { "content-length": length }).flushHeaders() ?? true;
    if (ranges.push(headers.range) > 2) return false;
    // This ignores Range, as some stores do. The first reply stalls, and the second breaks.
    response
      .writeHead(200, { "content-length": length })
      .write(bytes.subarray(0, ranges.length * 1000), () => ranges.length === 2 && response.socket.end());
    return true;
  };
  const [silent, resumed] = await Promise.all([
    registry.call(ARCHIVE),
    registry.call(`GET /api/assets/${id}/file`),
  ]);
  expect([silent.status, resumed.bytes.equals(bytes), ranges]).toEqual([
    503,
    true,
    [undefined, "bytes=1000-", "bytes=2000-"],
  ]);
});

test("a download's connection to the store is closed when its client leaves before the reply", async () => {
  const store = await s3StandIn();
  const registry = await registryOn(store);
  const { id } = await registry.upload("a.bin", randomBytes(3_000_000));
  const asked = new Promise(
    (resolve) => (store.intercept = (_request, response) => resolve(response) ?? true),
  );
  const reading = request(`${registry.url}/api/assets/${id}/file`, {
    headers: { authorization: `Bearer ${registry.key}` },
  });
  reading.on("error", () => {}).end();
  const response = await asked;
  store.intercept = () => false;
  reading.destroy();
  await registry.call("GET /healthz");
  response.writeHead(200, { "content-length": 3_000_000 }).write(Buffer.alloc(1_000_000));
  await expect.poll(() => response.destroyed, { timeout: 60_000 }).toBe(true);
});

test("uploads carry Content-MD5 and none of the newer checksums, and the log stays JSON", async () => {
  const store = await s3StandIn();
  const registry = await registryOn(store);
  await registry.publish("skills/a");
  await registry.upload("a.bin", randomBytes(3_000_000));
  await registry.upload("empty.bin", "");
  const puts = store.requests.filter(({ method }) => method === "PUT");
  expect(puts).toHaveLength(4);
  for (const { headers, body, url } of puts) {
    expect(headers["content-md5"]).toBe(createHash("md5").update(body).digest("base64"));
    expect(headers["content-length"]).toBe(String(body.length));
    expect(JSON.stringify(headers) + url).not.toMatch(/checksum|aws-chunked|trailer|\?/);
  }
  registry.child.kill();
  for (const line of (await registry.done).stderr.trim().split("\n"))
    expect(JSON.parse(line).level).toBe("info");
});

test("the region is taken from the store's answer, and a new bucket is made in it", async () => {
  const store = await s3StandIn();
  store.hasBucket = false;
  store.intercept = ({ headers }, response) =>
    !headers.authorization.includes("/eu-west-3/s3/") &&
    refuse(response, 301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-3" });
  await (await registryOn(store)).publish("skills/a");
  expect(String(store.requests.find(({ method, key }) => method === "PUT" && !key).body)).toContain(
    "<LocationConstraint>eu-west-3</LocationConstraint>",
  );
});

test("a bucket can be named in the host of any store", async () => {
  const store = await s3StandIn();
  const registry = await Registry.on();
  registry.box.write({
    "loopback.cjs": `const dns = require("node:dns");
      const { lookup } = dns;
      dns.lookup = (_name, ...rest) => lookup("127.0.0.1", ...rest);`,
  });
  const host = `kit.store.localhost:${new URL(store.url).port}`;
  await registry.serve([], {
    ...KEYS,
    KITBAG_S3_URL: `http://${host}/team?addressing=virtual`,
    NODE_OPTIONS: "--require ./loopback.cjs",
  });
  const { headers, url } = store.requests.at(-1);
  expect([headers.host, url]).toEqual([host, `/team/blobs/${"f".repeat(64)}`]);
});

test.for(["an instance's role", "a container's role", "IRSA"])("%s gives the credentials", async (way) => {
  const store = await s3StandIn();
  const Expiration = new Date(Date.now() + 3_600_000).toISOString();
  const roles = await listenOnLoopback(({ url, method }, response) => {
    if (method === "POST")
      return response.end(
        `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>role-token</SessionToken><Expiration>${Expiration}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
      );
    if (/(token|security-credentials\/)$/.test(url)) return response.end("word");
    response.end(
      JSON.stringify({ AccessKeyId: "ROLEKEY", SecretAccessKey: "s", Token: "role-token", Expiration }),
    );
  });
  const registry = await Registry.on();
  registry.box.write({ token: "a web identity" });
  const env = {
    "an instance's role": { AWS_EC2_METADATA_DISABLED: "" },
    "a container's role": { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${roles}/credentials` },
    IRSA: { AWS_WEB_IDENTITY_TOKEN_FILE: "token", AWS_ROLE_ARN: "arn:aws:iam::1:role/kit" },
  }[way];
  await registry.serve([], {
    KITBAG_S3_URL: `${store.url}/kit`,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_EC2_METADATA_SERVICE_ENDPOINT: roles,
    AWS_ENDPOINT_URL_STS: roles,
    ...env,
  });
  expect(store.requests.at(-1).headers).toMatchObject({
    authorization: expect.stringContaining("Credential=ROLEKEY/"),
    "x-amz-security-token": "role-token",
  });
});

test("a store other than AWS that was given no keys gets unsigned requests", async () => {
  const store = await s3StandIn();
  await (await registryOn(store, {})).publish("skills/a");
  expect(store.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test("a killed upload leaves no spool file, and old ones are swept at start and by gc", async () => {
  const registry = await registryOn(await s3StandIn());
  const { box } = registry;
  const { json } = await registry.call("POST /api/assets/uploads", {
    body: { filename: "a.bin", size: 50e6 },
  });
  const sending = request(json.upload.url, {
    method: "PUT",
    headers: { authorization: `Bearer ${registry.key}` },
  });
  // This is more than the system buffers, so the server is writing its spool file by then.
  await new Promise((resolve) => sending.on("error", () => {}).write(Buffer.alloc(40e6), resolve));
  registry.child.kill("SIGKILL");
  await registry.done;
  expect(box.names("tmp")).toEqual(["other"]);
  for (const sweep of [() => registry.serve(), () => registry.admin("gc")]) {
    box.write({ "tmp/kitbag-upload-old": "x", "tmp/kitbag-upload-in-use": "x" });
    for (const name of ["kitbag-upload-old", "other"]) utimesSync(box.path(`tmp/${name}`), 0, 0);
    await sweep();
    expect(box.names("tmp")).toEqual(["kitbag-upload-in-use", "other"]);
  }
});

test("AWS's library is loaded only where S3 is configured", async () => {
  const { box } = await Registry.on();
  box.write({
    "loaded.cjs": `const fs = require("node:fs");
      const { readFileSync } = fs;
      fs.writeFileSync("loaded", "");
      fs.readFileSync = (path, ...rest) => (fs.appendFileSync("loaded", String(path)), readFileSync(path, ...rest));`,
  });
  const loadsIt = async (env) => {
    await box.start(["admin user add ann --data data"], {
      env: { ...env, NODE_OPTIONS: "--require ./loaded.cjs" },
    }).done;
    return readFileSync(box.path("loaded"), "utf8").includes("aws-sdk");
  };
  expect([await loadsIt({}), await loadsIt({ ...KEYS, KITBAG_S3_URL: "http://127.0.0.1:9/kit" })]).toEqual([
    false,
    true,
  ]);
});
