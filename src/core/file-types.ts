/** What a file is, by its content wherever that can tell. */
import type { TreeFile } from "./tree.ts";

const SCRIPT =
  /\.(sh|bash|zsh|fish|py|js|mjs|cjs|ts|mts|cts|rb|pl|php|lua|r|ps1|psm1|bat|cmd|vbs|applescript)$/i;
const OTHER_CODE =
  /\.(pyc|go|rs|swift|scpt|exe|dll|so|dylib|jar|wasm)$|(^|\/)(Makefile|justfile|package\.json)$/i;

/** By the first four bytes, in hexadecimal. */
const MAGIC: readonly (readonly [RegExp, string])[] = [
  [/^7f454c46/, "an ELF program"],
  [/^(feedfac[ef]|c[ef]faedfe)/, "a Mach-O program"],
  [/^cafebab[ef]/, "a Mach-O program or a Java class"],
  [/^4d5a/, "a Windows program"],
  [/^0061736d/, "WebAssembly"],
  [/^..0[a-f]0d0a/, "Python bytecode"],
];

/** What kind of compiled program these bytes are, if they are one. */
export function compiledAs(bytes: Buffer): string | undefined {
  // Text may begin with "MZ", but holds no NUL.
  if (bytes[0] !== 0x7f && !bytes.subarray(0, 64).includes(0)) return undefined;
  const head = bytes.toString("hex", 0, 4);
  return MAGIC.find(([magic]) => magic.test(head))?.[1];
}

export const isScript = ({ path, bytes }: TreeFile): boolean =>
  SCRIPT.test(path) || (bytes[0] === 0x23 && bytes[1] === 0x21);

export const canRun = (file: TreeFile | undefined): boolean =>
  file !== undefined &&
  (file.executable || isScript(file) || OTHER_CODE.test(file.path) || compiledAs(file.bytes) !== undefined);

/** The only files that the policy `text-only` admits. */
export const TEXT_TYPES = [".md", ".txt", ".json", ".yaml", ".yml", ".toml"];

/** A file of variables, which is no example of one. */
export const isEnvFile = (path: string): boolean =>
  /(^|\/)(\.env(rc|~|[._-][^/]+)?(\/|$)|[^/]+\.env$)/i.test(path) &&
  !/(example|sample|template)[^/]*$/i.test(path);
