/**
 * Brings a database from an older storage format to this release's. A write does this first. A reader never does: it
 * reads an older format as it is (see `logRows`).
 *
 * The schema is changed first, and the new format is recorded last. Where schema changes are transactional the two are
 * one commit. Elsewhere, a migration that stops between them leaves a database that is still in the old format, so each
 * step must leave that format readable and writable, and must do nothing if it has been done.
 */
import { RirekiError } from '../../model/errors.ts';
import type { Engine, Turn, Workspace } from '../../sql/engine.ts';
import type { SchemaChange } from '../../sql/schema.ts';
import { type Catalog, FORMAT_VERSION, readCatalog, TABLES } from './catalog.ts';
import { LOG } from './log.ts';

const MIGRATION_LOCK = 'rireki_format';

/** For each format, in order, the schema changes that a database in the format before it still needs. */
const MIGRATIONS: { format: number; changesLeft(workspace: Workspace): Promise<SchemaChange[]> }[] = [
  { format: 2, changesLeft: addingLogColumns },
];

async function addingLogColumns(workspace: Workspace): Promise<SchemaChange[]> {
  const stored = (await workspace.columnsOf([LOG.name])).get(LOG.name);
  const columns = LOG.columns.filter(({ name }) => stored?.every((column) => column.name !== name));
  return columns.length ? [{ kind: 'add columns', table: LOG, columns }] : [];
}

async function changeSchema(turn: Turn, from: number): Promise<void> {
  for (const { changesLeft } of MIGRATIONS.filter(({ format }) => format > from)) {
    const changes = await changesLeft(turn);
    if (changes.length) await turn.alter(changes);
  }
}

/** Creates `rireki_tables` and `rireki_loads` on a database's first write. */
export async function prepareCatalog(turn: Turn, catalog: Catalog): Promise<void> {
  if (catalog.exists) return;
  // An older release's first write may have created them, and stopped before it saved anything.
  if (!turn.dialect.capabilities.transactionalSchema) await changeSchema(turn, 1);
  await turn.alter([LOG, TABLES].map((table) => ({ kind: 'create table', table })));
}

export function needsMigration(catalog: Catalog): boolean {
  return catalog.format < FORMAT_VERSION;
}

/** Migrates the database, unless another process does so first. */
export async function migrate(engine: Engine, notice?: (message: string) => void): Promise<void> {
  try {
    const from = await engine.takeTurn([MIGRATION_LOCK], async (turn) => {
      const catalog = await readCatalog(turn);
      if (!needsMigration(catalog)) return undefined;
      await changeSchema(turn, catalog.format);
      const entry = { kind: 'format' as const, name: 'storage', body: { migratedFrom: catalog.format } };
      await turn.commit({ log: catalog.saving([entry], FORMAT_VERSION) });
      return catalog.format;
    });
    if (from === undefined) return;
    notice?.(
      `Migrated the database from storage format ${from} to ${FORMAT_VERSION}. Older releases cannot open it now.`,
    );
  } catch (cause) {
    if (!(cause instanceof RirekiError && cause.code === 'database')) throw cause;
    throw new RirekiError(
      'database',
      `The database must be migrated to storage format ${FORMAT_VERSION} before a write, and that failed. ${cause.message}\nIt can still be read. Run the command again, as a user who may alter ${LOG.name}.`,
      { cause },
    );
  }
}
