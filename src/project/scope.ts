/** Where a command acts: the project around the current folder, or the user's own packages. */

import { dirname, join, resolve, sep } from "node:path";
import { CLIENT_FILES, SERVER_FOLDERS } from "../clients/client-files.ts";
import type { Places } from "../clients/client-folders.ts";
import { expand } from "../clients/client-folders.ts";
import { CLIENTS, clientRow, STRAWPOT } from "../clients/clients.ts";
import { HOOK_FOLDERS, PLUGIN_FOLDERS } from "../clients/hook-files.ts";
import { RULE_FOLDERS, ruleAndCommandFolders } from "../clients/rule-files.ts";
import { decodeText, previewText } from "../core/encoding.ts";
import { absolutePath, isWithin, parentOf, recordedPath, slashRelative } from "../core/paths.ts";
import { parseToml } from "../core/toml/toml.ts";
import { isStrings, valueAt } from "../core/values.ts";
import type { Context } from "../host/context.ts";
import { exists, listFolder, readIfPresent, realPath } from "../host/files.ts";
import { repositoryAround } from "../host/repository.ts";
import { ENTRY_FILES, KINDS, type Named } from "../kinds/kinds.ts";
import { hasSeal } from "../kinds/seal.ts";
import { LOCK_FILE } from "./lock.ts";
import { MANIFEST_FILE, PERSONAL_FILE } from "./manifest.ts";
import { hasManifest, holdsPreset, isMember } from "./members.ts";

const STATE_FOLDER = ".kitbag";
const JOURNAL_FILE = "journal.json";
const RECEIPT_FILE = "receipt.json";

/** Whether a path is the receipt of any scope, such as one of a workspace's members. */
export const isReceipt = (path: string): boolean => path.endsWith(sep + STATE_FOLDER + sep + RECEIPT_FILE);

/** What differs between a project and the user's own packages, apart from paths. */
const SCOPES = {
  project: { flag: "", where: "in this project", isShared: true },
  user: { flag: " -g", where: "globally", isShared: false },
} as const;

export class Scope {
  /** The column to read in a client's table of paths, as in `files.mcp[scope.name]`. */
  readonly name: keyof typeof SCOPES;
  /** What a hint puts after a command to make it act here: `kitbag install${scope.flag}`. */
  readonly flag: string;
  /** For a message such as "review is not installed in this project". */
  readonly where: string;
  /** Whether the manifest, the lock and the copies are committed, and so reach teammates and other machines. */
  readonly isShared: boolean;
  /** The project's root. The user's scope has none. */
  readonly projectRoot: string | undefined;
  /** The folder that clients' and other tools' files lie in: the project's root, or the home folder. */
  readonly base: string;
  readonly manifestFile: string;
  readonly personalFile: string;
  readonly lockFile: string;
  readonly personalLockFile: string;
  /** The workspace's root, whose lock, mutex and journal a member shares. Any other scope is its own. */
  readonly top: Scope;
  /** For a member, its path from the root. */
  readonly member: string | undefined;
  /** What earlier parts of the change under way will make of files that several members can write. By real path. */
  readonly plannedEdits: Map<string, Buffer | undefined>;
  /** Not committed: the receipt, the journal, staging and backups. */
  readonly state: string;
  /** Makes git ignore all of the state. */
  readonly stateIgnoreFile: string;
  readonly receiptFile: string;
  readonly journalFile: string;
  readonly staging: string;
  readonly backups: string;
  /** Holds the copies of disabled packages. */
  readonly disabled: string;
  /** Holds what the last change replaced. */
  readonly undo: string;
  readonly patches: string;
  readonly vendor: string;
  readonly places: Places;
  private hiddenPaths?: ReadonlySet<string>;

  /** `root` is the real path of the folder that holds the manifest. */
  constructor(
    private readonly ctx: Context,
    readonly root: string,
    name: keyof typeof SCOPES,
    top?: Scope,
  ) {
    this.top = top ?? this;
    this.member = top && slashRelative(top.root, root);
    this.plannedEdits = top?.plannedEdits ?? new Map();
    const global = name === "user";
    this.name = name;
    ({ flag: this.flag, where: this.where, isShared: this.isShared } = SCOPES[this.name]);
    this.projectRoot = global ? undefined : root;
    this.base = this.projectRoot ?? ctx.home;
    this.manifestFile = join(root, MANIFEST_FILE);
    this.personalFile = join(root, PERSONAL_FILE);
    this.lockFile = top?.lockFile ?? join(root, LOCK_FILE);
    this.state = join(root, STATE_FOLDER);
    this.personalLockFile = join(this.state, "kitbag.local.lock");
    this.stateIgnoreFile = join(this.state, ".gitignore");
    this.receiptFile = join(this.state, RECEIPT_FILE);
    this.journalFile = join(this.top.state, JOURNAL_FILE);
    this.staging = join(this.top.state, "staging");
    this.backups = join(this.state, "backups");
    this.disabled = join(this.state, "disabled");
    this.undo = join(this.top.state, "undo");
    this.patches = join(root, "kitbag.patches");
    this.vendor = join(root, "kitbag.vendor");
    this.places = { global, project: global ? ctx.cwd : root, home: ctx.home, env: ctx.env, exists };
  }

