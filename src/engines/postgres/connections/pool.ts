import { RirekiError } from '../../../model/errors.ts';
import type { Tracer } from '../../../sql/trace.ts';
import type { Address } from './address.ts';
import { Connection } from './connection.ts';

const MOST_IDLE = 2;
/** An idle connection is closed after this long, because a firewall may drop it silently. */
const IDLE_MILLISECONDS = 10_000;

/** Keeps a connection or two between calls, because a new one costs more than all the statements of a small load. */
export class Pool {
  private readonly address: Address;
  private readonly wait: number;
  private readonly tracer: Tracer;
  private readonly busy = new Set<Connection>();
  private readonly idle = new Map<Connection, NodeJS.Timeout>();
  private interruptions = 0;

  constructor(address: Address, wait: number, tracer: Tracer) {
    this.tracer = tracer;
    this.address = address;
    this.wait = wait;
  }

  private wake(connection: Connection): Connection {
    clearTimeout(this.idle.get(connection));
    this.idle.delete(connection);
    connection.setIdle(false);
    return connection;
  }

  private async reused(): Promise<Connection | undefined> {
    for (const connection of this.idle.keys()) {
      if (await succeeds(this.wake(connection).run(''))) return connection;
      await connection.close();
    }
    return undefined;
  }

  async take(): Promise<Connection> {
    const interruptions = this.interruptions;
    const connection = (await this.reused()) ?? (await Connection.to(this.address, this.wait, this.tracer));
    if (interruptions !== this.interruptions) {
      await connection.close();
      throw new RirekiError('cancelled', 'Cancelled.');
    }
    this.busy.add(connection);
    return connection;
  }

  /** Ends the connection's transaction, and drops its work tables and locks. */
  async giveBack(connection: Connection): Promise<void> {
    const isClean = await succeeds(connection.runAll(['rollback', 'select pg_advisory_unlock_all()', 'discard temp']));
    if (!isClean || !this.busy.has(connection) || this.idle.size >= MOST_IDLE) return this.discard(connection);
    this.busy.delete(connection);
    connection.setIdle(true);
    this.idle.set(connection, setTimeout(() => this.wake(connection).close(), IDLE_MILLISECONDS).unref());
  }

  discard(connection: Connection): Promise<void> {
    this.busy.delete(connection);
    return connection.close();
  }

  async interrupt(): Promise<void> {
    this.interruptions++;
    await Promise.all([...this.busy].map((connection) => connection.cancel()));
  }

  async close(): Promise<void> {
    const idle = [...this.idle.keys()].map((connection) => this.wake(connection));
    await Promise.all([...idle, ...this.busy].map((connection) => this.discard(connection)));
  }
}

function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}
