import { type Definition, keyOf } from '../../model/definition.ts';
import type { Workspace } from '../../sql/engine.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { patchStatements } from '../../sql/patch.ts';
import type { Write } from '../../sql/writes.ts';
import { asHistoryKey } from '../load/patch-derived.ts';
import { isStanding } from '../log/log.ts';
import { historyRows } from '../schema/history-table.ts';
import { fieldsOf, keySlots, satellitesOf, slotColumns, slots } from '../schema/satellites.ts';
import { historyKey, historySpec, latestSpec } from '../schema/tables.ts';
import { keysTouched, versionColumns, withKey } from './key-lookup.ts';
import { shapeOf, storedMarks, timelineOf } from './positions.ts';
import { VaultReader } from './reader.ts';
import { held, versionsOf } from './versions.ts';

/** The held statements of `keys`, a table with their `hash_key` and slots, from the vault rows that are `standing`. */
export function heldFromVault(definition: Definition, keys: Sql, standing: Sql = sql`true`): Sql {
  const shape = shapeOf(definition);
  const stored = new VaultReader(definition);
  return held(shape, timelineOf(shape, storedMarks(shape, stored, sql`${stored.standingFor(keys)} and ${standing}`)));
}

export interface Derived {
  history: Sql;
  latest: Sql;
}

/** The rows of `*_history` and of the latest states that held `statements` give. */
export function derivedRows(definition: Definition, keys: Sql, statements: Sql): Derived {
  const versions = versionsOf(shapeOf(definition), statements);
  const newest = sql`select *, inscription_time as latest_instant from (${statements}) as statements where is_last`;
  const state = ['is_present', 'source_time', 'latest_instant', 'latest_time', 'latest_start', 'has_values'].map(raw);
  return {
    history: historyRows(definition, withKey(definition, keys, versions, versionColumns(definition))),
    latest: withKey(definition, keys, newest, [...state, ...slots(fieldsOf(satellitesOf(definition)))]),
  };
}

/** All derived rows, from the vault alone. The keys are looked up in the hub of `keyed`. */
export function derivedAfresh(workspace: Workspace, definition: Definition, keyed = definition): Derived {
  const keys = workspace.stage('keys', keysTouched(keyed, isStanding(keyed)));
  const statements = workspace.stage('statements', heldFromVault(definition, keys));
  return derivedRows(definition, keys, sql`select * from ${statements}`);
}

/**
 * Statements that replace the derived rows of some keys with what the vault gives. `standing` leaves out, by
 * `load_time`, the loads that the same commit takes back.
 */
export function rederiving(workspace: Workspace, definition: Definition, touched: Sql, standing?: Sql): Write[] {
  const keys = workspace.stage('touched', touched);
  const statements = workspace.stage('statements', heldFromVault(definition, keys, standing));
  const { history, latest } = derivedRows(definition, keys, sql`select * from ${statements}`);
  const historyPatch = {
    key: historyKey(definition),
    removed: sql`select ${asHistoryKey(definition)} from ${keys}`,
    added: history,
  };
  const latestPatch = {
    key: slotColumns(keyOf(definition)),
    removed: sql`select ${list(keySlots(definition))} from ${keys}`,
    added: latest,
  };
  return [
    ...patchStatements(historySpec(definition), historyPatch, workspace.dialect),
    ...patchStatements(latestSpec(definition), latestPatch, workspace.dialect),
  ];
}
