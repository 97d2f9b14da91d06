import { createHash } from 'node:crypto';
import { RirekiError } from '../../model/errors.ts';
import { isDecimal, type StoredType } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { Placement } from '../../sql/placement.ts';

const MAX_NAME_BYTES = 63;
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];
const TYPE_NAMES: Partial<Record<StoredType, string>> = {
  text: 'text',
  unknown: 'text',
  integer: 'bigint',
  float: 'double precision',
  json: 'jsonb',
  binary: 'bytea',
  hash: 'uuid',
};

const typeName = (type: StoredType) => TYPE_NAMES[type] ?? type;

/** A column's type as it is declared. Text is ordered by code point, whatever the database's collation. */
export function declaredType(type: StoredType): string {
  return typeName(type) === 'text' ? 'text collate "C"' : typeName(type);
}

export function holdsNul(value: string): RirekiError {
  return new RirekiError(
    'bad_value',
    `${quoted(value)} holds a NUL character, which PostgreSQL cannot store. ` +
      'Remove it at the source, or leave its column out with ignore.',
  );
}

export function quoteName(name: string): string {
  if (name.includes('\0')) throw holdsNul(name);
  return `"${name.replaceAll('"', '""')}"`;
}

/** A text literal that has the same value whatever `standard_conforming_strings` is set to. */
export function quoteText(value: string): string {
  if (value.includes('\0')) throw holdsNul(value);
  const literal = `'${value.replaceAll("'", "''")}'`;
  return value.includes('\\') ? `E${literal.replaceAll('\\', '\\\\')}` : literal;
}

export const fits = (name: string) => Buffer.byteLength(name) <= MAX_NAME_BYTES;

/** Refuses a name that is too long. The server would truncate it silently, and two tables could become one. */
function wholeName(name: string): string {
  if (fits(name)) return quoteName(name);
  throw new RirekiError(
    'limit',
    `${quoted(name)} is longer than the ${MAX_NAME_BYTES} bytes that PostgreSQL allows a name. Choose a shorter one.`,
  );
}

/** A name that is too long keeps its start, and ends in a digest of the whole. */
export function storableName(name: string): string {
  if (SYSTEM_COLUMNS.includes(name)) return `${name}_`;
  const characters = [...name.replaceAll('\0', '_')];
  if (fits(name)) return characters.join('');
  const ending = `_${createHash('md5').update(name).digest('hex').slice(0, 8)}`;
  characters.splice(MAX_NAME_BYTES);
  while (!fits(characters.join('') + ending)) characters.pop();
  return characters.join('') + ending;
}

function cast(expression: string, type: StoredType): string {
  const value = `cast(${expression} as ${typeName(type)})`;
  return typeName(type) === 'text' ? `(${value} collate "C")` : value;
}

function asText(expression: string, type: StoredType): string {
  if (type === 'binary') return cast(`encode(${expression}, 'hex')`, 'text');
  if (type === 'timestamptz') return cast(`timezone('UTC', ${expression})`, 'text');
  return cast(isDecimal(type) ? `trim_scale(${expression})` : expression, 'text');
}

export function dialectFor(schema: string, placement = new Placement()): Dialect {
  const main = wholeName(schema);
  placement.refuseAsVault(schema);
  return {
    placement,
    identifier: quoteName,
    table: (name) => `${placement.vault ? wholeName(placement.schemaOf(name, schema)) : main}.${wholeName(name)}`,
    text: quoteText,
    bytes: (hex) => `decode(${hex}, 'hex')`,
    cast,
    asText,
    json: (value) => cast(value, 'json'),
    jsonString: (value) => cast(`to_jsonb(${value})`, 'text'),
    containsPattern: (value, pattern) => `((${value}) ~ ${pattern})`,
    md5: (value) => `cast(md5(convert_to(${value}, 'UTF8')) as uuid)`,
    sha256: (value) => cast(`encode(sha256(convert_to(${value}, 'UTF8')), 'hex')`, 'text'),
    zoned: (timestamp, zone) => `timezone(${quoteText(zone)}, ${timestamp})`,
    wallClock: (timestamptz, zone) => `timezone(${quoteText(zone)}, ${timestamptz})`,
    micros: (timestamp) => `cast(extract(epoch from ${timestamp}) * 1000000 as bigint)`,
    clock: "timezone('UTC', statement_timestamp())",
    asFilter: (condition) => `((${condition}) is true)`,
    storableName,
    capabilities: {
      transactions: true,
      transactionalSchema: true,
      snapshots: true,
      joinsOnNulls: false,
      hasAsOfJoin: false,
      materializesRepeatedSteps: true,
      // A table has at most 1,600 columns, and a late load's work table holds three states of each value.
      maxTrackedColumns: 500,
    },
  };
}
