/** The SQL that recognises dates and times in text, and parses them. */
import type { TextSettings, TimeUnit } from '../../model/settings.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { strptimePatterns } from './date-format.ts';
import { fits, replaced, trimmed } from './patterns.ts';

const DATE = String.raw`(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])(?:-\d\d?-|/\d\d?/)\d\d?`;
const SECONDS = String.raw`:\d\d(?:\.\d{1,9})?`;
const LOCAL = String.raw`${DATE}(?:[T ]\d\d?:\d\d(?:${SECONDS})?)?`;
const UTC = String.raw`${DATE}[T ]\d\d?:\d\d${SECONDS}(?:Z|\+00(?::?00)?)`;
const AHEAD = String.raw`[+-](?:0\d|1[0-5])(?::?[0-5]\d){0,2}`;
const OFFSET = String.raw`${DATE}[T ]\d\d?:\d\d${SECONDS}${AHEAD}`;

const INFINITY = '(?i:[-+]?infinity)';
/** A day outside the years 1 to 9999, as DuckDB writes it. PostgreSQL's ` BC` at the end is rewritten to this first. */
const FAR_DAY = String.raw`(?:[1-9]\d{4,5}-\d\d-\d\d|\d{4}-\d\d-\d\d \(BC\))`;
const FAR_TIME = String.raw`${FAR_DAY}[T ]\d\d:\d\d${SECONDS}`;
/** A text that is a date among dates, but by itself is as likely to be a word or a code. */
export const FAR_DATE = String.raw`${INFINITY}|[1-9]\d{4,5}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`;
/** The counts that PostgreSQL's JDBC driver, and so Debezium, writes for an infinite timestamp in any unit. */
const INFINITE_COUNTS = { infinity: '9223372036825200000', '-infinity': '-9223372036832400000' };

/** A date whose day, month or century could be read in two ways. */
export const UNCLEAR_DATE = String.raw`(?:(?:[0-2]?\d|3[01])[-/](?:[0-2]?\d|3[01])[-/](?:\d\d|[12]\d{3})|(?:[0-2]?\d|3[01])\.(?:0?\d|1[0-2])\.[12]\d{3})(?:,?[T ]+\d\d?:\d\d.*)?`;
/** Matches an unclear date that has a number above 12, which cannot be its month. */
export const TELLS_ORDER = String.raw`\s*(?:\d+\D)?(?:1[3-9]|[23]\d)\D.*`;

/** Rewrites other usual spellings, such as `2022年3月1日 9時00分` and `09:00 UTC`, in ISO form. */
const TIDYING: [string, string][] = [
  [String.raw`^(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?日 ?(\d|$)`, String.raw`\1-\2-\3 \4`],
  [String.raw`(\d\d?)時(\d\d)分`, String.raw`\1:\2:`],
  [String.raw`:(\d\d)秒|:$| $`, String.raw`:\1`],
  [':$', ''],
  [String.raw`(?i)(\d) ?(?:UTC|GMT|z)$`, String.raw`\1Z`],
  [String.raw`(?:t| +)(\d\d?:\d\d[\d:.]*) ?`, String.raw` \1`],
  [String.raw`([T ]\d\d?:\d\d)([Z+-])`, String.raw`\1:00\2`],
];
/** Forms that are as likely to be a number or a version, unless a time is expected. */
const EXPECTED_TIDYING: [string, string][] = [
  [String.raw`^(\d{4})\.(\d\d?)\.(\d\d?)`, String.raw`\1-\2-\3`],
  [String.raw`^([12]\d{3})-?(\d\d)-?(\d\d)[T ]?(\d\d)(\d\d)(\d\d)($|[.Z+-])`, String.raw`\1-\2-\3 \4:\5:\6\7`],
  [String.raw`^([12]\d{3})(\d\d)(\d\d)($|[T ])`, String.raw`\1-\2-\3\4`],
];
const MONTH_NAMES = ['DD MMM YYYY', 'DD MMMM YYYY', 'DD-MMM-YYYY', 'MMM DD, YYYY', 'MMMM DD, YYYY'];
const WORDED = [...MONTH_NAMES, 'YYYY-MM-DD', 'YYYY/MM/DD'].flatMap(strptimePatterns);
const MICROS: Record<TimeUnit, string> = { s: '1000000', ms: '1000', us: '1', ns: '0.001' };

/** What to do with a parsed `timestamp`: `local` gets one that named no zone, and `utc` one that did, in UTC. */
export interface TimeReaders {
  local(timestamp: Sql): Sql;
  utc(timestamp: Sql): Sql;
}

