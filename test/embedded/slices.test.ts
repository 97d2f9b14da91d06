import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { cutsBetweenSlices } from '../../src/engines/duckdb/slices.ts';
import { DuckDbWorkspace } from '../../src/engines/duckdb/workspace.ts';
import { open } from '../../src/index.ts';
import { raw } from '../../src/sql/fragment.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { embedded, parquetOf } from '../support/deliveries.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

/** The smallest row group that DuckDB writes. */
const GROUP = 2048;

test('rows are cut into slices only where few row groups span the cut', async (t) => {
  const workspace = await embedded.workspace();
  t.after(() => workspace.close());
  function cuts(value, { rows = 40, expectedRows = rows } = {}) {
    const rowGroups = raw(`
      select min(${value}) as lowest, max(${value}) as highest, count(*) as row_count from range(${rows}) as t (i) group by i // 5`);
    return cutsBetweenSlices(workspace, { rowGroups, columns: 1, expectedRows }, 10);
  }
  assert.deepEqual(await cuts('i'), ['10', '20', '30']);
  assert.deepEqual(await cuts('39 - i'), ['10', '20', '30']);
  assert.deepEqual(await cuts('case when i >= 5 then i end'), ['15', '25', '35']);
  assert.deepEqual(await cuts('case when i >= 15 then i end'), []);
  assert.deepEqual(await cuts('i % 5 * 8 + i // 5'), []);
  assert.deepEqual(await cuts('case when i < 20 then i when i % 5 = 0 then 0 else i end'), []);
  assert.deepEqual(await cuts('7'), []);
  assert.deepEqual(await cuts('i', { expectedRows: 19 }), []);
  assert.equal((await cuts('i', { rows: 3200 })).length, 31);
  assert.equal((await cuts('i', { rows: 500_000 })).length, 31);
});

const fileOf = (query, name, folder) => parquetOf(query, name, { folder, rowsInGroup: GROUP });

async function csvOf(query) {
  const path = join(folderWith(), 'rows.csv');
  await embedded.write(raw(`copy (${query}) to '${path}'`));
  return path;
}

/** Each day has keys below and above the first day's, lacks some and changes some. The third has one row twice. */
function rowsOn(day, keyColumns, size) {
  const repeated = day === 3 ? `union all select ${size / 2 + 1}` : '';
  return `
    select ${keyColumns}, case when i % 50 = 0 then ${day} else 0 end as v
    from (select * from range(${20 - 2 * day}, ${size + 2 * day}) ${repeated}) as t (i) where i % 90 <> ${day + 70} order by i`;
}

/** Loads three days, the second of them late. Gives the counts, a digest of the history and the slices of each day. */
async function threeDays(key, filesOn) {
  const [counts, slices] = [[], []];
  const onSql = ({ step }) => {
    if (step === 'add to narrowed') slices[slices.length - 1]++;
  };
  const store = await open(freshDatabase(), { onSql });
  try {
    const table = store.table('t', { key });
    for (const day of [1, 3, 2]) {
      slices.push(0);
      const summary = await extract(table, day, await filesOn(day), { together: true });
      counts.push([summary.rows, summary.new, summary.changed, summary.removed, summary.unchanged]);
    }
    await verified(store);
    const history = await lines(store.sql('select count(*), cast(sum(hash(h)) as varchar) from t_history as h'));
    return { result: { counts, history }, slices };
  } finally {
    await store.close();
  }
}

const inSlicesOf = (t, rows) =>
  t.mock.method(DuckDbWorkspace.prototype, 'cutsBetweenSlices', function (slicing) {
    return cutsBetweenSlices(this, slicing, rows);
  });

async function assertSlicedAlike(t, key, filesOn) {
  inSlicesOf(t, Number.POSITIVE_INFINITY);
  const whole = await threeDays(key, filesOn);
  inSlicesOf(t, GROUP);
  const sliced = await threeDays(key, filesOn);
  assert.deepEqual(whole.slices, [0, 0, 0]);
  assert.ok(
    sliced.slices.slice(1).every((count) => count >= 2),
    `slices: ${sliced.slices}`,
  );
  assert.deepEqual(sliced.result, whole.result);
}

for (const [name, key, keyColumns] of [
  ['an integer', 'id', 'i::integer as id'],
  ['a text', 'id', `'it''s é' || lpad(i::varchar, 6, '0') as id`],
  ['a UUID', 'id', `lpad(i::varchar, 32, '0')::uuid as id`],
  ['a decimal', 'id', '(i / 100 - 30)::decimal(12,2) as id'],
  ['a date', 'id', `date '2000-01-01' + i::integer as id`],
  ['a time that may be null', ['ts', 'id'], `case when i > 22 then to_timestamp(i // 2 * 1.001) end as ts, i as id`],
]) {
  test(`an extract compared in slices gives the same history, when its key starts with ${name}`, (t) =>
    assertSlicedAlike(t, key, (day) => fileOf(rowsOn(day, keyColumns, 4 * GROUP))));
}

test('the parts of an extract are sliced together, in whatever order they are named', (t) =>
  assertSlicedAlike(t, 'id', async (day) => {
    const [folder, rows] = [folderWith(), rowsOn(day, 'i as id', 4 * GROUP)];
    await fileOf(`select * from (${rows}) where id >= 4000`, 'a.parquet', folder);
    await fileOf(`select * from (${rows}) where id < 4000`, 'b.parquet', folder);
    return join(folder, '*.parquet');
  }));

test('a CSV file is sliced by the row groups of its work table', (t) =>
  assertSlicedAlike(t, 'id', (day) => csvOf(rowsOn(day, 'i as id', 130_000))));

test('a file in no order is compared in one piece', async (t) => {
  inSlicesOf(t, GROUP);
  const { slices } = await threeDays('id', (day) => fileOf(rowsOn(day, 'md5(i::varchar) as id', 4 * GROUP)));
  assert.deepEqual(slices, [0, 0, 0]);
});

test('an extract compared in slices is still refused for a missing key, or for two rows of one key', async (t) => {
  const sliced = inSlicesOf(t, GROUP);
  const rows = `select i as id, 1 as v from range(${4 * GROUP}) as t (i)`;
  await withStore({ tables: { t: { key: 'id' } } }, async (store) => {
    const loadWith = async (day, more) => extract(store.table('t'), day, await fileOf(rows + more));
    await loadWith(1, '');
    await assert.rejects(loadWith(2, ' union all select null, 1'), /1 row has no key/);
    await assert.rejects(loadWith(2, ' union all select 10, 2'), { code: 'conflict' });
  });
  for (const { result } of sliced.mock.calls) assert.ok((await result).length >= 3);
  assert.equal(sliced.mock.callCount(), 2);
});
