/** A package's first page: its entry file, beside the facts that decide whether to trust it. */

import { RUN_TYPES } from "../../../check/runs/run-types.ts";
import { count, grouped } from "../../../core/text.ts";
import { KINDS } from "../../../kinds/kinds.ts";
import { isPlugin } from "../../../kinds/plugin.ts";
import { isPreset } from "../../../kinds/preset.ts";
import { MANIFEST_FILE } from "../../../project/manifest.ts";
import { downloadsOf } from "../../packages/downloads.ts";
import { findPackage } from "../../packages/packages.ts";
import { listRecalls } from "../../usage/holders.ts";
import { page } from "../page.ts";
import { CodeBlock, type Markup, Pairs, Section, Time } from "../parts.tsx";
import { Prose } from "../prose.tsx";
import type { Analysis } from "../reading/analysis.ts";
import { sizeOf } from "./files.tsx";
import { ConflictNotice, DependencyNote, FilesUnavailable, originOf, packageView } from "./frame.tsx";
import { InstallCommand } from "./install.tsx";
import { fileUrl, rawUrl, renderMarkdown } from "./markdown-files.ts";
import { nativeCommands } from "./native.tsx";
import { MENTIONS } from "./review.tsx";
import { TestResults } from "./test-results.tsx";
import {
  analysisOf,
  dependencyClosure,
  namedIn,
  PACKAGE,
  resolutionOf,
  type ViewedProps,
  viewedIn,
} from "./viewed.ts";

const CHART_DAYS = 60;
const DAY_MS = 86_400_000;

export const overview = page(PACKAGE, {
  needs: "anyone",
  async cacheKey(visit) {
    const row = await findPackage(visit.db, visit.caller, namedIn(visit));
    const { versions } = (await visit.registry.catalogue.describe(row)).value;
    // A change to a dependency can decide whether this package can be installed.
    const hasDependencies = versions.some(({ dependencies }) => dependencies.length > 0);
    // A plugin or a preset leaves the marketplace when a package that it holds a copy of is recalled.
    const recalls = isPlugin(row) || isPreset(row) ? await listRecalls(visit.db, visit.caller) : [];
    // Joining or leaving a team changes what the visitor sees, and does not raise the revision.
    return `${row.id} ${row.revision} ${row.isMaintainer} ${row.showsPending} ${recalls.flatMap(({ digests }) => digests)} ${hasDependencies ? (await dependencyClosure(visit, row)).key : ""}`;
  },
  async view(visit) {
    const viewed = await viewedIn(visit);
    const { row, releaseRow, pkg, release, url } = viewed;
    const { entry, hasManifest } = KINDS[row.kind];
    const { description, license, files, evals } = await visit.registry.catalogue.inFull(row, releaseRow);
    const readme = hasManifest ? files.find(({ path }) => /^readme\.md$/i.test(path))?.path : entry;
    const analysis = await analysisOf(viewed);
    const prose = readme && !release.recalled && (
      <Prose file={await renderMarkdown(viewed, readme)} downloadUrl={rawUrl(viewed, readme)} />
    );
    const native = release.version === row.latest && (await nativeCommands(viewed, true));
    const details = {
      ...(analysis?.applies && { Applies: analysis.applies }),
      Licence: license ?? "None stated",
      Published: [<Time at={release.publishedAt} />, ` by ${release.publishedBy}`],
      ...originOf(release),
      ...(release.approval && {
        Approved: [
          <Time at={release.approval.at} />,
          ` by ${release.approval.by}`,
          release.approval.comment && <div class="quiet lines">{release.approval.comment}</div>,
        ],
      }),
      Maintainers: pkg.maintainers.join(", "),
      Size: sizeOf(files),
      Digest: <code title={release.digest}>{release.digest.slice(7, 19)}</code>,
    };
    return packageView(viewed, "", [
      <ConflictNotice viewed={viewed} resolution={await resolutionOf(viewed)} />,
      <div class="sided overview">
        <p class="lead">{description}</p>
        <aside aria-label="About this package">
          {!release.yanked && !release.pending && (
            <Section title="Install">
              <InstallCommand viewed={viewed} />
              <a href={`${url}/install`}>Where it lands, and what it needs</a>
            </Section>
          )}
          {native && <Section title="As a plugin">{native}</Section>}
          {analysis && <ReviewSummary viewed={viewed} analysis={analysis} />}
          {evals && <TestResults evals={evals} />}
          {analysis && analysis.tokens.loaded > 0 && <TokenCost {...analysis.tokens} />}
          <Section title="Details">
            <Pairs pairs={details} />
          </Section>
          <Downloads total={row.downloads} days={await downloadsOf(visit.db, row.id)} />
        </aside>
        {release.recalled ? (
          <FilesUnavailable viewed={viewed} />
        ) : hasManifest ? (
          <div>
            {analysis?.parts && <Parts viewed={viewed} parts={analysis.parts} />}
            {prose}
          </div>
        ) : analysis?.brings.count ? (
          <div>
            {prose}
            <Brings viewed={viewed} brings={analysis.brings} />
          </div>
        ) : (
          prose
        )}
      </div>,
    ]);
  },
});

