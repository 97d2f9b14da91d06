import type { Dialect } from '../../sql/dialect.ts';
import type { Engine, EngineOptions, Result, Turn, Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { Snapshot } from '../../sql/source.ts';
import { rendered, Tracer } from '../../sql/trace.ts';
import { retrying } from '../../system/retry.ts';
import { type Address, addressOf } from './connections/address.ts';
import { Pool } from './connections/pool.ts';
import { dialectFor } from './dialect.ts';
import { ensureSchema, takeLocks } from './locks.ts';
import { resultOf } from './results.ts';
import { exportSnapshot, StaleSnapshot } from './transaction.ts';
import { PostgresTurn } from './turn.ts';
import { type Lease, PostgresWorkspace } from './workspace.ts';

const ATTEMPTS = 3;

class PostgresEngine implements Engine {
  readonly dialect: Dialect;
  private readonly schema: string;
  private readonly options: EngineOptions;
  private readonly pool: Pool;
  readonly fork: () => Engine;

  constructor(address: Address, options: EngineOptions) {
    this.dialect = dialectFor(address.schema, options.placement);
    this.schema = address.schema;
    this.options = options;
    this.fork = () => new PostgresEngine(address, options);
    this.pool = new Pool(address, options.wait, new Tracer('postgres', options));
  }

  private async lease(): Promise<Lease> {
    const connection = await this.pool.take();
    return { connection, schema: this.schema, dialect: this.dialect, giveBack: () => this.pool.giveBack(connection) };
  }

  async workspace(): Promise<Workspace> {
    return new PostgresWorkspace(await this.lease());
  }

  async snapshot(): Promise<Snapshot> {
    const { connection, giveBack } = await this.lease();
    const { id, time } = await exportSnapshot(connection).catch(async (error: unknown) => {
      await giveBack();
      throw error;
    });
    const workspace = async () => new PostgresWorkspace({ ...(await this.lease()), snapshot: id });
    return { time, workspace, close: giveBack };
  }

  /** A turn whose source table was replaced under its snapshot starts again, unless it has committed something. */
  takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T> {
    let turn: PostgresTurn | undefined;
    const once = async () => {
      const lease = await this.lease();
      turn = new PostgresTurn(lease);
      try {
        await ensureSchema(lease.connection, this.schema);
        const vault = this.dialect.placement?.vault;
        if (vault) await ensureSchema(lease.connection, vault);
        await takeLocks(lease.connection, this.schema, locks, this.options);
        return await work(turn);
      } finally {
        await turn.close();
      }
    };
    return retrying(once, (error, attempt) =>
      error instanceof StaleSnapshot && !turn?.hasCommitted && attempt < ATTEMPTS ? 0 : undefined,
    );
  }

  /** The statement may change the session's settings, so its connection is not used again. */
  async write(statement: Sql): Promise<Result> {
    const connection = await this.pool.take();
    try {
      await ensureSchema(connection, this.schema);
      const answer = await connection.run(rendered(statement, this.dialect));
      if (answer.fields.length || answer.rowCount === null) return resultOf(answer);
      const { batches } = resultOf({ ...answer, rows: [[String(answer.rowCount)]] });
      return { columns: [{ name: 'Count', type: 'integer' }], batches };
    } finally {
      await this.pool.discard(connection);
    }
  }

  interrupt(): Promise<void> {
    return this.pool.interrupt();
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}

/** The engine does not connect until it is first used. */
export async function openPostgres(url: string, options: EngineOptions): Promise<Engine> {
  return new PostgresEngine(addressOf(url), options);
}
