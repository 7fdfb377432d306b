/**
 * Answers an `install` that has nothing to do before the rest of kitbag is loaded.
 *
 * Such an install leaves a note of what it printed, and of the times of every file that its answer depended on. While the
 * command, its environment and those times stay the same, so does the answer. Anything else takes the usual way.
 */
import { existsSync, fstatSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { stampOf } from "../host/stamps.ts";

declare const KITBAG_BUILD: string;

export interface IdleNote {
  readonly question: string;
  readonly stamp: string;
  readonly paths: string[];
  readonly absent: readonly string[];
  readonly stdout: string;
  readonly stderr: string;
}

/** Where the note for a command lies, and all about the command that must be as it was. */
export interface IdleQuestion {
  readonly file: string;
  readonly question: string;
}

/** The variables that move a client's folders, or change what kitbag checks or prints. The note holds their values, so none may be a secret. */
const SETTINGS =
  /^(PATH|PATHEXT|USERPROFILE|APPDATA|NO_COLOR|TERM|CI|KITBAG_(?!.*(TOKEN|SECRET|PASSWORD|_URL)).*|.*HOME|.*_DIR)$/i;

/** The result is undefined for any command but a plain `install`. */
export function idleQuestion(): IdleQuestion | undefined {
  const [command, ...flags] = process.argv.slice(2);
  if (
    !/^(install|i)$/.test(command ?? "") ||
    !flags.every((flag) => /^--(frozen|offline|no-tools)$/.test(flag))
  )
    return undefined;
  const { KITBAG_HOME, HOME, USERPROFILE } = process.env;
  const home = KITBAG_HOME || join(HOME || USERPROFILE || "", ".kitbag");
  if (!/^([\\/]|\w:)/.test(home)) return undefined;
  const folder = process.cwd();
  const settings = Object.entries(process.env).filter(([name]) => SETTINGS.test(name));
  const terminals = [0, 1, 2].map((descriptor) => fstatSync(descriptor).isCharacterDevice());
  return {
    file: join(home, "cache/stats-v1", `${folder.replace(/\W+/g, "-").slice(-150)}.idle`),
    question: JSON.stringify([KITBAG_BUILD, folder, flags, settings.sort(), terminals]),
  };
}

/** Prints the answer and gives true, if there is a note that still holds. */
export function answerFromNote(): boolean {
  try {
    const asked = idleQuestion();
    const note: IdleNote | undefined = asked && JSON.parse(readFileSync(asked.file, "utf8"));
    if (!note || note.question !== asked?.question || note.absent.some((path) => existsSync(path)))
      return false;
    if (note.paths.length === 0 || stampOf("", note.paths) !== note.stamp) return false;
    writeSync(1, note.stdout);
    writeSync(2, note.stderr);
    return true;
  } catch {
    // There is no note, or it is damaged.
    return false;
  }
}
