/** Takes the README's pictures from the built binary: a terminal as SVG, and a package's page in Chromium. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "kitbag-pictures-"));
const options = {
  cwd: join(scratch, "project"),
  env: { PATH: process.env.PATH, HOME: scratch },
  encoding: "utf8",
  stdio: ["ignore", "pipe", "ignore"],
};
const kitbag = (line) => [process.execPath, [here("dist/kitbag.cjs"), ...line.split(" ")], options];
cpSync(here("examples"), join(options.cwd, "examples"), { recursive: true });
mkdirSync(here("docs/pictures"), { recursive: true });

const lines = ["add ./examples -s release-manager -a claude-code codex -y", "list --tree"].flatMap((line) => [
  `$ kitbag ${line}`,
  ...execFileSync(...kitbag(line))
    .trimEnd()
    .split("\n"),
]);
const COLOURS = { $: "#f0f3f6", "+": "#7ee2a8" };
const [width, height] = [Math.max(...lines.map(({ length }) => length)) * 8 + 32, lines.length * 19 + 28];
const rows = lines.map(
  (line, row) =>
    `<text x="16" y="${row * 19 + 28}" fill="${COLOURS[line[0]] ?? "#b4bdc8"}" xml:space="preserve">${line.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`,
);
writeFileSync(
  here("docs/pictures/terminal.svg"),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13">
<title>kitbag add</title>
<rect width="100%" height="100%" rx="8" fill="#14181d"/>
${rows.join("\n")}
</svg>
`,
);

const server = spawn(...kitbag("serve --examples"));
const browser = await chromium.launch({
  executablePath: process.env.KITBAG_TEST_CHROMIUM ?? "/usr/bin/chromium",
});
try {
  const [url] = /http\S+/.exec(await once(server.stdout, "data"));
  const page = await browser.newPage({ viewport: { width: 1100, height: 680 } });
  await page.goto(`${url}/packages/role/release-manager`);
  await page.screenshot({ path: here("docs/pictures/package.png") });
} finally {
  await browser.close();
  server.kill();
  await once(server, "exit");
  rmSync(scratch, { recursive: true });
}
