/** The benchmark's tables for single parts of kitbag, which no peer has. Each runs in a process of its own. */
import { spawnSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

/** `text` is a folder of real skills, or of generated ones. */
export function partTables({ node, here, peer, scratch, runs, median, startUp, text }) {
  function call(...args) {
    const { status, stdout, stderr } = spawnSync(node, args, {
      env: { HOME: scratch },
      encoding: "utf8",
      maxBuffer: 1 << 30,
    });
    if (status !== 0 && stdout === "") throw new Error(stderr);
    return JSON.parse(stdout);
  }
  function script(name, ...args) {
    const outfile = join(scratch, `${name}.cjs`);
    if (!existsSync(outfile))
      buildSync({
        entryPoints: [here(`${name}.js`)],
        outfile,
        bundle: true,
        platform: "node",
        logLevel: "error",
      });
    return call(outfile, ...args);
  }
  const repeated = (measure, times = runs) => Array.from({ length: times }, measure);
  const percent = (share) => `${(share * 100).toFixed(1)}%`;

  return [
    {
      header: ["resolve 1,000 packages of 20 versions", "solver", "one Node start-up", "solver / start-up"],
      rows: () =>
        ["newest fits", "a third held back"].map((shape) => {
          const pairs = repeated(() => [script("resolve", shape), startUp()]);
          const [solver, bare] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
          return [shape, solver.toFixed(0), bare.toFixed(0), (solver / bare).toFixed(1)];
        }),
    },
    {
      header: ["scan the corpus's text", "MB", "MB/s, first pass", "MB/s, later passes"],
      rows() {
        const all = repeated(() => script("scan", text()), 5);
        return [
          [
            "in memory",
            ...["megabytes", "first", "later"].map((key) => median(all.map((one) => one[key])).toFixed(0)),
          ],
        ];
      },
    },
    {
      header: ["scan one line of", "1 MB", "10 MB", "ratio"],
      rows: () =>
        script("scan").map(([name, small, large]) => [
          name,
          small.toFixed(0),
          large.toFixed(0),
          (large / small).toFixed(1),
        ]),
    },
    {
      header: ["check", "packages", "ms", "ms a package"],
      rows: () =>
        [1, 10].map((copies) => {
          const folder = join(scratch, `check-${copies}`);
          for (let copy = 0; copy < copies; copy++)
            cpSync(text(), join(folder, String(copy)), { recursive: true });
          const all = repeated(() => {
            const started = performance.now();
            const { packages } = call(here("../dist/kitbag.cjs"), "check", folder, "--json");
            return [packages.length, performance.now() - started];
          }, 3);
          const [[packages], ms] = [all[0], median(all.map((one) => one[1]))];
          return [`${copies} x the corpus`, packages, ms.toFixed(0), (ms / packages).toFixed(2)];
        }),
    },
    {
      header: [
        "token estimate against o200k_base",
        "texts",
        "median error",
        "95th percentile",
        "error of the sum",
      ],
      rows: () =>
        script("tokens", text(), peer("gpt-tokenizer/cjs/encoding/o200k_base.js")).map(
          ([name, count, ...errors]) => [name, count, ...errors.map(percent)],
        ),
    },
  ];
}
