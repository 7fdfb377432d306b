/** What the routes for mirrors, reports and recalls take and give. */
import * as z from "zod";
import { DIGEST } from "../core/tree.ts";
import { MirrorOrigin, oneLine, PublishableKind, Time } from "./wire.ts";

export const Mirror = z.object({
  kind: PublishableKind,
  name: z.string(),
  version: z.string().describe("The one that was sent last"),
  digest: z.string(),
  pending: z.boolean(),
  upstream: MirrorOrigin,
  rejected: z.array(z.string()).describe("The digests that a reviewer has rejected"),
});

export const ProjectName = oneLine(200);

export const Report = z.object({
  project: ProjectName,
  digests: z.array(z.string().regex(DIGEST, "must be a digest")).max(10_000),
});

export const Holder = z.object({
  project: z.string(),
  version: z.string().describe("The highest that has the files which the project holds"),
  digest: z.string().describe("That version's"),
  recalled: z.boolean(),
  reportedBy: z.string(),
  reportedAt: Time,
});

export const Recall = z.object({
  kind: PublishableKind,
  name: z.string(),
  version: z.string(),
  reason: z.string(),
  digests: z
    .array(z.string())
    .describe("Its own and, for a mirrored version, that of its files as they were upstream"),
});

export type Mirror = z.infer<typeof Mirror>;
export type Report = z.infer<typeof Report>;
export type Holder = z.infer<typeof Holder>;
export type Recall = z.infer<typeof Recall>;
