/** Turns flags, or a person's answers, into the packages and clients to install. It never widens or trims a choice in silence. */
import { isDetected } from "../core/client-folders.ts";
import { CLIENT_IDS, clientIds, clientRow } from "../core/clients.ts";
import { KitbagError } from "../core/errors.ts";
import { count, listSome } from "../core/text.ts";
import type { Context } from "../host/context.ts";
import type { Scope } from "../install/scope.ts";
import type { Offer } from "../sources/source.ts";
import { type Catalogue, namesakes, noPackages, passedOver, pickOffer } from "./offers.ts";

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly hint?: string;
}

/** Asks a person to choose one or more. Absent without a terminal, and with `--yes`. */
export type Chooser = (
  question: string,
  choices: readonly Choice[],
  chosen?: readonly string[],
) => Promise<string[]>;

export interface Selection {
  readonly catalogue: Catalogue;
  readonly offer: Offer;
  /** Taken with the rest and not by name, so a fault in it only skips it. */
  readonly optional: boolean;
}

export interface PackageFlags {
  readonly names: readonly string[];
  readonly all: boolean;
}

export function refuseAllWithNames({ names, all }: PackageFlags): void {
  if (!all || names.every((name) => name === "*")) return;
  throw new KitbagError("USAGE", `\`--all\` contradicts naming ${listSome(names)}`, "drop one of the two");
}

export async function selectPackages(
  ctx: Context,
  catalogue: Catalogue,
  flags: PackageFlags,
  choose: Chooser | undefined,
): Promise<Selection[]> {
  if (catalogue.offers.length === 0) throw noPackages(catalogue);
  const { pick } = catalogue.reading;
  const typed = [...(pick ? [pick] : []), ...flags.names];
  const named = new Set(typed.filter((name) => name !== "*").map((name) => pickOffer(ctx, catalogue, name)));
  const select = (offers: Iterable<Offer>, optional: boolean): Selection[] =>
    [...offers].map((offer) => ({ catalogue, offer, optional }));
  const all = flags.all || typed.includes("*");
  if (named.size > 0 && !all) return select(named, false);

  const groups = namesakes(catalogue);
  const usable = groups.flat().filter(({ broken }) => !broken);
  if (all || usable.length <= 1) {
    const rest = groups.filter((group) => ![...named].some(({ name }) => name === group[0].name));
    for (const [first, ...others] of rest) {
      for (const other of others)
        ctx.report.warn(other.broken ? `skipped ${other.broken.message}` : passedOver(other, first));
    }
    return [
      ...select(named, false),
      ...select(
        rest.map(([first]) => first),
        true,
      ),
    ];
  }
  if (!choose) {
    const names = listSome([...new Set(usable.map(({ name }) => name))], 30);
    throw new KitbagError(
      "SELECTION_REQUIRED",
      `${catalogue.label} has ${count(usable.length, "skill")}, and none was chosen\n  ${names}`,
    );
  }
  for (const [{ broken }] of groups) if (broken) ctx.report.warn(`skipped ${broken.message}`);
  const isShared = new Set(groups.filter((group) => group.length > 1).flat());
  const choices = usable.map((offer) => ({
    value: offer.path,
    label: isShared.has(offer) ? `${offer.name} (${offer.path})` : offer.name,
    hint: offer.description,
  }));
  const paths = new Set(await choose(`Which skills from ${catalogue.label}?`, choices));
  return select(
    usable.filter(({ path }) => paths.has(path)),
    false,
  );
}

const clientsFor = ({ global }: Scope): string[] =>
  CLIENT_IDS.filter((id) => !global || clientRow(id).user.length > 0);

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
  ctx.report.note(`installing for the clients found here: ${detected.join(", ")}`);
  return clientIds(detected);
}
