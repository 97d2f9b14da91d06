/** The ways in which a followed history could come to differ from its source. */
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { visibilityIn } from '../../src/sources/cdc/replication/position.ts';
import { folderWith } from '../support/database.ts';
import { followed } from '../support/following.ts';
import { application } from '../support/postgres.ts';
import { source, values } from '../support/replication.ts';

const TWO_ROWS = "create table items (id int primary key, v text); insert into items values (1, 'a'), (2, 'b')";
const NO_INDEX = `${TWO_ROWS.replace(' primary key', '')}; alter table items replica identity full`;

// Node runs the file's `after` hook once the tests declared so far have ended, so nothing may be awaited between tests.
const [[version]] = await (await application()).run("select current_setting('server_version_num')::int / 10000");

const extractsOf = async (items) => (await items.log()).filter(({ delivery }) => delivery === 'extract').length;
const text = (rows) => rows.join(' ');
const resync = (items) =>
  items.withStore((store) =>
    store.table('items').load(`table:${items.schema}.items`, { delivery: 'extract', sourceDb: items.url }),
  );

test('rows that share a key inside a transaction count by its net effect', async (t) => {
  const items = await source(t, NO_INDEX, { key: 'id' });
  await items.catchUp();
  await items.run('update items set id = id + 1');
  await items.run('update items set id = 5 - id');
  await items.run("insert into items values (2, 'c'); delete from items where v = 'b'");
  await items.run("insert into items values (3, 'passing'); delete from items where v = 'passing'");
  await items.catchUp();
  assert.equal(
    text(values(await items.history())),
    '1,a,false 2,b,false 2,a,false 2,b,false 2,c,true 3,b,false 3,a,true',
  );
  assert.equal(await extractsOf(items), 1);
});

test('rows that share a key from one transaction to another are noticed', async (t) => {
  const items = await source(t, NO_INDEX, { key: 'id' });
  await items.catchUp();
  await items.run("insert into items values (1, 'new')");
  await items.run("delete from items where v = 'a'");
  await items.catchUp();
  assert.match(items.notices.join('\n'), /it has 1 row where the log says 2/);
  assert.equal(text(await items.current()), '1,new 2,b');
  await items.run("insert into items values (2, 'twin')");
  await assert.rejects(items.catchUp(), { code: 'conflict' });
  await items.run("delete from items where v = 'twin'");
  await items.catchUp();
  assert.equal(text(await items.current()), '1,new 2,b');
});

test('a re-sync does not overrule a transaction that it could not yet see', async (t) => {
  const items = await source(t, TWO_ROWS);
  await items.catchUp();
  const writer = await application(items.url);
  // Only this session asks for a standby. Its commit is then in the log, but is not visible until it gives up waiting.
  const [[pid]] = await writer.run('set synchronous_commit = on; select pg_backend_pid()');
  await items.run("alter system set synchronous_standby_names = 'absent'");
  try {
    await items.run('select pg_reload_conf(), pg_sleep(0.5)');
    const committing = writer.run("update items set v = 'new' where id = 1");
    while (
      !(await items.run(`select from pg_stat_activity, pg_sleep(0.02) where pid = ${pid} and wait_event = 'SyncRep'`))
        .length
    );
    await items.catchUp();
    assert.equal(text(await items.current()), '1,a 2,b');
    await resync(items);
    await items.run(`select pg_cancel_backend(${pid})`);
    await committing;
  } finally {
    await items.run('alter system reset synchronous_standby_names');
    await items.run('select pg_reload_conf()');
  }
  await items.catchUp();
  assert.equal(text(values(await items.history())), '1,a,false 1,new,true 2,b,true');
  assert.equal(await extractsOf(items), 2);
});

test("a snapshot's transactions are told apart where their ids wrap around", () => {
  const sees = visibilityIn(`${2 ** 32 - 2}:${2 ** 32 + 5}:${2 ** 32 - 2},${2 ** 32 + 3}`);
  assert.deepEqual([2 ** 32 - 3, 2 ** 32 - 2, 2 ** 32 - 1, 3, 4, 5].map(sees), [true, false, true, false, true, false]);
});

