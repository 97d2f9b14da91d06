import pg from 'pg';
import { canonicalJson } from '../../model/json.ts';
import { type Cell, type ColumnType, decimal, isTime, MAX_DIGITS, type StoredType } from '../../model/types.ts';
import type { ForeignColumn } from '../../sql/engine.ts';
import { cast } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';

const Id = pg.types.builtins;
const TYPES: [ColumnType, number[]][] = [
  ['text', [Id.TEXT, Id.VARCHAR, Id.BPCHAR, Id.UUID]],
  ['integer', [Id.INT2, Id.INT4, Id.INT8, Id.OID]],
  ['float', [Id.FLOAT4, Id.FLOAT8]],
  ['boolean', [Id.BOOL]],
  ['date', [Id.DATE]],
  ['timestamp', [Id.TIMESTAMP]],
  ['timestamptz', [Id.TIMESTAMPTZ]],
  ['json', [Id.JSON, Id.JSONB]],
  ['binary', [Id.BYTEA]],
];
const MODIFIER_HEADER = 4;
const SCALE_OF_LONG_RESULTS = 16;

/** A column as the server describes it; a domain comes as its base type. */
export type Field = Pick<pg.FieldDef, 'name' | 'dataTypeID' | 'dataTypeModifier'>;

/** What the catalog says of a field's type. */
export interface NativeType {
  name: string;
  kind: 'nested' | 'pseudo' | 'scalar';
}

/** Our type for one of the common built-in types. */
export function plainType({ dataTypeID, dataTypeModifier }: Field): ColumnType | undefined {
  if (dataTypeID !== Id.NUMERIC) return TYPES.find(([, ids]) => ids.includes(dataTypeID))?.[0];
  if (dataTypeModifier < 0) return undefined;
  const [precision, scale] = [
    (dataTypeModifier - MODIFIER_HEADER) >> 16,
    (dataTypeModifier - MODIFIER_HEADER) & 0xffff,
  ];
  return precision <= MAX_DIGITS && scale <= precision ? decimal(precision, scale) : undefined;
}

/**
 * A column's type in a result. A computed number has no declared scale, so the scale is taken from its first rows. The
 * cells keep every digit either way.
 */
export function resultType(field: Field, first: Cell[] = [], isComplete = false): StoredType {
  if (field.dataTypeID === Id.UUID) return 'hash';
  const type = plainType(field);
  if (type || field.dataTypeID !== Id.NUMERIC) return type ?? 'text';
  if (first.some((cell) => cell !== null && !/\d/.test(cell))) return 'float';
  const scale = first.reduce((most, cell) => Math.max(most, cell?.split('.')[1]?.length ?? 0), 0);
  if (isComplete && scale === 0) return 'integer';
  return decimal(MAX_DIGITS, Math.min(Math.max(scale, isComplete ? 0 : SCALE_OF_LONG_RESULTS), MAX_DIGITS));
}

export function foreignColumn(field: Field, native: NativeType): ForeignColumn {
  const column = { name: field.name, nativeType: native.name };
  const type = plainType(field);
  // Going through text keeps a single-precision 0.1 as 0.1, where a direct cast would give 0.10000000149.
  if (field.dataTypeID === Id.FLOAT4) return { ...column, type, read: (value) => cast(cast(value, 'text'), 'float') };
  if (type) return { ...column, type, read: (value) => cast(value, type) };
  if (field.dataTypeID === Id.NUMERIC || field.dataTypeID === Id.MONEY) {
    const read = (value: Sql) => cast(sql`trim_scale(cast(${value} as numeric))`, 'text');
    return { ...column, type: 'text', holdsNumbers: true, read };
  }
  if (native.kind === 'nested') return { ...column, type: 'json', read: (value) => sql`to_jsonb(${value})` };
  // `concat` gives the text that the type itself prints. A cast would differ, such as by adding a mask to an `inet`.
  const read = (value: Sql) => cast(sql`case when ${value} is not null then concat(${value}) end`, 'text');
  return { ...column, type: native.kind === 'scalar' ? 'text' : undefined, read };
}

function timeCell(text: string): string {
  if (!text.endsWith(' BC')) return text.endsWith('+00') ? text.slice(0, -3) : text;
  return text.replace(/^(\S+)(.*?)(?:\+00)? BC$/, '$1 (BC)$2');
}

/** A function that turns the server's text into a cell, for the types where the two differ. */
function converterFor(field: Field): ((text: string) => string) | undefined {
  const type = plainType(field);
  if (type === 'boolean') return (text) => String(text === 't');
  if (type === 'float') return (text) => String(Number(text));
  if (type === 'binary') return (text) => text.slice(2);
  if (type === 'json') return canonicalJson;
  return type && isTime(type) ? timeCell : undefined;
}

/** Changes the rows in place. */
export function toCells(fields: Field[], rows: Cell[][]): Cell[][] {
  for (const [at, convert] of fields.map(converterFor).entries()) {
    if (!convert) continue;
    for (const row of rows) {
      const text = row[at];
      if (typeof text === 'string') row[at] = convert(text);
    }
  }
  return rows;
}
