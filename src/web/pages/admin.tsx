/** Users and the audit log. */
import type { Child } from "hono/jsx";
import type { User } from "../../protocol/wire.ts";
import type { SignedIn } from "../../registry/access.ts";
import { accountNamed, addUser, allUsers, changeUser } from "../../registry/accounts.ts";
import { events } from "../../registry/audit.ts";
import { makeLink } from "../../registry/sign-in.ts";
import { Act, Choices, Form, Input, Submit } from "../forms.tsx";
import type { Done } from "../layout.tsx";
import { type Field, linkTo, numberIn, page, type Redirect, type View, type Visit } from "../page.ts";
import { Badge, Copyable, type Element, Pager, Table, Tabs, Time } from "../parts.tsx";

const PER_PAGE = 50;

function Frame({ current, children }: { current: string; children: Child }): Element {
  const tabs = [
    ["/admin", "Users"],
    ["/admin/audit", "Audit log"],
  ] as const;
  return (
    <>
      <h1>Admin</h1>
      <Tabs label="Admin" tabs={tabs.map(([href, text]) => [href, text, href === current])} />
      {children}
    </>
  );
}

const changing =
  (change: Partial<Pick<User, "admin" | "disabled">>, done: Done) =>
  ({ registry, caller }: Visit<SignedIn>, field: Field): Promise<Redirect> =>
    changeUser(registry.db, caller, field("of"), change).then(() => ({ done }));

export const users = page({
  path: "/admin",
  needs: "admin",
  view: (visit) => usersView(visit),
  actions: {
    async invite(visit, field) {
      const { registry, caller } = visit;
      const invited = await registry.db.write(async (db) => {
        const user = await addUser(db, caller, field("name"), field("admin") !== "");
        return { name: user.name, link: await makeLink(db, caller, user) };
      });
      return usersView(visit, invited);
    },
    async link(visit, field) {
      const { registry, caller } = visit;
      const user = await accountNamed(registry.db, field("of"));
      return usersView(visit, {
        name: user.name,
        link: await registry.db.write((db) => makeLink(db, caller, user)),
      });
    },
    disable: changing({ disabled: true }, "disabled"),
    enable: changing({ disabled: false }, "enabled"),
    promote: changing({ admin: true }, "promoted"),
    demote: changing({ admin: false }, "demoted"),
  },
});

async function usersView(
  { registry, caller, base }: Visit<SignedIn>,
  made?: { name: string; link: string },
): Promise<View> {
  const buttons = ({ name, admin, disabled }: User): Element[] =>
    [
      ...(disabled
        ? []
        : [["link", "Password link"], admin ? ["demote", "Remove admin"] : ["promote", "Make admin"]]),
      disabled ? ["enable", "Enable"] : ["disable", "Disable"],
    ].map(([action = "", text]) => (
      <Act do={action} of={name} label={`${text}: ${name}`}>
        {text}
      </Act>
    ));
  const rows = (await allUsers(registry.db)).map((user) => [
    <>
      <strong>{user.name}</strong> {user.admin && <Badge>admin</Badge>}{" "}
      {user.disabled && <Badge tone="bad">disabled</Badge>}
    </>,
    <Time at={user.createdAt} />,
    user.name === caller.user.name ? <span class="quiet">You</span> : buttons(user),
  ]);
  return {
    title: "Users",
    body: (
      <Frame current="/admin">
        {made && (
          <section class="notice good" id="new-link">
            <h2>Send this link to {made.name}</h2>
            <p>It sets their password once, within a week, and is shown only now.</p>
            <Copyable text={base + made.link} label="the link" />
          </section>
        )}
        <div class="sided">
          <div>
            <Table heads={["User", "Added", ""]} rows={rows} />
          </div>
          <section class="card">
            <h2>Invite somebody</h2>
            <Form do="invite" class="stack">
              <Input label="Name" name="name" hint="Letters, digits and . _ @ -" />
              <Choices
                legend="Rights"
                name="admin"
                type="checkbox"
                chosen={[]}
                options={[["yes", "Admin", "manages every package and user"]]}
              />
              <Submit>Make a link</Submit>
            </Form>
          </section>
        </div>
      </Frame>
    ),
  };
}

const inWords = (detail: string): string =>
  detail.startsWith("{")
    ? detail.replace(/[{}"]/g, "").replace(/[:,]/g, "$& ")
    : detail.replace(/(sha256:\w{12})\w+/, "$1");

export const audit = page({
  path: "/admin/audit",
  needs: "admin",
  async view({ registry, query }) {
    const found = await events(registry.db, PER_PAGE + 1, numberIn(query.before, Number.MAX_SAFE_INTEGER));
    const shown = found.slice(0, PER_PAGE);
    return {
      title: "Audit log",
      body: (
        <Frame current="/admin/audit">
          <Table
            heads={["When", "Who", "Did", "To", "Detail", "From"]}
            rows={shown.map(({ at, actor, action, subject, detail, address }) => [
              <Time at={at} withClock />,
              actor,
              <code class="whole">{action}</code>,
              <span>{subject}</span>,
              detail && <span class="quiet">{inWords(detail)}</span>,
              address,
            ])}
          />
          <Pager
            back={query.before !== undefined && ["/admin/audit", "Newest"]}
            on={found.length > PER_PAGE && [linkTo("/admin/audit", { before: shown.at(-1)?.id }), "Older"]}
          />
        </Frame>
      ),
    };
  },
});
