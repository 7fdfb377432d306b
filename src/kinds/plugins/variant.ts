/** Changes the copy of a plugin that Claude Code loads whole, so that it holds only what the user wants and has agreed to. */

import { encodeLike, previewText, tryDecode } from "../../core/encoding.ts";
import { canonicalJson } from "../../core/mcp-server.ts";
import { baseOf, folderName, innerPath, isAtOrBelow } from "../../core/paths.ts";
import { codeSpan } from "../../core/text.ts";
import type { Tree, TreeFile } from "../../core/tree.ts";
import { makeTree, treeFile, withFiles } from "../../core/tree.ts";
import type { Fields } from "../../core/values.ts";
import { isFields, textAt, tryJson, valueAt } from "../../core/values.ts";
import { CLAUDE_MANIFEST } from "./parts.ts";

export interface PluginVariant {
  /** The path of each part that is excluded or disabled, by the part's id in the plugin. */
  readonly without?: Readonly<Record<string, string>>;
  readonly isWithheld?: true;
  /** The copy's own path, where OpenCode will come upon its skills too. That client expands no variable. */
  readonly root?: string;
}

const jsonFile = (path: string, value: unknown): TreeFile =>
  treeFile(path, Buffer.from(`${JSON.stringify(value, null, 2)}\n`));

function fieldsIn(files: readonly TreeFile[], path: string): Fields {
  const value = tryJson(previewText(files.find((file) => file.path === path)?.bytes ?? Buffer.alloc(0)));
  return isFields(value) ? value : {};
}

/** Every place from which Claude Code takes commands that it starts unasked, as the JSON that says what they are. */
export function commandsInPlugin({
  files,
}: Pick<Tree, "files">): { readonly part: string; readonly file: string; readonly value: unknown }[] {
  const manifest = fieldsIn(files, CLAUDE_MANIFEST);
  return Object.entries(COMMAND_PLACES).flatMap(([part, [key, ...usual]]) => {
    const declared = [manifest[key] ?? [], valueAt(manifest, "experimental", key) ?? []].flat();
    const paths = new Set([
      ...usual,
      ...declared.flatMap((path) => (typeof path === "string" && innerPath(path)) || []),
    ]);
    const inFiles = files
      .filter(({ path }) => paths.has(path))
      .map(({ path, bytes }) => ({ part, file: path, value: tryJson(previewText(bytes)) ?? path }));
    // An address or a path that is no file of the plugin is listed as it is.
    const inline = declared.filter(
      (value) => typeof value !== "string" || !files.some(({ path }) => path === innerPath(value)),
    );
    return [...inline.map((value) => ({ part, file: CLAUDE_MANIFEST, value })), ...inFiles];
  });
}

const COMMAND_PLACES: Readonly<Record<string, readonly [key: string, ...files: string[]]>> = {
  hooks: ["hooks", "hooks/hooks.json"],
  "MCP servers": ["mcpServers", ".mcp.json"],
  "LSP servers": ["lspServers", ".lsp.json"],
  monitors: ["monitors", "monitors/monitors.json"],
  "default settings": ["settings", "settings.json"],
};

export function adaptPlugin(tree: Tree, { without = {}, isWithheld, root }: PluginVariant): Tree {
  const ids = Object.keys(without);
  const goneFiles = ids.flatMap((id) => (/^(mcp|hook):/.test(id) ? [] : (without[id] ?? [])));
  const isGone = (path: string): boolean =>
    goneFiles.some((gone) => (gone === "" ? path === "SKILL.md" : isAtOrBelow(path, gone)));
  const manifest: Record<string, unknown> = { ...fieldsIn(tree.files, CLAUDE_MANIFEST) };
  const original = canonicalJson(manifest);
  const dropped = new Set<string>();

  for (const key of ["skills", "agents", "commands"])
    if (manifest[key] !== undefined && !isFields(manifest[key]) && goneFiles.length > 0)
      manifest[key] = [manifest[key]].flat().filter((path) => !isGone(innerPath(String(path)) ?? ""));
  for (const [part, [key, ...usual]] of Object.entries(COMMAND_PLACES)) {
    const prefix = { hooks: "hook:", mcpServers: "mcp:" }[key];
    if (!isWithheld && !ids.some((id) => prefix && id.startsWith(prefix))) continue;
    for (const path of usual) dropped.add(path);
    delete manifest[key];
    if (isFields(manifest.experimental))
      manifest.experimental = { ...manifest.experimental, [key]: undefined };
    if (key !== "mcpServers") continue;
    // The servers that stay move into the manifest. A remote one runs nothing here, and needs no consent.
    const tables = commandsInPlugin(tree).flatMap(
      (found) => (found.part === part && (valueAt(found.value, key) ?? found.value)) || [],
    );
    const staying = tables
      .flatMap((table) => Object.entries(isFields(table) ? table : {}))
      .filter(
        ([name, server]) =>
          !ids.includes(`mcp:${folderName(name)}`) && !(isWithheld && startsProgram(server)),
      );
    if (staying.length > 0) manifest[key] = Object.fromEntries(staying);
  }

  const files = tree.files.filter(({ path }) => !isGone(path) && !dropped.has(path));
  const changed =
    root === undefined ? [] : files.flatMap((file) => withRoot(file, root, textAt(manifest, "name") ?? ""));
  return withFiles(makeTree(files), [
    ...changed,
    ...(canonicalJson(manifest) === original ? [] : [jsonFile(CLAUDE_MANIFEST, manifest)]),
  ]);
}

const startsProgram = (server: unknown): boolean =>
  ["command", "headersHelper"].some((key) => valueAt(server, key) !== undefined);

/** A skill that reads right in Claude Code, and in a client that has neither its variable nor its namespace. */
function withRoot({ path, bytes, executable }: TreeFile, root: string, namespace: string): TreeFile[] {
  const text = baseOf(path) === "SKILL.md" ? tryDecode(bytes) : undefined;
  if (text === undefined) return [];
  const advice = `\nWhere no skill has ${codeSpan(`${namespace}:`)} before its name, use the name without it.\n`;
  const adapted = withRootPath(text, root) + (text.includes(`${namespace}:`) ? advice : "");
  return adapted === text ? [] : [treeFile(path, encodeLike(bytes, adapted), executable)];
}

const ROOT_VARIABLE =
  /("?)(?:\$\{(?:(?:CLAUDE_|CURSOR_|COPILOT_)?PLUGIN_ROOT|extensionPath)\}|\$CLAUDE_PLUGIN_ROOT\b)/g;

export const mentionsRoot = (text: string): boolean => text.search(ROOT_VARIABLE) >= 0;

/** Puts a path in place of each client's variable for the plugin's folder. In quotes, a shell does not expand "~". */
export const withRootPath = (text: string, root: string): string =>
  text.replace(ROOT_VARIABLE, (_all, quote: string) => quote + (quote ? root.replace(/^~/, "$HOME") : root));
