import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { open } from '../../src/index.ts';
import { workplace } from '../support/cli.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { application, changed, waitingIn } from '../support/postgres.ts';

const stores = [];
after(() => Promise.all(stores.map((store) => store.close())));

async function storeAt(database) {
  const store = await open(database, { integers: 'string' });
  stores.push(store);
  return store;
}

const embedded = () => join(folderWith(), 'history.duckdb');

/** The ways from an application's table to its history: in place, into DuckDB, and into another PostgreSQL. */
async function routes({ url }, settings = { key: 'id' }) {
  const targets = [[url], [embedded(), url], [freshDatabase(), url]];
  return Promise.all(
    targets.map(async ([database, sourceDb]) => {
      const table = (await storeAt(database)).table('kept', settings);
      return { table, load: (source = 'table:things', options = {}) => table.load(source, { sourceDb, ...options }) };
    }),
  );
}

/** A table's rows as CSV shows them. */
async function cellsOf(rows) {
  const cells = [];
  for await (const batch of rows.batches()) cells.push(...batch.rows);
  return cells;
}

/** A column's type, its value, and the value as it must be shown. */
const TYPES = [
  ['smallint', '-32768'],
  ['bigint', '9223372036854775807'],
  ['numeric(38,10)', '-1234567890123456789012345678.0123456789'],
  ['numeric(9,2)', '1.5', '1.50'],
  ['numeric', '12345678901234567890.123456789'],
  ['numeric', '7.000', '7.000000000'],
  ['numeric', 'NaN'],
  ['numeric', `0.${'123456789'.repeat(6)}`],
  ['numeric(60,2)', '5.25', '5.250000000'],
  ['numeric(3,-2)', '12300', '12300.000000000'],
  ['money', '12.34', '12.340000000'],
  ['real', '0.1'],
  ['float8', '0.30000000000000004'],
  ['float8', '5e-324'],
  ['float8', 'NaN'],
  ['float8', '-Infinity'],
  ['boolean', 'false'],
  ['date', '0001-01-01'],
  ['date', 'infinity'],
  ['date', '0044-03-15 BC', '0044-03-15 (BC)'],
  ['timestamp', '1969-12-31 23:59:59.999999'],
  ['timestamp', '-infinity'],
  ['timestamptz', '2024-01-02 09:00:00.000001+09', '2024-01-02 00:00:00.000001+00:00'],
  ['timestamptz', 'infinity'],
  ['text', ''],
  ['text', '007'],
  ['varchar(30)', ' a,"b"\n\\.\n\\N 🙂 '],
  ['text', '\\N'],
  ['text', '\ufeff\t\r\b\f\v\\n\\\\t\\'],
  ['numeric(9,2)', '-0.05'],
  ['timestamp', '0044-03-15 12:00:00 BC', '0044-03-15 (BC) 12:00:00'],
  ['timestamp', '12345-01-01 00:00:00'],
  ['bytea', '\\x', ''],
  ['char(5)', 'ab'],
  ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  ['json', '{"b": 1.50, "aa": [12345678901234567890, "é"]}', '{"aa":[12345678901234567890,"é"],"b":1.5}'],
  ['jsonb', 'null'],
  ['bigint[]', '{{1,NULL},{9007199254740993,4}}', '[[1,null],[9007199254740993,4]]'],
  ['text[]', '{"a,b",NULL,"NULL"}', '["a,b",null,"NULL"]'],
  ['mood[]', '{}', '[]'],
  ['pair', '(1,)', '{"a":1,"b":null}'],
  ['bytea', '\\x00ff5c', '00ff5c'],
  ['mood', 'calm'],
  ['price', '3.1', '3.10'],
  ['interval', '1 mon 2 days 00:00:00.000003'],
  ['time', '24:00:00'],
  ['inet', '192.0.2.1'],
  ['int4range', '[1,5)'],
  ['bit(3)', '010'],
];

