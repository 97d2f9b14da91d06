/** Reads JSON and JSON Lines: splitter.ts finds the rows, and ../records.ts hands them to DuckDB. */

import { RirekiError } from '../../../model/errors.ts';
import { areDebeziumHeaders } from '../../../model/headers.ts';
import { sameName } from '../../../model/settings.ts';
import type { Reading } from '../../delivery.ts';
import { Records } from '../records.ts';
import type { FileRelation } from '../relation.ts';
import type { FileSource } from '../source.ts';
import { writtenTo } from '../temporary-copy.ts';
import { textOf } from '../text.ts';
import { type Property, propertiesOf, wayTo, wayToRows } from './nesting.ts';
import { RowSplitter } from './splitter.ts';

/** If a column that the caller expects is nested in the first row, names the flags that reach it. */
function explainNesting({ name, columns }: FileRelation, first: Property[], rows: number, reading: Reading): void {
  // Flattening change events would lose their deletes. The load names the right way to read them.
  if (areDebeziumHeaders(columns.map((column) => column.name))) return;
  const { expectedHeaders, settings } = reading;
  const missing = expectedHeaders.filter((header) => !columns.some((column) => sameName(column.name, header)));
  for (const header of missing) {
    const way = wayTo(header, first, settings);
    if (!way) continue;
    const message = `${name} has no column ${header}, but there is one nested inside its objects. To read it, use ${way}.`;
    if (missing.length === expectedHeaders.length) throw new RirekiError('not_found', message);
    // The name may be an alias that this file does not use, so a plain name is not worth a notice.
    if (header.includes('.')) reading.notice(message);
  }
  const way = rows === 1 && missing.length === expectedHeaders.length && wayToRows(first, settings);
  if (way) reading.notice(`${name} is one object, and is read as one row. If the rows are inside it, use ${way}.`);
}

/** DuckDB's own JSON reader is not used, because it rounds long numbers and cannot name a line. */
export async function jsonRelation(source: FileSource, reading: Reading): Promise<FileRelation> {
  const { encoding, path = '.', flatten } = reading.settings;
  const home = await reading.scratch();
  const records = new Records(source.name, 'line', { flatten });
  let first: unknown;
  let batch: string[] = [];
  const splitter = new RowSplitter(source.name, path === '.' ? '' : path, (row, line) => {
    first ??= row;
    batch.push(records.ofObject(row, line));
  });
  function linesOf(piece: string, isLast: boolean): string {
    batch = [];
    splitter.take(piece, isLast);
    return batch.join('');
  }
  async function* lines(): AsyncIterable<string> {
    let gathered = '';
    for await (const piece of textOf(source, encoding)) {
      gathered += piece;
      // An unfinished row is scanned again only when its text has doubled, which keeps the work linear.
      if (gathered.length < splitter.rest.length) continue;
      yield linesOf(gathered, false);
      gathered = '';
    }
    yield linesOf(gathered, true);
  }
  const written = await writtenTo(await home.temporaryFile('rows.jsonl'), lines());
  const relation = await records.relation(home, written, { trustsStrings: true });
  explainNesting(relation, propertiesOf(first) ?? [], records.count, reading);
  return relation;
}
