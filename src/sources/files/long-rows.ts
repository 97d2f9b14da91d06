/**
 * DuckDB handles 2,048 rows at a time however long they are, and its memory limit does not count most of their text. So
 * rows that would take a load far past the limit are refused before it starts.
 */

import { RirekiError } from '../../model/errors.ts';
import { grouped } from '../../model/words.ts';
import { ROWS_IN_CHUNK } from '../../sql/batches.ts';
import type { Workspace } from '../../sql/engine.ts';
import { sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import { bytesIn } from '../../system/sizes.ts';
import { MEGABYTE } from './limits.ts';

/** A first load's peak memory, as a multiple of those rows' bytes. */
const COPIES = 10;
/** Smaller runs of rows fit any limit that a load can work in at all. */
const HARMLESS_BYTES = 32 * MEGABYTE;

/** Finds the most bytes that `ROWS_IN_CHUNK` neighbouring rows take. */
export class RowMeter {
  mostAtOnce = 0;
  private rows = 0;
  private bytes = 0;

  add(length: number): void {
    this.bytes = length + (this.rows++ % ROWS_IN_CHUNK === 0 ? 0 : this.bytes);
    this.mostAtOnce = Math.max(this.mostAtOnce, this.bytes);
  }
}

export async function refuseLongRows(name: string, home: Workspace, mostAtOnce: number): Promise<void> {
  if (mostAtOnce < HARMLESS_BYTES) return;
  const { setting } = await oneRow(home, sql`select current_setting('memory_limit') as setting`);
  const needed = mostAtOnce * COPIES;
  if (needed <= bytesIn(String(setting))) return;
  throw new RirekiError(
    'limit',
    `${name}: its rows are so long that loading them needs about ${grouped(Math.ceil(needed / 1e6))} MB of memory, and the limit is ${setting}. Use --memory-limit ${Math.ceil(needed / 1e9)}GB if the machine has that much. Otherwise leave the long column out of the export, or load fewer rows at a time with --partial.`,
  );
}
