/** This folder holds what following PostgreSQL's log and following MySQL's binlog have in common. */
import { RirekiError } from '../../../model/errors.ts';
import type { Instant } from '../../../model/time.ts';
import { counted } from '../../../model/words.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Sql } from '../../../sql/fragment.ts';
import type { Events } from '../events/events.ts';
import type { Backlog } from '../events/stream.ts';
import type { BatchPart } from './changes.ts';
import { eventsOf } from './events.ts';
import type { LogPosition } from './position.ts';
import type { FollowedTable } from './table.ts';

/** A batch holds the changes of one table that are stored as one load. */
export interface TableBatch {
  table: string;
  /** The source's name, for messages and the load log. */
  source: string;
  key: string[];
  events: Events;
  /** If the events are an extract of the whole table, this is its as-of. */
  asOf?: Instant;
  position: LogPosition;
  backlog: Backlog;
}

/** The reader hands its batches to a receiver, which stores them in the history. */
export interface Receiver {
  withScratch<T>(work: (scratch: Scratch) => Promise<T>): Promise<T>;
  store(batch: TableBatch): Promise<void>;
  /** How many rows the table's history holds now. */
  countRows(table: string): Promise<number>;
  /** Is called when a table is refused. The other tables go on, and the refused table keeps its position. */
  refused(table: string, error: RirekiError): Promise<void>;
}

export interface Progress {
  /** Whether more is known to be waiting. */
  isFull: boolean;
  /** Whether everything that the log held at the start has been stored. */
  isCaughtUp: boolean;
  /** Whether the log held nothing for the tables. */
  isQuiet: boolean;
}

/** Errors with these codes concern the connection or the process, so they stop every table and not only one. */
const SHARED_FAILURES = ['connection', 'busy', 'cancelled'];

export const earliest = (places: (bigint | undefined)[]) =>
  places.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);

/** Extracts of several tables are read from one snapshot, whose place in the log is known. */
export interface Extracts<Table> {
  /** The tables that are still to be read. */
  readonly waiting: Table[];
  readonly lsn: bigint;
  readonly asOf: Instant;
  /** It gives nothing if the table has changed since it was checked. */
  read(scratch: Scratch, table: Table): Promise<Events | undefined>;
  /** Returns a table's position after its extract. */
  positionOf(table: Table): LogPosition;
  /** Runs `store`, which loads one extract, and makes sure that the source keeps the log that follows it. */
  keep(store: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}

/** What a batch of the log held for one table. */
interface Collected<Table> {
  table: Table;
  parts: BatchPart<LogPosition>[];
  refusal?: RirekiError;
}

/** Reads one log for several tables. After a failure it is closed, and opened again from the stored positions. */
export abstract class LogReader<Table extends FollowedTable = FollowedTable> {
  protected readonly receiver: Receiver;
  protected readonly all: Table[];
  /** The tables that have not been refused. */
  protected readonly active: Set<Table>;
  /** The tables have caught up once they have read this far. */
  protected goal?: bigint;
  private extracts?: Extracts<Table>;

  constructor(receiver: Receiver, tables: Table[]) {
    this.receiver = receiver;
    this.all = tables;
    this.active = new Set(tables);
  }

  protected abstract beginExtracts(tables: Table[]): Promise<Extracts<Table>>;
  /** Stores one batch of about `size` messages. */
  protected abstract readLog(size: number): Promise<Progress>;
  protected abstract bytesAfter(lsn: bigint): Promise<bigint>;
  protected abstract disconnect(): Promise<void>;
  /** Lets the source forget the log that no table needs, if it keeps its log for us. */
  acknowledge?(): Promise<void>;

