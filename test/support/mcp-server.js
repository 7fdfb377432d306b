/**
 * A small server on the official SDK: over stdio, or over HTTP on the port that it is given.
 * It appends what each client sent it, or started it with, to the file that it is given.
 */
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [log, port] = process.argv.slice(2);

function make(note) {
  const server = new McpServer({ name: "kb-test", version: "1.0.0" });
  server.registerTool("kb_ping", { description: "Answers pong." }, () => ({
    content: [{ type: "text", text: "pong" }],
  }));
  if (note) appendFileSync(log, `${note}\n`);
  return server;
}

if (port) {
  const handler = createMcpHandler(() => make());
  createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const answer = await handler.fetch(
      new Request(`http://127.0.0.1:${port}${url}`, { method, headers, body }),
    );
    if (answer.ok && body) appendFileSync(log, `http ${headers.authorization} ${headers["x-team"]}\n`);
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const part of answer.body ?? []) response.write(part);
    response.end();
  }).listen(Number(port), "127.0.0.1", () => console.log("listening"));
} else serveStdio(() => make(`stdio ${process.env.KB_SECRET} ${process.env.KB_FIXED}`));
