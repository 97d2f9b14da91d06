/** A SQLite file as a source. It is opened read-only, and its application may go on writing to it. */
import { RirekiError } from '../../model/errors.ts';
import { type Instant, now } from '../../model/time.ts';
import type { Cell, NamedType } from '../../model/types.ts';
import type { WantedTables } from '../../sql/declared.ts';
import type { EngineOptions, Scratch } from '../../sql/engine.ts';
import { identifier, list, type Sql, sql } from '../../sql/fragment.ts';
import type { ForeignColumn, Result, SourceEngine, SourceWorkspace } from '../../sql/source.ts';
import { nameParts } from '../../sql/text/names.ts';
import { columnOf, kindsIn } from './columns.ts';
import { Connection, slots } from './connection.ts';
import { declaredTables } from './declared.ts';
import { dialect } from './dialect.ts';

let copies = 0;

class SqliteWorkspace implements SourceWorkspace {
  private readonly connection: Connection;
  private readonly time: Instant;
  /** Whether its snapshot also serves other tables, and so outlives it. */
  private readonly isShared: boolean;

  constructor(connection: Connection, time: Instant, isShared: boolean) {
    this.connection = connection;
    this.time = time;
    this.isShared = isShared;
  }

  /** Every query is read as a subquery, in which SQLite allows no statement that writes. */
  private columnsOf(query: string) {
    return this.connection.columnsOf(`select * from (${query})`);
  }

  async query(query: Sql): Promise<Result> {
    const text = query.render(dialect);
    const columns = (await this.columnsOf(text)).map(({ name }): NamedType => ({ name, type: 'text' }));
    return { columns, batches: this.connection.batches(text, columns.length) };
  }

  /** Unlike any other database's, this runs the query: only a column's values tell its type. */
  async describe(query: Sql): Promise<ForeignColumn[]> {
    const text = query.render(dialect);
    const columns = await this.columnsOf(text);
    const names = slots(columns.length);
    const survey = `with rireki_columns (${names}) as (${text}) select ${names.map(kindsIn)} from rireki_columns`;
    const found: Cell[] = [];
    for await (const batch of this.connection.batches(survey, columns.length)) found.push(...batch.flat());
    // SQLite renames the second `id` of a subquery to `id:1`. It gets its name back, and is refused as a repeated column.
    const ownName = (name: string) => {
      const plain = name.replace(/:\d+$/, '');
      return columns.some((other) => other.name === plain) ? plain : name;
    };
    return columns.map(({ name, type }, at) => columnOf(ownName(name), type ?? '', found[at] ?? null));
  }

  /** If writers are kept waiting, SQLite first copies the rows aside, which is much quicker than fetching them. */
  async send(query: Sql, { length: width }: NamedType[], scratch: Scratch): Promise<Sql> {
    let rows = query.render(dialect);
    if (this.connection.blocksWriters && !this.isShared) {
      const copy = `temp.rireki_copy_${++copies}`;
      // Its columns have no types, so that no value is converted.
      await this.connection.execute(`create table ${copy} (${slots(width)})`);
      await this.connection.execute(`insert into ${copy} select * from (${rows})`);
      this.connection.endSnapshot();
      rows = `select * from ${copy}`;
    }
    return sql`select * from ${await scratch.append(width, this.connection.batches(rows, width))}`;
  }

  async foreignTable(name: string): Promise<Sql> {
    return list(nameParts(name).map(identifier), '.');
  }

  declaredTables(wanted: WantedTables) {
    return declaredTables(this, wanted);
  }

  async snapshotTime(): Promise<Instant> {
    return this.time;
  }

  async close(): Promise<void> {
    if (!this.isShared) this.connection.close();
  }
}

export async function openSqlite(path: string, options: EngineOptions): Promise<SourceEngine> {
  const stopping = new AbortController();

  async function connected(): Promise<Connection> {
    const connection = new Connection(path, options, stopping.signal);
    await connection.beginSnapshot().catch((error: unknown) => {
      connection.close();
      throw error;
    });
    return connection;
  }

  return {
    workspace: async () => new SqliteWorkspace(await connected(), now(), false),
    async snapshot() {
      const connection = await connected();
      const time = now();
      // Without WAL, a snapshot that lasts for a whole run would stop the application for as long.
      if (connection.blocksWriters) return void connection.close();
      return {
        time,
        workspace: async () => new SqliteWorkspace(connection, time, true),
        close: async () => connection.close(),
      };
    },
    interrupt: async () => stopping.abort(new RirekiError('cancelled', 'Cancelled.')),
    close: async () => undefined,
  };
}
