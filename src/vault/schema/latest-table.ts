/**
 * `latest_*` holds each key's newest statement, so that a load which only adds to the history need not read the vault.
 *
 * On an engine that pays for scans, such a load adds a key's new row without deleting the old one. The new row always
 * has a later `latest_instant`, by which readers tell them apart.
 */
import { type Definition, keyOf } from '../../model/definition.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { identifier, list, raw, Sql, sql, step, table } from '../../sql/fragment.ts';
import { type Patch, sameKey } from '../../sql/patch.ts';
import type { Write } from '../../sql/writes.ts';
import { fieldsOf, keySlots, satellitesOf, slotColumns, slots } from './satellites.ts';
import { latestSpec } from './tables.ts';

/** Whether loads leave superseded rows. A PSA's view of the table may be one of format 1, which would show them. */
export function leavesSuperseded({ capabilities }: Dialect, { settings }: Definition): boolean {
  return capabilities.paysForScans === true && !settings.psa;
}

/** A table or step with one row for each key. `rows` is `latest_*`, or a step with its columns. */
export function withoutSuperseded(definition: Definition, rows: Sql = table(latestSpec(definition).name)): Sql {
  // Trino would turn `row_number() = 1` into a heap for each key, which takes far more memory and cannot spill.
  const marked = step(
    'marked_states',
    sql`select *, lead(true) over (partition by ${list(keySlots(definition))} order by latest_instant) is null as is_newest
    from ${rows}`,
  );
  const columns = latestSpec(definition).columns.map(({ name }) => identifier(name));
  const newest = step('newest_states', sql`select ${list(columns)} from ${marked} where is_newest`);
  return new Sql((dialect) => (dialect.capabilities.paysForScans ? newest : rows).render(dialect));
}

/** The columns in which no two rows of `latest_*` are alike. */
export function uniqueColumns(definition: Definition): Sql {
  const key = list(keySlots(definition));
  return new Sql((dialect) => (dialect.capabilities.paysForScans ? sql`${key}, latest_instant` : key).render(dialect));
}

export function deletingSuperseded({ capabilities }: Dialect, definition: Definition): Write {
  const { name } = latestSpec(definition);
  const key = list(keySlots(definition));
  const patch = sql`select ${key}, max(latest_instant) as newest_instant from ${table(name)} group by ${key} having count(*) > 1`;
  const isOlder = sql`${sameKey(slotColumns(keyOf(definition)), sql`stored`, sql`patch`)} and stored.latest_instant < patch.newest_instant`;
  return capabilities.patchesByMerge
    ? { verb: 'merge', table: name, patch, on: isOlder, actions: [sql`when matched then delete`] }
    : { verb: 'delete', table: name, patch, where: isOlder };
}

/** The rows of `latest_*` for some `keys`, from their whole timelines of `statements` with validity. */
export function latestRows(definition: Definition, keys: Sql, statements: Sql): Sql {
  const state = [
    'is_present',
    'source_time',
    'inscription_time as latest_instant',
    'latest_time',
    'latest_start',
    'has_values',
  ];
  const columns = [
    ...keySlots(definition, 'keyed.'),
    ...state.map((column) => raw(`newest.${column}`)),
    ...slots(fieldsOf(satellitesOf(definition)), 'newest.'),
  ];
  return sql`
    select ${list(columns)}
    from ${statements} as newest join ${keys} as keyed on keyed.hash_key = newest.hash_key
    where newest.is_last`;
}

/** Replaces the rows of the keys `removed`, a table or step with their slots, with the query `added`. */
export function latestPatch(definition: Definition, removed: Sql | undefined, added: Sql): Patch {
  return {
    key: slotColumns(keyOf(definition)),
    removed: removed && sql`select ${list(keySlots(definition))} from ${removed}`,
    added,
  };
}

/**
 * As `latestPatch`, but it leaves a row alone if its replacement is the same, as most are after a late delivery. The
 * rows to add are those that are missing once the others have been removed, so the patch cannot be one `merge`.
 */
export function sparingLatestPatch(definition: Definition, replaced: Sql, rows: Sql): Patch {
  const { name, columns } = latestSpec(definition);
  const isSame = (other: Sql) => sameKey(slotColumns(keyOf(definition)), sql`kept`, other);
  const outdated = step(
    'outdated',
    sql`select ${list(columns.map((column) => sql`kept.${identifier(column.name)}`))}
    from ${table(name)} as kept join ${replaced} as replaced on ${isSame(sql`replaced`)}
    except ${rows}`,
  );
  const missing = sql`
    select * from ${step('new_states', rows)} as new_states
    where not exists (select 1 from ${table(name)} as kept where ${isSame(sql`new_states`)})`;
  return latestPatch(definition, outdated, missing);
}
