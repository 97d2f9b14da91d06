/**
 * Rule 7: which extracts say something about which keys. An extract of a table with a scope covers some scope values,
 * and states the absence only of keys that have one of them.
 *
 * `coverage_*` records how each such extract's coverage differs from that of the one loaded before it, so a million
 * values that recur every day are stored once. Undone loads still count in that chain.
 *
 *   load  covers    rows in coverage_*
 *   1     1, 2      1 true, 2 true
 *   2     1, 2      none
 *   3     2, 3      1 false, 3 true
 */

import { scopeOf } from '../../model/defining/scope.ts';
import type { Definition } from '../../model/definition.ts';
import { type Sql, sql, step, text, unionAll } from '../../sql/fragment.ts';
import { keyText } from '../schema/hash.ts';
import { slot } from '../schema/satellites.ts';
import type { VaultReader } from './reader.ts';

/** A row's scope value as text, from the key's slots. */
export function scopeValue(definition: Definition, prefix = ''): Sql {
  const parts = scopeOf(definition).map((column) => ({ value: slot(column, prefix), type: column.type }));
  return keyText(parts);
}

/** Whether the key whose slots have the `prefix` has a scope value. */
export function hasScopeValue(definition: Definition, prefix: string, value: Sql): Sql {
  return scopeOf(definition).length ? sql`${value} = ${scopeValue(definition, prefix)}` : sql`true`;
}

/** A step with each period of load time in which one of the `values`, a table or step with `scope_value`, was covered. */
export function coveredPeriods(vault: VaultReader, values: Sql): Sql {
  const changes = step(
    'coverage_changes',
    sql`select scope_value, is_covered, load_time as covered_from,
      lead(load_time) over (partition by scope_value order by load_time) as covered_until
    from ${vault.coverage()} as coverage where scope_value in (select scope_value from ${values} as wanted)`,
  );
  return step('covered_periods', sql`select * from ${changes} where is_covered`);
}

/** Whether one of `VaultReader.extracts` was loaded within one of the `coveredPeriods`. */
export const isWithinPeriod = sql`is_part and covered_from <= load_time and (covered_until is null or load_time < covered_until)`;

/** A step that pairs each of the `extracts` with the `scope_value` of each of the `keys` that it covers. */
export function extractsCovering(vault: VaultReader, extracts: Sql, keys: Sql): Sql {
  const { definition } = vault;
  const columns = sql`inscription_time, source_sequence, load_id, load_time`;
  if (!scopeOf(definition).length)
    return step('covering', sql`select ${text('')} as scope_value, ${columns} from ${extracts}`);
  const values = step('scope_values', sql`select distinct ${scopeValue(definition)} as scope_value from ${keys}`);
  return step(
    'covering',
    unionAll([
      sql`select scope_value, ${columns} from ${values} cross join ${extracts} where not is_part`,
      sql`select scope_value, ${columns} from ${coveredPeriods(vault, values)} cross join ${extracts} where ${isWithinPeriod}`,
    ]),
  );
}

/**
 * A step with the `hash_key` and position of the first extracts at or after each of some `positions` that cover its
 * key. `positions` have a `hash_key`, the key's slots and an `inscription_time`. `among` is a condition on the log.
 */
export function nextExtracts(vault: VaultReader, positions: Sql, among: Sql = sql`true`): Sql {
  const later = step(
    'later_extracts',
    sql`select * from ${step('extracts', vault.extracts(among))}
    where inscription_time >= (select min(inscription_time) from ${positions})`,
  );
  const places = step(
    'extract_positions',
    sql`select distinct scope_value, inscription_time, source_sequence from ${extractsCovering(vault, later, positions)}`,
  );
  const ranked = step(
    'with_previous_extract',
    sql`select *, lag(inscription_time) over (partition by scope_value order by inscription_time) as before_this from ${places}`,
  );
  // Extracts may share an instant, and `since` is then the instant before them all.
  const gaps = step(
    'extract_gaps',
    sql`select *, max(case when before_this < inscription_time then before_this end) over (partition by scope_value, inscription_time) as since
    from ${ranked}`,
  );
  return step(
    'next_extracts',
    sql`select distinct positions.hash_key, gaps.inscription_time, gaps.source_sequence
    from ${positions} as positions cross join ${gaps} as gaps
    where ${hasScopeValue(vault.definition, 'positions.', sql`gaps.scope_value`)} and positions.inscription_time <= gaps.inscription_time
      and positions.inscription_time >= coalesce(gaps.since, positions.inscription_time)`,
  );
}
