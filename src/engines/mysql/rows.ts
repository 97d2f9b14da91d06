/** Turns the rows of a query's answer into cells, or into a file that the embedded engine reads. */

import { open } from 'node:fs/promises';
import type { Cell } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { literalPath } from '../../sql/files.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import type { Address } from './address.ts';
import { Bytes } from './bytes.ts';
import { converterFor, type MysqlColumn, typeOf } from './values.ts';

const NULL = 0xfb;
const [TAB, NEWLINE, BACKSLASH] = [9, 10, 92];
const USUAL_LINE_BYTES = 2 << 20;
/** The most by which a converted value, or the mark of a null, can be longer than twice what the server sent. */
const ROOM_FOR_A_CELL = 32;

/** What each character that cannot stand in the file is written as, after a backslash. They are undone in this order. */
const ESCAPES = Object.entries({ '\n': 'n', '\t': 't', '\r': 'r', '\0': '0', '\\': 's' });
const ESCAPE_OF_BYTE = new Uint8Array(256);
for (const [character, letter] of ESCAPES) ESCAPE_OF_BYTE[character.charCodeAt(0)] = letter.charCodeAt(0);

type Column = Pick<MysqlColumn, 'name' | 'native'>;

/** Reads a value of `size` bytes. It is missing for a column whose cells are the server's own text. */
function cellReader({ name, native }: Column, address?: Address) {
  if (typeOf(native) === 'binary') return (row: Bytes, size: number): Cell => row.text(size, 'hex');
  const convert = address && converterFor(native, name, address);
  return convert && ((row: Bytes, size: number): Cell => convert(row.text(size, 'latin1')));
}

function isNull(row: Bytes): boolean {
  if (row.buffer[row.at] !== NULL) return false;
  row.at++;
  return true;
}

/** Without an `address`, the values are left for the caller to convert, though bytes are still given in hex. */
export async function* cellBatches(
  packets: AsyncIterable<Buffer[]>,
  columns: Column[],
  address?: Address,
): AsyncIterable<Cell[][]> {
  const readers = columns.map(
    (column) => cellReader(column, address) ?? ((row: Bytes, size: number) => row.text(size)),
  );
  for await (const batch of packets) {
    yield batch.map((packet) => {
      const row = new Bytes(packet);
      return readers.map((read) => (isNull(row) ? null : read(row, row.packed())));
    });
  }
}

/** Copies a value's bytes with their escapes, and returns where they end in `lines`. */
function copyEscaped(row: Bytes, size: number, lines: Buffer, start: number): number {
  const { buffer } = row;
  let end = start;
  for (let at = row.skip(size); at < row.at; at++) {
    const byte = buffer[at] as number;
    const letter = ESCAPE_OF_BYTE[byte];
    if (letter) lines[end++] = BACKSLASH;
    lines[end++] = letter || byte;
  }
  return end;
}

/**
 * Each line has a row's cells, each after a tab. The constant before them keeps DuckDB from skipping an empty line, or
 * dropping a byte order mark from the first value.
 */
function linesOf(batch: Buffer[], readers: ReturnType<typeof cellReader>[]): { lines: Buffer; longest: number } {
  const lines = Buffer.allocUnsafe(
    batch.reduce((sum, row) => sum + 2 * row.length + ROOM_FOR_A_CELL * readers.length, 0),
  );
  let [end, longest] = [0, 0];
  for (const packet of batch) {
    const [row, start] = [new Bytes(packet), end];
    lines[end++] = 0x31;
    for (const read of readers) {
      lines[end++] = TAB;
      if (isNull(row)) end += lines.write('\\N', end, 'latin1');
      else if (read) end += lines.write(read(row, row.packed()) ?? '\\N', end, 'latin1');
      else end = copyEscaped(row, row.packed(), lines, end);
    }
    lines[end++] = NEWLINE;
    longest = Math.max(longest, end - start);
  }
  return { lines: lines.subarray(0, end), longest };
}

function unescaped(field: Sql, { native }: Column): Sql {
  if (native.kind !== 'text' && native.kind !== 'json') return field;
  const plain = ESCAPES.reduce(
    (value, [character, letter]) => sql`replace(${value}, ${text(`\\${letter}`)}, chr(${character.charCodeAt(0)}))`,
    field,
  );
  return sql`case when contains(${field}, '\\') then ${plain} else ${field} end`;
}

/** Writes the rows to a file, and returns the embedded engine's query of it, whose text columns are `c0`, `c1`, … */
export async function copyOut(
  packets: AsyncIterable<Buffer[]>,
  columns: Column[],
  { scratch, address }: { scratch: Scratch; address: Address },
): Promise<Sql> {
  const path = await scratch.temporaryFile('rows.txt');
  const readers = columns.map((column) => cellReader(column, address));
  let room = USUAL_LINE_BYTES;
  const file = await open(path, 'w');
  try {
    for await (const batch of packets) {
      const { lines, longest } = linesOf(batch, readers);
      room = Math.max(room, longest + 2);
      await file.writeFile(lines);
    }
  } finally {
    await file.close();
  }
  const fields = ['one', ...columns.map((_, at) => `f${at}`)].map((name) => raw(`${name}: 'varchar'`));
  const cells = columns.map((column, at) => sql`${unescaped(raw(`f${at}`), column)} as ${raw(`c${at}`)}`);
  return sql`
    select ${list(cells)} from read_csv(${literalPath(path)}, columns = {${list(fields)}}, auto_detect = false, header = false,
      delim = '\\t', new_line = '\\n', quote = '', escape = '', nullstr = '\\N', hive_partitioning = false,
      max_line_size = ${room}, buffer_size = ${room * 4})`;
}
