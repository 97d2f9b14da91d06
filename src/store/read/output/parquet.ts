import { queryOf, shownNames, storableNames } from '../../../queries/report.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { readParquet } from '../../../sql/files.ts';
import { identifier, type Sql, sql, text } from '../../../sql/fragment.ts';
import type { Session } from '../../session.ts';
import { batchesOf, countWritten, isReport, type ReadContext, type ReadPlan } from '../context.ts';
import { appendBatches } from './append.ts';
import type { Batch } from './batch.ts';

function copyTo(scratch: Scratch, query: Sql, path: string): Promise<void> {
  return scratch.execute(sql`copy (${query}) to ${text(path)} (format parquet, use_tmp_file false)`);
}

/** Writes rows from any engine by way of an in-memory DuckDB, which spills to disk. Zone-aware times must be in UTC. */
export async function writeBatchesAsParquet(
  session: Session,
  batches: AsyncIterable<Batch> | Batch[],
  path: string,
): Promise<number> {
  const scratch = await session.openScratch();
  try {
    const { rows, columns, count } = await appendBatches(scratch, batches);
    await copyTo(scratch, queryOf({ rows, columns, order: [], zone: 'UTC' }), path);
    return count;
  } finally {
    await scratch.close();
  }
}

export async function writeParquet(context: ReadContext, plan: ReadPlan, path: string): Promise<number> {
  const { scratch } = context.workspace;
  // A user's SQL must not run inside `copy`, which has the right to write.
  if (!scratch || !isReport(plan) || plan.hasUsersSql)
    return writeBatchesAsParquet(context.session, batchesOf(context, plan), path);
  await copyTo(scratch, queryOf(plan), path);
  const names = storableNames(shownNames(plan.columns), scratch.dialect).map(identifier);
  return countWritten(context, plan, readParquet(path), names);
}
