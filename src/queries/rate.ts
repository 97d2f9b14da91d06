import { keyOf } from '../model/definition.ts';
import { type Instant, SECOND } from '../model/time.ts';
import { decimal, digitsOf, isDecimal, MAX_DIGITS, type StoredType } from '../model/types.ts';
import { cast, converted, instant, literal, micros, toInstant } from '../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql } from '../sql/fragment.ts';
import { sameKey } from '../sql/patch.ts';
import { slotColumns, slots } from '../vault/schema/satellites.ts';
import { candidates, type EventColumn, joinTo, type Lookup, ofEvent, timeOf, type Window } from './events.ts';
import { keyAndValues, ourColumn, type Report, type ReportColumn, slotNames, validityColumns } from './report.ts';

export const UNIT_SECONDS = { minute: 60n, hour: 3600n, day: 86_400n };

export interface Measure extends EventColumn {
  name: string;
}

export interface Rating {
  lookup: Lookup & { time: EventColumn };
  /** The events are already limited to it. */
  window: Window;
  per: keyof typeof UNIT_SECONDS;
  measures: Measure[];
}

function sumType(type: StoredType): StoredType {
  if (isDecimal(type)) return decimal(MAX_DIGITS, digitsOf(type).scale);
  return type === 'unknown' ? 'integer' : type;
}

/** The events of each version, in one pass. Those that found none share a row, since they too widen the window. */
function tallies(events: Sql, { lookup, measures }: Rating): Sql {
  const { definition } = lookup;
  const { join, isMatched } = joinTo(lookup, sql`select * from rireki_versions`);
  const time = timeOf(lookup, lookup.time);
  const key = keyOf(definition);
  const measured = measures.map((measure, at) => {
    const value = converted(ofEvent(measure).value, measure.type, sumType(measure.type), definition.timezone);
    return sql`${value} as measure_${at}`;
  });
  return sql`
    select ${list(slots(key))}, valid_from, count(*) as event_count, min(event_time) as first_time,
      max(event_time) as last_time${commaThen(measures.map((_, at) => sql`sum(measure_${at}) as sum_${at}`))}
    from (
      select ${list(slots(key, 'versions.'))}, case when ${isMatched} then versions.valid_from end as valid_from,
        ${time} as event_time${commaThen(measured)}
      from (${events}) as events ${join}
    ) as matched
    group by ${list(slots(key))}, valid_from`;
}

/** For each version in the window, its events, and their rate over the time that it spent there. */
export function rate(events: Sql, rating: Rating): Report {
  const { lookup, window, per, measures } = rating;
  const { definition } = lookup;
  const inMicros = (time: Sql) => micros(toInstant(time, definition.timeType, definition.timezone));
  const edge = (given: Instant | undefined, found: Sql) => (given ? micros(instant(given)) : found);
  const perUnit = (amount: Sql) =>
    sql`${cast(amount, 'float')} * ${raw(String(UNIT_SECONDS[per] * SECOND))} / ${cast(sql`duration`, 'float')}`;
  const sums = measures.map(({ type }, at) => {
    const total = cast(sql`tallies.sum_${at}`, sumType(type));
    return sql`coalesce(${total}, ${literal('0', sumType(type))}) as sum_${at}`;
  });
  const rows = sql`
    with rireki_versions as (${candidates(lookup)}
    ), rireki_tallies as (${tallies(events, rating)}
    ), rireki_window as (
      select ${edge(window.from, inMicros(sql`first_time`))} as opens,
        ${edge(window.to, sql`${inMicros(sql`last_time`)} + 1`)} as closes
      from (select min(first_time) as first_time, max(last_time) as last_time from rireki_tallies) as extremes
    ), rireki_measured as (
      select versions.*, coalesce(tallies.event_count, 0) as event_count${commaThen(sums)},
        least(${inMicros(sql`versions.ends`)}, closes) - greatest(${inMicros(sql`versions.starts`)}, opens) as duration
      from rireki_versions as versions
      left join rireki_tallies as tallies
        on ${sameKey(slotColumns(keyOf(definition)), sql`versions`, sql`tallies`)} and tallies.valid_from = versions.valid_from
      cross join rireki_window
      where opens is not null and closes is not null
    )
    select measured.*, ${perUnit(sql`event_count`)} as event_rate${commaThen(
      measures.map((_, at) => sql`${perUnit(sql`sum_${at}`)} as rate_${at}`),
    )}
    from rireki_measured as measured where duration > 0`;
  const measureColumns = measures.flatMap(({ name, type }, at): ReportColumn[] => [
    ourColumn(`sum_${name}`, sumType(type), `sum_${at}`),
    ourColumn(`${name}_per_${per}`, 'float', `rate_${at}`),
  ]);
  return {
    rows,
    columns: [
      ...keyAndValues(definition),
      ...validityColumns(definition),
      ourColumn('events', 'integer', 'event_count'),
      { ...ourColumn(`per_${per}`, 'float', 'event_rate'), role: 'rate' },
      ...measureColumns,
    ],
    order: [...slotNames(keyOf(definition)), 'valid_from'],
    zone: definition.timezone,
  };
}
