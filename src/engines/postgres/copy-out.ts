import { createWriteStream } from 'node:fs';
import { Transform } from 'node:stream';
import { isNumber, isTime, type NamedType, type StoredType } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { literalPath } from '../../sql/files.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import type { Transaction } from './transaction.ts';
import { READ_ONLY } from './untrusted.ts';

const NEWLINE = 10;
const USUAL_LINE_BYTES = 2 << 20;
const FILE_BUFFER_BYTES = 1 << 20;

/**
 * The replacements that undo COPY's escapes, in order. PostgreSQL's text cannot hold NUL, so NUL stands for an escaped
 * backslash while the others are replaced.
 */
const ESCAPES = [
  ['\\\\', '\0'],
  ...Object.entries({ n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', v: '\v' }).map(([name, is]) => [`\\${name}`, is]),
  ['\0', '\\'],
] as [string, string][];

/** Passes bytes through and measures the longest line, because DuckDB's reader must be told how long a line can be. */
class LineGauge extends Transform {
  longest = 0;
  private unfinished = 0;

  override _transform(chunk: Buffer, _encoding: string, done: (error: null, chunk: Buffer) => void): void {
    let start = -this.unfinished;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.longest = Math.max(this.longest, end - start);
      start = end + 1;
    }
    this.unfinished = chunk.length - start;
    done(null, chunk);
  }
}

function cellOf(field: Sql, type: StoredType): Sql {
  if (isNumber(type) || type === 'boolean') return field;
  if (type === 'binary') return sql`substr(${field}, 4)`;
  if (isTime(type)) {
    return sql`case when ends_with(${field}, ' BC') then regexp_replace(${field}, '^(\\S+)(.*) BC$', '\\1 (BC)\\2') else ${field} end`;
  }
  const unescaped = ESCAPES.reduce((value, [from, to]) => sql`replace(${value}, ${text(from)}, ${text(to)})`, field);
  return sql`case when contains(${field}, '\\') then ${unescaped} else ${field} end`;
}

/**
 * Writes a query's rows to a file by COPY, and returns the embedded engine's query of that file. COPY's text format is
 * used because each line in it is exactly one row.
 */
export async function copyOut(
  transaction: Transaction,
  query: string,
  { scratch, columns }: { scratch: Scratch; columns: NamedType[] },
): Promise<Sql> {
  const file = await scratch.temporaryFile('copy.txt');
  const gauge = new LineGauge();
  await transaction.attempt(async (connection) => {
    await connection.run(READ_ONLY);
    // The constant first column keeps DuckDB from skipping an empty line, or dropping a byte order mark from the first
    // value.
    const statement = `copy (select 1, sent.* from (${query}) as sent) to stdout`;
    await connection.copyTo(statement, gauge, createWriteStream(file, { highWaterMark: FILE_BUFFER_BYTES }));
  });
  await transaction.run([]);
  const fields = ['one', ...columns.map((_, at) => `f${at}`)].map((name) => raw(`${name}: 'varchar'`));
  const cells = columns.map(({ type }, at) => sql`${cellOf(raw(`f${at}`), type)} as ${raw(`c${at}`)}`);
  const room = Math.max(gauge.longest + 2, USUAL_LINE_BYTES);
  return sql`
    select ${list(cells)} from read_csv(${literalPath(file)}, columns = {${list(fields)}}, auto_detect = false, header = false,
      delim = '\\t', new_line = '\\n', quote = '', escape = '', nullstr = '\\N', hive_partitioning = false,
      max_line_size = ${room}, buffer_size = ${room * 4})`;
}
