/** Keeps credentials out of transcripts, and so out of every report and of the cache. */

import { redact } from "../core/credentials.ts";
import { tryJson } from "../core/values.ts";

const SECRET_NAME =
  /key|token|secret|passw|credential|auth(?!or(?!iz))|cookie|headers|^(access|refresh)$|(^|_)(pass|pat|dsn)(_|$)|._pwd$/i;
/** A shorter value is no real secret, and masking it would garble ordinary words. */
const SHORTEST = 8;
const WELL_KNOWN =
  /\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|A[KS]IA[A-Z0-9]{16}|xox[abps]-[\w-]{20,}|kitbag(mcp)?_[0-9a-f]{64}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*)|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g;

export class Secrets {
  private readonly values = new Set<string>();

  /** Notes each text in `value` that stands under a name such as `apiKey`, at any depth and inside JSON text too. */
  learn(value: unknown, isSecret = false): void {
    if (typeof value === "string") {
      if (value.startsWith("{")) this.learn(tryJson(value), isSecret);
      // A header's value has the secret as its last word, as in "Bearer abc".
      const forms = isSecret
        ? [value, ...value.split("\n").flatMap((line) => line.trim().split(/\s/).slice(1).at(-1) ?? [])]
        : [];
      for (const form of forms)
        if (form.length >= SHORTEST) this.values.add(form).add(JSON.stringify(form).slice(1, -1));
    } else if (typeof value === "object" && value !== null)
      for (const [name, inner] of Object.entries(value))
        this.learn(inner, isSecret || SECRET_NAME.test(name));
  }

  hide(text: string): string {
    const longestFirst = [...this.values].sort((a, b) => b.length - a.length);
    return redact(
      longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "***"), text).replace(WELL_KNOWN, "***"),
    );
  }
}
