import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';

const notices = [];
const store = await open(freshDatabase(), { onNotice: (message) => notices.push(message) });
const busy = store.table('busy', { key: 'id', time: 'at', deleted: 'gone', delivery: 'changes' });
after(() => store.close());

/** A key with a version for each of 200 hours; each tenth hour it is absent, and each seventh its value is null. */
before(async () => {
  await busy.load(`query:select 1 as id, case when n % 7 <> 0 then n end as hour, n % 10 = 9 as gone,
    timestamp '2024-01-01' + to_hours(n) as "at" from range(200) as hours(n)`);
  await store.execute(`create table clicks as
    select n, 1 as id, timestamp '2024-01-01' + to_minutes(n * 30) as clicked from range(-2, 410) as halves(n)
    union all values (1000, 1, null), (1001, 2, timestamp '2024-01-02'), (1002, null, timestamp '2024-01-02')`);
});

const isPresent = (hour) => hour >= 0 && hour < 200 && hour % 10 !== 9;
const valueAt = (hour) => (isPresent(hour) && hour % 7 ? hour : null);
const UNMATCHED = /^55 events found no version of busy/;

test('a key with many versions is joined as any other', async () => {
  notices.length = 0;
  const rows = await store.join('table:clicks', 'busy', { time: 'clicked' }).toArray();
  assert.equal(rows.length, 415);
  for (const { n, hour } of rows) assert.equal(hour, valueAt(Math.floor(n / 2)), `event ${n}`);
  assert.match(notices[0], UNMATCHED);

  const rates = await busy.rate('table:clicks', { time: 'clicked', extendFirst: true }).toArray();
  assert.deepEqual(
    rates.map(({ events, per_hour }) => [events, per_hour]),
    [[4, 2], ...Array(179).fill([2, 2])],
  );
});

test('a version whose values are all null is not counted as missing from a file or a table', async () => {
  const joined = store.join('table:clicks', 'busy', { time: 'clicked' });
  for (const write of [
    () => joined.toFile(join(folderWith({ 'a[1]/x': '' }), 'a[1]/out.parquet')),
    () => joined.into('out'),
  ]) {
    notices.length = 0;
    assert.equal(await write(), 415);
    assert.match(notices[0], UNMATCHED);
  }
});

test('a window on a date column holds the days that start in it', async () => {
  const days = "query:select 1 as id, date '2024-01-01' + n::integer as day from range(5) as days(n)";
  const rows = await store.join(days, 'busy', { time: 'day', from: '2024-01-01 00:00:01', to: '2024-01-04' }).toArray();
  assert.deepEqual(rows.map(({ day, hour }) => `${day} ${hour}`).sort(), ['2024-01-02 24', '2024-01-03 48']);
});

test('times kept as text are read, and keys of another type match as they read', async () => {
  const events = "query:select unnest(['1', '01']) as id, '2024-01-01T10:00:00+09:00' as clicked";
  const rows = await store.join(events, 'busy', { time: 'clicked' }).toArray();
  assert.deepEqual(rows.map(({ id, hour }) => `${id} ${hour}`).sort(), ['01 null', '1 1']);
});

test('a rate counts the hours that passed, on the day that the clocks change', async () => {
  const shops = store.table('shops', { key: 'id', timezone: 'Europe/Berlin', time_type: 'timestamp' });
  await shops.load([{ id: 1, open: true }], { delivery: 'extract', asOf: '2024-01-01' });
  const visits = Array(46).fill({ id: 1, at: '2024-03-31 12:00:00' });
  const [{ per_hour }] = await shops.rate(visits, { time: 'at', from: '2024-03-31', to: '2024-04-01' }).toArray();
  assert.equal(per_hour, 2);
});

test('a query of events may end in what only looks like a comment', async () => {
  await store.table('dashed', { key: 'id' }).load([{ id: 'a--b', v: 1 }], { delivery: 'extract', asOf: '2024-01-01' });
  const events = "query:select date '2024-01-02' as day, $$a--b$$ as id";
  assert.deepEqual(await store.join(events, 'dashed', { time: 'day' }).toArray(), [
    { day: '2024-01-02', id: 'a--b', v: 1 },
  ]);
});

test('a file of no events gives no rows, or rates of 0 in a given window', async () => {
  const empty = join(folderWith({ 'none.csv': 'id,clicked,cost\n' }), 'none.csv');
  assert.deepEqual(await store.join(empty, 'busy', { time: 'clicked', from: '2024-01-01' }).toArray(), []);
  assert.deepEqual(await busy.rate(empty, { time: 'clicked' }).toArray(), []);
  const window = { time: 'clicked', sum: 'cost', from: '2024-01-01 01:00', to: '2024-01-01 02:00' };
  const [{ hour, events, per_hour, sum_cost }, ...others] = await busy.rate(empty, window).toArray();
  assert.deepEqual([hour, events, per_hour, sum_cost, others], [1, 0, 0, 0, []]);
});

test('so does a list of no events, which names no columns', async () => {
  assert.deepEqual(await store.join([], 'busy', { time: 'clicked' }).toArray(), []);
  const rates = busy.rate([], { time: 'clicked', from: '2024-01-01 01:00', to: '2024-01-01 03:00' });
  assert.deepEqual(
    (await rates.toArray()).map(({ events }) => events),
    [0, 0],
  );
});

test("a file's other columns pass through, even if they could be read in two ways", async () => {
  const file = join(folderWith({ 'odd.csv': 'id,clicked,day,code\n1,2024-01-01 03:00,03/01/2022,1E5\n' }), 'odd.csv');
  const [{ day, code, hour }] = await store.join(file, 'busy', { time: 'clicked' }).toArray();
  assert.deepEqual([day, code, hour], ['03/01/2022', '1E5', 3]);
});

test('the printed query for a file reads a table named events', async () => {
  const file = join(folderWith({ 'some.csv': 'id,clicked\n1,2024-01-01 03:00:00\n' }), 'some.csv');
  const joined = store.join(file, 'busy', { time: 'clicked' });
  await store.execute(`create table events as from '${file}'`);
  assert.deepEqual(await store.sql(await joined.sql()).toArray(), await joined.toArray());
});

test('so is a busy key with a null part, as it was known before', async () => {
  const pairs = store.table('pairs', { key: ['id', 'part'], time: 'at', delivery: 'changes' });
  const hours = (value) => `query:select 1 as id, part, ${value} as hour, timestamp '2024-01-01' + to_hours(n) as "at"
    from range(100) as hours(n), unnest(['x', null]) as parts(part)`;
  await pairs.load(hours("n + case when part = 'x' then 1000 else 0 end"));
  await pairs.load(hours('-n'));
  const events = 'query:select n, id, null::varchar as part, clicked from clicks where n between 0 and 199';
  const rows = await store.join(events, 'pairs', { time: 'clicked', afterLoad: 1 }).toArray();
  assert.equal(rows.length, 200);
  for (const { n, hour } of rows) assert.equal(hour, Math.floor(n / 2));
});
