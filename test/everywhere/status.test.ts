import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith } from '../support/database.ts';
import { extract, lines, withStore } from '../support/stores.ts';

const ROW = [{ id: 1, v: 'a' }];
const TWO_VALUES = [
  { id: 4711, v: 'secret' },
  { id: 4711, v: 'other' },
];

async function statusOf(store, at, options = {}) {
  const [status] = await store.status('t', { at, ...options });
  return status;
}

async function drained(outcomes) {
  const statuses = [];
  for await (const { status } of outcomes) statuses.push(status);
  return statuses;
}

test('a refusal counts until a load with its as-of, and stores no value of a row', () =>
  withStore({ tables: { t: { key: 'id' } } }, async (store) => {
    const table = store.table('t');
    await assert.rejects(extract(table, 1, TWO_VALUES, { dryRun: true }), { code: 'conflict' });
    assert.equal((await statusOf(store)).state, 'ok');
    await assert.rejects(extract(table, 1, TWO_VALUES), { code: 'conflict' });
    await extract(table, 2, ROW);
    const { state, refusals } = await statusOf(store);
    assert.deepEqual(
      [state, refusals.map(({ asOf, code }) => [asOf, code])],
      ['refused', [['2024-01-01 00:00:00+00:00', 'conflict']]],
    );
    assert.doesNotMatch(
      String(await lines(store.sql('select source, code, note from rireki_incidents'))),
      /4711|secret/,
    );
    await extract(table, 1, ROW);
    assert.equal((await statusOf(store)).state, 'ok');
    await table.undo();
    assert.equal((await statusOf(store)).state, 'refused');
    await table.drop();
    assert.equal((await statusOf(store)).state, 'ok');
  }));

test('an accepted gap stops counting, but a later one, or one that an undo makes, counts', () =>
  withStore({ defaults: { expect: { every: '1d', grace: '2h' } }, tables: { t: { key: 'id' } } }, async (store) => {
    const table = store.table('t');
    const gaps = async () => (await statusOf(store)).gaps.map(({ from }) => from.slice(0, 10));
    assert.deepEqual([(await statusOf(store)).state, (await statusOf(store)).detail], ['stale', 'never loaded']);
    for (const day of [1, 6, 5]) await extract(table, day, ROW);
    assert.equal((await statusOf(store, '2024-01-07 02:00')).state, 'gap');
    assert.equal((await statusOf(store, '2024-01-07 02:01')).state, 'stale');
    await assert.rejects(statusOf(store, undefined, { accept: true }), /needs a `note`/);
    assert.equal((await statusOf(store, '2024-01-07', { accept: true, note: 'holidays' })).state, 'ok');
    await table.undo();
    await extract(table, 8, ROW);
    assert.deepEqual(await gaps(), ['2024-01-02', '2024-01-07']);
  }));

test('a bad file that stays in the folder stays accepted until it changes, and a failed run counts until any load', () => {
  const folder = folderWith();
  const write = (name, content) => writeFileSync(join(folder, name), content);
  return withStore({ tables: { t: { key: 'id', source: { files: join(folder, '*.csv') } } } }, async (store) => {
    const refusals = async () => (await statusOf(store)).refusals.map(({ code }) => code);
    await drained(store.run());
    assert.deepEqual(await refusals(), ['not_found']);
    write('2024-01-01.csv', 'id,v\n1,a\n1,b\n');
    write('2024-01-02.csv', 'id,v\n1,a\n');
    assert.deepEqual(await drained(store.run()), ['refused', 'loaded']);
    assert.deepEqual(await refusals(), ['conflict']);
    await statusOf(store, undefined, { accept: true, note: 'it cannot be sent again' });
    await drained(store.run());
    assert.deepEqual(await refusals(), []);
    write('2024-01-01.csv', 'id,v\n1,a\n1,c\n');
    await drained(store.run());
    assert.deepEqual(await refusals(), ['conflict']);
  });
});

