/**
 * A file's bytes on their way to and from the blob store. A recipe's text is kept in its row too, so that a pull reads
 * no blob. A recipe is served as UTF-8 but stored as it was uploaded, so that nothing is lost if kitbag was wrong to
 * assume Windows-1252.
 */
import { buffer } from "node:stream/consumers";
import { LRUCache } from "lru-cache";
import { decodeWriting, isUtf16, markedEncoding, previewText, tryDecode } from "../../core/encoding.ts";
import { KitbagError } from "../../core/errors.ts";
import { isRecipeName } from "../../core/files/file-types.ts";
import { readFrontmatter } from "../../core/files/frontmatter.ts";
import { SHELF } from "../../core/limits.ts";
import { formatBytes, grouped } from "../../core/text.ts";
import { sha256 } from "../../core/tree.ts";
import { textAt } from "../../core/values.ts";
import { lostBlob } from "../packages/contents.ts";
import { overLimit } from "../packages/receive.ts";
import { type Blobs, type ReceivedBlob, readBlob } from "../storage/blobs.ts";
import { storableLine } from "../storage/db.ts";
import type { RowOf } from "../storage/tables.ts";

export type Content = ReceivedBlob;

export type RecipeText = Pick<RowOf<"assets">, "name" | "description" | "body">;

export const largest = (filename: string): number =>
  isRecipeName(filename) ? SHELF.recipeBytes : SHELF.assetBytes;

export function refuseLarge(filename: string, size: number): void {
  if (size <= largest(filename)) return;
  const describe = (other: string): string =>
    `${filename} has ${grouped(size)} bytes; the limit for ${isRecipeName(filename) ? "a recipe" : other} is ${formatBytes(largest(filename))}`;
  const { code, message, hint } = overLimit(describe("an asset"));
  throw new KitbagError(code, message, hint, { browser: { message: describe("a file"), hint } });
}

/** A recipe is read into memory and checked. Any other file is streamed. */
export async function storeContent(
  blobs: Blobs,
  filename: string,
  chunks: AsyncIterable<Buffer>,
): Promise<Content> {
  if (!isRecipeName(filename)) return blobs.receive(chunks);
  const bytes = await buffer(chunks);
  readRecipe(filename, bytes);
  await blobs.put(sha256(bytes), bytes);
  return { blob: sha256(bytes), size: bytes.length };
}

/** Every field is null for a file that is not a recipe. */
export async function recipeText(blobs: Blobs, filename: string, content: Content): Promise<RecipeText> {
  if (!isRecipeName(filename)) return { name: null, description: null, body: null };
  refuseLarge(filename, content.size);
  return readRecipe(filename, await requireBlob(blobs, content.blob));
}

async function requireBlob(blobs: Blobs, blob: string): Promise<Buffer> {
  const bytes = await readBlob(blobs, blob);
  if (!bytes) throw lostBlob(blob);
  return bytes;
}

/** Missing or broken frontmatter is not an error. */
function readRecipe(filename: string, bytes: Buffer): RecipeText {
  // Every reader of the stored recipe gets the warning, from `encodingWarning`.
  const body = decodeWriting(bytes, filename, "REQUEST_INVALID", () => {});
  if (body.includes("\0"))
    throw new KitbagError(
      "REQUEST_INVALID",
      `${filename} is not text, so it cannot be a recipe`,
      "save it as UTF-8, or give it another extension",
    );
  const { fields } = readFrontmatter(Buffer.from(body));
  const [name = null, description = null] = ["name", "description"].map(
    (key) => storableLine(textAt(fields, key) ?? "", 2000) || null,
  );
  return { name, description, body };
}

type StoredFile = Content & Pick<RecipeText, "body"> & { readonly filename: string };

export interface ServedRecipe {
  readonly text: string;
  /** Valid UTF-8. */
  readonly bytes: Buffer;
  readonly warning?: string;
}

/** Only Windows-1252 gives one character for each stored byte of a text that is not plain ASCII. */
export const encodingWarning = ({ filename, body, size }: StoredFile): string | undefined =>
  body?.length === size && Buffer.byteLength(body) !== size
    ? `${filename} is not UTF-8, so it was read as Windows-1252; if that is wrong, save it as UTF-8`
    : undefined;

/** The hash and size of what a download of the file gives. */
export function servedContent({ blob, size, body }: StoredFile): Content {
  if (body === null) return { blob, size };
  const bytes = Buffer.from(body);
  const hasUtf8Mark = size === bytes.length + 3 && sha256(`\uFEFF${body}`) === blob;
  return hasUtf8Mark ? { blob, size } : { blob: sha256(bytes), size: bytes.length };
}

/** Reads any revision of a recipe. */
export const readRecipeRevision = async (
  blobs: Blobs,
  filename: string,
  { blob }: Content,
): Promise<ServedRecipe> => serveRecipe(filename, await requireBlob(blobs, blob));

function serveRecipe(filename: string, stored: Buffer): ServedRecipe {
  const valid = tryDecode(stored);
  if (valid !== undefined) return { text: valid, bytes: isUtf16(stored) ? Buffer.from(valid) : stored };
  // Such a file is refused today, but kitbag 0.1.0 stored it.
  const isDamaged = markedEncoding(stored) !== undefined;
  let warning = `${filename} has bytes that are not valid in its encoding, and each is shown as a replacement character`;
  const text = isDamaged
    ? previewText(stored)
    : decodeWriting(stored, filename, "REQUEST_INVALID", (message) => {
        warning = message;
      });
  return { text, bytes: Buffer.from(text), warning };
}

/** By the hash of the stored bytes, so an entry is never out of date. */
const servedRevisions = new LRUCache<string, Content>({ max: 10_000 });

/** Like `servedContent`, for an earlier revision of a recipe. */
export async function servedRevision(blobs: Blobs, { blob, size }: Content): Promise<Content> {
  const known = servedRevisions.get(blob);
  if (known) return known;
  const stored = await readBlob(blobs, blob);
  // One lost revision must not hide the rest of the history. Downloading it reports the loss.
  if (!stored) return { blob, size };
  const { bytes } = serveRecipe("", stored);
  const served = { blob: sha256(bytes), size: bytes.length };
  servedRevisions.set(blob, served);
  return served;
}
