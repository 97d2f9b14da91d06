import assert from 'node:assert/strict';
import { open } from '../src/index.ts';
import { dateOf, onDuckDb, tableOn, writeExtract } from './data.ts';
import { assertHolds, DEFINITION, load, loading, reset } from './histories.ts';
import { type Bench, medians, ratio, type Timing, timeRireki } from './measure.ts';

const BRANCHES = 30;

async function saved(path: string, query: string): Promise<string> {
  await onDuckDb(':memory:', `create table t as ${query}`, `copy t to '${path}'`);
  return path;
}

const changedKeys = ({ stdout }: Timing): number => JSON.parse(stdout)[0].changed;

/** One load by a program that is already running, and has the database open. */
function loadingInProgram(database: string, from: string, file: string) {
  return async () => {
    reset(database, from);
    const store = await open(database);
    await store.sql('select 1').toArray();
    const started = performance.now();
    await store.table('t').load(file);
    const seconds = (performance.now() - started) / 1000;
    await store.close();
    return { seconds };
  };
}

async function scopes({ folder, record }: Bench, rows: number, rounds: number): Promise<void> {
  const branches = (name: string, day: number) =>
    saved(
      `${folder}/${name}_${dateOf(day)}.parquet`,
      `select id * ${BRANCHES} // ${rows} as branch, * from (${tableOn(day, rows)})`,
    );
  const [first, second] = [await branches('all', 1), await branches('all', 2)];
  const parts: string[] = [];
  for (let branch = 0; branch < BRANCHES; branch++) {
    const query = `from '${second}' where branch = ${branch}`;
    parts.push(await saved(`${folder}/branch${branch}_${dateOf(2)}.parquet`, query));
  }
  const part = String(parts[7]);
  const [whole, byBranch, byKey, database] = ['whole', 'branch', 'key', 'timed'].map(
    (name) => `${folder}/${name}.duckdb`,
  ) as [string, string, string, string];
  const definition = ['--key', 'branch,id', '--time', 'updated_at'];
  await load(whole, first, ...definition);
  await load(byBranch, first, ...definition, '--scope', 'branch');
  await load(byKey, first, ...definition, '--scope', 'id');
  const [all, one, every, many] = (await medians(rounds, [
    loading(database, whole, second),
    loading(database, byBranch, part),
    loading(database, byBranch, ...parts),
    loading(database, byKey, second),
  ])) as [Timing, Timing, Timing, Timing];
  await assertHolds(database, 2, rows);
  assert.ok(changedKeys(one) > 0 && changedKeys(one) < changedKeys(all) / 10);
  const asCsv = (file: string) => saved(file.replace(/parquet$/, 'csv'), `from '${file}'`);
  const [allAsCsv, oneAsCsv] = (await medians(rounds, [
    loading(database, whole, await asCsv(second)),
    loading(database, byBranch, await asCsv(part)),
  ])) as [Timing, Timing];
  assert.deepEqual([allAsCsv, oneAsCsv].map(changedKeys), [all, one].map(changedKeys));
  const [allInProgram, oneInProgram] = await medians(rounds, [
    loadingInProgram(database, whole, second),
    loadingInProgram(database, byBranch, part),
  ]);
  assert.ok(allInProgram && oneInProgram);
  record(ratio(`An extract of one branch of ${BRANCHES}, against a whole one`, one, all, 1 / 3));
  record(ratio('The same from CSV files', oneAsCsv, allAsCsv, 1 / 3));
  record(ratio('The same from Parquet, in a running program', oneInProgram, allInProgram, 1 / 3));
  record(
    ratio(
      'The same for each branch, when one command loads them all',
      { seconds: every.seconds / BRANCHES },
      all,
      1 / 3,
    ),
  );
  record(ratio(`An extract of ${rows.toLocaleString('en-US')} scope values, against a whole one`, many, all, 2));
}

async function amendments({ folder, record }: Bench, rows: number, rounds: number): Promise<void> {
  const [first, second] = [await writeExtract(folder, 1, rows), await writeExtract(folder, 2, rows)];
  const [plain, database] = [`${folder}/plain.duckdb`, `${folder}/timed.duckdb`];
  await load(plain, first, ...DEFINITION);
  async function amendedUntil(end: string): Promise<string> {
    const amended = `${folder}/until-${end}.duckdb`;
    const periods = `select range * ${rows / 1000} as id, '2023-12-31' as valid_from, '${end}' as valid_to, 1 as max_cpc from range(1000)`;
    reset(amended, plain);
    await timeRireki(['amend', 't', await saved(`${folder}/amendments.csv`, periods), '--db', amended]);
    return amended;
  }
  const [none, past, running] = (await medians(rounds, [
    loading(database, plain, second),
    loading(database, await amendedUntil('2024-01-01'), second),
    loading(database, await amendedUntil('2024-06-01'), second),
  ])) as [Timing, Timing, Timing];
  const lastAmended = "select count(*) from t_history where max_cpc = 1 and valid_to = '2024-06-01'";
  assert.deepEqual(await onDuckDb(database, lastAmended), [['1000']]);
  record(ratio('A daily extract with 1,000 amendments of the past, against one with none', past, none, 1.15));
  record(ratio('The same with amendments whose periods have not ended', running, none, 1.15));
}

async function oldUndo({ folder, quick, record }: Bench, rows: number, rounds: number): Promise<void> {
  const age = quick ? 3 : 30;
  const files: string[] = [];
  for (let day = 1; day <= age + 2; day++) files.push(await writeExtract(folder, day, rows));
  const [first = '', second = '', ...rest] = files;
  const [complete, lacking, database] = [`${folder}/month.duckdb`, `${folder}/gap.duckdb`, `${folder}/timed.duckdb`];
  await load(complete, ...files, ...DEFINITION);
  await load(lacking, first, ...rest, ...DEFINITION);
  const [late, undo] = (await medians(rounds, [
    loading(database, lacking, second),
    () => {
      reset(database, complete);
      return timeRireki(['undo', 't', '--load', '2', '--db', database]);
    },
  ])) as [Timing, Timing];
  for (const day of [1, 3, age + 2]) await assertHolds(database, day, rows);
  record(ratio(`Undoing a load that is ${age} days old, against loading it late`, undo, late, 2));
}

export async function run(bench: Bench): Promise<void> {
  const [rows, rounds] = bench.quick ? [30_000, 1] : [1_000_000, 9];
  for (const part of [scopes, amendments, oldUndo]) await part(bench, rows, rounds);
}
