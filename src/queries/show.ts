import { type Definition, keyOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import { cast, converted } from '../sql/expressions.ts';
import { list, type Sql, sql, step, text, unionAll } from '../sql/fragment.ts';
import { noRows } from '../sql/patch.ts';
import { onePer } from '../sql/windows.ts';
import { slot, slots } from '../vault/schema/satellites.ts';
import { latestFirst, periodHolds, periodOf } from './effective.ts';
import { subjectOf } from './keys.ts';
import { keyAndValues, ourColumn, type Report, slotNames } from './report.ts';
import { endOf, holdsAt, type TableAsKnown, timeConstant, versionsStep } from './table-as-known.ts';

/** The rows whose effective dates hold a day. They are chosen separately for each value of `within`. */
function inEffect(definition: Definition, rows: Sql, day: Instant, within: Sql[] = []): Sql {
  const period = periodOf(definition);
  const type = period.from.type === 'timestamptz' ? 'timestamptz' : 'timestamp';
  const value = timeConstant(day, type, definition.timezone);
  const holds = periodHolds(period, 'periods', { value, type }, definition.timezone);
  const periods = step('effective_periods', rows);
  if (period.to) return sql`select * from ${periods} as periods where ${holds}`;
  // With no end date, a period lasts until the next one starts.
  const started = step('started_periods', sql`select * from ${periods} as periods where ${holds}`);
  const subject = list([...within, ...slots(subjectOf(definition))]);
  const latest = onePer(
    'latest_periods',
    started,
    sql`partition by ${subject} order by ${latestFirst(slot(period.from))}`,
  );
  return sql`select * from ${latest} as periods`;
}

/** The table as it was at a time. Without a time, its open versions. `keys` is a condition on the key's slots. */
export function show(known: TableAsKnown, at?: Instant, effectiveOn?: Instant, keys?: Sql): Report {
  const { definition } = known;
  const rows = sql`select * from ${versionsStep(known, keys)} as versions where ${holdsAt(definition, at)}`;
  return {
    rows: effectiveOn ? inEffect(definition, rows, effectiveOn) : rows,
    columns: keyAndValues(definition),
    order: slotNames(keyOf(definition)),
    zone: definition.timezone,
  };
}

const DATE_LENGTH = 10;

/** Pairs of dates as rows of `period_end` and `next_day`. They travel in one text, as engines fail on a long union. */
function periodRows(ends: [Instant, Instant][]): Sql {
  if (!ends.length) return noRows(['period_end', 'next_day'].map((name) => ({ name, type: 'date' })));
  const digits = step('digits', unionAll(Array.from({ length: 10 }, (_, digit) => sql`select ${digit} as digit`)));
  const powers = [...String(ends.length - 1)].map((_, power) => power);
  const numbers = step(
    'period_numbers',
    sql`select ${list(
      powers.map((power) => sql`digit_${power}.digit * ${10 ** power}`),
      ' + ',
    )} as period_number
    from ${list(
      powers.map((power) => sql`${digits} as digit_${power}`),
      ' cross join ',
    )}`,
  );
  const dates = (side: 0 | 1) => {
    const packed = text(ends.map((pair) => pair[side].slice(0, DATE_LENGTH)).join(''));
    return cast(sql`nullif(substr(${packed}, period_number * ${DATE_LENGTH} + 1, ${DATE_LENGTH}), '')`, 'date');
  };
  // `distinct` makes the engine work the dates out once, and not again for each version that it compares them with.
  return sql`
    select distinct ${dates(0)} as period_end, ${dates(1)} as next_day
    from ${numbers} as numbers where period_number < ${ends.length}`;
}

/**
 * The table as it stood at the very end of each period: just before the midnight that starts the next day. `ends` come
 * from `periodEnds`.
 */
export function showEvery(known: TableAsKnown, ends: [Instant, Instant][], effectiveOn?: Instant, keys?: Sql): Report {
  const { definition } = known;
  const midnight = (day: Sql) => converted(day, 'date', definition.timeType, definition.timezone);
  const periods = step(
    'periods',
    sql`select period_end, ${midnight(sql`next_day`)} as next_start from ${step('period_ends', periodRows(ends))} as period_ends`,
  );
  const rows = sql`
    select periods.period_end, versions.*
    from ${versionsStep(known, keys)} as versions cross join ${periods} as periods
    where valid_from < next_start and next_start <= ${endOf(definition)}`;
  return {
    rows: effectiveOn ? inEffect(definition, rows, effectiveOn, [sql`period_end`]) : rows,
    columns: [ourColumn('period_end', 'date'), ...keyAndValues(definition)],
    order: ['period_end', ...slotNames(keyOf(definition))],
    zone: definition.timezone,
  };
}
