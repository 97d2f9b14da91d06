import { isDeepStrictEqual } from 'node:util';
import { type Column, type Definition, type HubDefinition, historyNames } from '../../model/definition.ts';
import type { ColumnType, NamedType } from '../../model/types.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { identifier, list, type Sql, sql, step, table } from '../../sql/fragment.ts';
import type { SchemaChange, TableSpec } from '../../sql/schema.ts';
import { isStoredAlike } from '../log/catalog.ts';
import { isStanding } from '../log/log.ts';
import { derivedVersions, statementsFromVault } from '../rules/from-vault.ts';
import { keysTouched } from '../rules/key-lookup.ts';
import { fullTimelines } from '../rules/positions.ts';
import { asWanted, VaultReader } from '../rules/reader.ts';
import { historyRows } from '../schema/history-table.ts';
import { latestRows } from '../schema/latest-table.ts';
import type { WantedNames } from '../schema/names.ts';
import { ownNames, ownTables } from '../schema/owned.ts';
import { historySpec, hubSpec, latestSpec } from '../schema/tables.ts';
import { type View, viewsOf } from '../schema/views.ts';

/** A table's next definition, with the hubs that it makes or widens. */
export interface SchemaChangePlan {
  previous?: Definition;
  next: Definition;
  hubs: { previous?: HubDefinition; next: HubDefinition }[];
}

interface TableChange {
  previous?: TableSpec;
  next: TableSpec;
}

function hubChanges(hubs: SchemaChangePlan['hubs']): TableChange[] {
  return hubs.map((hub) => ({ previous: hub.previous && hubSpec(hub.previous), next: hubSpec(hub.next) }));
}

function isReshaped({ previous, next }: TableChange): boolean {
  return !isDeepStrictEqual(previous?.columns, next.columns);
}

function tableChanges({ previous, next, hubs }: SchemaChangePlan): TableChange[] {
  const had = previous ? ownTables(previous) : [];
  return [
    ...hubChanges(hubs),
    ...ownTables(next).map((spec) => ({ previous: had.find(({ name }) => name === spec.name), next: spec })),
  ].filter(isReshaped);
}

/** The tables and views that the change makes. */
export function newNames(change: SchemaChangePlan): string[] {
  const had = change.previous ? ownNames(change.previous) : [];
  const hubs = change.hubs.flatMap((hub) => (hub.previous ? [] : [hubSpec(hub.next).name]));
  return [...hubs, ...ownNames(change.next).filter((name) => !had.includes(name))];
}

/** The stored columns that get another type, each with its type so far. */
export function retypedColumns({ previous, next }: SchemaChangePlan): (Column & { was: ColumnType })[] {
  return next.columns.flatMap((column) => {
    const was = previous?.columns.find(({ slot }) => slot === column.slot)?.type ?? column.type;
    return was === column.type ? [] : [{ ...column, was }];
  });
}

/**
 * Whether a new type can make two stored values equal, so that versions may have to merge. Two long decimals can be one
 * float, and where the clocks skipped an hour, 02:30 and 03:30 are one instant.
 */
export function canMergeVersions(change: SchemaChangePlan): boolean {
  return retypedColumns(change).some(
    ({ was, type }) =>
      was !== 'unknown' && (type === 'float' || (type === 'timestamptz' && change.next.timezone !== 'UTC')),
  );
}

/** Whether `*_history` is to have other columns of ours, another open end, or another name for a column. */
function restylesHistory({ previous, next }: SchemaChangePlan): boolean {
  if (!previous) return false;
  const style = ({ settings, openEnd }: Definition) => [historyNames(settings), openEnd];
  const isRenamed = ({ slot, historyName }: Column) =>
    previous.columns.some((old) => old.slot === slot && old.historyName !== historyName);
  return !isStoredAlike(style(previous), style(next)) || next.columns.some(isRenamed);
}

