/** `latest_*` holds each key's newest statement, so that a load which only adds to the history need not read the vault. */
import { type Definition, keyOf } from '../../model/definition.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import type { Patch } from '../../sql/patch.ts';
import { fieldsOf, keySlots, satellitesOf, slotColumns, slots } from './satellites.ts';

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
