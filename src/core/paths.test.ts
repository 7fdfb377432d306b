import { posix, win32 } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { absolutePath, folderName, isWithin, recordedPath, windowsCanHold } from "./paths.ts";

test.each([
  ["D:\\work\\app\\.claude\\skills\\alpha", true],
  ["d:\\work\\app\\.claude\\skills\\alpha", true],
  ["D:/work/app/.claude/skills/..alpha", true],
  ["D:\\work\\app\\.claude\\skills-old\\alpha", false],
  ["D:\\work\\app\\.claude\\skills\\..\\alpha", false],
  ["E:\\work\\app\\.claude\\skills\\alpha", false],
])("F38 %s inside the skills folder: %s", (target, inside) => {
  expect(isWithin("D:\\work\\app\\.claude\\skills", target, win32)).toBe(inside);
});

test.each([
  [".\\kits\\alpha", "./kits/alpha", "/work/app/kits/alpha"],
  ["..\\my kits\\alpha", "../my kits/alpha", "/work/my kits/alpha"],
  ["d:\\work\\app\\kits", "./kits", "/work/app/kits"],
  ["D:/work/app", ".", "/work/app"],
])("F38 %s typed on Windows is recorded with / and restores on Linux", (typed, recorded, onLinux) => {
  const project = "D:\\work\\app";
  expect(recordedPath(project, absolutePath(typed, project, "C:\\Users\\me", win32), win32)).toBe(recorded);
  expect(absolutePath(recorded, "/work/app", "/home/me", posix)).toBe(onLinux);
});

test.each([
  ["E:\\kits", "E:/kits"],
  ["\\\\files\\share\\alpha", "//files/share/alpha"],
])("%s has no relative form, and is recorded whole", (path, recorded) => {
  expect(recordedPath("D:\\work", path, win32)).toBe(recorded);
  expect(absolutePath(recorded, "D:\\work", "", win32)).toBe(path);
});

test.each([
  ["Tailwind v4 + shadcn/ui", "Tailwind v4 + shadcn-ui"],
  ['a:b*c?"', "a-b-c--"],
  ["etc.", "etc-"],
  ["con", "con-"],
  ["翻译", "翻译"],
])("the folder for %s is %s", (name, folder) => {
  expect(folderName(name)).toBe(folder);
});

test("any name gives one folder that Windows can hold, and that name gives itself", () => {
  const piece = fc.constantFrom(..."ab./\\: \t\n<|é\u0301", "nul", "COM1");
  fc.assert(
    fc.property(fc.string({ unit: piece }), (name) => {
      const folder = folderName(name);
      expect([windowsCanHold(folder), folder.includes("/"), folderName(folder)]).toEqual([
        true,
        false,
        folder,
      ]);
    }),
  );
});
