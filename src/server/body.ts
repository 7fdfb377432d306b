/** Reads a request's body, never past a limit. */
import type { IncomingMessage } from "node:http";
import { KitbagError } from "../core/errors.ts";
import { formatBytes } from "../core/text.ts";
import { atMost, overLimit } from "../registry/receive.ts";

/** The connection stays open where the reader stops early, so that the refusal can still be sent. */
export function chunksOf(incoming: IncomingMessage, most: number): AsyncIterable<Buffer> {
  const declared = Number(incoming.headers["content-length"] ?? 0);
  if (declared > most)
    throw overLimit(`the request's body has ${formatBytes(declared)}; the limit is ${formatBytes(most)}`);
  return atMost(incoming.iterator({ destroyOnReturn: false }), most, "the request's body");
}

export async function bytesOf(incoming: IncomingMessage, most: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of chunksOf(incoming, most)) chunks.push(chunk);
  } catch (error) {
    throw error instanceof KitbagError
      ? error
      : new KitbagError("REQUEST_INVALID", "the request's body was cut short");
  }
  return Buffer.concat(chunks);
}
