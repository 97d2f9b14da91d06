/** New York's clocks showed 01:00 to 02:00 twice on 3 November 2024, and skipped 02:00 to 03:00 on 10 March. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { opened } from '../support/opened.ts';

const timezone = 'America/New_York';
const change = (v, at, n) => ({ id: 1, v, at, ...(n && { n }) });
const autumn = (clock) => `2024-11-03 ${clock}:00`;
const spring = (clock) => `2024-03-10 ${clock}:00`;

async function inNewYork(context, settings) {
  const { history, ...rest } = await opened(context, {
    tables: { t: { key: 'id', time: 'at', timezone, ...settings } },
  });
  const starts = async () => (await history('t')).map(([, v, from]) => `${v} ${from.slice(11, 16)}${from.slice(19)}`);
  return { ...rest, starts };
}

test('the sequence says which changes were in the first pass of the repeated hour', async (context) => {
  const { changes, starts, notices, store } = await inNewYork(context, { sequence: 'n' });
  const batch = [change('a', autumn('01:20'), 1), change('b', autumn('01:50'), 2), change('c', autumn('01:30'), 3)];
  await changes('t', batch);
  const expected = ['a 01:20-04:00', 'b 01:50-04:00', 'c 01:30-05:00'];
  assert.deepEqual(await starts(), expected);
  assert.match(notices.join(), /2 changes in the hour .* took another time, to agree with n/);
  await changes('t', batch.slice(1, 2));
  assert.deepEqual(await starts(), expected, 'a change that is delivered again lands where it did');
  assert.deepEqual((await store.verify()).problems, []);
});

test('changes that are loaded one by one, in either order, end with the last in the sequence', async (context) => {
  const pair = [change('first', autumn('01:50'), 1), change('second', autumn('01:10'), 2)];
  const forward = await inNewYork(context, { sequence: 'n' });
  for (const row of pair) await forward.changes('t', [row]);
  assert.deepEqual(await forward.starts(), ['second 01:50-05:00']);
  assert.match(forward.notices.join(), /1 change in the hour .* took another time/);
  const backward = await inNewYork(context, { sequence: 'n' });
  for (const row of pair.toReversed()) await backward.changes('t', [row]);
  assert.deepEqual(await backward.starts(), ['first 01:50-04:00', 'second 01:10-05:00']);
});

test('a time in the skipped hour stays before the changes that follow it in the sequence', async (context) => {
  const { changes, starts } = await inNewYork(context, { sequence: 'n' });
  await changes('t', [
    change('a', spring('01:10'), 1),
    change('b', spring('02:30'), 2),
    change('c', spring('03:10'), 3),
  ]);
  assert.deepEqual(await starts(), ['a 01:10-05:00', 'b 01:30-05:00', 'c 03:10-04:00']);
});

test('without a sequence it warns, but only of a key that has another change near by', async (context) => {
  const { changes, notices } = await inNewYork(context);
  await changes('t', [
    change('a', autumn('01:50')),
    { id: 2, v: 'x', at: autumn('01:10') },
    change('b', autumn('09:00')),
  ]);
  assert.deepEqual(notices, []);
  await changes('t', [change('c', autumn('01:10'))]);
  assert.match(notices.join(), /1 change in the hour .* may be out of order/);
});

test('a zone-less history warns when the repeated hour hides a version', async (context) => {
  const { changes, notices } = await inNewYork(context, { time_type: 'timestamp' });
  await changes('t', [change('a', `${autumn('01:50')}-04:00`)]);
  assert.deepEqual(notices, []);
  await changes('t', [change('b', `${autumn('01:10')}-05:00`)]);
  assert.match(notices.join(), /1 row fell in the hour .* showed twice.*time_type: timestamptz/);
});

test('an as-of that the clocks showed twice draws a warning, unless it has its offset', async (context) => {
  const { store, notices } = await opened(context, { tables: { t: { key: 'id', timezone, delivery: 'extract' } } });
  await store.table('t').load([{ id: 1, v: 'a' }], { asOf: `${autumn('01:20')}-05:00` });
  assert.deepEqual(notices, []);
  await store.table('t').load([{ id: 1, v: 'b' }], { asOf: autumn('01:30') });
  assert.match(notices.join(), /showed its as-of twice, and it is read as the later, 2024-11-03 01:30:00-05:00/);
});
