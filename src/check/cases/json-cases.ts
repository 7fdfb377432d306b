/** Reads `triggers.json`, and `evals.json` in the dialects of skill-creator and agentskills.io. */

import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as v from "valibot";
import { baseOf, innerPath, joinPath } from "../../core/paths.ts";
import { boolean, parseShape, type ShapeFailure, text, textList } from "../../core/shapes.ts";
import { count } from "../../core/text.ts";
import { lineAt } from "../../core/toml/toml.ts";
import type { TreeFile } from "../../core/tree.ts";
import { isFields, textAt, valueAt } from "../../core/values.ts";
import type { Case, OutcomeCase, TriggerCase } from "./case.ts";
import { CASE_LIMITS, CASES_FOLDER, CaseFault, caseText, filesAt, idOfCase, orFault } from "./case.ts";
import { objectShape, readGrader, sentenceGrader, someText } from "./graders.ts";

type JsonPath = readonly (string | number)[];
type EntryFailure = (path: JsonPath, problem: string) => CaseFault;

const TRIGGER = objectShape({ query: someText, should_trigger: boolean });
const checks = v.optional(v.array(v.unknown(), "must be a list of sentences"), []);
const OUTCOME = objectShape({
  id: v.optional(v.union([v.number(), someText], "must be a number or a name")),
  prompt: someText,
  expected_output: v.optional(text, ""),
  files: v.optional(textList, []),
  allowed_tools: v.optional(textList),
  expectations: checks,
  assertions: checks,
});

/** The items of the list that a file holds, at its top or under `key`, each with a way to make a fault at its own line. */
function itemsOf(file: TreeFile, key: string, expected: string) {
  const source = caseText(file);
  const root = parseJson(file.path, source);
  const start = root?.type === "array" ? [] : [key];
  const list = root && findNodeAtLocation(root, start);
  if (!root || list?.type !== "array")
    throw new CaseFault(file.path, lineAt(source, list?.offset ?? 0), `the file must hold ${expected}`);
  const items = list.children ?? [];
  if (items.length > CASE_LIMITS.cases)
    throw new CaseFault(
      file.path,
      1,
      `the file has ${count(items.length, "case")}; the limit is ${CASE_LIMITS.cases}`,
    );
  return items.map((node, at) => ({
    value: JSON.parse(JSON.stringify(getNodeValue(node))) as unknown,
    fail(path: JsonPath, problem: string): CaseFault {
      const { offset } = findNodeAtLocation(node, [...path]) ?? node;
      const subject = path.length > 0 ? `${path.join(".")} of case ${at + 1}` : `case ${at + 1}`;
      return new CaseFault(file.path, lineAt(source, offset), `${subject} ${problem}`);
    },
  }));
}

function parseJson(path: string, source: string): Node | undefined {
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(source, errors, { allowTrailingComma: true });
    if (root) JSON.stringify(getNodeValue(root));
  } catch (error) {
    if (error instanceof RangeError) throw new CaseFault(path, 1, "the file nests too deeply");
    throw error;
  }
  const [first] = errors;
  if (!first) return root;
  const words = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  const found = source.slice(first.offset, first.offset + 1);
  const cause = /[“”‘’']/.test(found)
    ? "JSON takes only straight double quotes"
    : /[\u00A0\u200B]/.test(found)
      ? "there is a no-break or invisible space"
      : words;
  throw new CaseFault(path, lineAt(source, first.offset), `this is not valid JSON: ${cause}`);
}

function triggerCase(value: unknown, fail: ShapeFailure): TriggerCase {
  const { query, should_trigger } = parseShape(TRIGGER, value, fail);
  return { type: "trigger", name: query, prompt: query, shouldTrigger: should_trigger };
}

