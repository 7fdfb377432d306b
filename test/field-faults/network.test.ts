import { expect, test } from "vitest";
import { zip } from "../support/archives.ts";
import { Sandbox, skill } from "../support/sandbox.ts";
import { fileHandler, serve, serveFiles, siteFiles } from "../support/servers.ts";

const archive = zip({ "SKILL.md": skill("alpha") });

test.each(["HTTP_PROXY", "http_proxy"])("F36 the only way out is a proxy: %s", async (variable) => {
  const box = new Sandbox();
  const proxy = await serveFiles(siteFiles({ alpha: archive }));
  box.env[variable] = proxy.url.replace("//", "//me:proxy-password@");
  await box.add("http://kits.test");
  expect(proxy.requests.map(({ url }) => url)).toEqual([
    "http://kits.test/.well-known/agent-skills/index.json",
    "http://kits.test/files/alpha",
  ]);

  await box.ok("outdated");
  expect(proxy.requests).toHaveLength(4);

  await proxy.close();
  const stderr = await box.refusesAdd("http://kits.test/alpha.zip");
  expect(stderr).toMatch(new RegExp(`ECONNREFUSED.*proxy 127.0.0.1:${proxy.port}`));
  expect(stderr).not.toContain("proxy-password");

  box.env.NO_PROXY = "127.0.0.1";
  await box.add((await serveFiles(siteFiles({ beta: skill("beta") }))).url);
  expect(box.names(".claude/skills")).toEqual(["alpha", "beta"]);
});

test("F40 rate limits", async () => {
  const box = new Sandbox();
  const files = fileHandler({ "/alpha.zip": archive });
  const once = await serve((request, response) =>
    once.requests.length === 1
      ? response.writeHead(429, { "retry-after": "1" }).end()
      : files(request, response),
  );
  const always = await serve((_request, response) =>
    response.writeHead(429, { "retry-after": "3600" }).end(),
  );
  expect(await box.refusesAdd(`${always.url}/alpha.zip`)).toContain("try again in 3600 seconds");
  expect(always.requests).toHaveLength(1);
  await box.add(`${once.url}/alpha.zip`);
  expect(once.requests).toHaveLength(2);
});
