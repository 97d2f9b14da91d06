/** Finds which log entries moved which cells of a report, with few runs of it. */
import { type Cell, isNumber } from '../../../model/types.ts';
import type { ShownColumn } from '../output/batch.ts';
import { isSameValue, type ReportRow, type ReportRun } from './report-run.ts';

/** One value of a report. */
export interface ReportCell {
  /** The identity of its row. */
  row: string;
  labels: Cell[];
  /** Undefined for a row that came or went with no value in it. The cell then holds `present`, or null. */
  measure?: { at: number; column: ShownColumn };
}

export interface Move {
  cell: ReportCell;
  /** The log entry that moved it, counting from 1. */
  entry: number;
  old: Cell;
  new: Cell;
}

/** A run of the report after some number of log entries. */
export interface State {
  entries: number;
  run: ReportRun;
}

function valueIn({ rows }: ReportRun, { row, measure }: ReportCell): Cell {
  if (!measure) return rows.has(row) ? 'present' : null;
  return rows.get(row)?.measures[measure.at] ?? null;
}

function differsBetween(a: ReportRun, b: ReportRun, cell: ReportCell): boolean {
  return !isSameValue(valueIn(a, cell), valueIn(b, cell), cell.measure?.column.type ?? 'text');
}

/** Orders rows by their labels: numbers by value, and nulls last. */
function byLabels(columns: ShownColumn[]): (a: Pick<ReportRow, 'labels'>, b: Pick<ReportRow, 'labels'>) => number {
  return (a, b) => {
    for (const [at, { type }] of columns.entries()) {
      const [left = null, right = null] = [a.labels[at], b.labels[at]];
      if (left === right) continue;
      if (left === null || right === null) return left === null ? 1 : -1;
      return (isNumber(type) && Number(left) - Number(right)) || (left < right ? -1 : 1);
    }
    return 0;
  };
}

/** The cells that differ between two runs, by row and then column. */
export function differingCells(then: ReportRun, now: ReportRun): ReportCell[] {
  const cells: ReportCell[] = [];
  for (const [row, { labels }] of new Map([...then.rows, ...now.rows])) {
    const differing = now.measureColumns
      .map((column, at): ReportCell => ({ row, labels, measure: { at, column } }))
      .filter((cell) => differsBetween(then, now, cell));
    cells.push(...differing);
    if (!differing.length && then.rows.has(row) !== now.rows.has(row)) cells.push({ row, labels });
  }
  return cells.sort(byLabels(now.labelColumns));
}

/**
 * The moves that lead each of `cells` from its value in `first` to its value in `last`, in the order of the entries.
 * The report is run halfway between the two, and a cell is followed only into the halves in which it differs. Moves
 * that cancel each other within a half are therefore not seen.
 */
export async function movesBetween(
  first: State,
  last: State,
  cells: ReportCell[],
  runAfter: (entries: number, rows: Set<string>) => Promise<ReportRun>,
): Promise<Move[]> {
  if (!cells.length) return [];
  if (last.entries - first.entries === 1) {
    return cells.map((cell) => ({
      cell,
      entry: last.entries,
      old: valueIn(first.run, cell),
      new: valueIn(last.run, cell),
    }));
  }
  const entries = Math.floor((first.entries + last.entries) / 2);
  const middle = { entries, run: await runAfter(entries, new Set(cells.map(({ row }) => row))) };
  const movesEarly = (cell: ReportCell) => differsBetween(first.run, middle.run, cell);
  // A float may drift by less than the tolerance in each half. It is then followed into the later one.
  const movesLate = (cell: ReportCell) => differsBetween(middle.run, last.run, cell) || !movesEarly(cell);
  const early = await movesBetween(first, middle, cells.filter(movesEarly), runAfter);
  return early.concat(await movesBetween(middle, last, cells.filter(movesLate), runAfter));
}
