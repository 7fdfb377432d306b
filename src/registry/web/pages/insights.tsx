/** The platform team's page: which versions are in use, which projects are behind, and which packages nobody uses. */

import type { Child } from "hono/jsx";
import { count, grouped, listSome } from "../../../core/text.ts";
import { groupBy } from "../../../core/values.ts";
import { labelOf } from "../../../kinds/kinds.ts";
import type { LaggingProject } from "../../usage/insights.ts";
import { insightsFor } from "../../usage/insights.ts";
import { AdoptionBar, Bar, Legend, NoReports, ReportAge } from "../charts.tsx";
import { page } from "../page.ts";
import type { Markup } from "../parts.tsx";
import { Section, Table, Time } from "../parts.tsx";
import { packageUrl } from "../urls.ts";

const FIRST_ROWS = 25;
const MOST_ROWS = 2000;

export const insights = page("/insights", {
  needs: "person",
  async view({ db, caller, query }) {
    const { projects, adoption, behind, unused } = await insightsFor(db, caller);
    /** A section shows its first rows, until the visitor asks for all of that one. */
    function section<Item>(
      id: string,
      title: string,
      items: readonly Item[],
      heads: string[],
      cells: (item: Item) => Child[],
      about: Child,
    ) {
      const shown = items.slice(0, query.all === id ? MOST_ROWS : FIRST_ROWS);
      const more =
        query.all === id ? (
          `Only the first ${grouped(MOST_ROWS)} are shown.`
        ) : (
          <a href={`/insights?all=${id}#${id}`}>Show all {grouped(items.length)}</a>
        );
      return (
        <Section title={title} id={id} class="charted">
          {about}
          {items.length > 0 ? (
            <Table heads={heads} rows={shown.map(cells)} />
          ) : (
            <p class="quiet">There are none.</p>
          )}
          {shown.length < items.length && <p>{more}</p>}
        </Section>
      );
    }
    const largest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), 1);
    const widestAdoption = largest(
      adoption.map(({ versions }) => versions.reduce((sum, one) => sum + one.projects, 0)),
    );
    const mostBehind = largest(behind.map(({ held }) => held.length));
    const mostDownloads = largest(unused.map(({ downloads }) => downloads));
    const recalled = behind.filter(({ held }) => held[0]?.age === "recalled").length;
    const figures = {
      [projects === 1 ? "project reporting" : "projects reporting"]: projects,
      [behind.length === 1 ? "project behind" : "projects behind"]: behind.length,
      [recalled === 1 ? "holds a recalled version" : "hold a recalled version"]: recalled,
      [unused.length === 1 ? "package unused" : "packages unused"]: unused.length,
    };
    const body = (
      <div class="wide">
        <h1>Insights</h1>
        <p class="lead">
          {caller.user.admin ? "Every package" : "The packages that you maintain"}, as projects last reported
          them.
        </p>
        {projects === 0 && <NoReports title="No project has reported any of them" />}
        <ul class="figures">
          {Object.entries(figures).map(([text, value]) => (
            <li>
              <strong>{grouped(value)}</strong> {text}
            </li>
          ))}
        </ul>
        {section(
          "adoption",
          "Adoption by version",
          adoption,
          ["Package", "Projects", "Versions"],
          (one) => [
            <a href={`${packageUrl(one.row)}/usage`}>{labelOf(one.row)}</a>,
            one.projects,
            <AdoptionBar adoption={one} full={widestAdoption} />,
          ],
          <Legend />,
        )}
        {section(
          "behind",
          "Projects that are behind",
          behind,
          ["Project", "Reported", "Holds"],
          (one) => [
            <strong>{one.project}</strong>,
            [<ReportAge at={one.reportedAt} />, ` by ${one.reportedBy}`],
            <Lag project={one} full={mostBehind} />,
          ],
          undefined,
        )}
        {section(
          "unused",
          "Packages that nobody uses",
          unused,
          ["Package", "Updated", "Downloads"],
          (row) => [
            <a href={packageUrl(row)}>{labelOf(row)}</a>,
            <Time at={row.updated_at} />,
            <div class="adoption">
              <Bar
                full={mostDownloads}
                segments={[{ value: row.downloads, tone: "plain", title: "Downloads" }]}
              />
              <span class="quiet">{count(row.downloads, "download")}</span>
            </div>,
          ],
          <p class="quiet">
            No project has reported these. Personal installs and plugins from the marketplace are never
            reported.
          </p>,
        )}
      </div>
    );
    return { title: "Insights", body };
  },
});

function Lag({ project: { held }, full }: { project: LaggingProject; full: number }): Markup {
  const segments = [...groupBy(held, ({ age }) => age)].map(([age, some]) => ({
    value: some.length,
    tone: age,
    title: `${some.length} ${age}`,
  }));
  const words = held.map(
    ({ row, version, age }) =>
      `${labelOf(row)} ${version} (${age === "recalled" ? age : `now ${row.latest}`})`,
  );
  return (
    <div class="adoption">
      <Bar full={full} segments={segments} />
      <span class="quiet">{listSome(words, 6)}</span>
    </div>
  );
}
