import { positionOf } from '../events/stream.ts';

/** How far one table has read the log. It is stored as JSON, and only the first three members are always there. */
export interface Position {
  slot: string;
  /** Every transaction that committed before this place in the log is stored. */
  lsn: string;
  /** The as-of of the latest extract that `follow` took, in microseconds since 1970. */
  since: string;
  /** The source's clock at `lsn`, likewise. */
  time?: string;
}

export function parsePosition(stored: string | undefined): Position | undefined {
  return positionOf<Position>(stored, 'lsn');
}
