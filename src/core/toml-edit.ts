/**
 * Changes entries in a TOML file that a person wrote, and keeps every other byte.
 *
 * The text is cut into statements and only whole statements are added, replaced or dropped, so
 * comments, order and line ends survive and a batch of thousands costs one pass. The text must
 * already have parsed as TOML.
 */
import { parse } from "smol-toml";
import { compareText } from "./text.ts";
import { lineAt, type TomlValue, tomlKey, tomlValue } from "./toml.ts";
import { groupBy, isFields } from "./values.ts";

interface Statement {
  readonly type: "header" | "pair" | "other";
  /** The header that it stands under; for a header, its own key. */
  readonly table: readonly string[];
  /** The full key, table included. Empty for a comment or a blank line. */
  readonly key: readonly string[];
  readonly start: number;
  /** Where a pair's value lies in `text`. */
  readonly value?: readonly [number, number];
  text: string;
}

const KEY_PART = /[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*'/g;
const KEY = `(?:[ \\t.]*(?:${KEY_PART.source.replace("[\\w-]+", "[\\w-]+(?![\\w-])")}))+[ \\t]*`;
const HEADER = new RegExp(`[ \\t]*\\[\\[?(${KEY})\\]`, "y");
const PAIR = new RegExp(`(${KEY})=[ \\t]*`, "y");
const TOKEN =
  /"""(?:[^\\]|\\[\s\S])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#.*|[^\s"'#[\]{}]+|[\s\S]/y;

/** The line where `key`, or the nearest table around it, is set. */
export function lineOfKey(text: string, key: readonly string[]): number {
  const statements = scan(text);
  for (let length = key.length; length > 0; length--) {
    const found = statements.find((statement) => startsWith(statement.key, key.slice(0, length)));
    if (found) return lineAt(text, found.start);
  }
  return 1;
}

/** Adds a key that the file lacks to the top level, below any opening comment. */
export function addTopLevel(text: string, key: string, value: TomlValue): string {
  const eol = lineEnd(text);
  const statements = scan(text);
  const line = `${tomlKey(key)} = ${tomlValue(value)}${eol}`;
  const first = statements.findIndex(({ type }) => type !== "other");
  if (first < 0) return endLine(text, eol) + line;
  const at = statements[firstCommentAbove(statements, first) || first]?.start ?? 0;
  return text.slice(0, at) + line + (statements[first]?.type === "header" ? eol : "") + text.slice(at);
}

/** Sets entries of a top-level table, and removes those given as undefined. */
export function editTable(
  text: string,
  table: string,
  changes: ReadonlyMap<string, TomlValue | undefined>,
): string {
  if (changes.size === 0) return text;
  const eol = lineEnd(text);
  const statements = scan(text);
  const inTable = statements.filter(({ key }) => key[0] === table);
  const inline = inTable.find(({ type, key }) => type === "pair" && key.length === 1);
  if (inline) return editTable(unfold(text, inline, table, eol), table, changes);

  const byName = groupBy(inTable, ({ key }) => key[1]);
  const added: [string, TomlValue][] = [];
  for (const [name, value] of changes) {
    const parts = byName.get(name) ?? [];
    const [first] = parts;
    if (value !== undefined && first?.value && first.key.length === 2) {
      first.text = first.text.slice(0, first.value[0]) + tomlValue(value) + first.text.slice(first.value[1]);
    } else if (isFields(value) && first?.type === "header") {
      editOwnTable(parts, value as Record<string, TomlValue>, eol);
    } else {
      for (const part of parts) part.text = "";
      if (value !== undefined) added.push([name, value]);
    }
  }
  added.sort(([a], [b]) => compareText(a, b));

  const header = inTable.find(({ type, key }) => type === "header" && key.length === 1);
  const siblings = inTable.filter((one) => one.type === "pair" && one.table.length < 2 && one.text !== "");
  // Where the table is made of dotted keys, a header for it would be a second definition.
  const prefix = !header && siblings.length > 0 ? `${tomlKey(table)}.` : "";
  const line = ([name, value]: [string, TomlValue]): string =>
    `${prefix}${tomlKey(name)} = ${tomlValue(value)}${eol}`;
  const last = siblings.at(-1) ?? header;
  if (!last) {
    const rest = join(statements);
    return added.length === 0
      ? rest
      : `${endParagraph(rest, eol)}[${tomlKey(table)}]${eol}${added.map(line).join("")}`;
  }

  // A sorted table stays sorted, so that two branches seldom add at the same line.
  const names = siblings.map(({ key }) => key[1] ?? "");
  const sorted = names.every((name, index) => compareText(names[index - 1] ?? "", name) <= 0);
  const position = new Map(statements.map((statement, index) => [statement, index]));
  let placed = 0;
  for (const sibling of sorted ? siblings : []) {
    const from = placed;
    while (placed < added.length && compareText(added[placed]?.[0] ?? "", sibling.key[1] ?? "") < 0) placed++;
    const top = statements[firstCommentAbove(statements, position.get(sibling) ?? 0)] ?? sibling;
    top.text = added.slice(from, placed).map(line).join("") + top.text;
  }
  if (placed < added.length) last.text = endLine(last.text, eol) + added.slice(placed).map(line).join("");
  return join(statements);
}

/** Changes an entry that is written as `[table.name]`, one key at a time. */
function editOwnTable(
  parts: readonly Statement[],
  fields: Record<string, TomlValue | undefined>,
  eol: string,
): void {
  const left = new Map(
    Object.entries(fields).filter((pair): pair is [string, TomlValue] => pair[1] !== undefined),
  );
  let last = parts[0];
  for (const part of parts.slice(1)) {
    const key = part.key[2] ?? "";
    const value = left.get(key);
    if (value === undefined || !part.value || part.key.length !== 3) part.text = "";
    else {
      part.text = part.text.slice(0, part.value[0]) + tomlValue(value) + part.text.slice(part.value[1]);
      left.delete(key);
      last = part;
    }
  }
  for (const [key, value] of left) {
    if (last) last.text = `${endLine(last.text, eol)}${tomlKey(key)} = ${tomlValue(value)}${eol}`;
  }
}

/** Rewrites `table = { … }` as a table of its own, because an inline table cannot be added to. */
function unfold(text: string, inline: Statement, table: string, eol: string): string {
  const entries = Object.entries(parse(inline.text)[table] ?? {}) as [string, TomlValue][];
  const comment = inline.text.slice(inline.value?.[1]).trimEnd();
  const rest = text.slice(0, inline.start) + text.slice(inline.start + inline.text.length);
  const lines = entries.map(([name, value]) => `${tomlKey(name)} = ${tomlValue(value)}${eol}`);
  return `${endParagraph(rest, eol)}[${tomlKey(table)}]${comment}${eol}${lines.join("")}`;
}

function scan(text: string): Statement[] {
  const statements: Statement[] = [];
  const matchAt = (pattern: RegExp, offset: number): RegExpExecArray | null => {
    pattern.lastIndex = offset;
    return pattern.exec(text);
  };
  let table: readonly string[] = [];
  for (let start = 0; start < text.length; ) {
    const header = matchAt(HEADER, start);
    const pair = header ? null : matchAt(PAIR, start);
    let end = start + (header ?? pair ?? [""])[0].length;
    let valueEnd = end;
    for (let depth = 0; end < text.length; ) {
      const token = matchAt(TOKEN, end)?.[0] ?? "\n";
      end += token.length;
      if (token === "\n" && depth === 0) break;
      if (pair && "[{".includes(token)) depth++;
      if (pair && "]}".includes(token)) depth--;
      if (!/^[\s#]/.test(token)) valueEnd = end;
    }
    if (header) table = splitKey(header[1]);
    statements.push({
      type: header ? "header" : pair ? "pair" : "other",
      table,
      key: header ? table : pair ? [...table, ...splitKey(pair[1])] : [],
      start,
      value: pair ? [pair[0].length, valueEnd - start] : undefined,
      text: text.slice(start, end),
    });
    start = end;
  }
  return statements;
}

const splitKey = (key = ""): string[] =>
  (key.match(KEY_PART) ?? []).map((part) => (/^["']/.test(part) ? String(parse(`k = ${part}`).k) : part));

/** The comment lines directly above a statement belong to it. */
function firstCommentAbove(statements: readonly Statement[], index: number): number {
  let first = index;
  while (statements[first - 1]?.type === "other" && statements[first - 1]?.text.includes("#")) first--;
  return first;
}

const startsWith = (key: readonly string[], start: readonly string[]): boolean =>
  start.every((part, index) => key[index] === part);
const join = (statements: readonly Statement[]): string => statements.map(({ text }) => text).join("");
const lineEnd = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const endLine = (text: string, eol: string): string =>
  text === "" || text.endsWith("\n") ? text : text + eol;
const endParagraph = (text: string, eol: string): string =>
  text === "" || text.endsWith(eol + eol) ? text : endLine(text, eol) + eol;
