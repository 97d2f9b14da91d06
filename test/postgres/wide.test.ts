import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extract, withStore } from '../support/stores.ts';

const row = (width, value) => Object.fromEntries(Array.from({ length: width }, (_, at) => [`c${at}`, at ? value : 1]));

test('a table at the limit of its width takes a late extract, and a wider one is refused at once', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'c0' });
    await assert.rejects(extract(table, 1, [row(501, true)]), { code: 'limit', message: /501 columns.*allows 500/ });
    for (const day of [1, 3, 2]) await extract(table, day, [row(500, day !== 2)]);
    assert.deepEqual(
      (await table.history().toArray()).map(({ c499 }) => c499),
      [true, false, true],
    );
  }));

test('a table at the limit of its width takes chains of changes', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'c0', time: 'at', delivery: 'changes' });
    const change = (day, value) => ({ ...row(500, value), at: `2024-01-0${day}` });
    await table.load([change(1, true), change(2, false)]);
    await table.load([change(3, false), change(4, true)]);
    assert.deepEqual(
      (await table.history().toArray()).map(({ c499 }) => c499),
      [true, false, true],
    );
  }));
