/**
 * Runs a client beside the HTTP MCP server and a model that saves each request and refuses it.
 * All three must share one network namespace, so they start from this one process.
 *
 *     node with-servers.js <folder for logs> <client> [args…]
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const [folder, program, ...args] = process.argv.slice(2);
const script = fileURLToPath(new URL("mcp-server.js", import.meta.url));
const mcp = spawn(process.execPath, [script, join(folder, "mcp.log"), "4801"], {
  stdio: ["ignore", "pipe", "inherit"],
});
const model = createServer(async (request, response) => {
  appendFileSync(join(folder, "model.log"), await buffer(request));
  response.writeHead(400, { "content-type": "application/json" });
  response.end('{"error":{"type":"invalid_request_error","message":"refused"}}');
}).listen(4802, "127.0.0.1");
await Promise.all([once(mcp.stdout, "data"), once(model, "listening")]);
await once(spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] }), "exit");
mcp.kill();
process.exit(0);
