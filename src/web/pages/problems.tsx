/** The pages for when something has gone wrong. */
import type { ErrorCode, KitbagError } from "../../core/errors.ts";
import { TextArea } from "../forms.tsx";
import { linkTo, type View } from "../page.ts";
import { Sentence } from "../parts.tsx";

const MISSING = "Nothing is here";
const TITLES: Readonly<Partial<Record<ErrorCode, string>>> = {
  NOT_FOUND: MISSING,
  PACKAGE_NOT_FOUND: MISSING,
  VERSION_NOT_FOUND: MISSING,
  FORBIDDEN: "That is not allowed",
  RECALLED: "This version was recalled",
  UNAVAILABLE: "Please try again in a moment",
  INTERNAL: "Something broke",
};
/** Where the catalogue's hint is meant for a terminal. */
const HINTS: Readonly<Partial<Record<ErrorCode, string>>> = {
  PACKAGE_NOT_FOUND:
    "it may have another name, or be only for its maintainers or for those who have signed in",
  VERSION_NOT_FOUND: "the package's page lists its versions",
  RECALLED: "its files are no longer served; choose another version",
};
const NOT_TYPED = /^(do|of|etag|revision|token|preview)$|password/i;

/** `typed` is a form's, where its own page can no longer be shown. */
export function problemView(error: KitbagError, signInTo: string | undefined, typed?: URLSearchParams): View {
  const title = TITLES[error.code] ?? "That did not work";
  const kept = [...(typed ?? [])].filter(([name, value]) => value && !NOT_TYPED.test(name));
  return {
    title,
    body: (
      <div class="narrow problem">
        <h1>{title}</h1>
        <p class="lead lines">
          <Sentence text={error.message} />
        </p>
        <p>
          <Sentence text={HINTS[error.code] ?? error.hint} />
        </p>
        <p class="buttons">
          {signInTo !== undefined && (
            <a class="button primary" href={linkTo("/login", { next: signInTo })}>
              Sign in
            </a>
          )}
          <a class="button" href="/search">
            Browse packages
          </a>
        </p>
        {kept.map(([name, value]) => (
          <TextArea
            label={`What you typed: ${name}`}
            name={name}
            value={value}
            rows={value.includes("\n") ? 12 : 1}
          />
        ))}
      </div>
    ),
  };
}

export const signedOutView = (here: string, typed: URLSearchParams): View => ({
  title: "You were signed out",
  body: (
    <form method="post" class="narrow stack problem">
      <h1>You were signed out</h1>
      <p class="lead">
        Nothing was changed, and what you typed is kept here.{" "}
        <a href={linkTo("/login", { next: here })} target="_blank" rel="noopener">
          Sign in on a new tab
        </a>
        , then come back and send it again.
      </p>
      {[...typed].map(([name, value]) =>
        value.includes("\n") ? (
          <TextArea label="Your text" name={name} value={value} rows={12} />
        ) : (
          !/password/i.test(name) && <input type="hidden" name={name} value={value} />
        ),
      )}
      <button type="submit" class="primary">
        Send it again
      </button>
    </form>
  ),
});
