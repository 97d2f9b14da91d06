import { sql } from '../../sql/fragment.ts';
import type { Delivery, Reading } from '../delivery.ts';
import { typedDelivery } from '../typing/index.ts';
import type { Relation } from '../typing/relation.ts';
import { type Format, formatOf } from './format.ts';
import type { FileSource } from './source.ts';
import { writtenTo } from './temporary-copy.ts';
import { bytesOf, isGzipped } from './text.ts';

/** A file's rows: as a relation, to be put together with others, or as a delivery of their own. */
export interface OpenedFile {
  relation(): Promise<Relation>;
  delivery(): Delivery;
}

async function unpacked(source: FileSource, reading: Reading): Promise<string> {
  if (!(await isGzipped(source))) return source.path();
  return writtenTo(await (await reading.scratch()).temporaryFile('unpacked'), bytesOf(source));
}

async function relationOf(source: FileSource, format: Format, reading: Reading): Promise<Relation> {
  const { name } = source;
  if (format === 'parquet')
    return (await import('./parquet.ts')).parquetRelation(name, await unpacked(source, reading), reading);
  if (format === 'xlsx')
    return (await import('./xlsx.ts')).xlsxRelation(name, await unpacked(source, reading), reading);
  if (format.startsWith('json')) return (await import('./json.ts')).jsonRelation(source, reading);
  return { name, home: await reading.scratch(), rows: sql`select 1 as nothing where false`, columns: [] };
}

/** Each reader is imported when it is needed, so that a command starts fast. */
export async function openFile(source: FileSource, reading: Reading): Promise<OpenedFile> {
  const format = await formatOf(source, reading.settings);
  if (format === 'csv' || format === 'tsv') {
    const { csvDelivery, csvRelation, openCsv } = await import('./csv/index.ts');
    const file = await openCsv(source, reading, format === 'tsv');
    if (file) return { relation: () => csvRelation(file), delivery: () => csvDelivery(file, reading) };
  }
  const relation = await relationOf(source, format, reading);
  return { relation: async () => relation, delivery: () => typedDelivery(relation, reading) };
}
