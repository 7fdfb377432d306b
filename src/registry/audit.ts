/** The log of every write. An entry is part of its write's transaction, so there is never one without the other. */
import type { Event } from "../protocol/wire.ts";
import type { Caller } from "./access.ts";
import { type Queries, type Reader, timeOf } from "./db.ts";

export async function record(
  db: Queries,
  { user, address }: Pick<Caller, "user" | "address">,
  action: string,
  subject: string,
  detail = "",
): Promise<void> {
  const actor = user?.name ?? (address ? "(anonymous)" : "(operator)");
  await db.run(
    "INSERT INTO audit (at, actor, action, subject, detail, address) VALUES (?, ?, ?, ?, ?, ?)",
    Date.now(),
    actor,
    action,
    subject,
    detail,
    address,
  );
}

/** The newest first. */
export async function events(db: Reader, limit: number, before = Number.MAX_SAFE_INTEGER): Promise<Event[]> {
  const rows = await db.all<Omit<Event, "at"> & { at: number }>(
    "SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?",
    before,
    limit,
  );
  return rows.map((row) => ({ ...row, at: timeOf(row.at) }));
}
