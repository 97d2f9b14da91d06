/** Parses the XML of a sheet into rows of values. */
import type { LosslessNumber } from 'lossless-json';
import { RirekiError } from '../../../model/errors.ts';
import { grouped } from '../../../model/words.ts';
import { MAX_SHEET_CELLS } from '../limits.ts';
import { numberValue } from './number-formats.ts';
import { damagedWorkbook, type Sheet, type Workbook } from './workbook.ts';
import { parsingXml, StringReader, unescaped } from './xml.ts';

/** Dates, times and errors such as `#N/A` are text. */
type Value = string | boolean | LosslessNumber | null;

export interface SheetRow {
  /** As Excel numbers it. */
  number: number;
  values: Value[];
  /** The values as text. */
  cells: string[];
  /** Whether a program wrote a formula in it that was never calculated. */
  lacksResult: boolean;
}

/** A `<c>` element, while it is being read. */
interface StoredCell {
  column: number;
  type?: string;
  style?: string;
  value: string;
  hasFormula: boolean;
}

/** `A1` is in column 0, and `AA1` in column 26. */
function columnOf(address: string): number {
  let column = 0;
  for (let at = 0; address.charCodeAt(at) >= 65; at++) column = column * 26 + address.charCodeAt(at) - 64;
  return column - 1;
}

function valueOfCell({ type = 'n', style = '0', value }: StoredCell, workbook: Workbook): Value {
  if (value === '') return null;
  if (type === 'n') return numberValue(value, workbook.numberKinds[Number(style)] ?? 'number', workbook.dateSystem);
  if (type === 'b') return value === '1' || value === 'true';
  if (type !== 's') return type === 'str' ? unescaped(value) : value;
  const shared = workbook.sharedStrings[Number(value)];
  if (shared === undefined) throw new Error(`the shared string ${value} is missing`);
  // A spreadsheet does not tell an empty text from an empty cell.
  return shared || null;
}

function tooManyCells(name: string, rows: number, columns: number): RirekiError {
  return new RirekiError(
    'limit',
    `${name} has a sheet of at least ${grouped(rows)} rows by ${grouped(columns)} columns, and the limit is ${grouped(MAX_SHEET_CELLS)} cells. Clear any stray cell far from the table, or save the sheet as CSV.`,
  );
}

const emptyRow = (number: number): SheetRow => ({ number, values: [], cells: [], lacksResult: false });

/** Yields a sheet's rows as it parses them. A run of rows that the file leaves out comes as one blank row. */
export function* rowsOf(workbook: Workbook, sheet: Sheet): Iterable<SheetRow> {
  const finished: SheetRow[] = [];
  const inlineString = new StringReader();
  let row = emptyRow(0);
  let cell: StoredCell = { column: -1, value: '', hasFormula: false };
  let isInValue = false;
  let [height, width] = [0, 0];

  function startRow(address?: string): void {
    const number = address ? Number(address) : row.number + 1;
    if (number > row.number + 1) finished.push(emptyRow(row.number + 1));
    row = emptyRow(number);
    cell.column = -1;
  }

  function endCell(): void {
    if (cell.type === 'inlineStr') cell.value = inlineString.take();
    const lacksResult = cell.hasFormula && cell.value === '' && cell.type !== 'str';
    const value = lacksResult ? '=' : valueOfCell(cell, workbook);
    if (value === null) return;
    [height, width] = [Math.max(height, row.number), Math.max(width, cell.column + 1)];
    if (height * width > MAX_SHEET_CELLS) throw tooManyCells(workbook.name, height, width);
    while (row.values.length < cell.column) row.values.push(null);
    row.values[cell.column] = value;
    row.lacksResult ||= lacksResult;
  }

  const parsing = parsingXml(sheet.xml, {
    open(name, attributes) {
      if (name === 'c') {
        const { r: address, t: type, s: style } = attributes();
        cell = { column: address ? columnOf(address) : cell.column + 1, type, style, value: '', hasFormula: false };
      } else if (name === 'v') isInValue = true;
      else if (name === 'f') cell.hasFormula = true;
      else if (name === 'row') startRow(attributes().r);
      else inlineString.tag(name, true);
    },
    close(name) {
      if (name === 'c') endCell();
      else if (name === 'v') isInValue = false;
      else if (name === 'row') finished.push({ ...row, cells: row.values.map((value) => String(value ?? '')) });
      else inlineString.tag(name, false);
    },
    text(text) {
      if (isInValue) cell.value += text;
      else inlineString.text(text);
    },
  });
  try {
    for (const _ of parsing) yield* finished.splice(0);
  } catch (cause) {
    throw damagedWorkbook(workbook.name, cause);
  }
}
