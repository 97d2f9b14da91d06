import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { DAY, identity, Model } from '../support/model.ts';
import {
  check,
  deliver,
  freshTable,
  HOUR,
  keyRow,
  scenarios,
  shownTime,
  valueRow,
  versionRow,
} from '../support/scenarios.ts';

const maxLoads = onEngine({ trino: 3, bigquery: 4, other: 6 });
const splits = fc.constantFrom({ one: 'v' }, { one: 'x' }, { one: 'v', two: 'x' });
const sorted = (rows) => rows.map(identity).sort();

/** A store whose server's clock the test sets, so that days can pass between refreshes. */
async function withStore(work) {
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

function expectedPit(shape, model, { now, moment }) {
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

test('a split changes no history, and each PIT row is what the table showed at its time', () =>
  check(
    { duckdb: 6, postgres: 5, other: 1 },
    scenarios({ maxLoads }),
    splits,
    fc.boolean(),
    ({ shape, deliveries }, satellites, psa) =>
      withStore(async ({ store, config, setClock }) => {
        const { name, table } = freshTable(store, shape, { satellites, psa });
        config.pit = { daily: { hub: name, every: 'day' } };
        const model = new Model();
        let now = Date.UTC(2024, 0, 2, 1);
        for (const delivery of deliveries) {
          now += 0.75 * DAY;
          setClock(now);
          await deliver(table, shape, delivery);
          model.load(delivery);
          await store.refreshPits();
          const history = model.versions().map((version) => versionRow(shape, version));
          assert.deepEqual(await table.history().toArray(), history);
          const rows = await store.sql('select * from pit_daily_values').toArray();
          const shown = rows.map((row) => ({
            ...row,
            snapshot_time: shownTime(shape, timeOf(shape, row.snapshot_time)),
          }));
          assert.deepEqual(sorted(shown), sorted(expectedPit(shape, model, { now })));
        }
        now += 5 * DAY;
        setClock(now);
        await store.refreshPits();
        const columns = `select hash_key, ${Object.keys(satellites).map((group) => `sat_${name}_${group}_row_id`)}`;
        await store.pit('daily').into('afresh');
        const rowsOf = async (pit) => sorted(await store.sql(`${columns}, snapshot_time from ${pit}`).toArray());
        assert.deepEqual(await rowsOf('pit_daily'), await rowsOf('afresh'), 'refreshed bit by bit, and built at once');
        assert.equal((await rowsOf('afresh')).length, expectedPit(shape, model, { now }).length);
      }),
  ));

/** `sql` shows a zone-aware time in the zone of the tables that the query names. */
function timeOf({ timezone }, shown) {
  return Date.parse(shown.replace(' ', 'T') + (shown.includes('+') ? '' : timezone === 'UTC' ? 'Z' : '+09:00'));
}
