import { countIf } from '../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql, step } from '../sql/fragment.ts';
import { ourColumn, type Report } from './report.ts';

export interface Slice {
  offset: number;
  size: number;
  /** Counts from the report's last row. */
  isReversed?: boolean;
}

/** Conditions whose rows are to be counted, by name. */
export type Tallies = Record<string, Sql>;

const tallySlot = (name: string) => `rireki_${name}`;

/**
 * One page of a report's rows, each followed by the `tallies` of the whole report. Engines spell `offset` differently,
 * so the leading rows are numbered and filtered instead.
 */
export function sliced(report: Report, { offset, size, isReversed }: Slice, tallies: Tallies = {}): Report {
  const order = list(report.order.map((slot) => raw(`${slot} ${isReversed ? 'desc nulls first' : 'nulls last'}`)));
  const counts = Object.entries(tallies).map(([name, is]) => sql`${countIf(is)} over () as ${raw(tallySlot(name))}`);
  const leading = step(
    'leading_rows',
    sql`select all_rows.* ${commaThen(counts)} from ${step('all_rows', report.rows)} as all_rows order by ${order} limit ${offset + size}`,
  );
  const numbered = step(
    'numbered_rows',
    sql`select *, row_number() over (order by ${order}) as rireki_place from ${leading} as leading_rows`,
  );
  return {
    ...report,
    rows: sql`select * from ${numbered} as numbered where rireki_place > ${offset}`,
    columns: [...report.columns, ...Object.keys(tallies).map((name) => ourColumn(tallySlot(name), 'integer'))],
    order: ['rireki_place'],
  };
}

/** One row of counts, in the order of `tallies`. */
export function tallied({ rows }: Report, tallies: Tallies): Sql {
  const counts = Object.entries(tallies).map(([name, is]) => sql`${countIf(is)} as ${raw(tallySlot(name))}`);
  return sql`select ${list(counts)} from ${step('all_rows', rows)} as all_rows`;
}

export function filtered(report: Report, where: Sql): Report {
  return { ...report, rows: sql`select * from ${step('unfiltered', report.rows)} as unfiltered where ${where}` };
}
