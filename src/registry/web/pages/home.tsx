/** The home page. */
import { PublishableKind } from "../../../protocol/wire.ts";
import { hasAdmin } from "../../identity/accounts.ts";
import type { PackageRow } from "../../packages/packages.ts";
import { type Order, searchRows } from "../../search/search.ts";
import { page } from "../page.ts";
import type { Markup } from "../parts.tsx";
import { linkTo } from "../urls.ts";
import { FirstSteps, ORDERS, pluralOf, Results, SearchBox } from "./search.tsx";
import { NoAdmin } from "./sign-in.tsx";

const PER_LIST = 6;

export const home = page("/", {
  needs: "anyone",
  async view(visit) {
    const listBy = (order: Order) =>
      searchRows(visit.db, visit.caller, { q: "", page: 1, limit: PER_LIST }, order);
    const [updated, popular] = await Promise.all([listBy("updated"), listBy("downloads")]);
    const isSetUp = await hasAdmin(visit.db);
    const hasPackages = updated.rows.length > 0;
    const chips = PublishableKind.options.map((kind) => (
      <a href={linkTo("/search", { kind })}>{pluralOf(kind)}</a>
    ));
    const body = (
      <>
        <div class="hero">
          <h1>What your agents know</h1>
          <p class="lead">Find a skill, rule or plugin, read all of it, and install it for any client.</p>
          {hasPackages && [<SearchBox q="" />, <p class="chips">{chips}</p>]}
        </div>
        {hasPackages && !isSetUp && <NoAdmin />}
        {hasPackages ? (
          <div class="halves">
            {[shortList("updated", updated.rows), shortList("downloads", popular.rows)]}
          </div>
        ) : (
          <FirstSteps visit={visit} isSetUp={isSetUp} />
        )}
      </>
    );
    return { title: "Registry", hasOwnSearch: true, body };
  },
});

const shortList = (order: Order, rows: readonly PackageRow[]): Markup => (
  <section>
    <div class="titled">
      <h2>{ORDERS[order]}</h2>
      <a href={linkTo("/search", { sort: order })}>
        See all<span class="aloud">: {ORDERS[order]}</span>
      </a>
    </div>
    <Results rows={rows} isBrief />
  </section>
);
