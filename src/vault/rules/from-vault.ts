import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import { commaThen, type Sql, sql } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { isChangedSince, isStanding } from '../log/log.ts';
import { storedVersions } from '../schema/history-table.ts';
import { aliased, slot, slotColumns } from '../schema/satellites.ts';
import { keysTouched, versionColumns, withKey } from './key-lookup.ts';
import { placeholdersFilled } from './placeholders.ts';
import { historyShape, storedMarks, timelineOf } from './positions.ts';
import { VaultReader } from './reader.ts';
import { held, openEnd, versionsOf } from './versions.ts';

export { currentRows, historyRows, isOpen } from '../schema/history-table.ts';
export { beliefs } from './beliefs.ts';

function heldStatements(definition: Definition, keys: Sql, knownAt?: Instant): Sql {
  const shape = historyShape(definition);
  const stored = new VaultReader(definition);
  return held(shape, timelineOf(shape, storedMarks(shape, stored, stored.standingFor(keys, knownAt))));
}

/** The versions of `keys`, a table with their `hash_key` and slots, from the vault alone. */
export function derivedVersions(definition: Definition, keys: Sql, knownAt?: Instant): Sql {
  const derived = versionsOf(historyShape(definition), heldStatements(definition, keys, knownAt));
  return withKey(definition, keys, derived, versionColumns(definition));
}

/**
 * The key and values in their slots, `valid_from` and `valid_to`. For a past belief, only the keys that a load or an
 * undo has touched since are derived again. `where` picks keys by their slots.
 */
export function versions(definition: Definition, knownAt?: Instant, where: Sql = sql`true`): Sql {
  const stored = sql`select * from (${storedVersions(definition)}) as versions where ${where}`;
  if (!knownAt) return stored;
  const since = isChangedSince(definition, knownAt);
  const isSame = sameKey(slotColumns(keyOf(definition)), sql`rireki_touched`, sql`versions`);
  return sql`
    with rireki_touched as (select * from (${keysTouched(definition, since)}) as touched where ${where})
    ${stored} and not exists (select 1 from rireki_touched where ${isSame})
    union all ${derivedVersions(definition, sql`rireki_touched`, knownAt)}`;
}

/**
 * Every stored statement: the key and values in their slots (null if absent), `is_present`, `inscription_time` and
 * `source_time` in UTC, `source_sequence`, `load_id`, and `valid_from` and `valid_to`, which are equal if it held for
 * no time and null if it repeats the one before.
 */
export function statements(definition: Definition, knownAt?: Instant, where: Sql = sql`true`): Sql {
  const values = aliased(valuesOf(definition), (column) => sql`case when is_present then ${slot(column)} end`);
  const filled = placeholdersFilled(historyShape(definition), heldStatements(definition, sql`rireki_keys`, knownAt), {
    kept: [sql`source_time, load_id, held_from, held_to`],
  });
  const rows = sql`
    select hash_key ${commaThen(values)}, is_present, inscription_time, source_sequence, source_time, load_id,
      held_from as valid_from,
      case when held_to < held_from then held_from when held_from is not null then coalesce(held_to, ${openEnd(definition)}) end as valid_to
    from (${filled}) as statements`;
  const columns = [sql`is_present`, sql`inscription_time`, sql`source_sequence`, sql`source_time`, sql`load_id`];
  return sql`
    with rireki_keys as (select * from (${keysTouched(definition, isStanding(definition, knownAt))}) as known where ${where})
    ${withKey(definition, sql`rireki_keys`, rows, [...versionColumns(definition), ...columns])}`;
}
