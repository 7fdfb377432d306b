/** Turns the process and the common flags into what an op needs. */
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { KitbagError } from "../core/errors.ts";
import { absolutePath } from "../core/paths.ts";
import type { Context } from "../host/context.ts";
import { unlessAbsent } from "../host/files.ts";
import { findScope, type Scope } from "../install/scope.ts";
import type { Chooser } from "../ops/select.ts";
import type { Flags } from "./flags.ts";
import type { Output } from "./output.ts";

export interface Session {
  readonly ctx: Context;
  readonly scope: Scope;
  readonly choose?: Chooser;
}

export function openSession(flags: Flags, out: Output): Session {
  const { env } = process;
  const home = absolutePath(homedir(), process.cwd(), "");
  const cwd = absolutePath(flags.dir ?? ".", process.cwd(), home);
  if (!unlessAbsent(() => statSync(cwd))?.isDirectory()) {
    throw new KitbagError("NO_PROJECT", `${cwd} is not a folder`, "create it, or give `-C` another");
  }
  const inCi = !/^(|0|false)$/.test(env.CI ?? "");
  const ctx: Context = {
    cwd,
    cwdChosen: flags.dir !== undefined,
    home,
    kitbagHome: absolutePath(env.KITBAG_HOME || "~/.kitbag", process.cwd(), home),
    env,
    offline: flags.offline ?? false,
    interactive: out.stderr.terminal !== undefined && process.stdin.isTTY === true && !inCi,
    report: out,
  };
  const choose: Chooser = (...question) =>
    out.paused(async () => (await import("./picker.ts")).pick(...question));
  const mayAsk = ctx.interactive && !flags.yes && !out.json && env.TERM !== "dumb";
  return { ctx, scope: findScope(ctx, flags.global ?? false), choose: mayAsk ? choose : undefined };
}
