/** Decides whether a stored position is still a place in the source's log, and finds the same place by GTID if it is not. */
import { required } from '../../../model/errors.ts';
import type { BinlogPlace, BinlogServer } from '../../../sql/binlog.ts';
import { lsnText } from '../log/position.ts';
import { RESUMABLE_OFFSETS } from './decoder.ts';
import { Gtids } from './gtids.ts';
import { type BinlogPosition, type LogFile, lsnOf } from './position.ts';
import type { BinlogTable, Source } from './table.ts';

/** A file's first event follows four bytes that mark it as a binlog. */
const FIRST_OFFSET = 4;

export async function fileAt(server: BinlogServer, file: string): Promise<LogFile> {
  const start = { file, offset: FIRST_OFFSET };
  let found: LogFile | undefined;
  for await (const events of server.read(start, start, () => false))
    found ??= events.find(({ kind }) => kind === 'file') as LogFile;
  return { file, created: required(found, "a binlog's first event").created };
}

/** The place of the first transaction that is not among `read`. It gives nothing if that may no longer be in the log. */
async function firstUnread(server: BinlogServer, files: BinlogPlace[], read: Gtids, end: BinlogPlace) {
  for (const { file } of files.toReversed()) {
    const earlier = await server.gtidsBefore(file);
    if (earlier === undefined || !read.covers(earlier)) continue;
    for await (const events of server.read({ file, offset: FIRST_OFFSET }, end, () => false)) {
      const first = events.find((event) => event.kind === 'begin' && !(event.gtid && read.covers(event.gtid)));
      if (first?.kind === 'begin') return first.gtid ? first.place : undefined;
    }
    return end;
  }
  return undefined;
}

/** The same position in the server's log as it is now, if the server has all that was read, and the log has all that was not. */
async function foundByGtid(server: BinlogServer, files: BinlogPlace[], position: BinlogPosition) {
  const { gtids, moves = 0 } = position.binlog;
  const executed = await server.gtidsBefore();
  // The changes before an extract are known only by their places in the old log.
  if (gtids === undefined || executed === undefined || position.extractLsn) return undefined;
  if (!new Gtids(executed).covers(gtids)) return undefined;
  const end = await server.end();
  const place = await firstUnread(server, files, new Gtids(gtids), end);
  if (!place || place.offset >= RESUMABLE_OFFSETS) return undefined;
  const binlog = {
    ...{ ...position.binlog, ...(await fileAt(server, place.file)), offset: place.offset, server: server.id },
    ...{ moves: moves + 1, repeatsUntil: lsnText(lsnOf(end)), overlapsUntil: undefined },
  };
  return { ...position, lsn: lsnText(lsnOf(place)), nextSequence: undefined, binlog };
}

/** Compares the log with the stored positions. A table whose changes the log no longer has gets a new extract. */
export async function resume({ server, notice }: Source, tables: BinlogTable[]): Promise<void> {
  const files = await server.files();
  const createdAt = new Map<string, number>();
  async function isInLog({ file, offset, created }: BinlogPosition['binlog']): Promise<boolean> {
    if (!files.some((each) => each.file === file && each.offset >= offset)) return false;
    if (!createdAt.has(file)) createdAt.set(file, (await fileAt(server, file)).created);
    return createdAt.get(file) === created;
  }
  for (const table of tables) {
    if (table.position?.isDropped) table.startAgain('it has not been followed since follow --drop');
    const { position, lsn = 0n, wanted } = table;
    if (!position) continue;
    const { file, offset } = position.binlog;
    const isSameServer = position.binlog.server === server.id;
    const isPurged = files.every((each) => lsnOf({ ...each, offset: 0 }) > lsn);
    if (isSameServer && !isPurged && !(await isInLog(position.binlog))) {
      table.startAgain(
        `the source's binlog no longer has ${file}:${offset}, as after a reset or a restore of the source`,
      );
    } else if (!isSameServer || isPurged || offset >= RESUMABLE_OFFSETS) {
      const found = await foundByGtid(server, files, position);
      const cause = isSameServer
        ? `the source has purged its binlog ${file}`
        : 'the source is another server than before';
      if (found) {
        table.position = found;
        notice(
          `${wanted.name}: ${cause}. By its GTIDs nothing was missed, and it goes on from ${found.binlog.file}:${found.binlog.offset}.`,
        );
      } else table.startAgain(`${cause}, so changes may have been missed`);
    }
    if (wanted.hasNewUndo) await table.resync('a load of its changes was undone');
  }
}
