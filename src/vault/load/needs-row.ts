/** The vault is compressed: a statement gets a row in a table only if its part differs from what that table says already. */
import { differs } from '../../sql/expressions.ts';
import { raw, type Sql, sql } from '../../sql/fragment.ts';
import { anyDiffers, type Satellite } from '../schema/satellites.ts';

/** The column that says whether a statement needs a new row in a satellite, or in the tracking table. */
export function needsRow(origin: number): Sql {
  return raw(`needs_row_${origin}`);
}

/** Whether the key's presence or time differ from the columns with the `prefix`, such as `was_present` and `was_time`. */
export function trackingDiffers(prefix: string): Sql {
  return sql`(is_present <> ${raw(prefix)}present or ${differs(sql`source_time`, raw(`${prefix}time`))})`;
}

/** Whether the satellite's values differ from the columns with the `prefix`, or there are none to compare them with. */
export function satelliteDiffers({ fields }: Satellite, prefix: string, hasNone: Sql = sql`false`): Sql {
  return sql`is_present and (${hasNone} or ${anyDiffers(fields, prefix)})`;
}
