/** What the registry's API takes and gives. The server validates with these and describes itself by them; the client uses only their types. */
import * as z from "zod";
import { AUTHORED_KINDS } from "../kinds/kinds.ts";

export const ACCESS = ["public", "internal", "private"] as const;
export const SCOPES = ["read", "publish", "shelf", "admin"] as const;

export const PublishableKind = z.enum(AUTHORED_KINDS);
export const Access = z.enum(ACCESS);
export const KeyScope = z.enum(SCOPES);
export const Time = z.string().describe("ISO 8601, in UTC");
/** PostgreSQL cannot store a NUL. */
export const text = (limit: number): z.ZodString =>
  z
    .string()
    .max(limit)
    .regex(/^[^\0]*$/, "must not hold a NUL");

export const oneLine = (limit: number): z.ZodString =>
  text(limit)
    .trim()
    .min(1, "must not be empty")
    .regex(/^[^\p{Cc}\u2028\u2029]*$/u, "must be one line");

export const Failure = z.object({
  error: z.object({ code: z.string(), message: z.string(), hint: z.string() }),
});

export const Limits = z.object({ files: z.number(), fileBytes: z.number(), bytes: z.number() });
export const About = z.object({
  name: z.literal("kitbag"),
  version: z.string(),
  url: z.string(),
  limits: Limits,
  minAgeDays: z
    .number()
    .optional()
    .describe("Its policy's min-age, for what is mirrored. Absent where a registry takes no mirrors"),
});

export const ReleaseDependency = z.object({
  kind: PublishableKind,
  name: z.string(),
  range: z.string().nullable(),
  optional: z.boolean(),
});

export const CiHost = z.enum(["github", "gitlab"]);

export const Provenance = z
  .object({
    host: CiHost,
    repository: z.string(),
    workflow: z.string(),
    ref: z.string(),
    commit: z.string(),
    run: z.string().describe("The id of GitHub's run, or of GitLab's job"),
    runUrl: z.string(),
  })
  .describe("The CI job that published it, as the job's host signed it");

/** Where a mirrored version was fetched. It is its publisher's word, since the server fetches nothing. */
export const MirrorOrigin = z.object({
  type: z.enum(["git", "archive", "site", "registry"]),
  source: text(1000)
    .min(1)
    .regex(/^(?!\w+:\/\/[^/]*:[^/]*@)[^\p{Cc}]*$/u, "must be one line, without a password"),
  ref: text(255).optional(),
  path: text(1000).default(""),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/)
    .optional(),
  version: text(255).optional().describe("In another registry"),
  license: text(255).optional().describe("The package's own, or else its repository's"),
});

export const VersionApproval = z.object({ by: z.string(), at: Time, comment: z.string() });

export const Release = z.object({
  version: z.string(),
  digest: z.string().describe("Of the package's files, as a lock records it"),
  dependencies: z.array(ReleaseDependency),
  yanked: z.boolean().describe("Also true for a recalled version"),
  recalled: z.boolean(),
  reason: z.string().nullable(),
  size: z.number().describe("Of the archive, in bytes"),
  publishedAt: Time,
  publishedBy: z.string(),
  provenance: Provenance.optional(),
  upstream: MirrorOrigin.optional(),
  approval: VersionApproval.optional(),
  pending: z.literal(true).optional().describe("It waits for approval"),
});

const Summary = z.object({
  kind: PublishableKind,
  name: z.string(),
  description: z.string(),
  access: Access,
});

export const Package = Summary.extend({
  latest: z
    .string()
    .nullable()
    .describe("The highest version that is not yanked, and no prerelease if there is a release"),
  maintainers: z.array(z.string()).describe('Users by name, and teams as "team:name"'),
  versions: z.array(Release).describe("The highest first"),
  pending: z
    .array(Release)
    .optional()
    .describe("The versions that wait for approval; only for its maintainers and the reviewers"),
});

export const ReleaseFile = z.object({
  path: z.string(),
  size: z.number(),
  sha256: z.string(),
  executable: z.boolean(),
});
const smallCount = z.number().int().min(0).max(1_000_000);
const CaseCounts = z
  .object({ cases: smallCount, passed: smallCount })
  .refine(({ cases, passed }) => passed <= cases, "cannot pass more cases than it has");
