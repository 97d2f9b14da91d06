/**
 * Keeps a reader on one state of the database while a writer in the same process commits.
 *
 * The reader stays in a transaction. But in DuckDB a failed statement aborts the transaction and loses its temporary
 * tables, and readers of files expect to survive failures. So before each statement the reader starts a new transaction,
 * which is harmless for as long as nobody has committed. Once somebody has, it keeps the transaction that it is in.
 */
import type { Connection } from './connection.ts';

/** The commits to one open database. */
export class Commits {
  /** Stands for the last commit to have started. Each has an object of its own. */
  last: object = {};
  private isRunning = false;
  private readonly readersMoving = new Set<Promise<unknown>>();

  /** Stands for the committed state. It is `undefined` while that is changing. */
  get state(): object | undefined {
    return this.isRunning ? undefined : this.last;
  }

  /** Writers take turns, so only one of these runs at a time. */
  async during<T>(commit: () => Promise<T>): Promise<T> {
    this.last = {};
    this.isRunning = true;
    await Promise.allSettled(this.readersMoving);
    return commit().finally(() => {
      this.isRunning = false;
    });
  }

  /** No commit starts until `move` has ended. */
  holdBackFor(move: Promise<void>): Promise<void> {
    this.readersMoving.add(move);
    return move.finally(() => this.readersMoving.delete(move));
  }
}

export class ReadTransaction {
  private readonly connection: Connection;
  private readonly commits: Commits;
  private taken?: { state?: object };

  constructor(connection: Connection, commits: Commits) {
    this.connection = connection;
    this.commits = commits;
  }

  /** Call it before each statement. A read-only transaction may still make temporary tables. */
  async hold(): Promise<void> {
    const { state } = this.commits;
    if (this.taken && (state === undefined || state !== this.taken.state)) return;
    // DuckDB takes the commit of an aborted transaction for a rollback.
    const statements = `${this.taken ? 'commit; ' : ''}begin transaction read only`;
    this.taken = { state };
    await this.commits.holdBackFor(this.connection.runUntraced(statements));
  }
}
