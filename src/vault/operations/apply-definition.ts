import type { Link } from '../../model/definition.ts';
import type { Turn } from '../../sql/engine.ts';
import type { Write } from '../../sql/writes.ts';
import { commitFinished, noteBegun } from '../commit/resumable.ts';
import { linksFromHistory } from '../load/hub-and-link-rows.ts';
import { type Catalog, commitEntries, type Entry, isStoredAlike } from '../log/catalog.ts';
import { prepareCatalog } from '../log/migrations.ts';
import { type Pit, pitView } from '../pit/layout.ts';
import { tablesOfHub } from '../schema/hubs.ts';
import { alterTables, changesLayout, rewrittenTables, type SchemaChangePlan } from './alter-tables.ts';

/** The catalog entries that a change alters. They are compared as they would be stored. */
export function entriesOf({ previous, next, hubs }: SchemaChangePlan): Entry[] {
  return [
    ...(isStoredAlike(previous, next) ? [] : [{ kind: 'table' as const, name: next.name, body: next }]),
    ...hubs
      .filter((hub) => !isStoredAlike(hub.previous, hub.next))
      .map((hub) => ({ kind: 'hub' as const, name: hub.next.name, body: hub.next })),
  ];
}

/** Changes the schema, and gives the writes that fill any new link from the existing history. */
async function changeLayout(
  turn: Turn,
  catalog: Catalog,
  change: SchemaChangePlan,
  isResumed: boolean,
): Promise<Write[]> {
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
  await alterTables(turn, change, { isResumed, dependents });
  const isNew = (link: Link) => previous?.links.every(({ name }) => name !== link.name);
  return linksFromHistory(next, next.links.filter(isNew), hubs);
}

/** Applies a change that the catalog notes as begun. */
export async function finishChange(
  turn: Turn,
  catalog: Catalog,
  change: SchemaChangePlan,
  { isResumed = true } = {},
): Promise<Catalog> {
  const writes = await changeLayout(turn, catalog, change, isResumed);
  const note = { kind: 'change' as const, name: change.next.name };
  return commitFinished(turn, catalog, note, [{ writes, entries: entriesOf(change) }]);
}

/** Applies a table's next definition. The caller must put the `unwritten` writes in its next commit. */
export async function applyChange(
  turn: Turn,
  catalog: Catalog,
  change: SchemaChangePlan,
): Promise<{ catalog: Catalog; unwritten: Write[] }> {
  const { transactions, transactionalSchema } = turn.dialect.capabilities;
  await prepareCatalog(turn, catalog);
  if (changesLayout(change) && !transactionalSchema) {
    await turn.refuseLossyRewrites?.(rewrittenTables(change));
    const noted = await noteBegun(turn, catalog, { kind: 'change', name: change.next.name, body: change });
    return { catalog: await finishChange(turn, noted, change, { isResumed: false }), unwritten: [] };
  }
  const linkRows = changesLayout(change) ? await changeLayout(turn, catalog, change, false) : [];
  const entries = entriesOf(change);
  if (!entries.length) return { catalog, unwritten: [] };
  if (!transactions) return { catalog: await commitEntries(turn, catalog, entries), unwritten: [] };
  return { catalog: catalog.with(entries), unwritten: [...linkRows, catalog.saving(entries)] };
}

/** Applies a definition in a commit of its own. */
export async function commitChange(turn: Turn, catalog: Catalog, change: SchemaChangePlan): Promise<void> {
  const { unwritten } = await applyChange(turn, catalog, change);
  const saving = unwritten.at(-1);
  if (saving) await turn.commit({ vault: unwritten.slice(0, -1), log: saving });
}
