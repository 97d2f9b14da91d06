import { raw, type Sql } from '../../../sql/fragment.ts';
import type { Delivery, Reading } from '../../delivery.ts';
import { typedDelivery } from '../../typing/index.ts';
import { type Relation, textColumn } from '../../typing/relation.ts';
import { writtenTo } from '../temporary-copy.ts';
import { type CsvFile, scanOf } from './file.ts';
import { fieldAt } from './layout.ts';
import { unquoted } from './rows.ts';
import { isTidy, quotesEverything, TIDY_ROW_BYTES, tidied } from './tidy.ts';
import { typedByEngine } from './typed.ts';

export { openCsv } from './file.ts';

const asTexts = (places: Iterable<number>) => [...places].map((place) => raw(`c${place}: 'varchar'`));

/** Checks every row's shape, and has the engine read a tidied copy if it could not read the file exactly. */
async function textRows({ name, home, layout, path, rows }: CsvFile): Promise<Sql> {
  if (await isTidy(path, layout)) {
    const columns = asTexts(layout.header.fields.keys());
    return scanOf(path, layout, { columns, quotesEverything: await quotesEverything(path, layout) });
  }
  const seen = { longestRow: TIDY_ROW_BYTES, quotesEverything: false };
  const copy = await writtenTo(await home.temporaryFile('tidy.csv'), tidied(name, rows(), layout, seen));
  return scanOf(copy, layout, { columns: asTexts(layout.grid.places), isRewritten: true, ...seen });
}

async function lineWith({ name, layout, rows }: CsvFile, column: number, value: string): Promise<string | undefined> {
  const place = layout.grid.places[column] ?? 0;
  for await (const batch of rows()) {
    for (const row of batch) {
      const isIt = row.line > layout.header.line && unquoted(fieldAt(layout, row, place)) === value;
      if (isIt) return `${name}, line ${row.line}`;
    }
  }
  return undefined;
}

export async function csvRelation(file: CsvFile): Promise<Relation> {
  const { names, places } = file.layout.grid;
  return {
    name: file.name,
    home: file.home,
    rows: await textRows(file),
    columns: names.map((name, at) => textColumn(name, `c${places[at]}`)),
    isCostly: true,
    locate: (column, value) => lineWith(file, column, value),
  };
}

export function csvDelivery(file: CsvFile, reading: Reading): Delivery {
  let asText: Promise<Relation> | undefined;
  return {
    headers: file.layout.grid.names,
    home: file.home,
    async select(requests) {
      const typed = asText ? undefined : await typedByEngine(file, requests, reading.timezone);
      if (typed) return typed;
      asText ??= csvRelation(file);
      return typedDelivery(await asText, reading).select(requests);
    },
  };
}
