/** What a release costs, needs and can do, with the line that shows each. */
import { cardOf, costsIn } from "../../check/budget.ts";
import { KINDS, type Named } from "../../core/kinds.ts";
import type { Traits } from "../../core/traits.ts";
import type { Tree } from "../../core/tree.ts";
import { remember } from "../../core/values.ts";
import { type Capabilities, capabilitiesOf } from "../../review/notices.ts";
import { factsOf, textOf } from "../../review/review.ts";
import type { ScanFinding } from "../../scan/scan.ts";
import { linesIn } from "./listing.ts";

export interface Place {
  readonly file: string;
  readonly line: number;
}

export interface Capability {
  readonly count: number;
  /** The first few. */
  readonly some: readonly { readonly value: string; readonly place?: Place }[];
}

export interface Analysis {
  /** In every conversation, and once it is used. */
  readonly tokens: { readonly listed: number; readonly loaded: number };
  readonly traits: Traits;
  readonly capabilities: Readonly<Record<keyof Capabilities, Capability>>;
  readonly findings: readonly (ScanFinding & { readonly excerpt: string })[];
}

const MOST_VALUES = 100;
const LONGEST = 300;

export const shortened = (text: string): string =>
  text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;

export function analysis(named: Named, tree: Tree): Analysis {
  const { entry } = KINDS[named.kind];
  const facts = factsOf(named, { tree });
  const files = tree.files.toSorted((a, b) => Number(b.path === entry) - Number(a.path === entry));
  const texts = new Map(files.map((file) => [file.path, textOf(file) ?? ""]));
  const [lower, split] = [new Map<string, string>(), new Map<string, string[]>()];
  function placeOf(value: string): Place | undefined {
    if (texts.has(value)) return { file: value, line: 1 };
    // A hook is shown as its event and then its settings, or as its file and then a hash.
    for (const words of [value, value.replace(/(:| \().*/s, "")]) {
      if (texts.has(words)) return { file: words, line: 1 };
      for (const [file, text] of texts) {
        const plain = remember(lower, file, () => text.toLowerCase());
        const at = plain.indexOf(words.toLowerCase());
        if (at >= 0) return { file, line: linesIn(`${plain.slice(0, at)}.`).length };
      }
    }
    return undefined;
  }
  const located = (values: readonly string[], lead = ""): Capability => ({
    count: values.length,
    some: values
      .slice(0, MOST_VALUES)
      .map((value) => ({ value: shortened(value), place: placeOf(lead + value) ?? placeOf(value) })),
  });
  const can = capabilitiesOf(facts);
  const card = cardOf(named, Buffer.from(facts.text));
  return {
    tokens: {
      listed: costsIn("claude-code", [{ card: { ...card, hiddenBy: [] }, path: "" }])[0]?.tokens ?? 0,
      loaded: card.activation,
    },
    traits: facts.traits,
    capabilities: {
      scripts: located(can.scripts),
      hosts: located(can.hosts, "//"),
      tools: located(can.tools, "  "),
      allowedTools: located(can.allowedTools),
      hooks: located(can.hooks),
      commands: located(can.commands, "!`"),
    },
    findings: facts.findings.map((one) => ({
      ...one,
      excerpt: shortened(
        remember(split, one.file, () => linesIn(texts.get(one.file) ?? ""))[one.line - 1]?.trim() ?? "",
      ),
    })),
  };
}
