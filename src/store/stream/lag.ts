import { type Lag, lagsOf } from '../../sources/cdc/replication/lag.ts';
import { type Position, parsePosition } from '../../sources/cdc/replication/position.ts';
import type { Session } from '../session.ts';
import { storedPositions } from './positions.ts';
import { postgresDriver } from './slots.ts';

export type { Lag };

/**
 * Measures how far these tables are behind PostgreSQL's log, with one query for each source. Tables that have no slot
 * are left out. If a source cannot be reached, each of its tables gets the error instead.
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
      for (const [name, lag] of await lagsOf(await postgresDriver(database), positions)) lags.set(name, lag);
    } catch (error) {
      for (const name of positions.keys()) lags.set(name, error as Error);
    }
  }
  return lags;
}
