import { KitbagError } from "../../core/errors.ts";
import { type Checked, check, exceptionsIn } from "../../ops/check.ts";
import type { Runner } from "../command-row.ts";
import { findingLines, githubLines, sarifOf, summaryLine } from "../print-findings.ts";
import { openSession } from "../session.ts";
import { type Painter, safeJson } from "../terminal.ts";

const jsonOf = (packages: readonly Checked[]): object => ({
  packages: packages.map((one) => ({
    ...one,
    findings: one.findings.map(({ text: _, exception: __, ...finding }) => finding),
  })),
});

const FORMATS: Readonly<
  Record<string, (paint: Painter, packages: readonly Checked[], summary: string) => string[]>
> = {
  text: (paint, packages, summary) => [...findingLines(paint, packages), summary],
  json: (_paint, packages) => [safeJson(jsonOf(packages))],
  sarif: (_paint, packages) => [safeJson(sarifOf(packages))],
  github: (paint, packages, summary) => [...githubLines(packages).map((line) => paint.text(line)), summary],
};

export const run: Runner = async (paths, flags, out) => {
  const { format = "text", strict, fix = false } = flags;
  const print = Object.hasOwn(FORMATS, format) && FORMATS[format];
  if (!print)
    throw new KitbagError(
      "USAGE",
      `there is no format "${format}"`,
      `use ${Object.keys(FORMATS).join(", ")}`,
    );
  const { ctx, scope } = openSession(flags, out);
  const packages = await check(ctx, paths, { ...flags, exceptions: exceptionsIn(ctx, scope) });
  for (const { path, fixed } of packages)
    if (fixed.length > 0) out.note(`${path}: fixed ${fixed.join(", ")}`);
  out.failed = packages.some(({ findings }) =>
    findings.some(({ severity }) => severity === "error" || (strict && severity === "warning")),
  );
  out.result(jsonOf(packages), (paint) => print(paint, packages, summaryLine(packages, fix)));
};
