import { outdated, update } from "../../commands/update/update.ts";
import { failureOf, type UpdateStatus } from "../../commands/update/update-status.ts";
import { count } from "../../core/text.ts";
import { once } from "../../core/values.ts";
import type { Review } from "../../engine/compare/review.ts";
import { formatLocked, isRelease, type Locked } from "../../project/lock.ts";
import type { RunFlag } from "../flags.ts";
import { conflictChoiceOf } from "../flags.ts";
import type { Handler } from "../handler.ts";
import { printOutcome } from "../print/outcome.ts";
import { revisionOf } from "../print/package.ts";
import { placedLabel, reviewJson, reviewLines, versionJson } from "../print/review.ts";
import type { Printer } from "../printer.ts";
import { openSession } from "../session.ts";
import { type Cell, dim, type Style } from "../terminal.ts";
import { evalIfAsked } from "./eval-flag.ts";

const STYLES: Readonly<Record<UpdateStatus["status"], Style>> = {
  current: "green",
  outdated: "yellow",
  moved: "yellow",
  pinned: "dim",
  held: "dim",
  unknown: "yellow",
  vanished: "red",
  broken: "red",
  blocked: "red",
  unreachable: "red",
};

/** Whether the check found out which version is wanted. */
const isKnown = ({ status, error }: UpdateStatus): boolean =>
  !error && status !== "vanished" && status !== "unknown";

function checkJson(check: UpdateStatus): object {
  const { locked, status, wanted, latest, rewritten, message } = check;
  return {
    kind: locked.kind,
    name: locked.name,
    member: check.member ?? null,
    status,
    current: versionJson(locked),
    wanted: isKnown(check) ? versionJson(wanted?.locked ?? locked) : null,
    latest: versionJson(latest?.locked ?? (isKnown(check) ? locked : undefined)),
    rewritten: rewritten ?? null,
    message: message ?? null,
  };
}

const needsReporting = ({ status, latest }: UpdateStatus): boolean =>
  status !== "current" || latest !== undefined;

export const runOutdated: Handler<"exitCode"> = async (names, flags, out) => {
  const { ctx, scope } = openSession(flags, out);
  const checks = await outdated(ctx, scope, names);
  const failure = failureOf(checks);
  const shown = checks.filter(needsReporting);
  const updatable = checks.filter(({ wanted }) => wanted).length;
  const gone = checks.filter(({ status }) => status === "vanished").length;
  out.failed = flags.exitCode === true && updatable + gone > 0;
  out.partialResult(failure, { packages: shown.map(checkJson), checked: checks.length }, (paint) => {
    if (shown.length === 0) return [upToDate(checks)];
    const header = ["package", "current", "wanted", "latest", "status"].map(dim);
    const lines = paint.table([header, ...shown.map(rowOf)]);
    const them = updatable > 1 ? "them" : "it";
    if (updatable > 0)
      lines.push(
        `${count(updatable, "update")}: \`kitbag diff${scope.flag}\` shows ${them}, and \`kitbag update${scope.flag}\` takes ${them}`,
      );
    const further = checks.filter(canGoFurther).length;
    if (further > 0) lines.push(`${count(further, "package")} can go further with \`--latest\``);
    return lines;
  });
};

const upToDate = (checks: readonly UpdateStatus[]): string =>
  `Up to date: ${count(checks.length, "package")} checked`;

const canGoFurther = ({ status, latest, wanted }: UpdateStatus): boolean =>
  (status === "current" || status === "outdated") &&
  latest !== undefined &&
  formatLocked(latest.locked) !== (wanted && formatLocked(wanted.locked));

function rowOf(check: UpdateStatus): Cell[] {
  const { locked, status, wanted, latest, rewritten, message, error } = check;
  const format = versionFormatFor(
    [locked, wanted?.locked, latest?.locked].filter((one) => one !== undefined),
  );
  const outOfRange = isRelease(locked) ? "out of range" : "newer tag";
  return [
    { text: placedLabel({ ...locked, member: check.member }), style: "bold" },
    format(locked),
    isKnown(check) ? format(wanted?.locked ?? locked) : "?",
    isKnown(check) || latest ? format(latest?.locked ?? locked) : "?",
    { text: status === "current" ? outOfRange : status, style: STYLES[status] },
    dim([rewritten?.replace("tag-", "tag "), error ? locked.source : message].filter(Boolean).join("; ")),
  ];
}

