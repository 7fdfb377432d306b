/** Carries out a Plan's steps in one transaction. */

import { withFiles } from "../../core/tree.ts";
import type { Context, Task } from "../../host/context.ts";
import { makeFolder } from "../../host/files.ts";
import { breathe } from "../../host/pacing.ts";
import type { Scope } from "../../project/scope.ts";
import type { Store } from "../../store/store.ts";
import { earliestToShow, noteFileTimes } from "../file-times.ts";
import type { Helper } from "../helper/helper.ts";
import type { Step, Writes } from "../plan/plan.ts";
import { Transaction } from "./transaction.ts";

/** A change that is wholly built in the staging folder. Nothing of it is visible until `commit`. */
export class StagedChange {
  constructor(
    private readonly transaction: Transaction,
    private readonly afterwards?: (shownAt: number) => void,
    private readonly notBefore = 0,
  ) {}

  /** With a change to the user's scope as `partner`, a project's change makes both or neither. */
  commit(partner?: StagedChange): void {
    const shownAt = this.transaction.commit(partner?.transaction, this.notBefore);
    this.afterwards?.(shownAt);
    partner?.afterwards?.(shownAt);
  }
}

/** The caller holds the scope's mutex. A dry run stages nothing, so its `commit` does nothing. */
export async function stagePlan(
  { ctx, scope, store }: { ctx: Context; scope: Scope; store: Store },
  plan: Writes,
  { dryRun, helper, task }: { dryRun?: boolean; helper?: Helper; task?: Task } = {},
): Promise<StagedChange> {
  const transaction = new Transaction(scope, ctx.report, plan.emptied);
  if (dryRun) return new StagedChange(transaction);
  if (plan.usesCache) store.keepFor(scope.root);
  let stagedAt = 0;
  try {
    for (const [index, step] of plan.steps.entries()) {
      task?.update(`writing ${index + 1}/${plan.steps.length}`);
      await breathe();
      // A copy may be made from a folder that has only just been staged.
      if (step.op === "copy") await transaction.finishStaging();
      stageStep(transaction, store, step, helper);
      if (step.op === "folder") stagedAt = Date.now();
    }
  } finally {
    // Nothing may still be writing when the staging is committed or cleared.
    if (await transaction.finishStaging()) stagedAt = Date.now();
  }
  // This fills the time that has to pass before the copies' times can be trusted.
  store.flush();
  const { plainCopies = [], dataFolders = [] } = plan;
  const afterwards = (shownAt: number): void => {
    for (const folder of dataFolders) makeFolder(folder);
    noteFileTimes(ctx, scope, plainCopies, shownAt);
  };
  return new StagedChange(transaction, afterwards, earliestToShow(plainCopies, stagedAt));
}

function stageStep(transaction: Transaction, store: Store, step: Step, helper?: Helper): void {
  const { path, before } = step;
  if (step.op === "remove") transaction.remove(path, before);
  else if (step.op === "link") transaction.putLink(path, before, step.to);
  else if (step.op === "edit") transaction.putFile(path, step.old, step.bytes);
  else if (step.op === "copy")
    transaction.putCopy(path, (step.isStaged && transaction.stagedFor(step.from)) || step.from, before);
  else if (step.op === "folder")
    transaction.putTree(path, before, withFiles(store.held(step.digest), step.extras ?? []), {
      ...step,
      originalOf: (file) => store.originalOf(file),
      helper,
    });
  else
    for (const { bytes } of store.held(step.digest).files)
      transaction.putBytes(path, before, bytes, step.irreplaceable);
}
