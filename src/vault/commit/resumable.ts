/**
 * A drop or a rebuild changes several tables' schemas. Where no transaction can hold that, it is first noted in the
 * catalog, and from then on it counts: its steps can be run again, and whoever finds the note finishes it.
 */

import type { Definition } from '../../model/definition.ts';
import type { Engine, Turn } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { sql } from '../../sql/fragment.ts';
import type { SchemaChange } from '../../sql/schema.ts';
import type { Write } from '../../sql/writes.ts';
import type { Catalog, Entry } from '../log/catalog.ts';
import { type LogRow, logging, logOf } from '../log/log.ts';
import { commitEntries } from '../operations/apply-definition.ts';
import { forgettingErased } from '../operations/erase/digests.ts';
import { pitViewName } from '../pit/layout.ts';
import { hubNamesOf, pitsOfHub, tablesNeeding } from '../schema/hubs.ts';
import { hubSpec } from '../schema/tables.ts';
import { viewsOf } from '../schema/views.ts';

export interface Overhaul {
  previous: Definition;
  /** What its finisher must hold. */
  locks: string[];
  logged: LogRow & { action: 'drop' | 'rebuild' };
}

/** One part of an overhaul's work. Each step and write must be safe to repeat. */
export interface Work {
  steps?: SchemaChange[];
  writes?: Write[];
  entries?: Entry[];
}

export function droppingTables(names: string[]): SchemaChange[] {
  return names.map((name) => ({ kind: 'drop table', name }));
}

/** The table's views, and those of the PITs of some hubs. */
export function droppingViews(catalog: Catalog, definition: Definition, hubs: string[]): SchemaChange[] {
  const ofPits = hubs.flatMap((hub) => pitsOfHub(catalog, hub)).map(pitViewName);
  return [...viewsOf(definition).map(({ name }) => name), ...ofPits].map((name) => ({ kind: 'drop view', name }));
}

/** Those of a table's hubs that no table needs `after` it has left them. */
export function abandonedHubs(after: Catalog, previous: Definition) {
  return hubNamesOf(previous).flatMap((hub) => (tablesNeeding(after, hub).length ? [] : (after.hub(hub) ?? [])));
}

/** A hub's erasures go with it: under another key, they would keep out the wrong rows. */
export function droppingHubs(after: Catalog, previous: Definition): Work {
  const hubs = abandonedHubs(after, previous);
  return {
    steps: droppingTables(hubs.map((hub) => hubSpec(hub).name)),
    writes: hubs.flatMap(({ name, erasures }) => (erasures ? [forgettingErased(name)] : [])),
    entries: hubs.map(({ name }) => ({ kind: 'hub', name, body: null })),
  };
}

export async function beginOverhaul(turn: Turn, engine: Engine, catalog: Catalog, body: Overhaul): Promise<Catalog> {
  if (engine.dialect.capabilities.transactionalSchema) return catalog;
  return commitEntries(turn, catalog, [{ kind: 'overhaul', name: body.previous.name, body }]);
}

/** Does the work, logs it once, and takes the note away. */
export async function concludeOverhaul(
  turn: Turn,
  catalog: Catalog,
  { previous, logged }: Overhaul,
  work: Work[],
): Promise<Catalog> {
  const entries = work.flatMap((part) => part.entries ?? []);
  if (catalog.entries('overhaul').some(({ name }) => name === previous.name))
    entries.push({ kind: 'overhaul', name: previous.name, body: null });
  const loggedOnce = logging(
    previous,
    logged,
    sql`from (select count(*) as earlier from (${logOf(previous)}) as entries where load_time = ${instant(logged.load_time)}) as tried
    where earlier = 0`,
  );
  await turn.alter(work.flatMap((part) => part.steps ?? []));
  return commitEntries(turn, catalog, entries, [...work.flatMap((part) => part.writes ?? []), loggedOnce]);
}
