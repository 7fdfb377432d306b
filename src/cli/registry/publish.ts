import { scanRulesIn } from "../../commands/authoring/check.ts";
import { type PublishOutcome, publish } from "../../commands/authoring/publish.ts";
import { readEvalReport } from "../../commands/eval/attach.ts";
import { connect } from "../../commands/registry/connect.ts";
import { KitbagError } from "../../core/errors.ts";
import { count, formatBytes } from "../../core/text.ts";
import { groupBy } from "../../core/values.ts";
import { labelOf } from "../../kinds/kinds.ts";
import type { Access } from "../../protocol/wire.ts";
import type { Handler } from "../handler.ts";
import { openSession } from "../session.ts";
import { type Cell, dim } from "../terminal.ts";

const MARKS: Readonly<Record<PublishOutcome["status"], Cell>> = {
  published: { text: "+", style: "green" },
  changed: { text: "~", style: "yellow" },
  pending: { text: "?", style: "yellow" },
  unchanged: { text: "=", style: "dim" },
  refused: { text: "!", style: "red" },
};

export const run: Handler<
  "all" | "skill" | "force" | "access" | "allow" | "dryRun" | "plugin",
  { readonly eval?: string }
> = async (typed, flags, out) => {
  const { dryRun = false, all } = flags;
  const access = accessOf(flags.access);
  const { ctx, scope } = openSession(flags, out);
  // In `publish --plugin ./kit`, the flag has swallowed the path.
  const paths = typeof flags.plugin === "string" ? [flags.plugin, ...typed] : typed;
  const options = {
    ...flags,
    access,
    paths: paths.length > 0 ? paths : ["."],
    names: flags.skill ?? [],
    rules: scanRulesIn(ctx, scope),
    report: flags.eval === undefined ? undefined : readEvalReport(ctx, flags.eval),
  };
  const { outcomes, failure } = await publish(ctx, scope, () => connect(ctx, scope), options);
  const refused = outcomes.filter(({ error }) => error);
  const firstError = failure ?? refused[0]?.error;
  // A command that failed on its first or only package has no results to print.
  if (firstError && (failure ? outcomes.length === 0 : outcomes.length === 1 && !all)) throw firstError;
  for (const { error, ...pkg } of refused)
    out.warn(
      "publish/refused",
      `refused ${labelOf(pkg)} in ${pkg.path}: ${error?.message}\n  ${error?.hint}`,
    );
  const packages = outcomes.map(
    ({ tree, error, version = null, access: level = null, upstream = null, ...pkg }) => ({
      ...pkg,
      upstream,
      version,
      access: level,
      digest: tree?.digest ?? null,
      files: tree?.files.map((file) => ({ path: file.path, size: file.bytes.length })) ?? [],
      ...out.errorJson(error),
    }),
  );
  const message = `${count(refused.length, "package")} could not be published`;
  const refusal =
    firstError && new KitbagError(firstError.code, message, "the warnings above give each cause");
  out.partialResult(failure ?? refusal, { dryRun, packages }, (paint) => {
    const rows = packages.map((pkg) => {
      const note = pkg.status === "refused" || pkg.status === "pending" ? pkg.status : pkg.access;
      return [MARKS[pkg.status], labelOf(pkg), pkg.version ?? "", dim(note ?? "")];
    });
    const lines = paint.table(rows).flatMap((line, at) => {
      const files = (dryRun && packages[at]?.files) || [];
      const sizes = files.map(({ path, size }) => [path, formatBytes(size)]);
      return [line.replace("  ", " "), ...paint.table(sizes, false, 4)];
    });
    const counts = [...groupBy(outcomes, ({ status }) => status)]
      .sort(([a], [b]) => Number(a === "refused") - Number(b === "refused"))
      .map(([status, { length }]) => `${length} ${status}`);
    return [...lines, counts.join(", ") + (dryRun ? " (dry run: nothing was stored)" : "")];
  });
};

function accessOf(typed: string | undefined): Access | undefined {
  if (typed === undefined || typed === "public" || typed === "internal" || typed === "private") return typed;
  throw new KitbagError("USAGE", `there is no access "${typed}"`, "use public, internal or private");
}
