/** Tidying that must happen even when the user interrupts the command. */

const pending = new Set<() => void>();

/** Runs `tidy` if the process ends before the returned function is called. Later ones run first. */
export function onEarlyExit(tidy: () => void): () => void {
  pending.add(tidy);
  return () => pending.delete(tidy);
}

/**
 * With a handler in place a signal waits for the event loop, so it never cuts the synchronous swap
 * of a transaction short.
 */
export function tidyOnExit(): void {
  process.on("exit", () => {
    for (const tidy of [...pending].reverse()) tidy();
  });
  for (const [signal, number] of Object.entries({ SIGHUP: 1, SIGINT: 2, SIGTERM: 15 })) {
    process.on(signal, () => process.exit(128 + number));
  }
}

let lastBreath = Date.now();

/** Lets signals and timers through now and then, from a loop that is otherwise synchronous. */
export async function breathe(): Promise<void> {
  if (Date.now() - lastBreath < 50) return;
  await new Promise((resolve) => setImmediate(resolve));
  lastBreath = Date.now();
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** A gate that lets at most `width` jobs run at once, in the order that they arrive. */
export function limiter(width: number): <T>(job: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = width;
  return async (job) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await job();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free++;
    }
  };
}
