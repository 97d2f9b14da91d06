/** Reads a Parquet file in place, with the types that it declares. */
import { messageOf, RirekiError } from '../../model/errors.ts';
import { hasRanges } from '../../model/types.ts';
import { ROWS_IN_CHUNK } from '../../sql/batches.ts';
import type { ForeignColumn, Workspace } from '../../sql/engine.ts';
import { converted } from '../../sql/expressions.ts';
import { literalPath, readParquet } from '../../sql/files.ts';
import { identifier, list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { Reading } from '../delivery.ts';
import { columnValue, type Relation, type SourceColumn } from '../typing/relation.ts';
import { refuseLongRows } from './long-rows.ts';

/** DuckDB renames the second of `id` and `ID` to `ID_1`. This restores the name, so that the clash is reported. */
async function withWrittenNames(
  columns: SourceColumn[],
  namesInFile: () => Promise<string[]>,
): Promise<SourceColumn[]> {
  const stem = (name: string) => name.replace(/_\d+$/, '');
  const names = new Set(columns.map(({ name }) => name.toLowerCase()));
  const isSuspect = (name: string) => stem(name) !== name && names.has(stem(name).toLowerCase());
  if (!columns.some(({ name }) => isSuspect(name))) return columns;
  const written = new Set(await namesInFile());
  return columns.map((column) =>
    isSuspect(column.name) && !written.has(column.name)
      ? { ...column, name: stem(column.name), field: column.name }
      : column,
  );
}

/** Under `flatten`, the fields of a struct become columns, as the properties of a JSON object do. */
async function withFlatStructs(home: Workspace, rows: Sql): Promise<Sql> {
  const columns = await home.describe(rows);
  const isStruct = ({ nativeType }: ForeignColumn) => /^STRUCT\(.*\)$/s.test(nativeType);
  if (!columns.some(isStruct)) return rows;
  const selected: Sql[] = [];
  for (const column of columns) {
    const value = sql`nested.${identifier(column.name)}`;
    if (!isStruct(column)) selected.push(value);
    else {
      for (const { name } of await home.describe(sql`select unnest(${value}) from (${rows}) as nested`)) {
        selected.push(sql`struct_extract(${value}, ${text(name)}) as ${identifier(`${column.name}.${name}`)}`);
      }
    }
  }
  return withFlatStructs(home, sql`select ${list(selected)} from (${rows}) as nested`);
}

/** The file's footer has each row group's range of a column, as text, unless its writer left that out. */
function withRowGroups(file: Sql, column: ForeignColumn): SourceColumn {
  if (!column.type || !hasRanges(column.type)) return column;
  const typed = (bound: Sql) => column.read(sql`try_cast(${bound} as ${raw(column.nativeType)})`);
  const rowGroups = sql`
    select ${typed(sql`stats_min_value`)} as lowest, ${typed(sql`stats_max_value`)} as highest,
      row_group_num_rows as row_count, true as is_in_file
    from parquet_metadata(${file}) where path_in_schema = ${text(column.name)}`;
  return { ...column, rowGroups };
}

export async function parquetRelation(name: string, path: string, reading: Reading): Promise<Relation> {
  const home = await reading.scratch();
  const file = literalPath(path);
  const stored = sql`select * from ${readParquet(path)}`;
  const described = await home.describe(stored).catch((cause: RirekiError) => {
    if (cause.code !== 'database' && cause.code !== 'bad_input') throw cause;
    const reason = messageOf(cause.cause ?? cause)
      .replace(/\n[\s\S]*/, '')
      .replace(/^[\w ]+ Error: /, '')
      .replaceAll(path, name);
    throw new RirekiError(
      'bad_input',
      `${name} is not a whole Parquet file (${reason}). Fetch it again, or name its format with --input.`,
      { cause },
    );
  });
  const { most } = await oneRow(
    home,
    sql`select max(row_group_bytes * least(1, ${ROWS_IN_CHUNK} / row_group_num_rows)) as most
      from parquet_metadata(${file}) where row_group_num_rows > 0`,
  );
  await refuseLongRows(name, home, Number(most));
  const rows = reading.settings.flatten ? await withFlatStructs(home, stored) : stored;
  const flat = rows === stored ? described : await home.describe(rows);
  const columns = await withWrittenNames(
    flat.map((column) => withRowGroups(file, column)),
    async () => (await allRows(home, sql`select name from parquet_schema(${file})`)).map((row) => String(row.name)),
  );
  async function locate(at: number, value: string): Promise<string | undefined> {
    const column = columns[at];
    if (!column?.type) return undefined;
    const written = converted(columnValue(column), column.type, 'text', reading.timezone);
    const [row] = await allRows(
      home,
      sql`select place from (select row_number() over () as place, ${written} as written from (${rows}) as delivered) as numbered
        where written = ${text(value)} limit 1`,
    );
    return row && `${name}, row ${row.place}`;
  }
  return { name, home, rows, columns, guessesTypes: true, locate };
}
