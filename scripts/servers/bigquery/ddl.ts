// ZetaSQL analyses definitions, but keeps no tables: this applies them.
import { checkCreate, countMetadataUpdate } from './access.ts';
import { invalid, Refusal } from './errors.ts';
import { declared, type Evaluator } from './evaluator.ts';
import { locate } from './names.ts';
import { callOf, checkTable, nodesOf } from './rules.ts';
import { change, createDataset, type Dataset, datasets, findTable, nameOf, type Table, tableAt } from './storage.ts';
import { Cursor, commaSeparated, is, partsOf, type Token, textOf, tokensOf } from './tokens.ts';
import { type Field, fieldOf, restValue } from './values.ts';
import { call, type Message, scope } from './zetasql.ts';

type Shape = Omit<Table, 'tableReference' | 'rows'>;

const shapes = new Map<string, Shape>();

function definedField({ name, type, annotations = {} }: Message): Field {
  const digits = annotations.typeParameters?.numericTypeParameters;
  const description = annotations.optionList?.find((option: Message) => option.name === 'description');
  return {
    ...fieldOf(name, type),
    ...(annotations.notNull && { mode: 'REQUIRED' }),
    ...(digits && { precision: digits.precision, scale: digits.scale ?? '0' }),
    description: nodesOf(description, 'stringValue')[0],
  };
}

function partitioningOf(expression: Message, clauses: string): Table['timePartitioning'] {
  const { name, operands } = callOf(expression);
  const column = (name ? operands[0] : expression).resolvedColumnRefNode?.column;
  const isAllowed = name
    ? /^date$|^(date|datetime|timestamp)_trunc$/.test(name)
    : column?.type.typeKind === 'TYPE_DATE';
  if (!column || !isAllowed) throw invalid('PARTITION BY expression must be a date column, DATE(…) or …_TRUNC(…).');
  return { field: column.name, type: /_trunc\(.*?, *(hour|month|year)\)/i.exec(clauses)?.[1].toUpperCase() ?? 'DAY' };
}

/** What the clauses after a table's name define. Without a list of columns, it has those of its query. */
async function shapeOf(clauses: string, ofQuery?: Field[]): Promise<Shape> {
  const key = clauses + JSON.stringify(ofQuery);
  if (!shapes.has(key)) {
    const { resolvedStatement } = await call('Analyze', {
      sqlStatement: `create table t ${clauses} ${ofQuery ? 'as select * from result' : ''}`,
      ...scope(ofQuery ? [declared('result', ofQuery)] : [], { isDdl: true }),
    });
    const [[partition] = []] = nodesOf(resolvedStatement, 'partitionByList');
    const [cluster] = nodesOf(resolvedStatement, 'clusterByList');
    shapes.set(key, {
      schema: { fields: nodesOf(resolvedStatement, 'columnDefinitionList')[0].map(definedField) },
      timePartitioning: partition && partitioningOf(partition, clauses),
      clustering: cluster && { fields: cluster.map((key: Message) => key.resolvedColumnRefNode.column.name) },
    });
  }
  return structuredClone(shapes.get(key) as Shape);
}

async function expiryIn(clauses: Token[], evaluator: Evaluator): Promise<string | undefined> {
  const start = clauses.findIndex((token) => token.depth === 0 && is(token, 'options'));
  const options = start < 0 ? [] : commaSeparated(clauses.slice(start + 2, -1), 1);
  const expiry = options.find(([name]) => is(name, 'expiration_timestamp'));
  if (!expiry) return undefined;
  const { fields, rows } = await evaluator.query(tokensOf(`select unix_millis(${textOf(expiry.slice(2))})`));
  return restValue(rows[0].cell[0], fields[0]);
}

export function addTable(dataset: Dataset, table: Table, { replaces = false } = {}): void {
  checkCreate(dataset);
  checkTable(table);
  const existing = findTable(dataset, table.tableReference.tableId);
  if (existing && !replaces) throw new Refusal('duplicate', `Already Exists: Table ${nameOf(table)}`);
  if (existing && !existing.view !== !table.view) throw invalid(`${nameOf(table)} is of another type.`);
  const layout = (of: Table) => JSON.stringify([of.timePartitioning, of.clustering]);
  if (existing && layout(existing) !== layout(table)) {
    throw invalid('Cannot replace a table with a different partitioning spec. Instead, DROP the table.');
  }
  const now = String(Date.now());
  countMetadataUpdate(Object.assign(table, { creationTime: now, lastModifiedTime: now, before: existing }));
  dataset.tables.set(table.tableReference.tableId, table);
}

