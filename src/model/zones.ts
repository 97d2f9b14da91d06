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
