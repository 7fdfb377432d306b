/** Judges an entry file by the rule table, and says what package it describes. */
import { KitbagError } from "../core/errors.ts";
import { readFrontmatter } from "../core/frontmatter.ts";
import { folderName, isFolderName } from "../core/paths.ts";
import { textAt } from "../core/values.ts";
import { RULES, type Rule } from "./rules.ts";

export interface Finding {
  readonly rule: Rule;
  readonly line: number;
  readonly message: string;
}

export interface Summary {
  /** The name that its folder gets. */
  readonly name: string;
  readonly description: string;
  readonly version?: string;
  readonly license?: string;
  readonly category?: string;
  readonly findings: readonly Finding[];
}

const UNUSABLE_NAME: Rule = { id: "name/unusable", fatal: true, test: () => false };

/** `folder` is the name of the package's folder in its source, which stands in for a missing name. */
export function checkEntry(bytes: Buffer, folder: string): Summary {
  const frontmatter = readFrontmatter(bytes);
  const { fields, lines, fault } = frontmatter;
  const findings = RULES.flatMap((rule): Finding[] => {
    const message = rule.test(frontmatter);
    const line = rule.field ? lines.get(rule.field) : rule.id.startsWith("frontmatter/") ? fault?.line : 1;
    return message ? [{ rule, line: line ?? 1, message }] : [];
  });
  const isBroken = findings.some(({ rule }) => rule.fatal);
  const declared = (!isBroken && textAt(fields, "name")) || folder;
  const name = folderName(declared);
  if (!isFolderName(name) || /(^|[\\/])\.\.?([\\/]|$)/.test(declared)) {
    const message = `name ${JSON.stringify(declared.slice(0, 80))} cannot be a folder inside the skills folder`;
    findings.push({ rule: UNUSABLE_NAME, line: lines.get("name") ?? 1, message });
  }
  return {
    name: findings.at(-1)?.rule === UNUSABLE_NAME ? folderName(folder) : name,
    description: textAt(fields, "description") ?? frontmatter.firstLine ?? "",
    version: textAt(fields, "version") ?? textAt(fields, "metadata", "version"),
    license: textAt(fields, "license"),
    category: textAt(fields, "metadata", "hermes", "category"),
    findings,
  };
}

/** Why the package in `file` cannot be installed, if it cannot. */
export function fatalFault({ findings }: Summary, file: string): KitbagError | undefined {
  const found = findings.find(({ rule }) => rule.fatal);
  return found && new KitbagError("PACKAGE_INVALID", `${file}:${found.line}: ${found.message}`);
}

/** The findings that matter to these clients, each as a line for the user. */
export function warningsFor({ findings }: Summary, file: string, clients: readonly string[]): string[] {
  return findings.flatMap(({ rule, line, message }) => {
    const dropping = rule.droppedBy?.filter((id) => clients.includes(id)) ?? [];
    if (rule.clientSpecific && dropping.length === 0) return [];
    return `${file}:${line}: ${message}${dropping.length > 0 ? `; ${dropping.join(", ")} will not load it` : ""}`;
  });
}