test('every type gives the same values on every route, and then counts as unchanged', async () => {
  const app = await application();
  await app.run(`
    create type mood as enum ('calm'); create type pair as (a int, b text); create domain price as numeric(6,2);
    create table things (id uuid, ${TYPES.map(([type], at) => `v${at} ${type}`)});
    insert into things values ('00000000-0000-0000-0000-000000000001', ${TYPES.map(([, value]) => `$$${value}$$`)});
    insert into things (id) values ('00000000-0000-0000-0000-000000000002')`);
  const ways = await routes(app);
  for (const { table, load } of ways) {
    await load();
    const [full, empty] = (await cellsOf(table.show())).map((row) => row.slice(1));
    assert.deepEqual(
      full,
      TYPES.map(([, value, shown = value]) => shown),
    );
    assert.deepEqual(new Set(empty), new Set([null]));
  }
  const json = TYPES.findIndex(([type]) => type === 'json');
  await app.run(`update things set v${json} = '{"aa":[12345678901234567890,"\\u00e9"],   "b":1.5}' where v0 < 0`);
  for (const { load } of ways) assert.equal((await load()).unchanged, 2);
});

test('a row of many megabytes, a NaN among decimals and an empty table all land', async () => {
  const app = await application();
  await app.run(`
    create table things (id int, body text, amount numeric(9,2));
    insert into things values (1, 'a', 1.5), (2, repeat(e'é\\n', 4000000), 'NaN'), (3, 'b', 10)`);
  const [, { table, load }] = await routes(app);
  await load();
  const rows = await table.show().toArray();
  assert.ok(rows[1].body === 'é\n'.repeat(4_000_000));
  assert.deepEqual(
    rows.map(({ amount }) => amount),
    ['1.5', 'NaN', '10'],
  );
  await app.run('delete from things where id = 2');
  assert.equal((await load()).unchanged, 2);
  await app.run('delete from things');
  await assert.rejects(load(), { code: 'guard', message: /no rows/ });
});

test('a source that fails part-way loads nothing', async () => {
  const app = await application();
  const query = 'query:select n as id, 1 / (50000 - n) as v from generate_series(1, 60000) as n';
  const [, { table, load }] = await routes(app);
  await assert.rejects(load(query), { code: 'database', message: /division by zero/ });
  assert.equal((await load('query:select 1 as id, 2 as v')).loadId, 1);
  assert.deepEqual(await table.show().toArray(), [{ id: '1', v: '2' }]);
});

test('since reads from the mark in the zone of the table, on every route', async () => {
  const app = await application();
  await app.run(`
    create table things (id int, v int, aware timestamptz, local timestamp, version numeric);
    insert into things select n, 0, t, timezone('Asia/Tokyo', t), n
    from generate_series(1, 4) as n, lateral (select now() - (5 - n) * interval '40 minutes' as t) as times`);
  for (const [since, overlap, rows] of [
    ['aware', '1h', 2],
    ['local', '90m', 3],
    ['version', undefined, 1],
  ]) {
    for (const database of [undefined, app.url]) {
      const store = await storeAt(database ? embedded() : app.url);
      const source = { table: 'things', database, since, overlap };
      const table = store.table(since, { key: 'id', track: 'v', timezone: 'Asia/Tokyo', source });
      assert.deepEqual([(await table.load()).rows, (await table.load()).rows], [4, rows], since);
    }
  }
});

test("another database's dated copies are read once, and recognised", async () => {
  const app = await application();
  await app.run(`
    create table things as select 1 as id, array[n] as v, timestamptz '2024-01-01 00:00Z' + n * interval '1 hour' as taken
    from generate_series(1, 3) as n`);
  const table = (await storeAt(embedded())).table('kept', { key: 'id', as_of: 'taken', timezone: 'Asia/Tokyo' });
  for (const expected of ['loaded', 'skipped']) {
    const outcomes = [];
    for await (const { status, asOf } of table.loadEach('table:things', { sourceDb: app.url }))
      outcomes.push([status, asOf]);
    assert.deepEqual(
      outcomes,
      [10, 11, 12].map((hour) => [expected, `2024-01-01 ${hour}:00:00`]),
    );
  }
});

test('a numeric with no declared size is a decimal from the start, even if it is whole or empty', async () => {
  const app = await application();
  await app.run(
    'create table things (id numeric, whole numeric, empty numeric); insert into things values (1, 5, null)',
  );
  for (const { table, load } of await routes(app)) {
    await load();
    let types = [];
    for await (const { columns } of table.show().batches()) types = columns.map(({ type }) => type);
    assert.deepEqual(types, ['integer', 'decimal(38,9)', 'decimal(38,9)']);
  }
});