test('a restore or an undo is noticed, and a quiet spell is not taken for one', async (t) => {
  const database = join(folderWith(), 'history.duckdb');
  const items = await source(t, TWO_ROWS, { database });
  await items.catchUp();
  await items.run('create table other as select 1');
  await items.catchUp();
  await items.catchUp();
  assert.equal(await extractsOf(items), 1);

  copyFileSync(database, `${database}.backup`);
  await items.run("update items set v = 'a2' where id = 1");
  await items.catchUp();
  copyFileSync(`${database}.backup`, database);
  await items.run("update items set v = 'b2' where id = 2");
  await items.run("update items set v = 'b3' where id = 2");
  await items.catchUp();
  assert.match(items.notices.at(-1), /is at .* only up to .* restore or an undo. It will re-sync/);
  assert.equal(text(values(await items.history())), '1,a,false 1,a2,true 2,b,false 2,b2,false 2,b3,true');

  await items.run('delete from items where id = 2');
  await items.catchUp();
  await items.withStore((store) => store.table('items').undo());
  await items.catchUp();
  assert.equal(text(await items.current()), '1,a2');
});

test('the undo of an old load, or of every load, brings one re-sync', async (t) => {
  const items = await source(t, TWO_ROWS);
  await items.catchUp();
  for (const id of [1, 2]) {
    await items.run(`update items set v = v || '2' where id = ${id}`);
    await items.catchUp();
  }
  for (const choice of [{ load: 2 }, { to: 0 }]) {
    await items.withStore((store) => store.table('items').undo(choice));
    assert.equal((await items.catchUp()).length, 1);
    assert.match(items.notices.at(-1), /load of its changes was undone. It will re-sync/);
    assert.equal(text(await items.current()), '1,a2 2,b2');
    assert.deepEqual(await items.catchUp(), []);
  }
});

test('a column that is dropped inside a batch stops it there, and no null is written', async (t) => {
  const items = await source(t, TWO_ROWS);
  await items.catchUp();
  await items.run("update items set v = 'a2' where id = 1");
  await items.run('alter table items drop v; insert into items values (3)');
  for (const _ of [1, 2]) await assert.rejects(items.catchUp(), /no column v, which is tracked/);
  assert.equal(text(await items.current()), '1,a2 2,b');
});

test('columns that are renamed inside a transaction go on under their aliases', async (t) => {
  const items = await source(t, TWO_ROWS, { key: 'id', columns: { id: { aliases: ['code'] }, v: { aliases: ['w'] } } });
  await items.catchUp();
  await items.run(`update items set v = 'a2' where id = 1; alter table items rename v to w; update items set w = 'b2' where id = 2;
    alter table items rename id to code; update items set code = 3 where code = 2`);
  await items.catchUp();
  assert.equal(text(values(await items.history())), '1,a,false 1,a2,true 2,b,false 3,b2,true');
});

test('what changes rows without logging them brings a re-sync, and other changes of the table do not', async (t) => {
  const items = await source(
    t,
    `create table items (id int primary key, n int) partition by range (id);
     create table low partition of items for values from (0) to (10); insert into items values (1, 1);
     create table high (like items including all); insert into high values (11, 1)`,
  );
  await items.catchUp();
  let extracts = 1;
  for (const [statement, needsExtract, rows] of [
    ['create table far partition of items for values from (20) to (30); create index on items (n)', false, '1,1'],
    ['alter table items attach partition high for values from (10) to (20)', true, '1,1 11,1'],
    ['alter table items alter n type int using n + 1', true, '1,2 11,2'],
    ['alter table items add x int default 7; alter table items alter x drop default', true, '1,2,7 11,2,7'],
    ['truncate low', true, '11,2,7'],
    [
      'drop table items; create table items (id int primary key, n int, x int); insert into items values (5)',
      true,
      '5,,',
    ],
    ['alter table items add y int, alter n set default 0', false, '5,,'],
    [`alter publication ${items.schema} drop table items; update items set n = 1`, true, '5,1,,'],
    [`drop publication ${items.schema}; update items set n = 2`, true, '5,2,,'],
    ['update items set n = 3', false, '5,3,,'],
  ]) {
    await items.run(statement);
    await items.catchUp();
    extracts += Number(needsExtract);
    assert.deepEqual([text(await items.current()), await extractsOf(items)], [rows, extracts], statement);
  }
});

