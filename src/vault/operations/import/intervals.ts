/** Turns another tool's versions, each with a start and an end, into statements. */
import type { Instant } from '../../../model/time.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { asText, countIf, differs, micros, nullOf } from '../../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, unionAll } from '../../../sql/fragment.ts';
import { aliased, anyDiffers, type SatelliteColumn, slot, slots } from '../../schema/satellites.ts';

/** An end at or after this is no end. */
export const FAR_FUTURE = '2099-01-01 00:00:00.000000' as Instant;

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
 * The distinct rows, each with whether it `holds` for any time, where the next such row starts, and whether it
 * `is_faulty`. Gaps of up to `gap` microseconds are closed first.
 */
export function examined(workspace: Workspace, intervals: Intervals, gap?: number): Intervals {
  const kept = list([
    sql`hash_key`,
    ...slots([...intervals.key, ...intervals.values]),
    sql`is_present`,
    sql`valid_from`,
  ]);
  const distinct = sql`select distinct ${kept}, valid_to from (${intervals.rows}) as given`;
  const isNarrow = sql`valid_to >= valid_from and ${micros(sql`next_start`)} - ${micros(sql`valid_to`)} between 1 and ${gap ?? 0}`;
  const closed = sql`
    select ${kept}, case when ${isNarrow} then next_start else valid_to end as valid_to
    from (select *, lead(valid_from) over (${byStart}) as next_start from (${distinct}) as distinct_rows) as neighbours`;
  const holding = sql`partition by hash_key, holds order by valid_from, valid_to nulls last`;
  const rows = sql`
    select *, is_backward or ends_late as is_faulty, ${countIf(sql`ends_late`)} over (partition by hash_key) > 0 as key_overlaps
    from (
      select *, holds and next_from is not null and coalesce(valid_to > next_from, true) as ends_late
      from (
        select *, lead(valid_from) over (${holding}) as next_from, lead(valid_to) over (${holding}) as next_to
        from (
          select *, ${isBackward} as is_backward, not (${isBackward} or ${isEmpty}) as holds
          from (${gap ? closed : distinct}) as closed
        ) as marked
      ) as neighbours
    ) as compared`;
  return { ...intervals, rows: workspace.stage('intervals', rows) };
}

/**
 * Where rows overlap, the one that started last holds; of those, the one that ends last; then a row before a mark of
 * deletion; then the one whose values sort last. A row resumes when those that covered it end.
 */
function resolved({ key, values, rows }: Intervals): Sql {
  const overlapping = sql`(select * from ${rows} as intervals where key_overlaps and holds)`;
  const edges = ['valid_from', 'valid_to'].map((edge) => {
    const moment = slot({ slot: edge });
    return sql`select hash_key, ${list(slots(key))}, ${moment} as moment from ${overlapping} as edges where ${moment} is not null`;
  });
  const precedence = [
    sql`covering.valid_from desc nulls last, covering.valid_to desc nulls first, covering.is_present desc`,
    ...values.map((field) => sql`${asText(slot(field, 'covering.'), field.type)} desc nulls last`),
  ];
  return sql`
    select hash_key, ${list(slots([...key, ...values]))}, is_present, moment, is_own_start from (
      select edges.* ${commaThen(slots(values, 'covering.'))}, coalesce(covering.is_present, false) as is_present,
        coalesce(covering.valid_from = edges.moment, false) as is_own_start,
        row_number() over (partition by edges.hash_key, edges.moment order by ${list(precedence)}) as precedence
      from (select distinct * from (${unionAll(edges)}) as all_edges) as edges
      left join ${overlapping} as covering on covering.hash_key = edges.hash_key and covering.valid_from <= edges.moment
        and coalesce(covering.valid_to > edges.moment, true)
    ) as ranked where precedence = 1`;
}

/** Each row's values at its start, and the key's absence at its end unless the next starts then: the slots, `is_present` and `moment`. */
export function statementsOf(intervals: Intervals, { hasOverlaps }: { hasOverlaps: boolean }): Sql {
  const { key, values, rows } = intervals;
  const sound = sql`from ${rows} as intervals where holds and not key_overlaps`;
  return unionAll([
    sql`select hash_key, ${list(slots([...key, ...values]))}, is_present, valid_from as moment, true as is_own_start ${sound}`,
    sql`select hash_key, ${list([...slots(key), ...aliased(values, ({ type }) => nullOf(type))])}, false as is_present,
          valid_to as moment, false as is_own_start
        ${sound} and is_present and valid_to is not null and ${differs(sql`valid_to`, sql`next_from`)}`,
    ...(hasOverlaps ? [resolved(intervals)] : []),
  ]);
}

/** The rows that only go on with the `tracked` values of the statement before. */
export function equalNeighbours(statements: Sql, tracked: SatelliteColumn[]): Sql {
  const inTime = sql`over (partition by hash_key order by moment)`;
  return sql`
    select 1 as one from (
      select *, lag(is_present) ${inTime} as was_present ${commaThen(aliased(tracked, (field) => sql`lag(${slot(field)}) ${inTime}`, 'was_'))}
      from ${statements} as statements
    ) as neighbours where is_own_start and is_present and was_present and not ${anyDiffers(tracked, 'was_')}`;
}
