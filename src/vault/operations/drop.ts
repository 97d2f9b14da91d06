import type { Definition } from '../../model/definition.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { type Sql, sql, table, unionAll } from '../../sql/fragment.ts';
import { countRows } from '../../sql/results.ts';
import {
  abandonedHubs,
  beginOverhaul,
  concludeOverhaul,
  droppingHubs,
  droppingTables,
  droppingViews,
  type Overhaul,
} from '../commit/resumable.ts';
import type { Catalog, Entry } from '../log/catalog.ts';
import { nextLogTime, type Signature } from '../log/log.ts';
import { pitSpec } from '../pit/layout.ts';
import { remakingPits } from '../pit/remake.ts';
import { hubNamesOf, pitsOfHub, tablesOfHub } from '../schema/hubs.ts';
import { ownTables } from '../schema/owned.ts';
import { hubSpec } from '../schema/tables.ts';
import { ERASED, erasedFrom } from './erase/digests.ts';

const removal = ({ name }: Definition): Entry[] => [{ kind: 'table', name, body: null }];

/** How many rows each table would lose. A table that someone has already dropped is left out. */
export async function rowsToDrop(workspace: Workspace, catalog: Catalog, definition: Definition) {
  const after = catalog.with(removal(definition));
  const hubs = abandonedHubs(after, definition);
  const pits = tablesOfHub(after, definition.hub).length ? [] : pitsOfHub(catalog, definition.hub);
  const names = [...hubs.map(hubSpec), ...ownTables(definition), ...pits.map(pitSpec)].map(({ name }) => name);
  const existing = await workspace.columnsOf(names);
  const queries = names
    .filter((name) => existing.has(name))
    .map((name): [string, Sql] => [name, sql`select 1 as one from ${table(name)}`]);
  const erased = hubs.flatMap(({ name, erasures }) => (erasures ? [erasedFrom(name)] : []));
  return countRows(workspace, erased.length ? [...queries, [ERASED.name, unionAll(erased)]] : queries);
}

/** Does the work of a drop. It is safe to run again if it is cut short. */
export async function finishDrop(turn: Turn, catalog: Catalog, drop: Overhaul): Promise<Catalog> {
  const { previous } = drop;
  const entries = removal(previous);
  const after = catalog.with(entries);
  return concludeOverhaul(turn, catalog, drop, [
    { steps: droppingViews(catalog, previous, [previous.hub]) },
    { steps: droppingTables(ownTables(previous).map(({ name }) => name)), entries },
    ...(await remakingPits(turn, after, [previous.hub], drop)),
    droppingHubs(after, previous),
  ]);
}

/** Removes a table and all its history. Its log stays. */
export async function dropTable(
  turn: Turn,
  catalog: Catalog,
  definition: Definition,
  signature: Signature,
): Promise<void> {
  const drop: Overhaul = {
    previous: definition,
    locks: [definition.name.toLowerCase(), ...hubNamesOf(definition)],
    logged: { action: 'drop', load_time: await nextLogTime(turn, definition), ...signature },
  };
  await finishDrop(turn, await beginOverhaul(turn, catalog, drop), drop);
}