  /**
   * Runs some work for one table. If the table is refused, it keeps its position and is followed no further, and this
   * returns false.
   */
  protected async attempt(table: Table, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof RirekiError) || SHARED_FAILURES.includes(error.code)) throw error;
      this.active.delete(table);
      await this.receiver.refused(table.wanted.name, error);
      return false;
    }
  }

  async check(tables: Table[] = [...this.active]): Promise<void> {
    for (const table of tables) await this.attempt(table, () => table.check().then(() => this.compareCounts(table)));
  }

  /**
   * If no index makes the key unique, two rows of the source can have the same key after a commit. The history holds
   * only one of them, and deleting the other in the source would remove that one too. This notices it by comparing the
   * history's number of rows with the number that the log's inserts and deletes imply.
   */
  private async compareCounts(table: Table): Promise<void> {
    const { position, checked, wanted } = table;
    if (!position) return;
    const rows = checked.hasUniqueKey ? undefined : await this.receiver.countRows(wanted.name);
    table.position = { ...position, rows };
    if (rows !== undefined && rows !== (position.rows ?? rows)) {
      await table.resync(
        `it has ${counted(rows, 'row')} where the log says ${position.rows}, as happens when two rows of ${checked.name} share a key`,
      );
    }
  }

  private batchOf({ wanted, checked }: Table, events: Events, position: LogPosition, behind: bigint): TableBatch {
    const backlog = { count: Math.max(Number(behind), 0), unit: 'byte' as const };
    return { table: wanted.name, source: `replication:${checked.name}`, key: checked.key, events, position, backlog };
  }

  /** Stores one extract, or else one batch of the log of about `size` messages. */
  async step(size: number): Promise<Progress> {
    const unread = [...this.active].filter((table) => table.needsExtract);
    if (unread.length) this.extracts ??= await this.beginExtracts(unread);
    if (this.extracts) await this.extractNext(this.extracts);
    else if (this.active.size) return this.readLog(size);
    return { isFull: true, isCaughtUp: !this.active.size, isQuiet: false };
  }

  private async extractNext(extracts: Extracts<Table>): Promise<void> {
    const table = extracts.waiting.shift();
    if (table)
      await this.attempt(table, () =>
        this.receiver.withScratch(async (scratch) => {
          const events = await extracts.read(scratch, table);
          if (!events) return table.check();
          const position = extracts.positionOf(table);
          const batch = this.batchOf(table, events, position, await this.bytesAfter(extracts.lsn));
          await extracts.keep(async () => {
            await this.receiver.store({ ...batch, asOf: extracts.asOf });
            table.extracted(position);
          });
          await this.compareCounts(table);
        }),
      );
    this.goal = undefined;
    if (extracts.waiting.length) return;
    this.extracts = undefined;
    await extracts.close();
  }

  protected async storeParts(
    scratch: Scratch,
    spool: Sql,
    changes: Collected<Table>,
    last: LogPosition,
    behind: bigint,
  ) {
    const { table, parts, refusal } = changes;
    for (const { id, layout: layoutOf, needsNetEffect, position = last } of parts) {
      const layout = await layoutOf();
      const netByKey = needsNetEffect ? table.keyIn(layout) : undefined;
      const events = eventsOf(scratch, spool, { id, layout, netByKey, commitOf: (at) => table.commitOf(at) });
      await this.receiver.store(this.batchOf(table, events, position, behind));
      table.position = position;
    }
    if (refusal) throw refusal;
    table.position = last;
    if (parts.length) await this.compareCounts(table);
  }

  protected progressOf({ isFull, hasChanges }: { isFull: boolean; hasChanges: boolean }): Progress {
    const tables = [...this.active];
    const isDone = ({ position, lsn = 0n }: Table) => !position?.resyncReason && lsn >= (this.goal ?? 0n);
    return {
      isFull: isFull || tables.some((table) => table.needsExtract),
      isCaughtUp: tables.every(isDone),
      isQuiet: !hasChanges && !isFull,
    };
  }

  /** Returns each table's position. The caller must store them before it calls `acknowledge`. */
  positions(): Map<string, LogPosition> {
    return new Map(this.all.flatMap(({ wanted, position }) => (position ? [[wanted.name, position]] : [])));
  }

  async close(): Promise<void> {
    // If the connection is lost, the next reader removes what the extracts left in the source.
    await this.extracts?.close().catch(() => undefined);
    await this.disconnect();
  }
}
