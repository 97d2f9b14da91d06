import { invalid, Refusal } from './errors.ts';
import type { Field, Row } from './values.ts';

export interface Table {
  tableReference: { projectId: string; datasetId: string; tableId: string };
  schema: { fields: Field[] };
  view?: { query: string };
  timePartitioning?: { field: string; type: string };
  clustering?: { fields: string[] };
  expirationTime?: string;
  labels?: Record<string, string>;
  requirePartitionFilter?: boolean;
  externalDataConfiguration?: { sourceFormat: string };
  /** Its policies let every row through. */
  hasRowAccessPolicies?: boolean;
  creationTime?: string;
  lastModifiedTime?: string;
  /** When its metadata was last updated, for the limit on their rate. */
  metadataUpdates?: number[];
  /** The table as it was before `lastModifiedTime`, for time travel. */
  before?: Table;
  /** It is set on the copy that a FOR SYSTEM_TIME AS OF reads. */
  asOf?: number;
  /** Replaced whole and never changed in place, so that a snapshot is a reference. */
  rows: Row[];
  /** The open transaction that has updated or deleted rows. */
  mutator?: Transaction;
  mutations?: number;
}

export interface Dataset {
  datasetReference: { projectId: string; datasetId: string };
  location: string;
  access?: { role: string }[];
  tables: Map<string, Table>;
}

export const datasets = new Map<string, Dataset>();

export function nameOf({ tableReference: { projectId, datasetId, tableId } }: Pick<Table, 'tableReference'>): string {
  return `${projectId}:${datasetId}.${tableId}`;
}

export function datasetAt(project: string, id: string, location?: string): Dataset {
  const dataset = datasets.get(`${project}:${id}`);
  if (dataset && (!location || dataset.location.toLowerCase() === location.toLowerCase())) return dataset;
  const where = location ? ` was not found in location ${location}` : '';
  throw new Refusal('notFound', `Not found: Dataset ${project}:${id}${where}`);
}

export function createDataset({ datasetReference, location = 'US', ...settings }: Omit<Dataset, 'tables'>): void {
  const name = `${datasetReference.projectId}:${datasetReference.datasetId}`;
  if (!/^\w{1,1024}$/.test(datasetReference.datasetId)) throw new Refusal('invalid', `Invalid dataset ID "${name}"`);
  if (datasets.has(name)) throw new Refusal('duplicate', `Already Exists: Dataset ${name}`);
  datasets.set(name, { ...settings, datasetReference, location, tables: new Map() });
}

export function findTable(dataset: Dataset, id: string): Table | undefined {
  if (Number(dataset.tables.get(id)?.expirationTime) <= Date.now()) dataset.tables.delete(id);
  return dataset.tables.get(id);
}

export function tableAt(dataset: Dataset, tableId: string): Table {
  const table = findTable(dataset, tableId);
  if (table) return table;
  const name = nameOf({ tableReference: { ...dataset.datasetReference, tableId } });
  throw new Refusal('notFound', `Not found: Table ${name}`);
}

export const tablesIn = (dataset: Dataset) => [...dataset.tables.keys()].flatMap((id) => findTable(dataset, id) ?? []);

/** Gives a table other rows or columns, and keeps its state until now. */
export function change(table: Table, to: Pick<Table, 'rows'> & Partial<Table>): void {
  Object.assign(table, { before: { ...table }, lastModifiedTime: String(Date.now()) }, to);
}

/** The table as it stood at a time, in milliseconds. */
export function tableAsOf(table: Table, time: number): Table {
  if (table.externalDataConfiguration) throw invalid(`Time travel is not supported on the table ${nameOf(table)}.`);
  if (table.hasRowAccessPolicies) {
    const why = 'is forbidden as it has (or has had) row access policies';
    throw new Refusal('accessDenied', `Access Denied: BigQuery: Time travel on table ${nameOf(table)} ${why}.`);
  }
  let then: Table | undefined = table;
  while (then && Number(then.lastModifiedTime) > time) then = then.before;
  if (!then || time > Date.now()) throw invalid(`Invalid snapshot time ${time} for table ${nameOf(table)}.`);
  return { ...then, asOf: time };
}

export class Conflict extends Refusal {
  constructor(table: Table) {
    super('invalidQuery', `Transaction is aborted due to concurrent update against table ${nameOf(table)}.`);
  }
}

/** Snapshot isolation. Of two that update or delete in one table, the second is cancelled; appends never conflict. */
export class Transaction {
  private readonly snapshot = new Map<Table, Pick<Table, 'rows' | 'mutations'>>();
  private readonly written = new Map<Table, Row[]>();

  /** It may read only the tables that there are now. */
  constructor(tables: Table[]) {
    for (const table of tables) this.snapshot.set(table, { rows: table.rows, mutations: table.mutations });
  }

  rowsOf(table: Table): Row[] {
    if (table.asOf) return table.rows;
    const rows = this.written.get(table) ?? this.snapshot.get(table)?.rows;
    if (!rows) throw invalid(`Table ${nameOf(table)} was created after the transaction began.`);
    return rows;
  }

  claim(table: Table): void {
    const isTaken = table.mutator && table.mutator !== this;
    if (isTaken || table.mutations !== this.snapshot.get(table)?.mutations) throw new Conflict(table);
    table.mutator = this;
  }

  write(table: Table, rows: Row[]): void {
    this.written.set(table, rows);
  }

  commit(): void {
    for (const [table, [first]] of this.written) {
      const { projectId, datasetId, tableId } = table.tableReference;
      const isReplaced = datasets.get(`${projectId}:${datasetId}`)?.tables.get(tableId) !== table;
      if (isReplaced || (first && first.cell.length !== table.schema.fields.length)) throw new Conflict(table);
    }
    for (const [table, rows] of this.written) {
      const before = this.snapshot.get(table)?.rows ?? [];
      const [known, kept] = [new Set(before), new Set(rows)];
      const standing = table.rows.filter((row) => kept.has(row) || !known.has(row));
      change(table, { rows: [...standing, ...rows.filter((row) => !known.has(row))] });
      if (table.mutator === this) table.mutations = (table.mutations ?? 0) + 1;
    }
    this.end();
  }

  end(): void {
    for (const table of this.snapshot.keys()) if (table.mutator === this) table.mutator = undefined;
  }
}
