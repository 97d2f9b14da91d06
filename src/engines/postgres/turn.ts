import { RirekiError } from '../../model/errors.ts';
import type { Turn, Writes } from '../../sql/engine.ts';
import type { SchemaChange } from '../../sql/schema.ts';
import { rendered } from '../../sql/trace.ts';
import { statementOf, type Write } from '../../sql/writes.ts';
import { SchemaChanges } from './schema.ts';
import { type Lease, PostgresWorkspace } from './workspace.ts';

const ROWS_WORTH_STATISTICS = 1000;

/** A query for the tables in which this transaction has written at least a tenth of the rows. */
const MUCH_CHANGED = `
  select cast(cast(oid as regclass) as text) from pg_class
  where oid in (select relation from pg_locks where pid = pg_backend_pid() and mode = 'RowExclusiveLock')
    and relkind = 'r' and relpersistence = 'p'
    and pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) > greatest(reltuples / 10, 100)`;

export class PostgresTurn extends PostgresWorkspace implements Turn {
  readonly followsUnfinished = false;
  hasCommitted = false;
  private readonly changes: SchemaChanges;

  constructor(lease: Lease) {
    super(lease);
    this.changes = new SchemaChanges(this.transaction, lease.schema, lease.dialect);
  }

  async alter(changes: SchemaChange[]): Promise<void> {
    await this.ready();
    for (const change of changes) await this.changes.apply(change);
  }

  /** Returns how many rows were written. */
  private async write(writes: Write[]): Promise<number> {
    const answers = await this.transaction.run(writes.map((write) => rendered(statementOf(write), this.dialect)));
    return answers.reduce((total, { rowCount }) => total + (rowCount ?? 0), 0);
  }

  /** Analyzes the tables that changed much, because the next load may come before autovacuum does. */
  private async gatherStatistics(): Promise<void> {
    const tables = await this.transaction.rows(MUCH_CHANGED);
    if (tables.length) await this.transaction.run([`analyze (skip_locked) ${tables.join(', ')}`]);
  }

  async commit({ vault = [], log, derived = [] }: Writes): Promise<void> {
    await this.ready();
    const written = await this.write([...vault, log, ...derived]);
    await this.changes.finish();
    if (written >= ROWS_WORTH_STATISTICS) await this.gatherStatistics();
    this.hasCommitted = true;
    await this.transaction.end('commit').catch((error: unknown) => {
      if (!(error instanceof RirekiError && error.code === 'connection')) throw error;
      const doubt = 'It was committing, wholly or not at all: rireki log shows which.';
      throw new RirekiError('connection', error.message.replace(/Try again\.$/, doubt), { cause: error });
    });
  }
}
