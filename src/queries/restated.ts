import { type Definition, keyOf, valuesOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import type { Materialize } from '../sql/engine.ts';
import { differs, instant, nullOf } from '../sql/expressions.ts';
import { list, type Sql, sql } from '../sql/fragment.ts';
import { sameKey } from '../sql/patch.ts';
import { soFar } from '../sql/windows.ts';
import { isChangedSince, logOf, standingLoads } from '../vault/log/log.ts';
import { beliefs, versions } from '../vault/rules/from-vault.ts';
import { historyTime } from '../vault/rules/versions.ts';
import { slot, slotColumns, slots } from '../vault/schema/satellites.ts';
import { atPlace, CHANGE_COLUMNS, places, shownText } from './changes.ts';
import { happenedBy } from './history.ts';
import { keyColumns, ourColumn, type Report, slotNames, stretchColumns } from './report.ts';
import { endOf, type TableAsKnown, validToOf } from './stretches.ts';

/** The last time that was covered at a moment: the latest position, or the latest start, which may be a little after. */
function horizon(definition: Definition, moment: Instant): Sql {
  return sql`
    select max(covered) as horizon from (
      select ${historyTime(definition, sql`max(coalesce(last_time, as_of))`)} as covered
      from (${standingLoads(definition, moment)}) as loads
      union all select max(valid_from) from (${versions(definition, moment)}) as versions
    ) as reaches`;
}

/** The beliefs that began or ended in between. `ended` is null for one that is still held at the end. */
function revised({ definition, knownAt }: TableAsKnown, since: Instant, keep?: Materialize): Sql {
  const byLaterLoads = isChangedSince(definition, since);
  const isBetween = (time: Sql) => sql`(${time} > ${instant(since)} and ${happenedBy(time, knownAt)})`;
  return sql`
    select ${list(slots([...keyOf(definition), ...valuesOf(definition)]))}, valid_from as starts, ${endOf(definition)} as ends,
      known_from, case when ${isBetween(sql`known_to`)} then known_to end as ended
    from (${beliefs(definition, sql`true`, byLaterLoads, keep)}) as beliefs
    where ${isBetween(sql`known_from`)} or ${isBetween(sql`known_to`)}`;
}

/** For each piece of a key's time and each column: what was believed first and last, and when that last changed. */
function outcomes(definition: Definition, since: Instant): Sql {
  const key = keyOf(definition);
  const piece = sql`${list(slots(key))}, starts, ends, place`;
  const inTurn = sql`partition by ${piece} order by known_from`;
  const value = atPlace(
    definition,
    (column) => shownText(slot(column, 'revised.'), column, definition.timezone),
    nullOf('text'),
  );
  const isOld = sql`known_from <= ${instant(since)}`;
  return sql`
    select ${piece}, column_name,
      max(case when ${isOld} then 1 else 0 end) as was_there, max(case when ended is null then 1 else 0 end) as is_there,
      max(case when ${isOld} then believed end) as old_value, max(case when ended is null then believed end) as new_value,
      max(case when is_news then known_from end) as last_told, max(ended) as last_ended
    from (
      select held.*, ${differs(sql`lag(ended) over (${inTurn})`, sql`known_from`)}
        or ${differs(sql`lag(believed) over (${inTurn})`, sql`believed`)} as is_news
      from (
        select pieces.*, place, column_name, known_from, ended, ${value} as believed
        from rireki_pieces as pieces
        join rireki_revised as revised on ${sameKey(slotColumns(key), sql`pieces`, sql`revised`)}
          and revised.starts <= pieces.starts and pieces.starts < revised.ends
        cross join (${places(definition)}) as places
      ) as held
    ) as told
    group by ${piece}, column_name`;
}

/**
 * How the belief at `since` differs from the later one, in the longest stretches that start at a time which it covered.
 * Each names the load, or undo, that brought the later value. `kept` may put a costly part in a work table.
 */
export function restated(known: TableAsKnown, since: Instant, keep?: Materialize): Report {
  const changed = revised(known, since, keep);
  const { definition } = known;
  const key = list(slots(keyOf(definition)));
  const finding = sql`${key}, place, column_name, change_kind, old_value, new_value, changed_at`;
  const inTime = sql`partition by ${finding} order by starts`;
  const rows = sql`
    with rireki_revised as (${keep?.(changed) ?? changed}
    ), rireki_pieces as (
      select ${key}, cut as starts, lead(cut) over (partition by ${key} order by cut) as ends
      from (
        select distinct ${key}, case side when 0 then starts else ends end as cut
        from rireki_revised cross join (select 0 as side union all select 1) as sides
      ) as cuts
    ), rireki_findings as (
      select outcomes.*, case when is_there = 1 then last_told else last_ended end as changed_at,
        case when was_there = is_there then 'changed' when is_there = 1 then 'added' else 'removed' end as change_kind
      from (${outcomes(definition, since)}) as outcomes
      where (place = 0 and was_there <> is_there)
        or (was_there = 1 and is_there = 1 and ${differs(sql`old_value`, sql`new_value`)})
    ), rireki_stretches as (
      select ${finding}, min(starts) as starts, max(ends) as ends
      from (
        select neighbours.*, count(case when ${differs(sql`previous_end`, sql`starts`)} then 1 end) over (${inTime} ${soFar}) as stretch
        from (select findings.*, lag(ends) over (${inTime}) as previous_end from rireki_findings as findings) as neighbours
      ) as numbered
      group by ${finding}, stretch
    )
    select stretches.*, starts as valid_from, ${validToOf(definition)} as valid_to, entries.load_id, entries.action,
      ${historyTime(definition, sql`changed_at`)} as shown_load_time
    from rireki_stretches as stretches
    join (${logOf(definition)}) as entries on entries.load_time = stretches.changed_at
    cross join (${horizon(definition, since)}) as covered
    where starts <= covered.horizon`;
  return {
    rows,
    columns: [
      ...keyColumns(definition),
      ...stretchColumns(definition),
      ...CHANGE_COLUMNS,
      ourColumn('load_id', 'integer'),
      ourColumn('action', 'text'),
      ourColumn('load_time', definition.timeType, 'shown_load_time'),
    ],
    order: [...slotNames(keyOf(definition)), 'valid_from', 'place'],
    zone: definition.timezone,
  };
}
