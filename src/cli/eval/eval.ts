/** `kitbag eval`. */

import { extname } from "node:path";
import { REPORT_VERSION } from "../../commands/eval/attach.ts";
import type { Evaluation } from "../../commands/eval/eval.ts";
import { evaluate } from "../../commands/eval/eval.ts";
import { KitbagError } from "../../core/errors.ts";
import { absolutePath } from "../../core/paths.ts";
import { count } from "../../core/text.ts";
import { exists, ioError, writeTextWhole } from "../../host/files.ts";
import type { RunFlag } from "../flags.ts";
import type { Handler } from "../handler.ts";
import { openSession } from "../session.ts";
import { safe, safeJson } from "../terminal.ts";
import { errorLines, resultJson } from "./describe.ts";
import { htmlReport } from "./html-report.ts";
import { evalOptions } from "./options.ts";
import { junitReport, markdownReport, textReport } from "./reports.ts";

const jsonOf = ({ results, packages }: Evaluation): object => ({
  version: REPORT_VERSION,
  results: results.map(resultJson),
  packages: packages.map((pkg) => ({ ...pkg, digest: pkg.digest ?? null })),
});

const FORMATS = new Map<string, (evaluation: Evaluation) => string[]>([
  ["json", (evaluation) => [safeJson(jsonOf(evaluation))]],
  ["junit", ({ results }) => junitReport(results)],
  ["markdown", ({ results }) => markdownReport(results).map(safe)],
  ["html", ({ results }) => htmlReport(results)],
]);
const ENDINGS: Readonly<Record<string, string>> = {
  ".json": "json",
  ".xml": "junit",
  ".md": "markdown",
  ".html": "html",
};

export const run: Handler<RunFlag | "format" | "report" | "dryRun" | "agree" | "yes"> = async (
  [path],
  flags,
  out,
) => {
  const { format = "text", report = [] } = flags;
  const printed = FORMATS.get(format === "md" ? "markdown" : format);
  if (!printed && format !== "text")
    throw new KitbagError(
      "USAGE",
      `there is no format "${format}"`,
      "use text, json, junit, markdown or html",
    );
  const files = report.map((typed) => {
    const lines = FORMATS.get(ENDINGS[extname(typed).toLowerCase()] ?? "");
    if (
      /(^|[\\/])(triggers|evals|eval_queries)\.json$/.test(typed) &&
      exists(absolutePath(typed, flags.dir ?? process.cwd(), "")) &&
      /evals[\\/]/.test(typed)
    )
      throw new KitbagError(
        "USAGE",
        `${typed} holds test cases, which a report would replace`,
        "give the report another name",
      );
    if (lines) return { typed, lines };
    throw new KitbagError(
      "USAGE",
      `kitbag cannot tell which report ${typed} is to be`,
      "end its name in .json, .xml, .md or .html",
    );
  });
  const session = openSession(flags, out, { runsTests: true });
  const { ctx, scope } = session;
  const evaluation = await evaluate(ctx, scope, path, evalOptions(flags, session));
  const { results, plannedRuns } = evaluation;
  if (plannedRuns !== undefined)
    return out.result({ ...jsonOf(evaluation), plannedRuns }, () => [
      `Would start ${count(plannedRuns, "run")}`,
    ]);

  for (const line of errorLines(results)) out.warn("eval/error", line);
  out.failed = results.some(({ verdict }) => verdict !== "pass");
  for (const { typed, lines } of files)
    try {
      writeTextWhole(absolutePath(typed, ctx.cwd, ctx.home), `${lines(evaluation).join("\n")}\n`);
    } catch (error) {
      throw ioError(error, `write ${typed}`);
    }
  out.result(jsonOf(evaluation), (paint) => printed?.(evaluation) ?? textReport(paint, results));
};
