/** Rule 6: the history as it was known at a moment is what the rules give for the loads that stood then. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import type { Materialize } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { commaThen, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { isChangedSince, isStanding, loadSpans, spanStands } from '../log/log.ts';
import { storedVersions } from '../schema/history-table.ts';
import { aliased, slot, slotColumns } from '../schema/satellites.ts';
import { withAmendments } from './amendments.ts';
import { keysTouched, versionColumns, wantedKeys, withKey } from './key-lookup.ts';
import { inPacks } from './packs.ts';
import { hasPastTypes, inPastTypes, type PastRead } from './past-types.ts';
import { placeholdersFilled } from './placeholders.ts';
import { historyTimelines, statementsIn, type TimelineSpec, vaultRows } from './positions.ts';
import { isOfKeys, VaultReader } from './reader.ts';
import { openEnd, versionsOf, withValidity } from './versions.ts';

export { currentRows, historyRows, isOpen } from '../schema/history-table.ts';
export { beliefs, versionsAsLearned } from './beliefs.ts';

/** A step with the statements, and their validity, that the vault's rows give. `where` picks the rows that count. */
export function statementsFromVault(spec: TimelineSpec, vault: VaultReader, where: Sql): Sql {
  return withValidity(spec, statementsIn(spec, step('vault_rows', vaultRows(spec, vault, where))));
}

/** The versions of `keys`, a table or step with their `hash_key` and slots, from the vault alone. */
export function derivedVersions(definition: Definition, keys: Sql, knownAt?: Instant): Sql {
  const vault = new VaultReader(definition);
  const standing = vault.standingFor(keys, knownAt);
  const amended = inPacks(definition, (packed) => {
    const spec = historyTimelines(packed);
    const delivered = versionsOf(spec, statementsFromVault(spec, vault, standing));
    return withAmendments(spec, delivered, vault.amendments(standing));
  });
  return withKey(definition, keys, amended, versionColumns(definition));
}

/** The same for several moments in one pass over the vault. Each version has its moment's place as `moment_number`. */
export function versionsAtMoments(definition: Definition, keys: Sql, moments: Instant[]): Sql {
  const [vault, ofKeys] = [new VaultReader(definition), isOfKeys(keys)];
  const numbered = moments.map((moment, at) => sql`select ${at} as moment_number, ${instant(moment)} as moment`);
  const loads = step(
    'standing_loads',
    sql`select load_time, moment_number from ${step('load_spans', loadSpans(definition))} as spans
    cross join ${step('moments', unionAll(numbered))} as moments where ${spanStands(sql`moment`)}`,
  );
  const standing = (name: string, rows: Sql) =>
    step(
      name,
      sql`select stored.*, moment_number from ${rows} as stored join ${loads} as loads on loads.load_time = stored.load_time`,
    );
  const amendments = vault.amendments(ofKeys);
  const amended = inPacks(definition, (packed) => {
    const spec = { ...historyTimelines(packed), by: [sql`hash_key`, sql`moment_number`] };
    const rows = standing('standing_rows', step('vault_rows', vaultRows(spec, vault, ofKeys)));
    const delivered = versionsOf(spec, withValidity(spec, statementsIn(spec, rows)));
    return withAmendments(spec, delivered, amendments && standing('standing_amendments', amendments));
  });
  return withKey(definition, keys, amended, [...versionColumns(definition), sql`moment_number`]);
}

/**
 * The key and values in their slots, `valid_from` and `valid_to`. `where` picks keys by their slots. For a past moment,
 * only the keys that a load or an undo has touched since are derived again; the others come from `*_history`.
 */
export function versions(
  definition: Definition,
  knownAt?: Instant,
  where: Sql = sql`true`,
  keepKeys?: Materialize,
): Sql {
  if (hasPastTypes(definition)) {
    const read: PastRead = (stored, moment, keys) => versions(stored, knownAt ?? moment, keys, keepKeys);
    return inPastTypes(definition, where, [sql`valid_from, valid_to`], read);
  }
  const stored = step('stored_versions', storedVersions(definition));
  if (!knownAt) return sql`select * from ${stored} where ${where}`;
  const touched = wantedKeys(keysTouched(definition, isChangedSince(definition, knownAt)), where, keepKeys);
  const isSame = sameKey(slotColumns(keyOf(definition)), sql`touched`, sql`stored`);
  return unionAll([
    sql`select * from ${stored} as stored where ${where} and not exists (select 1 from ${touched} as touched where ${isSame})`,
    derivedVersions(definition, touched, knownAt),
  ]);
}

/**
 * Every stored statement: the key and values in their slots (null if the key is absent), `is_present`,
 * `inscription_time` and `source_time` in UTC, `source_sequence`, `load_id`, `valid_from` and `valid_to`. The last two
 * are equal if the statement held for no time, and null if it repeats the one before.
 */
export function statements(
  definition: Definition,
  knownAt?: Instant,
  where: Sql = sql`true`,
  keepKeys?: Materialize,
): Sql {
  const columns = [sql`is_present`, sql`inscription_time`, sql`source_sequence`, sql`source_time`, sql`load_id`];
  if (hasPastTypes(definition)) {
    const read: PastRead = (stored, moment, keys) => statements(stored, knownAt ?? moment, keys, keepKeys);
    return inPastTypes(definition, where, [sql`valid_from, valid_to`, ...columns], read);
  }
  const keys = wantedKeys(keysTouched(definition, isStanding(definition, knownAt)), where, keepKeys);
  const values = aliased(valuesOf(definition), (column) => sql`case when is_present then ${slot(column)} end`);
  const vault = new VaultReader(definition);
  const known = inPacks(definition, (packed) => {
    const spec = historyTimelines(packed);
    return placeholdersFilled(spec, statementsFromVault(spec, vault, vault.standingFor(keys, knownAt)), {
      kept: [sql`source_time, load_id, starts_at, ends_at, is_void`],
    });
  });
  const shown = step(
    'shown_statements',
    sql`select hash_key ${commaThen(values)}, is_present, inscription_time, source_sequence, source_time, load_id,
      starts_at as valid_from,
      case when ends_at < starts_at then starts_at
        when starts_at is not null then coalesce(ends_at, ${openEnd(definition)}) end as valid_to
    from ${known} where not is_void`,
  );
  return withKey(definition, keys, shown, [...versionColumns(definition), ...columns]);
}
