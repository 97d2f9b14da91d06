/** Finishes or clears what a writer left when it died, on an engine whose transactions could not hold all its work. */
import type { Definition, HubDefinition } from '../../model/definition.ts';
import { instantOf } from '../../model/time.ts';
import type { Turn } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { sql, table } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { deletion, type Write } from '../../sql/writes.ts';
import type { Catalog } from '../log/catalog.ts';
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
import { hubSpec, loadedSpecs } from '../schema/tables.ts';

/** Deletes the vault rows of commits that died before their log row. Readers already ignore them. */
function deletingUnlogged(hubs: HubDefinition[], definitions: Definition[]): Write[] {
  const isDead = sql`load_time not in (select load_time from ${table(LOG.name)})`;
  const links = definitions.flatMap((definition) => definition.links.map((link) => linkSpec(definition, link)));
  return [
    ...[...hubs.map(hubSpec), ...links].map(({ name }) => deletion(name, isDead)),
    ...hubs.flatMap(({ name, erasures }) => (erasures ? [clearingErased(name)] : [])),
    ...definitions.flatMap(loadedSpecs).map(({ name }) => deletion(name, sql`load_id <> ${GHOST} and ${isDead}`)),
  ];
}

/**
 * Recovers from a commit that was cut short. If it died before its log row, its rows are deleted. If it died after,
 * the derived tables are worked out again for the keys that it touched. Both are harmless if nothing was left.
 */
export async function recoverCommit(turn: Turn, catalog: Catalog, hubs: HubDefinition[]): Promise<Catalog> {
  const definitions = catalog.tables.filter((definition) => hubs.some(({ name }) => name === definition.hub));
  const derived: Write[] = [];
  const erasing = new Set<HubDefinition>();
  for (const definition of definitions) {
    const [last] = await allRows(
      turn,
      sql`select action, load_time from (${logOf(definition)}) as entries order by load_time desc limit 1`,
    );
    if (last?.action === 'erase') erasing.add(storedHub(catalog, definition));
    if (!last?.load_time || !['load', 'amend', 'undo'].includes(String(last.action))) continue;
    const lastLogged = sql`load_time in (
      select load_time from (${loadSpans(definition)}) as spans where coalesce(undone_at, load_time) = ${instant(instantOf(last.load_time))})`;
    derived.push(...rederiving(turn, definition, keysTouched(definition, lastLogged)));
  }
  for (const hub of erasing) derived.push(...finishingErasures(turn, catalog, hub));
  // Every commit has a `log` write, so the hubs are saved again unchanged.
  const entries = hubs.map((hub) => ({ kind: 'hub' as const, name: hub.name, body: hub }));
  await turn.commit({ log: catalog.saving(entries), derived: [...deletingUnlogged(hubs, definitions), ...derived] });
  return catalog.with(entries);
}

/** An operation that the catalog notes as begun and not finished; see `resumable.ts`. */
interface Begun {
  /** The locks that whoever finishes it must hold. */
  locks: string[];
  /** Whether it changes tables that exist already, which a reader may be using. */
  concernsReaders: boolean;
  finish(turn: Turn, catalog: Catalog): Promise<Catalog>;
}

export function begunOperations(catalog: Catalog): Begun[] {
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
