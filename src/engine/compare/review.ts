/** What changes between two versions of a package: what a reviewer must know, and then the text itself. */

import { checkEntry } from "../../check/check-entry.ts";
import { frontmatterDocument } from "../../check/runs/documents.ts";
import { runsOf } from "../../check/runs/runs.ts";
import { scanTree } from "../../check/scan/scan.ts";
import { isUtf16, previewText, tryDecode } from "../../core/encoding.ts";
import { readFrontmatter } from "../../core/files/frontmatter.ts";
import type { Servers } from "../../core/mcp-server.ts";
import { compareText, count, formatBytes } from "../../core/text.ts";
import { estimateTokens } from "../../core/tokens.ts";
import type { Tree, TreeFile } from "../../core/tree.ts";
import { hasEntryFile, KINDS, labelOf, type Named } from "../../kinds/kinds.ts";
import { isPreset } from "../../kinds/preset.ts";
import { NO_TRAITS } from "../../kinds/traits.ts";
import type { Locked } from "../../project/lock.ts";
import { MANIFEST_FILE } from "../../project/manifest.ts";
import { formatHunk, hunksOf } from "../edits/lines.ts";
import { changedFiles, type FilePair } from "../edits/merge-trees.ts";
import { fileHeader, sideHeaders } from "../edits/patch-format.ts";
import { type Facts, type Notice, noticesOf } from "./notices.ts";
import { presetFacts } from "./preset-facts.ts";

/** One version of a package. `tree` is absent where its files could not be fetched. */
export interface Version {
  readonly tree?: Tree;
  readonly locked?: Locked;
  /** For a server that the manifest describes. */
  readonly servers?: Servers;
}

export interface FileChange {
  readonly path: string;
  readonly change: "added" | "changed" | "deleted";
  readonly added: number;
  readonly removed: number;
  readonly diff: string;
}

export interface Review extends Named {
  /** In a workspace, the member whose package it is. */
  readonly member?: string;
  readonly change: "added" | "changed" | "removed";
  readonly from: Version["locked"];
  readonly to: Version["locked"];
  /** The installed copy that was compared, for the user's own edits. */
  readonly copies?: readonly string[];
  readonly notices: readonly Notice[];
  /** Of the entry file, which a client loads whole. */
  readonly tokens: { readonly before: number; readonly after: number };
  readonly files: readonly FileChange[];
}

/** Text in an older encoding, or with a stray NUL, is still shown, since an agent still reads it. */
export function textOf(file: TreeFile | undefined): string | undefined {
  if (!file) return "";
  const { path, bytes } = file;
  const isText =
    !bytes.includes(0) ||
    isUtf16(bytes) ||
    /\.(md|txt)$/i.test(path) ||
    (!bytes.includes(Buffer.alloc(16)) && tryDecode(bytes) !== undefined);
  return isText ? previewText(bytes) : undefined;
}

/** `entry` is the file with the frontmatter, where it is not the kind's. */
export function review(
  named: Named,
  before: Version | undefined,
  after: Version | undefined,
  entry = KINDS[named.kind].entry,
): Review {
  const old = factsOf(named, before ?? {}, entry);
  const now = factsOf(named, after ?? {}, entry);
  const pairs = after ? changedFiles(old, now) : [];
  const notices = after ? noticesOf(old, now, pairs) : [];
  if (before?.locked && after && !before.tree)
    notices.unshift({
      type: "base",
      label: "the earlier version cannot be had, so everything shows as new",
      values: [],
    });
  return {
    kind: named.kind,
    name: named.name,
    change: !before ? "added" : after ? "changed" : "removed",
    from: before?.locked,
    to: after?.locked,
    notices,
    tokens: { before: estimateTokens(old.text), after: estimateTokens(now.text) },
    files: pairs.map(fileChange),
  };
}

