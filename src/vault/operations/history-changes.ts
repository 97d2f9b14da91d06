/** What an undo or an amendment does to `*_history`, for its summary and its dry run. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { HistoryChanges } from '../../model/results/operations.ts';
import { countsIn, measuring } from '../../sql/counts.ts';
import type { Workspace } from '../../sql/engine.ts';
import { converted, countIf } from '../../sql/expressions.ts';
import { labelled, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { allRows } from '../../sql/results.ts';
import { shownCell } from '../load/sample.ts';
import { storedVersions } from '../schema/history-table.ts';
import { aliased, keySlots, slot, slotColumns, slots } from '../schema/satellites.ts';

const VERSIONS_SHOWN = 20;

/** Compares the stored versions of some `keys` with the query of the `*_history` rows that will replace them. */
export async function historyChanges(
  workspace: Workspace,
  { previous, next }: { previous: Definition; next: Definition },
  keys: Sql,
  history: Sql,
): Promise<HistoryChanges> {
  const columns = [...keyOf(next), ...valuesOf(next)];
  const version = list([...slots(columns), sql`valid_from, valid_to`]);
  const asNext = aliased(columns, (column) => {
    const had = previous.columns.find((old) => old.slot === column.slot) ?? column;
    return converted(slot(column, 'stored.'), had.type, column.type, next.timezone);
  });
  const both = unionAll([
    sql`select ${list(asNext)}, valid_from, valid_to, -1 as weight
    from ${step('stored_versions', storedVersions(previous))} as stored
    join ${keys} as touched on ${sameKey(slotColumns(keyOf(next)), sql`touched`, sql`stored`)}`,
    sql`select ${version}, 1 from ${step('next_versions', storedVersions(next, step('next_history', history)))}`,
  ]);
  const differing = step(
    'differing',
    sql`select ${version}, sum(weight) > 0 as is_added from ${step('old_and_new', both)} group by ${version} having sum(weight) <> 0`,
  );
  const key = list(keySlots(next));
  const ranked = step(
    'ranked',
    sql`select *, row_number() over (partition by ${key} order by valid_from) as nth from ${differing}`,
  );
  const total = (condition: Sql) => sql`${countIf(condition)} over ()`;
  const measures = { keys: total(sql`nth = 1`), added: total(sql`is_added`), removed: total(sql`not is_added`) };
  const query = sql`select *, ${measuring({ total: measures })} from ${ranked} order by ${key}, is_added, valid_from limit ${VERSIONS_SHOWN}`;
  const rows = await allRows(workspace, labelled('compare versions', query));
  const { keys: changedKeys = 0, added = 0, removed = 0 } = rows[0] ? countsIn(rows[0], { total: measures }).total : {};
  const shown = [...columns, ...['valid_from', 'valid_to'].map((name) => ({ name, slot: name, type: next.timeType }))];
  return {
    keys: changedKeys,
    versionsAdded: added,
    versionsRemoved: removed,
    sample: rows.map((row) => ({
      change: row.is_added === 'true' ? 'added' : 'removed',
      version: Object.fromEntries(shown.map(({ name, slot, type }) => [name, shownCell(next, type, row[slot])])),
    })),
  };
}
