/** What a publisher sends to the registry. */

import type { Tree } from "../../core/tree.ts";
import type { Named } from "../../kinds/kinds.ts";
import type { Access, EvalSummary, MirrorOrigin, PublishableKind } from "../../protocol/wire.ts";

export interface PublishRequest extends Named {
  readonly kind: PublishableKind;
  readonly tree: Tree;
  /** Without it an existing package keeps its access level, and a new package is internal. */
  readonly access?: Access;
  /** For a package whose entry file has no version. */
  readonly version?: string;
  readonly allow?: readonly string[];
  /** Warnings about the files that were left out of the Tree. */
  readonly warnings?: readonly string[];
  /** Where the client fetched it, if it is a mirror. */
  readonly upstream?: MirrorOrigin;
  readonly evals?: readonly EvalSummary[];
  readonly receivedDigest?: string;
  /** Make the package follow `upstream`, whatever it followed before. */
  readonly force?: boolean;
  /** Give the same answer as a real publish, but store nothing. */
  readonly dryRun?: boolean;
}
