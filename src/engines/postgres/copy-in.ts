import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { NamedType } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { list, raw, type Sql, sql, text, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { serverError } from './connections/failures.ts';
import { declaredType, holdsNul, quoteName } from './dialect.ts';
import type { Transaction } from './transaction.ts';

const CHUNK_BYTES = 1 << 20;
const UNSTORABLE_CHARACTER = ['22021', '22P05'];

/** Finds the value that holds a NUL character and throws an error that shows it. The server's error does not. */
async function refuseNul(scratch: Scratch, rows: Sql, columns: NamedType[]): Promise<void> {
  const suspects = columns.flatMap(({ type }, at) => {
    if (type !== 'text' && type !== 'json') return [];
    const value = raw(`cast(c${at} as varchar)`);
    return [
      sql`select ${value} as found from ${rows} where contains(${value}, ${text(type === 'text' ? '\0' : '\\u0000')})`,
    ];
  });
  const [row] = suspects.length ? await allRows(scratch, sql`${unionAll(suspects)} limit 1`) : [];
  if (row?.found) throw holdsNul(row.found);
}

/** Fills a new temporary table by COPY. The rows pass through a CSV file, and never through JavaScript. */
export async function copyIn(
  transaction: Transaction,
  table: string,
  { scratch, query, columns }: { scratch: Scratch; query: Sql; columns: NamedType[] },
): Promise<void> {
  const rows = sql`(${query}) as sent (${list(columns.map((_, at) => raw(`c${at}`)))})`;
  const values = columns.map(({ type }, at) => raw(type === 'binary' ? `'\\x' || hex(c${at})` : `c${at}`));
  const file = await scratch.temporaryFile('copy.csv');
  await scratch.execute(
    sql`copy (select ${list(values)} from ${rows}) to ${text(file)} (format csv, header false, force_quote *)`,
  );
  const declared = columns.map(({ name, type }) => `${quoteName(name)} ${declaredType(type)}`);
  await transaction.run([`create temporary table ${table} (${declared.join(', ')})`]);
  try {
    await transaction.attempt((connection) =>
      connection.copyFrom(
        `copy ${table} from stdin (format csv)`,
        createReadStream(file, { highWaterMark: CHUNK_BYTES }),
      ),
    );
  } catch (error) {
    if (UNSTORABLE_CHARACTER.includes(serverError(error)?.code ?? '')) await refuseNul(scratch, rows, columns);
    throw error;
  } finally {
    await rm(file, { force: true });
  }
  await transaction.run([`analyze ${table}`]);
}
