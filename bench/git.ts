import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { onDuckDb } from './data.ts';
import { type Bench, timeRireki } from './measure.ts';

const ROWS = 500;
const CHANGED_ROWS = 5;

/** A stream for `git fast-import`: a commit an hour, each of which changes a few rows of data.csv. */
function history(commits: number): string {
  const prices = Array.from({ length: ROWS }, (_, id) => id);
  return Array.from({ length: commits }, (_, commit) => {
    for (let at = 0; at < CHANGED_ROWS; at++) prices[((commit * CHANGED_ROWS + at) * 37) % ROWS] += 1;
    const rows = prices.map((price, id) => `${id},Item ${id},group ${id % 11},${price}.25,2020-01-${10 + (id % 20)}\n`);
    const file = `id,name,category,price,listed_on\n${rows.join('')}`;
    const committer = `committer test <test@example.com> ${1_700_000_000 + commit * 3600} +0000`;
    return `commit refs/heads/main\n${committer}\ndata 0\nM 644 inline data.csv\ndata ${file.length}\n${file}\n`;
  }).join('');
}

export async function run({ folder, quick, record }: Bench): Promise<void> {
  const commits = quick ? 30 : 1000;
  execFileSync('git', ['init', '--quiet', '--initial-branch=main'], { cwd: folder });
  execFileSync('git', ['fast-import', '--quiet'], { cwd: folder, input: history(commits) });
  const database = `${folder}/t.duckdb`;
  const load = () => timeRireki(['load', 't', `git:${folder}/data.csv`, '--key', 'id', '--db', database]);

  const { seconds, cpuSeconds, megabytes } = await load();
  const versions = ROWS + (commits - 1) * CHANGED_ROWS;
  assert.deepEqual(await onDuckDb(database, 'select count(*) from t_history'), [[String(versions)]]);
  const detail = `${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(megabytes)} MB`;
  record({ work: `${commits} commits of a ${ROWS}-row file`, value: seconds, unit: 's', atMost: 60, detail });

  const loadTimes = await onDuckDb(database, 'select epoch(load_time) from rireki_loads order by load_id');
  const tenth = commits / 10;
  const span = (from: number) => Number(loadTimes[from + tenth]) - Number(loadTimes[from]);
  const [first, last] = [span(0), span(commits - tenth - 1)];
  record({
    work: `The last ${tenth} of them, against the first`,
    value: last / first,
    unit: 'times',
    atMost: 1,
    detail: `${last.toFixed(2)} s against ${first.toFixed(2)} s`,
  });

  record({ work: 'The same command again, with no new commit', value: (await load()).seconds, unit: 's' });
  assert.deepEqual(await onDuckDb(database, 'select count(*) from rireki_loads'), [[String(commits)]]);
}
