/** The manifest entries that an `add` makes, and the rule that one name has one source. */
import { join } from "node:path";
import { clientRow } from "../core/clients.ts";
import { KitbagError } from "../core/errors.ts";
import { idOf, type PackageId } from "../core/kinds.ts";
import { describeOrigin } from "../core/lock.ts";
import { type Entry, specOf } from "../core/manifest.ts";
import { diskKey, folderName, isFolderName } from "../core/paths.ts";
import { remoteKey } from "../core/source-spec.ts";
import { realPath } from "../host/files.ts";
import type { Catalogue } from "./offers.ts";
import type { Selection } from "./select.ts";
import type { Workspace } from "./workspace.ts";

export interface EntryFlags {
  readonly as?: string;
  readonly category?: string;
  readonly link?: boolean;
  readonly force?: boolean;
}

export class Entries {
  readonly all: Map<PackageId, Entry>;
  readonly added = new Set<PackageId>();
  private readonly byDiskKey: Map<string, Entry>;

  /** `defaults` are the manifest's clients, and `typed` those that `-a` named. */
  constructor(
    private readonly space: Workspace,
    private readonly flags: EntryFlags,
    readonly defaults: readonly string[],
    private readonly typed: readonly string[] | undefined,
  ) {
    this.all = new Map(space.manifest.entries);
    this.byDiskKey = new Map([...this.all].map(([id, entry]) => [diskKey(id), entry]));
  }

  /** Makes the entry for a chosen package; undefined where this command has added it already. */
  add({ catalogue, offer }: Selection, declaredCategory: string | undefined): Entry | undefined {
    const { as, link, force } = this.flags;
    const { source, ref } = catalogue.source.origin;
    const name = as === undefined ? offer.name : folderName(as);
    const base = { kind: offer.kind, name, source, ref, path: offer.path || undefined };
    const id = idOf(base);
    const old = this.byDiskKey.get(diskKey(id));
    const isNew = old !== undefined && this.added.has(idOf(old));
    const isSame = old?.name === name && this.isSamePackage(old, base, catalogue);
    const maySwitch = force && old?.name === name && !isNew;
    if (old && !isSame && !maySwitch) throw nameConflict(old, base, isNew);
    if (isNew) return undefined;

    if (isSame && old.ref !== undefined && ref === undefined) {
      this.space.ctx.report.warn(
        `${name} now follows the default branch and no longer ${old.ref}; \`#${old.ref}\` after the source keeps that`,
      );
    }
    let clients = old?.clients;
    if (this.typed) clients = String(this.typed) === String(this.defaults) ? undefined : this.typed;
    const usesCategories = (clients ?? this.defaults).some((client) => clientRow(client).categories);
    if (this.flags.category !== undefined && !usesCategories) {
      this.space.ctx.report.warn("none of the chosen clients uses `--category`");
    }
    const guess = !old && usesCategories ? categoryOf(offer.path, declaredCategory) : undefined;
    const entry: Entry = {
      ...base,
      package: name === offer.name ? undefined : offer.name,
      link: link || undefined,
      category: this.flags.category ?? old?.category ?? guess,
      clients,
    };
    this.all.set(id, entry);
    this.byDiskKey.set(diskKey(id), entry);
    this.added.add(id);
    return entry;
  }

  /** Whether two entries name the same folder of the same source, however it is spelled and at whatever ref. */
  private isSamePackage(old: Entry, entry: Entry, { offers, reading }: Catalogue): boolean {
    const placeOf = (one: Entry, path = ""): string => {
      const { local, location } = specOf(one);
      return local
        ? realPath(join(this.space.scope.locate(location), path))
        : `${remoteKey(location)}\n${path}`;
    };
    const locked = this.space.lock.get(idOf(old));
    const oldPath = old.path ?? locked?.path;
    if (placeOf(old, oldPath) === placeOf(entry, entry.path)) return true;
    // The source's one package of this name is the same one, wherever its author has moved it.
    return placeOf(old) === placeOf(entry) && !reading.path && !offers.some(({ path }) => path === oldPath);
  }
}

function nameConflict(old: Entry, entry: Entry, bothNew: boolean): KitbagError {
  const [first, second] = bothNew ? ["one", "one"] : ["installed", "asked for"];
  const sources = `\n  ${first} from ${describeOrigin(old)}\n  ${second} from ${describeOrigin(entry)}`;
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
