/** Parses a source as people type it: a path, a URL, `owner/repo` or a package's name. It does no I/O. */
import { type Credentials, decodePart, takeCredentials } from "./credentials.ts";
import { KitbagError } from "./errors.ts";
import { innerPath, joinPath } from "./paths.ts";
import { CONTROL } from "./text.ts";
import { remember } from "./values.ts";

export const SOURCE_TYPES = [
  "folder",
  "git",
  "archive",
  "site",
  "registry",
  "shelf",
  "bundled",
  "profile",
  "plugin",
  "preset",
] as const;
export type SourceType = (typeof SOURCE_TYPES)[number];

/** kitbag generates these packages itself, so the source string is a name and not a URL. */
export const isGenerated = (type: SourceSpec["type"]): boolean => type === "shelf" || type === "bundled";

/** Whether the address is a path, and not that of an archive. */
export const isFolderSpec = ({ type }: SourceSpec): boolean => type === "folder";

/** Whether a branch or tag could go with this address. */
export const mayHaveRefs = ({ local, type }: SourceSpec): boolean =>
  !local && type !== "site" && type !== "archive";

/** One way to understand the part of an address that follows the repository. */
export interface Reading {
  readonly ref?: string;
  /** Where in the source to look. */
  readonly path?: string;
  /** The package named after "@". */
  readonly pick?: string;
  /** The range of versions, for a package in a registry. */
  readonly range?: string;
}

export interface SourceSpec {
  /** "url" is a web address that may be a repository, a site or a download; only a request can tell. */
  readonly type: SourceType | "url";
  /** A path as typed, or a remote in the form that the manifest records: no ref, no secrets. Empty for the usual registry. */
  readonly location: string;
  readonly local: boolean;
  /**
   * A branch may have "/" in its name and a tag "@", so an address can have several readings.
   * The first whose ref the remote knows is the right one.
   */
  readonly readings: readonly [Reading, ...Reading[]];
  readonly credentials?: Credentials;
}

