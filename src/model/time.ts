import { RirekiError } from './errors.ts';
import { quoted } from './words.ts';
import { fromWallClock, offsetAt } from './zones.ts';

/** A moment in UTC, always written `2022-03-01 09:00:00.000000`, so that instants compare as text. */
export type Instant = string & { readonly brand: 'Instant' };

/** Every engine can hold the years 1 to 9999, so instants stay within them. */
export const FIRST_INSTANT = '0001-01-01 00:00:00.000000' as Instant;
export const LAST_INSTANT = '9999-12-31 23:59:59.999999' as Instant;

export const SECOND = 1_000_000n;
export const DAY = 86_400n * SECOND;

const TIME =
  /^(\d{4})[-/](\d{1,2})[-/](\d{1,2})(?:[T ]+(\d{1,2}):(\d{2})(?::(\d{2})(?:\.(\d{1,9}))?)?)? ?(Z|UTC|[+-]\d{2}(?::?\d{2})?)?$/i;
const COMPACT_TIME = /^(\d{4})-?(\d{2})-?(\d{2})(?:T(\d{2})(\d{2})(\d{2})?(?:\.(\d{1,9}))?)?(Z)?$/i;

const [FIRST_MICROS, LAST_MICROS] = [toMicros(FIRST_INSTANT), toMicros(LAST_INSTANT)];

/** The instant so many microseconds after 1970. One outside the range of instants becomes its nearer end. */
export function fromMicros(micros: bigint): Instant {
  if (micros < FIRST_MICROS) return FIRST_INSTANT;
  if (micros > LAST_MICROS) return LAST_INSTANT;
  const fraction = ((micros % SECOND) + SECOND) % SECOND;
  const seconds = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, 19).replace('T', ' ');
  return `${seconds}.${String(fraction).padStart(6, '0')}` as Instant;
}

export function toMicros(instant: Instant): bigint {
  return BigInt(Date.parse(`${instant.slice(0, 19).replace(' ', 'T')}Z`)) * 1000n + BigInt(instant.slice(20));
}

export function later(instant: Instant, micros: bigint): Instant {
  return fromMicros(toMicros(instant) + micros);
}

/** The instant of a cell that holds a date, or a time in UTC. An infinite or far one becomes the first or last instant. */
export function instantOf(cell: string): Instant {
  if (/^-|\(BC\)/.test(cell)) return FIRST_INSTANT;
  if (/^(?:infinity|\+?\d{5})/.test(cell)) return LAST_INSTANT;
  return (cell + '0000-01-01 00:00:00.000000'.slice(cell.length)) as Instant;
}

export function now(): Instant {
  return fromMicros(BigInt(Date.now()) * 1000n);
}

function offsetMicros(offset: string): bigint {
  const [, sign, hours = '0', minutes = '0'] = /^([+-])(\d\d):?(\d\d)?$/.exec(offset) ?? [];
  return BigInt((Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -60 : 60)) * SECOND;
}

/** Whether a time, as users type it, says its own offset from UTC. */
export function hasOffset(text: string): boolean {
  return Boolean((TIME.exec(text.trim()) ?? COMPACT_TIME.exec(text.trim()))?.[8]);
}

/** Reads a time as users type it; one with no offset is in `zone`. */
export function tryParseTime(text: string, zone: string): Instant | undefined {
  const parts = TIME.exec(text.trim()) ?? COMPACT_TIME.exec(text.trim());
  if (!parts) return undefined;
  const [month, day, hour, minute, second] = parts.slice(2, 7).map((part = '0') => part.padStart(2, '0'));
  const fraction = (parts[7] ?? '').padEnd(6, '0').slice(0, 6);
  const written = `${parts[1]}-${month}-${day} ${hour}:${minute}:${second}.${fraction}` as Instant;
  if (Number.isNaN(Date.parse(`${written.slice(0, 19).replace(' ', 'T')}Z`))) return undefined;
  const micros = toMicros(written);
  // Date rolls 30 February over into March.
  if (fromMicros(micros) !== written) return undefined;
  return fromMicros(parts[8] ? micros - offsetMicros(parts[8]) : fromWallClock(micros, zone));
}

/** Like `tryParseTime`, but refuses what is no time. `what` names the flag or setting in the message. */
export function parseTime(time: string | Date, zone: string, what: string): Instant {
  if (time instanceof Date && !Number.isNaN(time.getTime())) return fromMicros(BigInt(time.getTime()) * 1000n);
  const instant = tryParseTime(String(time), zone);
  if (instant) return instant;
  throw new RirekiError(
    'usage',
    `${what}: ${quoted(String(time))} is not a time. Write it as 2024-01-02, 2024-01-02 09:00:00 or 2024-01-02T09:00:00+09:00.`,
  );
}

/** The wall-clock time in `zone`, with a fraction only if there is one. */
export function formatTime(instant: Instant, zone: string, { offset = false } = {}): string {
  const micros = toMicros(instant);
  const ahead = offsetAt(micros, zone);
  const text = fromMicros(micros + ahead).replace(/\.?0*$/, '');
  if (!offset) return text;
  const size = fromMicros(ahead < 0n ? -ahead : ahead).slice(11, 19);
  return `${text}${ahead < 0n ? '-' : '+'}${size.replace(/:00$/, '')}`;
}

const UNIT_SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w)?$/;

export function isDuration(text: string): boolean {
  return DURATION.test(text.trim());
}

/** Milliseconds in `30s`, `5m`, `1h`, `2d`; a bare number is seconds. */
export function parseDuration(duration: string | number, what: string): number {
  const [, count, unit = 's'] = DURATION.exec(String(duration).trim()) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit] ?? Number.NaN);
  if (!Number.isNaN(seconds)) return Math.round(seconds * 1000);
  throw new RirekiError(
    'usage',
    `${what}: ${quoted(String(duration))} is not a duration. Write it as 30s, 5m, 1h or 2d.`,
  );
}
