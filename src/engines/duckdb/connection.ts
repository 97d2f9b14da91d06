import {
  type DuckDBConnection,
  type DuckDBDataChunk,
  type DuckDBResult,
  type DuckDBType,
  ResultReturnType,
  StatementType,
} from '@duckdb/node-api';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import { boundedBatches } from '../../sql/batches.ts';
import type { ForeignColumn, Result } from '../../sql/engine.ts';
import { type Statement, type Tracer, textOf } from '../../sql/trace.ts';
import { diskFull, isDiskFull } from '../../system/disk.ts';
import { withBallast } from './ballast.ts';
import type { OpenFile } from './file.ts';
import { isOutOfMemory, outOfMemory } from './memory.ts';
import { parquetError } from './parquet-errors.ts';
import type { Commits } from './read-transaction.ts';
import { cellReader, foreignColumn, resultType } from './values.ts';

function failure(cause: unknown): RirekiError {
  if (cause instanceof RirekiError) return cause;
  const message = messageOf(cause).replace(/^Failed to extract statements: /, '');
  if (isDiskFull(message)) return diskFull(cause);
  if (isOutOfMemory(message)) return outOfMemory(message, cause);
  if (/^INTERRUPT/i.test(message)) return new RirekiError('cancelled', 'Cancelled.', { cause });
  if (/Current transaction is aborted/.test(message))
    return new RirekiError('busy', 'A write in this process changed the database during this read. Run it again.', {
      cause,
    });
  const withoutStatement = message.replace(/\n+LINE \d+:[\s\S]*/, '');
  return parquetError(withoutStatement, cause) ?? new RirekiError('database', withoutStatement, { cause });
}

function columnsOf(result: DuckDBResult, types: DuckDBType[]): Result['columns'] {
  return types.map((type, at) => ({ name: result.columnName(at), type: resultType(type) }));
}

function batchesIn(chunk: DuckDBDataChunk, types: DuckDBType[]): Iterable<Cell[][]> {
  withBallast(chunk);
  const readers = types.map((type, at) => cellReader(chunk, at, type));
  return boundedBatches(chunk.rowCount, (row) => readers.map((read) => read(row)));
}

/** One DuckDB connection. It runs SQL text, and converts the results to cells and the errors to `RirekiError`s. */
export class Connection {
  readonly native: DuckDBConnection;
  private readonly file: OpenFile;
  private readonly tracer: Tracer;
  /**
   * After a failed checkpoint, DuckDB refuses every statement. After a delete that ran out of memory, its rows stay
   * marked, and cannot be deleted again. Neither harms the file, and both last until it is opened again.
   */
  needsReopening = false;
  private isCancelled = false;
  private isClosed = false;
  private callsRunning = 0;
  private readonly unread = new Set<DuckDBResult>();
  /** The session's settings are made while the caller goes on. Its first statement waits for them. */
  private readonly configured: Promise<unknown>;

  private constructor(native: DuckDBConnection, file: OpenFile, tracer: Tracer) {
    this.tracer = tracer;
    this.native = native;
    this.file = file;
    this.configured = native.run("set TimeZone = 'UTC'; set Calendar = 'gregorian'");
    this.configured.catch(() => undefined);
  }

  static async to(file: OpenFile, tracer: Tracer): Promise<Connection> {
    const connection = new Connection(await file.instance.connect(), file, tracer);
    await file.memory?.connected();
    return connection;
  }

  private async attempt<T>(work: () => Promise<T>): Promise<T> {
    if (this.isCancelled) throw new RirekiError('cancelled', 'Cancelled.');
    this.callsRunning++;
    try {
      await this.configured;
      return await work();
    } catch (cause) {
      this.needsReopening ||= messageOf(cause).includes('FATAL Error') || isOutOfMemory(cause);
      throw failure(cause);
    } finally {
      this.callsRunning--;
    }
  }

