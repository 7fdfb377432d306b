/**
 * Finds the licence of a locked package, for `policy.licenses`. If the package itself names none, its source is
 * read at the locked commit. So every machine gets the same answer, and an edit to the lock cannot change it.
 */

import {
  type License,
  licenseFilesAmong,
  licenseInFiles,
  ownLicense,
  pointsToFile,
} from "../../check/policy/licenses.ts";
import { UNRECOGNISED } from "../../check/policy/matching.ts";
import { previewText } from "../../core/encoding.ts";
import { isError, KitbagError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { innerPath, isAtOrBelow, joinPath, parentOf } from "../../core/paths.ts";
import type { Tree } from "../../core/tree.ts";
import { isFields, isStrings, remember, textAt, tryJson, valueAt } from "../../core/values.ts";
import type { Context } from "../../host/context.ts";
import { labelOf } from "../../kinds/kinds.ts";
import { MANIFESTS, MARKETPLACES } from "../../kinds/plugins/parts.ts";
import type { Locked } from "../../project/lock.ts";
import { resolvePath, type Snapshot } from "../../sources/snapshot.ts";
import type { Source } from "../../sources/source.ts";
import { isVendored, propertiesOf } from "../../sources/source-types.ts";
import { surroundingsOf } from "../../sources/surroundings.ts";
import type { LockedTrees } from "../fetch/locked-trees.ts";

/** `declared` is the `license` in the package's frontmatter. */
export type LicenseFinder = (locked: Locked, tree: Tree, declared?: string) => Promise<License | undefined>;

export function licenseFinder(ctx: Context, trees: LockedTrees): LicenseFinder {
  const sources = new Map<string, Promise<Source>>();
  const findAround = sourceLicenseFinder(ctx);
  return async (locked, tree, declared) => {
    const own = ownLicense(tree.files, declared);
    if (own || !propertiesOf(locked).hasSurroundings || isVendored(locked)) return own;
    try {
      const source = await remember(sources, `${locked.source}#${locked.commit}`, () => trees.open(locked));
      return await findAround(source, locked.path);
    } catch (error) {
      if (!isError(error)) throw error;
      const message = `the source of ${labelOf(locked)} is needed to find its licence: ${error.message}`;
      throw new KitbagError(error.code, message, error.hint);
    }
  };
}

/** The same for packages in sources that are open already. */
export function sourceLicenseFinder(ctx: Context) {
  const readers = new WeakMap<Snapshot, SourceLicenses>();
  return async (source: Source, path: string): Promise<License | undefined> => {
    const around = surroundingsOf(ctx, source, path);
    return (
      around &&
      remember(readers, around.snapshot, () => new SourceLicenses(around.snapshot)).nearest(around.path)
    );
  };
}

/** The licences in one source. Hundreds of packages may share a folder, so each is read once. */
class SourceLicenses {
  private readonly byFolder = new Map<string, Promise<License | undefined>>();
  private readonly documents = new Map<string, Promise<unknown>>();

  constructor(private readonly snapshot: Snapshot) {}

  /** Looks in the package's folder, and then in each one above it. */
  async nearest(path: string): Promise<License | undefined> {
    for (let folder = path; ; folder = parentOf(folder)) {
      const found =
        (await this.inMarketplace(folder, path)) ??
        (await remember(this.byFolder, folder, () => this.inFolder(folder)));
      if (found || folder === "") return found;
    }
  }

  private async inFolder(folder: string): Promise<License | undefined> {
    const node = await resolvePath(this.snapshot, folder);
    if (node.type !== "folder") return undefined;
    for (const file of Object.values(MANIFESTS).map((name) => joinPath(folder, name))) {
      const expression = textAt(await this.json(file), "license");
      if (expression && !pointsToFile(expression)) return { expression, file };
    }
    const names = [...this.snapshot.list(node.path)].flatMap(([name, type]) =>
      type === "folder" ? [] : name,
    );
    const files = licenseFilesAmong(names).map(async (name) => {
      const path = joinPath(folder, name);
      return { path, bytes: (await this.read(path)) ?? Buffer.alloc(0) };
    });
    return licenseInFiles(await Promise.all(files));
  }

  /** What a marketplace in `folder` says of the plugin that holds the package at `path`. */
  private async inMarketplace(folder: string, path: string): Promise<License | undefined> {
    const holds = (...parts: (string | undefined)[]): boolean => {
      const place = innerPath(joinPath(folder, ...parts));
      return place !== undefined && isAtOrBelow(path, place);
    };
    for (const file of MARKETPLACES.map((name) => joinPath(folder, name))) {
      const marketplace = await this.json(file);
      for (const { source, skills, license } of [valueAt(marketplace, "plugins")].flat().filter(isFields)) {
        const place = textAt(source, "source") === "local" ? textAt(source, "path") : textAt(source);
        const expression = textAt(license);
        if (place === undefined || !expression || pointsToFile(expression)) continue;
        const roots = [joinPath(textAt(marketplace, "metadata", "pluginRoot"), place), place];
        // Several plugins may share one root, each with a list of its own skills.
        const parts = isStrings(skills) && innerPath(place) === "" ? skills : [""];
        if (roots.some((root) => parts.some((part) => holds(root, part)))) return { expression, file };
      }
    }
    return undefined;
  }

  /** A manifest that cannot be parsed may have named any licence, so it counts as naming an unknown one. */
  private json(file: string): Promise<unknown> {
    return remember(this.documents, file, async () => {
      const bytes = await this.read(file);
      const text = bytes ? previewText(bytes) : "";
      return tryJson(text) ?? (text.includes('"license"') ? { license: UNRECOGNISED } : undefined);
    });
  }

  private async read(file: string): Promise<Buffer | undefined> {
    const node = await resolvePath(this.snapshot, file);
    if (node.type !== "file") return undefined;
    const { bytes } = await this.snapshot.read(node.path, (size) => {
      if (size > LIMITS.indexBytes)
        throw new KitbagError("LIMIT_EXCEEDED", `${this.snapshot.show(file)} is too large`);
    });
    return bytes;
  }
}
