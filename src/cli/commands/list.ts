import { dirname } from "node:path";
import { count } from "../../core/text.ts";
import { list } from "../../ops/list.ts";
import type { Runner } from "../command-table.ts";
import { clientsOf } from "../flags.ts";
import { revisionOf, STATE_STYLES, shownSource, withReportedPaths } from "../print-package.ts";
import { openSession } from "../session.ts";

export const run: Runner = async (_args, flags, out) => {
  const { ctx, scope } = openSession(flags, out);
  const packages = await list(ctx, scope, clientsOf(flags));
  const g = scope.global ? " -g" : "";
  out.result({ packages: packages.map((one) => withReportedPaths(one, scope)) }, (paint) => {
    if (packages.length === 0) return [`No packages here; add some with \`kitbag add${g} <source>\``];
    const rows = packages.map((one) => [
      { text: one.name, style: "bold" as const },
      revisionOf(one),
      { text: one.state, style: STATE_STYLES[one.state] },
      one.ref ? `${one.source}#${one.ref}` : shownSource(one.source, scope),
      { text: one.paths.map((path) => scope.key(dirname(path))).join(", "), style: "dim" as const },
    ]);
    const advice = {
      edited: `\`kitbag info${g} <name>\` shows the files`,
      missing: `run \`kitbag install${g}\``,
    };
    const problems = Object.entries(advice).flatMap(([state, next]) => {
      const total = packages.filter((one) => one.state === state).length;
      return total > 0 ? `${total} ${state} (${next})` : [];
    });
    return [...paint.table(rows, true), [count(packages.length, "package"), ...problems].join(", ")];
  });
};
