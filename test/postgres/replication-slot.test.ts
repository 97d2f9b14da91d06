/** Several tables on one slot. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { open } from '../../src/index.ts';
import { rireki, startRireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { application } from '../support/postgres.ts';

/** Follows an application's tables. Their histories' names start with the schema's, so that their slot's name does too. */
async function schemaOf(context, names, creation = (name) => `create table ${name} (id int primary key, n int)`) {
  const { url, schema, run } = await application();
  for (const [at, name] of names.entries()) await run(creation(name, at));
  const cwd = folderWith();
  const database = join(cwd, 'rireki.duckdb');
  const tables = {};
  const notices = [];
  const own = (name) => `${schema}_${name}`;
  function configure(name, settings = {}, replication = {}) {
    tables[own(name)] = {
      ...settings,
      source: { replication: { database: url, table: `${schema}.${name}`, ...replication } },
    };
    writeFileSync(join(cwd, 'rireki.yaml'), JSON.stringify({ tables }));
  }
  async function withStore(work) {
    const store = await open(database, { config: { tables }, onNotice: (notice) => notices.push(notice) });
    return work(store).finally(() => store.close());
  }
  const catchUp = (only = [], options = {}) =>
    withStore(async (store) => {
      const loads = [];
      for await (const load of store.follow(only.map(own), { once: true, ...options })) loads.push(load);
      return loads;
    });
  const versions = (name) =>
    withStore(async (store) => (await store.table(own(name)).history().toArray()).map(({ n }) => n));
  const isOurs = `like 'rireki_${schema}\\_%'`;
  const made = async () =>
    (
      await run(`select 'slot ' || slot_name from pg_replication_slots where slot_name ${isOurs} and not temporary
        union all select 'publication ' || pubname from pg_publication where pubname ${isOurs} order by 1`)
    ).map(([name]) => name.replace(`rireki_${schema}_`, ''));
  context.after(() =>
    run(
      `select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name ${isOurs} and not active`,
    ),
  );
  const setAll = (n) =>
    run(names.map((name) => `insert into ${name} values (1, ${n}) on conflict (id) do update set n = ${n}`).join(';'));
  return { run, cwd, own, notices, configure, withStore, catchUp, versions, made, setAll };
}

test('25 related tables under a live writer share one slot, and have no orphan at any moment', async (t) => {
  const names = Array.from({ length: 25 }, (_, at) => `t${at}`);
  const app = await schemaOf(
    t,
    names,
    (name, at) =>
      `create table ${name} (id int primary key, parent int ${at ? `references t${at - 1} on delete cascade` : ''})`,
  );
  for (const name of names) app.configure(name);
  let id = 0;
  const write = () => {
    id++;
    return app.run(
      `${names.map((name) => `insert into ${name} values (${id}, ${id})`).join(';')}; delete from t0 where id = ${id - 5}`,
    );
  };
  await write();
  let isWriting = true;
  const writer = (async () => {
    while (isWriting) await write().then(() => setTimeout(100));
  })();
  const loads = await app.catchUp().finally(() => {
    isWriting = false;
  });
  await writer;
  await write();
  await app.catchUp();

  const extracts = loads.filter(({ delivery }) => delivery === 'extract');
  assert.deepEqual([extracts.length, new Set(extracts.map(({ asOf }) => asOf)).size], [25, 1]);
  assert.deepEqual(await app.made(), ['publication t0', 'slot t0']);
  await app.withStore(async (store) => {
    const rowsOf = (query) => store.sql(query).toArray();
    const history = (at) => `${app.own(names[at])}_history`;
    for (let at = 1; at < names.length; at++) {
      const orphans = await rowsOf(`select * from ${history(at)} as child where not exists (
        select 1 from ${history(at - 1)} as parent
        where parent.id = child.parent and parent.valid_from <= child.valid_from and parent.valid_to >= child.valid_to)`);
      assert.deepEqual(orphans, []);
    }
    const ids = (await rowsOf(`select id from ${history(24)} order by id`)).map((row) => row.id);
    assert.ok(ids.length > 10);
    assert.deepEqual(
      ids,
      Array.from(ids, (_, at) => id - ids.length + 1 + at),
    );
  });
});

