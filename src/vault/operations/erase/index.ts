import { randomBytes } from 'node:crypto';
import { scopeOf } from '../../../model/defining/scope.ts';
import { type Definition, type Erasures, type HubDefinition, keyOf } from '../../../model/definition.ts';
import { required } from '../../../model/errors.ts';
import type { Instant } from '../../../model/time.ts';
import type { NamedType } from '../../../model/types.ts';
import type { Dialect } from '../../../sql/dialect.ts';
import type { Turn, Workspace } from '../../../sql/engine.ts';
import { converted, countIf, instant, matches } from '../../../sql/expressions.ts';
import { allOf, anyOf, identifier, list, type Sql, sql, step, table, text } from '../../../sql/fragment.ts';
import { patchStatements } from '../../../sql/patch.ts';
import { countRows } from '../../../sql/results.ts';
import type { TableSpec } from '../../../sql/schema.ts';
import { deletion, insertion, type Write } from '../../../sql/writes.ts';
import type { Catalog } from '../../log/catalog.ts';
import { loggingFor, nextLogTime, type Signature } from '../../log/log.ts';
import { pitSpec } from '../../pit/layout.ts';
import { isOfKeys } from '../../rules/reader.ts';
import { type KeyPart, keyText } from '../../schema/hash.ts';
import { builtPits, hubRows, tablesOfHub } from '../../schema/hubs.ts';
import { linkSpec } from '../../schema/links.ts';
import { slotColumns } from '../../schema/satellites.ts';
import { coverageSpec, historyKey, historySpec, hubSpec, latestSpec, statementSpecs } from '../../schema/tables.ts';
import { digestOf, ERASED, hubKeyParts, isErased } from './digests.ts';

/** A table that may hold a hub's keys. */
interface ErasureTarget {
  name: string;
  /** Its rows of the doomed keys. */
  rows: Sql;
  deletion(dialect: Dialect): Write[];
}

function holderWhere(name: string, isDoomed: Sql): ErasureTarget {
  const rows = sql`select 1 as one from ${table(name)} where ${isDoomed}`;
  return { name, rows, deletion: () => [deletion(name, isDoomed)] };
}

/** A derived table has the key's own columns, perhaps of narrower types than the hub's. */
function holderByKey(spec: TableSpec, key: NamedType[], hub: HubDefinition, doomed: Sql): ErasureTarget {
  const isSame = hubKeyParts(hub).map(({ value, type }, at) => {
    const own = required(key[at], "a table's key");
    const ownValue = converted(sql`kept.${identifier(own.name)}`, own.type, type, 'UTC');
    return key.length === 1 ? sql`${ownValue} = ${value}` : matches(ownValue, value, type);
  });
  const rows = sql`
    select ${list(key.map(({ name }) => sql`kept.${identifier(name)}`))}
    from ${table(spec.name)} as kept join (${doomed}) as hub on ${allOf(isSame)}`;
  const removed = sql`select distinct * from (${rows}) as doomed_rows`;
  return { name: spec.name, rows, deletion: (dialect) => patchStatements(spec, { key, removed }, dialect) };
}

/** A scope value is a part of a key, so it goes with the last key that has it. */
function coverageTargets(definition: Definition, hub: HubDefinition, isDoomed: Sql): ErasureTarget[] {
  const scope = scopeOf(definition);
  if (!scope.length) return [];
  const value = keyText(hubKeyParts(hub).filter((_, at) => scope.some((column) => column === keyOf(definition)[at])));
  const keys = step(
    'hub_keys',
    sql`select ${value} as scope_value, ${isDoomed} as is_doomed from ${table(hubSpec(hub).name)} as hub`,
  );
  const lost = sql`select scope_value from ${keys} group by scope_value having ${countIf(sql`not is_doomed`)} = 0`;
  return [holderWhere(coverageSpec(definition).name, sql`scope_value in (${lost})`)];
}

/**
 * Every table that holds the hub's keys. Each finds its rows through the hub, which comes last: so if this is cut short,
 * the hub still says what is left to remove.
 */
