/** The receipt: what kitbag wrote on this machine. It is how kitbag tells its own bytes from the user's. */

import * as v from "valibot";
import { fileKeyOf, isProjectTable } from "../clients/config/syntax.ts";
import { tryDecode } from "../core/encoding.ts";
import { KitbagError, refuseNewer } from "../core/errors.ts";
import { innerPath } from "../core/paths.ts";
import {
  anyTable,
  boolean,
  flag,
  mapOf,
  mapped,
  type Parsed,
  parseShape,
  text,
  textList,
} from "../core/shapes.ts";
import { compareText } from "../core/text.ts";
import type { FileRecord, Listing } from "../core/tree.ts";
import { tryJson, valueAt } from "../core/values.ts";
import { isBlank } from "../host/flush.ts";
import { type PackageId, splitId } from "../kinds/kinds.ts";
import type { Scope } from "./scope.ts";

const VERSION = 1;

const packageId = v.custom<PackageId>((id) => typeof id === "string" && splitId(id).kind !== undefined);

/** Each file is stored as `[path, hash, executable]`. */
const fileRows = mapped(v.array(v.tuple([text, text, boolean])), (rows) =>
  rows.map(([path, hash, executable]): FileRecord => ({ path, hash, executable })),
);

/** A folder, a link or a file that kitbag wrote. It has one of `digest`, `link` and `seal`. */
const targetRecord = v.object({
  package: packageId,
  /** The clients that it was put there for. */
  clients: textList,
  /** The locked digest that the content was made from, before anything was added for one client. */
  from: v.optional(text),
  /** It was adopted from another tool, and which version the user started from is not known. */
  baseUnknown: v.optional(flag),
  /** What the package's install command wrote there, and whether that command succeeded. */
  setup: v.optional(v.object({ made: fileRows, done: boolean })),
  /** For a folder that its kind has adapted, the hash of the variant. */
  variant: v.optional(text),
  digest: v.optional(text),
  link: v.optional(text),
  seal: v.optional(text),
});

/** One entry that kitbag put in a client's own file. */
const entryRecord = v.object({
  hash: text,
  owners: v.array(packageId),
  clients: textList,
  /** The digest of the MCP server that it stands for, to which the user has therefore agreed. */
  server: v.optional(text),
  /** The path of each key that kitbag wrote from the settings in the manifest. */
  settings: v.optional(v.array(textList)),
  /** The package whose output it is. It is stored only where it differs from `impliedPackage`. */
  package: v.optional(packageId),
  /** For an element of an array, the path of that array. */
  array: v.optional(textList),
});

const storedClientFile = v.object({
  syntax: text,
  shape: v.object({
    gap: v.optional(text),
    blank: v.optional(text),
    lacksTable: v.optional(boolean),
    outerTables: v.optional(v.number()),
    emptyArrays: v.optional(v.array(text)),
  }),
  /** Where kitbag made the file: how many folders it made above it. */
  made: v.optional(v.number()),
  entries: mapOf(text, entryRecord),
  /** By server, the keys that the user had added to an entry that is out of the file for now, as while it is disabled. */
  setAside: v.optional(anyTable()),
});

const clientFileRecord = mapped(storedClientFile, (file) => {
  const entries = new Map<string, EntryRecord>();
  for (const [name, entry] of file.entries)
    entries.set(name, { ...entry, package: entry.package ?? impliedPackage(file.syntax, name) });
  return { ...file, entries };
});

/** What the user said to a hook's or a plugin's commands. */
const consentRecord = v.object({
  /** The digest of the package that they were asked about. */
  digest: text,
  /** A hash of the files that can run, and one of each command. They are asked again only when one of these is new. */
  code: text,
  commands: v.array(text),
  isWithheld: v.optional(flag),
});

export type ConsentRecord = Parsed<typeof consentRecord>;
export type Consents = ReadonlyMap<PackageId, ConsentRecord>;

const receiptFile = v.object({
  version: v.literal(VERSION),
  targets: mapOf(text, targetRecord),
  inserts: v.optional(mapOf(text, clientFileRecord), {}),
  disabled: v.optional(
    mapOf(
      packageId,
      mapped(v.object({ agreed: textList }), ({ agreed }) => agreed),
    ),
    {},
  ),
  recalled: v.optional(v.array(packageId)),
  consents: v.optional(mapOf(packageId, consentRecord), {}),
  /** The files of each Tree, by its digest. */
  trees: v.optional(mapOf(text, fileRows), {}),
});

/** A copy of a Tree, a link to a real folder, or a generated file by the key in its seal. */
export type OutputContent = Listing | { readonly link: string } | { readonly seal: string };

