import type { Socket } from 'node:net';
import type { Readable, Transform, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom, to as copyTo } from 'pg-copy-streams';
import { RirekiError, required } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import { type Statement, type Tracer, textOf } from '../../../sql/trace.ts';
import { quoteName, quoteText } from '../dialect.ts';
import type { Address } from './address.ts';
import { connect } from './connect.ts';
import { failure } from './failures.ts';

const OLDEST_VERSION = 14;

export type Answer = pg.QueryArrayResult<Cell[]>;

/**
 * Sets everything that the text of a value or a query's plan depends on. Memory limits are only ever raised, and are
 * left alone if they were set for this role, database or connection.
 */
function sessionSettings(schema: string, wait: number): string {
  return `
    set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres'; set bytea_output = 'hex';
    set extra_float_digits = 1; set standard_conforming_strings = on; set lock_timeout = ${lockTimeout(wait)};
    set jit = off; set cursor_tuple_fraction = 1; set default_statistics_target = 20;
    select set_config(name, '128MB', false) from pg_settings
    where name in ('work_mem', 'temp_buffers') and source in ('default', 'configuration file')
      and pg_size_bytes(current_setting(name)) < pg_size_bytes('128MB');
    select set_config(name, '1.1', false) from pg_settings where name = 'random_page_cost' and source = 'default';
    select set_config('search_path', concat_ws(', ', ${quoteText(quoteName(schema))}, nullif(current_setting('search_path'), '')), false);
    select pg_backend_pid(), current_setting('server_version_num')`;
}

/** The value for `lock_timeout`, which is at least 1 because 0 would mean no limit. */
export function lockTimeout(milliseconds: number): number {
  return Math.min(Math.max(Math.round(milliseconds), 1), 2 ** 31 - 1);
}

/** One session on the server. It runs SQL text, and converts errors to `RirekiError`s. */
export class Connection {
  readonly tracer: Tracer;
  private readonly client: pg.Client;
  private readonly address: Address;
  private backend = 0;
  private isCancelled = false;
  private lostBy?: unknown;

  private constructor(client: pg.Client, address: Address, tracer: Tracer) {
    this.tracer = tracer;
    this.client = client;
    this.address = address;
    client.on('error', (error) => {
      this.lostBy ??= error;
    });
  }

  static async to(address: Address, wait: number, tracer: Tracer): Promise<Connection> {
    const connection = new Connection(await connect(address), address, tracer);
    try {
      const [backend, version] =
        (await connection.run({ step: 'session settings', text: sessionSettings(address.schema, wait) })).rows[0] ?? [];
      if (Number(version) < OLDEST_VERSION * 10_000) {
        throw new RirekiError(
          'connection',
          `PostgreSQL at ${address.place} is too old. Use ${OLDEST_VERSION} or later.`,
        );
      }
      connection.backend = Number(backend);
      // This makes the server free a killed process's locks at once. Not every operating system supports it.
      await connection.run("set client_connection_check_interval = '1s'").catch(() => undefined);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private async attempt<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (this.isCancelled || this.lostBy) throw this.lostBy;
      return await work();
    } catch (cause) {
      throw this.isCancelled ? new RirekiError('cancelled', 'Cancelled.') : failure(cause, this.address.place);
    }
  }

  private send<T>(statements: Statement[], work: () => Promise<T>): Promise<T> {
    return this.tracer.run(statements, () => this.attempt(work));
  }

  /** Runs several statements in one round trip, and gives an answer for each. The trace leaves out `untraced`. */
  async runAll(statements: Statement[], untraced: string[] = []): Promise<Answer[]> {
    const text = [...statements.map(textOf), ...untraced].join('\n;\n');
    return [await this.send(statements, () => this.client.query({ text, rowMode: 'array' }))].flat();
  }

  async run(statement: Statement): Promise<Answer> {
    return required((await this.runAll([statement])).at(-1), 'an answer');
  }

  /** Uses the extended protocol, under which the server refuses text that holds more than one statement. */
  runOnlyOne(statement: Statement): Promise<Answer> {
    const query = { text: textOf(statement), rowMode: 'array', queryMode: 'extended' } as const;
    return this.send([statement], () => this.client.query(query));
  }

  copyTo(statement: string, through: Transform, file: Writable): Promise<void> {
    return this.send([statement], () => pipeline(this.client.query(copyTo(statement)), through, file));
  }

  copyFrom(statement: string, data: Readable): Promise<void> {
    return this.send([statement], () => pipeline(data, this.client.query(copyFrom(statement))));
  }

  /** An idle connection must not keep the process running. */
  setIdle(isIdle: boolean): void {
    (this.client.connection.stream as Socket)[isIdle ? 'unref' : 'ref']();
  }

  async cancel(): Promise<void> {
    this.isCancelled = true;
    try {
      const other = await connect(this.address);
      await other.query(`select pg_cancel_backend(${this.backend})`).finally(() => other.end());
    } catch {
      await this.close();
    }
  }

  /** Rolls back whatever is not committed, and frees the locks. */
  close(): Promise<void> {
    this.setIdle(false);
    return this.client.end();
  }
}
