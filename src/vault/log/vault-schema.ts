/** A database records at its first write whether its vault has a schema of its own, and every later command follows that. */
import { RirekiError } from '../../model/errors.ts';
import type { Engine } from '../../sql/engine.ts';
import type { Placement } from '../../sql/placement.ts';
import { physicalName } from '../schema/satellites.ts';
import { type Catalog, commitEntries, readCatalog } from './catalog.ts';
import { prepareCatalog } from './migrations.ts';

const ENTRY = 'vault_schema';
const LOCK = 'rireki_format';

const historyNames = (table: string) => [physicalName(table, 'history'), physicalName(table, 'current')];

/** Call it before a table's first load. A name that another table has in the vault stays there, and the load is refused. */
export function keepHistoryInMain(placement: Placement | undefined, table: string, catalog: Catalog): void {
  if (placement?.vault && !catalog.find(table))
    placement.keepInMain(...historyNames(table).filter((name) => !catalog.owns(name)));
}

/**
 * Tells `placement` of the catalog's histories. If the catalog records a vault schema that `placement` does not know yet,
 * it returns that: the caller must give up its locks and work tables, which are in the wrong schema, and start again.
 */
export function learnPlacement(placement: Placement | undefined, catalog: Catalog): string | undefined {
  if (!placement || !catalog.exists) return undefined;
  const recorded = catalog.entries<string>('format').find(({ name }) => name === ENTRY)?.body;
  if (placement.requested !== undefined && placement.requested !== recorded) {
    const fact = recorded ? `its vault is in the schema ${recorded}` : 'its vault is in its main schema';
    throw new RirekiError(
      'config',
      `vault_schema is ${placement.requested}, but this database is already in use, and ${fact}. The setting takes effect only when a database is first used. Remove it, or start in a new database or schema.`,
    );
  }
  for (const kind of recorded ? (['table', 'change', 'overhaul'] as const) : []) {
    for (const { name } of catalog.entries(kind)) placement.keepInMain(...historyNames(name));
  }
  placement.keepInMain(...catalog.entries('output').map(({ name }) => name));
  return recorded === placement.vault ? undefined : recorded;
}

/** Records the vault's schema in a new database, unless another process has started that first. */
export function recordVaultSchema(engine: Engine, schema: string): Promise<void> {
  return engine.takeTurn([LOCK], async (turn) => {
    const catalog = await readCatalog(turn);
    if (catalog.exists) return;
    await prepareCatalog(turn, catalog);
    await commitEntries(turn, catalog, [{ kind: 'format', name: ENTRY, body: schema }]);
  });
}
