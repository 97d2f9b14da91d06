import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith } from '../support/database.ts';
import { OPEN, opened } from '../support/opened.ts';

const countsOf = ({ table, source, status, loadId, loadTime, delivery, asOf, seconds, bytesBilled, ...counts }) =>
  counts;
const NONE = { new: 0, changed: 0, removed: 0, unchanged: 0, late: 0, corrections: 0, columns: {} };
const keys = (count, v = 'a') => Array.from({ length: count }, (_, id) => ({ id, v }));

test('a summary counts what a load did, and a dry run the same without writing', async (t) => {
  const { extract, rows } = await opened(t, { tables: { t: { key: 'id' } } });
  const row = (id, a, b = 'x') => ({ id, a, b });
  await extract('t', 1, [row(1, 1), row(2, 1), row(3, 1)]);
  const third = [row(1, 1), row(2, 2, 'y'), row(4, 1)];
  const expected = { ...NONE, rows: 3, new: 1, changed: 1, removed: 1, unchanged: 1, columns: { a: 1, b: 1 } };
  const { sample, ...dry } = await extract('t', 3, third, {}, { dryRun: true });
  assert.deepEqual(countsOf(dry), expected);
  assert.deepEqual(
    sample.map(({ key, change }) => `${key.id} ${change}`),
    ['2 changed', '3 removed', '4 added'],
  );
  assert.deepEqual(sample[0].columns, { a: { old: '1', new: '2' }, b: { old: 'x', new: 'y' } });
  assert.deepEqual(await rows('select count(*) as n from rireki_loads'), [[1]]);
  assert.deepEqual(countsOf(await extract('t', 3, third)), expected);

  const late = await extract('t', 2, [row(1, 5), row(2, 1), row(3, 1)]);
  assert.deepEqual(countsOf(late), { ...NONE, rows: 3, changed: 1, unchanged: 2, late: 1, columns: { a: 1 } });
  const resent = await extract('t', 2, [row(1, 6), row(2, 1)]);
  assert.deepEqual(countsOf(resent), {
    ...NONE,
    rows: 2,
    changed: 1,
    removed: 1,
    unchanged: 1,
    corrections: 2,
    columns: { a: 1 },
  });
});

test('a duplicate key is found even when one of its rows, or both, are unchanged', async (t) => {
  const { extract, history } = await opened(t, { tables: { t: { key: 'id' } } });
  await extract('t', 1, keys(3));
  await assert.rejects(extract('t', 2, [...keys(3), { id: 1, v: 'b' }]), {
    code: 'conflict',
    message: /id 1 has two different rows\n {2}v {2}[ab]\n {2}v {2}[ab]\n/,
  });
  // The copy must not make up for the key that is gone.
  const summary = await extract('t', 2, [...keys(2), { id: 1, v: 'a' }]);
  assert.deepEqual([summary.rows, summary.unchanged, summary.removed], [3, 2, 1]);
  assert.deepEqual(await history('t', { key: 2 }), [[2, 'a', '2024-01-01', '2024-01-02']]);
});

test('the guards refuse mass removals and future changes, unless forced or allowed', async (t) => {
  const { extract, changes, rows } = await opened(t, { tables: { t: { key: 'id' }, c: { key: 'id', time: 'at' } } });
  await extract('t', 1, keys(22));
  await assert.rejects(extract('t', 2, keys(10)), { code: 'guard', message: /remove 12 of 22 keys.*`force`/ });
  await assert.rejects(extract('t', 2, keys(19), { max_removed: 2 }), { code: 'guard' });
  assert.equal((await extract('t', 2, keys(10), { max_removed: '80%' })).removed, 12);

  const future = [{ id: 1, v: 'a', at: '2142-01-01' }];
  await assert.rejects(changes('c', future), { code: 'guard', message: /2142-01-01/ });
  await assert.rejects(changes('c', [{ ...future[0], at: '3000-01-01' }], {}, { force: true }), {
    message: /open_end/,
  });
  await changes('c', future, {}, { force: true });
  assert.deepEqual(await rows('select table_name, load_id from rireki_loads order by 1, 2'), [
    ['c', 1],
    ['t', 1],
    ['t', 2],
  ]);
});

test('doubtful times draw warnings', async (t) => {
  const { extract, changes, notices } = await opened(t, { tables: { t: { key: 'id', time: 'at' } } });
  const heard = () => notices.splice(0).join('\n');
  await extract('t', 2, [
    { id: 1, v: 'a', at: '2024-01-01' },
    { id: 2, v: 'a', at: '2024-01-02 23:00' },
  ]);
  assert.equal(heard(), '', 'an as-of that is only a date covers its day');
  await extract(
    't',
    5,
    [
      { id: 1, v: 'b', at: '2024-01-01' },
      { id: 2, v: 'b', at: '2024-01-05 09:00' },
    ],
    {},
    { asOf: '2024-01-05 01:00' },
  );
  assert.match(heard(), /1 row changed while at did not advance.*\n.*1 row with at after the as-of.*timezone/);
  await changes('t', [{ id: 3, v: 'c', at: '2024-01-03' }]);
  assert.match(heard(), /1 late change will be overruled by a later extract/);
});