  private send<T>(statement: Statement, work: (text: string) => Promise<T>): Promise<T> {
    const text = textOf(statement);
    return this.tracer.run([statement], () => this.attempt(() => work(text)));
  }

  async run(statement: Statement): Promise<void> {
    await this.send(statement, (text) => this.native.run(text));
  }

  /** Runs statements in order, up to the first that fails. They share one call, unless each is to be timed for the trace. */
  async runAll(statements: Statement[]): Promise<void> {
    if (!this.tracer.isOn) return this.runUntraced(statements.map(textOf).join('\n;'));
    for (const statement of statements) await this.run(statement);
  }

  async runUntraced(statement: string): Promise<void> {
    await this.attempt(() => this.native.run(statement));
  }

  /** Every commit must go through this, so that the others in this process know of it; see `read-transaction.ts`. */
  get commits(): Commits {
    return this.file.commits;
  }

  async runAndRead(statement: Statement): Promise<Result> {
    const result = withBallast(await this.send(statement, (text) => this.native.run(text)));
    const types = result.columnTypes();
    async function* batches(): AsyncIterable<Cell[][]> {
      for (let at = 0; at < result.chunkCount; at++) yield* batchesIn(result.getChunk(at), types);
    }
    return { columns: columnsOf(result, types), batches: batches() };
  }

  async stream(query: Statement): Promise<Result> {
    const result = withBallast(await this.send(query, (text) => this.native.stream(text)));
    this.unread.add(result);
    const types = result.columnTypes();
    return { columns: columnsOf(result, types), batches: this.streamed(result, types, textOf(query)) };
  }

  private async *streamed(result: DuckDBResult, types: DuckDBType[], query: string): AsyncIterable<Cell[][]> {
    for (;;) {
      const chunk = await this.attempt(() => result.fetchChunk());
      if (!chunk?.rowCount) break;
      yield* batchesIn(chunk, types);
    }
    this.unread.delete(result);
    // A stream that fails part-way simply ends, with no error. Running the query again, unstreamed, gives the reason.
    if (result.returnType !== ResultReturnType.INVALID) return;
    // The failure has also aborted the transaction that keeps a user's query from writing.
    await this.native.run('select 1').catch(() => this.run('rollback; begin transaction read only'));
    await this.run(query);
    throw new RirekiError('database', 'The query failed before its last row. Run it again.');
  }

  /** Finds a query's columns without running it, and refuses any statement that is not one query. */
  describe(query: string): Promise<ForeignColumn[]> {
    return this.send({ step: 'describe', text: query }, async () => {
      const statements = await this.native.extractStatements(query);
      const prepared = statements.count === 1 ? await statements.prepare(0) : undefined;
      if (!prepared || ![StatementType.SELECT, StatementType.EXPLAIN].includes(prepared.statementType)) {
        throw new RirekiError('database', 'This is not one read-only query. To change data, use sql --write.');
      }
      const columns = Array.from({ length: prepared.columnCount }, (_, at) =>
        foreignColumn(prepared.columnName(at), prepared.columnType(at)),
      );
      prepared.destroySync();
      return columns;
    });
  }

  /** DuckDB forgets an interrupt when a statement starts. So it is sent again until the calls in progress have ended. */
  cancel(): void {
    this.isCancelled = true;
    if (this.isClosed) return;
    this.native.interrupt();
    if (this.callsRunning) setTimeout(() => this.cancel(), 50).unref();
  }

  /** A stream that was not read to its end would keep the file open, and locked, until it is garbage collected. */
  async endStreams(): Promise<void> {
    await this.configured.catch(() => undefined);
    if (this.unread.size) this.native.interrupt();
    for (const result of this.unread) {
      while ((await result.fetchChunk().catch(() => null))?.rowCount);
    }
    this.unread.clear();
  }

  /** Rolls back whatever is not committed. */
  close(): void {
    if (!this.isClosed) this.file.memory?.disconnected();
    this.isClosed = true;
    this.native.closeSync();
  }
}
