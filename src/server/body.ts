/** Reads a request's body, never past a limit. */
import type { IncomingMessage } from "node:http";
import { KitbagError } from "../core/errors.ts";
import { formatBytes } from "../core/text.ts";
import { atMost, overLimit } from "../registry/receive.ts";

/** As much of a request as a route may use, so that one route can call another. */
export type Incoming = Pick<IncomingMessage, "method" | "url" | "headers" | "iterator"> & {
  readonly socket: { readonly remoteAddress?: string };
};

/** The connection stays open where the reader stops early, so that the refusal can still be sent. */
export async function* chunksOf(incoming: Incoming, most: number): AsyncGenerator<Buffer> {
  const declared = Number(incoming.headers["content-length"] ?? 0);
  if (declared > most)
    throw overLimit(`the request's body has ${formatBytes(declared)}; the limit is ${formatBytes(most)}`);
  try {
    yield* atMost(incoming.iterator({ destroyOnReturn: false }), most, "the request's body");
  } catch (error) {
    throw error instanceof KitbagError
      ? error
      : new KitbagError("REQUEST_INVALID", "the request's body was cut short");
  }
}

export async function bytesOf(incoming: Incoming, most: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(incoming, most)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export async function multipartOf(incoming: Incoming, most: number): Promise<FormData> {
  const headers = { "content-type": incoming.headers["content-type"] ?? "" };
  return new Response(await bytesOf(incoming, most), { headers }).formData().catch(() => {
    throw new KitbagError("REQUEST_INVALID", "the body is not a multipart form");
  });
}

export const acceptsGzip = ({ headers }: Incoming): boolean =>
  /\bgzip\b(?!\s*;\s*q=0(?![.\d]*[1-9]))/.test(String(headers["accept-encoding"]));
