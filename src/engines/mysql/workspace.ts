import type { Instant } from '../../model/time.ts';
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Scratch } from '../../sql/engine.ts';
import { raw, type Sql } from '../../sql/fragment.ts';
import type { Result, SentColumn, SourceWorkspace } from '../../sql/source.ts';
import { rendered } from '../../sql/trace.ts';
import { declaredTables, tableRows } from './catalog.ts';
import type { Connection } from './connection.ts';
import { dialect } from './dialect.ts';
import { cellBatches, copyOut } from './rows.ts';
import { foreignColumn, type MysqlColumn } from './values.ts';

export interface Lease {
  connection: Connection;
  /** When the connection's snapshot was taken. */
  time: Instant;
  /** What that snapshot sees of the binlog, if this was asked for. */
  contents?: string;
  giveBack(): Promise<void>;
}

/** Reads one snapshot. A user's query is only ever run as a subquery, in a transaction that cannot write. */
export class MysqlWorkspace implements SourceWorkspace {
  private readonly lease: Lease;
  private readonly connection: Connection;

  constructor(lease: Lease) {
    this.lease = lease;
    this.connection = lease.connection;
  }

  async query(query: Sql): Promise<Result> {
    const { connection } = this;
    const columns = await this.describe(query);
    return {
      columns: columns.map(({ name, type = 'text' }) => ({ name, type })),
      batches: cellBatches(connection.rowPackets(rendered(query, dialect)), columns, connection.settings.address),
    };
  }

  async describe(query: Sql): Promise<MysqlColumn[]> {
    return (await this.connection.fieldsOf(query.render(dialect))).map(foreignColumn);
  }

  async foreignTable(name: string, versions?: { validFrom?: string }): Promise<Sql> {
    return raw(await tableRows(this.connection, name, versions));
  }

  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]> {
    return declaredTables(this.connection, wanted);
  }

  send(query: Sql, columns: SentColumn[], scratch: Scratch): Promise<Sql> {
    const { connection } = this;
    return copyOut(
      connection.rowPackets(rendered(query, dialect)),
      columns.map(({ described }) => described as MysqlColumn),
      { scratch, address: connection.settings.address },
    );
  }

  async snapshotTime(): Promise<Instant> {
    return this.lease.time;
  }

  async snapshotContents(): Promise<string | undefined> {
    return this.lease.contents;
  }

  close(): Promise<void> {
    return this.lease.giveBack();
  }
}
