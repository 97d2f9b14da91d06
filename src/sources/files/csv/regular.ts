/**
 * Checks that a file is regular CSV, which DuckDB can read where it lies: one kind of line end, standard quotes, and
 * nothing but rows of data with the header's number of fields. DuckDB's own checks are not enough. For example, it
 * accepts a row with an empty extra field.
 */
import { isUtf8 } from 'node:buffer';
import { MEGABYTE } from '../limits.ts';
import { blocksOf } from '../source.ts';
import type { CsvFile } from './file.ts';
import { type CsvLayout, hasHeaderRow } from './layout.ts';
import { isQuoted, swallowsRows } from './rows.ts';

/** No row of a regular file is longer than this. */
export const REGULAR_ROW_BYTES = MEGABYTE;
const BLOCK_BYTES = REGULAR_ROW_BYTES / 2;

/** A file whose rows are longer than this on average is read row by row, which measures them (see ../long-rows.ts). */
const LONG_ROW_BYTES = 16 * 1024;

function hasLongLines(block: Buffer): boolean {
  let at = -1;
  for (let wanted = Math.floor(block.length / LONG_ROW_BYTES); wanted > 1; wanted--) {
    at = block.indexOf(0x0a, at + 1);
    if (at < 0) return true;
  }
  return false;
}

const QUOTED_ON_ONE_LINE = '"[^"\\r\\n]*(?:""[^"\\r\\n]*)*"';
const QUOTED = '"[^"]*(?:""[^"]*)*"';

/** The patterns match bytes as Latin-1, which is the fastest to decode. */
const latin1 = (text: string) => Buffer.from(text).toString('latin1');
const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Gives the pattern of each field of a row, given the pattern of a quoted field. */
type FieldPatterns = (quoted: string) => string[];

function rowPattern({ delimiter, grid }: CsvLayout, lineEnd: string, fields: string[]): string {
  const unicodeSpaces = '\\xc2\\xa0\\xe1\\x9a\\xe2\\x80-\\x8a\\xa8\\xa9\\xaf\\x9f\\xe3\\xef\\xbb\\xbf';
  const padding = `[\\s"${delimiter}${unicodeSpaces}]`;
  const heading = grid.names.slice(0, 2).map(latin1).map(escaped).join(`${padding}+`);
  const mayBeBlankOrHeader = `${padding}*?[\\r\\n]${grid.names.length > 1 ? `|${padding}*${heading}` : ''}`;
  return `(?!${mayBeBlankOrHeader})${fields.join(`[${delimiter}]`)}${lineEnd}`;
}

/** Returns a function that skips the regular rows in a text, from an offset, and says where they end. */
function rowSkipper(layout: CsvLayout, lineEnd: string, fields: FieldPatterns) {
  const width = layout.header.fields.length;
  // DuckDB skips an empty line, unless it could be a row of one null.
  const orEmptyLine = width > 1 ? `|${lineEnd}` : '';
  const rows = new RegExp(`(?:${rowPattern(layout, lineEnd, fields(QUOTED_ON_ONE_LINE))}${orEmptyLine}){1,256}`, 'y');
  const rowOfManyLines = new RegExp(rowPattern(layout, lineEnd, fields(QUOTED)), 'y');
  return (text: string, from: number): number => {
    for (let at = from; ; at = rowOfManyLines.lastIndex) {
      for (rows.lastIndex = at; rows.test(text); ) at = rows.lastIndex;
      rowOfManyLines.lastIndex = at;
      const row = rowOfManyLines.exec(text);
      if (!row || swallowsRows(row[0], layout.delimiter, width)) return at;
    }
  };
}

/** Where the rows of data start, and how lines end. Returns undefined if the header is not written plainly. */
function startOf(text: string, layout: CsvLayout): { at: number; lineEnd: string } | undefined {
  if (!hasHeaderRow(layout)) return { at: 0, lineEnd: /\r?\n/.exec(text)?.[0] ?? '\n' };
  const heading = layout.header.fields.join(layout.delimiter);
  const start = new RegExp(`^(?:\xef\xbb\xbf)?${escaped(latin1(heading))}(\r?\n)`).exec(text);
  return start?.[1] && !/[\r\n]/.test(heading) ? { at: start[0].length, lineEnd: start[1] } : undefined;
}

async function matchesThroughout({ path, layout }: CsvFile, fields: FieldPatterns): Promise<boolean> {
  let skipRows: ReturnType<typeof rowSkipper> | undefined;
  let lineEnd = '\n';
  let rest = Buffer.alloc(0);
  const consume = (bytes: Buffer<ArrayBuffer>): boolean => {
    const text = bytes.toString('latin1');
    // DuckDB skips empty lines, but fails if they fill one of its buffers.
    if (text.length >= BLOCK_BYTES && !/[^\r\n]/.test(text)) return false;
    let at = 0;
    if (!skipRows) {
      const start = startOf(text, layout);
      if (!start) return false;
      ({ at, lineEnd } = start);
      skipRows = rowSkipper(layout, lineEnd, fields);
    }
    at = skipRows(text, at);
    rest = bytes.subarray(at);
    return rest.length < BLOCK_BYTES && isUtf8(bytes.subarray(0, at));
  };
  for await (const block of blocksOf(path, BLOCK_BYTES)) {
    if (hasLongLines(block) || !consume(Buffer.concat([rest, block]))) return false;
  }
  return !rest.length || (consume(Buffer.concat([rest, Buffer.from(lineEnd)])) && !rest.length);
}

/** A quick check of the settings and the first rows, which rules out most files that are not regular. */
export function mayBeRegular({ layout: { header, grid, sample, isSpaced }, reading }: CsvFile): boolean {
  const width = header.fields.length;
  const hasUnnamed = width > grid.names.length + Number(grid.hasRowLabels);
  const fits = [header, ...sample].every(({ fields, problem }) => fields.length === width && !problem);
  const hasLongRows = (sample.at(-1)?.offset ?? 0) - header.offset > sample.length * LONG_ROW_BYTES;
  return fits && !hasLongRows && !hasUnnamed && !isSpaced && !reading.settings.footer;
}

/** Checks the whole file. A field for which `patterns` has an entry must also match that, or be empty. */
export async function isRegular(file: CsvFile, patterns: (string | undefined)[] = []): Promise<boolean> {
  const { delimiter, usesQuotes, header } = file.layout;
  const fields: FieldPatterns = (quoted) => {
    const anyField = usesQuotes ? `[^${delimiter}\\r\\n"]*|${quoted}` : `[^${delimiter}\\r\\n]*`;
    return header.fields.map((_, at) => `(?:${patterns[at] === undefined ? anyField : `${patterns[at]}|`})`);
  };
  return mayBeRegular(file) && matchesThroughout(file, fields);
}

/** Whether the header lets the file be one that quotes every field. Such a writer can write a null only as `""`. */
export function mayQuoteEverything(layout: CsvLayout): boolean {
  const { usesQuotes, header, grid } = layout;
  return usesQuotes && (!hasHeaderRow(layout) || grid.places.every((at) => isQuoted(header.fields[at] ?? '')));
}

/** Whether a regular file has every field of its named columns in quotes. */
export async function quotesEverything(file: CsvFile): Promise<boolean> {
  const { header, grid, delimiter } = file.layout;
  const fields: FieldPatterns = (quoted) =>
    header.fields.map((_, at) => (grid.places.includes(at) ? quoted : `(?:[^${delimiter}\\r\\n"]*|${quoted})`));
  return mayQuoteEverything(file.layout) && matchesThroughout(file, fields);
}
