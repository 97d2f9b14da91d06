/** Finds a table's header among the rows of a CSV file or a sheet, and tells its data from the rest. */
import { RirekiError } from '../../model/errors.ts';
import { type FileSettings, folded } from '../../model/settings.ts';
import { quoted } from '../../model/words.ts';

/** The header is looked for in this many rows. */
export const HEAD_ROWS = 100;
const LONGEST_NAME = 1000;

export const isBlank = (cell: string) => !cell.trim();
export const filledCount = (row: string[]) => row.filter((cell) => !isBlank(cell)).length;
const extentOf = (row: string[]) => row.findLastIndex((cell) => !isBlank(cell)) + 1;

export interface FoundHeader {
  /** The header's index among the rows. */
  at: number;
  /** Whether it holds one of the expected names. */
  hasExpectedName: boolean;
}

/** Finds the row that holds an expected name, or else the first that spans the table and is mostly filled. */
export function findHeaderRow(rows: string[][], expectedHeaders: string[]): FoundHeader {
  const expected = new Set(expectedHeaders.map(folded));
  const naming = rows.filter((row) => row.some((cell) => cell.length < LONGEST_NAME && expected.has(folded(cell))));
  // A note such as "Sorted by, id" names the key too, so the fullest of these rows is the header.
  const fullestNaming = Math.max(...naming.map(filledCount));
  const named = naming.find((row) => filledCount(row) === fullestNaming);
  const fullest = Math.max(...rows.map(filledCount));
  const usualExtent = rows.map(extentOf).sort((a, b) => a - b)[rows.length >> 1] ?? 0;
  const header = named ?? rows.find((row) => filledCount(row) * 2 > fullest && extentOf(row) >= usualExtent);
  return { at: header ? rows.indexOf(header) : 0, hasExpectedName: Boolean(named) };
}

/** The names that the `header` setting gives to a file without a header row. */
export function givenHeader({ header }: FileSettings): string[] | undefined {
  return header === 'auto' ? undefined : header;
}

/** Whether a file's first row spells the given names, so that it is a header after all. */
export function repeatsNames(row: string[], names: string[]): boolean {
  return extentOf(row) === names.length && names.every((name, at) => folded(row[at] ?? '') === folded(name));
}

/** The `header` setting is remembered. If the source starts to write a header, its columns may be in another order. */
export function refuseOtherHeader(place: string, row: string[], names: string[], expectedHeaders: string[]): void {
  const cells = new Set(row.filter((cell) => cell.length < LONGEST_NAME).map(folded));
  const isThere = (name: string) => cells.has(folded(name));
  if (names.filter(isThere).length < 2 && !expectedHeaders.some(isThere)) return;
  throw new RirekiError(
    'bad_input',
    `${place}: ${quoted(row.join(','))} looks like a header, but the columns are set to ${quoted(names.join(','))}. To read the names from the file, use --header auto.`,
  );
}

/** The named columns under a header. */
export class Grid {
  readonly names: string[];
  /** The index of each named column in a row. */
  readonly places: number[];
  /** Whether the first column has no name. pandas and R write row numbers there. */
  readonly hasRowLabels: boolean;
  private readonly header: string[];

  constructor(header: string[]) {
    this.header = header;
    this.places = [...header.keys()].filter((at) => !isBlank(header[at] ?? ''));
    this.names = this.places.map((at) => header[at]?.trim() ?? '');
    this.hasRowLabels = this.places[0] === 1;
  }

  /** A row is data unless it is blank, or repeats the header as concatenated files do. */
  isData(row: string[]): boolean {
    if (row.every(isBlank)) return false;
    return this.names.length < 2 || !this.places.every((at, index) => row[at]?.trim() === this.names[index]);
  }

  /** Refuses a row that has a value in a column without a name. */
  refuseUnnamed(row: string[], place: () => string): void {
    const at = row.findIndex(
      (cell, index) => !this.header[index]?.trim() && !isBlank(cell) && !(index === 0 && this.hasRowLabels),
    );
    if (at < 0) return;
    throw new RirekiError(
      'bad_input',
      `${place()}: ${quoted(row[at] ?? '')} is in column ${at + 1}, which has no name in the header. Name that column, or remove the value. If the file has no header row, give the names with --header.`,
    );
  }

  /** Tells the user about a column that is left out although the first rows have values in it. */
  notices(name: string, rows: string[][]): string[] {
    const isUsed = this.hasRowLabels && rows.some(([label = '']) => !isBlank(label));
    return isUsed ? [`${name}: the first column has no name, so it is taken for row numbers and left out.`] : [];
  }
}
