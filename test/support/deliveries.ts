import { join } from 'node:path';
import { openDuckDb } from '../../src/engines/duckdb/index.ts';
import { fileInput } from '../../src/sources/files/index.ts';
import { asText } from '../../src/sql/expressions.ts';
import { list, raw, sql } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { folderWith } from './database.ts';

export const embedded = await openDuckDb(':memory:', { wait: 0, notice() {} });

export function saved(name, content) {
  return join(folderWith({ [name]: content }), name);
}

/** Types every column of a delivery. `columns` adds to the requests by header; `id` is the key. */
export async function typedBy(delivery, { columns = {}, settings = {} } = {}) {
  const requests = delivery.headers.map((name, header) => ({
    header,
    name,
    role: name === 'id' ? 'key' : 'value',
    text: settings,
    ...columns[name],
  }));
  if (!requests.length) return { headers: [], types: [], rows: [] };
  const typed = await delivery.select(requests);
  const texts = typed.columns.map(({ type }, at) => sql`${asText(raw(`c${at}`), type)} as ${raw(`c${at}`)}`);
  const rows = await allRows(delivery.home, sql`select ${list(texts)} from (${typed.rows}) as typed`);
  await delivery.confirmUnchanged?.();
  return { headers: delivery.headers, types: typed.columns.map(({ type }) => type), rows: rows.map(Object.values) };
}

/** Opens an input on the embedded engine, for as long as `work` takes. */
export async function withDelivery(input, options, work) {
  const { settings = {}, expectedHeaders = ['id'], timezone = 'UTC', notice = () => {} } = options;
  const target = await embedded.workspace();
  const scratch = async () => target.scratch;
  try {
    return await work(
      await input.open({ target, hasSnapshots: true, scratch, settings, expectedHeaders, timezone, notice }),
    );
  } finally {
    await target.close();
    await input.dispose?.();
  }
}

export function read(input, options = {}) {
  return withDelivery(input, options, (delivery) => typedBy(delivery, options));
}

export function readFile(name, content, options) {
  return read(fileInput(saved(name, content)), options);
}

/** A Parquet file of a query's rows. */
export async function parquetOf(query, name = 'rows.parquet', { folder = folderWith(), rowsInGroup = 122_880 } = {}) {
  const path = join(folder, name);
  await embedded.write(raw(`copy (${query}) to '${path}' (format parquet, row_group_size ${rowsInGroup})`));
  return path;
}
