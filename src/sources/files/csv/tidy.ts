import { isUtf8 } from 'node:buffer';
import { RirekiError } from '../../../model/errors.ts';
import { counted, quoted } from '../../../model/words.ts';
import { MEGABYTE } from '../limits.ts';
import { blocksOf } from '../source.ts';
import { type CsvLayout, fieldAt } from './layout.ts';
import { type CsvRow, isQuoted, QUOTED_FIELD, unquoted } from './rows.ts';

/** A tidy file has no row longer than this. */
export const TIDY_ROW_BYTES = MEGABYTE;
const BLOCK_BYTES = TIDY_ROW_BYTES / 2;

const latin1 = (text: string) => Buffer.from(text).toString('latin1');
const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Rows of data that have the header's number of fields. Bytes are matched as Latin-1, which is fastest. */
function rowsPattern({ delimiter, grid }: CsvLayout, lineEnd: string, fields: string[]): RegExp {
  const padding = `[\\s"${delimiter}\xc2\xa0\xe3\x80\xef\xbb\xbf]`;
  const heading = grid.names.slice(0, 2).map(latin1).map(escaped).join(`${padding}+`);
  const mayBeNoData = `${padding}*?[\\r\\n]${grid.names.length > 1 ? `|${padding}*${heading}` : ''}`;
  const row = `(?!${mayBeNoData})${fields.join(`[${delimiter}]`)}${lineEnd}`;
  // The engine skips an empty line, unless it could be a row of one null.
  return new RegExp(`(?:${row}${fields.length > 1 ? `|${lineEnd}` : ''}){1,256}`, 'y');
}

async function matchesThroughout(path: string, layout: CsvLayout, fields: string[]): Promise<boolean> {
  const heading = layout.header.fields.join(layout.delimiter);
  let rows: RegExp | undefined;
  let lineEnd = '\n';
  let rest = Buffer.alloc(0);
  const consume = (bytes: Buffer<ArrayBuffer>): boolean => {
    const text = bytes.toString('latin1');
    let at = 0;
    if (!rows) {
      const start = new RegExp(`^(?:\xef\xbb\xbf)?${escaped(latin1(heading))}(\r?\n)`).exec(text);
      if (!start || /[\r\n]/.test(heading)) return false;
      [at, lineEnd] = [start[0].length, start[1] ?? lineEnd];
      rows = rowsPattern(layout, lineEnd, fields);
    }
    for (rows.lastIndex = at; rows.test(text); ) at = rows.lastIndex;
    rest = bytes.subarray(at);
    return rest.length < BLOCK_BYTES && isUtf8(bytes.subarray(0, at));
  };
  for await (const block of blocksOf(path, BLOCK_BYTES)) if (!consume(Buffer.concat([rest, block]))) return false;
  return !rest.length || (consume(Buffer.concat([rest, Buffer.from(lineEnd)])) && !rest.length);
}

/** Whether the first rows leave any hope that the file is tidy. */
export function mayBeTidy({ header, grid, sample, isSpaced }: CsvLayout): boolean {
  const width = header.fields.length;
  const hasUnnamed = width > grid.names.length + Number(grid.hasRowLabels);
  return (
    !hasUnnamed && !isSpaced && [header, ...sample].every(({ fields, problem }) => fields.length === width && !problem)
  );
}

/**
 * Whether the embedded engine can read the file as it is; by itself, it lets a row with an empty extra field through.
 * A field that has a pattern must match it, or be empty.
 */
export async function isTidy(path: string, layout: CsvLayout, patterns: (string | undefined)[] = []): Promise<boolean> {
  const anyField = `[^${layout.delimiter}\\r\\n"]*|${QUOTED_FIELD}`;
  const fields = layout.header.fields.map(
    (_, at) => `(?:${patterns[at] === undefined ? anyField : `${patterns[at]}|`})`,
  );
  return mayBeTidy(layout) && matchesThroughout(path, layout, fields);
}

/** Whether a tidy file has every field in quotes. Its writer then has no other way to write a null than `""`. */
export async function quotesEverything(path: string, layout: CsvLayout): Promise<boolean> {
  const { fields } = layout.header;
  return (
    fields.every(isQuoted) &&
    matchesThroughout(
      path,
      layout,
      fields.map(() => QUOTED_FIELD),
    )
  );
}

function ragged(place: string, { delimiter, header }: CsvLayout, { fields }: CsvRow): RirekiError {
  const remedy =
    fields.length > header.fields.length
      ? `Put a value that holds ${quoted(delimiter)} in quotes.`
      : 'Complete the row or remove it, and check that the file is not cut short.';
  return new RirekiError(
    'bad_input',
    `${place}: the row has ${counted(fields.length, 'field')}, but the header has ${header.fields.length}: ${quoted(fields.join(delimiter))}. ${remedy}`,
  );
}

function badQuotes(place: string, problem: string): RirekiError {
  return new RirekiError(
    'bad_input',
    `${place}: ${problem}. Put such a field in quotes, and write a quote inside it twice ("").`,
  );
}

/** What `tidied` saw on its way. */
export interface Tidying {
  longestRow: number;
  quotesEverything: boolean;
}

/** The named columns of the rows of data, with one kind of line end. Refuses a row that does not fit the header. */
export async function* tidied(
  name: string,
  batches: AsyncIterable<Iterable<CsvRow>>,
  layout: CsvLayout,
  seen: Tidying,
) {
  const { delimiter, header, grid, width } = layout;
  const fewest = (grid.places.at(-1) ?? 0) + 1;
  seen.quotesEverything = grid.places.every((at) => isQuoted(header.fields[at] ?? ''));
  for await (const batch of batches) {
    let written = '';
    for (const row of batch) {
      const cells = row.fields.map(unquoted);
      const place = () => `${name}, line ${row.line}`;
      if (row.problem && row.line >= header.line) throw badQuotes(place(), row.problem);
      if (row.line <= header.line || !grid.isData(cells)) continue;
      if (cells.length < fewest || cells.length > width) throw ragged(place(), layout, row);
      grid.refuseUnnamed(cells, place);
      const fields = grid.places.map((at) => fieldAt(layout, row, at));
      seen.quotesEverything &&= fields.every(isQuoted);
      const line = fields
        .map((field) => (isQuoted(field) || !field.includes('"') ? field : `"${field.replaceAll('"', '""')}"`))
        .join(delimiter);
      seen.longestRow = Math.max(seen.longestRow, Buffer.byteLength(line));
      written += `${line}\n`;
    }
    yield written;
  }
}