test('a numeric with no declared size widens as its values do', async () => {
  const app = await application();
  await app.run('create table things (id numeric, amount numeric); insert into things values (1, null)');
  const ways = await routes(app);
  for (const amount of ['null', '5', '5.0', '0.125', '123456789012345678901234.5']) {
    await app.run(`update things set amount = ${amount}`);
    for (const { load } of ways) await load();
  }
  await app.run("update things set amount = 'NaN'");
  for (const { table, load } of ways) {
    await assert.rejects(load(), { code: 'bad_value', message: /column amount/ });
    const versions = (await cellsOf(table.history())).map(([id, amount]) => [
      id,
      amount?.replace(/\.?0*$/, '') ?? null,
    ]);
    assert.deepEqual(versions, [
      ['1', null],
      ['1', '5'],
      ['1', '0.125'],
      ['1', '123456789012345678901234.5'],
    ]);
  }
});

test('a type that cannot be kept is refused by name, and an ignored column is never read', async () => {
  const app = await application();
  await app.run(`
    create view things as select 1 as id, cast('c' as refcursor) as handle, 1 / (n - 1) as failing, 'x' as kept
    from generate_series(1, 1) as n`);
  for (const { load } of await routes(app, { key: 'id', ignore: 'failing' })) {
    await assert.rejects(load(), { code: 'bad_value', message: /column handle has the type refcursor.*ignore/ });
  }
  for (const { table, load } of (await routes(app, { key: 'id', ignore: ['failing', 'handle'] })).slice(0, 2)) {
    await load();
    assert.deepEqual(await table.show().toArray(), [{ id: '1', kept: 'x' }]);
  }
});

test('a source is read in one snapshot, whose time is the as-of', async () => {
  const app = await application();
  const gate = Math.floor(Math.random() * 2 ** 31);
  await app.run('create table things as select n as id, 0 as v from generate_series(1, 30000) as n');
  const query = `query:select id, v from things where (select pg_advisory_xact_lock_shared(${gate})) is not null;`;
  for (const [round, { table, load }] of (await routes(app)).entries()) {
    await app.run(`select pg_advisory_lock(${gate})`);
    const loading = load(query);
    while (!(await app.run(`select 1 from pg_locks, pg_sleep(0.02) where objid = ${gate} and not granted`)).length);
    const [[changedAt]] = await app.run("update things set v = v + 1; select cast(timezone('UTC', now()) as text)");
    await app.run(`select pg_advisory_unlock(${gate})`);
    const { rows, asOf } = await loading;
    assert.equal(rows, 30000);
    assert.ok(asOf < changedAt, `${asOf} is before ${changedAt}`);
    assert.deepEqual(new Set((await table.show().toArray()).map(({ v }) => v)), new Set([String(round)]));
  }
});

test('a source that is being truncated and refilled is read once it is full', async () => {
  const app = await application();
  await app.run('create table things as select 1 as id, 0 as v');
  for (const { load } of await routes(app)) {
    await app.run('begin; truncate things; insert into things values (1, 1), (2, 2)');
    const loading = load();
    await waitingIn(app.schema);
    await app.run('commit');
    assert.equal((await loading).new, 2);
  }
});

test('a source that is missing, ambiguous or no query is refused, and is left as it was', async () => {
  const app = await application();
  await app.run('create table things as select 1 as id, 2 as v');
  for (const { load } of await routes(app)) {
    await assert.rejects(load('table:nothing'), { code: 'not_found', message: /no table or view "nothing"/ });
    await assert.rejects(load('query:select id, v, v from things'), { message: /two columns named "v"/ });
    await assert.rejects(load('query:delete from things returning *'), { message: /read-only/ });
    await assert.rejects(load('query:select 1 as id; delete from things'), { message: /read-only/ });
    assert.equal((await load(`table:${app.schema}.THINGS`)).rows, 1);
  }
});

test('a table of a DuckDB file loads into PostgreSQL', async () => {
  const sourceDb = embedded();
  const source = await open(sourceDb);
  await source.execute(`create table things as select 18446744073709551615::ubigint as id, [1, null] as list,
    {'b': 1, 'a': 'x'} as nested, '\\x00\\xFF'::blob as bytes, 'nan'::double as ratio, timestamptz '2024-01-02 09:00:00+09' as seen`);
  await source.close();
  const table = (await storeAt(freshDatabase())).table('kept', { key: 'id' });
  await table.load('table:things', { sourceDb });
  assert.deepEqual(await cellsOf(table.show()), [
    ['18446744073709551615', '[1,null]', '{"a":"x","b":1}', '00ff', 'NaN', '2024-01-02 00:00:00+00:00'],
  ]);
});

