import { defineConfig } from "vitest/config";

/** These replace modules, so they cannot share a process with other files. */
const WITH_MOCKS = ["test/fuzz.test.ts", "test/new-kinds.test.ts"];

export default defineConfig(({ mode }) => {
  // `npm test` asks for a quick run, which `test/support/setup.ts` describes.
  const isQuick = mode === "quick" && !process.env.KITBAG_TEST_ALL;
  const project = (name, test) => ({ extends: true, mode, test: { name, ...test } });
  return {
    test: {
      projects: [
        project("kitbag", {
          include: ["src/**/*.test.ts", "test/**/*.test.ts"],
          exclude: WITH_MOCKS,
          isolate: !isQuick,
        }),
        project("with mocks", { include: WITH_MOCKS }),
      ],
      env: { KITBAG_TEST_QUICK: isQuick ? "1" : "" },
      tags: [{ name: "long", description: "It takes several seconds, so a quick run leaves it out." }],
      includeTaskLocation: isQuick,
      setupFiles: ["test/support/setup.ts"],
      // Only to end a hang: no test asserts on time.
      testTimeout: 120_000,
      hookTimeout: 60_000,
      maxWorkers: "100%",
      reporters: ["./test/support/short-reporter.ts"],
      silent: "passed-only",
    },
  };
});
