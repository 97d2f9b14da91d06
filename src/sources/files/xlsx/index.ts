/** Reads one sheet of a workbook: finds its header and its footer, and hands the rows between them to DuckDB. */
import { RirekiError, required } from '../../../model/errors.ts';
import { sameName } from '../../../model/settings.ts';
import { quoted } from '../../../model/words.ts';
import type { Reading } from '../../delivery.ts';
import type { Relation } from '../../typing/relation.ts';
import { Footer, notesWarning, TAIL_ROWS } from '../footer.ts';
import { findHeaderRow, Grid, givenHeader, HEAD_ROWS, isBlank, refuseOtherHeader, repeatsNames } from '../header.ts';
import { Records } from '../records.ts';
import { inBatches, writtenTo } from '../temporary-copy.ts';
import { rowsOf, type SheetRow } from './sheet.ts';
import { openWorkbook, type Sheet, type Workbook } from './workbook.ts';

/** A sheet, with its first rows that are not blank and the header among them. */
function headOf(workbook: Workbook, sheet: Sheet, { expectedHeaders }: Reading) {
  const rows: SheetRow[] = [];
  for (const row of rowsOf(workbook, sheet)) {
    if (!row.cells.every(isBlank) && rows.push(row) === HEAD_ROWS) break;
  }
  const cells = rows.map((row) => row.cells);
  const { at, hasExpectedName } = findHeaderRow(cells, expectedHeaders);
  return { sheet, rows, header: rows[at], hasExpectedName };
}

type Head = ReturnType<typeof headOf>;

/** The sheet that the settings name, or else the first that has an expected header, or else the first with rows. */
function chosenSheet(workbook: Workbook, reading: Reading): Head {
  const { name, sheets } = workbook;
  if (reading.settings.sheet !== undefined) {
    const asked = String(reading.settings.sheet);
    const named = sheets.find((sheet) => sameName(sheet.name, asked)) ?? sheets[Number(asked) - 1];
    if (named) return headOf(workbook, named, reading);
    const names = sheets.map((sheet) => quoted(sheet.name)).join(', ');
    throw new RirekiError('not_found', `${name} has no sheet ${quoted(asked)}. Name one of ${names} with --sheet.`);
  }
  const heads = sheets.map((sheet) => headOf(workbook, sheet, reading));
  const expected = heads.filter(({ hasExpectedName }) => hasExpectedName);
  const [first, second] = expected.length ? expected : heads.filter(({ rows }) => rows.length);
  if (first && second) {
    reading.notice(
      `${name}: reading the sheet ${quoted(first.sheet.name)}. For another, such as ${quoted(second.sheet.name)}, use --sheet.`,
    );
  }
  return required(first ?? heads[0], 'a sheet');
}

/** The column names, and the number of the last row above the data. */
function headerOf({ rows: [first], header }: Head, records: Records, reading: Reading) {
  const given = givenHeader(reading.settings);
  if (!given || !first) return { names: header?.cells ?? [], above: header?.number ?? 0 };
  if (repeatsNames(first.cells, given)) return { names: given, above: first.number };
  refuseOtherHeader(records.place(first.number), first.cells, given, reading.expectedHeaders);
  return { names: given, above: first.number - 1 };
}

export async function xlsxRelation(name: string, path: string, reading: Reading): Promise<Relation> {
  const home = await reading.scratch();
  const workbook = await openWorkbook(name, path);
  const head = chosenSheet(workbook, reading);
  const records = new Records(name, 'row');
  const { names, above } = headerOf(head, records, reading);
  const grid = new Grid(names);
  for (const column of grid.names) records.addField(column);
  const sample = head.rows.filter(({ number }) => number > above).map(({ cells }) => cells);
  for (const notice of grid.notices(name, sample)) reading.notice(notice);
  const placeOf = ({ number }: SheetRow) => records.place(number);

  function lineOf(row: SheetRow): string {
    if (row.lacksResult) {
      throw new RirekiError(
        'bad_input',
        `${placeOf(row)}: a formula has no stored result. Open the workbook in a spreadsheet program and save it.`,
      );
    }
    grid.refuseUnnamed(row.cells, () => placeOf(row));
    const values = grid.places.map((place) => row.values[place]);
    return records.ofValues(values, row.number);
  }

  function* lines(): Iterable<string> {
    const footer = new Footer<SheetRow>(reading.settings.footer);
    const last: string[][] = [];
    for (const next of rowsOf(workbook, head.sheet)) {
      if (next.number <= above) continue;
      // Formatted but empty rows often follow the table, so a run of blank rows is kept as one.
      const repeatsBlank = !next.cells.length && last.at(-1)?.length === 0;
      if (!repeatsBlank && last.push(next.cells) > TAIL_ROWS) last.shift();
      const row = footer.next(next);
      if (row && grid.isData(row.cells)) yield lineOf(row);
    }
    const warning =
      reading.settings.footer === undefined ? notesWarning(name, sample[0], last) : footer.warning(placeOf);
    if (warning) reading.notice(warning);
  }

  const written = await writtenTo(await home.temporaryFile('rows.jsonl'), inBatches(lines()));
  return records.relation(home, written, { trustsStrings: false });
}