test('a running follow goes on with a table that is swapped in by a rename', async (t) => {
  const items = await source(t, TWO_ROWS);
  const { child, ended, until } = items.start('--every', '100ms');
  await until(/load 1/);
  await items.run(`update items set v = 'a2' where id = 1; create table copy (like items including all);
    insert into copy select * from items; alter table items rename to old; alter table copy rename to items; delete from old`);
  await until(/replaced by another table/);
  await until(/load 3, 2 rows as of/);
  await items.run("insert into items values (3, 'c')");
  await until(/load 4/);
  child.kill('SIGTERM');
  assert.equal((await ended).status, 0);
  assert.equal(text(values(await items.history())), '1,a,false 1,a2,true 2,b,true 3,c,true');
});

test('a change that was logged under another replica identity is refused', async (t) => {
  const items = await source(t, `${TWO_ROWS}; alter table items replica identity full`, { key: 'v' });
  await items.catchUp();
  await items.run("insert into items values (3, 'c')");
  await items.run(
    "alter table items replica identity default; update items set v = 'z' where id = 1; alter table items replica identity full",
  );
  await assert.rejects(items.catchUp(), /by id, which is not the key.*--drop/);
  assert.equal(text(await items.current()), 'a,1 b,2 c,3');
});

test('a table that loses its key is taken out of the publication, so that it can be written to', async (t) => {
  const items = await source(t, TWO_ROWS);
  await items.catchUp();
  await items.run('alter table items drop constraint items_pkey');
  await assert.rejects(items.catchUp(), /taken out of the publication/);
  await items.run('delete from items where id = 2; alter table items add primary key (id)');
  await items.catchUp();
  assert.equal(text(await items.current()), '1,a');
});

const generated = (kind) => `
  create table items (id int primary key, n int, twice int generated always as (n * 2) ${kind});
  insert into items values (1, 1), (2, 2)`;
const FULL = 'alter table items replica identity full';

test("a stored generated column does not block the application's writes", async (t) => {
  const items = await source(t, `${generated('stored')}; ${FULL}`);
  await items.catchUp();
  await items.run('update items set n = 5 where id = 1; delete from items where id = 2');
  await items.catchUp();
  assert.equal(text(await items.current()), '1,5');
  assert.equal(/After an upgrade to PostgreSQL 18/.test(items.notices.join()), version < 18);
  if (version < 18) return;
  // This is how an upgrade leaves a publication.
  await items.run(`alter publication ${items.schema} set (publish_generated_columns = none)`);
  await assert.rejects(items.run('update items set n = 6'), /cannot update table/);
  await items.catchUp();
  await items.run('update items set n = 6');
  await items.catchUp();
  assert.equal(text(await items.current()), '1,6');
});

if (version >= 18) {
  test('a table with a virtual column is followed by its key, and is never published with REPLICA IDENTITY FULL', async (t) => {
    const refused = await source(t, `${generated('virtual')}; ${FULL}`);
    await assert.rejects(refused.catchUp(), /virtual generated column twice.*The source was not changed/);
    assert.deepEqual(await refused.made(), []);

    const items = await source(t, generated('virtual'));
    await items.catchUp();
    await items.run('update items set n = 5 where id = 1');
    await items.catchUp();
    assert.equal(text(await items.current()), '1,5 2,2');
    await items.run(FULL);
    await assert.rejects(items.catchUp(), /taken out of the publication/);
    await items.run('delete from items');
  });

  test('a stored generated column can be the key', async (t) => {
    const { replication, run } = await source(t, `${generated('stored')}; ${FULL}`);
    const items = followed(t, { key: 'twice', source: { replication } });
    await items.catchUp();
    await run('update items set n = n + 1');
    await items.catchUp();
    assert.equal(text(values(await items.history())), '2,1,1,false 4,2,2,false 4,1,2,true 6,2,3,true');
  });
}
