/**
 * Runs before each test file. A quick run leaves out the tests that are marked as long. Of a table whose rows start
 * programs, it runs only the first row, since nearly all of the suite's time goes into starting them.
 */
import fc from "fast-check";
import { beforeEach } from "vitest";
import { sandboxesMade } from "./sandbox.ts";
import { IS_FULL_RUN } from "./tools.ts";

// KITBAG_TEST_SEED explores other cases; the default keeps every run the same.
fc.configureGlobal({ seed: Number(process.env.KITBAG_TEST_SEED ?? 1), numRuns: 300 });

/** The rows of one table have the same place in their file. */
const tablesWithSandbox = new Set();

if (!IS_FULL_RUN)
  beforeEach(({ task, skip }) => {
    const table = `${task.suite?.id} ${task.location.line}:${task.location.column}`;
    skip(task.tags.includes("long"), "a long test, which `npm run test:full` runs");
    skip(tablesWithSandbox.has(table), "a later row of a table, which `npm run test:full` runs");
    const before = sandboxesMade();
    return () => {
      if (sandboxesMade() > before) tablesWithSandbox.add(table);
    };
  });
