/**
 * What kitbag must know of a kind of package: how to recognise one in a source, and what to write for each client.
 * Each kind is one module that gives such an object, and one row in `kinds.ts`.
 */

import type { FileChoice } from "../clients/client-files.ts";
import type { Places } from "../clients/client-folders.ts";
import type { HookDialect } from "../clients/hook-files.ts";
import type { InstructionDisk } from "../clients/instruction-readers.ts";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { FolderName, Server, Servers } from "../core/mcp-server.ts";
import type { Tree, TreeFile } from "../core/tree.ts";
import type { Fields } from "../core/values.ts";
import type { Handler } from "./hooks/adapter/types.ts";
import type { Output, Support } from "./output.ts";

/**
 * `Recipe` is the data that `render` passes to `generate` for each generated file; use `{}` for none. Its values are
 * hashed in order into the file's seal, so that order must never change.
 */
export interface Kind<Recipe extends object = object> {
  /** The file that makes a folder a package of this kind. */
  readonly entry: string;
  /** The kind's table in the manifest and the lock, and the folder that a source usually keeps such packages in. */
  readonly table: string;
  /** Its name in a sentence. */
  readonly noun: string;
  /** Release 0.1.0 does not know it. So a file with its table is at format version 2, and `--all` prefers other kinds. */
  readonly sinceVersion2?: boolean;
  /** The kinds that it may depend on. */
  readonly dependsOn?: readonly string[];
  /** The text that `kitbag new` writes. `check` looks for what is left of it. */
  readonly template?: Template;

  /**
   * What a package of this kind consists of: a folder with the entry file in it (the default), the entry file alone, or
   * a definition inside another file, such as a plugin's manifest. A definition has no frontmatter and no licence.
   */
  readonly form?: "folder" | "file" | "definition";
  /** Its entry file is a JSON manifest, and not Markdown with frontmatter. */
  readonly hasManifest?: boolean;
  /** Its entry file's name is also used for ordinary pages, so only one whose frontmatter has a name counts. */
  readonly needsName?: boolean;
  /** How to recognise a package that is one file under any name, and not an entry file in a folder. */
  readonly looseFiles?: LooseFiles;
  /** A client's own file that also makes a folder such a package, where there is no entry file. */
  readonly alsoMarkedBy?: string;
  /** Matches a file like that one under another name, of which a folder may hold several. */
  readonly alsoFoundAt?: RegExp;
  /** Clients read its folder by the Agent Skills specification, so that specification's rules and limits apply to it. */
  readonly isAgentSkill?: boolean;
  /** The frontmatter keys that `generate` leaves out, and the word for the file that lacks them. `check` warns of each. */
  readonly omits?: { readonly keys: readonly string[]; readonly from: string };
  /** People must be able to read all of it, so it may hold no compiled code. */
  readonly readable?: boolean;
  /** It belongs to the user, even when added from a project. */
  readonly globalOnly?: boolean;
  /** Once it has changed on disk it is the user's data, which nothing replaces or removes. */
  readonly userData?: boolean;
  /** The one client that holds it, whichever clients were chosen. */
  readonly heldBy?: string;
  /**
   * Set this if `render` returns inserts: to "lock" if the lock entry is enough to make them, or to "entry-file" if they
   * need `pkg.entryFile`, for which the package is fetched. `render` is also called without `pkg.entryFile`. It must
   * then return the same folders and files, and no inserts.
   */
  readonly insertsFrom?: "lock" | "entry-file";
  /** The lock keeps the package's description, because `render` quotes it. */
  readonly locksDescription?: boolean;
  /** Clients and users add keys of their own to its entries. `clients/server-settings.ts` says which are whose. */
  readonly sharesEntries?: boolean;

