import { isNumber, isTime } from '../../model/types.ts';
import { dialectOfSource } from '../../sql/source.ts';

/** SQLite has no time types. A time is text in UTC, in one spelling, so that times compare as their texts do. */
export const inUtc = (time: string) => `strftime('%Y-%m-%d %H:%M:%f', ${time})`;

export const dialect = dialectOfSource('SQLite', {
  identifier: (name) => `"${name.replaceAll('"', '""')}"`,
  text: (value) => `'${value.replaceAll("'", "''")}'`,
  cast: (value, type) => (isTime(type) ? inUtc(value) : `cast(${value} as ${isNumber(type) ? 'numeric' : 'text'})`),
  // Numbers are written as text once they have been fetched, which keeps every digit of a float.
  asText: (value) => value,
  zoned: (timestamp) => timestamp,
  wallClock: (timestamp) => timestamp,
  clock: inUtc("'now'"),
});
