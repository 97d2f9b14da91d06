import { keyOf } from '../../model/definition.ts';
import { type Instant, SECOND } from '../../model/time.ts';
import { decimal, digitsOf, isDecimal, MAX_DIGITS, type StoredType } from '../../model/types.ts';
import { cast, converted, instant, literal, micros, toInstant } from '../../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { slotColumns, slots } from '../../vault/schema/satellites.ts';
import { keyAndValues, ourColumn, type Report, type ReportColumn, slotNames, validityColumns } from '../report.ts';
import { candidates } from './candidates.ts';
import { type EventColumn, joinTo, type Lookup, ofEvent, type TimeWindow, timeOf } from './lookup.ts';

export const UNIT_SECONDS = { minute: 60n, hour: 3600n, day: 86_400n };

export interface Measure extends EventColumn {
  name: string;
}

export interface RateSpec {
  lookup: Lookup & { time: EventColumn };
  /** The events have already been limited to this window. */
  window: TimeWindow;
  per: keyof typeof UNIT_SECONDS;
  measures: Measure[];
}

function sumType(type: StoredType): StoredType {
  if (isDecimal(type)) return decimal(MAX_DIGITS, digitsOf(type).scale);
  return type === 'unknown' ? 'integer' : type;
}

/** Counts and adds up each version's events. Those that found no version are counted too, since they widen the window. */
function totalsByVersion(events: Sql, versions: Sql, { lookup, measures }: RateSpec): Sql {
  const { definition } = lookup;
  const { join, isMatched } = joinTo(lookup, versions);
  const key = keyOf(definition);
  const measured = measures.map((measure, at) => {
    const value = converted(ofEvent(measure).value, measure.type, sumType(measure.type), definition.timezone);
    return sql`${value} as measure_${at}`;
  });
  const matched = step(
    'matched_events',
    sql`select ${list(slots(key, 'versions.'))}, case when ${isMatched} then versions.valid_from end as valid_from,
      ${timeOf(lookup, lookup.time)} as event_time${commaThen(measured)}
    from ${step('input_events', events)} as events ${join}`,
  );
  return step(
    'totals',
    sql`select ${list(slots(key))}, valid_from, count(*) as event_count, min(event_time) as first_time,
      max(event_time) as last_time${commaThen(measures.map((_, at) => sql`sum(measure_${at}) as sum_${at}`))}
    from ${matched} as matched group by ${list(slots(key))}, valid_from`,
    { isComputedOnce: true },
  );
}

/** For each version in the window, its events, and their rate over the time that it spent there. */
export function rate(events: Sql, spec: RateSpec): Report {
  const { lookup, window, per, measures } = spec;
  const { definition } = lookup;
  const inMicros = (time: Sql) => micros(toInstant(time, definition.timeType, definition.timezone));
  const edge = (given: Instant | undefined, found: Sql) => (given ? micros(instant(given)) : found);
  const perUnit = (amount: Sql) =>
    sql`${cast(amount, 'float')} * ${raw(String(UNIT_SECONDS[per] * SECOND))} / ${cast(sql`duration`, 'float')}`;
  const sums = measures.map(({ type }, at) => {
    const total = cast(sql`totals.sum_${at}`, sumType(type));
    return sql`coalesce(${total}, ${literal('0', sumType(type))}) as sum_${at}`;
  });
  const versions = step('candidates', candidates(lookup), { isComputedOnce: true });
  const totals = totalsByVersion(events, versions, spec);
  // Without --from and --to, the window runs from the first event to just after the last.
  const bounds = step(
    'window_bounds',
    sql`select ${edge(window.from, inMicros(sql`first_time`))} as opens, ${edge(window.to, sql`${inMicros(sql`last_time`)} + 1`)} as closes
    from (select min(first_time) as first_time, max(last_time) as last_time from ${totals} as totals) as extremes`,
  );
  const measured = step(
    'measured_versions',
    sql`select versions.*, coalesce(totals.event_count, 0) as event_count${commaThen(sums)},
      least(${inMicros(sql`versions.ends`)}, closes) - greatest(${inMicros(sql`versions.starts`)}, opens) as duration
    from ${versions} as versions
    left join ${totals} as totals
      on ${sameKey(slotColumns(keyOf(definition)), sql`versions`, sql`totals`)} and totals.valid_from = versions.valid_from
    cross join ${bounds} as bounds
    where opens is not null and closes is not null`,
  );
  const rates = measures.map((_, at) => sql`${perUnit(sql`sum_${at}`)} as rate_${at}`);
  const rows = sql`
    select measured.*, ${perUnit(sql`event_count`)} as event_rate${commaThen(rates)}
    from ${measured} as measured where duration > 0`;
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
