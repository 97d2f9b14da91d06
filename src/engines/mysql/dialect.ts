import { required } from '../../model/errors.ts';
import { isDecimal, type StoredType } from '../../model/types.ts';
import { dialectOfSource } from '../../sql/source.ts';

const CAST_TYPES: Partial<Record<StoredType, string>> = {
  integer: 'signed',
  float: 'double',
  date: 'date',
  timestamp: 'datetime(6)',
  timestamptz: 'datetime(6)',
};

export function quoteName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

/** A text literal that has the same value whether or not the server's `sql_mode` has `NO_BACKSLASH_ESCAPES`. */
export function quoteText(value: string): string {
  return /[\\\0]/.test(value)
    ? `_utf8mb4 x'${Buffer.from(value).toString('hex')}'`
    : `'${value.replaceAll("'", "''")}'`;
}

/** Sessions run in UTC. Other zones are worked out before a query is sent, since few servers have loaded their tables. */
function inUtc(time: string, zone: string): string {
  return required(zone === 'UTC' ? time : undefined, 'a time in UTC');
}

export const dialect = dialectOfSource('MySQL', {
  backslashEscapes: true,
  identifier: quoteName,
  text: quoteText,
  cast: (expression, type) => `cast(${expression} as ${isDecimal(type) ? type : (CAST_TYPES[type] ?? 'char')})`,
  asText: (expression) => `cast(${expression} as char)`,
  zoned: inUtc,
  wallClock: inUtc,
  clock: 'utc_timestamp(6)',
});
