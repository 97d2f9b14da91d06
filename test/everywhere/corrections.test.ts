/** What scopes, undos and amendments refuse, and how they meet the other features. The model test has their rules. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith } from '../support/database.ts';
import { OPEN, opened } from '../support/opened.ts';
import { verified } from '../support/stores.ts';

const BRANCHES = { tables: { t: { key: ['branch', 'account'], scope: 'branch' } } };
const account = (branch, name, balance = 1) => ({ branch, account: name, balance });

async function statusesOf(table, sources, options) {
  const statuses = [];
  for await (const { status, error } of table.loadEach(sources, options)) statuses.push(error?.message ?? status);
  return statuses;
}

test("a folder gives its files their scope value, and equal files of two branches are not each other's repeat", async (t) => {
  const { store, history } = await opened(t, BRANCHES);
  const same = 'account,balance\nA,1\n';
  const folder = folderWith({
    'branch=1/2024-01-01.csv': same,
    'branch=2/2024-01-01.csv': same,
    'branch=2/2024-01-02.csv': 'account,balance\n',
  });
  const pattern = join(folder, '*/*.csv');
  assert.deepEqual(await statusesOf(store.table('t'), pattern), ['loaded', 'loaded', 'loaded']);
  assert.deepEqual(await statusesOf(store.table('t'), pattern), ['skipped', 'skipped', 'skipped']);
  assert.deepEqual(await history('t'), [
    [1, 'A', 1, '2024-01-01', OPEN],
    [2, 'A', 1, '2024-01-01', '2024-01-02'],
  ]);
  const parts = join(folder, '*/2024-01-01.csv');
  await assert.rejects(
    store.table('t').load(parts, { together: true }),
    /no column branch, and is said to cover 2 values/,
  );
  assert.deepEqual((await store.table('t').verify({ against: join(folder, 'branch=1/2024-01-01.csv') })).problems, []);
});

test('a null is a scope value like any other', async (t) => {
  const { extract, history } = await opened(t, BRANCHES);
  const forced = (day, rows) => extract('t', day, rows, {}, { force: true });
  await forced(1, [account(null, 'A'), account(null, 'B'), account(1, 'C'), account(2, 'D')]);
  await forced(2, [account(1, 'C', 2)]);
  await forced(3, [account(null, 'A'), account(2, 'D')]);
  const byAccount = (await history('t')).sort((a, b) => a[1].localeCompare(b[1]));
  assert.deepEqual(byAccount, [
    [null, 'A', 1, '2024-01-01', OPEN],
    [null, 'B', 1, '2024-01-01', '2024-01-03'],
    [1, 'C', 1, '2024-01-01', '2024-01-02'],
    [1, 'C', 2, '2024-01-02', OPEN],
    [2, 'D', 1, '2024-01-01', OPEN],
  ]);
});

test('two files of one as-of conflict only if they cover the same part', async (t) => {
  const { store } = await opened(t, BRANCHES);
  const file = (branch, balance) => `branch,account,balance\n${branch},A,${balance}\n`;
  const folder = folderWith({
    'a_2024-01-01.csv': file(1, 1),
    'b_2024-01-01.csv': file(2, 1),
    'c_2024-01-01.csv': file(1, 2),
  });
  const [first, second, third] = await statusesOf(store.table('t'), join(folder, '*.csv'));
  assert.deepEqual([first, second], ['loaded', 'loaded']);
  assert.match(third, /c_2024-01-01.csv has the same as-of as .*a_2024-01-01.csv and covers some of the same part/);
});

