import { type Column, keyOf, valuesOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import { differs, nullOf } from '../sql/expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql, step } from '../sql/fragment.ts';
import { slots } from '../vault/schema/satellites.ts';
import {
  CELL_CHANGE_COLUMNS,
  type CellChangeOptions,
  columnNumbers,
  ofNumberedColumn,
  standsForWholeKey,
} from './cell-changes.ts';
import { keyAndValues, keyColumns, ourColumn, type Report, slotNames } from './report.ts';
import { shownText } from './shown-text.ts';
import { holdsAt, type TableAsKnown, versionsStep } from './table-as-known.ts';

/** The column of `changedKeys` that holds a value at the earlier time. */
export const formerly = (column: Column): Column => ({ ...column, slot: `was_${column.slot}` });

const earlier = (column: Column) => raw(formerly(column).slot);
const later = ({ slot }: Column) => raw(slot);

/**
 * One row for each key that differs between two times. A removed key has its last values.
 *
 *   id  price  was_price  change_kind
 *   1   12     10         changed
 *   2   5      null       removed
 */
function changedKeys(known: TableAsKnown, from: Instant, to: Instant | undefined, where: Sql): Sql {
  const { definition } = known;
  const key = list(slots(keyOf(definition)));
  const values = valuesOf(definition);
  const [isOld, isNew] = [holdsAt(definition, from), holdsAt(definition, to)];
  const atEitherTime = step(
    'versions_at_either_time',
    sql`select versions.*, case when ${isOld} then 1 else 0 end as is_old, case when ${isNew} then 1 else 0 end as is_new
    from ${versionsStep(known)} as versions where ${isOld} or ${isNew}`,
  );
  const earlierValues = values.map(
    (column) => sql`lag(${later(column)}) over (partition by ${key} order by is_new) as ${earlier(column)}`,
  );
  const paired = step(
    'paired_versions',
    sql`select versions.*, count(*) over (partition by ${key}) as version_count${commaThen(earlierValues)}
    from ${atEitherTime} as versions where is_old <> is_new`,
  );
  const hasOtherValues = anyOf(values.map((column) => differs(earlier(column), later(column))));
  return sql`
    select paired.*, case when version_count = 2 then 'changed' when is_new = 1 then 'added' else 'removed' end as change_kind
    from ${paired} as paired
    where (version_count = 1 or (is_new = 1 and ${hasOtherValues})) and ${where}`;
}

/** What was added, changed and removed between two times. Without `to`, the later side is the open versions. */
export function diff(
  known: TableAsKnown,
  from: Instant,
  to?: Instant,
  where = sql`true`,
  options: CellChangeOptions = {},
): Report {
  const { definition } = known;
  const shown = (side: typeof later) =>
    ofNumberedColumn(definition, (column) => shownText(side(column), column, definition.timezone), nullOf('text'));
  const isChanged = ofNumberedColumn(definition, (column) => differs(earlier(column), later(column)), sql`false`);
  const rows = sql`
    select ${list(slots(keyOf(definition)))}, column_number, column_name, change_kind,
      case change_kind when 'removed' then ${shown(later)} else ${shown(earlier)} end as old_value,
      case when change_kind <> 'removed' then ${shown(later)} end as new_value
    from ${step('changed_keys', changedKeys(known, from, to, where))} as changed_keys
    cross join ${columnNumbers(definition)} as column_numbers
    where case when change_kind = 'changed' then ${isChanged} else ${standsForWholeKey(definition, options)} end`;
  return {
    rows,
    columns: [...keyColumns(definition), ...CELL_CHANGE_COLUMNS],
    order: [...slotNames(keyOf(definition)), 'column_number'],
    zone: definition.timezone,
  };
}

/** The same differences with one row for each key: the key, its values, its earlier values, and the kind of change. */
export function diffByKey(known: TableAsKnown, from: Instant, to?: Instant, where = sql`true`): Report {
  const { definition } = known;
  const earlierColumns = valuesOf(definition).map((column) => ourColumn(formerly(column).slot, column.type));
  return {
    rows: changedKeys(known, from, to, where),
    columns: [...keyAndValues(definition), ...earlierColumns, ourColumn('change_kind', 'text')],
    order: slotNames(keyOf(definition)),
    zone: definition.timezone,
  };
}
