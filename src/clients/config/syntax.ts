/**
 * How named entries are read from, put into and dropped from a file that belongs to somebody else.
 * Every other byte stays, and dropping what was put gives back the first text.
 */
import { KitbagError } from "../../core/errors.ts";
import type { FieldChange, KeyPath } from "../../core/toml/field-changes.ts";
import type { Fields } from "../../core/values.ts";
import type { Excerpt } from "./excerpt.ts";

/** The name of the syntax of instruction files. */
export const MARKDOWN = "markdown";

/** A syntax is named by its language, then ":" and the table that holds the entries, as in "json:mcpServers". */
export const tableOf = (syntax: string): string => syntax.split(":")[1] ?? "";

/** A table inside others has their names before its own, each encoded as in a URL and with "/" between them. */
export const pathOfTable = (table: string): string[] =>
  table ? table.split("/").map(decodeURIComponent) : [];

/** The same table in the part of the user's own file that is for one project. */
export const inProjectTable = (syntax: string, project: string): string =>
  syntax.replace(":", () => `:projects/${encodeURIComponent(project.replaceAll("\\", "/"))}/`);
export const isProjectTable = (syntax: string): boolean => tableOf(syntax).startsWith("projects/");

/** Release 0.1.0 edited only these tables, and one of them at most in any file. */
const FIRST_TABLES = ["", "mcpServers", "servers", "mcp", "mcp_servers"];

/** What follows a file's key in the receipt to name one of its tables, as in ".gemini/settings.json#hooks". */
export const tableSuffix = (syntax: string): string =>
  FIRST_TABLES.includes(tableOf(syntax)) ? "" : `#${tableOf(syntax)}`;

/** The key of the file that a table's key in the receipt names. */
export const fileKeyOf = (tableKey: string, syntax: string): string =>
  tableKey.slice(0, tableKey.length - tableSuffix(syntax).length);

export interface ParsedEntry {
  readonly value: unknown;
  /** Somebody wrote a comment inside it, which replacing it would lose. */
  readonly commented?: boolean;
  /** For a block, its text as it stands in the file. */
  readonly text?: string;
}

/** How a file looked before kitbag's first entry went in, so that removing the last entry can restore it. */
export interface Shape {
  /** The white space at the place where it went. */
  readonly gap?: string;
  /** The table for such entries was not there. */
  readonly lacksTable?: boolean;
  /** How many of the tables around that one were there. */
  readonly outerTables?: number;
  /** All of the text, where it held no document yet. */
  readonly blank?: string;
  /** The entries that were empty arrays, and so stay when their last element goes. */
  readonly emptyArrays?: readonly string[];
}

export interface Syntax {
  /**
   * `excerpt` and `read` throw if the text is damaged, and `file` names it in the error. The other methods take only
   * text that passed, and give the same result on an excerpt as on the whole file.
   */
  excerpt(text: string, file: string): Excerpt;
  read(text: string, file: string): Map<string, ParsedEntry>;
  put(text: string, name: string, value: unknown): string;
  /** Changes single keys of an entry that is there. Absent where entries have no keys. */
  change?(text: string, name: string, changes: readonly FieldChange[]): string;
  /**
   * Replaces one element of an array of tables, adds one if `index` is past the end, or removes one if `value` is
   * undefined. `path` starts with an entry's name, so `["PreToolUse"]` in the table `hooks` is `hooks.PreToolUse[]`.
   * A missing array is created. The caller checks with `read` that no value of another type is in its way.
   */
  setElement?(text: string, path: KeyPath, index: number, value: Fields | string | undefined): string;
  countComments?(text: string): number;
  /** Where a client knows elements by their position, this one stands in for a removed element that others follow. */
  readonly filler?: Fields;
  drop(text: string, name: string): string;
  shapeOf(text: string): Shape;
  /** Undoes the shape's changes in `text`, which is `before` with the last of kitbag's entries dropped. */
  restore(text: string, before: string, shape: Shape): string;
}

export const damaged = (file: string, line: number, problem: string): KitbagError =>
  new KitbagError("CONFIG_INVALID", `${file}:${line}: ${problem}`);

/** Unlike `trimEnd`, this keeps U+00A0, which can be half of a character in a file that is edited as bytes. */
export function trimSpaceEnd(text: string): string {
  let end = text.length;
  while (end > 0 && " \t\r\n".includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

/** For a syntax whose entries go at the end of the file. */
export const APPENDING: Pick<Syntax, "shapeOf" | "restore"> = {
  shapeOf: (text) => ({ gap: text.slice(trimSpaceEnd(text).length) }),
  restore(text, before, { gap }) {
    const kept = trimSpaceEnd(text);
    const wasLast = before.startsWith(kept);
    // A file that was empty and has since gained text keeps the line end that came with that text.
    return gap !== undefined && wasLast && (kept === "" || /^\s*$/.test(gap)) ? kept + gap : text;
  },
};
