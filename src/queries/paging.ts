import { countIf } from '../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql } from '../sql/fragment.ts';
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

/** Some of a report's rows, each followed by the `tallies` of all of them. Engines spell `offset` differently. */
export function sliced(report: Report, { offset, size, isReversed }: Slice, tallies: Tallies = {}): Report {
  const order = list(report.order.map((slot) => raw(`${slot} ${isReversed ? 'desc nulls first' : 'nulls last'}`)));
  const counts = Object.entries(tallies).map(([name, is]) => sql`${countIf(is)} over () as ${raw(tallySlot(name))}`);
  return {
    ...report,
    rows: sql`
      select * from (
        select leading_rows.*, row_number() over (order by ${order}) as rireki_place
        from (
          select all_rows.* ${commaThen(counts)} from (${report.rows}) as all_rows order by ${order} limit ${offset + size}
        ) as leading_rows
      ) as placed where rireki_place > ${offset}`,
    columns: [...report.columns, ...Object.keys(tallies).map((name) => ourColumn(tallySlot(name), 'integer'))],
    order: ['rireki_place'],
  };
}

/** One row of counts, in the order of `tallies`. */
export function tallied({ rows }: Report, tallies: Tallies): Sql {
  const counts = Object.entries(tallies).map(([name, is]) => sql`${countIf(is)} as ${raw(tallySlot(name))}`);
  return sql`select ${list(counts)} from (${rows}) as all_rows`;
}

export function filtered(report: Report, where: Sql): Report {
  return { ...report, rows: sql`select * from (${report.rows}) as unfiltered where ${where}` };
}
