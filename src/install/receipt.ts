/** The receipt: what kitbag wrote on this machine. It is how kitbag tells its own bytes from the user's. */
import { KitbagError, refuseNewer } from "../core/errors.ts";
import { idOf, type PackageId, splitId } from "../core/kinds.ts";
import { innerPath } from "../core/paths.ts";
import { compareText } from "../core/text.ts";
import type { FileRecord, Listing } from "../core/tree.ts";
import { isFields, isStrings, remember, textAt, tryJson, valueAt } from "../core/values.ts";
import type { Content } from "./plan.ts";
import type { Scope } from "./scope.ts";

const VERSION = 1;

export interface Written {
  readonly package: PackageId;
  /** The clients that it was put there for. */
  readonly clients: readonly string[];
  /** The locked digest that the content was made from, before anything was added for one client. */
  readonly from?: string;
  readonly content: Content;
}

/** By each target's key in its scope. */
export type Receipt = ReadonlyMap<string, Written>;

export function parseReceipt(text: string, scope: Scope): Receipt {
  const file = scope.key(scope.receiptFile);
  const damaged = (): KitbagError => new KitbagError("STATE_INVALID", `${file} is damaged`);
  const json = tryJson(text);
  refuseNewer(file, valueAt(json, "version"), VERSION);
  const targets = valueAt(json, "targets");
  if (valueAt(json, "version") !== VERSION || !isFields(targets)) throw damaged();

  const readFile = (row: unknown): FileRecord => {
    const [path, hash, executable]: unknown[] = Array.isArray(row) ? row : [];
    if (typeof path !== "string" || typeof hash !== "string") throw damaged();
    return { path, hash, executable: executable === true };
  };
  const readListing = (digest = ""): Listing => {
    const rows = valueAt(json, "trees", digest);
    if (!Array.isArray(rows)) throw damaged();
    return { digest, files: rows.map(readFile) };
  };
  const listings = new Map<string | undefined, Listing>();
  const receipt = new Map<string, Written>();
  for (const [key, target] of Object.entries(targets)) {
    const { kind, name } = splitId(textAt(target, "package") ?? "");
    const clients = valueAt(target, "clients");
    if (!kind || !isStrings(clients) || !(scope.global || innerPath(key))) throw damaged();
    const link = textAt(target, "link");
    const digest = textAt(target, "digest");
    receipt.set(key, {
      package: idOf({ kind, name }),
      clients,
      from: textAt(target, "from"),
      content: link ? { link: scope.locate(link) } : remember(listings, digest, () => readListing(digest)),
    });
  }
  return receipt;
}

export function formatReceipt(receipt: Receipt, scope: Scope): string {
  const trees: Record<string, unknown> = {};
  const targets = [...receipt]
    .sort(([a], [b]) => compareText(a, b))
    .map(([key, { content, ...written }]) => {
      if ("link" in content) return [key, { ...written, link: scope.record(content.link) }];
      trees[content.digest] ??= content.files.map(({ path, hash, executable }) => [path, hash, executable]);
      return [key, { ...written, digest: content.digest }];
    });
  return `${JSON.stringify({ version: VERSION, targets: Object.fromEntries(targets), trees })}\n`;
}
