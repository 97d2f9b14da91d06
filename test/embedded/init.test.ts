import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { open } from '../../src/index.ts';
import { saved } from '../support/deliveries.ts';

async function proposalFor(sample, options) {
  const store = await open(':memory:');
  return store.init(sample, options).finally(() => store.close());
}

const keyFor = async (content) => parse(await proposalFor(saved('t.csv', content))).tables.t.key;

test('a proposal names the table and its key, and leaves the time column commented out', async () => {
  const sample = saved('Bids_2024-01-02.csv', 'name,user_id,max_cpc,updated_at\na,1,30,2024-01-01 09:00\nb,2,30,\n');
  const proposal = await proposalFor(sample, { settings: { null_values: ['N/A'] } });
  assert.deepEqual(parse(proposal), { tables: { bids: { key: 'user_id', null_values: ['N/A'] } } });
  assert.match(proposal, /^ {4}# time: updated_at$/m);
});

test('the key is the fewest likely columns that tell the rows apart', async () => {
  assert.equal(await keyFor('sku,v\na,1\na,1\nb,1\n'), 'sku');
  assert.deepEqual(await keyFor('shop_id,item_id,stock\n1,1,5\n1,2,6\n2,1,7\n'), ['shop_id', 'item_id']);
  assert.deepEqual(await keyFor('day,country,rate\n2024-01-01,jp,1.5\n2024-01-01,us,1.6\n2024-01-02,jp,1.7\n'), [
    'day',
    'country',
  ]);
  assert.match(await proposalFor(saved('t.csv', 'id,rate\n1,1.5\n1,2.5\n')), /CHECK THIS.*\n {4}key: id\n/);
  assert.match(await proposalFor(saved('t.csv', 'id,rate\n')), /CHECK THIS: the sample has no rows/);
  await assert.rejects(proposalFor(saved('t.csv', 'id,v\n1,a\n2\n')), /line 3/);
  await assert.rejects(proposalFor(saved('t.csv', '')), /t\.csv is empty/);
});

test('a column that needs a setting is pointed out', async () => {
  const proposal = await proposalFor(saved('t.csv', 'id,born,n\n1,03/01/2022,5\n'));
  assert.match(proposal, /CHECK THIS: 1 column.*"03\/01\/2022".*date_format.*n: integer/s);
});

test('with its suggestions switched on, a proposal loads its sample, whatever the names', async () => {
  const names = ['007', 'a: b', '#x', 'two\nlines', 'null', `\${HOME}`, '[y]'];
  const sample = saved('t.csv', `${names.map((name) => `"${name}"`)}\n${[...names.keys()]}\n`);
  const proposal = (await proposalFor(sample)).replace(/# (track:|columns:| {2})/g, '$1');
  const store = await open(':memory:', { config: saved('rireki.yaml', proposal) });
  await store.table('t').load(sample);
  const [row] = await store.table('t').show().toArray();
  await store.close();
  assert.deepEqual(row, Object.fromEntries(names.map((name, at) => [name, at])));
});

test('a unique column is found however far to the right it stands', async () => {
  const names = Array.from({ length: 60 }, (_, at) => `c${at}`);
  const rows = ['a', 'b', 'c'].map((value) => `${names.map(() => 'x')},${value}\n`).join('');
  assert.equal(await keyFor(`${names},isin\n${rows}`), 'isin');
  assert.equal(await keyFor(`${names.map((name) => `${name}_id`)},row_id\n${rows}`), 'row_id');
});

test('the suggested track list is what is tracked without it', async () => {
  const sample = saved('t_2024-01-02_1800.csv', 'id,v,updated_at\n1,a,2024-01-01 09:00\n');
  const proposal = await proposalFor(sample);
  const store = await open(':memory:', { config: saved('rireki.yaml', proposal) });
  await store.table('t').load(sample);
  const [{ id, ...tracked }] = await store.table('t').show().toArray();
  await store.close();
  assert.deepEqual(parse(proposal.replace('# track:', 'track:')).tables.t.track, Object.keys(tracked));
});
