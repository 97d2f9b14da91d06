import { type Definition, keyOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import { list, type Sql, sql } from '../sql/fragment.ts';
import { versions } from '../vault/rules/from-vault.ts';
import { slots } from '../vault/schema/satellites.ts';
import { latestFirst, periodHolds, periodOf } from './effective.ts';
import { subjectOf } from './keys.ts';
import { keyAndValues, type Report, slotNames } from './report.ts';
import { holdsAt, type TableAsKnown, timeConstant } from './stretches.ts';

function inEffect(definition: Definition, rows: Sql, day: Instant): Sql {
  const period = periodOf(definition);
  const type = period.from.type === 'timestamptz' ? 'timestamptz' : 'timestamp';
  const value = timeConstant(day, type, definition.timezone);
  const holds = periodHolds(period, 'periods', { value, type }, definition.timezone);
  if (period.to) return sql`select * from (${rows}) as periods where ${holds}`;
  return sql`
    select * from (
      select periods.*, row_number() over (
        partition by ${list(slots(subjectOf(definition)))} order by ${latestFirst(period, 'periods')}) as recency
      from (${rows}) as periods where ${holds}
    ) as started where recency = 1`;
}

/** The table as it was at a time; with none, its open versions. `keys` picks some by their slots. */
export function show({ definition, knownAt }: TableAsKnown, at?: Instant, effectiveOn?: Instant, keys?: Sql): Report {
  const rows = sql`select * from (${versions(definition, knownAt, keys)}) as versions where ${holdsAt(definition, at)}`;
  return {
    rows: effectiveOn ? inEffect(definition, rows, effectiveOn) : rows,
    columns: keyAndValues(definition),
    order: slotNames(keyOf(definition)),
    zone: definition.timezone,
  };
}
