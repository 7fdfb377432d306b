/** The shape of a command in the tables. */
import type { Flags } from "./flags.ts";
import type { Output } from "./output.ts";

export type Runner = (args: readonly string[], flags: Flags, out: Output) => Promise<void> | void;

export interface CommandRow {
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly summary: string;
  readonly argument?: readonly [spelling: string, meaning: string];
  /** The words after the argument. */
  readonly rest?: readonly [spelling: string, meaning: string];
  /** The only values that the argument takes. */
  readonly choices?: readonly string[];
  /** A pair gives the flag a meaning of this command's own, and a third item a spelling. */
  readonly flags: readonly (keyof Flags | readonly [keyof Flags, string, string?])[];
  readonly more?: string;
  readonly examples: readonly (readonly [args: string, purpose: string])[];
  /** A row has one of these two. */
  readonly load?: () => Promise<{ run: Runner }>;
  readonly commands?: readonly CommandRow[];
}

/** For a file that holds several commands. */
export const oneOf =
  <Name extends string>(load: () => Promise<Record<NoInfer<Name>, Runner>>, name: Name) =>
  async () => ({ run: (await load())[name] });
