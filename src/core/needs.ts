/** One package's need for another, as authors write it and as the lock records it. */
import { idOf, type KindName, type Named, splitId } from "./kinds.ts";
import { isFolderName } from "./paths.ts";

export interface Need extends Named {
  /** A semver range, or `==` and one version. Any version will do without it. */
  readonly range?: string;
  /** Installed if it can be found, and otherwise no fault: a plugin's subagent may name a skill from anywhere. */
  readonly optional?: true;
}

/** As a name: everything of that kind that is installed. It fetches nothing. */
export const EVERYTHING = "*";

/** Reads `name`, `name==1.2.0`, `name@^1.2` or `name >=1 <2`. Undefined where the name is none. */
export function parseNeed(text: string, defaultKind: KindName): Need | undefined {
  const { kind = defaultKind, name: rest } = splitId(text.trim());
  const [, name = "", tail = ""] = /^([^\s@=<>^~]*)\s*@?(.*)$/s.exec(rest) ?? [];
  const range = tail.replace(/[\s,]+/g, " ").trim();
  if (name === EVERYTHING) return range === "" ? { kind, name } : undefined;
  return isFolderName(name)
    ? { kind, name, range: range === "*" ? undefined : range || undefined }
    : undefined;
}

export const formatNeed = (need: Need): string =>
  `${idOf(need)}${need.range ? ` ${need.range}` : ""}${need.optional ? "?" : ""}`;

/** Reads what `formatNeed` wrote. */
export function parseLockedNeed(text: string): Need | undefined {
  const { kind, name } = splitId(text);
  if (!name.endsWith("?")) return kind && parseNeed(name, kind);
  return kind && { kind, name: name.slice(0, -1), optional: true };
}

/** The needs that name one package. */
export const namedNeeds = (needs: readonly Need[] = []): Need[] =>
  needs.filter(({ name }) => name !== EVERYTHING);
