/** `kitbag mcp serve`: the registry's MCP server on stdin and stdout. */
import { RegistryApi } from "../../sources/registry-api.ts";
import type { Runner } from "../command-row.ts";
import { addressOf } from "../connect.ts";
import { openSession } from "../session.ts";
import { VERSION } from "../version.ts";

export const run: Runner = async (_args, flags, out) => {
  const session = openSession(flags, out);
  const url = addressOf(session);
  // The key is looked up for each call, so that a sign-in takes effect in a client that is running.
  const api = (): RegistryApi => new RegistryApi(session.ctx, url);
  const { serveStdio, mcpServerOf } = await import("../../mcp/entry.ts");
  if (process.stdin.isTTY)
    out.note("this speaks MCP on stdin and stdout; `kitbag mcp add --self` has your clients start it");
  serveStdio(() =>
    mcpServerOf(
      { url, bytes: (...given) => api().bytes(...given), json: (...given) => api().json(...given) },
      VERSION,
    ),
  );
  await new Promise((resolve) => process.once("beforeExit", resolve));
};
