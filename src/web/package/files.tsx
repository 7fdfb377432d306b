/** The file browser. */
import { posix } from "node:path";
import { KitbagError } from "../../core/errors.ts";
import { mediaTypeOf } from "../../core/file-types.ts";
import { KINDS, labelOf } from "../../core/kinds.ts";
import { compareText, count, formatBytes } from "../../core/text.ts";
import type { TreeFile } from "../../core/tree.ts";
import { groupBy } from "../../core/values.ts";
import type { FileRecord } from "../../protocol/wire.ts";
import { linkTo, numberIn, page, type View, type Visit } from "../page.ts";
import { Badge, type Element, Empty, packageUrl } from "../parts.tsx";
import { Listing, Prose } from "../prose.tsx";
import type { Rendered, Target } from "../reading/markdown.ts";
import { archiveUrl, encodedPath, PACKAGE, packageView, type Subject, subjectOf, Unread } from "./frame.tsx";

export const rawUrl = ({ row, release }: Subject, path: string): string =>
  `${packageUrl(row, release.version)}/raw/${encodedPath(path)}`;
export const fileUrl = ({ url }: Subject, path: string): string => `${url}/files/${encodedPath(path)}`;

const fileAt = async ({ tree }: Subject, path: string): Promise<TreeFile> =>
  (await tree()).files.find((one) => one.path === path) as TreeFile;

export function renderedFile(
  { readings }: Visit,
  subject: Subject,
  path: string,
): Promise<Rendered | undefined> {
  return readings.read("markdown", `${subject.url} ${subject.release.id} ${path}`, async () => {
    const paths = (await subject.tree()).files.map((one) => one.path);
    const folders = paths.flatMap((one) =>
      Array.from(one.matchAll(/\//g), ({ index }) => one.slice(0, index)),
    );
    const targets = new Map<string, Target>([
      ...[".", ...folders].map((one) => [one, { href: `${subject.url}/files` }] as const),
      ...paths.map((one) => [one, { href: fileUrl(subject, one), src: rawUrl(subject, one) }] as const),
    ]);
    return [(await fileAt(subject, path)).bytes, { from: path, targets }];
  });
}

export const files = page({ path: `${PACKAGE}/files`, needs: "anyone", view: filesView });
export const file = page({ path: `${PACKAGE}/files/{path*}`, needs: "anyone", view: filesView });

export const rawFile = page({
  path: `${PACKAGE}/raw/{path*}`,
  needs: "anyone",
  async view(visit) {
    const { row, release } = await subjectOf(visit);
    const { path = "" } = visit.params;
    const bytes = await visit.registry.contents.file(row, release, path);
    return { bytes, filename: posix.basename(path), etag: release.digest.slice(7), access: row.access };
  },
});

async function filesView(visit: Visit): Promise<View> {
  const subject = await subjectOf(visit);
  const { row, release } = subject;
  if (subject.about.recalled) return packageView(subject, "files", <Unread subject={subject} />);
  const { path = KINDS[row.kind].entry } = visit.params;
  const all = (await visit.registry.catalogue.inFull(row, release)).files;
  const shown = all.find((one) => one.path === path);
  if (!shown)
    throw new KitbagError(
      "NOT_FOUND",
      `${labelOf(row)} ${release.version} has no file ${path}`,
      "check the link",
    );
  const line = numberIn(visit.query.line, 0);
  const hasPicture = /\.md$/i.test(path) || mediaTypeOf(path).startsWith("image/");
  const isSource = !hasPicture || line > 0 || !visit.params.path;
  const body = (
    <div class="sided reversed">
      <nav aria-label="Files" class="tree">
        <FileTree subject={subject} files={all} folder="" current={path} />
        <p class="quiet">
          {count(all.length, "file")}, {formatBytes(all.reduce((sum, { size }) => sum + size, 0))}.{" "}
          <a href={archiveUrl(row, release.version)} download={`${row.name}-${release.version}.tar.gz`}>
            Download
          </a>
        </p>
      </nav>
      <section class="file">
        <header>
          <h2>{path}</h2>
          <span class="quiet">{formatBytes(shown.size)}</span>
          {shown.executable && <Badge tone="warn">executable</Badge>}
          <span class="buttons">
            {/\.(md|svg)$/i.test(path) && (
              <a href={linkTo(fileUrl(subject, path), { line: isSource ? 0 : 1 })}>
                {isSource ? "Rendered" : "Source"}
              </a>
            )}
            <a href={rawUrl(subject, path)} download="">
              Download
            </a>
          </span>
        </header>
        {await (isSource ? sourceOf(visit, subject, shown, line) : pictureOf(visit, subject, path))}
      </section>
    </div>
  );
  return packageView(subject, "files", body, path);
}

async function pictureOf(visit: Visit, subject: Subject, path: string): Promise<Element> {
  if (!/\.md$/i.test(path)) return <img class="picture" src={rawUrl(subject, path)} alt={path} />;
  return <Prose rendered={await renderedFile(visit, subject, path)} whole={rawUrl(subject, path)} />;
}

async function sourceOf(
  { readings }: Visit,
  subject: Subject,
  { path, sha256, size }: FileRecord,
  line: number,
): Promise<Element> {
  if (size === 0) return <Empty title="This file is empty" />;
  const shown = await readings.read("listing", `${sha256} ${line} ${path}`, async () => [
    await fileAt(subject, path),
    line || 1,
  ]);
  return shown === null ? (
    <Empty title="This file is not text" />
  ) : (
    <Listing shown={shown} whole={rawUrl(subject, path)} />
  );
}

function FileTree(props: {
  subject: Subject;
  files: readonly FileRecord[];
  folder: string;
  current: string;
}): Element {
  const { subject, folder, current } = props;
  const groups = groupBy(props.files, ({ path }) => /^[^/]*\/?/.exec(path.slice(folder.length))?.[0] ?? "");
  const sorted = [...groups].sort(
    ([a], [b]) => Number(a.endsWith("/")) - Number(b.endsWith("/")) || compareText(a, b),
  );
  return (
    <ul>
      {sorted.map(([name, inside]) => (
        <li>
          {name.endsWith("/") ? (
            <details open={inside.length <= 12 || current.startsWith(folder + name)}>
              <summary>{name}</summary>
              <FileTree {...{ subject, current }} files={inside} folder={folder + name} />
            </details>
          ) : (
            <a
              href={fileUrl(subject, folder + name)}
              aria-current={folder + name === current ? "page" : undefined}
            >
              {name}
            </a>
          )}
        </li>
      ))}
    </ul>
  );
}