/** The derived tables that a change cannot convert row by row, each with a query that makes it again from the vault. */
function rederivedTables(change: SchemaChangePlan): { table: TableSpec; rows: Sql }[] {
  const { next } = change;
  if (!restylesHistory(change) && !canMergeVersions(change)) return [];
  const keys = step('all_keys', keysTouched(next, isStanding(next)));
  const history = { table: historySpec(next), rows: historyRows(next, derivedVersions(next, keys)) };
  if (!canMergeVersions(change)) return [history];
  const statements = statementsFromVault(fullTimelines(next), new VaultReader(next), isStanding(next));
  return [history, { table: latestSpec(next), rows: latestRows(next, keys, statements) }];
}

/** The changes that one table still needs, given the columns that it has now. */
function converging({ previous, next }: TableChange, actual: NamedType[] | undefined, zone: string): SchemaChange[] {
  if (!actual) return [{ kind: 'create table', table: next }];
  const actualOf = (name: string) => actual.find((column) => column.name.toLowerCase() === name.toLowerCase());
  // An engine may report one of our types as another, such as JSON as text, so the definitions decide which types
  // change.
  const had = next.columns.flatMap(({ name, type }) => {
    const [now, old = type] = [actualOf(name), previous?.columns.find((column) => column.name === name)?.type];
    return now ? [{ name, type: old === type || now.type === type ? type : old }] : [];
  });
  if (had.some((column) => !next.columns.some(({ name, type }) => name === column.name && type === column.type))) {
    const columns = next.columns.map((column) => sql`${asWanted(column, had, zone)} as ${identifier(column.name)}`);
    return [{ kind: 'rewrite table', table: next, rows: sql`select ${list(columns)} from ${table(next.name)}` }];
  }
  const missing = next.columns.filter(({ name }) => !actualOf(name));
  return missing.length ? [{ kind: 'add columns', table: next, columns: missing }] : [];
}

/** The changes that are still needed to create or widen some hubs. */
export async function hubSteps(workspace: Workspace, hubs: SchemaChangePlan['hubs']): Promise<SchemaChange[]> {
  const changes = hubChanges(hubs).filter(isReshaped);
  const actual = changes.length ? await workspace.columnsOf(changes.map(({ next }) => next.name)) : undefined;
  return changes.flatMap((each) => converging(each, actual?.get(each.next.name), 'UTC'));
}

/** The tables that a change replaces, because their types or names change. */
export function rewrittenTables(change: SchemaChangePlan): string[] {
  const isRetyped = (each: TableChange) =>
    converging(each, each.previous?.columns, change.next.timezone).some(({ kind }) => kind === 'rewrite table');
  const retyped = tableChanges(change).filter(isRetyped);
  return [...retyped.map(({ next }) => next.name), ...rederivedTables(change).map(({ table }) => table.name)];
}

export function changesLayout(change: SchemaChangePlan): boolean {
  return tableChanges(change).length > 0 || restylesHistory(change) || newNames(change).length > 0;
}

export function namesWantedBy(change: SchemaChangePlan): WantedNames {
  return { subject: `the table ${change.next.name}`, names: newNames(change) };
}

/** Makes the tables and views match the next definition. It may be run again after being cut short. */
export async function alterTables(
  turn: Turn,
  change: SchemaChangePlan,
  { isResumed = false, dependents = [] as View[] } = {},
): Promise<void> {
  const { next } = change;
  const rederived = rederivedTables(change);
  const tables = tableChanges(change).filter((each) => !rederived.some(({ table }) => table.name === each.next.name));
  const existing = tables.filter((each) => isResumed || each.previous).map((each) => each.next.name);
  const actual = existing.length ? await turn.columnsOf(existing) : new Map<string, NamedType[]>();
  const steps = tables.flatMap((each) => converging(each, actual.get(each.next.name), next.timezone));
  steps.push(...rederived.map((each) => ({ kind: 'rewrite table' as const, ...each })));
  const views = [...viewsOf(next), ...dependents];
  const rewrites = steps.some(({ kind }) => kind === 'rewrite table');
  await turn.alter([
    ...(rewrites ? views.map(({ name }) => ({ kind: 'drop view' as const, name })) : []),
    ...steps,
    ...views.map((view) => ({ kind: 'create view' as const, ...view })),
  ]);
}
