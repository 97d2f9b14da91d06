/** How `join` and `rate` find the version that belongs to an event. */
import type { Column } from '../../model/definition.ts';
import { DAY, formatTime, type Instant, instantOf, later } from '../../model/time.ts';
import { converted, literal, matchesByEquality, micros, toInstant } from '../../sql/expressions.ts';
import { allOf, list, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { slots } from '../../vault/schema/satellites.ts';
import { isSameKey, type Typed } from '../keys.ts';
import { type TableAsKnown, timeConstant, versionsStep } from '../table-as-known.ts';

/** A column of the events whose type is known. */
export interface EventColumn {
  slot: string;
  type: Typed['type'];
}

/** A table in which events look up their versions. */
export interface Lookup extends TableAsKnown {
  /** Which column of the events holds each part of the key. An effective date may be left out. */
  on: { event: EventColumn; key: Column }[];
  /** The events' time. Without it, events find the open versions. */
  time?: EventColumn;
  /** The zone of the events' zone-less times. */
  zone: string;
  extendFirst?: boolean;
  /** Keeps out hindsight: an event finds only what had been loaded, or stated, by its own time. */
  basis?: 'known' | 'stated';
  /** In microseconds. An event finds nothing if the last statement about its key is older than this. */
  maxAge?: bigint;
  /** Whether the user wants each version's `valid_from`. */
  withTimes?: boolean;
  /** Whether to use the engine's as-of join instead of a range join. */
  usesAsOfJoin?: boolean;
}

/** The times `from <= t < to`. */
export interface TimeWindow {
  from?: Instant;
  to?: Instant;
}

export function ofEvent({ slot, type }: EventColumn): Typed {
  return { value: raw(`events.${slot}`), type };
}

/** The first value of the column's own type that is not before a time. For a date, the time is rounded up. */
function firstValueFrom(time: Instant, { type }: EventColumn, zone: string): Sql {
  if (type !== 'date') return timeConstant(time, type, zone);
  return literal(later(instantOf(formatTime(time, zone)), DAY - 1n).slice(0, 10), 'date');
}

/** The events within a window. The column is compared with constants as it is, so that an engine can skip partitions. */
export function within(events: Sql, time: EventColumn | undefined, { from, to }: TimeWindow, zone: string): Sql {
  if (!time || !(from || to)) return events;
  const column = converted(raw(time.slot), time.type, time.type === 'unknown' ? 'timestamp' : time.type, zone);
  const bounds = [
    ...(from ? [sql`${column} >= ${firstValueFrom(from, time, zone)}`] : []),
    ...(to ? [sql`${column} < ${firstValueFrom(to, time, zone)}`] : []),
  ];
  return sql`select * from ${step('all_events', events)} as all_events where ${allOf(bounds)}`;
}

/**
 * An event's time, in the form of the `starts` and `ends` that `candidates` gives. That is the table's own time type,
 * unless load times or positions are involved, which are in UTC. With a maximum age it is a count of microseconds.
 */
export function timeOf({ definition, zone, basis, maxAge }: Lookup, time: EventColumn): Sql {
  const { value } = ofEvent(time);
  if (maxAge !== undefined) return micros(toInstant(value, time.type, zone));
  if (basis) return toInstant(value, time.type, zone);
  const type = zone === definition.timezone ? time.type : 'timestamptz';
  return converted(converted(value, time.type, type, zone), type, definition.timeType, definition.timezone);
}

function hasSameKey({ on, definition }: Lookup, isEqual?: typeof matchesByEquality): Sql {
  const part = ({ slot, type }: Column) => ({ value: raw(`versions.${slot}`), type });
  return isSameKey(
    on.map(({ event, key }) => [ofEvent(event), part(key)]),
    definition.timezone,
    isEqual,
  );
}

/**
 * The clause that left-joins `events` to the step `versions`, and the condition under which a joined row is a match.
 * An as-of join finds the last version that has started, which may also have ended.
 */
export function joinTo(lookup: Lookup, versions: Sql, further = sql`true`): { join: Sql; isMatched: Sql } {
  const isMatched = sql`versions.starts is not null`;
  const leftJoin = sql`left join ${versions} as versions on ${hasSameKey(lookup)}`;
  if (!lookup.time) return { join: sql`${leftJoin} and ${further}`, isMatched };
  const time = timeOf(lookup, lookup.time);
  if (!lookup.usesAsOfJoin) {
    return {
      join: sql`${leftJoin} and ${time} >= versions.starts and ${time} < versions.ends and ${further}`,
      isMatched,
    };
  }
  // DuckDB's as-of join accepts `is not distinct from`, but then matches no nulls.
  const sameKey = hasSameKey(lookup, matchesByEquality);
  return {
    join: sql`asof left join ${versions} as versions on ${sameKey} and ${time} >= versions.starts`,
    isMatched: sql`coalesce(${time} < versions.ends, false)`,
  };
}

/** A range join tries each event against every version of its key. Past this many versions, sorting is faster. */
export const BUSY_KEY_VERSIONS = 10;

/** One row with the number of `events`, and of the `pairs` of an event and a busy key's version that a range join tries. */
export function rangeJoinCost(events: Sql, lookup: Lookup): Sql {
  const key = list(slots(lookup.on.map(({ key }) => key)));
  const busyKeys = step(
    'busy_keys',
    sql`select ${key}, count(*) as version_count from ${versionsStep(lookup)} as versions
    group by ${key} having count(*) > ${BUSY_KEY_VERSIONS}`,
  );
  const all = step('events', events);
  return sql`
    select (select count(*) from ${all} as events) as events, sum(versions.version_count) as pairs
    from ${all} as events join ${busyKeys} as versions on ${hasSameKey(lookup)}`;
}
