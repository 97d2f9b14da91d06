import type { BinlogPlace, LoggedTable } from '../../../sql/binlog.ts';
import type { LogPosition } from '../log/position.ts';

/** No file is as long as this. A transaction is never split between two, so one can be far longer than `max_binlog_size`. */
const OFFSET_BITS = 40n;

/** A file's name ends in its number. With the offset, that makes one number that grows with the log. */
export function lsnOf({ file, offset }: BinlogPlace): bigint {
  return (BigInt(file.slice(file.lastIndexOf('.') + 1)) << OFFSET_BITS) + BigInt(offset);
}

/** The place that `lsnOf` gives this number for, in the log that has `file`. */
export function placeOf(lsn: bigint, file: string): BinlogPlace {
  const number = String(lsn >> OFFSET_BITS).padStart(6, '0');
  return { file: file.replace(/\d+$/, number), offset: Number(BigInt.asUintN(Number(OFFSET_BITS), lsn)) };
}

export function bytesAfter(lsn: bigint, files: BinlogPlace[]): bigint {
  const unread = (file: BinlogPlace) => Math.max(Math.min(Number(lsnOf(file) - lsn), file.offset), 0);
  return BigInt(files.reduce((sum, file) => sum + unread(file), 0));
}

export interface LogFile {
  file: string;
  /** When the file was made, in seconds since 1970. After a reset of the log, another file has the same name. */
  created: number;
}

export interface BinlogPosition extends LogPosition {
  binlog: LogFile & {
    /** With `file`, this says `lsn` as the server's own tools do. */
    offset: number;
    server: string;
    /** The transactions that have been read. With them, the same place can be found in another server's log. */
    gtids?: string;
    /** How many times that has been done. It leads each change's sequence, since the new log may have lower numbers. */
    moves?: number;
    /** After such a move, a transaction before this place may be one that has been read. */
    repeatsUntil?: string;
    /** A transaction before this place may already be in the latest extract. */
    overlapsUntil?: string;
    /** The table as it was at the latest extract. */
    table: Pick<LoggedTable, 'database' | 'name' | 'columns' | 'declared' | 'period'>;
  };
}

export function isBinlogPosition(position: LogPosition | undefined): position is BinlogPosition {
  return position !== undefined && 'binlog' in position;
}
