/** Runs many trials: within the user's cap, side by side, and without repeating one that has been run before. */

import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Case } from "../check/cases/case.ts";
import { isError, KitbagError } from "../core/errors.ts";
import { count } from "../core/text.ts";
import { digestOf, sha256 } from "../core/tree.ts";
import { groupBy, remember, tryJson, valueAt } from "../core/values.ts";
import type { Context, Task } from "../host/context.ts";
import { withTask } from "../host/context.ts";
import { attempt, readIfPresent, realPath, removeAll, writeTextWhole } from "../host/files.ts";
import { onEarlyExit } from "../host/lifetime.ts";
import { limiter } from "../host/pacing.ts";
import { cacheFolder, markUsed } from "../store/cache-layout.ts";
import { ClientRunner, digestOfSkills } from "./client-runner.ts";
import type { Driver } from "./drivers/driver.ts";
import { DRIVERS } from "./drivers/drivers.ts";
import { RunFailure } from "./run-failure.ts";
import { Secrets } from "./secrets.ts";
import type { RunResult, Trial } from "./trial.ts";
import { failedRun, runsOfTrial, runTrial } from "./trial.ts";

export interface RunOptions {
  /** By client, the model to use in place of its usual one. */
  readonly models: ReadonlyMap<string, string>;
  readonly jobs?: number;
  readonly maxRuns?: number;
  readonly timeoutMs?: number;
  /** Run everything again, whatever has been kept. */
  readonly fresh?: boolean;
  /** Asks whether to start. It is absent where nobody can be asked. */
  readonly confirm?: (question: string) => Promise<boolean>;
}

const USUAL = { jobs: 4, maxRuns: 500 };
/** Raise this when a run's result comes to mean something else, so that kept ones are not used. */
const RESULT_VERSION = 1;
/** A client that has worked is given up after this many failures in a row. */
const MOST_FAILURES = 3;

/** How one client is faring. */
interface Lane {
  readonly runner: ClientRunner | RunFailure;
  givenUp?: RunResult["error"];
  failuresLeft: number;
}

export class TrialRunner {
  private readonly secrets = new Secrets();
  private readonly lanes = new Map<string, Lane>();
  private readonly folder = realPath(mkdtempSync(join(tmpdir(), "kitbag-eval-")));
  private readonly forget = onEarlyExit(() => this.close());
  private runsStarted = 0;

  constructor(
    private readonly ctx: Context,
    private readonly options: RunOptions,
  ) {
    this.secrets.learn(ctx.env);
  }

  close(): void {
    for (const { runner } of this.lanes.values())
      if (runner instanceof ClientRunner) attempt(() => runner.home.handBackSignIn());
    attempt(() => removeAll(this.folder));
    this.forget();
  }

  /** Says what the trials will cost, and gives the number of runs. Nothing is started. */
  announce(trials: readonly Trial[]): number {
    const due = this.due(trials);
    const total = (some: readonly Trial[]): number =>
      some.reduce((sum, trial) => sum + runsOfTrial(trial), 0);
    const runs = total(due);
    const shares = [...groupBy(due, ({ client }) => client)].map(
      ([client, some]) => `${total(some)} in ${client}`,
    );
    const kept = total(trials.filter((trial) => this.kept(trial)));
    const parts = [
      runs > 0
        ? `this takes ${count(runs, "run")} on your own account: ${shares.join(", ")}`
        : "this takes no runs",
      ...(runs > due.length ? [`${runs - due.length} of them grade sentences`] : []),
      ...(kept > 0
        ? [
            `${count(kept, "run")} ${kept === 1 ? "is" : "are"} kept from before, and \`--fresh\` repeats those`,
          ]
        : []),
    ];
    this.ctx.report.note("eval/runs", parts.join("; "));
    return runs;
  }

  async runAll(trials: readonly Trial[]): Promise<Map<Trial, RunResult>> {
    const { maxRuns = USUAL.maxRuns, jobs = USUAL.jobs, confirm } = this.options;
    const runs = this.announce(trials);
    this.runsStarted += runs;
    if (this.runsStarted > maxRuns)
      throw new KitbagError(
        "LIMIT_EXCEEDED",
        `${count(this.runsStarted, "run")} would be more than the cap of ${maxRuns}, so ${this.runsStarted > runs ? "no more were" : "none was"} started`,
        "raise it with `--max-runs`, or ask for less with `-a` or `--runs`",
      );
    if (runs > 0 && confirm && !(await confirm(`Start ${count(runs, "run")}?`)))
      throw new KitbagError("CANCELLED", "cancelled");

    const due = this.due(trials);
    const inTurn = limiter(jobs);
    await withTask(this.ctx, "Running cases", async (task) => {
      const progress = new Progress(this.ctx, task, due.length);
      const run = (trial: Trial): Promise<void> =>
        inTurn(async () => {
          progress.add(await this.runOne(trial));
        });
      // A client's first run goes alone. It sets up the scratch home, and shows whether the client works at all.
      const lanes = [...groupBy(due, ({ client }) => client).values()];
      await Promise.all(lanes.map(([first, ...rest]) => run(first).then(() => Promise.all(rest.map(run)))));
    });
    return new Map(trials.map((trial) => [trial, this.kept(trial) ?? this.notRun(trial)]));
  }

