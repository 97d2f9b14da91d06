import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import type { Instant } from '../../model/time.ts';
import type { NamedType } from '../../model/types.ts';
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { ForeignColumn, PinnedTable, Result, Scratch, Workspace } from '../../sql/engine.ts';
import { identifier, labelled, list, type Sql, sql, table } from '../../sql/fragment.ts';
import { explainDenial } from '../../sql/placement.ts';
import { rendered, type Statement } from '../../sql/trace.ts';
import { statementOf, type Write } from '../../sql/writes.ts';
import type { Dataset } from './dataset.ts';
import { declaredTables } from './declared.ts';
import { Jobs } from './jobs.ts';
import { fieldFor, restored, writeParquet } from './parquet.ts';
import { pinnedTable, qualified, unlessRefused } from './sources.ts';
import { foreignColumn, storedType } from './values.ts';

/** How long a work table lasts if its process dies before dropping it. */
const WORK_HOURS = 24;
/** A statement that reads anything is billed at least this for each of its tables. */
const LEAST_BYTES_BILLED = 10 * 2 ** 20;

/** BigQuery's temporary tables last for only one job, so work tables are ordinary tables with an expiry time. */
export class BigQueryWorkspace implements Workspace {
  readonly dialect: Dialect;
  readonly jobs: Jobs;
  protected readonly dataset: Dataset;
  private readonly onClose: () => void;
  private readonly prefix = `rireki_work_${randomBytes(6).toString('hex')}`;
  private readonly waiting = new Map<string, Sql>();
  private readonly created: string[] = [];
  private workTables = 0;

  constructor(dataset: Dataset, onClose: () => void) {
    this.dataset = dataset;
    this.dialect = dataset.dialect;
    this.jobs = new Jobs(dataset);
    this.onClose = onClose;
  }

  /** A script that fills the work tables that were asked for, and then runs these statements. */
  protected async scriptOf(statements: Sql[]): Promise<Statement[]> {
    if (this.waiting.size) await this.dataset.create();
    const script = [...this.waiting.values(), ...statements].map((statement) => rendered(statement, this.dialect));
    this.created.push(...this.waiting.keys());
    this.waiting.clear();
    return script;
  }

  protected async fill(): Promise<void> {
    if (this.waiting.size) await this.jobs.script('read', await this.scriptOf([]));
  }

  async query(query: Sql, { untrusted = false } = {}): Promise<Result> {
    if (untrusted) await this.describe(query);
    const grant = (vault: string) => `roles/bigquery.dataViewer on the dataset ${vault}`;
    return this.jobs
      .script('read', await this.scriptOf([query]))
      .catch((error) => explainDenial(this.dialect.placement, error, grant));
  }

  async describe(query: Sql): Promise<ForeignColumn[]> {
    await this.fill();
    return (await this.jobs.describe(query.render(this.dialect))).map(foreignColumn);
  }

  async foreignTable(name: string): Promise<Sql> {
    return qualified(this.dataset.address, name);
  }

  pinnedTable(name: string, time: Instant): Promise<PinnedTable | undefined> {
    return pinnedTable(this.dataset, this.jobs, name, time);
  }

  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]> {
    return declaredTables(this.dataset.address, wanted);
  }

  async columnsOf(tables: string[]): Promise<Map<string, NamedType[]>> {
    const found = await Promise.all(tables.map((name) => this.dataset.table(name)));
    const columns = found.map((each) =>
      each?.schema?.fields?.map((field) => ({ name: field.name, type: storedType(field) })),
    );
    return new Map(tables.flatMap((name, at) => (columns[at] ? [[name, columns[at]]] : [])));
  }

  private workTableName(hint: string): string {
    return `${this.prefix}_${++this.workTables}_${hint.replace(/\W/g, '_')}`;
  }

  stage(hint: string, query: Sql): Sql {
    const name = this.workTableName(hint);
    const expiry = sql`expiration_timestamp = timestamp_add(current_timestamp(), interval ${WORK_HOURS} hour)`;
    // With `if not exists`, a script that is retried keeps the tables that its first run filled.
    this.waiting.set(
      name,
      labelled(`stage ${hint}`, sql`create table if not exists ${table(name)} options (${expiry}) as ${query}`),
    );
    return table(name);
  }

  async receive(scratch: Scratch, query: Sql, columns: NamedType[]): Promise<Sql> {
    const name = this.workTableName('received');
    const types = columns.map(({ type }) => type);
    const file = await writeParquet(scratch, query, types);
    await this.dataset.create();
    const expirationTime = String(this.dataset.api.now() + WORK_HOURS * 3_600_000);
    this.created.push(name);
    await this.dataset.addTable(name, { schema: { fields: types.map(fieldFor) }, expirationTime });
    await this.jobs.load(file, name);
    await rm(file);
    const values = columns.map((column, at) => sql`${restored(column.type, at)} as ${identifier(column.name)}`);
    return sql`(select ${list(values)} from ${table(name)})`;
  }

  bytesBilled(): number {
    return this.jobs.bytesBilled;
  }

  /** BigQuery cannot dry-run a write to a table or column that is still to be made, so its work tables count whole. */
  private async bytesOf(statement: string): Promise<number> {
    const estimate = (await this.jobs.dryRun('estimate', statement).catch(unlessRefused))?.statistics?.query;
    if (estimate) {
      const [bytes, tables] = [Number(estimate.totalBytesProcessed ?? 0), estimate.referencedTables?.length ?? 1];
      return bytes && Math.max(bytes + (tables - 1) * LEAST_BYTES_BILLED, tables * LEAST_BYTES_BILLED);
    }
    const read = this.created.filter((name) => statement.includes(this.dialect.table(name)));
    const tables = await Promise.all(read.map((name) => this.dataset.table(name)));
    return tables.reduce((sum, each) => sum + Math.max(Number(each?.numBytes ?? 0), LEAST_BYTES_BILLED), 0);
  }

  async bytesToCommit(writes: Write[]): Promise<number> {
    await this.fill();
    const sizes = await Promise.all(writes.map((write) => this.bytesOf(statementOf(write).render(this.dialect))));
    // A commit also updates its lock's table.
    return sizes.reduce((sum, bytes) => sum + bytes, LEAST_BYTES_BILLED);
  }

  /** Drops the work tables. Any that cannot be dropped now will expire. */
  async close(): Promise<void> {
    await Promise.allSettled(this.created.splice(0).map((name) => this.dataset.removeTable(name)));
    this.onClose();
  }
}
