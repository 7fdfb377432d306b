/**
 * Roughly what a text costs in a model's context, with no tokenizer to load. The weights are a
 * least-squares fit to o200k_base on real skills; `bench/tokens.js` measures their error.
 */
const WEIGHTS = {
  letter: 0.03,
  word: 0.88,
  digit: 0.75,
  lines: 0.7,
  marks: 1.04,
  cjk: 0.78,
  other: 0.61,
  indent: 0.46,
};

export function estimateTokens(text: string): number {
  let total = 0;
  let [previous, spaces] = ["", 0];
  for (let at = 0; at < text.length; at++) {
    const type = typeOf(text.charCodeAt(at));
    spaces = type === "indent" ? spaces + 1 : 0;
    if (type === "letter") total += WEIGHTS.letter + (previous === type ? 0 : WEIGHTS.word);
    else if (type === "lines" || type === "marks") total += previous === type ? 0 : WEIGHTS[type];
    // One space is part of the word after it.
    else if (type === "indent")
      total += previous === "lines" || (spaces === 2 && text[at - 2] !== "\n") ? WEIGHTS.indent : 0;
    else total += WEIGHTS[type];
    previous = type;
  }
  // No tokenizer takes an endless run of one mark as a single token.
  return Math.ceil(Math.max(total, text.length / 64));
}

function typeOf(code: number): Exclude<keyof typeof WEIGHTS, "word"> {
  if (code >= 128) return code >= 0x2e80 && code < 0xd800 ? "cjk" : "other";
  if ((code | 32) >= 97 && (code | 32) <= 122) return "letter";
  if (code >= 48 && code <= 57) return "digit";
  return code === 10 ? "lines" : code <= 32 ? "indent" : "marks";
}
