import type { Cell } from '../model/types.ts';

/** A batch is written out as one string, so its characters are limited as well as its rows. */
export const BATCH_CHARACTERS = 4 * 1024 * 1024;

export function lengthOfRow(row: Cell[]): number {
  let length = 0;
  for (const cell of row) length += cell?.length ?? 0;
  return length;
}

/** Yields `count` rows in batches that end once they pass `BATCH_CHARACTERS`. Each row is fetched only when it is needed. */
export function* boundedBatches(count: number, rowAt: (index: number) => Cell[]): Iterable<Cell[][]> {
  for (let index = 0; index < count; ) {
    const batch: Cell[][] = [];
    for (let length = 0; index < count && length < BATCH_CHARACTERS; index++) {
      const row = rowAt(index);
      length += lengthOfRow(row);
      batch.push(row);
    }
    yield batch;
  }
}

/** The embedded engine passes rows along in chunks of at most this many. */
export const ROWS_IN_CHUNK = 2048;