  /** What its frontmatter says that only this kind has. The lock keeps it, so `render` can use it. */
  settingsIn?(fields: Fields, fault: (field: string, problem: string) => void): KindSettings;
  /** The skills that its frontmatter names outside `metadata`. Each becomes an optional dependency. */
  preloads?(fields: Fields): unknown;
  /**
   * The folders in which a client looks for packages of this kind, or none if it gets only inserts. A personal copy that
   * lies elsewhere belongs to another of the user's profiles for that client, and is left alone.
   */
  foldersOf(client: string, places: Places): string[];
  /** All that a package puts where these clients look. */
  render(pkg: Renderable, context: RenderContext): Output<Recipe>[];
  /**
   * The text of a file output, which is the entry file's own by default. kitbag adds the seal, a comment line, at the
   * top or inside the frontmatter (`seal.ts`). So return TOML, YAML, Markdown with frontmatter, or JavaScript that
   * starts with a comment. `shipped` reads a file that comes with kitbag.
   */
  generate?(entry: Buffer, recipe: Recipe, shipped: (name: string) => string): string;
  /** The files of a folder output that has a `variant`. */
  adapt?(tree: Tree, variant: Recipe): Tree;
  /** The entry file from which `generate` would give this edited file, for `kitbag patch`. Undefined where there is none. */
  readBack?(entry: Buffer, recipe: Recipe, edited: Buffer): Buffer | undefined;
  /** What a block with `holdsText` holds: the entry file's text. With this, an edit to such a block is merged and patched. */
  textInBlock?(entry: Buffer): string;
  /** Its files in a plugin that `kitbag pack` writes. The result is undefined if this plugin format cannot hold it. */
  inPlugin?(pkg: Pick<Inspected, "name" | "files">, plugin: PluginContext): TreeFile[] | undefined;
  /** Whether this client puts the package's name and description before its model at the start of a conversation. */
  isListedBy?(client: string): boolean;
  /** The text that this client puts before its model at the start of each conversation, if that is not its description. */
  textAtStart?(
    pkg: Renderable & { readonly entryFile: Buffer },
    client: string,
    scope: "project" | "user",
  ): string | undefined;
  /** How well a client can use the package, for the table of parts. `pkg.entryFile` is there if the kind has one. */
  supportIn?(pkg: Renderable, client: string, context: RenderContext): Support[];
  /** The folders or files that some of these clients cannot have, or must trust first. For inserts, `render` has `warn`. */
  limitsIn?(clients: readonly string[], global: boolean): Diagnostic[];
  /** What the user should know about a package's own files when it is added. */
  warningsAbout?(pkg: Inspected, clients: readonly string[]): Diagnostic[];
}

export interface LooseFiles {
  /** Matches the path of such a file in its source, when the user names that file. */
  readonly path: RegExp;
  /** A search of the whole source finds the files at `path`, or those that this matches. */
  readonly isFound?: true | RegExp;
  /** What to take off the file's name to get the package's, if its frontmatter gives none. */
  readonly ending: RegExp;
  /** The key under which a plugin's manifest lists such files, and the folders in which a plugin usually has them. */
  readonly listedIn?: { readonly key: string; readonly folders: readonly string[] };
  /**
   * The entry file for a file in some client's dialect. It throws if the file cannot be read, and `shown` names the file
   * in that error. Locks hold the digest of the result, so it must never change for a file that it accepts.
   */
  convert?(
    bytes: Buffer,
    file: { readonly path: string; readonly shown: string; readonly stem: string },
  ): Buffer;
}

export interface KindSettings {
  /** The globs of the files that a rule applies to. */
  readonly paths?: readonly string[];
  /** Who decides when it is used: the model, by its description, or only the user. */
  readonly activation?: "description" | "manual";
  readonly hooks?: readonly Handler[];
}

export interface Template {
  readonly description: string;
  /** Example keys of `metadata.strawpot`, which `kitbag new` writes into the frontmatter as comments. */
  readonly optional?: string;
  /** More lines for the frontmatter, as they are to be written. */
  readonly frontmatter?: string;
  /** Examples to write beside the entry file, by path. */
  readonly files?: Readonly<Record<string, string>>;
  readonly body: string;
}

