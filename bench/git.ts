import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { onDuckDb } from './data.ts';
import { reset } from './histories.ts';
import { type Bench, medians, ratio, timeRireki } from './measure.ts';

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
  const tenth = commits / 10;
  const git = (words: string[], input?: string) => execFileSync('git', words, { cwd: folder, input });
  git(['init', '--quiet', '--initial-branch=main']);
  git(['fast-import', '--quiet'], history(commits));
  /** Loads the file as it is after the first `count` commits. */
  function loadUpTo(count: number, database: string) {
    git(['update-ref', '--no-deref', 'HEAD', `main~${commits - count}`]);
    return timeRireki(['load', 't', `git:${folder}/data.csv`, '--key', 'id', '--db', database]);
  }

  const [whole, most, timed] = [`${folder}/whole.duckdb`, `${folder}/most.duckdb`, `${folder}/timed.duckdb`];
  const { seconds, cpuSeconds, megabytes } = await loadUpTo(commits, whole);
  const versions = ROWS + (commits - 1) * CHANGED_ROWS;
  assert.deepEqual(await onDuckDb(whole, 'select count(*) from t_history'), [[String(versions)]]);
  const detail = `${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(megabytes)} MB`;
  record({ work: `${commits} commits of a ${ROWS}-row file`, value: seconds, unit: 's', atMost: 60, detail });
  const again = await loadUpTo(commits, whole);
  assert.deepEqual(await onDuckDb(whole, 'select count(*) from rireki_loads'), [[String(commits)]]);
  record({ work: 'The same command again, with no new commit', value: again.seconds, unit: 's' });

  // The two ends take turns, because a machine's speed drifts within one long backfill.
  await loadUpTo(commits - tenth, most);
  const tenthUpTo = (count: number, from?: string) => async () => {
    reset(timed, from);
    await loadUpTo(count, timed);
    const span = `select epoch(max(load_time) - min(load_time)) from rireki_loads where load_id > ${count - tenth}`;
    return { seconds: Number(await onDuckDb(timed, span)) };
  };
  const [last, first] = await medians(quick ? 1 : 7, [tenthUpTo(commits, most), tenthUpTo(tenth)]);
  assert.ok(last && first);
  record(ratio(`The last ${tenth} of them, against the first`, last, first, 1));
}
