/** What an archive format's reader hands over. */
import type { Content } from "./snapshot.ts";

/** A link's bytes are its text. */
export interface Member extends Content {
  readonly type: "file" | "link" | "special";
}

export interface Receiver {
  /** Called for every entry before its bytes are inflated; throws to stop. */
  announce(path: string, size: number): void;
  add(path: string, member: Member): void;
  get(path: string): Member | undefined;
}