/** By name, but with a change to what runs unasked before all else. */
export function inReviewOrder(reviews: readonly Review[]): Review[] {
  const rank = ({ notices }: Review): number => (notices.some(({ type }) => type === "hook") ? 0 : 1);
  return reviews.toSorted((a, b) => rank(a) - rank(b) || compareText(labelOf(a), labelOf(b)));
}

/** How much there is to read. */
export function sizeOf({ files, tokens: { before, after }, change }: Review): string[] {
  if (change === "removed" || files.length === 0) return [];
  const [added, removed] = (["added", "removed"] as const).map((key) =>
    files.reduce((sum, file) => sum + file[key], 0),
  );
  const delta = after === before ? "no change" : `${after > before ? "+" : ""}${after - before}`;
  return [
    `${count(files.length, "file")} changed, +${added} -${removed}`,
    ...(before + after > 0 ? [`about ${count(after, "token")} when loaded (${delta})`] : []),
  ];
}

export function factsOf(
  { kind, name }: Named,
  { tree, locked, servers }: Version,
  entry = KINDS[kind].entry,
): Facts {
  const file = hasEntryFile(kind) ? tree?.files.find(({ path }) => path === entry) : undefined;
  const summary = file && checkEntry(file.bytes, name, kind);
  const own = summary?.traits ?? NO_TRAITS;
  // What the lock records is what gets installed, whatever the package declares.
  const traits = locked
    ? { ...own, servers: locked.servers ?? {}, needs: locked.needs ?? [], hooks: locked.hooks }
    : { ...own, servers: servers ?? own.servers };
  const files = tree?.files ?? [];
  const texts = new Map<string, string>();
  for (const one of file ? [file, ...files.filter((other) => other !== file)] : files) {
    const text = textOf(one);
    if (text !== undefined) texts.set(one.path, text);
  }
  const text = (file && texts.get(entry)) ?? "";
  const head = file && !KINDS[kind].hasManifest ? readFrontmatter(file.bytes) : undefined;
  const frontmatter = head && frontmatterDocument(entry, text, head);
  const preset = tree && isPreset({ kind }) ? presetFacts(files, texts.get(MANIFEST_FILE) ?? "") : undefined;
  return {
    locked,
    files,
    texts,
    binaries: files.filter(({ path }) => !texts.has(path)),
    text,
    fields: head?.fields ?? {},
    frontmatter,
    description: summary?.description,
    traits,
    brings: preset?.brings ?? [],
    runs: [...(preset?.runs ?? []), ...runsOf({ files, texts, frontmatter, traits })],
    findings: scanTree({ files }, entry, traits),
  };
}

function fileChange(pair: FilePair): FileChange {
  const { path, before, after } = pair;
  const [old, now] = [before, after].map(textOf);
  const isText = old !== undefined && now !== undefined;
  const hunks = isText ? hunksOf(old, now) : [];
  const marks = hunks.flatMap(({ lines }) => lines.map((line) => line[0]));
  const sizes = [before, after].flatMap((file) => (file ? formatBytes(file.bytes.length) : []));
  const unshown = before?.hash === after?.hash ? [] : [`${whyUnshown(pair, isText)}, ${sizes.join(" -> ")}`];
  return {
    path,
    change: !before ? "added" : after ? "changed" : "deleted",
    added: marks.filter((mark) => mark === "+").length,
    removed: marks.filter((mark) => mark === "-").length,
    diff: [
      ...fileHeader(pair),
      ...(hunks.length > 0 ? [...sideHeaders(pair), ...hunks.flatMap(formatHunk)] : unshown),
    ].join("\n"),
  };
}

/** Why two files that differ have no changed line to show. */
function whyUnshown({ before, after }: FilePair, isText: boolean): string {
  if (!isText) return "binary file";
  const isValid = [before, after].every((file) => !file || tryDecode(file.bytes) !== undefined);
  return isValid
    ? "the same text in other bytes"
    : "the change is in bytes that are not valid UTF-8 or UTF-16";
}
