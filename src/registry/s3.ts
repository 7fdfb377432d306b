/** Blobs in any S3 store, below `<prefix>/blobs/`. */
import { Readable } from "node:stream";
import { AwsClient } from "aws4fetch";
import { KitbagError } from "../core/errors.ts";
import type { Context } from "../host/context.ts";
import { type Blobs, unavailable } from "./blobs.ts";

const TIMEOUT_MS = { answer: 10_000, upload: 120_000 };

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
    body?: Buffer,
    mayBeAbsent = true,
  ): Promise<Response | undefined> {
    const stop = new AbortController();
    const timer = setTimeout(
      () => stop.abort(new Error("it does not answer")),
      body ? TIMEOUT_MS.upload : TIMEOUT_MS.answer,
    );
    try {
      const init = { method, body, signal: stop.signal };
      const response = await (signer
        ? fetch(await signer.sign(bucket + tail, init), { signal: stop.signal })
        : fetch(bucket + tail, init));
      if (response.ok) return response;
      const code = /<Code>(\w+)/.exec(await response.text())?.[1] ?? "";
      if (
        (response.status === 404 && mayBeAbsent && code !== "NoSuchBucket") ||
        code.startsWith("BucketAlready")
      )
        return undefined;
      throw new Error(`${method} ${bucket} answered ${response.status} ${code}`.trim());
    } catch (error) {
      return unavailable(error);
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    put: async (hash, bytes) =>
      void (await (await send("PUT", `/${prefix}${hash}`, bytes, false))?.arrayBuffer().catch(unavailable)),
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
