import { RirekiError } from '../../model/errors.ts';
import type { NamedType } from '../../model/types.ts';
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { ForeignColumn, PinnedTable, Result, Scratch, Workspace } from '../../sql/engine.ts';
import { identifier, list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { explainDenial } from '../../sql/placement.ts';
import { nameParts } from '../../sql/text/names.ts';
import type { Statement } from '../../sql/trace.ts';
import type { Call, Client } from './client.ts';
import { declaredTables } from './declared.ts';
import { dialectOf, quoteName, quoteText, schemaName } from './dialect.ts';
import { type Lease, namesOf } from './lease.ts';
import { dropTables, removeStagedFiles } from './leftovers.ts';
import { overlapped, type Task, together } from './schedule.ts';
import { onlyReading } from './statements.ts';
import { asQueries, asStagedFile } from './transfer.ts';
import { foreignColumn, resultOf, storedType } from './values.ts';

/** Rows up to this size are repeated in each statement that reads them, which is cheaper than creating a table. */
const INLINE_CHARACTERS = 8000;
const SQL_MEGABYTES = 16;

/**
 * Trino has no temporary tables. Work tables are Iceberg tables, and each name holds the id of the lease that owns it.
 */
export class TrinoWorkspace implements Workspace {
  readonly dialect: Dialect;
  onClose?: () => void;
  protected readonly client: Client;
  protected readonly call: Call;
  protected readonly lease: Lease;
  private readonly closing = new AbortController();
  private readonly waiting: Task[] = [];
  private readonly created: string[] = [];
  private filling: Promise<void> = Promise.resolve();
  private workTables = 0;

  /** A reader's `lease` is not announced until its first work table is needed. */
  constructor(client: Client, lease: Lease, signal: AbortSignal) {
    this.dialect = dialectOf(client.address, client.placement);
    this.client = client;
    this.lease = lease;
    this.call = { source: namesOf(lease.id).source, signal: AbortSignal.any([signal, this.closing.signal]) };
  }

  protected async run(statement: Statement, call = this.call): Promise<unknown[][]> {
    return this.client.rows(statement, call).catch((error) => this.lease.explain(error));
  }

  /** Fills the work tables that are waiting. */
  protected ready(): Promise<void> {
    const steps = this.waiting.splice(0);
    const filled = this.filling.then(async () => {
      if (steps.length) await this.lease.begin();
      await overlapped(steps, (task) => {
        if (!this.created.includes(task.target)) this.created.push(task.target);
        return this.run(task);
      });
    });
    this.filling = filled.catch(() => {});
    return filled;
  }

  async query(query: Sql, { untrusted = false } = {}): Promise<Result> {
    const spelled = untrusted ? onlyReading(query.render(this.dialect)) : query.render(this.dialect);
    await this.ready();
    return resultOf(
      await this.client
        .start({ step: query.label, text: spelled }, this.call)
        .catch((error) => this.lease.explain(error))
        .catch((error) => explainDenial(this.client.placement, error, (vault) => `select on the tables of ${vault}`)),
    );
  }

  async describe(query: Sql): Promise<ForeignColumn[]> {
    const spelled = onlyReading(query.render(this.dialect));
    await this.ready();
    return (await this.client.start(`select * from (${spelled}\n) limit 0`, this.call)).columns.map(foreignColumn);
  }

  /** `suffix` names one of the table's metadata tables, such as `$refs`. */
  private qualified(name: string, suffix = ''): Sql {
    const { catalog, schema } = this.client.address;
    const parts = nameParts(name).map((part, at, all) => (at === all.length - 1 ? part + suffix : part));
    return list([...[catalog, schema].slice(0, Math.max(3 - parts.length, 0)), ...parts].map(identifier), '.');
  }

  async foreignTable(name: string): Promise<Sql> {
    return this.qualified(name);
  }

  /**
   * An Iceberg table's current snapshot. It is given no version, because a row filter or a mask can change what we read
   * while the snapshot stays the same.
   */
  async pinnedTable(name: string): Promise<PinnedTable | undefined> {
    const current = sql`select * from ${this.qualified(name)}`;
    const main = sql`select cast(snapshot_id as varchar) from ${this.qualified(name, '$refs')} where name = 'main'`;
    try {
      const [[snapshot] = []] = await this.run(main.render(this.dialect));
      if (!snapshot) return undefined;
      const rows = sql`${current} for version as of ${raw(String(snapshot))}`;
      // A snapshot keeps the columns that the table had when it was written.
      const shapes = await together([current, rows].map((query) => this.describe(query)));
      const [now, then] = shapes.map((columns) => JSON.stringify(columns));
      return now === then ? { rows } : undefined;
    } catch (error) {
      // Views and other connectors' tables have no snapshots. They are copied, and the copy reports any real fault.
      if (error instanceof RirekiError && ['database', 'not_found'].includes(error.code)) return undefined;
      throw error;
    }
  }

  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]> {
    return declaredTables(this, this.client.address, wanted);
  }

  async columnsOf(tables: string[]): Promise<Map<string, NamedType[]>> {
    if (!tables.length) return new Map();
    const { catalog, schema } = this.client.address;
    const schemaOf = (name: string) => this.client.placement.schemaOf(name, schema);
    const schemas = [...new Set(tables.map(schemaOf))].map(quoteText);
    const rows = await this.run(
      `select table_name, column_name, data_type, ordinal_position, table_schema from ${quoteName(catalog)}.information_schema.columns
       where table_schema in (${schemas}) and table_name in (${tables.map((name) => quoteText(name.toLowerCase()))})`,
    );
    rows.sort((a, b) => Number(a[3]) - Number(b[3]));
    const columnsOf = (asked: string) =>
      rows
        .filter(([table, , , , home]) => table === asked.toLowerCase() && home === schemaOf(asked))
        .map(([, name, type]) => ({ name: String(name), type: storedType(String(type)) }));
    return new Map(tables.map((name) => [name, columnsOf(name)] as const).filter(([, columns]) => columns.length));
  }

  private workTableName(hint: string): string {
    return `${namesOf(this.lease.id).work}${++this.workTables}_${hint.toLowerCase().replace(/\W/g, '').slice(0, 40)}`;
  }

  stage(name: string, query: Sql): Sql {
    const target = this.dialect.table(this.workTableName(name));
    this.waiting.push({
      target,
      step: `stage ${name}`,
      text: `create table ${target} as ${query.render(this.dialect)}`,
    });
    return raw(target);
  }

  async receive(scratch: Scratch, query: Sql, columns: NamedType[]): Promise<Sql> {
    const toSend = { scratch, query, columns };
    const { staging } = this.client.address;
    const [first, ...rest] = (await asQueries(toSend, staging ? INLINE_CHARACTERS : SQL_MEGABYTES * 1e6)) ?? [];
    if (first && first.length <= INLINE_CHARACTERS) return raw(`(${first})`);
    if (first) {
      const target = this.stage('received', raw(first)).render(this.dialect);
      for (const rows of rest) this.waiting.push({ target, text: `insert into ${target} ${rows}` });
      return raw(target);
    }
    if (!staging) {
      throw new RirekiError(
        'limit',
        `These rows are too large to send to Trino as SQL, which takes ${SQL_MEGABYTES} MB in all and 0.8 MB in a row. ` +
          'Add staging_schema and staging_folder to the Trino URL, or put the rows where Trino can read them and load table:CATALOG.SCHEMA.NAME.',
      );
    }
    await this.lease.begin();
    const name = this.workTableName('received');
    this.created.push(`${schemaName(staging)}.${quoteName(name)}`);
    return raw(`(${await asStagedFile(toSend, this.client, staging, name, this.call)})`);
  }

  /**
   * Drops the work tables. Any that cannot be dropped now are dropped by a later command, once the lease has expired.
   */
  async close(): Promise<void> {
    if (this.closing.signal.aborted) return;
    this.closing.abort(new RirekiError('cancelled', 'Cancelled.'));
    await this.filling;
    await dropTables(this.client, this.created).catch(() => {});
    await removeStagedFiles(this.client, this.lease.id).catch(() => {});
    await this.lease.end().catch(() => {});
    this.onClose?.();
  }
}
