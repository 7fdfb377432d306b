import { diffBase, diffLocal } from "../../commands/update/diff.ts";
import { diffUpstream, type Proposal } from "../../commands/update/update.ts";
import { failureOf } from "../../commands/update/update-status.ts";
import { KitbagError } from "../../core/errors.ts";
import { labelOf } from "../../kinds/kinds.ts";
import type { RunFlag } from "../flags.ts";
import { contradiction } from "../flags.ts";
import type { Handler } from "../handler.ts";
import { reviewJson, reviewLines, reviewMarkdown } from "../print/review.ts";
import { openSession } from "../session.ts";
import { evalIfAsked } from "./eval-flag.ts";
import { explainNotUpdated } from "./update.ts";

export const run: Handler<
  "local" | "base" | "latest" | "format" | "exitCode" | "eval" | RunFlag | "agree" | "yes"
> = async (names, flags, out) => {
  const { local, base, latest, format = "text" } = flags;
  if ([local, base, latest].filter((one) => one !== undefined).length > 1)
    throw new KitbagError(
      "USAGE",
      "`--local`, `--base` and `--latest` each compare something else",
      "give one of them",
    );
  if (!["text", "markdown", "md"].includes(format))
    throw new KitbagError("USAGE", `there is no format "${format}"`, "use text or markdown, or `--json`");
  if (local && flags.eval)
    throw contradiction("local", "eval", "`kitbag eval <name>` tests your edited copy");
  const session = openSession(flags, out, { runsTests: flags.eval });
  const { ctx, scope } = session;
  const evals = await evalIfAsked(flags, session);
  const tester = evals?.tester;
  const propose = async (): Promise<Proposal> => {
    if (local) return { checks: [], reviews: await diffLocal(ctx, scope, names) };
    if (base !== undefined) return { checks: [], reviews: await diffBase(ctx, scope, base, names, tester) };
    return diffUpstream(ctx, scope, { names, latest, tester });
  };
  const { checks, reviews } = await propose();
  const failure = failureOf(checks);
  explainNotUpdated(out, checks, reviews);
  out.failed = (flags.exitCode === true && reviews.length > 0) || evals?.hasFailed === true;
  out.partialResult(
    failure,
    { packages: reviews.map((one) => reviewJson(one, scope)), ...evals?.json() },
    (paint) => {
      const unchecked = checks.flatMap(({ locked, error }) =>
        error ? `${labelOf(locked)}: ${error.message}` : [],
      );
      if (format !== "text")
        return reviewMarkdown(reviews, scope, unchecked, evals?.markdown()).map((line) => paint.text(line));
      if (reviews.length > 0 || failure)
        return [
          ...reviewLines(paint, reviews, scope, true),
          ...(evals ? ["", ...evals.lines(paint)].slice(0, -1) : []),
        ];
      if (base !== undefined) return [paint.text(`The lock has not changed since ${base}`)];
      return [local ? "No edits" : "An update would change nothing"];
    },
  );
};
