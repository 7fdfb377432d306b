/** One stage as a skill's files: the methodology's text, with the team's rules in its slots. */
import { CODEX_SKILL_FILE } from "../clients/clients.ts";
import { KitbagError } from "../core/errors.ts";
import { bodyOf, readFrontmatter } from "../core/files/frontmatter.ts";
import { diskKey, parentOf } from "../core/paths.ts";
import { codeSpan, oneLine } from "../core/text.ts";
import { type TreeFile, treeFile } from "../core/tree.ts";
import { textAt } from "../core/values.ts";
import { fenced } from "../pack/brief.ts";
import { profileError } from "./document.ts";
import type { Section } from "./profile.ts";
import { RUNNER, STAGE_KEYS, STAGES } from "./stages.ts";
import type { PlannedRoute, PlannedStage, StageContent, Workflow } from "./workflow.ts";

export interface SkillInputs {
  /** By path: `<stage>.md`, `references/…` and the runner. */
  readonly methodology: ReadonlyMap<string, Buffer>;
  /** The bytes of each resource, by its `source`. */
  readonly contents: ReadonlyMap<string, Buffer>;
  /** The recipes of the profile's folder on a shelf, as one text. */
  readonly recipes?: string;
}

export interface Skill {
  readonly description: string;
  readonly body: string;
  /** Every file except SKILL.md. */
  readonly files: readonly TreeFile[];
  /** The paths of the files that the skill tells an agent to read every time. */
  readonly always: readonly string[];
}

const RULE_SLOTS = ["gate_extras", "workflow_adds", "output_adds", "project"];
const RECIPES = "references/shelf-recipes.md";
const MAX_DESCRIPTION = 1024;

const ROUTE_DUTIES = {
  settles: "is part of the gate: settle it as exactly one of these.",
  records: "goes under its heading in plan.md, as exactly one of these.",
  follows:
    "is in plan.md, and `next` prints it. If it is missing, stop-for-plan-correction: do not choose it yourself.",
  reads: "is one of these, as the plan has settled it.",
};

/** Later lines are indented, so that nothing in a rule can start a section. */
const bullet = (text: string): string => `- ${text.replace(/\n(?=.)/g, "\n  ")}`;
const bullets = (texts: readonly string[]): string => texts.map(bullet).join("\n");
const textsIn = ({ rules }: StageContent, section: Section): string[] =>
  rules.flatMap((rule) => (rule.section === section ? rule.text : []));
const under = (lead: string, texts: readonly string[]): string[] =>
  texts.length > 0 ? [lead, bullets(texts)] : [];
const hasFile = ({ rules, resources }: PlannedRoute): boolean => rules.length + resources.length > 0;
const routeFile = ({ id }: PlannedRoute): string => `references/route-${id}.md`;

function projectSections(content: StageContent): string[] {
  const paths = (isReference: boolean): string[] =>
    [...new Set(content.resources.map(({ path }) => path))]
      .filter((path) => path.startsWith("references/") === isReference)
      .map(codeSpan);
  const commands = textsIn(content, "validation_commands").map((text) =>
    text.includes("\n") ? `\n${fenced(text, "sh")}` : text.includes("`") ? text : codeSpan(text),
  );
  return [
    ...under("## Project rules", textsIn(content, "constraints")),
    ...under("## Project validation\n\nUse these where they apply.", commands),
    ...under("## Project terms", textsIn(content, "terminology")),
    ...under("## References\n\nRead one when the work needs it, and not before the gate.", paths(true)),
    ...under("## Project files", paths(false)),
  ];
}

function slotsOf(
  { stages, decision = "" }: Workflow,
  stage: PlannedStage,
  hasRecipes: boolean,
): Map<string, string> {
  const routeLines = stage.routes.map((route) => {
    const line = `\`${route.id}\`${route.description ? `: ${oneLine(route.description)}` : ""}`;
    return hasFile(route) ? `${line} On this route, read \`${routeFile(route)}\`.` : line;
  });
  const duty = ROUTE_DUTIES[STAGES[stage.key].route];
  const project = [
    ...projectSections(stage),
    ...(hasRecipes ? [`## Recipes\n\nRead \`${RECIPES}\`, and follow it over your own defaults.`] : []),
    ...under(
      `## Route\n\nThe decision ${codeSpan(decision)} ${duty} Read no other route's file.`,
      routeLines,
    ),
  ];
  const slots = new Map<string, string>();
  for (const key of STAGE_KEYS) {
    const { name } = STAGES[key];
    const skill = stages.find((other) => other.key === key)?.qualifiedName;
    slots.set(name, skill ? `\`${skill}\`` : `${name} (which this team does without a skill)`);
  }
  slots.set("runner", RUNNER).set("gate_extras", bullets(textsIn(stage, "decision_gate_extras")));
  for (const section of ["workflow_adds", "output_adds"] as const)
    slots.set(section, under("In this project, also:", textsIn(stage, section)).join("\n\n"));
  return slots.set("project", project.join("\n\n"));
}

