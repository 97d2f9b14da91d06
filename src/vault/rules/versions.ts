import { carriedOf, type Definition, trackedOf, valuesOf } from '../../model/definition.ts';
import { differs, fromInstant, literal } from '../../sql/expressions.ts';
import { commaThen, list, type Sql, sql } from '../../sql/fragment.ts';
import { beforeThis, inOrder, inReverse, soFar } from '../../sql/windows.ts';
import { aliased, anyDiffers, slot, slots } from '../schema/satellites.ts';
import { placeholdersFilled } from './placeholders.ts';
import type { TimelineSpec } from './positions.ts';

export function historyTime(definition: Definition, instant: Sql): Sql {
  return fromInstant(instant, definition.timeType, definition.timezone);
}

export function openEnd({ openEnd, timeType }: Definition): Sql {
  return literal(openEnd, timeType);
}

/** Whether the key's presence or tracked values are not those of its neighbour, whose columns have the `prefix`. */
export function isChange(definition: Definition, prefix: string): Sql {
  const neighbourIsPresent = slot({ slot: 'present' }, prefix);
  return sql`(is_present <> ${neighbourIsPresent} or is_present and ${anyDiffers(trackedOf(definition), prefix)})`;
}

/** Rule 4: the same values and time, or absent again. */
export function isRepeat(definition: Definition, prefix: string): Sql {
  const timeDiffers = differs(sql`source_time`, slot({ slot: 'time' }, prefix));
  return sql`not (${isChange(definition, prefix)} or is_present and ${timeDiffers})`;
}

/** Rule 4: a statement starts at its time if that is later than all before it, and otherwise at its instant. */
export function startOf(definition: Definition, earlierTime: Sql): Sql {
  const isTrusted = sql`source_time is not null and (${earlierTime} is null or source_time > ${earlierTime})`;
  return historyTime(definition, sql`case when ${isTrusted} then source_time else inscription_time end`);
}

/**
 * Adds to a timeline each statement's `held_from` (null for a repeat) and `held_to` (null for ever), and the key's
 * `latest_time` and `latest_start`.
 */
export function held({ definition, by }: TimelineSpec, timeline: Sql): Sql {
  const ordered = inOrder(by);
  const previous = aliased(trackedOf(definition), (column) => sql`lag(${slot(column)}) over (${ordered})`, 'previous_');
  const countedTime = sql`case when not ${isRepeat(definition, 'previous_')} then coalesce(source_time, inscription_time) end`;
  return sql`
    select *,
      min(held_from) over (${inReverse(by)} ${beforeThis}) as held_to,
      max(held_from) over (partition by ${list(by)}) as latest_start
    from (
      select *, case when counted_time is not null then ${startOf(definition, sql`earlier_time`)} end as held_from
      from (
        select *,
          max(counted_time) over (${ordered} ${beforeThis}) as earlier_time,
          max(counted_time) over (${ordered} ${soFar}) as latest_time
        from (
          select *, ${countedTime} as counted_time
          from (
            select *, coalesce(lag(is_present) over (${ordered}), false) as previous_present,
              lag(source_time) over (${ordered}) as previous_time ${commaThen(previous)}
            from (${timeline}) as timeline
          ) as neighbours
        ) as counted
      ) as timed
    ) as started`;
}

/** Gives each statement the carried values of its last repeat. */
function withCarried({ definition, by }: TimelineSpec, statements: Sql): Sql {
  const carried = carriedOf(definition);
  if (!carried.length) return statements;
  const lastFirst = inReverse([...by, sql`statement_number`]);
  return sql`
    select ${list(by)}, inscription_time, source_sequence, is_present, held_from, held_to
      ${commaThen(slots(trackedOf(definition)))}
      ${commaThen(aliased(carried, (column) => sql`first_value(${slot(column)}) over (${lastFirst})`))}
    from (
      select *, count(held_from) over (${inOrder(by)} ${soFar}) as statement_number from (${statements}) as statements
    ) as numbered`;
}

/** Rule 5: the longest stretches of equal values among `held` statements, each by its last statement. */
export function versionsOf(shape: TimelineSpec, statements: Sql): Sql {
  const { definition, by } = shape;
  const ordered = inOrder(by);
  const values = commaThen(slots(valuesOf(definition)));
  const filled = placeholdersFilled(shape, statements, { kept: [sql`held_from, held_to`] });
  const next = aliased(trackedOf(definition), (column) => sql`lead(${slot(column)}) over (${ordered})`, 'next_');
  return sql`
    select ${list(by)} ${values}, valid_from, coalesce(held_to, ${openEnd(definition)}) as valid_to
    from (
      select ${list(by)} ${values}, is_present, held_to, coalesce(lag(held_to) over (${ordered}), first_start) as valid_from
      from (
        select ${list(by)} ${values}, inscription_time, source_sequence, is_present, held_to,
          first_value(held_from) over (${ordered}) as first_start,
          lead(is_present) over (${ordered}) as next_present ${commaThen(next)}
        from (${withCarried(shape, filled)}) as statements
        where held_from is not null and (held_to is null or held_from < held_to)
      ) as holding
      where held_to is null or ${isChange(definition, 'next_')}
    ) as stretches
    where is_present`;
}
