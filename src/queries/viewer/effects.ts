/** What one load, amendment or undo did to the history: the difference between the beliefs just before and after it. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { type Instant, later } from '../../model/time.ts';
import type { Materialize } from '../../sql/engine.ts';
import { differs, instant, isAmongFew } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { fillForward, inOrder } from '../../sql/windows.ts';
import { loadSpans, standingLoads } from '../../vault/log/log.ts';
import { versionsAtMoments } from '../../vault/rules/from-vault.ts';
import { keysTouched } from '../../vault/rules/key-lookup.ts';
import { historyTime } from '../../vault/rules/versions.ts';
import { aliased, keySlots, slot, slots } from '../../vault/schema/satellites.ts';
import { formerly } from '../diff.ts';
import { keyAndValues, ourColumn, type Report, slotNames, validityColumns } from '../report.ts';
import { endOf, validToOf } from '../table-as-known.ts';

/** The versions of the keys that the entry touched, as they were known before it and after it. */
function bothBeliefs(definition: Definition, moment: Instant, materialize: Materialize): Sql {
  const concerned = sql`select load_time from ${step('load_spans', loadSpans(definition))} as spans
    where load_time = ${instant(moment)} or undone_at = ${instant(moment)}`;
  const keys = step('touched_keys', materialize(keysTouched(definition, isAmongFew(sql`load_time`, concerned))));
  const both = versionsAtMoments(definition, keys, [later(moment, -1n), moment]);
  return step(
    'both_beliefs',
    sql`select versions.*, moment_number as is_after from ${step('derived', materialize(both))} as versions`,
  );
}

/**
 * Cuts each key's time wherever a version of either belief starts or ends, and gives each piece the values of both.
 *
 *   before        after                starts  ends  was_price  now_price
 *   10 from 1     10 from 1 to 3   →   1       3     10         10
 *                 12 from 3            3       open  10         12
 */
function pieces(definition: Definition, versions: Sql): Sql {
  const [key, values] = [keySlots(definition), valuesOf(definition)];
  // They are named as positions, which is what `fillForward` orders by. At one time, ends come before starts.
  const bounds = step(
    'starts_and_ends',
    sql`select ${list([...key, ...slots(values)])}, is_after, is_start as source_sequence,
      case is_start when 1 then valid_from else ${endOf(definition)} end as inscription_time
    from ${versions} as versions cross join (select 0 as is_start union all select 1) as sides`,
  );
  const ofSide = (isAfter: number, prefix: string) => ({
    from: sql`is_after = ${isAfter}`,
    columns: {
      [`${prefix}there`]: sql`source_sequence`,
      ...Object.fromEntries(values.map((column) => [prefix + column.slot, slot(column)])),
    },
  });
  const ties = [sql`is_after`];
  const filled = fillForward('filled_bounds', bounds, {
    by: key,
    ties,
    fills: [ofSide(0, 'was_'), ofSide(1, 'now_')],
    alongside: [sql`lead(inscription_time) over (${inOrder(key, ...ties)}) as ends`],
  });
  const ifThere = (side: string, prefix: string) =>
    aliased(values, (column) => sql`case when ${raw(`${side}there`)} = 1 then ${slot(column, side)} end`, prefix);
  return step(
    'pieces',
    sql`select ${list(key)}${commaThen([...ifThere('now_', ''), ...ifThere('was_', 'was_')])}, inscription_time as starts, ends,
      coalesce(was_there, 0) as is_old, coalesce(now_there, 0) as is_new
    from ${filled} as bounds where ends > inscription_time`,
  );
}

/**
 * One row for each period of a key that the entry made at `moment` added, changed or removed. It is `restated` if it starts
 * at a time that earlier loads had already covered.
 */
export function effects(definition: Definition, moment: Instant, materialize: Materialize = (rows) => rows): Report {
  const values = valuesOf(definition);
  const coverage = step(
    'coverage_before',
    sql`select ${historyTime(definition, sql`max(coalesce(last_time, as_of))`)} as covered_until
    from ${step('loads_before', standingLoads(definition, later(moment, -1n)))} as loads`,
  );
  const hasOtherValues = anyOf(values.map((column) => differs(slot(formerly(column)), slot(column))));
  return {
    rows: sql`
      select pieces.*, starts as valid_from, ${validToOf(definition)} as valid_to,
        coalesce(starts <= coverage.covered_until, false) as restated,
        case when is_old = is_new then 'changed' when is_new = 1 then 'added' else 'removed' end as change_kind
      from ${pieces(definition, bothBeliefs(definition, moment, materialize))} as pieces cross join ${coverage} as coverage
      where is_old <> is_new or ${hasOtherValues}`,
    columns: [
      ...keyAndValues(definition),
      ...values.map((column) => ourColumn(`old_${column.name}`, column.type, formerly(column).slot)),
      ...validityColumns(definition),
      ourColumn('restated', 'boolean'),
      ourColumn('change', 'text', 'change_kind'),
    ],
    order: [...slotNames(keyOf(definition)), 'starts'],
    zone: definition.timezone,
  };
}
