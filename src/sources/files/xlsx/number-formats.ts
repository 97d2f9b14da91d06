/** A workbook stores dates, times and durations as counts of days. Only a cell's number format tells them apart. */
import { LosslessNumber } from 'lossless-json';
import { getFormatInfo, TOKEN_DURATION, tokenize } from 'numfmt';

export type NumberKind = 'number' | 'date' | 'time' | 'duration';

const DAY = 86_400_000;
/** Days from each date system's day 0 to 1970-01-01. */
const UNIX_EPOCH = { 1900: 25_569, 1904: 24_107 };
export type DateSystem = keyof typeof UNIX_EPOCH;

/**
 * Built-in formats have an id but no code in the file (ECMA-376, part 1, 18.8.30). Those from 27 to 58 are the Chinese,
 * Japanese and Korean ones, and those from 71 are Thai.
 */
export function builtInKind(id: number): NumberKind {
  if ([46, 79].includes(id)) return 'duration';
  if ([18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80].includes(id)) return 'time';
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) || (id >= 71 && id <= 81)
    ? 'date'
    : 'number';
}

export function kindOfFormat(code: string): NumberKind {
  const { type } = getFormatInfo(code);
  if (type !== 'date' && type !== 'datetime' && type !== 'time') return 'number';
  if (tokenize(code).some((token) => token.type === TOKEN_DURATION)) return 'duration';
  return type === 'time' ? 'time' : 'date';
}

/** Such as `07:30:00`, `36:15:00` or `-00:00:01.500`. */
function clockText(milliseconds: number): string {
  const length = Math.abs(milliseconds);
  const hours = String(Math.floor(length / 3_600_000)).padStart(2, '0');
  return `${milliseconds < 0 ? '-' : ''}${hours}${new Date(length % 3_600_000).toISOString().slice(13, 23)}`.replace(
    /\.000$/,
    '',
  );
}

function dateText(milliseconds: number, system: DateSystem): string | undefined {
  const day = Math.floor(milliseconds / DAY);
  // Excel counts a 29 February 1900 that never was, as day 60. So the days before it are one later than they seem.
  const shift = system === 1900 && day >= 1 && day < 60 ? 1 : 0;
  const date = new Date(milliseconds + (shift - UNIX_EPOCH[system]) * DAY);
  if (!(date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999)) return undefined;
  const written = date
    .toISOString()
    .replace(/(T00:00:00)?(\.000)?Z$/, '')
    .replace('T', ' ');
  return system === 1900 && day === 60 ? written.replace('02-28', '02-29') : written;
}

/** Excel stores 1.1 as 1.1000000000000001, so a fraction takes its shortest form. An integer keeps every digit. */
function plainNumber(stored: string): LosslessNumber {
  return new LosslessNumber(/^-?[1-9]\d*$/.test(stored) ? stored : String(Number(stored)));
}

/** The value of a cell that holds a number. Times are rounded to the millisecond, as Excel shows them. */
export function numberValue(stored: string, kind: NumberKind, system: DateSystem): string | LosslessNumber {
  const days = Number(stored);
  const milliseconds = Math.round(days * DAY);
  if (kind === 'number' || !Number.isSafeInteger(milliseconds)) return plainNumber(stored);
  // A time format may hide a date, which is then kept. A sum of hours, such as 30:00, is too small to be one.
  const isClock = kind === 'duration' || (kind === 'time' && Math.abs(days) < 366);
  const hasNoDay = system === 1900 && milliseconds >= 0 && milliseconds < DAY;
  return isClock || hasNoDay ? clockText(milliseconds) : (dateText(milliseconds, system) ?? plainNumber(stored));
}
