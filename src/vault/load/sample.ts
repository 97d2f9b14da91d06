import { type Column, type Definition, keyOf, trackedOf } from '../../model/definition.ts';
import type { SampleChange } from '../../model/results/summary.ts';
import { formatTime, instantOf } from '../../model/time.ts';
import type { Cell, ColumnType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { commaThen, list, sql, step, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { isChange } from '../rules/versions.ts';
import { keySlots, slots } from '../schema/satellites.ts';
import type { LoadPlan } from './plan.ts';

const OF_EACH_KIND = 5;

/** A cell as a summary shows it. A zone-aware time is on the table's clock. */
export function shownCell({ timezone }: Definition, type: ColumnType, cell: Cell | undefined): Cell {
  return cell && type === 'timestamptz' ? formatTime(instantOf(cell), timezone, { offset: true }) : (cell ?? null);
}

/** The first few additions, changes and removals of a plan, in key order, for a dry run to show. */
export async function sampleOf(
  workspace: Workspace,
  { stored: { definition }, paths }: LoadPlan,
): Promise<SampleChange[]> {
  if (!paths.length) return [];
  const tracked = trackedOf(definition);
  const key = list(keySlots(definition));
  const columns = sql`${key}, inscription_time, is_present, was_present ${commaThen([...slots(tracked), ...slots(tracked, 'was_')])}`;
  const incoming = step('incoming', unionAll(paths.map((path) => sql`select ${columns} from ${path.incoming}`)));
  const ranked = step(
    'ranked_changes',
    sql`select *, row_number() over (partition by is_present, was_present order by ${key}, inscription_time) as place
    from ${incoming} where ${isChange(definition, 'was_')}`,
  );
  const rows = await allRows(
    workspace,
    sql`select * from ${ranked} where place <= ${OF_EACH_KIND} order by ${key}, inscription_time`,
  );
  return rows.map((row) => {
    const [isPresent, wasPresent] = [row.is_present === 'true', row.was_present === 'true'];
    const cell = ({ slot, type }: Column, prefix = '') => shownCell(definition, type, row[prefix + slot]);
    const values = tracked.map((column) => {
      const value = { old: wasPresent ? cell(column, 'was_') : null, new: isPresent ? cell(column) : null };
      return [column.name, value] as const;
    });
    return {
      key: Object.fromEntries(keyOf(definition).map((column) => [column.name, cell(column)])),
      change: isPresent ? (wasPresent ? 'changed' : 'added') : 'removed',
      columns: Object.fromEntries(values.filter(([, value]) => value.old !== value.new)),
    };
  });
}
