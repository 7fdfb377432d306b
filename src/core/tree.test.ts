import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compareText } from "./text.ts";
import { makeTree, treeFile } from "./tree.ts";

const hex = (text) => createHash("sha256").update(text).digest("hex");
const treeOf = (...paths) => makeTree(paths.map((path) => treeFile(path, Buffer.from("x"))));

test("the digest is the one that its definition gives", () => {
  const tree = makeTree([treeFile("run", Buffer.from("b"), true), treeFile("SKILL.md", Buffer.from("a"))]);
  expect(tree.digest).toBe(`sha256:${hex(`644 ${hex("a")} SKILL.md\n755 ${hex("b")} run\n`)}`);
});

test("a name has one digest whether macOS decomposed it or not", () => {
  expect(treeOf("e\u0301", "f").digest).toBe(treeOf("\u00e9", "f").digest);
});

test("paths sort as their UTF-8 bytes do", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "/", "é", "\uFF5E", "😀", "😁") });
  fc.assert(
    fc.property(text, text, (a, b) => {
      expect(Math.sign(compareText(a, b))).toBe(Buffer.compare(Buffer.from(a), Buffer.from(b)));
    }),
  );
});

test.each([
  [["../a"]],
  [["/a"]],
  [["a//b"]],
  [[".git/config"]],
  [["x/.GIT/config"]],
  [["a\nb"]],
  [["a\\b"]],
  [["a.md", "A.md"]],
  [["Docs/a", "docs/b"]],
  [["a", "a/b"]],
  [["e\u0301", "\u00e9"]],
])("%j is refused", (paths) => {
  expect(() => treeOf(...paths)).toThrow(expect.objectContaining({ code: "UNSAFE_PATH" }));
});
