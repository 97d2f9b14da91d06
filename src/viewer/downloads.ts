import { createReadStream } from 'node:fs';
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { type Cell, isNumber } from '../model/types.ts';
import type { Batch } from '../store/read/output/batch.ts';
import { encoded } from '../store/read/output/file.ts';
import { temporaryPrefix } from '../system/temporary.ts';
import type { ViewResult } from './views/view.ts';

const CONTENT_TYPES = {
  csv: 'text/csv; charset=utf-8',
  xlsx: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
};

export type Format = keyof typeof CONTENT_TYPES;
export const FORMATS = Object.keys(CONTENT_TYPES) as Format[];

const FORMULA = /^(?:\s*[=+\-@＝＋－＠]|[\t\r])/;
const NUMBER = /^-\d+(\.\d+)?$/;

/** A spreadsheet would run text that starts like a formula. An apostrophe keeps it text. */
const inert = (cell: string) => (FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell);

function withoutFormulas({ columns, rows }: Batch): Batch {
  const isSafe = columns.map(({ type }) => isNumber(type));
  return {
    columns: columns.map((column) => ({ ...column, name: inert(column.name) })),
    rows: rows.map((row) => row.map((cell, at): Cell => (cell === null || isSafe[at] ? cell : inert(cell)))),
  };
}

async function* contentOf(result: ViewResult, format: Format): AsyncIterable<string | Uint8Array> {
  async function* batches() {
    for await (const batch of result.batches()) yield format === 'csv' ? withoutFormulas(batch) : batch;
  }
  // Without a byte order mark, Excel reads CSV in the machine's own encoding.
  if (format === 'csv') yield '\ufeff';
  yield* encoded(batches(), format);
}

const LONGEST_SETTING = 32;

/** Says what a download holds, as in `bids_rows_at-2024-01-02_known-at-2024-03-01T09.30.00`, in a name that any system allows. */
export function fileName(table: string, { title: [word, settings = {}] }: ViewResult): string {
  const safe = (value: string) =>
    [...value]
      .slice(0, LONGEST_SETTING)
      .join('')
      .replace(/(?<=\d) (?=\d+:)/, 'T')
      .replaceAll(':', '.')
      .replace(/[^\p{L}\p{M}\p{N}.,+-]/gu, '-');
  const given = Object.entries(settings).flatMap(([name, value]) => (value ? `${name}-${safe(value)}` : []));
  return [table, word, ...given].join('_');
}

/**
 * The file is finished before any of it is sent: a failure cannot pass for a short result, and a paused download does
 * not hold the database.
 */
export async function download(
  result: ViewResult,
  name: string,
  format: Format,
  signal: AbortSignal,
): Promise<Response> {
  const folder = await mkdtemp(temporaryPrefix());
  const path = join(folder, 'result');
  const remove = () => rm(folder, { recursive: true, force: true });
  try {
    await writeFile(path, contentOf(result, format), { signal });
    const headers = {
      'Content-Type': CONTENT_TYPES[format],
      'Content-Length': String((await stat(path)).size),
      'Content-Disposition': `attachment; filename*=UTF-8''${encodeURIComponent(name).replaceAll("'", '%27')}.${format}`,
    };
    const file = createReadStream(path, { signal }).on('close', remove);
    return new Response(Readable.toWeb(file) as ReadableStream, { headers });
  } catch (error) {
    await remove();
    throw error;
  }
}
