/** `kitbag add`: locks and installs the chosen packages. Other packages are left as they are. */
import { join } from "node:path";
import { clientRow } from "../core/clients.ts";
import { isError, KitbagError } from "../core/errors.ts";
import { idOf, type PackageId } from "../core/kinds.ts";
import { describeOrigin, type Locked } from "../core/lock.ts";
import { type Entry, specOf } from "../core/manifest.ts";
import { diskKey, folderName, isFolderName } from "../core/paths.ts";
import { parseSource, remoteKey } from "../core/source-spec.ts";
import { count } from "../core/text.ts";
import { type Context, withTask } from "../host/context.ts";
import { realPath } from "../host/files.ts";
import { Change, type ChangeOptions, type Outcome } from "../install/change.ts";
import { readManifest } from "../install/project.ts";
import type { Scope } from "../install/scope.ts";
import { installedPaths } from "./browse.ts";
import { lockPackage } from "./lock-package.ts";
import { openTyped } from "./offers.ts";
import {
  type Chooser,
  firstClients,
  type PackageFlags,
  type Selection,
  selectPackages,
  typedClients,
} from "./select.ts";
import { type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface AddOptions extends ChangeOptions, PackageFlags {
  readonly sources: readonly string[];
  readonly clients: readonly string[];
  readonly as?: string;
  readonly category?: string;
  readonly link?: boolean;
  readonly choose?: Chooser;
}

export interface Skipped {
  readonly name: string;
  readonly path: string;
  readonly error: KitbagError;
}

export interface Added extends Outcome {
  readonly skipped: readonly Skipped[];
}

export function add(ctx: Context, scope: Scope, options: AddOptions): Promise<Added> {
  checkFlags(options);
  const typed = typedClients(options.clients, scope);
  return withSources(ctx, scope, async (sources) => {
    // Fetching and asking come before the mutex, so that an unanswered question holds nobody up.
    const installed = (): ReadonlySet<string> => installedPaths(scope);
    const catalogues = await Promise.all(
      options.sources.map((one) => openTyped(ctx, scope, sources, one, installed)),
    );
    const selections: Selection[] = [];
    for (const catalogue of catalogues) {
      for (const selection of await selectPackages(ctx, catalogue, options, options.choose))
        selections.push(selection);
    }
    if (options.as !== undefined && selections.filter(({ offer }) => !offer.broken).length > 1) {
      throw new KitbagError(
        "USAGE",
        "`--as` renames one skill, and several were chosen",
        "choose one with `-s <name>`",
      );
    }
    const fallback =
      typed ?? readManifest(ctx, scope).clients ?? (await firstClients(ctx, scope, options.choose));
    const access = options.dryRun ? "preview" : "write";
    const added = await withWorkspace(ctx, scope, access, (space) =>
      addSelected(space, selections, typed, fallback, options),
    );
    if (options.sources.some((one) => parseSource(one).credentials)) {
      ctx.report.note("the credentials in the URL were not stored; a later fetch needs them again");
    }
    return added;
  });
}

function checkFlags({ as, category, link, sources }: AddOptions): void {
  for (const [flag, value] of Object.entries({ as, category })) {
    if (value === undefined || (isFolderName(value.normalize("NFC")) && !value.startsWith("."))) continue;
    throw new KitbagError(
      "USAGE",
      `--${flag} ${JSON.stringify(value)} cannot be a folder's name`,
      "use letters, digits and hyphens",
    );
  }
  if (link && as !== undefined) {
    throw new KitbagError(
      "USAGE",
      "`--link` shows the folder as it is, so `--as` cannot rename it",
      "drop one of the two",
    );
  }
  if (link && sources.some((source) => parseSource(source).type !== "folder")) {
    throw new KitbagError(
      "USAGE",
      "`--link` needs a local folder as the source",
      "clone the source, then link that folder",
    );
  }
}

async function addSelected(
  space: Workspace,
  selections: readonly Selection[],
  typed: readonly string[] | undefined,
  fallback: readonly string[],
  options: AddOptions,
): Promise<Added> {
  const { ctx, manifest, survey } = space;
  const defaults = manifest.clients ?? fallback;
  const entries = new Map(manifest.entries);
  const names = new Map([...entries].map(([id, entry]) => [diskKey(id), entry]));
  const added = new Set<PackageId>();
  const change = new Change(ctx, space, survey, options);
  const skipped: Skipped[] = [];

  async function addOne({ catalogue: { source }, offer }: Selection): Promise<void> {
    if (offer.broken) throw offer.broken;
    const name = options.as === undefined ? offer.name : folderName(options.as);
    const { origin } = source;
    const base = { kind: offer.kind, name, source: origin.source, ref: origin.ref, path: offer.path };
    const id = idOf(base);
    const old = names.get(diskKey(id));
    const isSame = old?.name === name && isSamePackage(space, old, space.lock.get(id), base);
    if (old && !isSame && (old.name !== name || added.has(id) || !options.force))
      throw nameConflict(old, base, added.has(idOf(old)));
    if (added.has(id)) return;

    const own = typed ? (String(typed) === String(defaults) ? undefined : typed) : old?.clients;
    const clients = own ?? defaults;
    const packageName = name === offer.name ? undefined : offer.name;
    const link = options.link || undefined;
    const request = {
      entry: { ...base, package: packageName, link },
      path: offer.path,
      clients,
      dryRun: options.dryRun,
    };
    const { locked, fetched } = await lockPackage(space, source, request);
    const usesCategories = clients.some((client) => clientRow(client).categories);
    const category =
      options.category ??
      (old ? old.category : usesCategories ? categoryOf(offer.path, fetched.summary.category) : undefined);
    if (options.category !== undefined && !usesCategories)
      ctx.report.warn("none of the chosen clients uses `--category`");
    // A root package needs no path where the name alone finds it.
    const entry: Entry = { ...request.entry, path: offer.path || undefined, category, clients: own };
    await change.place(locked, { clients, category }, fetched.tree);
    entries.set(id, entry);
    names.set(diskKey(id), entry);
    added.add(id);
  }

  await withTask(ctx, "Installing", async (task) => {
    for (const [index, selection] of selections.entries()) {
      const { offer, optional } = selection;
      task.update(`${index + 1}/${selections.length} ${offer.name}`);
      try {
        await addOne(selection);
      } catch (error) {
        const isItsOwnFault = isError(
          error,
          "PACKAGE_INVALID",
          "UNSAFE_PATH",
          "LIMIT_EXCEEDED",
          "INDEX_INVALID",
        );
        if (!optional || !isItsOwnFault || selections.length === 1) throw error;
        ctx.report.warn(`skipped ${error.message}`);
        skipped.push({ name: offer.name, path: offer.path, error });
      }
    }
  });
  if (added.size === 0) {
    throw new KitbagError(
      "PACKAGE_INVALID",
      `none of the ${count(skipped.length, "skill")} can be installed`,
      "the warnings above give each cause",
    );
  }
  const outcome = change.commit({ clients: defaults, entries });
  const absent = [...entries.keys()].filter((id) => !added.has(id) && survey.isAbsent(id));
  if (absent.length > 0)
    ctx.report.note(
      `${count(absent.length, "other package")} in the manifest not installed here; run \`kitbag install\``,
    );
  return { ...outcome, skipped };
}

/** Whether two entries name the same folder of the same source, however it is spelled and at whatever ref. */
function isSamePackage({ scope }: Workspace, old: Entry, locked: Locked | undefined, entry: Entry): boolean {
  const placeOf = (one: Entry, path = ""): string => {
    const { local, location } = specOf(one);
    return local ? realPath(join(scope.locate(location), path)) : `${remoteKey(location)}\n${path}`;
  };
  // An entry that was typed without a path, and never locked, means whichever folder has its name.
  if (old.path === undefined && !locked && placeOf(old) === placeOf(entry)) return true;
  return placeOf(old, old.path ?? locked?.path) === placeOf(entry, entry.path);
}

function nameConflict(old: Entry, entry: Entry, bothNew: boolean): KitbagError {
  const sources = `\n  ${bothNew ? "one" : "installed"} from ${describeOrigin(old)}\n  ${bothNew ? "one" : "asked for"} from ${describeOrigin(entry)}`;
  if (old.name !== entry.name) {
    const message = `"${old.name}" and "${entry.name}" collide on a case-insensitive disk${sources}`;
    return new KitbagError("NAME_CONFLICT", message, "add one of them with `--as <other-name>`");
  }
  const hint = bothNew
    ? "add them one at a time, the second with `--as <other-name>`"
    : `keep both with \`--as <other-name>\`, or switch with \`--force\` (or \`kitbag remove ${old.name}\` first)`;
  return new KitbagError("NAME_CONFLICT", `two sources have a skill named "${entry.name}"${sources}`, hint);
}

/** The category that the author gave, in the frontmatter or as the folder in `skills/<category>/<name>`. */
function categoryOf(path: string, declared: string | undefined): string | undefined {
  const category = folderName(declared ?? /(?:^|\/)skills\/([^/]+)\/[^/]+$/.exec(path)?.[1] ?? "");
  return isFolderName(category) && !category.startsWith(".") ? category : undefined;
}