const LOCAL = /^(\.\.?([\\/]|$)|~([\\/]|$)|[\\/]|[a-z]:[\\/]|\.[\w-]+[\\/])/i;
const ARCHIVE = /\.(zip|tgz|tar|tar\.gz)$/i;
const SCP = /^((?:[\w][\w.+-]*@\w[\w.-]*|\w[\w-]*(?:\.[\w-]+)+)):([^\s:-].*)$/;
const SHORTHAND = /^([a-z0-9][\w-]*)\/(\.*[\w-][\w.-]*?)(?:\.git)*(\/.*)?$/i;
/** A password with a character that ends the host, or with no scheme before it. A host with a port is neither. */
const BROKEN_LOGIN =
  /^https?:\/\/(?:[^/:@[?#]+:(?!\d+[/#?])|(?!localhost:)[^/:@.[?#]+:(?=[^#]*@[\w-]+\.[a-z]))[^/#?@]*[/#?].*@|^[\w.-]+:[^/@]+@[\w.-]+[:/]/i;
const WELL_KNOWN = /\/\.well-known\/(agent-)?skills(\/(index\.json)?)?$/;
const REGISTRY_PAGE =
  /^((?:(?!\/(?:tree|blob|src)\/).)*)\/packages\/(skill|role|agent|memory|integration|rule|command|hook|plugin|preset)\/([a-z0-9-]+)(?:@([^/]+))?$/;
const DOWNLOAD = /\/SKILL\.md$|\/releases\/(latest\/)?download\/|\/raw\/.*\.skill$/;
const GIT_SCHEMES = ["ssh:", "git:", "file:"];
const FORGES = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];

/** Pages that show a folder or file: the repository, then a ref and a path run together. */
const BROWSE_PAGES = [
  /^(.+?)\/-\/(?:tree|blob)\/(.+)$/,
  /^(\/[^/]+\/[^/]+)\/(?:tree|blob|commit)\/(.+)$/,
  /^(\/[^/]+\/[^/]+)\/src\/(?:branch|tag|commit)\/(.+)$/,
];

/** Only on Bitbucket's own host, since elsewhere "src" may be a group or a site's folder. */
const BITBUCKET_PAGE = /^(\/[^/]+\/[^/]+)\/(?:src|branch|commits)(?:\/(.+))?$/;
/** A page of a self-hosted Bitbucket, which is cloned at /scm/<project>/<repository>.git. */
const BITBUCKET_SERVER_PAGE = /^(.*?)\/(projects|users)\/([^/]+)\/repos\/([^/]+)\/browse(\/.*)?$/;

const parsed = new Map<string, SourceSpec>();

/** A manifest and a lock name one source many times, so each text is parsed once. */
export const parseSource = (typed: string): SourceSpec =>
  remember(parsed, typed, () => checkRoundTrip(readSource(typed), typed));

/** The manifest will record the location, so parsing that again must give the same location. */
function checkRoundTrip(spec: SourceSpec, typed: string): SourceSpec {
  const { location } = spec;
  if (location === "" || location === typed || readSource(location).location === location) return spec;
  throw invalid(typed, "can be read as two different addresses");
}

function readSource(typed: string): SourceSpec {
  const text = typed.trim();
  if (CONTROL.test(text) || text === "" || text.startsWith("-")) throw invalid(typed, "is not a source");
  const [, own] = /^(folder|kitbag):\s*\S/.exec(text) ?? [];
  if (own)
    return { type: own === "folder" ? "shelf" : "bundled", location: text, local: false, readings: [{}] };
  const isUrl = /^[a-z][a-z0-9+.-]+:\/\//i.test(text);
  if (
    LOCAL.test(text) ||
    /^[^/:#@]+\.ya?ml$/i.test(text) ||
    (!isUrl && ARCHIVE.test(text) && !/[:#]/.test(text))
  ) {
    return { type: ARCHIVE.test(text) ? "archive" : "folder", location: text, local: true, readings: [{}] };
  }
  if (BROKEN_LOGIN.test(text)) {
    const hint = "start the address with https://, and percent-encode any / # or ? in the password";
    throw new KitbagError(
      "SOURCE_INVALID",
      `the credentials in ${masked(text)} cannot be told from the address`,
      hint,
    );
  }
  const hash = text.indexOf("#");
  const [address, fragment] = hash < 0 ? [text] : [text.slice(0, hash), decodePart(text.slice(hash + 1))];
  if (isUrl) return parseUrl(address, fragment);

  const [, forge, rest = address] = /^(github|gitlab):(.+)$/.exec(address) ?? [];
  if (forge === "gitlab") return parseUrl(`https://gitlab.com/${rest}`, fragment);
  if (FORGES.some((host) => rest.startsWith(`${host}/`))) return parseUrl(`https://${rest}`, fragment);
  const trimmed = address.replace(/[\s/]+$/, "");
  if (!forge && SCP.test(trimmed)) return git(trimmed, withRef({}, fragment));

  const [, place = rest, pick] = /^(.*[^/])@([^/]+)$/.exec(rest) ?? [];
  const [, owner, repository, path] = SHORTHAND.exec(place) ?? [];
  if (owner) {
    return git(`${owner}/${repository}`, withRef({ path: subPath(path), pick }, fragment));
  }
  const [, name, range] =
    /^((?:[a-z]+:)?[^\s/\\:@=]+)(?:@([^/\\:]+)|(==.+))?$/.exec(text)?.filter(Boolean) ?? [];
  if (name) return registrySpec("", name, range);
  throw invalid(text, "is not a source");
}

export const registrySpec = (location: string, pick: string, range?: string): SourceSpec => ({
  type: "registry",
  location,
  local: false,
  readings: [{ pick, range: range === "latest" ? undefined : range?.trim() }],
});

/** Whether an address leads to this machine's own files. */
export const isOnThisMachine = (source: string): boolean =>
  parseSource(source).local || /^(git\+)?file:/i.test(source);

/** The address that git fetches for a recorded location. */
export const gitUrl = (location: string): string =>
  location.includes(":") ? location : `https://github.com/${location}`;

/** Equal for two ways to write one remote, such as its https and ssh addresses. */
export const remoteKey = (location: string): string =>
  gitUrl(location)
    .replace(SCP, "$1/$2")
    .replace(/^([a-z]+:\/\/)?([^/@]*@)?/, "")
    .replace(/(\/?\.git)?\/*$/, "");

export const isCommitId = (ref: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(ref);
export const mayBeCommit = (ref: string): boolean => /^[0-9a-f]{4,64}$/i.test(ref);

/** Git's own rules for a ref name, which also keep it from acting as a flag or a refspec. */
export const isRefName = (ref: string): boolean =>
  ref !== "" && !CONTROL.test(ref) && !/^[-+/]|[\s~^:?*[\\]|\.\.|@\{|\/$/.test(ref);

function parseUrl(address: string, fragment: string | undefined): SourceSpec {
  const text = address.replace(/^git\+/i, "");
  if (!URL.canParse(text)) throw invalid(address, "is not a valid URL");
  const url = new URL(text);
  const credentials = takeCredentials(url);
  const path = url.pathname.replace(/\/+$/, "");
  if (url.protocol === "file:" && ARCHIVE.test(path)) {
    return parseSource(decodePart(path).replace(/^\/(?=[a-z]:)/i, ""));
  }
  if (GIT_SCHEMES.includes(url.protocol)) {
    if (path === "") throw invalid(url.href, "names no repository");
    url.search = "";
    if (url.hostname.startsWith("-") || url.username.startsWith("-"))
      throw invalid(url.href, "has no valid host");
    return git(url.href.replace(/\/+$/, ""), withRef({}, fragment));
  }
  if (!/^https?:$/.test(url.protocol))
    throw invalid(url.href, `uses ${url.protocol}//, which kitbag does not fetch`);

  const onGitHub = /^(www\.)?github\.com$/.test(url.host) && url.protocol === "https:";
  const repository = (typedPath: string, readings: readonly Reading[]): SourceSpec => {
    const repoPath = typedPath.replace(/\/+$/, "");
    const location = onGitHub ? repoPath.slice(1).replace(/\.git$/, "") : url.origin + repoPath;
    if (onGitHub && SHORTHAND.exec(location)?.slice(1, 3).join("") !== location.replace("/", "")) {
      throw invalid(url.href, "names no repository");
    }
    return { ...git(location, readings), credentials };
  };
  const web = (type: SourceSpec["type"], location: string): SourceSpec => ({
    type,
    location,
    local: false,
    readings: [{}],
    credentials,
  });

  const [, base, kind, name, range] = (!FORGES.includes(url.host) && REGISTRY_PAGE.exec(path)) || [];
  if (name) return registrySpec(url.origin + base, `${kind}:${name}`, range && decodePart(range));
  const [, prefix, space, owner, slug, folder = ""] = BITBUCKET_SERVER_PAGE.exec(path) ?? [];
  if (slug && !FORGES.includes(url.host)) {
    const ref = url.searchParams.get("at")?.replace(/^refs\/(heads|tags)\//, "");
    const clonePath = `${prefix}/scm/${space === "users" ? "~" : ""}${owner}/${slug}.git`;
    return repository(clonePath, [{ ref, path: subPath(decodePart(folder)) }]);
  }
  const pages = url.host === "bitbucket.org" ? [BITBUCKET_PAGE, ...BROWSE_PAGES] : BROWSE_PAGES;
  const [, repoPath, tail] = pages.map((page) => page.exec(path)).find(Boolean) ?? [];
  // On a browsed page the fragment is an anchor such as "#L10", never a ref.
  if (repoPath) return repository(repoPath, tail ? splitRefAndPath(decodePart(tail)) : [{}]);
  if (!onGitHub && WELL_KNOWN.test(path)) return web("site", url.origin + path.replace(WELL_KNOWN, ""));
  if (ARCHIVE.test(path) || DOWNLOAD.test(path)) return web("archive", url.href);
  if (path.includes("/_git/")) {
    const ref = url.searchParams.get("version")?.replace(/^G[BTC]/, "") ?? fragment;
    return repository(path, withRef({ path: subPath(url.searchParams.get("path") ?? "") }, ref));
  }
  if (onGitHub) {
    const [, repo, rest] = /^(\/[^/]+\/[^/]+)(.*)$/.exec(path) ?? [];
    if (!repo) throw invalid(url.href, "names no repository");
    const ref = fragment === "readme" || url.searchParams.has("tab") ? undefined : fragment;
    return repository(repo, withRef({ path: subPath(decodePart(rest ?? "")) }, ref));
  }
  if (fragment || path.endsWith(".git") || text !== address || FORGES.includes(url.host)) {
    return repository(path, withRef({}, fragment));
  }
  return web("url", url.origin + path + url.search);
}

function git(location: string, readings: readonly Reading[]): SourceSpec {
  const [first, ...others] = readings.filter(({ ref }) => ref === undefined || isRefName(ref));
  if (!first) throw invalid(readings[0]?.ref ?? "", "is not a branch, tag or commit");
  return { type: "git", location, local: false, readings: [first, ...others] };
}

function withRef(reading: Reading, fragment: string | undefined): Reading[] {
  if (!fragment) return [reading];
  const [, ref, pick] = (!reading.pick && /^(.+)@([^/]+)$/.exec(fragment)) || [];
  return [{ ...reading, ref: fragment }, ...(ref ? [{ ...reading, ref, pick }] : [])];
}

/** Every split, the longest ref first. */
function splitRefAndPath(tail: string): Reading[] {
  const parts = (subPath(tail) ?? "").replace(/^refs\/(heads|tags)\//, "").split("/");
  return parts.map((_, index) => ({
    ref: parts.slice(0, parts.length - index).join("/"),
    path: joinPath(...parts.slice(parts.length - index)) || undefined,
  }));
}

function subPath(typed: string | undefined): string | undefined {
  const path = innerPath(typed?.replace(/^\/+/, "") ?? "");
  if (path === undefined)
    throw new KitbagError(
      "UNSAFE_PATH",
      `the path "${typed}" leads outside the source`,
      'spell it without ".."',
    );
  return path || undefined;
}

const invalid = (text: string, why: string): KitbagError =>
  new KitbagError("SOURCE_INVALID", `${JSON.stringify(masked(text))} ${why}`);

/** Text that did not parse may hold a password anywhere before its last "@". */
const masked = (text: string): string => text.replace(/^(\w[\w+]*:\/\/)?.*:.*@/s, "$1***@");
