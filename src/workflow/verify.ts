/** Checks a built bundle against its own manifest: structure, the methodology's gates, the target's metadata and every file's hash. */

import { load } from "js-yaml";
import { isPortableName } from "../check/rules.ts";
import { CODEX_SKILL_FILE } from "../clients/clients.ts";
import type { Diagnostic } from "../core/diagnostic.ts";
import { previewText } from "../core/encoding.ts";
import { refuseNewer } from "../core/errors.ts";
import { readFrontmatter } from "../core/files/frontmatter.ts";
import { joinPath } from "../core/paths.ts";
import { listSome } from "../core/text.ts";
import { sha256, withLf } from "../core/tree.ts";
import { type Fields, isFields, textAt, tryJson, valueAt } from "../core/values.ts";
import { digestOfFields, FORMAT, MANIFEST, MANIFEST_VERSION } from "./bundle.ts";
import { RUNNER, STAGE_KEYS, STAGES, type StageKey } from "./stages.ts";
import { TARGETS, type WorkflowTarget } from "./targets.ts";

/** `workflow verify --json` prints these keys. The message continues a sentence that starts with `path`. */
export interface BundleFinding extends Pick<Diagnostic, "severity" | "message"> {
  readonly rule: "manifest" | "hash" | "structure" | "methodology" | "target" | "spread" | "drift";
  readonly path: string;
}

export type BundleFiles = ReadonlyMap<string, Buffer>;

export function bundleError(rule: BundleFinding["rule"], path: string, message: string): BundleFinding {
  return { rule, severity: "error", path, message };
}

/** Returns the manifest, or a message that says what is wrong with it. */
export function readBundleManifest(files: BundleFiles): Fields | string {
  const bytes = files.get(MANIFEST);
  const manifest = bytes && tryJson(previewText(bytes));
  if (!isFields(manifest) || manifest.format !== FORMAT)
    return bytes ? "is damaged" : "is missing, so this is no built workflow";
  if (textAt(manifest, "generator", "name") !== "kitbag")
    return "is another generator's, and has no hashes to check; build it again with kitbag";
  refuseNewer(MANIFEST, manifest.version, MANIFEST_VERSION);
  const { manifest_digest: digest, ...rest } = manifest;
  return digest === digestOfFields(rest) ? manifest : "has been edited";
}

export const isPluginBundle = (manifest: Fields): boolean => manifest.artifact_kind !== "skill-bundle";

function hashesAt(manifest: Fields, ...keys: string[]): Map<string, unknown> {
  const hashes = valueAt(manifest, ...keys);
  return new Map(Object.entries(isFields(hashes) ? hashes : {}));
}

/** A file whose line ends git has converted does not count as edited. */
export function hashFaults(files: BundleFiles, manifest: Fields): BundleFinding[] {
  const hashes = hashesAt(manifest, "file_hashes");
  return [...files].flatMap(([path, bytes]) => {
    const hash = hashes.get(path);
    if (path === MANIFEST || hash === sha256(bytes) || hash === sha256(withLf(bytes) ?? bytes)) return [];
    const problem = hash
      ? "has been edited; change the profile, and build again"
      : "is not part of the build";
    return bundleError("hash", path, problem);
  });
}

export function verifyBundle(files: BundleFiles, manifest: Fields): BundleFinding[] {
  const name = textAt(manifest, "target") ?? "";
  const target = Object.hasOwn(TARGETS, name) ? TARGETS[name] : undefined;
  if (!target) return [bundleError("target", MANIFEST, `names the unknown target "${name}"`)];
  const findings = [
    ...hashFaults(files, manifest),
    ...[...hashesAt(manifest, "file_hashes").keys()].flatMap((path) =>
      files.has(path) ? [] : bundleError("hash", path, "is missing"),
    ),
    ...STAGE_KEYS.flatMap((key) => skillFaults(files, manifest, target, key)),
  ];
  for (const { plugin } of Object.values(TARGETS)) {
    if (!plugin) continue;
    const bytes = files.get(plugin.path);
    const isWanted = isPluginBundle(manifest) && plugin === target.plugin;
    const lacking = ["name", "version", "description", "skills"].filter(
      (key) => !textAt(tryJson(String(bytes)), key),
    );
    if (isWanted && lacking.length > 0)
      findings.push(bundleError("target", plugin.path, `lacks ${lacking.join(", ")}`));
    if (!isWanted && bytes)
      findings.push(bundleError("target", plugin.path, `does not belong in this bundle for ${name}`));
  }
  const [total, everywhere] = ["total", "in_every_skill"].map((key) =>
    Number(valueAt(manifest, "rules", key)),
  );
  if (total === everywhere && Number(total) > 1 && Object.keys(manifest.emitted_skills ?? {}).length > 1)
    findings.push({
      rule: "spread",
      severity: "warning",
      path: MANIFEST,
      message: `every skill repeats every rule (all ${total}); move them from \`default\` to their stages, to references or to overlays`,
    });
  return findings;
}

