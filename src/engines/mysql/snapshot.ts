import { type Instant, instantOf } from '../../model/time.ts';
import type { BinlogEnd, BinlogPlace, SnapshotPlace } from '../../sql/binlog.ts';
import { committedPlace, logStatus, serverId, visibleEnd } from './binlog/end.ts';
import type { Connection } from './connection.ts';
import { errorNumber } from './failures.ts';

/** The user may not ask about the binlog, or the server writes none. */
const NO_BINLOG = [1227, 1381];

const START = 'start transaction with consistent snapshot, read only';

async function clock(connection: Connection): Promise<Instant> {
  return instantOf(String((await connection.row('select utc_timestamp(6) as taken_at')).taken_at));
}

/** Starts a transaction in which InnoDB's tables keep one state, and returns a time just after that state was taken. */
export async function beginSnapshot(connection: Connection): Promise<Instant> {
  await connection.run(START);
  return clock(connection);
}

/**
 * Takes a snapshot, and finds its place in the binlog without a lock. MariaDB says where that is. MySQL does not, so
 * the snapshot lies somewhere between the log's end before it and the log's end after it.
 */
export async function beginPlacedSnapshot(
  connection: Connection,
): Promise<{ from: BinlogEnd; to: BinlogPlace; time: Instant }> {
  const before = await visibleEnd(connection);
  await connection.run(START);
  const to = connection.isMariaDb ? await committedPlace(connection) : await logStatus(connection);
  return { from: connection.isMariaDb ? { ...before, ...to } : before, to, time: await clock(connection) };
}

/** The same for a re-sync by `load`. The table's stream may come from another tool, and then the log need not be ours to read. */
export async function beginResync(connection: Connection): Promise<{ time: Instant; contents?: string }> {
  try {
    await connection.run('show binary logs');
    const { from, time } = await beginPlacedSnapshot(connection);
    const place: SnapshotPlace = { server: await serverId(connection), file: from.file, offset: from.offset };
    return { time, contents: JSON.stringify(place) };
  } catch (error) {
    if (!NO_BINLOG.includes(errorNumber(error) ?? 0)) throw error;
    return { time: await beginSnapshot(connection) };
  }
}
