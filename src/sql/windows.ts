import { list, raw, type Sql, sql } from './fragment.ts';

/** Rows in the order of their positions, within each group of the columns `by`. */
export function inOrder(by: readonly Sql[], ...ties: Sql[]): Sql {
  return sql`partition by ${list(by)} order by ${list([raw('inscription_time, source_sequence nulls first'), ...ties])}`;
}

export function inReverse(by: readonly Sql[], ...ties: Sql[]): Sql {
  const order = [raw('inscription_time desc, source_sequence desc nulls last'), ...ties.map((tie) => sql`${tie} desc`)];
  return sql`partition by ${list(by)} order by ${list(order)}`;
}

export const soFar = raw('rows between unbounded preceding and current row');
export const beforeThis = raw('rows between unbounded preceding and 1 preceding');
export const throughout = raw('rows between unbounded preceding and unbounded following');
