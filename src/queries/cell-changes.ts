/** `diff` and `restated` give one row for each changed column. These parts turn a version's columns into such rows. */
import { type Column, type Definition, valuesOf } from '../model/definition.ts';
import { nullOf } from '../sql/expressions.ts';
import { list, type Sql, sql, step, text, unionAll } from '../sql/fragment.ts';
import { ourColumn } from './report.ts';

export const CELL_CHANGE_COLUMNS = [
  ourColumn('change', 'text', 'change_kind'),
  ourColumn('column', 'text', 'column_name'),
  ourColumn('old', 'text', 'old_value'),
  ourColumn('new', 'text', 'new_value'),
];

export interface CellChangeOptions {
  /** Gives an added or removed key one row for each column, instead of one row with no column. */
  values?: boolean;
}

/**
 * One row for each column, and row 0 for the key as a whole.
 *
 *   column_number  column_name
 *   0              null
 *   1              price
 */
export function columnNumbers(definition: Definition): Sql {
  const columns = valuesOf(definition).map(({ name }, at) => sql`select ${at + 1}, ${text(name)}`);
  const listed = step(
    'listed_columns',
    unionAll([sql`select 0 as column_number, ${nullOf('text')} as column_name`, ...columns]),
  );
  // `distinct` gathers the union's branches. An engine may otherwise run the rest of the query once for each of them.
  return step('column_numbers', sql`select distinct column_number, column_name from ${listed}`);
}

/** What `expression` gives for the column that `column_number` names, and `forKey` in row 0. */
export function ofNumberedColumn(definition: Definition, expression: (column: Column) => Sql, forKey: Sql): Sql {
  const cases = valuesOf(definition).map((column, at) => sql`when ${at + 1} then ${expression(column)}`);
  return sql`case column_number ${list([sql`when 0 then ${forKey}`, ...cases], ' ')} end`;
}

/** Whether a row of `columnNumbers` is shown for a key that was added or removed. */
export function standsForWholeKey(definition: Definition, { values }: CellChangeOptions): Sql {
  return values && valuesOf(definition).length ? sql`column_number > 0` : sql`column_number = 0`;
}
