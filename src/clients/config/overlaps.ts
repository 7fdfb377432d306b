/**
 * Finds what, in the other files that a client reads, changes or hides something that kitbag wrote.
 * Each message reads as a sentence after the client's name.
 */

import { type ParseError, parse } from "jsonc-parser";
import { isError } from "../../core/errors.ts";
import { listSome } from "../../core/text.ts";
import { isSameValue, leafPaths } from "../../core/toml/field-changes.ts";
import { parseToml } from "../../core/toml/toml.ts";
import { type Fields, isFields, isStrings, remember, valueAt } from "../../core/values.ts";
import { filesOf } from "../client-files.ts";
import { managedParts } from "../server-settings.ts";
import { DIALECTS } from "./dialects.ts";
import { holdsOnlyMarks } from "./markdown-syntax.ts";
import { tableOf, tableSuffix } from "./syntax.ts";

export interface ClientDisk {
  /** Undefined for the personal scope. */
  readonly project?: string;
  /** The absolute path for a template of `client-files.ts`, unless it is of no use in this scope. */
  locate(template: string): string | undefined;
  /** The path as the user knows it. */
  show(path: string): string;
  /** Undefined where there is no such file. */
  read(path: string): string | undefined;
}

/** `value` is what kitbag wrote at `name` in `path`. An entry in any table but that of servers has no overlaps. */
export function serverOverlaps(
  client: string,
  { path: file, syntax, name, value: entry }: { path: string; syntax: string; name: string; value: Fields },
  disk: ClientDisk,
): string[] {
  const { mcp } = filesOf(client);
  if (!mcp || tableSuffix(syntax) !== "") return [];
  const table = tableOf(DIALECTS[mcp.dialect].syntax);
  const messages: string[] = [];
  const fieldsOf = (path: string | undefined): Fields => readFields(path, disk, messages);

  const merged = (mcp.merges ?? []).flatMap((template) => disk.locate(template) ?? []);
  for (const [index, other] of merged.entries()) {
    const namesake = other === file ? undefined : valueAt(fieldsOf(other), table, name);
    if (!isFields(namesake)) continue;
    const [guarded = {}] = managedParts(namesake, []);
    const isStronger = index > merged.indexOf(file);
    const inherited = leafPaths(guarded).filter((path) => {
      const ours = valueAt(entry, ...path);
      return ours === undefined || (isStronger && !isSameValue(ours, valueAt(guarded, ...path)));
    });
    if (inherited.length > 0)
      messages.push(
        `merges the "${name}" of ${disk.show(other)} with the one in ${disk.show(file)}, and takes ${listSome(inherited.map((path) => path.join(".")))} from there; rename or remove one of them`,
      );
  }

  if (mcp.keepsPrivateEntries && disk.project) {
    const personal = mcp.user?.reads.map(disk.locate).find((path) => path && isThere(path, disk));
    if (personal && valueAt(fieldsOf(personal), "projects", disk.project, table, name))
      messages.push(
        `uses your own "${name}" for this project, from ${disk.show(personal)}, in place of the one in ${disk.show(file)}; remove yours to use the project's`,
      );
  }

  if (mcp.readsBareEntries && disk.project) {
    const bare = Object.entries(fieldsOf(file)).flatMap(([key, value]) =>
      typeof (valueAt(value, "command") ?? valueAt(value, "url")) === "string" ? key : [],
    );
    if (bare.length > 0)
      messages.push(
        `ignores ${listSome(bare)} at the top of ${disk.show(file)} once that file has "${table}"; move each into that table`,
      );
  }
  return messages;
}

/** `file` is the instruction file that has kitbag's blocks for this client. */
export function instructionOverlaps(client: string, file: string, disk: ClientDisk): string[] {
  const { instructions, mcp } = filesOf(client);
  const messages: string[] = [];
  const { by, whenEmpty, remedy, files = [] } = instructions?.hidden ?? {};
  const hider = by && files.map(disk.locate).includes(file) ? disk.locate(by) : undefined;
  const hiderText = hider && disk.read(hider);
  if (hider && hiderText !== undefined && (hiderText.trim() === "") === whenEmpty)
    messages.push(
      `does not read ${disk.show(file)} while ${disk.show(hider)} is there, so it misses the rules and the pointers to memories there; ${remedy}`,
    );

  const setting = instructions?.fallbackSetting;
  if (setting && disk.project) {
    const names = (mcp?.merges ?? [])
      .map((template) => readFields(disk.locate(template), disk, messages)[setting])
      .findLast(isStrings);
    const fallback = names?.map(disk.locate).find((path) => path && isThere(path, disk));
    const text = disk.read(file);
    if (fallback && fallback !== file && (text === undefined || holdsOnlyMarks(text)))
      messages.push(
        `reads ${disk.show(file)} in place of ${disk.show(fallback)}; move what you need from there`,
      );
  }
  return messages;
}

/** A file that cannot be read is there all the same, and `readFields` then says so. */
function isThere(path: string, disk: ClientDisk): boolean {
  try {
    return disk.read(path) !== undefined;
  } catch (error) {
    if (isError(error)) return true;
    throw error;
  }
}

/** Every server asks about the same files, so each is parsed once. A string says why the file could not be read. */
const parsedFiles = new WeakMap<ClientDisk, Map<string, Fields | string>>();

/** These files are not kitbag's to edit, so one that cannot be read gets a message and stops nothing. */
function readFields(path: string | undefined, disk: ClientDisk, messages: string[]): Fields {
  if (!path) return {};
  const parsed = remember(parsedFiles, disk, () => new Map<string, Fields | string>());
  const fields = remember(parsed, path, () => parseFile(path, disk));
  if (typeof fields !== "string") return fields;
  messages.push(`also reads ${disk.show(path)}, which kitbag could not check (${fields})`);
  return {};
}

function parseFile(path: string, disk: ClientDisk): Fields | string {
  try {
    const text = disk.read(path) ?? "";
    if (path.endsWith(".toml")) return parseToml(text, disk.show(path), "CONFIG_INVALID");
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors.length > 0) return "it is not valid JSON";
    return isFields(value) ? value : {};
  } catch (error) {
    if (isError(error)) return error.message;
    throw error;
  }
}
