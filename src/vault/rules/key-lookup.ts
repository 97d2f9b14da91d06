/** The satellites know a key only by its hash. These queries find its columns in the hub. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import type { Materialize } from '../../sql/engine.ts';
import { converted } from '../../sql/expressions.ts';
import { commaThen, identifier, list, type Sql, sql, step, table, unionAll } from '../../sql/fragment.ts';
import { keySlots, slot, slots } from '../schema/satellites.ts';
import { hubOf, hubSpec, statementSpecs, trackingSpec } from '../schema/tables.ts';

/** The `hash_key` and the key's slots for each hash key of the query `among`, which must be keys of this table. */
export function hubKeys(definition: Definition, among: Sql): Sql {
  const key = keyOf(definition).map((column, at) => {
    const { name, type } = required(definition.hubKey[at], "the hub's key");
    const value = sql`hub.${identifier(name)}`;
    // A shared hub also holds other tables' keys, which may not fit this table's type, so only ours are converted.
    const own =
      type === column.type
        ? value
        : sql`case when own.hash_key is not null then ${converted(value, type, column.type, 'UTC')} end`;
    return sql`${own} as ${slot(column)}`;
  });
  const hashes = step('hash_keys', sql`select distinct hash_key from ${step('rows_of_keys', among)}`);
  return sql`
    select hub.hash_key ${commaThen(key)}
    from ${table(hubSpec(hubOf(definition)).name)} as hub join ${hashes} as own on own.hash_key = hub.hash_key`;
}

/** The `hash_key` of each vault row that meets a condition, usually on `load_time`. */
export function hashKeysWritten(definition: Definition, where: Sql): Sql {
  return unionAll(
    statementSpecs(definition).map(({ name }) => sql`select hash_key from ${table(name)} where ${where}`),
  );
}

/** The `hash_key` and slots of the keys that have such a row. */
export function keysTouched(definition: Definition, where: Sql): Sql {
  return hubKeys(definition, hashKeysWritten(definition, where));
}

/** The same for all the keys that have a tracking row. No other key has ever had a version. */
export function keysEverStated(definition: Definition): Sql {
  return hubKeys(definition, sql`select hash_key from ${table(trackingSpec(definition).name)}`);
}

/** A step with those of the keys `touched`, a query, that meet a condition on their slots. */
export function wantedKeys(touched: Sql, where: Sql, materialize?: Materialize, { isComputedOnce = false } = {}): Sql {
  const keys = sql`select * from ${step('touched_keys', touched)} where ${where}`;
  return step('wanted_keys', materialize?.(keys) ?? keys, { isComputedOnce });
}

/** Selects the key's slots from `keys`, then the `columns` of `rows`. Both are tables or steps with a `hash_key`. */
export function withKey(definition: Definition, keys: Sql, rows: Sql, columns: Sql[]): Sql {
  return sql`
    select ${list([...keySlots(definition, 'keyed.'), ...columns.map((column) => sql`found.${column}`)])}
    from ${rows} as found join ${keys} as keyed on keyed.hash_key = found.hash_key`;
}

export function versionColumns(definition: Definition): Sql[] {
  return [...slots(valuesOf(definition)), sql`valid_from`, sql`valid_to`];
}
