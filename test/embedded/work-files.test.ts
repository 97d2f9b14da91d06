import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith } from '../support/database.ts';
import { parquetOf } from '../support/deliveries.ts';
import { extract, lines, verified } from '../support/stores.ts';

/** Gives `work` a store in a folder whose name DuckDB could take for a pattern or a partition, and what it has staged. */
async function withTracedStore(options, work) {
  const folder = join(folderWith(), "id=7 [it's]");
  mkdirSync(folder);
  const staged = [];
  const onSql = ({ step, sql }) => step === 'stage incoming' && staged.push(/^\s*copy/.test(sql) ? 'file' : 'table');
  const store = await open(join(folder, 'h.duckdb'), { ...options, onSql });
  try {
    await work(store, { folder, staged });
  } finally {
    await store.close();
  }
}

test('a first load keeps the extreme values of every type', () =>
  withTracedStore({}, async (store, { staged }) => {
    const file = await parquetOf(`
      select * from (values
        (-9223372036854775808, 'a' || chr(0) || chr(65279), 'nan'::double, -99999999999999999999999999999999999.999,
          'infinity'::date, '-infinity'::timestamp, '0001-01-01 00:00:00.000001+00'::timestamptz, '\\x00\\xff'::blob, [1], true),
        (9223372036854775807, '', '-0.0', 0.001, '0044-03-15 (BC)', '294000-01-01', 'infinity', '', [], null),
        (0, null, 5e-324, null, null, null, null, null, null, false)
      ) as t (id, word, ratio, amount, day, moment, instant, bytes, list, flag)`);
    await extract(store.table('t', { key: 'id' }), 1, file);
    assert.deepEqual(staged, ['file']);
    const shown = 'id, word, ratio, amount, day, moment, instant, bytes, list, flag';
    const asText = (table) =>
      lines(store.sql(`select cast(columns(*) as varchar) from (select ${shown} from ${table} order by id)`));
    assert.deepEqual(await asText('t_current'), await asText(`'${file}'`));
    assert.equal((await extract(store.table('t'), 2, file)).unchanged, 3);
    await verified(store);
  }));

for (const [kind, condition, rowsInGroup, least] of [
  ['even', 'true', 262_144, 122_880],
  ['uneven', 'i % 1000 <> 7', 333_333, 60_000],
]) {
  test(`a first load of ${kind} row groups leaves no scraps, which a checkpoint would have to join`, () =>
    withTracedStore({}, async (store) => {
      const file = await parquetOf(`select i as id from range(800000) as t (i) where ${condition}`, 'rows.parquet', {
        rowsInGroup,
      });
      await extract(store.table('t', { key: 'id' }), 1, file);
      const sizes = await lines(
        store.sql(`
          select sum(count) from pragma_storage_info('latest_t') where column_path = '[0]'
          group by row_group_id order by row_group_id`),
      );
      assert.ok(sizes.length > 5 && sizes.slice(0, -1).every((size) => Number(size) >= least), String(sizes));
    }));
}

test('no work file outlasts its load, whether that is taken or refused', () =>
  withTracedStore({}, async (store, { folder, staged }) => {
    const others = () => readdirSync(folder).filter((name) => !/^h\.duckdb(\.wal)?$/.test(name));
    const rivals = [1, 2].map((v) => ({ id: 1, v }));
    await assert.rejects(extract(store.table('t', { key: 'id' }), 1, rivals), { code: 'conflict' });
    assert.deepEqual(others(), []);
    await extract(store.table('t', { key: 'id' }), 1, [rivals[0], rivals[0]]);
    assert.deepEqual([others(), staged], [[], ['file', 'file', 'file']]);
    assert.deepEqual(await lines(store.sql('select id, v from t_history')), ['1,1']);
  }));

test('the work files of a dead process are cleared, and nothing else', async () => {
  const folder = join(folderWith(), 'h.duckdb.rireki');
  mkdirSync(folder);
  for (const name of ['rireki_work_1', 'mine.txt']) writeFileSync(join(folder, name), '');
  const store = await open(folder.replace(/\.rireki$/, ''));
  await store.table('t', { key: 'id', time: 'at' }).load([{ id: 1, at: '2024-01-01' }], { delivery: 'changes' });
  await store.close();
  assert.deepEqual(readdirSync(folder), ['mine.txt']);
});

test('a first load goes on without work files if their folder cannot be made', () =>
  withTracedStore({}, async (store, { folder, staged }) => {
    writeFileSync(join(folder, 'h.duckdb.rireki'), 'mine');
    assert.equal((await extract(store.table('t', { key: 'id' }), 1, [{ id: 1 }])).new, 1);
    assert.deepEqual([staged, readFileSync(join(folder, 'h.duckdb.rireki'), 'utf8')], [['table'], 'mine']);
  }));

test('rows too long for a work file within the memory limit go to a work table', () =>
  withTracedStore({ memoryLimit: '250MB' }, async (store, { staged }) => {
    const rows = 'select i as id, repeat(md5(i::varchar), 50) as note from range(120000) as t (i)';
    const file = await parquetOf(rows, 'long.parquet', { rowsInGroup: 2048 });
    await extract(store.table('t', { key: 'id' }), 1, file);
    assert.deepEqual(staged, ['file', 'table']);
    const counted = 'select count(*) from t_current where note = repeat(md5(id::varchar), 50)';
    assert.deepEqual(await lines(store.sql(counted)), ['120000']);
  }));
