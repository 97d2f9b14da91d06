import { checkDml, checkScans } from './access.ts';
import { bytesRead, isWorthPruning, type Scan, scansOf } from './billing.ts';
import { invalid, Refusal } from './errors.ts';
import { bytesBilled } from './minimums.ts';
import { bind, type Place, withBigQueryWording } from './names.ts';
import { checkStatement } from './rules.ts';
import { nameOf, type Table, type Transaction } from './storage.ts';
import { is, type Token, textOf, tokensOf } from './tokens.ts';
import { assigned, type Field, fieldOf, type Row, zetaType } from './values.ts';
import { evaluateModify } from './with-in-dml.ts';
import { call, type Message, scope } from './zetasql.ts';

export interface Relation {
  fields: Field[];
  rows: Row[];
}

interface Analysis {
  fields: Field[];
  scans: Scan[];
  /** The table that a DML statement writes. */
  target?: string;
}

/** What a job has read, and the most that it may be billed. */
export interface Meter {
  processed: number;
  billed: number;
  limit: number;
  /** For each statement, the bytes that it read of each table. */
  reads: Record<string, number>[];
  metRowAccessPolicies?: boolean;
}

const ROW_ID = { name: '$row', type: { typeKind: 'TYPE_INT64' }, isPseudoColumn: true };

/** Decoding a resolved tree costs more than running the statement, and most statements differ only in constants. */
const analyses = new Map<string, Analysis>();

