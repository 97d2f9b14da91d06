import type pg from 'pg';
import type { RirekiError } from '../../../model/errors.ts';
import type { Cell, ColumnType } from '../../../model/types.ts';
import type { Cells } from '../../../sql/results.ts';
import { lsnNumber } from '../log/position.ts';

/**
 * The reader borrows these parts of the PostgreSQL engine, so that a column gets the same type as it does in a table
 * source.
 */
export interface Driver {
  connect(more?: pg.ClientConfig): Promise<pg.Client>;
  failure(cause: unknown): RirekiError;
  plainType(field: Pick<pg.FieldDef, 'name' | 'dataTypeID' | 'dataTypeModifier'>): ColumnType | undefined;
}

const ROWS_AT_ONCE = 2000;

/** The log is decoded in our session, so these settings decide how its values are written. */
const SETTINGS = `
  set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres'; set bytea_output = 'hex';
  set extra_float_digits = 1; set standard_conforming_strings = on; set client_encoding = 'UTF8';
  set statement_timeout = 0; set idle_in_transaction_session_timeout = 0; set row_security = off`;

/** A connection to the source. */
export class Server {
  readonly driver: Driver;
  private readonly client: pg.Client;

  private constructor(driver: Driver, client: pg.Client) {
    this.driver = driver;
    this.client = client;
  }

  static async connect(driver: Driver, more?: object): Promise<Server> {
    const server = new Server(driver, await driver.connect(more));
    await server.rows(SETTINGS).catch(async (error: unknown) => {
      await server.close();
      throw error;
    });
    return server;
  }

  name(identifier: string): string {
    return this.client.escapeIdentifier(identifier);
  }

  text(value: string): string {
    return this.client.escapeLiteral(value);
  }

  private async attempt<T>(answer: Promise<T>): Promise<T> {
    return answer.catch((cause: unknown) => Promise.reject(this.driver.failure(cause)));
  }

  async rows(statement: string, values?: unknown[]): Promise<Cells[]> {
    return (await this.attempt(this.client.query<Cells>(statement, values))).rows;
  }

  async row(statement: string, values?: unknown[]): Promise<Cells> {
    return (await this.rows(statement, values))[0] ?? {};
  }

  async fields(query: string): Promise<pg.FieldDef[]> {
    return (await this.attempt(this.client.query(query))).fields;
  }

  /** Returns the place up to which the log is on disk, and the server's clock in microseconds since 1970. */
  async logEnd(): Promise<{ lsn: bigint; micros: bigint }> {
    const { lsn, micros } = await this.row(
      'select pg_current_wal_flush_lsn() as lsn, cast(extract(epoch from clock_timestamp()) * 1000000 as bigint) as micros',
    );
    return { lsn: lsnNumber(String(lsn)), micros: BigInt(String(micros)) };
  }

  /** Yields a query's rows a few thousand at a time, in a transaction that the statement `opening` begins. */
  async *batches(query: string, opening = 'begin'): AsyncIterable<Cell[][]> {
    await this.rows(`${opening}; declare reading no scroll cursor for ${query}`);
    try {
      for (let count = ROWS_AT_ONCE; count === ROWS_AT_ONCE; ) {
        const fetching = this.client.query<Cell[]>({ text: `fetch ${ROWS_AT_ONCE} from reading`, rowMode: 'array' });
        const { rows } = await this.attempt(fetching);
        count = rows.length;
        yield rows;
      }
    } finally {
      await this.rows('rollback');
    }
  }

  async close(): Promise<void> {
    await this.client.end().catch(() => undefined);
  }
}
