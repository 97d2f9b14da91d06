import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { DAY, identity, Model, statementOf } from '../support/model.ts';
import { check, deliver, freshTable, keyNames, scenarios, versionRow } from '../support/scenarios.ts';

const store = await open(freshDatabase());
after(() => store.close());

const maxLoads = onEngine({ trino: 4, bigquery: 5, other: 7 });
const expected = (shape, versions) => versions.map((version) => versionRow(shape, version));

/** Every row of the table's vault, as text. */
async function vaultOf(name) {
  // Nulls are left out, because a load may add a column to the tracking table.
  const stated = (row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
  const rowsOf = async (query) => (await store.sql(query).toArray()).map(stated).map(identity).sort();
  return {
    hub: await rowsOf(`select * from hub_${name}`),
    satellite: await rowsOf(`select * from sat_${name}`),
    tracking: await rowsOf(`select * from tracking_${name}`),
    log: await rowsOf(`select * from rireki_loads where table_name = '${name}'`),
  };
}

function assertOnlyGrew(before, now) {
  for (const [part, rows] of Object.entries(before)) {
    const lost = rows.filter((row) => !now[part].includes(row));
    assert.deepEqual(lost, [], `rows of the ${part} were updated or deleted`);
  }
}

test('the history follows the rules after every load and for every known-at, and the vault only grows', () =>
  check({ duckdb: 12, postgres: 10, bigquery: 3, other: 1 }, scenarios({ maxLoads }), async ({ shape, deliveries }) => {
    const { name, table } = freshTable(store, shape);
    const model = new Model();
    let vault = {};
    for (const delivery of deliveries) {
      const { loadId } = await deliver(table, shape, delivery);
      assert.equal(loadId, model.load(delivery));
      assert.deepEqual(await table.history().toArray(), expected(shape, model.versions()), `after load ${loadId}`);
      const grown = await vaultOf(name);
      assertOnlyGrew(vault, grown);
      vault = grown;
    }
    const order = keyNames(shape).map((part) => `${part} nulls last`);
    const current = await store.sql(`select * from ${name}_current order by ${order}`).toArray();
    assert.deepEqual(current, expected(shape, model.at()), 'the view of open versions');

    for (const { load_id: loadId, load_time: knownAt } of await table.log().toArray()) {
      // The two ways to name a moment take turns, to halve the queries.
      const believed = await table.history(loadId % 2 ? { knownAt } : { afterLoad: loadId }).toArray();
      assert.deepEqual(believed, expected(shape, model.versions(loadId)), `as known after load ${loadId}`);
    }
    assert.deepEqual(await table.history({ knownAt: '2000-01-01' }).toArray(), [], 'as known before the first load');
  }));

function instantsOf(delivery) {
  const instants = delivery.rows.map((row) => statementOf(delivery, row).instant);
  return delivery.kind === 'extract' ? [delivery.asOf] : instants;
}

/** Another order, in which deliveries that share an instant keep theirs, and the first has rows. */
function reordered(deliveries, picks) {
  const [waiting, order] = [[...deliveries], []];
  const ties = (a, b) => instantsOf(a).some((instant) => instantsOf(b).includes(instant));
  for (const pick of picks.slice(0, deliveries.length)) {
    const free = waiting.filter((one, at) => !waiting.slice(0, at).some((before) => ties(before, one)));
    const allowed = free.filter(({ rows }) => order.length || rows.length);
    order.push(...waiting.splice(waiting.indexOf(allowed.at(-1 - (pick % allowed.length))), 1));
  }
  return order;
}

test('the order of loading does not matter, except at one position', () =>
  check(
    { duckdb: 4, postgres: 4, other: 1 },
    scenarios({ maxLoads, minLoads: 3 }),
    fc.array(fc.nat(20), { minLength: maxLoads, maxLength: maxLoads }),
    async ({ shape, deliveries }, picks) => {
      const model = new Model();
      for (const delivery of deliveries) model.load(delivery);
      const { table } = freshTable(store, shape);
      for (const delivery of reordered(deliveries, picks)) await deliver(table, shape, delivery);
      assert.deepEqual(await table.history().toArray(), expected(shape, model.versions()));
    },
  ));

test('a repeated load adds no satellite row, and an unchanged extract only its log row', () =>
  check(
    { duckdb: 3, postgres: 3, other: 1 },
    scenarios({ maxLoads: onEngine({ duckdb: 5, postgres: 5, other: 2 }) }),
    async ({ shape, deliveries }) => {
      const { name, table } = freshTable(store, shape);
      for (const delivery of deliveries) await deliver(table, shape, delivery);
      const [before, history] = [await vaultOf(name), await table.history().toArray()];
      await deliver(table, shape, deliveries.at(-1));
      const repeated = await vaultOf(name);
      assert.deepEqual([repeated.hub, repeated.satellite], [before.hub, before.satellite]);
      assert.deepEqual(await table.history().toArray(), history);

      const rows = [...new Map(deliveries[0].rows.map((row) => [identity(row.key), row])).values()];
      const asOf = Date.UTC(2024, 1, 1);
      await deliver(table, shape, { kind: 'extract', asOf, rows });
      const first = await vaultOf(name);
      await deliver(table, shape, { kind: 'extract', asOf: asOf + DAY, rows });
      const second = await vaultOf(name);
      assert.equal(second.log.length, first.log.length + 1);
      assert.deepEqual({ ...second, log: [] }, { ...first, log: [] });
    },
  ));
