/** Checks a daily PIT table against the model, on a store whose clock the test sets. */
import assert from 'node:assert/strict';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { freshDatabase } from './database.ts';
import { DAY, identity } from './model.ts';
import { HOUR, keyRow, shownTime, valueRow } from './scenarios.ts';

export const sorted = (rows) => rows.map(identity).sort();

/** A store whose server's clock the test sets, so that days can pass between refreshes. */
export async function withClock(work) {
  const session = await openSession(freshDatabase(), {});
  const { dialect } = session.engine;
  const { clock } = dialect;
  function setClock(time) {
    dialect.clock = dialect.cast(
      dialect.text(new Date(time).toISOString().slice(0, 19).replace('T', ' ')),
      'timestamp',
    );
  }
  try {
    await work({ store: storeOf(session), config: session.config, setClock });
  } finally {
    dialect.clock = clock;
    await session.close();
  }
}

export function expectedPit(shape, model, { now, moment }) {
  const midnight = Date.UTC(2024, 0, 1) - (shape.timezone === 'UTC' ? 0 : 9 * HOUR);
  const times = Array.from({ length: 20 }, (_, day) => midnight + day * DAY).filter((time) => time <= now);
  return times.flatMap((time) =>
    model.at(time, moment).map(({ key, values }) => ({
      snapshot_time: shownTime(shape, time),
      ...keyRow(shape, key),
      ...valueRow(values),
    })),
  );
}

/** `sql` shows a zone-aware time in the zone of the tables that the query names. */
export function timeOf({ timezone }, shown) {
  return Date.parse(shown.replace(' ', 'T') + (shown.includes('+') ? '' : timezone === 'UTC' ? 'Z' : '+09:00'));
}

export async function assertPitValues(store, shape, model, now) {
  const rows = await store.sql('select * from pit_daily_values').toArray();
  const shown = rows.map((row) => ({ ...row, snapshot_time: shownTime(shape, timeOf(shape, row.snapshot_time)) }));
  assert.deepEqual(sorted(shown), sorted(expectedPit(shape, model, { now })), 'the PIT');
}
