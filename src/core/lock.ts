/**
 * kitbag.lock: exactly what is installed. The same packages give the same bytes on every machine,
 * and each package is one sorted block, so that branches which add different packages merge.
 */
import { refuseNewer } from "./errors.ts";
import { idOf, KINDS, type Named, type PackageId } from "./kinds.ts";
import { type Entry, specOf } from "./manifest.ts";
import { baseOf, parentOf } from "./paths.ts";
import { isCommitId, isRefName, parseSource, SOURCE_TYPES, type SourceType } from "./source-spec.ts";
import { TableReader } from "./table-reader.ts";
import { compareText } from "./text.ts";
import { parseToml, tomlKey, tomlPairs } from "./toml.ts";
import { DIGEST } from "./tree.ts";

export const LOCK_FILE = "kitbag.lock";
const VERSION = 1;
const KEYS = [
  "type",
  "source",
  "ref",
  "path",
  "package",
  "link",
  "version",
  "commit",
  "digest",
  "renamed-digest",
];

/** A source, pinned. */
export interface Origin {
  readonly type: SourceType;
  readonly source: string;
  readonly ref?: string;
  readonly commit?: string;
}

export interface Locked extends Named, Origin {
  readonly path: string;
  readonly package?: string;
  readonly link?: true;
  readonly version?: string;
  /** Of the package in its source. A link has none: it is whatever its folder holds now. */
  readonly digest?: string;
  /** Of the package after its `name` was rewritten, so that a committed copy is known without a fetch. */
  readonly renamedDigest?: string;
}

export type Lock = ReadonlyMap<PackageId, Locked>;

export function parseLock(text: string, file: string): Lock {
  const fields = parseToml(text, file, "LOCK_INVALID");
  refuseNewer(file, fields.version, VERSION);
  const top = new TableReader({ name: file, text, code: "LOCK_INVALID" }, [], fields);
  if (fields.version !== VERSION) throw top.error("version", "is missing or wrong, so the lock is damaged");
  top.allowOnly(["version", ...Object.values(KINDS).map(({ table }) => table)]);

  const lock = new Map<PackageId, Locked>();
  for (const [named, table] of top.packages(() => "must be a table")) {
    table.allowOnly(KEYS);
    const digestAt = (key: string): string | undefined =>
      table.text(key, "a digest", (text) => DIGEST.test(text));
    const type = table.required(
      "valid type",
      SOURCE_TYPES.find((known) => known === table.text("type")),
    );
    const source = table.required("source", table.text("source"));
    const commit = table.text("commit", "a full commit id", isCommitId);
    const link = table.flag("link");
    const spec = table.within("source", () => parseSource(source));
    const fits = spec.local ? type === "folder" || type === "archive" : type !== "folder";
    if (!fits) throw table.error("type", "does not fit the source");
    if (link && type !== "folder") throw table.error("link", "needs a local folder as the source");
    lock.set(idOf(named), {
      ...named,
      type,
      source,
      link,
      ref: table.text("ref", "a branch, tag or commit", isRefName),
      path: table.path("path") ?? "",
      package: table.text("package"),
      version: table.text("version"),
      commit: type === "git" ? table.required("commit", commit) : undefined,
      digest: link ? undefined : table.required("digest", digestAt("digest")),
      renamedDigest: digestAt("renamed-digest"),
    });
  }
  return lock;
}

export function formatLock(lock: Lock): string {
  const blocks = [...lock].sort(([a], [b]) => compareText(a, b)).map(([, locked]) => formatLocked(locked));
  return [`# Written by kitbag; commit it and do not edit it.\nversion = ${VERSION}\n`, ...blocks].join("\n");
}

export function formatLocked(locked: Locked): string {
  const { type, source, ref, path, link, version, commit, digest } = locked;
  const pairs = tomlPairs({
    type,
    source,
    ref,
    path: path || undefined,
    package: locked.package,
    link,
    version,
    commit,
    digest,
    "renamed-digest": locked.renamedDigest,
  });
  return `[${KINDS[locked.kind].table}.${tomlKey(locked.name)}]\n${pairs.join("\n")}\n`;
}

/** Whether the lock's answer is one to the manifest's question. `record` spells a location as the lock does. */
export function satisfies(locked: Locked, entry: Entry, record: (location: string) => string): boolean {
  const spec = specOf(entry);
  // A spelling may point at the entry file, and the lock always at its folder.
  const folderOf = (path = ""): string => (baseOf(path) === KINDS[entry.kind].entry ? parentOf(path) : path);
  const location =
    spec.local && spec.location !== locked.source ? record(folderOf(spec.location)) : spec.location;
  // An entry without `path` asks for its package by name, anywhere below the path in its source.
  const isAt = (path: string): boolean =>
    locked.path === path || (entry.path === undefined && (path === "" || locked.path.startsWith(`${path}/`)));
  return (
    location === locked.source &&
    entry.package === locked.package &&
    entry.link === locked.link &&
    spec.readings.some(({ ref, path }) => ref === locked.ref && isAt(folderOf(path)))
  );
}

/** Where a package comes from, for people. */
export function describeOrigin({ source, ref, path }: Pick<Entry, "source" | "ref" | "path">): string {
  return `${source}${ref ? `#${ref}` : ""}${path ? ` (${path})` : ""}`;
}
