// Preloaded into the warm-up run, to report the process's peak resident memory in KB.
process.on("exit", () => {
  require("node:fs").writeFileSync(process.env.PEAK_FILE, String(process.resourceUsage().maxRSS));
});
