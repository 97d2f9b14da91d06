import { positionOf } from '../events/stream.ts';
import type { LogPosition } from '../log/position.ts';
import type { TableState } from './table-state.ts';

/** Release 0.1 stored only `slot`, `lsn` and `since`. */
export interface Position extends LogPosition {
  slot: string;
  /** This is how the source's catalog described the table when the history last agreed with the source. */
  table?: TableState;
  /** Whether new tables of the same database may join the slot. */
  isShared?: boolean;
}

export function parsePosition(stored: string | undefined): Position | undefined {
  return positionOf<Position>(stored, 'lsn');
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
