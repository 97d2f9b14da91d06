/** Reads an extract's as-of from its file's name or folder. */
import { basename, dirname, resolve, sep } from 'node:path';
import { RirekiError } from '../../model/errors.ts';
import { tryParseTime } from '../../model/time.ts';
import type { WrittenAsOf } from '../delivery.ts';

const DATE = String.raw`(?<year>(?:19|20)\d\d)(?<mark>[-_.]?)(?<month>\d\d)\k<mark>(?<day>\d\d)`;
/** In `2024-01-01_2024-01-31`, the second 2024 is no time of day. */
const NO_SECOND_DATE = String.raw`(?!(?:19|20)\d\d[-_.]\d\d[-_.]\d\d(?!\d))`;
const BEFORE_CLOCK = '(?<before>[-_ ]?[Tt]|[-_. ]|__|[-_ ]at[-_ ]|[_ ]-[_ ]|, |)';
/** An hour stands alone or has one digit only where something else, such as `T` or `pm`, shows that it is a time. */
const HOUR = String.raw`(?<hour>\d\d|\d(?=[:h]\d\d|[-_.]\d\d(?:[-_.]\d\d)?[-_ \u202f]?[AaPp][Mm]|[AaPp][Mm]))`;
const CLOCK = String.raw`${HOUR}(?:(?<colon>[-_:.h]?)(?<minute>\d\d)(?:(?:\k<colon>|m)(?<second>\d\d)(?:\.\d{1,9}|\d{3})?)?)?`;
const HALF_OF_DAY = String.raw`(?:[-_ \u202f]?(?<half>[AaPp])[Mm](?![A-Za-z]))?`;
/** A minus sign starts an offset only in ISO's form, with a `T`. Elsewhere it is likelier to start a part's number. */
const ZONE = String.raw`(?<zone>Z(?![a-z])|[-_ ]?(?:UTC|utc|GMT)(?![A-Za-z+])|\+\d\d:?\d\d|\+(?:0\d|1[0-4])|(?<=T[\d:.]{6,})-(?:0[1-9]|1[0-2]):?[03]0)?`;
const STAMP = new RegExp(
  String.raw`(?<!\d)${DATE}(?:${BEFORE_CLOCK}${NO_SECOND_DATE}${CLOCK}${HALF_OF_DAY}${ZONE})?(?!\d)(?=(?<next>[a-z]*))`,
  'g',
);

/** Version 0.1 read fewer spellings: a time of day needed a `T`, a colon or seconds. */
const FORMER_STAMP = new RegExp(
  String.raw`(?<!\d)${DATE}(?:(?:T|[-_ ]?(?=\d{6}|\d\d[-_:.]\d\d[-_:.]\d\d|\d\d:\d\d))(?<hour>\d\d)(?<colon>[-_:.]?)(?<minute>\d\d)(?:\k<colon>(?<second>\d\d))?(?:\.\d{1,6})?(?<zone>Z(?![a-z])|\+\d\d:?\d\d)?)?(?!\d)`,
  'g',
);

/** A digest or a UUID, whose digits may spell a date by chance. */
const RANDOM = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{20,}/gi;
const PARTITION = /^(?:dt|ds|date|day|as_?of|\w+_(?:date|dt))=(.*)$/i;
const JAPANESE = /(\d{4})年(\d\d?)月(\d\d?)日(?:[-_ ]?(\d\d?)時(?:(\d\d?)分(?:(\d\d?)秒)?)?)?/g;

type Parts = Record<string, string | undefined>;
type StampReader = (name: string) => WrittenAsOf[];

function stampOf({ year, month, day, hour, minute = '00', second = '00', zone = '' }: Parts): WrittenAsOf[] {
  const date = `${year}-${month}-${day}`;
  const time = `${date} ${hour}:${minute}:${second}${/UTC|GMT/i.test(zone) ? 'Z' : zone}`;
  if (hour && tryParseTime(time, 'UTC')) return [{ time, isDateOnly: false }];
  return tryParseTime(date, 'UTC') ? [{ time: date, isDateOnly: true }] : [];
}