  /** The member of this workspace at a path from its root. */
  memberAt(path: string): Scope {
    return new Scope(this.ctx, join(this.root, path), "project", this);
  }

  /** Whether packages of this kind can be installed here. An integration belongs to the user alone. */
  accepts({ kind }: Pick<Named, "kind">): boolean {
    return this.name === "user" || !KINDS[kind].globalOnly;
  }

  /** Where the backups of one change go. It is named for the time and the process. */
  newBackupFolder(): string {
    return join(this.backups, `${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}-${process.pid}`);
  }

  patchFile({ kind, name }: Named): string {
    return join(this.patches, kind === "skill" ? "" : KINDS[kind].table, `${name}.patch`);
  }

  vendored({ kind, name }: Named): string {
    return join(this.vendor, KINDS[kind].table, name);
  }

  /** Where the copy in a client's `folder` is moved while its package is disabled. No client looks for a path like it. */
  disabledCopy(folder: string): string {
    return join(
      this.disabled,
      this.key(folder)
        .replace(/^\./, "_")
        .replace(/[\\/:]/g, "+"),
    );
  }

  /** Where an MCP server or a hook keeps what it writes. It outlives updates and removal. */
  dataFolder(name: string): string {
    return join(this.state, "data", name);
  }

  /** A path as the receipt keeps it and messages give it. It still holds when the project or the home folder moves. */
  key(path: string): string {
    if (!this.projectRoot) return this.fromHome(path) ?? path;
    const isBelow = path.startsWith(this.root + sep);
    if (isBelow) return path.slice(this.root.length + 1).replaceAll(sep, "/");
    return this.isUsersFile(path) ? (this.fromHome(path) ?? path) : slashRelative(this.root, path);
  }

  pathOf(key: string): string {
    const isUsers = !this.projectRoot || (key.startsWith("~/") && this.isUsersFile(this.locate(key)));
    return isUsers ? this.locate(key) : resolve(this.root, key);
  }

  /** Whether it is a file of the user's in which a client keeps their MCP servers for single projects. */
  isUsersFile(path: string): boolean {
    return Object.values(CLIENT_FILES).some(
      ({ mcp }) =>
        mcp?.keepsPrivateEntries && mcp.user?.reads.some((file) => expand(file, this.places).includes(path)),
    );
  }

  /** A path for people. An integration lies outside the project that added it. */
  shown(path: string): string {
    return this.isInProject(path) ? this.key(path) : (this.fromHome(path) ?? path);
  }

  /** A path for `--json`: relative to the project that holds it, or else absolute. */
  reported(path: string): string {
    return this.isInProject(path) ? this.key(path) : path;
  }

  /** The absolute path for a local source that was typed in `from`, or else recorded in the manifest. */
  locate(location: string, from = this.root): string {
    return absolutePath(location, from, this.ctx.home);
  }

  /** A local source as the manifest records it. */
  record(path: string): string {
    const known = isWithin(this.root, path) ? path : realPath(path);
    return (!this.projectRoot && this.fromHome(known)) || recordedPath(this.root, known);
  }

  /** The paths that kitbag writes. They are never part of a package, even if they lie in the package's folder. */
  hidden(): ReadonlySet<string> {
    if (this.hiddenPaths) return this.hiddenPaths;
    const folders = [
      ...Object.values(CLIENTS).flatMap(({ project }) => project.filter((path) => path.startsWith("."))),
      ...Object.values(CLIENT_FILES).flatMap(({ subagents }) => subagents?.project ?? []),
      ...clientRow(STRAWPOT).project.map(parentOf),
      ...[SERVER_FOLDERS, RULE_FOLDERS, HOOK_FOLDERS, PLUGIN_FOLDERS].map(({ project }) => project),
    ];
    this.hiddenPaths = new Set([
      this.manifestFile,
      this.personalFile,
      this.lockFile,
      this.patches,
      this.vendor,
      realPath(this.ctx.kitbagHome),
      ...(this.projectRoot ? folders.map((folder) => join(this.root, folder)) : []),
      ...(this.projectRoot ? generatedInRootPackage(this.root) : []),
    ]);
    return this.hiddenPaths;
  }

