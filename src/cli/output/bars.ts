import type { Cell } from '../../model/types.ts';
import type { Batch } from '../../store/read/output/batch.ts';

const BAR_WIDTH = 20;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

function bar(share: number): Cell {
  if (!(share > 0)) return null;
  const eighths = Math.max(1, Math.round(share * BAR_WIDTH * 8));
  return '█'.repeat(Math.floor(eighths / 8)) + EIGHTHS[eighths % 8];
}

function rounded(cell: string): string {
  const number = Number(cell);
  return String(Number(Math.abs(number) < 1 ? number.toPrecision(3) : number.toFixed(2)));
}

/** Rounds the rates for display, and adds a column that draws the first rate as a bar. */
export async function* withBars(batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
  const all: Batch[] = [];
  for await (const batch of batches) all.push(batch);
  const drawn = all[0]?.columns.findIndex(({ role }) => role === 'rate') ?? 0;
  const highest = all.flatMap(({ rows }) => rows).reduce((most, row) => Math.max(most, Number(row[drawn])), 0);
  for (const { columns, rows } of all) {
    const shown = (cell: Cell, at: number) => (cell !== null && columns[at]?.role === 'rate' ? rounded(cell) : cell);
    yield {
      columns: [...columns, { name: '', type: 'text' }],
      rows: rows.map((row) => [...row.map(shown), bar(Number(row[drawn]) / highest)]),
    };
  }
}