/** The part of a lock entry that decides what is written. */
export interface Renderable extends KindSettings, PluginLayout {
  /** For a part of a plugin, that plugin's name. */
  readonly plugin?: string;

  readonly name: string;
  readonly version?: string;
  readonly description?: string;
  readonly servers?: Servers;
  /** For a stage of a workflow, the text of the file that describes it to Codex. */
  readonly interface?: string;
  /** For an MCP server, the definition that counts: the manifest's, or else that of the packages that bring it. */
  readonly server?: Server;
  /** For a kind that makes its inserts from the entry file. It is absent when only folders and files are asked for. */
  readonly entryFile?: Buffer;
}

/** How a plugin is installed. One that is neither `whole` nor has a `root` is nothing but its parts. */
export interface PluginLayout {
  /** Claude Code loads the plugin's own folder. */
  readonly whole?: true;
  /** Its parts refer to the plugin's own folder, so the other clients need a copy of it. */
  readonly root?: true;
  /** The parts that are no kind of package, such as "LSP servers". */
  readonly extras?: readonly string[];
  /** The names of the other plugins that it needs. */
  readonly requires?: readonly string[];
  /** The parts that cannot be read, by their paths. */
  readonly unreadable?: readonly string[];
  /** The path of each part that the manifest excludes, by the part's id in the plugin. */
  readonly excluded?: Readonly<Record<string, string>>;
}

export interface RenderContext {
  /** Reads the clients' instruction files, which decide where a rule has to go. */
  readonly disk: InstructionDisk;
  /** Nobody has agreed to the package's commands on this machine, so no output may run them. */
  readonly isWithheld?: boolean;
  /** Present where the package is the user's own addition to a project, which git must not see. */
  readonly personal?: {
    /** The folder by which a client knows the project in the user's own settings. */
    readonly repository: string;
    /** Whether these instruction files are neither seen by git nor needed by the team's packages. */
    mayHaveBlock(file: FileChoice): boolean;
    /** Whether git sees none of these files of the team's. */
    mayEdit(file: FileChoice): boolean;
  };
  /** The package is installed in a workspace's member, below the top of the repository. */
  readonly isInMember?: boolean;
  /** For a plugin, the path of each part that is disabled, by the part's id in the plugin. */
  readonly disabledParts?: Readonly<Record<string, string>>;
  readonly clients: readonly string[];
  readonly category?: string;
  readonly places: Places;
  /** The names of the installed packages of a kind that go with this one in a client. */
  attached(kind: string, client: string): string[];
  /** Whether a client gets another package, such as "skill:review". A plugin goes by the name that it has in its source. */
  isInstalled(id: string, client: string): boolean;
  /** For a plugin or one of its parts: by the installed name of each of its MCP servers, Claude Code's name for it in the whole plugin. */
  serversOfPlugin(): Record<string, string>;
  /** The absolute path that an insert for this client should give for the package's folder, its data or the project. */
  folderFor(folder: FolderName, client: string): string;
  /** A path as people read it: relative to the project, or to the home folder. */
  show(path: string): string;
  /** Reports something that a client cannot have in an insert. The user sees it when the package's inserts change. */
  warn(message: string): void;
}

export interface PluginContext {
  /** The folder for subagents, if the format has them. */
  readonly agents?: string;
  /** The same for commands. Without it, they become skills. */
  readonly commands?: string;
  /** The dialect of its hooks, if it has any. */
  readonly hooks?: HookDialect;
  /** The names of the plugin's other packages of a kind that this one depends on. */
  attached(kind: string): string[];
}

/** A package that has just been read. */
export interface Inspected extends Pick<Renderable, "hooks" | "plugin"> {
  readonly name: string;
  /** The entry file as messages name it, and the top-level keys of its frontmatter. */
  readonly entryFile: string;
  readonly keys: readonly string[];
  readonly files: readonly TreeFile[];
}
