import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { check } from '../support/scenarios.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

const OPEN = '2999-12-31 23:59:59';
const day = (number) => `2024-01-${String(number).padStart(2, '0')} 00:00:00`;
const dbt = (name) => fileURLToPath(new URL(`../fixtures/dbt/${name}.csv`, import.meta.url));
const withoutBudget = (rows) => rows.map((row) => row.split(',').toSpliced(5, 1).join(','));

/** dbt's own versions, less its marks of deletion, as `history` would print them. */
function versionsIn(name) {
  const [, ...rows] = readFileSync(dbt(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(','));
  const end = (time) => (!time || time.startsWith('9999') ? OPEN : time);
  return rows.filter((row) => row[11] !== 'True').map((row) => [...row.slice(0, 6), row[9], end(row[10])].join(','));
}

async function assertCarriesOn(table) {
  const before = await lines(table.history());
  const next = await table.load(dbt('source_day4'), { asOf: day(6) });
  assert.deepEqual([next.delivery, next.new, next.changed, next.removed, next.unchanged], ['extract', 0, 0, 0, 6]);
  assert.deepEqual(await lines(table.history()), before);
}

for (const name of ['snapshot_check_invalidate', 'snapshot_check_new_record_valid_to_current']) {
  test(`dbt's ${name} is taken as it is, and the next load changes nothing`, () =>
    withStore({}, async (store, notices) => {
      const table = store.table('t', { key: 'id', time: 'updated_at' });
      const summary = await table.import(dbt(name), { from: 'dbt' });
      assert.deepEqual([summary.new, summary.merged, summary.repaired], [7, 0, 0]);
      assert.match(notices.at(-1), /dbt never closes a deleted row.*delivery: partial/);
      assert.deepEqual(withoutBudget(await lines(table.history())), withoutBudget(versionsIn(name)));
      assert.equal((await table.import(dbt(name))).status, 'skipped');
      await assertCarriesOn(table);
      await verified(store);
    }));
}

for (const [name, fault] of [
  ['snapshot_timestamp_invalidate', /id 5: 2024-01-01 08:00:00 to 2024-01-05 \S+ overlaps 2024-01-01 08:00:00 to open/],
  ['snapshot_timestamp_new_record', /id 4: 2024-01-05 \S+ to 2024-01-04 08:00:00 runs backward/],
]) {
  test(`dbt's ${name} is refused with its faults, and can be repaired`, () =>
    withStore({}, async (store) => {
      const table = store.table('t', { key: 'id', time: 'updated_at', track: ['segment', 'max_cpc'] });
      await assert.rejects(table.import(dbt(name)), { code: 'conflict', message: fault });
      await assert.rejects(lines(table.history()), { code: 'not_found' });
      const { merged, repaired } = await table.import(dbt(name), { repair: true });
      assert.deepEqual({ merged, repaired }, { merged: 1, repaired: 2 });
      assert.deepEqual(
        (await lines(table.history())).filter((line) => /^[45],/.test(line)),
        [
          '4,enterprise,40,2024-01-01 08:00:00,2024-01-04 08:00:00',
          `4,enterprise,45,2024-01-04 08:00:00,${OPEN}`,
          `5,mid,50,2024-01-01 08:00:00,${OPEN}`,
        ],
      );
      await assertCarriesOn(table);
    }));
}

test("another tool's columns, inclusive ends and a source's own mark of deletion", () =>
  withStore({ timezone: 'Asia/Tokyo' }, async (store, notices) => {
    const table = store.table('t', { key: 'id', deleted: 'gone', ignore: 'surrogate' });
    const rows = [
      [1, 'a', false, '2024-01-01', '2024-01-01'],
      [1, 'b', false, '2024-01-02', '2024-01-03'],
      [1, 'b', false, '2024-01-04', '2024-01-04'],
      [1, 'b', true, '2024-01-05', '9999-12-31'],
      [2, 'c', false, '2024-01-01', '2024-01-02'],
      [2, 'c', false, '2024-01-09', '2099-12-31'],
    ].map(([id, v, gone, starts, ends], surrogate) => ({ surrogate, id, v, gone, starts, ends }));
    const options = { validFrom: 'starts', validTo: 'ends' };
    await assert.rejects(table.import(rows), { code: 'not_found', message: /no column valid_from.*`validFrom`/ });
    await assert.rejects(table.import([{ ...rows[0], starts: null }, rows[1]], options), /1 row has no start/);
    assert.equal((await table.import(rows.slice(1), { ...options, dryRun: true })).empty, 1);
    const inclusive = rows.map((row) => ({ ...row, ends: `${row.ends} 23:59:59` }));
    await table.import(inclusive, { ...options, dryRun: true });
    assert.match(notices.at(-1), /--close-gaps 1s/);

    const { merged, empty, rows: read } = await table.import(rows, { ...options, closeGaps: '1d' });
    assert.deepEqual({ merged, empty, read }, { merged: 1, empty: 0, read: 6 });
    assert.deepEqual(await lines(table.history()), [
      `1,a,${day(1)},${day(2)}`,
      `1,b,${day(2)},${day(5)}`,
      `2,c,${day(1)},${day(2)}`,
      `2,c,${day(9)},${OPEN}`,
    ]);
    assert.equal((await extract(table, 10, [{ id: 2, v: 'c' }])).unchanged, 1);
  }));

test("dlt's bookkeeping is left out, and an erased key stays out", () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    await extract(
      table,
      9,
      [1, 2].map((id) => ({ id, v: 'b' })),
    );
    await table.erase(2);
    const row = (id, from, to) => ({
      ...{ _dlt_valid_from: `${day(from)}+00:00`, _dlt_valid_to: to && `${day(to)}+00:00` },
      ...{ id, v: 'a', _dlt_id: `${id}${from}`, _dlt_load_id: '1.5' },
    });
    await table.import([row(1, 1, null), row(2, 5, 3)]);
    assert.deepEqual(await lines(table.history()), [`1,a,${day(1)},${day(9)}`, `1,b,${day(9)},${OPEN}`]);
  }));