/** What is left of a literal still shows its type. */
const withoutValue = (literal: string) => literal.replace(/['"].*/s, "'").replace(/\d+/g, '0');

export function declared(name: string, fields: Field[]): Message {
  return { name, column: fields.map((field) => ({ name: field.name, type: zetaType(field) })) };
}

function analysisOf(statement: Message): Analysis {
  checkStatement(statement);
  const [node] = Object.values<Message>(statement);
  let unnamed = 0;
  const fields = (node.outputColumnList ?? []).map(({ name, column }: Message) =>
    fieldOf(name.startsWith('$') ? `f${unnamed++}_` : name, column.type),
  );
  return { fields, scans: scansOf(statement), target: node.tableScan?.table.name };
}

/** Runs single queries and DML statements on ZetaSQL, sending it the tables that they name. */
export class Evaluator {
  readonly place: Place;
  private readonly meter: Meter;
  transaction?: Transaction;

  constructor(place: Place, meter: Meter) {
    this.place = place;
    this.meter = meter;
  }

  /** A view's tables are looked for without the job's default dataset. */
  forViews(): Evaluator {
    const evaluator = new Evaluator({ ...this.place, defaultDataset: undefined }, this.meter);
    evaluator.transaction = this.transaction;
    return evaluator;
  }

  private async analyse(statement: Token[], extra: [string, Table][] = []) {
    const billed = { kind: 'literal', text: String(this.meter.billed) } as const;
    const filled = statement.map((token) => (is(token, '@@script.bytes_billed') ? { ...token, ...billed } : token));
    const { tokens, tables } = bind(filled, this.place);
    for (const [name, table] of extra) tables.set(name, table);
    const stored = new Map([...tables].map(([name, table]) => [name, table.rows]));
    const catalog = [...tables].map(([name, table]) => declared(name, table.schema.fields));
    const sql = textOf(tokens);
    const needsConstants = [...tables.values()].some(
      (table) => table.requirePartitionFilter || isWorthPruning(table, table.rows),
    );
    const shape = tokens.map(({ kind, text }) => (kind === 'literal' ? withoutValue(text) : text)).join(' ');
    const key = (needsConstants ? sql : shape) + JSON.stringify(catalog);
    let analysis = analyses.get(key);
    if (!analysis) {
      const request = { sqlStatement: sql, ...scope(catalog, { pruneUnusedColumns: true }) };
      const reply = await call('Analyze', request).catch(withBigQueryWording);
      analysis = analysisOf(reply.resolvedStatement);
      if (!needsConstants) analysis.scans = analysis.scans.map((scan) => ({ ...scan, filters: [] }));
      analyses.set(key, analysis);
    }
    return { ...analysis, sql, tables, stored, catalog };
  }

  private async contents({ tables, stored, scans }: Awaited<ReturnType<Evaluator['analyse']>>) {
    const contents: Record<string, { tableData: { row: Row[] } }> = {};
    const sizes: Record<string, number> = {};
    for (const [name, table] of tables) {
      const own = scans.filter((scan) => scan.name === name);
      let row: Row[] = [];
      if (own.length && table.view) row = (await this.forViews().query(tokensOf(table.view.query))).rows;
      else if (own.length) {
        row = this.transaction?.rowsOf(table) ?? stored.get(name) ?? [];
        checkScans(own, table);
        this.meter.metRowAccessPolicies ||= table.hasRowAccessPolicies;
        const { tableId } = table.tableReference;
        sizes[tableId] = (sizes[tableId] ?? 0) + (await bytesRead(own, table, row));
      }
      contents[name] = { tableData: { row } };
    }
    this.charge(sizes);
    return contents;
  }

  private charge(byTable: Record<string, number>): void {
    const { meter } = this;
    const sizes = Object.values(byTable);
    const required = meter.billed + bytesBilled(sizes);
    if (required > meter.limit) {
      const message = `Query exceeded limit for bytes billed: ${meter.limit}. ${required} or higher required.`;
      throw new Refusal('bytesBilledLimitExceeded', message);
    }
    meter.billed = required;
    meter.reads.push(byTable);
    meter.processed += sizes.reduce((sum, size) => sum + size, 0);
  }

  async describe(statement: Token[]): Promise<Field[]> {
    return (await this.analyse(statement)).fields;
  }

  /** Meters a statement without running it. Like BigQuery's dry run, it opens no external table. */
  async dryRun(statement: Token[]): Promise<Field[]> {
    const analysis = await this.analyse(statement);
    if (![...analysis.tables.values()].some((table) => table.externalDataConfiguration)) await this.contents(analysis);
    return analysis.fields;
  }

  async query(statement: Token[]): Promise<Relation> {
    const analysis = await this.analyse(statement);
    const tableContent = await this.contents(analysis);
    const { content } = await call('EvaluateQuery', { sql: analysis.sql, ...scope(analysis.catalog), tableContent });
    return { fields: analysis.fields, rows: content.tableData?.row ?? [] };
  }

  /** The rows that a query gives a table which is being created. */
  async rowsFor(table: Table, query: Token[]): Promise<Row[]> {
    const analysis = await this.analyse([...tokensOf('insert into `#new`'), ...query], [['#new', table]]);
    const content = await evaluateModify(analysis.sql, analysis.catalog, await this.contents(analysis));
    return content.map((change: Row) => rowFor(table, change));
  }

  /** Gives the number of rows that it changed. */
  async modify(statement: Token[], transaction: Transaction): Promise<number> {
    checkDml(this.place.project);
    const analysis = await this.analyse(statement);
    const { target = '', catalog, sql, scans } = analysis;
    const table = analysis.tables.get(target) as Table;
    if (table.view) throw invalid(`DML over table ${nameOf(table)} is not supported: it is a view.`);
    const mutates = scans.some((scan) => scan.isMutated);
    const tableContent = await this.contents(analysis);
    const rows: (Row | undefined)[] = [...transaction.rowsOf(table)];
    if (mutates) {
      transaction.claim(table);
      // ZetaSQL says which rows changed by their primary key.
      const entry = catalog.find(({ name }) => name === target);
      entry.primaryKeyColumnIndex = [entry.column.push(ROW_ID) - 1];
      const { tableData } = tableContent[target];
      tableData.row = tableData.row.map(({ cell }, at) => ({ cell: [...cell, { int64Value: at }] }));
    }
    const content = await evaluateModify(sql, catalog, tableContent);
    for (const change of content) {
      const at = mutates ? Number(change.oldPrimaryKey[0].int64Value) : rows.length;
      rows[at] = change.operation === 'DELETE' ? undefined : rowFor(table, change);
    }
    transaction.write(
      table,
      rows.filter((row) => row !== undefined),
    );
    return content.length;
  }
}

function rowFor({ schema }: Table, { cell }: Row): Row {
  return { cell: schema.fields.map((field, at) => assigned(cell[at], field)) };
}
