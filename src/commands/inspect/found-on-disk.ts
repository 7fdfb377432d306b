/** Lists all that any client would load from one folder of a project, whoever put it there. */

import { basename, join } from "node:path";
import { CLIENT_FILES } from "../../clients/client-files.ts";
import { expand, foldersOf, type Places } from "../../clients/client-folders.ts";
import { CLIENT_IDS } from "../../clients/clients.ts";
import { DIALECTS } from "../../clients/config/dialects.ts";
import { TableEditor } from "../../clients/config/table-editor.ts";
import { hookFilesOf } from "../../clients/hook-files.ts";
import { commandFilesOf, ruleFilesOf } from "../../clients/rule-files.ts";
import { isWithin, slashRelative } from "../../core/paths.ts";
import { isSameValue } from "../../core/toml/field-changes.ts";
import { isFields, valueAt } from "../../core/values.ts";
import { exists, listFolder, lstat, readIfPresent, realPath } from "../../host/files.ts";
import type { KindName } from "../../kinds/kinds.ts";
import { CLAUDE_MANIFEST } from "../../kinds/plugins/parts.ts";
import { OTHER_FOLDERS } from "../import/folders.ts";

export interface Found {
  readonly kind: KindName;
  readonly name: string;
  readonly path: string;
  /** For something inside a client's file, its value there. */
  readonly value?: unknown;
}

const DEEPEST = 6;
const OPENCODE_FILES = [
  "opencode.json",
  "opencode.jsonc",
  ".opencode/opencode.json",
  ".opencode/opencode.jsonc",
];
/** The settings in which a project can describe or turn on things without a file for each: the file, its language, the key and the kind. */
const IN_SETTINGS: readonly (readonly [string, string, string, KindName])[] = [
  [".claude/settings.json", "json", "enabledPlugins", "plugin"],
  [".github/copilot/settings.json", "json", "enabledPlugins", "plugin"],
  [".codex/config.toml", "toml", "plugins", "plugin"],
  [".codex/config.toml", "toml", "hooks", "hook"],
  [".codex/config.toml", "toml", "agents", "role"],
  ...OPENCODE_FILES.flatMap(
    (file) =>
      [
        [file, "jsonc", "agent", "role"],
        [file, "jsonc", "command", "command"],
      ] as const,
  ),
];
/** The same for a list or a switch at the top of the file. */
const AT_TOP_OF_SETTINGS: readonly (readonly [string, string, KindName])[] = [
  [".claude/settings.json", "disableAllHooks", "hook"],
  ...OPENCODE_FILES.flatMap(
    (file) =>
      [
        [file, "plugin", "plugin"],
        [file, "instructions", "rule"],
      ] as const,
  ),
];
/** Folders that clients still read under an earlier name. */
const FORMER_FOLDERS = {
  skill: [".opencode/skill"],
  role: [".opencode/agent", ".github/chatmodes"],
  command: [".opencode/command"],
};

const isFolder = (path: string): boolean => lstat(realPath(path))?.isDirectory() === true;
const unique = <T>(items: readonly (T | undefined)[]): T[] =>
  [...new Set(items)].filter((item) => item !== undefined);

