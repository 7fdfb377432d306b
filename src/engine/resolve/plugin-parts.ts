/** Turns a plugin's Tree into one locked package for each of its parts, under names that nothing else has. */

import { KitbagError } from "../../core/errors.ts";
import { diskKey, isAtOrBelow } from "../../core/paths.ts";
import { didYouMean } from "../../core/text.ts";
import { scriptProblems } from "../../kinds/hook.ts";
import type { KindSettings } from "../../kinds/kind.ts";
import {
  idOf,
  KINDS,
  type KindName,
  labelOf,
  type Named,
  namedBy,
  type PackageId,
} from "../../kinds/kinds.ts";
import { getsWhole } from "../../kinds/plugin.ts";
import type { Lock, Locked } from "../../project/lock.ts";
import { formatLocked, idInPlugin, partsOfPlugin, withContents } from "../../project/lock.ts";
import type { Manifest } from "../../project/manifest.ts";
import { declarationsOf } from "../../project/manifest.ts";
import { isNamedBy } from "../../project/presets.ts";
import { layoutOfPlugin, type PluginPart } from "../../sources/plugins/plugin-contents.ts";
import type { Source } from "../../sources/source.ts";
import type { ChangeContext } from "../context.ts";
import { contentsOfLocked, resolvedPart } from "../fetch/plugin-parts.ts";
import type { ResolvedPackage } from "../resolved-package.ts";
import { lockPackage } from "./lock-package.ts";

/** A command may be installed as a skill, and so may a rule that has to be chosen. So those share their names with the skills. */
const mayBeSkill = (kind: KindName, { activation }: KindSettings): boolean =>
  kind === "skill" || kind === "command" || (kind === "rule" && activation !== undefined);

/** The names that a package takes up, in the form in which a disk compares them. */
const claimsOf = ({ kind, name }: Named, settings: KindSettings = {}): string[] =>
  [idOf({ kind, name }), ...(mayBeSkill(kind, settings) ? [`skill:${name}`] : [])].map(diskKey);

/** The plugin comes first in the result. `lock` has the packages that are installed or chosen so far. */
export async function lockParts(
  context: ChangeContext,
  resolved: ResolvedPackage,
  manifest: Manifest,
  lock: Lock,
): Promise<ResolvedPackage[]> {
  const { project, trees } = context;
  const { locked, read } = resolved;
  const subject = labelOf(locked);
  const tree = read && !locked.patch ? project.store.held(read.lockedDigest) : await trees.installed(locked);
  const contents = await contentsOfLocked(tree, locked);
  const layout = await layoutOfPlugin(contents, async (path) =>
    tree.files.some((file) => isAtOrBelow(file.path, path)),
  );
  if (contents.parts.length === 0 && !layout.whole) {
    const [first] = contents.unreadable;
    const has = layout.extras
      ? `only ${layout.extras.join(", ")}, which no client can load from it`
      : "nothing that a client can load";
    throw (
      first?.error ??
      new KitbagError("PACKAGE_INVALID", `the plugin ${locked.name} has ${has}`, "tell its author", {
        subject,
      })
    );
  }

  const exclude = manifest.entries.get(idOf(locked))?.exclude ?? [];
  const isExcluded = (part: Named): boolean => exclude.some((typed) => isNamedBy(idOf(part), typed));
  const parts = contents.parts.filter((part) => !isExcluded(part));
  const names = chooseNames(locked, parts, {
    manifest,
    lock,
    earlier: partsOfPlugin(project.lock, project.lock.get(idOf(locked))),
  });
  const excluded = contents.parts.filter(isExcluded).map((part) => [idOf(part), part.path]);

  const source = read?.source ?? (await unopened(context, locked));
  const origin = { type: "plugin", source: locked.source } as const;
  const members = parts.map((part) => {
    const name = names.get(idOf(part)) ?? part.name;
    const entry = {
      kind: part.kind,
      name,
      package: name === part.name ? undefined : part.name,
      plugin: locked.name,
    };
    const fetched = resolvedPart(part, {
      contents,
      tree,
      plugin: { ...locked, ...layout },
      names,
      scope: project.scope,
    });
    const needs = fetched.summary.traits.needs.filter((need) => !isExcluded(need));
    const summary = { ...fetched.summary, traits: { ...fetched.summary.traits, needs } };
    const member = lockPackage(
      project,
      { ...source, origin },
      { ...fetched, summary },
      { entry, path: part.path, quietIfLocked: true },
    );
    return { ...member, read: member.read && { ...member.read, source } };
  });

  const derived = {
    ...layout,
    excluded: excluded.length > 0 ? Object.fromEntries(excluded) : undefined,
    needs: members.map(({ locked: { kind, name } }) => ({ kind, name })),
  };
  const fresh = withContents(locked, derived);
  const hasSameParts = String(fresh.needs?.map(idOf).sort()) === String(locked.needs?.map(idOf).sort());
  if (hasSameParts && formatLocked(fresh) === formatLocked(locked)) return [resolved, ...members];

  const { report } = project.ctx;
  for (const { error } of contents.unreadable)
    report.warn("plugin/unreadable-part", `${subject} has a part that kitbag cannot read: ${error.message}`, {
      subject,
    });
  for (const problem of scriptProblems(
    members.flatMap((member) => member.locked.hooks ?? []),
    tree.files,
  ))
    report.warn("hook/missing-script", `${subject}: ${problem}`, { subject });
  // A preset's exclusions reach all of its plugins, and are checked together.
  for (const typed of manifest.entries.get(idOf(locked))?.broughtBy
    ? []
    : exclude.filter((typed) => !contents.parts.some((part) => isNamedBy(idOf(part), typed))))
    report.warn(
      "plugin/unknown-part",
      `${subject} has no part "${typed}" to exclude${didYouMean(typed, contents.parts.map(idOf))}`,
      { subject },
    );
  for (const { locked: member } of members)
    if (
      member.package &&
      !project.lock.has(idOf(member)) &&
      (!layout.whole || clientsIn(manifest, locked).some((client) => !getsWhole(client, layout)))
    )
      report.note(
        "plugin/part-renamed",
        `the name ${member.package} is taken, so the ${KINDS[member.kind].noun} of ${subject} is installed as ${member.name}`,
        { subject },
      );
  return [{ ...resolved, locked: fresh }, ...members];
}

