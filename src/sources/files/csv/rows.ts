/**
 * Splits CSV text into rows. DuckDB parses the values in the end, but it cannot say which line a row is on, and it
 * stops at a stray quote in a title or a footer. `csv-parse` is not used, because it is over ten times slower once it
 * is asked which fields were quoted, and that is what tells a null from an empty text.
 */
import { MAX_ROW_LENGTH, rowTooLong } from '../limits.ts';
import { lineEndsIn } from '../text.ts';

export interface CsvSyntax {
  delimiter: string;
  /** False under `quote: none`. */
  usesQuotes: boolean;
}

export interface CsvRow {
  /** The fields in standard CSV, with their quotes. */
  fields: string[];
  /** The fields' values. */
  cells: string[];
  line: number;
  lastLine: number;
  /** How many characters of the file come before the row. */
  offset: number;
  /** Whether a space follows each delimiter. Undefined if the row cannot tell, because its fields are empty or quoted. */
  isSpaced?: boolean;
  /** What is wrong with its quotes. That matters only if the row is part of the table. */
  problem?: string;
}

const UNCLOSED = 'a quote is never closed, so the file may be cut short';

export const isQuoted = (field: string) => field.startsWith('"');
export const inQuotes = (value: string) => `"${value.replaceAll('"', '""')}"`;

export function unquoted(field: string): string {
  return isQuoted(field) ? field.slice(1, -1).replaceAll('""', '"') : field;
}

/**
 * Whether each line of a row that spans several would be a whole row if quotes were ordinary characters. Two stray
 * quotes then have probably merged rows:
 *
 *   1,"5 inch
 *   2,pipe 7"
 */
export function swallowsRows(written: string, delimiter: string, width: number): boolean {
  const lines = written.split(/[\r\n]+/).filter(Boolean);
  return width > 1 && lines.length > 1 && lines.every((line) => line.split(delimiter).length === width);
}

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

class Splitter {
  private readonly name: string;
  private readonly syntax: CsvSyntax;
  private readonly unquotedField: RegExp;
  private rest = '';
  private line = 1;
  private offset = 0;

  constructor(name: string, syntax: CsvSyntax) {
    this.name = name;
    this.syntax = syntax;
    this.unquotedField = new RegExp(`[^${syntax.delimiter}\\r\\n]*`, 'y');
  }

  private fieldEnd(text: string, from: number): number {
    this.unquotedField.lastIndex = from;
    this.unquotedField.test(text);
    return this.unquotedField.lastIndex;
  }

  /** Parses the row at `start`. Returns undefined if more text is needed to find its end. */
  private rowAt(text: string, start: number, isLast: boolean) {
    const { delimiter, usesQuotes } = this.syntax;
    const fields: string[] = [];
    let innerLines = 0;
    let isSpaced: boolean | undefined;
    let problem: string | undefined;
    for (let at = start; ; at++) {
      let opening = at;
      while (text[opening] === ' ') opening++;
      const closing = usesQuotes && text[opening] === '"' ? closingQuote(text, opening) : undefined;
      if (closing === -1 && !isLast) return undefined;
      let end = this.fieldEnd(text, closing === undefined || closing === -1 ? at : closing + 1);
      if (end >= text.length - 1 && !isLast) return undefined;
      if (closing !== undefined && closing >= 0 && !text.slice(closing + 1, end).trim()) {
        const field = text.slice(opening, closing + 1);
        innerLines += lineEndsIn(field);
        fields.push(field);
      } else {
        if (closing !== undefined) {
          problem ??= closing < 0 ? UNCLOSED : 'a field goes on after its closing quote';
          end = this.fieldEnd(text, at);
        }
        const value = text.slice(at, end);
        fields.push(isQuoted(value) ? inQuotes(value) : value);
      }
      const showsSpacing = at > start && end > at && (opening > at || closing === undefined);
      if (showsSpacing) isSpaced = isSpaced !== false && opening > at;
      at = end;
      if (text[end] === delimiter) continue;
      return { fields, isSpaced, problem, innerLines, next: end + (text.startsWith('\r\n', end) ? 2 : 1) };
    }
  }

  *rows(piece: string, isLast: boolean): Iterable<CsvRow> {
    const text = this.rest + piece;
    let start = 0;
    while (start < text.length) {
      const row = this.rowAt(text, start, isLast);
      if ((row?.next ?? text.length) - start > MAX_ROW_LENGTH) {
        throw rowTooLong(
          `${this.name}, line ${this.line}`,
          'If a quote in it is an ordinary character, use --quote none.',
        );
      }
      if (!row) break;
      const { fields, isSpaced, problem } = row;
      const [line, lastLine] = [this.line, this.line + row.innerLines];
      yield { fields, cells: fields.map(unquoted), isSpaced, problem, line, lastLine, offset: this.offset + start };
      this.line = lastLine + 1;
      start = row.next;
    }
    this.rest = text.slice(start);
    this.offset += start;
  }

  /** The length of the unfinished row. */
  get waiting(): number {
    return this.rest.length;
  }
}

/** Yields the rows in batches. Read each batch before asking for the next. */
export async function* csvRows(
  name: string,
  text: AsyncIterable<string> | Iterable<string>,
  syntax: CsvSyntax,
): AsyncIterable<Iterable<CsvRow>> {
  const splitter = new Splitter(name, syntax);
  let gathered = '';
  for await (const piece of text) {
    gathered += piece;
    // An unfinished row is parsed again only when its text has doubled, which keeps the work linear.
    if (gathered.length < Math.min(splitter.waiting, MAX_ROW_LENGTH - splitter.waiting)) continue;
    yield splitter.rows(gathered, false);
    gathered = '';
  }
  yield splitter.rows(gathered, true);
}
