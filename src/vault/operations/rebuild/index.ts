import type { Definition, Link } from '../../../model/definition.ts';
import type { Turn, Workspace } from '../../../sql/engine.ts';
import { identifier, list, type Sql, sql, table } from '../../../sql/fragment.ts';
import { noRows } from '../../../sql/patch.ts';
import { countRows } from '../../../sql/results.ts';
import type { SchemaChange } from '../../../sql/schema.ts';
import {
  beginOverhaul,
  concludeOverhaul,
  droppingHubs,
  droppingTables,
  droppingViews,
  type Overhaul,
  type Work,
} from '../../commit/resumable.ts';
import { linksFromHistory } from '../../load/hub-and-link-rows.ts';
import type { Catalog } from '../../log/catalog.ts';
import { nextLogTime, type Signature } from '../../log/log.ts';
import { remakingPits } from '../../pit/remake.ts';
import { type Derived, derivedAfresh } from '../../rules/rederive.ts';
import { hubNamesOf } from '../../schema/hubs.ts';
import { linkSpec, referenceOf } from '../../schema/links.ts';
import { ownTables } from '../../schema/owned.ts';
import { historySpec, latestSpec, statementSpecs } from '../../schema/tables.ts';
import { viewsOf } from '../../schema/views.ts';
import { hubSteps, type SchemaChangePlan } from '../alter-tables.ts';
import { entriesOf } from '../apply-definition.ts';
import { replays } from './from-psa.ts';
import { carryingErasures, movingKeys } from './move-hub.ts';

export type Redefinition = Required<SchemaChangePlan>;
export type Rebuild = Overhaul & Redefinition;

function retiredTables({ previous, next }: Redefinition): string[] {
  const kept = ownTables(next).map(({ name }) => name);
  return ownTables(previous).flatMap(({ name }) => (kept.includes(name) ? [] : [name]));
}

/**
 * If the PSA covers every load, the satellites are made again from it. Otherwise each keeps its rows, and loses only
 * the columns that are no longer wanted.
 */
function satelliteSteps({ previous, next }: Redefinition): SchemaChange[] {
  if (next.hasWholeArchive) return replays(next).map((replay) => ({ kind: 'rewrite table', ...replay }));
  const had = statementSpecs(previous);
  return statementSpecs(next)
    .filter((spec) => had.find(({ name }) => name === spec.name)?.columns.length !== spec.columns.length)
    .map((spec) => {
      const columns = list(spec.columns.map(({ name }) => identifier(name)));
      return { kind: 'rewrite table', table: spec, rows: sql`select ${columns} from ${table(spec.name)}` };
    });
}

/**
 * Empties each link whose columns or hub have changed. Every link then gets the rows that the history needs and it
 * lacks.
 */
function relinking({ previous, next, hubs }: Redefinition): Work {
  const meaning = (definition: Definition, link: Link) =>
    JSON.stringify([link.name, link.hub, referenceOf(definition, link).map(({ name }) => name)]);
  const had = previous.links.map((link) => meaning(previous, link));
  return {
    steps: next.links.map((link) => {
      const spec = linkSpec(next, link);
      return had.includes(meaning(next, link))
        ? { kind: 'create table', table: spec }
        : { kind: 'rewrite table', table: spec, rows: noRows(spec.columns) };
    }),
    writes: linksFromHistory(
      next,
      next.links,
      hubs.map((hub) => hub.next),
    ),
  };
}

function stagedDerived(workspace: Workspace, next: Definition, keyed: Definition): Derived {
  const { history, latest } = derivedAfresh(workspace, next, keyed);
  const staged = (name: string, rows: Sql) => sql`select * from ${workspace.stage(name, rows)}`;
  return { history: staged('history', history), latest: staged('latest', latest) };
}

/** Does the work of a rebuild. It is safe to run again if it is cut short. */
export async function finishRebuild(turn: Turn, catalog: Catalog, rebuild: Rebuild, ready?: Derived): Promise<Catalog> {
  const { previous, next, hubs } = rebuild;
  const entries = entriesOf({ next, hubs });
  const after = catalog.with(entries);
  const changedHubs = entries.flatMap(({ kind, name }) => (kind === 'hub' ? [name] : []));
  const withPits = [...new Set([previous.hub, next.hub, ...changedHubs])];
  // The vault is changed first, because everything else is derived from it.
  await turn.alter([
    ...droppingViews(catalog, previous, withPits),
    ...(await hubSteps(turn, hubs)),
    ...(await movingKeys(turn, rebuild)),
    ...satelliteSteps(rebuild),
  ]);
  const { history, latest } = ready ?? stagedDerived(turn, next, next);
  const derived: SchemaChange[] = [
    { kind: 'rewrite table', table: latestSpec(next), rows: latest },
    { kind: 'rewrite table', table: historySpec(next), rows: history },
  ];
  return concludeOverhaul(turn, catalog, rebuild, [
    { steps: [...derived, ...droppingTables(retiredTables(rebuild))], entries },
    carryingErasures(catalog, rebuild),
    relinking(rebuild),
    { steps: viewsOf(next).map((view) => ({ kind: 'create view', ...view })) },
    ...(await remakingPits(turn, after, withPits, rebuild)),
    droppingHubs(after, previous),
  ]);
}

/** Derives a table's history from its vault again, under its next definition. */
export async function rebuildTable(
  turn: Turn,
  catalog: Catalog,
  change: Redefinition,
  signature: Signature,
): Promise<void> {
  const { previous, next } = change;
  // The new rows are derived, or at least counted, before any table is touched, so that a failure leaves the old tables
  // whole.
  const derived = next.hasWholeArchive ? undefined : stagedDerived(turn, next, previous);
  const replayed = next.hasWholeArchive ? replays(next) : [];
  // `verify` checks each table that a rebuild rewrote against these counts, instead of against earlier loads.
  const counts = {
    ...Object.fromEntries(retiredTables(change).map((name) => [name, 0])),
    ...(replayed.length > 0 &&
      (await countRows(
        turn,
        replayed.map(({ table, rows }) => [table.name, rows]),
      ))),
  };
  const time = await nextLogTime(turn, previous);
  const rebuild: Rebuild = {
    ...change,
    locks: [previous.name.toLowerCase(), ...hubNamesOf(previous), ...hubNamesOf(next)],
    logged: { action: 'rebuild', load_time: time, rows_written: JSON.stringify(counts), ...signature },
  };
  await finishRebuild(turn, await beginOverhaul(turn, catalog, rebuild), rebuild, derived);
}
