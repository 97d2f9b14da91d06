import { once } from 'node:events';
import type { Socket } from 'node:net';
import type mysql from 'mysql2';
import { RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import type { Cells } from '../../sql/results.ts';
import { type Statement, type Tracer, textOf } from '../../sql/trace.ts';
import { optionalPackage } from '../../system/optional.ts';
import type { Address } from './address.ts';
import { cannotConnect, failure } from './failures.ts';
import { type CommandQueue, Exchange } from './packets.ts';

const QUERY_COMMAND = 3;
const DAY_SECONDS = 86_400;

/** These would pad values, or make an error of a query that looks for zero dates. The server's other modes stay. */
const UNWANTED_MODES = ['PAD_CHAR_TO_FULL_LENGTH', 'NO_ZERO_DATE', 'NO_ZERO_IN_DATE', 'TRADITIONAL'];

export interface Answer {
  fields: mysql.FieldPacket[];
  rows: Cell[][];
}

export interface ConnectionSettings {
  address: Address;
  tracer: Tracer;
  /** How long to wait for a table's lock, in milliseconds. */
  wait: number;
}

async function attempt(config: mysql.ConnectionOptions): Promise<mysql.Connection> {
  const { createConnection } = optionalPackage<typeof mysql>('mysql2', 'Reading MySQL or MariaDB');
  const client = createConnection({
    ...config,
    // The server may not ask for a file of ours, and a query is sent as nothing but its text.
    flags: ['-LOCAL_FILES', '-CLIENT_QUERY_ATTRIBUTES'],
    connectAttributes: { program_name: 'rireki' },
    rowsAsArray: true,
    typeCast: (field) => field.string('utf8'),
  });
  // Without a listener, losing an idle connection would end the process. Its next statement fails instead.
  client.on('error', () => undefined);
  try {
    await once(client, 'connect');
    return client;
  } catch (error) {
    client.destroy();
    throw error;
  }
}

/** A connection that only reads, in UTC, and gives every value as text. */
export class Connection {
  readonly settings: ConnectionSettings;
  isMariaDb = false;
  /** Such as 80400 for 8.4.0. */
  version = 0;
  private readonly client: mysql.Connection;
  /** How to fail each statement whose answer has not all come. */
  private readonly unfinished = new Set<(error: unknown) => void>();
  private cancellation?: RirekiError;

  private constructor(client: mysql.Connection, settings: ConnectionSettings) {
    this.client = client;
    this.settings = settings;
  }

  static async open(settings: ConnectionSettings): Promise<Connection> {
    const { config, allowsPlain, place } = settings.address;
    const client = await attempt(config)
      .catch((error) => {
        if (allowsPlain && error.code === 'HANDSHAKE_NO_SSL_SUPPORT') return attempt({ ...config, ssl: undefined });
        throw error;
      })
      .catch((error: unknown) => Promise.reject(error instanceof RirekiError ? error : cannotConnect(error, place)));
    const connection = new Connection(client, settings);
    await connection.prepare().catch(async (error: unknown) => {
      await connection.close();
      throw error;
    });
    return connection;
  }

  /** A server-wide `sql_select_limit` would cut an extract short without a word. */
  private async prepare(): Promise<void> {
    const { version, modes } = await this.row('select version() as version, @@sql_mode as modes');
    this.isMariaDb = /mariadb/i.test(String(version));
    this.version = (String(version).match(/\d+/g) ?? []).slice(0, 3).reduce((sum, part) => sum * 100 + Number(part), 0);
    const kept = String(modes)
      .split(',')
      .filter((mode) => !UNWANTED_MODES.includes(mode));
    await this.run(`
      set names utf8mb4, time_zone = '+00:00', sql_mode = '${kept}', sql_select_limit = 18446744073709551615,
        sql_auto_is_null = 0, autocommit = 1, net_write_timeout = ${DAY_SECONDS}, wait_timeout = ${DAY_SECONDS},
        lock_wait_timeout = ${Math.min(Math.max(Math.ceil(this.settings.wait / 1000), 1), DAY_SECONDS)}`);
    await this.run('set session transaction isolation level repeatable read, read only');
  }

  private failure(cause: unknown): RirekiError {
    return this.cancellation ?? failure(cause, this.settings.address.place);
  }

  /** Holds the whole answer in memory, so it is only for small ones. */
  run(statement: Statement): Promise<Answer> {
    const send = () =>
      new Promise<Answer>((resolve, reject) => {
        this.unfinished.add(reject);
        this.client.query(textOf(statement), (error, rows, fields) => {
          this.unfinished.delete(reject);
          if (error) reject(error);
          else resolve(fields ? { fields, rows: rows as Cell[][] } : { fields: [], rows: [] });
        });
      }).catch((cause: unknown) => Promise.reject(this.failure(cause)));
    return this.settings.tracer.run([statement], send);
  }

  async rows(statement: Statement): Promise<Cells[]> {
    const { fields, rows } = await this.run(statement);
    return rows.map((row) => Object.fromEntries(fields.map(({ name }, at) => [name, row[at] ?? null])));
  }

  async row(statement: Statement): Promise<Cells> {
    return (await this.rows(statement))[0] ?? {};
  }

  /** The columns of a query, without running it. In a transaction, its tables can then not be altered. */
  async fieldsOf(query: string): Promise<mysql.FieldPacket[]> {
    return (await this.run({ step: 'describe', text: `select * from (${query}) as described limit 0` })).fields;
  }

  /** The packets that answer a request, in bounded memory. */
  async *packets(request: Buffer, { hasColumns = false } = {}): AsyncIterable<Buffer[]> {
    const exchange = new Exchange(this.client as unknown as CommandQueue, request, { hasColumns });
    const fail = (error: unknown) => exchange.onResult(error);
    this.unfinished.add(fail);
    try {
      yield* exchange.batches();
    } catch (cause) {
      throw this.failure(cause);
    } finally {
      this.unfinished.delete(fail);
    }
  }

  /** A query's rows, each as the bytes that the server sent. */
  async *rowPackets(query: Statement): AsyncIterable<Buffer[]> {
    const request = Buffer.concat([Buffer.of(QUERY_COMMAND), Buffer.from(textOf(query))]);
    const batches = this.packets(request, { hasColumns: true })[Symbol.asyncIterator]();
    try {
      let next = await this.settings.tracer.run([query], () => batches.next());
      for (; !next.done; next = await batches.next()) yield next.value;
    } finally {
      await batches.return?.();
    }
  }

  /** Fails what is running with the code `cancelled`, and asks the server to stop working on it. */
  async interrupt(): Promise<void> {
    if (!this.unfinished.size) return;
    this.cancellation = new RirekiError('cancelled', 'Cancelled.');
    await this.close();
    const other = await Connection.open(this.settings).catch(() => undefined);
    await other?.run(`kill ${this.client.threadId}`).catch(() => undefined);
    await other?.close();
  }

  /** It says goodbye if it can, but never waits for the rest of an answer. */
  async close(): Promise<void> {
    this.client.end(() => undefined);
    this.client.destroy();
    (Reflect.get(this.client, 'stream') as Socket).destroySoon();
    for (const fail of this.unfinished) fail(new Error('it was closed'));
  }
}
