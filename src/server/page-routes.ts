/** The few pages for a browser. They have no script, and `html` escapes every value. */
import { html } from "hono/html";
import * as z from "zod";
import { isError, type KitbagError } from "../core/errors.ts";
import { labelOf } from "../core/kinds.ts";
import { openLink, useLink } from "../registry/accounts.ts";
import { SHORTEST_PASSWORD } from "../registry/passwords.ts";
import { search } from "../registry/search.ts";
import { bytesOf } from "./body.ts";
import { packageIn, type Route, route } from "./route.ts";

type Html = ReturnType<typeof html>;

const page = (title: string, body: Html): string =>
  String(html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${title} · kitbag</title>
<style>:root{color-scheme:light dark}body{font:1rem/1.5 system-ui;max-width:42rem;margin:3rem auto;padding:0 1rem}pre{padding:.75rem;background:#8882;overflow:auto}label{display:block;margin:1rem 0}label input{display:block;width:100%;max-width:20rem}input,button{font:inherit;padding:.4rem .6rem}dd{margin:0 0 1rem}</style>
<main><h1>${title}</h1>${body}</main></html>`);

const reply = (title: string, body: Html, status = 200): Response =>
  new Response(page(title, body), {
    status,
    headers: {
      "content-type": "text/html; charset=utf-8",
      "cache-control": "no-store",
      "referrer-policy": "no-referrer",
      "content-security-policy":
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    },
  });

const PAGE = {
  method: "GET",
  needs: "anyone",
  gives: "text/html",
  failure: ({ message, hint }: KitbagError): [string, string] => [
    page("That did not work", html`<p>${message}.</p><p>${hint}.</p>`),
    "text/html; charset=utf-8",
  ],
} as const;

function setupForm(token: string, user: string | undefined, typed = "", problem?: string): Response {
  const name = user
    ? html`<input name="name" value="${user}" readonly autocomplete="username">`
    : html`<input name="name" value="${typed}" required autofocus autocomplete="username">`;
  const form = html`${problem && html`<p role="alert"><strong>${problem}</strong></p>`}<form method="post" action="setup"><input type="hidden" name="token" value="${token}">
<label>Name ${name}</label><label>Password <input name="password" type="password" required minlength="${SHORTEST_PASSWORD}" autocomplete="new-password"></label><button>Save</button></form>`;
  return reply(user ? "Choose a password" : "Set up the admin", form, problem ? 400 : 200);
}

export const PAGE_ROUTES: readonly Route[] = [
  route({
    ...PAGE,
    path: "/",
    summary: "The public packages, and how to start",
    query: z.object({ q: z.string().default("") }),
    async handle({ registry, caller, query, base }) {
      const { results } = await search(registry.db, caller, { ...query, page: 1, limit: 50 });
      const items = results.map(
        (one) =>
          html`<dt><a href="packages/${one.kind}/${one.name}">${labelOf(one)}</a> ${one.version}</dt><dd>${one.description}</dd>`,
      );
      return reply(
        "kitbag registry",
        html`<pre>kitbag login ${base()}\nkitbag publish ./my-skill</pre><form><input name="q" value="${query.q}" aria-label="Search"> <button>Search</button></form>
${items.length > 0 ? html`<dl>${items}</dl>` : html`<p>No public packages were found. Once you have signed in, <code>kitbag search</code> finds the others.</p>`}`,
      );
    },
  }),
  route({
    ...PAGE,
    path: "/packages/{kind}/{name}",
    summary: "A package's page",
    async handle(call) {
      const { value } = await call.registry.catalogue.describe(await packageIn(call));
      const versions = value.versions.map(
        ({ version, publishedAt, yanked, recalled, reason }) =>
          html`<li>${version}, ${publishedAt.slice(0, 10)}${yanked ? `, ${recalled ? "recalled" : "yanked"}${reason ? `: ${reason}` : ""}` : ""}</li>`,
      );
      return reply(
        labelOf(value),
        html`<p>${value.description}</p><pre>kitbag add ${call.base()}/packages/${value.kind}/${value.name}</pre><h2>Versions</h2><ul>${versions}</ul>`,
      );
    },
  }),
  route({
    ...PAGE,
    path: "/setup",
    summary: "The form behind a one-time link",
    needs: "nobody",
    query: z.object({ token: z.string().default("") }),
    handle: async ({ registry, query: { token } }) =>
      setupForm(token, (await openLink(registry.db, token)).user?.name),
  }),
  route({
    ...PAGE,
    method: "POST",
    path: "/setup",
    summary: "Send that form",
    needs: "nobody",
    takes: "application/x-www-form-urlencoded",
    async handle({ registry, caller, incoming, base }) {
      const form = new URLSearchParams((await bytesOf(incoming, 8192)).toString());
      const [token = "", name = "", password = ""] = ["token", "name", "password"].map(
        (field) => form.get(field) ?? "",
      );
      const { user } = await openLink(registry.db, token);
      try {
        const made = await useLink(registry.db, caller.address, token, name, password);
        return reply(
          `Welcome, ${made.name}`,
          html`<p>Now sign in from a terminal:</p><pre>kitbag login ${base()}</pre>`,
        );
      } catch (error) {
        if (!isError(error, "REQUEST_INVALID", "NAME_CONFLICT")) throw error;
        return setupForm(token, user?.name, name, `${error.message}; ${error.hint}.`);
      }
    },
  }),
];
