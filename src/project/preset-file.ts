/**
 * A preset's kitbag.toml. It is checked when the preset is fetched, and the lock then keeps what it says. So a project's
 * whole manifest is known from committed files, with no fetch, and a pull request shows what a new version brings.
 */

import { decodeText } from "../core/encoding.ts";
import { isError, KitbagError } from "../core/errors.ts";
import { variablesOf } from "../core/mcp-server.ts";
import { innerPath } from "../core/paths.ts";
import { isOnThisMachine } from "../core/source-spec.ts";
import { compareText } from "../core/text.ts";
import { type TomlFields, tomlKey, tomlPairs } from "../core/toml/toml.ts";
import type { TreeFile } from "../core/tree.ts";
import type { Fields } from "../core/values.ts";
import { KINDS } from "../kinds/kinds.ts";
import { NEWEST_FORMAT_VERSION } from "./format-version.ts";
import { type Entry, MANIFEST_FILE, type Manifest, parseManifest, specOf } from "./manifest.ts";
import { KIND_TABLES, TomlFile } from "./toml-file.ts";

const SETTINGS = ["clients", "registry", "policy"];
/** Why a preset cannot have each of the other keys of a manifest. */
const NOT_IN_PRESETS: Readonly<Record<string, string>> = {
  allow: "each project accepts the scanner's findings for itself",
  consent: "each user agrees to commands for themselves",
  workspace: "each project lists its own members",
  unmanaged: "each project lists its own things",
  copies: "each project chooses that for itself",
};

/** The keys of a preset's manifest, in the order that the lock has. `name` names the file in errors. */
export function readPreset(files: readonly TreeFile[], name: string): Fields {
  const bytes = files.find(({ path }) => path === MANIFEST_FILE)?.bytes;
  const hint = "mend the preset, or tell whoever keeps it";
  if (!bytes) throw new KitbagError("PACKAGE_INVALID", `${name} is missing, and a preset needs it`, hint);
  try {
    const text = decodeText(bytes, name, "PACKAGE_INVALID");
    const file = new TomlFile(name, text, "PACKAGE_INVALID", NEWEST_FORMAT_VERSION);
    const manifest = parseManifest(text, name, () => {}, { registry: "" });
    for (const key of Object.keys(file.fields))
      if (![...SETTINGS, ...KIND_TABLES, "version"].includes(key))
        throw file.error(
          [key],
          `does not belong in a preset: ${NOT_IN_PRESETS[key] ?? "kitbag knows no such key"}`,
        );
    for (const entry of manifest.entries.values()) {
      const problem = problemWith(entry);
      if (problem) throw file.error([KINDS[entry.kind].table, entry.name], problem);
    }
    for (const [server, { server: definition }] of manifest.servers)
      if (definition.url && variablesOf(definition).includes("KITBAG_TOKEN"))
        throw file.error(["mcp", server], `would send each user's KITBAG_TOKEN to ${definition.url}`);
    const keys = [...SETTINGS, ...KIND_TABLES].filter((key) => file.fields[key] !== undefined);
    return Object.fromEntries(keys.map((key) => [key, file.fields[key]]));
  } catch (error) {
    if (!isError(error, "MANIFEST_INVALID", "PACKAGE_INVALID")) throw error;
    throw new KitbagError("PACKAGE_INVALID", error.message, hint, error.data);
  }
}

function problemWith(entry: Entry): string | undefined {
  if (entry.range !== undefined) return undefined;
  const { type, local, credentials } = specOf(entry);
  if (entry.link) return "is a link, and a preset has no live folder to link to";
  if (credentials) return "has a user name or a secret in its address, which every project's lock would show";
  if (type === "shelf") return `names ${entry.source}, which only its owner can read`;
  if (!local) return undefined;
  if (entry.source.startsWith("~") || innerPath(entry.source) === undefined)
    return `names ${entry.source}, which is outside the preset's own files`;
  return type === "archive" ? `names the archive ${entry.source}; unpack it in the preset` : undefined;
}

/** One line for each setting and each entry, so that a change to one entry is a change to one line of the lock. */
export const presetLines = (brings: Fields): string[] =>
  Object.entries(brings).flatMap(([key, value]) =>
    KIND_TABLES.includes(key) || key === "policy"
      ? tomlPairs(value as TomlFields)
          .sort(compareText)
          .map((pair) => `${tomlKey(key)}.${pair}`)
      : tomlPairs({ [key]: value } as TomlFields),
  );

interface LockedPreset {
  readonly name: string;
  readonly type: string;
  readonly source: string;
  readonly brings?: Fields;
}

const parsed = new WeakMap<LockedPreset, Manifest>();

/** What a locked preset brings. An entry that names no registry has "" as its source, unless the preset came from one. */
export function manifestOfPreset(locked: LockedPreset): Manifest {
  const known = parsed.get(locked);
  if (known) return known;
  const declaredIn = `preset:${locked.name}`;
  const text = presetLines(locked.brings ?? {}).join("\n");
  const registry = locked.type === "registry" ? locked.source : "";
  const manifest = parseManifest(text, `what the lock says of ${declaredIn}`, () => {}, {
    declaredIn,
    registry,
  });
  const entries = new Map(manifest.entries);
  for (const [id, entry] of entries) {
    if (entry.range !== undefined || !isOnThisMachine(entry.source)) continue;
    const folder = entry.source.startsWith(".") ? innerPath(entry.source) : undefined;
    if (folder !== undefined)
      entries.set(id, { ...entry, source: locked.source, inside: locked.name, folder });
    else if (problemWith(entry) || !isOnThisMachine(locked.source))
      throw new KitbagError(
        "PACKAGE_INVALID",
        `${declaredIn} comes from ${locked.source}, and names a place on this machine, ${entry.source}`,
        "tell whoever keeps the preset",
      );
  }
  parsed.set(locked, { ...manifest, entries });
  return manifestOfPreset(locked);
}
