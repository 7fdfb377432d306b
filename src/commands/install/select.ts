/** Turns flags, or a person's answers, into the packages and clients to install. It never adds to a choice or drops from it without saying so. */

import { isDetected } from "../../clients/client-folders.ts";
import { CLIENT_IDS, clientIds, clientRow } from "../../clients/clients.ts";
import { KitbagError } from "../../core/errors.ts";
import { parentOf } from "../../core/paths.ts";
import { count, listSome } from "../../core/text.ts";
import {
  namesakes,
  noPackages,
  pickCandidate,
  type SourceListing,
  sameNameWarning,
  usualCandidates,
} from "../../engine/resolve/candidates.ts";
import type { Choice, Context } from "../../host/context.ts";
import { idOf, KINDS, labelOf, nounFor, splitId } from "../../kinds/kinds.ts";
import { isPlugin } from "../../kinds/plugin.ts";
import { isPreset } from "../../kinds/preset.ts";
import type { Scope } from "../../project/scope.ts";
import type { Candidate } from "../../sources/source.ts";
import { companionsOf, noteLeftOut, pluginsNeeded } from "./plugins.ts";

/** Asks a person to choose one or more. Absent without a terminal, and with `--yes`. */
export type Chooser = (
  question: string,
  choices: readonly Choice[],
  chosen?: readonly string[],
) => Promise<string[]>;

export interface Selection {
  readonly listing: SourceListing;
  readonly candidate: Candidate;
  /** It was chosen as one of many and not by name, so if it has a fault it is skipped and the rest are installed. */
  readonly optional: boolean;
  /** A plugin's MCP server, which came along with its only package. */
  readonly companion?: boolean;
}

export interface PackageFlags {
  /** The one package gets another name, so no other may come with it. */
  readonly isRenamed?: boolean;
  readonly names: readonly string[];
  readonly all: boolean;
}

export function refuseAllWithNames({ names, all }: PackageFlags): void {
  if (!all || names.every((name) => name === "*")) return;
  throw new KitbagError("USAGE", `\`--all\` contradicts naming ${listSome(names)}`, "drop one of the two");
}

export async function selectPackages(
  ctx: Context,
  listing: SourceListing,
  flags: PackageFlags,
  choose: Chooser | undefined,
): Promise<Selection[]> {
  const { pick } = listing.reading;
  const typed = [...(pick ? [pick] : []), ...flags.names];
  const named = new Set<Candidate>();
  const grouped: Candidate[] = [];

  for (const name of flags.all ? [...typed, "*"] : typed) {
    const { kind, name: bare } = splitId(name);
    if (listing.candidates.length === 0) throw noPackages(listing);
    if (bare !== "*") named.add(pickCandidate(ctx, listing, name));
    else {
      const candidates = kind
        ? listing.candidates.filter((candidate) => candidate.kind === kind)
        : usualCandidates(listing);
      if (!kind && candidates.length === 0) throw noPackages(listing);
      if (kind && candidates.length === 0)
        throw new KitbagError("PACKAGE_NOT_FOUND", `${listing.label} has no ${KINDS[kind].noun}`);
      for (const candidate of withoutInternal(ctx, listing, candidates, typed)) grouped.push(candidate);
    }
  }
  const selections =
    typed.length > 0 || flags.all
      ? [...select(listing, named, false), ...selectEach(ctx, listing, grouped, named)]
      : await selectUnnamed(ctx, listing, choose);
  const candidates = selections.map(({ candidate }) => candidate);
  if (!flags.isRenamed) selections.push(...select(listing, pluginsNeeded(ctx, listing, candidates), false));
  noteLeftOut(
    ctx,
    listing,
    selections.map(({ candidate }) => candidate),
    flags.all || typed.includes("*") || (typed.length === 0 && !choose),
  );
  return selections;
}

const select = (listing: SourceListing, candidates: Iterable<Candidate>, optional: boolean): Selection[] =>
  [...candidates].map((candidate) => ({ listing, candidate, optional }));

/** Skips the packages that their author marked as internal, unless the user typed the package's own folder as the source. */
function withoutInternal(
  ctx: Context,
  listing: SourceListing,
  candidates: readonly Candidate[],
  typed: readonly string[],
): Candidate[] {
  // The address of its entry file names it as well.
  const typedPath = listing.reading.path ?? "";
  const isSource = ({ path }: Candidate): boolean => [typedPath, parentOf(typedPath)].includes(path);
  const originals = namesakes({ candidates }).map(([first]) => first);
  const internal = new Set(
    originals.filter((original) => original.internal && !isSource(original)).map(labelOf),
  );
  if (internal.size === 0) return [...candidates];
  const rest = candidates.filter((candidate) => !internal.has(labelOf(candidate)));
  const unnamed = [...internal].filter((label) => !typed.includes(label));
  const hint = `take one by name, as in \`-s ${unnamed[0]}\``;
  if (rest.length === 0 && typed.every((name) => splitId(name).name === "*"))
    throw new KitbagError(
      "SELECTION_REQUIRED",
      `${listing.label} has only packages that are marked internal: ${listSome(unnamed)}`,
      hint,
    );
  if (unnamed.length > 0)
    ctx.report.note(
      "add/internal-skipped",
      `passed over what is marked internal: ${listSome(unnamed)}; ${hint}`,
    );
  return rest;
}

