import { type Column, keyOf, valuesOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import { differs, nullOf } from '../sql/expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql } from '../sql/fragment.ts';
import { versions } from '../vault/rules/from-vault.ts';
import { slots } from '../vault/schema/satellites.ts';
import { atPlace, CHANGE_COLUMNS, places, shownText } from './changes.ts';
import { keyAndValues, keyColumns, ourColumn, type Report, slotNames } from './report.ts';
import { holdsAt, type TableAsKnown } from './stretches.ts';

/** A value's column in `changedKeys`, at the earlier time. */
export const formerly = (column: Column): Column => ({ ...column, slot: `was_${column.slot}` });

const was = (column: Column) => raw(formerly(column).slot);
const is = ({ slot }: Column) => raw(slot);

/** A row for each key that differs, with its `change_kind`. A removed key has its last values. */
function changedKeys({ definition, knownAt }: TableAsKnown, from: Instant, to: Instant | undefined, where: Sql): Sql {
  const key = list(slots(keyOf(definition)));
  const values = valuesOf(definition);
  const [isOld, isNew] = [holdsAt(definition, from), holdsAt(definition, to)];
  const previous = values.map(
    (column) => sql`lag(${is(column)}) over (partition by ${key} order by is_new) as ${was(column)}`,
  );
  return sql`
    select pairs.*, case when side_count = 2 then 'changed' when is_new = 1 then 'added' else 'removed' end as change_kind
    from (
      select sides.*, count(*) over (partition by ${key}) as side_count${commaThen(previous)}
      from (
        select versions.*, case when ${isOld} then 1 else 0 end as is_old, case when ${isNew} then 1 else 0 end as is_new
        from (${versions(definition, knownAt)}) as versions where ${isOld} or ${isNew}
      ) as sides where is_old <> is_new
    ) as pairs
    where (side_count = 1 or (is_new = 1 and ${anyOf(values.map((column) => differs(was(column), is(column))))})) and ${where}`;
}

/** What was added, changed and removed between two times; with no `to`, up to the open versions. */
export function diff(known: TableAsKnown, from: Instant, to?: Instant, where = sql`true`): Report {
  const { definition } = known;
  const shown = (side: typeof is) =>
    atPlace(definition, (column) => shownText(side(column), column, definition.timezone), nullOf('text'));
  const rows = sql`
    select ${list(slots(keyOf(definition)))}, place, column_name, ${shown(was)} as old_value, ${shown(is)} as new_value, change_kind
    from (${changedKeys(known, from, to, where)}) as changed_keys cross join (${places(definition)}) as places
    where (side_count = 1 and place = 0)
      or (side_count = 2 and ${atPlace(definition, (column) => differs(was(column), is(column)), sql`false`)})`;
  return {
    rows,
    columns: [...keyColumns(definition), ...CHANGE_COLUMNS],
    order: [...slotNames(keyOf(definition)), 'place'],
    zone: definition.timezone,
  };
}

/** The same with one row for each key: the key, its values, its earlier values, and the kind of change. */
export function diffByKey(known: TableAsKnown, from: Instant, to?: Instant, where = sql`true`): Report {
  const { definition } = known;
  const earlier = valuesOf(definition).map((column) => ourColumn(formerly(column).slot, column.type));
  return {
    rows: changedKeys(known, from, to, where),
    columns: [...keyAndValues(definition), ...earlier, ourColumn('change_kind', 'text')],
    order: slotNames(keyOf(definition)),
    zone: definition.timezone,
  };
}
