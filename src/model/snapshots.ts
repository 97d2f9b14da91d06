import { RirekiError } from './errors.ts';
import type { PitSettings } from './settings.ts';
import { fromMicros, type Instant, later, parseDuration, parseTime, toMicros } from './time.ts';
import { grouped } from './words.ts';
import { fromWallClock, offsetAt } from './zones.ts';

export const MAX_SNAPSHOTS = 10_000;

/** The start of the hour, day or month that `wallClock` is in, or of the one that is `back` periods earlier. */
function boundary(wallClock: Date, every: PitSettings['every'], back: number): Date {
  const date = new Date(wallClock);
  date.setUTCHours(every === 'hour' ? date.getUTCHours() - back : 0, 0, 0, 0);
  if (every === 'day') date.setUTCDate(date.getUTCDate() - back);
  if (every === 'month') date.setUTCMonth(date.getUTCMonth() - back, 1);
  return date;
}

/** A PIT table's snapshot times until `now`, oldest first. They begin at its `from`, or else at the history's start. */
export function snapshotTimes(
  name: string,
  { every, from, keep }: PitSettings,
  { zone, start, now }: { zone: string; start?: Instant; now: Instant },
): Instant[] {
  const first = from === undefined ? start : parseTime(from, zone, `pit ${name}: from`);
  if (!first) return [];
  const isCount = /^\d+$/.test(String(keep));
  const expired =
    keep === undefined || isCount ? undefined : later(now, BigInt(-parseDuration(keep, `pit ${name}: keep`)) * 1000n);
  const micros = toMicros(now);
  const wallClock = new Date(Number((micros + offsetAt(micros, zone)) / 1000n));
  const times = new Set<Instant>();
  for (let back = 0; !isCount || times.size < Number(keep); back++) {
    const time = fromMicros(fromWallClock(BigInt(boundary(wallClock, every, back).getTime()) * 1000n, zone));
    if (time < first || (expired && time <= expired)) break;
    // In an hour that the clocks repeat, its start is read as the second one, which may still be in the future.
    if (time <= now) times.add(time);
    if (times.size > MAX_SNAPSHOTS) {
      throw new RirekiError(
        'limit',
        `The PIT ${name} would have more than ${grouped(MAX_SNAPSHOTS)} snapshots. Give it a later \`from\`, a \`keep\`, or a longer \`every\`.`,
      );
    }
  }
  return [...times].reverse();
}
