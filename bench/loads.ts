import { writeExtract } from './data.ts';
import { assertHolds, copying, DEFINITION, loading } from './histories.ts';
import { type Bench, medians, ratio, type Timing } from './measure.ts';

const TARGETS = { parquet: { daily: 1, name: 'Parquet' }, csv: { daily: 1.2, name: 'CSV' } };

/** A first and a daily load beside a plain copy. It leaves the daily load's database at `daily.duckdb`. */
export async function firstAndDaily(
  { folder, record }: Bench,
  rows: number,
  format: keyof typeof TARGETS,
  rounds: number,
  dailyAtMost = TARGETS[format].daily,
): Promise<{ first: Timing; daily: Timing }> {
  const [one, two] = [await writeExtract(folder, 1, rows, format), await writeExtract(folder, 2, rows, format)];
  const [first, daily] = [`${folder}/first.duckdb`, `${folder}/daily.duckdb`];
  const [copy, firstLoad, dailyLoad] = (await medians(rounds, [
    copying(folder, two),
    loading(first, undefined, one, ...DEFINITION),
    loading(daily, first, two),
  ])) as [Timing, Timing, Timing];
  for (const day of [1, 2]) await assertHolds(daily, day, rows);
  const what = `${rows.toLocaleString('en-US')} rows, ${TARGETS[format].name}`;
  record(ratio(`Daily extract, ${what}`, dailyLoad, copy, dailyAtMost));
  record(ratio(`First load, ${what}`, firstLoad, copy, 3));
  return { first: firstLoad, daily: dailyLoad };
}

export async function run(bench: Bench): Promise<void> {
  const [rows, rounds] = bench.quick ? [20_000, 1] : [1_000_000, 9];
  const { daily } = await firstAndDaily(bench, rows, 'parquet', rounds);
  bench.record({ work: 'Peak memory of that daily extract', value: daily.megabytes, unit: 'MB', atMost: 400 });
  await firstAndDaily(bench, rows, 'csv', rounds);
}
