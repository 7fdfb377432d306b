import { expect, test } from "vitest";
import { Secrets } from "./secrets.ts";

test.each(["kitbag", "kitbagmcp"])(
  "a registry's %s_ key is hidden, although no variable holds it",
  (prefix) => {
    expect(new Secrets().hide(`{"key": "${prefix}_${"0f".repeat(32)}"}`)).toBe('{"key": "***"}');
  },
);
