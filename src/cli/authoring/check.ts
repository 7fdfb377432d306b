import { resolve } from "node:path";
import { check, scanRulesIn } from "../../commands/authoring/check.ts";
import { KitbagError } from "../../core/errors.ts";
import { isWithin, slashRelative } from "../../core/paths.ts";
import { realPath } from "../../host/files.ts";
import { repositoryAround } from "../../host/repository.ts";
import type { Handler } from "../handler.ts";
import { openSession } from "../session.ts";
import { safeJson } from "../terminal.ts";
import { findingLines, githubLines, jsonOf, sarifOf, summaryLine } from "./findings.ts";

const FORMATS = ["text", "json", "sarif", "github"];

/** Code hosts look for a finding's file from the top of its repository. `path` is relative to `cwd`. */
function pathInRepository(cwd: string, path: string): string {
  const folder = resolve(cwd, path);
  // In a submodule, the repository that is being checked is still the one that the command runs in.
  const current = repositoryAround(cwd);
  const root = current !== undefined && isWithin(current, folder) ? current : repositoryAround(folder);
  return root === undefined ? path : slashRelative(root, folder) || ".";
}

export const run: Handler<"strict" | "fix" | "format" | "allow"> = async (paths, flags, out) => {
  const { format = "text", strict, fix = false } = flags;
  if (!FORMATS.includes(format))
    throw new KitbagError("USAGE", `there is no format "${format}"`, `use ${FORMATS.join(", ")}`);
  const { ctx, scope } = openSession(flags, out);
  const packages = await check(ctx, paths, { ...flags, rules: scanRulesIn(ctx, scope) });
  for (const { path, fixed } of packages)
    if (fixed.length > 0) out.note("check/fixed", `${path}: fixed ${fixed.join(", ")}`, { subject: path });
  out.failed = packages.some(({ findings }) =>
    findings.some(({ severity }) => severity === "error" || (strict && severity === "warning")),
  );
  const fromRoot = packages.map((pkg) => ({ ...pkg, path: pathInRepository(realPath(ctx.cwd), pkg.path) }));
  out.result(jsonOf(packages), (paint) => {
    if (format === "json") return [safeJson(jsonOf(packages))];
    if (format === "sarif") return [safeJson(sarifOf(fromRoot))];
    const lines =
      format === "github"
        ? githubLines(fromRoot).map((line) => paint.text(line))
        : findingLines(paint, packages);
    return [...lines, summaryLine(packages, fix)];
  });
};
