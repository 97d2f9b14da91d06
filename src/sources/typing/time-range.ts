/** Keeps the times that date a change within the years 1 to 9999, which every engine can hold. */
import { FIRST_INSTANT, LAST_INSTANT, toMicros } from '../../model/time.ts';
import { type ColumnType, isTime } from '../../model/types.ts';
import { offsetAt } from '../../model/zones.ts';
import { literal } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';

/**
 * Moves a time outside the range, such as `infinity`, to its nearer end. The time must be in range both in UTC and in
 * `zone`, so the range is a day shorter at an end over which the conversion would carry it.
 *
 *   zone              value                 result
 *   UTC               -infinity             0001-01-01 00:00:00
 *   America/New_York  9999-12-31 23:59:59   9999-12-31 00:00:00   in UTC it would be in the year 10000
 */
export function withinTimeRange(value: Sql, type: ColumnType, zone: string): Sql {
  if (!isTime(type)) return value;
  const direction = type === 'timestamptz' ? 1n : -1n;
  const first = direction * offsetAt(toMicros(FIRST_INSTANT), zone) < 0n ? '0001-01-02' : '0001-01-01';
  const isShortened = type === 'date' || direction * offsetAt(toMicros(LAST_INSTANT), zone) > 0n;
  const [lowest, highest] = [literal(first, type), literal(isShortened ? '9999-12-31' : LAST_INSTANT, type)];
  return sql`case when ${value} < ${lowest} then ${lowest} when ${value} > ${highest} then ${highest} else ${value} end`;
}
