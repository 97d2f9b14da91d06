import { RirekiError } from '../../model/errors.ts';
import { folded } from '../../model/settings.ts';
import { quoted } from '../../model/words.ts';

/** The header is looked for in this many rows. */
export const HEAD_ROWS = 100;

export const isBlank = (cell: string) => !cell.trim();
const filledIn = (row: string[]) => row.filter((cell) => !isBlank(cell)).length;
const extentOf = (row: string[]) => row.findLastIndex((cell) => !isBlank(cell)) + 1;

export interface FoundHeader {
  /** Its place among the rows. */
  at: number;
  hasLandmark: boolean;
}

/** The first row that names a landmark, or else the first that spans the table and is mostly filled. */
export function findHeader(rows: string[][], expectedHeaders: string[]): FoundHeader {
  const wanted = new Set(expectedHeaders.map(folded));
  const hasLandmark = (row: string[]) => row.some((cell) => cell.length < 1000 && wanted.has(folded(cell)));
  const fullest = Math.max(...rows.map(filledIn));
  const usualExtent = rows.map(extentOf).sort((a, b) => a - b)[rows.length >> 1] ?? 0;
  const isFull = (row: string[]) => filledIn(row) * 2 > fullest && extentOf(row) >= usualExtent;
  // A note such as "Sorted by, id" names the key too, but above a fuller row that does.
  const naming = rows.filter(hasLandmark);
  const named = naming.find((row) => naming.every((other) => filledIn(other) <= filledIn(row)));
  const header = named ?? rows.find(isFull);
  return { at: header ? rows.indexOf(header) : 0, hasLandmark: Boolean(named) };
}

/** The columns under a header, and which rows and cells are data. */
export class Grid {
  readonly names: string[];
  /** The place of each name in a row. */
  readonly places: number[];
  /** Whether the first column has no name: pandas and R number the rows there. */
  readonly hasRowLabels: boolean;
  private readonly header: string[];

  constructor(header: string[]) {
    this.header = header;
    this.places = [...header.keys()].filter((at) => !isBlank(header[at] ?? ''));
    this.names = this.places.map((at) => header[at]?.trim() ?? '');
    this.hasRowLabels = this.places[0] === 1;
  }

  /** Not blank, and not the header again, as in files that were joined end to end. */
  isData(row: string[]): boolean {
    if (row.every(isBlank)) return false;
    return this.names.length < 2 || !this.places.every((at, index) => row[at]?.trim() === this.names[index]);
  }

  refuseUnnamed(row: string[], place: () => string): void {
    const at = row.findIndex(
      (cell, index) => !this.header[index]?.trim() && !isBlank(cell) && !(index === 0 && this.hasRowLabels),
    );
    if (at < 0) return;
    throw new RirekiError(
      'bad_input',
      `${place()}: ${quoted(row[at] ?? '')} is in column ${at + 1}, which has no name in the header. Name that column, or remove the value.`,
    );
  }

  /** What to tell the user about columns that are left out, judging by the first rows. */
  notices(name: string, rows: string[][]): string[] {
    const isUsed = this.hasRowLabels && rows.some(([label = '']) => !isBlank(label));
    return isUsed ? [`${name}: the first column has no name, so it is taken for row numbers and left out.`] : [];
  }
}