  /** Whether a folder lies in the git repository that the manifest is committed to. */
  isCommittable(path: string): boolean {
    const repository = this.isShared ? repositoryAround(this.root) : undefined;
    return repository !== undefined && isWithin(repository, realPath(path));
  }

  private isInProject(path: string): boolean {
    return this.projectRoot !== undefined && isWithin(this.projectRoot, path);
  }

  private fromHome(path: string): string | undefined {
    const { home } = this.ctx;
    return isWithin(home, path) ? `~/${slashRelative(home, path)}` : undefined;
  }
}

/**
 * The project is the nearest folder upward with a manifest. The search stops at the root of a git repository, as
 * clients do, and that root is the project if no manifest was found. The home folder is a project only if it is the
 * current folder. In a workspace, the project is the member around the current folder, even before it has a manifest.
 */
export function findScope(ctx: Context, global: boolean): Scope {
  if (global) return new Scope(ctx, realPath(ctx.kitbagHome), "user");
  const nearest = nearestProject(ctx);
  if (!nearest.isShared) return nearest;
  const start = realPath(ctx.cwd);
  for (const folder of foldersUpward(ctx, nearest.root)) {
    const patterns = memberPatternsIn(folder);
    if (!patterns) continue;
    const top = folder === nearest.root ? nearest : new Scope(ctx, folder, "project");
    const names = slashRelative(folder, top === nearest ? start : nearest.root)
      .split("/")
      .filter(Boolean);
    const paths = names.map((_, at) => names.slice(0, at + 1).join("/"));
    // With `**`, every folder would be a member, so there it takes a manifest to be one.
    const plain = patterns.filter((pattern) => pattern.startsWith("!") || !pattern.includes("**"));
    const path =
      hasManifest(nearest.root) && top !== nearest
        ? paths.slice(-1).find((one) => isMember(patterns, one))
        : paths.findLast((one) => isMember(plain, one));
    if (path !== undefined && !holdsPreset(join(folder, path))) return top.memberAt(path);
  }
  return nearest;
}

/** A folder and those above it, as far as the search for a project goes. */
export function foldersUpward(ctx: Context, start: string): string[] {
  const parent = dirname(start);
  const isLast =
    parent === start || exists(join(start, ".git")) || [start, parent].includes(realPath(ctx.home));
  return isLast ? [start] : [start, ...foldersUpward(ctx, parent)];
}

/** A damaged manifest is an error here too, since a member must not slip out of its workspace that way. */
function memberPatternsIn(folder: string): readonly string[] | undefined {
  const file = join(folder, MANIFEST_FILE);
  const bytes = readIfPresent(file);
  if (!bytes || !previewText(bytes).includes("workspace")) return undefined;
  const fields = parseToml(decodeText(bytes, file, "MANIFEST_INVALID"), file, "MANIFEST_INVALID");
  const members = valueAt(fields, "workspace", "members");
  return isStrings(members) ? members : undefined;
}

function nearestProject(ctx: Context): Scope {
  const globalRoot = realPath(ctx.kitbagHome);
  const start = realPath(ctx.cwd);
  const home = realPath(ctx.home);
  for (let folder = start; folder === start || folder !== home; folder = dirname(folder)) {
    const marks = [MANIFEST_FILE, PERSONAL_FILE, LOCK_FILE, join(STATE_FOLDER, JOURNAL_FILE)];
    if (folder !== globalRoot && marks.some((mark) => exists(join(folder, mark))))
      return new Scope(ctx, folder, "project");
    if (exists(join(folder, ".git"))) return new Scope(ctx, ctx.cwdChosen ? start : folder, "project");
    if (folder === home || dirname(folder) === folder) break;
  }
  return new Scope(ctx, start, start === globalRoot ? "user" : "project");
}

/**
 * The rules and commands that kitbag generated in a project whose root is itself a package. Their folders cannot be
 * hidden whole, since the package may have files of its own there.
 */
function generatedInRootPackage(root: string): string[] {
  if (!ENTRY_FILES.some((entry) => exists(join(root, entry)))) return [];
  return ruleAndCommandFolders().flatMap((folder) =>
    listFolder(join(root, folder)).flatMap((entry) => {
      const path = join(root, folder, entry.name);
      const bytes = entry.isFile() ? readIfPresent(path) : undefined;
      return bytes && hasSeal(bytes) ? path : [];
    }),
  );
}
