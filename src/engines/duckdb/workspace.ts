import { mkdtemp, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf, RirekiError, required } from '../../model/errors.ts';
import type { Cell, NamedType } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { DeclaredTable, WantedTables } from '../../sql/declared.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { ForeignColumn, Result, Scratch, Slicing } from '../../sql/engine.ts';
import { readParquet } from '../../sql/files.ts';
import { identifier, labelled, list, raw, type Sql, sql, text, usersSql } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { nameParts } from '../../sql/text/names.ts';
import { rendered, type Statement, textOf } from '../../sql/trace.ts';
import { temporaryFolderError, temporaryPrefix } from '../../system/temporary.ts';
import type { Connection } from './connection.ts';
import { declaredTables } from './declared.ts';
import { storedTypeNamed } from './dialect.ts';
import type { ReadTransaction } from './read-transaction.ts';
import { cutsBetweenSlices, rowGroupsOf } from './slices.ts';
import { copyUncompressed } from './work-files.ts';

export class DuckDbWorkspace implements Scratch {
  readonly dialect: Dialect;
  readonly scratch: Scratch = this;
  protected readonly connection: Connection;
  private readonly transaction?: ReadTransaction;
  private readonly onClose: () => void;
  private readonly waiting: Sql[] = [];
  private workTables = 0;
  private folder?: Promise<string>;
  private isClosed = false;
  private isReadOnly = false;

  constructor(connection: Connection, dialect: Dialect, onClose: () => void, transaction?: ReadTransaction) {
    this.dialect = dialect;
    this.transaction = transaction;
    this.connection = connection;
    this.onClose = onClose;
  }

  async fillWorkTables(): Promise<void> {
    if (this.isReadOnly) await this.connection.run('rollback');
    this.isReadOnly = false;
    for (const creation of this.waiting.splice(0)) {
      await this.transaction?.hold();
      await this.connection.run(rendered(creation, this.dialect));
    }
  }

  /** Fills the work tables that are waiting, and renders the statement, which may read them. */
  private async ready(statement: Sql): Promise<Statement> {
    await this.fillWorkTables();
    await this.transaction?.hold();
    return rendered(statement, this.dialect);
  }

  async execute(statement: Sql): Promise<void> {
    await this.connection.run(await this.ready(statement));
  }

  async query(query: Sql, { untrusted = false, isSmall = false } = {}): Promise<Result> {
    const spelled = await this.ready(query);
    if (untrusted) await this.connection.describe(textOf(spelled));
    // A reader's own transaction is read-only already.
    if (untrusted && !this.transaction) {
      await this.connection.run('begin transaction read only');
      this.isReadOnly = true;
    }
    // DuckDB may plan a streamed query twice, which is a large part of a small load.
    return isSmall ? this.connection.runAndRead(spelled) : this.connection.stream(spelled);
  }

  async describe(query: Sql): Promise<ForeignColumn[]> {
    return this.connection.describe(textOf(await this.ready(query)));
  }

  async foreignTable(name: string): Promise<Sql> {
    const found = list(nameParts(name).map(identifier), '.');
    await this.describe(sql`select 1 from ${found}`).catch((cause: unknown) => {
      if (!/^(Catalog Error: Table with name|Binder Error: Catalog) .* does not exist/.test(messageOf(cause)))
        throw cause;
      const remedy = 'If it is in another, name that with --source-db.';
      throw new RirekiError(
        'not_found',
        `There is no table or view ${quoted(name)} in this DuckDB database. ${remedy}`,
        { cause },
      );
    });
    return usersSql(found, nameParts(name));
  }

  declaredTables(wanted: WantedTables): Promise<DeclaredTable[]> {
    return declaredTables(this, wanted);
  }

  /**
   * It asks about each table by name. Listing the catalog would first build all of DuckDB's own views, which is slow.
   */
  async columnsOf(tables: string[]): Promise<Map<string, NamedType[]>> {
    const found = new Map<string, NamedType[]>();
    for (const name of tables) {
      try {
        const columns = await allRows(
          this,
          labelled(
            `columns of ${name}`,
            sql`select name, type from pragma_table_info(${text(this.dialect.table(name))})`,
          ),
        );
        found.set(
          name,
          columns.map((column) => ({ name: String(column.name), type: storedTypeNamed(String(column.type)) })),
        );
      } catch (error) {
        if (!/^Catalog Error: (Table|Schema) with name .* does not exist/.test(messageOf(error))) throw error;
      }
    }
    return found;
  }

  private workTableName(hint: string): string {
    return `rireki_work_${++this.workTables}_${hint}`;
  }

  stage(name: string, query: Sql): Sql {
    const workTable = identifier(this.workTableName(name));
    this.waiting.push(labelled(`stage ${name}`, sql`create temporary table ${workTable} as ${query}`));
    return workTable;
  }

  stageInParts(name: string, [first, ...others]: Sql[]): Sql {
    const workTable = this.stage(name, required(first, 'a part'));
    for (const part of others) this.waiting.push(labelled(`add to ${name}`, sql`insert into ${workTable} ${part}`));
    return workTable;
  }

  rowGroupsOf(workTable: Sql, column: Sql): Sql {
    return rowGroupsOf(workTable, column);
  }

  cutsBetweenSlices(slicing: Slicing): Promise<string[]> {
    return cutsBetweenSlices(this, slicing);
  }

  async receive(scratch: Scratch, query: Sql): Promise<Sql> {
    if (scratch === this) return this.stage('received', query);
    const file = await this.temporaryFile(`${this.workTableName('received')}.parquet`);
    await scratch.execute(copyUncompressed(query, file));
    return readParquet(file);
  }

  async append(width: number, batches: AsyncIterable<Cell[][]> | Iterable<Cell[][]>): Promise<Sql> {
    const name = this.workTableName('appended');
    const columns = Array.from({ length: width }, (_, at) => raw(`c${at} varchar`));
    await this.execute(sql`create temporary table ${identifier(name)} (${list(columns)})`);
    const appender = await this.connection.native.createAppender(name, 'main', 'temp');
    try {
      for await (const batch of batches) {
        for (const row of batch) {
          for (let at = 0; at < width; at++) {
            const cell = row[at];
            if (typeof cell === 'string') appender.appendVarchar(cell);
            else appender.appendNull();
          }
          appender.endRow();
        }
      }
    } finally {
      appender.closeSync();
    }
    return identifier(name);
  }

  async temporaryFile(name: string): Promise<string> {
    this.folder ??= mkdtemp(temporaryPrefix()).catch((cause) => {
      this.folder = undefined;
      throw temporaryFolderError(cause);
    });
    return join(await this.folder, `${++this.workTables}-${basename(name)}`);
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    await this.connection.endStreams();
    this.connection.close();
    this.onClose();
    if (this.folder) await rm(await this.folder, { recursive: true, force: true });
  }
}
