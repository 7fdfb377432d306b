/** Puts refused tokens and redirects in the audit log. Anybody can cause those, so each address has a limit. */

import { type Database, storableLine } from "../storage/db.ts";
import type { Caller } from "./access.ts";
import { record } from "./audit.ts";
import { countAttempt, TooMany } from "./throttle.ts";

const ENTRIES_FROM_AN_ADDRESS = 200;
const LONGEST_TEXT = 500;

export async function recordRefusal(
  db: Database,
  caller: Caller,
  action: string,
  subject: string,
  cause: string,
): Promise<void> {
  try {
    await countAttempt(db, "refusals", { [`refusal ${caller.address}`]: ENTRIES_FROM_AN_ADDRESS });
  } catch (error) {
    if (error instanceof TooMany) return;
    throw error;
  }
  await db.write((tx) =>
    record(tx, caller, action, storableLine(subject, LONGEST_TEXT), storableLine(cause, LONGEST_TEXT)),
  );
}
