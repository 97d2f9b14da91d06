import type { Column } from '../model/definition.ts';
import { asText, cast, micros, wallClock } from '../sql/expressions.ts';
import { type Sql, sql } from '../sql/fragment.ts';

/** A value as the text that CSV output shows for it. A zone-aware time is shown in `zone`, with its offset. */
export function shownText(value: Sql, { type }: Pick<Column, 'type'>, zone: string): Sql {
  if (type !== 'timestamptz') return asText(value, type);
  const shown = wallClock(value, zone);
  const offsetMinutes = sql`(${micros(shown)} - ${micros(wallClock(value, 'UTC'))}) / 60000000`;
  const whole = (number: Sql) => cast(sql`floor(${number})`, 'integer');
  const twoDigits = (number: Sql) => sql`lpad(${asText(whole(number), 'integer')}, 2, '0')`;
  const size = whole(sql`abs(${offsetMinutes})`);
  return sql`${asText(shown, 'timestamp')} || case when ${offsetMinutes} < 0 then '-' else '+' end
    || ${twoDigits(sql`${size} / 60`)} || ':' || ${twoDigits(sql`mod(${size}, 60)`)}`;
}
