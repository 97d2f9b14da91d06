/**
 * DuckDB keeps every work table, and every block that it has read or written, until it reaches its memory limit. By
 * default that is most of the machine, so a load would grow with its table even where it gains nothing by that.
 *
 * A load may therefore lower the limit for as long as its turn lasts. The lower limit must never be why something fails:
 * it is lifted when another connection opens, and a turn that runs out of memory under it is run again without it.
 */
import { availableParallelism } from 'node:os';
import type { DuckDBInstance } from '@duckdb/node-api';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { MemoryNeeds } from '../../sql/engine.ts';
import { bytesIn } from '../../system/sizes.ts';
import { bytesOfSlice } from './slices.ts';

/** Each thread reads its own row groups, whose size depends on the number of columns. */
const BYTES_PER_THREAD_AND_COLUMN = 10e6;
const BYTES_PER_WRITING_THREAD = { usual: 160e6, least: 50e6 };
/** To delete one row, DuckDB takes 8 bytes for each of the 2,048 around it, which it cannot spill. */
const BYTES_PER_STORED_ROW = 9;
/** DuckDB's part of a limit that the user has set. Node, and the buffers that DuckDB does not count, take the rest. */
const SHARE_OF_USERS_LIMIT = 0.8;
/**
 * Each step of a query holds 2,048 values of every column, however few rows there are. From this many columns, what a
 * statement frees is worth returning to the system at once, which would slow a long table's joins.
 */
const WIDE_COLUMNS = 200;
const RETURN_THRESHOLD = 'allocator_bulk_deallocation_flush_threshold';

/** Slices get less than the writes after them, because the blocks that they have read would fill any limit to no use. */
function bytesFor({ work, columns, storedRows }: MemoryNeeds): number {
  if (work === 'anything') return Number.POSITIVE_INFINITY;
  const threads = availableParallelism();
  const forReading = threads * BYTES_PER_THREAD_AND_COLUMN * columns;
  if (work === 'slices') return forReading + bytesOfSlice(columns, storedRows);
  const { usual, least } = BYTES_PER_WRITING_THREAD;
  return forReading + Math.max(threads * usual, threads * least + BYTES_PER_STORED_ROW * storedRows);
}

export function isOutOfMemory(error: unknown): boolean {
  return /Out of Memory Error|could not allocate block|failed to (pin block|allocate data)/i.test(messageOf(error));
}

/** DuckDB follows its first line with advice about settings that our users cannot reach. */
export function outOfMemory(message: string, cause: unknown): RirekiError {
  const reason = message.replace(/^FATAL Error: |\.?\n.*/gs, '');
  return new RirekiError(
    'database',
    `${reason}. This needs more memory: raise --memory-limit, which is 80% of the machine's by default.`,
    { cause },
  );
}

/** The memory limit of one open database, which all its connections share. */
export class MemoryLimit {
  private readonly instance: DuckDBInstance;
  private readonly isUsers: boolean;
  private connections = 0;
  /** The setting with which the database was opened. */
  private full?: string;
  /** The limit that a turn has set, in bytes. */
  private lowered?: number;
  /** Changes of the setting run one at a time. */
  private changes: Promise<unknown> = Promise.resolve();

  constructor(instance: DuckDBInstance, { isUsers }: { isUsers: boolean }) {
    this.instance = instance;
    this.isUsers = isUsers;
  }

  /** A connection may run statements once this has settled. */
  connected(): Promise<void> {
    this.connections++;
    return this.lift();
  }

  disconnected(): void {
    this.connections--;
  }

  /** Says whether it changed anything. A commit has all of the user's limit, since to run out in its checkpoint is fatal. */
  lowerFor(needs: MemoryNeeds, { isCommit = false } = {}): Promise<boolean> {
    const { columns, work } = needs;
    return this.inOrder(async () => {
      const isWide = columns >= WIDE_COLUMNS;
      if (this.connections > 1 || (work === 'anything' && !this.isUsers && !isWide && !this.lowered)) return false;
      this.full ??= await this.run("select current_setting('memory_limit')");
      const most = bytesIn(this.full) * (this.isUsers && !isCommit ? SHARE_OF_USERS_LIMIT : 1);
      const bytes = Math.floor(Math.min(bytesFor(needs), most));
      if (bytes === (this.lowered ?? bytesIn(this.full)) && !isWide) return false;
      this.lowered = bytes;
      if (isWide) await this.run(`set ${RETURN_THRESHOLD} = '1MB'`);
      await this.setLimit(bytes);
      return true;
    });
  }

  /** Setting a limit, even the same one, makes DuckDB return the memory that it has freed to the system. */
  returnFreed(): Promise<void> {
    return this.inOrder(async () => {
      if (this.lowered) await this.setLimit(this.lowered);
    });
  }

  lift(): Promise<void> {
    return this.inOrder(async () => {
      if (!this.lowered) return;
      this.lowered = undefined;
      await this.run(`set memory_limit = '${this.full}'; reset ${RETURN_THRESHOLD}`);
    });
  }

  /** DuckDB keeps its limit if it cannot free enough for the new one. */
  private async setLimit(bytes: number): Promise<void> {
    await this.run(`set memory_limit = '${bytes} bytes'`).catch(() => undefined);
  }

  private inOrder<T>(change: () => Promise<T>): Promise<T> {
    const outcome = this.changes.then(change);
    this.changes = outcome.catch(() => undefined);
    return outcome;
  }

  /** It has a connection of its own, because that of a failed turn refuses every statement. */
  private async run(statement: string): Promise<string> {
    const connection = await this.instance.connect();
    try {
      return String((await connection.runAndReadAll(statement)).getRows()[0]?.[0]);
    } finally {
      connection.closeSync();
    }
  }
}
