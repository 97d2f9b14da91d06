import type { Batch } from '../../store/read/output/batch.ts';
import { delimited } from '../../store/read/output/text.ts';
import { printData } from './streams.ts';

/** Renames a record's members to snake case, as every column that we print is. */
export function snakeCased(record: object): Record<string, unknown> {
  const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [snakeCase(name), value]));
}

export async function printCsv(columns: string[], records: Record<string, unknown>[]): Promise<void> {
  const cell = (value: unknown) => (value == null ? null : typeof value === 'string' ? value : JSON.stringify(value));
  async function* batches(): AsyncIterable<Batch> {
    yield {
      columns: columns.map((name) => ({ name, type: 'text' })),
      rows: records.map((record) => columns.map((name) => cell(record[name]))),
    };
  }
  await printData(delimited(batches(), ','));
}
