/** `kitbag add --list`: what a source offers. Nothing is written outside the cache. */
import type { Context } from "../host/context.ts";
import { readIfPresent } from "../host/files.ts";
import { parseReceipt } from "../install/receipt.ts";
import type { Scope } from "../install/scope.ts";
import type { Offer } from "../sources/source.ts";
import { namesakes, noPackages, openTyped, pickOffer } from "./offers.ts";
import { withSources } from "./workspace.ts";

/** Broken packages are included; each says why. */
export function browse(
  ctx: Context,
  scope: Scope,
  typed: readonly string[],
  names: readonly string[],
): Promise<Offer[]> {
  return withSources(ctx, scope, async (sources) => {
    const lists = typed.map(async (one) => {
      const catalogue = await openTyped(ctx, scope, sources, one, () => installedPaths(scope));
      if (catalogue.offers.length === 0) throw noPackages(catalogue);
      const picks = [catalogue.reading.pick ?? [], names].flat();
      if (picks.length === 0 || picks.includes("*")) return namesakes(catalogue).flat();
      return picks.map((pick) => pickOffer(ctx, catalogue, pick));
    });
    return (await Promise.all(lists)).flat();
  });
}

/** The folders that kitbag wrote in this scope. */
export function installedPaths(scope: Scope): Set<string> {
  const text = readIfPresent(scope.receiptFile)?.toString();
  return new Set([...(text ? parseReceipt(text, scope).keys() : [])].map((key) => scope.pathOf(key)));
}
