/** Every release must pass this with the fixtures unchanged. scripts/format-fixture.ts made them. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { open } from '../../src/index.ts';
import { account, answersOf, customer } from '../support/every-feature.ts';
import { application, changed } from '../support/postgres.ts';
import { extract, lines, verified } from '../support/stores.ts';

const fixture = (format, name) => readFileSync(new URL(`../fixtures/format-${format}/${name}`, import.meta.url));
const answersIn = (format) => JSON.parse(String(fixture(format, 'postgres-answers.json')));
const ROWS = [customer(1, 'ann@example.net', '2024-01-03'), customer(4711, 'erased', '2024-01-05')];

async function restored(format) {
  const app = await application();
  const dump = String(gunzipSync(fixture(format, 'postgres.sql.gz'))).replaceAll('format_fixture', app.schema);
  await app.run(`drop schema ${app.schema}; ${dump}; set search_path = ${app.schema}`);
  return { ...app, format: async () => Number(await app.run('select max(format_version) from rireki_tables')) };
}

async function opened(context, url) {
  const store = await open(url);
  context.after(() => store.close());
  return store;
}

test('a user who may only read opens format 1 as it is, and is told why a load fails', async (context) => {
  const { url, schema, run, format } = await restored(1);
  await run(`create role ${schema} login; grant usage on schema ${schema} to ${schema};
    grant select on all tables in schema ${schema} to ${schema}`);
  const store = await opened(context, changed(url, { username: schema }));
  assert.deepEqual(await answersOf(store), answersIn(1));
  await verified(store);
  await assert.rejects(extract(store.table('customers'), 5, ROWS), { message: /must be migrated.*must be owner/s });
  assert.equal(await format(), 1);
});

test('the first write migrates format 1, and no answer changes', async (context) => {
  const { url, run, format } = await restored(1);
  await run('create view their_loads as select * from rireki_loads');
  const store = await opened(context, url);
  await store.table('prices').show().into('price_list');
  assert.equal(await format(), 2);
  assert.deepEqual(await answersOf(store), answersIn(1));
  const summary = await extract(store.table('customers'), 5, ROWS);
  assert.deepEqual([summary.loadId, summary.new, summary.unchanged], [6, 0, 1]);
  assert.deepEqual(await lines(store.sql("select max(load_id) from their_loads where table_name = 'customers'")), [
    '6',
  ]);
  await verified(store);
});

test('a database in format 2 reads as it did, and takes a load', async (context) => {
  const store = await opened(context, (await restored(2)).url);
  assert.deepEqual(await answersOf(store), answersIn(2));
  assert.equal((await extract(store.table('accounts'), 8, [account(1, 'A', 12)])).removed, 1);
  await verified(store);
});
