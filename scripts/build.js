/**
 * Bundles src/ into dist/. Every dynamic import becomes a chunk of its own, so a command loads
 * only what it uses, and the package needs no dependencies at run time.
 */
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

rmSync(dist, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { kitbag: "src/cli/main.ts" },
  outdir: dist,
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  metafile: true,
  define: { KITBAG_VERSION: JSON.stringify(version) },
  // The bundled CommonJS libraries require Node's own modules.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
});
chmodSync(join(dist, "kitbag.js"), 0o755);

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
);
const notices = [...new Set(bundled)].sort().map((folder) => {
  const read = (file) => readFileSync(join(root, folder, file), "utf8");
  const { name, license } = JSON.parse(read("package.json"));
  const file = readdirSync(join(root, folder)).find((entry) => /^licen[cs]e/i.test(entry));
  return `== ${name} (${license}) ==\n\n${file ? read(file) : ""}`;
});
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), notices.join("\n"));
