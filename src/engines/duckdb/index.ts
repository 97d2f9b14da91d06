import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { RirekiError } from '../../model/errors.ts';
import { now } from '../../model/time.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Engine, EngineOptions, Result, Turn, Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import { Placement } from '../../sql/placement.ts';
import type { Snapshot } from '../../sql/source.ts';
import { rendered, Tracer } from '../../sql/trace.ts';
import { Connection } from './connection.ts';
import { dialectFor } from './dialect.ts';
import { type HeldFile, hold, IN_MEMORY, type OpenFile } from './file.ts';
import { isOutOfMemory } from './memory.ts';
import { ReadTransaction } from './read-transaction.ts';
import { DuckDbTurn } from './turn.ts';
import { DuckDbWorkspace } from './workspace.ts';

/** It opens its file at the first call, and keeps it open until `release` or `close`. */
class DuckDbEngine implements Engine {
  readonly dialect: Dialect;
  private readonly path: string;
  private readonly options: EngineOptions;
  private readonly connections = new Set<Connection>();
  private readonly waiting = new AbortController();
  private held?: Promise<HeldFile>;
  private users = 0;
  private standIn?: DuckDbEngine;

  /** The engine that this one was forked from. */
  private readonly parent?: DuckDbEngine;

  constructor(path: string, options: EngineOptions, parent?: DuckDbEngine) {
    this.parent = parent;
    this.path = path;
    this.options = options;
    this.dialect = dialectFor(options.placement ?? new Placement());
  }

  /** A file is shared by its path. An in-memory database has none, so a fork borrows its parent's. */
  private async holdFile(): Promise<HeldFile> {
    const { parent, path, options } = this;
    if (!parent || path !== IN_MEMORY) return hold(path, options, this.waiting.signal);
    parent.held ??= parent.holdFile();
    return { file: (await parent.held).file, letGo: () => undefined };
  }

  fork(): Engine {
    return new DuckDbEngine(this.path, this.options, this);
  }

  /** The caller must call `done` exactly once. The file stays open until then. */
  private async connect(): Promise<{ file: OpenFile; connection: Connection; done(): void }> {
    this.held ??= this.holdFile();
    this.users++;
    try {
      const { file } = await this.held;
      const connection = await Connection.to(file, new Tracer('duckdb', this.options));
      this.connections.add(connection);
      const done = () => {
        this.connections.delete(connection);
        this.users--;
      };
      return { file, connection, done };
    } catch (error) {
      this.users--;
      this.held = undefined;
      throw error;
    }
  }

  /** Only a write makes the file. Until then, reads and dry runs see an empty database. */
  async workspace(): Promise<Workspace> {
    const { path, options } = this;
    if (!this.held && !options.readOnly && path !== IN_MEMORY && !existsSync(path) && existsSync(dirname(path))) {
      this.standIn ??= new DuckDbEngine(IN_MEMORY, options);
      return this.standIn.workspace();
    }
    const { file, connection, done } = await this.connect();
    // Nothing can write to a file that is open read-only.
    return new DuckDbWorkspace(
      connection,
      this.dialect,
      done,
      file.readOnly ? undefined : new ReadTransaction(connection, file.commits),
    );
  }

  /** While a workspace is open, the file's lock keeps every other process from writing. */
  async snapshot(): Promise<Snapshot> {
    const holder = await this.workspace();
    return { time: now(), close: () => holder.close() };
  }

  /** The file's lock keeps other processes out, so turns need only queue within this one. */
  private async alone<T>(
    work: (turn: DuckDbTurn, connection: Connection) => Promise<T>,
    sparesMemory = true,
  ): Promise<T> {
    const { file, connection, done } = await this.connect();
    const turn = new DuckDbTurn(connection, this.dialect, done);
    turn.workFiles = file.workFiles;
    if (sparesMemory) turn.memory = file.memory;
    const outcome = file.turns.then(() => work(turn, connection)).finally(() => turn.close());
    file.turns = outcome.catch(() => undefined);
    return outcome.catch(async (error: unknown) => {
      if (connection.needsReopening) await Promise.all([this.release(), this.parent?.release()]);
      if (turn.hasLoweredLimit && isOutOfMemory(error)) return this.alone(work, false);
      throw error;
    });
  }

  takeTurn<T>(_locks: string[], work: (turn: Turn) => Promise<T>): Promise<T> {
    return this.alone(work);
  }

  write(statement: Sql): Promise<Result> {
    return this.alone((_, connection) =>
      connection.commits.during(() => connection.runAndRead(rendered(statement, this.dialect))),
    );
  }

  async release(): Promise<void> {
    if (this.users === 0 && this.path !== IN_MEMORY) await this.letGo();
  }

  async interrupt(): Promise<void> {
    this.waiting.abort(new RirekiError('cancelled', 'Cancelled.'));
    for (const connection of this.connections) connection.cancel();
    await this.standIn?.interrupt();
  }

  async close(): Promise<void> {
    await this.standIn?.close();
    await this.letGo();
  }

  private async letGo(): Promise<void> {
    const held = this.held;
    this.held = undefined;
    for (const connection of this.connections) connection.close();
    (await held?.catch(() => undefined))?.letGo();
  }
}

export async function openDuckDb(path: string, options: EngineOptions): Promise<Engine> {
  // DuckDB names a database after its file, and cannot tell that from a schema of the same name.
  options.placement?.refuseAsVault('main', 'temp', 'system', 'memory', basename(path).replace(/\..*/, ''));
  return new DuckDbEngine(path, options);
}