/** Whether the digits after a date tell the time. Those in `_06`, `_0001` and `_1200dpi` do not. */
function isTimeOfDay({ before = '', hour, colon, minute, second, half, zone, next }: Parts): boolean {
  if (before.endsWith('T') || half || second || colon === ':' || colon === 'h') return true;
  if (!minute || (next && !/^h(rs)?$/.test(next))) return false;
  // Parts are numbered from 0001. Of those numbers, only the ones that a schedule would give are read as times.
  return !before || Boolean(colon || zone) || hour !== '00' || Number(minute) % 5 === 0;
}

function hourOf({ hour, half }: Parts): string {
  const isOfHalf = half && Number(hour) <= 12;
  return String(isOfHalf ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour).padStart(2, '0');
}

function inIsoForm(_: string, year: string, ...rest: (string | undefined)[]): string {
  const [month, day, ...clock] = rest.slice(0, 5).map((part = '0') => part.padStart(2, '0'));
  return `_${year}-${month}-${day}${rest[2] ? `T${clock.join(':')}` : ''}`;
}

const stamps: StampReader = (name) =>
  [...name.replace(JAPANESE, inIsoForm).matchAll(STAMP)].flatMap(({ groups: parts = {} }) => {
    const found = stampOf({ ...parts, hour: parts.hour && isTimeOfDay(parts) ? hourOf(parts) : undefined });
    // A run of digits that only starts like a date, such as an order's number, is no date.
    const runsOn = parts.hour && !parts.before && !parts.second;
    return found.filter(({ isDateOnly }) => !(isDateOnly && runsOn));
  });

const formerStamps: StampReader = (name) =>
  [...name.matchAll(FORMER_STAMP)].flatMap(({ groups = {} }) => stampOf(groups));

function asOfBy(read: StampReader, path: string): WrittenAsOf | undefined {
  // A name that gives a period, such as 2024-01-01_2024-01-31, is dated by its end.
  const stampIn = (name: string) => read(name.replace(RANDOM, '')).at(-1);
  const partition = dirname(resolve(path))
    .split(sep)
    .map((folder) => stampIn(PARTITION.exec(folder)?.[1]?.replace(/%3A/gi, ':').replace(/%20/g, ' ') ?? ''))
    .findLast(Boolean);
  const named = stampIn(basename(path));
  // A part file's name often tells when it was written, which may be days after its partition.
  return partition && !(partition.isDateOnly && named?.time.startsWith(partition.time)) ? partition : named;
}

function withFormer(asOf: WrittenAsOf | undefined, former: WrittenAsOf | undefined): WrittenAsOf | undefined {
  return asOf && asOf.time !== former?.time ? { ...asOf, former: { time: former?.time } } : asOf;
}

/** The as-of in the nearest folder such as `dt=2024-01-02`, or else in the file's name. */
export function asOfIn(path: string): WrittenAsOf | undefined {
  return withFormer(asOfBy(stamps, path), asOfBy(formerStamps, path));
}

/** The as-ofs of the files that have one, oldest first. */
function sortedAsOfs(read: StampReader, paths: string[]): WrittenAsOf[] {
  return paths.flatMap((path) => asOfBy(read, path) ?? []).sort((a, b) => (a.time < b.time ? -1 : 1));
}

/** The as-of of several files that make one delivery. If they were written moments apart, it is that of the last. */
export function commonAsOf(paths: string[]): WrittenAsOf | undefined {
  const dated = sortedAsOfs(stamps, paths);
  const [first, last] = [dated[0], dated.at(-1)];
  if (first?.time.slice(0, 10) !== last?.time.slice(0, 10)) {
    throw new RirekiError(
      'usage',
      `--together takes the parts of one delivery, but these files are dated ${first?.time} and ${last?.time}. Load each date's files with a command of their own, or give the table a source with \`together: true\`, whose days \`rireki run\` takes in turn.`,
    );
  }
  const former = sortedAsOfs(formerStamps, paths).at(-1);
  // Beside `_0001`, `_0005` is a part's number too.
  return first?.isDateOnly && former?.isDateOnly ? first : withFormer(last, former);
}
