/** What some tests need from the machine. Without it they skip with a message, unless KITBAG_TEST_ALL forbids that. */
import { spawnSync } from "node:child_process";

export const works = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;

export function need(context, present, what) {
  if (present) return;
  if (process.env.KITBAG_TEST_ALL) throw new Error(`this run must not skip tests, but it lacks ${what}`);
  skip(context, `needs ${what}`);
}

/** The report lists each reason once. */
export const skip = (context, why) => context.skip(why);

/** In a quick run, as `npm test` makes, the long sweeps take only a sample. */
export const IS_FULL_RUN = !process.env.KITBAG_TEST_QUICK;

/** How many steps a sweep goes on by. */
export const STRIDE = IS_FULL_RUN ? 1 : 16;

/** Every item in a full run, and otherwise about `size` of them, evenly spread and with the first and the last. */
export function sample(items, size = 4) {
  const all = [...items];
  const step = IS_FULL_RUN ? 1 : Math.ceil(all.length / (size - 1));
  return all.filter((_, at) => at % step === 0 || at === all.length - 1);
}

/** Arguments for `unshare` that give a new namespace, as root or through a user namespace. */
export const unshare = (kind) => [...(process.getuid?.() === 0 ? [] : ["--map-root-user"]), kind];
