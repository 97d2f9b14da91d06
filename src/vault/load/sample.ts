import { type Column, keyOf, trackedOf } from '../../model/definition.ts';
import type { SampleChange } from '../../model/summary.ts';
import { formatTime, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { commaThen, list, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { placeholdersFilled } from '../rules/placeholders.ts';
import { shapeOf } from '../rules/positions.ts';
import { isChange } from '../rules/versions.ts';
import { keySlots, slots } from '../schema/satellites.ts';
import type { Plan } from './plan.ts';

const OF_EACH_KIND = 5;

/** The first few additions, changes and removals of a plan, by key. */
export async function sampleOf(
  workspace: Workspace,
  { stored: { definition }, direct, timeline, narrowed }: Plan,
): Promise<SampleChange[]> {
  const tracked = trackedOf(definition);
  const key = list(keySlots(definition));
  const columns = sql`${key}, inscription_time, is_present, was_present ${commaThen([...slots(tracked), ...slots(tracked, 'was_')])}`;
  const filled = (statements: Sql) =>
    placeholdersFilled(shapeOf(definition), sql`select * from ${statements} as timeline`, {
      kept: [sql`is_incoming, was_present`],
      hasPrevious: true,
    });
  const sources: Sql[] = [
    ...(direct ? [sql`select ${columns} from ${direct} as statements`] : []),
    ...(timeline
      ? [
          sql`select ${columns} from (${filled(timeline)}) as statements
              join (select hash_key, ${key} from ${narrowed} as narrowed where is_first) as keyed on keyed.hash_key = statements.hash_key
              where is_incoming`,
        ]
      : []),
  ];
  if (!sources.length) return [];
  const rows = await allRows(
    workspace,
    sql`select * from (
          select *, row_number() over (partition by is_present, was_present order by ${key}, inscription_time) as place
          from (${unionAll(sources)}) as statements where ${isChange(definition, 'was_')}
        ) as ranked where place <= ${OF_EACH_KIND} order by ${key}, inscription_time`,
  );
  return rows.map((row) => {
    const [isPresent, wasPresent] = [row.is_present === 'true', row.was_present === 'true'];
    const cell = ({ slot, type }: Column, prefix = '') => {
      const value = row[prefix + slot] ?? null;
      return value && type === 'timestamptz'
        ? formatTime(instantOf(value), definition.timezone, { offset: true })
        : value;
    };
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
