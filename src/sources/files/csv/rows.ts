import { MAX_ROW_LENGTH, rowTooLong } from '../limits.ts';
import { lineEndsIn } from '../text.ts';

/** A row as it is written. The embedded engine parses the values, but cannot say which line a row is on. */
export interface CsvRow {
  /** With their quotes, if they have them. */
  fields: string[];
  line: number;
  /** How many characters come before it. */
  offset: number;
  /** Whether a space follows each delimiter that a value follows; unknown if all are in quotes, with none. */
  isSpaced?: boolean;
  /** What is wrong with its quotes, which matters only if it is part of the table. */
  problem?: string;
}

const UNCLOSED = 'a quote is never closed, so the file may be cut short';
export const QUOTED_FIELD = '"[^"]*(?:""[^"]*)*"';

export const isQuoted = (field: string) => field.startsWith('"');

export function unquoted(field: string): string {
  return isQuoted(field) ? field.slice(1, -1).replaceAll('""', '"') : field;
}

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

class Splitter {
  private readonly name: string;
  private readonly delimiter: string;
  private readonly bare: RegExp;
  private rest = '';
  private line = 1;
  private offset = 0;

  constructor(name: string, delimiter: string) {
    this.name = name;
    this.delimiter = delimiter;
    this.bare = new RegExp(`[^${delimiter}\\r\\n]*`, 'y');
  }

  private bareEnd(text: string, from: number): number {
    this.bare.lastIndex = from;
    this.bare.test(text);
    return this.bare.lastIndex;
  }

  /** The fields of the row at `start` and where they end, unless more text is needed to tell. */
  private rowAt(text: string, start: number, isLast: boolean) {
    const fields: string[] = [];
    let innerLines = 0;
    let isSpaced: boolean | undefined;
    let problem: string | undefined;
    for (let at = start; ; at++) {
      let opening = at;
      while (text[opening] === ' ') opening++;
      const closing = text[opening] === '"' ? closingQuote(text, opening) : undefined;
      if (closing === -1 && !isLast) return undefined;
      let end = this.bareEnd(text, closing === undefined || closing === -1 ? at : closing + 1);
      if (end >= text.length - 1 && !isLast) return undefined;
      if (closing === undefined) fields.push(text.slice(at, end));
      else if (closing >= 0 && !text.slice(closing + 1, end).trim()) {
        const field = text.slice(opening, closing + 1);
        innerLines += lineEndsIn(field);
        fields.push(field);
      } else {
        problem ??= closing < 0 ? UNCLOSED : 'a field goes on after its closing quote';
        end = this.bareEnd(text, at);
        fields.push(text.slice(at, end));
      }
      const tells = at > start && end > at && (opening > at || closing === undefined);
      if (tells) isSpaced = isSpaced !== false && opening > at;
      at = end;
      if (text[end] === this.delimiter) continue;
      return { fields, isSpaced, problem, innerLines, next: end + (text.startsWith('\r\n', end) ? 2 : 1) };
    }
  }

  *rows(piece: string, isLast: boolean): Iterable<CsvRow> {
    const text = this.rest + piece;
    let start = 0;
    while (start < text.length) {
      const row = this.rowAt(text, start, isLast);
      if ((row?.next ?? text.length) - start > MAX_ROW_LENGTH) throw rowTooLong(`${this.name}, line ${this.line}`);
      if (!row) break;
      const { fields, isSpaced, problem } = row;
      yield { fields, isSpaced, problem, line: this.line, offset: this.offset + start };
      this.line += 1 + row.innerLines;
      start = row.next;
    }
    this.rest = text.slice(start);
    this.offset += start;
  }

  get waiting(): number {
    return this.rest.length;
  }
}

/** Batches of rows. Read each batch before asking for the next. */
export async function* csvRows(
  name: string,
  text: AsyncIterable<string>,
  delimiter: string,
): AsyncIterable<Iterable<CsvRow>> {
  const splitter = new Splitter(name, delimiter);
  let gathered = '';
  for await (const piece of text) {
    gathered += piece;
    // A long row is looked at again only when twice as much of it is there.
    if (gathered.length < Math.min(splitter.waiting, MAX_ROW_LENGTH - splitter.waiting)) continue;
    yield splitter.rows(gathered, false);
    gathered = '';
  }
  yield splitter.rows(gathered, true);
}