test("names and keys past PostgreSQL's limits are kept apart, or refused", async () => {
  const store = await storeAt(freshDatabase());
  const row = { id: 'a', [`${'長'.repeat(30)}1`]: 'x', [`${'長'.repeat(30)}2`]: 'y', xmin: 'z' };
  const table = store.table('t', { key: 'id', delivery: 'partial' });
  await table.load([row]);
  assert.deepEqual(await table.show().toArray(), [row]);
  await assert.rejects(table.load([{ ...row, id: randomBytes(4000).toString('hex') }]), { code: 'limit' });
  await assert.rejects(table.load([{ ...row, xmin: 'a\0' }]), { code: 'bad_value', message: /NUL/ });
  await assert.rejects(store.table('t'.repeat(60), { key: 'id', delivery: 'partial' }).load([row]), {
    name: 'RirekiError',
  });
  assert.equal((await store.log().toArray()).length, 1);
});

test('the first loads of several tables may start at once', async () => {
  const database = freshDatabase();
  const load = async (name) =>
    (await storeAt(database)).table(name, { key: 'id' }).load('query:select 1 as id, 2 as v');
  await Promise.all(['a', 'b', 'c', 'd'].map(load));
  assert.equal((await (await storeAt(database)).log().toArray()).length, 4);
});

test('four loads started at once leave what four in a row would', async () => {
  const days = ['2024-01-03', '2024-01-01', '2024-01-04', '2024-01-02'];
  const extract = (day) => Array.from({ length: 300 }, (_, id) => `${id + day},${(id * day) % 3}\n`).join('');
  const { sh } = workplace(Object.fromEntries(days.map((day, at) => [`bids_${day}.csv`, `id,cpc\n${extract(at)}`])));
  const [together, inTurn] = [freshDatabase(), freshDatabase()].map((RIREKI_DB) => ({ env: { RIREKI_DB } }));
  await Promise.all(days.map((day) => sh(`rireki load bids bids_${day}.csv --key id`, together)));
  await sh('rireki load bids *.csv --key id', inTurn);
  const story = 'rireki history bids --format csv; rireki sql "select count(*) as n from hub_bids" --format csv';
  assert.equal((await sh(story, together)).stdout, (await sh(story, inTurn)).stdout);
  const ids = await sh('rireki sql "select load_id from rireki_loads order by load_time" --format csv', together);
  assert.equal(ids.stdout, 'load_id\n1\n2\n3\n4\n');
});

test('a role with only the documented rights can load, and its password is neither printed nor stored', async () => {
  const { url, schema: role, run } = await application();
  await run('create role with_password').catch(() => undefined);
  await run(`
    create role ${role} login password 's3cret' in role with_password; create schema ${role}_h authorization ${role};
    create table things as select 1 as id, 2 as v; grant usage on schema ${role} to ${role}; grant select on things to ${role}`);
  const APP_DB = changed(url, { username: role, password: 's3cret' });
  const RIREKI_DB = changed(APP_DB, { parameters: { schema: `${role}_h` } });
  const { sh } = workplace({
    'rireki.yaml': `tables:\n  things:\n    key: id\n    source: { table: things, database: "\${APP_DB}" }\n`,
  });
  const commands = `rireki run && rireki load things table:${role}.things && rireki log --format json &&
    rireki load things "query:select * from things where 'password=s3cret' <> '$APP_DB'" --source-db "$APP_DB" &&
    rireki sql 'select * from rireki_loads, rireki_tables' --format json && rireki history things --sql`;
  const worked = await sh(commands, { env: { APP_DB, RIREKI_DB } });
  const failed = await sh('rireki run', { env: { APP_DB: APP_DB.replace('s3cret', 's3cret2'), RIREKI_DB }, status: 1 });
  assert.match(failed.stderr, /password authentication failed/);
  for (const { stdout, stderr } of [worked, failed]) assert.doesNotMatch(stdout + stderr, /s3cret/);
});