export function skillOf(workflow: Workflow, stage: PlannedStage, inputs: SkillInputs): Skill {
  const { name, runner, references = [] } = STAGES[stage.key];
  const read = (path: string): Buffer => {
    const bytes = inputs.methodology.get(path);
    if (bytes) return bytes;
    const hint = "start from a copy of kitbag's own methodology/ folder";
    throw new KitbagError("PROFILE_INVALID", `the methodology has no ${path}`, hint);
  };
  const recipes = stage.hasShelf ? inputs.recipes : undefined;
  const slots = slotsOf(workflow, stage, recipes !== undefined);
  const source = read(`${name}.md`);
  const { fields } = readFrontmatter(source);
  // If a team's own methodology lacks the slot for some rules, they go at the end.
  const unused = new Set(RULE_SLOTS.filter((slot) => slots.get(slot)));
  // One pass, so that no rule's text is ever read as a slot. An empty slot takes its line with it.
  const filled = bodyOf(source).replace(/(\n*)\{\{(\w+)\}\}/g, (_all, before: string, slot: string) => {
    const text = slots.get(slot);
    if (text === undefined)
      throw new KitbagError(
        "PROFILE_INVALID",
        `the methodology's ${name}.md has the unknown slot {{${slot}}}`,
        `use ${[...slots.keys()].join(", ")}`,
      );
    unused.delete(slot);
    return text && before + text;
  });
  const summary = [...(stage.summary ?? textAt(fields, "description") ?? "")];
  const isLong = summary.length > MAX_DESCRIPTION;
  const purpose = stage.purpose ?? textAt(fields, "purpose") ?? "";
  const opening = new Set(isLong ? [summary.join(""), purpose] : [purpose]);
  const leftOver = [...unused].map((slot) => slots.get(slot));
  const body = [`# ${stage.displayName}`, ...opening, filled.trim(), ...leftOver].join("\n\n");

  const own = references.map((path) => treeFile(`references/${path}`, read(`references/${path}`)));
  const always = own.map(({ path }) => path);
  if (runner) {
    const routes = stage.routes.map(({ id }) => id);
    const settings = JSON.stringify({ locks: runner === "locks", decision: workflow.decision, routes });
    const program = String(read(RUNNER)).replace("KITBAG_SETTINGS", () => settings);
    own.push(treeFile(RUNNER, Buffer.from(program), true));
  }
  if (recipes !== undefined) {
    own.push(treeFile(RECIPES, Buffer.from(recipes)));
    always.push(RECIPES);
  }
  for (const route of stage.routes.filter(hasFile)) {
    const text = [`# Route ${route.id}`, ...route.notes, ...projectSections(route)].join("\n\n");
    own.push(treeFile(routeFile(route), Buffer.from(`${text}\n`)));
  }
  return {
    description: isLong ? `${summary.slice(0, MAX_DESCRIPTION - 1).join("")}…` : summary.join(""),
    body: `${body}\n`,
    files: [...own, ...resourcesOf(stage, own, inputs.contents)],
    always,
  };
}

function resourcesOf(stage: PlannedStage, own: TreeFile[], contents: SkillInputs["contents"]): TreeFile[] {
  const reserved = ["SKILL.md", CODEX_SKILL_FILE, RUNNER, ...own.map(({ path }) => path)].map(diskKey);
  const files = new Map<string, TreeFile>();
  const isBelow = (path: string, folder: string): boolean =>
    path !== "" && (path === folder || isBelow(parentOf(path), folder));
  const resources = [stage, ...stage.routes].flatMap((content) => content.resources);
  for (const { path, source, executable, at } of resources) {
    const [key, file] = [diskKey(path), treeFile(path, contents.get(source) ?? Buffer.alloc(0), executable)];
    const collides = (other: string): boolean => isBelow(key, other) || isBelow(other, key);
    const twin = files.get(key);
    if (twin?.hash === file.hash && twin.path === path) continue;
    const overwrites = `a resource would overwrite ${path}, which kitbag writes itself`;
    if (reserved.some(collides)) throw profileError(at, overwrites, "give it another `dest`");
    const collision = `two different resources of ${stage.key} collide at ${path}`;
    if ([...files.keys()].some(collides))
      throw profileError(at, collision, "give one of them another `dest`");
    files.set(key, file);
  }
  return [...files.values()];
}
