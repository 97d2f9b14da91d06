import { strToU8, Zip, ZipDeflate } from 'fflate';
import type { Batch } from './batch.ts';
import { headingCell, STYLES, tooLargeForExcel, valueCell } from './xlsx-cells.ts';

const MAX_ROWS = 1_048_576;
const MAX_COLUMNS = 16_384;
/** A zip file that is larger than this needs the ZIP64 format. */
const MAX_BYTES = 2 ** 32 - 1;
const WIDEST = 60;

const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const SPREADSHEET = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;

function relationships(targets: Record<string, string>): string {
  const members = Object.entries(targets).map(
    ([type, target], at) => `<Relationship Id="rId${at + 1}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${members.join('')}</Relationships>`;
}

function contentType(part: string, type: string): string {
  return `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
}

const FIXED_PARTS = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">\
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>\
${contentType('workbook', 'sheet.main')}${contentType('worksheets/sheet1', 'worksheet')}\
${contentType('styles', 'styles')}</Types>`,
  '_rels/.rels': relationships({ officeDocument: 'xl/workbook.xml' }),
  'xl/workbook.xml': `<workbook ${SPREADSHEET} xmlns:r="${RELATIONSHIPS}">\
<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': relationships({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
  'xl/styles.xml': `<styleSheet ${SPREADSHEET}>${STYLES}</styleSheet>`,
};

/** Names a column as Excel does: A, B, … Z, AA, … */
function letters(place: number): string {
  return (place >= 26 ? letters(Math.floor(place / 26) - 1) : '') + String.fromCharCode(65 + (place % 26));
}

/** The heading stays in view, and columns are as wide as the first rows need. */
function sheetStart({ columns, rows }: Batch): string {
  if (columns.length > MAX_COLUMNS) throw tooLargeForExcel('columns', MAX_COLUMNS);
  const widths = columns.map(({ name }, at) => {
    const longest = rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), name.length);
    return `<col min="${at + 1}" max="${at + 1}" width="${Math.min(Math.max(longest, 8), WIDEST) + 2}" customWidth="1"/>`;
  });
  const headings = columns.map(({ name }, at) => headingCell(`${letters(at)}1`, name));
  return `${XML}<worksheet ${SPREADSHEET}><sheetViews><sheetView workbookViewId="0">\
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>\
<cols>${widths.join('')}</cols><sheetData><row r="1">${headings.join('')}</row>`;
}

async function* sheetOf(batches: AsyncIterable<Batch>): AsyncIterable<string> {
  let line = 0;
  for await (const batch of batches) {
    if (line === 0) yield sheetStart(batch);
    line ||= 1;
    if (line + batch.rows.length > MAX_ROWS) throw tooLargeForExcel('rows under a heading', MAX_ROWS - 1);
    const columns = batch.columns.map((column, at) => ({ ...column, letters: letters(at) }));
    const rows = batch.rows.map((row) => {
      line++;
      const cells = columns.map((column, at) => {
        const cell = row[at];
        return typeof cell === 'string' ? valueCell(column.letters + line, cell, column) : '';
      });
      return `<row r="${line}">${cells.join('')}</row>`;
    });
    yield rows.join('');
  }
  yield '</sheetData></worksheet>';
}

export async function* workbook(batches: AsyncIterable<Batch>): AsyncIterable<Uint8Array> {
  const ready: Uint8Array[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    ready.push(bytes);
  });
  function part(name: string): ZipDeflate {
    const file = new ZipDeflate(name, { level: 1 });
    zip.add(file);
    return file;
  }
  for (const [name, content] of Object.entries(FIXED_PARTS)) part(name).push(strToU8(XML + content), true);
  const sheet = part('xl/worksheets/sheet1.xml');
  let size = 0;
  for await (const text of sheetOf(batches)) {
    const bytes = strToU8(text);
    size += bytes.length;
    if (size > MAX_BYTES) throw tooLargeForExcel('bytes in a sheet of ours', MAX_BYTES);
    sheet.push(bytes);
    yield* ready.splice(0);
  }
  sheet.push(new Uint8Array(), true);
  zip.end();
  yield* ready;
}
