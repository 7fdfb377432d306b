/** `kitbag ci init`: writes the jobs that check, update and report a project, or the one that syncs a registry's mirrors. */

import { join } from "node:path";
import { previewText } from "../../core/encoding.ts";
import { KitbagError } from "../../core/errors.ts";
import { isWithin } from "../../core/paths.ts";
import { parseSource } from "../../core/source-spec.ts";
import { stagePlan } from "../../engine/apply/apply.ts";
import { fingerprintOfCode, fingerprintOfServer } from "../../engine/consent.ts";
import { type Backup, PlanBuilder } from "../../engine/plan/plan.ts";
import { wantedServers } from "../../engine/plan/wanted-servers.ts";
import { type ProjectView, withProjectView } from "../../engine/project-view.ts";
import { openMembers } from "../../engine/workspace/members.ts";
import type { Context } from "../../host/context.ts";
import { exists, readIfPresent } from "../../host/files.ts";
import { idOf } from "../../kinds/kinds.ts";
import type { Scope } from "../../project/scope.ts";
import { requireManifest } from "../installed.ts";
import { type HostName, type JobSettings, jobFiles, mirrorJobFiles } from "./jobs.ts";
import { placeInRepository } from "./place.ts";

export interface Initialised {
  readonly files: readonly { readonly path: string; readonly action: "added" | "updated" | "unchanged" }[];
  readonly backups: readonly Backup[];
  /** What only a person can do, on the host. */
  readonly steps: readonly string[];
}

export function initJobs(
  ctx: Context,
  scope: Scope,
  host: HostName,
  options: { package: string; mirror?: boolean; force?: boolean; dryRun?: boolean },
): Promise<Initialised> {
  const { top, ...place } = placeInRepository(scope);
  if (!/^[\w.@][\w./@:+-]*$/.test(options.package))
    throw new KitbagError(
      "USAGE",
      `\`--package ${options.package}\` has characters that a job's script would misread`,
      "give a name with a version, a path or a plain URL",
    );
  return withProjectView(ctx, scope, options.dryRun ? "preview" : "write", async (project) => {
    if (!options.mirror) requireManifest(project);
    const projects = [project, ...(await openMembers(project))];
    const agreed = projects.flatMap(agreedIn);
    const unreachable = options.mirror ? [] : projects.flatMap((one) => sourcesOnThisDisk(one, top));
    for (const source of new Set(unreachable))
      ctx.report.warn(
        "ci/local-source",
        `a CI job cannot fetch ${source}, which is on this machine and outside the repository`,
        { hint: "push it to a git host or publish it, and add its packages from there" },
      );
    const main = host === "gitlab" ? readIfPresent(join(top, GITLAB_FILE)) : undefined;
    const stages = main && /^stages:.*(\r?\n[ \t#-].*)*/m.exec(previewText(main))?.[0];
    const settings: JobSettings = {
      lacksTestStage: stages !== undefined && !/(?<![\w-])test(?![\w-])/.test(stages),
      ...place,
      package: options.package,
      registry: project.manifest.composition?.ownRegistry,
      agreed: [...new Map(agreed.map((one) => [one.fingerprint, one])).values()],
    };
    const texts = (options.mirror ? mirrorJobFiles : jobFiles)(host, settings);
    const steps = [...(options.mirror ? MIRROR_STEPS : STEPS)[host]];
    // The public name on npm is not kitbag's, so a job must never fall back on it.
    if (options.package.startsWith(".") && !exists(join(scope.root, options.package)))
      steps.unshift(
        `Commit kitbag's tarball as ${options.package} (the file that you installed it from), or say where it is with \`--package\`.`,
      );
    if (host === "gitlab") {
      const [included = ""] = Object.keys(texts);
      const line = `- local: ${included}`;
      if (!main) texts[GITLAB_FILE] = `include:\n  ${line}\n`;
      else if (!previewText(main).includes(included))
        steps.unshift(`Add \`${line}\` under \`include:\` in ${GITLAB_FILE}.`);
    }
    const plan = new PlanBuilder(scope, options.force);
    const files = Object.entries(texts).map(([name, text]): Initialised["files"][number] => {
      const path = join(top, name);
      const old = readIfPresent(path);
      if (old && previewText(old).replaceAll("\r\n", "\n") === text) return { path, action: "unchanged" };
      if (old && !options.force)
        throw new KitbagError(
          "LOCAL_EDITS",
          `${name} exists and differs from what kitbag would write`,
          "pass `--force` to replace it; yours goes to a backup",
        );
      if (old) plan.backUp(path, path);
      plan.edit(path, old, Buffer.from(text));
      return { path, action: old ? "updated" : "added" };
    });
    (await stagePlan(project, { steps: plan.steps, emptied: [] }, options)).commit();
    return { files, backups: plan.backups, steps };
  });
}

const GITLAB_FILE = ".gitlab-ci.yml";

const STEPS: Readonly<Record<HostName, readonly string[]>> = {
  github: [
    "Commit the files, and make the check `verify` a required one.",
    "Add the secret KITBAG_UPDATE_TOKEN, which may write contents and pull requests. Without it, allow Actions to create pull requests; those then start no checks.",
  ],
  gitlab: [
    'Commit the files, and turn on "Pipelines must succeed" for merge requests.',
    "Add a pipeline schedule with the variable KITBAG_UPDATE set to 1. GitLab runs your other jobs there too, unless their rules leave schedules out.",
    "Add the variable KITBAG_UPDATE_TOKEN: a project token with the scopes api and write_repository.",
  ],
};

const MIRROR_KEY = "a key with the scopes read and publish, of an account that maintains the mirrors";

const MIRROR_STEPS: Readonly<Record<HostName, readonly string[]>> = {
  github: [
    `Commit the file, and add the variable KITBAG_REGISTRY and the secret KITBAG_MIRROR_TOKEN: ${MIRROR_KEY}.`,
  ],
  gitlab: [
    "Commit the files, and add a pipeline schedule with the variable KITBAG_MIRROR set to 1.",
    `Add the variable KITBAG_REGISTRY, and the protected variable KITBAG_MIRROR_TOKEN: ${MIRROR_KEY}.`,
  ],
};

/** The sources of the team's packages that a clone of the repository at `top` does not bring with it. */
function sourcesOnThisDisk({ graph, lock, scope }: ProjectView, top: string): string[] {
  return [...lock].flatMap(([id, { type, source }]) => {
    const isOutside =
      type === "git"
        ? source.startsWith("file:")
        : (type === "folder" || type === "archive") &&
          parseSource(source).local &&
          !isWithin(top, scope.locate(source));
    return isOutside && !graph.isPersonal(id) ? source : [];
  });
}

/** The commands of the team's packages that the user has agreed to here. */
function agreedIn({ graph, lock, receipt, installed }: ProjectView): JobSettings["agreed"] {
  const digests = new Set(installed.recordedInserts().flatMap(({ server }) => server ?? []));
  return [
    ...[...receipt.consents].flatMap(([id, record]) =>
      record.isWithheld ? [] : { label: id, fingerprint: fingerprintOfCode(record) },
    ),
    ...wantedServers(graph).flatMap((server) =>
      digests.has(server.digest)
        ? { label: idOf(server), fingerprint: fingerprintOfServer(server, lock) }
        : [],
    ),
  ].filter(({ label }) => !graph.isPersonal(label));
}
