/**
 * Finds where the binlog ends. A transaction is written to the log before it becomes visible, and one that waits for a
 * semi-synchronous replica can stay so for long. An extract taken meanwhile lacks it, so the log counts only as far as
 * it is visible.
 */
import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../../model/errors.ts';
import { instantOf, toMicros } from '../../../model/time.ts';
import type { BinlogEnd, BinlogPlace } from '../../../sql/binlog.ts';
import type { Cells } from '../../../sql/results.ts';
import type { Connection } from '../connection.ts';
import { quoteText } from '../dialect.ts';

const PATIENCE_MILLISECONDS = 3000;
const POLL_MILLISECONDS = 5;
const EVENTS_TO_COUNT = 5000;

export async function serverId(connection: Connection): Promise<string> {
  return String((await connection.row(`select @@server_${connection.isMariaDb ? 'id' : 'uuid'} as id`)).id);
}

export function statusRow(connection: Connection): Promise<Cells> {
  const isRenamed = !connection.isMariaDb && connection.version >= 80200;
  return connection.row(isRenamed ? 'show binary log status' : 'show master status');
}

/** How far the log has been written. */
export async function logStatus(connection: Connection): Promise<BinlogPlace> {
  const { File, Position } = await statusRow(connection);
  return { file: String(File), offset: Number(Position) };
}

/** For MariaDB: how far the log is visible, to the connection's snapshot if it has one. */
export async function committedPlace(connection: Connection): Promise<BinlogPlace> {
  const { rows } = await connection.run("show status like 'binlog\\_snapshot\\_%'");
  const status = Object.fromEntries(rows.map(([name, value]) => [String(name).toLowerCase(), value]));
  return { file: String(status.binlog_snapshot_file), offset: Number(status.binlog_snapshot_position) };
}

export async function loggedGtids(connection: Connection): Promise<string | undefined> {
  const gtids = connection.isMariaDb ? '@@gtid_binlog_state' : "if(@@gtid_mode = 'ON', @@global.gtid_executed, null)";
  return (await connection.row(`select ${gtids} as gtids`)).gtids ?? undefined;
}

/** The GTIDs and the clock are read first, so that neither is ahead of the place. */
async function writtenEnd(connection: Connection): Promise<BinlogEnd> {
  const gtids = await loggedGtids(connection);
  const { now } = await connection.row('select utc_timestamp(6) as now');
  return { gtids, micros: toMicros(instantOf(String(now))), ...(await logStatus(connection)) };
}

/** For MySQL: how many transactions are committing. Each owns its GTID from just before it is logged until it is visible. */
async function committing(connection: Connection): Promise<number> {
  const { owned } = await connection.row('select @@global.gtid_owned as owned');
  const { Value } = await connection.row("show global status like 'Ongoing_anonymous_transaction_count'");
  return (owned?.match(/#/g)?.length ?? 0) + Number(Value);
}

/** How many transactions start between two places, or nothing if they are too far apart to count. */
async function transactionsBetween(connection: Connection, from: BinlogPlace, to: BinlogPlace) {
  if (from.file !== to.file) return undefined;
  const events = await connection.rows(
    `show binlog events in ${quoteText(from.file)} from ${from.offset} limit ${EVENTS_TO_COUNT}`,
  );
  const starts = events.filter(({ Pos, Event_type }) => Number(Pos) < to.offset && /gtid/i.test(String(Event_type)));
  return { count: starts.length, isCut: events.length === EVENTS_TO_COUNT };
}

/**
 * MySQL makes transactions visible in the log's order. So if N are committing, a place is visible once N more have been
 * logged after it. This needs no lock, and no moment at which a busy server is idle.
 */
async function visibleEndOfMysql(connection: Connection): Promise<BinlogEnd> {
  let earlier: BinlogEnd | undefined;
  for (const started = performance.now(); performance.now() - started < PATIENCE_MILLISECONDS; ) {
    const end = await writtenEnd(connection);
    const unfinished = await committing(connection);
    if (!unfinished) return end;
    const since = earlier && (await transactionsBetween(connection, earlier, end));
    if (earlier && since && since.count >= unfinished) return earlier;
    if (!since || since.isCut) earlier = end;
    await setTimeout(POLL_MILLISECONDS);
  }
  throw new RirekiError(
    'busy',
    'A transaction in the source has been committing for seconds, as when it waits for a semi-synchronous replica. Try again.',
  );
}

export async function visibleEnd(connection: Connection): Promise<BinlogEnd> {
  if (!connection.isMariaDb) return visibleEndOfMysql(connection);
  const written = await writtenEnd(connection);
  const visible = await committedPlace(connection);
  const isBehind = visible.file === written.file && visible.offset < written.offset;
  return { ...visible, micros: written.micros, gtids: isBehind ? undefined : written.gtids };
}
