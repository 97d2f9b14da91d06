import type { Column } from '../../model/definition.ts';
import type { Cell } from '../../model/types.ts';
import { type Slice, sliced, type Tallies, tallied } from '../../queries/paging.ts';
import type { Report } from '../../queries/report.ts';
import { literal } from '../../sql/expressions.ts';
import { raw, type Sql, sql } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import { batchesOf, type ReadContext } from './context.ts';
import { type Batch, type ShownColumn, shownIn } from './output/batch.ts';

/** One page of a read's rows. */
export interface Page extends Batch {
  offset: number;
  size: number;
  /** How many rows the whole read has, as `total`, and any other counts. */
  counts: { total: number } & Record<string, number>;
  /** Set if `total` counts only up to the end of this page. */
  isUncounted?: boolean;
}

interface PageOptions extends Slice {
  tallies?: Tallies;
  /** Counts the rows in the same query that finds them, for a report that is too costly to run twice. */
  isCostly?: boolean;
}

/** Deriving this many keys takes no noticeable time. */
const FEW_KEYS = 10_000;

export function shownBatches(context: ReadContext, report: Report): AsyncIterable<Batch> {
  return shownIn(report.zone, batchesOf(context, report));
}

/** All the rows of a small report, in one batch. */
export async function wholeOf(context: ReadContext, report: Report): Promise<Batch> {
  let columns: ShownColumn[] = [];
  const rows: Cell[][][] = [];
  for await (const batch of shownBatches(context, report)) {
    columns = batch.columns;
    rows.push(batch.rows);
  }
  return { columns, rows: rows.flat() };
}

export async function pageOf(context: ReadContext, report: Report, options: PageOptions): Promise<Page> {
  const { offset, size, isCostly } = options;
  const tallies = { total: sql`true`, ...options.tallies };
  const width = report.columns.length;
  const { columns, rows } = await wholeOf(context, sliced(report, options, isCostly ? tallies : {}));
  async function counted(): Promise<(Cell | number)[]> {
    if (!rows.length && !offset) return [];
    if (rows[0] && isCostly) return rows[0].slice(width);
    if (rows.length && rows.length < size && !options.tallies) return [offset + rows.length];
    return Object.values(await oneRow(context.workspace, tallied(report, tallies)));
  }
  const numbers = await counted();
  const counts = Object.fromEntries(Object.keys(tallies).map((name, at) => [name, Number(numbers[at] ?? 0)]));
  return {
    columns: columns.slice(0, width),
    rows: rows.map((row) => row.slice(0, width)),
    offset,
    size,
    counts: { total: 0, ...counts },
  };
}

/**
 * A page of a past belief, derived from the first keys alone, because deriving all of them may take long. `today` is the
 * same read without a known-at time, and is used only to choose those keys. The result is undefined if the table is
 * small, or if those keys do not fill the page.
 */
export async function leadingPage(
  context: ReadContext,
  { today, among, firstKey }: { today: Report; among(keys: Sql): Report; firstKey: Column },
  slice: Slice,
): Promise<Page | undefined> {
  const { offset, size } = slice;
  const column = raw(firstKey.slot);
  const cut = sliced(today, { offset: 2 * offset + FEW_KEYS, size: 1 });
  const [found] = await allRows(context.workspace, sql`select ${column} as last_key from (${cut.rows}) as cut_rows`);
  if (!found?.last_key) return undefined;
  const leading = among(sql`${column} <= ${literal(found.last_key, firstKey.type)}`);
  const { columns, rows } = await wholeOf(context, sliced(leading, slice));
  if (rows.length < size) return undefined;
  return { columns, rows, offset, size, counts: { total: offset + size }, isUncounted: true };
}
