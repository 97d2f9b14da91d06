/**
 * A change of definition, a drop and a rebuild each alter several tables. Where no transaction can hold that, the
 * operation is first noted in the catalog, and counts from then on. Each of its steps is safe to repeat, so whoever finds
 * the note finishes it (`recovery.ts`). The last commit removes the note.
 */
import type { Definition } from '../../model/definition.ts';
import type { Turn } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { sql } from '../../sql/fragment.ts';
import type { SchemaChange } from '../../sql/schema.ts';
import type { Write } from '../../sql/writes.ts';
import { type Catalog, commitEntries, type Entry } from '../log/catalog.ts';
import { type LogRow, logging, logOf } from '../log/log.ts';
import { forgettingErased } from '../operations/erase/digests.ts';
import { pitViewName } from '../pit/layout.ts';
import { hubNamesOf, pitsOfHub, tablesNeeding } from '../schema/hubs.ts';
import { ownTables } from '../schema/owned.ts';
import { hubSpec } from '../schema/tables.ts';
import { viewsOf } from '../schema/views.ts';

/** A drop or a rebuild, as its note in the catalog holds it. */
export interface Overhaul {
  previous: Definition;
  /** The locks that whoever finishes it must hold. */
  locks: string[];
  logged: LogRow & { action: 'drop' | 'rebuild' };
}

/** One part of an operation's work. Each step and write must be safe to repeat. */
export interface Work {
  steps?: SchemaChange[];
  writes?: Write[];
  entries?: Entry[];
}

export function droppingTables(names: string[]): SchemaChange[] {
  return names.map((name) => ({ kind: 'drop table', name }));
}

/** Drops the table's views, and those of the PITs of some hubs. */
export function droppingViews(catalog: Catalog, definition: Definition, hubs: string[]): SchemaChange[] {
  const ofPits = hubs.flatMap((hub) => pitsOfHub(catalog, hub)).map(pitViewName);
  return [...viewsOf(definition).map(({ name }) => name), ...ofPits].map((name) => ({ kind: 'drop view', name }));
}

/** The hubs that a table used and that no table needs any more, given the catalog `after` the operation. */
export function abandonedHubs(after: Catalog, previous: Definition) {
  return hubNamesOf(previous).flatMap((hub) => (tablesNeeding(after, hub).length ? [] : (after.hub(hub) ?? [])));
}

/** Drops the abandoned hubs with their erasures, which would keep the wrong rows out of a later hub of the same name. */
export function droppingHubs(after: Catalog, previous: Definition): Work {
  const hubs = abandonedHubs(after, previous);
  return {
    steps: droppingTables(hubs.map((hub) => hubSpec(hub).name)),
    writes: hubs.flatMap(({ name, erasures }) => (erasures ? [forgettingErased(name)] : [])),
    entries: hubs.map(({ name }) => ({ kind: 'hub', name, body: null })),
  };
}

/** The kinds of catalog entry that note an operation as begun. */
type Note = Entry & { kind: 'change' | 'overhaul' };

/** Notes an operation in the catalog before its first step, unless one transaction will hold all of it. */
export async function noteBegun(turn: Turn, catalog: Catalog, note: Note): Promise<Catalog> {
  return turn.dialect.capabilities.transactionalSchema ? catalog : commitEntries(turn, catalog, [note]);
}

/** Runs an operation's last steps, and commits its writes and entries together with the removal of its note. */
export async function commitFinished(
  turn: Turn,
  catalog: Catalog,
  { kind, name }: Omit<Note, 'body'>,
  work: Work[],
): Promise<Catalog> {
  const entries = work.flatMap((part) => part.entries ?? []);
  if (catalog.entries(kind).some((note) => note.name === name)) entries.push({ kind, name, body: null });
  const steps = work.flatMap((part) => part.steps ?? []);
  if (steps.length) await turn.alter(steps);
  return commitEntries(
    turn,
    catalog,
    entries,
    work.flatMap((part) => part.writes ?? []),
  );
}

export async function beginOverhaul(turn: Turn, catalog: Catalog, body: Overhaul): Promise<Catalog> {
  if (body.logged.action === 'rebuild')
    await turn.refuseLossyRewrites?.(ownTables(body.previous).map(({ name }) => name));
  return noteBegun(turn, catalog, { kind: 'overhaul', name: body.previous.name, body });
}

/** Finishes a drop or a rebuild, and adds its log row unless an earlier attempt did. */
export function concludeOverhaul(turn: Turn, catalog: Catalog, overhaul: Overhaul, work: Work[]): Promise<Catalog> {
  const { previous, logged } = overhaul;
  const attempts = sql`select count(*) as earlier from (${logOf(previous)}) as entries where load_time = ${instant(logged.load_time)}`;
  const loggedOnce = logging(previous, logged, sql`from (${attempts}) as attempts where earlier = 0`);
  return commitFinished(turn, catalog, { kind: 'overhaul', name: previous.name }, [...work, { writes: [loggedOnce] }]);
}