/** Reads a text in ISO's order. The patterns come first because the engine's cast also takes words, such as `epoch`. */
function standard(value: Sql, { local, utc }: TimeReaders): Sql {
  const written = sql`try_cast(${value} as timestamp)`;
  return sql`case when ${fits(value, LOCAL)} then ${local(written)}
    when ${fits(value, UTC)} then ${utc(written)}
    when ${fits(value, OFFSET)} then ${utc(sql`make_timestamp(epoch_us(try_cast(${value} as timestamptz)))`)} end`;
}

/** Reads what databases write for times outside the years 1 to 9999. */
function far(value: Sql, { local, utc }: TimeReaders): Sql {
  const rewritten = replaced(value, [String.raw`^(\S+)(.*) BC$`, String.raw`\1 (BC)\2`], [String.raw`^\+`, '']);
  const read = sql`case when ${fits(sql`far`, `${INFINITY}|${FAR_DAY}|${FAR_TIME}`)} then ${local(sql`try_cast(far as timestamp)`)}
    when ${fits(sql`far`, `${FAR_TIME}(?:Z|${AHEAD})`)} then ${utc(sql`make_timestamp(epoch_us(try_cast(far as timestamptz)))`)} end`;
  return sql`list_transform([${rewritten}], lambda far: ${read})[1]`;
}

function formatted(value: Sql, patterns: string[]): Sql {
  const time = sql`try_strptime(${value}, [${list(patterns.map(text))}])`;
  // Whatever the pattern, strptime reads `epoch` and `infinity` as 1900-01-01. It also takes the 22 of 3/1/22 for a year.
  return sql`case when regexp_matches(${value}, '[0-9]') and year(${time}) between 1000 and 9999 then ${time} end`;
}

function sinceEpoch(value: Sql, unit: TimeUnit): Sql {
  const count = sql`coalesce(case when not contains(${value}, '.') then try_cast(${value} as bigint) end, try_cast(${value} as decimal(28, 9)))`;
  const time = sql`try(make_timestamp(cast(floor(${count} * ${raw(MICROS[unit])}) as bigint)))`;
  return sql`case when year(${time}) between 1 and 9999 then ${time} else ${infiniteCount(value)} end`;
}

/** The infinite timestamp that a count stands for, or null. */
export function infiniteCount(count: Sql): Sql {
  const cases = Object.entries(INFINITE_COUNTS).map(
    ([time, written]) => sql`when ${text(written)} then timestamp ${text(time)}`,
  );
  return sql`case ${count} ${list(cases, ' ')} end`;
}

const isInfinite = (value: Sql) => sql`${value} in ('infinity', '-infinity')`;

/** A fast parser for `2024-01-02`, which gives null for other text. A cast alone would accept `2024-01-1x`. */
export function usualDate(value: Sql): Sql {
  return sql`case when ${fits(value, DATE)} or ${isInfinite(value)} then try_cast(${value} as date) end`;
}

/** A fast parser for ISO times, which gives null for other text. */
export function usualTime(value: Sql, readers: TimeReaders): Sql {
  return sql`case when ${isInfinite(value)}
    then ${readers.local(sql`try_cast(${value} as timestamp)`)} else ${standard(value, readers)} end`;
}

/** The general parser, which gives null if the text is not a time. `isExpected` says that the column is known to hold times. */
export function parsedTime(value: Sql, settings: TextSettings, isExpected: boolean, readers: TimeReaders): Sql {
  const { date_format: format, time_unit: unit } = settings;
  const bare = trimmed(value);
  const tidied = replaced(bare, ...(isExpected ? EXPECTED_TIDYING : []), ...TIDYING);
  const readings = [
    ...(format ? [readers.local(formatted(bare, strptimePatterns(format)))] : []),
    standard(value, readers),
    sql`list_transform([${tidied}], lambda tidied: ${standard(sql`tidied`, readers)})[1]`,
    sql`case when ${fits(bare, '.*(?:[A-Za-z]{3}|[AaPp][Mm]).*')} then ${readers.local(formatted(bare, WORDED))} end`,
    far(bare, readers),
  ];
  const written = sql`coalesce(${list(readings)})`;
  if (!isExpected || !unit) return written;
  const isCount = fits(bare, String.raw`-?\d+(?:\.\d+)?`);
  return sql`case when ${isCount} then ${readers.utc(sinceEpoch(bare, unit))} else ${written} end`;
}
