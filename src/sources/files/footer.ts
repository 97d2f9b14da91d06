/** Notes and totals under the table of a CSV file or a sheet. Only the `footer` setting ever removes a row. */
import type { FileSettings } from '../../model/settings.ts';
import { counted, quoted } from '../../model/words.ts';
import { TOTAL } from '../typing/patterns.ts';
import { filledCount, isBlank } from './header.ts';

/** Notes are looked for in this many rows at the end. */
export const TAIL_ROWS = 50;

const TOTAL_LABEL = new RegExp(`^(?:${TOTAL})$|^(?:grand |sub-?)?totals?(?: \\(|:)`, 'i');
const SENTENCE = /^[#*※(]|[.。:]$|: |\S \S+ \S/;

const firstText = (cells: string[]) => cells.find((cell) => !isBlank(cell))?.trim() ?? '';
const isTotal = (cells: string[]) => TOTAL_LABEL.test(firstText(cells));
const isSentence = (cells: string[]) => SENTENCE.test(firstText(cells).slice(0, 200));

/** How many of the last rows, not counting blank ones, look like notes or totals when compared with the first row. */
function notesAtEnd(first: string[], last: string[][]): number {
  const usual = filledCount(first);
  let [certain, seen] = [0, 0];
  for (const cells of last.toReversed()) {
    const filled = filledCount(cells);
    // A nearly empty row may be data. It counts as a note only if it is a sentence, or a blank row sets it apart.
    if (!filled) certain = seen;
    else if (isTotal(cells) && !isTotal(first)) certain = ++seen;
    else if (filled * 2 > usual) break;
    else if (filled === 1 && isSentence(cells) && !isSentence(first) && certain === seen) certain = ++seen;
    else seen++;
  }
  return certain;
}

/** The warning for a table that has no `footer` setting but seems to need one. `last` includes blank rows. */
export function notesWarning(name: string, first: string[] | undefined, last: string[][]): string | undefined {
  const count = first ? notesAtEnd(first, last) : 0;
  const topmost = last.filter(filledCount).at(-count);
  if (!count || !topmost) return undefined;
  const rows =
    count === 1 ? 'the last row looks like a note or a total' : `the last ${count} rows look like notes or totals`;
  return `${name}: ${rows} (${quoted(firstText(topmost))}), and would be read as data. To leave out such rows, use --footer ${count}; if they are data, use --footer 0.`;
}

/** Whether a row has most of the cells that a row of data has, with digits in the same ones. */
function resembles(cells: string[], data: string[]): boolean {
  const shared = cells.flatMap((cell, at) => (isBlank(cell) || isBlank(data[at] ?? '') ? [] : [at]));
  return (
    !isTotal(cells) &&
    firstText(cells.slice(0, 1)) !== '' &&
    shared.length * 2 > filledCount(data) &&
    shared.every((at) => /\d/.test(cells[at] ?? '') === /\d/.test(data[at] ?? ''))
  );
}

/** Separates the rows under a header into the table and its footer, in one pass. */
export class Footer<Row extends { cells: string[] }> {
  private readonly setting: NonNullable<FileSettings['footer']>;
  /** With a count, the latest rows, which are the footer if no more come. It is used as a ring. */
  private readonly held: Row[] = [];
  private seen = 0;
  private hasEnded = false;
  private lastOfTable?: Row;
  private firstLikeData?: Row;

  constructor(setting: FileSettings['footer'] = 0) {
    this.setting = setting;
  }

  /** Takes the next row. Returns a row that is now known to belong to the table, which may be an earlier one. */
  next(row: Row): Row | undefined {
    if (this.setting === 0) return row;
    const isEmpty = row.cells.every(isBlank);
    if (this.setting === 'blank') {
      this.hasEnded ||= isEmpty;
      if (!this.hasEnded) this.lastOfTable = row;
      else if (!isEmpty && this.looksLikeData(row)) this.firstLikeData ??= row;
      return this.hasEnded ? undefined : row;
    }
    if (isEmpty) return undefined;
    const slot = this.seen++ % this.setting;
    const released = this.held[slot];
    this.held[slot] = row;
    this.lastOfTable = released;
    return released;
  }

  private looksLikeData({ cells }: Row): boolean {
    return this.lastOfTable ? resembles(cells, this.lastOfTable.cells) : filledCount(cells) > 1 && !isTotal(cells);
  }

  /** The setting is remembered, so it would also cut data off a later file that has no footer. This says so. */
  warning(placeOf: (row: Row) => string): string | undefined {
    const oldest = typeof this.setting === 'number' && this.setting > 0 ? this.seen % this.setting : 0;
    const inOrder = [...this.held.slice(oldest), ...this.held.slice(0, oldest)];
    const row = this.firstLikeData ?? inOrder.find((held) => this.looksLikeData(held));
    if (!row) return undefined;
    const rule = this.setting === 'blank' ? 'ends the table at a blank row' : `is ${counted(this.setting, 'row')}`;
    return `${placeOf(row)}: ${quoted(row.cells.join(','))} looks like data, but is left out because the footer setting ${rule}. If this file has no footer, use --footer 0.`;
  }
}
