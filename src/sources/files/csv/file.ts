import type { Scratch } from '../../../sql/engine.ts';
import { boolean } from '../../../sql/expressions.ts';
import { list, nothing, type Sql, sql, text } from '../../../sql/fragment.ts';
import type { Reading } from '../../delivery.ts';
import { refuseIfTooWide } from '../../typing/index.ts';
import { type FileSource, literalPath } from '../source.ts';
import { writtenTo } from '../temporary-copy.ts';
import { decoderFor, isGzipped, textOf } from '../text.ts';
import { type CsvLayout, csvLayout } from './layout.ts';
import { type CsvRow, csvRows } from './rows.ts';
import { TIDY_ROW_BYTES } from './tidy.ts';

/** A CSV file whose header is known, and whose rows are not yet checked. */
export interface CsvFile {
  name: string;
  home: Scratch;
  layout: CsvLayout;
  /** Its text from the header on, in UTF-8: the file itself, if it is just that. */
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

/** None if the file is empty. */
export async function openCsv(
  source: FileSource,
  reading: Reading,
  prefersTabs: boolean,
): Promise<CsvFile | undefined> {
  const { name } = source;
  const { encoding } = reading.settings;
  const home = await reading.scratch();
  const content = () => textOf(source, encoding);
  const layout = await csvLayout(name, content, { expectedHeaders: reading.expectedHeaders, prefersTabs });
  if (!layout) return undefined;
  const { grid, header, sample, delimiter } = layout;
  refuseIfTooWide(name, grid.names.length);
  for (const notice of grid.notices(
    name,
    sample.map(({ fields }) => fields),
  ))
    reading.notice(notice);
  const isDirect = !header.offset && decoderFor(encoding).encoding === 'utf-8' && !(await isGzipped(source));
  const path = isDirect
    ? await source.path()
    : await writtenTo(await home.temporaryFile('text.csv'), from(header.offset, content()));
  return { name, home, layout, path, rows: () => csvRows(name, content(), delimiter) };
}

interface Scan {
  /** Each is a name and a type, as in `c0: 'varchar'`. */
  columns: Sql[];
  /** Whether it is our own copy, which has no header. */
  isRewritten?: boolean;
  longestRow?: number;
  quotesEverything?: boolean;
}

/** Leaves the embedded engine nothing to guess, since its guesses misread files silently. */
export function scanOf(path: string, { delimiter }: CsvLayout, scan: Scan): Sql {
  const { columns, isRewritten = false, longestRow = TIDY_ROW_BYTES, quotesEverything = false } = scan;
  const lineBytes = longestRow + 2;
  return sql`select * from read_csv(${literalPath(path)}, columns = {${list(columns)}},
    auto_detect = false, strict_mode = true, hive_partitioning = false, compression = 'none',
    header = ${boolean(!isRewritten)}, ${isRewritten ? sql`new_line = '\\n',` : nothing}
    delim = ${text(delimiter)}, quote = '"', escape = '"', allow_quoted_nulls = ${boolean(quotesEverything)},
    max_line_size = ${lineBytes}, buffer_size = ${lineBytes * 4})`;
}
