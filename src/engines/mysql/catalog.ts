/** Reads `information_schema`, which shows a user only the tables and columns on which it has some privilege. */
import { RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';
import type { TableName } from '../../sql/binlog.ts';
import { type DeclaredTable, partsOf, tablesFromRows, type WantedTables } from '../../sql/declared.ts';
import { nameParts } from '../../sql/text/names.ts';
import type { Connection } from './connection.ts';
import { quoteName, quoteText } from './dialect.ts';

export const qualified = ({ database, name }: TableName) => `${quoteName(database)}.${quoteName(name)}`;

/** A condition on any of the catalog's views. */
export const isTable = ({ database, name }: TableName) =>
  `table_schema = ${quoteText(database)} and table_name = ${quoteText(name)}`;

/** A user's `name` or `database.name`, whose parts may be in backticks. */
export function tableNamed(connection: Connection, written: string): TableName {
  const parts = nameParts(written.replace(/`([^`"]+)`/g, '"$1"'));
  const [name = '', database = connection.settings.address.config.database] = parts.reverse();
  if (database && parts.length <= 2) return { database, name };
  const remedy = database ? '' : ', or name a database in the URL';
  throw new RirekiError('usage', `Write the MySQL table ${quoted(written)} as database.name${remedy}.`);
}

export interface TableColumns {
  /** Those that are read. A column that is declared INVISIBLE is among them, though `select *` leaves it out. */
  names: string[];
  hasInvisible: boolean;
  /** For one of MariaDB's system-versioned tables, the columns that say when each version of a row held. */
  period?: { start: string; end: string };
}

export async function columnsOf(connection: Connection, table: TableName): Promise<TableColumns> {
  const all = await connection.rows(`
    select column_name as name, extra as extra, generation_expression as expression
    from information_schema.columns where ${isTable(table)} order by ordinal_position`);
  const { kind } = await connection.row(
    `select table_type as kind from information_schema.tables where ${isTable(table)}`,
  );
  const [start, end] = ['ROW START', 'ROW END'].map((role) => all.find(({ expression }) => expression === role));
  const isInvisible = (column: (typeof all)[number]) => /invisible/i.test(String(column.extra));
  const read = all.filter((column) => !isInvisible(column) || (column !== start && column !== end));
  return {
    names: read.map(({ name }) => String(name)),
    hasInvisible: read.some(isInvisible),
    ...(kind === 'SYSTEM VERSIONED' && { period: { start: start?.name ?? 'row_start', end: end?.name ?? 'row_end' } }),
  };
}

/**
 * What to write after `from` in order to read a table. With `versions`, a system-versioned table gives its past rows too,
 * with their times as `row_start` and `row_end`, unless the user has named the columns that date them.
 */
export async function tableRows(
  connection: Connection,
  written: string,
  versions?: { validFrom?: string },
): Promise<string> {
  const table = tableNamed(connection, written);
  const { names, hasInvisible, period } = await columnsOf(connection, table);
  const selecting = (columns: string[], when = '') =>
    `(select ${columns.join(', ')} from ${qualified(table)}${when}) as ${quoteName(table.name)}`;
  if (period && versions && (versions.validFrom ?? period.start).toLowerCase() === period.start.toLowerCase()) {
    const values = names.filter((name) => name !== period.start && name !== period.end).map(quoteName);
    const times = Object.entries(period).map(
      ([end, name]) => `${quoteName(name)}${versions.validFrom ? '' : ` as row_${end}`}`,
    );
    return selecting([...values, ...times], ' for system_time all');
  }
  return hasInvisible ? selecting(names.map(quoteName)) : qualified(table);
}

export async function declaredTables(connection: Connection, wanted: WantedTables): Promise<DeclaredTable[]> {
  const isWanted =
    'table' in wanted
      ? isTable(tableNamed(connection, wanted.table))
      : `table_schema = ${quoteText(partsOf(wanted).schema.join('.'))}`;
  const kinds = await connection.rows(
    `select table_name as name, table_type as kind from information_schema.tables where ${isWanted}`,
  );
  const kindOf = new Map(kinds.map(({ name, kind }) => [name, kind]));
  const columns = await connection.rows(`
    select table_schema as table_schema, table_name as table_name, column_name as column_name,
      privileges as privileges, generation_expression as expression,
      if(data_type in ('date', 'datetime', 'timestamp'), 'true', 'false') as is_time,
      if(is_nullable = 'YES', 'true', 'false') as is_nullable
    from information_schema.columns where ${isWanted} order by table_name, ordinal_position`);
  const constraints = await connection.rows(`
    select table_name as table_name, index_name as constraint_id, if(index_name = 'PRIMARY', 'primary', 'unique') as kind,
      column_name as column_name, seq_in_index as place
    from information_schema.statistics where non_unique = 0 and ${isWanted} order by index_name, seq_in_index`);
  const references = await connection.rows(`
    select table_name as table_name, constraint_name as constraint_id, 'foreign' as kind, column_name as column_name,
      referenced_table_name as referenced_table, referenced_column_name as referenced_column
    from information_schema.key_column_usage where referenced_table_schema = table_schema and ${isWanted}
    order by constraint_name, ordinal_position`);
  const readable = new Set(columns.flatMap((row) => (/select/.test(String(row.privileges)) ? row.table_name : [])));
  // MariaDB adds the end of a version to each unique key of a system-versioned table. Current rows are unique without it.
  const ends = new Map(
    columns.flatMap((row) => (row.expression === 'ROW END' ? [[row.table_name, row.column_name]] : [])),
  );
  const isEnd = ({ table_name, column_name }: (typeof columns)[number]) =>
    kindOf.get(table_name) === 'SYSTEM VERSIONED' && column_name === (ends.get(table_name) ?? 'row_end');
  // An index with a part that is an expression does not make its columns unique.
  const onExpressions = constraints.filter(({ column_name }) => column_name === null);
  const isOnColumns = (part: (typeof columns)[number]) =>
    !onExpressions.some((other) => other.table_name === part.table_name && other.constraint_id === part.constraint_id);
  const kindFor = (name: string | null | undefined) =>
    !readable.has(name as string) ? 'unreadable' : /VIEW|SEQUENCE/.test(String(kindOf.get(name))) ? 'view' : 'table';
  return tablesFromRows(
    columns.map((row) => ({ ...row, kind: kindFor(row.table_name) })),
    [...constraints.filter((part) => isOnColumns(part) && !isEnd(part)), ...references],
  );
}
