/** Caches a fetched package, passes on its warnings and says what the lock should hold for it. */
import { warningsFor } from "../check/check-entry.ts";
import { clientRow } from "../core/clients.ts";
import { KitbagError } from "../core/errors.ts";
import { idOf, KINDS } from "../core/kinds.ts";
import { formatLocked, type Locked } from "../core/lock.ts";
import type { Entry } from "../core/manifest.ts";
import { listSome } from "../core/text.ts";
import { render } from "../install/render.ts";
import type { Fetched, Source } from "../sources/source.ts";
import type { Workspace } from "./workspace.ts";

export interface LockRequest {
  readonly entry: Pick<Entry, "kind" | "name" | "package" | "link">;
  readonly path: string;
  readonly clients: readonly string[];
  readonly dryRun?: boolean;
  /** Keeps quiet about a package that is locked as it is, whose faults were named when it was added. */
  readonly quietIfLocked?: boolean;
}

export function lockPackage(
  space: Workspace,
  source: Source,
  fetched: Fetched,
  request: LockRequest,
): Locked {
  const { entry, path } = request;
  const { kind, name, link } = entry;
  if (link && !source.folder)
    throw new KitbagError("USAGE", "only a local folder can be linked", "unpack it, and link that");
  const { canonical, summary } = fetched;
  const fresh: Locked = {
    kind,
    name,
    ...source.origin,
    path,
    package: entry.package,
    link,
    version: link ? undefined : summary.version,
    digest: link ? undefined : canonical.digest,
    renamedDigest: entry.package === undefined ? undefined : render(canonical, entry).digest,
  };
  // A new commit that left this package alone is no reason to touch the lock.
  const old = space.lock.get(idOf(entry));
  const isSame =
    old !== undefined &&
    old.digest === fresh.digest &&
    formatLocked(old) === formatLocked({ ...fresh, commit: old.commit });

  if (!link && !(request.dryRun && source.folder)) space.cache.put(canonical);
  if (!(isSame && request.quietIfLocked)) {
    for (const warning of warningsOf(fetched, request)) space.ctx.report.warn(warning);
  }
  return isSame ? old : fresh;
}

function warningsOf(
  { summary, entryFile, tree, warnings }: Fetched,
  { entry, clients }: LockRequest,
): string[] {
  const findings = summary.findings.filter(
    ({ rule }) => entry.package === undefined || rule.field !== "name",
  );
  const nested = tree.files.flatMap(({ path }) => (path.endsWith(`/${KINDS[entry.kind].entry}`) ? path : []));
  const forClients = clients.flatMap((id) => {
    const { versionFile, loadsNested } = clientRow(id);
    if (entry.link && versionFile)
      return `${id} ignores a package without a ${versionFile} file, which a link does not add`;
    return loadsNested && nested.length > 0
      ? `${entry.name} holds ${listSome(nested, 3)}, which ${id} will load as well`
      : [];
  });
  return [...warningsFor({ ...summary, findings }, entryFile, clients), ...warnings, ...forClients];
}
