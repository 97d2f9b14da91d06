/** How the embedded engine's SQL names a file. */
import { type Sql, sql, text } from './fragment.ts';

/** A path as an SQL literal, escaped so that DuckDB does not take `*`, `?` and `[` for a pattern. */
export function literalPath(path: string): Sql {
  return text(path.replace(/[*?[]/g, '[$&]'));
}

/** A Parquet file's rows. A folder such as `branch=12` in its path adds no column. */
export function readParquet(path: string): Sql {
  return sql`read_parquet(${literalPath(path)}, hive_partitioning = false)`;
}
