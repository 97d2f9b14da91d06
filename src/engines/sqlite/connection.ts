import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type Libsql from 'libsql';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { Tracer } from '../../sql/trace.ts';
import { diskFull } from '../../system/disk.ts';
import { optionalPackage } from '../../system/optional.ts';
import { retrying } from '../../system/retry.ts';

const BATCH_ROWS = 2048;
const BUSY_POLL_MILLISECONDS = 20;

type Value = bigint | number | string | Uint8Array | null;

const codeOf = (error: unknown) => String((error as { code?: string }).code);

/** `c0`, `c1`, … */
export const slots = (width: number) => Array.from({ length: width }, (_, at) => `c${at}`);

/**
 * Text is fetched as its bytes, because the driver cuts it at a NUL and ends the process if it is not valid Unicode.
 * Bytes are fetched as hex, which tells the two apart.
 */
function fetched(slot: string): string {
  return `case typeof(${slot}) when 'text' then cast(${slot} as blob) when 'blob' then lower(hex(${slot})) else ${slot} end`;
}

/** A read-only connection to a SQLite file. */
export class Connection {
  private readonly path: string;
  private readonly options: EngineOptions;
  private readonly signal: AbortSignal;
  private readonly tracer: Tracer;
  private readonly database: Libsql.Database;
  private decoder = new TextDecoder();
  /** Whether a reader keeps writers waiting, as it does in every journal mode but WAL. */
  blocksWriters = true;

  constructor(path: string, options: EngineOptions, signal: AbortSignal) {
    this.path = path;
    this.options = options;
    this.signal = signal;
    this.tracer = new Tracer('sqlite', options);
    const Database = optionalPackage<typeof Libsql>('libsql', 'Reading SQLite');
    if (!existsSync(path)) {
      throw new RirekiError('not_found', `There is no file ${path}. Check its name, and the folder that you are in.`);
    }
    try {
      // The driver ignores its `readonly` option, and obeys this.
      this.database = new Database(`${pathToFileURL(path)}?mode=ro`).defaultSafeIntegers();
    } catch (cause) {
      throw new RirekiError('connection', `Cannot open ${path}. Check that it is a file, and its permissions.`, {
        cause,
      });
    }
  }

  private failure(cause: unknown): unknown {
    if (cause instanceof RirekiError) return cause;
    const [code, reason] = [codeOf(cause), messageOf(cause)];
    const fail = (kind: RirekiError['code'], message: string) => new RirekiError(kind, message, { cause });
    if (code.startsWith('SQLITE_BUSY'))
      return fail('busy', `${this.path} is locked by a writer. Try again, or wait longer with --wait.`);
    if (code === 'SQLITE_NOTADB') return fail('connection', `${this.path} is not a SQLite database, or is encrypted.`);
    if (code === 'SQLITE_FULL') return diskFull(cause);
    if (/^SQLITE_(CANTOPEN|READONLY)/.test(code)) {
      return fail(
        'connection',
        `Cannot read ${this.path} (${reason}). Its journal needs write access to its folder, or its application must open it first.`,
      );
    }
    return fail(/^no such (table|column)/.test(reason) ? 'not_found' : 'database', `${this.path}: ${reason}`);
  }

  /** The driver's own wait for a lock would block the whole process, and with it a writer that shares the process. */
  private async run<T>(statement: string, work: () => T): Promise<T> {
    this.signal.throwIfAborted();
    const deadline = Date.now() + this.options.wait;
    const delayAfter = (error: unknown) =>
      codeOf(error).startsWith('SQLITE_BUSY') && Date.now() < deadline ? BUSY_POLL_MILLISECONDS : undefined;
    return this.tracer
      .run([statement], () => retrying(async () => work(), delayAfter, this.signal))
      .catch((error: unknown) => Promise.reject(this.failure(error)));
  }

  async execute(statement: string): Promise<void> {
    await this.run(statement, () => this.database.prepare(statement).run());
  }

  private async firstValue(query: string): Promise<unknown> {
    return this.run(query, () => (this.database.prepare(query).raw().all() as Value[][])[0]?.[0]);
  }

  /** From here until `endSnapshot`, every statement sees one state of the file. */
  async beginSnapshot(): Promise<void> {
    await this.execute('pragma temp_store = file');
    await this.execute('begin');
    // A transaction starts with its first read.
    await this.firstValue('select count(*) from sqlite_master');
    this.blocksWriters = (await this.firstValue('pragma journal_mode')) !== 'wal';
    this.decoder = new TextDecoder(String(await this.firstValue('pragma encoding')), { fatal: true, ignoreBOM: true });
  }

  endSnapshot(): void {
    if (this.database.inTransaction) this.database.exec('commit');
  }

  /** A query's columns, with the types that their tables declare. The query is not run. */
  async columnsOf(query: string): Promise<{ name: string; type: string | null }[]> {
    return this.run(query, () => this.database.prepare(query).columns());
  }

  private cellOf(value: Value): Cell {
    if (!(value instanceof Uint8Array)) return value === null ? null : String(value);
    try {
      return this.decoder.decode(value);
    } catch {
      const shown = quoted(new TextDecoder(this.decoder.encoding).decode(value));
      throw new RirekiError(
        'bad_value',
        `${this.path}: the text ${shown} is not valid ${this.decoder.encoding.toUpperCase()}. Mend it, or read its column with cast(… as blob) in a query.`,
      );
    }
  }

  /** The rows of a query that has `width` columns. */
  async *batches(query: string, width: number): AsyncIterable<Cell[][]> {
    const statement = `with rireki_rows (${slots(width)}) as (${query}) select ${slots(width).map(fetched)} from rireki_rows`;
    const rows = await this.run(statement, () => this.database.prepare(statement).raw().iterate());
    let batch: Cell[][] = [];
    try {
      for (const row of rows as Iterable<Value[]>) {
        if (batch.push(row.map((value) => this.cellOf(value))) < BATCH_ROWS) continue;
        yield batch;
        batch = [];
        // The driver is synchronous, so signals and the progress line get their turn here.
        await nextTurn();
        this.signal.throwIfAborted();
      }
    } catch (error) {
      // An unfinished statement would keep its lock until it is garbage collected. An interrupted one gives it up.
      (this.database as unknown as { interrupt(): void }).interrupt();
      await this.run(statement, () => [...(rows as Iterable<Value[]>)]).catch(() => undefined);
      throw this.failure(error);
    }
    yield batch;
  }

  close(): void {
    if (!this.database.open) return;
    this.endSnapshot();
    this.database.close();
  }
}
