/** The routes for publishing from CI without a secret. */

import * as z from "zod";
import { isLoopback } from "../../../core/registry-url.ts";
import { JobKey, NewPublisher, Publisher } from "../../../protocol/company.ts";
import { text } from "../../../protocol/wire.ts";
import { tradeJobToken } from "../../ci/job-keys.ts";
import { addPublisher, publishersOf, removePublisher } from "../../ci/publishers.ts";
import type { PackageRow } from "../../packages/packages.ts";
import { findMaintained } from "../../packages/packages.ts";
import type { DbReader } from "../../storage/db.ts";
import type { HttpRoute } from "../route.ts";
import { route } from "../route.ts";
import { namedIn, PACKAGE_PATH } from "./packages.ts";

const PUBLISHERS = `${PACKAGE_PATH}/publishers`;
const Publishers = z.object({ publishers: z.array(Publisher) });

const reply = async (db: DbReader, row: PackageRow) => ({ publishers: await publishersOf(db, row) });

export const PUBLISHER_ROUTES: readonly HttpRoute[] = [
  route("GET", PUBLISHERS, {
    summary: "The CI jobs that may publish a package",
    needs: "key",
    gives: Publishers,
    handle: async ({ db, caller, params }) => reply(db, await findMaintained(db, caller, namedIn(params))),
  }),
  route("POST", PUBLISHERS, {
    summary: "Trust a job",
    needs: "publish",
    body: NewPublisher.extend({
      isNew: z.boolean().optional().describe("Take the name for a package that has no version yet"),
    }),
    gives: Publishers,
    handle: async ({ db, caller, params, body }) =>
      reply(db, await addPublisher(db, caller, namedIn(params), body, body.isNew)),
  }),
  route("DELETE", `${PUBLISHERS}/{id}`, {
    summary: "Stop trusting a job",
    needs: "publish",
    gives: Publishers,
    handle: async ({ db, caller, params }) =>
      reply(db, await removePublisher(db, caller, namedIn(params), params.id)),
  }),
  route("POST", "/api/login/job", {
    summary: "Trade a CI job's identity token for a key. The token's audience is the registry's address",
    needs: "nobody",
    logsRefusals: true,
    body: z.object({ token: text(16_000) }),
    gives: JobKey,
    handle({ registry, db, caller, body, base, publicUrl, incoming }) {
      // A caller chooses the Host header, so it could name the registry that a stolen token was meant for.
      const audience = publicUrl ?? (isLoopback(incoming.headers.host ?? "") ? base : undefined);
      return tradeJobToken(db, registry.jobTokens, caller, body.token, audience);
    },
  }),
];
