import { open } from 'node:fs/promises';
import type { Scratch } from '../../../sql/engine.ts';
import { boolean } from '../../../sql/expressions.ts';
import { literalPath } from '../../../sql/files.ts';
import { list, nothing, type Sql, sql, text } from '../../../sql/fragment.ts';
import type { Reading } from '../../delivery.ts';
import { refuseIfTooWide } from '../../typing/index.ts';
import { notesWarning, TAIL_ROWS } from '../footer.ts';
import type { FileSource } from '../source.ts';
import { writtenTo } from '../temporary-copy.ts';
import { decoderFor, isGzipped, textOf } from '../text.ts';
import { type CsvLayout, csvLayout, hasHeaderRow } from './layout.ts';
import { REGULAR_ROW_BYTES } from './regular.ts';
import { type CsvRow, csvRows } from './rows.ts';

const TAIL_BYTES = 16 * 1024;

/** A CSV file whose header is known, and whose rows are not yet checked. */
export interface CsvFile {
  name: string;
  reading: Reading;
  home: Scratch;
  layout: CsvLayout;
  /** A file of its text from the header on, in UTF-8. It is the original if that needs no change. */
  path: string;
  /** Every row of the original, from its first line. */
  rows(): AsyncIterable<Iterable<CsvRow>>;
}

async function* from(offset: number, pieces: AsyncIterable<string>): AsyncIterable<string> {
  let skipped = 0;
  for await (const piece of pieces) {
    yield piece.slice(Math.max(0, offset - skipped));
    skipped += piece.length;
  }
}

/** The last whole rows of a file, as text. */
async function tailOf({ path, layout }: CsvFile): Promise<string> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const length = Math.min(size, TAIL_BYTES);
    const tail = (await file.read(Buffer.alloc(length), 0, length, size - length)).buffer.toString();
    if (length === size) return tail;
    // A line starts a row, rather than continuing a quoted field, if an even number of quotes follow its start.
    const lines = tail.split('\n').slice(1);
    const isOdd = (text: string) => layout.usesQuotes && text.split('"').length % 2 === 0;
    return lines.slice(isOdd(lines.join()) ? lines.findIndex(isOdd) + 1 : 0).join('\n');
  } finally {
    await file.close();
  }
}

/** Looks only at the end of the file, so that a regular file need not be split into rows. */
async function warnOfNotes(file: CsvFile): Promise<void> {
  const { name, layout, reading } = file;
  const last: string[][] = [];
  for await (const batch of csvRows(name, [await tailOf(file)], layout)) {
    for (const { cells } of batch) last.push(cells);
  }
  const warning = notesWarning(name, layout.sample[0]?.cells, last.slice(-TAIL_ROWS));
  if (warning) reading.notice(warning);
}

/** Returns undefined if the file is empty. */
export async function openCsv(
  source: FileSource,
  reading: Reading,
  prefersTabs: boolean,
): Promise<CsvFile | undefined> {
  const { name } = source;
  const { encoding, footer } = reading.settings;
  const home = await reading.scratch();
  const content = () => textOf(source, encoding);
  const layout = await csvLayout(name, content, reading, prefersTabs);
  if (!layout) return undefined;
  const { grid, header, sample } = layout;
  refuseIfTooWide(name, grid.names.length);
  const firstRows = sample.map(({ cells }) => cells);
  for (const notice of grid.notices(name, firstRows)) reading.notice(notice);
  const isDirect = !header.offset && decoderFor(encoding).encoding === 'utf-8' && !(await isGzipped(source));
  const path = isDirect
    ? await source.path()
    : await writtenTo(await home.temporaryFile('text.csv'), from(header.offset, content()));
  const file = { name, reading, home, layout, path, rows: () => csvRows(name, content(), layout) };
  if (footer === undefined) await warnOfNotes(file);
  return file;
}

interface Scan {
  /** Each is a name and a type, as in `c0: 'varchar'`. */
  columns: Sql[];
  /** Whether the file is the copy that rewrite.ts makes, which has standard quotes and no header. */
  isRewritten?: boolean;
  longestRow?: number;
  quotesEverything?: boolean;
}

/** A query that reads a regular file. It sets every option, because DuckDB's guesses misread files silently. */
export function scanOf(path: string, layout: CsvLayout, scan: Scan): Sql {
  const { columns, isRewritten = false, longestRow = REGULAR_ROW_BYTES, quotesEverything = false } = scan;
  const lineBytes = longestRow + 2;
  const quote = text(isRewritten || layout.usesQuotes ? '"' : '');
  return sql`select * from read_csv(${literalPath(path)}, columns = {${list(columns)}},
    auto_detect = false, strict_mode = true, hive_partitioning = false, compression = 'none',
    header = ${boolean(!isRewritten && hasHeaderRow(layout))}, ${isRewritten ? sql`new_line = '\\n',` : nothing}
    delim = ${text(layout.delimiter)}, quote = ${quote}, escape = ${quote}, allow_quoted_nulls = ${boolean(quotesEverything)},
    max_line_size = ${lineBytes}, buffer_size = ${lineBytes * 4})`;
}
