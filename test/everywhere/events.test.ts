import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { at, event, eventTable, OPEN, UNCHANGED } from '../support/events.ts';
import { check } from '../support/scenarios.ts';

test('the log decides the order, and a placeholder keeps a value that arrives later', async (t) => {
  const { load, history, notices } = await eventTable(t, { psa: true });
  const row = (id, count, body = UNCHANGED) => ({ id, count, body });
  await load([
    event('u', row(1, 2), 10),
    event('c', row(2, 1, 'two'), 20, { lsn: 1 }),
    event('u', row(2, 2), 15, { lsn: 2 }),
    event('c', row(3, 1, 'three'), 1),
    event('c', row(6, 1, 'six'), 30, { lsn: 3 }),
  ]);
  assert.match(notices.join('\n'), /1 event had a time that contradicts the log's order/);
  const first = await history();
  assert.deepEqual(first[0], [1, 2, null, at(10), OPEN]);

  await load([
    event('c', row(1, 1, 'one'), 5),
    event('u', row(1, 2), 12),
    event('d', { id: 3 }, 2),
    event('c', row(4, 1), 2),
    event('u', row(5, 1), 3, { before: { id: 4 } }),
    event('u', row(6, 0, 'older'), 35, { lsn: 2 }),
    event('t', null, 40),
    event('c', row(1, 3, 'again'), 39, { lsn: 2000 }),
  ]);
  assert.deepEqual(await history(), [
    [1, 1, 'one', at(5), at(10)],
    [1, 2, 'one', at(10), at(40)],
    [1, 3, 'again', at(40), OPEN],
    [2, 2, 'two', at(20), at(40)],
    [3, 1, 'three', at(1), at(2)],
    [4, 1, 'three', at(2), at(3)],
    [5, 1, 'three', at(3), at(40)],
    [6, 1, 'six', at(30), at(40)],
  ]);
  assert.deepEqual(await history({ afterLoad: 1 }), first);
});

test('a batch that is in order by itself is still held against the stored log', async (t) => {
  const { load, history } = await eventTable(t);
  await load([event('c', { id: 1, n: 1 }, 10, { lsn: 1 })]);
  await load([event('u', { id: 1, n: 2 }, 5, { lsn: 2 }), event('c', { id: 2, n: 2 }, 6, { lsn: 3 })]);
  assert.deepEqual(await history(), [
    [1, 2, at(10), OPEN],
    [2, 2, at(6), OPEN],
  ]);
});

const step = fc.record({
  id: fc.integer({ min: 1, max: 3 }),
  action: fc.constantFrom('set', 'set', 'keep', 'keep', 'keep', 'delete', 'truncate'),
  value: fc.integer({ min: 0, max: 2 }),
  skew: fc.integer({ min: -45, max: 45 }),
  // The loads that deliver it: at least one.
  loads: fc.uniqueArray(fc.integer({ min: 0, max: 2 }), { minLength: 1, maxLength: 2 }),
});

/** What a database would emit for the steps, and the versions that its table went through. */
function played(steps, isSkewed) {
  const current = new Map();
  const versions = [];
  const events = steps.map(({ id, action, value, skew }, index) => {
    const second = 100 + index * 10;
    const emit = (op, row) => event(op, row, second + (isSkewed ? skew : 0), { lsn: index + 1 });
    const end = (key) => {
      current.get(key)?.splice(4, 1, at(second));
      current.delete(key);
    };
    if (action === 'truncate' || action === 'delete') {
      for (const key of action === 'delete' ? [id] : [1, 2, 3]) end(key);
      return action === 'delete' ? emit('d', { id }) : emit('t', null);
    }
    const old = current.get(id);
    const keeps = action === 'keep' && old;
    const body = keeps ? old[2] : `text ${index % 3}`;
    if (old?.[1] !== value || old[2] !== body) {
      end(id);
      current.set(id, [id, value, body, at(second), OPEN]);
      versions.push(current.get(id));
    }
    return emit(old ? 'u' : 'c', { id, value, body: keeps ? UNCHANGED : body });
  });
  return { events, versions: versions.sort(([a], [b]) => a - b) };
}

const TRACKED = { track: ['value', 'body'], columns: { value: { optional: true }, body: { optional: true } } };
const finalState = (versions) => versions.filter((row) => row[4] === OPEN).map((row) => row.slice(0, 3));

for (const [isSkewed, claim, compared] of [
  [false, 'the history is the same', (versions) => versions],
  [true, 'and whatever their clocks say, the final state is the same', finalState],
]) {
  test(`however events are shuffled and repeated, ${claim}`, () =>
    check({ duckdb: 4, postgres: 2, other: 1 }, fc.array(step, { minLength: 6, maxLength: 16 }), async (steps) => {
      const { events, versions } = played(steps, isSkewed);
      const { load, history, store } = await eventTable(undefined, TRACKED);
      try {
        for (const number of [0, 1, 2]) {
          const batch = events.filter((_, index) => steps[index].loads.includes(number));
          if (batch.length) await load(batch.toReversed());
        }
        assert.deepEqual(compared(await history()), compared(versions));
        assert.deepEqual((await store.verify()).problems, []);
      } finally {
        await store.close();
      }
    }));
}

test('batches that only extend the history store what single events would', () =>
  check({ duckdb: 4, postgres: 2, other: 1 }, fc.array(step, { minLength: 18, maxLength: 24 }), async (drawn) => {
    const steps = drawn.map((each) => ({
      ...each,
      action: each.action === 'set' || each.skew > 15 ? 'set' : 'delete',
    }));
    const { events, versions } = played(steps, false);
    const { load, history, store } = await eventTable(undefined, { ...TRACKED, satellites: { long: 'body' } });
    try {
      for (const [from, to] of [[0, 7], [7, 14], [14]]) await load(events.slice(from, to));
      assert.deepEqual(await history(), versions);
      assert.deepEqual(await history({ afterLoad: 1 }), played(steps.slice(0, 7), false).versions);
      assert.deepEqual((await store.verify()).problems, []);
    } finally {
      await store.close();
    }
  }));