export interface ReceiptRecord extends Omit<Parsed<typeof targetRecord>, "digest" | "link" | "seal"> {
  readonly content: OutputContent;
}
export type ClientFileRecord = Parsed<typeof clientFileRecord>;
export type EntryRecord = Parsed<typeof entryRecord> & { readonly package: PackageId };

/** Targets and inserts are by a path's key in its scope. */
export interface Receipt {
  readonly targets: ReadonlyMap<string, ReceiptRecord>;
  readonly inserts: ReadonlyMap<string, ClientFileRecord>;
  /** Each with the digests of its MCP servers that the user had agreed to. */
  readonly disabled: ReadonlyMap<PackageId, readonly string[]>;
  /** The disabled packages that kitbag hid because their version was recalled. They come back once it is not. */
  readonly recalled: ReadonlySet<PackageId>;
  readonly consents: Consents;
}

const NO_RECEIPT: Receipt = {
  targets: new Map(),
  inserts: new Map(),
  disabled: new Map(),
  recalled: new Set(),
  consents: new Map(),
};

/** A first receipt is not flushed, so a power cut can leave it blank. That is the same as having none. */
export function parseReceipt(bytes: Buffer | undefined, scope: Scope): Receipt {
  if (!bytes || isBlank(bytes)) return NO_RECEIPT;
  const file = scope.key(scope.receiptFile);
  const damaged = (): KitbagError => new KitbagError("STATE_INVALID", `${file} is damaged`);
  const json = tryJson(tryDecode(bytes) ?? "");
  refuseNewer(file, valueAt(json, "version"), VERSION);
  const { targets, inserts, disabled, recalled, consents, trees } = parseShape(receiptFile, json, damaged);
  // A receipt that came with a clone must not lead kitbag to a path outside the project.
  const isInProject = (key: string): boolean => innerPath(key) !== undefined && !/^~(\/|$)/.test(key);
  const ofThisUser = [...inserts].filter(([key, { syntax }]) => {
    if (!scope.isShared || isInProject(key)) return true;
    if (!isProjectTable(syntax)) throw damaged();
    // The client may have another home now.
    return scope.isUsersFile(scope.pathOf(fileKeyOf(key, syntax)));
  });
  if (scope.isShared && ![...targets.keys()].every(isInProject)) throw damaged();

  const records = new Map<string, ReceiptRecord>();
  for (const [key, { link, seal, digest = "", ...record }] of targets) {
    const files = trees.get(digest);
    const content = link ? { link: scope.locate(link) } : seal ? { seal } : files && { digest, files };
    if (!content) throw damaged();
    records.set(key, Object.assign(record, { content }));
  }
  return { targets: records, inserts: new Map(ofThisUser), disabled, consents, recalled: new Set(recalled) };
}

/** A block of Markdown is named by its package's id, and any other entry is usually the MCP server of its name. */
const impliedPackage = (syntax: string, name: string): PackageId =>
  syntax === "markdown" && v.is(packageId, name) ? name : `mcp:${name}`;

const rowsOf = (files: readonly FileRecord[]): unknown[] =>
  files.map(({ path, hash, executable }) => [path, hash, executable]);

const sorted = <T>(map: ReadonlyMap<string, T>, toJson: (value: T, key: string) => unknown): object =>
  Object.fromEntries(
    [...map].sort(([a], [b]) => compareText(a, b)).map(([key, value]) => [key, toJson(value, key)]),
  );

export function formatReceipt(receipt: Receipt, scope: Scope): string {
  const trees: Record<string, unknown> = {};
  const targets = sorted(receipt.targets, ({ content, setup, ...rest }) => {
    const written = { ...rest, setup: setup && { ...setup, made: rowsOf(setup.made) } };
    if ("link" in content) return { ...written, link: scope.record(content.link) };
    if ("seal" in content) return { ...written, ...content };
    trees[content.digest] ??= rowsOf(content.files);
    return { ...written, digest: content.digest };
  });
  const inserts = sorted(receipt.inserts, (file) => ({
    ...file,
    entries: sorted(file.entries, (entry, name) =>
      entry.package === impliedPackage(file.syntax, name) ? { ...entry, package: undefined } : entry,
    ),
  }));
  const disabled = sorted(receipt.disabled, (agreed) => ({ agreed }));
  const recalled = receipt.recalled.size > 0 ? [...receipt.recalled].sort(compareText) : undefined;
  const consents = receipt.consents.size > 0 ? sorted(receipt.consents, (consent) => consent) : undefined;
  return `${JSON.stringify({ version: VERSION, targets, inserts, disabled, recalled, consents, trees })}\n`;
}
