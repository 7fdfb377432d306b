/** The places on this disk where a package belongs. */
import { basename, dirname, join } from "node:path";
import { type ClientFolder, fewestFolders } from "../core/client-folders.ts";
import { clientRow } from "../core/clients.ts";
import type { Locked } from "../core/lock.ts";
import { type TreeFile, treeFile } from "../core/tree.ts";
import { groupBy, remember } from "../core/values.ts";
import { realPath } from "../host/files.ts";
import type { Scope } from "./scope.ts";

export interface Target {
  /** As clients reach it. There are several where one client's folder is a link to another's. */
  readonly paths: readonly [string, ...string[]];
  /** With every link above it followed. Two targets are the same if this is. */
  readonly real: string;
  readonly clients: readonly string[];
  /** Files that a client needs beside the package's own. */
  readonly extras: readonly TreeFile[];
}

export interface Audience {
  readonly clients: readonly string[];
  readonly category?: string;
}

interface Folder extends ClientFolder {
  readonly versionFiles: readonly string[];
}

export class Targets {
  private readonly folders = new Map<string, Folder[]>();
  private readonly realFolders = new Map<string, string>();

  constructor(private readonly scope: Scope) {}

  of({ name, version }: Pick<Locked, "name" | "version">, audience: Audience): Target[] {
    const folders = remember(this.folders, `${audience.clients} ${audience.category ?? ""}`, () =>
      this.foldersFor(audience),
    );
    return [...groupBy(folders, ({ folder }) => this.realOf(join(folder, name)))].map(
      ([real, [first, ...others]]) => ({
        real,
        clients: [first, ...others].flatMap(({ clients }) => clients),
        paths: [join(first.folder, name), ...others.map(({ folder }) => join(folder, name))],
        extras: [first, ...others].flatMap(({ versionFiles }) =>
          versionFiles.map((file) => treeFile(file, Buffer.from(`${plainVersion(version)}\n`))),
        ),
      }),
    );
  }

  realOf(path: string): string {
    const folder = dirname(path);
    return join(
      remember(this.realFolders, folder, () => realPath(folder)),
      basename(path),
    );
  }

  private foldersFor({ clients, category }: Audience): Folder[] {
    return fewestFolders(clients, this.scope.places, category !== undefined).map((chosen) => {
      const rows = chosen.clients.map(clientRow);
      return {
        folder:
          category && rows.every((row) => row.categories) ? join(chosen.folder, category) : chosen.folder,
        clients: chosen.clients,
        versionFiles: rows.flatMap((row) => row.versionFile ?? []),
      };
    });
  }
}

/** A version file holds exactly X.Y.Z, whatever the package calls its version. */
function plainVersion(version = ""): string {
  const [, major = 0, minor = 0, patch = 0] = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?/.exec(version) ?? [];
  return `${major}.${minor}.${patch}`;
}
