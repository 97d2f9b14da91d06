import { required } from '../../../model/errors.ts';
import { spooled } from '../log/events.ts';
import { lsnNumber } from '../log/position.ts';
import { earliest, LogReader, type Progress, type Receiver } from '../log/reader.ts';
import { Decoder } from './decoder.ts';
import { SlotExtracts } from './extracts.ts';
import { type Position, visibilityIn } from './position.ts';
import type { SlotTable, Source } from './table.ts';
import { catalogEntries } from './table-state.ts';

const SURVEY_MILLISECONDS = 10_000;
/** How long `--once` waits for a transaction that is in the log to become visible. */
const HOLD_BACK_MILLISECONDS = 3000;
const GIBIBYTE = 2 ** 30;

/** Reads one slot for all of its tables. After a failure it is closed, and opened again from the stored positions. */
export class SlotReader extends LogReader<SlotTable> {
  private readonly source: Source;
  /** The positions of the slot's tables that this process does not follow. */
  private readonly others: Position[];
  private heldBackSince?: number;
  private nextHealthCheck = 0;
  private nextInspection = 0;
  private warnAtBytes = GIBIBYTE;

  constructor(source: Source, receiver: Receiver, tables: SlotTable[], others: Position[]) {
    super(receiver, tables);
    this.source = source;
    this.others = others;
  }

  protected beginExtracts(tables: SlotTable[]): Promise<SlotExtracts> {
    return SlotExtracts.begin(this.source, tables);
  }

  protected async bytesAfter(lsn: bigint): Promise<bigint> {
    return (await this.source.server.logEnd()).lsn - lsn;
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

  protected async readLog(size: number): Promise<Progress> {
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
    const decoder = new Decoder(tables);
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

  private progress({ isHeldBack, hasChanges }: Decoder, isFull: boolean): Progress {
    this.heldBackSince = isHeldBack ? (this.heldBackSince ?? performance.now()) : undefined;
    const isStuck = performance.now() - (this.heldBackSince ?? Infinity) > HOLD_BACK_MILLISECONDS;
    const progress = this.progressOf({ isFull, hasChanges });
    return { ...progress, isCaughtUp: progress.isCaughtUp || isStuck };
  }

  /** Lets the source forget the log that no table needs. */
  override async acknowledge(): Promise<void> {
    const lsn = this.neededFrom();
    if (lsn !== undefined) await this.source.slot.advance(lsn);
  }

  protected disconnect(): Promise<void> {
    return this.source.server.close();
  }
}
