import { isDecimal, type StoredType } from '../../model/types.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { Placement } from '../../sql/placement.ts';
import { canonicalJson } from './json.ts';

const TYPE_NAMES: Partial<Record<StoredType, string>> = {
  text: 'varchar',
  unknown: 'varchar',
  // Iceberg has no JSON type.
  json: 'varchar',
  integer: 'bigint',
  float: 'double',
  binary: 'varbinary',
  timestamp: 'timestamp(6)',
  timestamptz: 'timestamp(6) with time zone',
  hash: 'uuid',
};

export function typeName(type: StoredType): string {
  return TYPE_NAMES[type] ?? type;
}

export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (value: string) => `'${value.replaceAll("'", "''")}'`;

export function schemaName({ catalog, schema }: { catalog: string; schema: string }): string {
  return `${quoteName(catalog)}.${quoteName(schema)}`;
}

const withoutZeros = (text: string) => `rtrim(rtrim(${text}, '0'), '.')`;
const timeText = (timestamp: string) => `cast(cast(${timestamp} as timestamp(6)) as varchar)`;
const wallClock = (time: string, zone: string) => `cast(at_timezone(${time}, ${quoteText(zone)}) as timestamp(6))`;

/** A float as the other engines write it. Trino's own text for 1.5 is 1.5E0. */
function floatText(value: string): string {
  const shortest = `format('%s', ${value})`;
  const plain = withoutZeros(`cast(cast(${shortest} as decimal(38,21)) as varchar)`);
  const exponent = `regexp_replace(${shortest}, '(?:\\.0)?E(.+)', found -> format('e%+03d', cast(found[1] as bigint)))`;
  return `case when ${value} = 0 or (abs(${value}) >= 1e-4 and abs(${value}) < 1e16) then ${plain}
    when ${value} is not null then ${exponent} end`;
}

function asText(expression: string, type: StoredType): string {
  if (type === 'binary') return `lower(to_hex(${expression}))`;
  if (type === 'float') return floatText(`(${expression})`);
  if (type === 'timestamp') return withoutZeros(timeText(expression));
  if (type === 'timestamptz') return asText(wallClock(expression, 'UTC'), 'timestamp');
  if (!isDecimal(type) || type.endsWith(',0)')) return `cast(${expression} as varchar)`;
  return withoutZeros(`cast(cast(${expression} as ${type}) as varchar)`);
}

function zoned(timestamp: string, zone: string): string {
  const local = `cast(${timestamp} as timestamp(6))`;
  const earlier = `with_timezone(${local}, ${quoteText(zone)})`;
  if (zone === 'UTC') return earlier;
  // Trino reads an ambiguous local time as the earlier instant. We need the later, which has the next day's offset.
  const later = `with_timezone(${local} + interval '1' day, ${quoteText(zone)}) - interval '1' day`;
  return `at_timezone(if(${wallClock(later, zone)} = ${local}, ${later}, ${earlier}), 'UTC')`;
}

/** Trino's date arithmetic stops at milliseconds, so the fraction is read from the time's text. */
function micros(timestamp: string): string {
  const seconds = `date_diff('second', timestamp '1970-01-01 00:00:00', date_trunc('second', ${timestamp}))`;
  return `(${seconds} * 1000000 + cast(substr(${timeText(timestamp)}, -6) as bigint))`;
}

export function dialectOf(home: { catalog: string; schema: string }, placement = new Placement()): Dialect {
  placement.refuseAsVault(home.schema);
  const table = (name: string, suffix = '') =>
    `${schemaName({ ...home, schema: placement.schemaOf(name, home.schema) })}.${quoteName(name.toLowerCase() + suffix)}`;
  return {
    placement,
    identifier: quoteName,
    table: (name) => table(name),
    text: quoteText,
    bytes: (hex) => `from_hex(${hex})`,
    cast: (expression, type) => `cast(${expression} as ${typeName(type)})`,
    asText,
    json: canonicalJson,
    jsonString: (value) => `json_format(cast(${value} as json))`,
    containsPattern: (value, pattern) => `regexp_like(${value}, ${pattern})`,
    md5: (value) => `cast(md5(to_utf8(${value})) as uuid)`,
    sha256: (value) => `lower(to_hex(sha256(to_utf8(${value}))))`,
    zoned,
    wallClock,
    micros,
    clock: wallClock('current_timestamp(6)', 'UTC'),
    // Iceberg's list of files counts deleted rows too, until the table is optimized.
    mostRowsIn: (name) => `(select sum(record_count) from ${table(name, '$files')})`,
    // Names that start with $ belong to the connector, and metastores store lists of names separated by commas.
    storableName: (name) => name.toLowerCase().replace(/^\$|[,\p{Cc}]|^ | $/gu, '_'),
    capabilities: {
      transactions: false,
      transactionalSchema: false,
      snapshots: false,
      joinsOnNulls: false,
      hasAsOfJoin: false,
      patchesByMerge: true,
      paysForScans: true,
      secondsBetweenLoads: 300,
      limitsPlans: true,
    },
  };
}
