import { RirekiError, required } from '../../../model/errors.ts';
import { type EventRow, eventRows, type PlacedChange } from './events.ts';
import type { Layout, RowChange } from './layout.ts';
import { isInExtract, type LogPosition, lsnNumber, lsnText, type Transaction, timeKeeper } from './position.ts';
import type { FollowedTable } from './table.ts';

/**
 * A part is a run of one table's changes during which its columns stayed the same. Each part is stored as a load of its
 * own.
 */
export interface BatchPart<P> {
  id: string;
  layout(): Promise<Layout>;
  /** Whether some of its changes share a sequence, and so count only by their net effect. */
  needsNetEffect: boolean;
  /**
   * This is the table's position once the part is stored. The last part of a batch has none, and takes the batch's
   * position.
   */
  position?: P;
  /** The changes that have not yet been written to the work table. */
  waiting: PlacedChange[];
}

/** Every transaction that committed before `start` has been read. */
export type OpenTransaction<T> = T & { start: bigint };

const ROWS_GAINED = { insert: 1, update: 0, delete: -1 };

/** Collects the changes of one table within a batch, and gives each its time and sequence. */
export class TableChanges<P extends LogPosition, T extends Transaction> {
  readonly table: FollowedTable<P>;
  readonly parts: BatchPart<P>[] = [];
  /** Set if a change cannot be read. The parts hold what came before it. */
  refusal?: RirekiError;
  protected from: P;
  protected rows?: number;
  private readonly timeOf: (transaction: T) => bigint;
  private readonly firstUnstored: bigint;
  private transaction?: T;
  private micros = '';
  private sequence = 0n;
  /** While changes hold their whole old rows, they share this sequence, so that they count by their net effect. */
  private shared?: string;

  constructor(table: FollowedTable<P>, visibilityIn: (snapshot: string) => (transaction: T) => boolean) {
    this.table = table;
    this.from = required(table.position, 'a position');
    this.timeOf = timeKeeper(this.from, table.wanted.resyncs, visibilityIn);
    this.rows = this.from.rows;
    this.firstUnstored = BigInt(this.from.nextSequence ?? table.sequenceAt(lsnNumber(this.from.lsn)));
  }

  /** Returns the table's position once every transaction before `lsn` is stored. */
  positionAt(lsn: bigint, micros?: bigint): P {
    if (lsn < lsnNumber(this.from.lsn)) return this.from;
    const { extractLsn, nextSequence, time } = this.from;
    return {
      ...this.from,
      lsn: lsnText(lsn),
      time: micros === undefined ? time : String(micros),
      extractLsn: extractLsn && lsn < lsnNumber(extractLsn) ? extractLsn : undefined,
      nextSequence: nextSequence && this.table.sequenceAt(lsn) < BigInt(nextSequence) ? nextSequence : undefined,
      rows: this.rows,
    };
  }

  /** Numbers the table's next change. It gives nothing for one that is stored already, or that follows a refusal. */
  protected nextSequence(transaction: T): bigint | undefined {
    if (transaction !== this.transaction) {
      this.transaction = transaction;
      this.micros = String(this.timeOf(transaction));
      this.sequence = this.table.sequenceAt(transaction.commit);
      this.shared = undefined;
    }
    const sequence = this.sequence++;
    return sequence < this.firstUnstored || this.refusal ? undefined : sequence;
  }

  /** The position keeps the time just before the transaction, so that reading on from it gives the same times again. */
  protected endPart({ start, micros }: OpenTransaction<T>, sequence: bigint): void {
    const part = this.parts.at(-1);
    if (part)
      part.position ??= { ...this.positionAt(start, micros - 1n), rows: this.rows, nextSequence: String(sequence) };
  }

  protected startPart(transaction: OpenTransaction<T>, sequence: bigint, layout: () => Promise<Layout>): void {
    this.endPart(transaction, sequence);
    this.parts.push({
      id: `${this.parts.length} ${this.table.wanted.name}`,
      layout,
      needsNetEffect: false,
      waiting: [],
    });
    this.shared = undefined;
  }

  protected push(
    transaction: T,
    sequence: bigint,
    { action, before, after }: RowChange,
    hasWholeOldRow: boolean,
  ): void {
    const part = required(this.parts.at(-1), 'a part');
    const canShare = hasWholeOldRow && action !== 'truncate';
    if (canShare && this.shared) part.needsNetEffect = true;
    this.shared = canShare ? (this.shared ?? String(sequence)) : undefined;
    part.waiting.push({ action, before, after, micros: this.micros, sequence: this.shared ?? String(sequence) });
    if (this.rows !== undefined && !isInExtract(this.from, transaction))
      this.rows = action === 'truncate' ? 0 : this.rows + ROWS_GAINED[action];
  }

  /** Gives the changes that have come since the last call. If a value is refused, its part and those after it are dropped. */
  async *waitingRows(): AsyncIterable<EventRow[]> {
    for (const [at, { id, layout, waiting }] of this.parts.entries()) {
      try {
        if (waiting.length) yield await eventRows(await layout(), id, waiting.splice(0));
      } catch (error) {
        if (!(error instanceof RirekiError) || error.code !== 'bad_value') throw error;
        this.refusal = error;
        this.parts.length = at;
      }
    }
  }
}
