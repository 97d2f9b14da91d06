/** These tests change the whole server, so the suite runs one file at a time. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { freshDatabase } from '../support/database.ts';
import { application, changed, connect, following, isMariaDb, server, userOf, version } from './support.ts';

const ITEMS = 'create table items (id int primary key, n int); insert into items values (1, 0)';
const versions = (items) => items.query('select n from items_history order by valid_from');
const admin = await connect(server);
const hasGtids = isMariaDb || (await admin('select @@gtid_mode'))[0][0] === 'ON';
const RESET = isMariaDb || version.startsWith('8.0') ? 'reset master' : 'reset binary logs and gtids';

/** MariaDB keeps a file until its engine has written out the transactions in it. */
async function purge() {
  await admin('flush binary logs');
  for (let files = await admin('show binary logs'); files.length > 1; files = await admin('show binary logs')) {
    await admin(`flush engine logs; purge binary logs to '${files.at(-1)[0]}'`);
    await setTimeout(50);
  }
}

test('a server, a user or a table that cannot be followed is refused with what to change', async (t) => {
  const app = await application();
  await app.run(
    `${ITEMS}; create table plain (id int primary key) engine = MyISAM; create table notes (n int); create view names as select 1`,
  );
  await admin("set global binlog_row_metadata = 'MINIMAL', global binlog_row_image = 'NOBLOB'");
  await assert
    .rejects(following(t, app).catchUp(), {
      code: 'config',
      message: /binlog_row_image = 'FULL';.*\n.*binlog_row_metadata = 'FULL'/,
    })
    .finally(() => admin("set global binlog_row_metadata = 'FULL', global binlog_row_image = 'FULL'"));
  for (const grants of [[], ['replication client on *.*'], ['replication slave on *.*']]) {
    const url = await userOf(app, ['select on DB.*', ...grants]);
    await assert.rejects(
      following(t, { url }).catchUp(),
      /GRANT REPLICATION SLAVE, REPLICATION CLIENT ON \*\.\* TO 'u_/,
    );
  }
  const tables = { plain: /a MyISAM table/, notes: /no primary key/, names: /a view/, missing: /has no table missing/ };
  for (const [table, message] of Object.entries(tables))
    await assert.rejects(following(t, app, {}, table).catchUp(), message);
});

test('a binlog that was purged or reset is noticed, and leads to a re-sync', async (t) => {
  const app = await application();
  await app.run(`${RESET}; ${ITEMS}`);
  const items = following(t, app);
  await items.catchUp();
  // The new log has a file of the same name, which is longer than the old one.
  await setTimeout(1100);
  await app.run(`update items set n = 1; ${RESET}; create table filler as select repeat('x', 9000) as x`);
  assert.match(await items.resyncs(), /no longer has binlog.000001/);
  await app.run('update items set n = 2');
  await purge();
  assert.match(await items.resyncs(), /purged its binlog binlog.000001, so changes may have been missed/);
  // Here only what has been read is purged, which GTIDs can prove.
  await purge();
  await app.run('update items set n = 3; update items set n = 4');
  assert.match(await items.resyncs(), hasGtids ? /^$/ : /purged/);
  assert.deepEqual(await versions(items), ['0', '1', '2', ...(hasGtids ? ['3'] : []), '4']);
});

test('a follow whose connections are killed goes on, and loses nothing', async (t) => {
  const app = await application();
  await app.run(ITEMS);
  const url = await userOf(app, ['select on DB.*', 'replication slave, replication client on *.*']);
  const items = following(t, { url });
  const { child, ended, until } = items.start('--every', '0s');
  await until(/load 1,/);
  for (const [id] of await admin(
    `select id from information_schema.processlist where user = '${new URL(url).username}'`,
  ))
    await admin(`kill ${id}`).catch(() => undefined);
  await app.run('update items set n = 1');
  await until(/load 2,/);
  child.kill('SIGTERM');
  assert.match((await ended).stderr, /Lost the connection.*following again/s);
  assert.deepEqual(await versions(items), ['0', '1']);
});

if (hasGtids) {
  test('after a failover it goes on by GTID, unless the new server lacks something that was read', async (t) => {
    const started = spawn('scripts/serve', [isMariaDb ? 'mariadb' : 'mysql'], { stdio: ['ignore', 'pipe', 'inherit'] });
    t.after(() => started.kill() && once(started, 'exit'));
    const [secondUrl] = await once(createInterface({ input: started.stdout }), 'line');
    const second = await connect(secondUrl);
    // The first server's files get higher numbers than the second's.
    await admin(`${RESET}; flush binary logs; flush binary logs; flush binary logs`);
    const { port } = new URL(server);
    await second(
      isMariaDb
        ? `change master to master_host = '127.0.0.1', master_port = ${port}, master_user = 'rireki', master_use_gtid = slave_pos; start slave`
        : `change replication source to source_host = '127.0.0.1', source_port = ${port}, source_user = 'rireki', source_auto_position = 1; start replica`,
    );
    const app = await application();
    await app.run(ITEMS);
    const [behind, ahead] = [freshDatabase(), freshDatabase()];
    const on = (url, history) => following(t, { url }, {}, 'items', history);
    for (const history of [behind, ahead]) await on(app.url, history).catchUp();
    await app.run(`${isMariaDb ? '' : "set gtid_next = 'automatic:tagged';"} update items set n = 1`);
    await on(app.url, behind).catchUp();
    await app.run('update items set n = 2');
    const replicated = () => second(`select n from ${app.database}.items`).catch(() => []);
    while (String(await replicated()) !== '2') await setTimeout(50);
    await second(isMariaDb ? 'stop slave' : 'stop replica');
    await app.run('update items set n = 99');
    await on(app.url, ahead).catchUp();
    await second(`update ${app.database}.items set n = 3`);

    const promoted = changed(secondUrl, { pathname: app.database });
    assert.equal(await on(promoted, behind).resyncs(), '');
    assert.deepEqual(await versions(on(promoted, behind)), ['0', '1', '2', '3']);
    assert.match(await on(promoted, ahead).resyncs(), /another server/);
    assert.deepEqual(await versions(on(promoted, ahead)), ['0', '1', '2', '99', '3']);
  });
}
