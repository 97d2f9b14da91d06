/** What a database's own catalog says about a user's tables. `rireki init` writes a config from it. */

import type { Cells } from './results.ts';
import { nameParts } from './text/names.ts';

/** All the tables of a schema, or one table. Either is named as users write it, such as `app` or `app.orders`. */
export type WantedTables = { schema: string } | { table: string };

export interface ForeignKey {
  columns: string[];
  /** The table that it refers to, which is in the same schema, and that table's columns in the order of `columns`. */
  table: string;
  referenced: string[];
}

export interface DeclaredTable {
  name: string;
  /** The parts before the name, such as `['app']`, with which `foreignTable` finds it. */
  schema: string[];
  kind: 'table' | 'view' | 'unreadable';
  columns: { name: string; isTime: boolean; isNullable: boolean }[];
  primaryKey?: string[];
  uniqueKeys: string[][];
  foreignKeys: ForeignKey[];
}

/** `schema` is empty for a table that was named without one. */
export function partsOf(wanted: WantedTables): { schema: string[]; table?: string } {
  if ('schema' in wanted) return { schema: nameParts(wanted.schema) };
  const parts = nameParts(wanted.table);
  return { schema: parts.slice(0, -1), table: parts.at(-1) };
}

/**
 * Builds the tables from the rows of two catalog queries, each ordered by the columns' positions.
 *
 *   columns:      table_schema, table_name, kind, column_name, is_time, is_nullable
 *   constraints:  table_name, constraint_id, kind (primary, unique or foreign), column_name, referenced_table, referenced_column
 *
 * `catalog` goes before each schema's name, if the user named one.
 */
export function tablesFromRows(columns: Cells[], constraints: Cells[], catalog: string[] = []): DeclaredTable[] {
  const tables = new Map<unknown, DeclaredTable>();
  for (const row of columns) {
    const table: DeclaredTable = tables.get(row.table_name) ?? {
      name: String(row.table_name),
      schema: [...catalog, String(row.table_schema)],
      kind: row.kind as DeclaredTable['kind'],
      columns: [],
      uniqueKeys: [],
      foreignKeys: [],
    };
    tables.set(row.table_name, table);
    table.columns.push({
      name: String(row.column_name),
      isTime: row.is_time === 'true',
      isNullable: row.is_nullable === 'true',
    });
  }
  const seen = new Map<string, ForeignKey>();
  for (const row of constraints) {
    const [table, id] = [tables.get(row.table_name), JSON.stringify([row.table_name, row.kind, row.constraint_id])];
    if (!table) continue;
    let key = seen.get(id);
    if (!key) {
      key = { columns: [], table: String(row.referenced_table), referenced: [] };
      seen.set(id, key);
      if (row.kind === 'primary') table.primaryKey = key.columns;
      else if (row.kind === 'unique') table.uniqueKeys.push(key.columns);
      else table.foreignKeys.push(key);
    }
    key.columns.push(String(row.column_name));
    key.referenced.push(String(row.referenced_column));
  }
  return [...tables.values()];
}
