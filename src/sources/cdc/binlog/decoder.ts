/** Hands one batch of the binlog to each table, and gives each transaction its time. */
import { RirekiError } from '../../../model/errors.ts';
import { toMicros } from '../../../model/time.ts';
import type { BinlogEnd, BinlogEvent, BinlogServer, TableName } from '../../../sql/binlog.ts';
import type { EventRow } from '../log/events.ts';
import { lsnNumber } from '../log/position.ts';
import { BinlogChanges, snapshotLsn } from './changes.ts';
import { lsnOf } from './position.ts';
import { Statement } from './statements.ts';
import type { BinlogTable } from './table.ts';

/** A server can be asked to start sending only from an offset below this. */
export const RESUMABLE_OFFSETS = 2 ** 32;

/** The most prepared XA transactions that are remembered. */
const MOST_PREPARED = 10_000;

/** Every transaction from this place on committed after this time. */
interface Mark {
  lsn: bigint;
  micros: bigint;
}

/** MariaDB logs only the second of a commit, so everything else that is known about its time is used. */
function marksOf({ position, lsn = 0n, wanted }: BinlogTable, server: BinlogServer): Mark[] {
  if (!position || !server.isMariaDb) return [];
  const { time, extractLsn, since } = position;
  return [
    ...(time ? [{ lsn, micros: BigInt(time) }] : []),
    ...(extractLsn ? [{ lsn: lsnNumber(extractLsn), micros: BigInt(since) }] : []),
    ...wanted.resyncs.flatMap(({ asOf, snapshot }) => {
      const place = snapshotLsn(snapshot, server);
      return place !== undefined && place >= lsn ? { lsn: place, micros: toMicros(asOf) } : [];
    }),
  ];
}

/** For each XA transaction that has been prepared and not yet ended, by its id, the tables that it changes. */
export type Prepared = Map<string, Set<BinlogTable>>;

export class Decoder {
  readonly tables: BinlogChanges[];
  /** How far the log has been read, and the source's time there. */
  reached: Mark;
  isFull = false;
  private readonly server: BinlogServer;
  private readonly end: BinlogEnd;
  private readonly prepared: Prepared;
  /** Those that are still ahead, the nearest last. */
  private readonly marks: Mark[];
  private lastMicros = 0n;
  private messages = 0;
  /** The tables that have had rows in the transaction that is being read. */
  private touched = new Set<BinlogTable>();
  private isXa = false;

  constructor(server: BinlogServer, tables: BinlogTable[], end: BinlogEnd, prepared: Prepared) {
    this.server = server;
    this.tables = tables.map((table) => new BinlogChanges(table, server));
    this.end = end;
    this.prepared = prepared;
    this.reached = { lsn: lsnOf(end), micros: end.micros };
    this.marks = tables.flatMap((table) => marksOf(table, server)).sort((a, b) => Number(b.lsn - a.lsn));
  }

  readonly isWanted = (table: TableName) => this.tables.some((changes) => changes.wants(table));

  /**
   * On MariaDB, a transaction is dated a microsecond after the one before it unless its own time is later, so that each
   * keeps its own versions. A time in the future, which a session can set, is ignored.
   */
  private timeOf(lsn: bigint, logged: bigint): bigint {
    let earliest = this.lastMicros;
    for (let mark = this.marks.at(-1); mark && mark.lsn <= lsn; mark = this.marks.at(-1)) {
      if (mark.micros > earliest) earliest = mark.micros;
      this.marks.pop();
    }
    const isBelievable = logged > earliest && logged <= this.end.micros + 1_000_000n;
    this.lastMicros = !this.server.isMariaDb || isBelievable ? logged : earliest + 1n;
    return this.lastMicros;
  }

  /** A reader that was opened earlier has checked its positions, but the log can be reset under it. */
  private enter({ file, created }: { file: string; created: number }): void {
    for (const changes of this.tables) {
      const binlog = changes.table.position?.binlog;
      if (binlog?.file === file && binlog.created !== created) throw logWasReset();
      changes.enter({ file, created });
    }
  }

  /**
   * An XA transaction's rows are logged when it is prepared, and its outcome at any later time. So its rows are passed
   * over, and its tables re-sync if it commits. One that was prepared before this reader started may have changed any.
   */
  private takeXa(text: string): void {
    const [, verb = '', id = ''] = /^XA (\w+) (.*)/s.exec(text) ?? [];
    if (verb === 'START') this.isXa = true;
    if (verb === 'END') this.prepared.set(id, this.touched);
    if (verb === 'COMMIT') {
      const changed = id.endsWith('ONE PHASE') ? this.touched : this.prepared.get(id);
      for (const changes of this.tables)
        if (changed?.has(changes.table) ?? true) changes.needsExtract('an XA transaction may have changed it');
    }
    if (verb === 'COMMIT' || verb === 'ROLLBACK') this.prepared.delete(id);
    if (this.prepared.size > MOST_PREPARED) this.prepared.clear();
  }

  private takeStatement({ database, text }: { database: string; text: string }): void {
    if (text.startsWith('XA ')) this.takeXa(text);
    const statement = new Statement(database, text);
    for (const changes of this.tables) {
      // The server logs rows that were rolled back only if a table without transactions was written along with them.
      if (statement.start === 'ROLLBACK' && this.touched.has(changes.table))
        changes.needsExtract('the log holds changes of it that may have been rolled back');
      changes.takeStatement(statement);
    }
  }

  private take(event: BinlogEvent, size: number): void {
    if (event.kind === 'file') this.enter(event);
    else if (event.kind === 'statement') this.takeStatement(event);
    else if (event.kind === 'begin') {
      const lsn = lsnOf(event.place);
      this.isFull = this.messages++ >= size && event.place.offset < RESUMABLE_OFFSETS;
      if (this.isFull) {
        this.reached = { lsn, micros: this.lastMicros };
        return;
      }
      const transaction = { commit: lsn, start: lsn, micros: this.timeOf(lsn, event.micros), gtid: event.gtid };
      [this.touched, this.isXa] = [new Set(), event.isXa];
      for (const changes of this.tables) changes.begin(transaction);
    } else {
      if (event.kind === 'rows') this.messages += event.changes.length;
      for (const changes of this.tables) {
        if (event.table && !changes.wants(event.table)) continue;
        this.touched.add(changes.table);
        if (event.kind === 'unreadable')
          changes.needsExtract(`a part of the log cannot be read, because ${event.reason}`);
        else if (!this.isXa) changes.takeRows(event);
      }
    }
  }

  /** Stops before the first transaction that follows `size` messages. */
  async *rows(batches: AsyncIterable<BinlogEvent[]> | BinlogEvent[][], size: number): AsyncIterable<EventRow[]> {
    for await (const events of batches) {
      for (const event of events) if (!this.isFull) this.take(event, size);
      for (const changes of this.tables) yield* changes.waitingRows();
      if (this.isFull) break;
    }
    for (const changes of this.tables) changes.finish(this.isFull ? undefined : this.end.gtids);
    if (this.lastMicros > this.reached.micros) this.reached.micros = this.lastMicros;
  }
}

export function logWasReset(): RirekiError {
  return new RirekiError('connection', "The source's binlog is no longer the one that was being read. Try again.");
}
