/** Blobs in any S3 store, below `<prefix>/blobs/`. */
import { createReadStream } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { AwsClient } from "aws4fetch";
import { KitbagError } from "../core/errors.ts";
import { sha256 } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { uniqueName } from "../host/files.ts";
import { shedding } from "../host/pacing.ts";
import { type Blobs, type Received, spooled, unavailable } from "./blobs.ts";

const TIMEOUT_MS = { answer: 10_000, upload: 300_000 };

/** `typed` is `s3://bucket/prefix`, or `https://host/bucket/prefix` for any store. */
export function s3Blobs(typed: string, env: Context["env"]): Blobs {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
  const parts = url?.pathname.split("/").filter(Boolean) ?? [];
  const isNamed = url?.protocol === "s3:";
  const isInHost = /\.s3[.-].*amazonaws\.com$/.test(url?.host ?? "");
  const name = isNamed ? url.host : isInHost ? "" : parts.shift();
  if (!url || name === undefined || !/^(s3|https?):$/.test(url.protocol) || url.username)
    throw new KitbagError(
      "USAGE",
      "KITBAG_S3_URL names no bucket",
      "write s3://bucket or https://host/bucket, and put the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    );
  const endpoint = isNamed
    ? env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || `https://s3.${region}.amazonaws.com`
    : url.origin;
  const bucket = `${endpoint.replace(/\/+$/, "")}/${name}`.replace(/\/$/, "");
  const prefix = [...parts, "blobs/"].join("/");
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey = "",
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  const signer = accessKeyId
    ? new AwsClient({ accessKeyId, secretAccessKey, sessionToken, region, service: "s3" })
    : undefined;

  /** Undefined for a 404, unless that is a failure. */
  async function send(
    method: string,
    tail: string,
    body?: Received & { readonly open: () => Buffer | Readable },
    mayBeAbsent = true,
  ): Promise<Response | undefined> {
    const stop = new AbortController();
    const timer = setTimeout(
      () => stop.abort(new Error("it does not answer")),
      body ? TIMEOUT_MS.upload : TIMEOUT_MS.answer,
    );
    try {
      const own = body && { "x-amz-content-sha256": body.blob, "content-length": String(body.size) };
      const { headers } = (await signer?.sign(bucket + tail, { method, headers: own })) ?? { headers: own };
      // To follow a redirect, fetch would keep a copy of all that it sends.
      const sending =
        body && ({ body: body.open(), duplex: "half", redirect: "error", window: null } as const);
      const response = await fetch(bucket + tail, { method, headers, signal: stop.signal, ...sending });
      if (response.ok) return response;
      const code = /<Code>(\w+)/.exec(await response.text())?.[1] ?? "";
      if (
        (response.status === 404 && mayBeAbsent && code !== "NoSuchBucket") ||
        code.startsWith("BucketAlready")
      )
        return undefined;
      throw new Error(`${method} ${bucket}${tail.split("?")[0]} answered ${response.status} ${code}`.trim());
    } catch (error) {
      return unavailable(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async function put(received: Received, open: () => Buffer | Readable, name = received.blob): Promise<void> {
    const response = await send("PUT", `/${prefix}${name}`, { ...received, open }, false);
    await response?.arrayBuffer().catch(unavailable);
  }

  return {
    put: (name, bytes) => put({ blob: sha256(bytes), size: bytes.length }, () => bytes, name),
    /** A blob's name is its hash, so it waits in a file until that is known. */
    receive(chunks) {
      const path = join(tmpdir(), `kitbag-upload-${uniqueName()}`);
      return spooled(path, chunks, (received) =>
        put(received, () =>
          received.size > 0 ? Readable.from(shedding(createReadStream(path))) : Buffer.alloc(0),
        ),
      );
    },
    async read(hash) {
      const body = (await send("GET", `/${prefix}${hash}`))?.body;
      return body ? Readable.fromWeb(body) : undefined;
    },
    async find(hash) {
      const found = await send("HEAD", `/${prefix}${hash}`);
      return found && { name: hash, writtenAt: Date.parse(found.headers.get("last-modified") ?? "") };
    },
    async *list() {
      for (let token: string | undefined = ""; token !== undefined; ) {
        const query = `?list-type=2&prefix=${encodeURIComponent(prefix)}${token && `&continuation-token=${encodeURIComponent(token)}`}`;
        const page: string =
          (await (await send("GET", query, undefined, false))?.text().catch(unavailable)) ?? "";
        for (const entry of page.split("<Contents>").slice(1)) {
          const hash = /<Key>[^<]*\/([0-9a-f]{64})</.exec(entry)?.[1];
          if (hash)
            yield { name: hash, writtenAt: Date.parse(/<LastModified>([^<]*)/.exec(entry)?.[1] ?? "") };
        }
        token = /<NextContinuationToken>([^<]+)/.exec(page)?.[1]?.replaceAll("&amp;", "&");
      }
    },
    remove: async (hash) => void (await send("DELETE", `/${prefix}${hash}`)),
    /** Makes the bucket where there is none. */
    check: async () => void ((await send("HEAD", "")) ?? (await send("PUT", "", undefined, false))),
  };
}
