/** Says what the lock should hold for a fetched package, and puts its files in the Store. */

import type { Summary } from "../../check/check-entry.ts";
import { KitbagError } from "../../core/errors.ts";
import { anchored, type Servers } from "../../core/mcp-server.ts";
import { isAtOrBelow } from "../../core/paths.ts";
import { oneLine } from "../../core/text.ts";
import type { Tree } from "../../core/tree.ts";
import { anchoredHandler } from "../../kinds/hooks/handlers.ts";
import { idOf, isOneFile, KINDS } from "../../kinds/kinds.ts";
import { isServer } from "../../kinds/mcp.ts";
import { isPreset } from "../../kinds/preset.ts";
import {
  isLocalFolder,
  isRelease,
  isSameApartFromCommit,
  type Locked,
  type LockedContents,
  type Origin,
  withContents,
} from "../../project/lock.ts";
import type { Entry } from "../../project/manifest.ts";
import { MANIFEST_FILE } from "../../project/manifest.ts";
import { readPreset } from "../../project/preset-file.ts";
import type { Fetched, Source } from "../../sources/source.ts";
import { renamed } from "../plan/render.ts";
import type { ProjectView } from "../project-view.ts";
import type { ResolvedPackage } from "../resolved-package.ts";

interface LockRequest {
  readonly entry: Pick<Entry, "kind" | "name" | "package" | "link"> & Pick<Locked, "plugin">;
  readonly path: string;
  /** Do not warn about a package whose lock entry stays the same, since its faults were shown when it was added. */
  readonly quietIfLocked?: boolean;
  /** Record the new commit even if the files are the same, because the locked one has left the source's history. */
  readonly renew?: boolean;
}

/** An instruction file is read at every turn, so a pointer quotes no more than this. */
const POINTER_CHARACTERS = 300;

export function lockPackage(
  project: ProjectView,
  source: Source,
  fetched: Fetched,
  request: LockRequest,
): ResolvedPackage {
  const { entry, path } = request;
  const { canonical, summary, compiled } = fetched;
  const located: Locked = {
    kind: entry.kind,
    name: entry.name,
    ...(entry.link ? linkTo(source) : source.origin),
    ...compiled,
    path,
    package: entry.package,
    plugin: entry.plugin,
    brings: isPreset(entry)
      ? readPreset(canonical.files, fetched.entryFile.replace(/[^\\/]*$/, MANIFEST_FILE))
      : undefined,
    digest: entry.link ? undefined : canonical.digest,
    renamedDigest: entry.package === undefined ? undefined : renamed(canonical, entry).digest,
  };
  const fresh = withContents(located, lockedContents(summary, canonical, entry));
  const old = project.lock.get(idOf(entry));
  const isSame =
    old !== undefined && isUnchanged(old, fresh) && !(request.renew && old.commit !== fresh.commit);

  const { entryFile, diagnostics, builtFor } = fetched;
  const read = {
    source,
    summary,
    entryFile,
    diagnostics,
    builtFor,
    digest: project.store.hold(fetched.tree, { isPrivate: fetched.tree.digest !== canonical.digest }),
    lockedDigest: project.store.hold(canonical),
    isQuiet: isSame && request.quietIfLocked === true,
  };
  return { locked: isSame ? old : fresh, read };
}

function linkTo({ origin }: Source): Origin {
  if (isLocalFolder(origin)) return { type: "folder", source: origin.source, link: true };
  throw new KitbagError("USAGE", "only a local folder can be linked", "unpack it, and link that");
}

/** A new commit that left the package alone is no reason to touch the lock. */
function isUnchanged(old: Locked, fresh: Locked): boolean {
  if (old.digest !== fresh.digest) return false;
  // How a plugin is installed is worked out later, with its parts.
  const { whole, root, extras, requires, unreadable, excluded } = old;
  if (!old.patch)
    return (
      old.source === fresh.source &&
      isSameApartFromCommit(old, { ...fresh, whole, root, extras, requires, unreadable, excluded })
    );
  // The other fields of a patched package describe it with the patch applied, so they cannot be compared.
  const keys = [
    "type",
    "source",
    "ref",
    "id",
    "link",
    "path",
    "package",
    "inputs",
    "interface",
    "plugin",
  ] as const;
  return keys.every((key) => old[key] === fresh[key]) && (!isRelease(old) || old.version === fresh.version);
}

/** The part of a lock entry that follows from the entry file. */
export function lockedContents(
  { traits, version, description }: Summary,
  canonical: Tree,
  { kind, name, link, plugin }: LockRequest["entry"],
): Partial<LockedContents> {
  const unlessEmpty = <T extends object>(values: T): T | undefined =>
    Object.keys(values).length > 0 ? values : undefined;
  const holds = (path: string): boolean =>
    !isOneFile(kind) && canonical.files.some((file) => isAtOrBelow(file.path, path));
  const servers: Servers = Object.fromEntries(
    Object.entries(traits.servers).map(([own, server]) =>
      isServer({ kind }) ? [name, server] : [own, anchored(server, holds)],
    ),
  );
  return {
    version: link ? undefined : version,
    description: KINDS[kind].locksDescription
      ? [...oneLine(description)].slice(0, POINTER_CHARACTERS).join("")
      : undefined,
    needs: unlessEmpty(traits.needs),
    tools: unlessEmpty(traits.tools.map((tool) => tool.name)),
    env: unlessEmpty(traits.env.flatMap((variable) => (variable.required ? variable.name : []))),
    setup: unlessEmpty(traits.setup) && true,
    bin: unlessEmpty(traits.bin),
    servers: unlessEmpty(servers),
    paths: traits.paths,
    activation: traits.activation,
    hooks: traits.hooks?.map((handler) =>
      plugin === undefined
        ? anchoredHandler(handler, (path) => canonical.files.some((file) => file.path === path))
        : handler,
    ),
  };
}
