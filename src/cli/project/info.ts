import { describeFinding } from "../../check/finding.ts";
import { RUN_TYPE_NAMES, RUN_TYPES } from "../../check/runs/run-types.ts";
import { type Info, info } from "../../commands/inspect/info.ts";
import { count, formatBytes, grouped, oneLine } from "../../core/text.ts";
import { diagnosticsOfParts } from "../../engine/plan/parts-table.ts";
import { labelOf } from "../../kinds/kinds.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import { isPreset } from "../../kinds/preset.ts";
import { describeOrigin } from "../../project/lock.ts";
import type { Scope } from "../../project/scope.ts";
import type { Handler } from "../handler.ts";
import { shownSource, statusCell, withReportedPaths } from "../print/package.ts";
import { partsJson, partsLines } from "../print/parts.ts";
import { runLine } from "../print/review.ts";
import { openSession } from "../session.ts";
import { type Cell, dim } from "../terminal.ts";

export const run: Handler<"skill"> = async ([typed = ""], flags, out) => {
  const { ctx, scope } = openSession(flags, out);
  const pkg = await info(ctx, scope, typed, flags.skill ?? []);
  const size = pkg.files.reduce((sum, file) => sum + file.size, 0);
  const facts = Object.entries(factsOf(pkg, scope)).flatMap(([label, values]) =>
    [values].flat().flatMap((value, index) => (value ? [[dim(index === 0 ? label : ""), value]] : [])),
  );
  const files = pkg.files.map((file) => [
    file.path,
    formatBytes(file.size),
    file.executable ? "executable" : "",
  ]);
  const hasTable = pkg.parts.length > 0 && (pkg.kind !== "skill" || pkg.plugin !== null);
  const reasons = diagnosticsOfParts(pkg.parts).map(({ message }) => message);
  out.result({ ...withReportedPaths(pkg, scope), parts: partsJson(pkg.parts) }, (paint) => [
    `${paint.text(pkg.name, "bold")} (${pkg.kind})`,
    ...(pkg.description ? [paint.text(oneLine(pkg.description))] : []),
    "",
    ...paint.table(facts),
    ...(hasTable
      ? ["", ...partsLines(paint, pkg.parts), ...reasons.map((reason) => paint.text(`- ${reason}`))]
      : []),
    ...(files.length > 0 ? ["", `${count(files.length, "file")}, ${formatBytes(size)}`] : []),
    ...paint.table(files, false, 2),
  ]);
};

/** The values to print beside each label, a line for each. An empty value is left out. */
function factsOf(pkg: Info, scope: Scope): Record<string, Cell | readonly Cell[] | null | false> {
  const { provenance, approval, upstream } = pkg;
  const runsOf = (type: string): string[] => pkg.runs.filter((run) => run.type === type).map(runLine);
  return {
    state: pkg.state ? statusCell(pkg.state) : "not installed",
    version: pkg.version,
    license: pkg.license,
    source: `${shownSource(pkg.source, scope)}${pkg.link ? " (linked)" : ""}`,
    plugin: pkg.plugin,
    path: pkg.path !== "." && pkg.path,
    ref: pkg.ref,
    commit: pkg.commit && `${pkg.commit}${pkg.pinned ? " (pinned)" : ""}`,
    patch: pkg.patch,
    digest: pkg.digest,
    "mirror of": upstream && [
      describeOrigin(upstream),
      upstream.commit ?? upstream.version ?? "",
      `licence: ${upstream.license ?? "none found"}`,
    ],
    "built from": provenance && `${provenance.repository} at ${provenance.commit}`,
    "built by": provenance && `${provenance.workflow} on ${provenance.ref}, ${provenance.runUrl}`,
    approved:
      approval &&
      oneLine(`${approval.at.slice(0, 10)} by ${approval.by}${approval.comment && `: ${approval.comment}`}`),
    clients: pkg.clients.join(", "),
    paths: pkg.paths.map((path) => scope.shown(path)),
    needs: !isPlugin(pkg) && pkg.dependencies.map(labelOf).join(", "),
    parts: isPlugin(pkg) && pkg.dependencies.map(labelOf).join(", "),
    brings: pkg.brings,
    "default agent": pkg.defaultAgent,
    tools: pkg.tools.map((tool) => detail(tool, tool.found ? ["on PATH"] : ["missing", tool.command])),
    env: pkg.env.map((variable) =>
      detail(variable, [variable.required ? "required" : "optional", variable.set ? "set" : "not set"]),
    ),
    params: pkg.params.map((param) =>
      detail(param, [param.type, param.default !== null && `default ${param.default}`]),
    ),
    tokens: !isPlugin(pkg) && !isPreset(pkg) && pkg.tokens > 0 && `about ${grouped(pkg.tokens)} when loaded`,
    ...Object.fromEntries(RUN_TYPE_NAMES.map((type) => [RUN_TYPES[type].label, runsOf(type)])),
    hosts: pkg.capabilities.hosts.join(", "),
    "allowed tools": pkg.capabilities.allowedTools.join(" "),
    scanner: pkg.findings.map((finding) => ({
      text: `${finding.severity}: ${describeFinding(finding)}`,
      style: finding.severity === "error" ? "red" : "yellow",
    })),
    edits: pkg.edits.map(({ path, change }) => `${scope.shown(path)} (${change})`),
    warnings: pkg.warnings,
  };
}

function detail(
  { name, description }: { name: string; description: string | null },
  facts: readonly (string | null | false)[],
): string {
  const known = facts.filter(Boolean).join(", ");
  return `${name}${known && ` (${known})`}${description ? `: ${oneLine(description)}` : ""}`;
}
