/** This folder follows the binlog of MySQL or MariaDB. It makes nothing in the source, and takes no lock there. */
import type { BinlogServer } from '../../../sql/binlog.ts';
import { type Lag, type LogPosition, lsnNumber } from '../log/position.ts';
import type { Receiver } from '../log/reader.ts';
import type { TableToFollow } from '../log/table.ts';
import { bytesAfter, isBinlogPosition } from './position.ts';
import { BinlogReader } from './reader.ts';
import { resume } from './resume.ts';
import { BinlogTable, type Source } from './table.ts';

export interface BinlogContext extends Omit<Source, 'server'> {
  tables: TableToFollow[];
  receiver: Receiver;
}

/** The reader takes over `server`, and closes it. */
export async function openBinlog(server: BinlogServer, context: BinlogContext): Promise<BinlogReader> {
  const source = { server, signal: context.signal, notice: context.notice };
  try {
    await server.check();
    const tables = context.tables.map(({ position, ...wanted }) => {
      const table = new BinlogTable(source, { ...wanted, position: isBinlogPosition(position) ? position : undefined });
      if (position && !table.position) table.announceExtract('it has not read a binlog before');
      if (!position && wanted.hasNewUndo) table.announceExtract('every load of its changes was undone');
      return table;
    });
    await resume(source, tables);
    const reader = new BinlogReader(source, context.receiver, tables);
    await reader.check();
    return reader;
  } catch (error) {
    await server.close();
    throw error;
  }
}

/** Measures the lag of some tables of one server, by their names. A table whose position is in another's log is left out. */
export async function lagsOf(server: BinlogServer, positions: Map<string, LogPosition>): Promise<Map<string, Lag>> {
  const [files, { micros }] = [await server.files(), await server.end()];
  const lags = new Map<string, Lag>();
  for (const [table, position] of positions) {
    if (!isBinlogPosition(position) || position.binlog.server !== server.id) continue;
    lags.set(table, {
      lagSeconds: position.time ? Math.max(Math.round(Number(micros - BigInt(position.time)) / 1e6), 0) : undefined,
      lagBytes: Number(bytesAfter(lsnNumber(position.lsn), files)),
    });
  }
  return lags;
}
