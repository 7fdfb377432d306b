/** The scanner's findings and what a version can do, each linked to its line. */
import type { Capabilities } from "../../review/notices.ts";
import { SCAN_RULES } from "../../scan/rules.ts";
import { page } from "../page.ts";
import { Badge, type Element, Empty, Sentence, Table } from "../parts.tsx";
import type { Analysis, Place } from "../reading/analysis.ts";
import { fileUrl } from "./files.tsx";
import { analysisOf, PACKAGE, packageView, type Subject, subjectOf, Unread } from "./frame.tsx";

export const CAPABILITIES: readonly (readonly [key: keyof Capabilities, title: string, noun: string])[] = [
  ["scripts", "Scripts and executables", "script"],
  ["commands", "Commands that run as it loads", "load-time command"],
  ["hooks", "Hooks", "hook"],
  ["allowedTools", "Tools that it may use without asking", "allowed tool"],
  ["tools", "System tools", "system tool"],
  ["hosts", "Hosts that it names", "host"],
];
const MOST_FINDINGS = 200;

export const review = page({
  path: `${PACKAGE}/review`,
  needs: "anyone",
  async view(visit) {
    const subject = await subjectOf(visit);
    const analysis = await analysisOf(visit, subject);
    return packageView(
      subject,
      "review",
      analysis ? <Review subject={subject} analysis={analysis} /> : <Unread subject={subject} />,
    );
  },
});

function Review({
  subject,
  analysis: { findings, capabilities },
}: {
  subject: Subject;
  analysis: Analysis;
}): Element {
  const linkTo = ({ file, line }: Place): Element => (
    <a href={`${fileUrl(subject, file)}?line=${line}#L${line}`}>
      {file}:{line}
    </a>
  );
  const worstFirst = findings.toSorted(
    (a, b) => Number(b.severity === "error") - Number(a.severity === "error"),
  );
  const present = CAPABILITIES.filter(([key]) => capabilities[key].count > 0);
  return (
    <div class="wide">
      <h2>Findings</h2>
      {findings.length === 0 && (
        <Empty title="The scanner found nothing">
          <p>It matches patterns, and misses what they do not cover. Read the files before you install.</p>
        </Empty>
      )}
      {worstFirst.slice(0, MOST_FINDINGS).map((one) => (
        <div class="finding">
          <p>
            <Badge tone={one.severity === "error" ? "bad" : "warn"}>{one.severity}</Badge> {linkTo(one)}{" "}
            <span class="quiet">{one.rule}</span>
          </p>
          <p>
            <Sentence text={SCAN_RULES[one.rule].about} />
          </p>
          <pre>
            <code>{one.excerpt || one.message}</code>
          </pre>
        </div>
      ))}
      {findings.length > MOST_FINDINGS && (
        <p>
          And {findings.length - MOST_FINDINGS} more, which <code>kitbag check</code> lists.
        </p>
      )}
      <h2>What it can do</h2>
      {present.length === 0 && (
        <p>It has no scripts, hooks or load-time commands, and names no hosts or tools.</p>
      )}
      {present.map(([key, title]) => {
        const { some, count } = capabilities[key];
        return (
          <div class="capability">
            <h3>{title}</h3>
            <Table
              heads={["What", "Where"]}
              rows={some.map(({ value, place }) => [<code>{value}</code>, place && linkTo(place)])}
            />
            {count > some.length && <p>And {count - some.length} more.</p>}
          </div>
        );
      })}
    </div>
  );
}
