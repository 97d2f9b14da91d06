/** The totals that follow the table of `explain`. */
import type { Cell } from '../../model/types.ts';
import type { Batch } from '../../store/read/output/batch.ts';
import { styled } from './streams.ts';
import { tableText } from './table.ts';

const DECIMAL = /^-?\d+(\.\d+)?$/;

/** `now - old` with its sign and every digit. A missing value counts as zero. Null unless both are plain numbers. */
function movement(old: Cell, now: Cell): Cell {
  const numbers = [old ?? '0', now ?? '0'];
  if (!numbers.every((number) => DECIMAL.test(number))) return null;
  const parts = numbers.map((number) => number.split('.'));
  const scale = Math.max(...parts.map(([, fraction = '']) => fraction.length));
  const [from = 0n, to = 0n] = parts.map(([whole, fraction = '']) => BigInt(whole + fraction.padEnd(scale, '0')));
  const digits = String(to < from ? from - to : to - from).padStart(scale + 1, '0');
  return (to < from ? '-' : '+') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** One line for each cell of the report: its first old value, its last new one, and the difference. */
export async function* totalMovements({ columns, rows }: Batch): AsyncIterable<string> {
  if (!rows.length) return yield 'The report gives the same result now as it did then.\n';
  // The columns that identify a row of the report are followed by `column`, `old` and `new`.
  const oldAt = columns.filter(({ role }) => role === 'key').length + 1;
  const totals = new Map<string, { cell: Cell[]; old: Cell; now: Cell }>();
  for (const row of rows) {
    const [cell, old = null, now = null] = [row.slice(0, oldAt), row[oldAt], row[oldAt + 1]];
    const identity = JSON.stringify(cell);
    totals.set(identity, { cell, old, ...totals.get(identity), now });
  }
  async function* table(): AsyncIterable<Batch> {
    yield {
      columns: [...columns.slice(0, oldAt + 2), { name: 'movement', type: 'float' }],
      rows: Array.from(totals.values(), ({ cell, old, now }) => [...cell, old, now, movement(old, now)]),
    };
  }
  yield `\n${styled('In all:', 'bold')}\n`;
  yield* tableText(table());
}
