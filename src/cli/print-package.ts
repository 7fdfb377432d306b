/** What `list` and `info` show alike. */
import type { Scope } from "../install/scope.ts";
import type { Listed } from "../ops/list.ts";
import type { Style } from "./terminal.ts";

export const STATE_STYLES: Readonly<Record<Listed["state"], Style>> = {
  ok: "green",
  edited: "yellow",
  missing: "red",
};

export const withReportedPaths = <T extends Pick<Listed, "paths" | "edits">>(one: T, scope: Scope): T => ({
  ...one,
  paths: one.paths.map((path) => scope.reported(path)),
  edits: one.edits.map((edit) => ({ ...edit, path: scope.reported(edit.path) })),
});

/** The shortest thing that tells a person which version this is. */
export const revisionOf = (locked?: {
  link?: boolean;
  version?: string | null;
  commit?: string | null;
}): string => (locked?.link ? "link" : (locked?.version ?? locked?.commit?.slice(0, 7) ?? ""));

/** A global manifest's relative paths start in kitbag's home, which is not where the reader stands. */
export const shownSource = (source: string, scope: Scope): string =>
  scope.global && source.startsWith(".") ? scope.locate(source) : source;
