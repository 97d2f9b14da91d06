import { type Cell, isNumber, type NamedType } from '../../model/types.ts';
import { counted } from '../../model/words.ts';
import { BATCH_CHARACTERS, lengthOfRow } from '../../sql/batches.ts';
import type { Batch } from '../../store/read/output/batch.ts';
import { type Shown, shown } from './cells.ts';
import { escaped } from './escape.ts';
import { GAP, gridLine, paragraph, widthOf } from './layouts.ts';
import { styled } from './streams.ts';

/** Widths are measured on this many rows at a time, so that a large result streams. */
const PAGE_ROWS = 2000;
const ROWS_AT_A_GLANCE = 20;
/** To fit a terminal, text is cut, but never below the width of a time with its fraction and offset. */
const NARROWEST_CUT = 32;
/** Columns are padded no wider than this, so that one long value does not stretch every row. */
const WIDEST_PADDING = 120;

interface TableOptions {
  /** The terminal's width. Without one, no value is cut. */
  room?: number;
  /** Marks each tracked value that differs from the one above it. */
  marksChanges?: boolean;
}

/** Narrows the widest columns of text until the table fits; undefined if it cannot. */
function fitted(widths: number[], columns: NamedType[], room: number): number[] | undefined {
  for (let cap = Math.max(NARROWEST_CUT, Math.min(room, Math.max(...widths))); cap >= NARROWEST_CUT; cap--) {
    const capped = widths.map((width, at) => (isNumber(columns[at]?.type ?? 'text') ? width : Math.min(width, cap)));
    if (capped.reduce((sum, width) => sum + width + GAP.length, -GAP.length) <= room) return capped;
  }
  return undefined;
}

/** At least one page, which may be empty. */
async function* pagesOf(batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
  let page: Batch | undefined;
  let length = 0;
  for await (const { columns, rows } of batches) {
    page = { columns, rows: page ? page.rows.concat(rows) : rows };
    for (const row of rows) length += lengthOfRow(row);
    if (page.rows.length < PAGE_ROWS && length < BATCH_CHARACTERS) continue;
    yield page;
    [page, length] = [undefined, 0];
  }
  if (page) yield page;
}

function widest(rows: Shown[][], column: number): number {
  return rows.reduce((most, row) => Math.max(most, widthOf(row[column]?.text ?? '')), 0);
}

/** Rows in columns or, where the terminal is too narrow for that, as paragraphs. */
export async function* tableText(batches: AsyncIterable<Batch>, { room, marksChanges }: TableOptions = {}) {
  let needed: number[] = [];
  let lastRow: Cell[] | undefined;
  let count = 0;

  for await (const { columns, rows } of pagesOf(batches)) {
    const header = columns.map(({ name }): Shown => ({ text: escaped(name), style: 'bold' }));
    const body = rows.map((row, index) => {
      const above = marksChanges ? (rows[index - 1] ?? lastRow ?? row) : row;
      return row.map((cell, at) => shown(cell, columns[at]?.role === 'value' && cell !== above[at]));
    });
    needed = columns.map((_, at) => Math.max(needed[at] ?? 0, widest([header], at), widest(body, at)));
    const widths = room ? fitted(needed, columns, room) : needed.map((width) => Math.min(width, WIDEST_PADDING));
    if (widths) {
      const rule = widths.map(
        (width, at): Shown => ({ text: header[at]?.text ? '─'.repeat(width) : '', style: 'dim' }),
      );
      const lines = count === 0 ? [header, rule, ...body] : body;
      yield lines.map((cells) => gridLine(cells, columns, widths, room !== undefined)).join('');
    } else {
      yield body.map((cells) => paragraph(cells, columns, room ?? 0)).join('');
    }
    lastRow = rows.at(-1);
    count += rows.length;
  }
  if (room && (count === 0 || count > ROWS_AT_A_GLANCE)) yield `${styled(counted(count, 'row'), 'dim')}\n`;
}
