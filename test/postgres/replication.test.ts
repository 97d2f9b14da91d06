import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { rireki } from '../support/cli.ts';
import { freshDatabase } from '../support/database.ts';
import { OPEN } from '../support/events.ts';
import { followed, killRepeatedly } from '../support/following.ts';
import { application, changed, waitingIn } from '../support/postgres.ts';
import { source, values } from '../support/replication.ts';

const AUDITED = `
  create table items (id int primary key, n int not null, body text);
  alter table items alter body set storage external;
  insert into items select id, 0, repeat(md5(id::text), 70) from generate_series(1, 30) as id;
  create table audit (step bigserial, id int, n int, body text, is_present boolean);
  create function audited() returns trigger language plpgsql as $$ begin
    if tg_op = 'DELETE' or tg_op = 'UPDATE' and old.id <> new.id then
      insert into audit (id, is_present) values (old.id, false);
    end if;
    if tg_op <> 'DELETE' then insert into audit (id, n, body, is_present) values (new.id, new.n, new.body, true); end if;
    return null;
  end $$;
  create trigger audited after insert or update or delete on items for each row execute function audited();
  insert into audit (id, n, body, is_present) select id, n, body, true from items`;

/** Each key's last change in each transaction, from commit to commit, with the stretches of equal values joined. */
const AUDITED_VERSIONS = `
  with committed as (
    select distinct on (id, xmin::text) *, pg_xact_commit_timestamp(xmin) at time zone 'UTC' as time
    from audit order by id, xmin::text, step desc
  ), changes as (
    select * from (select *, lag(row(n, body, is_present)) over (partition by id order by step) as previous from committed) as pairs
    where previous is distinct from row(n, body, is_present)
  )
  select id, n, body, time::text, coalesce(ends::text, '${OPEN}')
  from (select *, lead(time) over (partition by id order by step) as ends from changes) as versions
  where is_present order by id, step`;

async function keepWriting(url, signal) {
  const { run } = await application(url);
  const upTo = (limit) => 1 + Math.floor(Math.random() * limit);
  const statements = [
    () => `update items set n = ${upTo(4)} where id = ${upTo(40)}`,
    () => `update items set n = n + 1 where id between ${upTo(40)} and ${upTo(40)} and id % 7 = 0`,
    () => `update items set body = repeat(md5(random()::text), 70) where id = ${upTo(40)}`,
    () => `update items set id = ${upTo(40)} where id = ${upTo(40)}`,
    () => `delete from items where id = ${upTo(40)}`,
    () => `insert into items values (${upTo(40)}, 0, repeat(md5(random()::text), 70)) on conflict do nothing`,
  ];
  while (!signal.aborted) {
    const work = Array.from({ length: upTo(4) }, () => statements[upTo(statements.length) - 1]());
    // A deadlock or a duplicate key rolls the transaction back, as some are on purpose.
    await run(`begin; ${work.join('; ')}; ${upTo(10) === 1 ? 'rollback' : 'commit'}`).catch(() => run('rollback'));
    await setTimeout(20);
  }
}

for (const [engine, database] of Object.entries({ DuckDB: undefined, PostgreSQL: freshDatabase() })) {
  test(`killed and restarted among concurrent writers, a history in ${engine} equals an audit trigger's`, async (t) => {
    const items = await source(t, AUDITED, { database });
    const stopping = new AbortController();
    const writers = [1, 2, 3].map(() => keepWriting(items.url, stopping.signal));
    await killRepeatedly(items, 4, '--every', '100ms').finally(() => stopping.abort());
    await Promise.all(writers);
    await items.catchUp({ batchSize: 500 });

    const history = await items.history();
    const start = history.map((row) => row[3]).sort()[0];
    const expected = (await items.run(AUDITED_VERSIONS))
      .filter(([, , , , end]) => end > start)
      .map(([id, n, body, from, end]) => [id, n, body, [from, start].sort()[1], end]);
    assert.ok(expected.length > 100);
    assert.deepEqual(history, expected);
    const log = await items.log();
    assert.deepEqual(
      log.filter((load) => load.rows_read === 0 || load.corrections || load.late_rows),
      [],
    );
    assert.equal(log.filter((load) => load.delivery === 'extract').length, 1);
  });
}

