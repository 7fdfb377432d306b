/** Runs the real client programs with a scratch home and no network but loopback. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { CHECKOUT, start } from "./sandbox.ts";
import { need, skip, unshare, works } from "./tools.ts";

const TOOLS = join(CHECKOUT, ".tools/clients/node_modules/.bin");
const OFFLINE = [...unshare("--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

export function needClient(context, program) {
  need(
    context,
    existsSync(join(TOOLS, program)),
    `${program}; run \`node scripts/install-tools.js clients\``,
  );
  needNamespace(context);
}

export function needNamespace(context) {
  if (!works("unshare", ...OFFLINE, "true"))
    skip(context, "needs a network namespace to keep the client offline");
}

export const runOffline = (box, command, env = {}) =>
  start("unshare", [...OFFLINE, ...command], {
    cwd: box.project,
    env: {
      ...box.env,
      PATH: TOOLS + delimiter + box.env.PATH,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      ...env,
    },
  }).done;
