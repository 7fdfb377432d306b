/** What a reviewer must know about a change, as rows: each lists some facts of a version, and the new ones are reported. */

import { canRun } from "../core/file-types.ts";
import type { Locked } from "../core/lock.ts";
import { canonicalJson, describeServer, variablesOf } from "../core/mcp-server.ts";
import { formatNeed } from "../core/needs.ts";
import { oneLine } from "../core/text.ts";
import type { BySystem, Traits } from "../core/traits.ts";
import type { TreeFile } from "../core/tree.ts";
import { type Fields, groupBy, isFields } from "../core/values.ts";
import type { FilePair } from "../merge/merge-trees.ts";
import { describeFinding, type ScanFinding } from "../scan/scan.ts";

export interface Facts {
  readonly locked?: Locked;
  readonly files: readonly TreeFile[];
  readonly texts: readonly string[];
  readonly binaries: readonly TreeFile[];
  /** Of the entry file. */
  readonly text: string;
  readonly fields: Fields;
  readonly description?: string;
  readonly traits: Traits;
  readonly findings: readonly ScanFinding[];
}

export interface Notice {
  readonly type: string;
  /** kitbag's words. */
  readonly label: string;
  /** The package's words, which must be shown as text. */
  readonly values: readonly string[];
}

const HOST =
  /\b(?:https?|wss?|s?ftp|ssh|git):\/\/(?:[^\s/@]{0,256}@)?([^\s/\\:?#@"'`<>()[\]{}|*,;]{1,253}|\[[\da-f:]+\])/gi;
/** Characters that a model reads and a person does not see. */
export const INVISIBLE = /[\u200B\u2060-\u2064\u202A-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/gu;

const matches = (texts: readonly string[], pattern: RegExp): string[] =>
  texts.flatMap((text) => Array.from(text.matchAll(pattern), (match) => match[1] ?? match[0]));

/** `Read Bash(git diff:*)`, with commas or as a list. */
const toolsIn = (value: unknown): string[] =>
  matches([value ?? []].flat().map(String), /[^\s,(]+(?:\([^)]*\))?/g);

const commandsIn = (commands: BySystem): string[] =>
  [...groupBy(Object.entries(commands), ([, command]) => command)].map(
    ([command, systems]) => `${command} (${systems.map(([system]) => system).join(", ")})`,
  );

const ROWS: readonly (readonly [type: string, label: string, list: (facts: Facts) => string[]])[] = [
  [
    "host",
    "new hosts",
    ({ texts, binaries }) =>
      matches(
        [...texts, ...binaries.map(({ bytes }) => bytes.toString("latin1").replace(/[^ -~]+/g, " "))],
        HOST,
      ).map((host) => host.toLowerCase().replace(/[.\0]+$/, "")),
  ],
  [
    "allowed-tools",
    "wider allowed-tools",
    ({ fields }) => [...toolsIn(fields["allowed-tools"]), ...toolsIn(fields.tools)],
  ],
  [
    "hook",
    "new or changed hooks",
    ({ fields: { hooks }, files }) => [
      ...(isFields(hooks)
        ? Object.entries(hooks).map(([event, what]) => `${event}: ${canonicalJson(what)}`)
        : hooks
          ? [canonicalJson(hooks)]
          : []),
      ...files.flatMap(({ path, hash }) =>
        /(^|\/)hooks\.json$/.test(path) ? `${path} (${hash.slice(0, 7)})` : [],
      ),
    ],
  ],
  [
    "inline-command",
    "new commands that run as it loads",
    ({ text }) => matches([text], /(?:^|\s)!`([^`\n]+)`/g),
  ],
  [
    "tool",
    "new or changed tools",
    ({ traits }) =>
      traits.tools.flatMap(({ name, install }) =>
        Object.keys(install).length === 0
          ? name
          : commandsIn(install).map((command) => `${name}: ${command}`),
      ),
  ],
  ["install-command", "new install command", ({ traits }) => commandsIn(traits.setup)],
  [
    "env",
    "new env",
    ({ traits }) => [
      ...traits.env.map(({ name }) => name),
      ...Object.values(traits.servers).flatMap((server) => variablesOf(server)),
    ],
  ],
  [
    "mcp",
    "new or changed MCP servers",
    ({ traits }) =>
      Object.entries(traits.servers).map(([name, server]) => `${name}: ${describeServer(server)}`),
  ],
  ["dependency", "new or changed dependencies", ({ traits }) => traits.needs.map(formatNeed)],
  ["invisible", "new invisible characters", ({ texts }) => matches(texts, INVISIBLE)],
];

export function noticesOf(before: Facts, after: Facts, pairs: readonly FilePair[]): Notice[] {
  const notices: Notice[] = [];
  const add = (type: string, label: string, values: readonly string[]): void => {
    if (values.length > 0) notices.push({ type, label, values });
  };
  const [from, to] = [before.locked, after.locked];
  if (from && to && from.source !== to.source)
    add("source", "another source", [`${from.source} -> ${to.source}`]);
  if (from && to && from.source === to.source && from.path !== to.path)
    add("path", "moved", [`${from.path || "."} -> ${to.path || "."}`]);
  const seen = new Set(before.findings.map(({ fingerprint }) => fingerprint));
  for (const severity of ["error", "warning"])
    add(
      "scan",
      `new ${severity}s from the scanner`,
      after.findings.flatMap((one) =>
        one.severity === severity && !seen.has(one.fingerprint) ? describeFinding(one) : [],
      ),
    );
  const scripts = pairs.filter((pair) => canRun(pair.after));
  add(
    "script",
    "new scripts and executables",
    scripts.flatMap(({ path, before: old }) => (canRun(old) ? [] : path)),
  );
  add(
    "script",
    "changed scripts and executables",
    scripts.flatMap(({ path, before: old }) => (canRun(old) ? path : [])),
  );
  add(
    "binary",
    "new or changed files that are not text, and not shown",
    pairs.flatMap(({ path, after: now }) =>
      now && !canRun(now) && after.binaries.includes(now) ? path : [],
    ),
  );
  for (const [type, label, list] of ROWS) {
    const known = new Set(list(before));
    add(
      type,
      label,
      [...new Set(list(after))].filter((value) => !known.has(value)),
    );
  }
  const unlimited = ["allowed-tools", "tools", "disallowedTools"].filter(
    (key) => before.fields[key] && !after.fields[key],
  );
  add("allowed-tools", "no longer limited by", unlimited);
  if (before.description !== after.description && after.description !== undefined)
    add("description", before.description === undefined ? "description" : "changed description", [
      oneLine(after.description),
    ]);
  return notices;
}

export type Capabilities = Readonly<
  Record<"scripts" | "hosts" | "tools" | "allowedTools" | "hooks" | "commands", readonly string[]>
>;

/** What a version can do, in plain lists that judge nothing. */
export function capabilitiesOf(facts: Facts): Capabilities {
  const listed = (type: string): string[] => [...new Set(ROWS.find((row) => row[0] === type)?.[2](facts))];
  return {
    scripts: facts.files.filter(canRun).map(({ path }) => path),
    hosts: listed("host").sort(),
    tools: facts.traits.tools.map(({ name }) => name),
    allowedTools: listed("allowed-tools"),
    hooks: listed("hook"),
    commands: listed("inline-command"),
  };
}
