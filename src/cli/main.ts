#!/usr/bin/env node
/** The binary. It loads nothing until it knows that there is more to do than print the version. */
import { writeSync } from "node:fs";
import { loadBundle } from "./code-cache.ts";
import type * as Program from "./run.ts";
import { VERSION } from "./version.ts";

const args = process.argv.slice(2);
if (args.length === 1 && ["--version", "-V", "-v"].includes(args[0] ?? "")) writeSync(1, `${VERSION}\n`);
else void (loadBundle("program.cjs") as typeof Program).run(args);
