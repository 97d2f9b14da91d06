/**
 * A CSV file is read in the fastest of three ways that is exact for it:
 *
 * 1. DuckDB reads a regular file and parses its types too, if every value is written in the plainest form (typed.ts).
 * 2. DuckDB reads a regular file as text, which is typed afterwards (regular.ts).
 * 3. Any other file is checked row by row and copied as regular CSV, which is then read as text (rewrite.ts).
 *
 * The third defines the result. test/embedded/reading-tiers.test.ts compares the others with it on generated files.
 */
import { raw, type Sql } from '../../../sql/fragment.ts';
import type { Delivery } from '../../delivery.ts';
import { typedDelivery } from '../../typing/index.ts';
import { type Relation, textColumn } from '../../typing/relation.ts';
import { writtenTo } from '../temporary-copy.ts';
import { lineEndsIn } from '../text.ts';
import { type CsvFile, scanOf } from './file.ts';
import { fieldAt } from './layout.ts';
import { isRegular, quotesEverything, REGULAR_ROW_BYTES } from './regular.ts';
import { rewritten } from './rewrite.ts';
import { isQuoted } from './rows.ts';
import { typedByEngine } from './typed.ts';

export { openCsv } from './file.ts';

const asTexts = (places: Iterable<number>) => [...places].map((place) => raw(`c${place}: 'varchar'`));

async function rowsInPlace(file: CsvFile): Promise<Sql> {
  const { path, layout } = file;
  const columns = asTexts(layout.header.fields.keys());
  return scanOf(path, layout, { columns, quotesEverything: await quotesEverything(file) });
}

async function rowsOfCopy(file: CsvFile): Promise<Sql> {
  const facts = { longestRow: REGULAR_ROW_BYTES, quotesEverything: false };
  const copy = await writtenTo(await file.home.temporaryFile('rewritten.csv'), rewritten(file, facts));
  return scanOf(copy, file.layout, { columns: asTexts(file.layout.grid.places), isRewritten: true, ...facts });
}

/** Finds the first line on which a column has a value. A quoted field further left may span lines before it. */
async function lineWith({ name, layout, rows }: CsvFile, column: number, value: string): Promise<string | undefined> {
  const place = layout.grid.places[column] ?? 0;
  for await (const batch of rows()) {
    for (const row of batch) {
      const cell = isQuoted(row.fields[place] ?? '') ? row.cells[place] : fieldAt(layout, row, place);
      if (cell !== value || row.line <= layout.header.lastLine || !layout.grid.isData(row.cells)) continue;
      return `${name}, line ${row.line + lineEndsIn(row.fields.slice(0, place).join())}`;
    }
  }
  return undefined;
}

/** The file's rows as text. `rewrites` skips the check for a regular file. */
export async function csvRelation(file: CsvFile, { rewrites = false } = {}): Promise<Relation> {
  const { names, places } = file.layout.grid;
  return {
    name: file.name,
    home: file.home,
    rows: await (rewrites || !(await isRegular(file)) ? rowsOfCopy(file) : rowsInPlace(file)),
    columns: names.map((name, at) => textColumn(name, `c${places[at]}`)),
    isCostly: true,
    locate: (column, value) => lineWith(file, column, value),
  };
}

export function csvDelivery(file: CsvFile): Delivery {
  let asText: Promise<Relation> | undefined;
  return {
    headers: file.layout.grid.names,
    home: file.home,
    async select(requests) {
      const typed = asText ? undefined : await typedByEngine(file, requests);
      if (typed) return typed;
      asText ??= csvRelation(file);
      return typedDelivery(await asText, file.reading).select(requests);
    },
  };
}
