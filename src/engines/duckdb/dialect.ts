import { isDecimal, parseType, type StoredType } from '../../model/types.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Placement } from '../../sql/placement.ts';
import { CANONICAL_JSON } from './json.ts';

const TYPE_NAMES: Partial<Record<StoredType, string>> = {
  text: 'varchar',
  unknown: 'varchar',
  integer: 'bigint',
  float: 'double',
  binary: 'blob',
  hash: 'uuid',
};

export function typeName(type: StoredType): string {
  return TYPE_NAMES[type] ?? type;
}

export function storedTypeNamed(name: string): StoredType {
  const lower = name.toLowerCase().replace('timestamp with time zone', 'timestamptz');
  const renamed = (Object.keys(TYPE_NAMES) as StoredType[]).find((type) => TYPE_NAMES[type] === lower);
  return renamed ?? parseType(lower) ?? 'text';
}

const identifier = (name: string) => `"${name.replaceAll('"', '""')}"`;
const quote = (value: string) => `'${value.replaceAll("'", "''")}'`;
const text = (value: string) =>
  value.includes('\0') ? `(${value.split('\0').map(quote).join(' || chr(0) || ')})` : quote(value);

function asText(expression: string, type: StoredType): string {
  if (type === 'binary') return `lower(hex(${expression}))`;
  if (type === 'timestamptz') return `cast(timezone('UTC', ${expression}) as varchar)`;
  const plain = `cast(${expression} as varchar)`;
  if (type === 'float') {
    return `replace(replace(regexp_replace(${plain}, '\\.0$', ''), 'inf', 'Infinity'), 'nan', 'NaN')`;
  }
  if (!isDecimal(type) || type.endsWith(',0)')) return plain;
  // A decimal with no whole digits prints as .5
  return `rtrim(rtrim(regexp_replace(${plain}, '^(-?)\\.', '\\10.'), '0'), '.')`;
}

/**
 * For UTC, arithmetic on microseconds is twenty times as fast as `timezone`, which is then needed only for infinities.
 */
function wallClock(timestamptz: string, zone: string): string {
  const byCalendar = `timezone(${text(zone)}, ${timestamptz})`;
  return zone === 'UTC' ? `coalesce(make_timestamp(epoch_us(${timestamptz})), ${byCalendar})` : byCalendar;
}

export const dialect: Dialect = {
  identifier,
  table: (name) => `main.${identifier(name)}`,
  text,
  bytes: (hex) => `unhex(${hex})`,
  cast: (expression, type) => `cast(${expression} as ${typeName(type)})`,
  asText,
  json: (value) => `cast(${CANONICAL_JSON}(cast(${value} as varchar)) as json)`,
  jsonString: (value) => `cast(to_json(${value}) as varchar)`,
  containsPattern: (value, pattern) => `regexp_matches(${value}, ${pattern})`,
  md5: (value) => `cast(unhex(md5(${value})) as uuid)`,
  sha256: (value) => `sha256(${value})`,
  zoned: (timestamp, zone) => `timezone(${text(zone)}, ${timestamp})`,
  wallClock,
  micros: (timestamp) => `epoch_us(${timestamp})`,
  clock: 'make_timestamp(epoch_us(get_current_timestamp()))',
  // A column named rowid would hide the one that updates and deletes find rows by.
  storableName: (name) => (name.toLowerCase() === 'rowid' ? `${name}_` : name.replaceAll('\0', '_')),
  capabilities: {
    transactions: true,
    transactionalSchema: true,
    snapshots: true,
    joinsOnNulls: true,
    hasAsOfJoin: true,
    deletesByJoin: true,
    materializesRepeatedSteps: true,
    // Each window on top of another doubles the time that DuckDB takes to push filters down. Twenty take minutes.
    maxStackedWindows: 8,
    packsFrom: 50,
    rowAddress: 'rowid',
  },
};

export function dialectFor(placement: Placement): Dialect {
  const schemaOf = (name: string) => placement.schemaOf(name, 'main');
  const table = (name: string) =>
    schemaOf(name) === 'main' ? dialect.table(name) : `${identifier(schemaOf(name))}.${identifier(name)}`;
  return { ...dialect, placement, table };
}
