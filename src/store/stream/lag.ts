import type { Lag } from '../../sources/cdc/log/position.ts';
import { lagsOf } from '../../sources/cdc/replication/lag.ts';
import { type Position, parsePosition } from '../../sources/cdc/replication/position.ts';
import { isMysql } from '../engines.ts';
import type { Session } from '../session.ts';
import { binlogLags } from './binlogs.ts';
import { storedPositions } from './positions.ts';
import { postgresDriver } from './slots.ts';

export type { Lag };

/**
 * Measures how far these tables are behind their sources' logs, with one connection for each source. Tables whose slot
 * or binlog is gone are left out. If a source cannot be reached, each of its tables gets the error instead.
 */
export async function streamLags(session: Session, names: string[]): Promise<Map<string, Lag | Error>> {
  const databaseOf = (name: string) => session.configured(name).source?.replication?.database;
  const stored = await session.read((workspace, catalog) =>
    storedPositions(
      workspace,
      names.filter(databaseOf).flatMap((name) => catalog.find(name) ?? []),
    ),
  );
  const byDatabase = new Map<string, Map<string, Position>>();
  for (const [name, { position }] of stored) {
    const [database, parsed] = [String(databaseOf(name)), parsePosition(position)];
    if (parsed && !parsed.isDropped)
      byDatabase.set(database, (byDatabase.get(database) ?? new Map()).set(name, parsed));
  }
  const lags = new Map<string, Lag | Error>();
  for (const [database, positions] of byDatabase) {
    try {
      const found = isMysql(database)
        ? await binlogLags(session, database, positions)
        : await lagsOf(await postgresDriver(database), positions);
      for (const [name, lag] of found) lags.set(name, lag);
    } catch (error) {
      for (const name of positions.keys()) lags.set(name, error as Error);
    }
  }
  return lags;
}
