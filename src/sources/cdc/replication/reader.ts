import { RirekiError, required } from '../../../model/errors.ts';
import type { Instant } from '../../../model/time.ts';
import { counted } from '../../../model/words.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Sql } from '../../../sql/fragment.ts';
import type { Events } from '../events/events.ts';
import type { Backlog } from '../events/stream.ts';
import { Decoder, type TableChanges } from './decoder.ts';
import { eventsOf, spooled } from './events.ts';
import { Extracts } from './extracts.ts';
import { type Position, visibilityIn } from './position.ts';
import { lsnNumber } from './server.ts';
import type { FollowedTable, Source } from './table.ts';
import { catalogEntries } from './table-state.ts';

const SURVEY_MILLISECONDS = 10_000;
/** How long `--once` waits for a transaction that is in the log to become visible. */
const HOLD_BACK_MILLISECONDS = 3000;
const GIBIBYTE = 2 ** 30;

/** A batch holds the changes of one table that are stored as one load. */
export interface TableBatch {
  table: string;
  /** The source's name, for messages and the load log. */
  source: string;
  key: string[];
  events: Events;
  /** If the events are an extract of the whole table, this is its as-of. */
  asOf?: Instant;
  position: Position;
  backlog: Backlog;
}

/** The reader hands its batches to a receiver, which stores them in the history. */
export interface Receiver {
  withScratch<T>(work: (scratch: Scratch) => Promise<T>): Promise<T>;
  store(batch: TableBatch): Promise<void>;
  /** How many rows the table's history holds now. */
  countRows(table: string): Promise<number>;
  /** Is called when a table is refused. The other tables go on, and the slot keeps the refused table's changes. */
  refused(table: string, error: RirekiError): Promise<void>;
}

export interface Progress {
  /** Whether more is known to be waiting. */
  isFull: boolean;
  /** Whether everything that the log held at the start has been stored. */
  isCaughtUp: boolean;
  /** Whether the log held nothing for any published table. */
  isQuiet: boolean;
}

/** Errors with these codes concern the connection or the process, so they stop every table and not only one. */
const SHARED_FAILURES = ['connection', 'busy', 'cancelled'];

const earliest = (places: (bigint | undefined)[]) =>
  places.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);

/** Reads one slot for all of its tables. After a failure it is closed, and opened again from the stored positions. */
export class SlotReader {
  private readonly source: Source;
  private readonly receiver: Receiver;
  private readonly all: FollowedTable[];
  /** The tables that have not been refused. */
  private readonly active: Set<FollowedTable>;
  /** The positions of the slot's tables that this process does not follow. */
  private readonly others: Position[];
  private extracts?: Extracts;
  private goal?: bigint;
  private heldBackSince?: number;
  private nextHealthCheck = 0;
  private nextInspection = 0;
  private warnAtBytes = GIBIBYTE;

  constructor(source: Source, receiver: Receiver, tables: FollowedTable[], others: Position[]) {
    this.source = source;
    this.receiver = receiver;
    this.all = tables;
    this.active = new Set(tables);
    this.others = others;
  }

