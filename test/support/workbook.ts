import { strToU8, zipSync } from 'fflate';

const MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const TYPES = 'application/vnd.openxmlformats-officedocument.spreadsheetml';

/**
 * A cell is a string, a number, a boolean, null, `{ stored }` for a number's own text, `{ serial }` for a date,
 * `{ serial, format }` with a format code or a built-in format's id, `{ error }` or `{ xml }`.
 */
function cellXml(cell, address, formats) {
  if (cell === null) return '';
  if (typeof cell === 'string') {
    const text = cell.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
    return `<c r="${address}" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
  }
  if (typeof cell === 'boolean') return `<c r="${address}" t="b"><v>${Number(cell)}</v></c>`;
  if (cell.serial !== undefined)
    return `<c r="${address}" s="${formats.indexOf(cell.format) + 2}"><v>${cell.serial}</v></c>`;
  if (cell.xml) return cell.xml;
  if (cell.error) return `<c r="${address}" t="e"><v>${cell.error}</v></c>`;
  return `<c r="${address}"><v>${cell.stored ?? cell}</v></c>`;
}

function sheetXml(rows, formats) {
  const written = rows.map((row, at) => {
    const cells = row.map((cell, column) => cellXml(cell, `${String.fromCharCode(65 + column)}${at + 1}`, formats));
    return row.length ? `<row r="${at + 1}">${cells.join('')}</row>` : '';
  });
  return `<worksheet ${MAIN}><sheetData>${written.join('')}</sheetData></worksheet>`;
}

function stylesXml(formats) {
  const ids = formats.map((format, at) => (typeof format === 'number' ? format : 200 + at));
  const codes = formats.map((format, at) =>
    typeof format === 'number'
      ? ''
      : `<numFmt numFmtId="${ids[at]}" formatCode="${format.replaceAll('"', '&quot;')}"/>`,
  );
  const styles = [0, 22, ...ids].map((id) => `<xf numFmtId="${id}"/>`);
  return `<styleSheet ${MAIN}><numFmts>${codes.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`;
}

/** The bytes of an .xlsx file with these sheets, by name. */
export function workbookOf(sheets, { date1904 = false } = {}) {
  const names = Object.keys(sheets);
  const each = (part) => names.map((name, at) => part(name, at + 1)).join('');
  const relationships = (inner) =>
    `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${inner}</Relationships>`;
  const override = (part, type) => `<Override PartName="/xl/${part}.xml" ContentType="${TYPES}.${type}+xml"/>`;
  const formats = [
    ...new Set(Object.values(sheets).flatMap((rows) => rows.flat().flatMap((cell) => cell?.format ?? []))),
  ];
  const files = {
    '[Content_Types].xml': `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">${
      override('workbook', 'sheet.main') +
      override('styles', 'styles') +
      each((_, id) => override(`worksheets/sheet${id}`, 'worksheet'))
    }</Types>`,
    '_rels/.rels': relationships(`<Relationship Id="w" Type="${RELATIONS}/officeDocument" Target="xl/workbook.xml"/>`),
    'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATIONS}"><workbookPr date1904="${Number(date1904)}"/><sheets>${each(
      (name, id) => `<sheet name="${name}" sheetId="${id}" r:id="r${id}"/>`,
    )}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relationships(
      `<Relationship Id="s" Type="${RELATIONS}/styles" Target="styles.xml"/>${each(
        (_, id) => `<Relationship Id="r${id}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${id}.xml"/>`,
      )}`,
    ),
    'xl/styles.xml': stylesXml(formats),
    ...Object.fromEntries(
      names.map((name, at) => [`xl/worksheets/sheet${at + 1}.xml`, sheetXml(sheets[name], formats)]),
    ),
  };
  return zipSync(Object.fromEntries(Object.entries(files).map(([path, xml]) => [path, strToU8(xml)])));
}
