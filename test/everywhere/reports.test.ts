import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { depthOfSelects } from '../../src/sql/text/layout.ts';
import { engineName, freshDatabase } from '../support/database.ts';
import { opened } from '../support/opened.ts';
import { lines } from '../support/stores.ts';

test('explain follows a report over two tables, and refuses rows that it cannot tell apart', async (t) => {
  const { store, extract, rows } = await opened(t);
  const stock = (pens) => [
    { id: 1, amount: pens },
    { id: 2, amount: 5 },
  ];
  const prices = (pen) => [
    { id: 1, price: pen },
    { id: 2, price: '1.00' },
  ];
  await extract('stock', 1, stock(10), { key: 'id' });
  await extract('prices', 1, prices('2.00'), { key: 'id', columns: { price: 'decimal(9,2)' } });
  await store.tag('filed');
  const query = `with priced as (select s.id, amount * price as worth from stock_current as s join prices_current as p on p.id = s.id)
    select * from priced where id <> ?;`;
  const options = { since: 'filed', by: 'id', params: [7] };
  assert.deepEqual(await lines(store.explain(query, options)), []);

  await extract('prices', 2, prices('2.50'));
  await extract('stock', 2, stock(4));
  const moves = await store.explain(query, options).toArray();
  assert.deepEqual(
    moves.map((move) => [move.id, move.column, Number(move.old), Number(move.new), move.table, move.load_id]),
    [
      [1, 'worth', 20, 25, 'prices', 2],
      [1, 'worth', 25, 10, 'stock', 2],
    ],
  );
  assert.equal(await store.explain(query, options).into('moves'), 2);
  assert.deepEqual(await rows("select id, load_id from moves where action = 'load'"), [
    [1, 2],
    [1, 2],
  ]);

  const labelsOnly = store.explain("select 'low' as alert from stock_current where amount < 5", { since: 'filed' });
  assert.match((await lines(labelsOnly)).join(), /^low,,,present,stock,2,load/);
  const refused = (text, more, expected) =>
    assert.rejects(lines(store.explain(text, { since: 'filed', ...more })), expected);
  await refused('select id, amount from stock_current', {}, { code: 'usage', message: /several rows.*\bby\b/ });
  await refused('select id from stock_current', { by: 'di' }, { code: 'not_found', message: /Its columns are: id/ });
  await refused('select 1 as one', {}, { code: 'usage', message: /names no/ });
});

// The search is the same on every engine, and needs many loads.
if (engineName === 'duckdb')
  test('explain runs its report only a few times for each load that matters', async (t) => {
    let runs = 0;
    const store = await open(freshDatabase(), {
      onSql: ({ sql, step }) => (runs += Number(step !== 'describe' && sql.includes('as watched_total'))),
    });
    t.after(() => store.close());
    const table = store.table('t', { key: 'id', delivery: 'partial' });
    await table.load([{ id: 1, v: 0 }]);
    await store.tag('start');
    for (let load = 2; load <= 17; load++) await table.load([{ id: load === 12 ? 1 : 2, v: load }]);
    const moves = await store
      .explain('select sum(v) as watched_total from t_current where id = 1', { since: 'start' })
      .toArray();
    assert.deepEqual(
      moves.map(({ old, new: now, load_id }) => [old, now, load_id]),
      [['0', '12', 12]],
    );
    assert.equal(runs, 2 + Math.log2(16));
  });

