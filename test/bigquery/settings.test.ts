// Projects, datasets and tables whose settings stand in a load's way.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { raw } from '../../src/sql/fragment.ts';
import { closedAtEnd, engineAt, freshDataset } from './support.ts';

const withoutLocation = (url) => url.replace(/location=[\w-]+&/, '');
const pricesAt = async (url, options = {}) => closedAtEnd(await open(url, options)).table('prices', { key: 'id' });

/** A dataset in Tokyo with the table `app_prices`. */
async function withSource(clauses = '') {
  const place = freshDataset();
  const engine = await engineAt(place.url);
  const run = (statement) => engine.write(raw(statement));
  await run(`create table app_prices ${clauses} as select 1 as id, 10 as price, date '2024-01-02' as day`);
  const set = (table, members) => place.send(`datasets/${place.dataset}/tables/${table}`, 'PATCH', members);
  return { ...place, run, set };
}

test('with no location, the dataset is created where its first source is', async () => {
  const source = await withSource();
  for (const input of [`table:${source.dataset}.app_prices`, `query:select * from ${source.dataset}.app_prices`]) {
    const { url, send, dataset } = freshDataset();
    const prices = await pricesAt(withoutLocation(url));
    await assert.rejects(prices.load(input.replace('app_', 'ap_')), { message: /Not found: Table/ });
    assert.equal((await prices.load(input)).new, 1);
    assert.equal((await send(`datasets/${dataset}`)).location, 'asia-northeast1');
  }
});

test('a dataset that was created in US is announced, and both later errors lead to a new dataset', async () => {
  const source = await withSource();
  const { url } = freshDataset();
  const notices = [];
  const prices = await pricesAt(withoutLocation(url), { onNotice: (message) => notices.push(message) });
  await prices.load([{ id: 1, price: 10 }], { delivery: 'extract' });
  assert.match(notices.join(), /Creating the dataset \w+ in US/);
  const input = `table:${source.dataset}.app_prices`;
  await assert.rejects(prices.load(input), { message: /not found in location US.*name a new dataset.*`sourceDb`/ });
  await assert.rejects((await pricesAt(url)).load(input), { message: /in asia-northeast1, name a new dataset/ });
});

test('a change that would drop a policy is refused before it begins, and goes through without it', async () => {
  const { url, run, set, tables } = await withSource();
  const notices = [];
  const prices = await pricesAt(url, { onNotice: (message) => notices.push(message) });
  await prices.load([{ id: 1, price: 10 }], { delivery: 'extract' });
  const widen = () => prices.load([{ id: 1, price: 10.5 }], { delivery: 'extract' });
  await run(`create row access policy mine on prices_history grant to ('allAuthenticatedUsers') filter using (true)`);
  const refusal = { code: 'definition', message: /prices_history.*would drop its row access policies/ };
  await assert.rejects(widen(), refusal);
  await assert.rejects(prices.rebuild(), refusal);
  await run('drop all row access policies on prices_history');

  const { schema } = (await tables()).get('sat_prices');
  const tagged = schema.fields.map((field) => ({ ...field, policyTags: { names: ['secret'] } }));
  await set('sat_prices', { schema: { fields: tagged } });
  await assert.rejects(widen(), { code: 'definition', message: /sat_prices.*would drop its policy tags/ });
  assert.deepEqual(await prices.show().toArray(), [{ id: 1, price: 10 }]);
  assert.deepEqual(notices, []);
  await set('sat_prices', { schema });
  assert.equal((await widen()).changed, 1);
});

test('a source that requires a partition filter gets a remedy that works', async () => {
  const { url, set } = await withSource('partition by day');
  await set('app_prices', { requirePartitionFilter: true });
  const prices = await pricesAt(url);
  await assert.rejects(prices.load('table:app_prices'), {
    message: /column\(s\) 'day'.*require_partition_filter.*query:/,
  });
  assert.equal((await prices.load("query:select * from app_prices where day >= '1900-01-01'")).new, 1);
});

test('a source in Google Sheets says how to get the Drive scope', async () => {
  const { url, set } = await withSource();
  await set('app_prices', { externalDataConfiguration: { sourceFormat: 'GOOGLE_SHEETS' } });
  await assert.rejects((await pricesAt(url)).load('table:app_prices'), {
    message: /drive=true.*--scopes=.*auth\/drive/,
  });
});

test('the sandbox is refused, with the advice to link a billing account', async () => {
  const url = freshDataset().url.replace('//stand-in/', '//sandbox/');
  const advice = { message: /sandbox: link a billing account/ };
  await assert.rejects((await pricesAt(url)).load([{ id: 1 }], { delivery: 'extract' }), advice);
  await assert.rejects((await engineAt(url)).write(raw('create table t (n int64); insert into t values (1)')), advice);
});

test('a viewer can read history, and is told which role verify needs', async () => {
  const { url, send, dataset } = await withSource();
  const prices = await pricesAt(url);
  await prices.load('table:app_prices');
  await send(`datasets/${dataset}`, 'PATCH', { access: [{ role: 'READER' }] });
  assert.equal((await prices.history().toArray()).length, 1);
  await assert.rejects(prices.verify(), { message: /verify.*work tables.*roles\/bigquery\.dataEditor/ });
});
