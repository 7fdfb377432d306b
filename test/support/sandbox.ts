/** An empty project, home folder and cache for one test, and the built binary to run in them. */
import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, onTestFinished } from "vitest";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(CHECKOUT, "dist/kitbag.cjs");

export const skill = (name, body = "v1", description = "Test skill.") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
export const executable = (content) => ({ content, mode: 0o755 });
export const link = (to) => ({ link: to });

/** Skills named for their folders, as a map of files. */
export const skills = (...folders) =>
  Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skill(folder.split("/").at(-1))]));

export function writeFiles(root, files) {
  for (const [path, value] of Object.entries(files)) {
    const file = resolve(root, path);
    fs.mkdirSync(dirname(file), { recursive: true });
    if (typeof value.link === "string") fs.symlinkSync(value.link, file);
    else fs.writeFileSync(file, value.content ?? value);
    if (value.mode) fs.chmodSync(file, value.mode);
  }
}

/** Every file and link below `root` with its bytes and executable bit, and every empty folder. */
export function snapshot(root, skip = [".git"], prefix = "") {
  const found = {};
  if (!fs.existsSync(root)) return found;
  for (const entry of fs.readdirSync(root, { withFileTypes: true })) {
    const [path, name] = [join(root, entry.name), prefix + entry.name];
    if (skip.includes(name)) continue;
    if (entry.isSymbolicLink()) found[name] = `-> ${fs.readlinkSync(path)}`;
    else if (entry.isFile())
      found[name] = (fs.statSync(path).mode & 0o100 ? "x " : "- ") + fs.readFileSync(path, "latin1");
    else if (fs.readdirSync(path).length === 0) found[name] = "empty folder";
    else Object.assign(found, snapshot(path, skip, `${name}/`));
  }
  return found;
}

export function start(command, args, { stdin = "ignore", ...options }) {
  const child = spawn(command, args, { ...options, stdio: [stdin, "pipe", "pipe"] });
  const done = new Promise((finish, fail) => {
    const text = { stdout: "", stderr: "" };
    for (const name of Object.keys(text))
      child[name].setEncoding("utf8").on("data", (part) => (text[name] += part));
    child.on("error", fail).on("close", (code, signal) => finish({ code, signal, ...text }));
  });
  return { child, done };
}

export function scratch(parent = tmpdir()) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(parent, "kitbag-test-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

const words = (args) => args.flatMap((arg) => (Array.isArray(arg) ? arg : arg.split(" ")));

let made = 0;
export const sandboxesMade = () => made;

export class Sandbox {
  /** In the methods that run kitbag, a string is split at spaces and an array is passed as it is. */
  constructor(files = {}) {
    made++;
    this.root = scratch();
    this.project = join(this.root, "project");
    this.home = join(this.root, "home");
    this.cwd = this.project;
    this.env = { PATH: process.env.PATH, HOME: this.home, GIT_CONFIG_NOSYSTEM: "1" };
    for (const folder of [this.project, this.home]) fs.mkdirSync(folder);
    this.write(files);
  }

  path = (path) => resolve(this.project, path.replace(/^~/, this.home));
  read = (path) => fs.readFileSync(this.path(path), "utf8");
  exists = (path) => fs.lstatSync(this.path(path), { throwIfNoEntry: false }) !== undefined;
  names = (path) => (this.exists(path) ? fs.readdirSync(this.path(path)).sort() : []);
  files = (path) => snapshot(this.path(path));
  append = (path, text) => fs.appendFileSync(this.path(path), text);
  edit = (path, change) => fs.writeFileSync(this.path(path), change(this.read(path)));
  write = (files) =>
    writeFiles(
      "/",
      Object.fromEntries(Object.entries(files).map(([path, value]) => [this.path(path), value])),
    );

  delete(...paths) {
    for (const path of paths) fs.rmSync(this.path(path), { recursive: true });
  }

  /** The project and the home folder, without the cache. */
  everything() {
    const home = snapshot(this.home, [".kitbag/cache"]);
    return {
      project: snapshot(this.project),
      home: Object.entries(home).filter(([path]) => path !== ".kitbag"),
    };
  }

  git(cwd, ...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"];
    return execFileSync("git", [...identity, ...words(args)], {
      cwd,
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  gitConfig(key, value) {
    this.git(this.root, ["config", "--global", "--add", key, value]);
  }

  repo(files, name = "repo") {
    const dir = join(this.root, name);
    fs.mkdirSync(dir, { recursive: true });
    const git = (...args) => this.git(dir, ...args);
    const commit = (changes) => {
      writeFiles(dir, changes);
      git("add -Af");
      git("commit -q --allow-empty -m change");
      return git("rev-parse HEAD");
    };
    git("init -q -b main");
    return { dir, url: pathToFileURL(dir).href, git, commit, first: commit(files) };
  }

  /** Another machine that has only these files of this project. */
  teammate(paths = ["kitbag.toml", "kitbag.lock"]) {
    const other = new Sandbox();
    for (const path of paths)
      fs.cpSync(this.path(path), other.path(path), { recursive: true, verbatimSymlinks: true });
    return other;
  }

  start(args, { node = [], env = {}, ...options } = {}) {
    return start(process.execPath, [...node, BIN, ...words(args)], {
      cwd: this.cwd,
      env: { ...this.env, ...env },
      ...options,
    });
  }

  run = (...args) => this.start(args).done;

  async ok(...args) {
    const result = await this.run(...args);
    expect(result.code, result.stderr || result.stdout).toBe(0);
    return result;
  }

  json = async (...args) => JSON.parse((await this.ok(...args, "--json")).stdout);
  add = (...args) => this.ok("add", ...withDefaults(args));
  refusesAdd = (...args) => this.refuses("add", ...withDefaults(args));

  async states(...args) {
    return Object.fromEntries(
      (await this.json("list", ...args)).packages.map(({ name, state }) => [name, state]),
    );
  }

  /** Exit 1, a next step, no stack trace and no change anywhere. Gives stderr. */
  async refuses(...args) {
    const before = this.everything();
    const { code, stderr } = await this.run(...args);
    expect(code, stderr).toBe(1);
    expect(stderr).toMatch(/^error\[(?!INTERNAL)\w+\]: [\s\S]*\nhint: \S/m);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(this.everything()).toEqual(before);
    return stderr;
  }

  /** The installed folder has the source's paths, bytes and executable bits, and nothing more. */
  expectInstalled(target, source) {
    expect(Object.keys(this.files(source))).toContain("SKILL.md");
    expect(snapshot(this.path(target), [])).toEqual(this.files(source));
  }
}

const withDefaults = (args) => [...args, words(args).includes("-a") ? "-y" : "-y -a claude-code"];