test('changes gives earlier values as JSON, whatever their types and names', async (t) => {
  const { store, extract } = await opened(t);
  const columns = { price: 'decimal(9,2)', day: 'date', doc: 'json', ok: 'boolean' };
  const before = { 'it is': 'a "b"\\\n\té', price: '1.50', day: '2024-05-06', doc: { k: [1] }, ok: true, change: null };
  const now = { 'it is': '', price: '2', day: null, doc: {}, ok: false, change: 3 };
  await extract(
    't',
    1,
    [
      { id: 1, ...before },
      { id: 2, ...before },
    ],
    { key: 'id', columns },
  );
  await extract('t', 2, [
    { id: 1, ...now },
    { id: 2, ...now },
  ]);
  const table = store.table('t');
  const [change, ...others] = await table.changes({ from: '2024-01-02', key: 1 }).toArray();
  assert.deepEqual([change.change, change.t_change, change.old, others], ['changed', 3, { ...before, price: 1.5 }, []]);
  assert.equal((await lines(table.changes({ to: '2024-01-02' }))).length, 2);
  assert.equal((await lines(table.changes({ sinceLoad: 0 }))).length, 4);
  assert.equal(await table.changes().into('feed'), 4);
});

test('reads of one table take values, a condition, a key and periods', async (t) => {
  const { store, extract } = await opened(t);
  const [pen, ink, nib] = [
    { id: 1, c0: 'pen', n: 1 },
    { id: 2, c0: 'ink', n: 2 },
    { id: 3, c0: 'nib', n: null },
  ];
  await extract('t', 1, [pen, ink], { key: 'id' });
  await extract('t', 3, [pen, ink]);
  await extract('t', 3, [pen, nib]);
  const table = store.table('t');

  const withValues = ['2,removed,c0,ink,', '2,removed,n,2,', '3,added,c0,,nib', '3,added,n,,'];
  assert.deepEqual(await lines(table.diff({ from: '2024-01-01', values: true })), withValues);
  const restated = await table.restated({ sinceLoad: 2, values: true }).toArray();
  assert.deepEqual(
    restated.map((row) => [row.id, row.change, row.column, row.old, row.new].join()),
    withValues,
  );

  assert.deepEqual(await lines(table.show({ where: "c0 like '%n%' and n is null -- why not" })), ['3,nib,']);
  assert.deepEqual(await lines(table.diff({ from: '2024-01-01', where: 'id = 3' })), ['3,added,,,']);
  assert.equal((await lines(table.log({ where: 'load_id > 1' }))).length, 2);
  for (const where of ['true) or (true', 'true; drop table t_history', 'where id = 1', ' ']) {
    await assert.rejects(lines(table.history({ where })), { code: 'usage' });
  }

  assert.deepEqual(await table.get(2, { at: '2024-01-02' }), ink);
  assert.equal(await table.get({ id: 2 }), undefined);
  assert.deepEqual(await table.get(2, { afterLoad: 2 }), ink);

  const ends = async (every, from, to) =>
    (await table.show({ every, from, to, key: 1 }).toArray()).map((row) => row.period_end);
  assert.deepEqual(await ends('week', '2024-01-07', '2024-01-20'), ['2024-01-07', '2024-01-14']);
  assert.deepEqual(await ends('quarter', '2023-12-01', '2024-06-30'), ['2024-03-31', '2024-06-30']);
  assert.deepEqual(await ends('year', '2024-01-01', '2024-12-30'), []);
  await assert.rejects(ends('day', '1990-01-01', '2024-01-01'), { code: 'limit' });

  const events = [{ id: 1, seen: '2024-01-04' }];
  for (const options of [{}, { asStated: true }]) {
    const joined = store.join(events, 't', { time: 'seen', withTimes: true, ...options });
    assert.deepEqual(await lines(joined), ['1,2024-01-04,pen,1,2024-01-01 00:00:00']);
  }

  await store.execute("create table clicks as select 1 as id, date '2024-01-04' as seen");
  const join = (options) => store.join('table:clicks', 't', { time: 'seen', ...options });
  const past = { afterLoad: 2 };
  for (const read of [
    table.history({ beliefs: true }),
    table.history({ statements: true, ...past }),
    table.show({ every: 'day', from: '2024-01-01', to: '2024-02-01', where: 'id = 1', ...past }),
    table.changes({ sinceLoad: 1, ...past }),
    table.diff({ from: '2024-01-01', ...past }),
    table.restated({ sinceLoad: 1, ...past }),
    table.rate('table:clicks', { time: 'seen', ...past }),
    store.timeline(['t', 't'], past),
    store.sql('select * from t_current', past),
    join({ asKnown: true, maxAge: '1d' }),
    join({ asStated: true, withTimes: true, ...past }),
  ]) {
    const query = await read.sql();
    assert.ok(depthOfSelects(query, { backslashEscapes: engineName === 'bigquery' }) <= 5, query);
    // The printed query gives the same rows. Trino may refuse one this long, as it cannot use work tables.
    if (engineName === 'duckdb') assert.deepEqual(await lines(store.sql(query)), await lines(read));
  }
});

