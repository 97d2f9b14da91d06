import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';

const stores = [];
after(() => Promise.all(stores.map((store) => store.close())));

async function newStore(options) {
  const store = await open(freshDatabase(), options);
  stores.push(store);
  return store;
}

/** Makes `app`, a table of the store's own database, hold these rows of id, cpc and a time. */
async function setApp(store, rows, { time = 'updated_at' } = {}) {
  const selects = rows.map(
    ([id, cpc, at]) => `select ${id} as id, ${cpc} as cpc, cast(${at && `'${at}'`} as date) as ${time}`,
  );
  await store.execute('drop table if exists app');
  await store.execute(`create table app as ${selects.join(' union all ')}`);
}

async function outcomesOf(loading) {
  const outcomes = [];
  for await (const outcome of loading) outcomes.push(outcome);
  return outcomes;
}

const statuses = async (loading) =>
  (await outcomesOf(loading)).map(({ status, asOf, error }) => `${status} ${asOf?.slice(0, 10) ?? error.message}`);

const day = (time) => time.slice(5, 10);
const versions = async (table) =>
  (await table.history().toArray()).map((row) => `${row.id} ${row.cpc} ${day(row.valid_from)} ${day(row.valid_to)}`);

test('a table and a query of the same database are loaded in place', async () => {
  const store = await newStore();
  await setApp(store, [
    [1, 30, '2024-01-01'],
    [2, 40, '2024-01-02'],
  ]);
  const bids = store.table('bids', { key: 'id', time: 'updated_at' });
  const first = await bids.load('table:app');
  assert.equal(first.source, 'table:app');
  assert.ok(Math.abs(Date.parse(`${first.asOf.replace(' ', 'T')}Z`) - Date.now()) < 600_000, first.asOf);
  await bids.load("query:select id, cpc * 2 as cpc, date '2024-01-03' as updated_at\nfrom app; -- doubled");
  assert.deepEqual(await versions(bids), [
    '1 30 01-01 01-03',
    '1 60 01-03 12-31',
    '2 40 01-02 01-03',
    '2 80 01-03 12-31',
  ]);
});

describe('a source with since', () => {
  const settings = (source) => ({ key: 'id', source: { table: 'app', since: 'updated_at', ...source } });

  test('reads only recent rows, finds deletes in an extract, and goes back with an undo', async () => {
    const store = await newStore();
    const bids = store.table('bids', settings({ overlap: '1d' }));
    const load = async (options) => {
      const { delivery, rows, changed, removed, new: added } = await bids.load(undefined, options);
      return [delivery, rows, added, changed, removed];
    };
    const [old, future] = [
      [1, 10, '2024-01-01'],
      [9, 90, '2199-01-01'],
    ];
    await setApp(store, [old, [2, 20, '2024-01-02'], [3, 30, '2024-01-10'], future]);
    assert.deepEqual(await load(), ['extract', 4, 4, 0, 0]);

    const recent = [[3, 31, '2024-01-20'], [4, 40, '2024-01-09'], [5, 50, null], future];
    await setApp(store, [[1, 11, '2024-01-08'], ...recent]);
    assert.deepEqual(await load(), ['partial', 4, 2, 1, 0]);
    assert.deepEqual(await load(), ['partial', 3, 0, 0, 0]);
    assert.deepEqual(await load({ delivery: 'extract' }), ['extract', 5, 0, 1, 1]);
    const marks = await store.sql('select source_position from rireki_loads order by load_id').toArray();
    assert.deepEqual(
      marks.map((row) => JSON.parse(row.source_position).updated_at),
      ['2024-01-10', '2024-01-20', '2024-01-20', '2024-01-20'],
    );

    for (let undone = 0; undone < 3; undone++) await bids.undo();
    assert.deepEqual(await load(), ['partial', 4, 2, 1, 0]);
  });

  test('on a number, finds a row that committed late within the overlap, and warns if there is none', async () => {
    const notices = [];
    const store = await newStore({ onNotice: (notice) => notices.push(notice) });
    const rows = (...ids) => ids.map((id) => [id, 10, '2024-01-01']);
    const load = (overlap) => store.table('bids', settings({ since: 'id', overlap })).load();
    await setApp(store, rows(1, 30));
    await load('10');
    await setApp(store, rows(1, 19, 20, 30));
    assert.deepEqual([(await load('0')).new, (await load('10')).new], [0, 1]);
    assert.doesNotMatch(notices.join(), /overlap/);
    await load();
    assert.match(notices.join(), /`since: id` has no `overlap`/);
  });

  test('is refused where it cannot work', async () => {
    const store = await newStore();
    await setApp(store, [[1, 10, '2024-01-01']]);
    for (const [source, message] of [
      [{ since: 'changed_at' }, /no column changed_at, which `since` names/],
      [{ since: 'id', overlap: '1h' }, /For a number, give it as a number/],
      [{ table: undefined, query: "select id, 'x' as updated_at from app" }, /a time or a number is needed/],
      [{ since: undefined, overlap: '1h' }, /`overlap` needs `since`/],
      [{ table: undefined, files: 'a.csv' }, /`since` is for a `table` or a `query`/],
      [{ as_of: 'updated_at' }, /does not go with an as-of column/],
    ]) {
      await assert.rejects(store.table('bids', settings(source)).load(), { name: 'RirekiError', message });
    }
  });
});

