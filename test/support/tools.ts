/** What some tests need from the machine. Without it they skip with a message, unless KITBAG_TEST_ALL forbids that. */
import { spawnSync } from "node:child_process";

export const works = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;

export function need(context, present, what) {
  if (present) return;
  if (process.env.KITBAG_TEST_ALL) throw new Error(`this run must not skip tests, but it lacks ${what}`);
  skip(context, `needs ${what}`);
}

export function skip(context, why) {
  console.warn(`skipped "${context.task.name}": ${why}`);
  context.skip(why);
}

/** Arguments for `unshare` that give a new namespace, as root or through a user namespace. */
export const unshare = (kind) => [...(process.getuid?.() === 0 ? [] : ["--map-root-user"]), kind];
