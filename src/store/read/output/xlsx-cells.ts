import { RirekiError } from '../../../model/errors.ts';
import { isNumber, type NamedType } from '../../../model/types.ts';
import { grouped } from '../../../model/words.ts';

const MAX_TEXT = 32_767;
const EXACT_DIGITS = 15;
const DAY_MILLISECONDS = 86_400_000;
const DAYS_TO_1970 = 25_569;
/** Excel counts a 29 February 1900 that never was. */
const FIRST_DAY = '1900-03-01';

/** The index of each cell style in the `cellXfs` of `STYLES`. */
const STYLE = { heading: 1, date: 2, time: 3, text: 4 };

export const STYLES = `<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>\
<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>\
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>\
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>\
<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>\
<cellXfs count="5"><xf numFmtId="0"/><xf numFmtId="49" fontId="1" applyFont="1" applyNumberFormat="1"/>\
<xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/>\
<xf numFmtId="49" applyNumberFormat="1"/></cellXfs>`;

export function tooLargeForExcel(what: string, limit: number): RirekiError {
  return new RirekiError('limit', `Excel holds at most ${grouped(limit)} ${what}. Write .csv or .parquet instead.`);
}

/** XML cannot hold control characters: Excel spells them `_x0001_`, so a text that looks so is escaped too. */
function escaped(text: string): string {
  const code = (character: string) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return text
    .replace(/_(?=x[\da-f]{4}_)|[^\t\n\r -\ufffd]/gi, code)
    .replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** An inline string is never a formula, and the text format keeps it so when the cell is edited. */
function textCell(place: string, text: string, column: string, style = STYLE.text): string {
  if (text.length > MAX_TEXT) throw tooLargeForExcel(`characters in a cell, and ${column} has more`, MAX_TEXT);
  return `<c r="${place}" s="${style}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
}

export function headingCell(place: string, name: string): string {
  return textCell(place, name, 'a heading', STYLE.heading);
}

function isExact(number: string): boolean {
  const digits = (number.includes('.') ? number.replace(/0+$/, '') : number).replace(/\D/g, '').replace(/^0+/, '');
  return digits.length <= EXACT_DIGITS;
}

/** What Excel would round or shift (a long number, a fraction of a second, an offset) is written as text. */
export function valueCell(place: string, cell: string, { name, type }: NamedType): string {
  if (type === 'boolean') return `<c r="${place}" t="b"><v>${cell === 'true' ? 1 : 0}</v></c>`;
  if (isNumber(type) && Number.isFinite(Number(cell)) && (type === 'float' || isExact(cell))) {
    return `<c r="${place}"><v>${cell}</v></c>`;
  }
  if ((type === 'date' || type === 'timestamp') && /^\d{4}-\d\d-\d\d( [\d:]{8})?$/.test(cell) && cell >= FIRST_DAY) {
    const days = Date.parse(`${cell.slice(0, 10)}T${cell.slice(11) || '00:00:00'}Z`) / DAY_MILLISECONDS;
    return `<c r="${place}" s="${type === 'date' ? STYLE.date : STYLE.time}"><v>${days + DAYS_TO_1970}</v></c>`;
  }
  return textCell(place, cell, name);
}
