/** A window that numbered a load's rows would keep to one thread. An engine's own row addresses, with their gaps, do not. */
import type { Workspace } from '../../sql/engine.ts';
import { literal } from '../../sql/expressions.ts';
import { commaThen, raw, type Sql, sql } from '../../sql/fragment.ts';
import type { Cells } from '../../sql/results.ts';

/** Stages rows, and gives a query of them that has their `row_place`, if the engine has addresses. */
export function stagedWithPlaces(workspace: Workspace, name: string, rows: Sql): Sql {
  const { rowAddress } = workspace.dialect.capabilities;
  return sql`select * ${commaThen(rowAddress ? [raw(`${rowAddress} as row_place`)] : [])} from ${workspace.stage(name, rows)}`;
}

/** What a tally of such rows must find. */
export const PLACES = { first_place: sql`min(row_place)`, places: sql`max(row_place) - min(row_place) + 1` };

/** Numbers the rows of a tally from the one after `taken`. */
export function numberAfter(taken: number, { first_place = null }: Cells): Sql {
  return sql`row_place - ${literal(first_place, 'integer')} + ${taken + 1}`;
}
