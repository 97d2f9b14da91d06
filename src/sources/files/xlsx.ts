import { RirekiError } from '../../model/errors.ts';
import { sameName } from '../../model/settings.ts';
import { quoted } from '../../model/words.ts';
import type { Reading } from '../delivery.ts';
import type { Relation } from '../typing/relation.ts';
import { findHeader, Grid, HEAD_ROWS, isBlank } from './header.ts';
import { Records } from './records.ts';
import { writtenTo } from './temporary-copy.ts';
import { type Sheet, sheetsOf, UNCALCULATED } from './workbook.ts';

/** A cell's time has no zone, and is a fraction of a day that may fall just short of its second. */
function timeIn(cell: Date): string {
  const millis = cell.getTime();
  const written = new Date((millis + 1) % 1000 ? millis : millis + 1).toISOString().replace(/(\.000)?Z$/, '');
  return written
    .replace('1899-12-30T', '')
    .replace(/T00:00:00$/, '')
    .replace('T', ' ');
}

const valueIn = (cell: unknown) => (cell instanceof Date ? timeIn(cell) : cell);
const textsIn = (row: unknown[]) => row.map((cell) => String(valueIn(cell) ?? ''));

function headed({ sheet, data }: Sheet, expectedHeaders: string[]) {
  const first = Math.max(
    0,
    data.findIndex((row) => !textsIn(row).every(isBlank)),
  );
  const { at, hasLandmark } = findHeader(data.slice(first, first + HEAD_ROWS).map(textsIn), expectedHeaders);
  return { sheet, data, headerAt: first + at, hasLandmark };
}

function chosenSheet(name: string, sheets: Sheet[], { settings, expectedHeaders, notice }: Reading) {
  const all = sheets.map((sheet) => headed(sheet, expectedHeaders));
  if (settings.sheet !== undefined) {
    const asked = String(settings.sheet);
    const named = all.find(({ sheet }) => sameName(sheet, asked)) ?? all[Number(asked) - 1];
    if (named) return named;
    const names = all.map(({ sheet }) => quoted(sheet)).join(', ');
    throw new RirekiError('not_found', `${name} has no sheet ${quoted(asked)}. Name one of ${names} with --sheet.`);
  }
  const likely = all.filter(({ hasLandmark, data }) =>
    all.some((any) => any.hasLandmark) ? hasLandmark : data.length,
  );
  const [first = headed({ sheet: '', data: [] }, expectedHeaders), second] = likely;
  if (second)
    notice(
      `${name}: reading the sheet ${quoted(first.sheet)}. For another, such as ${quoted(second.sheet)}, use --sheet.`,
    );
  return first;
}

export async function xlsxRelation(name: string, path: string, reading: Reading): Promise<Relation> {
  const home = await reading.scratch();
  const { data, headerAt } = chosenSheet(name, await sheetsOf(name, path), reading);
  const grid = new Grid(textsIn(data[headerAt] ?? []));
  const records = new Records(name, 'row');
  for (const column of grid.names) records.addField(column);
  const sample = data.slice(headerAt + 1, headerAt + HEAD_ROWS).map(textsIn);
  for (const notice of grid.notices(name, sample)) reading.notice(notice);
  async function* lines(): AsyncIterable<string> {
    for (const [at, row] of data.entries()) {
      const texts = textsIn(row);
      if (at <= headerAt || !grid.isData(texts)) continue;
      if (texts.includes(UNCALCULATED)) {
        throw new RirekiError(
          'bad_input',
          `${records.place(at + 1)}: a formula has no stored result. Open the workbook in a spreadsheet program and save it.`,
        );
      }
      grid.refuseUnnamed(texts, () => records.place(at + 1));
      // A spreadsheet does not tell an empty text from an empty cell.
      const values = grid.places.map((place) => (row[place] === '' ? null : valueIn(row[place])));
      yield records.ofValues(values, at + 1);
    }
  }
  return records.relation(home, await writtenTo(await home.temporaryFile('rows.jsonl'), lines()), {
    trustsStrings: false,
  });
}
