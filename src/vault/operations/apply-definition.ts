import type { Link } from '../../model/definition.ts';
import type { Engine, Turn } from '../../sql/engine.ts';
import type { Write } from '../../sql/writes.ts';
import { linksFromHistory } from '../load/hub-and-link-rows.ts';
import { type Catalog, type Entry, TABLES } from '../log/catalog.ts';
import { LOG } from '../log/log.ts';
import { type Pit, pitView } from '../pit/layout.ts';
import { tablesOfHub } from '../pit/plan.ts';
import { changesLayout, migrate, type SchemaChangePlan } from './alter-tables.ts';

export function entriesOf({ previous, next, hubs }: SchemaChangePlan): Entry[] {
  const differ = (a: unknown, b: unknown) => JSON.stringify(a) !== JSON.stringify(b);
  return [
    ...(differ(previous, next) ? [{ kind: 'table' as const, name: next.name, body: next }] : []),
    ...hubs
      .filter((hub) => differ(hub.previous, hub.next))
      .map((hub) => ({ kind: 'hub' as const, name: hub.next.name, body: hub.next })),
  ];
}

/** Makes `rireki_tables` and `rireki_loads`, on a database's first write. */
export async function prepareCatalog(turn: Turn, catalog: Catalog): Promise<void> {
  if (!catalog.exists) await turn.alter([LOG, TABLES].map((table) => ({ kind: 'create table', table })));
}

/** Changes the schema, and gives the statements that fill the new links of a table that has a past. */
async function migrated(turn: Turn, catalog: Catalog, change: SchemaChangePlan, isResumed: boolean): Promise<Write[]> {
  const { previous, next } = change;
  const hubs = change.hubs.map((hub) => hub.next);
  const after = catalog.with(entriesOf(change));
  const dependents = after
    .entries<Pit>('pit')
    .flatMap(({ body: pit }) =>
      hubs
        .filter(({ name }) => name === pit.hub && pit.tables.length > 0)
        .map((hub) => pitView(pit, hub, tablesOfHub(after, hub.name))),
    );
  await migrate(turn, change, { isResumed, dependents });
  const isNew = (link: Link) => previous?.links.every(({ name }) => name !== link.name);
  return linksFromHistory(next, next.links.filter(isNew), hubs);
}

export async function commitEntries(turn: Turn, catalog: Catalog, entries: Entry[], vault?: Write[]): Promise<Catalog> {
  await turn.commit({ vault, log: catalog.saving(entries) });
  return catalog.with(entries);
}

/** Applies a change that has been noted in the catalog, and takes the note away. */
export async function finishChange(
  turn: Turn,
  catalog: Catalog,
  change: SchemaChangePlan,
  { isResumed = true } = {},
): Promise<Catalog> {
  const filling = await migrated(turn, catalog, change, isResumed);
  return commitEntries(
    turn,
    catalog,
    [...entriesOf(change), { kind: 'change', name: change.next.name, body: null }],
    filling,
  );
}

/**
 * Applies a definition. What it returns is still to be written with the next commit. Where no transaction can hold the
 * schema's changes, they are first noted in the catalog, so that the next command can finish them.
 */
export async function applyChange(
  turn: Turn,
  { dialect: { capabilities } }: Engine,
  catalog: Catalog,
  change: SchemaChangePlan,
): Promise<{ catalog: Catalog; unwritten: Write[] }> {
  await prepareCatalog(turn, catalog);
  if (changesLayout(change) && !capabilities.transactionalSchema) {
    const noted = await commitEntries(turn, catalog, [{ kind: 'change', name: change.next.name, body: change }]);
    return { catalog: await finishChange(turn, noted, change, { isResumed: false }), unwritten: [] };
  }
  const filling = changesLayout(change) ? await migrated(turn, catalog, change, false) : [];
  const entries = entriesOf(change);
  if (!entries.length) return { catalog, unwritten: [] };
  if (!capabilities.transactions) return { catalog: await commitEntries(turn, catalog, entries), unwritten: [] };
  return { catalog: catalog.with(entries), unwritten: [...filling, catalog.saving(entries)] };
}