const clientsIn = (manifest: Manifest, locked: Locked): readonly string[] =>
  manifest.entries.get(idOf(locked))?.clients ?? manifest.clients ?? [];

/** The source of a plugin whose Tree was in the cache. It is opened only if a part depends on something beside the plugin. */
async function unopened({ trees }: ChangeContext, locked: Locked): Promise<Source> {
  return {
    origin: locked,
    discover: async (path) => (await trees.open(locked)).discover(path),
    fetch: async (candidate) => (await trees.open(locked)).fetch(candidate),
  };
}

/** A part keeps the name that it has. A new one whose name is taken gets the plugin's name before its own. */
function chooseNames(
  plugin: Locked,
  parts: readonly PluginPart[],
  { manifest, lock, earlier }: { manifest: Manifest; lock: Lock; earlier: readonly Locked[] },
): Map<PackageId, string> {
  const others = [...lock.values()].filter(
    (other) =>
      other.plugin !== plugin.name &&
      (other.plugin === undefined || manifest.entries.has(`plugin:${other.plugin}`)),
  );
  const isAbsorbed = (other: Locked): boolean =>
    other.plugin === undefined && isPartOf(other, plugin, parts) && !manifest.entries.has(idOf(other));
  const taken = new Set([
    ...[...declarationsOf(manifest).keys()].flatMap((id) => claimsOf(namedBy(id))),
    ...others.flatMap((other) => (isAbsorbed(other) ? [] : claimsOf(other, other))),
  ]);
  const claimsAs = ({ kind, fetched }: PluginPart, name: string): string[] =>
    claimsOf({ kind, name }, fetched.summary.traits);
  const isFree = (part: PluginPart, name: string): boolean =>
    !claimsAs(part, name).some((claim) => taken.has(claim));
  const names = new Map<PackageId, string>();
  const earlierName = (part: Named): string | undefined =>
    earlier.find((one) => idInPlugin(one) === idOf(part))?.name;
  // Those that have a name choose first. A hook is named for its plugin, also where that has been renamed.
  for (const part of parts.toSorted((a, b) => Number(!earlierName(a)) - Number(!earlierName(b)))) {
    const prefixed = part.name === plugin.name ? `${part.name}-${part.kind}` : `${plugin.name}-${part.name}`;
    let name = [earlierName(part), part.name, prefixed].find((option) => option && isFree(part, option));
    for (let number = 2; name === undefined; number++)
      if (isFree(part, `${prefixed}-${number}`)) name = `${prefixed}-${number}`;
    names.set(idOf(part), name);
    for (const claim of claimsAs(part, name)) taken.add(claim);
  }
  return names;
}

/** Whether a package that was installed by itself is one of this plugin's parts. */
export const isPartOf = (
  other: Locked,
  plugin: Pick<Locked, "source" | "path" | "hosted">,
  parts: readonly Named[],
): boolean =>
  other.package === undefined &&
  parts.some((part) => idOf(part) === idOf(other)) &&
  (plugin.hosted
    ? other.source === plugin.hosted.source
    : other.source === plugin.source && isAtOrBelow(other.path, plugin.path));
