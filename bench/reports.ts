/** How often `explain` runs its report, and how `restated` and `changes` grow with a key's versions. */
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { open } from '../src/index.ts';
import { grouped } from '../src/model/words.ts';
import { dateOf } from './data.ts';
import { type Bench, medians, ratio, type Timing, timeRireki } from './measure.ts';

const KEYS = 200;

/** Times a read on a short history and on one four times as long. Linear growth takes at most four times as long. */
async function compareGrowth(
  { quick, record }: Bench,
  work: string,
  words: string[],
  databases: string[],
  rows: number[],
) {
  const timings = (await medians(
    quick ? 1 : 3,
    databases.map((database) => () => timeRireki([...words, '--format', 'csv', '--db', database])),
  )) as [Timing, Timing];
  assert.deepEqual(
    timings.map(({ stdout }) => stdout.trimEnd().split('\n').length - 1),
    rows,
  );
  record(ratio(`\`${words[0]}\`, ${work}`, timings[1], timings[0], 4));
}

/** One key gets its even seconds from one load, and its odd ones from the next, which so cuts every version in two. */
async function longHistory(bench: Bench): Promise<void> {
  const sizes = bench.quick ? [100, 400] : [50_000, 200_000];
  const databases = sizes.map((versions) => `${bench.folder}/long-${versions}.duckdb`);
  for (const [at, versions] of sizes.entries()) {
    for (const odd of [0, 1]) {
      const changes = `query:select 1 as id, n as v, timestamp '2024-01-01' + to_seconds(n) as changed from range(${odd}, ${versions}, 2) as seconds(n)`;
      await timeRireki([
        'load',
        't',
        changes,
        '--changes',
        '--key',
        'id',
        '--time',
        'changed',
        '--db',
        String(databases[at]),
      ]);
    }
  }
  const work = `one key's ${sizes.map(grouped).reverse().join(' versions against ')}`;
  await compareGrowth(
    bench,
    work,
    ['restated', 't', '--since-load', '1'],
    databases,
    sizes.map((versions) => versions / 2 - 1),
  );
  await compareGrowth(bench, work, ['changes', 't'], databases, sizes);
}

/** Every key changes every day. Three of the loads instead correct key 0 on the first day, which the report is about. */
async function yearOfLoads(bench: Bench): Promise<void> {
  const loads = bench.quick ? 16 : 365;
  const [quarter, year] = [`${bench.folder}/quarter.duckdb`, `${bench.folder}/year.duckdb`];
  const correcting = [0.2, 0.55, 0.9].map((share) => Math.round(loads * share));
  async function load(first: number, last: number): Promise<void> {
    const store = await open(year);
    const table = store.table('t', { key: 'id', delivery: 'partial' });
    for (let number = first; number <= last; number++) {
      const isCorrection = correcting.includes(number);
      const rows = Array.from({ length: isCorrection ? 1 : KEYS }, (_, id) => ({ id, v: number }));
      await table.load(rows, { asOf: dateOf(isCorrection ? 1 : number + 1), force: true });
      if (number === 0) await store.tag('filed');
    }
    await store.close();
  }
  await load(0, loads >> 2);
  copyFileSync(year, quarter);
  await load((loads >> 2) + 1, loads);

  let runs = 0;
  const store = await open(year, {
    onSql: ({ sql, step }) => (runs += Number(step !== 'describe' && sql.includes('as first_day_total'))),
  });
  const report = "select sum(v) as first_day_total from t_history where valid_from = timestamp '2024-01-01'";
  const started = performance.now();
  const moves = await store.explain(report, { since: 'filed' }).toArray();
  const detail = `${((performance.now() - started) / 1000).toFixed(1)} s`;
  await store.close();
  assert.deepEqual(
    moves.map((move) => Number(move.new)),
    correcting,
  );
  bench.record({
    work: `\`explain\` over ${loads} loads, of which three matter`,
    value: runs,
    unit: 'runs',
    atMost: 30,
    detail,
  });

  const work = `${KEYS} keys that changed in each of ${loads} loads, against ${loads >> 2}`;
  await compareGrowth(bench, work, ['restated', 't', '--since', 'filed'], [quarter, year], [1, 1]);
}

export async function run(bench: Bench): Promise<void> {
  await longHistory(bench);
  await yearOfLoads(bench);
}
