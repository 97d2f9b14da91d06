import assert from 'node:assert/strict';
import { test } from 'node:test';
import { saved } from '../support/deliveries.ts';
import { lines, verified, withStore } from '../support/stores.ts';

const holdsInfinity = !/^(bigquery|trino):/.test(process.env.RIREKI_TEST_DB ?? '');
const day = (number, content) => saved(`t_2024-01-0${number}.csv`, content);
const versions = async (table) => (await table.history().toArray()).length;

test('an infinite date is a value where the database has one, and is refused elsewhere', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    const load = table.load(day(1, 'id,ends\n1,2024-05-01\n2,infinity\n3,-infinity\n'));
    if (!holdsInfinity) return assert.rejects(load, /cannot hold the time -?infinity/);
    await load;
    assert.deepEqual(await lines(table.show()), ['1,2024-05-01', '2,infinity', '3,-infinity']);
  }));

for (const timezone of ['UTC', 'America/New_York', 'Asia/Tokyo']) {
  test(`far times in the time column date a row as the ends of time do, in ${timezone}`, () =>
    withStore({}, async (store, notices) => {
      const table = store.table('t', { key: 'id', time: 'u', timezone });
      const rows = 'id,v,u\n1,a,9999-12-31 23:59:59\n2,b,infinity\n3,c,-infinity\n4,d,0001-01-01 00:00:00\n';
      const { warnings = [] } = await table.load(day(2, rows));
      assert.match(
        [...notices, ...warnings].join(),
        /2 rows with u more than a day after the as-of \(up to 9999-12-31/,
      );
      assert.deepEqual(await lines(table.show({ at: '0001-01-03' })), ['3,c', '4,d']);
      assert.equal((await table.load(day(3, rows))).unchanged, 4);
      await assert.rejects(
        table.load(day(4, 'id,v,u\n1,z,infinity\n'), { delivery: 'changes' }),
        /9999-12-31.* is not before open_end/,
      );
      await verified(store);
    }));

  test(`an import takes infinite bounds, in ${timezone}`, () =>
    withStore({}, async (store) => {
      const table = store.table('t', { key: 'id', timezone });
      const rows = ['1,a,-infinity,2024-01-02', '1,b,2024-01-02,infinity', '2,c,2024-01-01,9999-12-31 23:59:59'];
      await table.import(saved('old.csv', `id,v,valid_from,valid_to\n${rows.join('\n')}\n`), { repair: true });
      assert.deepEqual(await lines(table.show()), ['1,b', '2,c']);
      assert.deepEqual(await lines(table.show({ at: '0001-01-03' })), ['1,a']);
      await verified(store);
    }));
}

test('a decimal becomes a float on request, and only the values that changed get a version', () =>
  withStore({}, async (store) => {
    const same = ['1234567.5', '0.30000000000000004', '123456.78901234567', '0.07000000000000002', '8.41', '-1.1'];
    const file = (number, first) => day(number, `k,x\n${[first, ...same].map((x, k) => `${k},${x}\n`).join('')}`);
    await store.table('t', { key: 'k' }).load(file(1, '0.1'));
    await assert.rejects(store.table('t').load(file(2, '5.551115123125783e-17')), /`columns: \{ x: 'float' \}`/);
    const table = store.table('t', { columns: { x: 'float' } });
    assert.equal((await table.load(file(2, '5.551115123125783e-17'))).changed, 1);
    assert.equal((await table.load(file(3, '5.551115123125783e-17'))).changed, 0);
    assert.equal(await versions(table), same.length + 2);
    await verified(store);
  }));

test('a decimal does not widen past a stored value, even one that is no longer current', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'k' });
    await table.load(day(1, 'k,x,y\n1,-1234567.5,1.5\n'));
    await table.load(day(2, 'k,x,y\n1,0.5,1.5\n'));
    const tiny = '5.551115123125783e-17';
    await assert.rejects(table.load(day(3, `k,x,y\n1,${tiny},1.5\n`)), {
      code: 'bad_value',
      message:
        /column x would have to become decimal\(38,32\), .* stored value -1234567.5\. .*`columns: \{ x: 'float' \}`/,
    });
    assert.equal((await table.load(day(3, `k,x,y\n1,0.5,${tiny}\n`))).changed, 1);
    await verified(store);
  }));

if (holdsInfinity)
  test('a period may start and end at infinity', () =>
    withStore({}, async (store) => {
      const table = store.table('t', { key: 'id', effective: { from: 'f', to: 't' }, timezone: 'America/New_York' });
      await table.load(day(1, 'id,f,t,v\n1,-infinity,2024-01-01,a\n1,2024-01-01,infinity,b\n'));
      assert.deepEqual(await lines(table.show({ effectiveOn: '1900-01-01' })), ['1,-infinity,2024-01-01,a']);
      assert.deepEqual(await lines(table.show({ effectiveOn: '2900-01-01' })), ['1,2024-01-01,infinity,b']);
      const found = await table.history({ key: [1, '-infinity'] }).toArray();
      assert.deepEqual(
        found.map(({ v }) => v),
        ['a'],
      );
    }));