test('max-age counts an extract only for the keys that it covers', async (t) => {
  const { store, extract } = await opened(t);
  const [east, west] = ['east', 'west'].map((branch) => ({ branch, id: 1, v: branch }));
  await extract('t', 1, [east, west], { key: ['branch', 'id'], scope: 'branch' });
  await extract('t', 5, [east]);
  const events = [east, west].map(({ branch }) => ({ branch, id: 1, seen: '2024-01-06' }));
  const found = await lines(store.join(events, 't', { time: 'seen', maxAge: '1d' }));
  assert.deepEqual(found.sort(), ['east,1,2024-01-06,east', 'west,1,2024-01-06,']);
});

test('reads name amendments and undos as such, and an undo of several loads once', async (t) => {
  const { store, extract, notices } = await opened(t);
  for (const day of [1, 2, 3]) await extract('t', day, [{ id: 1, v: day }], { key: 'id' });
  const table = store.table('t');
  await store.tag('filed');
  await table.undo({ to: 1 });
  await table.amend({ key: 1, from: '2024-01-03', to: '2024-01-04', set: { v: 9 } });

  const moves = await store.explain('select max(v) as most from t_history', { since: 'filed' }).toArray();
  assert.deepEqual(
    moves.map((move) => [move.old, move.new, move.load_id, move.action].join()),
    ['3,1,2,undo', '1,9,4,amend'],
  );
  assert.match(moves[0].source, / and 1 later load$/);
  const restated = await table.restated({ since: 'filed' }).toArray();
  assert.deepEqual(
    restated.map((row) => [row.old, row.new, row.load_id, row.action].join()),
    ['2,1,2,undo', '3,9,4,amend'],
  );

  const joined = (options) => store.join([{ id: 1, seen: '2024-01-03' }], 't', { time: 'seen', ...options });
  for (const read of [
    table.restated({ since: 'filed' }),
    table.changes({ since: 'filed' }),
    joined({ asKnown: true, maxAge: '1d' }),
  ]) {
    assert.ok(depthOfSelects(await read.sql(), { backslashEscapes: engineName === 'bigquery' }) <= 5);
  }
  const found = (options) => lines(joined(options));
  assert.deepEqual([await found({}), await found({ asStated: true })], [['1,2024-01-03,9'], ['1,2024-01-03,1']]);
  assert.deepEqual(await found({ asKnown: true }), ['1,2024-01-03,']);
  assert.match(notices.join('\n'), /t has amendments.*\n.*nothing was known of it at the time of 1 event.*--as-stated/);
});

test('params are bound as values, and only to marks outside quotes and comments', async (t) => {
  const { store, extract } = await opened(t);
  const name = "o'brien \\' ? --";
  await extract('t', 1, [{ id: 1, name }], { key: 'id', timezone: 'Asia/Tokyo' });
  const query = "select id, '?' as mark, 1-? as two from t_history where name = ? and valid_from = ? /* ? */ and ?";
  const params = [-1, name, new Date('2023-12-31T15:00:00Z'), true];
  for (const known of [{}, { afterLoad: 1 }])
    assert.deepEqual(await lines(store.sql(query, { params, ...known })), ['1,?,2']);
  await assert.rejects(lines(store.sql(query, { params: [1] })), { code: 'usage', message: /4 \? marks/ });
  await assert.rejects(lines(store.sql('select ?', { params: [{}] })), { code: 'usage', message: /params\[0\]/ });
});
