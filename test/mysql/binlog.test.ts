import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { freshDatabase } from '../support/database.ts';
import { CREATE, EVERY_TYPE, INSERT, storedAndExpected } from './every-type.ts';
import { application, changed, connect, following, isMariaDb, userOf, version } from './support.ts';

const ITEMS = 'create table items (id int primary key, n int); insert into items values (1, 0), (2, 0)';
const isMysql9 = !isMariaDb && Number.parseInt(version, 10) >= 9;

const resync = (items, sourceDb) =>
  items.withStore((store) => store.table('items').load('table:items', { sourceDb, delivery: 'extract' }));

test('every type reads the same from the log, from its first extract, and from the table', async (t) => {
  const app = await application();
  await app.run(CREATE);
  const url = await userOf(app, ['select on DB.*', 'replication slave, replication client on *.*']);
  // In a table that starts empty, the widest decimal would be taken for one that fits ours.
  const columns = { [`v${EVERY_TYPE.findIndex(([type]) => type === 'decimal(65,30)')}`]: 'text' };
  const [fromLog, fromExtract] = [following(t, { url }, { columns }), following(t, { url })];
  await fromLog.catchUp();
  await app.run(INSERT);
  for (const items of [fromLog, fromExtract]) {
    assert.equal(await items.resyncs(), '');
    assert.deepEqual(...(await items.withStore(storedAndExpected)));
  }
  const again = await resync(fromLog, url);
  assert.deepEqual([again.rows, again.changed], [5, 0]);
});

test('random numbers, and the columns that the server computes or keeps for itself, make no false version', async (t) => {
  const app = await application();
  await app.run(`
    create table items (id int primary key, ${isMysql9 ? 'place vector(2),' : ''} single float, doc json, amount decimal(30,11),
      word text charset latin1 ${isMariaDb ? 'unique' : ', index ((id + 1))'},
      stored_copy int as (id + 1) stored, virtual_copy int as (id + 2) virtual)`);
  const items = following(t, app);
  await items.catchUp();
  const near = fc.tuple(fc.integer({ min: -99_999, max: 99_999 }), fc.integer({ min: -22, max: 22 }));
  const double = fc.oneof(
    fc.double({ noNaN: true, min: -1e300, max: 1e300 }),
    near.map(([a, b]) => Number(`${a}e${b}`)),
  );
  const single = fc.float({ noNaN: true, min: Math.fround(-1e38), max: Math.fround(1e38) });
  const rows = fc.sample(fc.tuple(single, double, fc.bigInt(-(10n ** 30n) + 1n, 10n ** 30n - 1n)), {
    numRuns: 500,
    seed: 1,
  });
  const values = rows.map(
    ([a, b, c], id) =>
      `(${id}, ${a.toExponential()}, json_array(${b.toExponential()}), ${c} * 0.00000000001, 'é${id}')`,
  );
  await app.run(`insert into items (id, single, doc, amount, word) values ${values}`);
  await app.run(`update items set ${isMysql9 ? "place = string_to_vector('[1, 2]')," : ''} amount = 0 where id < 5`);
  assert.equal(await items.resyncs(), '');
  const again = await resync(items, app.url);
  assert.deepEqual([again.rows, again.new, again.changed], [500, 0, 0]);
  assert.deepEqual(
    await items.query("select column_name from (describe items_current) where column_name ilike '%hash%'"),
    [],
  );
});

