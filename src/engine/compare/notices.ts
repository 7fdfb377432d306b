/** What a reviewer must know about a change, which is whatever the new version has and the old one lacks. */

import { describeFinding } from "../../check/finding.ts";
import type { Document } from "../../check/runs/documents.ts";
import { hostsIn, hostsInUrls } from "../../check/runs/hosts.ts";
import { lineFinder, type Place } from "../../check/runs/lines.ts";
import {
  type FoundRun,
  RUN_TYPES,
  type Run,
  type RunType,
  withoutDefinition,
} from "../../check/runs/run-types.ts";
import type { ScanFinding } from "../../check/scan/scan.ts";
import { previewText } from "../../core/encoding.ts";
import { canRun } from "../../core/files/file-types.ts";
import { variablesOf } from "../../core/mcp-server.ts";
import { oneLine } from "../../core/text.ts";
import type { TreeFile } from "../../core/tree.ts";
import { type Fields, groupBy, remember } from "../../core/values.ts";
import { formatDependency } from "../../kinds/dependencies.ts";
import type { Traits } from "../../kinds/traits.ts";
import type { Locked } from "../../project/lock.ts";
import type { FilePair } from "../edits/merge-trees.ts";

/** What one version of a package holds and does. */
export interface Facts {
  readonly locked?: Locked;
  readonly files: readonly TreeFile[];
  /** By path, for the files that are text. The entry file comes first. */
  readonly texts: ReadonlyMap<string, string>;
  readonly binaries: readonly TreeFile[];
  /** The entry file's text. */
  readonly text: string;
  readonly fields: Fields;
  readonly frontmatter?: Document;
  readonly description?: string;
  readonly traits: Traits;
  /** For a preset, a line for each of its entries and settings. */
  readonly brings: readonly string[];
  readonly runs: readonly FoundRun[];
  readonly findings: readonly ScanFinding[];
}

export interface Notice {
  readonly type: string;
  /** Text that kitbag wrote. */
  readonly label: string;
  /** Text from the package, which must be escaped where it is shown. */
  readonly values: readonly string[];
  /** For a notice about things that run: each of them, with its line and its variables. */
  readonly runs?: readonly Run[];
}

