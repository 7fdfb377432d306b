/** `kitbag new`: the entry file of a new package, with the optional keys of its kind as comments. */
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { checkEntry } from "../check/check-entry.ts";
import { isPortableName } from "../check/rules.ts";
import { KitbagError } from "../core/errors.ts";
import { withName } from "../core/frontmatter.ts";
import { ENTRY_FILES, KINDS, type KindName, type Named } from "../core/kinds.ts";
import { absolutePath, isFolderName } from "../core/paths.ts";
import { yamlValue } from "../core/subagent.ts";
import { oneLine } from "../core/text.ts";
import type { Context } from "../host/context.ts";
import { exists, ioError, makeFolder } from "../host/files.ts";

interface Template {
  readonly description: string;
  /** Below `metadata.strawpot`. */
  readonly optional?: string;
  readonly body: string;
}

const ENV = "env:\n  SERVICE_TOKEN:\n    required: true\n    description: What it is for";

const TEMPLATES: Readonly<Partial<Record<KindName, Template>>> = {
  skill: {
    description: "Say what this skill does, then when to use it, in the words that a user would say.",
    optional: "dependencies:\n  - another-skill",
    body: `## Steps

1. Say what to do first, and what to ask if something is missing.
2. Say how to check the result.

Keep this file short, since all of it loads when the skill starts. Put detail in a references
folder and programs in a scripts folder, and name each file here with when to use it.`,
  },
  role: {
    description: "Say what this role is responsible for, and when to hand work to it.",
    optional: "dependencies:\n  skills:\n    - a-skill\n  roles:\n    - another-role",
    body: "Say who this is, what they decide alone, what they hand on, and what they report back.",
  },
  agent: {
    description: "Say which AI platform this agent connects StrawPot to.",
    optional: `bin:\n  macos: my-wrapper\n  linux: my-wrapper\nparams:\n  model:\n    type: string\n    description: The model to use\n${ENV}`,
    body: "Say how the agent is set up and started.",
  },
  memory: {
    description: "Say what is kept here, and when an agent should read it.",
    body: "Write down what should outlast a conversation: decisions, conventions and their reasons.",
  },
  integration: {
    description: "Say which service this connects StrawPot to.",
    optional: ENV,
    body: "Say how the service is set up, and what the integration may do there.",
  },
};

/** `typed` is the package's name, or a path that ends in it. Gives the file that it wrote. */
export function scaffold(
  ctx: Context,
  kind: KindName,
  typed: string,
  description?: string,
): Named & { file: string } {
  const folder = absolutePath(typed, ctx.cwd, ctx.home);
  const name = basename(folder);
  if (!isPortableName(name) || !isFolderName(name)) {
    const slug = name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 64)
      .replace(/^-|-$/g, "");
    const hint = `use at most 64 of a-z, 0-9 and single hyphens${slug && slug !== name ? `, as in ${slug}` : ""}`;
    throw new KitbagError("USAGE", `"${name}" cannot be a package's name on every system`, hint);
  }
  const taken = ENTRY_FILES.find((entry) => exists(join(folder, entry)));
  if (taken)
    throw new KitbagError("NAME_CONFLICT", `${join(typed, taken)} exists already`, "choose another name");
  const template = TEMPLATES[kind] as Template;
  const comments = template.optional
    ? ["metadata:", "  strawpot:", ...template.optional.split("\n").map((line) => `    ${line}`)]
    : [];
  const title = name.replace(/^./, (first) => first.toUpperCase()).replaceAll("-", " ");
  const said = description === undefined ? template.description : yamlValue(oneLine(description));
  const text = [
    "---",
    `description: ${said}`,
    ...comments.map((line) => `# ${line}`),
    "---",
    "",
    `# ${title}`,
    "",
    template.body,
    "",
  ];
  const bytes = withName(Buffer.from(text.join("\n")), name);
  const [fault] = checkEntry(bytes, name, kind).findings;
  if (fault) throw new KitbagError("USAGE", fault.message, fault.rule.fix);
  const file = join(folder, KINDS[kind].entry);
  try {
    makeFolder(folder);
    writeFileSync(file, bytes, { flag: "wx" });
  } catch (error) {
    throw ioError(error, `write ${file}`);
  }
  return { kind, name, file };
}
