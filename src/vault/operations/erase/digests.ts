/** The record of erased keys, which keeps them out of later loads. */

import { type Erasures, type HubDefinition, keyOf } from '../../../model/definition.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { asText, sha256 } from '../../../sql/expressions.ts';
import { anyOf, identifier, list, type Sql, sql, step, table, text } from '../../../sql/fragment.ts';
import { sameKey } from '../../../sql/patch.ts';
import type { TableSpec } from '../../../sql/schema.ts';
import { deletion, type Write } from '../../../sql/writes.ts';
import { LOG } from '../../log/log.ts';
import type { VaultReader } from '../../rules/reader.ts';
import { hashOf, type KeyPart, keyParts } from '../../schema/hash.ts';
import { keySlots, slotColumns } from '../../schema/satellites.ts';

export const ERASED: TableSpec = {
  name: 'rireki_erased',
  columns: [
    { name: 'hub', type: 'text' },
    { name: 'digest', type: 'text' },
    { name: 'load_time', type: 'timestamp' },
  ],
};

/**
 * The salted digest of a key. The salt keeps it from being looked up, or matched with a hash key that was copied
 * elsewhere.
 */
export function digestOf({ salt, keyLength }: Erasures, key: readonly KeyPart[]): Sql {
  return sha256(sql`${text(salt)} || ${asText(hashOf(key.slice(0, keyLength)), 'hash')}`);
}

const isLogged = sql`load_time in (select load_time from ${table(LOG.name)} where action = 'erase')`;

export function erasedFrom(hub: string): Sql {
  return sql`select digest from ${table(ERASED.name)} where hub = ${text(hub)} and ${isLogged}`;
}

/** Deletes the digests of erasures that died before their log row. */
export function clearingErased(hub: string): Write {
  return deletion(ERASED.name, sql`hub = ${text(hub)} and not (${isLogged})`);
}

export function forgettingErased(hub: string): Write {
  return deletion(ERASED.name, sql`hub = ${text(hub)}`);
}

export function isErased({ name, erasures = [] }: HubDefinition, key: readonly KeyPart[]): Sql {
  return anyOf(erasures.map((each) => sql`${digestOf(each, key)} in (${erasedFrom(name)})`));
}

/** The key of a row of the hub's table, whose alias is `hub`. */
export function hubKeyParts({ key }: HubDefinition): KeyPart[] {
  return key.map(({ name, type }) => ({ value: sql`hub.${identifier(name)}`, type }));
}

/**
 * Removes erased keys from staged rows, and also returns those keys. A key that has a latest state cannot have been
 * erased, so only the others are hashed.
 */
export function withoutErased(
  workspace: Workspace,
  stored: VaultReader,
  hub: HubDefinition | undefined,
  rows: Sql,
): { rows: Sql; erased?: Sql } {
  if (!hub?.erasures) return { rows };
  const { definition } = stored;
  const isAmong = (others: Sql) =>
    sql`exists (select 1 from ${others} as others where ${sameKey(slotColumns(keyOf(definition)), sql`staged`, sql`others`)})`;
  const unknown = workspace.stage(
    'unknown_keys',
    sql`select distinct ${list(keySlots(definition))} from ${step('staged_rows', rows)} as staged where not ${isAmong(stored.latest())}`,
  );
  const erased = workspace.stage('erased', sql`select * from ${unknown} where ${isErased(hub, keyParts(definition))}`);
  return { rows: sql`select * from ${step('staged_rows', rows)} as staged where not ${isAmong(erased)}`, erased };
}
