import fc from "fast-check";

// KITBAG_TEST_SEED explores other cases; the default keeps every run the same.
fc.configureGlobal({ seed: Number(process.env.KITBAG_TEST_SEED ?? 1), numRuns: 300 });