test('a table joins later, is followed alone, and leaves, and no table misses a version', async (t) => {
  const app = await schemaOf(t, ['a', 'b']);
  app.configure('a');
  await app.setAll(0);
  await app.catchUp();
  await app.setAll(1);
  app.configure('b');
  await app.catchUp(['b']);
  for (const n of [2, 3, 4]) await app.setAll(n);
  assert.equal((await app.catchUp(['b'], { batchSize: 1 })).length, 3);
  await app.catchUp();
  assert.deepEqual(await app.versions('a'), [0, 1, 2, 3, 4]);
  assert.deepEqual(await app.versions('b'), [1, 2, 3, 4]);
  assert.deepEqual(await app.made(), ['publication a', 'slot a']);
  assert.doesNotMatch(app.notices.join('\n'), /re-sync/);

  const unfollow = (name) => app.withStore((store) => store.unfollow(app.own(name)));
  assert.match(String(await unfollow('a')), /^table .*\.a from the publication/);
  await app.setAll(5);
  await app.catchUp(['b']);
  assert.deepEqual(await app.versions('b'), [1, 2, 3, 4, 5]);
  await app.withStore((store) => store.table(app.own('b')).drop());
  await assert.rejects(app.catchUp(['b']), /slot .*_a, which this history has never read/);
  await unfollow('b');
  assert.deepEqual(await app.made(), []);
});

test('a refused table does not stop the others, and loses nothing itself', async (t) => {
  const app = await schemaOf(t, ['a', 'b']);
  await app.run('alter table a add note text');
  app.configure('missing');
  app.configure('a');
  app.configure('b');
  await app.setAll(0);
  await assert.rejects(app.catchUp(), /has no table/);
  await app.run('create table missing (id int primary key); alter table a drop note');
  for (const n of [1, 2]) {
    await app.setAll(n);
    await assert.rejects(app.catchUp([], { once: false }), /no column note/);
  }
  assert.deepEqual([await app.versions('a'), await app.versions('b')], [[0], [0, 1, 2]]);
  assert.match(app.notices.join('\n'), /_a cannot go on, and keeps its place in the log/);
  app.configure('a', { columns: { note: { optional: true } } });
  await app.catchUp();
  assert.deepEqual(
    [await app.versions('a'), await app.versions('b')],
    [
      [0, 1, 2],
      [0, 1, 2],
    ],
  );
  assert.deepEqual(await app.made(), ['publication missing', 'slot missing']);
});

test('slots from when each table had its own keep working, and a new table gets another', async (t) => {
  const app = await schemaOf(t, ['a', 'b', 'c']);
  await app.setAll(0);
  for (const name of 'ab') app.configure(name, {}, { slot: `rireki_${app.own(name)}` });
  await app.catchUp();
  // Positions then had only these members, and were kept only in the load log.
  const older = ['slot', 'lsn', 'since'].map((name) => `'${name}', source_position ->> '${name}'`);
  for (const statement of [
    `update rireki_loads set source_position = json_object(${older})`,
    'drop table if exists rireki_positions',
  ])
    assert.equal((await rireki(['sql', statement, '--write'], app)).status, 0);
  for (const name of 'abc') app.configure(name);
  for (const n of [1, 2]) await app.setAll(n);
  await app.catchUp();
  assert.deepEqual(
    [await app.versions('a'), await app.versions('b'), await app.versions('c')],
    [[0, 1, 2], [0, 1, 2], [2]],
  );
  assert.deepEqual((await app.made()).slice(3), ['slot a', 'slot b', 'slot c']);
});

test('a new table gets a slot of its own if another follow is reading the shared one', async (t) => {
  const app = await schemaOf(t, ['a', 'b']);
  app.configure('a');
  const { child, ended, until } = startRireki(['follow'], app);
  t.after(() => child.kill('SIGKILL'));
  await until(/load 1/);
  app.configure('b');
  await app.setAll(1);
  await app.catchUp(['b']);
  child.kill('SIGTERM');
  await ended;
  assert.deepEqual(await app.versions('b'), [1]);
  assert.deepEqual((await app.made()).slice(2), ['slot a', 'slot b']);
});
