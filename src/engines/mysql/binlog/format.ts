/** Reads the rows of a row event, and gives each value the form that it has when the table itself is read. */
import { inflateRawSync, inflateSync } from 'node:zlib';
import type { Cell } from '../../../model/types.ts';
import type { LoggedFormat, RowFormat } from '../../../sql/binlog.ts';
import type { Bytes } from '../bytes.ts';
import type { Connection } from '../connection.ts';
import { BINARY_COLLATION, Code, converterFor, type NativeType, plainType, typeOf } from '../values.ts';
import { type Charsets, evaluated } from './charsets.ts';
import { jsonText } from './json.ts';
import { decimalReader, readDate, readDatetime, readTime, readTimestamp } from './packed.ts';
import type { MappedColumn } from './table-map.ts';

type Reader = (bytes: Bytes) => string;

const INTEGER_BYTES = { [Code.tiny]: 1, [Code.short]: 2, [Code.int24]: 3, [Code.long]: 4 };

/** MariaDB starts compressed bytes with one that says how they are packed, and how many bytes their length takes. */
export function inflated(stored: Buffer): Buffer {
  const header = stored[0] ?? 0;
  if (!(header & 0x80)) return stored.subarray(1);
  return (header & 0x08 ? inflateRawSync : inflateSync)(stored.subarray(1 + (header & 0x07)));
}

/** Text in UTF-8 comes out as it is. Other text, and bytes, come out in hex. */
function stringReader({ code, size, collation }: MappedColumn, isUtf8: boolean): Reader {
  const isShort = code === Code.string || code === Code.varchar || code === Code.compressedVarchar;
  const lengthBytes = isShort ? (size > 255 ? 2 : 1) : size;
  const encoding = isUtf8 ? 'utf8' : 'hex';
  if (code === Code.compressedBlob || code === Code.compressedVarchar)
    return (bytes) => inflated(bytes.take(bytes.integer(lengthBytes))).toString(encoding);
  // The log leaves out the zeros that pad a BINARY value.
  if (code === Code.string && collation === BINARY_COLLATION)
    return (bytes) => bytes.text(bytes.integer(lengthBytes), 'hex').padEnd(2 * size, '0');
  return (bytes) => bytes.text(bytes.integer(lengthBytes), encoding);
}

/** It gives nothing for a type that it does not know, such as the times of tables from before MySQL 5.6. */
function readerOf(column: MappedColumn, isUtf8: boolean): Reader | undefined {
  const { code, size, scale, isUnsigned } = column;
  const width = INTEGER_BYTES[code];
  if (width)
    return (bytes) => String(isUnsigned ? bytes.integer(width) : bytes.buffer.readIntLE(bytes.skip(width), width));
  switch (code) {
    case Code.longLong:
      return (bytes) => String(isUnsigned ? bytes.long() : bytes.buffer.readBigInt64LE(bytes.skip(8)));
    case Code.year:
      return (bytes) => String((bytes.integer(1) || -1900) + 1900);
    case Code.float:
      return (bytes) => String(bytes.buffer.readFloatLE(bytes.skip(4)));
    case Code.double:
      return (bytes) => String(bytes.buffer.readDoubleLE(bytes.skip(8)));
    case Code.decimal:
      return decimalReader(size, scale);
    case Code.bit:
      return (bytes) => String(BigInt(`0x${bytes.text(Math.ceil(size / 8), 'hex')}`));
    case Code.date:
      return readDate;
    case Code.datetime2:
      return (bytes) => readDatetime(bytes, size);
    case Code.timestamp2:
      return (bytes) => readTimestamp(bytes, size);
    case Code.time2:
      return (bytes) => readTime(bytes, size);
    case Code.enum:
    case Code.set:
      return (bytes) => String(size === 8 ? bytes.long() : bytes.integer(size));
    case Code.json:
      return (bytes) => jsonText(bytes.take(bytes.integer(size)));
    default:
      return column.collation !== undefined || code === Code.geometry ? stringReader(column, isUtf8) : undefined;
  }
}

function nativeTypeOf({ code, size, scale, isUnsigned, collation }: MappedColumn): NativeType {
  if (code === Code.decimal) return { kind: 'decimal', precision: size, scale };
  if (code === Code.bit) return { kind: 'bit', width: size };
  return plainType(code, { isUnsigned, isBinary: collation === BINARY_COLLATION });
}

