import { fromMicros } from '../../model/time.ts';
import { type Cell, type ColumnType, decimal, MAX_DIGITS, type StoredType } from '../../model/types.ts';
import type { ForeignColumn } from '../../sql/engine.ts';
import { cast, converted } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import type { Field, RestRow } from './resources.ts';

/** JSON and hashes are stored as STRING. These column descriptions tell them from ordinary text. */
export const DESCRIPTIONS: Partial<Record<StoredType, string>> = {
  json: 'JSON, with sorted keys and no spacing',
  hash: 'An MD5 digest',
};

// A BIGNUMERIC may have 76 digits, which only text keeps.
const TYPES: Record<string, ColumnType> = {
  STRING: 'text',
  INTEGER: 'integer',
  FLOAT: 'float',
  BOOLEAN: 'boolean',
  NUMERIC: decimal(MAX_DIGITS, 9),
  BIGNUMERIC: 'text',
  DATE: 'date',
  DATETIME: 'timestamp',
  TIMESTAMP: 'timestamptz',
  TIME: 'text',
  INTERVAL: 'text',
  BYTES: 'binary',
  JSON: 'json',
  RECORD: 'json',
};

function ourType({ type, mode, precision, scale = '0' }: Field): ColumnType | undefined {
  if (mode === 'REPEATED') return 'json';
  return precision && Number(precision) <= MAX_DIGITS ? decimal(Number(precision), Number(scale)) : TYPES[type];
}

export function storedType(field: Field): StoredType {
  const described = (['json', 'hash'] as const).find((type) => field.description === DESCRIPTIONS[type]);
  return described ?? ourType(field) ?? 'text';
}

export function foreignColumn(field: Field): ForeignColumn {
  const type = ourType(field);
  function read(column: Sql): Sql {
    // A cast alone would keep the collation, under which two keys may be equal.
    if (type === 'text' && field.collation) return cast(cast(column, 'binary'), 'text');
    if (type !== 'json') return cast(column, type ?? 'text');
    return converted(sql`if(${column} is null, null, to_json_string(${column}))`, 'text', 'json', 'UTC');
  }
  const nativeType = field.mode === 'REPEATED' ? `ARRAY<${field.type}>` : field.type;
  return { name: field.name, nativeType, type, holdsNumbers: type === 'text' && nativeType === 'BIGNUMERIC', read };
}

const withoutEmptyFraction = (time: string) => (time.includes('.') ? time.replace(/\.?0*$/, '') : time);

function scalarCell(value: string, type: string): string {
  switch (type) {
    case 'FLOAT':
      return String(Number(value));
    case 'BYTES':
      return Buffer.from(value, 'base64').toString('hex');
    case 'DATETIME':
      return withoutEmptyFraction(value.replace('T', ' '));
    case 'TIMESTAMP':
      return withoutEmptyFraction(fromMicros(BigInt(value)));
    default:
      return value;
  }
}

function jsonOf(value: unknown, field: Field): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return `[${value.map(({ v }) => jsonOf(v, { ...field, mode: undefined }))}]`;
  if (field.fields) {
    const { f: members } = value as RestRow;
    return `{${field.fields.map((member, at) => `${JSON.stringify(member.name)}:${jsonOf(members[at]?.v, member)}`)}}`;
  }
  const cell = scalarCell(String(value), field.type);
  const isBare = /^(INTEGER|FLOAT|(BIG)?NUMERIC)$/.test(field.type) ? /\d$/.test(cell) : /JSON|BOOL/.test(field.type);
  return isBare ? cell : JSON.stringify(cell);
}

export function cellsOf({ f: values }: RestRow, fields: Field[]): Cell[] {
  return fields.map((field, at) => {
    const value = values[at]?.v ?? null;
    if (value === null) return null;
    return typeof value === 'string' ? scalarCell(value, field.type) : jsonOf(value, field);
  });
}
