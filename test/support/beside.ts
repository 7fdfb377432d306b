import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { needNamespace, runOffline } from "./clients.ts";
import { BIN, CHECKOUT } from "./sandbox.ts";
import { need } from "./tools.ts";

const PEERS = join(CHECKOUT, ".tools/peers/node_modules");
const CLIENTS = join(CHECKOUT, ".tools/clients/node_modules");

/** Runs a script beside a server on the same data, in a network of their own. */
export async function beside(registry, context, program, script) {
  need(
    context,
    [PEERS, CLIENTS].some((folder) => existsSync(join(folder, ".bin", program))),
    `${program}; run \`node scripts/install-tools.js\` with peers and with clients`,
  );
  needNamespace(context);
  const whole = `mkfifo ready; node ${BIN} serve --data data >ready 2>log & server=$!; trap 'kill $server' EXIT; read -r _ <ready; set -e; ${script}`;
  const PATH = [join(PEERS, "node/bin"), join(PEERS, ".bin"), join(CLIENTS, ".bin"), process.env.PATH].join(
    ":",
  );
  const result = await runOffline(registry.box, ["sh", "-c", whole], {
    PATH,
    DO_NOT_TRACK: "1",
    KEY: registry.key,
    CLAWHUB_REGISTRY: "http://127.0.0.1:4870/clawhub",
  });
  expect(result.code, result.stdout + result.stderr).toBe(0);
  return result.stdout;
}
