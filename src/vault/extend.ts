import { type Definition, valuesOf } from '../model/definition.ts';
import { nullOf } from '../sql/expressions.ts';
import { more, type Sql, sql } from '../sql/fragment.ts';
import { inOrder, soFar } from '../sql/windows.ts';
import { writes } from './compress.ts';
import { historyTime } from './derive.ts';
import { anyDiffers, each, type Field, fieldsOf, satellitesOf, slot, slots } from './fields.ts';
import { EXTENDING } from './paths.ts';
import type { Delivered } from './stage.ts';
import { noSequence, TRACKING } from './timeline.ts';

/** Whether each statement starts at its own instant, and so holds until the next one's. */
export function startsInOrder({ timeType, timezone }: Definition, { kind, asOf }: Delivered): boolean {
  return kind === 'changes' && !asOf && (timeType === 'timestamptz' || timezone === 'UTC');
}

const ordered = inOrder([sql`hash_key`]);

/** What `extended` needs of the statements before and after. Narrowing has them in this order, and adds it. */
export const neighbours = sql`lag(is_present) over (${ordered}) as follows_present,
  lag(source_time) over (${ordered}) as previous_time, lead(inscription_time) over (${ordered}) as next_instant`;

function withPreviousValues(fields: Field[], narrowed: Sql): Sql {
  // An absent key's values are not stored, so each row is compared with the last present one.
  const amongPresent = inOrder([sql`hash_key`, sql`(is_present or next_instant is null)`]);
  const previous = (field: Field) => sql`
    case when lag(true) over (${amongPresent}) is null then ${slot(field, 'was_')} else lag(${slot(field)}) over (${amongPresent}) end`;
  // Absent again says nothing, so the last statement that counts is a present one, or the one after it.
  const counted = sql`case when is_present then coalesce(next_instant, inscription_time) end`;
  return sql`
    select *, has_values or lag(true) over (${amongPresent}) is not null as had_values,
      coalesce(max(${counted}) over (${amongPresent} ${soFar}), case when was_present then first_instant end) as last_counted
      ${more(each(fields, previous, 'previous_'))}
    from ${narrowed} as narrowed where path = ${EXTENDING}`;
}

/**
 * The timeline that expanding, compressing and holding would give, in one sort instead of nine. It serves a stream's
 * usual batch, in which every statement `startsInOrder` and none lands among stored ones.
 */
export function extended(definition: Definition, narrowed: Sql): Sql {
  const satellites = satellitesOf(definition);
  const fields = fieldsOf(satellites);
  const start = (instant: Sql) => historyTime(definition, instant);
  const value = (field: Field) => sql`case when is_present then ${slot(field)} else ${slot(field, 'previous_')} end`;
  const inTurn = sql`false as is_late, false as is_correction, false as overrules`;
  const none = nullOf('timestamp');
  return sql`
    select hash_key, inscription_time, source_sequence, true as is_incoming, next_instant is null as is_last, is_present,
      source_time ${more(each(fields, value))}, had_values or is_present as has_values, true as ${writes(TRACKING)}
      ${more(satellites.map((own) => sql`is_present and (not had_values or ${anyDiffers(own.fields, 'previous_')}) as ${writes(own.number)}`))},
      coalesce(follows_present, was_present) as was_present, previous_time as was_time
      ${more(each(valuesOf(definition), (column) => slot(column, 'previous_'), 'was_'))}, ${inTurn},
      ${start(sql`inscription_time`)} as held_from, ${start(sql`next_instant`)} as held_to,
      last_counted as latest_time, ${start(sql`last_counted`)} as latest_start
    from (${withPreviousValues(fields, narrowed)}) as neighbours
    union all
    select hash_key, latest_instant, ${noSequence(definition)}, false, false, true, ${none} ${more(slots(fields, 'was_'))},
      true, false ${more(satellites.map(() => sql`false`))}, false, ${none} ${more(slots(valuesOf(definition), 'was_'))}, ${inTurn},
      ${start(sql`latest_instant`)}, first_start, ${none}, ${nullOf(definition.timeType)}
    from ${narrowed} as open_versions where path = ${EXTENDING} and is_first and was_present`;
}
