/** The page on which a person lets an MCP client act for them. */

import type { SignedIn } from "../../identity/access.ts";
import { recordRefusal } from "../../identity/refusals.ts";
import type { AuthorizationRequest } from "../../oauth/authorization.ts";
import { answerAuthorization, readAuthorizationRequest } from "../../oauth/authorization.ts";
import { OAuthError } from "../../oauth/clients.ts";
import { Form, Submit } from "../forms.tsx";
import type { FormAction, Visit } from "../page.ts";
import { page } from "../page.ts";
import { cardView, Pairs } from "../parts.tsx";
import { ScopeList } from "./keys.tsx";

async function requestIn({ db, caller, base, query }: Visit): Promise<AuthorizationRequest> {
  try {
    return readAuthorizationRequest(base, query);
  } catch (error) {
    if (error instanceof OAuthError)
      await recordRefusal(db, caller, "mcp.refused", "authorization", error.message);
    throw error;
  }
}

const answerWith =
  (isAllowed: boolean): FormAction<Visit<SignedIn>> =>
  async (visit) => ({ away: await answerAuthorization(visit, await requestIn(visit), isAllowed) });

export const mcpConsent = page("/oauth/authorize", {
  needs: "person",
  logsRefusals: true,
  async view(visit) {
    const { client, redirectUri, scopes } = await requestIn(visit);
    const { protocol, host } = new URL(redirectUri);
    const receiver =
      protocol === "https:" ? `the site ${host}` : `a program on this computer (${protocol}//${host})`;
    const view = cardView("Connect an MCP client", [
      <p>
        Allow this only if you have just asked that client to sign in. It chose its own name, which nobody has
        checked.
      </p>,
      <Pairs pairs={{ Client: client.client_name, "Access goes to": receiver }} />,
      <p class="label">As {visit.caller.user.name}, it will be able to</p>,
      <ScopeList scopes={scopes} />,
      <p class="quiet">It will be listed among your keys, where you can revoke it.</p>,
      <div class="buttons">
        <Form do="allow">
          <Submit>Allow</Submit>
        </Form>
        <Form do="deny">
          <button type="submit">Deny</button>
        </Form>
      </div>,
    ]);
    return { ...view, leadsTo: protocol };
  },
  actions: { allow: answerWith(true), deny: answerWith(false) },
});
