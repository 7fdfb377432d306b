/** The clients that a workflow is built for. They differ only in metadata, since some read each other's folders. */
import { CODEX_SKILL_FILE } from "../clients/clients.ts";
import type { Fields } from "../core/values.ts";
import type { PlannedStage, Workflow } from "./workflow.ts";

type YamlFields = Readonly<Record<string, string | Readonly<Record<string, string>>>>;

export interface WorkflowTarget {
  /** The frontmatter that a skill gets besides `name` and `description`. */
  readonly frontmatter?: (stage: Pick<PlannedStage, "key">) => YamlFields;
  /** The file that `interfaceOf` fills. */
  readonly interfaceFile?: string;
  readonly plugin?: {
    readonly path: string;
    readonly extraFields?: (workflow: Workflow, description: string) => Fields;
  };
}

export const TARGETS: Readonly<Record<string, WorkflowTarget>> = {
  codex: {
    interfaceFile: CODEX_SKILL_FILE,
    plugin: {
      path: ".codex-plugin/plugin.json",
      extraFields: ({ id, displayName, org, stages }, description) => ({
        id,
        interface: {
          displayName,
          shortDescription: description,
          longDescription: description,
          developerName: org,
          category: "Productivity",
          capabilities: ["Read", "Write"],
          defaultPrompt: stages
            .slice(0, 2)
            .map(({ qualifiedName }) => `Use $${qualifiedName} on this change.`),
        },
      }),
    },
  },
  "claude-code": { plugin: { path: ".claude-plugin/plugin.json" } },
  opencode: {
    frontmatter: ({ key }) => ({
      compatibility: "opencode",
      metadata: { "forma.stage": key, "forma.target": "opencode" },
    }),
  },
};

/** Escapes `---`, at which some parsers end the frontmatter, and the characters that YAML 1.1 forbids or reads as line ends. */
function scalar(text: string): string {
  if (/^[a-z][a-z0-9-]*$/.test(text) && !/^(y|n|yes|no|on|off|true|false|null)$|---/.test(text)) return text;
  return JSON.stringify(text).replace(
    /(?<=-)-(?=-)|[\u007F-\u009F\u2028\u2029\uFEFF]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export const yamlOf = (fields: YamlFields): string =>
  Object.entries(fields)
    .map(([key, value]) =>
      typeof value === "string"
        ? `${key}: ${scalar(value)}\n`
        : `${key}:\n${yamlOf(value).replace(/^(?=.)/gm, "  ")}`,
    )
    .join("");

export const interfaceOf = (
  { displayName, prompt, qualifiedName }: PlannedStage,
  description: string,
): string =>
  yamlOf({
    interface: {
      display_name: displayName,
      short_description: description,
      default_prompt: prompt ?? `Use $${qualifiedName} on this change.`,
    },
  });
