import { type DuckDBConnection, type DuckDBResult, ResultReturnType, StatementType } from '@duckdb/node-api';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import { boundedBatches } from '../../sql/batches.ts';
import type { ForeignColumn, Result } from '../../sql/engine.ts';
import { type Statement, type Tracer, textOf } from '../../sql/trace.ts';
import { diskFull, isDiskFull } from '../../system/disk.ts';
import type { OpenFile } from './file.ts';
import { parquetError } from './parquet-errors.ts';
import { cellReader, foreignColumn, resultType } from './values.ts';

function failure(cause: unknown): RirekiError {
  if (cause instanceof RirekiError) return cause;
  const message = messageOf(cause).replace(/^Failed to extract statements: /, '');
  if (isDiskFull(message)) return diskFull(cause);
  if (/^INTERRUPT/i.test(message)) return new RirekiError('cancelled', 'Cancelled.', { cause });
  if (/Current transaction is aborted/.test(message))
    return new RirekiError('busy', 'A write in this process changed the database during this read. Run it again.', {
      cause,
    });
  const withoutStatement = message.replace(/\n+LINE \d+:[\s\S]*/, '');
  return parquetError(withoutStatement, cause) ?? new RirekiError('database', withoutStatement, { cause });
}

/** One DuckDB connection. It runs SQL text, and converts the results to cells and the errors to `RirekiError`s. */
export class Connection {
  readonly native: DuckDBConnection;
  private readonly file: OpenFile;
  private readonly tracer: Tracer;
  private isCancelled = false;
  private isClosed = false;
  private callsRunning = 0;
  private readonly unread = new Set<DuckDBResult>();

  private constructor(native: DuckDBConnection, file: OpenFile, tracer: Tracer) {
    this.tracer = tracer;
    this.native = native;
    this.file = file;
  }

  static async to(file: OpenFile, tracer: Tracer): Promise<Connection> {
    const connection = new Connection(await file.instance.connect(), file, tracer);
    await file.memory?.connected();
    await connection.runUntraced("set TimeZone = 'UTC'; set Calendar = 'gregorian'");
    return connection;
  }

  private async attempt<T>(work: () => Promise<T>): Promise<T> {
    if (this.isCancelled) throw new RirekiError('cancelled', 'Cancelled.');
    this.callsRunning++;
    try {
      return await work();
    } catch (cause) {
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

  async runUntraced(statement: string): Promise<void> {
    await this.attempt(() => this.native.run(statement));
  }

  /** Runs a commit so that readers in this process keep their state; see `read-transaction.ts`. */
  committing<T>(commit: () => Promise<T>): Promise<T> {
    return this.file.commits.during(commit);
  }

  async runAndRead(statement: Statement): Promise<Result> {
    return this.resultOf(await this.send(statement, (text) => this.native.run(text)), textOf(statement));
  }

  async stream(query: Statement): Promise<Result> {
    const result = await this.send(query, (text) => this.native.stream(text));
    this.unread.add(result);
    return this.resultOf(result, textOf(query));
  }

  private resultOf(result: DuckDBResult, query: string): Result {
    const columns = result.columnNames().map((name, at) => ({ name, type: resultType(result.columnType(at)) }));
    return { columns, batches: this.batchesOf(result, query) };
  }

  private async *batchesOf(result: DuckDBResult, query: string): AsyncIterable<Cell[][]> {
    const types = result.columnTypes();
    for (;;) {
      const chunk = await this.attempt(() => result.fetchChunk());
      if (!chunk?.rowCount) break;
      const readers = types.map((type, at) => cellReader(chunk, at, type));
      yield* boundedBatches(chunk.rowCount, (row) => readers.map((read) => read(row)));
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
