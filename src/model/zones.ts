const DAY_MICROS = 86_400_000_000n;
const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(zone: string): Intl.DateTimeFormat {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  formats.set(zone, format);
  return format;
}

/** The zone's name as the engines spell it, or undefined if there is no such zone. */
export function zoneNamed(name: string): string | undefined {
  if (name.toUpperCase() === 'UTC') return 'UTC';
  // Engines disagree on abbreviations and on the sign of bare offsets.
  if (!name.includes('/')) return undefined;
  try {
    const known = formatFor(name).resolvedOptions().timeZone;
    return known.toLowerCase() === name.toLowerCase() || known === 'UTC' ? known : name;
  } catch {
    return undefined;
  }
}

/** How far the zone's clocks are ahead of UTC at a moment, both in microseconds. */
export function offsetAt(micros: bigint, zone: string): bigint {
  if (zone === 'UTC') return 0n;
  const shown = formatFor(zone).format(Number(micros / 1000n));
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(shown) ?? [];
  const total = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return BigInt(sign === '-' ? -total : total) * 1_000_000n;
}

/**
 * The moment at which the zone's clocks showed a time. If they showed it twice, it is the later moment. If they skipped
 * it, it is read with the offset from before they changed.
 */
export function fromWallClock(micros: bigint, zone: string): bigint {
  const after = offsetAt(micros + DAY_MICROS, zone);
  return micros - (offsetAt(micros - after, zone) === after ? after : offsetAt(micros - DAY_MICROS, zone));
}

/** Whether the zone's offset has changed in the last year. */
export function hasDaylightSaving(zone: string): boolean {
  const today = BigInt(Date.now()) * 1000n;
  const months = Array.from({ length: 13 }, (_, month) => offsetAt(today - BigInt(month * 28) * DAY_MICROS, zone));
  return new Set(months).size > 1;
}

/** A moment at which a zone's clocks were put forward or, with a negative `shift`, back. Both are in microseconds. */
export interface ClockChange {
  at: bigint;
  shift: bigint;
}

/** The years in which clocks are searched for changes, so that one far time cannot make the search long. */
const SEARCHED = [Date.UTC(1900, 0), Date.UTC(2100, 0)].map((time) => BigInt(time) * 1000n) as [bigint, bigint];

/** The changes of a zone's clocks between two moments. It looks once a week, as no zone has changed them back sooner. */
export function clockChangesBetween(from: bigint, to: bigint, zone: string): ClockChange[] {
  const changes: ClockChange[] = [];
  const [first, last] = [from > SEARCHED[0] ? from : SEARCHED[0], to < SEARCHED[1] ? to : SEARCHED[1]];
  for (let start = first; zone !== 'UTC' && start < last; start += 7n * DAY_MICROS) {
    let [before, after] = [start, start + 7n * DAY_MICROS < last ? start + 7n * DAY_MICROS : last];
    const offset = offsetAt(before, zone);
    const shift = offsetAt(after, zone) - offset;
    while (shift && after - before > 1n) {
      const middle = (before + after) / 2n;
      if (offsetAt(middle, zone) === offset) before = middle;
      else after = middle;
    }
    if (shift) changes.push({ at: after, shift });
  }
  return changes;
}

/** Whether a moment is the second one at which the zone's clocks showed its time. */
export function isInRepeatedHour(micros: bigint, zone: string): boolean {
  return clockChangesBetween(micros - DAY_MICROS, micros, zone).some(({ at, shift }) => micros < at - shift);
}
