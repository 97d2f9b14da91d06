import { type Column, keyOf, valuesOf } from '../model/definition.ts';
import { DAY, formatTime, type Instant, instantOf, later } from '../model/time.ts';
import { converted, literal, matchesByEquality } from '../sql/expressions.ts';
import { allOf, list, raw, type Sql, sql } from '../sql/fragment.ts';
import { versions } from '../vault/rules/from-vault.ts';
import { slots } from '../vault/schema/satellites.ts';
import { isSameKey, subjectOf, type Typed } from './keys.ts';
import { BEFORE_ALL, endOf, holdsAt, knownVersions, type TableAsKnown, timeConstant } from './table-as-known.ts';

/** A typed column of the events, by its name in their rows. */
export interface EventColumn {
  slot: string;
  type: Typed['type'];
}

/** A table in which events look up their versions. */
export interface Lookup extends TableAsKnown {
  /** Which column of the events holds each part of the key. An effective date need not be among them. */
  on: { event: EventColumn; key: Column }[];
  /** With none, events find the open versions. */
  time?: EventColumn;
  /** The zone of the events' zone-less times. */
  zone: string;
  extendFirst?: boolean;
  /** Whether to use the engine's as-of join. */
  asOf?: boolean;
}

export interface Window {
  from?: Instant;
  to?: Instant;
}

export function ofEvent({ slot, type }: EventColumn): Typed {
  return { value: raw(`events.${slot}`), type };
}

/** The first value of the column's own type that is not before a time. */
function firstFrom(time: Instant, { type }: EventColumn, zone: string): Sql {
  if (type !== 'date') return timeConstant(time, type, zone);
  return literal(later(instantOf(formatTime(time, zone)), DAY - 1n).slice(0, 10), 'date');
}

/** The events of a half-open window. The bare column meets constants, so that an engine can skip partitions. */
export function within(events: Sql, time: EventColumn | undefined, { from, to }: Window, zone: string): Sql {
  if (!time || !(from || to)) return events;
  const column = converted(raw(time.slot), time.type, time.type === 'unknown' ? 'timestamp' : time.type, zone);
  const bounds = [
    ...(from ? [sql`${column} >= ${firstFrom(from, time, zone)}`] : []),
    ...(to ? [sql`${column} < ${firstFrom(to, time, zone)}`] : []),
  ];
  return sql`select * from (${events}) as all_events where ${allOf(bounds)}`;
}

/** An event's time, in the type of the table's own. */
export function timeOf({ definition, zone }: Lookup, time: EventColumn): Sql {
  const type = zone === definition.timezone ? time.type : 'timestamptz';
  const value = converted(ofEvent(time).value, time.type, type, zone);
  return converted(value, type, definition.timeType, definition.timezone);
}

/** The versions, each with the times of the events that it takes: from `starts`, and before `ends`. */
export function candidates(lookup: Lookup): Sql {
  const { definition, time, extendFirst } = lookup;
  const isFirst = sql`valid_from = min(valid_from) over (partition by ${list(slots(subjectOf(definition)))})`;
  const extended = sql`case when ${isFirst} then ${literal(BEFORE_ALL, definition.timeType)} else valid_from end`;
  return sql`
    select ${list(slots([...keyOf(definition), ...valuesOf(definition)]))}, valid_from, valid_to,
      ${extendFirst ? extended : sql`valid_from`} as starts, ${endOf(definition)} as ends
    from (${knownVersions(lookup)}) as versions
    where ${time ? sql`true` : holdsAt(definition, undefined)}`;
}

export function hasSameKey({ on, definition }: Lookup, isEqual?: typeof matchesByEquality): Sql {
  const part = ({ slot, type }: Column) => ({ value: raw(`versions.${slot}`), type });
  return isSameKey(
    on.map(({ event, key }) => [ofEvent(event), part(key)]),
    definition.timezone,
    isEqual,
  );
}

/** A left join of `events` to `versions`, and when a joined row counts: an as-of join does not see a version end. */
export function joinTo(lookup: Lookup, versions: Sql, further = sql`true`): { join: Sql; isMatched: Sql } {
  const isMatched = sql`versions.starts is not null`;
  const on = sql`(${versions}) as versions on ${hasSameKey(lookup)}`;
  if (!lookup.time) return { join: sql`left join ${on} and ${further}`, isMatched };
  const time = timeOf(lookup, lookup.time);
  if (lookup.asOf) {
    // An as-of join accepts `is not distinct from`, and then matches no null.
    const byEquality = hasSameKey(lookup, matchesByEquality);
    return {
      join: sql`asof left join (${versions}) as versions on ${byEquality} and ${time} >= versions.starts`,
      isMatched: sql`coalesce(${time} < versions.ends, false)`,
    };
  }
  return {
    join: sql`left join ${on} and ${time} >= versions.starts and ${time} < versions.ends and ${further}`,
    isMatched,
  };
}

/** A range join tries each event against every version of its key. Past this many, sorting both sides is faster. */
export const BUSY_KEY_VERSIONS = 10;

/** One row: `events`, and the `pairs` of an event and a version of a busy key that a range join would try. */
export function rangeJoinCost(events: Sql, lookup: Lookup): Sql {
  const key = list(slots(lookup.on.map(({ key }) => key)));
  return sql`
    select (select count(*) from (${events}) as events) as events, sum(versions.version_count) as pairs
    from (${events}) as events join (
      select ${key}, count(*) as version_count from (${versions(lookup.definition, lookup.knownAt)}) as versions
      group by ${key} having count(*) > ${BUSY_KEY_VERSIONS}
    ) as versions on ${hasSameKey(lookup)}`;
}
