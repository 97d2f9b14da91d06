/**
 * A work table that outgrows the memory limit is compressed as it spills, and unpacked again at each use. Rows that are
 * only ever scanned are quicker to keep in an uncompressed Parquet file. Such files lie in a folder beside the database.
 */
import { mkdir, rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ROWS_IN_CHUNK } from '../../sql/batches.ts';
import type { Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { type Sql, sql, text } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import { sweep } from '../../system/temporary.ts';
import { ROWS_IN_GROUP } from './slices.ts';

const PREFIX = 'rireki_work_';

/** Whether every chunk of a file but its last is full. `rowGroups` is as `Slicing` takes it. */
export async function hasFullChunks(workspace: Workspace, rowGroups: Sql): Promise<boolean> {
  const uneven = countIf(sql`row_count % ${ROWS_IN_CHUNK} <> 0`);
  // As a filter, `is_in_file` spares the scan of a work table.
  const query = sql`select count(*) > 0 and ${uneven} <= 1 as is_even from (${rowGroups}) as row_groups where is_in_file`;
  return (await oneRow(workspace, query)).is_even === 'true';
}

/**
 * The file's row groups are best the size of a table's. But the writer ends one only between chunks, so chunks that are
 * not full make it overshoot. Each would then be inserted as a full row group and a scrap, and the next checkpoint would
 * rewrite the table to join the scraps.
 */
export function copyUncompressed(query: Sql, path: string, { inFullChunks = false } = {}): Sql {
  const rows = inFullChunks ? ROWS_IN_GROUP : ROWS_IN_GROUP - ROWS_IN_CHUNK;
  return sql`
    copy (${query}) to ${text(path)}
    (format parquet, compression uncompressed, dictionary_size_limit 1000, row_group_size ${rows})`;
}

/** Only the holder of the database's lock may use this, and only one turn at a time. */
export class WorkFiles {
  private readonly folder: string;

  constructor(database: string) {
    this.folder = resolve(`${database}.rireki`);
  }

  /** There is none if the folder cannot be made. No name is used twice, since DuckDB may have cached what a file held. */
  newPath(): Promise<string | undefined> {
    return mkdir(this.folder, { recursive: true, mode: 0o700 }).then(
      () => join(this.folder, `${PREFIX}${crypto.randomUUID()}`),
      () => undefined,
    );
  }

  async clear(): Promise<void> {
    await sweep(this.folder, (name) => name.startsWith(PREFIX));
    await rmdir(this.folder).catch(() => undefined);
  }
}
