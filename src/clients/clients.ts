/**
 * Every client that kitbag installs for, as plain data.
 *
 * A path starts with `~` (the home folder), `.` (the project), `%` (this system's folder for settings) or
 * `$VARIABLE`; `a|b` is `a` where its variable is set, else `b`. Each list of skill folders starts with the
 * one that the client gets when chosen alone; it reads the others too, which lets several share one copy.
 */
import { KitbagError } from "../core/errors.ts";
import { didYouMean } from "../core/text.ts";

/** In a skill's folder, the file that tells Codex how to show the skill and when to choose it. */
export const CODEX_SKILL_FILE = "agents/openai.yaml";

export interface Client {
  readonly aliases?: readonly string[];
  /** Skill folders relative to the project. */
  readonly project: readonly string[];
  /** Skill folders for `--global`; empty where the client has none. */
  readonly user: readonly string[];
  /** The client counts as installed when one of these exists. */
  readonly markers: readonly string[];
  /** kitbag itself makes `ours` in its home folder. If one of those is there, the client counts as installed only with one of `theirs`. */
  readonly sharedHome?: Readonly<Record<"ours" | "theirs", readonly string[]>>;
  /** With this variable set, the client reads only the first of its user folders. */
  readonly isolatedBy?: string;
  /** Earlier names of the first user folder, which the client keeps using while only they exist. */
  readonly formerUser?: readonly string[];
  /** Its own folder may group skills as `<category>/<name>`. */
  readonly categories?: boolean;
  /** It ignores a package that lacks this file, which holds the version. */
  readonly versionFile?: string;
  /** Where it reads how to show a skill, which a compiled workflow has. */
  readonly interfaceFile?: string;
  /** It loads an entry file deeper inside a skill as another skill. */
  readonly loadsNested?: boolean;
  /** What the user must do before it loads a project's skills. */
  readonly trust?: string;
}

/** The client that holds roles, agents, memories and integrations as they are, each in a folder beside its skills. */
export const STRAWPOT = "strawpot";

const SHARED = ".agents/skills";
export const SHARED_FOLDERS = { project: SHARED, user: `~/${SHARED}` } as const;

export const below = (path: string, tail: string): string =>
  path
    .split("|")
    .map((option) => `${option}/${tail}`)
    .join("|");
export const xdg = (tail: string): string => below("$XDG_CONFIG_HOME|~/.config", tail);

/** A client with a folder of its own in the project and in `home`. */
const own = (folder: string, home = `~/${folder}`, ...markers: string[]): Client => ({
  project: [`${folder}/skills`],
  user: [below(home, "skills")],
  markers: markers.length > 0 ? markers : [home],
});

/** A client that reads the shared folder in a project and its own in `home`. */
const sharedInProject = (home: string, ...markers: string[]): Client => own(".agents", home, ...markers);

/** A client that reads the shared folder in both scopes. */
const shared = (...markers: string[]): Client => ({ ...own(".agents"), markers });

const each = (ids: string, row: (id: string) => Client): Record<string, Client> =>
  Object.fromEntries(ids.split(/\s+/).map((id) => [id, row(id)]));

export const GEMINI_HOME = "$GEMINI_CLI_HOME|~";

