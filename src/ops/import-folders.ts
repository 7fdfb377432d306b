/** The packages that lie in the clients' folders, whoever put them there. */
import { dirname, join } from "node:path";
import { foldersOf, isDetected } from "../core/client-folders.ts";
import { CLIENT_IDS, clientRow, STRAWPOT } from "../core/clients.ts";
import { AUTHORED_KINDS, KINDS, type Named } from "../core/kinds.ts";
import { groupBy } from "../core/values.ts";
import { exists, listFolder, lstat } from "../host/files.ts";
import type { Scope } from "../install/scope.ts";
import { strawpotRoot } from "./import-claims.ts";

export interface Present extends Named {
  readonly path: string;
  readonly category?: string;
  /** The clients that this folder stands for. */
  readonly clients: readonly string[];
  /** It lies in a plain folder such as `skills/`, where a project may just as well keep its own work. */
  readonly doubtful: boolean;
}

export const clawhubNote = (folder: string): string => join(folder, ".clawhub/origin.json");

export function presentIn(scope: Scope): Present[] {
  const { places } = scope;
  const readers = groupBy(CLIENT_IDS, (id) => foldersOf(id, places)[0]);
  const roots = [...readers].flatMap(([folder, ids]) => {
    const detected = ids.filter((id) => isDetected(id, places));
    const standIn = ids.includes("generic-agent-skills") ? "generic-agent-skills" : ids[0];
    return folder === undefined
      ? []
      : [{ folder, kind: "skill" as Named["kind"], clients: detected.length > 0 ? detected : [standIn] }];
  });
  for (const kind of AUTHORED_KINDS.filter((one) => KINDS[one].home !== "skills"))
    roots.push({ kind, folder: join(strawpotRoot(scope), KINDS[kind].table), clients: [STRAWPOT] });

  return roots.flatMap(({ folder, kind, clients }) => {
    const isPlain = !scope.global && !scope.key(folder).startsWith(".");
    const hasCategories = clients.every((id) => clientRow(id).categories);
    const within = (parent: string, category?: string): Present[] =>
      listFolder(parent).flatMap(({ name }): Present[] => {
        const path = join(parent, name);
        if (name.startsWith(".")) return [];
        if (!exists(join(path, KINDS[kind].entry)))
          return dirname(path) === folder && (hasCategories || name.startsWith("@"))
            ? within(path, hasCategories ? name : undefined)
            : [];
        const doubtful = isPlain && !lstat(path)?.isSymbolicLink() && !exists(clawhubNote(path));
        return [{ kind, name, path, category, clients, doubtful }];
      });
    return within(folder);
  });
}
