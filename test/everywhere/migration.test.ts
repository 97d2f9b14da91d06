import assert from 'node:assert/strict';
import { test } from 'node:test';
import { identifier, list, sql, table } from '../../src/sql/fragment.ts';
import { update } from '../../src/sql/writes.ts';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { LOG } from '../../src/vault/log/log.ts';
import { migrate } from '../../src/vault/log/migrations.ts';
import { engineName, freshDatabase } from '../support/database.ts';
import { sabotage } from '../support/faults.ts';
import { withoutTransactions } from '../support/no-transactions.ts';
import { extract, lines, verified } from '../support/stores.ts';

const OLD_LOG = { ...LOG, columns: LOG.columns.filter(({ name }) => name !== 'coverage') };
const HISTORY = ['1,a,2024-01-01 00:00:00,2999-12-31 23:59:59'];

/** Real databases of format 1 are in test/fixtures. This makes one on any engine. */
function downgrade(engine) {
  return engine.takeTurn(['t'], async (turn) => {
    const rows = sql`select ${list(OLD_LOG.columns.map(({ name }) => identifier(name)))} from ${table(LOG.name)}`;
    await turn.alter([{ kind: 'rewrite table', table: OLD_LOG, rows }]);
    await turn.commit({ log: update('rireki_tables', { format_version: sql`1` }, sql`true`) });
  });
}

async function opened(context, wrap = (engine) => engine, database = freshDatabase()) {
  const notices = [];
  const config = { tables: { t: { key: 'id' }, u: { key: 'id' } } };
  const session = await openSession(database, { config, onNotice: (notice) => notices.push(notice) });
  context.after(() => session.close());
  session.engine = wrap(session.engine);
  const store = storeOf(session);
  const format = async () => Number(await lines(store.sql('select max(format_version) as format from rireki_tables')));
  return { database, engine: session.engine, store, notices, format };
}

async function inFormat1(context, wrap) {
  const place = await opened(context, wrap);
  await extract(place.store.table('t'), 1, [{ id: 1, v: 'a' }]);
  await downgrade(place.engine);
  return place;
}

const ENGINES = { [engineName]: undefined, ...(engineName === 'duckdb' && { 'no transactions': withoutTransactions }) };

for (const [name, wrap] of Object.entries(ENGINES)) {
  test(`a migration that fails at any statement leaves a database that reads, and loads (${name})`, async (context) => {
    const { engine, store, format } = await inFormat1(context, wrap);
    const failing = (isDue) => ({
      takeTurn: (locks, work) => engine.takeTurn(locks, (turn) => work(sabotage(turn, isDue))),
    });
    const labels = [];
    await migrate(failing((label) => !labels.push(label)));
    assert.ok(labels.includes('add columns rireki_loads') && labels.includes('insert rireki_tables'), String(labels));
    for (const [nth, label] of labels.entries()) {
      await downgrade(engine);
      let seen = 0;
      await assert.rejects(migrate(failing(() => seen++ === nth)), { message: /no_such_column|was lost/i }, label);
      assert.deepEqual(await lines(store.table('t').history({ afterLoad: 1 })), HISTORY, label);
      assert.equal(await format(), label === 'answer to the commit' ? 2 : 1, label);
      assert.equal((await extract(store.table('t'), nth + 2, [{ id: 1, v: 'a' }])).status, 'loaded', label);
      assert.equal(await format(), 2, label);
    }
    await verified(store);
  });
}

test('reads, verify and dry runs leave format 1 alone, and two writers at once migrate it once', async (context) => {
  const { database, store, notices, format } = await inFormat1(context);
  assert.deepEqual(await lines(store.table('t').history()), HISTORY);
  assert.equal((await store.log().toArray()).length, 1);
  await verified(store);
  assert.equal((await extract(store.table('t'), 2, [{ id: 1, v: 'b' }], { dryRun: true })).changed, 1);
  assert.equal(await format(), 1);
  const other = await opened(context, undefined, database);
  await Promise.all([
    extract(store.table('t'), 2, [{ id: 1, v: 'b' }]),
    extract(other.store.table('u'), 2, [{ id: 2 }]),
  ]);
  assert.equal([...notices, ...other.notices].filter((notice) => /storage format 1 to 2/.test(notice)).length, 1);
  assert.deepEqual(await lines(store.sql('select count(*) as loads, count(coverage) as n from rireki_loads')), ['3,2']);
  await verified(store);
});

// A failed first load on PostgreSQL is rolled back, and leaves no such log.
if (engineName !== 'postgres') {
  test("a first load takes over the empty log that an older release's first load left", async (context) => {
    const { engine, store } = await opened(context, ENGINES['no transactions']);
    await engine.takeTurn(['t'], (turn) => turn.alter([{ kind: 'create table', table: OLD_LOG }]));
    await extract(store.table('t'), 1, [{ id: 1, v: 'a' }]);
    assert.deepEqual(await lines(store.table('t').history()), HISTORY);
  });
}
