import type { NamedType } from '../../model/types.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { list, type Sql } from '../../sql/fragment.ts';
import { type SchemaChange, type TableSpec, targetOf } from '../../sql/schema.ts';
import { storedColumns } from './catalog.ts';
import { serverError } from './connections/failures.ts';
import { Dependents } from './dependents.ts';
import { declaredType, quoteName, quoteText, storableName } from './dialect.ts';
import { lockKey } from './locks.ts';
import type { Transaction } from './transaction.ts';

const INDEX_PREFIX = 'rireki_index_';
const UNDEFINED_COLUMN = '42703';

const declared = ({ name, type }: NamedType) => `${quoteName(name)} ${declaredType(type)}`;

/**
 * The schema changes of one transaction. Indexes are created in `finish`, because building one over existing rows costs
 * far less than maintaining it during the inserts.
 */
export class SchemaChanges {
  private readonly transaction: Transaction;
  private readonly schema: string;
  private readonly dialect: Dialect;
  private readonly dependents: Dependents;
  private readonly unindexed = new Map<string, TableSpec>();
  private readonly usersIndexes: string[] = [];

  constructor(transaction: Transaction, schema: string, dialect: Dialect) {
    this.transaction = transaction;
    this.schema = schema;
    this.dialect = dialect;
    this.dependents = new Dependents(transaction);
  }

  async apply(change: SchemaChange): Promise<void> {
    const name = targetOf(change);
    const relation = this.dialect.table(name);
    switch (change.kind) {
      case 'create table':
        return this.create(change.table);
      case 'add columns': {
        const additions = change.columns.map((column) => `alter table ${relation} add column ${declared(column)}`);
        return void (await this.transaction.run(additions));
      }
      case 'rewrite table':
        return this.rewrite(change.table, change.rows);
      case 'drop table':
        this.unindexed.delete(name);
        return this.drop('table', relation);
      case 'create view':
        await this.drop('view', relation);
        return void (await this.transaction.run([`create view ${relation} as ${change.query.render(this.dialect)}`]));
      case 'drop view':
        return this.drop('view', relation);
    }
  }

  private async columnsOf(name: string): Promise<NamedType[] | undefined> {
    return (await storedColumns(this.transaction, { schema: this.schema, dialect: this.dialect }, [name])).get(name);
  }

  private async exists(relation: string): Promise<boolean> {
    return Boolean((await this.transaction.rows(`select to_regclass(${quoteText(relation)})`))[0]?.[0]);
  }

  /** The first loads of two tables may both find the log missing; the second waits here for the first to commit. */
  private async create(table: TableSpec): Promise<void> {
    const relation = this.dialect.table(table.name);
    if (await this.exists(relation)) return;
    await this.transaction.run([
      `select pg_advisory_xact_lock(${lockKey(this.schema, 'create', table.name)})`,
      `create table if not exists ${relation} (${table.columns.map(declared).join(', ')})`,
    ]);
    const isOurs = (await this.columnsOf(table.name)) !== undefined;
    if (isOurs) this.unindexed.set(table.name, table);
  }

  private async drop(kind: 'table' | 'view', relation: string): Promise<void> {
    if (!(await this.exists(relation))) return;
    await this.dependents.setAside(relation);
    await this.dependents.change(relation, [`drop ${kind} ${relation}`]);
  }

  /** Empties and refills the same table, so that it keeps its owner, grants, policies and publications. */
  private async rewrite(table: TableSpec, rows: Sql): Promise<void> {
    const relation = this.dialect.table(table.name);
    const stored = await this.columnsOf(table.name);
    if (!stored) await this.create(table);
    const old = stored ?? table.columns;
    const moved = old.findIndex(({ name }, at) => name !== table.columns[at]?.name);
    const kept = moved < 0 ? old.length : moved;
    const retyped = table.columns
      .slice(0, kept)
      .filter(({ type }, at) => declaredType(type) !== declaredType(old[at]?.type ?? type));
    const alterations = [
      ...retyped.map(({ name, type }) => `alter column ${quoteName(name)} type ${declaredType(type)} using null`),
      ...old.slice(kept).map(({ name }) => `drop column ${quoteName(name)}`),
      ...table.columns.slice(kept).map((column) => `add column ${declared(column)}`),
    ];
    const slots = table.columns.map((_, at) => `c${at}`).join(', ');
    await this.transaction.run([`create temporary table rireki_rewritten (${slots}) as ${rows.render(this.dialect)}`]);
    if (alterations.length) await this.dependents.setAside(relation);
    await this.dependents.change(relation, [
      `truncate ${relation}`,
      ...(await this.removeIndexes(relation)),
      ...alterations.map((alteration) => `alter table ${relation} ${alteration}`),
    ]);
    await this.transaction.run([
      `insert into ${relation} select * from rireki_rewritten`,
      'drop table rireki_rewritten',
      `analyze ${relation}`,
    ]);
    this.unindexed.set(table.name, table);
  }

  private async removeIndexes(relation: string): Promise<string[]> {
    const indexes = await this.transaction.rows(`
      select cast(cast(indexrelid as regclass) as text), relname, pg_get_indexdef(indexrelid)
      from pg_index join pg_class on pg_class.oid = indexrelid
      where indrelid = to_regclass(${quoteText(relation)}) and not indisreplident
        and not exists (select 1 from pg_constraint where conindid = indexrelid)`);
    for (const [, name, creation] of indexes)
      if (!name?.startsWith(INDEX_PREFIX)) this.usersIndexes.push(String(creation));
    return indexes.map(([index]) => `drop index ${index}`);
  }

  async finish(): Promise<void> {
    const creations = [...this.unindexed.values()].flatMap(({ name, indexes = [] }) =>
      indexes.map((columns, at) => {
        const index = quoteName(storableName(`${INDEX_PREFIX}${name}_${at + 1}`));
        return `create index ${index} on ${this.dialect.table(name)} (${list(columns).render(this.dialect)})`;
      }),
    );
    this.unindexed.clear();
    if (creations.length) await this.transaction.run(creations);
    for (const creation of this.usersIndexes.splice(0)) {
      // An index on a column that no longer exists is left out, as it would be by `drop column`.
      await this.transaction.run([creation]).catch((error: unknown) => {
        if (serverError(error)?.code !== UNDEFINED_COLUMN) throw error;
      });
    }
    await this.dependents.putBack();
  }
}