test('every commit gets its own versions, in order, and has one time in all tables', async () => {
  const { url, run } = await application();
  await run(`${ITEMS}; create table totals (id int primary key, n int); insert into totals values (1, 0)`);
  const source = (table) => ({ source: { replication: { database: url, table } } });
  const store = await open(freshDatabase(), {
    config: { tables: { items: source('items'), totals: source('totals') } },
  });
  const catchUp = async (batchSize) => {
    for await (const _ of store.follow([], { once: true, batchSize }));
  };
  const rows = async (query) => (await store.sql(query).toArray()).map((row) => Object.values(row).join());
  await catchUp();
  const [[before]] = await run('select utc_timestamp(6)');
  for (const n of [1, 2, 3])
    await run(`begin; update items set n = -1; update items set n = ${n}; update totals set n = ${n}; commit`);
  await run('begin; update items set n = 9; rollback; update items set id = id + 1 order by id desc');
  await run('flush binary logs; truncate totals; insert into totals values (5, 5)');
  const [[after]] = await run('select utc_timestamp(6)');
  await catchUp(12);
  assert.deepEqual(
    await rows(
      'select a.n, b.n as total from items_history a join totals_history b using (id, valid_from) order by valid_from',
    ),
    ['0,0', '1,1', '2,2', '3,3'],
  );
  assert.deepEqual(
    await rows('select id, n from items_current union all select id, n from totals_current order by id'),
    ['2,3', '3,3', '5,5'],
  );
  // On MariaDB a commit may be dated earlier in its second.
  const earliest = isMariaDb ? before.slice(0, 19) : before;
  assert.deepEqual(
    await rows(`select n from items_history where n > 0 and valid_from not between '${earliest}' and '${after}'`),
    [],
  );
  assert.deepEqual((await store.verify()).problems, []);
  await store.close();
});

test('what changes rows without logging them leads to a re-sync, and what cannot does not', async (t) => {
  const app = await application();
  const { run, database } = app;
  await run(ITEMS);
  const items = following(t, app);
  await items.catchUp();
  await run(`
    create index by_n on items (n); alter table items add index both_columns (n, id), comment 'x'; analyze table items;
    create table other like items; alter table other add column items int; truncate other; drop table other;
    create database ${database}_2; create table ${database}_2.items (id int); truncate ${database}_2.items;
    drop database ${database}_2; create view names as select id from items; update items set n = 1`);
  assert.equal(await items.resyncs(), '');
  const unlogged = [
    ['/*!40000 alter table `items` add column x int not null default 7 */', /ALTER TABLE may have changed/],
    [
      "set binlog_format = 'STATEMENT'; update items set n = n + 1; set binlog_format = 'ROW'",
      /UPDATE on .* as a statement/,
    ],
    [
      "set binlog_row_image = 'MINIMAL'; update items set n = n + 1; set binlog_row_image = 'FULL'",
      /image was not FULL/,
    ],
    ["xa start 'a'; update items set n = n + 1; xa end 'a'; xa prepare 'a'; xa commit 'a'", /XA transaction/],
    [
      "xa start 'b'; update items set n = n + 1; xa end 'b'; xa commit 'b' one phase",
      isMariaDb ? /^$/ : /XA transaction/,
    ],
    ["xa start 'c'; update items set n = -1; xa end 'c'; xa prepare 'c'; xa rollback 'c'", /^$/],
    isMariaDb
      ? [
          'set global log_bin_compress = 1, global log_bin_compress_min_len = 10; update items set n = n + 1; truncate table items; insert into items values (1, 9, 9); set global log_bin_compress = 0',
          /^$/,
        ]
      : [
          'set binlog_transaction_compression = 1; update items set n = n + 1; update items set x = 1; set binlog_transaction_compression = 0',
          /compression was on/,
        ],
  ];
  for (const [statements, reason] of unlogged) {
    await run(statements);
    assert.match(await items.resyncs(), reason, statements);
    assert.deepEqual(
      await items.current('id, n, x'),
      (await run('select * from items order by id')).map(String),
      statements,
    );
  }
  assert.deepEqual(await items.query('select n from items_history where n < 0'), []);
});

test('rows that a foreign key deletes or changes, through any table, reach the history', async (t) => {
  const app = await application();
  await app.run(`
    create table shops (id int primary key, name text); insert into shops values (1, 'a'), (2, 'b'), (3, 'c');
    create table shelves (id int primary key, foreign key (id) references shops (id) on delete cascade on update cascade);
    create table items (id int primary key, n int, foreign key (n) references shelves (id) on delete cascade on update set null);
    insert into shelves select id from shops; insert into items select id, id from shops`);
  const items = following(t, {
    url: await userOf(app, ['select on DB.*', 'replication slave, replication client on *.*']),
  });
  await items.catchUp();
  await app.run("update shops set name = 'x'; insert into shops values (4, 'd')");
  assert.equal(await items.resyncs(), '');
  for (const [statement, rows] of [
    ['delete from shops where id = 1', ['2,2', '3,3']],
    ['update shops set id = 5 where id = 2', ['2,', '3,3']],
  ]) {
    await app.run(statement);
    assert.match(await items.resyncs(), isMysql9 ? /^$/ : /shops may have changed its rows through a foreign key/);
    assert.deepEqual(await items.current(), rows);
  }
});

