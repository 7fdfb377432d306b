/**
 * Changes entries in a TOML file that a person wrote, and keeps every other byte.
 *
 * The text is cut into statements and only whole statements are added, replaced or dropped, so
 * comments, order and line ends survive and a batch of thousands costs one pass. The text must
 * already have parsed as TOML.
 */
import { parse } from "smol-toml";
import { compareText, endLine, endParagraph, lineEnd } from "./text.ts";
import { type TomlFields, type TomlValue, tomlKey, tomlPairs, tomlValue } from "./toml.ts";
import { dropStatements, join, type Statement, scan } from "./toml-scan.ts";
import { groupBy, isFields } from "./values.ts";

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

/** Adds `[key]` and its fields at the end. */
export function appendTable(text: string, key: readonly string[], fields: TomlFields): string {
  const eol = lineEnd(text);
  const lines = [`[${key.map(tomlKey).join(".")}]`, ...tomlPairs(fields)];
  return endParagraph(text, eol) + lines.map((line) => line + eol).join("");
}

/** Sets entries of a top-level table, and removes those given as undefined. With `spread`, a new entry is a table of its own. */
export function editTable(
  text: string,
  table: string,
  changes: ReadonlyMap<string, TomlValue | undefined>,
  spread = false,
): string {
  if (changes.size === 0) return text;
  const eol = lineEnd(text);
  const statements = scan(text);
  const inTable = statements.filter(({ key }) => key[0] === table);
  const inline = inTable.find(({ type, key }) => type === "pair" && key.length === 1);
  if (inline) return editTable(unfold(text, inline, table, eol), table, changes, spread);

  const byName = groupBy(inTable, ({ key }) => key[1]);
  const added: [string, TomlValue][] = [];
  for (const [name, value] of changes) {
    const parts = byName.get(name) ?? [];
    const [first] = parts;
    if (value !== undefined && first?.value && first.key.length === 2) {
      first.text = first.text.slice(0, first.value[0]) + tomlValue(value) + first.text.slice(first.value[1]);
    } else if (isFields(value) && first?.type === "header") {
      editOwnTable(parts, value as TomlFields, eol);
    } else {
      dropStatements(statements, parts);
      if (value !== undefined) added.push([name, value]);
    }
  }
  added.sort(([a], [b]) => compareText(a, b));
  if (spread)
    return added.reduce(
      (all, [name, value]) => appendTable(all, [table, name], value as TomlFields),
      join(statements),
    );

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
function editOwnTable(parts: readonly Statement[], fields: TomlFields, eol: string): void {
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

/** The comment lines directly above a statement belong to it. */
function firstCommentAbove(statements: readonly Statement[], index: number): number {
  let first = index;
  while (statements[first - 1]?.type === "other" && statements[first - 1]?.text.includes("#")) first--;
  return first;
}
