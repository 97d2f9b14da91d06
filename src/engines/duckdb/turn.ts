import type { NamedType } from '../../model/types.ts';
import type { MemoryNeeds, Turn, Writes } from '../../sql/engine.ts';
import { readParquet } from '../../sql/files.ts';
import { identifier, labelled, list, raw, type Sql, sql, step, table } from '../../sql/fragment.ts';
import { labelOf, type SchemaChange, type TableSpec } from '../../sql/schema.ts';
import { rendered } from '../../sql/trace.ts';
import { statementOf } from '../../sql/writes.ts';
import { typeName } from './dialect.ts';
import { isOutOfMemory, type MemoryLimit } from './memory.ts';
import { copyUncompressed, hasFullChunks, type WorkFiles } from './work-files.ts';
import { DuckDbWorkspace } from './workspace.ts';

const declared = ({ name, type }: NamedType) => sql`${identifier(name)} ${raw(typeName(type))}`;

/** By default DuckDB tries every compression on a text column, which takes longer than writing it. */
function declaredIn({ constantPerLoad = [], rewrittenOften = [] }: TableSpec, column: NamedType): Sql {
  if (constantPerLoad.includes(column.name)) return sql`${declared(column)} using compression dictionary`;
  return rewrittenOften.includes(column.name) ? sql`${declared(column)} using compression fsst` : declared(column);
}

export function statementsFor(change: SchemaChange): Sql[] {
  switch (change.kind) {
    case 'create table':
      return [
        sql`create table if not exists ${table(change.table.name)} (${list(change.table.columns.map((column) => declaredIn(change.table, column)))})`,
      ];
    case 'add columns':
      return change.columns.map(
        (column) => sql`alter table ${table(change.table.name)} add column ${declared(column)}`,
      );
    case 'rewrite table': {
      const columns = change.table.columns.map(({ name }) => identifier(name));
      return [sql`create or replace table ${table(change.table.name)} (${list(columns)}) as ${change.rows}`];
    }
    case 'drop table':
      return [sql`drop table if exists ${table(change.name)}`];
    case 'create view':
      return [sql`create or replace view ${table(change.name)} as ${change.query}`];
    case 'drop view':
      return [sql`drop view if exists ${table(change.name)}`];
  }
}

/**
 * The transaction begins only at the first write. A failed statement would abort it, and reading a file involves
 * statements that are allowed to fail.
 */
export class DuckDbTurn extends DuckDbWorkspace implements Turn {
  readonly followsUnfinished = false;
  /** The limit that `spareMemory` may lower. */
  memory?: MemoryLimit;
  hasLoweredLimit = false;
  workFiles?: WorkFiles;
  private hasWorkFiles = false;
  private needs?: MemoryNeeds;
  private inTransaction = false;

  async spareMemory(needs: MemoryNeeds): Promise<void> {
    this.needs = needs;
    if (await this.memory?.lowerFor(needs)) this.hasLoweredLimit = true;
  }

  async stageForScans(name: string, query: Sql, rowGroups?: Sql): Promise<Sql | undefined> {
    // Within a transaction, a statement that fails would end it.
    const path = !this.inTransaction && (await this.workFiles?.newPath());
    if (!path) return undefined;
    this.hasWorkFiles = true;
    const inFullChunks = rowGroups && (await hasFullChunks(this, rowGroups));
    await this.fillWorkTables();
    try {
      await this.execute(labelled(`stage ${name}`, copyUncompressed(query, path, { inFullChunks })));
    } catch (error) {
      // DuckDB holds a file's row group in memory while it writes it, so long rows need a work table.
      if (!isOutOfMemory(error)) throw error;
      await this.memory?.returnFreed();
      return undefined;
    }
    return step(name, sql`select *, file_row_number as row_address from ${readParquet(path)}`);
  }

  committedState(): object {
    return this.connection.commits.last;
  }

  override async close(): Promise<void> {
    // This fails only if the database does, and then the turn's own error says more.
    if (this.needs) await this.memory?.lift().catch(() => undefined);
    await super.close();
    if (this.hasWorkFiles) await this.workFiles?.clear();
  }

  private async write(statements: Sql[]): Promise<void> {
    await this.fillWorkTables();
    const all = this.inTransaction ? statements : [sql`begin transaction`, ...statements];
    this.inTransaction = true;
    if (all.length) await this.connection.runAll(all.map((statement) => rendered(statement, this.dialect)));
  }

  alter(changes: SchemaChange[]): Promise<void> {
    const vault = this.dialect.placement?.vault;
    return this.write([
      ...(vault ? [sql`create schema if not exists ${identifier(vault)}`] : []),
      ...changes.flatMap((change) => statementsFor(change).map((each) => labelled(labelOf(change), each))),
    ]);
  }

  async commit({ vault = [], log, derived = [] }: Writes): Promise<void> {
    await this.write([...vault, log, ...derived].map(statementOf));
    if (this.needs) await this.memory?.lowerFor(this.needs, { isCommit: true });
    await this.connection.commits.during(() => this.execute(sql`commit`));
    this.inTransaction = false;
  }
}
