/** What a version needs, to any depth, and what needs the package. */
import { idOf, KINDS, labelOf } from "../../core/kinds.ts";
import { EVERYTHING } from "../../core/needs.ts";
import type { Dependency } from "../../protocol/wire.ts";
import { dependantsOf } from "../../registry/packages.ts";
import { inRange, preferred } from "../../resolve/versions.ts";
import { page, type Visit } from "../page.ts";
import { Badge, Empty, packageUrl, Table } from "../parts.tsx";
import { PACKAGE, packageView, type Subject, subjectOf } from "./frame.tsx";
import { Graph, type Node } from "./graph.tsx";

const MOST_DRAWN = 60;

/** Each need gets the highest version in the range of the nearest package that has it. */
async function nodesFrom(
  { registry, caller }: Visit,
  { row, about, url }: Subject,
): Promise<{ nodes: Node[]; isCut: boolean }> {
  const nodes: Node[] = [
    {
      id: idOf(row),
      name: row.name,
      detail: `${row.kind} ${about.version}`,
      href: url,
      needs: about.dependencies.map(idOf),
    },
  ];
  const seen = new Set([idOf(row)]);
  const unseen = (needs: readonly Dependency[]): Dependency[] =>
    needs.filter((need) => !seen.has(idOf(need)) && seen.add(idOf(need)));
  for (let level = unseen(about.dependencies); level.length > 0 && nodes.length < MOST_DRAWN; ) {
    const drawn = level.slice(0, MOST_DRAWN - nodes.length);
    const found = await registry.catalogue.resolve(caller, drawn, false);
    level = unseen(
      drawn.flatMap((need) => {
        const versions = found.find((one) => idOf(one) === idOf(need))?.versions ?? [];
        const [best] = preferred(
          versions.filter(({ version, yanked }) => !yanked && inRange(version, need.range ?? undefined)),
        );
        const isAll = need.name === EVERYTHING;
        nodes.push({
          id: idOf(need),
          name: isAll ? `all ${KINDS[need.kind].table}` : need.name,
          detail: isAll
            ? "that are installed"
            : best
              ? `${need.kind} ${best.version}`
              : `${need.kind}, not available`,
          href: best && packageUrl(need, best.version),
          needs: best?.dependencies.map(idOf) ?? [],
        });
        return best?.dependencies ?? [];
      }),
    );
  }
  return { nodes, isCut: seen.size > nodes.length };
}

export const dependencies = page({
  path: `${PACKAGE}/dependencies`,
  needs: "anyone",
  async view(visit) {
    const subject = await subjectOf(visit);
    const { nodes, isCut } = await nodesFrom(visit, subject);
    const dependants = await dependantsOf(visit.registry.db, visit.caller, subject.row);
    const needs = subject.about.dependencies.map((need) => {
      const node = nodes.find(({ id }) => id === idOf(need));
      return [
        <>
          {node && !node.href ? labelOf(need) : <a href={packageUrl(need)}>{labelOf(need)}</a>}{" "}
          {need.optional && <Badge>optional</Badge>}
        </>,
        need.range ? <code>{need.range}</code> : "Any version",
        node?.detail.replace(/^\w+,? (?=\d|not)/, ""),
      ];
    });
    const body = (
      <div class="wide">
        <h2>Needs</h2>
        {needs.length > 0 ? (
          <>
            <Graph nodes={nodes} />
            {isCut && <p class="quiet">Only the nearest {MOST_DRAWN} are drawn.</p>}
            <Table heads={["Package", "Range", "Gets"]} rows={needs} />
          </>
        ) : (
          <Empty title="It needs no other package" />
        )}
        <h2>Needed by</h2>
        {dependants.length > 0 ? (
          <Table
            heads={["Package", "Version", "About"]}
            rows={dependants.map((one) => [
              <a href={packageUrl(one)}>{labelOf(one)}</a>,
              one.version,
              one.description.slice(0, 200),
            ])}
          />
        ) : (
          <Empty title="No package that you can read needs it" />
        )}
      </div>
    );
    return packageView(subject, "dependencies", body);
  },
});