test('the log and a table source read every type alike', async (t) => {
  const row = `'-infinity', 12.30, 1.0000000000000000000001, 0.1, 'NaN', true, '2024-03-10 02:30:00.000001', '2024-01-01 00:00+09',
    '{"b": 1.10, "a": [null]}', '\\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'ab', U&'\\FEFF"履歴"\\000A', '', '1 day 02:00', '10.0.0.1',
    '{{1,NULL},{3,4}}', '{"a,b",NULL}', '(1,"x y")', 'happy', 7, 1.5, 9223372036854775807`;
  const items = await source(
    t,
    `create type mood as enum ('happy'); create type pair as (a int, b text); create domain amount as numeric(6, 1);
     create table items (id int primary key, day date, price numeric(10, 2), free numeric, single real, twice float8,
       flag bool, local timestamp, zoned timestamptz, document jsonb, bytes bytea, code uuid, padded char(4), "Odd ""name""" text,
       empty text, span interval, address inet, grid int[], tags text[], pair pair, mood mood, amount amount, cash money, big bigint);
     insert into items values (1, ${row})`,
  );
  await items.catchUp();
  await items.run(`insert into items values (2, ${row}); insert into items (id) values (3)`);
  await items.catchUp();
  const summary = await items.withStore((store) =>
    store.table('items').load(`table:${items.schema}.items`, { delivery: 'extract', sourceDb: items.url }),
  );
  assert.deepEqual([summary.unchanged, summary.columns], [3, {}]);
});

test("a transaction's last change wins, and a truncate takes its place among them", async (t) => {
  const items = await source(
    t,
    `create table items (id int primary key, n int); insert into items values (1, 0), (2, 0)`,
  );
  await items.catchUp();
  await items.run('update items set n = 1; update items set n = 2 where id = 1; update items set n = 0 where id = 2');
  await items.run('insert into items values (3, 0); truncate items; insert into items values (1, 2), (4, 0)');
  await items.run("alter table items add note text; update items set note = 'new' where id = 4");
  await items.catchUp();
  assert.deepEqual(values(await items.history()), [
    [1, 0, null, false],
    [1, 2, null, true],
    [2, 0, null, false],
    [4, 0, null, false],
    [4, 0, 'new', true],
  ]);
});

test('a row that was logged before its key was freed still comes after', async (t) => {
  // The index on held makes an insert wait once its row is logged, and before its key is checked.
  const items = await source(
    t,
    `create table items (id int, n int);
     create function held(n int) returns int immutable language plpgsql as $$ begin
       if n = 1 then perform pg_advisory_xact_lock(4711); end if; return n;
     end $$;
     create index on items (held(n)); alter table items add primary key (id); insert into items values (1, 0)`,
  );
  await items.catchUp();
  await items.run('select pg_advisory_lock(4711)');
  const inserting = (await application(items.url)).run(`insert into ${items.schema}.items values (1, 1)`);
  await waitingIn(`insert into ${items.schema}.items`);
  await items.run('delete from items');
  await items.run('select pg_advisory_unlock(4711)');
  await inserting;
  await items.catchUp();
  assert.deepEqual(values(await items.history()), [
    [1, 0, false],
    [1, 1, true],
  ]);
});

test('an empty, partitioned table is followed, and changes elsewhere only move the slot on', async (t) => {
  const items = await source(
    t,
    `create table items (region text, id int, n int, doubled int generated always as (n * 2) stored, primary key (region, id))
       partition by list (region);
     create table east partition of items for values in ('e'); create table west partition of items for values in ('w')`,
  );
  await items.catchUp();
  await items.run("insert into items values ('e', 1, 5)");
  await items.run("update items set region = 'w'");
  assert.equal((await items.catchUp({ batchSize: 1 })).length, 2);
  const [[end]] = await items.run('create table other as select 1 as one; commit; select pg_current_wal_flush_lsn()');
  assert.deepEqual(await items.catchUp(), []);
  const moved = `select confirmed_flush_lsn >= '${end}' from pg_replication_slots where slot_name = '${items.schema}'`;
  assert.deepEqual(await items.run(moved), [[true]]);
  assert.deepEqual(values(await items.history()), [
    ['e', 1, 5, false],
    ['w', 1, 5, true],
  ]);
});

