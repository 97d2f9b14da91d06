import {
  DuckDBBlobValue,
  DuckDBBlobVector,
  type DuckDBDataChunk,
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBType,
  DuckDBTypeId,
  type DuckDBValue,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';
import { type Cell, type ColumnType, decimal, type StoredType } from '../../model/types.ts';
import type { ForeignColumn } from '../../sql/engine.ts';
import { cast, converted } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';

const Id = DuckDBTypeId;
const TYPES: [ColumnType, DuckDBTypeId[]][] = [
  ['integer', [Id.TINYINT, Id.SMALLINT, Id.INTEGER, Id.BIGINT, Id.UTINYINT, Id.USMALLINT, Id.UINTEGER]],
  ['decimal(20,0)', [Id.UBIGINT]],
  ['decimal(38,0)', [Id.HUGEINT, Id.UHUGEINT]],
  ['float', [Id.FLOAT, Id.DOUBLE]],
  ['boolean', [Id.BOOLEAN]],
  ['date', [Id.DATE]],
  ['timestamp', [Id.TIMESTAMP, Id.TIMESTAMP_S, Id.TIMESTAMP_MS, Id.TIMESTAMP_NS]],
  ['timestamptz', [Id.TIMESTAMP_TZ]],
  ['binary', [Id.BLOB]],
  ['json', [Id.LIST, Id.ARRAY, Id.STRUCT, Id.MAP]],
  ['unknown', [Id.SQLNULL]],
  ['text', [Id.VARCHAR, Id.UUID, Id.ENUM, Id.TIME, Id.TIME_TZ, Id.TIME_NS, Id.INTERVAL, Id.BIT, Id.BIGNUM]],
];

function ourType(type: DuckDBType): ColumnType | undefined {
  if (type.alias === 'JSON') return 'json';
  if (type.typeId === Id.DECIMAL) return decimal(type.width, type.scale);
  return TYPES.find(([, ids]) => ids.includes(type.typeId))?.[0];
}

export function resultType(type: DuckDBType): StoredType {
  if (type.typeId === Id.UUID) return 'hash';
  // Sums of integers are 128 bits wide.
  if (type.typeId === Id.HUGEINT) return 'integer';
  return ourType(type) ?? 'text';
}

export function foreignColumn(name: string, native: DuckDBType): ForeignColumn {
  const type = ourType(native);
  function read(column: Sql): Sql {
    if (type === 'json') return converted(cast(sql`to_json(${column})`, 'text'), 'text', 'json', 'UTC');
    // Going through text keeps a single-precision 0.1 as 0.1, where a direct cast would give 0.10000000149.
    if (native.typeId === Id.FLOAT) return cast(cast(column, 'text'), 'float');
    return cast(column, type ?? 'text');
  }
  return { name, nativeType: native.toString(), type, read };
}

function cellOf(value: DuckDBValue, type: DuckDBType): Cell {
  if (value === null || typeof value === 'string') return value;
  if (typeof value !== 'object') return String(value);
  if (value instanceof DuckDBTimestampTZValue) return String(new DuckDBTimestampValue(value.micros));
  if (value instanceof DuckDBTimestampValue) return String(value);
  if (value instanceof DuckDBDateValue)
    return value.isFinite ? String(value) : value.days > 0 ? 'infinity' : '-infinity';
  if (value instanceof DuckDBDecimalValue) return String(value).replace(/^(-?)\./, '$10.');
  if (value instanceof DuckDBBlobValue) return Buffer.from(value.bytes).toString('hex');
  if (ourType(type) !== 'json') return String(value);
  return JSON.stringify(JsonDuckDBValueConverter(value, type, JsonDuckDBValueConverter));
}

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** Reads a column's cells one at a time, so that a chunk of long texts is never decoded whole. */
export function cellReader(chunk: DuckDBDataChunk, column: number, type: DuckDBType): (row: number) => Cell {
  const vector = chunk.getColumnVector(column);
  if (type.typeId !== Id.VARCHAR) return (row) => cellOf(vector.getItem(row), type);
  // The driver's own decoding would drop a U+FEFF that starts a text.
  const texts = DuckDBBlobVector.fromRawVector(Reflect.get(vector, 'vector'), chunk.rowCount);
  return (row) => {
    const bytes = texts.getItemBytes(row);
    return bytes && utf8.decode(bytes);
  };
}
