/** Every release must pass this with the fixtures unchanged. scripts/format-fixture.ts made them. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { open } from '../../src/index.ts';
import { folderWith } from '../support/database.ts';
import { account, answersOf, customer, event, FIRST_CUSTOMERS, posting } from '../support/every-feature.ts';
import { extract, lines, verified } from '../support/stores.ts';

const fixture = (format, name) => readFileSync(new URL(`../fixtures/format-${format}/${name}`, import.meta.url));

/** With no config: the database must remember all its settings. */
async function opened(context, format, files = {}) {
  const folder = folderWith({ 'rireki.duckdb': gunzipSync(fixture(format, 'rireki.duckdb.gz')), ...files });
  const store = await open(join(folder, 'rireki.duckdb'));
  context.after(() => store.close());
  return { store, folder };
}

for (const format of [1, 2]) {
  test(`a database in format ${format} reads as it did, verifies, and rebuilds to the same history`, async (context) => {
    const { store } = await opened(context, format);
    const answers = JSON.parse(String(fixture(format, 'answers.json')));
    assert.deepEqual(await answersOf(store), answers);
    await verified(store);
    await store.table('customers').rebuild();
    assert.deepEqual((await answersOf(store))['customers beliefs'], answers['customers beliefs']);
  });

  test(`loads into format ${format} carry on from its keys, files, erasures and placeholders`, async (context) => {
    const { store, folder } = await opened(context, format, {
      'customers_2024-01-01.csv': FIRST_CUSTOMERS,
      'more.jsonl': event('u', 3, { id: 1, title: 'c', body: '__debezium_unavailable_value' }),
    });
    const customers = store.table('customers');
    assert.equal((await customers.load(join(folder, 'customers_2024-01-01.csv'))).status, 'skipped');
    const rows = [
      customer(1, 'ann@example.net', '2024-01-03'),
      customer(2, 'back', '2024-01-05'),
      customer(4711, 'x', '2024-01-05'),
    ];
    const summary = await extract(customers, 5, rows);
    assert.deepEqual([summary.loadId, summary.new, summary.changed, summary.unchanged], [6, 1, 0, 1]);
    assert.deepEqual(await lines(store.sql('select id from hub_customer order by id')), ['1', '2']);

    await store
      .table('postings')
      .load([posting('EUR', '2024-03-31 01:30:00', 0, 9), posting(null, '2024-05-01', 5, 2)]);
    assert.deepEqual(await lines(store.table('postings').show()), ['7,EUR,11.25', '7,,2.00']);
    await store.table('documents').load(join(folder, 'more.jsonl'));
    assert.deepEqual(await lines(store.table('documents').show()), ['1,c,long']);
    await store.refreshPits();
    assert.deepEqual(await lines(store.sql('select distinct id, email, score from pit_monthly_values order by id')), [
      '1,ann@example.net,6',
      '2,back,',
    ]);
    await store.table('prices').show().into('price_list');
    await verified(store);
  });
}

test('an old load of format 1 can be undone, and the one that it corrected counts again', async (context) => {
  const { store } = await opened(context, 1);
  const customers = store.table('customers');
  await customers.undo({ load: 4 });
  assert.deepEqual(await lines(store.sql('select id, email from customers_current')), ['1,ann@example.org']);
  await verified(store);
});

test('loads and undos in format 2 respect its coverage, amendments, repair rows and old names', async (context) => {
  const { store } = await opened(context, 2);
  const accounts = store.table('accounts');
  await extract(accounts, 7, [account(2, 'D', 40)]);
  await extract(accounts, 8, [account(1, 'A', 13)]);
  assert.deepEqual(await lines(accounts.show({ at: '2024-01-09' })), ['1,A,99,', '2,D,40,Osaka']);
  await accounts.undo({ load: 5 });
  assert.deepEqual(await lines(accounts.show({ at: '2024-01-03' })), ['1,A,11,Osaka', '1,B,20,Osaka', '2,C,30,Osaka']);
  await store.table('readings').undo({ load: 3 });
  assert.equal((await lines(store.table('readings').history())).length, 1);
  await verified(store);
});

test('a newer format is refused, for reading and for writing', async (context) => {
  const { store } = await opened(context, 2);
  await store.execute("update rireki_tables set format_version = 1000 where name = 'prices'");
  const refusal = { code: 'format', message: /storage format 1000, from a newer release.*Upgrade Rireki/ };
  await assert.rejects(lines(store.table('customers').history()), refusal);
  await assert.rejects(store.table('customers').undo(), refusal);
});
