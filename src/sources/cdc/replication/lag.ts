import { type Lag, lsnNumber } from '../log/position.ts';
import type { Position } from './position.ts';
import { type Driver, Server } from './server.ts';

/** Measures the lag of some tables of one database, by their names. A table whose slot is gone is left out. */
export async function lagsOf(driver: Driver, positions: Map<string, Position>): Promise<Map<string, Lag>> {
  const server = await Server.connect(driver);
  const slots = await server
    .rows(
      `select slot_name, pg_current_wal_flush_lsn() as log_end, pg_current_wal_lsn() - restart_lsn as held,
         extract(epoch from clock_timestamp()) as seconds
       from pg_replication_slots where database = current_database()`,
    )
    .finally(() => server.close());
  const lags = new Map<string, Lag>();
  for (const [table, { slot, lsn, time }] of positions) {
    const found = slots.find(({ slot_name }) => slot_name === slot);
    if (!found) continue;
    lags.set(table, {
      lagSeconds: time ? Math.max(Math.round(Number(found.seconds) - Number(time) / 1e6), 0) : undefined,
      lagBytes: Math.max(Number(lsnNumber(String(found.log_end)) - lsnNumber(lsn)), 0),
      slotBytes: Number(found.held),
    });
  }
  return lags;
}
