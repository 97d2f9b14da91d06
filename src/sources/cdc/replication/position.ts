import { type Instant, toMicros } from '../../../model/time.ts';
import { positionOf } from '../events/stream.ts';
import type { Transaction } from './pgoutput.ts';
import { lsnNumber } from './server.ts';
import type { TableState } from './table-state.ts';

/**
 * A position records how far one table has read the log. It is stored as JSON with each load. Release 0.1 stored only
 * the first three members.
 */
export interface Position {
  slot: string;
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
  /** This is how the source's catalog described the table when the history last agreed with the source. */
  table?: TableState;
  /** If the table needs a new extract, this says why. */
  resyncReason?: string;
  /** How many rows the history should now hold. It is kept only if no index in the source makes the key unique. */
  rows?: number;
  /**
   * This counts the table's undone loads when the position was stored. A higher count in the load log means a new undo.
   */
  undone?: number;
  /** Whether new tables of the same database may join the slot. */
  isShared?: boolean;
  /** `follow --drop` sets this. The slot then no longer waits for the table, which must start again from an extract. */
  isDropped?: boolean;
}

export function parsePosition(stored: string | undefined): Position | undefined {
  return positionOf<Position>(stored, 'lsn');
}

/**
 * A re-sync is an extract that `load` took from the live table. `snapshot` is what `pg_current_snapshot()` returned in
 * its transaction.
 */
export interface Resync {
  asOf: Instant;
  snapshot: string;
}

/**
 * Returns a test of whether a snapshot sees a transaction. The snapshot `100:104:100,102` sees those below 104, except
 * for 100 and 102.
 */
export function visibilityIn(snapshot: string): (xid: number) => boolean {
  const [, next = '0', running = ''] = snapshot.split(':');
  // The log has only the low 32 bits of a transaction's id, and they wrap around.
  const low = (id: string) => Number(BigInt.asUintN(32, BigInt(id)));
  const [first, unfinished] = [low(next), new Set(running.split(',').filter(Boolean).map(low))];
  return (xid) => ((xid - first) | 0) < 0 && !unfinished.has(xid);
}

export function isInExtract({ extractLsn }: Position, { commit }: Transaction): boolean {
  return extractLsn !== undefined && commit < lsnNumber(extractLsn);
}

/**
 * Returns a function that gives the time at which a transaction takes effect in the history. That is normally its
 * commit time. But a transaction gets its commit time before it becomes visible, so an extract with a later as-of may
 * lack its changes, and would overrule them. Such a transaction takes effect at the extract's as-of, where changes
 * count as later than the extract.
 */
export function timeKeeper(position: Position, resyncs: Resync[]): (transaction: Transaction) => bigint {
  const since = BigInt(position.since);
  const newestFirst = resyncs
    .map(({ asOf, snapshot }) => ({ micros: toMicros(asOf), sees: visibilityIn(snapshot) }))
    .sort((a, b) => Number(b.micros - a.micros));
  return (transaction) => {
    const { micros, xid } = transaction;
    const missedBy = newestFirst.find((resync) => resync.micros <= micros || !resync.sees(xid));
    const time = missedBy && missedBy.micros > micros ? missedBy.micros : micros;
    if (isInExtract(position, transaction)) return time < since ? time : since - 1n;
    return time > since ? time : since;
  };
}
