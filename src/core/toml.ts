/** Reads and spells TOML for the manifest and the lock. Damage is an error with its line, never an empty file. */
import { parse, TomlError } from "smol-toml";
import { type ErrorCode, KitbagError } from "./errors.ts";
import type { Fields } from "./values.ts";

export type TomlValue =
  string | boolean | readonly string[] | { readonly [key: string]: TomlValue | undefined };

export function parseToml(text: string, file: string, code: ErrorCode): Fields {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const marker = /^(<{7}|={7}|>{7})( |\r?$)/m.exec(text);
    if (marker) {
      throw new KitbagError(
        code,
        `${file}:${lineAt(text, marker.index)}: a merge conflict is not resolved`,
        "delete the marker lines, keeping each package once from whichever side you want, then run `kitbag install`",
      );
    }
    const cause = error.message.replace(/^Invalid TOML document: /, "").replace(/\n.*/s, "");
    const row = text.split("\n")[error.line - 1] ?? "";
    let tip = "";
    if (/[\u2018\u2019\u201C\u201D]/.test(row)) tip = ' (use straight quotes: ")';
    else if (/"[^"]*\\/.test(row)) tip = " (write paths with /)";
    throw new KitbagError(code, `${file}:${error.line}: not valid TOML: ${cause}${tip}`);
  }
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

/** JSON's string escapes are all TOML's too; TOML also forbids a raw DEL. */
const tomlString = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007f");

export const tomlKey = (key: string): string => (/^[\w-]+$/.test(key) ? key : tomlString(key));

export function tomlValue(value: TomlValue): string {
  if (typeof value === "string") return tomlString(value);
  if (typeof value === "boolean") return String(value);
  if (Array.isArray(value)) return `[${value.map(tomlString).join(", ")}]`;
  return `{ ${tomlPairs(value as Record<string, TomlValue>).join(", ")} }`;
}

/** `key = value` for each field that is set. */
export const tomlPairs = (fields: Readonly<Record<string, TomlValue | undefined>>): string[] =>
  Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${tomlKey(key)} = ${tomlValue(value)}`,
  );
