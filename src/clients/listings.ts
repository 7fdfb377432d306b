/**
 * How each client tells its model which skills there are, as plain data. The figures were measured
 * with the clients' default models and settings. A client without a row is taken to list everything.
 */

import { rowId } from "./client-files.ts";

export interface SkillListing {
  /** The characters that all entries may take together. */
  readonly characters?: number;
  /** What becomes of the entries past that. */
  readonly overflow?: "name-only" | "left-out";
  /** The names that stay count against it too. */
  readonly namesCount?: boolean;
  /** The characters of one description, and whether a longer one makes it drop the skill. */
  readonly description?: number;
  readonly dropsLonger?: boolean;
  /** It gives the file's path, and with `pathOnly` no description. */
  readonly path?: boolean;
  readonly pathOnly?: boolean;
  /** It adds `when_to_use` to the description. */
  readonly whenToUse?: boolean;
  /** What keeps a skill out of the list, so that only the user can start it. */
  readonly hiddenBy?: "disable-model-invocation" | "allow_implicit_invocation";
  /** The characters of markup around each entry. */
  readonly markup: number;
}

const LISTINGS: Readonly<Record<string, SkillListing>> = {
  // Of its 30,000 characters, the built-in skills take 6,500.
  "claude-code": {
    characters: 23_500,
    overflow: "name-only",
    namesCount: true,
    description: 1536,
    whenToUse: true,
    hiddenBy: "disable-model-invocation",
    markup: 5,
  },
  codex: {
    characters: 21_800,
    overflow: "left-out",
    path: true,
    pathOnly: true,
    hiddenBy: "allow_implicit_invocation",
    markup: 13,
  },
  "github-copilot": {
    characters: 15_000,
    overflow: "name-only",
    description: 1024,
    dropsLonger: true,
    hiddenBy: "disable-model-invocation",
    markup: 95,
  },
  opencode: { path: true, markup: 100 },
  "gemini-cli": { path: true, markup: 100 },
  "hermes-agent": { description: 60, markup: 9 },
  cursor: { hiddenBy: "disable-model-invocation", markup: 5 },
};

export const listingFor = (client: string): SkillListing => LISTINGS[rowId(client)] ?? { markup: 5 };

const known = (clients: string, fields: string): [string, string][] =>
  fields.split(" ").flatMap((field) => clients.split(" ").map((client): [string, string] => [field, client]));

/** The frontmatter's keys outside the specification, each with a client that reads it. */
export const CLIENT_FIELDS: readonly (readonly [field: string, client: string])[] = [
  ...known(
    "claude-code",
    "when_to_use argument-hint arguments user-invocable model effort context agent hooks shell",
  ),
  ...known("claude-code cursor", "paths disable-model-invocation"),
  ...known("github-copilot", "disable-model-invocation argument-hint user-invocable"),
  ...known("cursor", "icon color"),
  ...known("hermes-agent", "platforms environments"),
  ...known("strawpot", "version"),
];
