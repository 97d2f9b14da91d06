import { type Instant, toMicros } from '../../../model/time.ts';

/** Converts a place in the log (an LSN), written like `16/B374D848`, to a number that grows with the log. */
export function lsnNumber(lsn: string): bigint {
  const [high, low] = lsn.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

export function lsnText(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();
}

export interface Transaction {
  /** The place in the log by which it is ordered among the commits. */
  commit: bigint;
  /** Its commit time, in microseconds since 1970. */
  micros: bigint;
}

/** A position records how far one table has read the log. It is stored as JSON with each load. */
export interface LogPosition {
  /** Every transaction that committed before this place in the log is stored. */
  lsn: string;
  /** The as-of of the latest extract that `follow` took, in microseconds since 1970. */
  since: string;
  /** This is the source's clock when its log ended at `lsn`, also in microseconds since 1970. */
  time?: string;
  /**
   * This is the place in the log at which the latest extract was taken. It is set only until every change before that
   * place has been read.
   */
  extractLsn?: string;
  /** If only a part of a transaction is stored, this is the sequence of its first change that is not. */
  nextSequence?: string;
  /** If the table needs a new extract, this says why. */
  resyncReason?: string;
  /** How many rows the history should now hold. It is kept only if no index in the source makes the key unique. */
  rows?: number;
  /**
   * This counts the table's undone loads when the position was stored. A higher count in the load log means a new undo.
   */
  undone?: number;
  /** `follow --drop` sets this. The table must then start again from an extract. */
  isDropped?: boolean;
}

/**
 * A re-sync is an extract that `load` took from the live table. `snapshot` says which transactions it saw, in the
 * form that its database gives.
 */
export interface Resync {
  asOf: Instant;
  snapshot: string;
}

export function isInExtract({ extractLsn }: LogPosition, { commit }: Transaction): boolean {
  return extractLsn !== undefined && commit < lsnNumber(extractLsn);
}

/**
 * Returns a function that gives the time at which a transaction takes effect in the history. That is normally its
 * commit time. But a transaction gets its commit time before it becomes visible, so an extract with a later as-of may
 * lack its changes, and would overrule them. Such a transaction takes effect at the extract's as-of, where changes
 * count as later than the extract.
 */
export function timeKeeper<T extends Transaction>(
  position: LogPosition,
  resyncs: Resync[],
  visibilityIn: (snapshot: string) => (transaction: T) => boolean,
): (transaction: T) => bigint {
  const since = BigInt(position.since);
  const newestFirst = resyncs
    .map(({ asOf, snapshot }) => ({ micros: toMicros(asOf), sees: visibilityIn(snapshot) }))
    .sort((a, b) => Number(b.micros - a.micros));
  return (transaction) => {
    const { micros } = transaction;
    const missedBy = newestFirst.find((resync) => resync.micros <= micros || !resync.sees(transaction));
    const time = missedBy && missedBy.micros > micros ? missedBy.micros : micros;
    if (isInExtract(position, transaction)) return time < since ? time : since - 1n;
    return time > since ? time : since;
  };
}

export interface Lag {
  /** The log has been read up to what was written this many seconds ago. */
  lagSeconds?: number;
  /** How much log the table has not read. */
  lagBytes: number;
  /** How much log the source keeps for the table's replication slot. */
  slotBytes?: number;
}