test('a table that cannot be followed is refused, and the source is left as it was', async (t) => {
  for (const [creation, settings, message] of [
    ['create table items (id int)', { key: 'id' }, /primary key.*REPLICA IDENTITY FULL/],
    ['create table items (id int primary key, code text)', { key: 'code' }, /names a changed row by id, not by code/],
    ['create table items (id int primary key deferrable)', {}, /does not say which row/],
    ['create unlogged table items (id int primary key)', {}, /writes no log/],
    ['create table others (id int)', {}, /has no table/],
  ]) {
    const items = await source(t, creation, settings);
    await assert.rejects(items.catchUp(), message);
    assert.deepEqual(await items.made(), []);
  }
  const { replication, run, schema, url } = await source(t, 'create table items (id int primary key)');
  await run(`create role ${schema} login`);
  const database = changed(url, { username: schema });
  await assert.rejects(
    followed(t, { source: { replication: { ...replication, database } } }).catchUp(),
    /ALTER ROLE .* REPLICATION/,
  );
});

test('a role with only the documented rights follows a table, as its owner or as a reader', async (t) => {
  for (const isOwner of [true, false]) {
    const creation = 'create table items (id int primary key, n int[]); insert into items values (1, array[0])';
    const { replication, run, schema: role, url, made } = await source(t, creation);
    await run(`create role ${role} login replication; grant usage on schema ${role} to ${role}`);
    await run(
      isOwner
        ? `alter table items owner to ${role}; grant create on database postgres to ${role}`
        : `grant select on items to ${role}; create publication ${role} for table items`,
    );
    const database = changed(url, { username: role });
    const items = followed(t, { source: { replication: { ...replication, database } } });
    await items.catchUp();
    await run('update items set n = array[1]');
    await items.catchUp();
    assert.deepEqual(values(await items.history()), [
      [1, [0], false],
      [1, [1], true],
    ]);
    await items.withStore((store) => store.unfollow('items'));
    assert.deepEqual(await made(), isOwner ? [] : [role]);
  }
});

test('a refused first extract leaves no slot', async (t) => {
  const creation =
    'create table items (id int, n int); alter table items replica identity full; insert into items values (1, 1), (1, 2)';
  const items = await source(t, creation, { key: 'id' });
  await assert.rejects(items.catchUp(), { code: 'conflict' });
  assert.deepEqual(await items.made(), [items.schema]);
  await items.run('delete from items where n = 2');
  await items.catchUp();
  await items.run('update items set id = 2');
  await items.catchUp();
  assert.deepEqual(values(await items.history()), [
    [1, 1, false],
    [2, 1, true],
  ]);
});

test("another history's slot is left alone; --drop removes ours, and following starts again from an extract", async (t) => {
  const items = await source(t, 'create table items (id int primary key, n int); insert into items values (1, 0)');
  await items.catchUp();
  await assert.rejects(followed(t, { source: { replication: items.replication } }).catchUp(), /has never read/);
  const { status, stderr } = await rireki(['follow', 'items', '--drop'], items);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /removed the slot .* and the publication/);
  assert.deepEqual(await items.made(), []);
  await items.run('update items set id = 2');
  await items.catchUp();
  assert.match(items.notices.join('\n'), /there is no slot/);
  assert.deepEqual(values(await items.history()), [
    [1, 0, false],
    [2, 0, true],
  ]);
});

test('while it runs, follow shows its lag, frees the file, reconnects, and stops on SIGTERM', async (t) => {
  const items = await source(t, 'create table items (id int primary key, n int); insert into items values (1, 0)');
  const { child, ended, until } = items.start();
  await until(/load 1, 1 row as of .*; lag [\d.]+ s[\s\S]*--drop/);
  await items.run(`select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory'
    and (classid::bigint << 32 | objid::bigint) = hashtextextended('rireki slot ${items.schema}', 0)`);
  await items.run('update items set n = 1');
  await until(/Trying again in 0.5 s/);
  await until(/load 2, 1 row; keys: 0 new, 1 changed/);
  assert.equal((await rireki(['show', 'items', '--format', 'csv'], items)).stdout, 'id,n\n1,1\n');
  child.kill('SIGTERM');
  assert.equal((await ended).status, 0);
});

test('stopped or killed while its slot waits for a transaction, follow starts again cleanly', async (t) => {
  const items = await source(t, 'create table items (id int primary key)');
  const blocker = await application(items.url);
  await blocker.run('begin; insert into items values (1)');
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    const { child, ended } = items.start();
    await waitingIn(`CREATE_REPLICATION_SLOT "${items.schema}`);
    child.kill(signal);
    assert.equal((await ended).status, signal === 'SIGTERM' ? 0 : null);
  }
  await blocker.run('commit');
  await items.catchUp();
  assert.deepEqual(values(await items.history()), [[1, true]]);
  assert.deepEqual(await items.made(), [items.schema, items.schema]);
});
