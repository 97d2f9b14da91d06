import assert from 'node:assert/strict';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { test } from 'node:test';
import { cutsBetweenSlices } from '../../src/engines/duckdb/slices.ts';
import { DuckDbWorkspace } from '../../src/engines/duckdb/workspace.ts';
import { open } from '../../src/index.ts';
import { raw, sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { openEngine } from '../../src/store/engines.ts';
import { bytesIn } from '../../src/system/sizes.ts';
import { freshDatabase } from '../support/database.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

const SMALL = { rowsInBlock: 5, blocksInSlice: 2 };

async function engineOf(t, options = {}) {
  const engine = await openEngine(freshDatabase(), { wait: 0, notice() {}, ...options });
  t.after(() => engine.close());
  return engine;
}

test('rows are cut into slices only where few blocks span the cut', async (t) => {
  const engine = await engineOf(t);
  await engine.takeTurn([], async (turn) => {
    const cuts = (value, { rows = 40, expectedRows = rows } = {}) =>
      cutsBetweenSlices(
        turn,
        { rows: raw(`(select ${value} as k from range(${rows}) as t (i))`), by: sql`k`, columns: 1, expectedRows },
        SMALL,
      );
    assert.deepEqual(await cuts('i'), ['10', '20', '30']);
    assert.deepEqual(await cuts('39 - i'), ['10', '20', '30']);
    assert.deepEqual(await cuts('case when i >= 5 then i end'), ['15', '25', '35']);
    assert.deepEqual(await cuts('i % 5 * 8 + i // 5'), []);
    assert.deepEqual(await cuts('case when i < 20 then i when i % 5 = 0 then 0 else i end'), []);
    assert.deepEqual(await cuts('7'), []);
    assert.deepEqual(await cuts('i', { expectedRows: 19 }), []);
    assert.equal((await cuts('i', { rows: 3200 })).length, 31);
  });
});

/** Loads three days, the second of them late. Gives the counts, the history and how many slices were compared. */
async function threeDays(key, keyAt) {
  let slices = 0;
  const onSql = ({ step }) => {
    if (step === 'stage slice') slices++;
  };
  const store = await open(freshDatabase(), { onSql });
  try {
    const table = store.table('t', { key });
    const counts = [];
    for (const day of [1, 3, 2]) {
      // Each day has keys below and above the first day's, lacks some, changes some, and has one row twice.
      const ids = Array.from({ length: 40 + 4 * day }, (_, at) => 20 - 2 * day + at).filter((id) => id % 9 !== day);
      const rows = ids.map((id) => ({ ...keyAt(id), v: id % 5 ? 0 : day }));
      const summary = await extract(table, day, day === 3 ? [...rows, rows.at(-1)] : rows, { force: true });
      counts.push([summary.rows, summary.new, summary.changed, summary.removed, summary.unchanged]);
    }
    await verified(store);
    return { counts, history: await lines(table.history()), slices };
  } finally {
    await store.close();
  }
}

const inSmallSlices = (t) =>
  t.mock.method(DuckDbWorkspace.prototype, 'cutsBetweenSlices', function (slicing) {
    return cutsBetweenSlices(this, slicing, SMALL);
  });

for (const [name, key, keyAt] of [
  ['an integer', 'id', (id) => ({ id })],
  ['a text', 'id', (id) => ({ id: `it's é${id}` })],
  ['a time that may be null', ['at', 'id'], (id) => ({ at: id < 22 ? null : new Date((id >> 1) * 1001), id })],
]) {
  test(`an extract compared in slices gives the same history, when its key starts with ${name}`, async (t) => {
    const whole = await threeDays(key, keyAt);
    inSmallSlices(t);
    const sliced = await threeDays(key, keyAt);
    assert.ok(whole.slices === 0 && sliced.slices >= 8, `${whole.slices} and ${sliced.slices} slices`);
    assert.deepEqual({ ...sliced, slices: 0 }, whole);
  });
}

test('an extract compared in slices is still refused for a missing key, or for two rows of one key', async (t) => {
  inSmallSlices(t);
  const rows = Array.from({ length: 40 }, (_, id) => ({ id, v: 1 }));
  await withStore({ tables: { t: { key: 'id' } } }, async (store) => {
    await extract(store.table('t'), 1, rows);
    await assert.rejects(extract(store.table('t'), 2, [...rows, { id: null, v: 1 }]), /key|\bid\b/);
    await assert.rejects(extract(store.table('t'), 2, [...rows, { id: 10, v: 2 }]), { code: 'conflict' });
  });
});

const limitIn = async (workspace) =>
  bytesIn((await oneRow(workspace, sql`select current_setting('memory_limit') as size`)).size);
const assertNear = (found, expected) => assert.ok(Math.abs(found / expected - 1) < 0.02, `${found} for ${expected}`);
const STREAMED = { columns: 1, isStreamed: true };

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
    await turn.spareMemory({ columns: 1, isStreamed: false });
    assertNear(await limitIn(turn), 800e6);
  });
  await engine.takeTurn([], async (turn) => {
    assertNear(await limitIn(turn), 1e9);
    await turn.spareMemory(STREAMED);
    assertNear(await limitIn(turn), 130e6);
    const reader = await engine.workspace();
    await turn.spareMemory(STREAMED);
    assertNear(await limitIn(reader), 1e9);
    await reader.close();
  });
});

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

test('the results that a program has finished with do not pile up', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    await extract(table, 1, [{ id: 1, v: 'a' }]);
    const before = process.memoryUsage.rss();
    let most = 0;
    for (let count = 0; count < 1500; count++) {
      await table.get(1);
      most = Math.max(most, process.memoryUsage.rss() - before);
    }
    assert.ok(most < 350e6, `it grew by ${most} bytes`);
  }));