export const EvalSummary = z
  .object({
    client: text(40).regex(/^[a-z0-9-]+$/),
    model: text(100).nullable(),
    triggers: CaseCounts,
    outcomes: CaseCounts,
    errors: smallCount.describe("The cases that gave no verdict"),
    runs: smallCount,
  })
  .describe("What `kitbag eval` found in one client with one model. It is the publisher's own report");
export type EvalSummary = z.infer<typeof EvalSummary>;
export const MOST_EVAL_SUMMARIES = 20;

export const ReleaseInFull = Release.extend({
  evals: z.array(EvalSummary).optional(),
  kind: PublishableKind,
  name: z.string(),
  description: z.string(),
  license: z.string().nullable(),
  files: z.array(ReleaseFile),
});

export const Resolve = z.object({
  packages: z.array(z.object({ kind: PublishableKind, name: text(255) })).max(5000),
  dependencies: z
    .boolean()
    .default(true)
    .describe("Also give all that any of their versions needs, to any depth"),
});
export const Resolved = z.object({ packages: z.array(Package) });

export const Published = z.object({
  evals: z.number().optional().describe("How many of the test results that were sent with it were stored"),
  kind: PublishableKind,
  name: z.string(),
  version: z.string(),
  digest: z.string(),
  access: Access,
  created: z.boolean().describe("False where these bytes were published already"),
  accessChanged: z.boolean(),
  pending: z.boolean().describe("The version, or the wider access that was asked for, waits for approval"),
  warnings: z.array(z.string()),
});

export const SearchResult = Summary.extend({ version: z.string(), updatedAt: Time });
export const Results = z.object({ results: z.array(SearchResult), page: z.number(), hasMore: z.boolean() });

export const Key = z.object({
  id: z.string(),
  name: z.string(),
  scopes: z.array(KeyScope),
  createdAt: Time,
  expiresAt: Time.nullable(),
  lastUsedAt: Time.nullable(),
  revokedAt: Time.nullable(),
});
export const NewKey = Key.extend({ key: z.string().describe("Shown only this once"), user: z.string() });
export const KeyRequest = z.object({
  name: text(100).default("key"),
  scopes: z.array(KeyScope).min(1).optional(),
  expiresInDays: z.number().positive().max(36_500).optional(),
});
export const Approval = z.object({
  code: z.string().describe("A person approves it at /approve?code=…"),
  token: z.string().describe("Claims the key"),
  expiresAt: Time,
});
export const User = z.object({
  name: z.string(),
  admin: z.boolean(),
  disabled: z.boolean(),
  createdAt: Time,
});
export const Identity = z.object({
  name: z.string(),
  admin: z.boolean(),
  key: Key.nullable().describe("Null for a signed-in person"),
});
export const Event = z.object({
  id: z.number(),
  at: Time,
  actor: z.string(),
  action: z.string(),
  subject: z.string(),
  detail: z.string(),
  address: z.string(),
});

export type PublishableKind = z.infer<typeof PublishableKind>;
export type Access = z.infer<typeof Access>;
export type KeyScope = z.infer<typeof KeyScope>;
export type Limits = z.infer<typeof Limits>;
export type About = z.infer<typeof About>;
export type ReleaseDependency = z.infer<typeof ReleaseDependency>;
export type CiHost = z.infer<typeof CiHost>;
export type Provenance = z.infer<typeof Provenance>;
export type MirrorOrigin = z.infer<typeof MirrorOrigin>;
export type VersionApproval = z.infer<typeof VersionApproval>;
export type Release = z.infer<typeof Release>;
export type ReleaseInFull = z.infer<typeof ReleaseInFull>;
export type ReleaseFile = z.infer<typeof ReleaseFile>;
export type Package = z.infer<typeof Package>;
export type Published = z.infer<typeof Published>;
export type SearchResult = z.infer<typeof SearchResult>;
export type Results = z.infer<typeof Results>;
export type Key = z.infer<typeof Key>;
export type NewKey = z.infer<typeof NewKey>;
export type KeyRequest = z.infer<typeof KeyRequest>;
export type Approval = z.infer<typeof Approval>;
export type User = z.infer<typeof User>;
export type Identity = z.infer<typeof Identity>;
export type Event = z.infer<typeof Event>;
