/** Finds a CSV file's delimiter and header from its first rows. */
import { RirekiError } from '../../../model/errors.ts';
import type { Reading } from '../../delivery.ts';
import { Footer } from '../footer.ts';
import { findHeaderRow, Grid, givenHeader, HEAD_ROWS, isBlank, refuseOtherHeader, repeatsNames } from '../header.ts';
import { MEGABYTE } from '../limits.ts';
import { type CsvRow, type CsvSyntax, csvRows } from './rows.ts';

const DELIMITERS = [',', '\t', ';', '|'];

/** Fewer rows are looked at if they are long. */
const HEAD_CHARACTERS = 4 * MEGABYTE;

export interface CsvLayout extends CsvSyntax {
  /** If the `header` setting gives the names, this is a made-up row on line 0. */
  header: CsvRow;
  grid: Grid;
  /** The first rows of data. */
  sample: CsvRow[];
  /** The most fields that a row may have. It exceeds the header's if every row ends in a delimiter. */
  width: number;
  /** Whether the file is written as `a, b, c` throughout, so that the space belongs to the delimiter. */
  isSpaced: boolean;
}

export const hasHeaderRow = ({ header }: CsvLayout) => header.line > 0;

/** A field of a row, with its quotes. */
export function fieldAt({ isSpaced }: CsvLayout, { fields }: CsvRow, at: number): string {
  const field = fields[at] ?? '';
  return isSpaced && at > 0 && field.startsWith(' ') ? field.slice(1) : field;
}

/** The start of a file, as one delimiter splits it. */
interface Head {
  /** The rows that are not blank. */
  rows: CsvRow[];
  /** The line of each blank row that follows one of `rows`. */
  gaps: Set<number>;
  failure?: RirekiError;
}

async function headOf(name: string, text: AsyncIterable<string>, syntax: CsvSyntax): Promise<Head> {
  const head: Head = { rows: [], gaps: new Set() };
  try {
    for await (const batch of csvRows(name, text, syntax)) {
      for (const row of batch) {
        if (!row.cells.every(isBlank)) head.rows.push(row);
        else if (row.line - 1 === head.rows.at(-1)?.lastLine) head.gaps.add(row.line);
        if (head.rows.length === HEAD_ROWS || row.offset > HEAD_CHARACTERS) return head;
      }
    }
  } catch (failure) {
    if (!(failure instanceof RirekiError)) throw failure;
    head.failure = failure;
  }
  return head;
}

function headerIn(rows: CsvRow[], { settings, expectedHeaders }: Reading) {
  const names = givenHeader(settings);
  if (!names) {
    const { at, hasExpectedName } = findHeaderRow(
      rows.map(({ cells }) => cells),
      expectedHeaders,
    );
    return { header: rows[at], hasExpectedName };
  }
  const [first] = rows;
  if (!first || repeatsNames(first.cells, names)) return { header: first, hasExpectedName: true };
  // Blank lines above the first row must not end the table under `footer: blank`.
  const header: CsvRow = { fields: names, cells: names, line: 0, lastLine: first.line - 1, offset: 0 };
  return { header, hasExpectedName: names.length > 1 && first.fields.length === names.length };
}

/** The rows between the header and the footer. */
function tableRows({ rows, gaps }: Head, header: CsvRow, { settings }: Reading): CsvRow[] {
  const below = rows.filter(({ line }) => line > header.lastLine);
  if (settings.footer === 'blank') {
    const end = Math.min(...[...gaps].filter((line) => line > header.lastLine));
    return below.filter(({ line }) => line < end);
  }
  const footer = new Footer<CsvRow>(settings.footer);
  return below.flatMap((row) => footer.next(row) ?? []);
}

interface Candidate {
  layout: CsvLayout;
  hasExpectedName: boolean;
  /** Whether the delimiter splits the header into several columns. */
  isTable: boolean;
  /** How many of the first rows have as many fields as the header. */
  fitting: number;
}

function candidateOf(syntax: CsvSyntax, head: Head, reading: Reading): Candidate | undefined {
  const { header, hasExpectedName } = headerIn(head.rows, reading);
  if (!header) return undefined;
  const grid = new Grid(header.cells);
  const rows = tableRows(head, header, reading);
  const sample = rows.filter(({ cells }) => grid.isData(cells));
  const first = sample[0]?.fields ?? [];
  const allEndEmpty =
    sample.length > 1 && sample.every(({ fields }) => fields.length === first.length && !fields.at(-1));
  const width = Math.max(header.fields.length, allEndEmpty ? first.length : 0);
  const splits = header.line > 0 ? grid.names.length > 1 : (head.rows[0]?.fields.length ?? 0) > 1;
  const isTable = splits && !header.problem;
  const fitting = sample.filter(({ fields }) => fields.length >= grid.names.length && fields.length <= width).length;
  const isSpaced =
    isTable && (header.line > 0 ? header : rows[0])?.isSpaced === true && rows.every((row) => row.isSpaced !== false);
  const layout = { ...syntax, header, grid, sample, width, isSpaced };
  return { layout, hasExpectedName, isTable, fitting: isTable ? fitting : 0 };
}

function bestFirst(a: Candidate, b: Candidate): number {
  return (
    Number(b.hasExpectedName) - Number(a.hasExpectedName) ||
    Number(b.isTable) - Number(a.isTable) ||
    b.fitting - a.fitting ||
    b.layout.grid.names.length - a.layout.grid.names.length
  );
}

/** Given names cannot tell the delimiter as a header row does: `1;2,5` is two fields by `;` and by `,` alike. */
function refuseIfUnclear(name: string, [best, rival]: Candidate[], isNamedTsv: boolean): void {
  if (!best?.hasExpectedName || !best.isTable || !rival || bestFirst(best, rival) !== 0 || isNamedTsv) return;
  const [one, other] = [best, rival].map(({ layout }) => JSON.stringify(layout.delimiter));
  throw new RirekiError(
    'bad_input',
    `${name}: its rows fit the names in --header whether they are separated by ${one} or by ${other}. Put a header row at the top of the file${rival.layout.delimiter === '\t' ? ', or use --input tsv' : ''}.`,
  );
}

/** Tries each delimiter, and keeps the one that gives the best header. Returns undefined if the file is empty. */
export async function csvLayout(
  name: string,
  text: () => AsyncIterable<string>,
  reading: Reading,
  prefersTabs: boolean,
): Promise<CsvLayout | undefined> {
  const candidates: Candidate[] = [];
  let failure: RirekiError | undefined;
  for (const delimiter of prefersTabs ? new Set(['\t', ...DELIMITERS]) : DELIMITERS) {
    const syntax = { delimiter, usesQuotes: reading.settings.quote !== 'none' };
    const head = await headOf(name, text(), syntax);
    failure ??= head.failure;
    const found = candidateOf(syntax, head, reading);
    if (found) candidates.push(found);
    if (found?.hasExpectedName && found.isTable && hasHeaderRow(found.layout)) break;
  }
  const [best] = candidates.sort(bestFirst);
  if (failure && !best?.hasExpectedName && !best?.isTable) throw failure;
  if (!best || hasHeaderRow(best.layout)) return best?.layout;
  const { grid, sample, delimiter } = best.layout;
  refuseIfUnclear(name, candidates, prefersTabs && delimiter === '\t');
  const [first] = sample;
  if (first) refuseOtherHeader(`${name}, line ${first.line}`, first.cells, grid.names, reading.expectedHeaders);
  return best.layout;
}