/** Characters that a model reads and a person does not see. */
export const INVISIBLE = /[\u200B\u2060-\u2064\u202A-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/gu;

const matches = (texts: readonly string[], pattern: RegExp): string[] =>
  texts.flatMap((text) => Array.from(text.matchAll(pattern), (match) => match[1] ?? match[0]));

/** `Read Bash(git diff:*)`, with commas or as a list. */
export const toolsIn = (value: unknown): string[] =>
  matches([value ?? []].flat().map(String), /[^\s,(]+(?:\([^)]*\))?/g);

/** Each host that a version names, with the first line that names it. */
export function hostsOf({ texts, binaries }: Facts): Map<string, Place> {
  const places = new Map<string, Place>();
  for (const [file, text] of texts) {
    const lineAt = lineFinder(text);
    for (const { host, index } of hostsIn(text))
      remember(places, host, () => ({ file, line: lineAt(index) }));
  }
  // A binary file can hold a short host name by chance, so only its URLs count.
  for (const { path: file, bytes } of binaries)
    for (const { host } of hostsInUrls(previewText(bytes).replace(/[^ -~]+/g, " ")))
      remember(places, host, () => ({ file, line: 1 }));
  return places;
}

const allowedToolsOf = ({ fields }: Facts): string[] => [
  ...new Set([...toolsIn(fields["allowed-tools"]), ...toolsIn(fields.tools)]),
];

/** A tool without an install command runs nothing, but a reviewer still wants to know that it is needed. */
const bareToolsOf = ({ traits }: Facts): string[] =>
  traits.tools.flatMap(({ name, install }) => (Object.keys(install).length === 0 ? name : []));

const variablesNeeded = ({ traits }: Facts): string[] => [
  ...traits.env.map(({ name }) => name),
  ...Object.values(traits.servers).flatMap((server) => variablesOf(server)),
];

/** The runs of one type that the earlier version lacks. One that is given other variables has changed. */
function newRuns(before: Facts, after: Facts, type: RunType): FoundRun[] {
  const ofType = ({ runs }: Facts): FoundRun[] => runs.filter((run) => run.type === type);
  const keyOf = ({ file, command, variables }: Run): string => JSON.stringify([file, command, variables]);
  const earlier = groupBy(ofType(before), ({ definition }) => definition);
  const keys = new Map([...earlier].map(([definition, runs]) => [definition, new Set(runs.map(keyOf))]));
  return ofType(after).filter((run) => !keys.get(run.definition)?.has(keyOf(run)));
}

const definitionsOf = (runs: readonly FoundRun[]): string[] => [
  ...new Set(runs.map((run) => run.definition)),
];

export function noticesOf(before: Facts, after: Facts, pairs: readonly FilePair[]): Notice[] {
  const notices: Notice[] = [];
  const add = (type: string, label: string, values: readonly string[]): void => {
    if (values.length > 0) notices.push({ type, label, values });
  };
  const addNew = (type: string, label: string, list: (facts: Facts) => Iterable<string>): void => {
    const known = new Set(list(before));
    const values = [...new Set(list(after))].filter((value) => !known.has(value));
    add(type, label, values);
  };
  const addRuns = (
    type: RunType,
    runs = newRuns(before, after, type),
    label: string = RUN_TYPES[type].changed,
  ): void => {
    if (runs.length > 0)
      notices.push({ type, label, values: definitionsOf(runs), runs: runs.map(withoutDefinition) });
  };
  addRuns("hook");
  const hookScripts =
    after.runs.some(({ type }) => type === "hook") &&
    before.files.length > 0 &&
    after.locked?.kind !== "skill"
      ? pairs.filter(({ after: file }) => canRun(file))
      : [];
  add(
    "hook",
    "new or changed scripts that its hooks can run",
    hookScripts.map(({ path }) => path),
  );

  const [from, to] = [before.locked, after.locked];
  if (from && to && from.source !== to.source)
    add("source", "another source", [`${from.source} -> ${to.source}`]);
  if (from && to && from.source === to.source && from.path !== to.path)
    add("path", "moved", [`${from.path || "."} -> ${to.path || "."}`]);
  const seen = new Set(before.findings.map(({ fingerprint }) => fingerprint));
  const unseen = after.findings.filter(({ fingerprint }) => !seen.has(fingerprint));
  for (const severity of ["error", "warning"]) {
    const findings = unseen.filter((finding) => finding.severity === severity);
    add(
      "scan",
      `new ${severity}s from the scanner`,
      findings.map((finding) => describeFinding(finding)),
    );
  }
  const ranBefore = new Map(pairs.map(({ path, before: old }) => [path, canRun(old)]));
  const scripts = (isOld: boolean): FoundRun[] =>
    after.runs.filter(({ type, command }) => type === "script" && ranBefore.get(command) === isOld);
  addRuns("script", scripts(false));
  addRuns("script", scripts(true), "changed scripts and executables");
  const binaries = pairs.filter(({ after: file }) => file && !canRun(file) && after.binaries.includes(file));
  const binaryPaths = binaries.map(({ path }) => path);
  add("binary", "new or changed files that are not text, and not shown", binaryPaths);
  addNew("host", "new hosts", (facts) => hostsOf(facts).keys());
  addNew("allowed-tools", "wider allowed-tools", allowedToolsOf);
  for (const type of ["inline-command", "tool"] as const) addRuns(type);
  addNew("tool", "new tools without an install command", bareToolsOf);
  for (const type of ["install-command", "program", "config-command"] as const) addRuns(type);
  addNew("env", "new env", variablesNeeded);
  addRuns("mcp");
  addNew("dependency", "new or changed dependencies", ({ traits }) => traits.needs.map(formatDependency));
  addNew("invisible", "new invisible characters", ({ texts }) => matches([...texts.values()], INVISIBLE));
  const unlimited = ["allowed-tools", "tools", "disallowedTools"].filter(
    (key) => before.fields[key] && !after.fields[key],
  );
  add("allowed-tools", "no longer limited by", unlimited);
  const [was, is] = [before, after].map(whenApplied);
  if (to?.kind === "rule" && is && (was !== is || !from))
    add("activation", "applies", [from ? `${was} -> ${is}` : is]);
  if (before.description !== after.description && after.description !== undefined)
    add("description", before.description === undefined ? "description" : "changed description", [
      oneLine(after.description),
    ]);
  return notices;
}

export const whenApplied = ({ traits: { paths, activation } }: Facts): string =>
  paths
    ? `to ${paths.join(", ")}`
    : activation
      ? { description: "by its description", manual: "by hand" }[activation]
      : "always";

export type Capabilities = Readonly<
  Record<"scripts" | "hosts" | "tools" | "allowedTools" | "hooks" | "commands", readonly string[]>
>;

/** What a version can do, in plain lists that judge nothing. */
export function capabilitiesOf(facts: Facts): Capabilities {
  const listed = (type: RunType): string[] => definitionsOf(facts.runs.filter((run) => run.type === type));
  return {
    scripts: listed("script"),
    hosts: [...hostsOf(facts).keys()].sort(),
    tools: facts.traits.tools.map(({ name }) => name),
    allowedTools: allowedToolsOf(facts),
    hooks: listed("hook"),
    commands: listed("inline-command"),
  };
}
