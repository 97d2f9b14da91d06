import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { isTime, type NamedType, type StoredType } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { asText, cast } from '../../sql/expressions.ts';
import { readParquet } from '../../sql/files.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { Staging } from './address.ts';
import type { Call, Client } from './client.ts';
import { quoteName, quoteText, schemaName, typeName } from './dialect.ts';

/** A query of the embedded engine, whose rows are to be copied to Trino. */
export interface RowsToSend {
  scratch: Scratch;
  query: Sql;
  columns: NamedType[];
}

/** Trino takes statements of up to 1,000,000 characters. */
const STATEMENT_CHARACTERS = 800_000;

const typed = (value: string, { name, type }: NamedType) => `cast(${value} as ${typeName(type)}) as ${quoteName(name)}`;

/** Trino has no infinite times, and does not read the years before 1 as the embedded engine writes them. */
async function refuseEndlessTimes({ scratch, query, columns }: RowsToSend): Promise<void> {
  const endless = columns.flatMap(({ type }, at) => {
    const time = sql`c${at}`;
    return isTime(type)
      ? sql`case when ${time} < '0001-01-01' or ${time} = 'infinity' then ${asText(time, type)} end`
      : [];
  });
  if (!endless.length) return;
  const slots = list(columns.map((_, at) => sql`c${at}`));
  const [row] = await allRows(
    scratch,
    sql`select coalesce(${list(endless)}) as found from (${query}) as sent (${slots}) where found is not null limit 1`,
  );
  if (!row) return;
  throw new RirekiError(
    'bad_value',
    `Trino cannot hold the time ${row.found}. List it in null_values (--null-values), replace it in the source's query, or set its column's type to text.`,
  );
}

/** Queries that hold the rows as literals, or `undefined` if they would need more than `limit` characters. */
export async function asQueries({ scratch, query, columns }: RowsToSend, limit: number): Promise<string[] | undefined> {
  await refuseEndlessTimes({ scratch, query, columns });
  const parts: string[][] = [[]];
  let [total, inPart] = [0, 0];
  for await (const batch of (await scratch.query(query)).batches) {
    for (const row of batch) {
      const written = JSON.stringify(row).replaceAll("'", "''");
      total += written.length + 1;
      inPart += written.length + 1;
      if (total > limit || written.length > STATEMENT_CHARACTERS) return undefined;
      if (inPart > STATEMENT_CHARACTERS) {
        parts.push([]);
        inPart = written.length;
      }
      parts.at(-1)?.push(written);
    }
  }
  const values = columns.map((column, at) =>
    typed(column.type === 'binary' ? `from_hex(cells[${at + 1}])` : `cells[${at + 1}]`, column),
  );
  return parts.map(
    (rows) => `select ${values.join(', ')}
      from unnest(cast(json_parse('[${rows.join(',')}]') as array(array(varchar)))) as received (cells)`,
  );
}

/** Hive has no zone-aware type or UUID, and how it reads dates and times depends on the catalog's settings. */
const travelsAsText = (type: StoredType) => isTime(type) || type === 'hash' || type === 'json';

async function writeParquet({ scratch, query, columns }: RowsToSend, folder: string): Promise<string> {
  await mkdir(folder, { recursive: true }).catch((cause) => {
    throw new RirekiError('usage', `Cannot write to the Trino URL's staging_folder: ${messageOf(cause)}.`, { cause });
  });
  const slots = columns.map((_, at) => raw(`c${at}`));
  const values = columns.map(
    ({ type }, at) => sql`${(travelsAsText(type) ? asText : cast)(sql`c${at}`, type)} as c${at}`,
  );
  const file = join(folder, 'rows.parquet');
  await scratch.execute(
    sql`copy (select ${list(values)} from (${query}) as sent (${list(slots)})) to ${text(file)} (format parquet)`,
  );
  return String((await oneRow(scratch, sql`select count(*) as written from ${readParquet(file)}`)).written);
}

/** Writes the rows to the staging folder, and returns a query that reads them through a new Hive table, `name`. */
export async function asStagedFile(toSend: RowsToSend, client: Client, staging: Staging, name: string, call: Call) {
  const written = await writeParquet(toSend, join(staging.folder, name));
  const table = `${schemaName(staging)}.${quoteName(name)}`;
  const declared = toSend.columns.map(({ type }, at) => `c${at} ${typeName(travelsAsText(type) ? 'text' : type)}`);
  const location = quoteText(`${staging.location}/${name}`);
  const remedy = `Check that ${staging.location} is the cluster's name for ${staging.folder}: set staging_location in the Trino URL.`;
  const creation = `create table ${table} (${declared.join(', ')}) with (format = 'PARQUET', external_location = ${location})`;
  await client.createIn(schemaName(staging), creation, call).catch((cause) => {
    throw /location/i.test(messageOf(cause)) ? new RirekiError('database', `${messageOf(cause)}. ${remedy}`) : cause;
  });
  // A file that the cluster cannot see reads as no rows, which would pass for an empty extract.
  const seen = String((await client.rows(`select count(*) from ${table}`, call))[0]?.[0]);
  if (seen !== written) throw new RirekiError('database', `Trino sees ${seen} of ${written} staged rows. ${remedy}`);
  return `select ${toSend.columns.map((column, at) => typed(`c${at}`, column)).join(', ')} from ${table}`;
}
