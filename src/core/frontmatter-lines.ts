/** Two readers of frontmatter lines that need no YAML parser: an exact one and a forgiving one. */
import type { Fields } from "./values.ts";

const PAIR = /^( *)([A-Za-z][\w-]{0,63}):(?: +(.*))?$/;
const PLAIN = /^[^\s\-?:,[\]{}#&*!|>'"%@`]/;
const ODD = /[\p{Cc}\u2028\u2029\uFEFF]/u;

/**
 * Reads maps of one-line scalars, nested up to a few levels, exactly as YAML's failsafe schema does.
 * Gives undefined for anything else, valid or not.
 */
export function readPlainLines(rows: readonly string[]): Fields | undefined {
  const top: Record<string, unknown> = {};
  const levels = [{ indent: 0, fields: top }];
  let opened: Record<string, unknown> | undefined;
  for (const row of rows) {
    if (row === "") continue;
    const [, spaces = "", key, raw] = (!ODD.test(row) && PAIR.exec(row)) || [];
    if (key === undefined || levels.length > 8) return undefined;
    if (opened) {
      if (spaces.length <= (levels.at(-1)?.indent ?? 0)) return undefined;
      levels.push({ indent: spaces.length, fields: opened });
    }
    while (spaces.length < (levels.at(-1)?.indent ?? 0)) levels.pop();
    const level = levels.at(-1);
    if (level?.indent !== spaces.length || Object.hasOwn(level.fields, key)) return undefined;
    opened = raw ? undefined : {};
    level.fields[key] = raw ? plainScalar(raw) : opened;
    if (level.fields[key] === undefined) return undefined;
  }
  return opened ? undefined : top;
}

function plainScalar(raw: string): string | undefined {
  if (/^("[^"\\]*"|'[^']*')$/.test(raw)) return raw.slice(1, -1);
  return PLAIN.test(raw) && !/: | #|[:\s]$/.test(raw) ? raw : undefined;
}

/** Reads each top-level `key: value` of a block that is not YAML. Indented lines continue a value. */
export function readLooseLines(rows: readonly string[]): Fields {
  const parts = new Map<string, string[]>();
  const margin = /^\s*/.exec(rows.find((row) => /^\s*[^\s#]/.test(row)) ?? "")?.[0] ?? "";
  let current: string[] | undefined;
  for (const full of rows) {
    const row = full.startsWith(margin) ? full.slice(margin.length) : full;
    const [, key, value = ""] = /^["']?([A-Za-z][\w-]*)["']?\s*[:\uFF1A](.*)$/.exec(row) ?? [];
    if (key !== undefined) {
      current = [value.trim()];
      parts.set(key, current);
    } else if (!row.startsWith("#")) current?.push(row.trim());
  }
  return Object.fromEntries([...parts].map(([key, lines]) => [key, looseScalar(key, lines)]));
}

function looseScalar(key: string, [first = "", ...rest]: readonly string[]): string {
  if (/^[|>][+-]?\d?$/.test(first)) return rest.join(first.startsWith("|") ? "\n" : " ").trim();
  // A name is one line, so a stray line below it must not become part of a folder's name.
  const text =
    key === "name" ? first.replace(/\s#.*/, "").trim() || (rest[0] ?? "") : [first, ...rest].join(" ").trim();
  if (/^'.*'$/.test(text)) return text.slice(1, -1).replaceAll("''", "'");
  return /^".*"$/.test(text) ? text.slice(1, -1).replace(/\\(["\\])/g, "$1") : text;
}
