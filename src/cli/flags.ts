/** Every flag, described once. A command lists the ones that it takes. */

export interface Flags {
  readonly global?: boolean;
  readonly dir?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
  readonly agent?: readonly string[];
  readonly client?: readonly string[];
  readonly skill?: readonly string[];
  readonly all?: boolean;
  readonly list?: boolean;
  readonly as?: string;
  readonly category?: string;
  readonly link?: boolean;
  readonly copy?: boolean;
  readonly dryRun?: boolean;
  readonly frozen?: boolean;
  readonly offline?: boolean;
  readonly force?: boolean;
}

export const FLAGS: Readonly<Record<keyof Flags, readonly [spelling: string, meaning: string]>> = {
  global: ["-g, --global", "use your personal packages, not the project's"],
  dir: ["-C, --dir <folder>", "run as if started in this folder"],
  json: ["--json", "print the result as JSON"],
  yes: ["-y, --yes", "never ask; it is no consent to overwrite anything"],
  agent: ["-a, --agent <client...>", "clients to install for; '*' is all of them"],
  client: ["--client <client...>", "the same as --agent"],
  skill: ["-s, --skill <name...>", "skills to take, by name or path; '*' is all of them"],
  all: ["--all", "take every skill in the source"],
  list: ["-l, --list", "show what the source holds, and install nothing"],
  as: ["--as <name>", "install one skill under another name"],
  category: ["--category <name>", "the category folder, for Hermes"],
  link: ["--link", "link to a local folder, so that edits there are live"],
  copy: ["--copy", "install real copies (the default)"],
  dryRun: ["--dry-run", "show what would change, and change nothing"],
  frozen: ["--frozen", "fail rather than change kitbag.toml or kitbag.lock"],
  offline: ["--offline", "use only the cache"],
  force: ["--force", "replace what is in the way; your files go to a backup"],
};

export const clientsOf = ({ agent = [], client = [] }: Flags): string[] => [...agent, ...client];