/** One package of each name among `candidates`, apart from those that the user named. */
function selectEach(
  ctx: Context,
  listing: SourceListing,
  candidates: readonly Candidate[],
  named: ReadonlySet<Candidate>,
): Selection[] {
  const labels = new Set([...named].map(labelOf));
  const groups = namesakes({ candidates: [...new Set(candidates)] }).filter(
    ([first]) => !labels.has(labelOf(first)),
  );
  for (const [first, ...others] of groups) {
    for (const other of others)
      ctx.report.warn(
        "add/namesake-skipped",
        other.broken ? `skipped ${other.broken.message}` : sameNameWarning(other, first),
        { subject: other.path },
      );
  }
  return select(
    listing,
    groups.map(([first]) => first),
    true,
  );
}

/** Where nothing was named: the source's only package, or what the person chooses. */
async function selectUnnamed(
  ctx: Context,
  listing: SourceListing,
  choose: Chooser | undefined,
): Promise<Selection[]> {
  const usual = usualCandidates(listing);
  if (usual.length === 0) throw noPackages(listing);
  const candidates = withoutInternal(ctx, listing, usual, []);
  const groups = namesakes({ candidates });
  const usable = groups.flat().filter(({ broken }) => !broken);
  const companions = companionsOf(listing, usable);
  const presets = listing.candidates.filter(
    (candidate) => isPreset(candidate) && !candidate.broken && !usable.includes(candidate),
  );
  if (usable.length - companions.length <= 1) {
    if (presets[0])
      ctx.report.note(
        "add/kind-left-out",
        `${listing.label} also has a preset, which \`-s ${idOf(presets[0])}\` adds with its policy`,
      );
    const selections = selectEach(ctx, listing, candidates, new Set());
    return selections.map((selection) => ({
      ...selection,
      companion: companions.includes(selection.candidate),
    }));
  }

  if (!choose) {
    const names = listSome([...new Set(usable.map(labelOf))], 30);

    throw new KitbagError(
      "SELECTION_REQUIRED",
      `${listing.label} has ${count(usable.length, nounFor(usable))}, and none was chosen\n  ${names}`,
      howToChoose(listing, presets),
    );
  }
  for (const [{ broken }] of groups) if (broken) ctx.report.warn("add/skipped", `skipped ${broken.message}`);
  const isShared = new Set(groups.filter((group) => group.length > 1).flat());
  const others = namesakes(listing)
    .flat()
    .filter((candidate) => !candidate.broken && !usual.includes(candidate));
  // A repository that is one plugin or one preset is most likely wanted whole.
  const [only] = listing.plugins.length === 1 ? others.filter(isPlugin) : presets.length === 1 ? presets : [];
  const offered = [...new Set([...(only ? [only] : []), ...usable, ...others])];
  const choices = offered.map((candidate, index) => ({
    value: String(index),
    label: isShared.has(candidate) ? `${labelOf(candidate)} (${candidate.path})` : labelOf(candidate),
    hint: candidate.description,
  }));
  const answers = await choose(
    `Which ${nounFor(usable).replace(/ry$/, "rie")}s from ${listing.label}?`,
    choices,
  );
  const chosen = answers.flatMap((index) => offered[Number(index)] ?? []);
  return select(
    listing,
    namesakes(listing)
      .flat()
      .filter((candidate) => !candidate.broken && chosen.includes(candidate)),
    false,
  );
}

const clientsFor = ({ name }: Scope): string[] => CLIENT_IDS.filter((id) => clientRow(id)[name].length > 0);

/** The clients that `-a` names, or undefined where it was not given. */
export function typedClients(typed: readonly string[], scope: Scope): string[] | undefined {
  if (typed.length === 0) return undefined;
  const names = typed.flatMap((value) => value.split(",")).map((name) => name.trim());
  return clientIds(names.flatMap((name) => (name === "*" ? clientsFor(scope) : name)));
}

/** The clients for a scope that has none recorded yet: those installed here, unless the person chooses others. */
export async function firstClients(
  ctx: Context,
  scope: Scope,
  choose: Chooser | undefined,
): Promise<string[]> {
  const possible = clientsFor(scope);
  const detected = possible.filter((id) => isDetected(id, scope.places));
  if (choose) {
    const choices = [...new Set([...detected, ...possible])].map((id) => ({
      value: id,
      label: id,
      hint: detected.includes(id) ? "installed" : undefined,
    }));
    return clientIds(await choose("For which clients?", choices, detected));
  }
  if (detected.length === 0)
    throw new KitbagError("CLIENT_REQUIRED", "no client was named, and none is installed here");
  ctx.report.note("clients/detected", `installing for the clients found here: ${detected.join(", ")}`);
  return clientIds(detected);
}

/** Undefined where the error's usual hint says enough. */
function howToChoose(
  { plugins: [plugin] }: SourceListing,
  [preset]: readonly Candidate[],
): string | undefined {
  if (preset)
    return `take its preset, with the packages and the policy that it brings, with \`-s ${idOf(preset)}\`, or single packages with \`-s <name>\``;
  return (
    plugin &&
    `choose with \`-s <name>\`, a whole plugin as in \`-s plugin:${plugin.name}\`, or everything with \`--all\``
  );
}
