/** Prints the tools that the real Codex gets from each of its MCP servers. */
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const codex = spawn("codex", ["app-server"], { stdio: ["pipe", "pipe", "inherit"] });
const send = (message) => codex.stdin.write(`${JSON.stringify(message)}\n`);
send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
for await (const line of createInterface({ input: codex.stdout })) {
  const { id, result, error } = JSON.parse(line);
  if (error) throw new Error(line);
  if (id === 1) {
    send({ method: "initialized" });
    send({ id: 2, method: "mcpServerStatus/list", params: {} });
  }
  if (id !== 2) continue;
  for (const { name, tools } of result.data) console.log(`${name} has ${Object.keys(tools).join(" ")}`);
  codex.stdin.end();
}
