/** Selects the columns of a table or query that is in the history's own database. */
import { RirekiError, required } from '../../model/errors.ts';
import type { ColumnType } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { TableRelation } from '../../sources/tables/copies.ts';
import { withSizedNumbers } from '../../sources/tables/numbers.ts';
import { columnValue } from '../../sources/typing/relation.ts';
import { identifier, list, type Sql, sql } from '../../sql/fragment.ts';

export interface SelectedColumn {
  name: string;
  slot: string;
  value: Sql;
}

/** The columns at the positions `headers`, converted to Rireki's types, in slots that start with `prefix`. */
export async function typedColumns(
  relation: TableRelation,
  headers: number[],
  prefix: string,
): Promise<(SelectedColumn & { type: ColumnType })[]> {
  const requests = headers.map((header) => ({ header, name: '', role: 'value' as const, text: {} }));
  const { columns } = await withSizedNumbers(relation, requests);
  return headers.map((header, at) => {
    const column = required(columns[header], 'a column');
    const { name, type, nativeType } = column;
    if (type) return { name, type, slot: `${prefix}${at}`, value: columnValue(column) };
    throw new RirekiError(
      'bad_input',
      `${relation.name}: the column ${quoted(name)} is ${nativeType}. Write a query that casts it, or leaves it out.`,
    );
  });
}

/** Every column as it is, whatever its type. */
export function passedColumns({ columns }: TableRelation): SelectedColumn[] {
  return columns.map(({ name }, at) => ({ name, slot: `c${at}`, value: sql`delivered.${identifier(name)}` }));
}

export function selecting({ rows }: TableRelation, columns: SelectedColumn[]): Sql {
  const values = columns.map(({ value, slot }) => sql`${value} as ${identifier(slot)}`);
  return sql`select ${list(values)} from (${rows}) as delivered`;
}
