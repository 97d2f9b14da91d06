import type { Definition, HubDefinition } from '../../model/definition.ts';
import { instantOf } from '../../model/time.ts';
import type { Engine, Turn } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { sql, table } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { deletion, type Write } from '../../sql/writes.ts';
import { type Catalog, readCatalog } from '../log/catalog.ts';
import { LOG, loadSpans, logOf } from '../log/log.ts';
import type { SchemaChangePlan } from '../operations/alter-tables.ts';
import { finishChange } from '../operations/apply-definition.ts';
import { finishDrop } from '../operations/drop.ts';
import { clearingErased } from '../operations/erase/digests.ts';
import { finishingErasures } from '../operations/erase/index.ts';
import { finishRebuild, type Rebuild } from '../operations/rebuild/index.ts';
import { GHOST } from '../pit/rows.ts';
import { keysTouched } from '../rules/key-lookup.ts';
import { rederiving } from '../rules/rederive.ts';
import { storedHub } from '../schema/hubs.ts';
import { linkSpec } from '../schema/links.ts';
import { hubSpec, statementSpecs } from '../schema/tables.ts';

export interface Holding {
  /** The names of hubs, in lower case. Every writer of a table holds its hub. */
  locks: string[];
}

class NeedsLocks extends Error implements Holding {
  readonly locks: string[];

  constructor(locks: string[]) {
    super();
    this.locks = locks;
  }
}

/** Removes the rows of attempts that never reached the log. */
function clearing(hubs: HubDefinition[], definitions: Definition[]): Write[] {
  const isDead = sql`load_time not in (select load_time from ${table(LOG.name)})`;
  const links = definitions.flatMap((definition) => definition.links.map((link) => linkSpec(definition, link)));
  return [
    ...[...hubs.map(hubSpec), ...links].map(({ name }) => deletion(name, isDead)),
    ...hubs.flatMap(({ name, erasures }) => (erasures ? [clearingErased(name)] : [])),
    ...definitions.flatMap(statementSpecs).map(({ name }) => deletion(name, sql`load_id <> ${GHOST} and ${isDead}`)),
  ];
}

/** Without transactions, the last holder may have died before its log row, or between that and deriving. */
async function mend(turn: Turn, catalog: Catalog, hubs: HubDefinition[]): Promise<Catalog> {
  const definitions = catalog.tables.filter((definition) => hubs.some(({ name }) => name === definition.hub));
  const derived: Write[] = [];
  const erasing = new Set<HubDefinition>();
  for (const definition of definitions) {
    const [last] = await allRows(
      turn,
      sql`select action, load_time from (${logOf(definition)}) as entries order by load_time desc limit 1`,
    );
    if (last?.action === 'erase') erasing.add(storedHub(catalog, definition));
    if (!last?.load_time || !['load', 'undo'].includes(String(last.action))) continue;
    const lastLogged = sql`load_time in (
      select load_time from (${loadSpans(definition)}) as spans where coalesce(undone_at, load_time) = ${instant(instantOf(last.load_time))})`;
    derived.push(...rederiving(turn, definition, keysTouched(definition, lastLogged)));
  }
  for (const hub of erasing) derived.push(...finishingErasures(turn, catalog, hub));
  // A commit needs a row to write, by which a holder that has lost its turn is stopped.
  const entries = hubs.map((hub) => ({ kind: 'hub' as const, name: hub.name, body: hub }));
  await turn.commit({ log: catalog.saving(entries), derived: [...clearing(hubs, definitions), ...derived] });
  return catalog.with(entries);
}

/** A change of schema that the catalog says was begun. */
interface Begun extends Holding {
  /** Whether it changes tables that a reader may know. */
  concernsReaders: boolean;
  finish(turn: Turn, catalog: Catalog): Promise<Catalog>;
}

function begunIn(catalog: Catalog): Begun[] {
  const changes = catalog.entries<SchemaChangePlan>('change').map(
    ({ body }): Begun => ({
      locks: body.hubs.map((hub) => hub.next.name),
      concernsReaders: body.previous !== undefined,
      finish: (turn, now) => finishChange(turn, now, body),
    }),
  );
  const overhauls = catalog.entries<Rebuild>('overhaul').map(
    ({ body }): Begun => ({
      locks: body.locks,
      concernsReaders: true,
      finish: (turn, now) => (body.logged.action === 'drop' ? finishDrop : finishRebuild)(turn, now, body),
    }),
  );
  return [...changes, ...overhauls];
}

const withCatalog = new WeakSet<Engine>();

/** Runs `work` with some hubs to itself, once whatever their last holder left is finished or cleared. */
export function withLocks<T>(
  engine: Engine,
  { locks }: Holding,
  work: (turn: Turn, catalog: Catalog) => Promise<T>,
): Promise<T> {
  return engine
    .takeTurn([...new Set(locks)].sort(), async (turn) => {
      let catalog = await readCatalog(turn, { isThere: withCatalog.has(engine) });
      if (catalog.exists) withCatalog.add(engine);
      const begun = begunIn(catalog).filter((each) => each.locks.some((lock) => locks.includes(lock)));
      const lacking = begun.flatMap((each) => each.locks).filter((lock) => !locks.includes(lock));
      // It is thrown, so that the engine does not take what was left for mended.
      if (lacking.length) throw new NeedsLocks(lacking);
      for (const { finish } of begun) catalog = await finish(turn, catalog);
      const held = [...new Set(locks)].flatMap((lock) => catalog.hub(lock) ?? []);
      if (turn.followsUnfinished && held.length) catalog = await mend(turn, catalog, held);
      return work(turn, catalog);
    })
    .catch((error: unknown) => {
      if (error instanceof NeedsLocks) return withLocks(engine, { locks: [...locks, ...error.locks] }, work);
      throw error;
    });
}

/** Finishes what dead writers left, so that a reader sees every committed load. */
export async function finishUnfinished(engine: Engine): Promise<void> {
  const locks = await engine.unfinishedLocks?.();
  if (locks?.length) await withLocks(engine, { locks }, async () => undefined);
}

/** What a reader must hold in order to wait for, or to finish, the changes of schema that are under way. */
export function locksOfBegun(catalog: Catalog): string[] {
  return begunIn(catalog).flatMap(({ concernsReaders, locks }) => (concernsReaders ? locks : []));
}
