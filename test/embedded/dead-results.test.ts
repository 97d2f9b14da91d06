/** This has a process to itself, since what other tests have taken and freed would blur the measure. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extract, withStore } from '../support/stores.ts';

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
    // It swings between 100 and 350 MB with the timing of collections. Were the results kept, it would pass 600.
    assert.ok(most < 480e6, `it grew by ${most} bytes`);
  }));
