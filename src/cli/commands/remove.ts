import { remove } from "../../ops/remove.ts";
import type { Runner } from "../command-table.ts";
import { clientsOf } from "../flags.ts";
import { printOutcome } from "../print-outcome.ts";
import { openSession } from "../session.ts";

export const run: Runner = async (args, flags, out) => {
  const { ctx, scope, choose } = openSession(flags, out);
  const names = [...args, ...(flags.skill ?? [])];
  const outcome = await remove(ctx, scope, {
    ...flags,
    names,
    all: flags.all ?? false,
    clients: clientsOf(flags),
    choose,
  });
  printOutcome(out, scope, outcome, flags.dryRun);
};
