import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { freshDatabase } from '../support/database.ts';
import { extract, lines, verified } from '../support/stores.ts';

const rowsOfDay = (day) => Array.from({ length: day }, (_, id) => ({ id, v: day }));

async function loaded(context) {
  const session = await openSession(freshDatabase(), { config: { tables: { t: { key: 'id' } } } });
  context.after(() => session.close());
  const store = storeOf(session);
  await extract(store.table('t'), 1, rowsOfDay(1));
  return { session, store };
}

const count = async (workspace, rows) => (await oneRow(workspace, sql`select count(*) as n from ${rows}`)).n;
const FAILING = sql`select cast('x' || id as integer) from t_history`;

test('a reader keeps its state and its work tables, through its own failures and a load beside it', async (context) => {
  const { session, store } = await loaded(context);
  await session.read(async (workspace) => {
    const before = workspace.stage('before', sql`select * from t_history`);
    await assert.rejects(oneRow(workspace, FAILING), { code: 'database' });
    assert.equal(await count(workspace, before), '1');
    await extract(store.table('t'), 2, rowsOfDay(2));
    await store.execute('delete from latest_t');
    const after = workspace.stage('after', sql`select * from t_history`);
    const found = [];
    for (const rows of [before, after, sql`latest_t`]) found.push(await count(workspace, rows));
    assert.deepEqual(found, ['1', '1', '1']);
    // A failure now loses that state, and the reader must not go on in a newer one.
    await assert.rejects(oneRow(workspace, FAILING), { code: 'database' });
    await assert.rejects(count(workspace, sql`t_history`), { code: 'busy', message: /Run it again/ });
  });
  assert.equal((await lines(store.table('t').history())).length, 3);
});

test('verify finds no fault while loads commit beside it', async (context) => {
  const { store } = await loaded(context);
  let isLoading = true;
  async function load() {
    for (let day = 2; day <= 8; day++) await extract(store.table('t'), day, rowsOfDay(day));
  }
  async function verify() {
    while (isLoading) await verified(store);
  }
  await Promise.all([load().finally(() => (isLoading = false)), verify(), verify()]);
});

test('a file that Windows reports as busy is waited for', async (context) => {
  const database = freshDatabase();
  const first = await open(database);
  await extract(first.table('t', { key: 'id' }), 1, rowsOfDay(1)).finally(() => first.close());
  const busy = Object.assign(new Error(`EBUSY: resource busy or locked, open '${database}'`), { code: 'EBUSY' });
  const realOpen = fs.open;
  let refusals = 3;
  context.mock.method(fs, 'open', (path, ...rest) =>
    path === database && refusals-- > 0 ? Promise.reject(busy) : realOpen(path, ...rest),
  );
  syncBuiltinESMExports();
  context.after(() => [context.mock.restoreAll(), syncBuiltinESMExports()]);
  const impatient = await open(database, { wait: 0 });
  await assert.rejects(lines(impatient.table('t').show()), {
    code: 'busy',
    message: /held by another process.*`wait`/,
  });
  await impatient.close();
  const notices = [];
  const store = await open(database, { onNotice: (notice) => notices.push(notice) });
  assert.deepEqual(await lines(store.table('t').show()).finally(() => store.close()), ['0,1']);
  assert.match(notices.join(), /waiting up to 60 s/);
});
