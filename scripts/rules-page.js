/** docs/rules.md, from the rule tables. `npm run generate` writes it. */
import { CATALOGUE } from "../src/check/check-package.ts";
import { MENDS } from "../src/check/mend.ts";

const SECTIONS = [
  ["The scanner", /^scan\//],
  ["Files and layout", /^(size|file|layout|reference|package)\//],
  ["The entry file", /^/],
];

export function rulesPage() {
  const sectionOf = (id) => SECTIONS.find(([, pattern]) => pattern.test(id))[0];
  const tables = SECTIONS.toReversed().flatMap(([title]) => [
    `## ${title}`,
    "",
    "| Rule | Severity | Finds | Fix |",
    "|---|---|---|---|",
    ...[...CATALOGUE]
      .filter(([id]) => sectionOf(id) === title)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([id, { severity, about, fix }]) => {
        const mends = id in MENDS || id === "entry/file-name" ? " (`--fix`)" : "";
        return `| \`${id}\` | ${severity} | ${about} | ${fix}${mends} |`;
      }),
    "",
  ]);
  return [
    "# Rules",
    "",
    "What [`kitbag check`](authoring.md#check) reports. A rule's id never changes. This page is generated from the rule",
    "tables by `npm run generate`.",
    "",
    ...tables,
  ].join("\n");
}
