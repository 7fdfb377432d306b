/** Every form of the site, under a double click, Back and a stale page. */
import { describe, expect, test } from "vitest";
import { PAGES } from "../../src/registry/web/pages.ts";
import { browse } from "../support/browser.ts";
import { BACK_ENDS, Registry } from "../support/registry.ts";
import { IS_FULL_RUN, sample } from "../support/tools.ts";
import { COMPANY_CASES } from "./company-form-cases.ts";
import { FORM_CASES as USUAL_CASES, worldOf } from "./form-cases.ts";
import { gatewayTo } from "./gateway.ts";

const PATIENT = { timeout: 20_000 };

/** These lead to another site, so registry/mcp-oauth.test.ts uses them. */
const LEAVING = ["/oauth/authorize allow", "/oauth/authorize deny"];
const FORM_CASES = { ...USUAL_CASES, ...COMPANY_CASES };

test("every form in the table of pages has a case", () => {
  const forms = PAGES.flatMap(({ path, actions = {} }) =>
    Object.keys(actions).map((name) => `${path} ${name}`),
  );
  expect([...Object.values(FORM_CASES).flatMap(Object.keys), ...LEAVING].sort()).toEqual(forms.sort());
});

describe.for(BACK_ENDS)("on %s", (backEnd) => {
  describe.for(IS_FULL_RUN ? ["with", "without"] : ["with"])("%s JavaScript", (script) => {
    test.for(Object.keys(FORM_CASES))(
      "each form for %s acts once, and undoes nobody's change",
      { timeout: 900_000 },
      async (area, context) => {
        const flags = area === "reviews" ? ["--review reviewers"] : [];
        const registry = await Registry.start(backEnd, context, ...flags);
        registry.key = await registry.user("root", "--admin");
        const gateway = await gatewayTo(registry.url, (await registry.serve(flags)).url);
        const page = await browse(context, gateway.url, {
          javaScriptEnabled: script === "with",
          allowed: /a status of 4\d\d|beforeunload/,
        });
        const world = worldOf(registry, await registry.person("root"), page);
        let subjects = 0;
        for (const [form, open] of sample(Object.entries(FORM_CASES[area]), 2)) {
          const start = async () => {
            await world.become(world.root);
            await page.goto("/search");
            return { ...(await open(world, `subject-${++subjects}x`)), form, url: page.url() };
          };
          gateway.mode = "twice";
          const use = await start();
          await doubleClick(world, use);
          gateway.mode = "up";
          await goBackAndResend(world, use);
          await sendStalePage(world, await start());
        }
      },
    );
  });
});

/** What the audit log gains while `work` runs, apart from refusals. */
async function loggedBy({ registry }, work) {
  const [{ newest }] = await registry.sql("SELECT max(id) AS newest FROM audit");
  await work();
  const rows = await registry.sql(`SELECT action FROM audit WHERE id > ${newest} ORDER BY id`);
  return rows.map(({ action }) => action).filter((action) => action !== "sign-in.failed");
}

const shows = (page, text, label) =>
  expect.poll(() => page.text().catch(() => ""), { ...PATIENT, message: label }).toContain(text);

/** A browser may merge two quick clicks into one request, so the gateway also delivers the form to two servers. */
async function doubleClick(world, { form, button, send, says, logs }) {
  const { page } = world;
  const label = `a double click on ${form}`;
  const logged = await loggedBy(world, async () => {
    await page.answered(send ?? (() => page.getByRole("button", { name: button, exact: true }).dblclick()));
    await shows(page, says, label);
  });
  expect(logged, label).toEqual(logs);
  expect(await page.texts("[role=alert]"), label).toEqual([]);
}

async function goBackAndResend(world, { form, url, button, isEdit, meanwhile, againLogs = [] }) {
  const { page } = world;
  if (isEdit) await meanwhile();
  const logged = await loggedBy(world, async () => {
    await page.goBack();
    // An answer that is shown in place adds nothing to the history.
    if (page.url().endsWith("/search") && !url.endsWith("/search")) await page.goForward();
    await page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })");
    const again = page.getByRole("button", { name: button, exact: true });
    if ((await again.count()) > 0 && (await again.evaluate(({ form }) => form.checkValidity())))
      await page.push(button);
  });
  expect(logged, `Back from ${form}`).toEqual(againLogs);
}

async function sendStalePage(world, { form, button, send, meanwhile, stale }) {
  const { page } = world;
  const label = `a stale page for ${form}`;
  await meanwhile();
  const logged = await loggedBy(world, async () => {
    await (send ? send() : page.push(button));
    await shows(page, stale, label);
  });
  expect(logged, label).toEqual([]);
  expect((await page.texts("#outcome, .problem")).join(), label).not.toMatch(
    /kitbag (?!login)|--\w|Id\b|openapi/,
  );
}
