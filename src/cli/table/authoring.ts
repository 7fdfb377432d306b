/** The commands for people who write packages. */

import { AUTHORED_KINDS } from "../../kinds/kinds.ts";
import { command } from "../command-row.ts";
import { RUN_FLAGS } from "../flags.ts";

const ALLOW_ONCE = ["allow", "let the scanner's findings of this rule pass"] as const;

export const AUTHORING_COMMANDS = [
  command("new", "Start a package that passes `check`", {
    aliases: ["init"],
    argument: ["<kind>", "what to make, such as skill"],
    choices: AUTHORED_KINDS,
    rest: ["<name>", "its name, or a path that ends in its name"],
    flags: ["description"],
    examples: [
      ["new skill release-notes", "writes release-notes/SKILL.md"],
      ["new role roles/reviewer", "in a folder of your choice"],
    ],
    load: async () => (await import("../authoring/authoring.ts")).runNew,
  }),
  command("check", "Find what would keep a package from loading, and what is unsafe in it", {
    aliases: ["lint", "validate"],
    argument: ["[path...]", "packages, or folders that hold them; this folder by default"],
    flags: ["strict", "fix", ["format", "text, json, sarif, or github for annotations"], ALLOW_ONCE],
    examples: [
      ["check", "every package below this folder"],
      ["check my-skill --fix", "mend encodings, quotes and the like"],
      ["check --strict --format github", "in a GitHub workflow"],
    ],
    load: async () => (await import("../authoring/check.ts")).run,
  }),
  command("eval", "Test in your own clients whether a skill triggers, and whether it helps", {
    argument: [
      "[path]",
      "a skill, a folder that holds some, or an installed skill's name; this folder by default",
    ],
    flags: [
      ...RUN_FLAGS,
      ["format", "text, json, junit, markdown or html"],
      "report",
      ["dryRun", "say how many runs it would take, and start none"],
      "agree",
      ["yes", "never ask; it consents to outcome cases, whose prompts drive your clients' tools"],
    ],
    examples: [
      ["eval my-skill", "runs evals/triggers.json and the other cases, on your own account"],
      ["eval my-skill -a claude-code --runs 5", "in one client"],
      ["eval --yes --report evals.xml --report evals.html", "in CI"],
    ],
    load: async () => (await import("../eval/eval.ts")).run,
  }),
  command("pack", "Write packages as a reproducible archive, or as a plugin", {
    argument: ["[path]", "a package, or a folder that holds several; this folder by default"],
    flags: [
      ["out", "a .tar.gz or .zip; for a plugin, also a folder"],
      "plugin",
      "locked",
      "name",
      ["description", "of the plugin"],
      ALLOW_ONCE,
      ["dryRun", "list the files, and write nothing"],
      ["force", "replace a folder that is in the way, and keep it as a backup"],
    ],
    examples: [
      ["pack my-skill", "writes my-skill.tar.gz"],
      ["pack . --plugin --name team-kit", "every skill and role here, for `claude plugin install`"],
      ["pack --plugin --locked", "all that this project has locked"],
    ],
    load: async () => (await import("../authoring/authoring.ts")).runPack,
  }),
  command("budget", "Show what the packages cost in each client's context", {
    flags: [["agent", "only these clients"], "client", "max", ["all", "list every package"], "offline"],
    examples: [
      ["budget", "tokens, caps, what is cut off, and descriptions that compete"],
      ["budget --max 3000", "in CI"],
    ],
    load: async () => (await import("../authoring/budget.ts")).run,
  }),
];