async function defined(kind: string, tokens: Token[], blank: Table, evaluator: Evaluator): Promise<Table> {
  const as = tokens.findIndex((token) => token.depth === 0 && is(token, 'as'));
  const [clauses, query] = as < 0 ? [tokens] : [tokens.slice(0, as), tokens.slice(as + 1)];
  const base = { ...blank, expirationTime: await expiryIn(clauses, evaluator) };
  if (query && kind === 'view') {
    return { ...base, schema: { fields: await evaluator.forViews().describe(query) }, view: { query: textOf(query) } };
  }
  if (query && !is(clauses[0], '(')) {
    const { fields, rows } = await evaluator.query(query);
    return { ...base, ...(await shapeOf(textOf(clauses), fields)), rows };
  }
  const table = { ...base, ...(await shapeOf(textOf(clauses))) };
  return query ? { ...table, rows: await evaluator.rowsFor(table, query) } : table;
}

async function create(cursor: Cursor, evaluator: Evaluator): Promise<void> {
  const replaces = cursor.takes('or replace');
  const kind = ['table', 'view', 'schema'].find((word) => cursor.takes(word));
  const mayExist = cursor.takes('if not exists');
  if (!kind) throw invalid('The stand-in creates only permanent tables, views and schemas.');
  if (kind === 'schema') {
    const [datasetId, projectId = evaluator.place.project] = cursor.path().toReversed();
    if (mayExist && datasets.has(`${projectId}:${datasetId}`)) return;
    return createDataset({ datasetReference: { projectId, datasetId }, location: evaluator.place.location });
  }
  const { dataset, id } = locate(cursor.path(), evaluator.place);
  if (mayExist && findTable(dataset, id)) return;
  const blank = { tableReference: { ...dataset.datasetReference, tableId: id }, schema: { fields: [] }, rows: [] };
  const table = await defined(kind, cursor.rest, blank, evaluator);
  if (!mayExist || !findTable(dataset, id)) addTable(dataset, table, { replaces });
}

function drop(cursor: Cursor, evaluator: Evaluator): void {
  const kind = ['table', 'view'].find((word) => cursor.takes(word));
  const mayBeMissing = cursor.takes('if exists');
  const { dataset, id } = locate(cursor.path(), evaluator.place);
  if (!kind || cursor.rest.length) throw invalid('The stand-in drops only a table or a view.');
  if (mayBeMissing && !findTable(dataset, id)) return;
  const table = tableAt(dataset, id);
  if ((kind === 'view') !== Boolean(table.view)) throw invalid(`Cannot drop ${nameOf(table)}: it is not a ${kind}.`);
  dataset.tables.delete(id);
}

async function alter(cursor: Cursor, evaluator: Evaluator): Promise<void> {
  const { dataset, id } = locate(cursor.path(), evaluator.place);
  const table = tableAt(dataset, id);
  countMetadataUpdate(table);
  for (const action of commaSeparated(cursor.rest, 0).map((tokens) => new Cursor(tokens))) {
    if (action.takes('drop column')) {
      const at = table.schema.fields.findIndex(({ name }) => name === partsOf(action.rest[0])[0]);
      if (at < 0) throw invalid(`Column not found: ${textOf(action.rest)}`);
      change(table, {
        schema: { fields: table.schema.fields.toSpliced(at, 1) },
        rows: table.rows.map(({ cell }) => ({ cell: cell.toSpliced(at, 1) })),
      });
      continue;
    }
    if (!action.takes('add column')) throw invalid('The stand-in alters a table only by adding or dropping columns.');
    const mayExist = action.takes('if not exists');
    const [field] = (await shapeOf(`(${textOf(action.rest)})`)).schema.fields;
    if (mayExist && table.schema.fields.some(({ name }) => name.toLowerCase() === field.name.toLowerCase())) continue;
    if (field.mode === 'REQUIRED') throw invalid('Cannot add required fields to an existing schema.');
    const schema = { fields: [...table.schema.fields, field] };
    checkTable({ ...table, schema });
    change(table, { schema, rows: table.rows.map(({ cell }) => ({ cell: [...cell, {}] })) });
  }
}

/** The policies belong to this table, and so are lost when it is replaced. */
function setRowAccessPolicies(cursor: Cursor, evaluator: Evaluator, hasRowAccessPolicies: boolean): void {
  if (hasRowAccessPolicies) cursor.path();
  cursor.takes('on');
  const { dataset, id } = locate(cursor.path(), evaluator.place);
  Object.assign(tableAt(dataset, id), { hasRowAccessPolicies });
}

export async function define(statement: Token[], evaluator: Evaluator): Promise<void> {
  if (evaluator.transaction) throw invalid('DDL statements on permanent entities are not supported in a transaction.');
  const cursor = new Cursor(statement);
  if (cursor.takes('create row access policy')) return setRowAccessPolicies(cursor, evaluator, true);
  if (cursor.takes('drop all row access policies')) return setRowAccessPolicies(cursor, evaluator, false);
  if (cursor.takes('create')) return create(cursor, evaluator);
  if (cursor.takes('drop')) return drop(cursor, evaluator);
  if (cursor.takes('alter table')) return alter(cursor, evaluator);
  throw invalid('The stand-in alters only tables.');
}
