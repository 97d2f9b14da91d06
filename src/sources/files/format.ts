/** Tells a file's format from its name and its first bytes. */
import { RirekiError } from '../../model/errors.ts';
import type { FileSettings, InputFormat } from '../../model/settings.ts';
import type { FileSource } from './source.ts';
import { bytesOf, decoderFor } from './text.ts';

export type Format = Exclude<InputFormat, 'debezium'>;

const EXTENSIONS: Record<string, Format> = {
  csv: 'csv',
  tsv: 'tsv',
  tab: 'tsv',
  json: 'json',
  jsonl: 'jsonl',
  ndjson: 'jsonl',
  parquet: 'parquet',
  xlsx: 'xlsx',
};
const SIGNATURES: [hex: string, format: Format][] = [
  ['5041523115', 'parquet'],
  ['504b0304', 'xlsx'],
];
const UNREADABLE: [hex: string, what: string][] = [
  ['d0cf11e0', 'an old .xls workbook, or one with a password. Save it as .xlsx or CSV, with no password'],
  ['28b52ffd', 'compressed with zstd. Unpack it first, or use gzip'],
  ['fd377a585a', 'compressed with xz. Unpack it first, or use gzip'],
  ['425a6839314159', 'compressed with bzip2. Unpack it first, or use gzip'],
];

async function startOf(source: FileSource): Promise<Buffer> {
  for await (const bytes of bytesOf(source)) return bytes.subarray(0, 1024);
  return Buffer.alloc(0);
}

/** How the documents of a JSON file are laid out, given its first characters. The names are DuckDB's. */
export function jsonLayoutOf(start: string): 'array' | 'unstructured' | 'newline_delimited' {
  if (/^\s*\[\s*(?:[{\]]|null)/.test(start)) return 'array';
  return /^\s*\{\s*\n/.test(start) ? 'unstructured' : 'newline_delimited';
}

/**
 * Parquet and xlsx are known by their first bytes. For text, the name decides if the content agrees with it. Otherwise
 * the `input` setting does, then the name, and last the content. So a config's `input` does not break a `.json` file
 * that really is JSON.
 */
export async function formatOf(source: FileSource, { input, encoding }: FileSettings): Promise<Format> {
  const { name, fileName = name } = source;
  const start = await startOf(source);
  const hex = start.toString('hex', 0, 8);
  const unreadable = UNREADABLE.find(([signature]) => hex.startsWith(signature));
  if (unreadable) throw new RirekiError('bad_input', `${name} is ${unreadable[1]}.`);
  const signed = SIGNATURES.find(([signature]) => hex.startsWith(signature));
  if (signed) return signed[1];
  const extension = /\.(\w+)(?:\.gz)?$/i.exec(fileName)?.[1]?.toLowerCase() ?? '';
  const named = Object.hasOwn(EXTENSIONS, extension) ? EXTENSIONS[extension] : undefined;
  const text = decoderFor(encoding, { fatal: false }).decode(start, { stream: true });
  const looksLikeJson = /^\s*(?:\[\s*)?(?:\{\s*["}]|\]\s*$)/.test(text);
  const set = input === 'debezium' ? undefined : input;
  if (named && named.startsWith('json') === looksLikeJson) return named;
  return set ?? named ?? (looksLikeJson ? 'json' : 'csv');
}