test("an erased key is struck out of a refused file's name", () =>
  withStore({ tables: { t: { key: 'id' } } }, async (store) => {
    const table = store.table('t');
    await extract(table, 1, [{ id: 4711, v: 'a' }]);
    await assert.rejects(table.load(join(folderWith({ 'fix-for-4711.csv': 'v\na\n' }), 'fix-for-4711.csv')));
    await table.erase(4711);
    assert.match((await statusOf(store)).refusals[0].source, /fix-for-\[erased\]\.csv$/);
  }));

const accountsOf = (...branches) => branches.map((branch) => ({ branch, account: 'A' }));
const branches = (expect) => ({ tables: { t: { key: ['branch', 'account'], scope: 'branch', expect } } });

test('with a scope, the missing values are named, and a day without any extract is one gap', () =>
  withStore(branches({ every: '1d', grace: '12h' }), async (store) => {
    const table = store.table('t');
    const day = (time) => time && Number(time.slice(8, 10));
    const gaps = async (at) =>
      (await statusOf(store, at)).gaps.map((gap) => [gap.scope, day(gap.from), day(gap.until)]);
    await extract(table, 1, accountsOf('a', 'b|c'));
    await extract(table, 2, accountsOf('a', 'd'));
    assert.deepEqual(await gaps('2024-01-02 12:00'), []);
    const { state, detail } = await statusOf(store, '2024-01-02 12:01');
    assert.deepEqual([state, detail], ['gap', 'no extract of branch=b|c for 2024-01-02 00:00:00+00:00']);

    await extract(table, 5, accountsOf('a', 'b|c'));
    await extract(table, 3, accountsOf('a', 'b|c'));
    const [everything, closed] = [
      [undefined, 4, 5],
      ['branch=d', 3, null],
    ];
    assert.deepEqual(await gaps('2024-01-05'), [everything, ['branch=b|c', 2, 3], closed]);
    await extract(table, 2, accountsOf('a', 'b|c', 'd'), { covers: 'all' });
    assert.deepEqual(await gaps('2024-01-05'), [everything, closed]);

    await statusOf(store, undefined, { accept: true, note: 'd has closed' });
    await extract(table, 6, accountsOf('a'));
    assert.deepEqual(await gaps('2024-01-07'), [['branch=b|c', 6, null]]);
  }));

test("another branch's file does not make up for a refused one", () => {
  const folder = folderWith({
    'a_2024-01-01.csv': 'branch,account,v\na,A,1\na,A,2\n',
    'b_2024-01-01.csv': 'branch,account,v\nb,A,1\n',
  });
  const { t } = branches().tables;
  return withStore({ tables: { t: { ...t, source: { files: join(folder, '*.csv') } } } }, async (store) => {
    assert.deepEqual(await drained(store.run()), ['refused', 'loaded']);
    assert.equal((await statusOf(store)).state, 'refused');
    writeFileSync(join(folder, 'a_2024-01-01.csv'), 'branch,account,v\na,A,1\n');
    await drained(store.run());
    assert.equal((await statusOf(store)).state, 'ok');
  });
});

test('an amendment or an undo neither makes a table fresh nor makes up for a refusal', () =>
  withStore({ tables: { t: { key: 'id', expect: { every: '1d' } } } }, async (store) => {
    const table = store.table('t');
    for (const day of [1, 2]) await extract(table, day, ROW);
    await assert.rejects(table.load(TWO_VALUES, { delivery: 'extract' }), { code: 'conflict' });
    const before = await statusOf(store);
    assert.match(before.detail, /could not load.*nothing since 2024-01-02/);
    await table.amend({ key: 1, from: '2024-01-01', to: '2024-01-09', set: { v: 'b' } });
    assert.deepEqual(await statusOf(store), before);
    await table.undo();
    await table.undo({ load: 1 });
    assert.deepEqual(await statusOf(store), before);
  }));
