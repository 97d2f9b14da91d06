import { type Instant, toMicros } from '../../../model/time.ts';
import { positionOf } from '../events/stream.ts';
import type { Transaction } from './pgoutput.ts';
import { lsnNumber } from './server.ts';
import type { TableState } from './table-state.ts';

/** How far one table has read the log. It is stored as JSON, and only the first three members are always there. */
export interface Position {
  slot: string;
  /** Every transaction that committed before this place in the log is stored. */
  lsn: string;
  /** The as-of of the latest extract that `follow` took, in microseconds since 1970. */
  since: string;
  /** The source's clock when the log ended at `lsn`, in the same unit. */
  time?: string;
  /** That extract's place in the log, while the changes before it have not all been read. */
  extractLsn?: string;
  /** Set if a transaction is only partly stored: the sequence of its first change that is not. */
  nextSequence?: string;
  /** What the source's catalog said of the table when the history last agreed with it. */
  table?: TableState;
  /** Why the table needs a new extract. */
  resyncReason?: string;
  /** How many rows the history should now hold. It is kept only if no index in the source makes the key unique. */
  rows?: number;
  /** How many of the table's loads had been undone when this was stored. */
  undone?: number;
  /** Whether new tables of the same database may join the slot. */
  isShared?: boolean;
  /** Set by `follow --drop`: the table no longer holds the slot back, and starts again from an extract. */
  isDropped?: boolean;
}

export function parsePosition(stored: string | undefined): Position | undefined {
  return positionOf<Position>(stored, 'lsn');
}

/** An extract that `load` took from the live table, and what `pg_current_snapshot()` said in its transaction. */
export interface Resync {
  asOf: Instant;
  snapshot: string;
}

/** Which transactions a snapshot such as `100:104:100,102` sees: those below 104, except for 100 and 102. */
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
 * When a transaction's changes take effect in the history. That is its commit time, unless an extract contradicts it.
 * A transaction gets its commit time before it becomes visible, so a later extract may lack it, and would overrule it.
 * It then takes effect at that extract's as-of, where changes come after the extract.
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
