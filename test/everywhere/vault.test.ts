import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { OPEN, opened } from '../support/opened.ts';

const hash = (text) =>
  createHash('md5')
    .update(text)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

test('a relationship moves, comes back, ends and arrives late, and a table may refer to itself', async (t) => {
  const references = { branches: 'branch', referrer: { table: 'customers', columns: 'by' } };
  const { rows, extract } = await opened(t, {
    tables: { branches: { key: 'code' }, customers: { key: 'id', references } },
  });
  const ann = (branch, name = 'Ann') => ({ id: 1, name, branch, by: 9 });
  await extract('customers', 1, [ann(10), { id: 2, name: 'Bo', branch: 10, by: null }]);
  await extract('customers', 4, [ann(10, 'Anne'), { id: 2, name: 'Bo', branch: null, by: 1 }]);
  const stretches =
    'select id, branch, valid_from, valid_to from link_customers_branches_history order by id, valid_from';
  assert.deepEqual(await rows(stretches), [
    [1, 10, '2024-01-01', OPEN],
    [2, 10, '2024-01-01', '2024-01-04'],
  ]);
  await extract('customers', 2, [ann(20)]);
  assert.deepEqual(await rows(stretches), [
    [1, 10, '2024-01-01', '2024-01-02'],
    [1, 20, '2024-01-02', '2024-01-04'],
    [1, 10, '2024-01-04', OPEN],
    [2, 10, '2024-01-01', '2024-01-02'],
  ]);
  assert.deepEqual(await rows('select id from hub_customers order by id'), [[1], [2], [9]]);
  assert.deepEqual(await rows('select count(*) as n from link_customers_referrer'), [[2]]);

  await extract('branches', 1, [
    { code: '10', city: 'Osaka' },
    { code: 'web', city: null },
  ]);
  const linked = `select c.id, b.code, l.hash_key from link_customers_branches as l
    join hub_customers as c on c.hash_key = l.from_hash_key join hub_branches as b on b.hash_key = l.to_hash_key order by 1, 2`;
  assert.deepEqual(await rows(linked), [
    [1, '10', hash('1|10')],
    [1, '20', hash('1|20')],
    [2, '10', hash('2|10')],
  ]);
  assert.deepEqual(await rows('select count(*) as n from hub_branches'), [[3]]);
});

test('each relationship that a key passes through in one batch of changes is linked', async (t) => {
  const customers = { key: 'id', time: 'at', deleted: 'gone', references: { branches: 'branch' } };
  const { rows, changes } = await opened(t, { tables: { branches: { key: 'code' }, customers } });
  const at = (day, id, branch, gone = false) => ({ id, branch, at: `2024-01-0${day}`, gone });
  await changes('customers', [at(1, 1, 10), at(2, 1, 20), at(1, 2, 30, true), at(2, 2, 30)]);
  await changes('customers', [at(3, 1, 20), at(4, 1, 40), at(5, 1, 10), at(6, 1, 50, true)]);
  const linked = `select c.id, b.code from link_customers_branches as l
    join hub_customers as c on c.hash_key = l.from_hash_key join hub_branches as b on b.hash_key = l.to_hash_key order by 1, 2`;
  assert.deepEqual(await rows(linked), [
    [1, 10],
    [1, 20],
    [1, 40],
    [2, 30],
  ]);
});

test('references added later are filled from the history, and a key made of them is a many-to-many link', async (t) => {
  const { rows, extract } = await opened(t, {});
  const key = ['person', 'account'];
  await extract('holdings', 1, [{ person: 'a|b', account: 7, share: 50 }], { key });
  const references = { people: 'person', accounts: 'account' };
  await extract('holdings', 2, [{ person: 'c', account: 7, share: 100 }], { references });
  const ends = await rows('select hash_key, people_hash_key, accounts_hash_key from link_holdings');
  const expected = [
    [hash('a\\|b|7'), hash('a\\|b'), hash('7')],
    [hash('c|7'), hash('c'), hash('7')],
  ];
  assert.deepEqual(ends.sort(), expected.sort());
  assert.deepEqual(await rows('select account from hub_accounts'), [[7]]);
  await assert.rejects(extract('holdings', 3, [{ person: 'c', account: 7, share: 1 }], { references: {} }), {
    code: 'definition',
  });
});

