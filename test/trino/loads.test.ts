import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from '../../src/index.ts';
import { freshDatabase } from '../support/database.ts';
import { direct, freezingAt, leftovers } from './support.ts';

const url = freshDatabase();
const schema = new URL(url).pathname.split('/').at(-1);
const store = await open(url, { wait: '10m' });
after(() => store.close());

test('both nodes load a table of another catalog, whose rows never reach us', async () => {
  await direct(url, `create schema hive.${schema}`);
  const source = `hive.${schema}.bids`;
  await direct(
    url,
    `create table ${source} as select high * 1000 + low as "User_Id", low % 7 as max_cpc, array[low] as tags
     from unnest(sequence(0, 19)) as highs (high), unnest(sequence(1, 1000)) as lows (low)`,
  );
  // More files, for the nodes to share.
  await Promise.all([1, 2, 3, 4, 5].map((n) => direct(url, `insert into ${source} values (${-n}, 0, null)`)));
  const nodes = new Set();
  async function look() {
    const busy = await direct(
      url,
      `select distinct node_id from system.runtime.tasks join system.runtime.queries using (query_id)
       where strpos(query, 'create table "iceberg"."${schema}"') = 1 and processed_input_rows > 0`,
    );
    for (const [node] of busy) nodes.add(node);
  }
  const line = await freezingAt(url, /^insert into \S+"rireki_tables"/, '5m');
  const through = await open(line.url);
  const loading = through.table('bids', { key: 'user_id' }).load(`table:${source}`, { asOf: '2024-01-01' });
  // The test cluster remembers a task for seconds only.
  while (!(await Promise.race([line.frozen.then(() => true), loading, look().then(() => sleep(2000))])));
  await look();
  line.thaw();
  const { rows, new: added } = await loading;
  await through.close();
  assert.deepEqual([rows, added, [...nodes].sort()], [20_005, 20_005, ['coordinator', 'worker']]);
  assert.ok(line.longestAnswer < 100_000, `an answer of ${line.longestAnswer} characters`);
  assert.deepEqual(await direct(url, 'select max_cpc, tags from bids_current where user_id = 19999'), [[5, '[999]']]);
  assert.deepEqual(await leftovers(url), []);
});

const DAY_1 = [
  { id: 1, 'Unit Price': 10 },
  { id: 2, 'Unit Price': 20 },
];
const DAY_2 = [
  { id: 1, 'Unit Price': 11 },
  { id: 3, 'Unit Price': 30 },
];
const load = (through, rows, asOf) =>
  through.table('prices', { key: 'id', delivery: 'extract' }).load(rows, { asOf, force: true });

/** Starts a load that gets as far as sending a statement. */
async function stuckAt(pattern, rows, asOf) {
  const line = await freezingAt(url, pattern, '5s');
  const through = await open(line.url);
  const failure = load(through, rows, asOf)
    .then(assert.fail, (error) => error)
    .finally(() => through.close());
  await Promise.race([line.frozen, failure.then(assert.fail)]);
  return { ...line, failure };
}

const untilExpired = () => sleep(6000);

const shown = async () => (await store.table('prices').show().toArray()).map(Object.values);
const counts = async () =>
  (
    await direct(
      url,
      `select ${['hub', 'sat', 'tracking', 'latest'].map((part) => `(select count(*) from ${part}_prices)`)}`,
    )
  )[0];

test('a load that lost its turn before its log row never counts, and one that died after it is finished', async () => {
  await load(store, DAY_1, '2024-01-01');

  const slow = await stuckAt(/^insert into \S+"rireki_loads"/, [{ id: 9, 'Unit Price': 99 }], '2024-01-03');
  assert.deepEqual(await counts(), [3, 3, 5, 2]);
  await untilExpired();
  assert.deepEqual(await store.table('prices').show().toArray(), DAY_1);
  slow.thaw();
  assert.match((await slow.failure).message, /lost its lock/);
  assert.deepEqual([await counts(), await leftovers(url)], [[2, 2, 2, 2], []]);

  const dead = await stuckAt(/^\s*merge into/, DAY_2, '2024-01-02');
  dead.cut();
  assert.match((await dead.failure).message, /was committed, and the next command will finish/);
  assert.deepEqual(await direct(url, 'select "unit price" from prices_current order by id'), [[10], [20]]);
  await untilExpired();
  assert.deepEqual((await store.table('prices').history().toArray()).map(Object.values), [
    [1, 10, '2024-01-01 00:00:00', '2024-01-02 00:00:00'],
    [1, 11, '2024-01-02 00:00:00', '2999-12-31 23:59:59'],
    [2, 20, '2024-01-01 00:00:00', '2024-01-02 00:00:00'],
    [3, 30, '2024-01-02 00:00:00', '2999-12-31 23:59:59'],
  ]);
  assert.deepEqual([await counts(), await leftovers(url)], [[3, 4, 4, 3], []]);
});

test('two loads of one table take turns', async () => {
  const rival = await open(url, { wait: '10m' });
  const loads = [load(rival, DAY_2, '2024-02-01'), load(store, DAY_2, '2024-02-02')];
  const summaries = await Promise.all(loads).finally(() => rival.close());
  assert.deepEqual(summaries.map(({ loadId, unchanged }) => [loadId, unchanged]).sort(), [
    [3, 2],
    [4, 2],
  ]);
  assert.deepEqual(await shown(), DAY_2.map(Object.values));
});

test('a catalog that is not an Iceberg one is named as the cause', async (t) => {
  const inHive = await open(freshDatabase().replace('/iceberg/', '/hive/'));
  t.after(() => inHive.close());
  const load = inHive.table('t', { key: 'id' }).load([{ id: 1 }], { delivery: 'extract' });
  await assert.rejects(load, /catalog hive uses the hive connector. History is kept in an Iceberg catalog/);
});
