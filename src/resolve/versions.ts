/** Whether a version is in a range. Both are read as people write them, and each text is parsed once. */
import { coerce, parse, Range, type SemVer, validRange } from "semver";
import { remember } from "../core/values.ts";

const versions = new Map<string, SemVer | null>();
const ranges = new Map<string, Range | null>();

const versionOf = (text: string): SemVer | null =>
  remember(
    versions,
    text,
    () => parse(text, { loose: true }) ?? (/^v?\d+(\.\d+)?$/.test(text) ? coerce(text) : null),
  );

/** `==1.2` pins 1.2.0, where `=1.2` would mean any 1.2.x. */
const rangeOf = (text: string): Range | null =>
  remember(ranges, text, () => {
    const pin = /^==\s*(\S+)$/.exec(text)?.[1];
    const spelled = pin === undefined ? text : (versionOf(pin)?.version ?? pin);
    return validRange(spelled) === null ? null : new Range(spelled);
  });

export const isRange = (text: string): boolean => rangeOf(text) !== null;

const tests = new Map<string | undefined, (version: string | undefined) => boolean>();

/** A package without a version is in no range. */
export const rangeTest = (range: string | undefined): ((version: string | undefined) => boolean) =>
  remember(tests, range, () => {
    if (range === undefined) return () => true;
    const verdicts = new Map<string | undefined, boolean>();
    return (version) => {
      let verdict = verdicts.get(version);
      if (verdict === undefined) {
        const parsed = version === undefined ? null : versionOf(version);
        verdict = parsed !== null && rangeOf(range)?.test(parsed) === true;
        verdicts.set(version, verdict);
      }
      return verdict;
    };
  });

export const inRange = (version: string | undefined, range: string | undefined): boolean =>
  rangeTest(range)(version);

/** The highest release among the tags that are spelled like `tag`, as `v2.1.0` is like `v1.4`, if it is higher. */
export function newestTag(tags: readonly string[], tag: string): string | undefined {
  const split = (name: string): { name: string; prefix?: string; version: SemVer | null } => {
    const [, prefix, version = ""] =
      /^((?:.*[^\d.])?)(\d+(?:\.\d+){0,2})$/.exec(name.replace(/(?<=\d\.\d+\.\d+)-.*/, "")) ?? [];
    return {
      name,
      prefix,
      version: prefix === undefined ? null : versionOf(version + name.slice(prefix.length + version.length)),
    };
  };
  let best = split(tag);
  for (const one of tags.map(split)) {
    const isRelease = one.prefix === best.prefix && one.version?.prerelease.length === 0;
    if (isRelease && best.version && one.version?.compare(best.version) === 1) best = one;
  }
  return best.name === tag ? undefined : best.name;
}
