// On-demand pricing, by Google's published formulas. A statement pays for the columns that it uses, in the partitions
// that constant filters leave. An update or a delete also pays for those partitions whole.
import { columnsUsed } from './columns.ts';
import { callOf, conjunctsOf, nodesOf, referencesIn } from './rules.ts';
import type { Table } from './storage.ts';
import { type Row, restValue, sizeOf, zetaType } from './values.ts';
import { call, type Message, scope } from './zetasql.ts';

const PRUNING = /^\$(and|or|is_null|between|equal|(less|greater)(_or_equal)?)$/;
const PASSING_FILTERS = /^resolved(Project|Filter|Join)ScanNode$/;

export interface Scan {
  /** The table's name in the statement's catalog. */
  name: string;
  columns: { name: string; columnId: string }[];
  filters: Message[];
  /** Whether it is the target of an update or a delete. */
  isMutated: boolean;
}

function scansIn(tree: Message, filters: Message[] = [], found: Scan[] = []): Scan[] {
  if (typeof tree !== 'object' || tree === null || tree instanceof Uint8Array) return found;
  const reaching = [...filters, ...conjunctsOf(tree.filterExpr ?? tree.whereExpr)];
  for (const [key, node] of Object.entries<Message>(tree)) {
    const isMutated = key === 'tableScan' && Boolean(tree.whereExpr);
    if (isMutated || key === 'resolvedTableScanNode') {
      found.push({ name: node.table.name, columns: node.parent.columnList ?? [], filters: reaching, isMutated });
    } else if (key !== 'signature' && key !== 'columnList') {
      scansIn(node, /^resolved/.test(key) && !PASSING_FILTERS.test(key) ? [] : reaching, found);
    }
  }
  return found;
}

/** The table scans of a resolved statement, each with the columns that are used and the filters that reach it. */
export function scansOf(statement: Message): Scan[] {
  const used = columnsUsed(statement);
  return scansIn(statement).map((scan) => ({
    ...scan,
    columns: scan.columns.filter(({ columnId }) => used.has(columnId)),
  }));
}

/** Whether it compares the bare column with constants. */
function prunes(condition: Message, columnId: string | undefined): boolean {
  if (nodesOf(condition, 'resolvedSubqueryExprNode').length) return false;
  if (condition.resolvedColumnRefNode) return condition.resolvedColumnRefNode.column.columnId === columnId;
  const { name = '', operands } = callOf(condition);
  return !referencesIn(condition).length || (PRUNING.test(name) && operands.every((part) => prunes(part, columnId)));
}

/** The condition, with its column as the parameter `@partition`. */
function overParameter(tree: Message): Message {
  if (typeof tree !== 'object' || tree instanceof Uint8Array) return tree;
  if (Array.isArray(tree)) return tree.map(overParameter);
  const reference = tree.resolvedColumnRefNode;
  if (reference) return { resolvedParameterNode: { parent: reference.parent, name: 'partition' } };
  return Object.fromEntries(Object.entries(tree).map(([key, node]) => [key, overParameter(node)]));
}

/** The filters by which a scan leaves partitions out. */
export function partitionFilters({ columns, filters }: Scan, table: Table): Message[] {
  const columnId = columns.find(({ name }) => name === table.timePartitioning?.field)?.columnId;
  return filters.filter((condition) => columnId && prunes(condition, columnId));
}

async function rowsRead(scan: Scan, table: Table, rows: Row[]): Promise<Row[]> {
  const { fields } = table.schema;
  const at = fields.findIndex(({ name }) => name === table.timePartitioning?.field);
  const conditions: string[] = [];
  for (const filter of partitionFilters(scan, table)) {
    const { sql } = await call('BuildSql', { ...scope([]), resolvedExpression: overParameter(filter) });
    conditions.push(`(${sql.replace(/@`?partition`?/g, 'moment')})`);
  }
  if (!conditions.length) return rows;
  const partition = `if(extract(year from moment) not between 1960 and 2159, 'outside',
    cast(date_trunc(date(moment), ${table.timePartitioning?.type}) as string))`;
  const { content } = await call('EvaluateQuery', {
    sql: `select ${partition}, ${conditions.join(' and ')} from t`,
    ...scope([{ name: 't', column: [{ name: 'moment', type: zetaType(fields[at]) }] }]),
    tableContent: { t: { tableData: { row: rows.map(({ cell }) => ({ cell: [cell[at]] })) } } },
  });
  const answers: Row[] = content.tableData.row;
  const partitionOf = ({ cell }: Row) => restValue(cell[0], { name: '', type: 'STRING' });
  const read = new Set(answers.filter(({ cell }) => cell[1].boolValue).map(partitionOf));
  return rows.filter((_, row) => read.has(partitionOf(answers[row])));
}

/** Pruning takes calls of its own, so small tables count whole. */
export const isWorthPruning = (table: Table, rows: Row[]) => Boolean(table.timePartitioning) && rows.length > 100;

export function sizeOfRows({ schema: { fields } }: Table, rows: Row[]): number {
  return rows.reduce((sum, { cell }) => fields.reduce((bytes, field, at) => bytes + sizeOf(cell[at], field), sum), 0);
}

/** Google's q + t. In q, a cell counts once, however often the statement scans it. */
export async function bytesRead(scans: Scan[], table: Table, rows: Row[]): Promise<number> {
  const counted = table.schema.fields.map(() => new Set<Row>());
  let bytes = 0;
  for (const scan of scans) {
    const read = isWorthPruning(table, rows) ? await rowsRead(scan, table, rows) : rows;
    if (scan.isMutated) bytes += sizeOfRows(table, read);
    for (const [at, field] of table.schema.fields.entries()) {
      if (!scan.columns.some(({ name }) => name === field.name)) continue;
      for (const row of read) if (!counted[at].has(row) && counted[at].add(row)) bytes += sizeOf(row.cell[at], field);
    }
  }
  return bytes;
}
