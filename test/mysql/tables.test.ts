import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { parse } from 'yaml';
import { open } from '../../src/index.ts';
import { raw } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { openSource } from '../../src/store/engines.ts';
import { rireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { opened } from '../support/opened.ts';
import { CREATE, INSERT, storedAndExpected } from './every-type.ts';
import { application, changed, isMariaDb, server, userOf } from './support.ts';

const current = (rows, table, columns = '* exclude (valid_from, valid_to)') =>
  rows(`select ${columns} from ${table}_history where valid_to > '2999-01-01' order by all`);

test('every type arrives with its exact values, from a table or through a query', async (t) => {
  const { url, run } = await application();
  await run(`${CREATE}; ${INSERT}`);
  const { store } = await opened(t);
  await store.table('items', { key: 'id' }).load('table:items', { sourceDb: url });
  assert.deepEqual(...(await storedAndExpected(store)));
  await run(`alter table items modify ${CREATE.match(/v\d+ int(?= invisible)/)}`);
  const query = 'query:with all_items as (select * from items) select * from all_items; # every one';
  const again = await store.table('items').load(query, { sourceDb: url });
  assert.deepEqual([again.rows, again.changed], [5, 0]);
});

test('rows that are longer than a packet, and many short ones, arrive whole', async (t) => {
  const { url, run } = await application();
  await run(`
    create table items (id int primary key, body longtext); insert into items values (0, repeat('é\\t', 6000000));
    create table digits (d int); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    insert into items select 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d, repeat('x', 100) from digits a, digits b, digits c, digits e`);
  const { store, rows } = await opened(t);
  await store.table('items', { key: 'id' }).load('table:items', { sourceDb: url });
  assert.deepEqual(await current(rows, 'items', 'count(*), sum(length(body))::int'), [[10_001, 13_000_000]]);
});

test('a zero date is refused with its remedies, and each of them works', async (t) => {
  const { url, run } = await application();
  await run(`
    set sql_mode = 'ALLOW_INVALID_DATES'; create table items (id int primary key, born date, seen timestamp(6) null);
    insert into items values (1, '0000-00-00', 0), (2, '2024-00-15', null), (3, '2023-02-29', null), (4, '2024-02-29', null)`);
  const { store, rows } = await opened(t);
  const load = (name, settings, sourceDb) =>
    store.table(name, { key: 'id', ...settings }).load('table:items', { sourceDb });
  await assert.rejects(load('a', {}, url), {
    code: 'bad_value',
    message: /column born holds 0000-00-00, which is not a date.*zero-dates=null/,
  });
  await load('a', {}, changed(url, { parameters: { 'zero-dates': 'null' } }));
  assert.deepEqual(await current(rows, 'a', 'id, born, seen'), [
    [1, null, null],
    [2, null, null],
    [3, null, null],
    [4, '2024-02-29', null],
  ]);
  assert.equal((await load('b', { ignore: ['born', 'seen'] }, url)).new, 4);
});

test('since reads only recent rows, by a time in any zone or by a number', async (t) => {
  const { url, run } = await application();
  await run(`
    create table items (id bigint unsigned primary key, n int, local datetime(6), stamp timestamp(6) null);
    insert into items values (1, 0, '2024-01-01', '2024-01-01'), (2, 0, '2024-01-02 00:00:00.5', '2024-01-02 00:00:00.5')`);
  const by = (since, overlap) => ({
    key: 'id',
    timezone: 'Asia/Tokyo',
    source: { database: url, table: 'items', since, overlap },
  });
  const { store } = await opened(t, { tables: { a: by('local'), b: by('stamp'), c: by('id', '0') } });
  const loadAll = async () => {
    const loads = [];
    for (const name of ['a', 'b', 'c']) loads.push(await store.table(name).load());
    return loads.map(({ rows, new: added, removed }) => [rows, added, removed]);
  };
  assert.deepEqual(await loadAll(), Array(3).fill([2, 2, 0]));
  await run("insert into items values (3, 0, '2024-01-03', '2024-01-03')");
  assert.deepEqual(await loadAll(), Array(3).fill([2, 1, 0]));
  assert.deepEqual(await loadAll(), Array(3).fill([1, 0, 0]));
});

test('the tables of a run are read from one snapshot, even after one of them is refused', async () => {
  const { url, run } = await application();
  await run(`
    set sql_mode = ''; create table a (id int primary key, n int); insert into a values (1, 0);
    create table b (id int primary key, day date, body mediumtext);
    insert into b values (1, 0, repeat('x', 900000)), (2, 0, repeat('x', 900000));
    create table c like a; insert into c values (1, 0); select get_lock(database(), 0)`);
  const from = (source) => ({ key: 'id', source: { database: url, ...source } });
  const waiting = 'select id, n from a where get_lock(database(), 60)';
  const tables = { a: from({ query: waiting }), b: from({ table: 'b' }), c: from({ table: 'c' }) };
  const cwd = folderWith({ 'rireki.yaml': JSON.stringify({ tables }) });
  const running = rireki(['run'], { cwd });
  const waiters = "select 1 from information_schema.processlist where db = database() and state = 'User lock'";
  while (!(await run(waiters)).length) assert.equal(await Promise.race([running, setTimeout(20)]), undefined);
  await run('update c set n = 1; select release_lock(database())');
  assert.match((await running).stderr, /not a date/);
  const query = 'select c.n, a.valid_from = c.valid_from as together from a_history a, c_history c';
  assert.equal((await rireki(['sql', query, '--format', 'csv'], { cwd })).stdout, 'n,together\n0,true\n');
});

test('init proposes the keys and references of a database, for a user who may only read', async () => {
  const app = await application();
  await app.run(`
    create table customers (id int primary key, updated_at timestamp null) ${isMariaDb ? 'with system versioning' : ''};
    create table \`order lines\` (line int, \`order\` int, customer_id int, primary key (\`order\`, line),
      foreign key (customer_id) references customers (id));
    create table codes (code char(3) not null unique); create table notes (body text);
    create view names as select id from customers; insert into customers values (1, null)`);
  const url = await userOf(app, ['select on DB.*']);
  const cwd = folderWith();
  const made = await rireki(['init', '--schema', app.database, '--source-db', url], { cwd });
  assert.equal(made.status, 0, made.stderr);
  const text = readFileSync(`${cwd}/rireki.yaml`, 'utf8');
  const keys = Object.entries(parse(text).tables).map(([name, { key }]) => [name, key]);
  assert.deepEqual(Object.fromEntries(keys), { codes: 'code', customers: 'id', order_lines: ['order', 'line'] });
  assert.match(text, /# {3}customers: customer_id/);
  assert.match(text, /# time: updated_at/);
  assert.match(text, /names is left out: it is a view/);
  assert.doesNotMatch(text, /se%3Acr/);
  const [variable] = text.match(/(?<=\$\{)\w+/);
  const ran = await rireki(['run'], { cwd, env: { [variable]: new URL(url).password } });
  assert.equal(ran.status, 0, ran.stderr);
});

test('mistakes are named, no password is shown, and a query cannot write', async (t) => {
  const app = await application();
  await app.run('create table items (id int primary key); insert into items values (1)');
  const { store } = await opened(t);
  const reader = await userOf(app, ['select on DB.*']);
  const mistakes = [
    ['table:item', app.url, 'not_found', /item' doesn't exist/],
    ['table:items', changed(app.url, { pathname: '' }), 'usage', /as database\.name/],
    ['table:items', changed(reader, { password: 'wrong-one' }), 'connection', /right user and password/],
    ['table:items', reader.replace('%2F', '/'), 'usage', /percent-encoded/],
    ['table:items', `${reader}?tls=true`, 'usage', /no parameter "tls"/],
    ['query:select id, id from items', app.url, 'bad_input', /Rename one/],
    ['query:delete from items', app.url, 'database', /syntax/],
    ['query:select 1 as id) as a; delete from items; select * from (select 1', app.url, 'database', /syntax/],
  ];
  for (const [input, sourceDb, code, message] of mistakes) {
    const error = await store
      .table('items', { key: 'id' })
      .load(input, { sourceDb })
      .catch((error) => error);
    assert.deepEqual([error.code, message.test(error.message)], [code, true], error.message);
    assert.doesNotMatch(error.stack, /wrong-one|se%3Acr/);
  }
  assert.deepEqual(await app.run('select * from items'), [['1']]);
  await assert.rejects(open(server), { code: 'usage', message: /cannot keep a history/ });
});

test('TLS is used where the server has it, and its certificate is checked if asked', async (t) => {
  const app = await application();
  const [[folder]] = await app.run('select @@datadir');
  const { store } = await opened(t);
  const url = await userOf(app, ['select on DB.*'], isMariaDb ? '' : 'require ssl');
  const load = (parameters) =>
    store.table('items', { key: 'id' }).load('query:select 1 as id', { sourceDb: changed(url, { parameters }) });
  await load({});
  // The MariaDB server has no certificate, and MySQL has made one for itself that names no host.
  if (isMariaDb) return assert.rejects(load({ 'ssl-mode': 'REQUIRED' }), /Turn TLS on/);
  await load({ 'ssl-ca': `${folder}ca.pem` });
  await assert.rejects(load({ 'ssl-mode': 'disabled' }), { code: 'connection' });
  await assert.rejects(load({ 'ssl-mode': 'verify_ca' }), /authority with ssl-ca/);
  await assert.rejects(load({ 'ssl-mode': 'verify_identity', 'ssl-ca': `${folder}ca.pem` }), /certificate|altnames/);
});

test('a read that is cancelled, or cut off by the server, fails and stops there', async () => {
  const { url, run } = await application();
  const sleepers = "select id from information_schema.processlist where db = database() and state = 'User sleep'";
  for (const code of ['cancelled', 'connection']) {
    const source = await openSource(url, { wait: 1000, notice() {} });
    const slow = raw('select sleep(60) as slept from (select 1 as one union select 2) as ones');
    const refusal = assert.rejects(allRows(await source.workspace(), slow), { code });
    while (!(await run(sleepers)).length) await setTimeout(20);
    await (code === 'cancelled' ? source.interrupt() : run(`kill ${await run(sleepers)}`));
    await refusal;
    while ((await run(sleepers)).length) await setTimeout(20);
    await source.close();
  }
});

if (isMariaDb) {
  test('import takes every version of a system-versioned table, and its rows that end in 2038 are open', async (t) => {
    const { url, run } = await application();
    await run(`
      create table plain (id int primary key, n int) with system versioning;
      create table named (id int primary key, n int, since timestamp(6) as row start invisible,
        till timestamp(6) as row end invisible, period for system_time (since, till)) with system versioning`);
    const { store, rows } = await opened(t);
    for (const name of ['plain', 'named']) {
      await run(`
        set timestamp = unix_timestamp('2024-01-01'); insert into ${name} values (1, 1), (2, 1);
        set timestamp = unix_timestamp('2024-01-02'); update ${name} set n = 2 where id = 1; delete from ${name} where id = 2`);
      const table = store.table(name, { key: 'id' });
      await table.import(`table:${name}`, { sourceDb: url });
      assert.equal((await table.load(`table:${name}`, { sourceDb: url })).changed, 0);
      assert.deepEqual(
        await rows(`select id, n, valid_from::date, valid_to::date from ${name}_history order by 1, 2`),
        [
          [1, 1, '2024-01-01', '2024-01-02'],
          [1, 2, '2024-01-02', '2999-12-31'],
          [2, 1, '2024-01-01', '2024-01-02'],
        ],
      );
    }
    const exported = [{ id: 1, row_start: '2024-01-01 00:00:00', row_end: '2038-01-18 22:14:07.999999' }];
    await store.table('exported', { key: 'id' }).import(exported);
    assert.deepEqual(await current(rows, 'exported', 'id'), [[1]]);
  });
}
