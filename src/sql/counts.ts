/** Several counts from one query, read back under names that the compiler checks. */
import { required } from '../model/errors.ts';
import { list, raw, Sql, sql } from './fragment.ts';
import type { Cells } from './results.ts';

/** Aggregates by name. They may be grouped in lists and in further objects. */
export type Measures = { [name: string]: Measure };
type Measure = Sql | Measure[] | Measures;

/** The same structure, with a number in the place of each aggregate. */
export type Counted<M> = M extends Sql ? number : { [Name in keyof M]: Counted<M[Name]> };

function mapped(measure: Measure, path: string[], leaf: (aggregate: Sql, column: string) => unknown): unknown {
  if (measure instanceof Sql) return leaf(measure, path.join('_').replace(/[A-Z]/g, '_$&').toLowerCase());
  if (Array.isArray(measure)) return measure.map((each, at) => mapped(each, [...path, String(at)], leaf));
  return Object.fromEntries(Object.entries(measure).map(([name, each]) => [name, mapped(each, [...path, name], leaf)]));
}

/** The select list that takes the measures. */
export function measuring(measures: Measures): Sql {
  const columns: Sql[] = [];
  mapped(measures, [], (aggregate, column) => columns.push(sql`${aggregate} as ${raw(column)}`));
  return list(columns, ',\n      ');
}

/** Reads the measures from the row that `measuring` selected. An aggregate of no rows counts as 0. */
export function countsIn<M extends Measures>(row: Cells, measures: M): Counted<M> {
  const count = (_: Sql, column: string) => Number(row[column] === null ? 0 : required(row[column], column));
  return mapped(measures, [], count) as Counted<M>;
}
