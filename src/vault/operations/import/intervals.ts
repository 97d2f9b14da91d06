/** Turns another tool's versions, each with a start and an end, into statements. */
import type { Instant } from '../../../model/time.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { asText, countIf, differs, micros, nullOf } from '../../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, step, unionAll } from '../../../sql/fragment.ts';
import { aliased, anyDiffers, type SatelliteColumn, slot, slots } from '../../schema/satellites.ts';

/** An end at or after this time means that the version is still open. */
export const FAR_FUTURE = '2099-01-01 00:00:00.000000' as Instant;

/**
 * Before 11.5, MariaDB ends an open version at 2038-01-19 03:14:07.999999 in UTC. An export has that time in its
 * session's zone, which is no further from UTC than this.
 */
export const MARIADB_OPEN_END = '2038-01-18 03:14:07.999999' as Instant;

export interface Intervals {
  key: SatelliteColumn[];
  values: SatelliteColumn[];
  /** `hash_key`, the slots, `is_present`, and in UTC `valid_from` and `valid_to`, which is null for an open one. */
  rows: Sql;
}

const byStart = sql`partition by hash_key order by valid_from, valid_to nulls last`;
const isBackward = sql`coalesce(valid_to < valid_from, false)`;
const isEmpty = sql`coalesce(valid_to = valid_from, false)`;

/**
 * Stages the distinct rows, each with its faults. Gaps of up to `gap` microseconds are closed first.
 *
 *   valid_from  valid_to   holds  next_from  is_faulty
 *   1           4          true   3          true        it overlaps the next row
 *   3           6          true              false
 *   6           6          false             false       it lasts no time
 *   9           8          false             true        it runs backward
 */
export function examined(workspace: Workspace, intervals: Intervals, gap?: number): Intervals {
  const kept = sql`hash_key, ${list(slots([...intervals.key, ...intervals.values]))}, is_present, valid_from`;
  const distinct = step('distinct_rows', sql`select distinct ${kept}, valid_to from (${intervals.rows}) as given`);
  const withNextStart = step(
    'next_starts',
    sql`select *, lead(valid_from) over (${byStart}) as next_start from ${distinct}`,
  );
  const isNarrowGap = sql`valid_to >= valid_from and ${micros(sql`next_start`)} - ${micros(sql`valid_to`)} between 1 and ${gap ?? 0}`;
  const closed = step(
    'gaps_closed',
    sql`select ${kept}, case when ${isNarrowGap} then next_start else valid_to end as valid_to from ${withNextStart}`,
  );
  const marked = step(
    'marked_rows',
    sql`select *, ${isBackward} as is_backward, not (${isBackward} or ${isEmpty}) as holds from ${gap ? closed : distinct}`,
  );
  const amongHolding = sql`partition by hash_key, holds order by valid_from, valid_to nulls last`;
  const neighbours = step(
    'next_rows',
    sql`select *, lead(valid_from) over (${amongHolding}) as next_from, lead(valid_to) over (${amongHolding}) as next_to
    from ${marked}`,
  );
  const compared = step(
    'compared_rows',
    sql`select *, holds and next_from is not null and coalesce(valid_to > next_from, true) as ends_late from ${neighbours}`,
  );
  const rows = sql`
    select *, is_backward or ends_late as is_faulty, ${countIf(sql`ends_late`)} over (partition by hash_key) > 0 as key_overlaps
    from ${compared}`;
  return { ...intervals, rows: workspace.stage('intervals', rows) };
}

/**
 * The statements of the keys whose rows overlap. At each start or end, the row that started last holds; of those, the
 * one that ends last; then a row before a mark of deletion; then the one whose values sort last.
 *
 *   valid_from  valid_to  value        moment  value
 *   1           9         a            1       a
 *   3           5         b       →    3       b
 *                                      5       a         it resumes when the row that covered it ends
 *                                      9       absent
 */
function overlapsResolved({ key, values, rows }: Intervals): Sql {
  const overlapping = step('overlapping_rows', sql`select * from ${rows} as intervals where key_overlaps and holds`);
  const startsAndEnds = [sql`valid_from`, sql`valid_to`].map(
    (moment) =>
      sql`select hash_key, ${list(slots(key))}, ${moment} as moment from ${overlapping} where ${moment} is not null`,
  );
  const edges = step('edges', sql`select distinct * from ${step('starts_and_ends', unionAll(startsAndEnds))}`);
  const precedence = [
    sql`covering.valid_from desc nulls last, covering.valid_to desc nulls first, covering.is_present desc`,
    ...values.map((column) => sql`${asText(slot(column, 'covering.'), column.type)} desc nulls last`),
  ];
  const ranked = step(
    'covering_rows',
    sql`select edges.* ${commaThen(slots(values, 'covering.'))}, coalesce(covering.is_present, false) as is_present,
      coalesce(covering.valid_from = edges.moment, false) as is_own_start,
      row_number() over (partition by edges.hash_key, edges.moment order by ${list(precedence)}) as precedence
    from ${edges} as edges
    left join ${overlapping} as covering on covering.hash_key = edges.hash_key and covering.valid_from <= edges.moment
      and coalesce(covering.valid_to > edges.moment, true)`,
  );
  return sql`select hash_key, ${list(slots([...key, ...values]))}, is_present, moment, is_own_start from ${ranked} where precedence = 1`;
}

/**
 * The statements that `examined` rows make: each row's values at its start, and the key's absence at its end unless the
 * next row starts then. They have the slots, `is_present` and `moment`.
 */
export function statementsOf(intervals: Intervals, { hasOverlaps }: { hasOverlaps: boolean }): Sql {
  const { key, values, rows } = intervals;
  const sound = step('sound_rows', sql`select * from ${rows} as intervals where holds and not key_overlaps`);
  return unionAll([
    sql`select hash_key, ${list(slots([...key, ...values]))}, is_present, valid_from as moment, true as is_own_start from ${sound}`,
    sql`select hash_key, ${list([...slots(key), ...aliased(values, ({ type }) => nullOf(type))])}, false as is_present,
          valid_to as moment, false as is_own_start
        from ${sound} where is_present and valid_to is not null and ${differs(sql`valid_to`, sql`next_from`)}`,
    ...(hasOverlaps ? [overlapsResolved(intervals)] : []),
  ]);
}

/** The rows whose `tracked` values equal those of the statement before, so that they start no version. */
export function equalNeighbours(statements: Sql, tracked: SatelliteColumn[]): Sql {
  const inTime = sql`over (partition by hash_key order by moment)`;
  const previousValues = aliased(tracked, (column) => sql`lag(${slot(column)}) ${inTime}`, 'was_');
  const neighbours = step(
    'previous_statements',
    sql`select *, lag(is_present) ${inTime} as was_present ${commaThen(previousValues)} from ${statements} as statements`,
  );
  return sql`select 1 as one from ${neighbours} where is_own_start and is_present and was_present and not ${anyDiffers(tracked, 'was_')}`;
}
