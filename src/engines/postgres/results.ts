import type { Cell } from '../../model/types.ts';
import type { Result } from '../../sql/engine.ts';
import type { Answer } from './connections/connection.ts';
import { resultType, toCells } from './values.ts';

export const FIRST_BATCH_ROWS = 1000;
const MOST_BATCH_ROWS = 20_000;
const BATCH_CHARACTERS = 2_000_000;

/** How many rows of this width to fetch next, so that wide rows take no more memory than narrow ones. */
function batchSize(rows: Cell[][]): number {
  let characters = 1;
  for (const row of rows) for (const cell of row) characters += (cell?.length ?? 0) + 1;
  return Math.min(Math.ceil((rows.length * BATCH_CHARACTERS) / characters), MOST_BATCH_ROWS);
}

type Fetch = (count: number) => Promise<Cell[][]>;

async function* batchesOf({ fields, rows: first }: Answer, fetch?: Fetch): AsyncIterable<Cell[][]> {
  for (let rows = first, asked = FIRST_BATCH_ROWS; rows.length; rows = await fetch(asked)) {
    const isLast = rows.length < asked;
    asked = batchSize(rows);
    yield toCells(fields, rows);
    if (isLast || !fetch) return;
  }
}

/** Makes a result from a complete answer or, given `fetch`, from the first batch of a cursor. */
export function resultOf(answer: Answer, fetch?: Fetch): Result {
  const isComplete = !fetch || answer.rows.length < FIRST_BATCH_ROWS;
  const columns = answer.fields.map((field, at) => {
    const first = answer.rows.map((row) => row[at] ?? null);
    return { name: field.name, type: resultType(field, first, isComplete) };
  });
  return { columns, batches: batchesOf(answer, fetch) };
}
