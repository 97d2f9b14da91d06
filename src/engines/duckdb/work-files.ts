/**
 * A work table that outgrows the memory limit is compressed as it spills, and unpacked again at each use. Rows that are
 * only ever scanned are quicker to keep in an uncompressed Parquet file. Such files lie in a folder beside the database.
 */
import { mkdir, rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Sql, sql, text } from '../../sql/fragment.ts';
import { sweep } from '../../system/temporary.ts';
import { ROWS_IN_GROUP } from './slices.ts';

const PREFIX = 'rireki_work_';
/**
 * DuckDB's writer may pass this by 2,047 rows. A row group larger than a table's would be inserted as a full one and a
 * scrap, and the next checkpoint would rewrite the table to join the scraps.
 */
const ROWS_IN_FILE_GROUP = ROWS_IN_GROUP - 2048;

export function copyUncompressed(query: Sql, path: string): Sql {
  return sql`
    copy (${query}) to ${text(path)}
    (format parquet, compression uncompressed, dictionary_size_limit 1000, row_group_size ${ROWS_IN_FILE_GROUP})`;
}

/** Only the holder of the database's lock may use this, and only one turn at a time. */
export class WorkFiles {
  private readonly folder: string;

  constructor(database: string) {
    this.folder = resolve(`${database}.rireki`);
  }

  /** No name is used twice, since DuckDB may have cached what a file held. */
  async newPath(): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    return join(this.folder, `${PREFIX}${crypto.randomUUID()}`);
  }

  async clear(): Promise<void> {
    await sweep(this.folder, (name) => name.startsWith(PREFIX));
    await rmdir(this.folder).catch(() => undefined);
  }
}
