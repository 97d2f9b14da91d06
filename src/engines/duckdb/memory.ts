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

/**
 * Each thread works on its own row groups, whose size depends on the number of columns. Slices are given less than the
 * writes after them, because the blocks that a scan has read would otherwise fill the limit, and are never read again.
 */
const BYTES_PER_THREAD = {
  slices: { fixed: 80e6, perColumn: 10e6 },
  stream: { fixed: 160e6, perColumn: 10e6 },
  anything: { fixed: Number.POSITIVE_INFINITY, perColumn: 0 },
};
/** DuckDB's part of a limit that the user has set. Node, and the buffers that DuckDB does not count, take the rest. */
const SHARE_OF_USERS_LIMIT = 0.8;

export function isOutOfMemory(error: unknown): boolean {
  return /Out of Memory Error|could not allocate block|failed to (pin block|allocate data)/i.test(messageOf(error));
}

/** DuckDB follows its first line with advice about settings that our users cannot reach. */
export function outOfMemory(message: string, cause: unknown): RirekiError {
  const [reason] = message.split('\n');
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
  private isLowered = false;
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

  /** Says whether it lowered the limit. */
  lowerFor({ columns, work }: MemoryNeeds): Promise<boolean> {
    return this.inOrder(async () => {
      if (this.connections > 1 || (work === 'anything' && !this.isUsers && !this.isLowered)) return false;
      this.full ??= await this.run("select current_setting('memory_limit')");
      const { fixed, perColumn } = BYTES_PER_THREAD[work];
      const most = bytesIn(this.full) * (this.isUsers ? SHARE_OF_USERS_LIMIT : 1);
      const bytes = Math.min(availableParallelism() * (fixed + perColumn * columns), most);
      if (bytes >= bytesIn(this.full) && !this.isLowered) return false;
      this.isLowered = true;
      // DuckDB keeps its limit if it cannot free enough for the new one.
      await this.run(`set memory_limit = '${Math.floor(bytes)} bytes'`).catch(() => undefined);
      return true;
    });
  }

  lift(): Promise<void> {
    return this.inOrder(async () => {
      if (!this.isLowered) return;
      this.isLowered = false;
      await this.run(`set memory_limit = '${this.full}'`);
    });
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
