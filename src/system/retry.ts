import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Runs `work` until it succeeds. After each failure, `delayAfter` gives the milliseconds to wait before the next attempt,
 * or `undefined` to give up and throw that failure. Attempts count from 1. The signal ends a wait, with its reason.
 */
export async function retrying<T>(
  work: (attempt: number) => Promise<T>,
  delayAfter: (error: unknown, attempt: number) => number | undefined,
  signal?: AbortSignal,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      const delay = delayAfter(error, attempt);
      if (delay === undefined) throw error;
      await sleep(delay, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}