/** `files` are the package's, and `usualTools` are what a case gets if it names none. */
export function readJsonCases(
  file: TreeFile,
  files: readonly TreeFile[],
  usualTools: readonly string[],
): (Case | CaseFault)[] {
  const isTriggers = baseOf(file.path) !== "evals.json";
  const items = isTriggers
    ? itemsOf(file, "queries", 'a list such as [{"query": "…", "should_trigger": true}]')
    : itemsOf(file, "evals", 'an object with a list under "evals"');
  const seen = new Set<string>();
  return items.flatMap<Case | CaseFault>(({ value, fail }, at) =>
    orFault(() => {
      const cases = isTriggers
        ? [triggerCase(value, fail)]
        : casesOfEntry(value, at, files, usualTools, fail);
      for (const one of cases) {
        if (seen.has(idOfCase(one)))
          throw fail([], `has the same ${one.type === "trigger" ? "query" : "id"} as an earlier one`);
        seen.add(idOfCase(one));
      }
      return cases;
    }),
  );
}

/** Authors also put `should_trigger` on an entry of evals.json, and some call its prompt a query. One entry may so be two cases. */
function casesOfEntry(
  entry: unknown,
  position: number,
  files: readonly TreeFile[],
  usualTools: readonly string[],
  fail: EntryFailure,
): Case[] {
  if (!isFields(entry)) throw fail([], "must have keys and values");
  const { query, prompt = query, expected_behavior, should_trigger } = entry;
  const value = {
    ...(expected_behavior !== undefined && { expectations: [expected_behavior].flat() }),
    ...entry,
    ...(prompt !== undefined && { prompt }),
  };
  const hasChecks = [entry.assertions, value.expectations].some(
    (list) => list !== undefined && String(list) !== "",
  );
  if (should_trigger === undefined) return [outcomeCase(value, position, files, usualTools, fail)];
  const trigger = triggerCase({ query: prompt, should_trigger }, fail);
  return hasChecks ? [trigger, outcomeCase(value, position, files, usualTools, fail)] : [trigger];
}

function outcomeCase(
  value: unknown,
  position: number,
  all: readonly TreeFile[],
  usualTools: readonly string[],
  fail: EntryFailure,
): OutcomeCase {
  const read = parseShape(OUTCOME, value, fail);
  const graders = (["expectations", "assertions"] as const).flatMap((key) =>
    read[key].map((check, at) => {
      const isForCode =
        ["pattern", "tool", "before", "path"].some((key) => valueAt(check, key) !== undefined) &&
        textAt(check, "type");
      const described = isForCode
        ? undefined
        : ["text", "description", "check"].flatMap((key) => textAt(check, key) ?? [])[0];
      const sentence = typeof check === "string" ? check : described;
      if (sentence?.trim()) return sentenceGrader(sentence);
      if (!textAt(check, "type")) throw fail([key, at], "must be a sentence");
      return readGrader(check, `${key} ${at + 1}`, "", (path, problem) => fail([key, at, ...path], problem));
    }),
  );
  if (graders.length === 0 && read.expected_output.trim() === "")
    throw fail([], "has nothing to grade; give it `expectations`, `assertions` or `expected_output`");
  if (graders.length === 0) graders.push(sentenceGrader(read.expected_output));

  const inputs = read.files.map((typed, at) => {
    const path = innerPath(typed);
    const place = path && [path, joinPath(CASES_FOLDER, path)].find((one) => filesAt(all, one).length > 0);
    if (!place) throw fail(["files", at], `names ${typed}, which is not among the package's files`);
    return place;
  });
  return {
    type: "outcome",
    name: String(read.id ?? position + 1),
    prompt: inputs.length > 0 ? `${read.prompt}\n\nInput files: ${inputs.join(", ")}` : read.prompt,
    files: [...new Set(inputs.flatMap((path) => filesAt(all, path)))],
    tools: read.allowed_tools ?? usualTools,
    graders: graders.filter((grader) => typeof grader !== "string"),
    unsupported: graders.filter((grader) => typeof grader === "string"),
  };
}
