import type { StoredType } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { cast, zoned } from '../../../sql/expressions.ts';
import { list, type Sql, sql } from '../../../sql/fragment.ts';
import type { Batch, ShownColumn } from './batch.ts';

function fromCell(cell: Sql, type: StoredType): Sql {
  if (type === 'binary') return sql`unhex(${cell})`;
  return type === 'timestamptz' ? zoned(cast(cell, 'timestamp'), 'UTC') : cast(cell, type);
}

/** Copies rows into an in-memory DuckDB, and returns a query of them with their types. Zone-aware times must be in UTC. */
export async function appendBatches(
  scratch: Scratch,
  batches: AsyncIterable<Batch> | Batch[],
): Promise<{ rows: Sql; columns: (ShownColumn & { slot: string })[]; count: number }> {
  const iterator = Array.isArray(batches) ? batches.values() : batches[Symbol.asyncIterator]();
  try {
    let next = await iterator.next();
    const columns = (next.value as Batch).columns.map((column, at) => ({ ...column, slot: `c${at}` }));
    let count = 0;
    async function* cells() {
      for (; !next.done; next = await iterator.next()) {
        count += next.value.rows.length;
        yield next.value.rows;
      }
    }
    const appended = await scratch.append(columns.length, cells());
    const typed = columns.map(({ type }, at) => sql`${fromCell(sql`appended.c${at}`, type)} as c${at}`);
    return { rows: sql`select ${list(typed)} from ${appended} as appended`, columns, count };
  } finally {
    await iterator.return?.();
  }
}
