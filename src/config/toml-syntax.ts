/** Entries in one table of a TOML file. Each is a table of its own at the end, unless the file keeps them inline. */
import { parseToml, type TomlFields, tomlKey, tomlValue } from "../core/toml.ts";
import { appendTable } from "../core/toml-edit.ts";
import { dropStatements, join, lineOfKey, membersAt, scan, startsWith } from "../core/toml-scan.ts";
import { isFields } from "../core/values.ts";
import { APPENDING, damaged, type Syntax } from "./syntax.ts";

const STRINGS = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/g;

export function tomlSyntax(table: string): Syntax {
  /** Where the braces of `table = { … }` open, if the file is written so. */
  const inlineAt = (text: string): number | undefined => {
    const pair = scan(text).find(({ type, key }) => type === "pair" && String(key) === table);
    return pair?.value && pair.start + pair.value[0];
  };

  function drop(text: string, name: string): string {
    const open = inlineAt(text);
    if (open === undefined) {
      const statements = scan(text);
      dropStatements(
        statements,
        statements.filter(({ key }) => startsWith(key, [table, name])),
      );
      return join(statements);
    }
    const members = membersAt(text, open);
    const index = members.findIndex(({ key }) => key === name);
    const [previous, member, next] = [-1, 0, 1].map((step) => members[index + step]);
    if (!member) return text;
    const end = previous ? member.end : (next?.start ?? member.end);
    return drop(text.slice(0, previous?.end ?? member.start) + text.slice(end), name);
  }

  return {
    ...APPENDING,
    drop,

    read(text, file) {
      const entries = parseToml(text, file, "CONFIG_INVALID")[table] ?? {};
      if (!isFields(entries)) throw damaged(file, lineOfKey(text, [table]), `${table} must be a table`);
      const statements = scan(text);
      const commented = statements.flatMap(({ type, key, text: line }, index) => {
        if (!line.replace(STRINGS, "").includes("#")) return [];
        // A comment on a line of its own belongs to an entry only between two of its lines.
        const next =
          type === "other" ? statements.slice(index).find((one) => one.type !== "other") : undefined;
        const owner = type !== "other" ? key : next?.type === "pair" && next.table.length > 1 ? next.key : [];
        return owner[0] === table ? [owner[1]] : [];
      });
      return new Map(
        Object.entries(entries).map(([name, value]) => [
          name,
          { value, commented: commented.includes(name) },
        ]),
      );
    },

    put(text, name, value) {
      const fields = value as TomlFields;
      const rest = drop(text, name);
      const open = inlineAt(rest);
      if (open === undefined) return appendTable(rest, [table, name], fields);
      const last = membersAt(rest, open).at(-1);
      const at = last?.end ?? open + 1;
      return `${rest.slice(0, at)}${last ? ", " : ""}${tomlKey(name)} = ${tomlValue(fields)}${rest.slice(at)}`;
    },
  };
}
