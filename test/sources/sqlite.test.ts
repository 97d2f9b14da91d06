import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'libsql';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { outcomesOf } from '../support/remote.ts';
import { lines, withStore } from '../support/stores.ts';

/** An application's file, with its own connection. */
function application(statements) {
  const folder = folderWith();
  const path = join(folder, 'my app#1.db');
  const app = new Database(path);
  app.exec(statements);
  return { app, folder, path, sourceDb: `sqlite:${path}` };
}

const day = (number) => `2024-01-0${number}`;

test('values arrive exactly, typed by what their columns hold', async () => {
  const { sourceDb, path } = application(`
    create table t (id integer primary key, big int, ratio real, price decimal(10,2), code text, ok boolean,
      born date, seen datetime, photo blob, imported integer, loose, later);
    insert into t values
      (1, -9223372036854775808, 0.1 + 0.2, 10, '007', 1, '2024-01-02', '2024-01-02T03:04:05.678901', x'00ff', '', 'a', null),
      (2, 9223372036854775807, 1e-300, 10.25, char(65279) || '履歴 🙂', 0, null, '2024-01-02 03:04:05', x'', 5, 7, null)`);
  const before = readFileSync(path);
  const store = await open(freshDatabase(), { integers: 'string' });
  const table = store.table('t', { key: 'id' });
  await table.load('table:t', { sourceDb, asOf: day(1) });
  const [one, two] = [await table.get(1), await table.get(2)];
  const both = (column) => [one[column], two[column]];
  assert.deepEqual(both('big'), ['-9223372036854775808', '9223372036854775807']);
  assert.deepEqual(both('ratio'), [0.1 + 0.2, 1e-300]);
  assert.deepEqual(both('price').map(Number), [10, 10.25]);
  assert.deepEqual(both('code'), ['007', '\ufeff履歴 🙂']);
  assert.deepEqual(both('ok'), [true, false]);
  assert.deepEqual(both('born'), ['2024-01-02', null]);
  assert.deepEqual(both('seen'), ['2024-01-02 03:04:05.678901', '2024-01-02 03:04:05']);
  assert.deepEqual(
    both('photo').map((bytes) => Buffer.from(bytes).toString('hex')),
    ['00ff', ''],
  );
  assert.deepEqual(both('imported'), [null, '5']);
  assert.deepEqual(both('loose'), ['a', '7']);
  assert.deepEqual(both('later'), [null, null]);
  assert.equal((await table.load('table:main.t', { sourceDb, asOf: day(2) })).unchanged, 2);
  await store.close();
  assert.deepEqual(readFileSync(path), before);
});

test('a value that does not fit its declared type widens the column, or is refused', () =>
  withStore({}, async (store) => {
    const { app, sourceDb } = application(
      'create table t (id integer primary key, n integer); insert into t values (1, 1)',
    );
    const table = store.table('t', { key: 'id' });
    await table.load('table:t', { sourceDb, asOf: day(1) });
    app.exec('insert into t values (2, 1.5)');
    assert.equal((await table.load('table:t', { sourceDb, asOf: day(2) })).changed, 0);
    assert.equal(Number((await table.get(2)).n), 1.5);
    app.exec("insert into t values (3, 'many')");
    await assert.rejects(table.load('table:t', { sourceDb }), /"many"/);
    app.exec("update t set n = x'01' where id = 3");
    await assert.rejects(table.load('table:t', { sourceDb }), /blob mixed with other values/);
  }));

test('text keeps what follows a NUL, in any encoding, and broken text is refused', () =>
  withStore({}, async (store) => {
    for (const [name, encoding] of [
      ['a', 'UTF-8'],
      ['b', 'UTF-16be'],
    ]) {
      const { sourceDb } = application(
        `pragma encoding = '${encoding}'; create table t (id, v text); insert into t values (1, 'é' || char(0) || 'z')`,
      );
      await store.table(name, { key: 'id' }).load('table:t', { sourceDb });
      assert.equal((await store.table(name).get(1)).v, 'é\0z');
    }
    const { app, sourceDb } = application(`create table t (id, v text);
      insert into t with recursive n (id) as (select 1 union all select id + 1 from n where id < 500) select id, cast(x'61ff' as text) from n`);
    await assert.rejects(store.table('c', { key: 'id' }).load('table:t', { sourceDb }), /is not valid UTF-8/);
    app.exec('delete from t');
  }));

