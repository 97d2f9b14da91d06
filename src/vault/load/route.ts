import type { Definition } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import { instant } from '../../sql/expressions.ts';
import { allOf, type Sql, sql } from '../../sql/fragment.ts';
import { holdsPlaceholder } from '../rules/placeholders.ts';
import { historyTime } from '../rules/versions.ts';

/** A key's `path`. Its one statement, or its chain of them, only extends its history, and is written with no further read. */
export const DIRECT = 0;
/** Its several statements are no chain, but only extend its history, so its latest state stands in for its past. */
export const EXTENDING = 1;
/** A statement lands among stored ones, which are read back from the vault. */
export const LANDING = 2;

/** What the log says lies ahead of a delivery. */
export interface Horizon {
  newestExtract?: Instant;
  newestStatement?: Instant;
}

export function pathOf(definition: Definition, { newestExtract }: Horizon, { chains }: { chains: boolean }): Sql {
  const after = (time: Sql, mark: Sql) => sql`(${mark} is null or ${time} > ${mark})`;
  const isNewest = allOf([
    after(sql`first_instant`, sql`latest_instant`),
    ...(newestExtract ? [sql`first_instant > ${instant(newestExtract)}`] : []),
    // Only the vault knows what a placeholder stands for.
    ...(holdsPlaceholder(definition) ? [sql`not (holds_placeholder or held_placeholder)`] : []),
  ]);
  // Where clocks go back, a later instant may have an earlier start.
  const startsLater = sql`${after(sql`first_start`, sql`latest_start`)} and ${after(sql`first_start`, historyTime(definition, sql`latest_instant`))}`;
  const isChain = chains ? sql`is_unbroken` : sql`false`;
  return sql`case
    when not ${isNewest} then ${LANDING}
    when key_rows > 1 then case when not (${startsLater}) then ${LANDING} when ${isChain} then ${DIRECT} else ${EXTENDING} end
    when held_from is null or ${after(sql`held_from`, sql`latest_start`)} then ${DIRECT}
    else ${LANDING} end`;
}
