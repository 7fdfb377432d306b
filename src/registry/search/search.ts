import { compareText } from "../../core/text.ts";
import type { PublishableKind, Results } from "../../protocol/wire.ts";
import { type Caller, readerTypeOf } from "../identity/access.ts";
import { type PackageRow, resultOf } from "../packages/packages.ts";
import type { DbReader } from "../storage/db.ts";
import { countPackages, TIERS, type TokenLookup, tokenOf } from "./search-index.ts";
import { bestCandidates, countAll, exactMatches, pageOfAll } from "./search-queries.ts";
import { impactOf, isCommon, termOf, wordsIn } from "./search-terms.ts";

interface SearchQuery {
  readonly q: string;
  readonly kind?: PublishableKind;
  /** The first page is 1. */
  readonly page: number;
  readonly limit: number;
}

/** In a query of at most this many words, a word may be only the start of a term. */
const SHORT = 5;
const MAX = { words: 1000, terms: 32, completions: 8, lookups: 96 };
/** Candidates are ranked this many at a time, so that the pages of one query never overlap. */
const BLOCK = 100;
/** How many index entries a query may read. */
const BUDGET = { short: 8000, long: 20_000 };

/** A term that the query asks for. `tiers` has the number of packages in each of its tiers. */
interface Term {
  readonly term: string;
  readonly weight: number;
  /** Of the terms for one typed word, only the best counts. */
  readonly word: string;
  readonly tiers: readonly number[];
}

const ORDERS = { name: "name", updated: "updated_at", downloads: "downloads" } as const;

export type Order = keyof typeof ORDERS;
/** The site counts, sorts and pages through this many of a query's matches. */
const MAX_MATCHES = 500;
/** A match that scores less than this share of the best one has only a stray word in common with the query. */
const WEAK_SHARE = 0.15;
export const DEEPEST_RESULT = 2000;

interface Match {
  readonly row: PackageRow;
  /** Infinite for a package whose name is the query. */
  readonly score: number;
}

export async function search(db: DbReader, caller: Caller, query: SearchQuery): Promise<Results> {
  const { rows, hasMore } = await searchRows(db, caller, query);
  return { results: rows.map(resultOf), page: query.page, hasMore };
}

const filterFor = (caller: Caller, kind?: PublishableKind) => ({
  userId: caller.user?.id ?? null,
  filter: { reader: readerTypeOf(caller), kind },
});

/** `order` is for a listing without words. Matches come by relevance. */
export async function searchRows(
  db: DbReader,
  caller: Caller,
  query: SearchQuery,
  order: Order = "name",
): Promise<{ rows: PackageRow[]; hasMore: boolean }> {
  const { q, kind, page, limit } = query;
  const { userId, filter } = filterFor(caller, kind);
  const offset = (page - 1) * limit;
  // One extra row shows whether there is another page.
  const end = offset + limit + 1;
  const rows =
    q.trim() === ""
      ? await pageOfAll.all(db, { userId, limit: limit + 1, offset }, { ...filter, by: ORDERS[order] })
      : (await rank(db, caller, query, end)).slice(offset, end).map(({ row }) => row);
  return { rows: rows.slice(0, limit), hasMore: rows.length > limit };
}

interface CountedResults {
  readonly rows: readonly PackageRow[];
  /** On all pages together. */
  readonly total: number;
  /** True if the list stops at `MAX_MATCHES`, and more may match. */
  readonly isCut: boolean;
  /** How many weak matches were left out. */
  readonly weak: number;
}

/** One page for the site, with a count. Weak matches are left out unless `withWeak` asks for them. */
export async function countedSearch(
  db: DbReader,
  caller: Caller,
  query: SearchQuery,
  { order, withWeak }: { order?: Order; withWeak: boolean },
): Promise<CountedResults> {
  const { q, kind, page, limit } = query;
  const { userId, filter } = filterFor(caller, kind);
  if (q.trim() === "") {
    const all = await countAll.first(db, { userId }, filter);
    const { rows } = await searchRows(db, caller, query, order);
    return { rows, total: all?.total ?? 0, isCut: false, weak: 0 };
  }
  const matches = (await rank(db, caller, query, MAX_MATCHES)).slice(0, MAX_MATCHES);
  const best = Math.max(0, ...matches.map(({ score }) => score).filter(Number.isFinite));
  const kept = matches.flatMap(({ row, score }) => (withWeak || score >= best * WEAK_SHARE ? row : []));
  const by = order && ORDERS[order];
  if (by) kept.sort((a, b) => (by === "name" ? compareText(a.name, b.name) : b[by] - a[by]));
  return {
    rows: kept.slice((page - 1) * limit, page * limit),
    total: kept.length,
    isCut: kept.length === MAX_MATCHES,
    weak: matches.length - kept.length,
  };
}

/** `words` leaves out the common ones, unless the query has no others. */
export function wordsOfQuery(q: string): { all: string[]; words: string[]; isShort: boolean } {
  const all = wordsIn(q);
  const significant = all.filter((word) => !isCommon(word));
  const words = (significant.length > 0 ? significant : all).slice(0, MAX.words);
  return { all, words, isShort: words.length <= SHORT };
}

