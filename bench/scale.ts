import assert from 'node:assert/strict';
import { dateOf, onDuckDb, tableOn, writeExtract } from './data.ts';
import { assertHolds, DEFINITION, load, loading } from './histories.ts';
import { firstAndDaily } from './loads.ts';
import { type Bench, medians, ratio, type Timing } from './measure.ts';

/** One change each for 1,000 keys, spread evenly over the table. */
async function writeChanges(folder: string, keys: number): Promise<string> {
  const path = `${folder}/changes${keys}.parquet`;
  const changed = `id * ${keys / 1000} as id, max_cpc + 1000 as max_cpc, timestamp '2024-02-01' as updated_at`;
  await onDuckDb(':memory:', `copy (select * replace (${changed}) from (${tableOn(1, 1000)})) to '${path}'`);
  return path;
}

async function fewChanges({ folder, quick, record }: Bench, keys: number): Promise<void> {
  const fewKeys = keys / 100;
  const [small, database] = [`${folder}/small.duckdb`, `${folder}/changed.duckdb`];
  await load(small, await writeExtract(folder, 1, fewKeys), ...DEFINITION);
  const [intoFew, intoMany] = (await medians(quick ? 1 : 3, [
    loading(database, small, await writeChanges(folder, fewKeys), '--changes'),
    loading(database, `${folder}/daily.duckdb`, await writeChanges(folder, keys), '--changes'),
  ])) as [Timing, Timing];
  assert.deepEqual(await onDuckDb(database, 'select count(*) from t_current where max_cpc >= 1000'), [['1000']]);
  const work = `1,000 changes into ${keys.toLocaleString('en-US')} keys, against ${fewKeys.toLocaleString('en-US')}`;
  record(ratio(work, intoMany, intoFew, 2));
}

async function underLimit({ folder, quick, record }: Bench): Promise<void> {
  const rows = quick ? 30_000 : 30_000_000;
  const database = `${folder}/limited.duckdb`;
  for (const [day, work] of [
    [1, 'First load'],
    [2, 'Daily extract'],
  ] as const) {
    const file = await writeExtract(folder, day, rows);
    const { seconds, megabytes } = await load(database, file, ...DEFINITION, '--memory-limit', '1GB');
    const detail = `the process peaked at ${megabytes.toFixed(0)} MB`;
    record({
      work: `${work}, ${rows.toLocaleString('en-US')} rows, \`--memory-limit 1GB\``,
      value: seconds,
      unit: 's',
      detail,
    });
  }
  await assertHolds(database, 2, rows);
}

/** The same table with a UUID, as text, for its key, and its rows in another order each day. */
async function inNoOrder({ folder, record }: Bench, rows: number): Promise<void> {
  const database = `${folder}/unordered.duckdb`;
  const withUuids = (day: number) =>
    `select * replace (md5(id::text)::uuid::text as id) from (${tableOn(day, rows)}) as t order by hash(t.id, ${day})`;
  for (const day of [1, 2]) {
    const file = `${folder}/uuids_${dateOf(day)}.parquet`;
    await onDuckDb(':memory:', `copy (${withUuids(day)}) to '${file}'`);
    const { seconds, megabytes } = await load(database, file, ...DEFINITION, '--memory-limit', '1GB');
    const what = `${rows.toLocaleString('en-US')} UUID keys in no order, \`--memory-limit 1GB\``;
    const work = `${day === 1 ? 'First load' : 'Daily extract'}, ${what}`;
    record({ work, value: megabytes, unit: 'MB', atMost: 1250, detail: `${seconds.toFixed(1)} s` });
    const digest = 'select count(*), sum(hash(id, email, status, max_cpc, created_on)) from';
    const [found, expected] = await onDuckDb(database, `${digest} t_current union all ${digest} '${file}'`);
    assert.deepEqual(found, expected);
  }
}

export async function run(bench: Bench): Promise<void> {
  const keys = bench.quick ? 100_000 : 10_000_000;
  const { first, daily } = await firstAndDaily(bench, keys, 'parquet', bench.quick ? 1 : 3, 0.9);
  bench.record({ work: 'Peak memory of that daily extract', value: daily.megabytes, unit: 'MB', atMost: 600 });
  bench.record({ work: 'Peak memory of that first load', value: first.megabytes, unit: 'MB', atMost: 1000 });
  await fewChanges(bench, keys);
  await inNoOrder(bench, keys);
  await underLimit(bench);
}
