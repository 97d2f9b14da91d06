/**
 * Appends to keys that have an amendment whose period has not ended. The vault does not depend on amendments, but the
 * history does. So the key's stored versions are cut off where its open version ends, the new ones are added, and the
 * amendments are laid over them all. That changes nothing where they have been laid before.
 *
 *   stored        1 ─ a ─ 3 ─── x ─── 8 ── a ──     an amendment sets x from 3 to 8
 *   appended                    5 ─── b ───────
 *   result        1 ─ a ─ 3 ─── x ─── 8 ── b ──
 */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { commaThen, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { withAmendments } from '../rules/amendments.ts';
import { versionColumns, withKey } from '../rules/key-lookup.ts';
import { fullTimelines } from '../rules/positions.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { historyRows, storedVersions } from '../schema/history-table.ts';
import { slotColumns, slots } from '../schema/satellites.ts';
import type { VersionChanges } from './append.ts';

function versionsKept(definition: Definition, history: Sql, keys: Sql, ended: Sql): Sql {
  const isOfKey = (alias: Sql) => sameKey(slotColumns(keyOf(definition)), alias, sql`keyed`);
  return sql`
    select keyed.hash_key ${commaThen(slots(valuesOf(definition), 'kept.'))}, kept.valid_from,
      case when kept.valid_to is null or ended.valid_to < kept.valid_to then ended.valid_to else kept.valid_to end as valid_to
    from ${step('stored_versions', storedVersions(definition, history))} as kept join ${keys} as keyed on ${isOfKey(sql`kept`)}
    left join ${step('ended', ended)} as ended on ${isOfKey(sql`ended`)}
    where ended.valid_to is null or kept.valid_from < ended.valid_to`;
}

/** All the `*_history` rows of some `keys`, a table or step with their `hash_key` and slots, after their `changes`. */
export function amendedHistory(
  dialect: Dialect,
  stored: VaultReader,
  keys: Sql,
  { ended, added }: VersionChanges,
): Sql {
  const { definition } = stored;
  const columns = versionColumns(definition);
  const versions = unionAll([
    versionsKept(definition, stored.historyOf(keys, dialect), keys, ended),
    sql`select ${hashKey(definition)}, ${list(columns)} from ${step('added', added)} as added`,
  ]);
  const amendments = stored.amendments(stored.standingFor(keys));
  const amended = withAmendments(fullTimelines(definition), step('kept_and_added', versions), amendments);
  return historyRows(definition, withKey(definition, keys, amended, columns));
}
