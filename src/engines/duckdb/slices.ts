/**
 * Finds where rows can be cut into slices by the values of a column. DuckDB skips each row group, of a table or of a
 * Parquet file, whose lowest and highest values lie outside a filter. So a cut is cheap if few row groups span it.
 *
 *   block  lowest  highest   blocks below its lowest  blocks that span its lowest
 *   1      1       100       0                        0
 *   2      95      200       0                        1
 *   3      201     300       2                        0      a cut at 201 leaves a slice of two blocks below it
 */
import { availableParallelism } from 'node:os';
import type { Slicing, Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { labelled, nothing, type Sql, sql, step } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';

/** The size of DuckDB's row groups. */
const ROWS_IN_BLOCK = 122_880;
/** A slice gives each thread as many blocks as have this many columns together, and at least one. */
const COLUMNS_PER_THREAD = 21;
/** The other side of a join may be in no order, and is then scanned for each slice. So their number is bounded. */
const MOST_SLICES = 32;
const MOST_SPANNING = 2;
/** Rows in no order are recognised by their first few blocks, without reading the rest. */
const FIRST_BLOCKS = 4;

export interface SliceSize {
  rowsInBlock: number;
  blocksInSlice: number;
}

function sliceSizeFor(columns: number): SliceSize {
  const perThread = Math.max(1, Math.round(COLUMNS_PER_THREAD / columns));
  return { rowsInBlock: ROWS_IN_BLOCK, blocksInSlice: availableParallelism() * perThread };
}

/** Each block's lowest value, in order, with the numbers of blocks that lie below it and that span it. */
async function possibleCuts(workspace: Workspace, { rows, by }: Slicing, rowsInBlock: number, limit: Sql) {
  const numbered = step(
    'numbered',
    sql`select ${by} as value, row_number() over () - 1 as place from ${rows} ${limit}`,
  );
  const blocks = workspace.stage(
    'blocks',
    sql`select min(value) as lowest, max(value) as highest from ${numbered} group by place // ${rowsInBlock}`,
  );
  const cuts = await allRows(
    workspace,
    labelled(
      'find slices',
      sql`select lowest_values.cut, count(*) as blocks, ${countIf(sql`highest < cut`)} as below,
        ${countIf(sql`lowest < cut and cut <= highest`)} as spanning
      from ${step('lowest_values', sql`select distinct lowest as cut from ${blocks} where lowest is not null`)} as lowest_values, ${blocks}
      group by cut order by cut`,
    ),
  );
  return cuts.map(({ cut, blocks, below, spanning }) => ({
    cut: String(cut),
    blocks: Number(blocks),
    below: Number(below),
    spanning: Number(spanning),
  }));
}

export async function cutsBetweenSlices(
  workspace: Workspace,
  slicing: Slicing,
  { rowsInBlock, blocksInSlice } = sliceSizeFor(slicing.columns),
): Promise<string[]> {
  if (slicing.expectedRows < 2 * blocksInSlice * rowsInBlock) return [];
  const first = await possibleCuts(workspace, slicing, rowsInBlock, sql`limit ${FIRST_BLOCKS * rowsInBlock}`);
  if (!first.some(({ below }) => below > 0)) return [];
  const cuts: string[] = [];
  let blocksCutOff = 0;
  for (const { cut, blocks, below, spanning } of await possibleCuts(workspace, slicing, rowsInBlock, nothing)) {
    const size = Math.max(blocksInSlice, blocks / MOST_SLICES);
    if (spanning > MOST_SPANNING || below - blocksCutOff < size) continue;
    cuts.push(cut);
    blocksCutOff = below;
  }
  return cuts;
}
