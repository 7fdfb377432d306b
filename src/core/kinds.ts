export interface Kind {
  /** The file that makes a folder a package of this kind. */
  readonly entry: string;
  /** The kind's table in the manifest and the lock. */
  readonly table: string;
}

export const KINDS = {
  skill: { entry: "SKILL.md", table: "skills" },
} as const satisfies Record<string, Kind>;

export type KindName = keyof typeof KINDS;
export const KIND_NAMES = Object.keys(KINDS) as KindName[];

export const ENTRY_FILES: readonly string[] = Object.values(KINDS).map(({ entry }) => entry);

/** Each kind has its own namespace, so a package is known by both. */
export type PackageId = `${KindName}:${string}`;

export interface Named {
  readonly kind: KindName;
  readonly name: string;
}

export const idOf = ({ kind, name }: Named): PackageId => `${kind}:${name}`;

/** Reads `name` or `kind:name`. */
export function splitId(text: string): { kind?: KindName; name: string } {
  const kind = KIND_NAMES.find((candidate) => text.startsWith(`${candidate}:`));
  return kind ? { kind, name: text.slice(kind.length + 1) } : { name: text };
}
