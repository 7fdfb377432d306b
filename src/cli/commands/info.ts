import { count, formatBytes, oneLine } from "../../core/text.ts";
import { info } from "../../ops/info.ts";
import type { Runner } from "../command-table.ts";
import { STATE_STYLES, shownSource, withReportedPaths } from "../print-package.ts";
import { openSession } from "../session.ts";
import type { Cell } from "../terminal.ts";

export const run: Runner = async ([typed = ""], flags, out) => {
  const { ctx, scope } = openSession(flags, out);
  const found = await info(ctx, scope, typed, flags.skill ?? []);
  const size = found.files.reduce((sum, file) => sum + file.size, 0);
  const facts: [string, readonly (Cell | null | false)[]][] = [
    ["state", [found.state ? { text: found.state, style: STATE_STYLES[found.state] } : "not installed"]],
    ["version", [found.version]],
    ["license", [found.license]],
    ["source", [`${shownSource(found.source, scope)}${found.link ? " (linked)" : ""}`]],
    ["path", [found.path !== "." && found.path]],
    ["ref", [found.ref]],
    ["commit", [found.commit]],
    ["digest", [found.digest]],
    ["clients", [found.clients.join(", ")]],
    ["folders", found.paths.map((path) => scope.key(path))],
    ["edits", found.edits.map(({ path, change }) => `${scope.key(path)} (${change})`)],
    ["warnings", found.warnings],
  ];
  const rows = facts.flatMap(([label, values]) =>
    values.flatMap((value, index): Cell[][] =>
      value ? [[{ text: index === 0 ? label : "", style: "dim" }, value]] : [],
    ),
  );
  out.result(withReportedPaths(found, scope), (paint) => [
    `${paint.text(found.name, "bold")} (${found.kind})`,
    ...(found.description ? [paint.text(oneLine(found.description))] : []),
    "",
    ...paint.table(rows),
    ...(found.files.length > 0 ? ["", `${count(found.files.length, "file")}, ${formatBytes(size)}`] : []),
    ...paint.table(
      found.files.map((file) => [file.path, formatBytes(file.size), file.executable ? "executable" : ""]),
      false,
      2,
    ),
  ]);
};