test('since reads recent rows, however their times are spelt', async () => {
  const { app, sourceDb } = application(`create table t (id integer primary key, v, at text, n integer);
    insert into t values (1, 'a', '2024-01-01T10:00:00Z', 1), (2, 'a', '2024-01-02T10:00:00Z', 2)`);
  const source = (since, overlap) => ({ key: 'id', source: { database: sourceDb, table: 't', since, overlap } });
  const config = { timezone: 'Asia/Tokyo', tables: { by_time: source('at', '1h'), by_number: source('n', '0') } };
  await withStore(config, async (store) => {
    const rowsRead = async () => (await outcomesOf(store.run())).map(({ rows, error }) => error ?? rows);
    assert.deepEqual(await rowsRead(), [2, 2]);
    app.exec(`insert into t values (3, 'b', '2024-01-02 09:30:00', 3), (4, 'b', '2024-01-02T01:00:00-09:00', 4)`);
    assert.deepEqual(await rowsRead(), [3, 3]);
    assert.equal((await store.table('by_time').get(4)).v, 'b');
  });
});

for (const [mode, seen] of [
  ['wal', ['1']],
  ['delete', ['1', '2']],
]) {
  test(`with journal_mode ${mode}, the application writes during a run`, async () => {
    const { app, sourceDb } = application(`pragma journal_mode = ${mode};
      create table a (id integer primary key); create table b (id integer primary key); insert into a values (1); insert into b values (1)`);
    const tables = Object.fromEntries(
      ['a', 'b'].map((table) => [table, { key: 'id', source: { database: sourceDb, table } }]),
    );
    function onProgress({ table, step }) {
      if (table === 'a' && step === 'comparing') app.exec('insert into b values (2)');
    }
    const store = await open(freshDatabase(), { config: { tables }, onProgress });
    assert.deepEqual(
      (await outcomesOf(store.run())).map(({ status, error }) => error ?? status),
      ['loaded', 'loaded'],
    );
    // With WAL, both tables are read from one snapshot.
    assert.deepEqual(await lines(store.sql('select id from b_current order by id')), seen);
    await store.close();
  });
}

test("a writer's lock is waited for, and what it has not committed is never read", async () => {
  const { app, sourceDb } = application('create table t (id integer primary key); insert into t values (1)');
  const store = await open(freshDatabase(), { wait: 0.5 });
  const table = store.table('t', { key: 'id' });
  app.exec('begin exclusive; insert into t values (2)');
  await assert.rejects(table.load('table:t', { sourceDb }), { code: 'busy' });
  setTimeout(() => app.exec('rollback'), 200);
  assert.equal((await table.load('table:t', { sourceDb })).rows, 1);
  await store.close();
});

test('mistakes are named, and nothing is created or changed', () =>
  withStore({}, async (store) => {
    const { app, folder, sourceDb } = application('create table t (id); insert into t values (1)');
    const load = (source, database = sourceDb) => store.table('t', { key: 'id' }).load(source, { sourceDb: database });
    await assert.rejects(load('table:t', `sqlite:${folder}/none.db`), { code: 'not_found' });
    assert.ok(!existsSync(`${folder}/none.db`));
    writeFileSync(`${folder}/text.db`, 'id,v\n'.repeat(100));
    await assert.rejects(load('table:t', `sqlite:${folder}/text.db`), /is not a SQLite database/);
    await assert.rejects(load('table:t', sourceDb.slice('sqlite:'.length)), /is a SQLite file.* sqlite:/);
    await assert.rejects(load('table:nope'), /no such table: nope/);
    await assert.rejects(load('query:select id, id from t'), /two columns named "id"/);
    await assert.rejects(load('query:delete from t returning id'), { code: 'database' });
    await assert.rejects(open(sourceDb), /cannot keep a history/);
    assert.equal((await load('query:with x as (select id from t) select * from x; -- all')).rows, 1);
    app.exec('delete from t');
  }));

test("init writes a config from the file's schema, and run loads it", async () => {
  const { folder, sourceDb } = application(`
    create table Users (id integer primary key autoincrement, updated_at datetime);
    create table orders (code text not null unique, user_id references users);
    create table notes (body);
    insert into users values (1, '2024-01-01 00:00:00'); insert into orders values ('a', 1)`);
  const proposal = await withStore({}, (store) => store.init('schema:main', { sourceDb, folder }));
  for (const part of ['key: code', '#   users: user_id', '# time: updated_at', 'main.notes is left out'])
    assert.ok(proposal.includes(part), proposal);
  writeFileSync(join(folder, 'rireki.yaml'), proposal.replace(sourceDb, 'sqlite:my app#1.db'));
  await withStore(join(folder, 'rireki.yaml'), async (store) => {
    assert.deepEqual(
      (await outcomesOf(store.run())).map(({ table, rows }) => [table, rows]),
      [
        ['users', 1],
        ['orders', 1],
      ],
    );
  });
});
