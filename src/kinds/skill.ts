/** A skill is a folder that each client reads as it is. Clients that can read the same folder share one copy. */

import { join } from "node:path";
import { type ClientFolder, fewestFolders, foldersOf, type Places } from "../clients/client-folders.ts";
import { clientRow } from "../clients/clients.ts";
import { warning } from "../core/diagnostic.ts";
import { listSome } from "../core/text.ts";
import { treeFile } from "../core/tree.ts";
import { remember } from "../core/values.ts";
import type { Kind } from "./kind.ts";
import type { Output } from "./output.ts";
import { supported } from "./output.ts";
import { versionFiles } from "./strawpot.ts";

const ENTRY = "SKILL.md";

/** Thousands of skills may have the same clients, so the folders are chosen once for each project. */
const chosen = new WeakMap<Places, Map<string, ClientFolder[]>>();

function sharedFolders(clients: readonly string[], places: Places, hasCategory: boolean): ClientFolder[] {
  const known = remember(chosen, places, () => new Map<string, ClientFolder[]>());
  return remember(known, `${clients} ${hasCategory}`, () => fewestFolders(clients, places, hasCategory));
}

export const skill: Kind = {
  entry: ENTRY,
  table: "skills",
  noun: "skill",
  dependsOn: ["skill"],
  readable: true,
  isAgentSkill: true,
  template: {
    description: "Say what this skill does, then when to use it, in the words that a user would say.",
    optional: "dependencies:\n  - another-skill",
    files: {
      "evals/triggers.json": `[
  { "query": "Replace this with a request that should make an agent use the skill", "should_trigger": true },
  { "query": "Replace this with a request that sounds similar, and should not", "should_trigger": false }
]
`,
    },
    body: `## Steps

1. Say what to do first, and what to ask if something is missing.
2. Say how to check the result.

Keep this file short, since all of it loads when the skill starts. Put detail in a references
folder and programs in a scripts folder, and name each file here with when to use it.`,
  },

  foldersOf,
  isListedBy: () => true,
  supportIn: (_pkg, client, { places }) => [supported(!places.global && clientRow(client).trust)],
  inPlugin: ({ name, files }) => files.map((file) => ({ ...file, path: `skills/${name}/${file.path}` })),

  render: (pkg, { clients, category, places }) =>
    sharedFolders(clients, places, category !== undefined).map(({ folder, clients: readers }): Output => {
      const rows = readers.map(clientRow);
      const interfaceFile = rows.find((row) => row.interfaceFile)?.interfaceFile;
      return {
        type: "folder",
        parent: category && rows.every((row) => row.categories) ? join(folder, category) : folder,
        name: pkg.name,
        clients: readers,
        extras: [
          ...versionFiles(pkg, readers),
          ...(interfaceFile && pkg.interface ? [treeFile(interfaceFile, Buffer.from(pkg.interface))] : []),
        ],
      };
    }),

  warningsAbout({ name, files }, clients) {
    const nested = files.flatMap(({ path }) => (path.endsWith(`/${ENTRY}`) ? path : []));
    const loading = nested.length > 0 ? clients.filter((client) => clientRow(client).loadsNested) : [];
    return loading.map((client) =>
      warning("skill/nested", `${name} holds ${listSome(nested, 3)}, which ${client} will load as well`),
    );
  },
};
