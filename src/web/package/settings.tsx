/** What maintainers do: access, owners, yanks and recalls. */
import * as z from "zod";
import { KitbagError } from "../../core/errors.ts";
import { labelOf } from "../../core/kinds.ts";
import { Access, text } from "../../protocol/wire.ts";
import { setAccess, setMaintainer, setState } from "../../registry/maintenance.ts";
import { Act, Choices, Form, Input, Select, Submit } from "../forms.tsx";
import { checked, page } from "../page.ts";
import { packageUrl, Table } from "../parts.tsx";
import { namedIn, PACKAGE, packageView, StateBadge, subjectOf } from "./frame.tsx";

export const ACCESS_OPTIONS = [
  ["public", "Public", "anybody, without signing in"],
  ["internal", "Internal", "everybody with an account"],
  ["private", "Private", "its maintainers, and admins"],
] as const;
const WITHDRAWALS = [
  ["yanked", "Yank", "new installs take another version, and locks that have it keep working"],
  [
    "recalled",
    "Recall",
    "for a harmful version: it is no longer served, and installs of it fail with your reason",
  ],
] as const;
const Withdrawal = z.object({
  version: z.string(),
  state: z.enum(["yanked", "recalled"]),
  reason: text(1000),
});
const SAVED = { done: "saved" } as const;

export const settings = page({
  path: `${PACKAGE}/settings`,
  needs: "person",
  async view(visit) {
    const subject = await subjectOf(visit);
    const { row, whole, about } = subject;
    if (!subject.canMaintain)
      throw new KitbagError(
        "FORBIDDEN",
        `you are not a maintainer of ${labelOf(row)}`,
        `ask one of them: ${whole.maintainers.join(", ")}`,
      );
    const withdrawn = whole.versions.filter(({ yanked }) => yanked);
    const body = (
      <div class="halves wide">
        <section class="card">
          <h2>Access</h2>
          <Form do="access" class="stack">
            <Choices
              legend="Who can read every version"
              name="access"
              type="radio"
              options={ACCESS_OPTIONS}
              chosen={[row.access]}
            />
            <Submit>Save access</Submit>
          </Form>
        </section>
        <section class="card">
          <h2>Maintainers</h2>
          <ul class="plain-list">
            {whole.maintainers.map((name) => (
              <li>
                {name}
                <Act
                  do="removeOwner"
                  of={name}
                  label={`Remove ${name}`}
                  disabled={whole.maintainers.length === 1}
                >
                  Remove
                </Act>
              </li>
            ))}
          </ul>
          <Form do="addOwner" class="inline">
            <Input label="User" name="user" />
            <button type="submit">Add</button>
          </Form>
        </section>
        <section class="card">
          <h2>Withdraw a version</h2>
          <Form do="withdraw" class="stack">
            <Select
              label="Version"
              name="version"
              value={about.version}
              options={whole.versions.map(({ version }) => [version, version])}
            />
            <Choices legend="How" name="state" type="radio" options={WITHDRAWALS} chosen={["yanked"]} />
            <Input label="Reason" name="reason" isOptional hint="A recall needs one." />
            <Submit isDangerous>Withdraw</Submit>
          </Form>
        </section>
        <section class="card">
          <h2>Withdrawn</h2>
          {withdrawn.length === 0 ? (
            <p class="quiet">No version is yanked or recalled.</p>
          ) : (
            <Table
              heads={["Version", "Reason", ""]}
              rows={withdrawn.map((one) => [
                <>
                  {one.version} <StateBadge release={one} latest={null} />
                </>,
                one.reason,
                <Act do="undo" of={one.version} label={`Undo for ${one.version}`}>
                  Undo
                </Act>,
              ])}
            />
          )}
        </section>
      </div>
    );
    return packageView(subject, "settings", body);
  },
  actions: {
    async access(visit, field) {
      const { access } = checked(z.object({ access: Access }), { access: field("access") });
      return setAccess(visit.registry.db, visit.caller, namedIn(visit), access).then(() => SAVED);
    },
    addOwner: (visit, field) =>
      setMaintainer(visit.registry.db, visit.caller, namedIn(visit), field("user"), true).then(() => SAVED),
    async removeOwner(visit, field) {
      const { user } = visit.caller;
      const row = await setMaintainer(visit.registry.db, visit.caller, namedIn(visit), field("of"), false);
      const hasLeft = field("of") === user.name && !user.admin;
      return { ...SAVED, to: hasLeft ? (row.access === "private" ? "/" : packageUrl(row)) : undefined };
    },
    async withdraw(visit) {
      const { version, state, reason } = checked(Withdrawal, Object.fromEntries(visit.sent?.typed ?? []));
      if (state === "recalled" && !reason.trim())
        throw new KitbagError(
          "REQUEST_INVALID",
          "a recall needs a reason",
          "say what is wrong; everybody who has it installed will read that",
        );
      return setState(visit.registry.db, visit.caller, namedIn(visit), version, state, reason).then(
        () => SAVED,
      );
    },
    undo: (visit, field) =>
      setState(visit.registry.db, visit.caller, namedIn(visit), field("of"), "ok").then(() => SAVED),
  },
});
