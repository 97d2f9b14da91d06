/** Reads any CSV file row by row, and writes its data again as regular CSV. This decides what a file means. */
import { RirekiError } from '../../../model/errors.ts';
import { counted, quoted } from '../../../model/words.ts';
import { Footer } from '../footer.ts';
import { RowMeter, refuseLongRows } from '../long-rows.ts';
import type { CsvFile } from './file.ts';
import { type CsvLayout, fieldAt, hasHeaderRow } from './layout.ts';
import { mayQuoteEverything } from './regular.ts';
import { type CsvRow, inQuotes, isQuoted, swallowsRows } from './rows.ts';

/** What DuckDB must be told in order to read the copy. It is known once the last row is written. */
export interface CopyFacts {
  longestRow: number;
  quotesEverything: boolean;
}

function wrongFieldCount(place: string, layout: CsvLayout, { fields }: CsvRow): RirekiError {
  const { delimiter, header } = layout;
  const remedies = [
    fields.length > header.fields.length
      ? `Put a value that holds ${quoted(delimiter)} in quotes.`
      : 'Complete the row or remove it, and check that the file is not cut short.',
    hasHeaderRow(layout) ? '' : ' If the columns have changed, give their names again with --header.',
    fields.length < header.fields.length ? ' If it is a note under the table, leave it out with --footer.' : '',
  ];
  return new RirekiError(
    'bad_input',
    `${place}: the row has ${counted(fields.length, 'field')}, but the header has ${header.fields.length}: ${quoted(fields.join(delimiter))}. ${remedies.join('')}`,
  );
}

function badQuotes(place: string, problem: string): RirekiError {
  return new RirekiError(
    'bad_input',
    `${place}: ${problem}. If quotes are ordinary characters in this file, use --quote none. Otherwise put the field in quotes, and write a quote inside it twice ("").`,
  );
}

/** Many writers of TSV never quote, and a value seldom holds both tabs and line breaks. So TSV is refused. */
function reportSwallowedRows({ name, layout, reading }: CsvFile, row: CsvRow): void {
  const message = `${name}, line ${row.line}: a quoted field runs on to line ${row.lastLine}, but each of these lines looks like a whole row. If quotes are ordinary characters in this file, use --quote none; if this is one value, use --quote double.`;
  if (layout.delimiter === '\t') throw new RirekiError('bad_input', message);
  reading.notice(message);
}

/** Yields the named columns of the rows of data, with no header. Refuses a row that does not fit the header. */
export async function* rewritten(file: CsvFile, facts: CopyFacts): AsyncIterable<string> {
  const { name, layout, reading } = file;
  const { delimiter, header, grid, width } = layout;
  const placeOf = ({ line }: CsvRow) => `${name}, line ${line}`;
  const fewest = (grid.places.at(-1) ?? 0) + 1;
  const footer = new Footer<CsvRow>(reading.settings.footer);
  const meter = new RowMeter();
  let looksForStrayQuotes = reading.settings.quote === undefined;

  function lineOf(row: CsvRow): string {
    const { cells, problem } = row;
    if (problem) throw badQuotes(placeOf(row), problem);
    if (!grid.isData(cells)) return '';
    if (looksForStrayQuotes && row.lastLine > row.line) {
      looksForStrayQuotes = !swallowsRows(row.fields.join(delimiter), delimiter, width);
      if (!looksForStrayQuotes) reportSwallowedRows(file, row);
    }
    if (cells.length < fewest || cells.length > width) throw wrongFieldCount(placeOf(row), layout, row);
    grid.refuseUnnamed(cells, () => placeOf(row));
    const fields = grid.places.map((at) => fieldAt(layout, row, at));
    facts.quotesEverything &&= fields.every(isQuoted);
    // After a delimiter's space is removed, a quote may be left at the start of a field that is not quoted.
    const needsQuotes = (field: string, at: number) => field.includes('"') && !isQuoted(row.fields[at] ?? '');
    const line = fields.map((field, at) => (needsQuotes(field, grid.places[at] ?? 0) ? inQuotes(field) : field));
    const written = `${line.join(delimiter)}\n`;
    const bytes = Buffer.byteLength(written);
    facts.longestRow = Math.max(facts.longestRow, bytes);
    meter.add(bytes);
    return written;
  }

  if (header.problem) throw badQuotes(placeOf(header), header.problem);
  facts.quotesEverything = mayQuoteEverything(layout);
  for await (const batch of file.rows()) {
    let written = '';
    for (const next of batch) {
      const row = next.line > header.lastLine && footer.next(next);
      if (row) written += lineOf(row);
    }
    yield written;
  }
  await refuseLongRows(name, file.home, meter.mostAtOnce);
  const warning = footer.warning(placeOf);
  if (warning) reading.notice(warning);
}
