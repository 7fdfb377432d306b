/** What a person sees, in a real terminal (tmux) and real shells. */
import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { zip } from "./support/archives.ts";
import { everywhere, pack } from "./support/packages.ts";
import { BIN, link, Sandbox, skills } from "./support/sandbox.ts";
import { serveFiles, serveGit } from "./support/servers.ts";
import { need, works } from "./support/tools.ts";
import { alpha, FILE, UPSTREAM, withAlpha } from "./support/upstream.ts";

async function terminal(context, box, shell = "bash --norc") {
  for (const [program, flag] of [
    ["tmux", "-V"],
    [shell.split(" ")[0], "--version"],
  ])
    need(context, works(program, flag), program);
  box.write({ "../bin/kitbag": link(BIN) });
  const env = {
    ...box.env,
    PATH: join(box.root, "bin") + delimiter + box.env.PATH,
    LANG: "C.UTF-8",
    HISTFILE: "",
  };
  const tmux = (...args) =>
    execFileSync("tmux", ["-S", join(box.root, "tmux"), ...args], {
      env,
      cwd: box.project,
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-x", "100", "-y", "40", shell);
  onTestFinished(() => tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p");
  return {
    screen,
    type: (...keys) => tmux("send-keys", ...keys),
    sees: (pattern) => expect.poll(screen, { timeout: 60_000 }).toMatch(pattern),
  };
}

test("the pickers search, and preselect the installed clients", async (context) => {
  const box = new Sandbox({ ...skills("src/alpha", "src/beta", "src/gamma"), "~/.codex/config.toml": "" });
  const { type, sees, screen } = await terminal(context, box);
  type("kitbag add ./src", "Enter");
  await sees(/Which skills[\s\S]*gamma/);
  type("gam");
  await sees(/1 match/);
  expect(screen()).not.toContain("beta");
  type("Tab", "Enter");
  await sees(/For which clients[\s\S]*codex/);
  type("Enter");
  await sees(/1 added/);
  expect(box.names(".agents/skills")).toEqual(["gamma"]);
});

test("cancelling a picker changes nothing", async (context) => {
  const box = new Sandbox(skills("src/alpha", "src/beta"));
  const { type, sees } = await terminal(context, box);
  type("kitbag add ./src; echo exit=$?", "Enter");
  await sees(/Which skills/);
  type("C-c");
  await sees(/exit=1/);
  expect(box.names(".")).toEqual(["src"]);
});

test("a slow download shows progress, which is then erased", async (context) => {
  const box = new Sandbox();
  const archive = zip(skills("alpha"));
  const files = {};
  const asked = new Promise((answer) => (files["/a.zip"] = (_request, response) => answer(response)));
  const { type, sees, screen } = await terminal(context, box);
  type(`kitbag add ${(await serveFiles(files)).url}/a.zip -a codex`, "Enter");
  const response = await asked;
  response.writeHead(200, { "content-length": archive.length }).write(archive.subarray(0, 100));
  await sees(/Downloading .* 100 B of/);
  response.end(archive.subarray(100));
  await sees(/1 added/);
  expect(screen()).not.toContain("Downloading");
});

test("git may ask a person for a password", async (context) => {
  const box = new Sandbox();
  box.repo(skills("alpha"), "hosted/kit.git");
  const { type, sees } = await terminal(context, box);
  type(
    `kitbag add ${(await serveGit(join(box.root, "hosted"), "me:made-up")).url}/kit.git -a codex`,
    "Enter",
  );
  await sees(/Username for/);
  type("me", "Enter");
  await sees(/Password for/);
  type("made-up", "Enter");
  await sees(/1 added/);
});

test.for([
  ["bash --norc", 'eval "$(kitbag completion bash)"'],
  ["zsh -f", 'autoload compinit; compinit -u; eval "$(kitbag completion zsh)"'],
  ["fish --no-config", "kitbag completion fish | source"],
])("%s completes commands, installed names, flags, clients and paths", async ([shell, setUp], context) => {
  const box = new Sandbox(skills("sources/alphabet"));
  await box.add("./sources");
  const { type, sees } = await terminal(context, box, shell);
  type(`${setUp}; echo ready$HOME`, "Enter");
  await sees(/ready\//);
  for (const [typed, completed] of [
    ["kitbag remo", /kitbag remove/],
    ["alp", /remove alphabet/],
    ["--dry", /--dry-run/],
    ["-a github-c", /github-copilot/],
    ["-C sour", /-C sources\//],
  ]) {
    type("--", typed, "Tab");
    await sees(completed);
  }
});

test("each command that a package brings is asked for, and Enter alone says no", async (context) => {
  const tools = Object.fromEntries(
    ["one", "two"].map((name) => [`kb-${name}`, { install: everywhere(`touch ran-${name}`) }]),
  );
  const box = new Sandbox(pack("skills/a", { strawpot: { tools }, mcp: { s: { command: "serve" } } }));
  const { type, sees } = await terminal(context, box);
  type("kitbag add ./skills -a claude; echo exit $?", "Enter");
  await sees(/serve[\s\S]*Give s to your clients/);
  type("y");
  await sees(/2 added[\s\S]*touch ran-one[\s\S]*Run this command/);
  type("Enter");
  await sees(/touch ran-two[\s\S]*Run this command/);
  type("y");
  await sees(/exit 0/);
  expect([".mcp.json", "ran-one", "ran-two"].map(box.exists)).toEqual([true, false, true]);
});

test("update shows its summary and asks, and a conflict offers the three ways on", async (context) => {
  const { box, repo, change } = await withAlpha();
  change("One.", "Mine.");
  repo.commit({ [UPSTREAM]: alpha({ one: "Theirs.", three: "New." }), "skills/alpha/new.sh": "x" });
  const { type, sees } = await terminal(context, box);
  type("kitbag update; echo first $?", "Enter");
  await sees(/new scripts and executables: new.sh[\s\S]*Update 1 package/);
  type("Enter");
  await sees(/first 1/);
  expect(box.read(FILE)).toBe(alpha({ one: "Mine." }));
  type("clear; kitbag update; echo second $?", "Enter");
  await sees(/^(?![\s\S]*first 1)[\s\S]*Update 1 package/);
  type("y");
  await sees(/Keep mine[\s\S]*Take theirs[\s\S]*Merge by hand/);
  type("Down", "Enter");
  await sees(/second 0/);
  expect(box.read(FILE)).toBe(alpha({ one: "Mine.", three: "New." }));
});
