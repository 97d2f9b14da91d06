/** The way into every write: take the locks, migrate an older format, and finish what the last holder left undone. */
import type { Engine, Turn } from '../../sql/engine.ts';
import { type Catalog, readCatalog } from '../log/catalog.ts';
import { afterLastLoad } from '../log/last-load.ts';
import { migrate, needsMigration } from '../log/migrations.ts';
import { learnPlacement, recordVaultSchema } from '../log/vault-schema.ts';
import { begunOperations, recoverCommit } from './recovery.ts';

export interface LockRequest {
  /** The names of hubs, in lower case. Every writer of a table holds the lock of its hub. */
  locks: string[];
  /** Further locks that only the catalog can name, such as those of the hubs that a table refers to. */
  locksIn?(catalog: Catalog): string[];
  /** The work writes nothing, so an older storage format is left as it is unless there is something to finish. */
  onlyReads?: boolean;
  notice?(message: string): void;
}

/**
 * Ends a turn so that it can be started again. It is thrown and not returned, because an engine takes a turn that ends
 * well as proof that the last holder's unfinished commit was recovered.
 */
class StartAgain extends Error {
  readonly need: { locks: string[] } | { vaultSchema: string; isRecorded: boolean } | 'migration';

  constructor(need: StartAgain['need']) {
    super();
    this.need = need;
  }
}

/** The engines whose catalog is known to exist, which saves a round trip on each later write. */
const haveCatalog = new WeakSet<Engine>();

/** Checks that the turn holds all that it needs, and gives the catalog once nothing is left unfinished. */
async function prepareTurn(turn: Turn, found: Catalog, { locks, locksIn, onlyReads }: LockRequest): Promise<Catalog> {
  const requireLocks = (needed: string[] = []) => {
    if (needed.some((lock) => !locks.includes(lock))) throw new StartAgain({ locks: needed });
  };
  const begun = begunOperations(found).filter((operation) => operation.locks.some((lock) => locks.includes(lock)));
  const hubsIn = (catalog: Catalog) => locks.flatMap((lock) => catalog.hub(lock) ?? []);
  const recovers = turn.followsUnfinished && hubsIn(found).length > 0;
  if (needsMigration(found) && (!onlyReads || begun.length || recovers)) throw new StartAgain('migration');
  requireLocks(begun.flatMap((operation) => operation.locks));
  let catalog = found;
  for (const { finish } of begun) catalog = await finish(turn, catalog);
  requireLocks(locksIn?.(catalog));
  return turn.followsUnfinished && hubsIn(catalog).length ? recoverCommit(turn, catalog, hubsIn(catalog)) : catalog;
}

/** Runs `work` while it holds the locks. All are taken at once, so a turn that finds that it needs more starts again. */
export async function withLocks<T>(
  engine: Engine,
  request: LockRequest,
  work: (turn: Turn, catalog: Catalog) => Promise<T>,
): Promise<T> {
  const locks = [...new Set(request.locks)].sort();
  const { placement } = engine.dialect;
  try {
    return await engine.takeTurn(locks, async (turn) => {
      const catalog = afterLastLoad(turn)?.catalog ?? (await readCatalog(turn, { isThere: haveCatalog.has(engine) }));
      if (catalog.exists) haveCatalog.add(engine);
      const vaultSchema = catalog.exists ? learnPlacement(placement, catalog) : placement?.requested;
      if (vaultSchema) throw new StartAgain({ vaultSchema, isRecorded: catalog.exists });
      return work(turn, await prepareTurn(turn, catalog, { ...request, locks }));
    });
  } catch (error) {
    if (!(error instanceof StartAgain)) throw error;
    if (error.need === 'migration') await migrate(engine, request.notice);
    else if ('locks' in error.need) locks.push(...error.need.locks);
    else if (error.need.isRecorded) placement?.moveVault(error.need.vaultSchema);
    else await recordVaultSchema(engine, error.need.vaultSchema);
    return withLocks(engine, { ...request, locks }, work);
  }
}

/** Finishes the commits of writers that died, so that a reader sees every committed load. */
export async function finishUnfinished(engine: Engine, notice?: LockRequest['notice']): Promise<void> {
  const locks = await engine.unfinishedLocks?.();
  if (locks?.length) await withLocks(engine, { locks, onlyReads: true, notice }, async () => undefined);
}

/** The locks that a reader must take in order to wait for, or to finish, the schema changes that are under way. */
export function locksOfBegun(catalog: Catalog): string[] {
  return begunOperations(catalog).flatMap(({ concernsReaders, locks }) => (concernsReaders ? locks : []));
}