  /** The trials that have to be run. Two with the same key, as where an update leaves a skill's entry file alone, are run once. */
  private due(trials: readonly Trial[]): Trial[] {
    const possible = trials.filter((trial) => !this.laneOf(trial.client).givenUp && !this.kept(trial));
    return [...groupBy(possible, (trial) => this.keyOf(trial)).values()].map(([first]) => first);
  }

  private async runOne(trial: Trial): Promise<RunResult> {
    const lane = this.laneOf(trial.client);
    if (lane.givenUp || lane.runner instanceof RunFailure) return this.notRun(trial);
    const { models, timeoutMs } = this.options;
    const result = await runTrial(lane.runner, trial, {
      model: models.get(trial.client),
      timeoutMs,
      secrets: this.secrets,
    });
    if (result.error?.blame !== "client") lane.failuresLeft = MOST_FAILURES;
    else if (--lane.failuresLeft === 0) lane.givenUp = result.error;
    // Within one command, no run is repeated, not even with `--fresh` or after an error.
    this.keptResults.set(this.keyOf(trial), result);
    if (!result.error) attempt(() => writeTextWhole(this.fileOf(trial), JSON.stringify(result)));
    return result;
  }

  private notRun({ client }: Trial): RunResult {
    return {
      passed: false,
      error: this.laneOf(client).givenUp ?? { blame: "run", message: "it was not run" },
      transcript: "",
    };
  }

  private laneOf(client: string): Lane {
    return remember(this.lanes, client, (): Lane => {
      try {
        const driver = DRIVERS.get(client) as Driver;
        return {
          runner: new ClientRunner(this.ctx, driver, join(this.folder, client), this.secrets),
          failuresLeft: 1,
        };
      } catch (error) {
        if (!isError(error) && !(error instanceof RunFailure)) throw error;
        const failure = new RunFailure("client", error.message);
        return { runner: failure, givenUp: failedRun(failure, this.secrets).error, failuresLeft: 0 };
      }
    });
  }

  private readonly keys = new WeakMap<Trial, string>();

  private keyOf(trial: Trial): string {
    return remember(this.keys, trial, () => {
      const { client, testCase, skills, tested, number } = trial;
      const { runner } = this.laneOf(client);
      const identity = runner instanceof ClientRunner ? runner.identity : "";
      const model = this.options.models.get(client);
      return sha256(
        JSON.stringify([
          RESULT_VERSION,
          client,
          identity,
          model,
          digestOfSkills(skills),
          tested,
          digestOfCase(testCase),
          number,
        ]),
      );
    });
  }

  private fileOf(trial: Trial): string {
    return join(cacheFolder(this.ctx, "evals"), this.keyOf(trial));
  }

  private readonly keptResults = new Map<string, RunResult | undefined>();

  private kept(trial: Trial): RunResult | undefined {
    return remember(this.keptResults, this.keyOf(trial), () => {
      if (this.options.fresh) return undefined;
      const stored = tryJson(readIfPresent(this.fileOf(trial))?.toString() ?? "");
      if (typeof valueAt(stored, "passed") !== "boolean") return undefined;
      markUsed(this.fileOf(trial));
      return stored as RunResult;
    });
  }
}

/** A file counts by its hash, and the number of runs does not change what one run gives. */
export function digestOfCase(testCase: Case): string {
  if (testCase.type === "trigger") return sha256(JSON.stringify([testCase.prompt, testCase.shouldTrigger]));
  const { files, setup, runs, ...rest } = testCase;
  return sha256(JSON.stringify([rest, digestOf(files), setup && [setup.script, digestOf(setup.files)]]));
}

/** A terminal shows each finished run. A log, as in CI, gets a line now and then. */
class Progress {
  private finished = 0;
  private errors = 0;
  private lastLine = Date.now();

  constructor(
    private readonly ctx: Context,
    private readonly task: Task,
    private readonly total: number,
  ) {
    task.update(`0 of ${total}`);
  }

  add({ error }: RunResult): void {
    this.finished++;
    if (error) this.errors++;
    const state = `${this.finished} of ${this.total}${this.errors > 0 ? `, ${count(this.errors, "error")}` : ""}`;
    this.task.update(state);
    if (this.ctx.interactive || Date.now() - this.lastLine < 15_000) return;
    this.lastLine = Date.now();
    this.ctx.report.note("eval/progress", `finished ${state}`);
  }
}
