/** What a preset brings, for somebody who judges it before any project has taken it. */

import { lineFinder } from "../../check/runs/lines.ts";
import { type FoundRun, foundRun } from "../../check/runs/run-types.ts";
import { isError } from "../../core/errors.ts";
import { describeServer, variablesOf } from "../../core/mcp-server.ts";
import type { TreeFile } from "../../core/tree.ts";
import { MANIFEST_FILE, parseManifest } from "../../project/manifest.ts";
import { presetLines, readPreset } from "../../project/preset-file.ts";

export interface PresetFacts {
  /** One line of TOML for each setting and each entry. */
  readonly brings: readonly string[];
  /** The MCP servers that its manifest describes. */
  readonly runs: readonly FoundRun[];
}

/** `text` is that of the preset's manifest. */
export function presetFacts(files: readonly TreeFile[], text: string): PresetFacts {
  const file = MANIFEST_FILE;
  try {
    const brings = presetLines(readPreset(files, file));
    const { servers } = parseManifest(text, file, () => {}, { registry: "" });
    const lineAt = lineFinder(text);
    const runs = Array.from(servers, ([name, { server }]) => {
      const line = lineAt(Math.max(0, text.indexOf(`mcp.${name}]`)));
      return foundRun("mcp", name, describeServer(server), { file, line, variables: variablesOf(server) });
    });
    return { brings, runs };
  } catch (error) {
    if (!isError(error, "PACKAGE_INVALID")) throw error;
    return { brings: [], runs: [foundRun("mcp", "could not be read", file, { file, line: 1 })] };
  }
}
