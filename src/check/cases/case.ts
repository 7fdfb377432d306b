/** A package's test cases, in one shape whatever format their author wrote them in. */

import { firstUndecodableLine, tryDecode } from "../../core/encoding.ts";
import { isAtOrBelow } from "../../core/paths.ts";
import { composed, formatBytes } from "../../core/text.ts";
import type { TreeFile } from "../../core/tree.ts";
import type { Grader } from "./graders.ts";

export const CASES_FOLDER = "evals";

export const CASE_LIMITS = { cases: 500, fileBytes: 1024 * 1024, runs: 50 };

/** Asks whether a client's model chooses the skill for a query. */
export interface TriggerCase {
  readonly type: "trigger";
  readonly name: string;
  readonly prompt: string;
  readonly shouldTrigger: boolean;
  /** The other skill that the query was written for, if it is not one of the package's own. */
  readonly meantFor?: string;
}

/** Gives a client a task, and grades what it did. */
export interface OutcomeCase {
  readonly type: "outcome";
  readonly name: string;
  readonly prompt: string;
  /** What the scratch project holds at the start. */
  readonly files: readonly TreeFile[];
  /** What it may use besides the tools that only read, by Claude Code's names. */
  readonly tools: readonly string[];
  readonly graders: readonly Grader[];
  /** What the case asks for and kitbag cannot do, each as a phrase. */
  readonly unsupported: readonly string[];
  /** A bash script that prepares the project, with the files of its case's folder. */
  readonly setup?: { readonly script: string; readonly files: readonly TreeFile[] };
  readonly env?: Readonly<Record<string, string>>;
  readonly systemPrompt?: string;
  readonly runs?: number;
  readonly timeoutSeconds?: number;
  /** These two are in Claude Code's terms, and apply only there. */
  readonly model?: string;
  readonly maxTurns?: number;
}

export type Case = TriggerCase | OutcomeCase;

export const idOfCase = ({ type, name }: Case): string => `${type} ${name}`;

/** What is wrong with a case. `file` is a path in the package. */
export class CaseFault extends Error {
  constructor(
    readonly file: string,
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** One broken case must not hide what is wrong with the next, so a fault is given back as a value. */
export function orFault<T>(read: () => T): T | CaseFault {
  try {
    return read();
  } catch (error) {
    if (error instanceof CaseFault) return error;
    throw error;
  }
}

export function caseText({ path, bytes }: TreeFile): string {
  if (bytes.length > CASE_LIMITS.fileBytes)
    throw new CaseFault(path, 1, `the file is over the limit of ${formatBytes(CASE_LIMITS.fileBytes)}`);
  const text = tryDecode(bytes);
  if (text !== undefined) return text.replace(/\r\n?/g, "\n");
  throw new CaseFault(
    path,
    firstUndecodableLine(bytes),
    "this line is not valid UTF-8; save the file as UTF-8",
  );
}

/** The file at `path`, or the files in the folder there. */
export const filesAt = (files: readonly TreeFile[], path: string): TreeFile[] =>
  files.filter((file) => isAtOrBelow(composed(file.path), composed(path)));
