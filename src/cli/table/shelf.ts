/** The commands for a user's private folders on a registry. */
import { type CommandRow, commandTaking, group } from "../command-row.ts";

const ASSET = ["<asset>", "its id, its file name, or folder/name"] as const;
const shelfCommand = commandTaking("registry");
const shelf = () => import("../registry/shelf.ts");

/** The group's help shows the first example of each of its commands. */
const shelfGroup = (name: string, summary: string, commands: readonly CommandRow[]): CommandRow =>
  group(name, summary, { commands, examples: commands.flatMap(({ examples = [] }) => examples.slice(0, 1)) });

export const SHELF_COMMANDS = [
  shelfGroup("folder", "List, make and pull your private folders, and file work in them", [
    shelfCommand("list", "Show your folders", {
      aliases: ["ls"],
      load: async () => (await shelf()).runFolderList,
    }),
    shelfCommand("create", "Make a folder", {
      argument: ["<name>", "what to call it"],
      flags: ["parent", "slug", ["description", "what it is for"]],
      examples: [["folder create Teasers --parent launch", "it inherits the recipes of launch"]],
      load: async () => (await shelf()).runFolderCreate,
    }),
    shelfCommand("pull", "Print a folder's recipes and work as one brief for an agent", {
      argument: ["<folder>", "its name, slug or id"],
      flags: [["out", "write the brief and every file to this folder"], "force"],
      examples: [["folder pull launch", "its own recipes first, then the inherited ones"]],
      load: async () => (await shelf()).runFolderPull,
    }),
    shelfCommand("move", "Move files, recipes and exemplars into a folder; it never moves a folder", {
      aliases: ["mv"],
      argument: ["<work...>", "each by its id, file name or title"],
      flags: ["to", ["folder", "the same as --to"], "unfile"],
      examples: [["folder move logo.png --to launch", "file an asset"]],
      load: async () => (await shelf()).runFolderMove,
    }),
  ]),
  shelfGroup("asset", "Upload, list and rename the files in your private folders", [
    shelfCommand("upload", "Upload files; a .md becomes a recipe", {
      argument: ["<file...>", "the files, or - for stdin"],
      flags: ["folder", ["name", "what to call it there"]],
      examples: [["asset upload logo.png --folder launch", "without a folder it is unfiled"]],
      load: async () => (await shelf()).runAssetUpload,
    }),
    shelfCommand("list", "Show your assets and recipes", {
      aliases: ["ls"],
      flags: [["folder", "only this folder's"]],
      load: async () => (await shelf()).runAssetList,
    }),
    shelfCommand("rename", "Rename one; its bytes and its URL stay", {
      argument: ASSET,
      rest: ["<filename>", "its new name"],
      load: async () => (await shelf()).runAssetRename,
    }),
  ]),
  shelfGroup("recipe", "Write the recipes that say how your work should look and feel", [
    shelfCommand("push", "Make a recipe, or replace one and keep its earlier text", {
      argument: ["<file>", "a Markdown file, or - for stdin"],
      flags: [["folder", "make it in this folder"], "asset", ["name", "what to call a new one"], "ifMatch"],
      examples: [
        ["recipe push TASTE.md --folder launch", "it binds that folder and all below it"],
        ["recipe push TASTE.md --asset launch/TASTE.md", "replace it"],
      ],
      load: async () => (await shelf()).runRecipePush,
    }),
    shelfCommand("history", "Show a recipe's revisions", {
      argument: ASSET,
      load: async () => (await shelf()).runRecipeHistory,
    }),
    shelfCommand("restore", "Bring back an earlier text, as a new revision", {
      argument: ASSET,
      rest: ["<revision>", "its number"],
      load: async () => (await shelf()).runRecipeRestore,
    }),
  ]),
  shelfGroup("exemplar", "Keep finished work as an example", [
    shelfCommand("add", "Save a piece of work's config, with a picture of it", {
      argument: ["<config>", "a JSON file, or - for stdin"],
      flags: ["title", "thumbnail", "folder"],
      examples: [
        [
          'exemplar add teaser.json --title "Spring teaser" --thumbnail teaser.png --folder launch',
          "agents will match it",
        ],
      ],
      load: async () => (await shelf()).runExemplarAdd,
    }),
  ]),
];
