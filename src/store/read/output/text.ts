import { type Cell, isNumber, type StoredType } from '../../../model/types.ts';
import type { Batch } from './batch.ts';

/** A null is an empty field, and an empty text is `""`. */
export async function* delimited(batches: AsyncIterable<Batch>, separator: ',' | '\t'): AsyncIterable<string> {
  const needsQuotes = new RegExp(`^$|["\r\n${separator}]`);
  const field = (cell: Cell) => (cell !== null && needsQuotes.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const line = (cells: Cell[]) => `${cells.map(field).join(separator)}\n`;
  let isFirst = true;
  for await (const { columns, rows } of batches) {
    yield (isFirst ? line(columns.map(({ name }) => name)) : '') + rows.map(line).join('');
    isFirst = false;
  }
}

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

function jsonWriter(type: StoredType): (cell: string) => string {
  if (type === 'boolean') return (cell) => cell;
  // A line break in JSON text is always white space between tokens, so it can be replaced.
  if (type === 'json') return (cell) => cell.replace(/[\r\n]+/g, ' ');
  // JSON has no NaN or Infinity, so they are written as text.
  if (isNumber(type)) return (cell) => (JSON_NUMBER.test(cell) ? cell : JSON.stringify(cell));
  return (cell) => JSON.stringify(cell);
}

function documentsOf({ columns, rows }: Batch): string[] {
  const members = columns.map(({ name, type }) => {
    const [label, write] = [`${JSON.stringify(name)}:`, jsonWriter(type)];
    return (cell: Cell = null) => label + (cell === null ? 'null' : write(cell));
  });
  return rows.map((cells) => `{${members.map((member, at) => member(cells[at])).join(',')}}`);
}

export async function* jsonLines(batches: AsyncIterable<Batch>): AsyncIterable<string> {
  for await (const batch of batches) if (batch.rows.length) yield `${documentsOf(batch).join('\n')}\n`;
}

export async function* jsonArray(batches: AsyncIterable<Batch>): AsyncIterable<string> {
  let isEmpty = true;
  for await (const batch of batches) {
    if (!batch.rows.length) continue;
    yield `${isEmpty ? '[' : ','}\n${documentsOf(batch).join(',\n')}`;
    isEmpty = false;
  }
  yield isEmpty ? '[]\n' : '\n]\n';
}