/** Replaces the values of one column that are not null. */
async function replace(rows: Cell[][], at: number, convert: (values: string[]) => Promise<Cell[]> | Cell[]) {
  const filled = rows.filter((row) => row[at] !== null);
  const cells = filled.length ? await convert(filled.map((row) => String(row[at]))) : [];
  for (const [index, row] of filled.entries()) row[at] = cells[index] ?? null;
}

/** The format of rows whose values are the server's own text, whether they came from a table or from the log. */
export function textFormat(connection: Connection, columns: { name: string; native: NativeType }[]): RowFormat {
  return {
    columns: columns.map(({ name, native }) => ({ name, type: typeOf(native) })),
    async convert(rows, isKept) {
      for (const [at, { name, native }] of columns.entries()) {
        const nullsZeroDates = connection.settings.address.nullsZeroDates || !isKept(name);
        const convert = converterFor(native, name, { nullsZeroDates });
        if (convert) await replace(rows, at, (values) => values.map(convert));
      }
    },
  };
}

export class TableFormat implements LoggedFormat {
  readonly names: string[];
  readonly primaryKey: string[];
  /** Why its rows cannot be read, if they cannot. */
  readonly problem?: string;
  private readonly connection: Connection;
  private readonly charsets: Charsets;
  private readonly columns: MappedColumn[];
  private readonly readers: (Reader | undefined)[];

  constructor(connection: Connection, charsets: Charsets, columns: MappedColumn[]) {
    this.connection = connection;
    this.charsets = charsets;
    this.columns = columns;
    this.names = columns.map(({ name }) => name);
    this.primaryKey = columns.flatMap(({ name, isInPrimaryKey }) => (isInPrimaryKey ? name : []));
    this.readers = columns.map((column) => readerOf(column, charsets.isUtf8(column.collation ?? 0)));
    const unknown = columns[this.readers.indexOf(undefined)];
    if (this.names.includes('')) this.problem = 'binlog_row_metadata was not FULL';
    else if (unknown)
      this.problem = `the column ${unknown.name} has an old or unknown format, which ALTER TABLE … FORCE renews`;
  }

  /** A row starts with a bit for each column, which is set if the value is null. */
  read(bytes: Bytes): Cell[] {
    const nulls = bytes.skip(Math.ceil(this.readers.length / 8));
    return this.readers.map((read, at) =>
      Number(bytes.buffer[nulls + (at >> 3)]) & (1 << (at & 7)) ? null : (read as Reader)(bytes),
    );
  }

  /** An enum is stored as its label's number, from 1, and a set as a bit for each label. */
  private async labelled({ code, collation = 0, labels }: MappedColumn, numbers: string[]): Promise<Cell[]> {
    const inHex = labels.map((label) => label.toString('hex'));
    const texts = collation === BINARY_COLLATION ? inHex : await this.charsets.decoded(collation, inHex);
    if (code === Code.enum) return numbers.map((number) => texts[Number(number) - 1] ?? '');
    const comma = collation === BINARY_COLLATION ? '2c' : ',';
    return numbers.map((bits) => texts.filter((_, at) => (BigInt(bits) >> BigInt(at)) & 1n).join(comma));
  }

  /** A column's type, and the function that turns its values into the server's text, if reading them has not. */
  private meaningOf(column: MappedColumn, declared?: string) {
    const { name, code, collation = 0 } = column;
    const native = nativeTypeOf(column);
    if (code === Code.enum || code === Code.set)
      return { name, native, spell: (values: string[]) => this.labelled(column, values) };
    if (native.kind === 'blob' && code === Code.string && declared && declared !== 'json') {
      const spell = (values: string[]) =>
        evaluated(this.connection, values, (bytes) => `cast(${bytes} as ${declared})`);
      return { name, native: { kind: 'text' } as const, spell };
    }
    if (native.kind !== 'text') return { name, native };
    const spell = this.charsets.isUtf8(collation)
      ? undefined
      : (values: string[]) => this.charsets.decoded(collation, values);
    return { name, native: declared === 'json' ? ({ kind: 'json' } as const) : native, spell };
  }

  as(declared: Record<string, string>): RowFormat {
    const types = new Map(Object.entries(declared));
    const meanings = this.columns.map((column) => this.meaningOf(column, types.get(column.name)));
    const { columns, convert } = textFormat(this.connection, meanings);
    return {
      columns,
      async convert(rows, isKept) {
        for (const [at, { spell }] of meanings.entries()) if (spell) await replace(rows, at, spell);
        await convert(rows, isKept);
      },
    };
  }
}
