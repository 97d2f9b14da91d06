import { formatTime, tryParseTime } from '../../model/time.ts';
import { type Cell, type ColumnType, parseType, type StoredType } from '../../model/types.ts';
import type { ForeignColumn, Result } from '../../sql/engine.ts';
import { cast, converted } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import type { NativeColumn, NativeResult, TypeSignature } from './client.ts';

const TYPES: [RegExp, ColumnType][] = [
  [/^(tinyint|smallint|integer|bigint)$/, 'integer'],
  [/^(real|double)$/, 'float'],
  [/^timestamp.* with time zone$/, 'timestamptz'],
  [/^timestamp/, 'timestamp'],
  [/^varbinary$/, 'binary'],
  [/^(array|map|row)\(/, 'json'],
  [/^unknown$/, 'unknown'],
  [/^(varchar|char|uuid|ipaddress|time|interval)\b/, 'text'],
];

function ourType(native: string): ColumnType | undefined {
  return TYPES.find(([pattern]) => pattern.test(native))?.[1] ?? parseType(native);
}

export function storedType(native: string): StoredType {
  return native === 'uuid' ? 'hash' : (ourType(native) ?? 'text');
}

export function foreignColumn({ name, type: nativeType }: NativeColumn): ForeignColumn {
  const type = ourType(nativeType);
  function read(column: Sql): Sql {
    if (type === 'json') return converted(sql`json_format(cast(${column} as json))`, 'text', 'json', 'UTC');
    // Going through text keeps a single-precision 0.1 as 0.1, where a direct cast would give 0.10000000149.
    if (nativeType === 'real') return cast(cast(column, 'text'), 'float');
    if (nativeType.startsWith('char')) return sql`rtrim(${cast(column, 'text')}, ' ')`;
    // A cast would round, and every other source is truncated to the microsecond.
    if (/^timestamp\(([7-9]|1\d)\)/.test(nativeType) && type) {
      const written = cast(type === 'timestamp' ? column : sql`at_timezone(${column}, 'UTC')`, 'text');
      return cast(sql`regexp_replace(${written}, '(\\.\\d{6})\\d+', '$1')`, type);
    }
    return cast(column, type ?? 'text');
  }
  return { name, nativeType, type, read };
}

/** Writes a nested value as JSON. Trino sends a row as a list, so its field names come from the type. */
function jsonOf(value: unknown, { rawType, arguments: parts }: TypeSignature): string {
  const inner = parts.at(-1)?.value;
  const members = (pairs: string[][]) => `{${pairs.map(([name, json]) => `${JSON.stringify(name)}:${json}`)}}`;
  if (value === null || typeof value === 'string' || !inner) {
    return typeof value === 'string' && rawType !== 'json' && rawType !== 'decimal'
      ? JSON.stringify(value)
      : `${value}`;
  }
  const entries = Object.entries(value as object);
  if (rawType === 'array') return `[${entries.map(([, item]) => jsonOf(item, inner))}]`;
  if (rawType === 'map') return members(entries.map(([key, item]) => [key, jsonOf(item, inner)]));
  return members(
    parts.map(({ value: field }, at) => [
      field.fieldName?.name ?? `${at}`,
      jsonOf(entries[at]?.[1], field.typeSignature),
    ]),
  );
}

const timeCell = (time: string) => time.replace(/(\.\d{6})\d+/, '$1').replace(/\.0*$|(\.\d*[1-9])0+$/, '$1');

function zonedCell(written: string): string {
  const [day, clock, zone = 'UTC'] = written.split(' ');
  const local = timeCell(`${day} ${clock}`);
  if (zone === 'UTC') return local;
  const instant = /^[+-]/.test(zone) ? tryParseTime(local + zone, 'UTC') : tryParseTime(local, zone);
  return instant ? formatTime(instant, 'UTC') : written;
}

function cellReader({ type, typeSignature }: NativeColumn): (value: unknown) => Cell {
  switch (ourType(type)) {
    case 'float':
      return (value) => String(Number(String(value)));
    case 'binary':
      return (value) => Buffer.from(String(value), 'base64').toString('hex');
    case 'timestamp':
      return (value) => timeCell(String(value));
    case 'timestamptz':
      return (value) => zonedCell(String(value));
    case 'json':
      return (value) => jsonOf(value, typeSignature);
    default:
      return String;
  }
}

export function resultOf({ columns, batches }: NativeResult): Result {
  const readers = columns.map(cellReader);
  async function* cells() {
    for await (const rows of batches) {
      yield rows.map((row) => readers.map((read, at) => (row[at] === null ? null : read(row[at]))));
    }
  }
  return { columns: columns.map(({ name, type }) => ({ name, type: storedType(type) })), batches: cells() };
}
