import type { Cell, StoredType } from '../../../model/types.ts';
import { queryOf, shownNames, storableNames } from '../../../queries/report.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { cast, zoned } from '../../../sql/expressions.ts';
import { identifier, list, type Sql, sql, text } from '../../../sql/fragment.ts';
import type { Session } from '../../session.ts';
import { batchesOf, countWritten, isReport, type ReadContext, type ReadPlan } from '../context.ts';
import type { Batch, ShownColumn } from './batch.ts';

function copyTo(scratch: Scratch, query: Sql, path: string): Promise<void> {
  return scratch.execute(sql`copy (${query}) to ${text(path)} (format parquet, use_tmp_file false)`);
}

function fromCell(cell: Sql, type: StoredType): Sql {
  if (type === 'binary') return sql`unhex(${cell})`;
  return type === 'timestamptz' ? zoned(cast(cell, 'timestamp'), 'UTC') : cast(cell, type);
}

/** Rows from anywhere pass through the embedded engine, which spills to disk. Their times must be in UTC. */
export async function writeBatchesAsParquet(
  session: Session,
  batches: AsyncIterable<Batch>,
  path: string,
): Promise<number> {
  const scratch = await session.openScratch();
  const iterator = batches[Symbol.asyncIterator]();
  try {
    let next = await iterator.next();
    const columns: ShownColumn[] = next.value.columns;
    let count = 0;
    async function* cells(): AsyncIterable<Cell[][]> {
      for (; !next.done; next = await iterator.next()) {
        count += next.value.rows.length;
        yield next.value.rows;
      }
    }
    const appended = await scratch.append(columns.length, cells());
    const typed = columns.map(
      ({ name, type }, at) => sql`${fromCell(sql`appended.c${at}`, type)} as ${identifier(name)}`,
    );
    await copyTo(scratch, sql`select ${list(typed)} from ${appended} as appended`, path);
    return count;
  } finally {
    await iterator.return?.();
    await scratch.close();
  }
}

export async function writeParquet(context: ReadContext, plan: ReadPlan, path: string): Promise<number> {
  const { scratch } = context.workspace;
  if (!scratch || !isReport(plan)) return writeBatchesAsParquet(context.session, batchesOf(context, plan), path);
  await copyTo(scratch, queryOf(plan), path);
  const names = storableNames(shownNames(plan.columns), scratch.dialect).map(identifier);
  // The reader takes its path for a pattern.
  const literalPath = text(path.replace(/[*?[]/g, '[$&]'));
  return countWritten(context, plan, sql`read_parquet(${literalPath}, hive_partitioning = false)`, names);
}