test('the guard on removals counts within the coverage, and earlier extracts cover everything', async (t) => {
  const { extract, history, notices } = await opened(t, { tables: { t: { key: ['branch', 'account'] } } });
  const branch = (number, size) => Array.from({ length: size }, (_, at) => account(number, `A${at}`));
  await extract('t', 3, [...branch(1, 20), ...branch(2, 100)]);
  const scoped = (day, rows, options) => extract('t', day, rows, { scope: 'branch' }, options);
  await assert.rejects(scoped(4, branch(1, 2)), { code: 'guard', message: /remove 18 of 20 keys/ });
  await scoped(1, [account(3, 'gone')]);
  assert.deepEqual((await history('t')).at(-1), [3, 'gone', 1, '2024-01-01', '2024-01-03']);
  assert.equal((await scoped(5, [])).removed, 0);
  assert.match(notices.at(-1), /covers nothing/);
  assert.equal((await scoped(6, [], { covers: { branch: 1 } })).removed, 20);
  await assert.rejects(scoped(7, [], { covers: { account: 'A1' } }), /not in the table's scope/);
  await assert.rejects(scoped(7, [], { covers: { branch: 'north' } }), /north/);
  await assert.rejects(extract('t', 7, [], { scope: 'account' }), /scope branch, which cannot change/);
});

test("dated copies, live tables and a config's source each cover their own part", async (t) => {
  const source = { query: "select 'Z' as account, 5 as balance", covers: { branch: 2 } };
  const { store, history } = await opened(t, { tables: { t: { ...BRANCHES.tables.t, source } } });
  const copies = [
    { ...account(1, 'A'), day: '2024-01-01' },
    { ...account(2, 'B'), day: '2024-01-01' },
    { ...account(1, 'C'), day: '2024-01-02' },
  ];
  assert.deepEqual(await statusesOf(store.table('t'), [copies], { delivery: 'extract', asOfColumn: 'day' }), [
    'loaded',
    'loaded',
  ]);
  await store.table('t').load(undefined, { asOf: '2024-01-03' });
  assert.deepEqual(await history('t'), [
    [1, 'A', 1, '2024-01-01', '2024-01-02'],
    [1, 'C', 1, '2024-01-02', OPEN],
    [2, 'B', 1, '2024-01-01', '2024-01-03'],
    [2, 'Z', 5, '2024-01-03', OPEN],
  ]);
});

test('a scope value is erased with its last key, and an erased row still covers the others', async (t) => {
  const { store, extract, history, rows } = await opened(t, BRANCHES);
  await extract('t', 1, [account(1, 'A'), account(1, 'B'), account(4711, 'C')]);
  await store.table('t').erase([1, 'A']);
  await store.table('t').erase([4711, 'C']);
  await extract('t', 2, [account(1, 'A'), account(4711, 'C')], undefined, { force: true });
  assert.deepEqual(await history('t'), [[1, 'B', 1, '2024-01-01', '2024-01-02']]);
  assert.deepEqual(await rows('select distinct scope_value from coverage_t'), [['1']]);
  await verified(store);
});

test('a faulty amendment is refused, and stores nothing', async (t) => {
  const { store, extract, rows } = await opened(t, { tables: { t: { key: 'id', carry: 'seen' } } });
  await extract('t', 1, [{ id: 1, rating: 1, seen: 1 }]);
  const period = { key: 1, from: '2024-01-02', to: '2024-01-03' };
  const row = (from, to) => ({ id: 1, valid_from: from, valid_to: to, rating: 2 });
  for (const [amendment, message] of [
    [{ ...period, key: 2, set: { rating: 2 } }, /id 2 has never been in this table/],
    [{ ...period, set: { id: 2 } }, /id is part of the key/],
    [{ ...period, set: { seen: 2 } }, /seen starts no version/],
    [{ ...period, set: { ratign: 2 } }, /no column ratign/],
    [{ ...period, set: { rating: 'high' } }, /high/],
    [{ ...period, to: period.from, remove: true }, /does not end after it starts/],
    [{ ...period, to: undefined, remove: true }, /needs `key`, `from` and `to`/],
    [{ ...period, remove: true, dryRun: true }, /no dryRun/],
    [period, /nothing to amend/],
    [[row('2024-01-02', null)], /no start or no end/],
    [[row('2024-01-02', '2024-01-04'), row('2024-01-03', '2024-01-05')], /two periods that overlap/],
    [[{ ...row('2024-01-02', '2024-01-04'), raiting: 1 }], /no column raiting/],
  ]) {
    await assert.rejects(store.table('t').amend(amendment), message);
  }
  const { changes, loadId } = await store.table('t').amend({ ...period, set: { rating: 2 } }, { dryRun: true });
  assert.deepEqual([loadId, changes.keys, changes.versionsRemoved, changes.versionsAdded], [null, 1, 1, 3]);
  assert.deepEqual(await rows('select action from rireki_loads'), [['load']]);
});

test('amendments from a file cause no false change, and outlast a widening, a carried value and a rebuild', async (t) => {
  const { store, extract, history } = await opened(t, { tables: { t: { key: 'id', carry: 'seen' } } });
  const row = (id, rating, seen) => ({ id, rating, city: 'Osaka', seen });
  await extract('t', 1, [row(1, 1, 1), row(2, 1, 1)]);
  const folder = folderWith({ 'fix.csv': 'id,valid_from,valid_to,rating,city\n1,2024-01-02,2024-01-05,7,\n' });
  assert.equal((await store.table('t').amend(join(folder, 'fix.csv'))).loadId, 2);
  await store.table('t').amend([{ id: 2, valid_from: '2024-01-02', valid_to: '2024-01-03' }], { remove: true });
  assert.equal((await extract('t', 4, [row(1, 1, 4), row(2, 1, 4)])).changed, 0);
  await extract('t', 6, [row(1, 1.5, 6), row(2, 1, 6)]);
  const expected = [
    [1, '1.0', 'Osaka', 4, '2024-01-01', '2024-01-02'],
    [1, '7.0', null, 4, '2024-01-02', '2024-01-05'],
    [1, '1.0', 'Osaka', 4, '2024-01-05', '2024-01-06'],
    [1, '1.5', 'Osaka', 6, '2024-01-06', OPEN],
    [2, '1.0', 'Osaka', 6, '2024-01-01', '2024-01-02'],
    [2, '1.0', 'Osaka', 6, '2024-01-03', OPEN],
  ];
  const numeric = (versions) => versions.map(([id, rating, ...rest]) => [id, Number(rating), ...rest]);
  assert.deepEqual(numeric(await history('t')), numeric(expected));
  await verified(store);
  await store.table('t').rebuild();
  assert.deepEqual(numeric(await history('t')), numeric(expected));
  // The first amendment was of a time that no load had reached, so it restated nothing. Its undo does.
  assert.deepEqual(await store.table('t').restated({ sinceLoad: 1, afterLoad: 2 }).toArray(), []);
  await store.table('t').undo({ load: 2 });
  const restated = await store.table('t').restated({ sinceLoad: 5 }).toArray();
  assert.deepEqual(new Set(restated.map(({ id, action }) => `${id} ${action}`)), new Set(['1 undo']));
});

test('a change that was delivered twice stays when its first delivery is undone, and an import can be undone', async (t) => {
  const { store, changes, history } = await opened(t, { tables: { t: { key: 'id', time: 'at' } } });
  await store.table('t').import([{ id: 1, v: 'imported', at: '2023-01-01', valid_from: '2023-01-01', valid_to: null }]);
  const twice = { id: 1, v: 'a', at: '2024-01-01' };
  await changes('t', [twice, { id: 1, v: 'wrong', at: '2024-01-02' }]);
  await changes('t', [twice]);
  await store.table('t').undo({ load: 2 });
  await store.table('t').undo({ load: 1 });
  assert.deepEqual(await history('t'), [[1, 'a', '2024-01-01', OPEN]]);
  await verified(store);
});

test('a load is not undone unasked under later changes from format 1, which may have repeated it unrecorded', async (t) => {
  const { store, changes, history } = await opened(t, { tables: { t: { key: 'id', time: 'at' } } });
  const change = (id) => ({ id, v: 'a', at: '2024-01-01' });
  await changes('t', [change(1)]);
  await changes('t', [change(2)]);
  await store.execute('update rireki_loads set coverage = null where true');
  await assert.rejects(store.table('t').undo({ load: 1 }), { code: 'guard', message: /Load 2 of t overlaps load 1/ });
  await store.table('t').undo({ load: 1, force: true });
  assert.deepEqual(await history('t'), [[2, 'a', '2024-01-01', OPEN]]);
});

test('a load that makes a key exist in an amended period brings the amended relationship', async (t) => {
  const { store, extract, rows } = await opened(t, { tables: { t: { key: 'id', references: { owners: 'owner' } } } });
  await extract('t', 5, [{ id: 1, owner: 'a' }]);
  await store.table('t').amend({ key: 1, from: '2024-01-01', to: '2024-01-03', set: { owner: 'z' } });
  await extract('t', 2, [{ id: 1, owner: 'a' }]);
  assert.deepEqual(await rows('select count(*) from link_t_owners'), [[2]]);
  await verified(store);
});

test('so does a key that comes back within the period, and a load that adds a column keeps the amendment', async (t) => {
  const settings = { key: 'id', references: { owners: 'owner' } };
  const { store, extract, rows, history } = await opened(t, { tables: { t: settings } });
  const row = (id, more) => ({ id, owner: 'a', ...more });
  await extract('t', 1, [row(1), row(2)]);
  await extract('t', 2, [row(2)]);
  await store.table('t').amend({ key: 1, from: '2024-01-03', to: '2024-01-08', set: { owner: 'z' } });
  await extract('t', 4, [row(1), row(2)]);
  assert.deepEqual(await rows('select count(*) from link_t_owners'), [[3]]);
  await extract('t', 6, [row(1, { size: 5 }), row(2, { size: null })]);
  assert.deepEqual(await history('t', { key: 1 }), [
    [1, 'a', null, '2024-01-01', '2024-01-02'],
    [1, 'z', null, '2024-01-04', '2024-01-06'],
    [1, 'z', 5, '2024-01-06', '2024-01-08'],
    [1, 'a', 5, '2024-01-08', OPEN],
  ]);
  await verified(store);
});
