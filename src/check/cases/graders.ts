/** The checks of an outcome case, as Claude Code's case folders write them. */

import * as v from "valibot";
import { messageOf } from "../../core/errors.ts";
import { innerPath } from "../../core/paths.ts";
import { onlyKeys, parseShape, type ShapeFailure, text } from "../../core/shapes.ts";
import type { Fields } from "../../core/values.ts";
import { isFields } from "../../core/values.ts";

/** What a grader looks at. A model that judges "everything" gets the transcript and the files that were written. */
export type GradedText = "last_message" | "trace" | "files" | "everything" | { readonly path: string };

export interface ToolPattern {
  readonly tool: string;
  readonly input?: string;
}

type Check =
  | { type: "regex"; pattern: string; flags: string; target: GradedText; min: number; max: number }
  | { type: "tool_used"; call: ToolPattern; min: number; max: number }
  | { type: "tool_order"; before: ToolPattern; after: ToolPattern }
  | { type: "file_exists"; path: string; exists: boolean }
  | { type: "llm"; criteria: string; target: GradedText };

/** One that is `withOnly` shows whether the skill was used, so it cannot pass in a run without the skill. */
export type Grader = Readonly<Check & { name: string; withOnly: boolean }>;

/** YAML is read with every value as text, and JSON is not. */
const numberLike = v.pipe(
  v.union([v.number(), v.pipe(v.string(), v.regex(/^\d+(\.\d+)?$/, "must be a number"))], "must be a number"),
  v.transform(Number),
);

export const wholeNumberShape = (least: number, most: number) =>
  v.pipe(
    numberLike,
    v.check(
      (n) => Number.isInteger(n) && n >= least && n <= most,
      `must be a whole number from ${least} to ${most}`,
    ),
  );

export const someText = v.pipe(
  text,
  v.check((value) => value.trim() !== "", "must not be empty"),
);

/** An object that may have further keys, since other tools keep their own in the same files. */
export const objectShape = <E extends v.ObjectEntries>(keys: E) =>
  v.object(keys, ({ path }) => (path ? `has no ${path[0].key}` : "must have keys and values"));

function regexProblem(pattern: string, flags = ""): string | undefined {
  try {
    new RegExp(pattern, flags);
    return undefined;
  } catch (error) {
    return `is not a JavaScript regular expression (${messageOf(error)})`;
  }
}

const pattern = v.pipe(
  someText,
  v.check(
    (source) => !regexProblem(source),
    ({ input }) => regexProblem(input) ?? "",
  ),
);
const projectPath = v.pipe(
  someText,
  v.check((path) => Boolean(innerPath(path)), "must be a path inside the project"),
  v.transform((path) => innerPath(path) ?? ""),
);
const target = v.optional(
  v.union(
    [v.picklist(["last_message", "trace", "files"]), v.object({ path: projectPath })],
    "must be last_message, trace, files, or a file in the project, as in {source: file, path: notes.md}",
  ),
  "last_message",
);
const CALL = { tool: someText, input_match: v.optional(pattern) };
const call = v.union([someText, v.object(CALL)], "must be a tool's name, or have `tool` and `input_match`");
const times = v.optional(wholeNumberShape(0, 10_000));

const toolPatternOf = (typed: v.InferOutput<typeof call>): ToolPattern =>
  typeof typed === "string" ? { tool: typed } : { tool: typed.tool, input: typed.input_match };

const COMMON = {
  type: someText,
  name: v.optional(someText),
  description: v.optional(text),
  // Every check must pass, so a weight is accepted and not used.
  weight: v.optional(numberLike),
  arm: v.optional(v.picklist(["with-only", "both"], "must be with-only or both")),
};

/** A mistyped key would silently change what passes, so a grader may have no others. */
const shapeWith = <E extends v.ObjectEntries>(keys: E) => onlyKeys({ ...COMMON, ...keys });

/** For each type, reads a grader's fields. `body` is the text below the frontmatter of its file. */
const READERS: Readonly<Record<string, (fields: Fields, body: string, fail: ShapeFailure) => Check>> = {
  regex(fields, body, fail) {
    const match = v.pipe(
      text,
      v.regex(/^(contains|not_contains|count:\s*\d+)$/, "must be contains, not_contains or count:N"),
    );
    const shape = shapeWith({
      pattern: someText,
      flags: v.optional(text, ""),
      match: v.optional(match, "contains"),
      target,
    });
    const read = parseShape(shape, { pattern: body.trim(), ...fields }, fail);
    const problem = regexProblem(read.pattern, read.flags);
    if (problem) throw fail(["pattern"], problem);
    const exactly = read.match === "contains" ? undefined : Number(read.match.split(":")[1] ?? 0);
    return {
      type: "regex",
      pattern: read.pattern,
      flags: read.flags,
      target: read.target,
      min: exactly ?? 1,
      max: exactly ?? Number.MAX_SAFE_INTEGER,
    };
  },
  tool_used(fields, _body, fail) {
    const {
      min = 1,
      max = Number.MAX_SAFE_INTEGER,
      ...read
    } = parseShape(shapeWith({ ...CALL, min: times, max: times }), fields, fail);
    if (max < min) throw fail(["max"], "is below `min`, which is 1 unless you set it");
    return { type: "tool_used", call: toolPatternOf(read), min, max };
  },
  tool_order(fields, _body, fail) {
    const { before, after } = parseShape(shapeWith({ before: call, after: call }), fields, fail);
    return { type: "tool_order", before: toolPatternOf(before), after: toolPatternOf(after) };
  },
  file_exists(fields, _body, fail) {
    const exists = v.optional(v.picklist([true, false, "true", "false"] as never[], "must be true or false"));
    const read = parseShape(shapeWith({ path: projectPath, exists }), fields, fail);
    return { type: "file_exists", path: read.path, exists: String(read.exists) !== "false" };
  },
  llm(fields, body, fail) {
    const read = parseShape(
      shapeWith({ criteria: someText, focus: target }),
      { criteria: body.trim(), ...fields },
      fail,
    );
    return { type: "llm", criteria: read.criteria, target: read.focus };
  },
};

/** For a grader that kitbag does not support, the result is a phrase that names it. */
export function readGrader(
  value: unknown,
  fallbackName: string,
  body: string,
  fail: ShapeFailure,
): Grader | string {
  const { type, name = fallbackName, arm } = parseShape(objectShape(COMMON), value, fail);
  const read = Object.hasOwn(READERS, type) ? READERS[type] : undefined;
  if (!read || !isFields(value)) return `the grader "${name}" of type ${type}`;
  if ((value.target ?? value.focus) === "mock_calls")
    return `the grader "${name}", which looks at mock_calls`;
  const check = read(value, body, fail);
  if (toolsGradedBy(check).some((tool) => tool.startsWith("mcp__")))
    return `the grader "${name}", which needs an MCP server`;
  const showsSkill = check.type === "tool_used" && check.call.tool === "Skill" && check.min > 0;
  return { ...check, name, withOnly: arm ? arm === "with-only" : showsSkill };
}

export function toolsGradedBy(check: Check): string[] {
  if (check.type === "tool_order") return [check.before.tool, check.after.tool];
  return check.type === "tool_used" ? [check.call.tool] : [];
}

export const sentenceGrader = (criteria: string): Grader => ({
  type: "llm",
  name: criteria,
  criteria,
  target: "everything",
  withOnly: false,
});
