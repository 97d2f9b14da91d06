import assert from 'node:assert/strict';
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { dateOf, onDuckDb } from './data.ts';
import { load, loading, reset } from './histories.ts';
import { type Bench, type Figure, medians, ratio, type Timing, timeRireki } from './measure.ts';

type Pair = [Timing, Timing];

const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);
const csvOf = (rows: (string | number)[][]) => `${rows.map((row) => row.join(',')).join('\n')}\n`;
const peak = (work: string, { megabytes, seconds }: Timing, atMost?: number): Figure => ({
  work,
  value: megabytes,
  unit: 'MB',
  atMost,
  detail: `${seconds.toFixed(2)} s`,
});

async function listedColumns({ folder, quick, record }: Bench): Promise<void> {
  const names = upTo(100).map((at) => `column_${at}`);
  const [file, config, database] = [`${folder}/row.csv`, `${folder}/listed.yaml`, `${folder}/listed.duckdb`];
  writeFileSync(
    file,
    csvOf([
      ['id', ...names],
      [1, ...names],
    ]),
  );
  const columns = Object.fromEntries(names.map((name) => [name, 'text']));
  writeFileSync(config, JSON.stringify({ tables: { t: { key: 'id', columns } } }));
  const timings = await medians(quick ? 1 : 5, [
    loading(database, undefined, file, '--key', 'id'),
    loading(database, undefined, file, '--config', config),
  ]);
  const [plain, listed] = timings as Pair;
  assert.deepEqual(await onDuckDb(database, 'select column_99 from t_current'), [['column_99']]);
  record(ratio('One row with 100 columns listed in the config, against none listed', listed, plain, 1.2));
}

/** Every row changes in a tenth of its columns each day, and the second day arrives after the third. */
async function lateAndWide({ folder, quick, record }: Bench): Promise<void> {
  const width = quick ? 40 : 1000;
  const columns = upTo(width - 1);
  const fileOf = (day: number) => {
    const rows = upTo(100).map((id) => [id, ...columns.map((at) => `v${id}_${at}_${at % 10 === id % 10 ? day : 0}`)]);
    const path = `${folder}/wide_${dateOf(day)}.csv`;
    writeFileSync(path, csvOf([['id', ...columns.map((at) => `column_${at}`)], ...rows]));
    return path;
  };
  const [before, database] = [`${folder}/before.duckdb`, `${folder}/wide.duckdb`];
  await load(before, fileOf(1), fileOf(3), '--key', 'id');
  const [late] = (await medians(quick ? 1 : 3, [loading(database, before, fileOf(2))])) as [Timing];
  const found = await onDuckDb(database, 'select column_7 from t_history where id = 7 order by valid_from');
  assert.deepEqual(found.flat(), ['v7_7_1', 'v7_7_2', 'v7_7_3']);
  const work = `A late extract of 100 rows of ${width.toLocaleString('en-US')} columns`;
  record({ work, value: late.seconds, unit: 's', atMost: 8 });
  record(peak('Peak memory of that late extract', late, 600));
}

/** The second load puts a change between every two of the first. */
async function restatedVersions({ folder, quick, record }: Bench): Promise<void> {
  async function restating(versions: number) {
    const database = `${folder}/versions${versions}.duckdb`;
    for (const odd of [0, 1]) {
      const rows = upTo(versions / 2).map((at) => [1, 2 * at + odd, 1_600_000_000 + 2 * at + odd]);
      writeFileSync(`${folder}/changes.csv`, csvOf([['id', 'v', 'at'], ...rows]));
      await load(database, `${folder}/changes.csv`, '--changes', '--key', 'id', '--time', 'at', '--time-unit', 's');
    }
    return () => timeRireki(['restated', 't', '--since-load', '1', '--format', 'csv', '--db', database]);
  }
  const versions = quick ? 100 : 10_000;
  const rivals = [await restating(10 * versions), await restating(versions)];
  const [many, few] = (await medians(quick ? 1 : 3, rivals)) as Pair;
  assert.ok(many.stdout.split('\n').length >= 5 * versions);
  record(
    ratio(
      `\`restated\` on one key's ${(10 * versions).toLocaleString('en-US')} versions, against a tenth`,
      many,
      few,
      10,
    ),
  );
}

async function largeCells({ folder, quick, record }: Bench): Promise<void> {
  const [file, database, out] = [`${folder}/cells.csv`, `${folder}/cells.duckdb`, `${folder}/out.csv`];
  const rows = quick ? 5 : 90;
  writeFileSync(file, 'id,v\n');
  for (const id of upTo(rows)) appendFileSync(file, `${id},${`x${id}`.padEnd(1e6, 'y')}\n`);
  reset(database);
  const limit = ['--memory-limit', '1GB'];
  record(
    peak(
      `Loading ${rows} cells of 1 MB, \`--memory-limit 1GB\``,
      await load(database, file, '--key', 'id', ...limit),
      1250,
    ),
  );
  const written = await timeRireki(['show', 't', '-o', out, '--db', database, ...limit]);
  assert.ok(statSync(out).size > rows * 1e6);
  record(peak('Writing them to a CSV file', written, 1250));

  const showing = (length: number) => () =>
    timeRireki(['sql', `select repeat('履歴', ${length / 2}) as v`, '--format', 'table', '--db', database]);
  const [long, short] = (await medians(quick ? 1 : 5, [showing(1_000_000), showing(100_000)])) as Pair;
  assert.match(long.stdout, /履歴/);
  record(ratio('A cell of 1,000,000 Japanese characters in a table, against a tenth', long, short, 10));
}

/** Inputs that are large in some other way than their number of rows. */
export async function run(bench: Bench): Promise<void> {
  for (const each of [listedColumns, lateAndWide, restatedVersions, largeCells]) await each(bench);
}
