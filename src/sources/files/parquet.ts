import { messageOf, RirekiError } from '../../model/errors.ts';
import { converted } from '../../sql/expressions.ts';
import { sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { Reading } from '../delivery.ts';
import { columnValue, type Relation, type SourceColumn } from '../typing/relation.ts';
import { literalPath } from './source.ts';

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

export async function parquetRelation(name: string, path: string, reading: Reading): Promise<Relation> {
  const home = await reading.scratch();
  const file = literalPath(path);
  const rows = sql`select * from read_parquet(${file}, hive_partitioning = false)`;
  const described = await home.describe(rows).catch((cause: RirekiError) => {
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
  const columns = await withWrittenNames(described, async () =>
    (await allRows(home, sql`select name from parquet_schema(${file})`)).map((row) => String(row.name)),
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
