/** Runs the commands at a usual size and at ten times that, in one respect at a time, and reports those that grow most. */
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dateOf, onDuckDb } from './data.ts';
import { reset } from './histories.ts';
import { type Bench, type Timing, timeRireki } from './measure.ts';

const SMALLEST = { rows: 200, columns: 5, versions: 1, loads: 6, tables: 2 };
type Size = typeof SMALLEST;
/** `versions` are those that each key has before the first extract. */
const USUAL: Size = { rows: 100_000, columns: 100, versions: 200, loads: 100, tables: 20 };
const WORST_SHOWN = 3;

/** Every twentieth row changes each day, in its first column. */
function tableOn(day: number, { rows, columns }: Size): string {
  const values = Array.from({ length: columns - 1 }, (_, at) => `'v' || (id + ${at}) % 1000 as v${at}`);
  return `
    select id, (${day} + id % 20) // 20 as amount, ${values},
      timestamp '2023-12-31' + to_days((${day} - (${day} + id % 20) % 20)::integer) as updated_at
    from range(${rows}) as keys (id)`;
}

/** Makes `before.duckdb`, in which day 2 came late and day 3 is still missing. */
async function prepare(cwd: string, size: Size): Promise<void> {
  const rireki = (...words: string[]) => timeRireki([...words, '--db', 'before.duckdb'], { cwd });
  const copy = (query: string, name: string) => `copy (${query}) to '${cwd}/${name}.parquet'`;
  const days = Array.from({ length: size.loads + 1 }, (_, at) => at + 1);
  const past = `select * replace (-n as amount, timestamp '2020-01-01' + to_hours(n) as updated_at)
    from (${tableOn(1, size)}), range(${size.versions}) as numbers (n)`;
  await onDuckDb(
    ':memory:',
    ...days.map((day) => copy(tableOn(day, size), `t_${dateOf(day)}`)),
    copy(`select * exclude (n) from (${past})`, 'past'),
    copy(`select id, timestamp '2024-01-04' as seen_at from range(${size.rows}) as keys (id)`, 'events'),
    copy(tableOn(1, SMALLEST), `other_${dateOf(1)}`),
  );
  const others = Array.from({ length: size.tables - 1 }, (_, at) => `other_${at}`);
  const tables = {
    t: { key: 'id', time: 'updated_at' },
    ...Object.fromEntries(others.map((name) => [name, { key: 'id', source: { files: 'other_*.parquet' } }])),
  };
  const pit = { monthly: { hub: 't', every: 'month', keep: 3 } };
  writeFileSync(`${cwd}/rireki.yaml`, JSON.stringify({ tables, pit }));
  const inOrder = days.slice(0, -1).filter((day) => day !== 2 && day !== 3);
  await rireki('load', 't', 'past.parquet', '--changes');
  await rireki('load', 't', ...inOrder.map((day) => `t_${dateOf(day)}.parquet`), '--extract');
  await rireki('tag', 'reported');
  await rireki('load', 't', `t_${dateOf(2)}.parquet`, '--extract');
  await rireki('run');
}

function commandsFor({ loads }: Size): Record<string, string[]> {
  const words = (line: string) => line.split(' ');
  const reads = [
    'history t',
    'history t --key 7',
    'history t --beliefs',
    'history t --statements',
    'show t --at 2024-01-04',
    'show t --after-load 2',
    'show t --every day --from 2024-01-01 --to 2024-01-05',
    'changes t',
    'diff t --from 2024-01-01',
    'restated t --since reported',
    'join events.parquet t --time seen_at',
    'join events.parquet t --time seen_at --as-known',
    'join events.parquet t --time seen_at --as-stated',
    'rate events.parquet t --time seen_at',
    'timeline t other_0',
  ];
  const others = [
    'run',
    'status',
    'log',
    'tag now',
    'verify',
    'pit',
    'rebuild t',
    'undo t',
    'undo t --load 3',
    'amend t --key 7 --set amount=1 --from 2024-01-02 --to 2024-01-04',
    'erase t --key 7 --yes',
    'drop t --yes',
  ];
  const report =
    "select sum(amount) as total from t_history where valid_from <= '2024-01-02' and '2024-01-02' < valid_to";
  return {
    'load, daily': words(`load t t_${dateOf(loads + 1)}.parquet --extract`),
    'load, late': words(`load t t_${dateOf(3)}.parquet --extract`),
    ...Object.fromEntries(reads.map((line) => [line, words(`${line} --output out.parquet`)])),
    ...Object.fromEntries(others.map((line) => [line, words(line)])),
    import: words('import copied table:t_history --key id'),
    init: words(`init t_${dateOf(1)}.parquet --config proposed.yaml`),
    explain: ['explain', report, '--since', 'reported'],
  };
}

async function timings(cwd: string, size: Size): Promise<Map<string, Timing>> {
  mkdirSync(cwd);
  await prepare(cwd, size);
  const found = new Map<string, Timing>();
  for (const [name, words] of Object.entries(commandsFor(size))) {
    reset(`${cwd}/rireki.duckdb`, `${cwd}/before.duckdb`);
    found.set(name, await timeRireki(words, { cwd }));
  }
  assert.match(found.get('verify')?.stdout ?? '', new RegExp(`${size.tables} tables: verified`));
  return found;
}

export async function run({ folder, quick, record }: Bench): Promise<void> {
  for (const respect of Object.keys(USUAL) as (keyof Size)[]) {
    const amount = (quick ? SMALLEST : USUAL)[respect];
    const usual = await timings(`${folder}/${respect}`, { ...SMALLEST, [respect]: amount });
    const tenfold = await timings(`${folder}/more-${respect}`, { ...SMALLEST, [respect]: 10 * amount });
    const growths = [...tenfold].map(([name, { seconds, megabytes }]) => ({
      work: `Ten times ${amount.toLocaleString('en-US')} ${respect}: \`${name}\``,
      value: seconds / Number(usual.get(name)?.seconds),
      unit: 'times',
      atMost: 10,
      detail: `${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`,
    }));
    for (const growth of growths.sort((a, b) => b.value - a.value).slice(0, WORST_SHOWN)) record(growth);
  }
}
