/** kitbag.toml: what is wanted. People edit it too, so kitbag changes single entries and keeps the rest. */
import { clientIds } from "./clients.ts";
import { refuseNewer } from "./errors.ts";
import { idOf, isLinkable, KIND_NAMES, KINDS, type Named, type PackageId } from "./kinds.ts";
import { type Server, usesFolder } from "./mcp-server.ts";
import { isFolderName, joinPath } from "./paths.ts";
import { type Rules, readRules } from "./policy.ts";
import { isCommitId, isRefName, parseSource, type Reading, type SourceSpec } from "./source-spec.ts";
import { TableReader } from "./table-reader.ts";
import { closest } from "./text.ts";
import { parseToml, type TomlValue, tomlKey, tomlValue } from "./toml.ts";
import { addTopLevel, editTable } from "./toml-edit.ts";
import { DIGEST } from "./tree.ts";

export const MANIFEST_FILE = "kitbag.toml";
const VERSION = 1;
export const TOP_KEYS = [
  "version",
  "clients",
  "policy",
  "allow",
  ...KIND_NAMES.map((kind) => KINDS[kind].table),
];
export const ENTRY_KEYS = ["source", "path", "ref", "pin", "package", "link", "category", "clients"] as const;

export interface Entry extends Named {
  readonly source: string;
  /** The package's folder in the source. Without it, the package is found by name. */
  readonly path?: string;
  readonly ref?: string;
  /** The commit, or for another source the digest, that `update` leaves it at. */
  readonly pin?: string;
  /** Its name in the source, where it is installed under another. */
  readonly package?: string;
  readonly link?: true;
  readonly category?: string;
  /** In place of the manifest's clients. */
  readonly clients?: readonly string[];
}

/** An MCP server that the manifest describes itself. One that it takes from a plugin is an Entry. */
export interface OwnServer {
  readonly server: Server;
  readonly clients?: readonly string[];
}

export interface Manifest extends Rules {
  readonly clients?: readonly string[];
  readonly servers: ReadonlyMap<string, OwnServer>;
  readonly entries: ReadonlyMap<PackageId, Entry>;
}

export function parseManifest(
  text: string,
  file: string,
  warn: (message: string) => void,
  global = false,
): Manifest {
  const fields = parseToml(text, file, "MANIFEST_INVALID");
  refuseNewer(file, fields.version, VERSION);
  const top = new TableReader({ name: file, text, code: "MANIFEST_INVALID" }, [], fields);
  if ((fields.version ?? VERSION) !== VERSION) throw top.error("version", `must be ${VERSION}`);
  for (const key of top.unknownKeys(TOP_KEYS)) {
    // Reading past a mistyped `[skils]` would uninstall everything in it.
    const meant = /^mcp[-_]?servers$/i.test(key) ? "mcp" : closest(key, TOP_KEYS);
    if (meant) throw top.error(key, `is not a known key; did you mean "${meant}"?`);
    warn(`${top.place(key)}: this kitbag does not use "${key}", and leaves it as it is`);
  }

  const entries = new Map<PackageId, Entry>();
  const servers = new Map<string, OwnServer>();
  const notATable = (name: string): string =>
    `must name its source, as in ${tomlKey(name)} = { source = "owner/repo" }; this kitbag reads no registry`;
  for (const [named, table] of top.packages(notATable)) {
    if (KINDS[named.kind].pluginPart && !table.has("source")) {
      const server = table.server(["clients"]);
      if (usesFolder(server, "PACKAGE_ROOT") || usesFolder(server, "PACKAGE_DATA"))
        throw table.error(undefined, "names a package's folder, and belongs to no package");
      servers.set(named.name, { server, clients: readClients(table) });
      continue;
    }
    if (KINDS[named.kind].globalOnly && !global) {
      const hint = "delete the entry, and `kitbag add` it from its source";
      throw table.error(undefined, "belongs in your personal manifest, as every integration does", hint);
    }
    table.allowOnly(ENTRY_KEYS);
    const entry: Entry = {
      ...named,
      source: table.required("source", table.text("source")),
      path: table.path("path"),
      ref: table.text("ref", "a branch, tag or commit", isRefName),
      pin: table.text("pin", "a full commit id or a digest", (text) => isCommitId(text) || DIGEST.test(text)),
      package: table.text("package"),
      link: table.flag("link"),
      category: table.text("category", "one folder's name", isFolderName),
      clients: readClients(table),
    };
    const { type, readings } = table.within("source", () => parseSource(entry.source));
    if (entry.ref && type !== "git" && type !== "url") throw table.error("ref", "needs a git source");
    if (entry.ref && readings[0].ref) throw table.error("ref", "repeats the ref in the source");
    if (entry.pin && type === "folder") throw table.error("pin", "cannot hold a local folder still");
    if (entry.link && type !== "folder") throw table.error("link", "needs a local folder as the source");
    if (entry.link && !isLinkable(entry.kind))
      throw table.error("link", "works only for a package that is a folder");
    if (entry.link && entry.package) throw table.error("link", "cannot rename the package");
    entries.set(idOf(named), entry);
  }
  return { clients: readClients(top), entries, servers, ...readRules(top) };
}

function readClients(table: TableReader): string[] | undefined {
  const typed = table.list("clients");
  if (typed?.length === 0) throw table.error("clients", "must name at least one client");
  return typed && table.within("clients", () => clientIds(typed));
}

/** The entry's source, with its `ref` and `path` keys folded in. */
export function specOf({ source, ref, path }: Entry): SourceSpec {
  const spec = parseSource(source);
  const fold = (reading: Reading): Reading => ({
    ...reading,
    ref: ref ?? reading.ref,
    path: path === undefined ? reading.path : joinPath(reading.path, path),
  });
  const [first, ...others] = spec.readings;
  return { ...spec, type: ref ? "git" : spec.type, readings: [fold(first), ...others.map(fold)] };
}

/** `text`, which reads as `before`, changed to read as `after`. */
export function editManifest(text: string, before: Manifest, after: Manifest): string {
  let result = !before.clients && after.clients ? addTopLevel(text, "clients", after.clients) : text;
  for (const kind of KIND_NAMES) {
    const changes = new Map<string, TomlValue | undefined>();
    for (const [id, entry] of before.entries) {
      if (entry.kind === kind && !after.entries.has(id)) changes.set(entry.name, undefined);
    }
    for (const [id, entry] of after.entries) {
      const old = before.entries.get(id);
      if (entry.kind !== kind || old === entry) continue;
      if (!old || tomlValue(fieldsOf(old)) !== tomlValue(fieldsOf(entry)))
        changes.set(entry.name, fieldsOf(entry));
    }
    if (KINDS[kind].pluginPart) {
      for (const name of before.servers.keys())
        if (!changes.has(name) && !after.servers.has(name)) changes.set(name, undefined);
      for (const [name, own] of after.servers)
        if (before.servers.get(name) !== own) changes.set(name, { ...own.server, clients: own.clients });
    }
    result = editTable(result, KINDS[kind].table, changes, KINDS[kind].pluginPart);
  }
  const labels = after.allow ? [...(before.allow?.keys() ?? []), ...after.allow.keys()] : [];
  const changed = labels.filter(
    (label) => String(before.allow?.get(label)) !== String(after.allow?.get(label)),
  );
  return editTable(result, "allow", new Map(changed.map((label) => [label, after.allow?.get(label)])));
}

const fieldsOf = (entry: Entry): TomlValue =>
  Object.fromEntries(ENTRY_KEYS.map((key) => [key, key === "path" && entry.path === "" ? "." : entry[key]]));