describe('an as-of column', () => {
  const COPIES = [
    [1, 30, '2024-01-02'],
    [1, 10, '2024-01-01'],
    [2, 20, '2024-01-01'],
    [1, 30, '2024-01-03'],
  ];
  const csv = (rows) => `id,cpc,copied_on\n${rows.map((row) => `${row.join()}\n`).join('')}`;

  test("makes an extract of each of a table's copies, and takes again only those that changed", async () => {
    const store = await newStore();
    await setApp(store, COPIES, { time: 'copied_on' });
    const bids = store.table('bids', { key: 'id', source: { table: 'app', as_of: 'copied_on' } });
    assert.deepEqual(await statuses(bids.loadEach()), ['loaded 2024-01-01', 'loaded 2024-01-02', 'loaded 2024-01-03']);
    assert.deepEqual(await bids.show().toArray(), [{ id: 1, cpc: 30 }]);
    await setApp(store, [[2, 20, '2024-01-02'], ...COPIES.toReversed()], { time: 'copied_on' });
    assert.deepEqual(await statuses(bids.loadEach()), [
      'skipped 2024-01-01',
      'loaded 2024-01-02',
      'skipped 2024-01-03',
    ]);
    assert.deepEqual(await versions(bids), ['1 10 01-01 01-02', '1 30 01-02 12-31', '2 20 01-01 01-03']);
  });

  test('does the same for files, and is remembered', async () => {
    const folder = folderWith({
      'first.csv': csv(COPIES.slice(0, 3)),
      'overlapping.csv': 'cpc,copied_on,id\n30,2024-01-02,1\n',
      'undated.csv': csv([
        [1, 99, '2024-01-09'],
        [2, 99, ''],
      ]),
      'next.csv': csv([
        [1, 30, '2024-01-02'],
        [1, 40, '2024-01-03'],
      ]),
      'plain_2024-01-04.csv': 'id,cpc\n1,50\n',
    });
    const files = (...names) => names.map((name) => join(folder, `${name}.csv`));
    const store = await newStore({ timezone: 'Asia/Tokyo' });
    const bids = store.table('bids', { key: 'id' });
    const asOfColumn = 'Copied On';
    const [refused, ...loaded] = await statuses(
      bids.loadEach(files('first', 'overlapping', 'undated'), { asOfColumn }),
    );
    assert.match(refused, /^refused .*undated.csv: copied_on is empty in 1 row/);
    assert.deepEqual(loaded, ['loaded 2024-01-01', 'loaded 2024-01-02']);
    assert.deepEqual(await statuses(bids.loadEach(files('plain_2024-01-04', 'next'))), [
      'skipped 2024-01-02',
      'loaded 2024-01-03',
      'loaded 2024-01-04',
    ]);
    const history = [
      '1 10 01-01 01-02',
      '1 30 01-02 01-03',
      '1 40 01-03 01-04',
      '1 50 01-04 12-31',
      '2 20 01-01 01-02',
    ];
    assert.deepEqual(await versions(bids), history);

    await assert.rejects(bids.load(files('next')[0]), { code: 'usage', message: /2 deliveries/ });
    await assert.rejects(bids.load(files('plain_2024-01-04')[0], { asOfColumn }), { message: /no column Copied On/ });
    await assert.rejects(bids.load(files('next')[0], { asOfColumn, asOf: '2024-01-05' }), { code: 'usage' });
  });
});
