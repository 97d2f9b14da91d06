import { isDeepStrictEqual } from 'node:util';
import { type Definition, type HubDefinition, historyNames } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { NamedType } from '../../model/types.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { identifier, list, sql, table } from '../../sql/fragment.ts';
import type { SchemaChange, TableSpec } from '../../sql/schema.ts';
import { isStoredAlike } from '../log/catalog.ts';
import { isStanding } from '../log/log.ts';
import { derivedVersions } from '../rules/from-vault.ts';
import { keysTouched } from '../rules/key-lookup.ts';
import { asWanted } from '../rules/reader.ts';
import { historyRows } from '../schema/history-table.ts';
import { ownNames, ownTables } from '../schema/owned.ts';
import { historySpec, hubSpec } from '../schema/tables.ts';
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

/** Whether `*_history` is to have other columns of ours, or another open end. */
function restylesHistory({ previous, next }: SchemaChangePlan): boolean {
  const style = ({ settings, openEnd }: Definition) => [historyNames(settings), openEnd];
  return previous !== undefined && !isStoredAlike(style(previous), style(next));
}

/** What is still to do for one table, given the columns that it has now. */
function converging({ previous, next }: TableChange, actual: NamedType[] | undefined, zone: string): SchemaChange[] {
  if (!actual) return [{ kind: 'create table', table: next }];
  const actualOf = (name: string) => actual.find((column) => column.name.toLowerCase() === name.toLowerCase());
  // Engines report some of our types as others, so the definitions say which columns change.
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

/** What is still to do to make or widen some hubs. */
export async function hubSteps(workspace: Workspace, hubs: SchemaChangePlan['hubs']): Promise<SchemaChange[]> {
  const changes = hubChanges(hubs).filter(isReshaped);
  const actual = changes.length ? await workspace.columnsOf(changes.map(({ next }) => next.name)) : undefined;
  return changes.flatMap((each) => converging(each, actual?.get(each.next.name), 'UTC'));
}

export function changesLayout(change: SchemaChangePlan): boolean {
  return tableChanges(change).length > 0 || restylesHistory(change) || newNames(change).length > 0;
}

/** Never takes over a table that is someone else's. */
export async function refuseTakenNames(
  workspace: Workspace,
  change: SchemaChangePlan,
  ownerOf: (name: string) => string | undefined,
): Promise<void> {
  const names = newNames(change);
  const refuse = (reason: string) => {
    throw new RirekiError('definition', `the table ${change.next.name} needs ${reason}.`);
  };
  for (const [at, name] of names.entries()) {
    const owner = names.indexOf(name) < at ? 'another of its own parts' : ownerOf(name);
    if (owner) refuse(`the name ${name}, which belongs to ${owner}. Choose another name`);
    if (workspace.dialect.storableName(name).length < name.length)
      refuse(`the name ${name}, which this database would cut short. Choose a shorter one`);
  }
  const [taken] = names.length ? (await workspace.columnsOf(names)).keys() : [];
  if (taken)
    refuse(
      `the name ${taken}, but this database has such a table or view, which Rireki did not make. Rename that, or choose another name`,
    );
}

/** Makes the tables and views match the next definition. It may be run again after being cut short. */
export async function alterTables(
  turn: Turn,
  change: SchemaChangePlan,
  { isResumed = false, dependents = [] as View[] } = {},
): Promise<void> {
  const { next } = change;
  const history = historySpec(next);
  const restyles = restylesHistory(change);
  const tables = tableChanges(change).filter((each) => !restyles || each.next.name !== history.name);
  const existing = tables.filter((each) => isResumed || each.previous).map((each) => each.next.name);
  const actual = existing.length ? await turn.columnsOf(existing) : new Map<string, NamedType[]>();
  const steps = tables.flatMap((each) => converging(each, actual.get(each.next.name), next.timezone));
  if (restyles) {
    const versions = derivedVersions(next, sql`(${keysTouched(next, isStanding(next))})`);
    steps.push({ kind: 'rewrite table', table: history, rows: historyRows(next, versions) });
  }
  const views = [...viewsOf(next), ...dependents];
  const rewrites = steps.some(({ kind }) => kind === 'rewrite table');
  await turn.alter([
    ...(rewrites ? views.map(({ name }) => ({ kind: 'drop view' as const, name })) : []),
    ...steps,
    ...views.map((view) => ({ kind: 'create view' as const, ...view })),
  ]);
}
