/** 200 connections read, search and publish for three minutes, while the server's memory is watched. */
import { Agent, request } from "node:http";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { databases, KITBAG, kitbag, line, residentMb, start, table } from "./servers.js";

const [CONNECTIONS, PACKAGES, SAMPLES, SAMPLE_MS] = [200, 200, 6, 30_000];
const WORDS = "release notes review deploy forms tests budget design schema queue cache audit".split(" ");
const any = (items) => items[Math.floor(Math.random() * items.length)];

function archiveOf(name) {
  const words = (length) => Array.from({ length }, () => any(WORDS)).join(" ");
  const text = Buffer.from(`---\nname: ${name}\ndescription: ${words(12)}\n---\n${words(600)}\n`);
  const header = new Header({ path: "SKILL.md", size: text.length, mode: 0o644, type: "File" });
  header.encode();
  return gzipSync(Buffer.concat([header.block, text, Buffer.alloc((-text.length & 511) + 1024)]));
}

const publish = (name) => ["PUT", `/api/packages/skill/${name}?access=public`, archiveOf(name)];

/** Each with its share, in twentieths. */
const MIX = [
  [9, (name) => ["GET", `/api/packages/skill/${name}`]],
  [4, (name) => ["GET", `/api/packages/skill/${name}/1.0.0/archive`]],
  [2, (name) => ["GET", `/packages/skill/${name}`]],
  [4, () => ["GET", `/api/search?q=${any(WORDS)}+${any(WORDS)}`]],
  [1, publish],
].flatMap(([share, make]) => Array(share).fill(make));

export async function soak() {
  table(
    `${CONNECTIONS} connections for three minutes`,
    "requests",
    "of them publishes",
    "failed",
    "MB, every 30 seconds",
  );
  for (const [backEnd, env] of await databases()) {
    const data = ["--data", `soak-${backEnd}`];
    const server = await start(
      4895,
      [KITBAG, "serve", "--port", "4895", "--publish-limit", "1000000", ...data],
      env,
    );
    kitbag(env, "admin", "user", "add", "bench", ...data);
    const headers = { authorization: `Bearer ${kitbag(env, "admin", "token", "bench", ...data)}` };
    const agent = new Agent({ keepAlive: true });
    const send = ([method, path, body]) =>
      new Promise((resolve) => {
        request(server.url + path, { method, headers, agent }, (reply) =>
          reply.resume().on("end", () => resolve(reply.statusCode)),
        )
          .on("error", ({ code }) => resolve(code))
          .end(body);
      });
    const names = Array.from({ length: PACKAGES }, (_, at) => `skill-${at}`);
    for (const name of names) if ((await send(publish(name))) !== 201) throw new Error(`${name} was refused`);

    const [memory, failures] = [[], []];
    let [requests, publishes] = [0, 0];
    const connections = Array.from({ length: CONNECTIONS }, async () => {
      while (memory.length < SAMPLES) {
        const status = await send(any(MIX)(any(names)));
        requests++;
        if (status === 201) publishes++;
        else if (status !== 200) failures.push(status);
      }
    });
    while (memory.length < SAMPLES) memory.push(await setTimeout(SAMPLE_MS).then(() => residentMb(server)));
    await Promise.all(connections);
    const kinds = failures.length > 0 ? ` (${[...new Set(failures)]})` : "";
    line(backEnd, requests, publishes, failures.length + kinds, memory.join(", "));
    agent.destroy();
    await new Promise((resolve) => server.on("exit", resolve).kill());
  }
  console.log();
}