test("an import that would change today's state of a loaded table is refused, and any other is taken", () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    const version = (id, v, from, to) => [{ id, v, valid_from: day(from), valid_to: to ? day(to) : OPEN }];
    const refused = (rows, fate) =>
      assert.rejects(table.import(rows), { code: 'guard', message: new RegExp(`1 key \\(${fate}\\).*rireki amend t`) });
    await extract(table, 1, [{ id: 1, v: 'a' }]);
    await extract(table, 5, [{ id: 1, v: 'a' }]);
    await refused(version(1, 'b', 2, 5), 'id 1 would be removed');
    await refused(version(1, 'b', 6), 'id 1 would get other values');
    await refused(version(2, 'b', 6), 'id 2 would be added');
    assert.deepEqual(await lines(table.history()), [`1,a,${day(1)},${OPEN}`]);

    await table.import([
      ...version(1, 'b', 2, 4),
      ...version(1, 'a', 6),
      ...version(2, 'b', 2),
      ...version(3, 'b', 6, 7),
    ]);
    await extract(table, 9, [{ id: 1, v: 'c' }], { delivery: 'partial' });
    await table.import(version(1, 'd', 7, 8));
    assert.deepEqual(await lines(table.show()), ['1,c']);
    await table.import(version(1, 'e', 10), { force: true });
    assert.deepEqual(await lines(table.show()), ['1,e']);
  }));

const days = fc.integer({ min: 1, max: 7 });
const intervals = fc.record({
  id: fc.integer({ min: 1, max: 12 }),
  v: fc.constantFrom('a', 'b'),
  from: days,
  to: fc.oneof({ weight: 4, arbitrary: days }, fc.constant(Infinity)),
  isDeleted: fc.nat(5).map((draw) => draw === 0),
});

/** The documented rule, day by day. */
function valueOn(rows, id, time) {
  const rank = ({ from, to, isDeleted, v }) => [from, Math.min(to, 9), Number(!isDeleted), v].join();
  const covering = rows.filter((row) => row.id === id && row.from <= time && time < row.to);
  const winner = covering.sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).at(-1);
  return winner && !winner.isDeleted ? winner.v : undefined;
}

test('whatever the intervals, a repaired import shows at every instant the row that the rule names', () =>
  withStore({}, (store) => {
    let tables = 0;
    return check(
      { duckdb: 8, postgres: 4, other: 1 },
      fc.array(intervals, { minLength: 40, maxLength: 40 }),
      async (rows) => {
        const table = store.table(`t${++tables}`, { key: 'id' });
        const snapshot = rows.map(({ id, v, from, to, isDeleted }) => ({
          ...{ id, v, dbt_is_deleted: isDeleted ? 'True' : 'False' },
          ...{ dbt_valid_from: day(from), dbt_valid_to: to === Infinity ? null : day(to) },
        }));
        await table.import(snapshot, { repair: true });
        const history = await table.history().toArray();
        for (const { id } of rows) {
          for (let time = 0; time <= 8; time++) {
            const held = history.filter(
              (row) => row.id === id && row.valid_from <= day(time) && day(time) < row.valid_to,
            );
            assert.equal(held[0]?.v, valueOn(rows, id, time), `id ${id} on day ${time}`);
          }
        }
      },
    );
  }));