/** Returns the best matches first: at least `wanted` of them, if there are that many. */
async function rank(db: DbReader, caller: Caller, query: SearchQuery, wanted: number): Promise<Match[]> {
  const { userId, filter } = filterFor(caller, query.kind);
  const { all, words, isShort } = wordsOfQuery(query.q);
  const terms = await termsFor(db, words, isShort);
  if (terms.length === 0) return [];

  const limit = Math.ceil(wanted / BLOCK) * BLOCK;
  const candidatesFrom = (lookups: readonly TokenLookup[], hitLimit: number) =>
    bestCandidates.all(db, { userId, lookups, hitLimit, limit }, { ...filter, lookups: lookups.length });
  let candidates = await candidatesFrom(lookupsFor(terms, BUDGET[isShort ? "short" : "long"]), 4 * limit);
  // The filter may have rejected most of what the budget allowed. Then the search reads everything.
  const everything = lookupsFor(terms, Number.POSITIVE_INFINITY);
  const entries = everything.reduce((sum, lookup) => sum + lookup.limit, 0);
  if (candidates.length < limit && entries > 4 * limit)
    candidates = await candidatesFrom(everything, 2 ** 31);
  const name = all.join("-");
  const exact = isShort ? await exactMatches.all(db, { userId, name }, filter) : [];

  const scored = candidates.flatMap((row, at) => {
    const best = new Map<string, number>();
    for (const { term, weight, word } of terms)
      best.set(word, Math.max(best.get(word) ?? 0, weight * impactOf(row.terms, term)));
    const scores = [...best.values()];
    // Every word of a short query matters, so a package that has them all comes first.
    const coverage = isShort ? scores.filter(Boolean).length / scores.length : 1;
    return row.name === name && isShort
      ? []
      : { row, block: Math.floor(at / BLOCK), score: coverage * scores.reduce((sum, part) => sum + part, 0) };
  });
  return [
    ...exact.map((row) => ({ row, score: Number.POSITIVE_INFINITY })),
    ...scored.sort((a, b) => a.block - b.block || b.score - a.score || compareText(a.row.name, b.row.name)),
  ];
}

async function termsFor(db: DbReader, words: readonly string[], isShort: boolean): Promise<Term[]> {
  const repeats = new Map<string, number>();
  for (const term of words.map(termOf)) repeats.set(term, (repeats.get(term) ?? 0) + 1);
  const unfinished = isShort ? [...new Set(words)].filter((word) => word.length >= 2 || word > "\u3000") : [];
  // An unfinished word can be longer than its stem: "configurat" has to find "configur".
  const shortened = (word: string): string[] =>
    [1, 2, 3, 4].flatMap((cut) => (word.length - cut >= 5 ? word.slice(0, -cut) : []));
  const counts = await countPackages(db, [...repeats.keys(), ...unfinished.flatMap(shortened)], unfinished);
  const total = counts.get("")?.[0] ?? 0;
  const packagesWith = (term: string): number =>
    counts.get(term)?.reduce((sum, count) => sum + count, 0) ?? 0;
  const rarity = (packages: number): number => Math.log(1 + (total - packages + 0.5) / (packages + 0.5));

  const whole = [...repeats]
    .flatMap(([term, times]) =>
      counts.has(term)
        ? { term, word: term, weight: rarity(packagesWith(term)) * (1 + Math.log(times)) }
        : [],
    )
    .sort((a, b) => b.weight - a.weight || compareText(a.term, b.term))
    .slice(0, MAX.terms);
  const completed = unfinished.flatMap((word) => {
    const own = termOf(word);
    if (counts.has(own) && word !== words.at(-1)) return [];
    const longer = [...counts.keys()]
      .filter((term) => term !== own && term.startsWith(word))
      .sort((a, b) => packagesWith(b) - packagesWith(a) || compareText(a, b));
    const shorter = counts.has(own) ? [] : shortened(word).filter((term) => counts.has(term));
    const meant = [...longer, ...shorter.slice(0, 1)].slice(0, MAX.completions);
    // A rare completion is no likelier than a common one, and none is as likely as the word itself.
    const weight = rarity(Math.max(...[own, ...meant].map(packagesWith))) * (counts.has(own) ? 0.4 : 0.9);
    return meant.map((term) => ({ term, word: own, weight }));
  });
  return [...whole, ...completed].map((entry) => ({ ...entry, tiers: counts.get(entry.term) ?? [] }));
}

/** Chooses the tokens with the highest weights, until they cover `budget` index entries. */
function lookupsFor(terms: readonly Term[], budget: number): TokenLookup[] {
  const all = terms.flatMap(({ term, weight, tiers }) =>
    tiers.flatMap((count, tier) => {
      const impact = ((TIERS[tier] ?? 0) + (TIERS[tier - 1] ?? 100)) / 2;
      return count > 0 ? { token: tokenOf(term, tier), weight: 100 * weight * impact, limit: count } : [];
    }),
  );
  let left = budget;
  return all
    .sort((a, b) => b.weight - a.weight)
    .slice(0, Number.isFinite(budget) ? MAX.lookups : undefined)
    .flatMap((lookup) => {
      const limit = Math.min(lookup.limit, left);
      left -= limit;
      return limit > 0 ? { token: lookup.token, weight: Math.ceil(lookup.weight), limit } : [];
    });
}
