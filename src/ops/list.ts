/** `kitbag list`: each package, and whether the disk still matches the lock. It fetches nothing. */
import { join } from "node:path";
import { type KindName, type PackageId, splitId } from "../core/kinds.ts";
import { specOf } from "../core/manifest.ts";
import { isLitter } from "../core/paths.ts";
import { digestOf } from "../core/tree.ts";
import type { Context } from "../host/context.ts";
import { inspect } from "../install/inspect.ts";
import type { Edit } from "../install/plan.ts";
import type { Scope } from "../install/scope.ts";
import { installedIds } from "./installed.ts";
import { typedClients } from "./select.ts";
import { type Workspace, withWorkspace } from "./workspace.ts";

/** As `--json` prints it, apart from the paths, which are absolute here. */
export interface Listed {
  readonly kind: KindName;
  readonly name: string;
  readonly version: string | null;
  readonly source: string;
  readonly path: string;
  readonly ref: string | null;
  readonly commit: string | null;
  /** Null until it is locked. */
  readonly digest: string | null;
  readonly link: boolean;
  readonly state: "ok" | "edited" | "missing";
  readonly clients: readonly string[];
  readonly paths: readonly string[];
  readonly edits: readonly Edit[];
}

export function list(ctx: Context, scope: Scope, clients: readonly string[]): Promise<Listed[]> {
  const only = typedClients(clients, scope);
  return withWorkspace(ctx, scope, "read", async (space) =>
    installedIds(space)
      .map((id) => listOne(space, id))
      .filter((one) => !only || one.clients.some((client) => only.includes(client))),
  );
}

export function listOne({ manifest, lock, survey }: Workspace, id: PackageId): Listed {
  const { kind = "skill", name } = splitId(id);
  const entry = manifest.entries.get(id);
  const locked = lock.get(id);
  const states = locked ? survey.states(locked) : [];
  const isIn = (wanted: Listed["state"]): boolean => states.some(({ state }) => state === wanted);
  const linked = locked?.link ? inspect(survey.sourceFolder(locked) ?? "") : undefined;
  const liveDigest =
    linked?.type === "folder" ? digestOf(linked.files.filter(({ path }) => !isLitter(path))) : null;
  return {
    kind,
    name,
    version: locked?.version ?? null,
    source: locked?.source ?? (entry ? specOf(entry).location : ""),
    path: (locked ?? entry)?.path || ".",
    ref: (locked ?? entry)?.ref ?? null,
    commit: locked?.commit ?? null,
    digest: locked?.digest ?? liveDigest,
    link: (locked ?? entry)?.link ?? false,
    state: isIn("edited") ? "edited" : isIn("missing") || states.length === 0 ? "missing" : "ok",
    clients: entry?.clients ?? manifest.clients ?? [],
    paths: survey.targetsOf(id).flatMap(({ paths }) => paths),
    edits: states.flatMap(({ target, edits }) =>
      edits.map((edit) => ({ ...edit, path: join(target.paths[0], edit.path) })),
    ),
  };
}
