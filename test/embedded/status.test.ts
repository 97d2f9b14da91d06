import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { workplace } from '../support/cli.ts';
import { withStore } from '../support/stores.ts';

/** The status at `at` of a table whose extracts have these as-ofs. */
function statusAfter(settings, asOfs, at) {
  return withStore({ tables: { t: { key: 'id', delivery: 'extract', ...settings } } }, async (store) => {
    for (const asOf of asOfs) await store.table('t').load([{ id: 1 }], { asOf });
    const [{ state, staleAfter, gaps }] = await store.status([], { at });
    return { state, staleAfter, gaps: gaps.map(({ from }) => from) };
  });
}

test("a cron schedule is read in the table's zone, and a file named by its date meets that day's time", async () => {
  const weekdays = { timezone: 'Asia/Tokyo', expect: { every: '0 6 * * 1-5', grace: '1h' } };
  // 5 January 2024 is a Friday.
  assert.deepEqual(await statusAfter(weekdays, ['2024-01-05', '2024-01-08'], '2024-01-09 06:59'), {
    state: 'ok',
    staleAfter: '2024-01-09 07:00:00+09:00',
    gaps: [],
  });
  const runs = ['2024-01-04 06:00:03', '2024-01-05 05:59:59', '2024-01-09 06:20'];
  assert.deepEqual((await statusAfter(weekdays, runs)).gaps, ['2024-01-08 06:00:00+09:00']);
});

test('neither a change of the clocks nor a late run is a gap, and a long grace hides none', async () => {
  const days = ['2024-10-26', '2024-10-27', '2024-10-28'];
  for (const every of ['1d', '@daily']) {
    assert.equal(
      (await statusAfter({ timezone: 'Europe/Berlin', expect: { every } }, days, '2024-10-28 23:00')).state,
      'ok',
    );
  }
  const runs = ['2024-01-01 09:00', '2024-01-01 10:25', '2024-01-01 11:00', '2024-01-01 13:00'];
  for (const grace of ['0s', '3d']) {
    assert.deepEqual((await statusAfter({ expect: { every: '1h', grace } }, runs)).gaps, ['2024-01-01 12:00:00+00:00']);
  }
});

test('a scope of dates is a moving window, and expect.covers says whether each value is expected', async () => {
  const missingWith = (scope, expect) =>
    withStore({ tables: { t: { key: ['day', 'shop', 'id'], scope, delivery: 'extract', expect } } }, async (store) => {
      for (const [day, shop] of [
        ['2024-01-01', null],
        ['2024-01-02', 'x'],
      ])
        await store.table('t', { columns: { day: 'date', shop: 'text' } }).load([{ day, shop, id: 1 }], { asOf: day });
      const [{ gaps }] = await store.status([], { at: '2024-01-02 12:00' });
      return gaps.map((gap) => gap.scope);
    });
  const every = '0 6 * * *';
  assert.deepEqual(await missingWith(['day', 'shop'], { every }), []);
  assert.deepEqual(await missingWith(['day', 'shop'], { every, covers: 'each' }), ['day=2024-01-01/shop=(null)']);
  assert.deepEqual(await missingWith('shop', { every, covers: 'any' }), []);
});

test('expect is remembered, can be switched off, and is refused if it cannot be met', async () => {
  const { cwd, sh } = workplace({
    'a.yaml': 'tables: { t: { key: id, expect: { every: 1d } } }',
    '2024-01-01.csv': 'id\n1\n',
  });
  await sh('rireki load t 2024-01-01.csv --config a.yaml');
  assert.match((await sh('rireki status', { status: 1 })).stdout, /t +stale .*nothing since 2024-01-01/);
  async function statusWith(every) {
    const store = await open(`${cwd}/rireki.duckdb`, { config: { defaults: { expect: { every } } } });
    return store.status().finally(() => store.close());
  }
  assert.equal((await statusWith('never'))[0].state, 'ok');
  for (const every of ['daily', '0s', '61 * * * *', '0 0 30 2 *'])
    await assert.rejects(statusWith(every), { code: 'config' });
  assert.match((await sh('rireki status other', { status: 1 })).stderr, /no table "other". There are: t/);
  assert.match((await sh('rireki show t --format prometheus', { status: 2 })).stderr, /only status/);

  const { stdout } = await sh('rireki status --format prometheus', { status: 1 });
  assert.match(stdout, /^rireki_table_state\{table="t",state="stale"\} 1$/m);
  assert.match(stdout, /^rireki_stale_after_timestamp_seconds\{table="t"\} 1704153600$/m);
});
