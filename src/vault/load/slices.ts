/**
 * A join holds one of its sides in memory. Where an extract lies in the order of its key, it is compared one range of
 * keys at a time, so that memory does not grow with the table. Any ranges give the same result: they cover every value
 * once, and a key's row and its state fall in the same one.
 */
import { type Definition, keyOf } from '../../model/definition.ts';
import { hasRanges } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { literal } from '../../sql/expressions.ts';
import { allOf, type Sql, sql, step } from '../../sql/fragment.ts';
import { fieldsOf, satellitesOf, slot } from '../schema/satellites.ts';
import type { Comparison } from './narrow.ts';
import type { Delivered } from './stage.ts';

/** The delivery's row groups, with their ranges of the key's first column, if they are known. */
export function keyRowGroups(definition: Definition, { columns }: Delivered): Sql | undefined {
  const [first] = keyOf(definition);
  return first && columns.get(first.name)?.rowGroups;
}

/** A condition on the key's first column for each slice. There are none if the delivery is best compared in one piece. */
export async function slicesOf(
  workspace: Workspace,
  { stored, delivered }: Comparison,
  expectedRows: number,
): Promise<Sql[]> {
  const key = keyOf(stored.definition);
  const [first] = key;
  const rowGroups = first && hasRanges(first.type) && keyRowGroups(stored.definition, delivered);
  if (!rowGroups || stored.isNew || delivered.kind !== 'extract') return [];
  const by = slot(first);
  const columns = key.length + fieldsOf(satellitesOf(stored.definition)).length;
  const found = await workspace.cutsBetweenSlices?.({ rowGroups, columns, expectedRows });
  if (!found?.length) return [];
  const cuts = found.map((cut) => literal(cut, first.type));
  const ranges = [undefined, ...cuts].map((from, at) => {
    const to = cuts[at];
    return allOf([...(from ? [sql`${by} >= ${from}`] : []), ...(to ? [sql`${by} < ${to}`] : [])]);
  });
  return [sql`${by} is null`, ...ranges];
}

/** The comparison of only the rows and states that are in a slice. */
export function within(comparison: Comparison, slice: Sql): Comparison {
  return {
    ...comparison,
    rows: sql`select * from ${step('all_staged', comparison.rows)} where ${slice}`,
    state: step('state_in_slice', sql`select * from ${comparison.state} as state where ${slice}`),
  };
}
