/** Calls a registry's API, with the key that is meant for it. */
import { isError, KitbagError } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import { isFields, tryJson } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { httpDownload, type Request } from "../host/http.ts";
import { keyFor } from "./logins.ts";

export class RegistryApi {
  constructor(
    private readonly ctx: Context,
    readonly url: string,
    readonly key = keyFor(ctx, url),
  ) {}

  /** A Buffer is sent as an archive, and anything else as JSON. */
  async bytes(
    method: string,
    path: string,
    content?: object,
    limit: number = LIMITS.packageBytes,
  ): Promise<Buffer> {
    const { ctx, url, key } = this;
    if (ctx.offline) throw new KitbagError("NOT_CACHED", `this needs ${url}, and kitbag is offline`);
    if (key && !/^[!-~]+$/.test(key))
      throw new KitbagError("SIGN_IN_REQUIRED", "the API key has spaces or other characters that no key has");
    const body: Request["body"] = Buffer.isBuffer(content)
      ? ["application/gzip", content]
      : content && ["application/json", Buffer.from(JSON.stringify(content))];
    try {
      return (await httpDownload({ url: url + path, method, body, limit, key, isApi: true })).body;
    } catch (error) {
      if (isError(error, "SOURCE_NOT_FOUND")) throw this.notOne();
      if (!isError(error, "SIGN_IN_REQUIRED") || path === "/api/login") throw error;
      throw new KitbagError(error.code, `${url}: ${error.message}`, this.wayIn());
    }
  }

  async json<Reply>(method: string, path: string, content?: object): Promise<Reply> {
    const reply = tryJson((await this.bytes(method, path, content, 4 * LIMITS.indexBytes)).toString());
    if (!isFields(reply)) throw this.notOne();
    return reply as Reply;
  }

  wayIn(): string {
    const isUnused = this.ctx.env.KITBAG_TOKEN && this.url !== this.ctx.registry;
    return `sign in with \`kitbag login ${this.url}\`${isUnused ? "; KITBAG_TOKEN goes only to the registry that KITBAG_REGISTRY or `--registry` names" : ""}`;
  }

  notOne(): KitbagError {
    return new KitbagError(
      "SOURCE_UNREACHABLE",
      `${this.url} does not answer as a kitbag registry`,
      "check the address, and any proxy before it",
    );
  }
}

export const packagePath = (kind: string, ...parts: string[]): string =>
  `/api/packages/${[kind, ...parts].map(encodeURIComponent).join("/")}`;
