/** Copies the wanted columns of a source table, so that they can be read more than once and always show one state. */
import { required } from '../../model/errors.ts';
import { type ColumnType, isDecimal } from '../../model/types.ts';
import type { ForeignColumn, Scratch, Workspace } from '../../sql/engine.ts';
import { cast, converted, nullOf, zoned } from '../../sql/expressions.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import type { SourceWorkspace } from '../../sql/source.ts';
import { columnValue, type Relation, type SourceColumn } from '../typing/relation.ts';

export interface TableColumn extends SourceColumn, ForeignColumn {
  /** Whether the column is a decimal that was copied as text, and so may hold `NaN`. */
  mayBeNaN?: boolean;
}

/** A table's rows. Until they have been copied from another database, their `home` can only be read. */
export interface TableRelation<Home extends SourceWorkspace = Workspace> extends Omit<Relation, 'home'> {
  home: Home;
  columns: TableColumn[];
}

/** A query of the columns at `headers`, as `c0`, `c1`, … One of a type that we cannot store is null, and is refused later. */
function chosen({ rows, columns }: TableRelation<SourceWorkspace>, headers: number[]): Sql {
  const values = headers.map((header, at) => {
    const column = columns[header];
    return sql`${column?.type ? columnValue(column) : nullOf('text')} as ${raw(`c${at}`)}`;
  });
  return sql`select ${list(values)} from (${rows}) as delivered`;
}

function inCopy({ columns }: TableRelation<SourceWorkspace>, headers: number[]): TableColumn[] {
  return columns.map((column, header) => ({ ...column, field: `c${headers.indexOf(header)}`, read: (value) => value }));
}

/** Copies some of a relation's columns into a work table in the same database. */
export function copied(relation: TableRelation, headers: number[]): TableRelation {
  const rows = sql`select * from ${relation.home.stage('source', chosen(relation, headers))}`;
  return { ...relation, rows, columns: inCopy(relation, headers) };
}

function fromCell(cell: Sql, type: ColumnType = 'text'): Sql {
  if (type === 'binary') return sql`unhex(${cell})`;
  if (type === 'timestamptz') return zoned(cast(cell, 'timestamp'), 'UTC');
  return converted(cell, 'text', type, 'UTC');
}

async function appended(home: SourceWorkspace, query: Sql, width: number, scratch: Scratch): Promise<Sql> {
  const { batches } = await home.query(query, { untrusted: true });
  return sql`select * from ${await scratch.append(width, batches)}`;
}

/** Copies some of a relation's columns into the in-memory DuckDB. The rows pass through Node one batch at a time. */
export async function landed(
  relation: TableRelation<SourceWorkspace>,
  headers: number[],
  scratch: Scratch,
): Promise<TableRelation> {
  const { home } = relation;
  const query = chosen(relation, headers);
  const columns = inCopy(relation, headers);
  const types = headers.map((header, at) => {
    const described = required(relation.columns[header], 'a column');
    return { name: `c${at}`, type: described.type ?? 'text', described };
  });
  if (home.scratch) {
    const received = await scratch.receive(home.scratch, query, types);
    return { ...relation, home: scratch, columns, rows: sql`select * from ${received}` };
  }
  return {
    ...relation,
    home: scratch,
    rows: await (home.send?.(query, types, scratch) ?? appended(home, query, types.length, scratch)),
    columns: columns.map((column) => ({
      ...column,
      read: (cell) => fromCell(cell, column.type),
      mayBeNaN: isDecimal(column.type ?? 'text'),
    })),
    isCostly: true,
  };
}
