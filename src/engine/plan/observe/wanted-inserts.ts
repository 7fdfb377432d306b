/** Asks the kinds for their packages' inserts, and picks the file that each insert goes in. */

import { chooseFiles } from "../../../clients/config/choose-files.ts";
import { MARKDOWN } from "../../../clients/config/syntax.ts";
import { expandChoice } from "../../../clients/instruction-readers.ts";
import { isWithin } from "../../../core/paths.ts";
import { compareText } from "../../../core/text.ts";
import { sha256 } from "../../../core/tree.ts";
import { groupBy } from "../../../core/values.ts";
import { exists } from "../../../host/files.ts";
import { idOf, KINDS, labelOf, type PackageId } from "../../../kinds/kinds.ts";
import { type Insert, isInsert } from "../../../kinds/output.ts";
import type { Graph } from "../../../project/graph.ts";
import type { Locked, LockFile } from "../../../project/lock.ts";
import type { ProjectView } from "../../project-view.ts";
import { hashOf } from "../compare-insert.ts";
import type { PlacedInsert, RenderedPackage } from "../plan-inserts.ts";
import { installedDigest } from "../render.ts";
import { audienceOf } from "../targets.ts";
import { wantedServers } from "../wanted-servers.ts";
import type { ClientFileReader } from "./client-file-reader.ts";

/**
 * Renders each package that can have inserts: those that are defined inline, and the locked ones of a kind that has
 * them. With `lockedServers`, the result is what the lock alone gives, whatever the manifest has said since.
 */
export function renderInserts(
  { installed }: ProjectView,
  graph: Graph,
  entryFileOf: (locked: Locked) => Buffer | undefined,
  lockedServers?: LockFile["servers"],
): Map<PackageId, RenderedPackage> {
  const locked = [...graph.lock].flatMap(([id, locked]) => {
    const { insertsFrom } = KINDS[locked.kind];
    if (!insertsFrom) return [];
    const isWanted = (lockedServers !== undefined || graph.has(id)) && !graph.disabled.has(id);
    const needsEntryFile = isWanted && insertsFrom === "entry-file";
    const entryFile = needsEntryFile ? entryFileOf(locked) : undefined;
    return {
      ...locked,
      entryFile,
      isUnread: needsEntryFile && !entryFile,
      owners: [id] as const,
      clients: isWanted ? graph.clientsOf(id) : [],
      digest: sha256(`${id} ${installedDigest(locked)}`),
    };
  });
  const inline = wantedServers(graph, lockedServers).map((server) => ({ ...server, isInline: true }));
  return new Map(
    [...inline, ...locked].map((pkg) => {
      const limits: string[] = [];
      const [owner] = pkg.owners;
      const isPersonal =
        "own" in pkg && pkg.own ? graph.isPersonal(owner) : pkg.owners.every((id) => graph.isPersonal(id));
      const audience = { ...audienceOf(graph, owner), clients: pkg.clients, owner, isPersonal };
      const outputs = installed.targets.render(pkg, audience, limits);
      const hasData = outputs.some(({ type }) => type === "data");
      return [
        idOf(pkg),
        {
          ...pkg,
          id: idOf(pkg),
          isPersonal: audience.isPersonal,
          inserts: outputs.filter(isInsert),
          hasData,
          limits,
        },
      ];
    }),
  );
}

/**
 * Gives each insert its file. Clients share a file where they can, so all blocks, or all other inserts, have to be
 * placed in one call. What a client cannot have is added to the package's `limits`.
 */
export function placeInserts(
  project: ProjectView,
  disk: ClientFileReader,
  packages: Iterable<RenderedPackage>,
  sort: "blocks" | "others",
): PlacedInsert[] {
  const all = [...packages];
  const shared = placeTogether(
    project,
    disk,
    all.filter(({ isPersonal }) => !isPersonal),
    sort,
  );
  const personal = placeTogether(
    project,
    disk,
    all.filter(({ isPersonal }) => isPersonal),
    sort,
  ).filter(({ pkg, insert, path }) => {
    const isFree =
      project.installed.targets.isUnseen(path, insert.isPrivate) &&
      !shared.some((other) => other.path === path);
    // A hook's row in the table of parts says so.
    if (!isFree && insert.type !== "element")
      pkg.limits.push(
        `${insert.client} does not get ${labelOf(pkg)}, since it has no private file for that and ${project.scope.key(path)} is the team's; \`-g\` would add it to all of your projects`,
      );
    return isFree;
  });
  return [...shared, ...personal];
}

function placeTogether(
  { scope }: ProjectView,
  disk: ClientFileReader,
  packages: Iterable<RenderedPackage>,
  sort: "blocks" | "others",
): PlacedInsert[] {
  const isBlocks = sort === "blocks";
  const wanted = [...packages].flatMap((pkg) =>
    pkg.inserts.filter(({ type }) => (type === "block") === isBlocks).map((insert) => ({ pkg, insert })),
  );
  const readerKey = ({ client, file }: Insert): string => `${client}\n${file.reads}`;
  const readers = [...groupBy(wanted, ({ insert }) => readerKey(insert))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([key, [{ insert }]]) => ({ ...expandChoice(insert.file, scope.places), key }));
  const chosen = chooseFiles(readers, (path) =>
    isBlocks ? disk.presenceOf(path) : exists(path) ? "users" : "absent",
  );

  return wanted.flatMap(({ pkg, insert }): PlacedInsert[] => {
    const choice = chosen.find(({ key }) => key === readerKey(insert));
    if (!choice) return [];
    const { file: path, hides, reads, creates } = choice;
    const [key, real] = [scope.key(path), disk.realOf(path)];
    if (hides)
      pkg.limits.push(
        `${insert.client} reads ${key} in place of ${scope.key(hides)}; move what you need from there`,
      );
    // A cloned repository must not turn a package's words into, say, a line of the user's shell profile.
    const isSafe = !scope.isShared || isWithin(scope.root, real) || /\.(md|mdc|markdown|txt)$/i.test(real);
    if (insert.type === "block" && !isSafe) {
      pkg.limits.push(`${key} links to ${real}, which is no Markdown file, so it gets no ${insert.noun}`);
      return [];
    }
    const isLastResort = creates?.indexOf(path) === 1;
    return [{ ...addressOf(pkg.id, insert), id: pkg.id, pkg, insert, path, reads, isLastResort }];
  });
}

/** A block is named for its package. An element has no name in the file, so the receipt names it by its mark or its value. */
function addressOf(
  id: PackageId,
  insert: Insert,
): Pick<PlacedInsert, "syntax" | "name" | "array" | "value" | "pattern"> {
  if (insert.type === "block") return { syntax: MARKDOWN, name: id, value: insert.text };
  if (insert.type === "entry") return insert;
  const { array, value, mark } = insert;
  return {
    ...insert,
    name: `${id} ${array.join(".")} ${mark?.name ?? hashOf(value).slice(0, 8)}`,
    pattern: mark?.pattern,
  };
}
