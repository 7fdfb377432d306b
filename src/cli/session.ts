/** Builds what every command needs from the environment and the flags: its context, its project and its prompts. */

import { statSync } from "node:fs";
import { homedir } from "node:os";
import type { Chooser } from "../commands/install/select.ts";
import { KitbagError } from "../core/errors.ts";
import { absolutePath } from "../core/paths.ts";
import { registryUrl } from "../core/registry-url.ts";
import type { Consent } from "../engine/consent.ts";
import type { ChangeOptions } from "../engine/context.ts";
import type { StandingConsent } from "../engine/review/agreements.ts";
import type { Context } from "../host/context.ts";
import { unlessAbsent } from "../host/files.ts";
import { FINGERPRINT } from "../project/policy-file.ts";
import { findScope, type Scope } from "../project/scope.ts";
import type { Flags } from "./flags.ts";
import { contradiction } from "./flags.ts";
import type * as Picker from "./picker.ts";
import type { Printer } from "./printer.ts";

export interface Session {
  readonly ctx: Context;
  readonly scope: Scope;
  readonly ask: typeof Picker.ask;
  /** These prompts are undefined when kitbag may not ask, as in CI or with `--yes`. */
  readonly choose?: Chooser;
  readonly pick?: ChangeOptions["pick"];
  readonly confirm?: (question: string) => Promise<boolean>;
  /** Whether the user agrees to the MCP commands that packages bring. */
  readonly consent: Consent;
  /** Whether the user agrees to the commands that install tools. A dry run never runs them. */
  readonly toolConsent: Consent;
}

/** When a variable is not set, some clients pass its placeholder to an MCP server unexpanded. */
const UNEXPANDED = /^\$?\{(env:)?KITBAG_HOME\}$/;

const DRY_RUN: Consent = { wayTo: "a real run asks first" };

/** A command that does not take one of these flags gets its default. */
type SessionFlags = Partial<
  Flags<
    "global" | "dir" | "registry" | "offline" | "yes" | "frozen" | "tools" | "dryRun" | "agree" | "propose"
  >
>;

/** A command that `runsTests` asks for consent itself. For any other, the next `kitbag install` asks. */
export function openSession(flags: SessionFlags, out: Printer, { runsTests = false } = {}): Session {
  const { env } = process;
  const home = absolutePath(homedir(), process.cwd(), "");
  const cwd = absolutePath(flags.dir ?? ".", process.cwd(), home);
  if (!unlessAbsent(() => statSync(cwd))?.isDirectory()) {
    throw new KitbagError("NO_PROJECT", `${cwd} is not a folder`, "create it, or give `-C` another");
  }
  const inCi = !/^(|0|false)$/.test(env.CI ?? "");
  const registry = flags.registry ?? env.KITBAG_REGISTRY;
  const ctx: Context = {
    cwd,
    cwdChosen: flags.dir !== undefined,
    home,
    kitbagHome: absolutePath(env.KITBAG_HOME?.replace(UNEXPANDED, "") || "~/.kitbag", process.cwd(), home),
    env,
    registry: registry ? registryUrl(registry) : undefined,
    offline: flags.offline ?? false,
    interactive: out.stderr.terminal !== undefined && process.stdin.isTTY === true && !inCi,
    report: out,
  };
  const prompt = <Answer>(show: (picker: typeof Picker) => Promise<Answer>): Promise<Answer> =>
    out.paused(async () => show(await import("./picker.ts")));
  const prompts = {
    choose: (...question) => prompt((picker) => picker.pickSeveral(...question)),
    pick: (...question) => prompt((picker) => picker.pickOne(...question)),
    confirm: (question) => prompt((picker) => picker.confirm(question)),
  } satisfies Partial<Session>;
  const mayAsk = ctx.interactive && !flags.yes && !out.json && env.TERM !== "dumb";
  const forbiddingFlag = flags.frozen ? "--frozen" : flags.tools === false ? "--no-tools" : undefined;
  let consent: Consent = {
    wayTo: `${runsTests ? "kitbag" : `\`kitbag install${flags.global ? " -g" : ""}\``} asks in a terminal, and \`--yes\` agrees`,
  };
  if (forbiddingFlag) consent = { wayTo: `\`${forbiddingFlag}\` rules that out` };
  else if (flags.yes) consent = { given: true };
  else if (flags.dryRun) consent = DRY_RUN;
  else if (mayAsk) consent = { ask: prompts.confirm };
  const standing = standingConsent(flags);
  // An earlier answer only spares a question. Where none would be asked, kitbag itself runs nothing because of it.
  const toolConsent: Consent = flags.propose
    ? { wayTo: "`--propose` runs nothing" }
    : { ...consent, standing: standing && { ...standing, recalls: mayAsk && !flags.frozen } };
  return {
    ctx,
    scope: findScope(ctx, flags.global ?? false),
    ...(mayAsk && prompts),
    ask: (...question) => prompt((picker) => picker.ask(...question)),
    consent: flags.propose ? { given: true } : { ...consent, standing },
    toolConsent: flags.dryRun ? DRY_RUN : toolConsent,
  };
}

function standingConsent({ agree = [], tools, propose }: SessionFlags): StandingConsent | undefined {
  const fingerprints = agree.flatMap((typed) => typed.toLowerCase().split(/[\s,]+/)).filter(Boolean);
  const wrong = fingerprints.find((one) => !FINGERPRINT.test(one));
  if (wrong !== undefined)
    throw new KitbagError(
      "USAGE",
      `\`--agree\` takes a fingerprint of 32 digits and letters, and got "${wrong}"`,
      "`kitbag install --frozen` prints it beside each command that it leaves out",
    );
  if (tools !== false) return { fingerprints, recalls: true, given: new Map() };
  if (fingerprints.length > 0 || propose) throw contradiction(propose ? "propose" : "agree", "no-tools");
  return undefined;
}

/** Refuses `--local` where it means nothing. */
export function checkLocal({ local, global }: Flags<"local" | "global">): void {
  if (local && global)
    throw contradiction(
      "local",
      "global",
      "`--global` is for all of your projects, and `--local` for this one",
    );
}