test('a carried column starts no version, and each version shows its last values, in any order', async (t) => {
  const { rows, extract } = await opened(t, { tables: { users: { key: 'id', carry: 'seen' } } });
  const history = 'select plan, seen, valid_from, valid_to from users_history order by valid_from';
  await extract('users', 1, [{ id: 1, plan: 'free', seen: 1 }]);
  await extract('users', 2, [{ id: 1, plan: 'free', seen: 2 }]);
  assert.deepEqual(await rows(history), [['free', 2, '2024-01-01', OPEN]]);
  await extract('users', 4, [{ id: 1, plan: 'pro', seen: 4 }]);
  await extract('users', 3, [{ id: 1, plan: 'free', seen: 3 }]);
  assert.deepEqual(await rows(history), [
    ['free', 3, '2024-01-01', '2024-01-04'],
    ['pro', 4, '2024-01-04', OPEN],
  ]);
});

test('a PIT spans the tables of a hub, points at ghost rows, and can be had as it was known', async (t) => {
  const { store, rows, extract } = await opened(t, {
    tables: { people: { key: 'id', hub: 'person' }, scores: { key: 'no', hub: 'person' } },
    pit: { monthly: { hub: 'person', every: 'month', keep: 2 } },
  });
  const statuses = async () => (await store.refreshPits()).map(({ status, snapshots }) => `${status} ${snapshots}`);
  await extract('people', 1, [{ id: 1, name: 'Ann' }]);
  const { loadTime } = await extract('scores', 1, [
    { no: 1, score: 5 },
    { no: 2, score: 6 },
  ]);
  assert.deepEqual(await statuses(), ['built 2']);
  await extract('scores', 2, [
    { no: 1, score: 5.5 },
    { no: 2, score: 6 },
  ]);
  assert.deepEqual([...(await statuses()), ...(await statuses())], ['updated 2', 'unchanged 2']);
  const numbers = (found) => found.map(([id, name, score, n]) => [id, name, Number(score), n]);
  assert.deepEqual(
    numbers(await rows('select id, name, score, count(*) as n from pit_monthly_values group by 1, 2, 3 order by 1')),
    [
      [1, 'Ann', 5.5, 2],
      [2, null, 6, 2],
    ],
  );
  await store.pit('monthly', { knownAt: loadTime }).into('earlier');
  const scores = await rows(
    'select s.score from earlier as p join sat_scores as s on s.row_id = p.sat_scores_row_id order by 1',
  );
  assert.deepEqual(scores.flat().map(Number), [5, 5, 6, 6]);
  await assert.rejects(store.refreshPits('weekly'), { code: 'not_found', message: /monthly/ });
});

test('overlapping effective periods draw a warning, also against stored ones', async (t) => {
  const { store, notices } = await opened(t, {
    tables: { prices: { key: 'item', effective: { from: 'starts', to: 'ends' } } },
  });
  const load = (asOf, rows) => store.table('prices').load(rows, { delivery: 'partial', asOf });
  await load('2024-01-01', [
    { item: 1, starts: '2024-01-01', ends: '2024-04-01', price: 100 },
    { item: 1, starts: '2024-04-01', ends: '2024-07-01', price: 110 },
  ]);
  assert.deepEqual(notices, []);
  await load('2024-01-02', [{ item: 1, starts: '2024-06-01', ends: null, price: 120 }]);
  assert.match(
    notices.join(),
    /1 effective period will overlap.*item 1, starts 2024-04-01 runs until 2024-07-01, past 2024-06-01/,
  );
});
