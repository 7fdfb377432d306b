/** Roughly what a text costs in a model's context: four ASCII characters to a token, and one for any other character. */
export function estimateTokens(text: string): number {
  const others = text.length - text.replace(/[^\t-~]+/g, "").length;
  return Math.ceil((text.length - others) / 4 + others);
}
