import { randomUUID } from 'node:crypto';
import { chmod, open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, extname, join, resolve } from 'node:path';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { schemeOf } from '../../../model/locations.ts';
import type { Batch } from './batch.ts';
import { delimited, jsonArray, jsonLines } from './text.ts';

export type StreamFormat = 'csv' | 'tsv' | 'json' | 'jsonl' | 'xlsx';
export type OutputFormat = StreamFormat | 'parquet';

const FORMATS: OutputFormat[] = ['csv', 'tsv', 'json', 'jsonl', 'parquet', 'xlsx'];

export const GZIP = /\.gz$/i;

function unknownFormat(what: string): RirekiError {
  return new RirekiError('usage', `${what}. Rireki writes ${FORMATS.map((format) => `.${format}`).join(', ')}.`);
}

/** The format that the file's extension names. `fallback` is used if the extension is not a known one. */
export function formatOf(path: string, fallback?: OutputFormat): OutputFormat {
  const extension = extname(path.replace(GZIP, '')).slice(1).toLowerCase().replace('ndjson', 'jsonl');
  const format = FORMATS.find((known) => known === extension) ?? FORMATS.find((known) => known === fallback);
  if (GZIP.test(path) && (format === 'parquet' || format === 'xlsx')) {
    throw new RirekiError('usage', `${path}: a .${format} file is compressed already. Leave out the .gz.`);
  }
  if (format) return format;
  throw unknownFormat(`Cannot tell what to write from the name ${path}`);
}

export async function* encoded(
  batches: AsyncIterable<Batch>,
  format: StreamFormat,
): AsyncIterable<string | Uint8Array> {
  if (format === 'csv' || format === 'tsv') yield* delimited(batches, format === 'csv' ? ',' : '\t');
  else if (format === 'json') yield* jsonArray(batches);
  else if (format === 'jsonl') yield* jsonLines(batches);
  else if (format === 'xlsx') yield* (await import('./xlsx.ts')).workbook(batches);
  else throw unknownFormat(`Cannot stream ${format}`);
}

const REASONS: Record<string, string> = {
  ENOENT: 'its folder does not exist',
  ENOTDIR: 'its folder does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ENOSPC: 'the disk is full',
};

function cannotWrite(path: string, cause: unknown): unknown {
  if (!(cause instanceof Error && 'syscall' in cause && 'code' in cause)) return cause;
  if (schemeOf(path))
    return new RirekiError(
      'not_found',
      'Rireki writes only local files, not URLs. Name a file with --output, and then upload it.',
    );
  const reason = REASONS[String(cause.code)] ?? messageOf(cause);
  const code = cause.code === 'ENOENT' ? 'not_found' : 'bad_input';
  return new RirekiError(code, `Cannot write ${path}: ${reason}. Name another file with --output.`, { cause });
}

async function refuseDatabase(path: string): Promise<void> {
  const handle = await open(path);
  const { buffer } = await handle.read(Buffer.alloc(12), 0, 12, 0).finally(() => handle.close());
  if (buffer.toString('latin1', 8) !== 'DUCK' || !buffer.subarray(0, 8).some((byte) => byte < 9 || byte > 126)) return;
  throw new RirekiError('usage', `${path} is a database, and was not replaced. Name another file with --output.`);
}

/** `write` fills a draft beside the file, which takes its place only when complete. */
export async function replaceFile<T>(path: string, write: (draft: string) => Promise<T>): Promise<T> {
  const target = await realpath(path).catch(() => resolve(path));
  const draft = join(dirname(target), `.rireki-${randomUUID()}.tmp`);
  try {
    const existing = await stat(path).catch(() => undefined);
    // A pipe or a device is written directly, since renaming a draft would replace it.
    if (existing && !existing.isFile()) return await write(path);
    if (existing) await refuseDatabase(target);
    await writeFile(draft, '', { flag: 'wx', mode: existing?.mode });
    const outcome = await write(draft);
    if (existing) await chmod(draft, existing.mode);
    await rename(draft, target);
    return outcome;
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw cannotWrite(path, cause);
  }
}
