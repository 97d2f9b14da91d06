/** When a key counts as recently stated, for `join --max-age`. */
import type { Definition } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import { instant, literal, micros } from '../../sql/expressions.ts';
import { list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { beforeThis, soFar } from '../../sql/windows.ts';
import { spanStands } from '../../vault/log/log.ts';
import { hasScopeValue } from '../../vault/rules/coverage.ts';
import { statementTimes } from '../../vault/rules/statement-times.ts';
import { keySlots } from '../../vault/schema/satellites.ts';
import { happenedBy } from '../history.ts';
import { AFTER_ALL } from '../table-as-known.ts';

interface Freshness {
  /** In microseconds. */
  maxAge: bigint;
  knownAt?: Instant;
  /** Whether a statement counts only from its load until its undo. */
  onlyOnceLoaded: boolean;
}

/**
 * A step that merges each group's periods wherever they overlap or touch.
 *
 *   starts  ends        starts  ends
 *   1       4      →    1       5
 *   2       5           7       9
 *   7       9
 */
function mergeOverlaps(name: string, periods: Sql, by: Sql[]): Sql {
  const [group, inTime] = [list(by), sql`partition by ${list(by)} order by starts`];
  const longest = step(
    `${name}_longest`,
    sql`select ${group}, starts, max(ends) as ends from ${step(`${name}_unmerged`, periods)} as periods where starts < ends group by ${group}, starts`,
  );
  const reached = step(
    `${name}_reach`,
    sql`select *, max(ends) over (${inTime} ${beforeThis}) as reached from ${longest}`,
  );
  const runs = step(
    `${name}_runs`,
    sql`select *, count(case when starts > reached then 1 end) over (${inTime} ${soFar}) as run from ${reached}`,
  );
  return step(name, sql`select ${group}, min(starts) as starts, max(ends) as ends from ${runs} group by ${group}, run`);
}

/** The period in which each statement is recent: from its position until `maxAge` later, both included. */
function recentPeriods(statements: Sql, by: Sql[], { maxAge, knownAt, onlyOnceLoaded }: Freshness): Sql {
  const starts = micros(sql`inscription_time`);
  const ends = sql`${starts} + ${literal(String(maxAge + 1n), 'integer')}`;
  if (!onlyOnceLoaded) {
    return sql`select ${list(by)}, ${starts} as starts, ${ends} as ends
      from ${statements} as spans where ${spanStands(knownAt && instant(knownAt))}`;
  }
  const undone = sql`case when ${happenedBy(sql`undone_at`, knownAt)} then undone_at else ${literal(AFTER_ALL, 'timestamp')} end`;
  return sql`
    select ${list(by)}, greatest(${starts}, ${micros(sql`load_time`)}) as starts, least(${ends}, ${micros(undone)}) as ends
    from ${statements} as spans where ${happenedBy(sql`load_time`, knownAt)}`;
}

/**
 * A step with each key's slots and the periods, in microseconds, in which it had a recent statement. The extracts are
 * merged among themselves before they are paired with keys, so an unbroken year of them adds one row to each key.
 */
export function freshPeriods(definition: Definition, freshness: Freshness): Sql {
  const key = keySlots(definition);
  const { keys, ofKeys, ofExtracts } = statementTimes(definition);
  const scope = [sql`scope_value`];
  const byExtracts = mergeOverlaps('fresh_by_extracts', recentPeriods(ofExtracts, scope, freshness), scope);
  const all = unionAll([
    recentPeriods(ofKeys, key, freshness),
    sql`select ${list(key)}, starts, ends from ${keys} as known_keys cross join ${byExtracts} as extracts
    where ${hasScopeValue(definition, 'known_keys.', sql`extracts.scope_value`)}`,
  ]);
  return mergeOverlaps('fresh_periods', all, key);
}
