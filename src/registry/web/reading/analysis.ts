/** What a release costs, needs and can do, with the line that shows each. */

import { cardOf, costsIn } from "../../../check/budget.ts";
import { lineFinder, type Place } from "../../../check/runs/lines.ts";
import { RUN_TYPE_NAMES, type Run, type RunType, withoutDefinition } from "../../../check/runs/run-types.ts";
import { excerptAround } from "../../../check/scan/excerpt.ts";
import type { ScanFinding } from "../../../check/scan/scan.ts";
import { joinPath } from "../../../core/paths.ts";
import { oneLine } from "../../../core/text.ts";
import type { Tree } from "../../../core/tree.ts";
import { remember } from "../../../core/values.ts";
import { type Facts, hostsOf, toolsIn, whenApplied } from "../../../engine/compare/notices.ts";
import { factsOf } from "../../../engine/compare/review.ts";
import type { Named } from "../../../kinds/kinds.ts";
import { entryFileIn, hasEntryFile, KINDS } from "../../../kinds/kinds.ts";
import { isPlugin } from "../../../kinds/plugin.ts";
import type { Traits } from "../../../kinds/traits.ts";
import { contentsOfPlugin } from "../../../sources/plugins/plugin-contents.ts";

interface Sample<T> {
  readonly count: number;
  readonly first: readonly T[];
}

interface Mention {
  readonly value: string;
  readonly place?: Place;
}

export interface Analysis {
  /** `listed` is the cost in every conversation, and `loaded` the cost once the package is used. */
  readonly tokens: { readonly listed: number; readonly loaded: number };
  readonly traits: Traits;
  /** For a rule, when it applies. */
  readonly applies?: string;
  /** For a plugin, the packages in it. */
  readonly parts?: Sample<Named & { readonly description: string; readonly file: string }>;
  /** For a preset, a line for each of its entries and settings. */
  readonly brings: Sample<string>;
  /** Only the types that it has. */
  readonly runs: readonly (Sample<Run> & { readonly type: RunType })[];
  readonly mentions: Readonly<Record<"allowedTools" | "tools" | "hosts", Sample<Mention>>>;
  readonly findings: readonly (ScanFinding & { readonly excerpt: string })[];
}

export const MOST_VALUES = 100;
const LONGEST = { value: 2000, excerpt: 300 };

export const shortened = (text: string): string =>
  text.length > LONGEST.value ? `${text.slice(0, LONGEST.value)}… (cut short)` : text;

export const shortenedRun = (run: Run): Run => ({
  ...run,
  name: run.name && shortened(run.name),
  command: shortened(run.command),
  variables:
    run.variables.length > MOST_VALUES ? [...run.variables.slice(0, MOST_VALUES), "…"] : run.variables,
});

/** `describe` is called only for the items that are kept. */
const sampleOf = <T, U>(all: readonly T[], describe: (item: T) => U): Sample<U> => ({
  count: all.length,
  first: all.slice(0, MOST_VALUES).map(describe),
});

/** What a package costs in Claude Code. */
function tokensOf(named: Named, entryFile: Buffer, traits: Traits): Analysis["tokens"] {
  const { isListedBy, textAtStart, sinceVersion2 } = KINDS[named.kind];
  if (sinceVersion2 && !isListedBy) return { listed: 0, loaded: 0 };
  const { paths, activation } = traits;
  const atStart = textAtStart?.({ ...named, paths, activation, entryFile }, "claude-code", "project");
  const card = { ...cardOf(named, entryFile), hiddenBy: [], atStart };
  return { listed: costsIn("claude-code", [{ card, path: "" }])[0]?.tokens ?? 0, loaded: card.activation };
}

/** A plugin costs what its parts do together. */
async function ofPlugin({ name }: Named, tree: Tree): Promise<Pick<Analysis, "parts" | "tokens">> {
  const { parts } = await contentsOfPlugin(tree, name, String);
  const tokens = { listed: 0, loaded: 0 };
  for (const { fetched, ...part } of parts) {
    const entry = hasEntryFile(part.kind) && entryFileIn(fetched.tree.files, part.kind);
    const own = entry ? tokensOf(part, entry.bytes, fetched.summary.traits) : undefined;
    tokens.listed += own?.listed ?? 0;
    tokens.loaded += own?.loaded ?? 0;
  }
  return {
    tokens,
    parts: sampleOf(parts, ({ kind, name, path, fetched }) => ({
      kind,
      name,
      description: excerptAround(oneLine(fetched.summary.description), 0, LONGEST.excerpt),
      file: KINDS[kind].isAgentSkill ? joinPath(path, KINDS[kind].entry) : path,
    })),
  };
}

export async function analysis(named: Named, tree: Tree): Promise<Analysis> {
  const facts = factsOf(named, { tree });
  const mention = (value: string, ...path: (string | number)[]): Mention => ({
    value,
    place: facts.frontmatter && { file: facts.frontmatter.file, line: facts.frontmatter.lineOf(path) },
  });
  const allowed = ["allowed-tools", "tools"].flatMap((key) =>
    [facts.fields[key] ?? []]
      .flat()
      .flatMap((item, index) => toolsIn(item).map((tool) => ({ tool, key, index }))),
  );
  return {
    ...(isPlugin(named)
      ? await ofPlugin(named, tree)
      : { tokens: tokensOf(named, Buffer.from(facts.text), facts.traits) }),
    applies: named.kind === "rule" ? shortened(whenApplied(facts)) : undefined,
    traits: facts.traits,
    brings: sampleOf(facts.brings, shortened),
    runs: RUN_TYPE_NAMES.flatMap((type) => {
      const runs = facts.runs.filter((run) => run.type === type);
      return runs.length > 0
        ? { type, ...sampleOf(runs, (run) => shortenedRun(withoutDefinition(run))) }
        : [];
    }),
    mentions: {
      allowedTools: sampleOf(allowed, ({ tool, key, index }) => mention(shortened(tool), key, index)),
      tools: sampleOf(facts.traits.tools, ({ name }) => mention(name, "metadata", "strawpot", "tools", name)),
      hosts: sampleOf([...hostsOf(facts)], ([value, place]) => ({ value, place })),
    },
    findings: withExcerpts(facts),
  };
}

/** The scanner ends lines only at LF, while a listing also ends them at a lone CR, so each line is counted again. */
function withExcerpts({ findings, texts }: Facts): Analysis["findings"] {
  const files = new Map<string, { starts: number[]; lineAt: (offset: number) => number }>();
  return findings.map((finding) => {
    const text = texts.get(finding.file);
    if (text === undefined) return { ...finding, excerpt: "" };
    const { starts, lineAt } = remember(files, finding.file, () => ({
      starts: [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)],
      lineAt: lineFinder(text),
    }));
    const start = starts[finding.line - 1] ?? 0;
    const row = text.slice(start, starts[finding.line]);
    const excerpt = excerptAround(row, finding.column - 1, LONGEST.excerpt);
    return { ...finding, line: lineAt(start + finding.column - 1), excerpt };
  });
}