export const CLIENTS: Readonly<Record<string, Client>> = {
  "claude-code": { ...own(".claude", "$CLAUDE_CONFIG_DIR|~/.claude"), aliases: ["claude"] },
  codex: {
    ...shared("$CODEX_HOME|~/.codex", "/etc/codex"),
    loadsNested: true,
    interfaceFile: CODEX_SKILL_FILE,
  },
  cursor: {
    project: [".cursor/skills", SHARED],
    user: ["~/.cursor/skills", SHARED_FOLDERS.user],
    markers: ["~/.cursor"],
  },
  opencode: {
    project: [".opencode/skills", SHARED, ".claude/skills"],
    user: [`$OPENCODE_CONFIG_DIR/skills|${xdg("opencode/skills")}`, SHARED_FOLDERS.user, "~/.claude/skills"],
    markers: ["$OPENCODE_CONFIG_DIR", xdg("opencode")],
    loadsNested: true,
  },
  "gemini-cli": {
    aliases: ["gemini"],
    project: [SHARED, ".gemini/skills"],
    user: [below(GEMINI_HOME, ".gemini/skills"), below(GEMINI_HOME, SHARED)],
    markers: [below(GEMINI_HOME, ".gemini")],
    trust: "loads a project's skills only in a folder that you have trusted",
  },
  "github-copilot": {
    aliases: ["copilot"],
    project: [SHARED, ".claude/skills", ".github/skills"],
    user: ["$COPILOT_HOME/skills|~/.copilot/skills", SHARED_FOLDERS.user],
    markers: ["$COPILOT_HOME|~/.copilot"],
    isolatedBy: "COPILOT_HOME",
  },
  "hermes-agent": {
    ...own(".hermes", "$HERMES_HOME|~/.hermes"),
    aliases: ["hermes"],
    project: [".hermes/skills", SHARED],
    categories: true,
    trust: "loads a project's skills only after `hermes skills trust`",
  },
  vscode: {
    aliases: ["vs-code"],
    project: [".github/skills", SHARED, ".claude/skills"],
    user: ["~/.copilot/skills", SHARED_FOLDERS.user],
    // Most machines have the editor, so only a project that uses its agent counts.
    markers: ["./.vscode/mcp.json"],
  },
  [STRAWPOT]: {
    ...own(".strawpot", "$STRAWPOT_HOME|~/.strawpot"),
    versionFile: ".version",
    sharedHome: {
      ours: ["agents", "memories", "integrations"],
      theirs: ["skills", "roles", "strawpot.toml", "strawpot.lock"],
    },
  },
  "generic-agent-skills": shared(),
  "codex-legacy": {
    ...sharedInProject("$CODEX_HOME|~/.codex"),
    markers: [],
    interfaceFile: CODEX_SKILL_FILE,
  },

  ...each(
    `adal aider-desk augment bob codemaker codestudio junie kode lingma mcpjam moxby mux neovate ona
     openhands pochi qoder reasonix roo rovodev terramind tinycloud trae zcode zencoder`,
    (id) => own(`.${id}`),
  ),
  ...each("codebuddy continue jazz", (id) => own(`.${id}`, `~/.${id}`, `~/.${id}`, `./.${id}`)),
  ...each("devin goose", (id) => own(`.${id}`, xdg(id))),
  "autohand-code": own(".autohand", "$AUTOHAND_HOME|~/.autohand"),
  "codearts-agent": own(".codeartsdoer"),
  "command-code": own(".commandcode"),
  cortex: own(".cortex", "~/.snowflake/cortex"),
  crush: own(".crush", "~/.config/crush"),
  forgecode: own(".forge"),
  grok: own(".grok", "$GROK_HOME|~/.grok"),
  "iflow-cli": own(".iflow"),
  "inference-sh": own(".inferencesh"),
  kimchi: own(".kimchi", "~/.config/kimchi/harness", "~/.config/kimchi"),
  "kiro-cli": { ...own(".kiro"), aliases: ["kiro"] },
  "minimax-code": own(".minimax"),
  "mistral-vibe": own(".vibe", "$VIBE_HOME|~/.vibe"),
  "posit-assistant": own(".posit/assistant"),
  "qoder-cn": own(".qoder", "~/.qoder-cn"),
  "qwen-code": own(".qwen"),
  "tabnine-cli": own(".tabnine/agent", "~/.tabnine/agent", "~/.tabnine"),
  "trae-cn": own(".trae", "~/.trae-cn"),
  windsurf: own(".windsurf", "~/.codeium/windsurf"),
  zenflow: own(".zencoder"),

  ...each("cline dexto fx loaf warp", (id) => shared(`~/.${id}`)),
  "kimi-code-cli": shared("~/.kimi-code", "~/.kimi"),
  pi: shared("~/.pi/agent"),
  "sarvam-code": shared("$SARVAM_HOME|~/.sarvam"),
  zed: shared(xdg("zed"), "$APPDATA/Zed"),

  amp: sharedInProject(xdg("agents"), xdg("amp")),
  replit: sharedInProject(xdg("agents"), "./.replit"),
  universal: { ...sharedInProject(xdg("agents")), markers: [] },
  ...each("antigravity antigravity-cli", (id) => sharedInProject(`~/.gemini/${id}`)),
  deepagents: sharedInProject("~/.deepagents/agent", "~/.deepagents"),
  droid: sharedInProject("~/.factory"),
  firebender: sharedInProject("~/.firebender"),
  kilo: sharedInProject("~/.kilo", "~/.kilo", "~/.kilocode"),
  promptscript: { project: [SHARED], user: [], markers: ["./.promptscript", "./promptscript.yaml"] },

  astrbot: own("data", "~/.astrbot/data", "~/.astrbot", "./data/skills"),
  // `./agent` alone is too common a folder to mean Eve.
  eve: { project: ["agent/skills"], user: [], markers: ["./node_modules/eve"] },
  openclaw: {
    project: ["skills"],
    user: ["~/.openclaw/skills"],
    formerUser: ["~/.clawdbot/skills", "~/.moltbot/skills"],
    markers: ["~/.openclaw", "~/.clawdbot", "~/.moltbot"],
  },
};

export const CLIENT_IDS = Object.keys(CLIENTS);

export function clientRow(id: string): Client {
  return CLIENTS[clientId(id)] as Client;
}

/** The id for a typed id or alias. */
function clientId(typed: string): string {
  const wanted = typed.toLowerCase();
  if (Object.hasOwn(CLIENTS, wanted)) return wanted;
  const id = CLIENT_IDS.find((candidate) => CLIENTS[candidate]?.aliases?.includes(wanted));
  if (id) return id;
  const names = CLIENT_IDS.flatMap((candidate) => [candidate, ...(CLIENTS[candidate]?.aliases ?? [])]);
  throw new KitbagError("CLIENT_UNKNOWN", `there is no client "${typed}"${didYouMean(typed, names)}`);
}

/** Ids without aliases or repeats, in one order whatever the typed one was. */
export const clientIds = (typed: readonly string[]): string[] => [...new Set(typed.map(clientId))].sort();