const Parts = ({ viewed, parts }: ViewedProps<{ parts: NonNullable<Analysis["parts"]> }>): Markup => (
  <Section title={count(parts.count, "part")}>
    {parts.first.map(({ kind, name, description, file }) => (
      <p>
        <a href={fileUrl(viewed, file)}>{name}</a> <span class="quiet">{KINDS[kind].noun}</span>
        <br />
        {description}
      </p>
    ))}
    {parts.count > parts.first.length && (
      <p>
        <a href={`${viewed.url}/files`}>Its files</a> show the rest.
      </p>
    )}
  </Section>
);

const Brings = ({ viewed, brings }: ViewedProps<{ brings: Analysis["brings"] }>): Markup => (
  <Section title="What it brings">
    <CodeBlock>{brings.first.join("\n")}</CodeBlock>
    <p class="quiet">
      {brings.count > brings.first.length ? "The whole list is in" : "This comes from"}{" "}
      <a href={fileUrl(viewed, MANIFEST_FILE)}>{MANIFEST_FILE}</a>. What those packages run is not part of
      this preset's review, unless they are among its own files.
    </p>
  </Section>
);

function ReviewSummary({ viewed, analysis }: ViewedProps<{ analysis: Analysis }>): Markup {
  const { findings, runs, mentions } = analysis;
  const hasError = findings.some(({ severity }) => severity === "error");
  const [tone, verdict] =
    findings.length === 0
      ? ["good", "The scanner found nothing"]
      : [hasError ? "bad" : "warn", `${count(findings.length, "finding")} from the scanner`];
  const brought = runs.map((sample) => count(sample.count, RUN_TYPES[sample.type].noun)).join(", ");
  const named = MENTIONS.filter(({ key }) => mentions[key].count > 0);
  return (
    <Section title="Review">
      <p>
        <a class={`verdict ${tone}`} href={`${viewed.url}/review`}>
          {verdict}
        </a>
      </p>
      <p>
        {brought ? `It brings ${brought}.` : "kitbag found no scripts or declared commands."}{" "}
        {named.length > 0 &&
          `It names ${named.map(({ key, noun }) => count(mentions[key].count, noun)).join(", ")}.`}
      </p>
      <DependencyNote viewed={viewed} />
    </Section>
  );
}

const TokenCost = ({ listed, loaded }: Analysis["tokens"]): Markup => (
  <Section title="Token cost">
    <Pairs
      pairs={{
        Always: listed > 0 ? `about ${grouped(listed)}` : "none",
        "When used": `about ${grouped(loaded)}`,
      }}
    />
  </Section>
);

function Downloads({ total, days }: { total: number; days: { day: string; count: number }[] }): Markup {
  const counts = new Map(days.map(({ day, count }) => [day, count]));
  const recent = Array.from({ length: CHART_DAYS }, (_, index) => {
    const day = new Date(Date.now() - (CHART_DAYS - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    return counts.get(day) ?? 0;
  });
  const most = Math.max(...recent);
  const sum = recent.reduce((a, b) => a + b);
  const bars = recent.map((n, day) => (n > 0 ? `M${day * 4 + 2} 47v-${Math.ceil((46 * n) / most)}` : ""));
  const label = `Downloads by day, at most ${grouped(most)}`;
  return (
    <Section title="Downloads">
      <p>
        {grouped(total)} in all, {grouped(sum)} in the last {CHART_DAYS} days
      </p>
      {sum > 0 && (
        <svg class="chart" viewBox={`0 0 ${CHART_DAYS * 4} 48`} role="img" aria-label={label}>
          <path class="axis" d={`M0 47.5h${CHART_DAYS * 4}`} />
          <path class="bars" d={bars.join("")} />
        </svg>
      )}
    </Section>
  );
}
