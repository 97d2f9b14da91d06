/** MySQL's types as ours. Tables and the binlog both go through this file, so that a value reads the same from either. */
import type { FieldPacket } from 'mysql2';
import { RirekiError } from '../../model/errors.ts';
import { type Cell, type ColumnType, decimal, MAX_DIGITS } from '../../model/types.ts';
import type { ForeignColumn } from '../../sql/engine.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import type { Address } from './address.ts';

/** A column's type, with as much of its declaration as decides how its values are read. */
export type NativeType =
  | { kind: 'decimal'; precision: number; scale: number }
  | { kind: 'bit'; width: number }
  | { kind: keyof typeof PLAIN_TYPES };

const PLAIN_TYPES = {
  int: 'integer',
  'bigint unsigned': 'decimal(20,0)',
  float: 'float',
  double: 'float',
  date: 'date',
  datetime: 'timestamp',
  timestamp: 'timestamptz',
  time: 'text',
  text: 'text',
  json: 'json',
  blob: 'binary',
  null: 'unknown',
} as const satisfies Record<string, ColumnType>;

/** The numbers by which the protocol and the binlog name types. */
export const Code = {
  ...{ tiny: 1, short: 2, long: 3, float: 4, double: 5, null: 6, timestamp: 7, longLong: 8, int24: 9, date: 10 },
  ...{ time: 11, datetime: 12, year: 13, varchar: 15, bit: 16, timestamp2: 17, datetime2: 18, time2: 19 },
  ...{ compressedBlob: 140, compressedVarchar: 141, vector: 242, json: 245, decimal: 246, enum: 247, set: 248 },
  ...{ blob: 252, string: 254, geometry: 255 },
};

export const BINARY_COLLATION = 63;
const UNSIGNED_FLAG = 32;

const KINDS: [keyof typeof PLAIN_TYPES, number[]][] = [
  ['int', [Code.tiny, Code.short, Code.long, Code.longLong, Code.int24, Code.year]],
  ['float', [Code.float]],
  ['double', [Code.double]],
  ['date', [Code.date]],
  ['datetime', [Code.datetime, Code.datetime2]],
  ['timestamp', [Code.timestamp, Code.timestamp2]],
  ['time', [Code.time, Code.time2]],
  ['json', [Code.json]],
  ['blob', [Code.geometry, Code.vector]],
  ['null', [Code.null]],
];

/** For any type but a decimal or a bit string. */
export function plainType(code: number, { isUnsigned = false, isBinary = false }): NativeType {
  if (code === Code.longLong && isUnsigned) return { kind: 'bigint unsigned' };
  return { kind: KINDS.find(([, codes]) => codes.includes(code))?.[0] ?? (isBinary ? 'blob' : 'text') };
}

/** The type of a column in a query's result. */
export function nativeTypeOf(field: FieldPacket): NativeType {
  const { columnType: code = 0, columnLength: width = 0, decimals: scale } = field;
  const isUnsigned = Boolean(Number(field.flags) & UNSIGNED_FLAG);
  if (code === Code.bit) return { kind: 'bit', width };
  // A decimal's width counts its point and its sign.
  if (code === Code.decimal)
    return { kind: 'decimal', precision: Math.max(width - (scale ? 1 : 0) - (isUnsigned ? 0 : 1), scale, 1), scale };
  // MariaDB's JSON is text with a constraint, which it reports beside the type.
  if (field.extendedFormat === 'json') return { kind: 'json' };
  return plainType(code, { isUnsigned, isBinary: field.characterSet === BINARY_COLLATION });
}

/** It gives none for a decimal that is declared wider than ours can be. Its values then decide its type. */
export function typeOf(native: NativeType): ColumnType | undefined {
  if (native.kind === 'bit') return native.width === 1 ? 'boolean' : native.width < 64 ? 'integer' : decimal(20, 0);
  if (native.kind !== 'decimal') return PLAIN_TYPES[native.kind];
  return native.precision <= MAX_DIGITS ? decimal(native.precision, native.scale) : undefined;
}

export interface MysqlColumn extends ForeignColumn {
  native: NativeType;
}

export function foreignColumn(field: FieldPacket): MysqlColumn {
  const native = nativeTypeOf(field);
  const type = typeOf(native);
  function read(column: Sql): Sql {
    if (native.kind === 'bit') return sql`cast(${column} as unsigned)`;
    // The server would round a FLOAT to six digits, and a DOUBLE(M, D) to D places. A sum has every digit.
    return type === 'float' ? sql`(${column} + 0e0)` : column;
  }
  return { name: field.name, nativeType: native.kind, native, type: type ?? 'text', holdsNumbers: !type, read };
}

/** The fewest digits that give the same single-precision number, so that 0.1 does not become 0.10000000149. */
function shortestFloat(written: string): string {
  const exact = Math.fround(Number(written));
  // Any six digits are kept exactly, except in the very smallest numbers.
  for (let digits = Math.abs(exact) < 1e-37 ? 1 : 6; ; digits++) {
    const rounded = Number(exact.toPrecision(digits));
    if (Math.fround(rounded) === exact) return String(rounded);
  }
}

function withoutTrailingZeros(number: string): string {
  return number.includes('.') ? number.replace(/\.?0*$/, '') : number;
}

/** MySQL can store 0000-00-00, 2024-00-15 and, in one of its modes, 2024-02-31. */
function isRealDate(time: string): boolean {
  const [year, month, day] = [Number(time.slice(0, 4)), Number(time.slice(5, 7)), Number(time.slice(8, 10))];
  if (!year || !month || !day) return false;
  return day <= 28 || new Date(Date.UTC(2000 + (year % 400), month - 1, day)).getUTCDate() === day;
}

/** A function that turns the server's text into a cell, for the types where the two differ. `name` is for messages. */
export function converterFor(
  native: NativeType,
  name: string,
  { nullsZeroDates }: Pick<Address, 'nullsZeroDates'>,
): ((written: string) => Cell) | undefined {
  if (native.kind === 'float') return shortestFloat;
  if (native.kind === 'time') return withoutTrailingZeros;
  // A ZEROFILL column has leading zeros too.
  if (!typeOf(native)) return (written) => withoutTrailingZeros(written).replace(/^0+(?=\d)/, '');
  if (!['date', 'datetime', 'timestamp'].includes(native.kind)) return undefined;
  return (written) => {
    if (isRealDate(written)) return written;
    if (nullsZeroDates) return null;
    throw new RirekiError(
      'bad_value',
      `The column ${name} holds ${withoutTrailingZeros(written)}, which is not a date. ` +
        "To read such values as null, add zero-dates=null to the MySQL URL's parameters. Or leave the column out with ignore.",
    );
  };
}
