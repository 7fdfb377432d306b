/** A file's bytes on their way to the blob store. A recipe's text is kept in its row too, so that a pull reads no blob. */
import { KitbagError } from "../core/errors.ts";
import { isRecipeName } from "../core/file-types.ts";
import { readFrontmatter } from "../core/frontmatter.ts";
import { SHELF } from "../core/limits.ts";
import { decodeWriting, formatBytes, grouped, oneLine } from "../core/text.ts";
import { sha256 } from "../core/tree.ts";
import { textAt } from "../core/values.ts";
import { type Blobs, type Received, readBlob } from "../registry/blobs.ts";
import { lostBlob } from "../registry/contents.ts";
import { overLimit } from "../registry/receive.ts";

export type Content = Received;

export interface RecipeText {
  readonly name: string | null;
  readonly description: string | null;
  readonly body: string | null;
}

export const largest = (filename: string): number =>
  isRecipeName(filename) ? SHELF.recipeBytes : SHELF.assetBytes;

export function refuseLarge(filename: string, size: number): void {
  if (size <= largest(filename)) return;
  const what = isRecipeName(filename) ? "a recipe" : "an asset";
  throw overLimit(
    `${filename} has ${grouped(size)} bytes; the limit for ${what} is ${formatBytes(largest(filename))}`,
  );
}

/** Only a recipe is ever whole in memory. */
export async function storeContent(
  blobs: Blobs,
  filename: string,
  chunks: AsyncIterable<Buffer>,
): Promise<Content> {
  if (!isRecipeName(filename)) return blobs.receive(chunks);
  const parts: Buffer[] = [];
  for await (const chunk of chunks) parts.push(chunk);
  const bytes = Buffer.concat(parts);
  readRecipe(filename, bytes);
  await blobs.put(sha256(bytes), bytes);
  return { blob: sha256(bytes), size: bytes.length };
}

/** All null for any other file. */
export async function recipeText(
  blobs: Blobs,
  filename: string,
  { blob, size }: Content,
): Promise<RecipeText> {
  if (!isRecipeName(filename)) return { name: null, description: null, body: null };
  refuseLarge(filename, size);
  const bytes = await readBlob(blobs, blob);
  if (!bytes) throw lostBlob(blob);
  return readRecipe(filename, bytes);
}

/** Frontmatter that is absent or broken is no fault. */
function readRecipe(filename: string, bytes: Buffer): RecipeText {
  const body = decodeWriting(bytes);
  if (body.includes("\0"))
    throw new KitbagError(
      "REQUEST_INVALID",
      `${filename} is not text, so it cannot be a recipe`,
      "save it as UTF-8, or give it another extension",
    );
  const { fields } = readFrontmatter(Buffer.from(body));
  const [name = null, description = null] = ["name", "description"].map(
    (key) => oneLine(textAt(fields, key)?.replaceAll("\0", "") ?? "").slice(0, 2000) || null,
  );
  return { name, description, body };
}