/** Chooses the simplest format (ref, version or hash) in which these versions all look different. */
function versionFormatFor(all: readonly Locked[]): (locked: Locked) => string {
  const shortHash = ({ commit, digest }: Locked): string => commit?.slice(0, 7) ?? digest?.slice(7, 14) ?? "";
  const formats = [
    ({ ref }: Locked) => (ref && ref.length < 40 ? ref : ""),
    revisionOf,
    (one: Locked) => `${one.ref?.slice(0, 20) ?? ""} ${shortHash(one)}`.trim(),
  ];
  return (
    formats.find(
      (format) => all.every(format) && new Set(all.map(format)).size >= new Set(all.map(shortHash)).size,
    ) ?? shortHash
  );
}

/** Tells the user why a package is not updated, for example because it is pinned. */
export function explainNotUpdated(
  out: Printer,
  checks: readonly UpdateStatus[],
  reviews: readonly Review[],
): void {
  for (const { locked, status, message, latest, member } of checks) {
    const label = placedLabel({ ...locked, member });
    if (reviews.some((one) => placedLabel(one) === label)) continue;
    const warn = (text: string): void => out.warn(`update/${status}`, text, { subject: label });
    const note = (text: string): void => out.note(`update/${status}`, text, { subject: label });
    if (status === "vanished")
      warn(`${label} has vanished upstream: ${message}; it stays installed until you \`kitbag remove\` it`);
    if (status === "unknown") warn(`kitbag cannot tell whether ${label} is up to date: ${message}`);
    if (status === "held") note(`${label} is held back, since ${message}`);
    if (status === "pinned")
      note(
        `${label} is pinned, and stays; name it with \`--latest\` to go past the pin, or \`kitbag unpin\` it`,
      );
    if (status === "current" && latest)
      note(
        `${label} is the newest that kitbag.toml allows; \`--latest\` goes on to ${latest.locked.ref ?? latest.locked.version}`,
      );
  }
}

export const runUpdate: Handler<
  "latest" | "mine" | "theirs" | "byHand" | "dryRun" | "force" | "allow" | "yes" | "eval" | RunFlag
> = async (names, flags, out) => {
  const session = openSession(flags, out, { runsTests: flags.eval });
  const { ctx, scope, consent, pick, confirm } = session;
  const evals = await evalIfAsked(flags, session);
  // The results come before the question, or at the end if every update is held back.
  const showEvals = once(() => evals && !out.json && out.result(undefined, (paint) => evals.lines(paint)));
  const approve = async (reviews: readonly Review[]): Promise<boolean> => {
    await out.paused(async () => showEvals());
    if (!out.json)
      await out.paused(async () =>
        out.result(undefined, (paint) => [...reviewLines(paint, reviews, scope, false), ""]),
      );
    return (
      flags.dryRun ||
      !confirm ||
      confirm(`Update ${count(reviews.length, "package")}? (\`kitbag diff\` shows the text)`)
    );
  };
  const resolve = conflictChoiceOf(flags);
  const done = await update(ctx, scope, {
    ...flags,
    names,
    consent,
    pick,
    approve,
    resolve,
    tester: evals?.tester,
  });
  showEvals();
  const { checks, reviews } = done;
  const failure = failureOf(checks);
  explainNotUpdated(out, checks, reviews);
  const packages = done.packages.filter(({ action }) => out.json || action !== "unchanged");
  if (out.json || packages.length > 0) {
    const more = {
      reviews: reviews.map((one) => reviewJson(one, scope)),
      checks: checks.filter(needsReporting).map(checkJson),
      ...evals?.json(),
      ...out.errorJson(failure),
    };
    await printOutcome(out, session, { ...done, packages }, flags.dryRun, more);
  } else if (!failure)
    out.result(undefined, () => [
      checks.every(({ status }) => status === "current") ? upToDate(checks) : "Nothing was updated",
    ]);
  if (failure) out.printError(failure);
};
