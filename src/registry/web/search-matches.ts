/** Finds the words of a text that a search matched: by stem, by their start, or by pairs of characters. */
import { wordsOfQuery } from "../search/search.ts";
import { termOf, wordsIn } from "../search/search-terms.ts";

const PIECES =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}])[\p{L}\p{N}\p{M}])+|./gsu;

/** Returns a function that splits a text into runs, each with whether it matches. */
export function matcherFor(q: string): (text: string) => [text: string, isMatch: boolean][] {
  const { words, isShort } = wordsOfQuery(q);
  const terms = new Set(words.map(termOf));
  const starts = isShort ? words.filter(({ length }) => length > 1) : [];
  return (text) => {
    const pieces = terms.size > 0 ? (text.match(PIECES) ?? []) : [text];
    const runs: [string, boolean][] = [];
    for (const [index, piece] of pieces.entries()) {
      const [word = ""] = piece > " " ? wordsIn(piece) : [];
      const isPaired =
        piece > "\u3000" &&
        [pieces[index - 1] + piece, piece + pieces[index + 1]].some((pair) => terms.has(pair));
      const isMatch = isPaired || terms.has(termOf(word)) || starts.some((start) => word.startsWith(start));
      const last = runs.at(-1);
      if (last?.[1] === isMatch) last[0] += piece;
      else runs.push([piece, isMatch]);
    }
    return runs;
  };
}