test('columns appear, fill and widen with no false change, also in what was believed before', async (t) => {
  const { extract, history, store } = await opened(t, { tables: { t: { key: 'id' } } });
  await extract('t', 2, [{ id: 7, n: 1, e: null }]);
  await extract('t', 3, [
    { id: '7', n: 1, e: null, added: null },
    { id: '007', n: 1.5, e: true, added: 'x' },
  ]);
  await extract('t', 1, [{ id: '7', n: 1, e: null }]);
  await assert.rejects(extract('t', 4, [{ id: '7', n: 1, e: null }]), {
    message: /no column added.*aliases.*optional/,
  });
  const numbers = (found) => found.map(([id, n, ...rest]) => [id, Number(n), ...rest]);
  assert.deepEqual(numbers(await history('t')), [
    ['007', 1.5, true, 'x', '2024-01-03', OPEN],
    ['7', 1, null, null, '2024-01-01', OPEN],
  ]);
  assert.deepEqual(numbers(await history('t', { afterLoad: 1 })), [[7, 1, null, null, '2024-01-02', OPEN]]);
  assert.deepEqual((await store.verify()).problems, []);
});

test('a changed definition is applied, or refused with the way forward', async (t) => {
  const { extract, rows } = await opened(t);
  const row = (v) => [{ id: 1, v, valid_from: 'mine', hash_key: 'too' }];
  await extract('t', 1, row(1), { key: 'id' });
  for (const [settings, message] of [
    [{ key: 'v' }, /keyed by id.*drop/],
    [{ timezone: 'Asia/Tokyo' }, /fixed as UTC/],
    [{ track: 'v' }, /rebuild/],
    [{ columns: { v: 'boolean' } }, /stored as integer.*text/],
  ]) {
    await assert.rejects(extract('t', 2, row(2), settings), { code: 'definition', message });
  }
  await extract('t', 2, row(2), { open_end: null, history: { valid_to: 'ends', current: 'is_now' } });
  assert.deepEqual(await rows('select v, valid_from_2, hash_key, valid_from, ends, is_now from t_history order by v'), [
    [1, 'mine', 'too', '2024-01-01', '2024-01-02', false],
    [2, 'mine', 'too', '2024-01-02', null, true],
  ]);
  assert.deepEqual(await rows('select distinct hash_key_2 from sat_t'), [['too']]);
});

test('names that are taken, by us or by someone else, are refused', async (t) => {
  const { extract, store, rows } = await opened(t);
  await extract('a_b', 1, keys(1), { key: 'id' });
  await assert.rejects(extract('A_B', 1, keys(1), { key: 'id' }), { message: /belongs to the table a_b/ });
  await assert.rejects(extract('a', 1, keys(1), { key: 'id', satellites: { b: 'v' } }), { message: /sat_a_b/ });
  await assert.rejects(extract('a;b', 1, keys(1), { key: 'id' }), { code: 'usage' });
  await store.sql('select 1 as mine').into('c_history');
  await assert.rejects(extract('c', 1, keys(1), { key: 'id' }), { message: /c_history/ });
  assert.deepEqual(await rows('select * from c_history'), [[1]]);
});

test('where clocks go back, zone-less versions still never overlap', async (t) => {
  const { changes, history, store } = await opened(t, {
    tables: { t: { key: 'id', time: 'at', timezone: 'Europe/Berlin', time_type: 'timestamp' } },
  });
  const change = (v, time) => ({ id: 1, v, at: `2023-10-29T${time}:00Z` });
  await changes('t', [change('a', '00:00'), change('b', '00:40')]);
  await changes('t', [change('c', '01:20')]);
  await changes('t', [change('d', '01:30'), change('e', '02:00')]);
  const clock = (time) => (time === OPEN ? time : time.slice(11, 16));
  assert.deepEqual(
    (await history('t')).map(([, v, from, to]) => [v, clock(from), clock(to)]),
    [
      ['a', '02:00', '02:20'],
      ['c', '02:20', '02:30'],
      ['d', '02:30', '03:00'],
      ['e', '03:00', OPEN],
    ],
  );
  assert.deepEqual((await store.verify()).problems, []);
});

test('two extracts of one as-of are refused unless together, and the others go on', async (t) => {
  const { store, history } = await opened(t, { tables: { t: { key: 'id' } } });
  const folder = folderWith({
    'a_2024-01-02.csv': 'id\n1\n',
    'b_2024-01-02.csv': 'id\n2\n',
    'c_2024-01-01.csv': 'id\n1\n',
  });
  async function statuses(pattern, options) {
    const found = [];
    for await (const { status } of store.table('t').loadEach(join(folder, pattern), options)) found.push(status);
    return found;
  }
  assert.deepEqual(await statuses('*.csv'), ['loaded', 'refused', 'refused']);
  assert.deepEqual(await statuses('*-02.csv', { together: true }), ['loaded']);
  assert.deepEqual(await statuses('c*.csv'), ['skipped']);
  assert.deepEqual(await history('t'), [
    [1, '2024-01-01', OPEN],
    [2, '2024-01-02', OPEN],
  ]);
});
