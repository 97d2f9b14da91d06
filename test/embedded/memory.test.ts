import assert from 'node:assert/strict';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { test } from 'node:test';
import { sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { deletion, insertion } from '../../src/sql/writes.ts';
import { openEngine } from '../../src/store/engines.ts';
import { bytesIn } from '../../src/system/sizes.ts';
import { freshDatabase } from '../support/database.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

async function engineOf(t, options = {}) {
  const engine = await openEngine(freshDatabase(), { wait: 0, notice() {}, ...options });
  t.after(() => engine.close());
  return engine;
}

const limitIn = async (workspace) =>
  bytesIn((await oneRow(workspace, sql`select current_setting('memory_limit') as size`)).size);
const assertNear = (found, expected) => assert.ok(Math.abs(found / expected - 1) < 0.02, `${found} for ${expected}`);
const STREAMED = { columns: 1, storedRows: 0, work: 'stream' };

function onOneCore(t) {
  const mocked = t.mock.method(os, 'availableParallelism', () => 1);
  syncBuiltinESMExports();
  t.after(() => {
    mocked.mock.restore();
    syncBuiltinESMExports();
  });
}

test('a lowered memory limit lasts only for its turn, and only while the turn is alone', async (t) => {
  onOneCore(t);
  const engine = await engineOf(t, { memoryLimit: '1GB' });
  await engine.takeTurn([], async (turn) => {
    await turn.spareMemory({ ...STREAMED, work: 'anything' });
    assertNear(await limitIn(turn), 800e6);
  });
  await engine.takeTurn([], async (turn) => {
    assertNear(await limitIn(turn), 1e9);
    await turn.spareMemory({ ...STREAMED, work: 'slices' });
    assertNear(await limitIn(turn), 90e6);
    await turn.spareMemory({ ...STREAMED, work: 'slices', storedRows: 320e6 });
    assertNear(await limitIn(turn), 730e6);
    await turn.spareMemory(STREAMED);
    assertNear(await limitIn(turn), 170e6);
    await turn.spareMemory({ ...STREAMED, storedRows: 50e6 });
    assertNear(await limitIn(turn), 510e6);
    const reader = await engine.workspace();
    await turn.spareMemory(STREAMED);
    assertNear(await limitIn(reader), 1e9);
    await reader.close();
  });
});

test("a commit has the whole of the user's limit", async (t) => {
  const engine = await engineOf(t, { memoryLimit: '1GB' });
  const table = { name: 'notes', columns: [{ name: 'n', type: 'integer' }] };
  await engine.takeTurn([], async (turn) => {
    await turn.spareMemory({ ...STREAMED, work: 'anything' });
    await turn.alter([{ kind: 'create table', table }]);
    assertNear(await limitIn(turn), 800e6);
    await turn.commit({ log: insertion(table, sql`select 1`) });
    assertNear(await limitIn(turn), 1e9);
  });
});

for (const [how, options] of [
  ['', {}],
  [' with a signal', { signal: new AbortController().signal }],
]) {
  test(`a store goes on after the checkpoint of a load${how} has failed`, () =>
    withStore({ tables: { t: { key: 'id' } } }, async (store) => {
      const rowsOn = (day) => Array.from({ length: 20_000 }, (_, id) => ({ id, v: `${id} on day ${day}` }));
      await extract(store.table('t'), 1, rowsOn(1));
      await store.execute("set debug_checkpoint_abort = 'before_header'");
      await assert.rejects(extract(store.table('t'), 2, rowsOn(2), options), /checkpoint/i);
      await extract(store.table('t'), 2, rowsOn(2));
      assert.deepEqual(await lines(store.sql('select count(*) from t_history')), ['40000']);
      await verified(store);
    }));
}

test('a late extract of a wide table rewrites only the latest states that it changes', () =>
  withStore({ tables: { t: { key: 'id' } } }, async (store) => {
    const wide = (id, v) => ({ id, ...Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`v${at}`, v])) });
    const table = store.table('t');
    await extract(table, 1, [wide(1, 'a'), wide(2, 'a')]);
    await extract(table, 3, [wide(1, 'c')]);
    const states = () => lines(store.sql('select c0, rowid, c60 from latest_t order by c0'));
    const [kept] = await states();
    await extract(table, 2, [wide(1, 'b'), wide(2, 'b')]);
    const [first, second] = await states();
    assert.equal(first, kept);
    assert.match(second, /^2,\d+,b$/);
    await verified(store);
  }));

test('a turn that runs out of memory under a lowered limit runs once more, without it', async (t) => {
  onOneCore(t);
  const engine = await engineOf(t, { memoryLimit: '1GB' });
  let tries = 0;
  const listing = (count) =>
    engine.takeTurn([], async (turn) => {
      tries++;
      await turn.spareMemory(STREAMED);
      const texts = sql`select len(list(repeat(i::varchar, 1000))) as n from range(10000, 10000 + ${count}) as t (i)`;
      return (await oneRow(turn, sql`select n from ${turn.stage('listed', texts)}`)).n;
    });
  assert.deepEqual([await listing(40_000), tries], ['40000', 2]);
  await assert.rejects(listing(1_000_000), /^[^\n]*Out of Memory[^\n]*raise --memory-limit/);
  assert.equal(tries, 4);
});

test('a delete that runs out of memory under a lowered limit succeeds at its second try', async (t) => {
  onOneCore(t);
  const engine = await engineOf(t);
  await engine.write(sql`create table numbers as select * from range(30000000) as t (n)`);
  let tries = 0;
  await engine.takeTurn([], async (turn) => {
    tries++;
    await turn.spareMemory(STREAMED);
    await turn.commit({ log: deletion('numbers', sql`n % 100 = 0`) });
  });
  const { total } = await engine.takeTurn([], (turn) => oneRow(turn, sql`select count(*) as total from numbers`));
  assert.deepEqual([total, tries], ['29700000', 2]);
});
