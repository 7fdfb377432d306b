import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "./support/sandbox.ts";

const LAYERS = [
  ["core"],
  ["check", "compile", "config", "host", "merge", "pack", "policy", "protocol", "resolve", "review", "scan"],
  ["sources", "install", "registry", "shelf"],
  ["ops", "mcp", "web"],
  ["server"],
  ["cli", "runner", "browser"],
];

const folderOf = (file) => file.split("/")[0];
const layerOf = (file) => LAYERS.findIndex((folders) => folders.includes(folderOf(file)));
const read = (file) => readFileSync(join(CHECKOUT, "src", file), "utf8");
const files = readdirSync(join(CHECKOUT, "src"), { recursive: true }).filter((file) =>
  /(?<!\.test)\.tsx?$/.test(file),
);
const imports = files.flatMap((from) =>
  [...read(from).matchAll(/(?:from |import\(|require\(|^import )"([^"]+)"/gm)].map(([, name]) => ({
    from,
    name,
    to: name.startsWith(".") ? posix.join(posix.dirname(from), name) : undefined,
  })),
);

test("every source file is in a layer", () => {
  expect(imports.length).toBeGreaterThan(files.length);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
});

test("imports point down or sideways", () => {
  expect(imports.filter(({ from, to }) => to && layerOf(to) > layerOf(from))).toEqual([]);
});

test("no two folders import each other", () => {
  const edges = new Set(
    imports.flatMap(({ from, to }) =>
      to && folderOf(to) !== folderOf(from) ? `${folderOf(from)} ${folderOf(to)}` : [],
    ),
  );
  expect([...edges].filter((edge) => edges.has(edge.split(" ").reverse().join(" ")))).toEqual([]);
});

test("below the sources, only host does I/O", () => {
  const pure = imports.filter(({ from }) => layerOf(from) <= 1 && folderOf(from) !== "host");
  expect(pure.filter(({ name }) => /^node:(?!buffer$|crypto$|path$)/.test(name))).toEqual([]);
});

test("only the command line prints", () => {
  expect(
    files.filter(
      (file) =>
        !["cli", "runner"].includes(folderOf(file)) && /console\.|process\.std(out|err)/.test(read(file)),
    ),
  ).toEqual([]);
});

test("the runner needs nothing but Node", () => {
  const own = imports.filter(({ from }) => folderOf(from) === "runner");
  expect(own.filter(({ name }) => !/^(node:|\.\/)/.test(name))).toEqual([]);
});
