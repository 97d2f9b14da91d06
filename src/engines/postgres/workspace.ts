import { required } from '../../model/errors.ts';
import type { Instant } from '../../model/time.ts';
import type { NamedType } from '../../model/types.ts';
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { ForeignColumn, Result, Scratch, Workspace } from '../../sql/engine.ts';
import { labelled, raw, type Sql, sql } from '../../sql/fragment.ts';
import { explainDenial } from '../../sql/placement.ts';
import { rendered, type Statement } from '../../sql/trace.ts';
import { nativeTypes, qualifiedName, storedColumns } from './catalog.ts';
import type { Connection } from './connections/connection.ts';
import { copyIn } from './copy-in.ts';
import { copyOut } from './copy-out.ts';
import { declaredTables } from './declared.ts';
import { quoteName, storableName } from './dialect.ts';
import { FIRST_BATCH_ROWS, resultOf } from './results.ts';
import { REPLACED_TABLES, refuseReplaced, StaleSnapshot, Transaction } from './transaction.ts';
import { fieldsOf, isUtility, READ_ONLY, runUntrusted, withNestedAsJson } from './untrusted.ts';
import { foreignColumn } from './values.ts';

export interface Lease {
  connection: Connection;
  schema: string;
  dialect: Dialect;
  /** The id of an exported snapshot, which the workspace is to read instead of taking its own. */
  snapshot?: string;
  giveBack(): Promise<void>;
}

export class PostgresWorkspace implements Workspace {
  readonly dialect: Dialect;
  protected readonly transaction: Transaction;
  private readonly lease: Lease;
  private readonly waiting: Sql[] = [];
  private workTables = 0;
  private cursor?: string;
  private cursors = 0;
  /** Until its first read, a workspace may still move to a newer snapshot. */
  private hasRead = false;
  private closing?: Promise<void>;

  constructor(lease: Lease) {
    this.lease = lease;
    this.dialect = lease.dialect;
    this.transaction = new Transaction(lease.connection, lease.snapshot);
  }

  /**
   * Fills the work tables that are waiting. It first closes any open cursor, which would keep its tables from being
   * altered.
   */
  protected async ready(): Promise<Transaction> {
    this.hasRead = true;
    const statements: Statement[] = this.waiting.splice(0).map((statement) => rendered(statement, this.dialect));
    if (this.cursor) statements.unshift('close all');
    this.cursor = undefined;
    if (statements.length) await this.transaction.run(statements);
    return this.transaction;
  }

  query(query: Sql, { untrusted = false } = {}): Promise<Result> {
    const grant = (vault: string) =>
      `grant usage on schema ${vault} to ROLE; grant select on all tables in schema ${vault} to ROLE`;
    return this.openCursor(query, untrusted).catch((error) => explainDenial(this.dialect.placement, error, grant));
  }

  private async openCursor(query: Sql, untrusted: boolean): Promise<Result> {
    const transaction = await this.ready();
    const spelled = query.render(this.dialect);
    const cursor = `rows_${++this.cursors}`;
    const step = query.label ?? 'select';
    const declare = (rows: string) => ({ step, text: `declare ${cursor} no scroll cursor for ${rows}` });
    const first = [REPLACED_TABLES, { step: `fetch ${step}`, text: `fetch ${FIRST_BATCH_ROWS} from ${cursor}` }];
    if (untrusted && isUtility(spelled)) {
      const answer = await runUntrusted(transaction, spelled);
      await transaction.run([]);
      return resultOf(answer);
    }
    if (untrusted) await runUntrusted(transaction, declare(await withNestedAsJson(transaction, spelled)));
    const answers = await transaction.run(untrusted ? first : [declare(spelled), ...first]);
    this.cursor = cursor;
    refuseReplaced(answers.at(-2));
    return resultOf(required(answers.at(-1), 'rows'), async (count) => {
      const fetch = `fetch ${count} from ${cursor}`;
      return (await transaction.run(untrusted ? [READ_ONLY, fetch] : [fetch])).at(-1)?.rows ?? [];
    });
  }

  async describe(query: Sql): Promise<ForeignColumn[]> {
    const mayStartOver = !this.hasRead && !this.waiting.length && !this.lease.snapshot;
    const transaction = await this.ready();
    const fields = await fieldsOf(transaction, query.render(this.dialect));
    try {
      refuseReplaced((await transaction.run([REPLACED_TABLES]))[0]);
    } catch (error) {
      if (!(error instanceof StaleSnapshot && mayStartOver)) throw error;
      await transaction.end('rollback');
      return this.describe(query);
    }
    const natives = await nativeTypes(transaction, fields);
    return fields.map((field, at) => foreignColumn(field, required(natives[at], 'a type')));
  }

  async foreignTable(name: string): Promise<Sql> {
    return raw(await qualifiedName(this.transaction, name));
  }

  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]> {
    return declaredTables(this, wanted);
  }

  async columnsOf(tables: string[]): Promise<Map<string, NamedType[]>> {
    return storedColumns(await this.ready(), this.lease, tables);
  }

  snapshotTime(): Promise<Instant> {
    return this.transaction.begin();
  }

  async snapshotContents(): Promise<string> {
    return String((await this.transaction.rows('select txid_current_snapshot()'))[0]?.[0]);
  }

  private workTable(hint: string): string {
    return quoteName(storableName(`rireki_work_${++this.workTables}_${hint}`));
  }

  /**
   * It runs `analyze`, because autovacuum never sees a temporary table and the planner needs statistics for its joins.
   */
  stage(name: string, query: Sql): Sql {
    const workTable = raw(this.workTable(name));
    this.waiting.push(
      labelled(`stage ${name}`, sql`create temporary table ${workTable} as ${query}`),
      sql`analyze ${workTable}`,
    );
    return workTable;
  }

  async receive(scratch: Scratch, query: Sql, columns: NamedType[]): Promise<Sql> {
    const workTable = this.workTable('received');
    await copyIn(await this.ready(), workTable, { scratch, query, columns });
    return raw(workTable);
  }

  async send(query: Sql, columns: NamedType[], scratch: Scratch): Promise<Sql> {
    return copyOut(await this.ready(), query.render(this.dialect), { scratch, columns });
  }

  close(): Promise<void> {
    this.closing ??= this.lease.giveBack();
    return this.closing;
  }
}
