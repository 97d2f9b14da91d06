import type { Position } from './position.ts';
import { type Driver, lsnNumber, Server } from './server.ts';

export interface Lag {
  slot: string;
  /** The log has been read up to what was written this many seconds ago. */
  lagSeconds?: number;
  /** How much log the table has not read. */
  lagBytes: number;
  /** How much log the source keeps for the slot. */
  slotBytes: number;
}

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
      slot,
      lagSeconds: time ? Math.max(Math.round(Number(found.seconds) - Number(time) / 1e6), 0) : undefined,
      lagBytes: Math.max(Number(lsnNumber(String(found.log_end)) - lsnNumber(lsn)), 0),
      slotBytes: Number(found.held),
    });
  }
  return lags;
}
