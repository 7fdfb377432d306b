/**
 * What can be wrong with a package's entry file. A rule is a row: its test, and the clients that
 * were seen to drop a skill with that fault.
 */
import type { Fault, Frontmatter } from "../core/frontmatter.ts";
import { count } from "../core/text.ts";
import { textAt, valueAt } from "../core/values.ts";

export interface Rule {
  readonly id: string;
  /** No client can use the package, or kitbag cannot tell what it is. */
  readonly fatal?: boolean;
  readonly droppedBy?: readonly string[];
  /** The fault matters only to the clients in `droppedBy`. */
  readonly clientSpecific?: boolean;
  /** Clients read a skill's file as it is, and get the other kinds' only through kitbag. */
  readonly skillsOnly?: boolean;
  /** The key whose line is blamed, where it is not the line of the frontmatter's fault. */
  readonly field?: string;
  /** The message, where the rule is broken. */
  readonly test: (frontmatter: Frontmatter) => string | undefined | false;
}

const ALL_BUT_CLAUDE = ["codex", "gemini-cli", "github-copilot", "opencode"];
const YAML_FAULTS: readonly Fault["type"][] = ["colon", "duplicate-key", "yaml"];
const MAX_NAME = 64;
const MAX_DESCRIPTION = 1024;

const hasFault = ({ fault }: Frontmatter, ...types: readonly Fault["type"][]): boolean =>
  fault !== undefined && types.includes(fault.type);
const nameOf = ({ fields }: Frontmatter): string | undefined => textAt(fields, "name");
const descriptionOf = ({ fields }: Frontmatter): string | undefined => textAt(fields, "description");
const lengthOf = (text = ""): number => [...text].length;

const invalidYaml =
  (type: Fault["type"]): Rule["test"] =>
  (frontmatter) =>
    hasFault(frontmatter, type) && `invalid YAML: ${frontmatter.fault?.detail}`;

export const RULES: readonly Rule[] = [
  {
    id: "frontmatter/unreadable",
    fatal: true,
    test: (it) => hasFault(it, "unclosed", "too-large", "not-text") && it.fault?.detail,
  },
  {
    id: "frontmatter/beyond-repair",
    fatal: true,
    test: (it) =>
      hasFault(it, ...YAML_FAULTS) &&
      (!descriptionOf(it) || /^[[{"']/.test(nameOf(it) ?? "")) &&
      `invalid YAML, and name and description cannot be read line by line: ${it.fault?.detail}`,
  },
  {
    id: "metadata/unreadable",
    fatal: true,
    field: "metadata",
    test: (it) =>
      hasFault(it, ...YAML_FAULTS) &&
      /(strawpot|kitbag):.*\b(dependencies|mcp):/s.test(textAt(it.fields, "metadata") ?? "") &&
      `invalid YAML, so its dependencies and MCP servers cannot be read: ${it.fault?.detail}`,
  },
  {
    id: "entry/empty",
    fatal: true,
    test: (it) =>
      !descriptionOf(it) && !it.firstLine && "there is neither a description nor any instructions",
  },
  {
    id: "frontmatter/absent",
    droppedBy: ALL_BUT_CLAUDE,
    test: (it) => hasFault(it, "absent") && "there is no frontmatter with a name and a description",
  },
  {
    id: "frontmatter/late",
    droppedBy: ALL_BUT_CLAUDE,
    test: ({ late }) => late && "the frontmatter must start on the first line",
  },
  { id: "frontmatter/colon", droppedBy: ["github-copilot"], test: invalidYaml("colon") },
  {
    id: "frontmatter/duplicate-key",
    droppedBy: ["codex", "github-copilot", "opencode"],
    test: invalidYaml("duplicate-key"),
  },
  { id: "frontmatter/yaml", droppedBy: ["codex", "github-copilot", "opencode"], test: invalidYaml("yaml") },
  {
    id: "encoding/bom",
    droppedBy: ["codex"],
    clientSpecific: true,
    test: ({ encoding }) => encoding === "utf-8-bom" && "the file starts with a byte order mark",
  },
  {
    id: "encoding/utf-16",
    test: ({ encoding }) => encoding === "utf-16" && "the file is UTF-16, and clients expect UTF-8",
  },
  {
    id: "name/missing",
    field: "name",
    droppedBy: ["gemini-cli", "opencode"],
    test: (it) =>
      !hasFault(it, "absent") && !nameOf(it) && "name is missing or not text, so the folder's is used",
  },
  {
    id: "name/length",
    field: "name",
    droppedBy: ["codex", "github-copilot"],
    test: (it) =>
      lengthOf(nameOf(it)) > MAX_NAME &&
      `name has ${count(lengthOf(nameOf(it)), "character")}; the limit is ${MAX_NAME}`,
  },
  {
    id: "name/format",
    field: "name",
    test: (it) =>
      !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(nameOf(it) ?? "a") &&
      `name "${nameOf(it)}" is not portable: the standard allows a-z, 0-9 and single hyphens`,
  },
  {
    id: "description/missing",
    field: "description",
    droppedBy: ["codex", "gemini-cli", "opencode"],
    test: (it) => !hasFault(it, "absent") && !descriptionOf(it) && "description is missing or not text",
  },
  {
    id: "description/length",
    skillsOnly: true,
    field: "description",
    droppedBy: ["github-copilot"],
    test: (it) =>
      (descriptionOf(it) ?? "").length > MAX_DESCRIPTION &&
      lengthOf(descriptionOf(it)) > MAX_DESCRIPTION &&
      `description has ${lengthOf(descriptionOf(it))} characters; the limit is ${MAX_DESCRIPTION}`,
  },
  {
    id: "field/argument-hint",
    field: "argument-hint",
    droppedBy: ["github-copilot"],
    clientSpecific: true,
    test: ({ fields }) =>
      Array.isArray(valueAt(fields, "argument-hint")) && "argument-hint needs quotes, or it is a list",
  },
];
