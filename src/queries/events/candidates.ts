/**
 * The rows that events are joined to. Each has the key and values in their slots, `valid_from`, and the period of event
 * time that it serves, `starts <= t < ends`. A key's periods never overlap, so an event finds at most one row.
 */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { Materialize } from '../../sql/engine.ts';
import { literal, micros, toInstant } from '../../sql/expressions.ts';
import { list, type Sql, sql, step } from '../../sql/fragment.ts';
import { inOrder, mergeRuns } from '../../sql/windows.ts';
import { isOpen, statements, versionsAsLearned } from '../../vault/rules/from-vault.ts';
import { hasPastTypes } from '../../vault/rules/past-types.ts';
import { historyTime } from '../../vault/rules/versions.ts';
import { keySlots, slot, slots } from '../../vault/schema/satellites.ts';
import { happenedBy } from '../history.ts';
import { isSameKey, subjectOf } from '../keys.ts';
import { AFTER_ALL, BEFORE_ALL, endOf, holdsAt, versionsStep } from '../table-as-known.ts';
import { freshPeriods } from './freshness.ts';
import type { Lookup } from './lookup.ts';

const NEVER = literal(AFTER_ALL, 'timestamp');

const keyAndValues = (definition: Definition, prefix = '') =>
  list(slots([...keyOf(definition), ...valuesOf(definition)], prefix));

/** The versions as they are believed, each serving the time in which it held. */
function asBelieved(lookup: Lookup): Sql {
  const { definition, time, extendFirst } = lookup;
  const isFirst = sql`valid_from = min(valid_from) over (partition by ${list(slots(subjectOf(definition)))})`;
  const extended = sql`case when ${isFirst} then ${literal(BEFORE_ALL, definition.timeType)} else valid_from end`;
  return sql`
    select ${keyAndValues(definition)}, valid_from, valid_to,
      ${extendFirst ? extended : sql`valid_from`} as starts, ${endOf(definition)} as ends
    from ${versionsStep(lookup)} as versions
    where ${time ? sql`true` : holdsAt(definition, undefined)}`;
}

/** A version's `starts` and `ends`, in UTC. */
function validityInUtc(definition: Definition): Sql {
  const inUtc = (time: Sql) => toInstant(time, definition.timeType, definition.timezone);
  return sql`${inUtc(sql`valid_from`)} as starts,
    case when ${isOpen(definition, sql`valid_to`)} then ${NEVER} else ${inUtc(sql`valid_to`)} end as ends`;
}

/**
 * Each version serves the times at which it both held and was believed. It is believed to hold until its end is learned.
 *
 *   bid  valid    start learned  end learned    serves
 *   30   1 to 3   2              4              2 to 4
 *   60   3 to ∞   4                             4 to ∞
 */
function asKnown({ definition, knownAt }: Lookup, materialize?: Materialize): Sql {
  const ifKnown = (moment: Sql) => sql`case when ${happenedBy(moment, knownAt)} then ${moment} else ${NEVER} end`;
  const inUtc = step(
    'beliefs_in_utc',
    sql`select ${keyAndValues(definition)}, valid_from, ${validityInUtc(definition)}, start_known_at,
      ${ifKnown(sql`end_known_at`)} as end_known_at, ${ifKnown(sql`run_ended_at`)} as run_ended_at
    from ${step('all_beliefs', versionsAsLearned(definition, { materialize }))} as beliefs
    where ${happenedBy(sql`start_known_at`, knownAt)}`,
  );
  const served = step(
    'periods_served',
    sql`select ${keyAndValues(definition)}, valid_from, greatest(starts, start_known_at) as starts,
      least(greatest(ends, end_known_at), run_ended_at) as ends
    from ${inUtc} as beliefs`,
  );
  return sql`select * from ${served} as periods where starts < ends`;
}

/** Each statement serves the time from its position to the next. Its `valid_from` is when its values were first stated. */
function asStated({ definition, knownAt, withTimes, keepKeys }: Lookup): Sql {
  const positioned = step(
    'statement_periods',
    sql`select ${keyAndValues(definition)}, is_present, inscription_time as starts,
      coalesce(lead(inscription_time) over (${inOrder(keySlots(definition))}), ${NEVER}) as ends
    from ${step('all_statements', statements(definition, knownAt, sql`true`, keepKeys))} as statements`,
  );
  const present = step(
    'present_periods',
    sql`select * from ${positioned} as periods where is_present and starts < ends`,
  );
  const merging = { by: keySlots(definition), start: sql`starts`, end: sql`ends`, equal: slots(valuesOf(definition)) };
  return sql`
    select ${keyAndValues(definition)}, ${historyTime(definition, sql`starts`)} as valid_from, starts, ends
    from ${withTimes ? mergeRuns('stated_values', present, merging) : present} as periods`;
}

/** Cuts periods in UTC down to the times at which their key had a recent statement. The result is in microseconds. */
function whileFresh(lookup: Lookup, periods: Sql, maxAge: bigint): Sql {
  const { definition, knownAt, basis } = lookup;
  const stored = hasPastTypes(definition) ? definition.past.stored : definition;
  const storedKey = keyOf(stored);
  const sameKey = isSameKey(
    keyOf(definition).map((column, at) => [
      { value: slot(column, 'periods.'), type: column.type },
      { value: slot(column, 'fresh.'), type: storedKey[at]?.type ?? column.type },
    ]),
    definition.timezone,
  );
  const counted = step(
    'periods_in_microseconds',
    sql`select ${keyAndValues(definition)}, valid_from, ${micros(sql`starts`)} as starts, ${micros(sql`ends`)} as ends
    from ${step('periods_in_utc', periods)} as periods`,
  );
  return sql`
    select ${keyAndValues(definition, 'periods.')}, valid_from,
      greatest(periods.starts, fresh.starts) as starts, least(periods.ends, fresh.ends) as ends
    from ${counted} as periods join ${freshPeriods(stored, { maxAge, knownAt, onlyOnceLoaded: basis === 'known' })} as fresh
      on ${sameKey} and periods.starts < fresh.ends and fresh.starts < periods.ends`;
}

export function candidates(lookup: Lookup, materialize?: Materialize): Sql {
  const { definition, basis, maxAge } = lookup;
  if (!basis && maxAge === undefined) return asBelieved(lookup);
  const inUtc =
    basis === 'known'
      ? asKnown(lookup, materialize)
      : basis === 'stated'
        ? asStated(lookup)
        : sql`select ${keyAndValues(definition)}, valid_from, ${validityInUtc(definition)} from ${versionsStep(lookup)} as versions`;
  return maxAge === undefined ? inUtc : whileFresh(lookup, materialize?.(inUtc) ?? inUtc, maxAge);
}
