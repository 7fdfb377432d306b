/** Where each client reads rules and commands, and in which dialect. Paths read as in `clients.ts`. */

import {
  CLAUDE,
  CODEX,
  COPILOT,
  type FileChoice,
  GEMINI,
  type InEachScope,
  OPENCODE,
  rowId,
} from "./client-files.ts";
import { below } from "./clients.ts";

export type RuleFormat = "claude" | "copilot" | "cursor" | "windsurf" | "kiro";

export interface RuleFiles extends InEachScope<string> {
  readonly format: RuleFormat;
  readonly suffix: string;
  /** It reads only this many characters of each rule. */
  readonly limit?: number;
  /** Its own rules can be chosen by their description or by hand. Other clients get such a rule as a skill. */
  readonly hasActivation?: boolean;
  /** The instruction files of a project that it reads besides those in `client-files.ts`. */
  readonly alsoReads?: readonly string[];
  /** It reads a project's rules for Claude Code too. With "applyTo", that key keeps one of them from it. */
  readonly readsClaudeRules?: "applyTo" | "always";
  /** The one file for the user's own rules, where it has no folder for them. */
  readonly userFile?: FileChoice;
}

const COPILOT_RULES = {
  project: ".github/instructions",
  format: "copilot",
  suffix: ".instructions.md",
} as const;
const EDITOR = { suffix: ".md", alsoReads: ["AGENTS.md"] };

const RULE_FILES: Readonly<Record<string, RuleFiles>> = {
  "claude-code": { project: ".claude/rules", user: below(CLAUDE, "rules"), format: "claude", suffix: ".md" },
  "github-copilot": { ...COPILOT_RULES, user: below(COPILOT, "instructions"), readsClaudeRules: "applyTo" },
  vscode: {
    ...COPILOT_RULES,
    user: "~/.copilot/instructions",
    readsClaudeRules: "always",
    alsoReads: ["CLAUDE.md"],
  },
  cursor: { project: ".cursor/rules", format: "cursor", suffix: ".mdc", hasActivation: true },
  windsurf: {
    ...EDITOR,
    project: ".windsurf/rules",
    userFile: { reads: ["~/.codeium/windsurf/memories/global_rules.md"], limit: 6000 },
    format: "windsurf",
    limit: 12_000,
    hasActivation: true,
  },
  cline: { ...EDITOR, project: ".clinerules", user: "~/Documents/Cline/Rules", format: "claude" },
  "kiro-cli": {
    ...EDITOR,
    project: ".kiro/steering",
    user: "~/.kiro/steering",
    format: "kiro",
    hasActivation: true,
  },
};

export const ruleFilesOf = (client: string): RuleFiles | undefined => RULE_FILES[client];

/** Holds the text of each rule that an instruction file only points to. No client in the table loads it by itself. */
export const RULE_FOLDERS = { project: ".agents/rules", user: "~/.agents/rules" } as const;

/** "plain" is Markdown in which nothing expands, and "skill" is the same as a SKILL.md. */
export type CommandFormat = "claude" | "opencode" | "gemini" | "vscode" | "plain" | "skill";

export interface CommandFiles extends InEachScope<string> {
  readonly format: CommandFormat;
  /** What follows the command's name in its path. */
  readonly suffix: string;
  /** What the user must do before it uses a project's commands. */
  readonly trust?: string;
}

const markdown = (project: string, user: string, format: CommandFormat): CommandFiles => ({
  project,
  user,
  format,
  suffix: ".md",
});

/** A client without commands gets skills, in a folder that the clients with commands do not read. */
const asSkills = (project: string, user: string): CommandFiles => ({
  project,
  user,
  format: "skill",
  suffix: "/SKILL.md",
});

const COMMAND_FILES: Readonly<Record<string, CommandFiles>> = {
  "claude-code": markdown(".claude/commands", below(CLAUDE, "commands"), "claude"),
  opencode: markdown(".opencode/commands", below(OPENCODE, "commands"), "opencode"),
  cursor: markdown(".cursor/commands", "~/.cursor/commands", "plain"),
  cline: markdown(".clinerules/workflows", "~/Documents/Cline/Workflows", "plain"),
  "kiro-cli": markdown(".kiro/prompts", "~/.kiro/prompts", "plain"),
  "gemini-cli": {
    project: ".gemini/commands",
    user: below(GEMINI, "commands"),
    format: "gemini",
    suffix: ".toml",
    trust: "loads a project's commands only in a folder that you have trusted",
  },
  vscode: { project: ".github/prompts", user: "%/Code/User/prompts", format: "vscode", suffix: ".prompt.md" },
  codex: asSkills(".codex/skills", below(CODEX, "skills")),
  "github-copilot": asSkills(".github/skills", below(COPILOT, "skills")),
};

/** The folders of a project in which some client gets a file for each rule or command. */
export const ruleAndCommandFolders = (): string[] =>
  [...Object.values(RULE_FILES), ...Object.values(COMMAND_FILES)].map(({ project }) => project);

export const commandFilesOf = (client: string): CommandFiles | undefined => COMMAND_FILES[rowId(client)];
