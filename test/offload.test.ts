import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { Offload, TooHeavy } from "../src/host/offload.ts";
import { CHECKOUT, scratch } from "./support/sandbox.ts";

test("a job that never ends is stopped, and the next one runs", { tags: ["long"] }, async () => {
  const outfile = join(scratch(), "worker.cjs");
  const contents = `
    import { answerWith } from "./src/host/offload.ts";
    import { KitbagError } from "./src/core/errors.ts";
    answerWith({ spin() { for (;;); }, text: ({ bytes }) => bytes.toString(), refuse() { throw new KitbagError("FORBIDDEN", "no"); } });`;
  buildSync({ stdin: { contents, resolveDir: CHECKOUT }, outfile, bundle: true, platform: "node" });
  const thread = new Offload(outfile, 4000);
  const outcomes = await Promise.allSettled(
    ["spin", "refuse", "text"].map((job) => thread.run(job, () => [{ bytes: Buffer.from("hi") }])),
  );
  expect(outcomes).toMatchObject([
    { reason: expect.any(TooHeavy) },
    { reason: { code: "FORBIDDEN" } },
    { value: "hi" },
  ]);
});
