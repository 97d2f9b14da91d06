/** The as-ofs of a file's stored versions: its commits, or an object's versions. */
import { DAY, fromMicros, now, toMicros } from '../../model/time.ts';
import type { WrittenAsOf } from '../delivery.ts';

export function asOfAt(micros: bigint, origin: WrittenAsOf['origin']): WrittenAsOf {
  return { time: `${fromMicros(micros)}Z`, isDateOnly: false, origin };
}

/**
 * The instants, in microseconds, at which versions take effect, given when each says it was written, oldest first. A
 * version that is not dated after the one before it comes one microsecond after that one. So does one that is dated more
 * than a day from now, because all that follow it would be put off until then.
 *
 *   written    takes effect
 *   10:00:00   10:00:00
 *   10:00:00   10:00:00.000001
 *   09:59:00   10:00:00.000002
 *   11:00:00   11:00:00
 *
 * An instant never depends on later versions, so a later run finds those that it has loaded where it left them.
 */
export function inOrder(written: bigint[]): bigint[] {
  const tomorrow = toMicros(now()) + DAY;
  let last: bigint | undefined;
  return written.map((time) => {
    last = last !== undefined && (time <= last || time > tomorrow) ? last + 1n : time;
    return last;
  });
}