  /**
   * Runs some work for one table. If the table is refused, it keeps its position and is followed no further, and this
   * returns false.
   */
  private async attempt(table: FollowedTable, work: () => Promise<void>): Promise<boolean> {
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

  async check(tables = [...this.active]): Promise<void> {
    for (const table of tables) await this.attempt(table, () => table.check().then(() => this.compareCounts(table)));
  }

  /**
   * If no index makes the key unique, two rows of the source can have the same key after a commit. The history holds
   * only one of them, and deleting the other in the source would remove that one too. This notices it by comparing the
   * history's number of rows with the number that the log's inserts and deletes imply.
   */
  private async compareCounts(table: FollowedTable): Promise<void> {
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

  private batchOf({ wanted, checked }: FollowedTable, events: Events, position: Position, behind: bigint): TableBatch {
    const backlog = { count: Math.max(Number(behind), 0), unit: 'byte' as const };
    return { table: wanted.name, source: `replication:${checked.name}`, key: checked.key, events, position, backlog };
  }

  /** Stores one extract, or else one batch of the log of about `size` messages. */
  async step(size: number): Promise<Progress> {
    const unread = [...this.active].filter((table) => table.needsExtract);
    if (unread.length) this.extracts ??= await Extracts.begin(this.source, unread);
    if (this.extracts) await this.extractNext(this.extracts);
    else if (this.active.size) return this.readLog(size);
    return { isFull: true, isCaughtUp: !this.active.size, isQuiet: false };
  }

  private async extractNext(extracts: Extracts): Promise<void> {
    const { server, slot, notice } = this.source;
    const table = required(extracts.waiting.shift(), 'a table to extract');
    await this.attempt(table, () =>
      this.receiver.withScratch(async (scratch) => {
        const events = await extracts.read(scratch, table);
        if (!events) return table.check();
        const position = extracts.positionOf(table);
        const batch = this.batchOf(table, events, position, (await server.logEnd()).lsn - extracts.lsn);
        extracts.mayBeStored = true;
        await this.receiver.store({ ...batch, asOf: extracts.asOf }).catch((error: unknown) => {
          // A commit whose connection broke may have happened.
          extracts.mayBeStored = !(error instanceof RirekiError) || error.code === 'connection';
          throw error;
        });
        table.extracted(position);
        if (await extracts.keepSlot()) {
          notice(
            `The source now keeps its log for the slot ${slot.name} until follow reads it. To stop for good, run follow --drop with the names of its tables.`,
          );
        }
        await this.compareCounts(table);
      }),
    );
    this.goal = undefined;
    if (extracts.waiting.length) return;
    this.extracts = undefined;
    await extracts.close();
  }

  /**
   * Checks again each table whose catalog entry has changed. It runs so seldom that it takes at most a tenth of the
   * reader's time.
   */
  private async inspect(): Promise<void> {
    const started = performance.now();
    if (started < this.nextInspection && this.goal !== undefined) return;
    const { server, publication } = this.source;
    const tables = [...this.active];
    const entries = await catalogEntries(
      server,
      tables.map(({ wanted }) => wanted.written),
      publication.name,
    );
    this.nextInspection = started + (performance.now() - started) * 10;
    await this.check(tables.filter((table, at) => !table.isAsChecked(entries[at])));
  }

  /** Looks for a table that is no longer published, which would only seem quiet, and warns of a slot that grows. */
  private async checkSourceHealth(): Promise<void> {
    if (performance.now() < this.nextHealthCheck) return;
    const { slot, publication, notice } = this.source;
    const published = await publication.tables();
    await this.check([...this.active].filter(({ checked }) => !published.has(checked.id)));
    const heldBytes = (await slot.state())?.heldBytes ?? 0;
    if (heldBytes >= this.warnAtBytes) {
      notice(
        `The slot ${slot.name} holds back ${(heldBytes / GIBIBYTE).toFixed(1)} GiB of the source's log, which can fill its disk. ` +
          'Keep follow running for all of its tables, end any old transaction in the source, or run follow --drop.',
      );
      this.warnAtBytes = heldBytes * 2;
    } else if (heldBytes < GIBIBYTE) this.warnAtBytes = GIBIBYTE;
    this.nextHealthCheck = performance.now() + SURVEY_MILLISECONDS;
  }

  /**
   * Returns the earliest place in the log that any table of the slot still needs, whether or not it is being followed.
   */
  private neededFrom(): bigint | undefined {
    return earliest([...this.all.map(({ lsn }) => lsn), ...this.others.map(({ lsn }) => lsnNumber(lsn))]);
  }

  private async readLog(size: number): Promise<Progress> {
    const { server, slot, publication } = this.source;
    // The end is taken first, so that the catalog shows every change of a table that the batch can hold.
    const end = await server.logEnd();
    await this.inspect();
    await this.checkSourceHealth();
    const tables = [...this.active];
    const start = earliest(tables.map(({ lsn }) => lsn));
    if (start === undefined || tables.some(({ position }) => !position))
      return { isFull: true, isCaughtUp: !tables.length, isQuiet: false };
    this.goal ??= end.lsn;
    const decoder = new Decoder(server, tables);
    if (end.lsn <= start) {
      for (const changes of decoder.tables) changes.table.position = changes.positionAt(end.lsn, end.micros);
      return this.progress(decoder, false);
    }
    const cursor = this.neededFrom() === start ? slot : await slot.copyAt(start);
    const { snapshot } = await server.row('select pg_current_snapshot() as snapshot');
    const messages = server.batches(cursor.peek(publication.name, end.lsn, size));
    return this.receiver.withScratch(async (scratch) => {
      const spool = await spooled(scratch, decoder.rows(messages, visibilityIn(String(snapshot))));
      const { last, isHeldBack } = decoder;
      const isFull = decoder.messages >= size;
      const reached = isFull || isHeldBack || (last && last.lsn > end.lsn) ? last : end;
      for (const changes of reached ? decoder.tables : []) {
        const { lsn, micros } = required(reached, 'a place in the log');
        const position = changes.positionAt(lsn, micros);
        await this.attempt(changes.table, () => this.storeParts(scratch, spool, changes, position, end.lsn - lsn));
      }
      return this.progress(decoder, isFull && !isHeldBack);
    });
  }

  private async storeParts(scratch: Scratch, spool: Sql, changes: TableChanges, last: Position, behind: bigint) {
    const { table, parts, refusal } = changes;
    for (const { id, attributes, needsNetEffect, position = last } of parts) {
      const layout = await table.layoutOf(attributes);
      const events = eventsOf(scratch, spool, id, layout, needsNetEffect ? table.keyIn(layout) : undefined);
      await this.receiver.store(this.batchOf(table, events, position, behind));
      table.position = position;
    }
    if (refusal) throw refusal;
    table.position = last;
    if (parts.length) await this.compareCounts(table);
  }

  private progress({ isHeldBack, hasChanges }: Decoder, isFull: boolean): Progress {
    this.heldBackSince = isHeldBack ? (this.heldBackSince ?? performance.now()) : undefined;
    const isStuck = performance.now() - (this.heldBackSince ?? Infinity) > HOLD_BACK_MILLISECONDS;
    const tables = [...this.active];
    const isDone = ({ position, lsn = 0n }: FollowedTable) => !position?.resyncReason && lsn >= (this.goal ?? 0n);
    return {
      isFull: isFull || tables.some((table) => table.needsExtract),
      isCaughtUp: isStuck || tables.every(isDone),
      isQuiet: !hasChanges && !isFull,
    };
  }

  /** Returns each table's position. The caller must store them before it calls `acknowledge`. */
  positions(): Map<string, Position> {
    return new Map(this.all.flatMap(({ wanted, position }) => (position ? [[wanted.name, position]] : [])));
  }

  /** Lets the source forget the log that no table needs. */
  async acknowledge(): Promise<void> {
    const lsn = this.neededFrom();
    if (lsn !== undefined) await this.source.slot.advance(lsn);
  }

  async close(): Promise<void> {
    // If the connection is lost, the next reader removes the pending slot.
    await this.extracts?.close().catch(() => undefined);
    await this.source.server.close();
  }
}