function skillFaults(
  files: BundleFiles,
  manifest: Fields,
  target: WorkflowTarget,
  key: StageKey,
): BundleFinding[] {
  const directory = textAt(manifest, "emitted_skills", key, "directory");
  if (!directory) return [];
  const folder = joinPath(isPluginBundle(manifest) ? "skills" : "", directory);
  const path = `${folder}/SKILL.md`;
  const bytes = files.get(path);
  const gone = `is not there, or has no SKILL.md, so the stage ${STAGES[key].name} is gone`;
  if (!bytes) return [bundleError("structure", folder, gone)];
  const findings: BundleFinding[] = [];
  const fail = (rule: BundleFinding["rule"], message: string) =>
    findings.push(bundleError(rule, path, message));
  const { fields, fault } = readFrontmatter(bytes);
  const text = previewText(bytes).toLowerCase();
  const { mustSay, runner, references = [], route } = STAGES[key];

  if (fault) fail("structure", `has no sound frontmatter: ${fault.detail}`);
  if (fields.name !== textAt(manifest, "emitted_skills", key, "name") || !isPortableName(String(fields.name)))
    fail("structure", "does not have the name that the manifest gives");
  if (!textAt(fields, "description")) fail("structure", "has no description");
  if (!/^## /m.test(text)) fail("structure", "has no section");
  const routeFiles = text.match(/(?<=`)references\/route-[a-z0-9-]+\.md(?=`\.)/g) ?? [];
  for (const file of [
    ...(runner ? [RUNNER] : []),
    ...references.map((name) => `references/${name}`),
    ...routeFiles,
  ])
    if (!files.has(`${folder}/${file}`)) fail("structure", `needs ${file}, which is not in its folder`);

  const decision = textAt(manifest, "conditional_overlays", "decision", "name")?.toLowerCase();
  const routePhrases = [decision, decision && route === "follows" && "stop-for-plan-correction"];
  for (const phrase of [...mustSay, ...routePhrases])
    if (phrase && !text.includes(phrase))
      fail("methodology", `does not say "${phrase}", so it has lost a gate`);

  const wanted: Fields = {
    name: fields.name,
    description: fields.description,
    ...target.frontmatter?.({ key }),
  };
  for (const field of Object.keys({ ...fields, ...wanted }))
    if (JSON.stringify(fields[field]) !== JSON.stringify(wanted[field]))
      fail("target", `has the wrong \`${field}\` for ${manifest.target}`);
  const codex = files.get(`${folder}/${CODEX_SKILL_FILE}`);
  if (target.interfaceFile && !isWholeInterface(codex))
    fail("target", `has no complete ${CODEX_SKILL_FILE} beside it`);
  if (!target.interfaceFile && codex) fail("target", `has Codex's ${CODEX_SKILL_FILE} beside it`);
  return findings;
}

function isWholeInterface(bytes: Buffer | undefined): boolean {
  try {
    const fields = load(String(bytes));
    return ["display_name", "short_description", "default_prompt"].every((key) =>
      textAt(fields, "interface", key),
    );
  } catch {
    return false;
  }
}

/** Compares the manifest of a built bundle with that of a fresh build, and says which inputs and files differ. */
export function driftOf(built: Fields, now: Fields): BundleFinding[] {
  const changedIn = (...keys: string[]): string[] => {
    const [before, after] = [hashesAt(built, ...keys), hashesAt(now, ...keys)];
    return [...new Set([...before.keys(), ...after.keys()])].filter(
      (key) => before.get(key) !== after.get(key),
    );
  };
  const others = {
    methodology_tree_digest: "the methodology",
    injection_hash: "the injection",
    shelf_recipes_hash: "the shelf's recipes",
  };
  const causes = [
    ...changedIn("profile", "file_hashes"),
    ...changedIn("profile", "resource_hashes"),
    ...Object.entries(others).flatMap(([key, what]) => (built[key] === now[key] ? [] : what)),
  ];
  const stale = changedIn("file_hashes");
  if (stale.length + causes.length === 0) return [];
  const effect =
    stale.length > 0 ? `a new build would change ${listSome(stale, 5)}` : "the skills would be the same";
  const cause = listSome(causes) || "kitbag";
  return [bundleError("drift", MANIFEST, `is stale: ${cause} changed since the build, and ${effect}`)];
}
