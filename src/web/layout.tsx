/** The frame around every page. */
import { raw } from "hono/html";
import type { KitbagError } from "../core/errors.ts";
import { textAt } from "../core/values.ts";
import type { Caller } from "../registry/access.ts";
import { Form, SentForm } from "./forms.tsx";
import { linkTo, type Sent, type View } from "./page.ts";
import { type Element, Sentence } from "./parts.tsx";
import { revealed } from "./reveal.ts";

/** What a page can say after a redirect. The address holds only the key, so no link can put words on a page. */
const DONE = {
  welcome: "Your password is set, and you are signed in.",
  signedOut: "You are signed out.",
  password: "Your password is changed, and your other sessions have ended.",
  revoked: "The key is revoked.",
  disabled: "That user and their keys are shut out.",
  enabled: "That user can sign in again.",
  promoted: "That user is now an admin, who manages every package and user.",
  demoted: "That user is no longer an admin.",
  published: "This version is published.",
  unchanged: "These files were published already, as this version.",
  saved: "Saved.",
  created: "Created.",
  deleted: "Deleted.",
  restored: "That revision is now the newest.",
  uploaded: "Uploaded.",
} as const;
export type Done = keyof typeof DONE;

export interface Frame {
  readonly caller: Caller;
  /** The path and the query. */
  readonly here: string;
  /** The registry's own path behind a proxy, or "". */
  readonly prefix: string;
  /** Changes with the style and the script. */
  readonly stamp: string;
  readonly done?: string;
  readonly sent?: Sent;
}

export function htmlOf(frame: Frame, view: View): string {
  const html = revealed(
    String(
      <SentForm.Provider value={frame.sent}>
        <Document frame={frame} view={view} />
      </SentForm.Provider>,
    ),
  );
  // Text has its quotes escaped, so this finds only attributes.
  return frame.prefix
    ? html.replace(/ (?:href|src|action)="(?=\/(?!\/))/g, (start) => start + frame.prefix)
    : html;
}

function Document({ frame, view }: { frame: Frame; view: View }): Element {
  const { stamp, sent } = frame;
  const done = !sent && textAt(DONE, frame.done ?? "");
  return (
    <>
      {raw("<!doctype html>")}
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>{`${sent?.problem ? "Error: " : ""}${view.title} · kitbag`}</title>
          <link rel="icon" href={`/static/icon.svg?${stamp}`} />
          <link rel="stylesheet" href={`/static/style.css?${stamp}`} />
          <script defer src={`/static/site.js?${stamp}`} />
        </head>
        <body>
          <a class="skip" href="#main">
            Skip to the content
          </a>
          <Header frame={frame} hasSearch={!view.hasOwnSearch} />
          <main id="main">
            <div id="outcome">
              {sent?.problem && <Problem error={sent.problem} />}
              {done && (
                <p class="notice good" role="status">
                  {done}
                </p>
              )}
            </div>
            {view.body}
          </main>
          <footer>
            <span>kitbag registry</span>
            <a href="/openapi.json">API</a>
          </footer>
        </body>
      </html>
    </>
  );
}

function Header({
  frame: { caller, here, stamp },
  hasSearch,
}: {
  frame: Frame;
  hasSearch: boolean;
}): Element {
  const user = caller.session ? caller.user : undefined;
  const links = [
    ["/search", "Browse"],
    ...(user
      ? [
          ["/shelf", "Shelf"],
          ["/publish", "Publish"],
        ]
      : []),
    ...(user?.admin ? [["/admin", "Admin"]] : []),
    user
      ? ["/account", "Account"]
      : [linkTo("/login", { next: /^\/(login|setup|\?|$)/.test(here) ? "" : here }), "Sign in"],
  ];
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src={`/static/icon.svg?${stamp}`} alt="" width="26" height="26" />
        kitbag
      </a>
      {hasSearch && (
        <search>
          <form action="/search">
            <input type="search" name="q" aria-label="Search packages" placeholder="Search packages" />
          </form>
        </search>
      )}
      <nav aria-label="Site">
        {links.map(([href = "", label]) => (
          <a href={href} aria-current={here.startsWith(href) ? "true" : undefined}>
            {label}
          </a>
        ))}
        {user && (
          <Form do="signOut" to="/login">
            <button type="submit" class="plain">
              Sign out
            </button>
          </Form>
        )}
      </nav>
    </header>
  );
}

function Problem({ error: { message, hint } }: { error: KitbagError }): Element {
  return (
    <div class="notice bad" role="alert">
      <p class="lines">
        <strong>
          <Sentence text={message} />
        </strong>
      </p>
      <p>
        <Sentence text={hint} />
      </p>
    </div>
  );
}
