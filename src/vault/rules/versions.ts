/** Rules 4 and 5: from a key's statements to its versions. */
import { carriedOf, type Definition, trackedOf } from '../../model/definition.ts';
import { differs, fromInstant, literal } from '../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, step } from '../../sql/fragment.ts';
import { beforeThis, fillForward, inOrder, inReverse, mergeRuns, soFar } from '../../sql/windows.ts';
import { aliased, anyDiffers, slot, slots } from '../schema/satellites.ts';
import { placeholdersFilled } from './placeholders.ts';
import type { TimelineSpec } from './positions.ts';

/** One of the vault's UTC instants, in the type and zone of `valid_from`. */
export function historyTime(definition: Definition, instant: Sql): Sql {
  return fromInstant(instant, definition.timeType, definition.timezone);
}

export function openEnd({ openEnd, timeType }: Definition): Sql {
  return literal(openEnd, timeType);
}

/** Whether the key's presence or tracked values differ from those of a neighbour, whose columns have the `prefix`. */
export function isChange(definition: Definition, prefix: string): Sql {
  const neighbourIsPresent = slot({ slot: 'present' }, prefix);
  return sql`(is_present <> ${neighbourIsPresent} or is_present and ${anyDiffers(trackedOf(definition), prefix)})`;
}

/** Rule 4: a statement repeats the one before if it has the same values and time, or says again that the key is absent. */
export function isRepeat(definition: Definition, prefix: string): Sql {
  const timeDiffers = differs(sql`source_time`, slot({ slot: 'time' }, prefix));
  return sql`not (${isChange(definition, prefix)} or is_present and ${timeDiffers})`;
}

/** Rule 4: the time that later statements must pass. A row with no time counts by its instant, and a repeat not at all. */
export function countedTime(repeats: Sql): Sql {
  return sql`case when not (${repeats}) then coalesce(source_time, inscription_time) end`;
}

/** Rule 4: a statement starts at its `counted_time` if that is later than all before it, and otherwise at its instant. */
export function startOf(definition: Definition, latestBefore: Sql): Sql {
  const start = sql`case when counted_time <= ${latestBefore} then inscription_time else counted_time end`;
  return historyTime(definition, start);
}

/**
 * A step that adds to each statement its `starts_at` (null for a repeat) and its `ends_at` (null if nothing follows),
 * and the key's `latest_time` and `latest_start`. A statement ends at the earliest start of those after it.
 *
 *   instant  source_time  value    starts_at  ends_at
 *   day 2    day 1        a        day 1      day 4
 *   day 3    day 1        a        null                  a repeat
 *   day 4    day 1        b        day 4      day 5      its time did not advance, so it starts at its instant
 *   day 6    day 5        c        day 5      null
 */
export function withValidity({ definition, by }: TimelineSpec, statements: Sql): Sql {
  const ordered = inOrder(by);
  const previous = aliased(trackedOf(definition), (column) => sql`lag(${slot(column)}) over (${ordered})`, 'previous_');
  const compared = step(
    'with_previous',
    sql`select *, coalesce(lag(is_present) over (${ordered}), false) as previous_present,
      lag(source_time) over (${ordered}) as previous_time ${commaThen(previous)}
    from ${statements}`,
  );
  const counted = step(
    'counted',
    sql`select *, ${countedTime(isRepeat(definition, 'previous_'))} as counted_time from ${compared}`,
  );
  const started = step(
    'started',
    sql`select *, ${startOf(definition, sql`max(counted_time) over (${ordered} ${beforeThis})`)} as starts_at,
      max(counted_time) over (${ordered} ${soFar}) as latest_time
    from ${counted}`,
  );
  return step(
    'with_validity',
    sql`select *, min(starts_at) over (${inReverse(by)} ${beforeThis}) as ends_at,
      max(starts_at) over (partition by ${list(by)}) as latest_start
    from ${started}`,
  );
}

/** A step that merges the neighbouring `periods` whose tracked values are equal. The last one's carried values stay. */
export function mergedVersions({ definition, by }: TimelineSpec, name: string, periods: Sql): Sql {
  const [equal, ofLast] = [slots(trackedOf(definition)), slots(carriedOf(definition))];
  return mergeRuns(name, periods, { by, start: sql`valid_from`, end: sql`valid_to`, equal, ofLast });
}

/** Rule 5: a step with the versions of statements that have their validity: `by`, the values, `valid_from`, `valid_to`. */
export function versionsOf(spec: TimelineSpec, statements: Sql): Sql {
  const { definition, by } = spec;
  const carried = carriedOf(definition);
  const known = placeholdersFilled(spec, statements, { kept: [sql`starts_at, ends_at`] });
  // A repeat starts nothing, but its carried values are the newer ones.
  const columns = Object.fromEntries(carried.map((column) => [`last_${column.slot}`, slot(column)]));
  const current = carried.length
    ? fillForward('last_repeats', known, {
        by,
        takesLast: true,
        fills: [{ from: sql`starts_at is not null`, columns }],
      })
    : known;
  const periods = step(
    'periods',
    sql`select ${list([...by, ...slots(trackedOf(definition)), ...aliased(carried, (column) => slot(column, 'last_'))])},
      starts_at as valid_from, coalesce(ends_at, ${openEnd(definition)}) as valid_to
    from ${current}
    where is_present and starts_at is not null and (ends_at is null or starts_at < ends_at)`,
  );
  return mergedVersions(spec, 'versions', periods);
}
