#!/usr/bin/env node
/** The binary. It loads nothing until it knows that there is more to do than print the version. */
import { VERSION } from "./version.ts";

const args = process.argv.slice(2);
if (args.length === 1 && ["--version", "-V", "-v"].includes(args[0] ?? "")) {
  process.stdout.write(`${VERSION}\n`);
} else {
  const { run } = await import("./run.ts");
  await run(args);
}
