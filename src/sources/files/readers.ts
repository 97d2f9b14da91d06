/** Picks the reader for a file's format. */
import { sql } from '../../sql/fragment.ts';
import type { Delivery, Reading } from '../delivery.ts';
import { type Format, formatOf } from './format.ts';
import { givenHeader } from './header.ts';
import { deliveryOf, type FileRelation } from './relation.ts';
import type { FileSource } from './source.ts';
import { writtenTo } from './temporary-copy.ts';
import { bytesOf, isGzipped } from './text.ts';

/** A file's rows, either as a relation to be combined with other files or as a delivery of their own. */
export interface OpenedFile {
  relation(): Promise<FileRelation>;
  delivery(): Promise<Delivery>;
}

async function unpacked(source: FileSource, reading: Reading): Promise<string> {
  if (!(await isGzipped(source))) return source.path();
  return writtenTo(await (await reading.scratch()).temporaryFile('unpacked'), bytesOf(source));
}

async function relationOf(source: FileSource, format: Format, reading: Reading): Promise<FileRelation> {
  const { name } = source;
  if (format === 'parquet')
    return (await import('./parquet.ts')).parquetRelation(name, await unpacked(source, reading), reading);
  if (format === 'xlsx')
    return (await import('./xlsx/index.ts')).xlsxRelation(name, await unpacked(source, reading), reading);
  if (format.startsWith('json')) return (await import('./json/index.ts')).jsonRelation(source, reading);
  // What remains is an empty CSV file.
  return { name, home: await reading.scratch(), rows: sql`select 1 as nothing where false`, columns: [] };
}

export async function openFile(source: FileSource, reading: Reading): Promise<OpenedFile> {
  const format = await formatOf(source, reading.settings);
  const file = await openAs(format, source, reading);
  const hasHeaderRow = ['csv', 'tsv', 'xlsx'].includes(format) && !givenHeader(reading.settings);
  return { ...file, delivery: async () => ({ ...(await file.delivery()), hasHeaderRow }) };
}

/** Each reader is imported when it is needed, so that a command starts fast. */
async function openAs(format: Format, source: FileSource, reading: Reading): Promise<OpenedFile> {
  if (format === 'csv' || format === 'tsv') {
    const { csvDelivery, csvRelation, openCsv } = await import('./csv/index.ts');
    const file = await openCsv(source, reading, format === 'tsv');
    if (file) {
      // Rows without a key must be removed before they are typed, so DuckDB cannot type them as it reads.
      const delivery = async () =>
        reading.settings.rejects ? deliveryOf(await csvRelation(file), reading) : csvDelivery(file);
      return { relation: () => csvRelation(file), delivery };
    }
  }
  const relation = await relationOf(source, format, reading);
  return { relation: async () => relation, delivery: () => deliveryOf(relation, reading) };
}
