import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { onEngine } from '../support/database.ts';
import { DAY, Model } from '../support/model.ts';
import { assertPitValues, expectedPit, sorted, withClock } from '../support/pits.ts';
import { check, deliver, freshTable, scenarios, versionRow } from '../support/scenarios.ts';

const maxLoads = onEngine({ trino: 3, bigquery: 4, other: 6 });
const splits = fc.constantFrom({ one: 'v' }, { one: 'x' }, { one: 'v', two: 'x' });

test('a split changes no history, and each PIT row is what the table showed at its time', () =>
  check(
    { duckdb: 6, postgres: 5, other: 1 },
    scenarios({ maxLoads }),
    splits,
    fc.boolean(),
    ({ shape, deliveries }, satellites, psa) =>
      withClock(async ({ store, config, setClock }) => {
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
          await assertPitValues(store, shape, model, now);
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