/** A folder with a plain name, such as `skills/`, counts only for the `chosen` clients, since it may hold the project's own work. */
export function foundIn(places: Places, chosen: readonly string[]): Found[] {
  const scope = places.global ? "user" : "project";
  const at = (template: string | undefined): string[] => expand(template, places);
  const isHidden = (path: string): boolean =>
    places.global || slashRelative(places.project, path).startsWith(".");
  const skillFolders = unique([
    ...CLIENT_IDS.flatMap((id) =>
      foldersOf(id, places).filter((folder) => isHidden(folder) || chosen.includes(id)),
    ),
    ...(places.global ? [] : OTHER_FOLDERS.flatMap(([folder]) => at(folder))),
    ...CLIENT_IDS.flatMap((id) =>
      commandFilesOf(id)?.format === "skill" ? at(commandFilesOf(id)?.[scope]) : [],
    ),
  ]);
  const files = (kind: KindName, templates: readonly (string | undefined)[], ending: RegExp): Found[] =>
    unique(templates.flatMap(at)).flatMap((folder) =>
      filesBelow(folder)
        .filter((path) => ending.test(path))
        .map((path) => ({
          kind,
          path,
          name: (slashRelative(folder, path) || basename(path)).replace(ending, ""),
        })),
    );
  const hooks = unique(CLIENT_IDS.map(hookFilesOf));
  const hookFiles = new Map([
    ...hooks.flatMap(({ syntax, personal, ...paths }) =>
      syntax
        ? [paths[scope], places.global ? undefined : personal]
            .flatMap(at)
            .map((path) => [path, syntax] as const)
        : [],
    ),
    ...(places.global ? [] : at(".github/hooks").flatMap((folder) => filesBelow(folder)))
      .filter((path) => path.endsWith(".json"))
      .map((path) => [path, "json:hooks"] as const),
  ]);
  const serverFiles = Object.values(CLIENT_FILES).flatMap(({ mcp }) => {
    const further = places.global
      ? []
      : (mcp?.merges ?? []).flatMap(at).filter((path) => isWithin(places.project, path));
    const syntax =
      mcp && ((places.global && DIALECTS[mcp.dialect].personalSyntax) || DIALECTS[mcp.dialect].syntax);
    return syntax
      ? [...(mcp[scope]?.reads ?? []).flatMap(at), ...further].map((path) => ({
          path,
          syntax,
          mayBeBare: mcp.readsBareEntries,
        }))
      : [];
  });
  const entries = (path: string, syntax: string): [string, unknown][] =>
    lstat(realPath(path))?.isFile()
      ? Array.from(
          new TableEditor(readIfPresent(path), slashRelative(places.project, path), syntax).entries,
          ([name, { value }]) => [name, value],
        )
      : [];

  const all: Found[] = [
    ...skillFolders.flatMap((folder) => skillsBelow(folder)),
    ...files(
      "role",
      Object.values(CLIENT_FILES).map(({ subagents }) => subagents?.[scope]),
      /(\.agent)?\.(md|toml)$/,
    ),
    ...files(
      "rule",
      CLIENT_IDS.map((id) => ruleFilesOf(id)?.[scope]),
      /(\.instructions)?\.mdc?$/,
    ).filter(({ path }) => !/\.clinerules.workflows/.test(path)),
    ...files(
      "command",
      CLIENT_IDS.map((id) =>
        commandFilesOf(id)?.format === "skill" ? undefined : commandFilesOf(id)?.[scope],
      ),
      /(\.prompt)?\.(md|toml)$/,
    ),
    ...files(
      "hook",
      hooks.flatMap((one) => (one.syntax ? [] : [one[scope], one[scope]?.replace(/s$/, "")])),
      /\.[cm]?[jt]s$/,
    ),
    ...[...hookFiles].flatMap(([path, syntax]) =>
      entries(path, syntax).flatMap(([name, elements]) =>
        // An empty group runs nothing.
        (Array.isArray(elements) ? elements : [])
          .filter((value) => isFields(value) && !isSameValue(value.hooks, []))
          .map((value): Found => ({ kind: "hook", name, path, value })),
      ),
    ),
    ...serverFiles.flatMap(({ path, syntax, mayBeBare }) => {
      const bare = mayBeBare
        ? entries(path, "json:").filter(([, value]) => valueAt(value, "command") ?? valueAt(value, "url"))
        : [];
      return [...entries(path, syntax), ...bare].map(
        ([name, value]): Found => ({ kind: "mcp", name, path, value }),
      );
    }),
    ...(places.global ? [] : inSettings(at, entries)),
    ...(places.global ? [] : FORMER_FOLDERS.skill).flatMap(at).flatMap((folder) => skillsBelow(folder)),
    ...(places.global ? [] : (["role", "command"] as const)).flatMap((kind) =>
      files(kind, FORMER_FOLDERS[kind], /(\.chatmode)?\.md$/),
    ),
  ].filter((one) => !isPlainReadme(one));
  return [...new Map(all.map((one) => [JSON.stringify(one), one])).values()];
}

const isPlainReadme = ({ kind, name, path }: Found): boolean =>
  kind === "role" && /^readme$/i.test(name) && !readIfPresent(path)?.includes("---");

function inSettings(
  at: (file: string) => string[],
  entries: (path: string, syntax: string) => [string, unknown][],
): Found[] {
  // A number among Codex's agents is a setting.
  const isOn = (value: unknown): boolean =>
    value === true || (typeof value === "object" && valueAt(value, "enabled") !== false);
  return [
    ...IN_SETTINGS.flatMap(([file, language, key, kind]) =>
      at(file).flatMap((path) =>
        entries(path, `${language}:${key}`).flatMap(([name, value]) =>
          isOn(value) ? { kind, name, path, value } : [],
        ),
      ),
    ),
    ...AT_TOP_OF_SETTINGS.flatMap(([file, key, kind]) =>
      at(file).flatMap((path) =>
        [new Map(entries(path, "jsonc:")).get(key) || []]
          .flat()
          .map((value) => ({ kind, name: typeof value === "string" ? value : key, path, value })),
      ),
    ),
  ];
}

export function skillsBelow(folder: string, depth = 0): Found[] {
  return listFolder(folder).flatMap(({ name }): Found[] => {
    const path = join(folder, name);
    if (exists(join(path, CLAUDE_MANIFEST))) return [{ kind: "plugin", name, path }];
    if (exists(join(path, "SKILL.md"))) return [{ kind: "skill", name, path }];
    return depth < DEEPEST && name !== "node_modules" && isFolder(path) ? skillsBelow(path, depth + 1) : [];
  });
}

const filesBelow = (path: string, depth = 0): string[] =>
  !isFolder(path)
    ? exists(path)
      ? [path]
      : []
    : depth < DEEPEST
      ? listFolder(path).flatMap(({ name }) => filesBelow(join(path, name), depth + 1))
      : [];
