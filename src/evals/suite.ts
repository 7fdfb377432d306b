/** Turns a package's cases into trials, and their results into verdicts. */

import type { Case, OutcomeCase } from "../check/cases/case.ts";
import { CASES_FOLDER } from "../check/cases/case.ts";
import { toolsGradedBy } from "../check/cases/graders.ts";
import { CODEX_SKILL_FILE } from "../clients/clients.ts";
import { isAtOrBelow } from "../core/paths.ts";
import { listSome } from "../core/text.ts";
import { groupBy } from "../core/values.ts";
import { KINDS } from "../kinds/kinds.ts";
import { DRIVERS } from "./drivers/drivers.ts";
import type { SkillFiles } from "./scratch-project.ts";
import { configuresClient } from "./scratch-project.ts";
import type { Tally } from "./statistics.ts";
import type { RunResult, Trial } from "./trial.ts";

/** A package as it is tested. A plugin has several skills. */
export interface Subject {
  readonly name: string;
  readonly skills: readonly SkillFiles[];
  /** The project's other skills, of which a client sees only the entry files. */
  readonly neighbours: readonly SkillFiles[];
  /** The skills that it depends on, which an outcome case gets too. */
  readonly dependencies: readonly SkillFiles[];
}

/** All runs of one case in one client. */
export interface CaseTrials {
  readonly subject: Subject;
  readonly client: string;
  readonly testCase: Case;
  readonly trials: readonly Trial[];
  /** The same without the package. */
  readonly baseline: readonly Trial[];
  /** Why it is not run. */
  readonly obstacle?: string;
  readonly lacksConsent?: boolean;
}

export interface CaseResult extends Omit<CaseTrials, "trials" | "baseline"> {
  readonly runs: readonly RunResult[];
  readonly baseline: readonly RunResult[];
  readonly verdict: "pass" | "fail" | "error";
}

const USUAL_RUNS = 3;
export const LISTED_FILES = [KINDS.skill.entry, CODEX_SKILL_FILE];

/** What a client reads to list a skill. With no more than this, a trigger case has no script that it could run. */
export const asListed = ({ name, files }: SkillFiles): SkillFiles => ({
  name,
  files: files.filter(({ path }) => LISTED_FILES.includes(path)),
});

/** The cases hold the answers, and a plugin's manifest would make Claude Code start the hooks and servers beside it. */
const asUsed = ({ name, files }: SkillFiles): SkillFiles => ({
  name,
  files: files.filter(
    ({ path }) => !isAtOrBelow(path, CASES_FOLDER) && !isAtOrBelow(path.toLowerCase(), ".claude-plugin"),
  ),
});

/** `withBaseline` also runs each outcome case without the package. */
export function trialsOf(
  subject: Subject,
  cases: readonly Case[],
  clients: readonly string[],
  { runs, withBaseline }: { runs?: number; withBaseline: boolean },
): CaseTrials[] {
  const tested = subject.skills.map(({ name }) => name);
  const others = (skills: readonly SkillFiles[]): SkillFiles[] =>
    skills.filter(({ name }) => !tested.includes(name));
  const skillsFor = {
    trigger: [...subject.skills, ...others(subject.neighbours)].map(asListed),
    outcome: [...subject.skills, ...others(subject.dependencies)].map(asUsed),
  };
  return clients.flatMap((client) =>
    cases.map((testCase) => {
      const outcome = testCase.type === "outcome" ? testCase : undefined;
      const obstacle = outcome && obstacleTo(outcome, client);
      const repeated = (setup: Pick<Trial, "skills" | "tested">): Trial[] =>
        Array.from({ length: obstacle ? 0 : (runs ?? outcome?.runs ?? USUAL_RUNS) }, (_, number) => ({
          client,
          package: subject.name,
          testCase,
          number,
          ...setup,
        }));
      const hasBaseline = withBaseline && outcome?.graders.some(({ withOnly }) => !withOnly);
      return {
        subject,
        client,
        testCase,
        obstacle,
        trials: repeated({ skills: skillsFor[testCase.type], tested }),
        baseline: hasBaseline ? repeated({ skills: [], tested: [] }) : [],
      };
    }),
  );
}

/** A case that cannot be graded in full could never pass, so no run is spent on it. */
function obstacleTo({ unsupported, graders, files }: OutcomeCase, client: string): string | undefined {
  if (unsupported.length > 0) return `kitbag does not support ${listSome(unsupported)}`;
  const setting = files.find(configuresClient);
  if (setting)
    return `its input file ${setting.path} would configure the client, which kitbag does not allow`;
  const { tools } = DRIVERS.get(client) ?? {};
  for (const grader of graders) {
    const lacking = toolsGradedBy(grader).find((tool) => tools && !tools.includes(tool));
    if (lacking)
      return `the grader "${grader.name}" is not supported in ${client}, which has no tool like ${lacking} here`;
  }
  return undefined;
}

/** Of the runs that gave an answer, how many passed. */
export const tallyOf = (runs: readonly RunResult[]): Tally => ({
  passed: runs.filter(({ passed }) => passed).length,
  total: runs.filter(({ error }) => !error).length,
});

export function resultOf(
  { trials, baseline, ...rest }: CaseTrials,
  results: ReadonlyMap<Trial, RunResult>,
): CaseResult {
  const [runs = [], without = []] = [trials, baseline].map((some) =>
    some.flatMap((trial) => results.get(trial) ?? []),
  );
  const hasError = rest.obstacle !== undefined || [...runs, ...without].some(({ error }) => error);
  return {
    ...rest,
    runs,
    baseline: without,
    verdict: hasError ? "error" : isPassing(rest.testCase, tallyOf(runs)) ? "pass" : "fail",
  };
}

/** These are the rules of the tools that the formats come from: a skill triggers if it does in half of the runs, and a task must succeed every time. */
export function isPassing(testCase: Case, { passed, total }: Tally): boolean {
  if (testCase.type === "outcome") return passed === total;
  return testCase.shouldTrigger ? 2 * passed >= total : 2 * passed > total;
}

/** By name, how often each skill that is not the package's own was chosen. The most frequent comes first. */
export function takersOf({ runs, subject }: CaseResult): [skill: string, times: number][] {
  const others = runs.flatMap(({ chosen }) =>
    chosen === undefined || subject.skills.some(({ name }) => name === chosen) ? [] : chosen,
  );
  return Array.from(
    groupBy(others, (name) => name),
    ([name, { length }]): [string, number] => [name, length],
  ).sort((a, b) => b[1] - a[1]);
}

export const errorOf = ({ obstacle, runs, baseline }: CaseResult): string | undefined =>
  obstacle ?? [...runs, ...baseline].find(({ error }) => error)?.error?.message;
