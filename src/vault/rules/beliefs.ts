import { type Definition, valuesOf } from '../../model/definition.ts';
import type { Materialize } from '../../sql/engine.ts';
import { differs } from '../../sql/expressions.ts';
import { commaThen, type Sql, sql } from '../../sql/fragment.ts';
import { soFar } from '../../sql/windows.ts';
import { loadSpans } from '../log/log.ts';
import { aliased, anyDiffers, slot, slots } from '../schema/satellites.ts';
import { keysTouched, versionColumns, withKey } from './key-lookup.ts';
import { historyShape, storedMarks, timelineOf } from './positions.ts';
import { VaultReader } from './reader.ts';
import { held, versionsOf } from './versions.ts';

/**
 * Every version ever believed: the columns of `versions`, `known_from` and `known_to` in UTC (null while it is still
 * believed), and the `load_id` of the load, or undone load, that brought the belief. `where` picks keys by their slots,
 * and `byLoads` by the `load_time` of any of their rows.
 */
export function beliefs(
  definition: Definition,
  where: Sql = sql`true`,
  byLoads: Sql = sql`true`,
  keep?: Materialize,
): Sql {
  const shape = { ...historyShape(definition), by: [sql`hash_key`, sql`moment`] };
  const values = valuesOf(definition);
  const wanted = sql`select * from (${keysTouched(definition, byLoads)}) as known where ${where}`;
  const keys = keep?.(wanted);
  const ofKeys = sql`hash_key in (select hash_key from ${keys ? sql`(${keys}) as wanted` : sql`rireki_keys`})`;
  const marks = sql`
    select marks.*, spans.undone_at from (${storedMarks(shape, new VaultReader(definition), ofKeys)}) as marks
    join (${loadSpans(definition)}) as spans on spans.load_time = marks.load_time`;
  const believedThen = sql`
    select marks.*, moments.moment from rireki_marks as marks
    join rireki_moments as moments on moments.hash_key = marks.hash_key
    where marks.load_time <= moments.moment and (marks.undone_at is null or marks.undone_at > moments.moment)`;
  const sameStart = sql`partition by believed.hash_key, valid_from order by believed.moment`;
  const isNewBelief = sql`
    ${differs(sql`previous_end`, sql`moment`)} or ${differs(sql`previous_to`, sql`valid_to`)} or ${anyDiffers(values, 'previous_')}`;
  const oneBelief = sql`partition by hash_key, valid_from, belief order by moment desc`;
  const rows = sql`
    select * from (
      select hash_key ${commaThen(slots(values))}, valid_from, valid_to, moment as known_from, load_id, is_new,
        first_value(next_moment) over (${oneBelief}) as known_to
      from (
        select *, ${isNewBelief} as is_new,
          count(case when ${isNewBelief} then 1 end) over (partition by hash_key, valid_from order by moment ${soFar}) as belief
        from (
          select believed.*, moments.next_moment, moments.load_id,
            lag(moments.next_moment) over (${sameStart}) as previous_end, lag(valid_to) over (${sameStart}) as previous_to
            ${commaThen(aliased(values, (column) => sql`lag(${slot(column)}) over (${sameStart})`, 'previous_'))}
          from (${versionsOf(shape, held(shape, timelineOf(shape, believedThen)))}) as believed
          join rireki_moments as moments on moments.hash_key = believed.hash_key and moments.moment = believed.moment
        ) as neighbours
      ) as numbered
    ) as spans where is_new`;
  return sql`
    with rireki_keys as (${keys ?? wanted}),
    rireki_marks as (${keep?.(marks) ?? marks}),
    rireki_moments as (
      select hash_key, moment, min(load_id) as load_id, lead(moment) over (partition by hash_key order by moment) as next_moment
      from (
        select hash_key, case side when 0 then load_time else undone_at end as moment, load_id
        from rireki_marks cross join (select 0 as side union all select 1) as sides
      ) as touches where moment is not null group by hash_key, moment)
    ${withKey(definition, sql`rireki_keys`, rows, [...versionColumns(definition), sql`known_from`, sql`known_to`, sql`load_id`])}`;
}
