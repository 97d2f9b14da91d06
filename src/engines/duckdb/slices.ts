/**
 * Finds where rows can be cut into slices by the values of a column. DuckDB skips each row group, of a table or of a
 * Parquet file, whose lowest and highest values lie outside a filter. So a cut is cheap if few row groups span it.
 *
 *   row group  lowest  highest   row groups below its lowest  row groups that span its lowest
 *   1          1       100       0                            0
 *   2          95      200       0                            1
 *   3          201     300       2                            0      a cut at 201 leaves a slice of two row groups
 */
import { availableParallelism } from 'node:os';
import type { Slicing, Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { labelled, type Sql, sql, step } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';

/** The size of the row groups of DuckDB's tables. */
export const ROWS_IN_GROUP = 122_880;
/** A slice gives each thread about as many such row groups as take this much in a join, and at least one. */
const BYTES_PER_THREAD = 80e6;
const BYTES_IN_JOIN = { perRow: 56, perColumn: 16 };
/** The other side of a join may be in no order, and is then scanned for each slice. So their number is bounded. */
const MOST_SLICES = 32;
const MOST_SPANNING = 2;
/** Each possible cut is compared with every row group, so a file with very many offers only some as cuts. */
const MOST_POSSIBLE_CUTS = 1000;

export function rowGroupsOf(workTable: Sql, column: Sql): Sql {
  return sql`
    select min(${column}) as lowest, max(${column}) as highest, count(*) as row_count, false as is_in_file
    from ${workTable} group by rowid // ${ROWS_IN_GROUP}`;
}

const bytesOfRow = (columns: number) => BYTES_IN_JOIN.perRow + BYTES_IN_JOIN.perColumn * columns;

function rowsInSliceOf(columns: number): number {
  const groups = Math.round(BYTES_PER_THREAD / bytesOfRow(columns) / ROWS_IN_GROUP);
  return availableParallelism() * Math.max(1, groups) * ROWS_IN_GROUP;
}

/** An estimate of the memory that the join of one slice takes, in a table of this size. */
export function bytesOfSlice(columns: number, rows: number): number {
  return Math.max(rowsInSliceOf(columns), rows / MOST_SLICES) * bytesOfRow(columns);
}

/** The row groups' lowest values, in order. A row group whose range is unknown is read for every slice. */
function possibleCuts(rowGroups: Sql): Sql {
  const ranked = step(
    'ranked',
    sql`select lowest, ntile(${MOST_POSSIBLE_CUTS}) over (order by lowest) as tile from ${rowGroups} where lowest is not null`,
  );
  return sql`
    select cut, sum(row_count) as all_rows, sum(case when highest < cut then row_count else 0 end) as rows_below,
      ${countIf(sql`coalesce(lowest < cut and cut <= highest, true)`)} as spanning
    from ${step('cuts', sql`select distinct min(lowest) as cut from ${ranked} group by tile`)}, ${rowGroups}
    group by cut order by cut`;
}

export async function cutsBetweenSlices(
  workspace: Workspace,
  { rowGroups, columns, expectedRows }: Slicing,
  rowsInSlice = rowsInSliceOf(columns),
): Promise<string[]> {
  if (expectedRows < 2 * rowsInSlice) return [];
  const possible = labelled('find slices', possibleCuts(workspace.stage('row_groups', rowGroups)));
  const cuts: string[] = [];
  let rowsCutOff = 0;
  for (const { cut, all_rows, rows_below, spanning } of await allRows(workspace, possible)) {
    const size = Math.max(rowsInSlice, Number(all_rows) / MOST_SLICES);
    if (Number(spanning) > MOST_SPANNING || Number(rows_below) - rowsCutOff < size) continue;
    cuts.push(String(cut));
    rowsCutOff = Number(rows_below);
  }
  return cuts;
}
