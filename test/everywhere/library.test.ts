import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { engineName, folderWith, freshDatabase } from '../support/database.ts';
import { opened } from '../support/opened.ts';
import { lines } from '../support/stores.ts';

const cancelled = { code: 'cancelled' };

test('a signal cancels its own load or read, and the store goes on', async (t) => {
  const { store, extract } = await opened(t);
  const table = store.table('t');
  await extract('t', 1, [{ id: 1, v: 'a' }], { key: 'id' }, { signal: new AbortController().signal });
  await assert.rejects(table.get(1, { signal: AbortSignal.abort() }), cancelled);

  const loading = new AbortController();
  async function* stuck() {
    yield { id: 1, v: 'b' };
    loading.abort();
    await new Promise(() => undefined);
  }
  await assert.rejects(extract('t', 2, stuck(), {}, { signal: loading.signal }), cancelled);
  assert.deepEqual(await lines(table.show({ signal: new AbortController().signal })), ['1,a']);
  assert.equal((await lines(table.log())).length, 1);

  const endless = { duckdb: 'range(1000000000000)', postgres: 'pg_sleep(600)' }[engineName];
  if (!endless) return;
  const slow = store.sql(`select count(distinct random() < 2) as n from ${endless}`, {
    signal: AbortSignal.timeout(300),
  });
  const [, other] = await Promise.all([assert.rejects(slow.toArray(), cancelled), lines(table.show())]);
  assert.deepEqual([other, await lines(table.show())], [['1,a'], ['1,a']]);
});

if (engineName === 'duckdb')
  test('a call with a signal sees the in-memory database of its store', async () => {
    const store = await open(':memory:');
    const { signal } = new AbortController();
    await store.table('t', { key: 'id', delivery: 'partial' }).load([{ id: 1 }], { signal });
    assert.deepEqual(
      [await store.table('t').get(1), await store.table('t').get(1, { signal })],
      [{ id: 1 }, { id: 1 }],
    );
    await store[Symbol.asyncDispose]();
  });

test("decimals can come back as numbers, and times as dates in their table's zone", async (t) => {
  const store = await open(freshDatabase(), { decimals: 'number', times: 'date' });
  t.after(() => store.close());
  const columns = { price: 'decimal(9,2)', due: 'date', seen: 'timestamptz' };
  const table = store.table('t', { key: 'id', timezone: 'Asia/Tokyo', open_end: null, columns });
  const row = { id: 1, price: '10.50', due: '2024-05-06', seen: '2024-01-01 00:00:00.123999+00:00' };
  await table.load([row], { delivery: 'extract', asOf: '2024-01-02 09:00' });
  assert.deepEqual(await table.history().toArray(), [
    {
      id: 1,
      price: 10.5,
      due: new Date('2024-05-05T15:00:00Z'),
      seen: new Date('2024-01-01T00:00:00.123Z'),
      valid_from: new Date('2024-01-02T00:00:00Z'),
      valid_to: null,
    },
  ]);
});

test('an error says where the fault is, and names options instead of flags', async (t) => {
  const { store, extract } = await opened(t);
  const folder = folderWith({ '2024-01-02.csv': 'id,n\n1,5\n2,--force\n' });
  const table = store.table('t', { key: 'id', columns: { n: 'integer' } });
  const place = {
    table: 't',
    column: 'n',
    line: 3,
    message: /"--force" is not .*null_values, or .*`columns: \{ n: 'text' \}`/,
  };
  await assert.rejects(table.load(join(folder, '2024-01-02.csv')), place);
  const errors = [];
  for await (const { error } of table.loadEach(join(folder, '*.csv'))) errors.push(error);
  assert.equal(errors.length, 1);
  await assert.rejects(Promise.reject(errors[0]), place);

  const rivals = [1, 2].map((n) => ({ id: 7, n }));
  await assert.rejects(extract('t', 1, rivals, { key: 'id' }), {
    table: 't',
    key: { id: '7' },
    message: /`key`.*`delivery: 'changes'`/,
  });
  await extract('t', 1, [rivals[0]], { key: 'id' });
  await assert.rejects(extract('t', 2, [{ id: 7 }]), { code: 'not_found', table: 't', column: 'n' });
  await assert.rejects(
    async () => {
      for await (const _ of table.show({ knownAt: '1 May' }));
    },
    { table: 't', message: /^`knownAt`: "1 May"/ },
  );
});

test('verifying a database with no table says that nothing was checked', async (t) => {
  const { store, notices } = await opened(t);
  assert.deepEqual((await store.verify()).tables, []);
  assert.match(notices.join(), /no table, so nothing was checked/);
});
