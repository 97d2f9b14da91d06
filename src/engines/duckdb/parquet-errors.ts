/**
 * Parquet files are read in place, so a damaged page is met by whichever statement first needs it. These are DuckDB's
 * messages for that. Many do not name the file, so the caller adds its name.
 */
import { RirekiError } from '../../model/errors.ts';

const UNSUPPORTED_CODEC = /Unsupported compression codec "(\w+)"/;
const DAMAGE = [
  /^Invalid Input Error: Failed to read file ".*": (.*(?:ompression|[Pp]age).*)/,
  /^Invalid Input Error: (Invalid string encoding) found in Parquet file/,
  /^IO Error: (Could not read enough bytes) from file ".*(?<!\.duckdb|\.wal|\.tmp)"/,
  /^Invalid Error: (don't know what type|TProtocolException|invalid TType|Variable-length int|Out of buffer)/,
  /^Invalid Error: (.*(?:GZIP|[Pp]age|Parquet).*)/,
];

export function parquetError(message: string, cause: unknown): RirekiError | undefined {
  const codec = UNSUPPORTED_CODEC.exec(message)?.[1];
  if (codec) {
    return new RirekiError(
      'bad_input',
      `the Parquet file is compressed with ${codec}, which cannot be read. Write it again with Snappy, zstd, gzip or LZ4_RAW.`,
      { cause },
    );
  }
  const reason = DAMAGE.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);
  if (!reason) return undefined;
  return new RirekiError('bad_input', `the Parquet file is damaged (${reason}). Fetch or export it again.`, { cause });
}
