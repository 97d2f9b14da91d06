import { RirekiError } from '../../model/errors.ts';
import { isTime, type StoredType } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { asText, cast, converted } from '../../sql/expressions.ts';
import { readParquet } from '../../sql/files.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { typeName } from './dialect.ts';
import type { Field } from './resources.ts';

const REST_NAMES: Record<string, string> = { int64: 'integer', float64: 'float', bool: 'boolean' };

const slot = (at: number) => raw(`c${at}`);

/** The type in which a value is uploaded. BigQuery loads every Parquet timestamp as zone-aware. */
function sent(type: StoredType): StoredType {
  if (type === 'timestamp') return 'timestamptz';
  return typeName(type) === 'string' ? 'text' : type;
}

/** The column of the table that the file is loaded into. */
export function fieldFor(type: StoredType, at: number): Field {
  const name = typeName(sent(type));
  return { name: `c${at}`, type: (REST_NAMES[name] ?? name).toUpperCase() };
}

/** Converts an uploaded column's value back to its original type. */
export function restored(type: StoredType, at: number): Sql {
  return type === 'timestamp' ? converted(slot(at), sent(type), type, 'UTC') : slot(at);
}

async function refuseTimesOutOfRange(scratch: Scratch, file: string, types: StoredType[]): Promise<void> {
  const outside = types.flatMap((type, at) => {
    const isHeld = sql`${slot(at)} >= '0001-01-01' and ${slot(at)} < '10000-01-01'`;
    return isTime(type) ? [sql`case when not (${isHeld}) then ${asText(slot(at), sent(type))} end`] : [];
  });
  if (!outside.length) return;
  const [row] = await allRows(
    scratch,
    sql`select coalesce(${list(outside)}) as found from ${readParquet(file)} where found is not null limit 1`,
  );
  if (!row) return;
  throw new RirekiError(
    'bad_value',
    `BigQuery cannot hold the time ${row.found}: its years run from 1 to 9999. Replace it in the source's query, or set its column's type to text.`,
  );
}

/** Writes a query's rows as a file with the columns `c0`, `c1`, … */
export async function writeParquet(scratch: Scratch, query: Sql, types: StoredType[]): Promise<string> {
  const file = await scratch.temporaryFile('upload.parquet');
  await scratch.execute(sql`
    copy (
      select ${list(types.map((type, at) => sql`${cast(slot(at), sent(type))} as ${slot(at)}`))}
      from (${query}) as given(${list(types.map((_, at) => slot(at)))})
    ) to ${text(file)} (format parquet)`);
  await refuseTimesOutOfRange(scratch, file, types);
  return file;
}
