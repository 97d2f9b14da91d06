/** How the viewer writes times. The server and the page both use this. */
import { DAY, type Instant, instantOf, toMicros, tryParseTime } from '../model/time.ts';
import { offsetAt } from '../model/zones.ts';

const OFFSET = /^(.{10} [\d:.]+)([+-][\d:]+)$/;

/** Whether the zone's clocks show this instant's time twice, because they are put back. */
function isInRepeatedHour(instant: Instant, zone: string): boolean {
  const micros = toMicros(instant);
  const own = offsetAt(micros, zone);
  return [micros - DAY, micros + DAY].some((near) => {
    const other = offsetAt(near, zone);
    return other !== own && offsetAt(micros + own - other, zone) === other;
  });
}

/**
 * A shown time as briefly as it can be typed and still mean the same instant in `zone`. A midnight is its date, a fraction
 * stays, and the offset stays only in the hour that daylight saving repeats.
 */
export function typedTime(shown: string, zone: string): string {
  const [, local = shown, offset] = OFFSET.exec(shown) ?? [];
  const instant = offset && tryParseTime(shown, zone);
  return instant && isInRepeatedHour(instant, zone) ? shown : local.replace(/ 00:00:00$/, '');
}

/** Puts shown times in order, whatever their offsets. Those without one are all taken to be in UTC. */
export function orderOf(shown: string): Instant {
  const [, local = shown] = OFFSET.exec(shown) ?? [];
  return tryParseTime(shown, 'UTC') ?? instantOf(local);
}