test('a renamed column or a zero date stops its table with the remedy, after which nothing is missing', async (t) => {
  const app = await application();
  await app.run(
    "set sql_mode = ''; create table items (id int primary key, n int, day date); insert into items values (1, 0, null)",
  );
  const database = freshDatabase();
  const withConfig = (url, settings) => following(t, { url }, settings, 'items', database);
  await withConfig(app.url).catchUp();
  // MariaDB then logs these commits with a time before the extract's, as it does when they fall in the same second.
  if (isMariaDb) await app.run('set timestamp = unix_timestamp() - 5');
  await app.run('update items set n = 1; alter table items rename column n to m; update items set m = 2');
  await assert.rejects(withConfig(app.url).catchUp(), /\bn\b/);
  const columns = { n: { aliases: ['m'] } };
  await app.run('update items set m = 3, day = 0; update items set m = 4, day = null');
  await assert.rejects(withConfig(app.url, { columns }).catchUp(), /day holds 0000-00-00.*zero-dates=null/);
  const items = withConfig(changed(app.url, { parameters: { 'zero-dates': 'null' } }), { columns });
  await items.catchUp();
  assert.deepEqual(await items.query('select n from items_history order by valid_from'), ['0', '1', '2', '3', '4']);
});

test('an extract that is taken while many sessions commit loses no change, and repeats none', async (t) => {
  const app = await application();
  await app.run(
    'create table items (id int primary key, n int); insert into items values (0, 0), (1, 0), (2, 0), (3, 0)',
  );
  const items = following(t, app);
  let isWriting = true;
  // MySQL then keeps each transaction in the log for a while before it is visible, and is never without one.
  if (!isMariaDb) await app.run('set global sync_binlog = 1, global binlog_group_commit_sync_delay = 30000');
  t.after(() => isMariaDb || app.run('set global sync_binlog = 0, global binlog_group_commit_sync_delay = 0'));
  const writers = [0, 1, 2, 3].map(async (id) => {
    const run = await connect(app.url);
    while (isWriting) await run(`update items set n = n + 1 where id = ${id}; do sleep(0.0${id + 1})`);
  });
  try {
    await items.catchUp();
    await resync(items, app.url);
    await items.catchUp();
  } finally {
    isWriting = false;
    await Promise.all(writers);
  }
  assert.equal(await items.resyncs(), '');
  assert.deepEqual(await items.current(), (await app.run('select * from items order by id')).map(String));
  // The changes that come at an extract's own instant leave one version, so a step may be longer only there.
  const steps = 'select valid_from, n - lag(n) over (partition by id order by valid_from) as step from items_history';
  const atExtracts = 'select as_of from rireki_loads where as_of is not null';
  assert.deepEqual(
    await items.query(`select * from (${steps}) where step < 1 or step > 1 and valid_from not in (${atExtracts})`),
    [],
  );
});

test('status says how far a table is behind, and after follow --drop it starts from an extract', async (t) => {
  const app = await application();
  await app.run(ITEMS);
  const items = following(t, app);
  await items.catchUp();
  const lag = () => items.withStore(async (store) => (await store.status())[0].lagBytes);
  assert.equal(await lag(), 0);
  await app.run('update items set n = 1');
  assert.ok((await lag()) > 100);
  assert.deepEqual(await items.withStore((store) => store.unfollow('items')), []);
  assert.match(await items.resyncs(), /follow --drop/);
  assert.deepEqual(await items.current(), ['1,1', '2,1']);
});

if (isMariaDb) {
  test("a system-versioned table's past rows are not taken for current ones", async (t) => {
    const app = await application();
    await app.run(ITEMS.replace('n int)', 'n int) with system versioning'));
    const items = following(t, app);
    await items.catchUp();
    await app.run('update items set n = 1 where id = 1; delete from items where id = 2; delete history from items');
    assert.equal(await items.resyncs(), '');
    assert.deepEqual(await items.current('* exclude (valid_from, valid_to)'), ['1,1']);
    assert.deepEqual(await items.query('select id, n from items_history order by all'), ['1,0', '1,1', '2,0']);
  });
}
