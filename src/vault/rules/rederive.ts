/** Makes the two derived tables, `*_history` and `latest_*`, from the vault: for an undo, a rebuild or a check. */
import { type Definition, valuesOf } from '../../model/definition.ts';
import type { Workspace } from '../../sql/engine.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import { type Patch, patchStatements } from '../../sql/patch.ts';
import { isStanding } from '../log/log.ts';
import { historyPatch, historyRows } from '../schema/history-table.ts';
import { latestPatch, latestRows } from '../schema/latest-table.ts';
import { fieldsOf } from '../schema/satellites.ts';
import { historySpec, latestSpec } from '../schema/tables.ts';
import { withAmendments } from './amendments.ts';
import { statementsFromVault } from './from-vault.ts';
import { keysTouched, versionColumns, withKey } from './key-lookup.ts';
import { packedFor, unpacked } from './packs.ts';
import { fullTimelines } from './positions.ts';
import { VaultReader } from './reader.ts';
import { versionsOf } from './versions.ts';

/** Queries for the rows of the two tables. */
export interface Derived {
  history: Sql;
  latest: Sql;
}

/**
 * `statements` holds the whole timelines of `keys`, with their validity, and with the values as `packed` has them. The
 * keys, the statements and the amendments are tables or steps.
 */
export function derivedRows(
  definition: Definition,
  keys: Sql,
  statements: Sql,
  amendments: Sql | undefined,
  packed: Definition,
): Derived {
  const spec = fullTimelines(packed);
  const versions = unpacked(withAmendments(spec, versionsOf(spec, statements), amendments), valuesOf(packed));
  return {
    history: historyRows(definition, withKey(definition, keys, versions, versionColumns(definition))),
    latest: latestRows(definition, keys, unpacked(statements, fieldsOf(spec.satellites))),
  };
}

/** The derived rows of `keys`, from the vault's rows that meet a condition, with the `amendments` laid over them. */
export function derivedFrom(
  workspace: Workspace,
  vault: VaultReader,
  keys: Sql,
  where: Sql,
  amendments: Sql | undefined,
): Derived {
  const packed = packedFor(vault.definition, workspace.dialect);
  const statements = workspace.stage(
    'statements',
    sql`select * from ${statementsFromVault(fullTimelines(packed), vault, where)}`,
  );
  return derivedRows(vault.definition, keys, statements, amendments, packed);
}

/** The derived rows of `keys`, a table with their `hash_key` and slots. `counts` is a further condition on `load_time`. */
export function derivedFor(workspace: Workspace, definition: Definition, keys: Sql, counts: Sql = sql`true`): Derived {
  const vault = new VaultReader(definition);
  const where = sql`${vault.standingFor(keys)} and ${counts}`;
  return derivedFrom(workspace, vault, keys, where, vault.amendments(where));
}

/** All the derived rows. The keys are looked up in the hub of `keyed`, which differs while a table moves to another hub. */
export function derivedAfresh(workspace: Workspace, definition: Definition, keyed = definition): Derived {
  return derivedFor(workspace, definition, workspace.stage('keys', keysTouched(keyed, isStanding(keyed))));
}

export interface DerivedPatches {
  history: Patch;
  latest: Patch;
}

/** Patches that put `derived` rows in the place of those of the keys `replaced`, a table or step with their slots. */
export function replacing(definition: Definition, replaced: Sql | undefined, derived: Derived): DerivedPatches {
  return {
    history: historyPatch(definition, replaced, derived.history),
    latest: latestPatch(definition, replaced, derived.latest),
  };
}

export function derivedWrites({ dialect }: Workspace, definition: Definition, { history, latest }: DerivedPatches) {
  return [
    ...patchStatements(historySpec(definition), history, dialect),
    ...patchStatements(latestSpec(definition), latest, dialect),
  ];
}

/** The writes that replace the derived rows of the `touched` keys with what the vault gives. */
export function rederiving(workspace: Workspace, definition: Definition, touched: Sql) {
  const keys = workspace.stage('touched_keys', touched);
  return derivedWrites(workspace, definition, replacing(definition, keys, derivedFor(workspace, definition, keys)));
}