function holdersOf(catalog: Catalog, hub: HubDefinition, hashKeys: Sql): ErasureTarget[] {
  const isDoomed = isOfKeys(hashKeys);
  const doomed = hubRows(hub, isDoomed);
  const isOfDoomed = (column: string) =>
    sql`${identifier(column)} in (select hash_key from (${doomed}) as doomed_keys)`;
  const ofTable = (definition: Definition): ErasureTarget[] => [
    holderByKey(historySpec(definition), historyKey(definition), hub, doomed),
    holderByKey(latestSpec(definition), slotColumns(keyOf(definition)), hub, doomed),
    ...statementSpecs(definition).map(({ name }) => holderWhere(name, isOfDoomed('hash_key'))),
    ...coverageTargets(definition, hub, isDoomed),
  ];
  const links = catalog.tables.flatMap((definition) =>
    definition.links.flatMap((link) => {
      const ends = [definition.hub === hub.name && 'from_hash_key', link.hub === hub.name && 'to_hash_key'];
      const conditions = ends.filter((end) => end !== false).map(isOfDoomed);
      return conditions.length ? [holderWhere(linkSpec(definition, link).name, anyOf(conditions))] : [];
    }),
  );
  return [
    ...tablesOfHub(catalog, hub.name).flatMap(ofTable),
    ...links,
    ...builtPits(catalog, hub).map((pit) => holderWhere(pitSpec(pit).name, isOfDoomed('hash_key'))),
    holderWhere(hubSpec(hub).name, isDoomed),
  ];
}

function staging(workspace: Workspace, hub: HubDefinition, where: Sql): Sql {
  return workspace.stage('doomed', sql`select hash_key from (${hubRows(hub, where)}) as doomed`);
}

/** What erasing some keys would remove. Nothing has been written yet. */
export interface Erasure {
  hub: HubDefinition;
  holders: ErasureTarget[];
  /** How many rows each table loses, if any. */
  rows: Record<string, number>;
}

/** `where` picks rows of the hub. */
export async function planErasure(
  workspace: Workspace,
  catalog: Catalog,
  hub: HubDefinition,
  where: Sql,
): Promise<Erasure> {
  const holders = holdersOf(catalog, hub, staging(workspace, hub, where));
  const counts = await countRows(
    workspace,
    holders.map(({ name, rows }) => [name, rows]),
  );
  return { hub, holders, rows: Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0)) };
}

/** One log row for each table of the hub, with the rows that it lost as negative counts. */
function erasureLog(tables: Definition[], { rows }: Erasure, time: Instant, signature: Signature): Write {
  return loggingFor(
    tables.map((definition) => {
      const lost = statementSpecs(definition).flatMap(({ name }) => (rows[name] ? [[name, -rows[name]]] : []));
      const rowsWritten = JSON.stringify(Object.fromEntries(lost));
      return [definition, { action: 'erase', load_time: time, rows_written: rowsWritten, ...signature }];
    }),
  );
}

export interface Erasing {
  /** A query for the key, whole or less its effective date, and its parts there. */
  key: { rows: Sql; parts: KeyPart[] };
  /** Other statements, which are harmless even if the erasure is not committed. */
  alongside: Write[];
  signature: Signature;
}

export async function eraseKey(turn: Turn, catalog: Catalog, erasure: Erasure, erasing: Erasing): Promise<void> {
  const { hub, holders, rows } = erasure;
  const { key, alongside, signature } = erasing;
  const tables = tablesOfHub(catalog, hub.name);
  const time = await nextLogTime(turn, ...tables);
  const known = hub.erasures?.find(({ keyLength }) => keyLength === key.parts.length);
  const erasures: Erasures = known ?? { salt: randomBytes(32).toString('hex'), keyLength: key.parts.length };
  const salted = { ...hub, erasures: [...(hub.erasures ?? []), erasures] };
  const digests = turn.stage(
    'digests',
    sql`select distinct ${digestOf(erasures, key.parts)} as digest from ${key.rows}`,
  );
  if (!known) await turn.alter([{ kind: 'create table', table: ERASED }]);
  await turn.commit({
    vault: [
      ...(known ? [] : [catalog.saving([{ kind: 'hub', name: hub.name, body: salted }])]),
      insertion(ERASED, sql`select ${list([text(hub.name), sql`digest`, instant(time)])} from ${digests}`),
      ...alongside,
    ],
    log: erasureLog(tables, erasure, time, signature),
    derived: holders.filter(({ name }) => rows[name]).flatMap(({ deletion }) => deletion(turn.dialect)),
  });
}

/** Statements that remove whatever is left of a hub's erased keys. */
export function finishingErasures(workspace: Workspace, catalog: Catalog, hub: HubDefinition): Write[] {
  return holdersOf(catalog, hub, staging(workspace, hub, isErased(hub, hubKeyParts(hub)))).flatMap(({ deletion }) =>
    deletion(workspace.dialect),
  );
}
