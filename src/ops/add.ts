/** `kitbag add`: locks and installs the chosen packages. Other packages are left as they are. */
import { isError, KitbagError } from "../core/errors.ts";
import { isFolderName } from "../core/paths.ts";
import { parseSource } from "../core/source-spec.ts";
import { composed, count } from "../core/text.ts";
import { type Context, withTask } from "../host/context.ts";
import { startedAhead } from "../host/pacing.ts";
import { Change, type ChangeOptions, type Outcome } from "../install/change.ts";
import { readManifest } from "../install/project.ts";
import type { Scope } from "../install/scope.ts";
import type { Fetched } from "../sources/source.ts";
import { installedPaths } from "./browse.ts";
import { Entries, type EntryFlags } from "./entries.ts";
import { lockPackage } from "./lock-package.ts";
import { openTyped } from "./offers.ts";
import {
  type Chooser,
  firstClients,
  type PackageFlags,
  refuseAllWithNames,
  type Selection,
  selectPackages,
  typedClients,
} from "./select.ts";
import { type Workspace, withSources, withWorkspace } from "./workspace.ts";

export interface AddOptions extends ChangeOptions, PackageFlags, EntryFlags {
  readonly sources: readonly string[];
  readonly clients: readonly string[];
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

const FAULTS_OF_ONE_PACKAGE = [
  "PACKAGE_INVALID",
  "UNSAFE_PATH",
  "LIMIT_EXCEEDED",
  "INDEX_INVALID",
  "ARCHIVE_INVALID",
  "SOURCE_NOT_FOUND",
] as const;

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
      addSelected(
        space,
        selections,
        new Entries(space, options, space.manifest.clients ?? fallback, typed),
        options,
      ),
    );
    if (options.sources.some((one) => parseSource(one).credentials)) {
      ctx.report.note("the credentials in the URL were not stored; a later fetch needs them again");
    }
    return added;
  });
}

function checkFlags({ as, category, link, sources, names, all }: AddOptions): void {
  refuseAllWithNames({ names, all });
  if (sources.length > 1 && names.some((name) => name !== "*")) {
    throw new KitbagError(
      "USAGE",
      "`-s` chooses from one source, and several were given",
      "add the sources one at a time",
    );
  }
  for (const [flag, value] of Object.entries({ as, category })) {
    if (value === undefined || (isFolderName(composed(value)) && !value.startsWith("."))) continue;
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
  entries: Entries,
  options: AddOptions,
): Promise<Added> {
  const { ctx, survey } = space;
  const change = new Change(ctx, space, survey, options);
  const skipped: Skipped[] = [];
  const fetch = ({ catalogue, offer }: Selection): Promise<Fetched> =>
    offer.broken ? Promise.reject(offer.broken) : catalogue.source.fetch(offer);

  await withTask(ctx, "Installing", async (task) => {
    for (const [selection, fetching] of startedAhead(selections, fetch)) {
      const { catalogue, offer, optional } = selection;
      task.update(`${entries.added.size + skipped.length + 1}/${selections.length} ${offer.name}`);
      const fetched = await fetching.catch((error: unknown) => {
        if (!optional || selections.length === 1 || !isError(error, ...FAULTS_OF_ONE_PACKAGE)) throw error;
        ctx.report.warn(`skipped ${error.message}`);
        skipped.push({ name: offer.name, path: offer.path, error });
      });
      const entry = fetched && entries.add(selection, fetched.summary.category);
      if (!fetched || !entry) continue;
      const clients = entry.clients ?? entries.defaults;
      const locked = lockPackage(space, catalogue.source, fetched, {
        entry,
        path: offer.path,
        clients,
        dryRun: options.dryRun,
      });
      await change.place(locked, { clients, category: entry.category }, fetched.tree);
    }
  });
  if (entries.added.size === 0) {
    const message = `none of the ${count(skipped.length, "skill")} can be installed`;
    throw new KitbagError("PACKAGE_INVALID", message, "the warnings above give each cause");
  }
  const outcome = change.commit({ clients: entries.defaults, entries: entries.all });
  const absent = [...entries.all.keys()].filter((id) => !entries.added.has(id) && survey.isAbsent(id));
  if (absent.length > 0) {
    ctx.report.note(
      `\`kitbag install\` would add ${count(absent.length, "other package")} from the manifest`,
    );
  }
  return { ...outcome, skipped };
}
