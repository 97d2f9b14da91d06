import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith } from '../support/database.ts';
import { lines, withStore } from '../support/stores.ts';

const event = (op, v, lsn) => ({
  op,
  before: null,
  after: v && { id: 1, v },
  source: { connector: 'postgresql', schema: 'public', table: 't', ts_ms: 1704067200000 + lsn * 1000, lsn },
});
const jsonLines = (...events) => events.map((one) => `${JSON.stringify(one)}\n`).join('');

const KINDS = {
  'an extract': { file: 't_2024-01-01.csv', settings: {}, content: (v) => `id,v\n1,${v}\n` },
  'dated copies': { file: 't.csv', settings: { as_of: 'dt' }, content: (v) => `id,v,dt\n1,${v},2024-01-01\n` },
  'timed changes': {
    file: 't.csv',
    settings: { time: 'at', delivery: 'changes' },
    content: (v) => `id,v,at\n1,${v},2024-01-01\n`,
  },
  events: { file: 't.jsonl', settings: { input: 'debezium' }, content: (v) => jsonLines(event('c', v, 2)) },
  'events after a truncate': {
    file: 't.jsonl',
    settings: { input: 'debezium' },
    content: (v) => jsonLines(event('t', null, 1), event('c', v, 2)),
  },
};

for (const [kind, { file, settings, content }] of Object.entries(KINDS)) {
  test(`${kind}: a source may go back to earlier content, and a stale copy may not`, () =>
    withStore({}, async (store, notices) => {
      const table = store.table('t', { key: 'id', ...settings });
      const [sender, corrector, archive] = [folderWith(), folderWith(), folderWith()];
      async function send(folder, value) {
        writeFileSync(join(folder, file), content(value));
        notices.length = 0;
        const { status } = await table.load(join(folder, file));
        const [{ v }] = await store.sql('select v from t_current').toArray();
        return `${status} ${v}${/has since corrected.*--reload/.test(notices.join()) ? ', warned' : ''}`;
      }
      assert.equal(await send(sender, 'A'), 'loaded A');
      assert.equal(await send(sender, 'B'), 'loaded B');
      assert.equal(await send(sender, 'A'), 'loaded A');
      assert.equal(await send(archive, 'A'), 'skipped A');
      assert.equal(await send(archive, 'B'), 'skipped A, warned');
      assert.equal(await send(corrector, 'C'), 'loaded C');
      assert.equal(await send(sender, 'A'), 'skipped C, warned');
    }));
}

test('of two exports that hold the same dated copy, the one that has gone back to it is loaded', () =>
  withStore({}, async (store) => {
    const { content } = KINDS['dated copies'];
    const folder = folderWith({ 'a.csv': content('A'), 'b.csv': content('B') });
    const [first, second] = [join(folder, 'a.csv'), join(folder, 'b.csv')];
    const table = store.table('t', { key: 'id', as_of: 'dt' });
    await table.load(first);
    await table.load(second);
    writeFileSync(second, content('A'));
    for await (const { status } of table.loadEach([first, second])) assert.equal(status, 'loaded');
    assert.deepEqual(await store.sql('select v from t_current').toArray(), [{ v: 'A' }]);
  }));

async function statusesOf(outcomes) {
  const statuses = [];
  for await (const { status, error } of outcomes) statuses.push(error?.message ?? status);
  return statuses;
}

test('a run with nothing new gives one notice for each table, however many files it has', async () => {
  const days = [1, 2, 3];
  const folder = folderWith(Object.fromEntries(days.map((day) => [`2024-01-0${day}.csv`, `id,v\n1,${day}\n`])));
  const table = { key: 'id', source: { files: join(folder, '*.csv') } };
  await withStore({ tables: { a: table, b: table } }, async (store, notices) => {
    await statusesOf(store.run());
    notices.length = 0;
    assert.deepEqual(await statusesOf(store.run()), Array(6).fill('skipped'));
    assert.deepEqual(notices, [
      'a: 3 deliveries already loaded; skipped. --reload takes them again.',
      'b: 3 deliveries already loaded; skipped. --reload takes them again.',
    ]);
  });
});

test('two extracts with one as-of are refused, and the remedies keep both', () =>
  withStore({}, async (store) => {
    const folder = folderWith({ 'a_2024-01-01.csv': 'id,v\n1,a\n', 'b_2024-01-01.csv': 'id,v\n1,b\n' });
    const [first, second] = ['a', 'b'].map((name) => join(folder, `${name}_2024-01-01.csv`));
    const table = store.table('t', { key: 'id' });
    for (const message of await statusesOf(table.loadEach([first, second]))) {
      assert.match(message, /`together`.*the time of day in their names, as in _0600.*its own `asOf`/);
    }
    renameSync(first, first.replace('.csv', '_0600.csv'));
    await table.load(first.replace('.csv', '_0600.csv'));
    await table.load(second, { asOf: '2024-01-01 18:00' });
    assert.deepEqual(await lines(store.sql('select v from t_history order by valid_from')), ['a', 'b']);
  }));

test('a file that version 0.1 loaded under a shorter reading of its name is not loaded again', () =>
  withStore({}, async (store) => {
    // Version 0.1 read the first name as its day alone. It found no date in the second, and used the time of the load.
    const formerAsOfs = { 't_2024-01-02-0600.csv': '2024-01-02', 't_202401030600.csv': '2024-01-03 07:15:42' };
    const names = [...Object.keys(formerAsOfs), 't_2024-01-04-0600.csv'];
    const folder = folderWith(Object.fromEntries(names.map((name, at) => [name, `id,v\n1,${at}\n`])));
    const table = store.table('t', { key: 'id' });
    for (const [name, asOf] of Object.entries(formerAsOfs)) await table.load(join(folder, name), { asOf });
    assert.equal((await table.load(join(folder, names[1]))).status, 'skipped');
    assert.deepEqual(await statusesOf(table.loadEach(join(folder, '*.csv'))), ['skipped', 'skipped', 'loaded']);
    assert.deepEqual(await lines(store.sql('select v, valid_from from t_history order by valid_from')), [
      '0,2024-01-02 00:00:00',
      '1,2024-01-03 07:15:42',
      '2,2024-01-04 06:00:00',
    ]);
  }));
